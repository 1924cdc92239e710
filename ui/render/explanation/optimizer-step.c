/* The figure for an optimizer update of one weight: from its gradient, through any moving averages, to its new
 * value. */
#include "ui/render/explanation/figure-private.h"

#include <math.h>

constexpr int WEIGHT_DIGITS = 6; /* a step is often a thousandth of the weight */
constexpr int LOSS_SLOPE_WIDTH = 190;
constexpr int LINE_HEIGHT = 30;

static TwElementValue
get_port_operand (const TwValueTrace *trace, const char *port)
{
  guint input = 0;

  while (!g_str_equal (trace->context->node->op->inputs[input].name, port))
    input++;
  return tw_trace_get_operand (trace, input);
}

static double
get_port_value (const TwValueTrace *trace, const char *port)
{
  return tw_element_value_get (get_port_operand (trace, port));
}

static TwTextSpan
get_port_span (TwDerivation *derivation, const char *port)
{
  return tw_text_span_parenthesize (
      derivation,
      tw_text_span_from_operand (derivation, get_port_operand (derivation->trace, port), TW_SIGNIFICANT_DIGITS));
}

static TwTextSpan
make_number_span (TwDerivation *derivation, double value)
{
  return tw_text_span_from_number (derivation, value, TW_SIGNIFICANT_DIGITS);
}

static bool
is_nesterov (const TwValueTrace *trace)
{
  return tw_attr_bool (trace->context->attrs, "use_nesterov");
}

static void
write_line (TwDerivation *derivation, const char *text, const TwTextSpan *spans)
{
  tw_derivation_start_line (derivation);
  tw_derivation_append (derivation, text, spans);
}

static void
write_gradient_descent (TwDerivation *derivation)
{
  const double step = get_port_value (derivation->trace, "alpha") * get_port_value (derivation->trace, "delta");

  write_line (derivation, _ ("step = {0} (learning rate) × {1} (gradient) = {2}"),
              TW_SPANS (get_port_span (derivation, "alpha"), get_port_span (derivation, "delta"),
                        make_number_span (derivation, step)));
}

static void
write_momentum (TwDerivation *derivation)
{
  const TwValueTrace *const trace = derivation->trace;
  const double decay = get_port_value (trace, "momentum");
  const double velocity = decay * get_port_value (trace, "accum") + get_port_value (trace, "grad");
  const double direction = is_nesterov (trace) ? get_port_value (trace, "grad") + decay * velocity : velocity;
  const TwTextSpan velocity_span = tw_text_span_parenthesize (derivation, make_number_span (derivation, velocity));

  write_line (derivation, _ ("velocity = {0} × {1} (previous) + {2} (gradient) = {3}"),
              TW_SPANS (get_port_span (derivation, "momentum"), get_port_span (derivation, "accum"),
                        get_port_span (derivation, "grad"), make_number_span (derivation, velocity)));
  write_line (derivation,
              is_nesterov (trace) ? _ ("step = {0} (learning rate) × ({3} + {4} × {1}) = {2}")
                                  : _ ("step = {0} (learning rate) × {1} = {2}"),
              TW_SPANS (get_port_span (derivation, "lr"), velocity_span,
                        make_number_span (derivation, get_port_value (trace, "lr") * direction),
                        get_port_span (derivation, "grad"), get_port_span (derivation, "momentum")));
}

static void
write_adam (TwDerivation *derivation)
{
  const TwValueTrace *const trace = derivation->trace;
  const double g = get_port_value (trace, "grad");
  const double beta1 = get_port_value (trace, "beta1");
  const double beta2 = get_port_value (trace, "beta2");
  const double m = beta1 * get_port_value (trace, "m") + (1 - beta1) * g;
  const double v = beta2 * get_port_value (trace, "v") + (1 - beta2) * g * g;
  const double direction = is_nesterov (trace) ? beta1 * m + (1 - beta1) * g : m;
  const double learning_rate = get_port_value (trace, "lr") * sqrt (1 - get_port_value (trace, "beta2_power"))
                               / (1 - get_port_value (trace, "beta1_power"));

  write_line (derivation, _ ("first moment m = {0} × {1} + {2} × {3} (gradient) = {4}"),
              TW_SPANS (get_port_span (derivation, "beta1"), get_port_span (derivation, "m"),
                        make_number_span (derivation, 1 - beta1), get_port_span (derivation, "grad"),
                        make_number_span (derivation, m)));
  write_line (derivation, _ ("second moment v = {0} × {1} + {2} × {3}² = {4}"),
              TW_SPANS (get_port_span (derivation, "beta2"), get_port_span (derivation, "v"),
                        make_number_span (derivation, 1 - beta2), get_port_span (derivation, "grad"),
                        make_number_span (derivation, v)));
  write_line (derivation, _ ("corrected learning rate = {0} × √(1 − {1}) / (1 − {2}) = {3}"),
              TW_SPANS (get_port_span (derivation, "lr"), get_port_span (derivation, "beta2_power"),
                        get_port_span (derivation, "beta1_power"), make_number_span (derivation, learning_rate)));
  write_line (derivation,
              is_nesterov (trace) ? _ ("step = {0} × ({5} × m + {6} × {7}) / (√{2} + {3}) = {4}")
                                  : _ ("step = {0} × {1} / (√{2} + {3}) = {4}"),
              TW_SPANS (make_number_span (derivation, learning_rate),
                        tw_text_span_parenthesize (derivation, make_number_span (derivation, m)),
                        make_number_span (derivation, v), get_port_span (derivation, "epsilon"),
                        make_number_span (derivation,
                                          learning_rate * direction / (sqrt (v) + get_port_value (trace, "epsilon"))),
                        get_port_span (derivation, "beta1"), make_number_span (derivation, 1 - beta1),
                        get_port_span (derivation, "grad")));
}

