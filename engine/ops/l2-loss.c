/* L2Loss, for weight regularization. */
#include "engine/ops/families.h"

static bool
l2_loss_infer (TwOpContext *context)
{
  context->out[0].shape = tw_shape_from_rank (0);
  return true;
}

static bool
l2_loss_compute (TwOpContext *context)
{
  const double *const x = tw_op_context_get_input (context, 0);
  double *const loss = tw_op_context_get_output (context, 0);

  for (int64_t i = 0; i < context->in[0].value->size; i++)
    *loss += x[i] * x[i] / 2;
  return true;
}

/* The factor 1/2 makes the derivative x itself. */
static void
l2_loss_gradient (TwBackprop *backprop)
{
  tw_backprop_accumulate (backprop, 0,
                          tw_backprop_build (backprop, "Mul", tw_backprop_get_input (backprop, 0),
                                             tw_backprop_get_output_gradient (backprop, 0)));
}

static void
l2_loss_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_SUM;
  for (int64_t i = 0; i < context->in[0].value->size; i++)
    tw_explain_product (explanation, 0, i, 0, i)->weight = 0.5;
}

const TwOp tw_ops_l2_loss[] = {
  {
      .name = "L2Loss",
      .traits = TW_TRAIT_STATISTIC,
      .category = TW_CATEGORY_LOSS,
      .title = N_ ("L2 Loss"),
      .summary = N_ ("Gives half the sum of the squares. Added to a loss, it pulls weights toward zero (weight "
                     "decay), which reduces overfitting."),
      .formula = "y = Σ x² / 2",
      .example = "t=[[1,-2],[0.5,3]]",
      .inputs = TW_PORTS ({ "t" }),
      .types = TW_FLOATS,
      .infer = l2_loss_infer,
      .compute = l2_loss_compute,
      .gradient = l2_loss_gradient,
      .explain = l2_loss_explain,
  },
  {},
};
