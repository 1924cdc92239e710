/* Ops that gather slices by a tensor of indices, or scatter slices to such indices. */
#include "engine/ops/data-movement.h"
#include "engine/ops/index-arguments.h"

/* Fails if a known index is outside [min_index, size). */
static bool
require_indices (const TwOpContext *context, int input, int64_t min_index, int64_t size)
{
  const TwTensor *const indices = context->in[input].value;

  for (int64_t i = 0; indices != NULL && size != TW_UNKNOWN && i < indices->size; i++)
    {
      const int64_t index = tw_tensor_get_integer (indices, i);

      if (index < min_index || index >= size)
        return tw_op_context_fail (context, _ ("%s gets the index %lld from %s, but an index must be from 0 to %lld."),
                                   tw_op_context_get_name (context), (long long) index,
                                   tw_op_context_get_source_name (context, input), (long long) size - 1);
    }
  return true;
}

static bool
append_axes (const TwOpContext *context, TwShape *to, const TwShape *from, int first, int end)
{
  for (int axis = first; axis < end; axis++)
    if (!tw_indices_insert_axis (context, to, to->rank, from->dims[axis]))
      return false;
  return true;
}

/* batch_dims: the number of leading axes that params and indices share. Each batch entry has separate indices. */
static int
count_batch_axes (const TwOpContext *context)
{
  const int count = (int) tw_attr_int (context->attrs, "batch_dims");

  return count < 0 ? count + context->in[1].shape.rank : count;
}

static bool
require_batch (const TwOpContext *context, const TwShape *from, int axis)
{
  const TwShape *const indices = &context->in[1].shape;
  const int batch_dims = count_batch_axes (context);
  bool is_valid = batch_dims >= 0 && batch_dims <= indices->rank && batch_dims <= axis && axis < from->rank;

  for (int i = 0; is_valid && i < batch_dims; i++)
    is_valid = tw_dim_merge (from->dims[i], indices->dims[i], NULL);
  return is_valid
         || tw_op_context_fail (context,
                                _ ("%s cannot gather on axis %d of the shape %s with indices of shape %s and "
                                   "“batch_dims” %d."),
                                tw_op_context_get_name (context), axis, tw_shape_format (from).text,
                                tw_shape_format (indices).text, batch_dims);
}

/* The gathered axis is replaced by the axes of the indices. Gather has no axis input, and uses the first non-batch
 * axis. */
static bool
gather_infer_shape (const TwOpContext *context, const TwShape *from, TwShape *to)
{
  const TwShape *const indices = &context->in[1].shape;
  int axis = count_batch_axes (context);

  if (context->n_in > 2 && !tw_indices_read_axis (context, 2, from->rank, &axis))
    return false;
  if (from->rank == TW_UNKNOWN || indices->rank == TW_UNKNOWN || (context->n_in > 2 && axis == TW_UNKNOWN))
    return true;
  *to = TW_SHAPE_SCALAR;
  return require_batch (context, from, axis) && require_indices (context, 1, 0, from->dims[axis])
         && append_axes (context, to, from, 0, axis)
         && append_axes (context, to, indices, count_batch_axes (context), indices->rank)
         && append_axes (context, to, from, axis + 1, from->rank);
}

static void
gather_prepare (TwCopyContext *copy)
{
  const TwOpContext *const context = copy->context;

  copy->axis =
      context->n_in > 2 ? tw_indices_get_axis (context, 2, copy->input_shape.rank) : count_batch_axes (context);
}

/* Views the input as a sequence of tables, each with the slices along the axis. The output has the selected slices
 * of each table. */
static TwSourceRange
gather_find_source (const TwCopyContext *copy, int64_t index)
{
  const int batch_dims = count_batch_axes (copy->context);
  const int64_t slice_size = tw_copy_context_get_stride (&copy->input_shape, copy->axis);
  const int64_t table_size = tw_copy_context_get_stride (&copy->input_shape, copy->axis - 1);
  const int64_t n_indices = tw_copy_context_get_stride (&copy->context->in[1].shape, batch_dims - 1);
  const int64_t table_start = index / slice_size / n_indices * table_size;
  const int64_t batch_index = table_start / tw_copy_context_get_stride (&copy->input_shape, batch_dims - 1);
  const int64_t gather_index =
      tw_indices_get (copy->context, 1, batch_index * n_indices + index / slice_size % n_indices);

  return (TwSourceRange) { 0, table_start + gather_index * slice_size + index % slice_size,
                           slice_size - index % slice_size, 1 };
}

