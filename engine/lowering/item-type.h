/* The properties of an item that depend on its type, which is a layer or an op. */
#pragma once

#include "engine/document/item.h"

typedef struct TwLayer TwLayer;

/* The metadata of an item type. */
typedef struct
{
  const TwLayer *layer; /* layer and op are both NULL for an unknown type */
  const TwOp *op;
  const char *title; /* translated */
  const char *summary;
  const TwPort *inputs;
  const TwAttrSpec *attrs;
} TwItemType;

TwItemType tw_item_type_find (const char *type);

/* The node's subtitle, such as "Conv 5×5". Free with g_free(). */
char *tw_item_describe (const TwItem *item);

/* The ports of its type; an imported item has none for its embedded constants. May be NULL. */
const TwPort *tw_item_get_ports (const TwItem *item);
/* The number of inputs displayed: one per port, plus the additional inputs of a list port. */
int tw_item_count_inputs (const TwItem *item);
/* NULL for an input that its type does not have. */
const TwPort *tw_item_get_port (const TwItem *item, int input);

/* Whether item can be the source of a data edge. An optimizer or an enqueue has only a side effect. */
bool tw_item_has_output (const TwItem *item);
