/* The figure for a unary function, such as an activation: its plot, with the evaluation point. */
#include "ui/render/explanation/figure-private.h"

#include <math.h>

constexpr int SAMPLE_COUNT = 161;
constexpr int CURVE_WIDTH = 210;

typedef struct
{
  TwRect rect;
  double max_abs_x; /* x ranges from −max_abs_x to max_abs_x */
  double low, high;
} Plot;

static double
evaluate_function (const TwValueTrace *trace, double x)
{
  return trace->explanation.formula (trace->context, &x, 1);
}

static double
get_sample_x (const Plot *plot, int i)
{
  return plot->max_abs_x * (2.0 * i / (SAMPLE_COUNT - 1) - 1);
}

static TwPoint
map_to_plot (const Plot *plot, double x, double y)
{
  const double fraction = CLAMP ((y - plot->low) / (plot->high - plot->low), -1, 2);

  return (TwPoint) { plot->rect.x + plot->rect.width * (CLAMP (x / plot->max_abs_x, -1, 1) + 1) / 2,
                     plot->rect.y + plot->rect.height * (1 - fraction) };
}

/* The x range covers the point and the nonlinear region. The y range is limited, so that a pole does not flatten the
 * rest. */
static Plot
fit_plot (const TwValueTrace *trace, TwRect rect, TwPoint point)
{
  Plot plot = { rect, isfinite (point.x) ? CLAMP (1.4 * fabs (point.x), 3, 1e300) : 3, 0, 0 };
  const double limit = MIN (1e300, MAX (plot.max_abs_x, isfinite (point.y) ? 2 * fabs (point.y) : 0));

  for (int i = 0; i <= SAMPLE_COUNT; i++)
    {
      const double y = i < SAMPLE_COUNT ? evaluate_function (trace, get_sample_x (&plot, i)) : point.y;

      plot.low = isnan (y) ? plot.low : MIN (plot.low, MAX (y, -limit));
      plot.high = isnan (y) ? plot.high : MAX (plot.high, MIN (y, limit));
    }

  const double span = plot.high > plot.low ? plot.high - plot.low : 1;
  plot.low -= 0.22 * span;
  plot.high += 0.12 * span;
  return plot;
}

static void
stroke_line (const TwPainter *painter, TwPoint from, TwPoint to, TwColor color, double width)
{
  cairo_move_to (painter->cr, from.x, from.y);
  cairo_line_to (painter->cr, to.x, to.y);
  tw_paint_set_color (painter, color, 1);
  cairo_set_line_width (painter->cr, width);
  cairo_stroke (painter->cr);
}

static void
paint_graph (const TwPainter *painter, const Plot *plot, const TwValueTrace *trace)
{
  const TwRect rect = plot->rect;
  const TwPoint origin = map_to_plot (plot, 0, 0);

  stroke_line (painter, (TwPoint) { rect.x, origin.y }, (TwPoint) { rect.x + rect.width, origin.y },
               painter->theme->edge, 1);
  stroke_line (painter, (TwPoint) { origin.x, rect.y }, (TwPoint) { origin.x, rect.y + rect.height },
               painter->theme->edge, 1);
  for (int i = 0; i < SAMPLE_COUNT; i++)
    {
      const double y = evaluate_function (trace, get_sample_x (plot, i));
      const TwPoint position = map_to_plot (plot, get_sample_x (plot, i), y);

      if (isfinite (y))
        cairo_line_to (painter->cr, position.x, position.y);
      else
        cairo_new_sub_path (painter->cr);
    }
  tw_paint_set_color (painter, painter->theme->accent, 1);
  cairo_set_line_width (painter->cr, 2.25);
  cairo_stroke (painter->cr);
}

static void
paint_point (TwExplanationFigure *figure, const Plot *plot, TwPoint point, double slope)
{
  const TwPainter *const painter = figure->painter;
  const TwPoint origin = map_to_plot (plot, 0, 0);
  const TwPoint position = map_to_plot (plot, point.x, CLAMP (point.y, plot->low, plot->high));
  const double rise = slope * 2 * plot->max_abs_x / plot->rect.width * plot->rect.height / (plot->high - plot->low);

  cairo_save (painter->cr);
  cairo_set_dash (painter->cr, (const double[]) { 3, 3 }, 2, 0);
  stroke_line (painter, (TwPoint) { position.x, origin.y }, position, painter->theme->pin, 1.25);
  stroke_line (painter, (TwPoint) { origin.x, position.y }, position, painter->theme->pin, 1.25);
  cairo_restore (painter->cr);
  if (isfinite (slope))
    {
      const TwPoint half = { 26 / hypot (1, rise), -26 * rise / hypot (1, rise) };

      stroke_line (painter, (TwPoint) { position.x - half.x, position.y - half.y },
                   (TwPoint) { position.x + half.x, position.y + half.y }, painter->theme->pin, 3);
    }
  tw_paint_box (painter, tw_rect_inflate ((TwRect) { position.x, position.y }, 6), 6, painter->theme->page);
  tw_paint_box (painter, tw_rect_inflate ((TwRect) { position.x, position.y }, 4.5), 4.5, painter->theme->pin);
}

