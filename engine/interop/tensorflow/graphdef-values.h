/* Reads the types, tensors and attributes of a GraphDef. */
#pragma once

#include "engine/core/json.h"
#include "engine/core/tensor.h"
#include "engine/interop/tensorflow/graphdef.pb-c.h"

/* Returns the dtype name for a TensorFlow DataType, or TensorFlow's name if it is unsupported. */
const char *tw_graphdef_get_type_name (int32_t type);

/* Fails with TW_ERROR_UNIMPLEMENTED for an unsupported type. The message is then only the type's name. */
[[nodiscard]] TwTensor *tw_graphdef_read_tensor (const Tf__Tensor *proto, GError **error);

/* Converts an attribute to JSON. A tensor, a function or an unset value becomes null. Returns NULL for an invalid
 * shape. */
[[nodiscard]] json_t *tw_graphdef_read_attr (const Tf__AttrValue *value, GError **error);
