/* Reads TensorFlow's DataType, TensorProto and AttrValue messages. */
#include "engine/interop/tensorflow/graphdef-values.h"

#include "engine/core/tensor-elements.h"
#include "engine/core/tensor-literal.h"
#include "engine/io/protobuf.h"

#include <string.h>

/* The offset of the reference types (DT_*_REF) of legacy variables. */
constexpr int REFERENCE_OFFSET = 100;

const char *
tw_graphdef_get_type_name (int32_t type)
{
  static const char *const names[] = {
    "unknown",   "float32", "float64",    "int32",   "uint8",    "int16",   "int8",     "string",
    "complex64", "int64",   "bool",       "qint8",   "quint8",   "qint32",  "bfloat16", "qint16",
    "quint16",   "uint16",  "complex128", "float16", "resource", "variant", "uint32",   "uint64",
  };
  const size_t number = type > REFERENCE_OFFSET ? type - REFERENCE_OFFSET : type;

  return names[number < G_N_ELEMENTS (names) ? number : 0];
}

static bool
read_shape (const Tf__Shape *proto, TwShape *shape, GError **error)
{
  *shape = proto != NULL && proto->unknown_rank ? TW_SHAPE_UNKNOWN : TW_SHAPE_SCALAR;
  if (proto == NULL || proto->unknown_rank)
    return true;
  if (proto->n_dim > TW_MAX_RANK)
    return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("A shape has more axes than the limit of %d."), TW_MAX_RANK);
  shape->rank = (int) proto->n_dim;
  for (int axis = 0; axis < shape->rank; axis++)
    shape->dims[axis] = MAX (proto->dim[axis]->size, TW_UNKNOWN);
  return true;
}

static bool
set_corrupt_error (GError **error)
{
  return tw_fail (error, TW_ERROR_DATA_LOSS,
                  _ ("Invalid TensorProto: the number of elements does not match the shape."));
}

/* Tensorwalk's strings are UTF-8. TensorFlow's are arbitrary bytes, such as a JPEG file. */
static bool
set_string_element (TwTensor *tensor, int64_t index, const uint8_t *bytes, size_t length, GError **error)
{
  if (length == 0)
    return true;
  if (!g_utf8_validate_len ((const char *) bytes, length, NULL))
    return tw_fail (error, TW_ERROR_UNIMPLEMENTED, "bytes");

  g_autofree char *text = g_strndup ((const char *) bytes, length);
  tw_tensor_set_string (tensor, index, text);
  return true;
}

/* All the lengths come first, and then all the bytes. */
static bool
read_packed_strings (TwTensor *tensor, ProtobufCBinaryData lengths, GError **error)
{
  ProtobufCBinaryData text = lengths;
  uint64_t length = 0;

  for (int64_t i = 0; i < tensor->size; i++)
    if (!tw_protobuf_read_varint (&text, &length))
      return set_corrupt_error (error);
  for (int64_t i = 0; i < tensor->size; i++)
    {
      tw_protobuf_read_varint (&lengths, &length);
      if (length > text.len)
        return set_corrupt_error (error);
      if (!set_string_element (tensor, i, text.data, length, error))
        return false;
      text = (ProtobufCBinaryData) { text.len - length, text.data + length };
    }
  return true;
}

/* content is the raw little-endian elements. */
static bool
read_content (TwTensor *tensor, ProtobufCBinaryData content, GError **error)
{
  if (tensor->dtype == TW_STRING)
    return read_packed_strings (tensor, content, error);
  if (content.len != tw_tensor_bytes (tensor))
    return set_corrupt_error (error);
  memcpy (tensor->data, content.data, content.len);
  for (int64_t i = 0; tensor->dtype == TW_BOOL && i < tensor->size; i++)
    tw_tensor_set_integer (tensor, i, content.data[i] != 0);
  return true;
}

typedef struct
{
  size_t count;
  const void *elements; /* NULL unless they have the tensor's dtype */
} RepeatedField;

/* Each type has a separate repeated field, except that the small integers share that of int32. */
static RepeatedField
find_repeated_field (const Tf__Tensor *proto, TwDType dtype)
{
  switch (dtype)
    {
    case TW_FLOAT32:
      return (RepeatedField) { proto->n_float_val, proto->float_val };
    case TW_FLOAT64:
      return (RepeatedField) { proto->n_double_val, proto->double_val };
    case TW_INT64:
      return (RepeatedField) { proto->n_int64_val, proto->int64_val };
    case TW_COMPLEX64:
      return (RepeatedField) { proto->n_scomplex_val / 2, proto->scomplex_val };
    case TW_COMPLEX128:
      return (RepeatedField) { proto->n_dcomplex_val / 2, proto->dcomplex_val };
    case TW_STRING:
      return (RepeatedField) { proto->n_string_val };
    case TW_BOOL:
      return (RepeatedField) { proto->n_bool_val };
    default:
      return (RepeatedField) { proto->n_int_val };
    }
}