/* Each value is drawn next to its axis, on the side opposite the point. */
static void
paint_values (TwExplanationFigure *figure, const Plot *plot, TwPoint point)
{
  const TwRect rect = plot->rect;
  const TwPoint origin = map_to_plot (plot, 0, 0);
  const TwPoint position = map_to_plot (plot, point.x, point.y);
  const double side = point.x > 0 ? -1 : 1;
  const double top = rect.y + 8;
  const double bottom = rect.y + rect.height - 8;
  const double y = fabs (position.y - origin.y) < 9 ? origin.y + (point.y < 0 ? 9 : -9) : position.y;
  const char *const x_text = tw_derivation_printf (&figure->derivation, "x = %s",
                                                   tw_text_span_from_number (&figure->derivation, point.x, 3).text);
  const char *const y_text = tw_derivation_printf (&figure->derivation, "y = %s",
                                                   tw_text_span_from_number (&figure->derivation, point.y, 3).text);
  TwTextStyle style = { 11.5, figure->painter->theme->text, TW_ALIGN_CENTER };
  const double half = tw_measure_text (x_text, style).x / 2 + 4;
  const double x = origin.x - side * CLAMP (fabs (position.x - origin.x), half, MAX (half, rect.width / 2 - half));

  tw_paint_text (figure->painter, x_text, x, CLAMP (origin.y + (point.y < 0 ? -12 : 12), top, bottom), style);
  style.align = side > 0 ? TW_ALIGN_START : TW_ALIGN_END;
  tw_paint_text (figure->painter, y_text, origin.x + side * (side > 0 && fabs (y - origin.y) < 10 ? 26 : 9),
                 CLAMP (y, top, bottom), style);
}

void
tw_figure_paint_curve (TwExplanationFigure *figure, TwRect panel, const TwValueTrace *trace, double slope)
{
  const TwPainter *const painter = figure->painter;
  const TwPoint point = { tw_element_value_get (tw_trace_get_operand (trace, 0)),
                          tw_element_value_get (trace->subject) };
  const Plot plot = fit_plot (trace, panel, point);

  tw_figure_paint_caption (figure, panel, _ (trace->context->node->op->formula));
  tw_paint_outline (painter, panel, 0, painter->theme->border, 1);
  cairo_save (painter->cr);
  cairo_rectangle (painter->cr, panel.x, panel.y, panel.width, panel.height);
  cairo_clip (painter->cr);
  paint_graph (painter, &plot, trace);
  if (!isnan (point.x) && !isnan (point.y))
    {
      paint_point (figure, &plot, point, slope);
      paint_values (figure, &plot, point);
    }
  cairo_restore (painter->cr);
  tw_figure_add_operand_region (figure, panel, tw_trace_get_operand (trace, 0));
}

static void
write_unary (TwDerivation *derivation)
{
  const char *const summary = derivation->description;

  tw_figure_formula.write (derivation);
  derivation->description = summary; /* the formula is the plot's caption */
}

static void
paint_unary (TwExplanationFigure *figure, TwRect area)
{
  const TwPatch input = tw_figure_locate_element (tw_trace_get_operand (figure->trace, 0));
  const double height = area.height - TW_CAPTION_HEIGHT;
  const double widths[] = { tw_figure_measure_map (&input, height), CURVE_WIDTH,
                            tw_figure_measure_subject (figure, height) };
  TwRect panels[G_N_ELEMENTS (widths)];

  tw_figure_layout_panels (tw_figure_paint_description (figure, area), widths, G_N_ELEMENTS (widths), panels);
  tw_figure_paint_map (figure, panels[0], &input, NULL);
  tw_figure_paint_curve (figure, panels[1], figure->trace, NAN);
  tw_figure_paint_subject (figure, panels[2]);
  tw_figure_paint_operator (figure, panels[1], "→");
  tw_figure_paint_operator (figure, panels[2], "→");
}

const TwFigureVTable tw_figure_unary = { write_unary, paint_unary };
