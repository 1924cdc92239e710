/* Draws one diagram node: its frame, labels and ports. */
#include "ui/render/diagram-paint.h"
#include "ui/render/explanation/receptive-field-paint.h"
#include "ui/render/node-preview.h"

constexpr int BADGE_GAP = 3;
constexpr int CORNER_RADIUS = 10;
constexpr int MAX_SHRINK_STEPS = 3;
constexpr double FONT_SHRINK_STEP = 0.75;
constexpr double ENLARGED_TEXT_ZOOM = 0.8;

static bool
is_selected (const TwDiagramNode *diagram_node, const TwDiagramHighlights *highlights)
{
  return highlights->selected != NULL && g_hash_table_contains (highlights->selected, diagram_node->path);
}

/* Sets the highlight color and label of a node that has an error, is blocked or runs next. Returns false for any
 * other node. */
static bool
get_status_label (const TwDiagramNode *diagram_node, const TwTheme *theme, TwColor *color, const char **label)
{
  *color = diagram_node->state == TW_DIAGRAM_NODE_WAITING ? theme->warning : theme->accent;
  if ((diagram_node->problem != NULL && !diagram_node->is_fed) || diagram_node->state == TW_DIAGRAM_NODE_FAILED)
    {
      *color = theme->error;
      *label = diagram_node->problem != NULL ? _ ("problem") : _ ("failed");
      if (g_error_matches (diagram_node->problem, TW_ERROR, TW_ERROR_UNIMPLEMENTED))
        *label = _ ("missing op");
    }
  else if (diagram_node->state == TW_DIAGRAM_NODE_WAITING || diagram_node->state == TW_DIAGRAM_NODE_NEXT)
    *label = diagram_node->state == TW_DIAGRAM_NODE_WAITING ? _ ("waiting") : _ ("next");
  else
    return false;
  return true;
}

static void
paint_frame (const TwPainter *painter, const TwDiagramNode *diagram_node, const TwDiagramHighlights *highlights)
{
  const TwTheme *const theme = painter->theme;
  const TwRect box = diagram_node->box;
  TwColor fill = diagram_node->preview == TW_PREVIEW_NOTE ? theme->note : theme->node;

  if (diagram_node->kind == TW_DIAGRAM_NODE_EXTERNAL)
    fill = tw_color_mix (theme->node, theme->canvas, 0.7);

  /* A group is drawn as a stack. */
  for (int depth = diagram_node->kind == TW_DIAGRAM_NODE_GROUP ? 2 : 0; depth > 0; depth--)
    {
      const TwRect layer_rect = { box.x + 4 * depth, box.y + 4 * depth, box.width - 8 * depth, box.height };

      tw_paint_box (painter, layer_rect, CORNER_RADIUS, tw_color_mix (fill, theme->canvas, 0.3 * depth));
      tw_paint_outline (painter, layer_rect, CORNER_RADIUS, theme->border, 1);
    }
  tw_paint_box (painter, box, CORNER_RADIUS, fill);
  tw_paint_outline (painter, box, CORNER_RADIUS, diagram_node == highlights->hovered ? theme->edge : theme->border,
                    1.25);
}

static void
paint_highlight (const TwPainter *painter, const TwDiagramNode *diagram_node, const TwDiagramHighlights *highlights,
                 bool with_text)
{
  const char *label = NULL;
  TwColor color = 0;
  const bool has_status = get_status_label (diagram_node, painter->theme, &color, &label);

  if (is_selected (diagram_node, highlights))
    tw_paint_outline (painter, tw_rect_inflate (diagram_node->box, has_status ? 3.5 : 0),
                      CORNER_RADIUS + (has_status ? 3.5 : 0), painter->theme->accent, has_status ? 1.5 : 2.5);
  if (!has_status)
    return;

  cairo_save (painter->cr);
  if (color != painter->theme->error)
    cairo_set_dash (painter->cr, (const double[]) { 5, 3.5 }, 2, 0);
  tw_paint_outline (painter, diagram_node->box, CORNER_RADIUS, color, 2.5);
  cairo_restore (painter->cr);
  if (with_text)
    tw_paint_text (painter, label, tw_rect_get_center (diagram_node->box).x, diagram_node->box.y - 12,
                   (TwTextStyle) { 11.5, color, TW_ALIGN_CENTER, true });
}

