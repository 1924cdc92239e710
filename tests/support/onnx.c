/* Encodes small ONNX files. */
#include "tests/support/onnx.h"

#include "engine/core/keyword-arguments.h"
#include "engine/core/tensor-literal.h"
#include "tests/support/scratch.h"

#include <string.h>

static GString *
encode_names (int field, const char *list)
{
  g_auto (GStrv) tokens = g_strsplit (list, ",", -1);
  GString *fields = g_string_new (NULL);

  for (char **token = tokens; *token != NULL; token++)
    fields = CONCAT (fields, encode_string (field, *token));
  return fields;
}

static GString *
encode_tensor (const char *name, const json_t *literal)
{
  g_autoptr (TwTensor) value = tw_tensor_from_json (literal, TW_DTYPE_UNKNOWN, NULL);

  g_assert_nonnull (value);

  GString *fields = CONCAT (encode_int (2, value->dtype == TW_INT64 ? ONNX_INT64 : ONNX_FLOAT), encode_string (8, name),
                            encode_bytes (9, value->data, tw_tensor_bytes (value)));
  for (int axis = 0; axis < value->shape.rank; axis++)
    fields = CONCAT (fields, encode_int (1, value->shape.dims[axis]));
  return fields;
}

static GString *
encode_float (int field, const json_t *value)
{
  const float real = (float) json_number_value (value);

  return g_string_append_len (append_varint (g_string_new (NULL), field << 3 | 5), (const char *) &real, sizeof real);
}

static GString *
encode_attribute (const json_t *value)
{
  if (json_is_real (value))
    return CONCAT (encode_int (20, 1), encode_float (2, value));
  if (json_is_integer (value))
    return CONCAT (encode_int (20, 2), encode_int (3, json_integer_value (value)));
  if (json_is_string (value))
    return CONCAT (encode_int (20, 3), encode_string (4, json_string_value (value)));
  if (json_is_object (value))
    return CONCAT (encode_int (20, 4), encode_message (5, encode_tensor ("", value)));

  const bool are_real = json_is_real (json_array_get (value, 0));
  GString *fields = encode_int (20, are_real ? 6 : 7);
  for (size_t i = 0; i < json_array_size (value); i++)
    fields = CONCAT (fields, are_real ? encode_float (7, json_array_get (value, i))
                                      : encode_int (8, json_integer_value (json_array_get (value, i))));
  return fields;
}

GString *
onnx_encode_node (const char *op, const char *inputs, const char *outputs, const char *attrs)
{
  const char *const space = strchr (op, ' ');
  g_autoptr (json_t) values = tw_keywords_parse (attrs, NULL);
  GString *fields =
      CONCAT (encode_names (1, inputs), encode_names (2, outputs), encode_bytes (3, op, space != NULL ? space - op : 0),
              encode_string (4, space != NULL ? space + 1 : op));
  const char *name = NULL;
  json_t *value = NULL;

  g_assert_nonnull (values);
  json_object_foreach (values, name, value)
    fields = CONCAT (fields, encode_message (5, CONCAT (encode_string (1, name), encode_attribute (value))));
  return encode_message (1, fields);
}

GString *
onnx_encode_input (const char *name, int type, const char *sizes)
{
  g_auto (GStrv) tokens = g_strsplit (sizes, ",", -1);
  GString *shape = g_string_new (NULL);

  for (char **size = tokens; *size != NULL; size++)
    if (**size == '?')
      shape = CONCAT (shape, encode_bytes (1, "", 0));
    else
      shape = CONCAT (shape,
                      encode_message (1, g_ascii_isalpha (**size) ? encode_string (2, *size)
                                                                  : encode_int (1, g_ascii_strtoll (*size, NULL, 10))));
  return encode_message (
      11, CONCAT (encode_string (1, name),
                  encode_message (2, encode_message (1, CONCAT (encode_int (1, type), encode_message (2, shape))))));
}

GString *
onnx_encode_output (const char *name)
{
  return encode_message (12, encode_string (1, name));
}

GString *
onnx_encode_initializers (const char *tensors)
{
  g_autoptr (json_t) values = tw_keywords_parse (tensors, NULL);
  GString *fields = g_string_new (NULL);
  const char *name = NULL;
  json_t *value = NULL;

  g_assert_nonnull (values);
  json_object_foreach (values, name, value)
    fields = CONCAT (fields, encode_message (5, encode_tensor (name, value)));
  return fields;
}

GString *
onnx_encode_property (const char *key, const char *value)
{
  return encode_message (14, CONCAT (encode_string (1, key), encode_string (2, value)));
}

GString *
onnx_encode_model (int opset, GString *graph)
{
  return CONCAT (encode_int (1, 8), encode_message (7, graph), encode_message (8, encode_int (2, opset)));
}

const char *
onnx_write_model (const char *name, int opset, GString *graph)
{
  g_autoptr (GBytes) bytes = g_string_free_to_bytes (onnx_encode_model (opset, graph));

  return write_temp_file (name, bytes);
}
