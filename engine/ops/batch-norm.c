/* Batch normalization and its gradient op. */
#include "engine/ops/batch-norm.h"

#include "engine/core/tensor-elements.h"

#include "kernels/reference/batch-norm.h"

static bool
is_training (const TwOpContext *context)
{
  return tw_attr_bool (context->attrs, "is_training");
}

/* The weight of the batch statistics in the moving averages; 0 in inference. */
static double
get_average_factor (const TwOpContext *context)
{
  return is_training (context) ? tw_attr_float (context->attrs, "exponential_avg_factor") : 0;
}

static TwBatchNorm
get_params (const TwOpContext *context)
{
  return (TwBatchNorm) { .rows = tw_op_context_count_rows (context, 0),
                         .channels = tw_shape_dim (&context->in[0].shape, -1),
                         .epsilon = tw_attr_float (context->attrs, "epsilon"),
                         .training = is_training (context) };
}

static bool
batch_norm_infer (TwOpContext *context)
{
  /* With an average factor of 1, TensorFlow passes an empty mean and variance. */
  const int last_used_input = get_average_factor (context) == 1 ? OFFSET : VARIANCE;
  TwShape *const shape = &context->out[Y].shape;

  if (!tw_op_context_require_channels_last (context) || !tw_op_context_require_rank (context, X, 4, shape))
    return false;
  for (int input = SCALE; input <= last_used_input; input++)
    if (!tw_op_context_require_per_channel (context, input, X, &shape->dims[3]))
      return false;
  for (int output = NEW_MEAN; output <= USED_VARIANCE; output++)
    context->out[output].shape = TW_SHAPE (shape->dims[3]);
  context->out[UNUSED].shape = tw_shape_from_rank (0);
  return true;
}

/* Bessel's correction: converts the batch variance to an unbiased estimate. */
static double
get_bessel_factor (int64_t rows)
{
  return rows > 1 ? (double) rows / (double) (rows - 1) : 1;
}

static void
update_average (const TwOpContext *context, int old_input, int used_output, double correction, int updated_output)
{
  const double average_factor = get_average_factor (context);

  for (int64_t c = 0; c < context->in[SCALE].value->size; c++)
    tw_tensor_set_real (
        context->out[updated_output].value, c,
        (average_factor != 0 ? average_factor * correction * tw_tensor_get_real (context->out[used_output].value, c)
                             : 0)
            + (average_factor != 1 ? (1 - average_factor) * tw_tensor_get_real (context->in[old_input].value, c) : 0));
}

void
tw_batch_norm_update_averages (const TwOpContext *context)
{
  update_average (context, MEAN, USED_MEAN, 1, NEW_MEAN);
  update_average (context, VARIANCE, USED_VARIANCE, get_bessel_factor (get_params (context).rows), NEW_VARIANCE);
  tw_tensor_set_real (context->out[UNUSED].value, 0, 0);
}

void
tw_batch_norm_copy_input_statistics (const TwOpContext *context)
{
  tw_tensor_copy_elements (context->out[USED_MEAN].value, 0, context->in[MEAN].value, 0, get_params (context).channels);
  tw_tensor_copy_elements (context->out[USED_VARIANCE].value, 0, context->in[VARIANCE].value, 0,
                           get_params (context).channels);
}

static bool
batch_norm_compute (TwOpContext *context)
{
  TwBatchNorm norm = get_params (context);
  double *const mean = tw_op_context_get_output (context, USED_MEAN);
  double *const variance = tw_op_context_get_output (context, USED_VARIANCE);

  if (norm.training)
    tw_reference_moments (norm.rows, norm.channels, tw_op_context_get_input (context, X), mean, variance);
  else
    tw_batch_norm_copy_input_statistics (context);
  norm.mean = mean;
  norm.variance = variance;
  norm.scale = tw_op_context_get_input (context, SCALE);
  tw_reference_batch_norm (&norm, tw_op_context_get_input (context, X), tw_op_context_get_input (context, OFFSET),
                           tw_op_context_get_output (context, Y));
  tw_batch_norm_update_averages (context);
  return true;
}