/* Reduces the font size by up to MAX_SHRINK_STEPS before the text is ellipsized. */
static TwTextStyle
fit_text (const char *text, TwTextStyle style, double available_width)
{
  for (int attempt = 0; attempt < MAX_SHRINK_STEPS && tw_measure_text (text, style).x > available_width; attempt++)
    style.size -= FONT_SHRINK_STEP;
  style.width = available_width + 1;
  return style;
}

static void
paint_fitted_text (const TwPainter *painter, const TwDiagramNode *diagram_node, const char *text, double y,
                   TwTextStyle style)
{
  const double available_width =
      diagram_node->box.width
      - (y < TW_DIAGRAM_NODE_HEADER_HEIGHT && !tw_diagram_node_has_port_labels (diagram_node) ? 13 : 8);

  /* At a low zoom, the text is enlarged to use the available width. */
  if (tw_painter_get_zoom (painter) < ENLARGED_TEXT_ZOOM)
    {
      TwTextStyle larger = style;

      larger.size += MAX_SHRINK_STEPS * FONT_SHRINK_STEP;
      style.size = fit_text (text, larger, available_width).size;
    }
  tw_paint_text (painter, text, tw_rect_get_center (diagram_node->box).x, diagram_node->box.y + y,
                 fit_text (text, style, available_width));
}

static char *
describe_queue (const TwQueueView *queue)
{
  if (queue == NULL)
    return g_strdup ("");
  if (queue->closed)
    return g_strdup_printf (_ ("%lld, closed"), (long long) queue->size);
  if (queue->capacity < 0)
    return g_strdup (tw_format_count (queue->size).text);
  return g_strdup_printf (_ ("%lld of %lld"), (long long) queue->size, (long long) queue->capacity);
}

static void
paint_port_names (const TwPainter *painter, const TwDiagramNode *diagram_node, bool is_input)
{
  const GArray *const ports = is_input ? diagram_node->inputs : diagram_node->outputs;
  const GArray *const opposite_ports = is_input ? diagram_node->outputs : diagram_node->inputs;

  for (guint i = 0; ports->len > 1 && i < ports->len; i++)
    {
      const char *const name = g_array_index (ports, TwDiagramPort, i).name;
      const TwPoint position = tw_diagram_node_get_port_position (diagram_node, is_input, (int) i);
      const double available_width = opposite_ports->len > 1 && i < opposite_ports->len
                                         ? diagram_node->box.width / 2 - 10
                                     : i < opposite_ports->len ? diagram_node->box.width - 18
                                                               : diagram_node->box.width - 12;
      const TwTextStyle style = { 10.5, painter->theme->dim_text, is_input ? TW_ALIGN_START : TW_ALIGN_END };

      if (name != NULL)
        tw_paint_text (painter, name, position.x + (is_input ? 9 : -9), position.y,
                       fit_text (name, style, available_width));
    }
}

typedef struct
{
  const char *text;
  TwColor color;
} Badge;