/* The field may be shorter than the tensor: its last value repeats to the end, and an empty field means zeros. */
static bool
read_repeated_field (TwTensor *tensor, const Tf__Tensor *proto, GError **error)
{
  const RepeatedField field = find_repeated_field (proto, tensor->dtype);
  const int64_t count = MIN ((int64_t) field.count, tensor->size);

  if (field.elements != NULL)
    memcpy (tensor->data, field.elements, count * tw_dtype_size (tensor->dtype));
  for (int64_t i = 0; field.elements == NULL && i < count; i++)
    if (tensor->dtype != TW_STRING)
      tw_tensor_set_integer (tensor, i, tensor->dtype == TW_BOOL ? proto->bool_val[i] != 0 : proto->int_val[i]);
    else if (!set_string_element (tensor, i, proto->string_val[i].data, proto->string_val[i].len, error))
      return false;

  /* Repeated strings are shared in memory, but saving writes each copy, so their total must not exceed the file size
   * limit. */
  if (tensor->dtype == TW_STRING && count > 0 && proto->string_val[count - 1].len > G_MAXINT / (size_t) tensor->size)
    return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("The strings exceed the limit of 2 GiB."));
  for (int64_t i = count; count > 0 && i < tensor->size; i++)
    tw_tensor_copy_elements (tensor, i, tensor, count - 1, 1);
  return true;
}

TwTensor *
tw_graphdef_read_tensor (const Tf__Tensor *proto, GError **error)
{
  const char *const type = tw_graphdef_get_type_name (proto->dtype);
  const TwDType dtype = tw_dtype_from_name (type);
  TwShape shape;

  if (!tw_dtype_in (dtype, TW_ANY_TYPE))
    {
      tw_fail (error, TW_ERROR_UNIMPLEMENTED, "%s", type);
      return NULL;
    }
  if (!read_shape (proto->tensor_shape, &shape, error) || !(tw_shape_is_known (&shape) || set_corrupt_error (error)))
    return NULL;

  g_autoptr (TwTensor) tensor = tw_tensor_new_zeros (dtype, shape, error);
  if (tensor == NULL)
    return NULL;

  const bool ok = proto->tensor_content.len > 0 ? read_content (tensor, proto->tensor_content, error)
                                                : read_repeated_field (tensor, proto, error);
  return ok ? g_steal_pointer (&tensor) : NULL;
}

static json_t *
text_to_json (ProtobufCBinaryData bytes)
{
  g_autofree char *text = g_utf8_make_valid (bytes.len > 0 ? (const char *) bytes.data : "", (gssize) bytes.len);

  return json_string (text);
}

/* Uses float precision, so that 0.001 does not become 0.0010000000474974513. */
static json_t *
float_to_json (float value)
{
  return tw_tensor_element_to_json (&(TwTensor) { .dtype = TW_FLOAT32, .size = 1, .data = &value }, 0);
}

static json_t *
shape_to_json (const Tf__Shape *proto, GError **error)
{
  TwShape shape;

  return read_shape (proto, &shape, error) ? tw_json_from_shape (&shape) : NULL;
}

/* Only one of the fields is non-empty. */
static json_t *
list_to_json (const Tf__AttrValue__List *proto, GError **error)
{
  g_autoptr (json_t) list = json_array ();

  for (size_t i = 0; i < proto->n_s; i++)
    json_array_append_new (list, text_to_json (proto->s[i]));
  for (size_t i = 0; i < proto->n_i; i++)
    json_array_append_new (list, json_integer (proto->i[i]));
  for (size_t i = 0; i < proto->n_f; i++)
    json_array_append_new (list, float_to_json (proto->f[i]));
  for (size_t i = 0; i < proto->n_b; i++)
    json_array_append_new (list, json_boolean (proto->b[i]));
  for (size_t i = 0; i < proto->n_type; i++)
    json_array_append_new (list, json_string (tw_graphdef_get_type_name (proto->type[i])));
  for (size_t i = 0; i < proto->n_shape; i++)
    if (json_array_append_new (list, shape_to_json (proto->shape[i], error)) != 0)
      return NULL;
  return g_steal_pointer (&list);
}

json_t *
tw_graphdef_read_attr (const Tf__AttrValue *value, GError **error)
{
  switch (value != NULL ? value->value_case : TF__ATTR_VALUE__VALUE__NOT_SET)
    {
    case TF__ATTR_VALUE__VALUE_LIST:
      return list_to_json (value->list, error);
    case TF__ATTR_VALUE__VALUE_S:
      return text_to_json (value->s);
    case TF__ATTR_VALUE__VALUE_I:
      return json_integer (value->i);
    case TF__ATTR_VALUE__VALUE_F:
      return float_to_json (value->f);
    case TF__ATTR_VALUE__VALUE_B:
      return json_boolean (value->b);
    case TF__ATTR_VALUE__VALUE_TYPE:
      return json_string (tw_graphdef_get_type_name (value->type));
    case TF__ATTR_VALUE__VALUE_SHAPE:
      return shape_to_json (value->shape, error);
    default:
      return json_null ();
    }
}
