/* Helpers for widgets that draw with a TwPainter. */
#include "ui/widgets/painter-widget.h"

void
tw_widget_subscribe_to_theme (GtkWidget *widget)
{
  g_signal_connect_object (adw_style_manager_get_default (), "notify::dark", G_CALLBACK (gtk_widget_queue_draw), widget,
                           G_CONNECT_SWAPPED);
  g_signal_connect_object (adw_style_manager_get_default (), "notify::high-contrast",
                           G_CALLBACK (gtk_widget_queue_draw), widget, G_CONNECT_SWAPPED);
}

/* Increases the contrast of lines and text. The colormaps are unchanged. */
static TwTheme
make_high_contrast_theme (const TwTheme *theme)
{
  const TwColor foreground = theme->is_dark ? 0xffffff : 0x000000;
  TwTheme result = *theme;

  result.text = foreground;
  result.dim_text = tw_color_mix (theme->dim_text, foreground, 0.7);
  result.border = tw_color_mix (theme->border, foreground, 0.55);
  result.edge = tw_color_mix (theme->edge, foreground, 0.6);
  result.empty = tw_color_mix (theme->empty, foreground, 0.08);
  result.accent = tw_color_mix (theme->accent, foreground, 0.25);
  result.error = tw_color_mix (theme->error, foreground, 0.2);
  result.warning = tw_color_mix (theme->warning, foreground, 0.3);
  return result;
}

TwPainter
tw_painter_from_cairo (cairo_t *cr)
{
  static TwTheme high_contrast_themes[2];
  AdwStyleManager *const style_manager = adw_style_manager_get_default ();
  const TwTheme *const theme = tw_theme_get (adw_style_manager_get_dark (style_manager));

  if (!adw_style_manager_get_high_contrast (style_manager))
    return (TwPainter) { cr, theme };
  high_contrast_themes[theme->is_dark] = make_high_contrast_theme (theme);
  return (TwPainter) { cr, &high_contrast_themes[theme->is_dark] };
}

void
tw_painter_use_desktop_font (void)
{
  g_autofree char *name = NULL;

  g_object_get (gtk_settings_get_default (), "gtk-font-name", &name, NULL);

  g_autoptr (PangoFontDescription) font = pango_font_description_from_string (name);
  if (pango_font_description_get_family (font) != NULL)
    tw_paint_set_font (pango_font_description_get_family (font));
}

void
tw_widget_snapshot_with_painter (GtkWidget *widget, GtkSnapshot *snapshot,
                                 void (*draw) (GtkWidget *, const TwPainter *))
{
  const TwRect area = tw_widget_get_area (widget);

  if (area.width <= 0 || area.height <= 0)
    return;

  const TwPainter painter =
      tw_painter_from_cairo (gtk_snapshot_append_cairo (snapshot, &GRAPHENE_RECT_INIT (0, 0, area.width, area.height)));
  cairo_rectangle (painter.cr, 0, 0, area.width, area.height);
  cairo_clip (painter.cr);
  draw (widget, &painter);
  cairo_destroy (painter.cr);
}

void
tw_widget_set_accessible_name (GtkWidget *widget, const char *name)
{
  gtk_accessible_update_property (GTK_ACCESSIBLE (widget), GTK_ACCESSIBLE_PROPERTY_LABEL, name, -1);
}
