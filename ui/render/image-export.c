/* Exports drawings as PNG, SVG or PDF files. */
#include "ui/render/image-export.h"

#include "engine/core/string-utils.h"
#include "engine/io/file.h"
#include "ui/render/diagram-paint.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>

/* Pixels per unit, so that an image stays sharp on a slide. It is reduced to stay within the limits below. */
constexpr double PNG_ZOOM = 2.0;
constexpr double MAX_PNG_SIDE = 16000.0;
constexpr double MAX_PNG_PIXELS = 64e6;

/* In points: the largest page that PDF allows, and that Acrobat shows. */
constexpr double MAX_PDF_SIDE = 14400.0;

constexpr int MARGIN = 32;
constexpr int HEADING_HEIGHT = 64;

static cairo_status_t
append_bytes (void *bytes, const unsigned char *data, unsigned int length)
{
  g_byte_array_append (bytes, data, length);
  return CAIRO_STATUS_SUCCESS;
}

static cairo_surface_t *
create_surface (const char *path, TwPoint size, GByteArray *bytes, double *zoom)
{
  *zoom = 1;
  if (tw_path_has_extension (path, ".svg"))
    return cairo_svg_surface_create_for_stream (append_bytes, bytes, size.x, size.y);
  if (tw_path_has_extension (path, ".pdf"))
    {
      *zoom = MIN (1, MAX_PDF_SIDE / MAX (size.x, size.y));
      return cairo_pdf_surface_create_for_stream (append_bytes, bytes, size.x * *zoom, size.y * *zoom);
    }
  if (!tw_path_has_extension (path, ".png"))
    return NULL;
  *zoom = MIN (PNG_ZOOM, MIN (MAX_PNG_SIDE / MAX (size.x, size.y), sqrt (MAX_PNG_PIXELS / (size.x * size.y))));
  return cairo_image_surface_create (CAIRO_FORMAT_RGB24, (int) ceil (size.x * *zoom), (int) ceil (size.y * *zoom));
}

bool
tw_export_drawing (const char *path, TwPoint size, TwDrawFunc draw, gconstpointer data, GError **error)
{
  g_autoptr (GByteArray) bytes = g_byte_array_new ();
  double zoom = 1;
  cairo_surface_t *surface = create_surface (path, size, bytes, &zoom);

  if (surface == NULL)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The image file’s extension must be .png, .svg or .pdf."));
      tw_error_prefix_path (error, path);
      return false;
    }

  const TwPainter painter = { cairo_create (surface), tw_theme_get (false) };
  tw_paint_set_color (&painter, painter.theme->page, 1);
  cairo_paint (painter.cr);
  cairo_scale (painter.cr, zoom, zoom);
  draw (&painter, data);

  cairo_status_t status = cairo_status (painter.cr);
  cairo_destroy (painter.cr);
  if (status == CAIRO_STATUS_SUCCESS && cairo_surface_get_type (surface) == CAIRO_SURFACE_TYPE_IMAGE)
    status = cairo_surface_write_to_png_stream (surface, append_bytes, bytes);
  cairo_surface_finish (surface); /* flushes most of the PDF or SVG data */
  if (status == CAIRO_STATUS_SUCCESS)
    status = cairo_surface_status (surface);
  cairo_surface_destroy (surface);
  if (status != CAIRO_STATUS_SUCCESS)
    return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("The image cannot be drawn: %s."),
                    cairo_status_to_string (status));

  g_autoptr (GBytes) file = g_byte_array_free_to_bytes (g_steal_pointer (&bytes));
  return tw_file_write (path, file, error);
}

typedef struct
{
  const TwDiagram *diagram;
  const char *title, *subtitle;
  TwRect bounds;
  double width;
} Page;

static void
draw_page (const TwPainter *painter, gconstpointer data)
{
  const Page *const page = data;
  const double width = page->width - 2 * MARGIN;

  if (page->title != NULL)
    tw_paint_text (painter, page->title, MARGIN, MARGIN + 8,
                   (TwTextStyle) { 24, painter->theme->text, .bold = true, .width = width });
  if (page->subtitle != NULL)
    tw_paint_text (painter, page->subtitle, MARGIN, MARGIN + 38,
                   (TwTextStyle) { 15, painter->theme->dim_text, .width = width });
  cairo_translate (painter->cr, (page->width - page->bounds.width) / 2 - page->bounds.x,
                   MARGIN + (page->title != NULL ? HEADING_HEIGHT : 0) - page->bounds.y);
  tw_paint_diagram (painter, page->diagram, &(TwDiagramHighlights) {});
}

bool
tw_export_diagram (const char *path, const TwDiagram *diagram, const char *title, const char *subtitle, GError **error)
{
  const TwRect bounds = tw_diagram_get_bounds (diagram);
  const Page page = { diagram, title, subtitle, bounds, MAX (bounds.width + 2 * MARGIN, title != NULL ? 640 : 0) };

  return tw_export_drawing (path,
                            (TwPoint) { page.width, bounds.height + 2 * MARGIN + (title != NULL ? HEADING_HEIGHT : 0) },
                            draw_page, &page, error);
}

static void
copy_scale (gpointer path, gpointer scale, gpointer scales)
{
  g_hash_table_insert (scales, g_strdup (path), g_memdup2 (scale, sizeof (TwColorScale)));
}

TwDiagram *
tw_diagram_copy (TwDiagram *diagram)
{
  TwDiagram *copy = tw_diagram_new (diagram->lowering, diagram->document, diagram->scope);

  copy->sample = diagram->sample;
  copy->scale_mode = diagram->scale_mode;
  if (diagram->locked_scales != NULL)
    {
      copy->locked_scales = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
      g_hash_table_foreach (diagram->locked_scales, copy_scale, copy->locked_scales);
    }
  tw_diagram_inherit_values (copy, diagram);
  if (diagram->snapshot != NULL)
    tw_diagram_apply_snapshot (copy, diagram->snapshot);
  return copy;
}
