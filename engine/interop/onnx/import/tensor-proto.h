/* Reads ONNX tensors, attributes and declared types. */
#pragma once

#include "engine/core/json.h"
#include "engine/core/tensor.h"
#include "engine/interop/onnx/onnx.pb-c.h"

typedef struct
{
  const char *path;          /* the model's */
  GHashTable *files;         /* the location of external data → its GBytes */
  bool has_promoted_float16; /* the file contains float16 */
} TwOnnxReader;

/* For an unsupported type, the error is TW_ERROR_UNIMPLEMENTED and its message is the type's name. */
[[nodiscard]] TwTensor *tw_onnx_read_tensor (TwOnnxReader *reader, const Onnx__Tensor *proto, GError **error);

/* A tensor, a number or a list of numbers, as a tensor. Errors are as above. */
[[nodiscard]] TwTensor *tw_onnx_read_attr_tensor (TwOnnxReader *reader, const Onnx__Attribute *attr, GError **error);

/* Returns JSON null for an attribute type that no supported op uses, such as a graph. */
[[nodiscard]] json_t *tw_onnx_read_attr (TwOnnxReader *reader, const Onnx__Attribute *attr, GError **error);

/* {"dtype", "shape"}, without the shape if its rank is not known. */
json_t *tw_onnx_read_type (TwOnnxReader *reader, const Onnx__ValueInfo *info);
