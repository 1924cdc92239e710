/* Batch normalization and its gradient in float32. Each reduces to a few per-channel sums, followed by one affine
 * map over the channel's elements. */
#include "engine/ops/batch-norm.h"

#include "engine/core/tensor-elements.h"

#include "kernels/cpu/channel-reduce.h"

#include <math.h>

/* The per-channel vectors. */
enum
{
  CENTERS,
  SUMS,
  PRODUCTS,
  FACTORS,
  OFFSETS,
  OTHER_FACTORS,
  N_VECTORS,
};

typedef struct
{
  TwChannelReduceArgs args;
  TwTensor *buffer;
  double *vectors[N_VECTORS];
  double *scratch;
} BatchNormScratch;

static bool
init_scratch (BatchNormScratch *scratch, const TwOpContext *context, int x, const float *other)
{
  const int64_t channels = tw_shape_dim (&context->in[x].shape, -1);

  scratch->args = (TwChannelReduceArgs) {
    tw_op_context_count_rows (context, x), channels, tw_op_context_get_input (context, x), NULL, other, context->threads
  };
  scratch->buffer = tw_tensor_new_zeros (
      TW_FLOAT64, TW_SHAPE (N_VECTORS * channels + tw_cpu_channels_get_scratch_size (&scratch->args)), context->error);
  if (scratch->buffer == NULL)
    return false;
  for (int i = 0; i < N_VECTORS; i++)
    scratch->vectors[i] = (double *) scratch->buffer->data + i * channels;
  scratch->scratch = scratch->vectors[N_VECTORS - 1] + channels;
  scratch->args.centers = scratch->vectors[CENTERS];
  return true;
}

static void
apply_and_free_scratch (BatchNormScratch *scratch, float *y)
{
  tw_cpu_channels_map (&scratch->args, scratch->vectors[FACTORS], scratch->vectors[OFFSETS],
                       scratch->vectors[OTHER_FACTORS], y, scratch->scratch);
  tw_tensor_unref (scratch->buffer);
}

/* Two passes: the variance is summed around the mean, which avoids cancellation. */
static void
compute_moments (BatchNormScratch *scratch, float *mean, float *variance)
{
  const double rows = (double) scratch->args.rows;

  tw_cpu_channels_sum (&scratch->args, scratch->vectors[SUMS], scratch->vectors[PRODUCTS], scratch->scratch);
  for (int64_t c = 0; c < scratch->args.channels; c++)
    scratch->vectors[CENTERS][c] = mean[c] = (float) (scratch->vectors[SUMS][c] / rows);
  tw_cpu_channels_sum (&scratch->args, scratch->vectors[SUMS], scratch->vectors[PRODUCTS], scratch->scratch);
  for (int64_t c = 0; c < scratch->args.channels; c++)
    variance[c] = (float) (scratch->vectors[PRODUCTS][c] / rows);
}

bool
tw_batch_norm_float32 (TwOpContext *context)
{
  const double epsilon = tw_attr_float (context->attrs, "epsilon");
  const float *const scale = tw_op_context_get_input (context, SCALE);
  const float *const offset = tw_op_context_get_input (context, OFFSET);
  float *const mean = tw_op_context_get_output (context, USED_MEAN);
  float *const variance = tw_op_context_get_output (context, USED_VARIANCE);
  BatchNormScratch scratch;

  if (!init_scratch (&scratch, context, X, NULL))
    return false;
  if (tw_attr_bool (context->attrs, "is_training"))
    compute_moments (&scratch, mean, variance);
  else
    tw_batch_norm_copy_input_statistics (context);
  for (int64_t c = 0; c < scratch.args.channels; c++)
    {
      scratch.vectors[CENTERS][c] = mean[c];
      scratch.vectors[FACTORS][c] = scale[c] / sqrt (variance[c] + epsilon);
      scratch.vectors[OFFSETS][c] = offset[c];
    }
  apply_and_free_scratch (&scratch, tw_op_context_get_output (context, Y));
  tw_batch_norm_update_averages (context);
  return true;
}

bool
tw_batch_norm_gradient_float32 (TwOpContext *context)
{
  const double epsilon = tw_attr_float (context->attrs, "epsilon");
  const float *const scale = tw_op_context_get_input (context, GRAD_SCALE);
  const float *const variance = tw_op_context_get_input (context, GRAD_VARIANCE);
  float *const d_scale = tw_op_context_get_output (context, D_SCALE);
  float *const d_offset = tw_op_context_get_output (context, D_OFFSET);
  BatchNormScratch scratch;

  if (!init_scratch (&scratch, context, GRAD_X, tw_op_context_get_input (context, GRAD_D_Y)))
    return false;
  for (int64_t c = 0; c < scratch.args.channels; c++)
    scratch.vectors[CENTERS][c] = tw_tensor_get_real (context->in[GRAD_MEAN].value, c);
  tw_cpu_channels_sum (&scratch.args, scratch.vectors[SUMS], scratch.vectors[PRODUCTS], scratch.scratch);

  /* In training each element also affects the batch mean and variance, with weight 1 / rows, which cancels part of
   * its gradient. */
  const double mean_weight = tw_attr_bool (context->attrs, "is_training") ? 1 / (double) scratch.args.rows : 0;
  for (int64_t c = 0; c < scratch.args.channels; c++)
    {
      const double stddev = sqrt (variance[c] + epsilon);
      const double derivative = scale[c] / stddev;

      d_offset[c] = (float) scratch.vectors[SUMS][c];
      d_scale[c] = (float) (scratch.vectors[PRODUCTS][c] / stddev);
      scratch.vectors[OTHER_FACTORS][c] = derivative;
      if (mean_weight > 0)
        {
          scratch.vectors[OFFSETS][c] = -derivative * mean_weight * scratch.vectors[SUMS][c];
          scratch.vectors[FACTORS][c] = -derivative * mean_weight * scratch.vectors[PRODUCTS][c] / (stddev * stddev);
        }
    }
  apply_and_free_scratch (&scratch, tw_op_context_get_output (context, D_X));
  return true;
}
