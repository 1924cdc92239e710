/* Groups the nodes of a frozen graph into other frameworks' layers, where a convolution includes its bias. */
#pragma once

#include "engine/interop/frozen/node-parameters.h"

typedef struct
{
  const TwNode *node; /* determines the layer type */
  const TwNode *last; /* produces the layer's outputs */
  TwOutput input;     /* the data input, such as a convolution's feature maps */
  TwOutput bias;      /* a constant with one value for each channel, or TW_NO_OUTPUT */
  char *name;         /* the document layer's name if there is one, else the node's */
} TwFrozenLayer;

/* Returns an array of TwFrozenLayer in topological order. It excludes constants, placeholders and nodes that only
 * compute the output size of a transposed convolution. */
GArray *tw_frozen_list_layers (const TwFrozenGraph *frozen);

/* A MatMul of a batch of rows with constant weights. */
bool tw_node_is_dense (const TwNode *node);
