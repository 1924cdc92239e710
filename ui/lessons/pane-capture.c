/* Composes a pane's figure from its custom-drawn widgets. */
#include "ui/lessons/pane-capture.h"
#include "ui/widgets/printable.h"

constexpr int HEADING_HEIGHT = 22;
constexpr double MAX_ZOOM = 1.5;

static bool
is_figure (GtkWidget *widget)
{
  if (GTK_IS_LABEL (widget))
    return gtk_widget_get_ancestor (widget, GTK_TYPE_LIST_BOX_ROW) != NULL; /* a problem's message */
  return GTK_IS_DRAWING_AREA (widget) || tw_printable_has_figure (widget);
}

static void
collect_figures (GtkWidget *widget, GPtrArray *figures)
{
  if (!gtk_widget_get_mapped (widget) || GTK_IS_BUTTON (widget) || GTK_IS_POPOVER (widget))
    return;
  if (is_figure (widget))
    g_ptr_array_add (figures, widget);
  for (GtkWidget *child = gtk_widget_get_first_child (widget); child != NULL;
       child = gtk_widget_get_next_sibling (child))
    collect_figures (child, figures);
}

GPtrArray *
tw_pane_list_figures (GtkWidget *pane)
{
  GPtrArray *figures = g_ptr_array_new ();

  collect_figures (pane, figures);
  return figures;
}

/* Returns text that only a control shows on screen but that the figure needs, or NULL. */
static char *
get_figure_heading (GtkWidget *pane, GtkWidget *figure)
{
  char *heading = tw_printable_describe_subject (pane);

  return heading != NULL ? heading : tw_printable_describe_subject (figure);
}

static TwRect
get_bounds_in_pane (GtkWidget *figure, GtkWidget *pane)
{
  TwRect rect = tw_widget_get_area (figure);

  gtk_widget_translate_coordinates (figure, pane, 0, 0, &rect.x, &rect.y);
  return rect;
}

static void
paint_widget (const TwPainter *painter, GtkWidget *widget)
{
  if (tw_printable_paint (widget, painter))
    return;

  /* Calling the snapshot vfunc directly draws only the contents, without background or focus ring. */
  GtkSnapshot *snapshot = gtk_snapshot_new ();
  GTK_WIDGET_GET_CLASS (widget)->snapshot (widget, snapshot);

  g_autoptr (GskRenderNode) node = gtk_snapshot_free_to_node (snapshot);
  if (node != NULL)
    gsk_render_node_draw (node, painter->cr);
}

void
tw_paint_pane_figure (const TwPainter *painter, GtkWidget *pane, TwRect area)
{
  g_autoptr (GPtrArray) figures = tw_pane_list_figures (pane);

  if (figures->len == 0)
    return;

  g_autofree char *heading = get_figure_heading (pane, figures->pdata[0]);
  if (heading != NULL)
    {
      tw_paint_text (painter, heading, tw_rect_get_center (area).x, area.y + HEADING_HEIGHT / 2.0,
                     (TwTextStyle) { 15, painter->theme->text, TW_ALIGN_CENTER, true, area.width });
      area = (TwRect) { area.x, area.y + HEADING_HEIGHT, area.width, area.height - HEADING_HEIGHT };
    }

  TwRect bounds = get_bounds_in_pane (figures->pdata[0], pane);
  for (guint i = 1; i < figures->len; i++)
    bounds = tw_rect_union (bounds, get_bounds_in_pane (figures->pdata[i], pane));
  bounds.height = MIN (bounds.height, gtk_widget_get_height (pane)); /* a long list overflows the page */

  const TwViewport viewport = tw_viewport_fit (bounds, area, MAX_ZOOM);
  for (guint i = 0; i < figures->len; i++)
    {
      const TwRect rect = get_bounds_in_pane (figures->pdata[i], pane);

      cairo_save (painter->cr);
      tw_painter_apply_viewport (painter, &viewport);
      cairo_translate (painter->cr, rect.x, rect.y);
      paint_widget (painter, figures->pdata[i]);
      cairo_restore (painter->cr);
    }
}
