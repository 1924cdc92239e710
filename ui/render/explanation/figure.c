/* The common parts of all figures: derivation, description and clickable regions. */
#include "ui/render/explanation/figure-private.h"

#include <math.h>
#include <string.h>

constexpr int MARGIN = 12;
constexpr int LINE_HEIGHT = 30;
constexpr int ERROR_BANNER_HEIGHT = 25;
constexpr double MAX_ZOOM = 1.9;
constexpr int LINE_FONT_SIZE = 16;
constexpr int CHIP_PADDING = 3;

typedef struct
{
  TwFigureHit hit;
  TwPatch patch;
} HitRegion;

static const TwFigureVTable *const vtables[] = {
  [TW_TRACE_SOURCE] = &tw_figure_source,
  [TW_TRACE_COPY] = &tw_figure_copy,
  [TW_TRACE_CONVOLUTION] = &tw_figure_convolution,
  [TW_TRACE_POOL] = &tw_figure_pool,
  [TW_TRACE_UNARY] = &tw_figure_unary,
  [TW_TRACE_TERMS] = &tw_figure_terms,
  [TW_TRACE_SOFTMAX] = &tw_figure_softmax,
  [TW_TRACE_FORMULA] = &tw_figure_formula,
  [TW_TRACE_LOGIT_GRADIENT] = &tw_figure_logit_gradient,
  [TW_TRACE_ACTIVATION_GRADIENT] = &tw_figure_activation_gradient,
  [TW_TRACE_MAX_POOL_GRADIENT] = &tw_figure_max_pool_gradient,
  [TW_TRACE_KERNEL_GRADIENT] = &tw_figure_kernel_gradient,
  [TW_TRACE_UPDATE] = &tw_figure_update,
};

TwExplanationFigure *
tw_figure_new (const TwSnapshot *snapshot, TwElementRef element)
{
  TwValueTrace *const trace = tw_trace_new (snapshot, element);

  if (trace == NULL)
    return NULL;

  TwExplanationFigure *figure = g_new0 (TwExplanationFigure, 1);
  figure->trace = trace;
  figure->hit_regions = g_array_new (FALSE, FALSE, sizeof (HitRegion));
  figure->viewport.zoom = 1;
  if ((trace->kind == TW_TRACE_CONVOLUTION || trace->kind == TW_TRACE_KERNEL_GRADIENT)
      && trace->context->in[0].value->size > 0)
    {
      figure->n_slices = tw_trace_count_slices (trace);
      figure->slice = tw_trace_find_strongest_slice (trace);
    }
  tw_derivation_init (&figure->derivation, trace);
  vtables[trace->kind]->write (&figure->derivation);
  return figure;
}

void
tw_figure_free (TwExplanationFigure *figure)
{
  tw_derivation_clear (&figure->derivation);
  tw_trace_free (figure->trace);
  g_array_unref (figure->hit_regions);
  g_free (figure);
}

TwElementValue
tw_figure_get_dominant_operand (const TwExplanationFigure *figure)
{
  const TwValueTrace *const trace = figure->trace;
  guint largest_term = 0;

  if (figure->derivation.source_operand.tensor != NULL)
    return figure->derivation.source_operand;
  if (tw_trace_rank_terms (trace, &largest_term, 1) == 0)
    return (TwElementValue) {};
  if (trace->explanation.combine != TW_COMBINE_FUNCTION)
    return tw_trace_get_operand (trace, largest_term);

  /* Among a function's operands, selects the gradient if there is one, and otherwise the first that is not a weight. */
  const TwPhase phase = trace->context->node->phase != TW_PHASE_FORWARD ? TW_PHASE_BACKWARD : TW_PHASE_FORWARD;
  for (guint i = 0; i < trace->explanation.terms->len; i++)
    {
      const TwElementValue operand = tw_trace_get_operand (trace, i);

      if (operand.tensor != NULL && operand.element.output.node->phase == phase
          && tw_output_get_info (operand.element.output)->resource == NULL)
        return operand;
    }
  return tw_trace_get_operand (trace, 0);
}

void
tw_figure_add_patch_region (TwExplanationFigure *figure, TwRect rect, const TwPatch *patch, TwFigureHitKind kind)
{
  g_array_append_vals (figure->hit_regions, &(HitRegion) { { kind, .rect = rect }, *patch }, 1);
}

void
tw_figure_add_operand_region (TwExplanationFigure *figure, TwRect rect, TwElementValue operand)
{
  tw_figure_add_patch_region (figure, rect, &(TwPatch) { operand, { 0, 1, 1, 1 }, { 0, 1, 1, 1 } }, TW_HIT_OPERAND);
}

void
tw_figure_add_slice_region (TwExplanationFigure *figure, TwRect rect, int64_t slice)
{
  g_array_append_vals (figure->hit_regions, &(HitRegion) { { TW_HIT_SLICE, .slice = slice, .rect = rect } }, 1);
}

