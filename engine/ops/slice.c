/* Slice, StridedSlice and their gradient ops. */
#include "engine/ops/data-movement.h"
#include "engine/ops/index-arguments.h"

static bool
slice_infer_shape (const TwOpContext *context, const TwShape *from, TwShape *to)
{
  TwIndexList begin;
  TwIndexList size;

  *to = *from;
  if (!tw_indices_read_per_axis (context, 1, to, &begin) || !tw_indices_read_per_axis (context, 2, to, &size))
    return false;
  for (int axis = 0; axis < to->rank; axis++)
    {
      const int64_t dim = to->dims[axis];
      const int64_t limit = dim == TW_UNKNOWN ? INT64_MAX : dim;
      const int64_t first = begin.known[axis] ? begin.values[axis] : 0;
      const int64_t count = size.known[axis] ? size.values[axis] : -1;

      if (first < 0 || first > limit || count < -1 || count > limit - first)
        return tw_op_context_fail (
            context, _ ("%s requests %lld elements from index %lld on axis %d, outside the shape %s."),
            tw_op_context_get_name (context), (long long) count, (long long) first, axis, tw_shape_format (from).text);
      if (count >= 0)
        to->dims[axis] = count;
      else
        to->dims[axis] = size.known[axis] && begin.known[axis] && dim != TW_UNKNOWN ? dim - first : TW_UNKNOWN;
    }
  return true;
}

static void
slice_prepare (TwCopyContext *copy)
{
  tw_copy_context_init_strides (copy);
  for (int axis = 0; axis < copy->input_shape.rank; axis++)
    copy->start_index += tw_indices_get (copy->context, 1, axis) * copy->strides[axis];
}

/* A strided slice is Python's x[a:b:c, i, None, ...]. Each comma-separated entry has a begin, an end and a stride,
 * and a bit in each mask that determines its kind. Parsing the entries yields a first index, step and count for each
 * input axis. */
typedef struct
{
  const TwOpContext *context;
  const TwShape *from;
  TwIndexList begin, end, strides;

  int axis; /* the next input axis to slice */
  int64_t first[TW_MAX_RANK];
  int64_t step[TW_MAX_RANK];
  TwShape counts; /* the number of elements selected on each input axis */
  TwShape to;     /* the same, with the new axes and without the dropped ones */
} StridedSliceSpec;

static bool
has_bit (const StridedSliceSpec *spec, const char *mask, int entry)
{
  return ((uint64_t) tw_attr_int (spec->context->attrs, mask) >> entry) & 1;
}

static void
set_axis_slice (StridedSliceSpec *spec, int64_t first, int64_t count, int64_t step)
{
  spec->first[spec->axis] = first;
  spec->step[spec->axis] = count > 1 ? step : 1; /* an unused step may be large enough to overflow */
  spec->counts.dims[spec->axis++] = count;
}

static bool
add_axis (StridedSliceSpec *spec, int64_t size)
{
  return tw_indices_insert_axis (spec->context, &spec->to, spec->to.rank, size);
}

/* x[...] */
static bool
slice_full_axes (StridedSliceSpec *spec, int count)
{
  for (int i = 0; i < count; i++)
    {
      const int64_t size = spec->from->dims[spec->axis];

      set_axis_slice (spec, 0, size, 1);
      if (!add_axis (spec, size))
        return false;
    }
  return true;
}

/* x[i] */
static bool
slice_single_index (StridedSliceSpec *spec, int entry)
{
  const int64_t size = spec->from->dims[spec->axis];
  const int64_t index = spec->begin.values[entry];

  if (spec->begin.known[entry] && size != TW_UNKNOWN && (index < -size || index >= size))
    return tw_op_context_fail (spec->context, _ ("%s uses index %lld on axis %d, outside the shape %s."),
                               tw_op_context_get_name (spec->context), (long long) index, spec->axis,
                               tw_shape_format (spec->from).text);
  set_axis_slice (spec, index < 0 ? index + MAX (size, 0) : index, 1, 1);
  return true;
}

/* A negative index counts from the end, and an out-of-range index is clamped. */
static int64_t
clamp_index (int64_t index, int64_t size, bool forward)
{
  index += index < 0 ? size : 0;
  return forward ? CLAMP (index, 0, size) : CLAMP (index, -1, size - 1);
}

