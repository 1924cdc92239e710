/* Converts ONNX nodes to items, and declares the state shared during an import. */
#pragma once

#include "engine/document/document.h"
#include "engine/interop/onnx/import/tensor-proto.h"
#include "engine/interop/onnx/ops/op-def.h"

/* The symbol table entry for a tensor name in the file. */
typedef struct
{
  const char *name;
  const Onnx__ValueInfo *declared;
  TwTensor *constant;
  char *unsupported_type; /* the type of a constant, if it is unsupported */
  TwEdge edge;            /* set once an item produces it */
  int use_count;          /* by nodes, and as an output of the graph */
  bool is_feature_map;
} TwOnnxSymbol;

/* An input whose edge is added after all items exist, because a file may list its nodes in any order. */
typedef struct
{
  TwItem *item;
  TwOnnxSymbol *symbol;
} TwOnnxPendingInput;

/* A variable's value, which is named once the item's name is final. */
typedef struct
{
  const TwItem *item;
  const char *role;
  TwTensor *value;
} TwOnnxWeights;

typedef struct
{
  TwOnnxReader reader;
  int opset;
  TwDocument *document;
  GHashTable *symbols;    /* by name */
  GArray *pending_inputs; /* of TwOnnxPendingInput */
  GArray *weights;        /* of TwOnnxWeights */
} TwOnnxImport;

/* Returns the symbol for name, creating it if necessary. name must outlive it. */
TwOnnxSymbol *tw_onnx_import_get_symbol (TwOnnxImport *import, const char *name);

/* Returns NULL if the op is unsupported. */
const TwOnnxOp *tw_onnx_import_find_op (const Onnx__Node *node);

/* Takes ownership of the result of tw_onnx_read_tensor(): value or read_error. An unsupported type is not an error
 * yet. */
[[nodiscard]] bool tw_onnx_import_store_constant (TwOnnxSymbol *symbol, TwTensor *value, GError *read_error,
                                                  GError **error);

/* A node that only produces a constant creates no item: the constant is embedded in its consumers. */
[[nodiscard]] bool tw_onnx_import_node (TwOnnxImport *import, const Onnx__Node *node, GError **error);
void tw_onnx_import_input (TwOnnxImport *import, TwOnnxSymbol *symbol);
/* Creates an item for a constant that cannot be embedded. */
void tw_onnx_import_constant (TwOnnxImport *import, TwOnnxSymbol *symbol);
