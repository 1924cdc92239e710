/* Draws the debugger's markers on a node: breakpoint, triggered break condition and override. */
#include "ui/render/diagram-paint.h"

constexpr double DOT_RADIUS = 6.5;

/* Draws a right-aligned badge on the node's top edge. */
static void
paint_badge (const TwPainter *painter, const TwDiagramNode *diagram_node, const char *label, TwColor color)
{
  const TwTextStyle style = { 9.5, tw_color_get_contrasting_text (color), TW_ALIGN_CENTER, true,
                              diagram_node->box.width - 24 };
  const double width = tw_measure_text (label, style).x + 12;
  const TwRect badge = { diagram_node->box.x + diagram_node->box.width - width + 3, diagram_node->box.y - 7.5, width,
                         14 };

  tw_paint_outline (painter, diagram_node->box, 10, color, 1.5);
  tw_paint_box (painter, badge, 7, color);
  tw_paint_text (painter, label, tw_rect_get_center (badge).x, tw_rect_get_center (badge).y, style);
}

void
tw_paint_node_debug_markers (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *diagram_node)
{
  const TwDebugState *const debug_state = diagram->snapshot != NULL ? diagram->snapshot->debug_state : NULL;
  const TwTheme *const theme = painter->theme;

  if (debug_state == NULL || diagram_node->kind == TW_DIAGRAM_NODE_EXTERNAL)
    return;

  const TwBreakEvent *const break_event = &debug_state->break_event;
  if (break_event->count > 0 && tw_diagram_find_by_graph_node (diagram, break_event->output.node) == diagram_node)
    paint_badge (painter, diagram_node,
                 break_event->reason == TW_BREAK_NAN        ? "NaN"
                 : break_event->reason == TW_BREAK_INFINITY ? _ ("infinite")
                                                            : _ ("too large"),
                 theme->error);
  else if (tw_debug_config_has_override_in (debug_state->debug_config, diagram_node->path))
    paint_badge (painter, diagram_node, _ ("what if"),
                 debug_state->debug_config->display_mode == TW_SHOW_BEFORE ? theme->edge : theme->warning);

  if (tw_debug_config_has_breakpoint_in (debug_state->debug_config, diagram_node->path))
    {
      const TwRect dot = tw_rect_inflate ((TwRect) { diagram_node->box.x + 3, diagram_node->box.y + 1 }, DOT_RADIUS);

      tw_paint_box (painter, tw_rect_inflate (dot, 1.5), DOT_RADIUS + 1.5, theme->canvas);
      tw_paint_box (painter, dot, DOT_RADIUS, theme->error);
    }
}