/* As in TensorFlow, no gradient flows from the statistics outputs, or to the MEAN and VARIANCE inputs. */
static void
batch_norm_gradient (TwBackprop *backprop)
{
  const TwNode *const gradients =
      tw_backprop_build_like (backprop, "FusedBatchNormGradV3", tw_backprop_get_output_gradient (backprop, Y),
                              tw_backprop_get_input (backprop, X), tw_backprop_get_input (backprop, SCALE),
                              tw_backprop_get_output (backprop, USED_MEAN),
                              tw_backprop_get_output (backprop, USED_VARIANCE),
                              tw_backprop_get_output (backprop, UNUSED))
          .node;

  tw_backprop_accumulate (backprop, X, tw_node_output (gradients, D_X));
  tw_backprop_accumulate (backprop, SCALE, tw_node_output (gradients, D_SCALE));
  tw_backprop_accumulate (backprop, OFFSET, tw_node_output (gradients, D_OFFSET));
}

/* Adds the element at index as a term, then the other elements of its channel. */
static void
explain_channel (TwExplanation *explanation, int input, int64_t index)
{
  const TwTensor *const value = explanation->context->in[input].value;
  const int64_t channels = tw_shape_dim (&value->shape, -1);

  if (index < value->size)
    tw_explain_element (explanation, input, index);
  for (int64_t element = index % channels; element < value->size; element += channels)
    if (element != index)
      tw_explain_element (explanation, input, element);
}

/* The operands are the scale, the offset and the element; then the rest of its channel in training, or the mean and
 * variance in inference. */
static double
normalized_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  const double *const x = operands + 2;
  double mean = operands[n_operands - 2];
  double variance = operands[n_operands - 1];
  const TwBatchNorm norm = {
    1, 1, get_params (context).epsilon, .mean = &mean, .variance = &variance, .scale = operands
  };
  double y = 0;

  if (is_training (context))
    tw_reference_moments (n_operands - 2, 1, x, &mean, &variance);
  tw_reference_batch_norm (&norm, x, &operands[1], &y);
  return y;
}

/* The operands are the elements of a channel. */
static double
variance_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  double mean = 0;
  double variance = 0;

  tw_reference_moments (n_operands, 1, operands, &mean, &variance);
  return variance;
}

/* The operands are the elements of a channel, then the weighted old variance. */
static double
new_variance_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  const int rows = n_operands - 1;

  return get_average_factor (context) * get_bessel_factor (rows) * variance_formula (context, operands, rows)
         + operands[rows];
}

static void
explain_batch_statistic (const TwOpContext *context, int output, int64_t channel, TwExplanation *explanation)
{
  const double average_factor = get_average_factor (context);

  explain_channel (explanation, X, channel);
  if (output == USED_MEAN || (output == NEW_MEAN && average_factor == 1))
    explanation->combine = TW_COMBINE_MEAN;
  else if (output == NEW_MEAN)
    {
      explanation->combine = TW_COMBINE_SUM;
      for (guint i = 0; i < explanation->terms->len; i++)
        g_array_index (explanation->terms, TwTerm, i).weight = average_factor / explanation->terms->len;
      tw_explain_element (explanation, MEAN, channel)->weight = 1 - average_factor;
    }
  else
    {
      explanation->combine = TW_COMBINE_FUNCTION;
      explanation->formula = output == USED_VARIANCE ? variance_formula : new_variance_formula;
      if (output == NEW_VARIANCE && average_factor == 1)
        tw_explain_constant (explanation, 0);
      else if (output == NEW_VARIANCE)
        tw_explain_element (explanation, VARIANCE, channel)->weight = 1 - average_factor;
    }
}

static void
explain_normalized (const TwOpContext *context, int64_t index, TwExplanation *explanation)
{
  const int64_t channel = index % get_params (context).channels;

  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = normalized_formula;
  tw_explain_element (explanation, SCALE, channel);
  tw_explain_element (explanation, OFFSET, channel);
  if (is_training (context))
    explain_channel (explanation, X, index);
  else
    {
      tw_explain_element (explanation, X, index);
      tw_explain_element (explanation, MEAN, channel);
      tw_explain_element (explanation, VARIANCE, channel);
    }
}

