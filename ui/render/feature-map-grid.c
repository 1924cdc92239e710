/* Draws all planes of one tensor as a grid, on screen or as an exported slide. */
#include "ui/render/feature-map-grid.h"

#include "ui/render/image-export.h"
#include "ui/render/node-preview.h"

/* With more planes than this, captions are omitted to save space. */
constexpr int MAX_CAPTIONED = 128;
constexpr int MAX_CELL_SIZE = 72;

constexpr int SLIDE_WIDTH = 960;
constexpr int SLIDE_HEIGHT = 540;
constexpr int SLIDE_MARGIN = 36;
constexpr int SLIDE_CAPTION_SIZE = 13;
constexpr int THUMBNAIL_SIZE = 64;

static bool
has_captions (int64_t plane_count)
{
  return plane_count > 1 && plane_count <= MAX_CAPTIONED;
}

TwTiling
tw_feature_map_grid_layout (const TwTensorGrid *grid, TwRect area, double caption_size)
{
  const double gap = grid->count > MAX_CAPTIONED ? 2 : grid->count > 16 ? 5 : 10;

  return tw_tiling_fit (grid, grid->count, area, gap, has_captions (grid->count) ? caption_size * 1.35 : 0,
                        MAX_CELL_SIZE);
}

static char *
format_caption (const TwDiagramNode *diagram_node, int64_t plane, bool is_wide)
{
  if (diagram_node->shape.rank == 4 && tw_diagram_node_get_layout (diagram_node) == TW_LAYOUT_FILTERS
      && diagram_node->shape.dims[2] > 1)
    return g_strdup_printf ("%lld→%lld", (long long) (plane / diagram_node->shape.dims[3]),
                            (long long) (plane % diagram_node->shape.dims[3]));
  if (!is_wide || diagram_node->shape.rank != 4)
    return g_strdup_printf ("%lld", (long long) plane);
  return g_strdup_printf (tw_diagram_node_get_layout (diagram_node) == TW_LAYOUT_FILTERS ? _ ("filter %lld")
                                                                                         : _ ("map %lld"),
                          (long long) plane);
}

void
tw_paint_feature_map_caption (const TwPainter *painter, const TwTiling *tiling, int64_t plane, const char *caption,
                              double size)
{
  const TwRect tile = tw_tiling_get_tile_rect (tiling, plane);

  if (has_captions (tiling->count))
    tw_paint_text (painter, caption, tw_rect_get_center (tile).x, tile.y - size * 0.75,
                   (TwTextStyle) { MIN (size, MAX (tile.width / 2.6, 7)), painter->theme->dim_text, TW_ALIGN_CENTER,
                                   .width = tiling->step.x });
}

void
tw_paint_feature_map_grid (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *diagram_node,
                           TwHeatmap *heatmap, const TwTiling *tiling, double caption_size)
{
  const TwRect visible = tw_rect_inflate (tw_painter_get_visible_rect (painter), 2 * caption_size);
  const TwColorScale scale = tw_diagram_get_scale (diagram, diagram_node);

  if (heatmap != NULL)
    tw_paint_heatmap (painter, heatmap, tiling, &scale, diagram->scale_mode == TW_COLOR_SCALE_CHANNEL);
  else
    tw_paint_empty_tiles (painter, tiling);

  for (int64_t plane = 0; has_captions (tiling->count) && plane < tiling->count; plane++)
    {
      const TwRect tile = tw_tiling_get_tile_rect (tiling, plane);

      if (tw_rect_intersects (tile, visible))
        {
          g_autofree char *caption = format_caption (diagram_node, plane, tile.width > 4.5 * caption_size);

          tw_paint_feature_map_caption (painter, tiling, plane, caption, caption_size);
        }
    }
}

char *
tw_feature_map_grid_describe (const TwDiagramNode *diagram_node)
{
  if (diagram_node->shape.rank != 4 || tw_diagram_node_get_layout (diagram_node) == TW_LAYOUT_FILTERS
      || diagram_node->grid.count == 0)
    return tw_diagram_node_describe_shape (diagram_node);
  return g_strdup_printf (
      g_dngettext (GETTEXT_PACKAGE, "%lld map of %lld×%lld", "%lld maps of %lld×%lld", diagram_node->grid.count),
      (long long) diagram_node->grid.count, (long long) diagram_node->shape.dims[1],
      (long long) diagram_node->shape.dims[2]);
}

