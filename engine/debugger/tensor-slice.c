/* NumPy-style slicing of a tensor of any rank. */
#include "engine/debugger/tensor-slice.h"

#include "engine/core/tensor-literal.h"

#include <string.h>

/* Clipboards and editors handle larger text poorly. */
constexpr int MAX_FORMATTED_ELEMENTS = 1000000;

/* Leaves *number unchanged if text is empty. */
static bool
parse_number (char *text, int64_t *number)
{
  return g_strstrip (text)[0] == '\0' || g_ascii_string_to_signed (text, 10, -G_MAXINT32, G_MAXINT32, number, NULL);
}

static bool
parse_axis (const char *text, int axis, TwTensorSlice *slice, GError **error)
{
  g_auto (GStrv) fields = g_strsplit (text, ":", -1);
  const guint count = g_strv_length (fields);
  const int64_t size = slice->full_shape.dims[axis];
  int64_t start = 0;
  int64_t stop = size;
  int64_t step = 1;

  if (count == 0 || count > 3 || !parse_number (fields[0], &start) || (count > 1 && !parse_number (fields[1], &stop))
      || (count > 2 && !parse_number (fields[2], &step)) || step < 1)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("“%s” is not an index such as 3, or an ascending range such as 2:10 or ::2."), text);
  if (count == 1 && (start < -size || start >= size))
    return tw_fail (error, TW_ERROR_OUT_OF_RANGE, _ ("Axis %d has size %lld, so index %lld is out of range."), axis,
                    (long long) size, (long long) start);

  start = CLAMP (start < 0 ? start + size : start, 0, size);
  stop = count == 1 ? start + 1 : CLAMP (stop < 0 ? stop + size : stop, 0, size);
  if (stop <= start && size > 0)
    return tw_fail (error, TW_ERROR_OUT_OF_RANGE, _ ("“%s” selects no elements of axis %d, which has size %lld."), text,
                    axis, (long long) size);
  slice->starts[axis] = start;
  slice->steps[axis] = step;
  slice->sizes.dims[axis] = (stop - start + step - 1) / step;
  slice->is_indexed[axis] = count == 1;
  return true;
}

bool
tw_slice_parse (const char *text, const TwShape *full_shape, TwTensorSlice *slice, GError **error)
{
  g_autofree char *normalized = g_utf8_normalize (text, -1, G_NORMALIZE_NFKC);
  g_auto (GStrv) fields = g_strsplit (g_strstrip (g_strdelimit (normalized, "[]", ' ')), ",", -1);
  int count = (int) g_strv_length (fields);

  *slice = (TwTensorSlice) { *full_shape, *full_shape };
  for (int axis = 0; axis < full_shape->rank; axis++)
    slice->steps[axis] = 1;
  for (int i = 0; i < count; i++)
    g_strstrip (fields[i]);
  count -= count > 0 && fields[count - 1][0] == '\0'; /* a trailing comma */

  const bool has_ellipsis = g_strv_contains ((const char *const *) fields, "...");
  if (count - has_ellipsis > full_shape->rank)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The slice names more axes than the shape %s has."),
                    tw_shape_format (full_shape).text);
  for (int i = 0, axis = 0, ellipsis_count = 0; i < count; i++)
    if (g_str_equal (fields[i], "...") && ellipsis_count++ == 0)
      axis += full_shape->rank - (count - 1);
    else if (!parse_axis (fields[i], axis++, slice, error))
      return false;
  return true;
}

TwShape
tw_slice_get_shape (const TwTensorSlice *slice)
{
  TwShape shape = TW_SHAPE_SCALAR;

  for (int axis = 0; axis < slice->full_shape.rank; axis++)
    if (!slice->is_indexed[axis])
      shape.dims[shape.rank++] = slice->sizes.dims[axis];
  return shape;
}

int64_t
tw_slice_to_tensor_index (const TwTensorSlice *slice, int64_t index)
{
  int64_t coordinates[TW_MAX_RANK];

  tw_shape_unravel (&slice->sizes, index, coordinates);
  for (int axis = 0; axis < slice->full_shape.rank; axis++)
    coordinates[axis] = slice->starts[axis] + coordinates[axis] * slice->steps[axis];
  return tw_shape_ravel (&slice->full_shape, coordinates);
}

int64_t
tw_slice_from_tensor_index (const TwTensorSlice *slice, int64_t index)
{
  int64_t coordinates[TW_MAX_RANK];

  if (index < 0 || index >= tw_shape_size (&slice->full_shape))
    return -1;
  tw_shape_unravel (&slice->full_shape, index, coordinates);
  for (int axis = 0; axis < slice->full_shape.rank; axis++)
    {
      const int64_t offset = coordinates[axis] - slice->starts[axis];

      coordinates[axis] = offset / slice->steps[axis];
      if (offset < 0 || offset % slice->steps[axis] != 0 || coordinates[axis] >= slice->sizes.dims[axis])
        return -1;
    }
  return tw_shape_ravel (&slice->sizes, coordinates);
}

TwTensor *
tw_slice_extract (const TwTensorSlice *slice, const TwTensor *tensor, GError **error)
{
  if (tw_shape_equal (&slice->sizes, &tensor->shape))
    return tw_tensor_new_view (tensor, 0, tw_slice_get_shape (slice));

  TwTensor *result = tw_tensor_new (tensor->dtype, tw_slice_get_shape (slice), error);
  for (int64_t i = 0; result != NULL && i < result->size; i++)
    tw_tensor_copy_elements (result, i, tensor, tw_slice_to_tensor_index (slice, i), 1);
  return result;
}

/* How many lists begin at this element, and so how many ended just before it. */
static int
count_opening_brackets (const TwShape *shape, int64_t index)
{
  int count = 0;

  for (; count < shape->rank && index % shape->dims[shape->rank - 1 - count] == 0; count++)
    index /= shape->dims[shape->rank - 1 - count];
  return count;
}

static char *
format_element (const TwTensor *tensor, int64_t index)
{
  if (!tw_dtype_in (tensor->dtype, TW_COMPLEXES | TW_TYPE_SET (TW_STRING)))
    return tw_tensor_element_to_string (tensor, index);

  json_t *json = tw_tensor_element_to_json (tensor, index);
  char *dumped = json_dumps (json, JSON_ENCODE_ANY);
  char *text = g_strdup (dumped);
  free (dumped);
  json_decref (json);
  return text;
}

char *
tw_tensor_format_nested_lists (const TwTensor *tensor, GError **error)
{
  if (tensor->size > MAX_FORMATTED_ELEMENTS)
    {
      tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED,
               _ ("That is more than a million values. Take a slice of them, or save them as a .npy file."));
      return NULL;
    }

  GString *text = g_string_new (tensor->size == 0 ? "[]" : "");
  for (int64_t i = 0; i < tensor->size; i++)
    {
      const int bracket_count = count_opening_brackets (&tensor->shape, i);
      g_autofree char *element = format_element (tensor, i);

      if (i > 0)
        g_string_append_printf (text, bracket_count > 0 ? ",\n%*s" : ",%*s",
                                bracket_count > 0 ? tensor->shape.rank - bracket_count : 1, "");
      g_string_append_printf (text, "%.*s%s%.*s", bracket_count, "[[[[[[[[", element,
                              count_opening_brackets (&tensor->shape, i + 1), "]]]]]]]]");
    }
  return g_string_free (text, FALSE);
}
