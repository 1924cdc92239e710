/* ONNX's ops as layers. An imported node is one item with a type such as "onnx-Conv", which expands to Tensorwalk
 * ops.
 *
 * The item has the node's attributes, and these, which the editor does not show:
 *
 * "opset": the file's opset version.
 *
 * "operands": for each input of the node, null if it is omitted, {} if it is the item's next edge, {"name", "value"}
 * for a small constant, and {"name", "dtype", "shape", "shared"} for weights, which become a variable.
 *
 * "outputs": for each output, {"name"}, with "dtype" and "shape" if the file declares them.
 *
 * "maps": whether a rank-4 result is known to be NCHW, and is therefore stored as NHWC; see TwImportedTensor. */
#pragma once

#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/layer.h"

constexpr int TW_ONNX_MAX_PORTS = 5;

typedef struct TwOnnxNode TwOnnxNode;

typedef struct
{
  TwOutput output; /* has no node for an omitted input */
  TwDataLayout layout;
} TwOnnxValue;

/* What an op implies about whether its tensors are feature maps. */
typedef enum
{
  TW_ONNX_LAYOUT_ANY,          /* nothing */
  TW_ONNX_LAYOUT_PRESERVED,    /* if its result is a feature map, so are its inputs */
  TW_ONNX_LAYOUT_FEATURE_MAPS, /* its first input is a feature map */
} TwOnnxLayoutConstraint;

typedef struct
{
  const char *name;                        /* ONNX's op name; NULL terminates a family's table */
  const char *base_op;                     /* the Tensorwalk op that implements it, and provides the default summary */
  TwOnnxValue (*build) (TwOnnxNode *node); /* returns the first output */
  TwOnnxLayoutConstraint layout_constraint;

  /* In earlier opsets, an attribute with an input's name supplies that input. A last name "..." makes the first
   * variadic. */
  const char *inputs[TW_ONNX_MAX_PORTS];
  int n_optional;                         /* the number of optional trailing inputs */
  const char *weights[TW_ONNX_MAX_PORTS]; /* for each input: the variable that a stored tensor becomes, if any */

  /* Keyword text with each attribute's default, which also determines its type. null denotes an optional integer. */
  const char *attrs;

  const char *summary; /* marked with N_() */
  char *(*describe) (const json_t *attrs);
} TwOnnxOp;

/* Every op that the importer knows. The array is never freed, and ends with a row whose name is NULL. */
const TwOnnxOp *tw_onnx_list_ops (void);

/* Look up by item type, or return NULL. Besides ONNX's ops there are "onnx-Input", and "onnx-Missing" for
 * unsupported ops. */
const TwLayer *tw_onnx_find_layer (const char *type);
const TwOnnxOp *tw_onnx_find_op (const char *type);

/* Returns a port for each operand that is an edge, or NULL if item is not an ONNX item or is variadic. */
const TwPort *tw_onnx_find_ports (const TwItem *item);

/* Returns the internal layout of op's weights at input, given their rank. */
TwDataLayout tw_onnx_get_weights_layout (const TwOnnxOp *op, int input, int rank);

/* Returns the dtype name for an ONNX data type, or ONNX's name if it is unsupported. float16 maps to "float32". */
const char *tw_onnx_get_type_name (int64_t type);
