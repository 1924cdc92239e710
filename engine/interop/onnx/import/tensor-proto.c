/* Reads ONNX TensorProto, AttributeProto and ValueInfoProto messages. */
#include "engine/interop/onnx/import/tensor-proto.h"

#include "engine/core/tensor-elements.h"
#include "engine/core/tensor-literal.h"
#include "engine/interop/onnx/ops/op-def.h"
#include "engine/io/file.h"
#include "engine/io/raw-array.h"

#include <gio/gio.h>
#include <stdlib.h>
#include <string.h>

constexpr int TYPE_FLOAT16 = 10;
constexpr int LOCATION_EXTERNAL = 1;

typedef enum
{
  KIND_FLOAT = 1,
  KIND_INT = 2,
  KIND_STRING = 3,
  KIND_TENSOR = 4,
  KIND_FLOATS = 6,
  KIND_INTS = 7,
} AttrKind;

static const char *
find_external_data_entry (const Onnx__Tensor *proto, const char *key)
{
  for (size_t i = 0; i < proto->n_external_data; i++)
    if (g_str_equal (proto->external_data[i]->key, key))
      return proto->external_data[i]->value;
  return NULL;
}

/* Symbolic links are resolved. */
static bool
is_in_model_directory (const char *model, const char *location, const char *path)
{
  g_auto (GStrv) parts = g_strsplit (location, "/", -1);

  return !g_path_is_absolute (location) && !g_strv_contains ((const char *const *) parts, "..")
         && tw_file_is_in_model_directory (model, path);
}

/* Returns a borrowed reference. */
static GBytes *
open_external (TwOnnxReader *reader, const char *location, GError **error)
{
  g_autofree char *directory = g_path_get_dirname (reader->path);
  g_autofree char *path = g_build_filename (directory, location, NULL);
  g_autofree char *display_name = g_utf8_make_valid (location, -1);
  GBytes *bytes = g_hash_table_lookup (reader->files, location);

  if (bytes != NULL)
    return bytes;
  if (!is_in_model_directory (reader->path, location, path))
    {
      tw_fail (error, TW_ERROR_PERMISSION_DENIED,
               _ ("The model refers to external weights in “%s”, which is not a file in the model’s directory."),
               display_name);
      return NULL;
    }
  bytes = tw_file_read (path, error);
  if (bytes != NULL)
    g_hash_table_insert (reader->files, g_strdup (location), bytes);
  else
    g_prefix_error (error,
                    _ ("The weights are stored in an external data file, which must be in the model’s directory. "));
  return bytes;
}

static TwTensor *
read_external (TwOnnxReader *reader, const Onnx__Tensor *proto, TwRawElementFormat format, TwShape shape,
               GError **error)
{
  const char *const location = find_external_data_entry (proto, "location");
  const char *const offset_text = find_external_data_entry (proto, "offset");
  const char *const length_text = find_external_data_entry (proto, "length");
  GBytes *const bytes = open_external (reader, location != NULL ? location : "", error);
  guint64 offset = 0;

  if (bytes == NULL)
    return NULL;

  const size_t size = g_bytes_get_size (bytes);
  const bool is_offset_valid =
      offset_text == NULL || g_ascii_string_to_unsigned (offset_text, 10, 0, size, &offset, NULL);
  guint64 length = MIN (size - offset, MIN ((guint64) tw_shape_size (&shape), size) * format.size);
  if (is_offset_valid
      && (length_text == NULL || g_ascii_string_to_unsigned (length_text, 10, 0, size - offset, &length, NULL)))
    return tw_raw_element_format_unpack (format, shape, (const uint8_t *) g_bytes_get_data (bytes, NULL) + offset,
                                         length, error);

  g_autofree char *display_name = g_utf8_make_valid (location, -1);
  tw_fail (error, TW_ERROR_DATA_LOSS, _ ("“%s” is truncated, or contains the weights of another model."), display_name);
  return NULL;
}

/* Each type has a separate repeated field, except that narrow types use one int32 per element. */
static TwTensor *
read_typed_data (const Onnx__Tensor *proto, TwRawElementFormat format, TwShape shape, GError **error)
{
  if (proto->n_float_data > 0)
    return tw_raw_element_format_unpack (format, shape, (const uint8_t *) proto->float_data, 4 * proto->n_float_data,
                                         error);
  if (proto->n_double_data > 0)
    return tw_raw_element_format_unpack (format, shape, (const uint8_t *) proto->double_data, 8 * proto->n_double_data,
                                         error);
  if (proto->n_int64_data > 0)
    return tw_raw_element_format_unpack (format, shape, (const uint8_t *) proto->int64_data, 8 * proto->n_int64_data,
                                         error);

  const size_t size = MIN (format.size, sizeof (int32_t));
  g_autofree uint8_t *narrow = g_malloc_n (proto->n_int32_data + 1, size);
  for (size_t i = 0; i < proto->n_int32_data; i++)
    memcpy (narrow + i * size, &proto->int32_data[i], size);
  return tw_raw_element_format_unpack (format, shape, narrow, proto->n_int32_data * size, error);
}

static bool
read_dims (const Onnx__Tensor *proto, TwShape *shape, GError **error)
{
  if (proto->n_dims > TW_MAX_RANK)
    return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("A shape has more axes than the limit of %d."), TW_MAX_RANK);
  *shape = tw_shape_from_rank ((int) proto->n_dims);
  for (int axis = 0; axis < shape->rank; axis++)
    shape->dims[axis] = MAX (proto->dims[axis], TW_UNKNOWN);
  return true;
}

