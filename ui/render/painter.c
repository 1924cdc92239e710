/* Drawing primitives on cairo and Pango, and number formatting. */
#include "ui/render/painter.h"

#include <glib/gi18n-lib.h>
#include <math.h>
#include <pango/pangocairo.h>
#include <string.h>

/* Shaping text costs far more than drawing it, and a frame mostly repeats the text of the previous one. */
constexpr int MAX_CACHED_LAYOUTS = 6000;

typedef struct
{
  const char *family; /* of its layouts */
  PangoContext *context;
  GHashTable *layouts;
} TextLayoutCache;

/* Interned, and the same for all threads. */
static const char *_Atomic font_family = "Cantarell,Sans";

static TextLayoutCache *
layout_cache_new (void)
{
  TextLayoutCache *cache = g_new0 (TextLayoutCache, 1);
  cairo_font_options_t *options = cairo_font_options_create ();

  /* Without hinting, a layout has the same proportions at every zoom. */
  cairo_font_options_set_hint_metrics (options, CAIRO_HINT_METRICS_OFF);
  cairo_font_options_set_hint_style (options, CAIRO_HINT_STYLE_NONE);
  cairo_font_options_set_antialias (options, CAIRO_ANTIALIAS_GRAY);
  cache->context = pango_font_map_create_context (pango_cairo_font_map_get_default ());
  cache->layouts = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_object_unref);
  pango_cairo_context_set_font_options (cache->context, options);
  pango_context_set_round_glyph_positions (cache->context, FALSE);
  cairo_font_options_destroy (options);
  return cache;
}

static void
layout_cache_free (gpointer data)
{
  TextLayoutCache *cache = data;

  g_hash_table_unref (cache->layouts);
  g_object_unref (cache->context);
  g_free (cache);
}

/* The cache is thread-local. */
static const TextLayoutCache *
get_layout_cache (void)
{
  static GPrivate thread_cache = G_PRIVATE_INIT (layout_cache_free);
  const char *const family = font_family;

  if (g_private_get (&thread_cache) == NULL)
    g_private_set (&thread_cache, layout_cache_new ());

  TextLayoutCache *const cache = g_private_get (&thread_cache);
  if (cache->family != family)
    g_hash_table_remove_all (cache->layouts);
  cache->family = family;
  return cache;
}

void
tw_paint_set_font (const char *family)
{
  font_family = g_intern_string (family);
}

