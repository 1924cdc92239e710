/* Collective ops for data-parallel training. */
#include "engine/training/collective-ops.h"

#include "engine/core/tensor-elements.h"
#include "engine/ops/nn-checks.h"
#include "engine/training/process-group.h"
#include "kernels/reference/batch-norm.h"

#include <math.h>

static bool
all_reduce_compute (TwOpContext *context)
{
  TwTensor *const sums = tw_tensor_new (context->dtype, context->in[0].shape, context->error);

  if (sums == NULL)
    return false;
  tw_tensor_copy_elements (sums, 0, context->in[0].value, 0, sums->size);
  tw_process_group_all_reduce (sums->dtype, sums->data, sums->size);
  context->out[0].value = sums;
  return true;
}

const TwOp tw_op_all_reduce = {
  .name = "AllReduce",
  .inputs = TW_PORTS ({ "input" }),
  .types = TW_FLOATS,
  .flags = TW_OP_ALLOCATES_OUTPUTS,
  .infer = tw_infer_same_shape,
  .compute = all_reduce_compute,
};

static TwShard
get_shard (const TwOpContext *context)
{
  const int64_t *const fields = tw_op_context_get_input (context, 0);

  return (TwShard) { fields[0], fields[1], fields[2] };
}

/* The context with the origin's node, attributes and inputs. */
static TwOpContext
get_origin_context (const TwOpContext *context)
{
  TwOpContext original = *context;

  original.node = context->node->origin;
  original.attrs = original.node->attrs;
  original.dtype = tw_node_get_dtype (original.node);
  original.in++;
  original.n_in--;
  return original;
}

static int
count_origin_outputs (const TwOpContext *context)
{
  return context->node->origin->n_outputs;
}

static bool
infer_like_origin (TwOpContext *context)
{
  TwOpContext original = get_origin_context (context);

  return tw_op_context_infer (&original);
}

/* Generates values for the full batch, and outputs the rows of this rank's shard. */
static bool
sharded_random_compute (TwOpContext *context)
{
  const TwShard shard = get_shard (context);
  const TwShape local_shape = context->out[0].shape;
  TwValueInfo full_output = { context->out[0].dtype, local_shape };
  TwOpContext original = get_origin_context (context);
  int64_t first = 0;

  if (local_shape.rank > 0 && local_shape.dims[0] % MAX (shard.count, 1) == 0)
    {
      full_output.shape.dims[0] = local_shape.dims[0] / MAX (shard.count, 1) * shard.total;
      first = tw_shape_size (&local_shape) / MAX (shard.count, 1) * shard.first;
    }
  original.out = &full_output;

  const bool ok = tw_op_context_compute (&original, tw_op_context_select_kernel (&original));
  if (ok)
    context->out[0].value = tw_tensor_new_view (full_output.value, first, local_shape);
  tw_value_info_clear (&full_output);
  return ok;
}

/* The result's rows is this rank's row count of input; *total_rows receives that of the full batch. */
static TwBatchNorm
create_batch_norm_params (const TwOpContext *original, int input, TwShard shard, int64_t *total_rows)
{
  const TwBatchNorm norm = { .rows = tw_op_context_count_rows (original, input),
                             .channels = tw_shape_dim (&original->in[input].shape, -1),
                             .epsilon = tw_attr_float (original->attrs, "epsilon") };

  *total_rows = norm.rows / MAX (shard.count, 1) * shard.total;
  return norm;
}

/* The global variance is the mean of the shards' variances plus the variance of their means. */
static void
compute_global_moments (const TwBatchNorm *norm, TwShard shard, const double *x, double *mean, double *variance)
{
  const double weight = (double) shard.count / (double) shard.total;
  g_autofree double *local_mean = g_new (double, norm->channels);

  tw_reference_moments (norm->rows, norm->channels, x, local_mean, variance);
  for (int64_t c = 0; c < norm->channels; c++)
    mean[c] = weight * local_mean[c];
  tw_process_group_all_reduce (TW_FLOAT64, mean, norm->channels);
  for (int64_t c = 0; c < norm->channels; c++)
    variance[c] = weight * (variance[c] + (local_mean[c] - mean[c]) * (local_mean[c] - mean[c]));
  tw_process_group_all_reduce (TW_FLOAT64, variance, norm->channels);
}

