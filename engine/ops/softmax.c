/* Softmax, and the cross-entropy losses that are built on it. All work along the last axis. */
#include "engine/core/tensor-elements.h"
#include "engine/ops/nn-checks.h"

#include "kernels/cpu/softmax.h"
#include "kernels/reference/softmax.h"

#include <math.h>

enum
{
  LOGITS,
  LABELS,
};

static int64_t
count_classes (const TwOpContext *context)
{
  return tw_shape_dim (&context->in[LOGITS].shape, -1);
}

static bool
softmax_infer (TwOpContext *context)
{
  if (context->in[LOGITS].shape.rank == 0)
    return tw_op_context_fail (context, _ ("%s needs a class axis, but %s is a scalar."),
                               tw_op_context_get_name (context), tw_op_context_get_source_name (context, LOGITS));
  return tw_infer_same_shape (context);
}

static bool
apply_to_rows (TwOpContext *context, void (*kernel) (int64_t class_count, const double *logits, double *result))
{
  const int64_t class_count = count_classes (context);
  const double *const logits = tw_op_context_get_input (context, LOGITS);
  double *const result = tw_op_context_get_output (context, 0);

  for (int64_t row_start = 0; row_start < context->out[0].value->size; row_start += class_count)
    kernel (class_count, logits + row_start, result + row_start);
  return true;
}

static bool
softmax_compute (TwOpContext *context)
{
  return apply_to_rows (context, tw_reference_softmax);
}

static bool
softmax_float32 (TwOpContext *context)
{
  const int64_t class_count = count_classes (context);

  for (int64_t row_start = 0; row_start < context->out[0].value->size; row_start += class_count)
    tw_cpu_softmax (class_count, (const float *) tw_op_context_get_input (context, LOGITS) + row_start, 0,
                    (float *) tw_op_context_get_output (context, 0) + row_start);
  return true;
}

static bool
log_softmax_compute (TwOpContext *context)
{
  return apply_to_rows (context, tw_reference_log_softmax);
}

/* The sum of each row, kept as a column so that it broadcasts over the row. */
static TwOutput
sum_rows (TwBackprop *backprop, TwOutput rows)
{
  const TwOutput axis = tw_build_scalar (backprop->builder, "axis", TW_INT32, -1);

  return tw_build_with (backprop->builder, "Sum", TW_INPUTS (rows, axis), "keep_dims=true");
}

/* dx = p × (dy − Σ dy × p), with the sum over each row. */
static TwOutput
build_softmax_gradient (TwBackprop *backprop, TwOutput probabilities, TwOutput gradient)
{
  const TwOutput weighted_mean = sum_rows (backprop, tw_backprop_build (backprop, "Mul", gradient, probabilities));

  return tw_backprop_build (backprop, "Mul", tw_backprop_build (backprop, "Sub", gradient, weighted_mean),
                            probabilities);
}

static void
softmax_gradient (TwBackprop *backprop)
{
  tw_backprop_accumulate (backprop, LOGITS,
                          build_softmax_gradient (backprop, tw_backprop_get_output (backprop, 0),
                                                  tw_backprop_get_output_gradient (backprop, 0)));
}

static void
log_softmax_gradient (TwBackprop *backprop)
{
  const TwOutput gradient = tw_backprop_get_output_gradient (backprop, 0);
  const TwOutput probabilities = tw_backprop_build (backprop, "Exp", tw_backprop_get_output (backprop, 0));
  const TwOutput correction = tw_backprop_build (backprop, "Mul", sum_rows (backprop, gradient), probabilities);

  tw_backprop_accumulate (backprop, LOGITS, tw_backprop_build (backprop, "Sub", gradient, correction));
}

/* The operands of these two formulas are the element's logit, then the other logits of its row. */
static double
log_softmax_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  g_autofree double *row = g_new (double, n_operands);

  tw_reference_log_softmax (n_operands, operands, row);
  return row[0];
}

static double
softmax_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  return exp (log_softmax_formula (context, operands, n_operands));
}

static void
explain_row (TwExplanation *explanation, int64_t index, TwFormula formula)
{
  const int64_t class_count = count_classes (explanation->context);
  const int64_t row_start = index - index % class_count;

  explanation->combine = TW_COMBINE_FUNCTION;
  explanation->formula = formula;
  tw_explain_element (explanation, LOGITS, index);
  for (int64_t element = row_start; element < row_start + class_count; element++)
    if (element != index)
      tw_explain_element (explanation, LOGITS, element);
}

static void
softmax_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explain_row (explanation, index, softmax_formula);
}

static void
log_softmax_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explain_row (explanation, index, log_softmax_formula);
}

/* Sparse labels are class indices; dense labels are one probability per class. */
static bool
is_sparse (const TwNode *node)
{
  return node->op->inputs[LABELS].types == TW_INDICES;
}

