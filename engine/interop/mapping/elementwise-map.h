/* The equivalents of elementwise ops in ONNX, Keras and PyTorch. One row makes an op importable from ONNX and
 * exportable to all three. The importer and each exporter search their own tables first, which hold the cases that need
 * code: attributes, weights, or an expansion into several ops. */
#pragma once

#include <stddef.h>

/* In a Python expression, $0 and $1 stand for the operands. */
typedef enum
{
  TW_MAPPING_ACTIVATION, /* one input; keras is an Activation layer's function, and torch is a torch.nn constructor call
                          */
  TW_MAPPING_UNARY,      /* one input; keras and torch are Python expressions */
  TW_MAPPING_BINARY,     /* two inputs; the torch expression must accept a Python number as an operand */
  TW_MAPPING_LOGICAL,    /* two inputs; the torch expression receives only tensors */
} TwMappingKind;

/* onnx, keras or torch is NULL if that target has no direct equivalent. */
typedef struct
{
  const char *op; /* TwOp.name; NULL ends the table */
  const char *onnx;
  const char *keras;
  const char *torch; /* requires onnx, because PyTorch code is generated from the ONNX translation */
  TwMappingKind kind;
  bool has_legacy_broadcast; /* the ONNX op had the attributes broadcast and axis up to opset 6 */
} TwElementwiseMapping;

extern const TwElementwiseMapping tw_elementwise_map[];

/* Both return NULL if the table has no such row. */
const TwElementwiseMapping *tw_elementwise_map_find_by_op (const char *op_name);
const TwElementwiseMapping *tw_elementwise_map_find_by_onnx (const char *onnx_name);
