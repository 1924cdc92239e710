/* Tensors as JSON and as text. */
#include "engine/core/tensor-literal.h"

#include "engine/core/tensor-elements.h"

#include <complex.h>
#include <math.h>
#include <string.h>

/* A tensor with more elements is printed with only the first and last PRINT_EDGE_ITEMS of each long axis. */
constexpr int PRINT_THRESHOLD = 200;
constexpr int PRINT_EDGE_ITEMS = 3;

static bool
is_element (const json_t *json, TwDType dtype)
{
  return !json_is_array (json)
         || (tw_dtype_in (dtype, TW_COMPLEXES) && json_array_size (json) == 2
             && !json_is_array (json_array_get (json, 0)));
}

static bool
infer_literal_shape (const json_t *json, TwDType dtype, TwShape *shape, GError **error)
{
  *shape = TW_SHAPE_SCALAR;
  for (; json != NULL && !is_element (json, dtype); json = json_array_get (json, 0))
    {
      if (shape->rank == TW_MAX_RANK)
        return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The lists are nested deeper than the limit of rank %d."),
                        TW_MAX_RANK);
      shape->dims[shape->rank++] = (int64_t) json_array_size (json);
    }
  return true;
}

/* Collects the elements in row-major order, and rejects ragged lists. */
static bool
flatten_lists (const json_t *json, TwDType dtype, const TwShape *shape, int axis, GPtrArray *elements, GError **error)
{
  if (axis == shape->rank && is_element (json, dtype))
    {
      g_ptr_array_add (elements, (gpointer) json);
      return true;
    }
  if (axis == shape->rank || !json_is_array (json) || (int64_t) json_array_size (json) != shape->dims[axis])
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("The nested lists are ragged. The first ones imply the shape %s, and the rest must match."),
                    tw_shape_format (shape).text);
  for (size_t i = 0; i < json_array_size (json); i++)
    if (!flatten_lists (json_array_get (json, i), dtype, shape, axis + 1, elements, error))
      return false;
  return true;
}

static TwDType
infer_literal_dtype (const GPtrArray *elements)
{
  TwDType dtype = elements->len > 0 ? TW_INT32 : TW_FLOAT32;
  double real = 0;

  for (guint i = 0; i < elements->len; i++)
    {
      const json_t *element = elements->pdata[i];

      if (json_is_boolean (element))
        return TW_BOOL;
      if (!tw_json_to_real (element, &real))
        return TW_STRING;
      if (!json_is_integer (element))
        dtype = TW_FLOAT32;
      else if (dtype == TW_INT32 && (real < INT32_MIN || real > INT32_MAX))
        dtype = TW_INT64;
    }
  return dtype;
}

static bool
set_element_from_json (TwTensor *tensor, int64_t index, const json_t *json)
{
  double components[2] = { 0, 0 };

  if (tensor->dtype == TW_STRING)
    {
      tw_tensor_set_string (tensor, index, json_is_string (json) ? json_string_value (json) : "");
      return json_is_string (json);
    }
  if (json_is_boolean (json))
    {
      tw_tensor_set_integer (tensor, index, json_is_true (json));
      return tensor->dtype == TW_BOOL;
    }
  if (json_is_array (json))
    {
      const bool is_numeric = tw_json_to_real (json_array_get (json, 0), &components[0])
                              && tw_json_to_real (json_array_get (json, 1), &components[1]);
      TwComplex value;

      memcpy (&value, components, sizeof value);
      tw_tensor_set_complex (tensor, index, value);
      return is_numeric;
    }

  const bool is_integer = tw_dtype_promote (tensor->dtype) == TW_INT64;
  if (is_integer && json_is_integer (json))
    {
      tw_tensor_set_integer (tensor, index, json_integer_value (json));
      return tw_tensor_get_integer (tensor, index) == json_integer_value (json);
    }
  if (!tw_json_to_real (json, &components[0]))
    return false;
  tw_tensor_set_real (tensor, index, components[0]);
  return !is_integer || tw_tensor_get_real (tensor, index) == components[0];
}

static TwTensor *
parse_nested_lists (const json_t *json, TwDType dtype, GError **error)
{
  g_autoptr (GPtrArray) elements = g_ptr_array_new ();
  TwShape shape;

  if (!infer_literal_shape (json, dtype, &shape, error) || !flatten_lists (json, dtype, &shape, 0, elements, error))
    return NULL;

  g_autoptr (TwTensor) tensor =
      tw_tensor_new (dtype != TW_DTYPE_UNKNOWN ? dtype : infer_literal_dtype (elements), shape, error);
  for (int64_t i = 0; tensor != NULL && i < tensor->size; i++)
    if (!set_element_from_json (tensor, i, elements->pdata[i]))
      {
        g_autofree char *text = tw_json_dump (elements->pdata[i], 0);

        tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The type %s cannot hold the value %s."),
                 tw_dtype_name (tensor->dtype), text);
        return NULL;
      }
  return g_steal_pointer (&tensor);
}

