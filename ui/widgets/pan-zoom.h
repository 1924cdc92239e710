/* Pan and zoom gestures for all drawing widgets. The wheel, Ctrl with two-finger scrolling, or a pinch zooms at the
 * pointer; two-finger scrolling, the middle button, or Space with the primary button pans. */
#pragma once

#include "ui/widgets/painter-widget.h"

typedef struct
{
  TwViewport viewport;
  double min_zoom, max_zoom;
  bool is_user_adjusted; /* the user has panned or zoomed, which disables automatic fitting */
  bool is_space_pressed;
  TwPoint pointer;
  bool has_pointer;

  /* private */
  GtkWidget *widget;
  TwViewport gesture_start_viewport;
} TwPanZoom;

/* pan_zoom must be embedded in widget, which is reallocated and redrawn whenever the viewport changes. */
void tw_pan_zoom_attach (TwPanZoom *pan_zoom, GtkWidget *widget, double min_zoom, double max_zoom);

void tw_pan_zoom_set_viewport (TwPanZoom *pan_zoom, TwViewport viewport);
/* Zooms by factor around point, in widget coordinates. */
void tw_pan_zoom_zoom_at (TwPanZoom *pan_zoom, TwPoint point, double factor);
/* Pans by the minimum distance that makes region, in drawing coordinates, visible. */
void tw_pan_zoom_reveal (TwPanZoom *pan_zoom, TwRect region);