static TwFigureHit
get_hit_at (const HitRegion *region, int64_t row, int64_t column)
{
  const TwRect bounds = region->hit.rect;
  const TwPoint size = { bounds.width / (double) region->patch.x.count,
                         bounds.height / (double) region->patch.y.count };
  const TwElementValue operand = tw_patch_get (&region->patch, row, column);

  return (TwFigureHit) { operand.tensor != NULL ? region->hit.kind : TW_HIT_NONE, operand,
                         .rect = { bounds.x + size.x * (double) column, bounds.y + size.y * (double) row, size.x,
                                   size.y } };
}

TwFigureHit
tw_figure_pick (const TwExplanationFigure *figure, TwPoint point)
{
  point = tw_viewport_to_drawing (&figure->viewport, point);
  for (guint i = figure->hit_regions->len; i-- > 0;)
    {
      const HitRegion *const region = &g_array_index (figure->hit_regions, HitRegion, i);
      const TwRect rect = region->hit.rect;

      if (tw_rect_contains (rect, point) && region->hit.kind == TW_HIT_SLICE)
        return region->hit;
      if (tw_rect_contains (rect, point))
        return get_hit_at (region, (int64_t) ((point.y - rect.y) / rect.height * (double) region->patch.y.count),
                           (int64_t) ((point.x - rect.x) / rect.width * (double) region->patch.x.count));
    }
  return (TwFigureHit) { TW_HIT_NONE };
}

TwRect
tw_figure_find_operand (const TwExplanationFigure *figure, TwElementRef element)
{
  for (guint i = 0; i < figure->hit_regions->len; i++)
    {
      const HitRegion *const region = &g_array_index (figure->hit_regions, HitRegion, i);

      for (int64_t k = 0; region->hit.kind == TW_HIT_OPERAND && k < region->patch.y.count * region->patch.x.count; k++)
        {
          const TwFigureHit hit = get_hit_at (region, k / region->patch.x.count, k % region->patch.x.count);

          if (tw_element_ref_equal (hit.operand.element, element))
            return tw_viewport_to_widget (&figure->viewport, hit.rect);
        }
    }
  return (TwRect) {};
}

void
tw_figure_paint_label (TwExplanationFigure *figure, const char *text, TwRect area, TwTextStyle style)
{
  /* A truncated number would be misread, so numbers shrink further, and are omitted instead of ellipsized. */
  const bool is_number = text[strspn (text, "0123456789.,e+-−")] == '\0';
  const double min_size = MIN (style.size, is_number ? 6 : MAX (9, style.size * 0.7));

  while (style.size > min_size && tw_measure_text (text, style).x > area.width)
    style.size -= 0.5;
  style.width = tw_measure_text (text, style).x > area.width ? area.width : 0;
  if (style.width == 0 || !is_number)
    tw_paint_text (figure->painter, text, area.x + area.width * style.align / 2, tw_rect_get_center (area).y, style);
}

static double
measure_span (const TwTextSpan *span, double size)
{
  return tw_measure_text (span->text, (TwTextStyle) { size, .bold = span->is_result }).x
         + (span->operand.tensor != NULL ? 2 * CHIP_PADDING + 2 : 0);
}

static double
measure_line (const GArray *line, double size)
{
  double width = 0;

  for (guint i = 0; i < line->len; i++)
    width += measure_span (&g_array_index (line, TwTextSpan, i), size);
  return width;
}

void
tw_figure_paint_line (TwExplanationFigure *figure, const GArray *line, TwRect area, TwAlign align)
{
  const TwTheme *const theme = figure->painter->theme;
  const double y = tw_rect_get_center (area).y;
  double size = MIN (LINE_FONT_SIZE, floor (area.height / 1.6));

  while (size > 4 && measure_line (line, size) > area.width)
    size -= 0.5;

  double x = area.x + (area.width - measure_line (line, size)) * align / 2;
  for (guint i = 0; i < line->len; i++)
    {
      const TwTextSpan *const span = &g_array_index (line, TwTextSpan, i);
      const double width = measure_span (span, size);
      TwTextStyle style = { size, span->is_result ? theme->pin : theme->text, TW_ALIGN_CENTER, span->is_result };

      if (span->operand.tensor != NULL)
        {
          const TwRect chip = { x + 1, y - size * 0.7, width - 2, size * 1.4 };
          const bool is_source_operand =
              tw_element_ref_equal (span->operand.element, figure->derivation.source_operand.element);

          tw_paint_box (figure->painter, chip, 4,
                        tw_color_mix (theme->page, is_source_operand ? theme->error : theme->accent,
                                      is_source_operand ? 0.3 : 0.16));
          tw_figure_add_operand_region (figure, chip, span->operand);
        }
      tw_paint_text (figure->painter, span->text, x + width / 2, y, style);
      x += width;
    }
}

