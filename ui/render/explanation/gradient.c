/* Figures for the gradients of activations, max pooling and convolution kernels. */
#include "ui/render/explanation/figure-private.h"

#include <math.h>

constexpr int CURVE_WIDTH = 210;

static guint
get_output_gradient_input (const TwValueTrace *trace)
{
  return g_str_equal (trace->context->node->op->inputs[0].name, "gradients") ? 0 : 1;
}

/* Evaluates the op with an output gradient of 1. */
static double
compute_derivative (const TwValueTrace *trace)
{
  double operands[] = { tw_term_evaluate (tw_trace_get_term (trace, 0)),
                        tw_term_evaluate (tw_trace_get_term (trace, 1)) };

  operands[get_output_gradient_input (trace)] = 1;
  return trace->explanation.formula (trace->context, operands, G_N_ELEMENTS (operands));
}

static void
write_activation_gradient (TwDerivation *derivation)
{
  const TwValueTrace *const trace = derivation->trace;
  const double derivative = compute_derivative (trace);

  if (derivative == 0)
    derivation->description = _ ("The derivative is 0 at this input: the curve is flat, so a small change would not "
                                 "affect the loss. The gradient is blocked.");
  else if (derivative == 1)
    derivation->description = _ ("The derivative is 1 at this input, so the gradient passes through unchanged.");
  else
    derivation->description = _ ("The gradient is multiplied by the derivative: the curve’s slope at this input. Where "
                                 "the curve is flat, the gradient vanishes.");
  tw_derivation_start_result (derivation);
  tw_derivation_append (
      derivation, _ ("{0} (upstream gradient) × {1} (derivative)"),
      TW_SPANS (tw_text_span_from_operand (derivation, tw_trace_get_operand (trace, get_output_gradient_input (trace)),
                                           TW_SIGNIFICANT_DIGITS),
                tw_text_span_parenthesize (derivation,
                                           tw_text_span_from_number (derivation, derivative, TW_SIGNIFICANT_DIGITS))));
  tw_derivation_end_result (derivation, TW_SIGNIFICANT_DIGITS);
}

static void
paint_activation_gradient (TwExplanationFigure *figure, TwRect area)
{
  const TwValueTrace *const trace = figure->trace;
  const TwNode *const origin = trace->context->node->origin;
  g_autoptr (TwValueTrace) forward =
      origin != NULL ? tw_trace_new (trace->snapshot, (TwElementRef) { { origin, 0 }, trace->computed.element.index })
                     : NULL;

  if (forward == NULL || forward->kind != TW_TRACE_UNARY)
    {
      tw_figure_formula.paint (figure, area);
      return;
    }

  const TwPatch output_gradient =
      tw_figure_locate_element (tw_trace_get_operand (trace, get_output_gradient_input (trace)));
  const double height = area.height - TW_CAPTION_HEIGHT;
  const double widths[] = { tw_figure_measure_map (&output_gradient, height), CURVE_WIDTH,
                            tw_figure_measure_subject (figure, height) };
  TwRect panels[G_N_ELEMENTS (widths)];

  tw_figure_layout_panels (tw_figure_paint_description (figure, area), widths, G_N_ELEMENTS (widths), panels);
  tw_figure_paint_map (figure, panels[0], &output_gradient, _ ("upstream gradient"));
  tw_figure_paint_curve (figure, panels[1], forward, compute_derivative (trace));
  tw_figure_paint_subject (figure, panels[2]);
  tw_figure_paint_operator (figure, panels[1], "×");
  tw_figure_paint_operator (figure, panels[2], "=");
}

const TwFigureVTable tw_figure_activation_gradient = { write_activation_gradient, paint_activation_gradient };