static void
gather_rows_gradient (TwBackprop *backprop)
{
  const TwNode *const node = backprop->node;
  const int64_t batch_dims = tw_attr_int (node->attrs, "batch_dims");
  const TwOutput shape = tw_backprop_build (backprop, "Shape", node->inputs[0]);
  const TwOutput axis = tw_build_scalar (backprop->builder, "axis", TW_INT32, (double) batch_dims);
  const TwInputs inputs = TW_INPUTS (shape, node->inputs[1], axis, tw_backprop_get_output_gradient (backprop, 0));

  tw_backprop_accumulate (backprop, 0, tw_build_like (backprop->builder, "GatherGrad", inputs, node));
}

/* The data's shape must begin with that of its indices. The remaining axes are the shape of one slice, and so of
 * result after its first axis. */
static bool
infer_slices (const TwOpContext *context, int data_input, int indices_input, TwShape *result)
{
  const TwShape *const data = &context->in[data_input].shape;
  const TwShape *const indices = &context->in[indices_input].shape;
  TwShape leading = *data;
  TwShape slices = tw_shape_from_rank (1);

  if (data->rank == TW_UNKNOWN || indices->rank == TW_UNKNOWN)
    return true;
  leading.rank = MIN (data->rank, indices->rank);
  if (!tw_shape_merge (&leading, indices, NULL))
    return tw_op_context_fail (context, _ ("%s needs data whose shape begins with the shape %s of %s, but %s has %s."),
                               tw_op_context_get_name (context), tw_shape_format (indices).text,
                               tw_op_context_get_source_name (context, indices_input),
                               tw_op_context_get_source_name (context, data_input), tw_shape_format (data).text);
  return append_axes (context, &slices, data, indices->rank, data->rank)
         && (tw_shape_merge (result, &slices, result)
             || tw_op_context_fail (context, _ ("%s needs parts that fit the shape %s, but %s has %s."),
                                    tw_op_context_get_name (context), tw_shape_format (result).text,
                                    tw_op_context_get_source_name (context, data_input), tw_shape_format (data).text));
}

static bool
segment_sum_infer (TwOpContext *context)
{
  TwShape *const shape = &context->out[0].shape;
  int64_t n_segments = 0;

  if (!tw_indices_read_count (context, 2, &n_segments) || !infer_slices (context, 0, 1, shape))
    return false;
  if (shape->rank != TW_UNKNOWN)
    shape->dims[0] = n_segments;
  return require_indices (context, 1, INT64_MIN, n_segments);
}

/* A segment sum is the gradient of a row gather, in which a negative index selects no row. */
static TwSourceRange
segment_find_source (const TwCopyContext *copy, int64_t index)
{
  const int64_t slice_size = tw_copy_context_get_stride (&copy->input_shape, 0);
  const int64_t segment = tw_indices_get (copy->context, 1, index / slice_size);
  const int64_t offset = index % slice_size;

  return (TwSourceRange) { segment < 0 ? TW_FROM_ZERO : 0, MAX (segment, 0) * slice_size + offset, slice_size - offset,
                           1 };
}

/* Each slice gets the gradient of its segment. Negative ids are mapped to a prepended row of zeros. */
static void
segment_sum_gradient (TwBackprop *backprop)
{
  TwBuilder *const builder = backprop->builder;
  const TwOutput dy = tw_backprop_get_output_gradient (backprop, 0);
  const TwOutput ids = tw_backprop_get_input (backprop, 1);
  const TwOutput zero = tw_build_scalar (builder, NULL, TW_INT32, 0);
  const TwOutput minus_one = tw_build_scalar (builder, NULL, tw_output_get_info (ids)->dtype, -1);
  const TwOutput one_row = tw_build_with (builder, "Sum", TW_INPUTS (dy, zero), "keep_dims=true");
  const TwOutput rows =
      tw_backprop_build (backprop, "ConcatV2", tw_backprop_build (backprop, "ZerosLike", one_row), dy, zero);
  const TwOutput gather_index =
      tw_backprop_build (backprop, "Sub", tw_backprop_build (backprop, "Maximum", ids, minus_one), minus_one);

  tw_backprop_accumulate (backprop, 0, tw_backprop_build (backprop, "Gather", rows, gather_index));
}