/* x[a:b:c] */
static bool
slice_range (StridedSliceSpec *spec, int entry)
{
  const int64_t size = spec->from->dims[spec->axis];
  const int64_t step = spec->strides.values[entry];
  const bool begin_omitted = has_bit (spec, "begin_mask", entry);
  const bool end_omitted = has_bit (spec, "end_mask", entry);

  if (spec->strides.known[entry] && step == 0)
    return tw_op_context_fail (spec->context, _ ("%s cannot use the stride 0."),
                               tw_op_context_get_name (spec->context));
  if (size == TW_UNKNOWN || !spec->strides.known[entry] || !(begin_omitted || spec->begin.known[entry])
      || !(end_omitted || spec->end.known[entry]))
    {
      set_axis_slice (spec, 0, TW_UNKNOWN, 1);
      return add_axis (spec, TW_UNKNOWN);
    }

  const bool forward = step > 0;
  const int64_t default_begin = forward ? INT64_MIN : INT64_MAX;
  const int64_t default_end = forward ? INT64_MAX : INT64_MIN;
  const int64_t first = clamp_index (begin_omitted ? default_begin : spec->begin.values[entry], size, forward);
  const int64_t end = clamp_index (end_omitted ? default_end : spec->end.values[entry], size, forward);
  const int64_t count = (forward ? end > first : end < first) ? (end - first + (forward ? -1 : 1)) / step + 1 : 0;

  set_axis_slice (spec, first, count, step);
  return add_axis (spec, count);
}

static bool
read_entries (StridedSliceSpec *spec, int n_entries)
{
  int implicit_axis_count =
      spec->from->rank; /* the axes that an ellipsis stands for, or else that follow the last entry */
  int ellipsis_count = 0;
  bool ok = true;

  for (int entry = 0; entry < n_entries; entry++)
    {
      ellipsis_count += has_bit (spec, "ellipsis_mask", entry);
      implicit_axis_count -= !has_bit (spec, "ellipsis_mask", entry) && !has_bit (spec, "new_axis_mask", entry);
    }
  if (ellipsis_count > 1)
    return tw_op_context_fail (spec->context, _ ("%s can have only one ellipsis."),
                               tw_op_context_get_name (spec->context));
  if (implicit_axis_count < 0)
    return tw_op_context_fail (spec->context, _ ("%s slices more axes than the shape %s has."),
                               tw_op_context_get_name (spec->context), tw_shape_format (spec->from).text);

  spec->counts.rank = spec->from->rank;
  for (int entry = 0; ok && entry < n_entries; entry++)
    if (has_bit (spec, "ellipsis_mask", entry))
      ok = slice_full_axes (spec, implicit_axis_count);
    else if (has_bit (spec, "new_axis_mask", entry))
      ok = add_axis (spec, 1);
    else if (has_bit (spec, "shrink_axis_mask", entry))
      ok = slice_single_index (spec, entry);
    else
      ok = slice_range (spec, entry);
  return ok && slice_full_axes (spec, spec->from->rank - spec->axis);
}

static bool
parse_slice_spec (const TwOpContext *context, const TwShape *from, StridedSliceSpec *spec)
{
  int64_t n_entries = 0;

  *spec = (StridedSliceSpec) { .context = context, .from = from };
  if (!tw_indices_read (context, 1, 1, &spec->begin) || !tw_indices_read (context, 2, 1, &spec->end)
      || !tw_indices_read (context, 3, 1, &spec->strides))
    return false;
  if (!tw_dim_merge (spec->begin.length, spec->end.length, &n_entries)
      || !tw_dim_merge (n_entries, spec->strides.length, &n_entries))
    return tw_op_context_fail (context, _ ("%s needs lists of one length as its “begin”, “end” and “strides”."),
                               tw_op_context_get_name (context));
  if (from->rank != TW_UNKNOWN && n_entries != TW_UNKNOWN)
    return read_entries (spec, (int) n_entries);
  spec->to = TW_SHAPE_UNKNOWN;
  return true;
}

static bool
strided_slice_infer_shape (const TwOpContext *context, const TwShape *from, TwShape *to)
{
  StridedSliceSpec spec;
  const bool ok = parse_slice_spec (context, from, &spec);

  *to = spec.to;
  return ok;
}