static void
batch_norm_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  if (output == Y)
    explain_normalized (context, index, explanation);
  else if (output == UNUSED)
    explanation->combine = TW_COMBINE_NONE;
  else if (is_training (context))
    explain_batch_statistic (context, output, index, explanation);
  else
    {
      explanation->combine = TW_COMBINE_COPY;
      tw_explain_element (explanation, output == NEW_MEAN || output == USED_MEAN ? MEAN : VARIANCE, index);
    }
}

static bool
batch_norm_grad_infer (TwOpContext *context)
{
  TwShape *const shape = &context->out[D_X].shape;

  if (!tw_op_context_require_channels_last (context) || !tw_op_context_require_rank (context, GRAD_X, 4, shape)
      || !tw_op_context_require_shape (context, GRAD_D_Y, shape))
    return false;
  for (int input = GRAD_SCALE; input <= GRAD_VARIANCE; input++)
    if (!tw_op_context_require_per_channel (context, input, GRAD_X, &shape->dims[3]))
      return false;
  for (int output = D_SCALE; output < context->n_out; output++)
    context->out[output].shape = TW_SHAPE (output <= D_OFFSET ? shape->dims[3] : 0);
  return true;
}

static bool
batch_norm_grad_compute (TwOpContext *context)
{
  TwBatchNorm norm = get_params (context);

  norm.mean = tw_op_context_get_input (context, GRAD_MEAN);
  norm.variance = tw_op_context_get_input (context, GRAD_VARIANCE);
  norm.scale = tw_op_context_get_input (context, GRAD_SCALE);
  tw_reference_batch_norm_gradient (
      &norm, tw_op_context_get_input (context, GRAD_X), tw_op_context_get_input (context, GRAD_D_Y),
      tw_op_context_get_output (context, D_X), tw_op_context_get_output (context, D_SCALE),
      tw_op_context_get_output (context, D_OFFSET));
  return true;
}

/* The operands are a channel's scale, mean and variance, some of its elements, and the gradients of those elements. */
static double
compute_channel_gradient (const TwOpContext *context, const double *operands, int n_operands, int output)
{
  const int rows = (n_operands - 3) / 2;
  const TwBatchNorm norm = { rows,
                             1,
                             get_params (context).epsilon,
                             is_training (context),
                             .scale = &operands[0],
                             .mean = &operands[1],
                             .variance = &operands[2] };
  g_autofree double *d_x = g_new0 (double, rows + 1);
  double d_scale = 0;
  double d_offset = 0;

  tw_reference_batch_norm_gradient (&norm, operands + 3, operands + 3 + rows, d_x, &d_scale, &d_offset);
  return output == D_X ? d_x[0] : d_scale;
}

static double
d_x_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  return compute_channel_gradient (context, operands, n_operands, D_X);
}

static double
d_scale_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  return compute_channel_gradient (context, operands, n_operands, D_SCALE);
}

static void
batch_norm_grad_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  if (output == D_OFFSET)
    {
      explanation->combine = TW_COMBINE_SUM;
      explain_channel (explanation, GRAD_D_Y, index);
      return;
    }

  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = output == D_X ? d_x_formula : d_scale_formula;
  for (int input = GRAD_SCALE; input <= GRAD_VARIANCE; input++)
    tw_explain_element (explanation, input, index % get_params (context).channels);
  for (int input = GRAD_X; input >= GRAD_D_Y; input--)
    if (output == D_X && !is_training (context))
      tw_explain_element (explanation, input, index);
    else
      explain_channel (explanation, input, index);
}

/* Tests only output 0, because the mean and variance inputs may be empty. */
static bool
has_float32_elements (const TwOpContext *context)
{
  return tw_op_context_is_float32 (context) && tw_shape_size (&context->out[0].shape) > 0;
}

