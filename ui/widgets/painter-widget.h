/* Helpers for widgets that draw with a TwPainter. */
#pragma once

#include "ui/render/painter.h"

#include <adwaita.h>

/* The path of a file of ui/ in the bundled resources. */
#define TW_UI_RESOURCE(path) "/org/tensorwalk/Tensorwalk/ui/" path

/* Call this from a widget's init(), to redraw it when the dark or high-contrast style changes. */
void tw_widget_subscribe_to_theme (GtkWidget *widget);

/* Returns a painter with the current theme. */
TwPainter tw_painter_from_cairo (cairo_t *cr);

/* Makes painters use the desktop's font. Call it once GTK is running. */
void tw_painter_use_desktop_font (void);

static inline TwRect
tw_widget_get_area (GtkWidget *widget)
{
  return (TwRect) { 0, 0, gtk_widget_get_width (widget), gtk_widget_get_height (widget) };
}

/* For GtkWidget.snapshot: calls draw with a painter that covers the widget. */
void tw_widget_snapshot_with_painter (GtkWidget *widget, GtkSnapshot *snapshot,
                                      void (*draw) (GtkWidget *, const TwPainter *));

void tw_widget_set_accessible_name (GtkWidget *widget, const char *name);
