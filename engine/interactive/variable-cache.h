/* The latest value of each type and shape that a document's variables have had, keyed by item id so that it survives
 * any edit. Private to this directory.
 *
 * A value is restored when its item's id and type, and its own shape, match again. So weights survive renaming and
 * reconnecting, undoing a deletion restores them, and a layer that is temporarily invalid loses nothing. */
#pragma once

#include "engine/document/document.h"
#include "engine/runtime/session.h"

typedef struct TwVariableCache TwVariableCache;

[[nodiscard]] TwVariableCache *tw_variable_cache_new (void);
void tw_variable_cache_free (TwVariableCache *cache);

/* Inserts values, which are keyed by their names in document. If previous is not NULL, only values of items that are
 * not in previous are inserted: that is how a layer that is expanded into its ops keeps its weights. */
void tw_variable_cache_insert (TwVariableCache *cache, const TwDocument *document, GHashTable *values,
                               const TwDocument *previous);

/* Sets each of the session's variables to its latest value of a matching type and shape, if there is one. */
void tw_variable_cache_restore (TwVariableCache *cache, const TwDocument *document, TwSession *session);

/* A new table of the values that a file of document holds, by name. It includes items that are not in graph. */
[[nodiscard]] GHashTable *tw_variable_cache_collect (TwVariableCache *cache, const TwDocument *document,
                                                     TwGraph *graph);

/* Removes all values of variables (TwNode). */
void tw_variable_cache_remove (TwVariableCache *cache, const TwDocument *document, const GPtrArray *variables);