typedef struct
{
  const TwDiagram *diagram;
  const TwDiagramNode *node;
  const TwTensor *image;
} Slide;

static void
draw_thumbnail (const TwPainter *painter, const TwTensor *image)
{
  const TwTensorGrid grid = tw_tensor_grid_from_shape (&image->shape, TW_LAYOUT_SAMPLES, 0);
  const TwRect area = { SLIDE_WIDTH - SLIDE_MARGIN - THUMBNAIL_SIZE, SLIDE_MARGIN - 12, THUMBNAIL_SIZE,
                        THUMBNAIL_SIZE };
  g_autoptr (TwHeatmap) heatmap = tw_heatmap_new (image, &grid);

  tw_paint_image (painter, heatmap, tw_tiling_fit (&grid, 1, area, 0, 0, THUMBNAIL_SIZE).first_tile);
  tw_paint_text (painter, _ ("input"), area.x - 8, tw_rect_get_center (area).y,
                 (TwTextStyle) { 13, painter->theme->dim_text, TW_ALIGN_END });
}

static void
draw_slide (const TwPainter *painter, gconstpointer data)
{
  const Slide *const slide = data;
  const TwDiagramNode *const diagram_node = slide->node;
  const TwTheme *const theme = painter->theme;
  const double width = SLIDE_WIDTH - 2 * SLIDE_MARGIN;
  const double footer_y = SLIDE_HEIGHT - SLIDE_MARGIN - 10;
  const TwTensorGrid grid = tw_tensor_grid_from_shape (&diagram_node->shape, tw_diagram_node_get_layout (diagram_node),
                                                       slide->diagram->sample);
  const TwTiling tiling =
      tw_feature_map_grid_layout (&grid, (TwRect) { SLIDE_MARGIN, 100, width, footer_y - 116 }, SLIDE_CAPTION_SIZE);
  const TwColorScale scale = tw_diagram_get_scale (slide->diagram, diagram_node);
  g_autoptr (TwHeatmap) heatmap = tw_heatmap_new (diagram_node->heatmap->tensor, &grid);
  const TwStatistics *const statistics = tw_heatmap_get_statistics (heatmap);
  g_autofree char *size = tw_feature_map_grid_describe (diagram_node);
  g_autofree char *title = g_strdup_printf ("%s · %s · %s", diagram_node->path, diagram_node->subtitle, size);
  g_autofree char *range =
      g_strdup_printf (_ ("Values from %s to %s, mean %s"), tw_format_number (statistics->min, 3).text,
                       tw_format_number (statistics->max, 3).text, tw_format_number (statistics->mean, 3).text);
  const char *const summary = diagram_node->can_open || diagram_node->kind != TW_DIAGRAM_NODE_ITEM
                                  ? tw_item_type_find (diagram_node->item->type).summary
                                  : _ (diagram_node->output.node->op->summary);

  tw_paint_text (painter, title, SLIDE_MARGIN, SLIDE_MARGIN + 4,
                 (TwTextStyle) { 26, theme->text, .bold = true, .width = width - 130 });
  tw_paint_text (painter, summary, SLIDE_MARGIN, SLIDE_MARGIN + 36,
                 (TwTextStyle) { 15, theme->dim_text, .width = width - 130 });
  if (slide->image != NULL)
    draw_thumbnail (painter, slide->image);
  tw_paint_feature_map_grid (painter, slide->diagram, diagram_node, heatmap, &tiling, SLIDE_CAPTION_SIZE);
  tw_paint_text (painter, range, SLIDE_MARGIN, footer_y + 12, (TwTextStyle) { 14, theme->dim_text });
  tw_paint_legend (painter, (TwRect) { SLIDE_WIDTH - SLIDE_MARGIN - 320, footer_y, 320, TW_LEGEND_HEIGHT }, &scale,
                   true);
}

bool
tw_export_feature_map_grid (const char *path, const TwDiagram *diagram, const TwDiagramNode *diagram_node,
                            const TwTensor *image, GError **error)
{
  return tw_export_drawing (path, (TwPoint) { SLIDE_WIDTH, SLIDE_HEIGHT }, draw_slide,
                            &(Slide) { diagram, diagram_node, image }, error);
}
