/* Derives item names from ONNX node names. */
#pragma once

#include "engine/document/document.h"
#include "engine/interop/onnx/import/tensor-proto.h"

/* Returns the preferred, not yet normalized name for node's item. previous_name is the preceding node's name, or
 * NULL. Free with g_free(). */
char *tw_onnx_select_name (const Onnx__Node *node, const char *previous_name);

/* Renames draft's items, whose names may be arbitrary, so that each is unique and its scopes form useful groups:
 * PyTorch's "/layer1/layer1.0/conv1/Conv" becomes "layer1/layer1.0/conv1". */
void tw_onnx_normalize_names (TwDocument *draft);