TwTensor *
tw_tensor_from_json (const json_t *json, TwDType dtype, GError **error)
{
  if (!json_is_object (json))
    return parse_nested_lists (json, dtype, error);

  const TwDType declared_dtype = tw_dtype_from_name (json_string_value (json_object_get (json, "dtype")));
  const json_t *values = json_object_get (json, "values");
  const json_t *sizes = json_object_get (json, "shape");
  TwShape shape;

  if (declared_dtype == TW_DTYPE_UNKNOWN || values == NULL)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("A tensor written as an object needs a “dtype” and “values”."));
      return NULL;
    }

  g_autoptr (TwTensor) tensor = parse_nested_lists (values, dtype != TW_DTYPE_UNKNOWN ? dtype : declared_dtype, error);
  if (tensor == NULL || sizes == NULL)
    return g_steal_pointer (&tensor);
  if (tw_json_to_shape (sizes, &shape) && tw_shape_size (&shape) == tensor->size)
    return tw_tensor_new_view (tensor, 0, shape);
  if (json_array_size (sizes) > TW_MAX_RANK)
    tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("A shape has more axes than the limit of %d."), TW_MAX_RANK);
  else
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The “shape” does not match the number of “values”."));
  return NULL;
}

TwTensor *
tw_tensor_parse (const char *literal, TwDType dtype, GError **error)
{
  g_autoptr (json_t) json = tw_json_parse (literal, strlen (literal), error);

  return json != NULL ? tw_tensor_from_json (json, dtype, error) : NULL;
}

/* Returns the shortest decimal that rounds to the same float: 0.3, not 0.300000012. */
static double
round_to_shortest_decimal (double value, TwDType dtype)
{
  static const char *const formats[] = { "%.6g", "%.7g", "%.8g", "%.9g" };
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  for (size_t i = 0; (dtype == TW_FLOAT32 || dtype == TW_COMPLEX64) && i < G_N_ELEMENTS (formats); i++)
    {
      const double decimal = g_ascii_strtod (g_ascii_formatd (text, sizeof text, formats[i], value), NULL);

      if ((float) decimal == (float) value)
        return decimal;
    }
  return value;
}

json_t *
tw_tensor_element_to_json (const TwTensor *tensor, int64_t index)
{
  if (tensor->dtype == TW_STRING)
    return tw_json_from_text (tw_tensor_get_string (tensor, index));
  if (tensor->dtype == TW_BOOL)
    return json_boolean (tw_tensor_get_integer (tensor, index));
  if (tw_dtype_in (tensor->dtype, TW_INTEGERS))
    return json_integer (tw_tensor_get_integer (tensor, index));

  const TwComplex value = tw_tensor_get_complex (tensor, index);
  json_t *real = tw_json_from_real (round_to_shortest_decimal (creal (value), tensor->dtype));
  if (tw_dtype_in (tensor->dtype, TW_FLOATS))
    return real;
  return json_pack ("[oo]", real, tw_json_from_real (round_to_shortest_decimal (cimag (value), tensor->dtype)));
}

json_t *
tw_tensor_to_json (const TwTensor *tensor)
{
  json_t *values = json_array ();

  for (int64_t i = 0; i < tensor->size; i++)
    json_array_append_new (values, tw_tensor_element_to_json (tensor, i));
  return json_pack ("{ss so so}", "dtype", tw_dtype_name (tensor->dtype), "shape", tw_json_from_shape (&tensor->shape),
                    "values", values);
}

char *
tw_tensor_element_to_string (const TwTensor *tensor, int64_t index)
{
  g_autoptr (json_t) json = tw_tensor_element_to_json (tensor, index);

  if (json_is_string (json) && tensor->dtype != TW_STRING)
    return g_strdup (json_string_value (json));
  return tw_json_dump (json, 0);
}

static void
append_lists (GString *text, const TwTensor *tensor, int axis, int64_t index)
{
  if (axis == tensor->shape.rank)
    {
      g_autofree char *element = tw_tensor_element_to_string (tensor, index);

      g_string_append (text, element);
      return;
    }

  const int64_t length = tensor->size > 0 ? tensor->shape.dims[axis] : 0;
  g_string_append_c (text, '[');
  for (int64_t i = 0; i < length; i++)
    {
      if (i > 0 && axis == tensor->shape.rank - 1)
        g_string_append (text, ", ");
      else if (i > 0)
        g_string_append_printf (text, ",\n%*s", axis + 1, "");

      if (tensor->size > PRINT_THRESHOLD && i == PRINT_EDGE_ITEMS && length > 2 * PRINT_EDGE_ITEMS + 1)
        {
          g_string_append (text, "…");
          i = length - PRINT_EDGE_ITEMS - 1;
        }
      else
        append_lists (text, tensor, axis + 1, index * length + i);
    }
  g_string_append_c (text, ']');
}

char *
tw_tensor_to_string (const TwTensor *tensor)
{
  GString *text = g_string_new (NULL);

  append_lists (text, tensor, 0, 0);
  return g_string_free (text, FALSE);
}
