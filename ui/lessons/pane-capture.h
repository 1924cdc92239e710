/* Paints the contents of a lower pane, without controls and hints, for a PDF handout. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

/* Scales the figure to fit area, in the window's current style. pane must be mapped. */
void tw_paint_pane_figure (const TwPainter *painter, GtkWidget *pane, TwRect area);

/* The widgets that make up the figure. The array does not own them. */
GPtrArray *tw_pane_list_figures (GtkWidget *pane);