static void
strided_slice_prepare (TwCopyContext *copy)
{
  StridedSliceSpec spec;

  parse_slice_spec (copy->context, &copy->input_shape, &spec);
  tw_copy_context_init_strides (copy);
  copy->output_shape = spec.counts; /* axes of size 1 do not affect the element order */
  for (int axis = 0; axis < copy->input_shape.rank; axis++)
    {
      copy->start_index += spec.first[axis] * copy->strides[axis];
      copy->strides[axis] *= spec.step[axis];
    }
}

static const TwDataMovementRule slice_rule = { tw_copy_context_find_strided_source, slice_prepare, slice_infer_shape,
                                               "SliceGrad" };
static const TwDataMovementRule strided_slice_rule = { tw_copy_context_find_strided_source, strided_slice_prepare,
                                                       strided_slice_infer_shape, "StridedSliceGrad" };

static const TwAttrSpec masks[] = {
  { "begin_mask", TW_ATTR_INT, N_ ("Begin Mask"), "0" },
  { "end_mask", TW_ATTR_INT, N_ ("End Mask"), "0" },
  { "ellipsis_mask", TW_ATTR_INT, N_ ("Ellipsis Mask"), "0" },
  { "new_axis_mask", TW_ATTR_INT, N_ ("New Axis Mask"), "0" },
  { "shrink_axis_mask", TW_ATTR_INT, N_ ("Shrink Axis Mask"), "0" },
  {},
};

const TwOp tw_ops_slice[] = {
  {
      .name = "Slice",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Slice"),
      .summary = N_ ("Extracts a block, given where it begins and its size on each axis. A size of -1 takes the rest."),
      .formula = "y[i, j] = x[begin₀ + i, begin₁ + j]",
      .example = "input=[[1.0,2,3],[4,5,6]] begin=[0,1] size=[-1,2]",
      .inputs = TW_PORTS ({ "input" }, { "begin", TW_INDICES }, { "size", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .infer = tw_copy_context_infer,
      .gradient = tw_copy_context_gradient,
      TW_DATA_MOVEMENT (&slice_rule),
  },
  {
      .name = "StridedSlice",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Strided Slice"),
      .summary = N_ ("Takes elements in equal steps from a begin up to an end on each axis, like Python’s x[a:b:c]."),
      .formula = "y[i] = x[begin + i · stride]",
      .example = "input=[[1.0,2,3],[4,5,6]] begin=[1,0] end=[0,3] strides=[-1,2] end_mask=1",
      .inputs = TW_PORTS ({ "input" }, { "begin", TW_INDICES }, { "end", TW_INDICES }, { "strides", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .attrs = masks,
      .infer = tw_copy_context_infer,
      .gradient = tw_copy_context_gradient,
      TW_DATA_MOVEMENT (&strided_slice_rule),
  },
  {
      .name = "SliceGrad",
      .gradient_of = "Slice",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Slice Gradient"),
      .summary = N_ ("Puts the gradient back where the slice came from. The other elements get zero."),
      .formula = "dx[begin + i] = dy[i]",
      .example = "shape=[4] begin=[1] size=[2] dy=[0.5,-1]",
      .inputs = TW_PORTS ({ "shape", TW_INDICES }, { "begin", TW_INDICES }, { "size", TW_INDICES }, { "dy" }),
      .types = TW_NUMBERS,
      .infer = tw_copy_context_grad_infer,
      TW_DATA_MOVEMENT_GRADIENT (&slice_rule),
  },
  {
      .name = "StridedSliceGrad",
      .gradient_of = "StridedSlice",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Strided Slice Gradient"),
      .summary = N_ ("Puts the gradient back where the slice came from. The other elements get zero."),
      .formula = "dx[begin + i · stride] = dy[i]",
      .example = "shape=[4] begin=[1] end=[4] strides=[2] dy=[0.5,-1]",
      .inputs = TW_PORTS ({ "shape", TW_INDICES }, { "begin", TW_INDICES }, { "end", TW_INDICES },
                          { "strides", TW_INDICES }, { "dy" }),
      .types = TW_NUMBERS,
      .attrs = masks,
      .infer = tw_copy_context_grad_infer,
      TW_DATA_MOVEMENT_GRADIENT (&strided_slice_rule),
  },
  {},
};