/* The gradient op has all of these but the first. */
static const TwAttrSpec attrs[] = {
  { "exponential_avg_factor", TW_ATTR_FLOAT, N_ ("Moving Average Factor"), "1.0", .minimum = 0, .maximum = 1 },
  { "epsilon", TW_ATTR_FLOAT, N_ ("Epsilon"), "0.0001" },
  { "is_training", TW_ATTR_BOOL, N_ ("Training Mode"), "true" },
  TW_DATA_FORMAT_ATTR,
  {},
};

static const TwKernel gradient_kernels[] = { { "vector", has_float32_elements, tw_batch_norm_gradient_float32 },
                                             { NULL } };

#define IMAGE "x=float32[1,2,2,2]:[1,10,2,30,3,20,6,60] scale=[1,0.5] "
#define GRADIENT_EXAMPLE                                                                                               \
  "y_backprop=float32[1,2,2,2]:[1,0,-1,2,0.5,1,3,-2] " IMAGE "reserve_space_1=[3.0,30] reserve_space_2=[3.5,350]"

#define BATCH_NORM_GRADIENT                                                                                            \
  .category = TW_CATEGORY_GRADIENT,                                                                                    \
  .summary = N_ ("Backpropagates the gradient through batch normalization, to its input, scale and offset."),          \
  .formula = "dx = scale / σ · (dy − mean(dy) − x̂ · mean(dy · x̂))", .types = TW_FLOATS, .attrs = attrs + 1,            \
  .infer = batch_norm_grad_infer, .compute = batch_norm_grad_compute, .kernels = gradient_kernels,                     \
  .explain = batch_norm_grad_explain

const TwOp tw_ops_batch_norm[] = {
  {
      .name = "FusedBatchNormV3",
      .aliases = TW_NAMES ("FusedBatchNorm", "FusedBatchNormV2"),
      .traits = TW_TRAIT_BATCH_NORM,
      .category = TW_CATEGORY_NETWORK,
      .title = N_ ("Batch Normalization"),
      .summary =
          N_ ("Normalizes each channel to mean 0 and variance 1, then scales and shifts it. Training uses the batch's "
              "own mean and variance, and inference those that are given."),
      .formula = "y = (x − mean) / √(variance + ε) · scale + offset",
      .example = IMAGE "offset=[0.0,1] mean=[0.0,0] variance=[1.0,1]",
      .inputs = TW_PORTS ({ "x" }, { "scale" }, { "offset" }, { "mean" }, { "variance" }),
      .types = TW_FLOATS,
      .outputs =
          TW_NAMES ("y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2", "reserve_space_3"),
      .attrs = attrs,
      .infer = batch_norm_infer,
      .compute = batch_norm_compute,
      .kernels = TW_KERNELS ({ "vector", has_float32_elements, tw_batch_norm_float32 }),
      .gradient = batch_norm_gradient,
      .explain = batch_norm_explain,
  },
  {
      .name = "FusedBatchNormGradV3",
      .gradient_of = "FusedBatchNormV3",
      .title = N_ ("Batch Normalization Gradient"),
      .example = GRADIENT_EXAMPLE " reserve_space_3=0.0",
      .inputs = TW_PORTS ({ "y_backprop" }, { "x" }, { "scale" }, { "reserve_space_1" }, { "reserve_space_2" },
                          { "reserve_space_3" }),
      .outputs = TW_NAMES ("x_backprop", "scale_backprop", "offset_backprop", "reserve_space_4", "reserve_space_5"),
      BATCH_NORM_GRADIENT,
  },
  {
      .name = "FusedBatchNormGrad",
      .aliases = TW_NAMES ("FusedBatchNormGradV2"),
      .gradient_of = "FusedBatchNormV3",
      .title = N_ ("Batch Normalization Gradient (Legacy)"),
      .example = GRADIENT_EXAMPLE,
      .inputs = TW_PORTS ({ "y_backprop" }, { "x" }, { "scale" }, { "reserve_space_1" }, { "reserve_space_2" }),
      .outputs = TW_NAMES ("x_backprop", "scale_backprop", "offset_backprop", "reserve_space_3", "reserve_space_4"),
      BATCH_NORM_GRADIENT,
  },
  {},
};
