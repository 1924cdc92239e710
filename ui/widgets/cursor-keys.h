/* Keyboard access for custom-drawn widgets: the arrow keys move a cursor, and Enter acts as a click. */
#pragma once

#include "ui/render/tensor-grid.h"

#include <gtk/gtk.h>

typedef struct
{
  void (*move) (gpointer data, TwGridPosition offset); /* by a row or a column, or with Shift by a plane */
  void (*activate) (gpointer data);                    /* may be NULL */
} TwCursorKeys;

/* Also makes widget focusable, and redraws it when its focus changes. keys must outlive widget. */
void tw_widget_add_cursor_keys (GtkWidget *widget, const TwCursorKeys *keys, gpointer data);

/* Sets the accessible description of the cursor position, for screen readers. */
void tw_widget_set_cursor_description (GtkWidget *widget, const char *description);