static PangoLayout *
make_layout (const TextLayoutCache *cache, const char *text, const TwTextStyle *style)
{
  g_autoptr (PangoFontDescription) font = pango_font_description_new ();
  g_autofree char *valid_text = g_utf8_make_valid (text, -1);
  PangoLayout *layout = pango_layout_new (cache->context);

  pango_font_description_set_family (font, cache->family);
  pango_font_description_set_absolute_size (font, style->size * PANGO_SCALE);
  pango_font_description_set_weight (font, style->bold ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
  pango_layout_set_font_description (layout, font);
  pango_layout_set_text (layout, valid_text, -1);
  pango_layout_set_single_paragraph_mode (layout, style->lines <= 1);
  pango_layout_set_alignment (layout, style->align == TW_ALIGN_CENTER ? PANGO_ALIGN_CENTER : PANGO_ALIGN_LEFT);
  if (style->width > 0)
    {
      pango_layout_set_width (layout, (int) (style->width * PANGO_SCALE));
      pango_layout_set_wrap (layout, PANGO_WRAP_WORD_CHAR);
      pango_layout_set_ellipsize (layout, PANGO_ELLIPSIZE_END);
      pango_layout_set_height (layout, -MAX (style->lines, 1));
    }
  return layout;
}

static PangoLayout *
get_layout (const char *text, const TwTextStyle *style)
{
  const TextLayoutCache *const cache = get_layout_cache ();
  g_autofree char *key = g_strdup_printf ("%ld %ld %d %d %d %s", lround (style->size * 8), lround (style->width),
                                          style->bold, style->lines, style->align, text);
  PangoLayout *layout = g_hash_table_lookup (cache->layouts, key);

  if (layout == NULL)
    {
      if (g_hash_table_size (cache->layouts) >= MAX_CACHED_LAYOUTS)
        g_hash_table_remove_all (cache->layouts);
      layout = make_layout (cache, text, style);
      g_hash_table_insert (cache->layouts, g_steal_pointer (&key), layout);
    }
  return layout;
}

static TwRect
get_layout_extents (PangoLayout *layout)
{
  PangoRectangle box;

  pango_layout_get_extents (layout, NULL, &box);
  return (TwRect) { pango_units_to_double (box.x), 0, pango_units_to_double (box.width),
                    pango_units_to_double (box.height) };
}

TwPoint
tw_measure_text (const char *text, TwTextStyle style)
{
  const TwRect box = get_layout_extents (get_layout (text, &style));

  return (TwPoint) { box.width, box.height };
}

TwPoint
tw_paint_text (const TwPainter *painter, const char *text, double x, double y, TwTextStyle style)
{
  PangoLayout *const layout = get_layout (text, &style);
  const TwRect box = get_layout_extents (layout);
  const double baseline =
      y + 0.36 * style.size; /* CJK fonts are taller, so text is aligned by its baseline, not its box */

  tw_paint_set_color (painter, style.color, 1);
  cairo_move_to (painter->cr, x - box.x - box.width * style.align / 2,
                 baseline - pango_units_to_double (pango_layout_get_baseline (layout)));
  pango_cairo_show_layout (painter->cr, layout);
  cairo_new_path (painter->cr);
  return (TwPoint) { box.width, box.height };
}

void
tw_paint_set_color (const TwPainter *painter, TwColor color, double alpha)
{
  cairo_set_source_rgba (painter->cr, (color >> 16) / 255.0, (color >> 8 & 0xff) / 255.0, (color & 0xff) / 255.0,
                         alpha);
}

void
tw_paint_rounded_path (const TwPainter *painter, TwRect rect, double radius)
{
  const double r = MIN (radius, MIN (rect.width, rect.height) / 2);
  cairo_t *const cr = painter->cr;

  if (r <= 0)
    {
      cairo_rectangle (cr, rect.x, rect.y, rect.width, rect.height);
      return;
    }
  cairo_new_sub_path (cr);
  cairo_arc (cr, rect.x + rect.width - r, rect.y + r, r, -G_PI_2, 0);
  cairo_arc (cr, rect.x + rect.width - r, rect.y + rect.height - r, r, 0, G_PI_2);
  cairo_arc (cr, rect.x + r, rect.y + rect.height - r, r, G_PI_2, G_PI);
  cairo_arc (cr, rect.x + r, rect.y + r, r, G_PI, 3 * G_PI_2);
  cairo_close_path (cr);
}

void
tw_paint_box (const TwPainter *painter, TwRect rect, double radius, TwColor color)
{
  tw_paint_rounded_path (painter, rect, radius);
  tw_paint_set_color (painter, color, 1);
  cairo_fill (painter->cr);
}

void
tw_paint_outline (const TwPainter *painter, TwRect rect, double radius, TwColor color, double width)
{
  tw_paint_rounded_path (painter, rect, radius);
  tw_paint_set_color (painter, color, 1);
  cairo_set_line_width (painter->cr, width);
  cairo_stroke (painter->cr);
}

double
tw_painter_get_zoom (const TwPainter *painter)
{
  cairo_matrix_t matrix;

  cairo_get_matrix (painter->cr, &matrix);
  return matrix.xx;
}

TwRect
tw_painter_get_visible_rect (const TwPainter *painter)
{
  TwPoint from;
  TwPoint to;

  cairo_clip_extents (painter->cr, &from.x, &from.y, &to.x, &to.y);
  return tw_rect_from_corners (from, to);
}

void
tw_painter_apply_viewport (const TwPainter *painter, const TwViewport *viewport)
{
  cairo_translate (painter->cr, viewport->origin.x, viewport->origin.y);
  cairo_scale (painter->cr, viewport->zoom, viewport->zoom);
}

TwNumberText
tw_format_number (double value, int digits)
{
  const double magnitude = fabs (value);
  TwNumberText result = { "" };
  char *const number = result.text + g_strlcpy (result.text, value < 0 ? "−" : "", sizeof result.text);
  const size_t capacity = sizeof result.text - strlen (result.text);

  if (!isfinite (value))
    g_strlcpy (number, isnan (value) ? "NaN" : "∞", capacity);
  else if (magnitude >= 1e5 || (magnitude > 0 && magnitude < pow (10, -digits)))
    g_snprintf (number, capacity, "%.*g", MAX (digits - 1, 1), magnitude);
  else if (magnitude >= pow (10, digits - 1))
    g_snprintf (number, capacity, "%.0f", magnitude);
  else
    g_snprintf (number, capacity, "%.*g", digits,
                magnitude < 0.1 ? round (magnitude * pow (10, digits)) / pow (10, digits) : magnitude);
  return result;
}

char *
tw_format_cost (TwCost cost, const char *separator)
{
  const int64_t multiply_adds = (int64_t) MIN (cost.multiply_adds, 1e18);
  g_autofree char *parameters_text =
      g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "%s parameter", "%s parameters", (gulong) cost.parameter_count),
                       tw_format_count (cost.parameter_count).text);
  g_autofree char *multiply_adds_text =
      g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "%s multiply-add", "%s multiply-adds", (gulong) multiply_adds),
                       tw_format_count (multiply_adds).text);

  return g_strconcat (parameters_text, separator, multiply_adds_text, NULL);
}