/* Lists at most three badges: fetch or feed, and the assigned devices or else the requested device. */
static int
list_badges (const TwTheme *theme, const TwDiagramNode *diagram_node, Badge *badges)
{
  const bool is_item = diagram_node->kind == TW_DIAGRAM_NODE_ITEM;
  int count = 0;

  if (is_item && diagram_node->item->fetched)
    badges[count++] = (Badge) { _ ("fetch"), theme->accent };
  else if (is_item && diagram_node->item->feed != NULL)
    badges[count++] = (Badge) { _ ("feed"), theme->dim_text };
  for (size_t i = 0; i < G_N_ELEMENTS (diagram_node->devices) && diagram_node->devices[i] != NULL; i++)
    badges[count++] = (Badge) { diagram_node->devices[i]->name,
                                diagram_node->devices[i]->kind == TW_DEVICE_GPU ? theme->gpu : theme->dim_text };
  if (is_item && diagram_node->devices[0] == NULL && diagram_node->item->device != NULL)
    badges[count++] = (Badge) { diagram_node->item->device, theme->dim_text };
  return count;
}

/* Draws the badges side by side on the bottom edge. */
static void
paint_badges (const TwPainter *painter, const TwDiagramNode *diagram_node)
{
  const TwTextStyle style = { 9.5, painter->theme->node, TW_ALIGN_CENTER, true, diagram_node->box.width - 24 };
  const double y = diagram_node->box.y + diagram_node->box.height;
  double x = tw_rect_get_center (diagram_node->box).x + BADGE_GAP / 2.0;
  Badge badges[3];
  double widths[3];
  const int count = list_badges (painter->theme, diagram_node, badges);

  for (int i = 0; i < count; i++)
    {
      widths[i] = tw_measure_text (badges[i].text, style).x + 12;
      x -= (widths[i] + BADGE_GAP) / 2;
    }
  for (int i = 0; i < count; i++)
    {
      tw_paint_box (painter, (TwRect) { x, y - 5, widths[i], 13 }, 6.5, badges[i].color);
      tw_paint_text (painter, badges[i].text, x + widths[i] / 2, y + 1.5, style);
      x += widths[i] + BADGE_GAP;
    }
}

static void
paint_labels (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *diagram_node)
{
  const TwTheme *const theme = painter->theme;
  const bool is_bypassed = diagram_node->kind == TW_DIAGRAM_NODE_ITEM && diagram_node->item->bypassed;

  if (diagram_node->preview == TW_PREVIEW_NOTE)
    {
      tw_paint_text (painter, tw_diagram_node_get_note (diagram, diagram_node), diagram_node->box.x + 12,
                     diagram_node->box.y + 20,
                     (TwTextStyle) { TW_NOTE_TEXT_SIZE, theme->text, .width = diagram_node->box.width - 24,
                                     .lines = TW_NOTE_LINES });
      return;
    }

  g_autofree char *footer = diagram_node->preview == TW_PREVIEW_QUEUE ? describe_queue (diagram_node->queue)
                                                                      : tw_diagram_node_describe_shape (diagram_node);
  paint_fitted_text (painter, diagram_node, diagram_node->title, 15,
                     (TwTextStyle) { 13.5, theme->text, TW_ALIGN_CENTER, true });
  if (tw_diagram_node_shows_gradient (diagram_node))
    paint_fitted_text (painter, diagram_node, _ ("gradient"), 31,
                       (TwTextStyle) { 11.5, theme->pin, TW_ALIGN_CENTER, true });
  else
    paint_fitted_text (painter, diagram_node, is_bypassed ? _ ("bypassed") : diagram_node->subtitle, 31,
                       (TwTextStyle) { 11.5, is_bypassed ? theme->warning : theme->dim_text, TW_ALIGN_CENTER });
  paint_fitted_text (painter, diagram_node, footer, diagram_node->box.height - TW_DIAGRAM_NODE_FOOTER_HEIGHT / 2.0 - 1,
                     (TwTextStyle) { 12.5, theme->text, TW_ALIGN_CENTER });
  if (tw_diagram_node_has_port_labels (diagram_node))
    {
      paint_port_names (painter, diagram_node, true);
      paint_port_names (painter, diagram_node, false);
    }
}