static void
write_max_pool_gradient (TwDerivation *derivation)
{
  const TwValueTrace *const trace = derivation->trace;
  const guint argmax_count = trace->explanation.terms->len;
  TwMaxPoolRouting routing;

  if (argmax_count > 1)
    {
      derivation->description =
          _ ("In the forward pass, this element was the maximum of several windows. It gets the gradient of each.");
      tw_figure_write_terms (derivation);
      return;
    }

  tw_derivation_start_result (derivation);
  if (!tw_trace_get_max_pool_routing (trace, &routing))
    {
      derivation->description = _ ("No window covers this element, so it has no effect on the loss.");
      tw_derivation_append (derivation, _ ("nothing"), NULL);
    }
  else if (argmax_count == 1)
    {
      derivation->description =
          _ ("In the forward pass, this element was the maximum of its window (the argmax). So it "
             "gets the whole gradient, and the others get none.");
      tw_derivation_append (
          derivation, _ ("all of {0}, as the maximum"),
          TW_SPANS (tw_text_span_from_operand (derivation, routing.output_gradient, TW_SIGNIFICANT_DIGITS)));
    }
  else
    {
      derivation->description =
          _ ("In the forward pass, another element was this window’s maximum. A small change here "
             "would not have reached the loss, so this element gets no gradient.");
      tw_derivation_append (
          derivation, _ ("none of {0}, as the maximum is {1}"),
          TW_SPANS (tw_text_span_from_operand (derivation, routing.output_gradient, TW_SIGNIFICANT_DIGITS),
                    tw_text_span_from_operand (derivation, routing.argmax_element, TW_SIGNIFICANT_DIGITS)));
    }
  tw_derivation_end_result (derivation, TW_SIGNIFICANT_DIGITS);
}

static void
paint_max_pool_gradient (TwExplanationFigure *figure, TwRect area)
{
  const TwTheme *const theme = figure->painter->theme;
  const double height = area.height - TW_CAPTION_HEIGHT;
  TwMaxPoolRouting routing;

  if (!tw_trace_get_max_pool_routing (figure->trace, &routing))
    {
      tw_figure_formula.paint (figure, area);
      return;
    }

  const TwPatch output_gradient = tw_figure_locate_element (routing.output_gradient);
  const TwPatch input_gradient = { { { figure->trace->computed.element.output, routing.window.corner.element.index },
                                     figure->trace->computed.tensor },
                                   routing.window.y,
                                   routing.window.x };
  const TwGrid forward_grid = tw_figure_make_patch_grid (figure, &routing.window);
  const TwGrid gradient_grid = tw_figure_make_patch_grid (figure, &input_gradient);
  const double window_width = tw_figure_measure_window (&routing.window, height);
  const double widths[] = { tw_figure_measure_map (&output_gradient, height), window_width, window_width,
                            tw_figure_measure_subject (figure, height) };
  TwRect panels[G_N_ELEMENTS (widths)];

  tw_figure_layout_panels (tw_figure_paint_description (figure, area), widths, G_N_ELEMENTS (widths), panels);
  tw_figure_paint_map (figure, panels[0], &output_gradient, _ ("upstream gradient"));
  tw_figure_paint_grid (figure, panels[1], &forward_grid, _ ("forward argmax"));
  tw_figure_outline_operand (figure, panels[1], &routing.window, routing.argmax_element, theme->text);
  tw_figure_add_patch_region (figure, panels[1], &routing.window, TW_HIT_OPERAND);
  tw_figure_paint_grid (figure, panels[2], &gradient_grid, _ ("input gradient"));
  tw_figure_outline_operand (figure, panels[2], &input_gradient, figure->trace->computed, theme->pin);
  tw_figure_add_patch_region (figure, panels[2], &input_gradient, TW_HIT_NEIGHBOR);
  tw_figure_paint_subject (figure, panels[3]);
  for (size_t i = 1; i < G_N_ELEMENTS (panels); i++)
    tw_figure_paint_operator (figure, panels[i], "→");
}

const TwFigureVTable tw_figure_max_pool_gradient = { write_max_pool_gradient, paint_max_pool_gradient };

static void
write_kernel_gradient (TwDerivation *derivation)
{
  derivation->description =
      _ ("This weight is used at every position of the feature map (weight sharing). Its gradient is the sum, over "
         "those positions, of its input times the upstream gradient.");
  tw_figure_write_terms (derivation);
}

const TwFigureVTable tw_figure_kernel_gradient = { write_kernel_gradient, tw_figure_paint_slices };