/* DynamicStitch takes n tensors of indices and then n of data. */
static bool
check_stitch_types (const TwOpContext *context)
{
  const int n_pairs = context->n_in / 2;
  bool is_valid = context->n_in % 2 == 0;

  for (int pair = 0; is_valid && pair < n_pairs; pair++)
    is_valid = context->in[pair].dtype == TW_INT32 && context->in[n_pairs + pair].dtype == context->in[n_pairs].dtype;
  return is_valid
         || tw_op_context_fail (context,
                                _ ("%s takes tensors of int32 indices, and then as many tensors of data of one type."),
                                tw_op_context_get_name (context));
}

static bool
stitch_infer (TwOpContext *context)
{
  const int n_pairs = context->n_in / 2;
  TwShape *const shape = &context->out[0].shape;
  int64_t n_slices = 0;
  bool indices_known = true;

  if (!check_stitch_types (context))
    return false;
  context->out[0].dtype = context->in[n_pairs].dtype;
  for (int pair = 0; pair < n_pairs; pair++)
    {
      const TwTensor *const indices = context->in[pair].value;

      if (!infer_slices (context, n_pairs + pair, pair, shape) || !require_indices (context, pair, 0, INT32_MAX))
        return false;
      indices_known = indices_known && indices != NULL;
      for (int64_t i = 0; indices_known && i < indices->size; i++)
        n_slices = MAX (n_slices, tw_tensor_get_integer (indices, i) + 1);
    }
  if (indices_known && shape->rank != TW_UNKNOWN)
    shape->dims[0] = n_slices;
  return true;
}

static bool
stitch_compute (TwOpContext *context)
{
  const int n_pairs = context->n_in / 2;
  TwTensor *const result = context->out[0].value;
  const int64_t slice_size = result->size > 0 ? tw_copy_context_get_stride (&result->shape, 0) : 0;

  for (int pair = 0; pair < n_pairs; pair++)
    for (int64_t i = 0; i < context->in[pair].value->size; i++)
      tw_tensor_copy_elements (result, tw_indices_get (context, pair, i) * slice_size,
                               context->in[n_pairs + pair].value, i * slice_size, slice_size);
  return true;
}

/* For duplicate indices, the last slice written is the result. */
static void
stitch_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const int n_pairs = context->n_in / 2;
  const int64_t slice_size = tw_copy_context_get_stride (&context->out[0].shape, 0);

  explanation->combine = TW_COMBINE_COPY;
  for (int pair = n_pairs - 1; pair >= 0; pair--)
    for (int64_t i = context->in[pair].value->size - 1; i >= 0; i--)
      if (tw_indices_get (context, pair, i) == index / slice_size)
        {
          tw_explain_element (explanation, n_pairs + pair, i * slice_size + index % slice_size);
          return;
        }
  tw_explain_constant (explanation, 0);
}

/* As in TensorFlow, an overwritten slice still gets the gradient at its index. */
static void
stitch_gradient (TwBackprop *backprop)
{
  const int n_pairs = backprop->node->n_inputs / 2;

  for (int pair = 0; pair < n_pairs; pair++)
    if (tw_backprop_needs_gradient (backprop, n_pairs + pair))
      tw_backprop_accumulate (backprop, n_pairs + pair,
                              tw_backprop_build (backprop, "Gather", tw_backprop_get_output_gradient (backprop, 0),
                                                 tw_backprop_get_input (backprop, pair)));
}

static const TwDataMovementRule gather_rule = { gather_find_source, gather_prepare, gather_infer_shape, "GatherGrad" };
static const TwDataMovementRule segment_rule = { segment_find_source };

