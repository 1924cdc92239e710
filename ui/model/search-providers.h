/* The item lists of the palette and the search popovers. Each array holds a reference to each TwSearchItem. */
#pragma once

#include "ui/model/diagram-editor.h"
#include "ui/model/search-item.h"

/* Returns all node types, grouped under headings: the layers, and then the registry's ops. */
GPtrArray *tw_search_items_list_types (void);

/* Returns the node types that can be connected to the edge of request, if it has one. */
GPtrArray *tw_search_items_list_compatible_types (const TwLowering *lowering, const TwAddRequest *request);

/* Returns the nodes of all scopes of the document: items, groups, and the ops of layers. */
GPtrArray *tw_search_items_list_nodes (const TwEditor *editor);