static TwElementValue
find_gradient (const TwValueTrace *trace)
{
  return get_port_operand (trace, tw_node_is (trace->context->node, "ApplyGradientDescent") ? "delta" : "grad");
}

static void
write_update (TwDerivation *derivation)
{
  const TwValueTrace *const trace = derivation->trace;
  const double step = get_port_value (trace, "var") - tw_explanation_evaluate (&trace->explanation);

  if (tw_node_is (trace->context->node, "ApplyAdam"))
    write_adam (derivation);
  else if (tw_node_is (trace->context->node, "ApplyMomentum"))
    write_momentum (derivation);
  else
    write_gradient_descent (derivation);
  tw_derivation_start_result (derivation);
  tw_derivation_append (
      derivation, _ ("{0} (previous) − {1} (step)"),
      TW_SPANS (tw_text_span_from_operand (derivation, get_port_operand (trace, "var"), WEIGHT_DIGITS),
                tw_text_span_parenthesize (derivation, make_number_span (derivation, step))));
  tw_derivation_end_result (derivation, WEIGHT_DIGITS);
}

static int
get_sign (double value)
{
  return (value > 0) - (value < 0);
}

static void
paint_weight_marker (TwExplanationFigure *figure, TwPoint position, const char *label, TwColor color, double bottom)
{
  tw_paint_box (figure->painter, (TwRect) { position.x - 0.5, position.y, 1, bottom - position.y }, 0, color);
  tw_paint_box (figure->painter, tw_rect_inflate ((TwRect) { position.x, position.y }, 6), 6, color);
  tw_figure_paint_label (figure, label, (TwRect) { position.x - 36, bottom + 2, 72, 14 },
                         (TwTextStyle) { 11.5, color, TW_ALIGN_CENTER });
}

/* Not to scale: shows only the sign of the gradient and the direction of the update. */
static void
paint_loss_slope (TwExplanationFigure *figure, TwRect panel)
{
  const TwPainter *const painter = figure->painter;
  const TwValueTrace *const trace = figure->trace;
  const int direction = get_sign (tw_element_value_get (trace->computed) - get_port_value (trace, "var"));
  const double bottom = panel.y + panel.height - 16;
  const TwPoint center = { tw_rect_get_center (panel).x, (panel.y + bottom) / 2 };
  const double slope = -get_sign (tw_element_value_get (find_gradient (trace))) * (bottom - panel.y - 16) / panel.width;

  tw_figure_paint_caption (figure, panel, _ ("the loss as this weight grows →"));
  cairo_move_to (painter->cr, panel.x, center.y - slope * panel.width / 2);
  cairo_rel_line_to (painter->cr, panel.width, slope * panel.width);
  cairo_line_to (painter->cr, panel.x + panel.width, bottom);
  cairo_line_to (painter->cr, panel.x, bottom);
  tw_paint_set_color (painter, painter->theme->accent, 0.22);
  cairo_fill (painter->cr);
  if (direction != 0)
    paint_weight_marker (figure, (TwPoint) { center.x - 38 * direction, center.y - slope * 38 * direction },
                         _ ("before"), painter->theme->dim_text, bottom);
  paint_weight_marker (figure, (TwPoint) { center.x + 38 * direction, center.y + slope * 38 * direction },
                       direction != 0 ? _ ("after") : _ ("unchanged"), painter->theme->pin, bottom);
}

static void
paint_update (TwExplanationFigure *figure, TwRect area)
{
  const GPtrArray *const lines = figure->derivation.lines;
  const guint line_count = lines->len - 1;

  if (line_count == 1)
    area = tw_figure_paint_description (figure, area);

  const double widths[] = { LOSS_SLOPE_WIDTH, MIN (560, area.width - LOSS_SLOPE_WIDTH - TW_PANEL_GAP) };
  TwRect panels[G_N_ELEMENTS (widths)];
  const double title_height = line_count > 1 ? 20 : 0;
  const double height = MIN (LINE_HEIGHT, (area.height - title_height) / line_count);
  const double top = area.y + (area.height - title_height - height * line_count) / 2;

  tw_figure_layout_panels (area, widths, G_N_ELEMENTS (widths), panels);
  paint_loss_slope (figure, panels[0]);
  if (line_count > 1)
    tw_figure_paint_label (figure, figure->derivation.title,
                           (TwRect) { panels[1].x, top, panels[1].width, title_height },
                           (TwTextStyle) { 13.5, figure->painter->theme->text, .bold = true });
  for (guint i = 0; i < line_count; i++)
    tw_figure_paint_line (figure, lines->pdata[i],
                          (TwRect) { panels[1].x, top + title_height + i * height, panels[1].width, height },
                          TW_ALIGN_START);
}

const TwFigureVTable tw_figure_update = { write_update, paint_update };
