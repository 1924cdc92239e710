/* Points, rectangles, and the viewport transform from drawing to widget coordinates. */
#pragma once

#include "engine/core/rect.h"

#include <glib.h>

typedef struct
{
  double x, y;
} TwPoint;

static inline bool
tw_rect_contains (TwRect rect, TwPoint point)
{
  return point.x >= rect.x && point.x < rect.x + rect.width && point.y >= rect.y && point.y < rect.y + rect.height;
}

static inline bool
tw_rect_intersects (TwRect a, TwRect b)
{
  return a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height;
}

static inline TwRect
tw_rect_inflate (TwRect rect, double margin)
{
  return (TwRect) { rect.x - margin, rect.y - margin, rect.width + 2 * margin, rect.height + 2 * margin };
}

static inline TwRect
tw_rect_from_corners (TwPoint a, TwPoint b)
{
  return (TwRect) { MIN (a.x, b.x), MIN (a.y, b.y), ABS (a.x - b.x), ABS (a.y - b.y) };
}

static inline TwRect
tw_rect_union (TwRect a, TwRect b)
{
  return tw_rect_from_corners ((TwPoint) { MIN (a.x, b.x), MIN (a.y, b.y) },
                               (TwPoint) { MAX (a.x + a.width, b.x + b.width), MAX (a.y + a.height, b.y + b.height) });
}

static inline TwPoint
tw_rect_get_center (TwRect rect)
{
  return (TwPoint) { rect.x + rect.width / 2, rect.y + rect.height / 2 };
}

/* A point p of the drawing appears at origin + zoom × p. */
typedef struct
{
  TwPoint origin;
  double zoom;
} TwViewport;

static inline TwPoint
tw_viewport_to_drawing (const TwViewport *viewport, TwPoint point)
{
  return (TwPoint) { (point.x - viewport->origin.x) / viewport->zoom, (point.y - viewport->origin.y) / viewport->zoom };
}

static inline TwRect
tw_viewport_to_widget (const TwViewport *viewport, TwRect rect)
{
  return (TwRect) { viewport->origin.x + rect.x * viewport->zoom, viewport->origin.y + rect.y * viewport->zoom,
                    rect.width * viewport->zoom, rect.height * viewport->zoom };
}

/* Returns the viewport that centers region in area, at the largest zoom that fits and does not exceed max_zoom. */
static inline TwViewport
tw_viewport_fit (TwRect region, TwRect area, double max_zoom)
{
  const double zoom = MIN (max_zoom, MIN (MAX (area.width, 1) / region.width, MAX (area.height, 1) / region.height));

  return (TwViewport) { { tw_rect_get_center (area).x - tw_rect_get_center (region).x * zoom,
                          tw_rect_get_center (area).y - tw_rect_get_center (region).y * zoom },
                        zoom };
}