static bool
sync_batch_norm_compute (TwOpContext *context)
{
  enum
  {
    X,
    SCALE,
    OFFSET,
    MEAN,
    VARIANCE
  };
  enum
  {
    Y,
    NEW_MEAN,
    NEW_VARIANCE,
    USED_MEAN,
    USED_VARIANCE
  };
  const TwOpContext original = get_origin_context (context);
  const double factor = tw_attr_float (original.attrs, "exponential_avg_factor");
  double *const mean = tw_op_context_get_output (context, USED_MEAN);
  double *const variance = tw_op_context_get_output (context, USED_VARIANCE);
  double *const new_mean = tw_op_context_get_output (context, NEW_MEAN);
  double *const new_variance = tw_op_context_get_output (context, NEW_VARIANCE);
  int64_t rows = 0;
  TwBatchNorm norm = create_batch_norm_params (&original, X, get_shard (context), &rows);

  compute_global_moments (&norm, get_shard (context), tw_op_context_get_input (&original, X), mean, variance);
  norm.mean = mean;
  norm.variance = variance;
  norm.scale = tw_op_context_get_input (&original, SCALE);
  tw_reference_batch_norm (&norm, tw_op_context_get_input (&original, X), tw_op_context_get_input (&original, OFFSET),
                           tw_op_context_get_output (context, Y));
  for (int64_t c = 0; c < norm.channels; c++)
    {
      new_mean[c] = factor * mean[c];
      new_variance[c] = factor * variance[c] * (double) rows / (double) MAX (rows - 1, 1);
      if (factor == 1)
        continue; /* the old averages may then be empty */
      new_mean[c] += (1 - factor) * tw_tensor_get_real (original.in[MEAN].value, c);
      new_variance[c] += (1 - factor) * tw_tensor_get_real (original.in[VARIANCE].value, c);
    }
  return true;
}

/* Computes the gradient with constant statistics, then subtracts the terms through the mean and variance, which need
 * sums over the full batch. The gradients of scale and offset remain local, and are all-reduced later like any
 * others. */
static bool
sync_batch_norm_grad_compute (TwOpContext *context)
{
  enum
  {
    D_Y,
    X,
    SCALE,
    MEAN,
    VARIANCE
  };
  enum
  {
    D_X,
    D_SCALE,
    D_OFFSET
  };
  const TwOpContext original = get_origin_context (context);
  const double *const x = tw_op_context_get_input (&original, X);
  double *const d_x = tw_op_context_get_output (context, D_X);
  int64_t rows = 0;
  TwBatchNorm norm = create_batch_norm_params (&original, X, get_shard (context), &rows);
  const size_t bytes = norm.channels * sizeof (double);

  norm.mean = tw_op_context_get_input (&original, MEAN);
  norm.variance = tw_op_context_get_input (&original, VARIANCE);
  norm.scale = tw_op_context_get_input (&original, SCALE);
  tw_reference_batch_norm_gradient (&norm, x, tw_op_context_get_input (&original, D_Y), d_x,
                                    tw_op_context_get_output (context, D_SCALE),
                                    tw_op_context_get_output (context, D_OFFSET));

  g_autofree double *d_scale = g_memdup2 (tw_op_context_get_output (context, D_SCALE), bytes);
  g_autofree double *d_offset = g_memdup2 (tw_op_context_get_output (context, D_OFFSET), bytes);
  tw_process_group_all_reduce (TW_FLOAT64, d_scale, norm.channels);
  tw_process_group_all_reduce (TW_FLOAT64, d_offset, norm.channels);
  for (int64_t c = 0; get_shard (context).count > 0 && c < norm.channels; c++)
    {
      const double stddev = sqrt (norm.variance[c] + norm.epsilon);

      for (int64_t i = c; i < norm.rows * norm.channels; i += norm.channels)
        d_x[i] -= (d_offset[c] + (x[i] - norm.mean[c]) / stddev * d_scale[c]) / (double) rows * norm.scale[c] / stddev;
    }
  return true;
}

#define REPLACEMENT_OP_FIELDS(input_types)                                                                             \
  .inputs = TW_PORTS ({ "share", TW_INDICES }, { "inputs", (input_types), TW_PORT_LIST }),                             \
  .count_outputs = count_origin_outputs, .infer = infer_like_origin

const TwOp tw_op_sharded_random = {
  .name = "SharedRandom",
  .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_RANDOM,
  .compute = sharded_random_compute,
  REPLACEMENT_OP_FIELDS (TW_INDICES),
};

const TwOp tw_op_sync_batch_norm = {
  .name = "SharedBatchNorm",
  .compute = sync_batch_norm_compute,
  REPLACEMENT_OP_FIELDS (TW_FLOATS),
};

const TwOp tw_op_sync_batch_norm_grad = {
  .name = "SharedBatchNormGrad",
  .compute = sync_batch_norm_grad_compute,
  REPLACEMENT_OP_FIELDS (TW_FLOATS),
};