TwRect
tw_figure_paint_description (TwExplanationFigure *figure, TwRect area)
{
  const TwTheme *const theme = figure->painter->theme;
  const TwRect column = { area.x + area.width - TW_DESCRIPTION_WIDTH, area.y, TW_DESCRIPTION_WIDTH, area.height };
  TwTextStyle style = { 12.5, theme->text, .width = column.width, .lines = 30 };

  while (style.size > 9 && tw_measure_text (figure->derivation.description, style).y > column.height - 22)
    style.size -= 0.5;
  style.lines = (int) ((column.height - 22) / (1.15 * style.size));

  const double top =
      column.y + MAX (0, column.height - 22 - tw_measure_text (figure->derivation.description, style).y) / 2;
  tw_figure_paint_label (figure, figure->derivation.title, (TwRect) { column.x, top, column.width, 18 },
                         (TwTextStyle) { 13.5, theme->text, .bold = true });
  tw_paint_text (figure->painter, figure->derivation.description, column.x, top + 29, style);
  area.width -= TW_DESCRIPTION_WIDTH + TW_PANEL_GAP;
  return area;
}

void
tw_figure_layout_panels (TwRect area, const double *widths, int count, TwRect *panels)
{
  double total_width = 0;
  double total_gap = -TW_PANEL_GAP;

  for (int i = 0; i < count; i++)
    {
      total_width += widths[i];
      total_gap += widths[i] > 0 ? TW_PANEL_GAP : 0;
    }

  const double scale = MIN (1, (area.width - total_gap) / total_width);
  double x = area.x + (area.width - total_gap - total_width * scale) / 2;
  for (int i = 0; i < count; i++)
    {
      panels[i] = (TwRect) { round (x), area.y + TW_CAPTION_HEIGHT, round (widths[i] * scale),
                             area.height - TW_CAPTION_HEIGHT };
      x += widths[i] > 0 ? widths[i] * scale + TW_PANEL_GAP : 0;
    }
}

void
tw_figure_paint_caption (TwExplanationFigure *figure, TwRect panel, const char *text)
{
  tw_figure_paint_label (figure, text, (TwRect) { panel.x - 8, panel.y - TW_CAPTION_HEIGHT, panel.width + 16, 14 },
                         (TwTextStyle) { 11.5, figure->painter->theme->dim_text, TW_ALIGN_CENTER });
}

void
tw_figure_paint_operator (TwExplanationFigure *figure, TwRect panel, const char *sign)
{
  tw_paint_text (figure->painter, sign, panel.x - TW_PANEL_GAP / 2.0, tw_rect_get_center (panel).y,
                 (TwTextStyle) { 15, figure->painter->theme->text, TW_ALIGN_CENTER });
}

static TwRect
paint_numeric_error (TwExplanationFigure *figure, TwRect area)
{
  const TwTheme *const theme = figure->painter->theme;
  const TwRect banner = { area.x, area.y, area.width, ERROR_BANNER_HEIGHT - 4 };

  tw_paint_box (figure->painter, banner, 6, tw_color_mix (theme->page, theme->error, 0.14));
  tw_figure_paint_label (figure, figure->derivation.numeric_error,
                         (TwRect) { banner.x + 8, banner.y, banner.width - 16, banner.height },
                         (TwTextStyle) { 13, theme->error, TW_ALIGN_CENTER, true });
  if (figure->derivation.source_operand.tensor != NULL)
    tw_figure_add_operand_region (figure, banner, figure->derivation.source_operand);
  return (TwRect) { area.x, area.y + ERROR_BANNER_HEIGHT, area.width, area.height - ERROR_BANNER_HEIGHT };
}

void
tw_paint_figure (const TwPainter *painter, TwExplanationFigure *figure, TwRect area)
{
  const double zoom = MIN (MAX_ZOOM, MIN (area.width / TW_FIGURE_WIDTH, area.height / TW_FIGURE_HEIGHT));
  const GPtrArray *const lines = figure->derivation.lines;

  g_array_set_size (figure->hit_regions, 0);
  if (zoom <= 0)
    return;

  /* A zoom just above 1 would only blur the lines. */
  figure->viewport = (TwViewport) { { area.x, area.y }, zoom > 1 && zoom < 1.1 ? 1 : zoom };
  const TwPoint size = { area.width / figure->viewport.zoom, area.height / figure->viewport.zoom };
  const double height = floor (MIN (size.y, 1.5 * TW_FIGURE_HEIGHT));
  TwRect content_area = { MARGIN, floor ((size.y - height) / 2) + 3, size.x - 2 * MARGIN, height - 3 - LINE_HEIGHT };

  figure->painter = painter;
  cairo_save (painter->cr);
  tw_painter_apply_viewport (painter, &figure->viewport);
  if (figure->derivation.numeric_error != NULL)
    content_area = paint_numeric_error (figure, content_area);
  vtables[figure->trace->kind]->paint (figure, content_area);
  tw_figure_paint_line (
      figure, lines->pdata[lines->len - 1],
      (TwRect) { content_area.x, content_area.y + content_area.height + 3, content_area.width, LINE_HEIGHT - 3 },
      TW_ALIGN_CENTER);
  if (figure->hovered.kind != TW_HIT_NONE)
    tw_paint_outline (painter, figure->hovered.rect, 2, painter->theme->accent, 2);
  cairo_restore (painter->cr);
  figure->painter = NULL;
}
