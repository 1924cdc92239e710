/* A tile of the example gallery. */
#include "ui/files/gallery-tile.h"

#include "engine/lowering/cost.h"
#include "ui/render/diagram-paint.h"
#include "ui/widgets/painter-widget.h"

/* A long network is cropped rather than zoomed out until its feature maps disappear. */
#define MIN_ZOOM (TW_MIN_VALUE_ZOOM + 0.06)
constexpr double MAX_ZOOM = 0.6;
constexpr int PADDING = 8;
constexpr int FADE_WIDTH = 48;
constexpr int PLUS_SIZE = 28;

typedef GtkFlowBoxChildClass TwGalleryTileClass;
G_DEFINE_FINAL_TYPE (TwGalleryTile, tw_gallery_tile, GTK_TYPE_FLOW_BOX_CHILD)

static void
paint_plus (const TwPainter *painter, TwPoint center)
{
  tw_paint_box (painter, (TwRect) { center.x - PLUS_SIZE / 2.0, center.y - 2, PLUS_SIZE, 4 }, 2, painter->theme->edge);
  tw_paint_box (painter, (TwRect) { center.x - 2, center.y - PLUS_SIZE / 2.0, 4, PLUS_SIZE }, 2, painter->theme->edge);
}

static void
paint_network (const TwPainter *painter, const TwDiagram *diagram, TwRect area)
{
  const TwRect bounds = tw_diagram_get_bounds (diagram);
  const TwRect content_area = tw_rect_inflate (area, -PADDING);
  TwViewport viewport = tw_viewport_fit (bounds, content_area, MAX_ZOOM);
  cairo_pattern_t *fade = cairo_pattern_create_linear (area.width - FADE_WIDTH, 0, area.width, 0);

  if (viewport.zoom < MIN_ZOOM)
    viewport =
        (TwViewport) { { MAX (content_area.x, (area.width - bounds.width * MIN_ZOOM) / 2) - bounds.x * MIN_ZOOM,
                         MAX (content_area.y, (area.height - bounds.height * MIN_ZOOM) / 2) - bounds.y * MIN_ZOOM },
                       MIN_ZOOM };
  cairo_pattern_add_color_stop_rgba (fade, 0, 0, 0, 0, 1);
  cairo_pattern_add_color_stop_rgba (fade, 1, 0, 0, 0, bounds.width * viewport.zoom > area.width - PADDING ? 0 : 1);

  cairo_push_group (painter->cr);
  tw_painter_apply_viewport (painter, &viewport);
  tw_paint_diagram (painter, diagram, &(TwDiagramHighlights) {});
  cairo_pop_group_to_source (painter->cr);
  cairo_mask (painter->cr, fade);
  cairo_pattern_destroy (fade);
}

static void
draw_thumbnail (GtkDrawingArea *image, cairo_t *cr, int width, int height, gpointer data)
{
  const TwGalleryTile *const self = data;
  const TwPainter painter = tw_painter_from_cairo (cr);
  const TwRect area = { 0, 0, width, height };

  tw_paint_box (&painter, area, 0, painter.theme->canvas);
  if (self->diagram != NULL)
    paint_network (&painter, self->diagram, area);
  else
    paint_plus (&painter, tw_rect_get_center (area));
}

static void
set_labels (TwGalleryTile *self, const char *title, const char *description)
{
  gtk_label_set_text (self->title, title);
  gtk_label_set_text (self->description, description);
  gtk_accessible_update_property (GTK_ACCESSIBLE (self), GTK_ACCESSIBLE_PROPERTY_LABEL, title,
                                  GTK_ACCESSIBLE_PROPERTY_DESCRIPTION, description, -1);
}

static void
show_example (TwGalleryTile *self, const char *example)
{
  g_autoptr (GError) error = NULL;

  self->model = tw_model_open_example (example, &error);
  if (self->model == NULL)
    {
      set_labels (self, example, error->message);
      gtk_widget_set_sensitive (GTK_WIDGET (self), FALSE);
      return;
    }

  const TwDocument *const document = self->model->document;
  const char *const description = json_string_value (json_object_get (document->settings, "description"));
  g_autoptr (TwLowering) lowering = tw_lower (document);
  const int64_t parameter_count = tw_lowering_count_cost (lowering, "").parameter_count;
  g_autofree char *parameters =
      g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "%s parameter", "%s parameters", (gulong) parameter_count),
                       tw_format_count (parameter_count).text);

  self->diagram = tw_diagram_new (lowering, document, "");
  set_labels (self, _ (document->title), description != NULL ? _ (description) : "");
  gtk_label_set_text (self->parameters, parameter_count > 0 ? parameters : "");
}

GtkWidget *
tw_gallery_tile_new (const char *example)
{
  TwGalleryTile *self = g_object_new (TW_TYPE_GALLERY_TILE, NULL);

  if (example != NULL)
    show_example (self, example);
  else
    set_labels (self, _ ("Empty Canvas"),
                _ ("Assemble a network of your own from layers, or any graph from single ops."));
  return GTK_WIDGET (self);
}

void
tw_gallery_tile_show_snapshot (TwGalleryTile *self, const TwSnapshot *snapshot)
{
  if (tw_diagram_apply_snapshot (self->diagram, snapshot))
    tw_diagram_compute_layout (self->diagram);
  gtk_widget_queue_draw (GTK_WIDGET (self->image));
}

static void
tw_gallery_tile_finalize (GObject *object)
{
  TwGalleryTile *const self = (TwGalleryTile *) object;

  g_clear_pointer (&self->diagram, tw_diagram_free);
  g_clear_pointer (&self->model, tw_model_free);
  G_OBJECT_CLASS (tw_gallery_tile_parent_class)->finalize (object);
}

static void
tw_gallery_tile_class_init (TwGalleryTileClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = tw_gallery_tile_finalize;
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("files/gallery-tile.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwGalleryTile, image);
  gtk_widget_class_bind_template_child (widget_class, TwGalleryTile, title);
  gtk_widget_class_bind_template_child (widget_class, TwGalleryTile, description);
  gtk_widget_class_bind_template_child (widget_class, TwGalleryTile, parameters);
}

static void
tw_gallery_tile_init (TwGalleryTile *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  gtk_drawing_area_set_draw_func (self->image, draw_thumbnail, self, NULL);
  tw_widget_subscribe_to_theme (GTK_WIDGET (self->image));
}
