/* Shape arithmetic. The rank and any dimension may be unknown. */
#include "engine/core/shape.h"

#include <string.h>

static void
append_dims (TwShapeText *out, const TwShape *shape, int first_axis, const char *separator)
{
  for (int axis = first_axis; axis < shape->rank; axis++)
    {
      char size[24] = "?";

      if (shape->dims[axis] != TW_UNKNOWN)
        g_snprintf (size, sizeof size, "%" G_GINT64_FORMAT, shape->dims[axis]);
      g_strlcat (out->text, axis > first_axis ? separator : "", sizeof out->text);
      g_strlcat (out->text, size, sizeof out->text);
    }
}

TwShapeText
tw_shape_format (const TwShape *shape)
{
  TwShapeText out = { "(" };

  if (shape->rank == TW_UNKNOWN)
    return (TwShapeText) { "<unknown>" };
  append_dims (&out, shape, 0, ", ");
  g_strlcat (out.text, shape->rank == 1 ? ",)" : ")", sizeof out.text);
  return out;
}

TwShapeText
tw_shape_format_label (const TwShape *shape, int first_axis)
{
  TwShapeText out = { "" };

  if (shape->rank == TW_UNKNOWN)
    return (TwShapeText) { "?" };
  append_dims (&out, shape, first_axis, "×");
  return out;
}

TwShape
tw_shape_from_rank (int rank)
{
  TwShape shape = { .rank = rank };

  g_assert (rank <= TW_MAX_RANK);
  for (int axis = 0; axis < rank; axis++)
    shape.dims[axis] = TW_UNKNOWN;
  return shape;
}

bool
tw_shape_is_known (const TwShape *shape)
{
  for (int axis = 0; axis < shape->rank; axis++)
    if (shape->dims[axis] < 0)
      return false;
  return shape->rank != TW_UNKNOWN;
}

bool
tw_shape_equal (const TwShape *a, const TwShape *b)
{
  return a->rank == b->rank && memcmp (a->dims, b->dims, (size_t) MAX (a->rank, 0) * sizeof a->dims[0]) == 0;
}

int64_t
tw_shape_dim (const TwShape *shape, int axis)
{
  if (shape->rank == TW_UNKNOWN)
    return TW_UNKNOWN;
  g_assert (axis >= -shape->rank && axis < shape->rank);
  return shape->dims[axis < 0 ? axis + shape->rank : axis];
}

int64_t
tw_shape_size (const TwShape *shape)
{
  int64_t size = 1;

  if (!tw_shape_is_known (shape))
    return TW_UNKNOWN;
  for (int axis = 0; axis < shape->rank; axis++)
    if (__builtin_mul_overflow (size, shape->dims[axis], &size))
      return INT64_MAX;
  return size;
}

double
tw_shape_estimate_size (const TwShape *shape)
{
  double size = 1;

  for (int axis = 0; axis < shape->rank; axis++)
    size *= shape->dims[axis] != TW_UNKNOWN ? (double) shape->dims[axis] : 1;
  return size;
}

bool
tw_dim_merge (int64_t a, int64_t b, int64_t *merged)
{
  if (merged != NULL)
    *merged = a == TW_UNKNOWN ? b : a;
  return a == b || a == TW_UNKNOWN || b == TW_UNKNOWN;
}

bool
tw_shape_merge (const TwShape *a, const TwShape *b, TwShape *merged)
{
  TwShape result = a->rank == TW_UNKNOWN ? *b : *a;

  if (a->rank != TW_UNKNOWN && b->rank != TW_UNKNOWN)
    {
      if (a->rank != b->rank)
        return false;
      for (int axis = 0; axis < a->rank; axis++)
        if (!tw_dim_merge (a->dims[axis], b->dims[axis], &result.dims[axis]))
          return false;
    }
  if (merged != NULL)
    *merged = result;
  return true;
}

bool
tw_shape_broadcast (const TwShape *a, const TwShape *b, TwShape *result)
{
  TwShape shape = { .rank = a->rank == TW_UNKNOWN || b->rank == TW_UNKNOWN ? TW_UNKNOWN : MAX (a->rank, b->rank) };

  for (int axis_from_end = 1; axis_from_end <= shape.rank; axis_from_end++)
    {
      const int64_t x = axis_from_end <= a->rank ? a->dims[a->rank - axis_from_end] : 1;
      const int64_t y = axis_from_end <= b->rank ? b->dims[b->rank - axis_from_end] : 1;
      int64_t *const size = &shape.dims[shape.rank - axis_from_end];

      if (x == 1 || y == 1)
        *size = x == 1 ? y : x;
      else if (!tw_dim_merge (x, y, size))
        return false;
    }
  *result = shape;
  return true;
}

void
tw_shape_unravel (const TwShape *shape, int64_t index, int64_t *coordinates)
{
  for (int axis = shape->rank - 1; axis >= 0; axis--)
    {
      coordinates[axis] = index % shape->dims[axis];
      index /= shape->dims[axis];
    }
}

int64_t
tw_shape_ravel (const TwShape *shape, const int64_t *coordinates)
{
  int64_t index = 0;

  for (int axis = 0; axis < shape->rank; axis++)
    index = index * shape->dims[axis] + coordinates[axis];
  return index;
}

int64_t
tw_shape_broadcast_index (const TwShape *operand, const TwShape *result, int64_t index)
{
  int64_t operand_index = 0;
  int64_t stride = 1;

  for (int axis_from_end = 1; axis_from_end <= operand->rank; axis_from_end++)
    {
      const int64_t size = result->dims[result->rank - axis_from_end];

      if (operand->dims[operand->rank - axis_from_end] != 1)
        {
          operand_index += index % size * stride;
          stride *= size;
        }
      index /= size;
    }
  return operand_index;
}