static bool
cross_entropy_infer (TwOpContext *context)
{
  TwShape logits;

  if (!tw_op_context_require_rank (context, LOGITS, 2, &logits))
    return false;

  TwShape labels = is_sparse (context->node) ? TW_SHAPE (logits.dims[0]) : logits;
  if (!tw_op_context_require_shape (context, LABELS, &labels))
    return false;
  context->out[0].shape = TW_SHAPE (labels.dims[0]);
  context->out[1].shape = is_sparse (context->node) ? TW_SHAPE (labels.dims[0], logits.dims[1]) : labels;
  return true;
}

static bool
cross_entropy_compute (TwOpContext *context)
{
  const int64_t class_count = count_classes (context);
  const double *const logits = tw_op_context_get_input (context, LOGITS);
  const double *const labels = tw_op_context_get_input (context, LABELS);
  double *const loss = tw_op_context_get_output (context, 0);
  double *const d_logits = tw_op_context_get_output (context, 1);

  for (int64_t row = 0; row < tw_op_context_count_rows (context, LOGITS); row++)
    loss[row] = tw_reference_cross_entropy (class_count, logits + row * class_count, labels + row * class_count,
                                            d_logits + row * class_count);
  return true;
}

bool
tw_op_context_check_labels (const TwOpContext *context, const TwTensor *labels)
{
  const int64_t class_count = count_classes (context);

  for (int64_t row = 0; row < labels->size; row++)
    {
      const int64_t label = tw_tensor_get_integer (labels, row);

      if (label < 0 || label >= class_count)
        return tw_op_context_fail (
            context, _ ("%s got the label %lld from %s, but the classes of %s are numbered from 0 to %lld."),
            tw_op_context_get_name (context), (long long) label, tw_op_context_get_source_name (context, LABELS),
            tw_op_context_get_source_name (context, LOGITS), (long long) class_count - 1);
    }
  return true;
}

static bool
sparse_cross_entropy_float32 (TwOpContext *context)
{
  const int64_t class_count = count_classes (context);
  const float *const logits = tw_op_context_get_input (context, LOGITS);
  float *const loss = tw_op_context_get_output (context, 0);
  float *const d_logits = tw_op_context_get_output (context, 1);

  if (!tw_op_context_check_labels (context, context->in[LABELS].value))
    return false;
  for (int64_t row = 0; row < context->out[0].value->size; row++)
    {
      const int64_t label = tw_tensor_get_integer (context->in[LABELS].value, row);

      loss[row] = (float) tw_cpu_softmax (class_count, logits + row * class_count, label, d_logits + row * class_count);
      d_logits[row * class_count + label] -= 1;
    }
  return true;
}

static bool
sparse_cross_entropy_compute (TwOpContext *context)
{
  const int64_t class_count = count_classes (context);
  const double *const logits = tw_op_context_get_input (context, LOGITS);
  const int64_t *const labels = tw_op_context_get_input (context, LABELS);
  double *const loss = tw_op_context_get_output (context, 0);
  double *const d_logits = tw_op_context_get_output (context, 1);

  if (!tw_op_context_check_labels (context, context->in[LABELS].value))
    return false;
  for (int64_t row = 0; row < context->out[0].value->size; row++)
    loss[row] = tw_reference_sparse_cross_entropy (class_count, logits + row * class_count, labels[row],
                                                   d_logits + row * class_count);
  return true;
}

/* The second output already is the gradient of each row's loss, so it only has to be scaled. */
static void
cross_entropy_gradient (TwBackprop *backprop)
{
  const TwOutput logits = tw_backprop_get_input (backprop, LOGITS);
  const TwOutput axis = tw_build_scalar (backprop->builder, "axis", TW_INT32, -1);
  const TwOutput d_loss =
      tw_backprop_build (backprop, "ExpandDims", tw_backprop_get_output_gradient (backprop, 0), axis);

  if (tw_backprop_needs_gradient (backprop, LOGITS))
    tw_backprop_accumulate (backprop, LOGITS,
                            tw_backprop_build (backprop, "Mul", d_loss, tw_backprop_get_output (backprop, 1)));
  if (tw_backprop_needs_gradient (backprop, LABELS))
    {
      const TwOutput negative_log_probabilities =
          tw_backprop_build (backprop, "Neg", tw_backprop_build (backprop, "LogSoftmax", logits));

      tw_backprop_accumulate (backprop, LABELS,
                              tw_backprop_build (backprop, "Mul", d_loss, negative_log_probabilities));
    }

  /* In a second-order gradient, dy reaches the second output, which is softmax(logits) - labels. */
  if (tw_backprop_has_output_gradient (backprop, 1))
    {
      const TwOutput second_dy = tw_backprop_get_output_gradient (backprop, 1);

      tw_backprop_accumulate (
          backprop, LOGITS,
          build_softmax_gradient (backprop, tw_backprop_build (backprop, "Softmax", logits), second_dy));
      tw_backprop_accumulate (backprop, LABELS, tw_backprop_build (backprop, "Neg", second_dy));
    }
}

/* The operands are a row of logits, and then its label or its row of labels. */
static double
loss_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  const int64_t class_count = count_classes (context);
  g_autofree double *d_logits = g_new (double, class_count);

  if (is_sparse (context->node))
    return tw_reference_sparse_cross_entropy (class_count, operands, (int64_t) operands[class_count], d_logits);
  return tw_reference_cross_entropy (class_count, operands, operands + class_count, d_logits);
}