static void
paint_ports (const TwPainter *painter, const TwDiagramNode *diagram_node, bool is_input, bool with_control)
{
  const GArray *const ports = is_input ? diagram_node->inputs : diagram_node->outputs;
  const TwTheme *const theme = painter->theme;

  for (int i = with_control ? TW_CONTROL_PORT : 0; i < (int) ports->len; i++)
    {
      const TwPoint position = tw_diagram_node_get_port_position (diagram_node, is_input, i);
      const bool is_control = i == TW_CONTROL_PORT;
      const TwRect dot =
          tw_rect_inflate ((TwRect) { position.x, position.y }, is_control ? TW_PORT_RADIUS - 1 : TW_PORT_RADIUS);
      const double radius = is_control ? 1 : TW_PORT_RADIUS;

      tw_paint_box (painter, dot, radius, theme->node);
      tw_paint_outline (painter, dot, radius, theme->dim_text, 1.5);
      if (!is_control && g_array_index (ports, TwDiagramPort, i).is_connected)
        tw_paint_box (painter, tw_rect_inflate (dot, -2.5), radius, theme->dim_text);
    }
}

static void
paint_element_highlights (const TwPainter *painter, const TwDiagramNode *diagram_node,
                          const TwDiagramHighlights *highlights)
{
  const TwTiling tiling = tw_diagram_node_get_tiling (diagram_node);

  if (highlights->receptive_field != NULL)
    tw_paint_receptive_field (painter, diagram_node, highlights->receptive_field);
  if (tw_diagram_node_shows_elements (diagram_node)
      && tw_output_equal (diagram_node->output, highlights->hovered_element.output))
    tw_paint_element_highlight (painter, &tiling, &diagram_node->grid, highlights->hovered_element.index, false);
  if (tw_diagram_node_shows_elements (diagram_node)
      && tw_output_equal (diagram_node->output, highlights->pinned.output))
    tw_paint_element_highlight (painter, &tiling, &diagram_node->grid, highlights->pinned.index, true);
}

void
tw_paint_node (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *diagram_node,
               const TwDiagramHighlights *highlights)
{
  const double zoom = tw_painter_get_zoom (painter);
  const bool is_dimmed =
      diagram_node->state == TW_DIAGRAM_NODE_PRUNED || (diagram_node->is_unbuilt && diagram_node->problem == NULL);
  const bool shows_control_ports = diagram_node->kind == TW_DIAGRAM_NODE_ITEM
                                   && (diagram_node == highlights->hovered || highlights->shows_control_ports);

  if (zoom < TW_MIN_VALUE_ZOOM)
    {
      const TwColor fill = is_selected (diagram_node, highlights) ? painter->theme->accent : painter->theme->edge;

      tw_paint_box (painter, diagram_node->box, 0, diagram_node->problem != NULL ? painter->theme->error : fill);
      return;
    }

  paint_frame (painter, diagram_node, highlights);
  tw_paint_node_preview (painter, diagram, diagram_node);
  if (zoom >= TW_MIN_TEXT_ZOOM)
    paint_labels (painter, diagram, diagram_node);
  if (is_dimmed)
    {
      tw_paint_rounded_path (painter, tw_rect_inflate (diagram_node->box, 1), CORNER_RADIUS);
      tw_paint_set_color (painter, painter->theme->canvas, 0.5);
      cairo_fill (painter->cr);
    }
  paint_element_highlights (painter, diagram_node, highlights);
  paint_highlight (painter, diagram_node, highlights, zoom >= TW_MIN_TEXT_ZOOM);
  if (zoom >= TW_MIN_TEXT_ZOOM && diagram_node->preview != TW_PREVIEW_NOTE)
    {
      paint_ports (painter, diagram_node, true, shows_control_ports || diagram_node->has_control_inputs);
      paint_ports (painter, diagram_node, false, shows_control_ports || diagram_node->has_control_outputs);
      paint_badges (painter, diagram_node);
    }
  tw_paint_node_debug_markers (painter, diagram, diagram_node);
}
