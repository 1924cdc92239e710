/* Generates a PyTorch program. PyTorch has ONNX's layout and many of its ops, so code is emitted from the ONNX IR. */
#pragma once

#include "engine/interop/onnx/export/ir.h"
#include "engine/interop/python/python-writer.h"

/* frozen must have its signature transposed, identities removed and resizes decomposed. */
[[nodiscard]] bool tw_pytorch_write (const TwFrozenGraph *frozen, const char *weights_file, TwPythonModule *module,
                                     GError **error);

/* The declarations below are for per-op rules. */

typedef struct
{
  TwPythonWriter python;
  const TwOnnxIrNode *ir_node;
  const TwNode *node;     /* the source of ir_node */
  const char *identifier; /* of ir_node */
  const char *comment;    /* a rule may set it */

  /* private */
  GHashTable *values; /* a TwOnnxIrValue → its expression */
  GString *members;   /* the lines of __init__ */
} TwTorchWriter;

typedef struct
{
  const char *op; /* ONNX's op name; NULL terminates a table */
  /* Returns the node's expression, or NULL after an error. For several outputs, the expression is a list. */
  const char *(*write) (TwTorchWriter *torch, const char *text);
  const char *text;
} TwTorchRule;

extern const TwTorchRule tw_torch_writer_layers[];
extern const TwTorchRule tw_torch_writer_ops[];

/* The rule derived from tw_elementwise_map. Its op is NULL if that table has no equivalent for onnx_name. */
TwTorchRule tw_torch_writer_find_elementwise_rule (const char *onnx_name);
/* Applies the torch.nn constructor call in module, such as "ReLU()", to the first input. */
const char *tw_torch_writer_write_module (TwTorchWriter *torch, const char *module);

/* Returns an input of the current node, or NULL if it is omitted. */
const TwOnnxIrValue *tw_torch_writer_get_operand (const TwTorchWriter *torch, int input);
/* Return the input's expression. A scalar constant is a Python number, except in the _tensor_ variant. */
const char *tw_torch_writer_get_expression (TwTorchWriter *torch, int input);
const char *tw_torch_writer_get_tensor_expression (TwTorchWriter *torch, int input);
/* Returns the input's constant value, or sets the error and returns NULL if it is computed at run time. */
const TwTensor *tw_torch_writer_require_constant (TwTorchWriter *torch, int input);

/* Adds self.NAME = nn.MODULE, and returns self.NAME(INPUT). If input is NULL, the first input is used. */
const char *tw_torch_writer_call_module (TwTorchWriter *torch, const char *module, const char *input);

/* Set the writer's error and return NULL. */
const char *tw_torch_writer_set_unsupported_error (TwTorchWriter *torch, const char *form);
const char *tw_torch_writer_set_dynamic_shape_error (TwTorchWriter *torch);