#define BATCH_DIMS(lowest)                                                                                             \
  TW_ATTRS ({ "batch_dims", TW_ATTR_INT, N_ ("Batch Axes"), "0", .minimum = (lowest), .maximum = TW_MAX_RANK })

const TwOp tw_ops_gather[] = {
  {
      .name = "GatherV2",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Gather"),
      .summary = N_ ("Picks slices along one axis by their indices, in any order and as often as you like."),
      .formula = N_ ("y[i, j] = x[i, indices[j]], for axis = 1"),
      .example = "params=[[1.0,2,3],[4,5,6]] indices=[2,0,2] axis=1",
      .inputs = TW_PORTS ({ "params" }, { "indices", TW_INDICES }, { "axis", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .attrs = BATCH_DIMS (-TW_MAX_RANK),
      .infer = tw_copy_context_infer,
      .gradient = tw_copy_context_gradient,
      TW_DATA_MOVEMENT (&gather_rule),
  },
  {
      .name = "Gather",
      .aliases = TW_NAMES ("ResourceGather"),
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Gather Rows"),
      .summary = N_ ("Looks up rows of a table by index, as an embedding looks up a vector for each word."),
      .formula = "y[i] = x[indices[i]]",
      .example = "params=[[1.0,2],[3,4],[5,6]] indices=[2,0]",
      .inputs = TW_PORTS ({ "params" }, { "indices", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .attrs = BATCH_DIMS (0),
      .infer = tw_copy_context_infer,
      .gradient = gather_rows_gradient,
      TW_DATA_MOVEMENT (&gather_rule),
  },
  {
      .name = "DynamicStitch",
      .aliases = TW_NAMES ("ParallelDynamicStitch"),
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Dynamic Stitch"),
      .summary = N_ ("Interleaves several tensors into one. The first half of the inputs says where the slices of "
                     "the second half go."),
      .formula = "y[indicesₖ[i]] = dataₖ[i]",
      .example = "inputs.0=[0,2] inputs.1=[1] inputs.2=[10.0,30] inputs.3=[20.0]",
      .inputs = TW_PORTS ({ "inputs", TW_ANY_TYPE, TW_PORT_LIST }),
      .outputs = TW_NAMES ("merged"),
      .flags = TW_OP_PRESERVES_DTYPES | TW_OP_FOLDS_SHAPES,
      .infer = stitch_infer,
      .compute = stitch_compute,
      .gradient = stitch_gradient,
      .explain = stitch_explain,
  },
  {
      .name = "UnsortedSegmentSum",
      .category = TW_CATEGORY_REDUCTION,
      .title = N_ ("Segment Sum"),
      .summary = N_ ("Sums the rows that have the same segment ID. A row with a negative ID is left out."),
      .formula = N_ ("y[k] = Σ x[i], over all i with segment_ids[i] = k"),
      .example = "data=[[1.0,2],[3,4],[5,6],[7,8]] segment_ids=[0,1,0,-1] num_segments=2",
      .inputs = TW_PORTS ({ "data" }, { "segment_ids", TW_INDICES }, { "num_segments", TW_INDICES }),
      .types = TW_NUMBERS,
      .infer = segment_sum_infer,
      .gradient = segment_sum_gradient,
      TW_DATA_MOVEMENT_GRADIENT (&segment_rule),
  },
  {
      .name = "GatherGrad",
      .gradient_of = "GatherV2",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Gather Gradient"),
      .summary = N_ ("Sends the gradient of each picked slice back to its index. A slice picked twice gets the sum."),
      .formula = N_ ("dx[k] = Σ dy[i], over all i with indices[i] = k"),
      .example = "shape=[3] indices=[2,0,2] axis=0 dy=[0.5,-1,2]",
      .inputs = TW_PORTS ({ "shape", TW_INDICES }, { "indices", TW_INDICES }, { "axis", TW_INDICES }, { "dy" }),
      .types = TW_NUMBERS,
      .attrs = BATCH_DIMS (-TW_MAX_RANK),
      .infer = tw_copy_context_grad_infer,
      TW_DATA_MOVEMENT_GRADIENT (&gather_rule),
  },
  {},
};