TwTensor *
tw_onnx_read_tensor (TwOnnxReader *reader, const Onnx__Tensor *proto, GError **error)
{
  const char *const type = tw_onnx_get_type_name (proto->data_type);
  TwShape shape = TW_SHAPE_UNKNOWN;

  if (tw_dtype_from_name (type) == TW_DTYPE_UNKNOWN)
    {
      tw_fail (error, TW_ERROR_UNIMPLEMENTED, "%s", type);
      return NULL;
    }
  if (!read_dims (proto, &shape, error))
    return NULL;

  const bool is_half = proto->data_type == TYPE_FLOAT16;
  const TwRawElementFormat format = is_half ? (TwRawElementFormat) { TW_PACKED_FLOAT, 2 }
                                            : tw_raw_element_format_from_dtype (tw_dtype_from_name (type));
  reader->has_promoted_float16 |= is_half;
  if (proto->data_location == LOCATION_EXTERNAL)
    return read_external (reader, proto, format, shape, error);
  if (proto->raw_data.len > 0)
    return tw_raw_element_format_unpack (format, shape, proto->raw_data.data, proto->raw_data.len, error);
  return read_typed_data (proto, format, shape, error);
}

/* The earliest files omit the attribute type. */
static AttrKind
get_attr_kind (const Onnx__Attribute *attr)
{
  if (attr->type != 0)
    return (AttrKind) attr->type;
  if (attr->has_f || attr->has_i)
    return attr->has_f ? KIND_FLOAT : KIND_INT;
  if (attr->s != NULL || attr->t != NULL)
    return attr->s != NULL ? KIND_STRING : KIND_TENSOR;
  return attr->n_floats > 0 ? KIND_FLOATS : KIND_INTS;
}

static TwTensor *
new_vector (TwDType dtype, size_t count, const void *elements, GError **error)
{
  return count > 0 ? tw_tensor_new_from_data (dtype, TW_SHAPE ((int64_t) count), elements, error)
                   : tw_tensor_new (dtype, TW_SHAPE (0), error);
}

TwTensor *
tw_onnx_read_attr_tensor (TwOnnxReader *reader, const Onnx__Attribute *attr, GError **error)
{
  const AttrKind kind = get_attr_kind (attr);

  if (kind == KIND_TENSOR && attr->t != NULL)
    return tw_onnx_read_tensor (reader, attr->t, error);
  if (kind == KIND_FLOAT)
    return tw_tensor_new_from_data (TW_FLOAT32, TW_SHAPE_SCALAR, &attr->f, error);
  if (kind == KIND_INT)
    return tw_tensor_new_from_data (TW_INT64, TW_SHAPE_SCALAR, &attr->i, error);
  if (kind == KIND_FLOATS)
    return new_vector (TW_FLOAT32, attr->n_floats, attr->floats, error);
  if (kind == KIND_INTS)
    return new_vector (TW_INT64, attr->n_ints, attr->ints, error);

  g_autofree char *name = g_utf8_make_valid (attr->name, -1);
  tw_fail (error, TW_ERROR_UNIMPLEMENTED, "%s", name);
  return NULL;
}

json_t *
tw_onnx_read_attr (TwOnnxReader *reader, const Onnx__Attribute *attr, GError **error)
{
  g_autoptr (GError) local_error = NULL;

  if (get_attr_kind (attr) == KIND_STRING)
    return tw_json_from_text (attr->s != NULL ? attr->s : "");

  g_autoptr (TwTensor) tensor = tw_onnx_read_attr_tensor (reader, attr, &local_error);
  if (g_error_matches (local_error, TW_ERROR, TW_ERROR_UNIMPLEMENTED))
    return json_null ();
  if (tensor == NULL)
    {
      g_propagate_error (error, g_steal_pointer (&local_error));
      return NULL;
    }
  if (get_attr_kind (attr) == KIND_TENSOR)
    return tw_tensor_to_json (tensor);

  g_autoptr (json_t) literal = tw_tensor_to_json (tensor);
  json_t *const values = json_object_get (literal, "values");
  return json_incref (tensor->shape.rank == 0 ? json_array_get (values, 0) : values);
}

/* A dynamic batch size is encoded as a name, as no value, as −1 or as 0. */
json_t *
tw_onnx_read_type (TwOnnxReader *reader, const Onnx__ValueInfo *info)
{
  const Onnx__ValueInfo__TensorType *const type = info->type != NULL ? info->type->tensor_type : NULL;
  json_t *json = json_pack ("{ss}", "dtype", type != NULL ? tw_onnx_get_type_name (type->elem_type) : "SEQUENCE");

  reader->has_promoted_float16 |= type != NULL && type->elem_type == TYPE_FLOAT16;
  if (type == NULL || type->shape == NULL || type->shape->n_dim > TW_MAX_RANK)
    return json;

  TwShape shape = tw_shape_from_rank ((int) type->shape->n_dim);
  for (int axis = 0; axis < shape.rank; axis++)
    if (type->shape->dim[axis]->has_dim_value && type->shape->dim[axis]->dim_value >= (axis == 0 && shape.rank > 1))
      shape.dims[axis] = type->shape->dim[axis]->dim_value;
  json_object_set_new (json, "shape", tw_json_from_shape (&shape));
  return json;
}