/* The operands are those of a softmax, then the target probability. */
static double
logit_gradient_formula (const TwOpContext *context, const double *operands, int n_operands)
{
  return softmax_formula (context, operands, n_operands - 1) - operands[n_operands - 1];
}

static void
cross_entropy_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const int64_t class_count = count_classes (context);
  const TwTensor *const labels = context->in[LABELS].value;

  if (output == 0)
    {
      const int64_t labels_per_row = is_sparse (context->node) ? 1 : class_count;

      explanation->combine = TW_COMBINE_FUNCTION;
      explanation->formula = loss_formula;
      for (int64_t i = 0; i < class_count; i++)
        tw_explain_element (explanation, LOGITS, index * class_count + i);
      for (int64_t i = 0; i < labels_per_row; i++)
        tw_explain_element (explanation, LABELS, index * labels_per_row + i);
      return;
    }

  explain_row (explanation, index, logit_gradient_formula);
  if (is_sparse (context->node))
    tw_explain_constant (explanation,
                         tw_tensor_get_integer (labels, index / class_count) == index % class_count ? 1 : 0);
  else
    tw_explain_element (explanation, LABELS, index);
}

#define LOGITS_EXAMPLE "[[2,1,0.1],[-1,3,0.5]]"

const TwOp tw_ops_softmax[] = {
  {
      .name = "Softmax",
      .traits = TW_TRAIT_SOFTMAX | TW_TRAIT_PROBABILITIES | TW_TRAIT_POSITIVE,
      .category = TW_CATEGORY_ACTIVATION,
      .title = N_ ("Softmax"),
      .summary = N_ ("Converts each row of logits to probabilities that add up to 1."),
      .formula = "p[i] = exp(z[i]) / Σ exp(z[j])",
      .example = "logits=" LOGITS_EXAMPLE,
      .inputs = TW_PORTS ({ "logits" }),
      .types = TW_FLOATS,
      .outputs = TW_NAMES ("softmax"),
      .infer = softmax_infer,
      .compute = softmax_compute,
      .kernels = TW_KERNELS ({ "rows", tw_op_context_is_nonempty_float32, softmax_float32 }),
      .gradient = softmax_gradient,
      .explain = softmax_explain,
  },
  {
      .name = "LogSoftmax",
      .traits = TW_TRAIT_SOFTMAX,
      .category = TW_CATEGORY_ACTIVATION,
      .title = N_ ("Log Softmax"),
      .summary = N_ ("Gives the logarithm of softmax, and stays numerically stable where a probability would "
                     "underflow to zero."),
      .formula = "y[i] = z[i] − log Σ exp(z[j])",
      .example = "logits=" LOGITS_EXAMPLE,
      .inputs = TW_PORTS ({ "logits" }),
      .types = TW_FLOATS,
      .outputs = TW_NAMES ("logsoftmax"),
      .infer = softmax_infer,
      .compute = log_softmax_compute,
      .gradient = log_softmax_gradient,
      .explain = log_softmax_explain,
  },
  {
      .name = "SoftmaxCrossEntropyWithLogits",
      .traits = TW_TRAIT_CROSS_ENTROPY,
      .category = TW_CATEGORY_LOSS,
      .title = N_ ("Softmax Cross-Entropy"),
      .summary = N_ ("Measures how far the softmax of each row of logits is from the target probabilities."),
      .formula = "loss = −Σ label[i] · log softmax(z)[i]",
      .example = "features=" LOGITS_EXAMPLE " labels=[[1,0,0],[0,0.25,0.75]]",
      .inputs = TW_PORTS ({ "features" }, { "labels" }),
      .types = TW_FLOATS,
      .outputs = TW_NAMES ("loss", "backprop"),
      .infer = cross_entropy_infer,
      .compute = cross_entropy_compute,
      .gradient = cross_entropy_gradient,
      .explain = cross_entropy_explain,
  },
  {
      .name = "SparseSoftmaxCrossEntropyWithLogits",
      .traits = TW_TRAIT_CROSS_ENTROPY,
      .category = TW_CATEGORY_LOSS,
      .title = N_ ("Sparse Softmax Cross-Entropy"),
      .summary =
          N_ ("The cross-entropy of each row of logits: −log of the softmax probability of the true class, which "
              "is given by its index."),
      .formula = "loss = −log softmax(z)[label]",
      .example = "features=" LOGITS_EXAMPLE " labels=[0,2]",
      .inputs = TW_PORTS ({ "features" }, { "labels", TW_INDICES }),
      .types = TW_FLOATS,
      .outputs = TW_NAMES ("loss", "backprop"),
      .infer = cross_entropy_infer,
      .compute = sparse_cross_entropy_compute,
      .kernels = TW_KERNELS ({ "rows", tw_op_context_is_nonempty_float32, sparse_cross_entropy_float32 }),
      .gradient = cross_entropy_gradient,
      .explain = cross_entropy_explain,
  },
  {},
};
