/* Encodes small ONNX files. Name lists are comma-separated, and values use keyword syntax. */
#pragma once

#include "tests/support/protobuf.h"

enum
{
  ONNX_FLOAT = 1,
  ONNX_INT64 = 7,
  ONNX_FLOAT16 = 10,
  ONNX_UINT32 = 12,
};

/* These return fields of a GraphProto. */

/* op may be "Relu", or "name Relu". */
GString *onnx_encode_node (const char *op, const char *inputs, const char *outputs, const char *attrs);
/* sizes is a list such as "N,3,?,-1": an identifier is a symbolic dimension, and "?" an unspecified one. */
GString *onnx_encode_input (const char *name, int type, const char *sizes);
GString *onnx_encode_output (const char *name);
/* Initializers of float32 or int64: "w=float32[2]:[1,2] axes=int64:[0]". */
GString *onnx_encode_initializers (const char *tensors);

/* A field of a ModelProto: a metadata property. */
GString *onnx_encode_property (const char *key, const char *value);

/* Returns a serialized model with this graph. */
GString *onnx_encode_model (int opset, GString *graph);
/* Writes that model to the temporary directory, and returns its path. */
const char *onnx_write_model (const char *name, int opset, GString *graph);
