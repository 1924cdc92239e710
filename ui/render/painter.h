/* Drawing primitives on cairo and Pango. A painter needs neither GTK nor a display, so the window, exported files
 * and tests share the same drawing code. */
#pragma once

#include "engine/core/number-text.h"
#include "engine/lowering/cost.h"
#include "ui/render/geometry.h"
#include "ui/render/theme.h"

#include <cairo.h>

typedef struct
{
  cairo_t *cr;
  const TwTheme *theme;
} TwPainter;

typedef enum
{
  TW_ALIGN_START,
  TW_ALIGN_CENTER,
  TW_ALIGN_END,
} TwAlign;

typedef struct
{
  double size; /* in the drawing's units */
  TwColor color;
  TwAlign align;
  bool bold;
  double width; /* longer text is ellipsized, or wrapped if lines > 1; 0 for no limit */
  int lines;    /* the maximum per paragraph */
} TwTextStyle;

/* Sets the font family for all subsequent text. */
void tw_paint_set_font (const char *family);

/* Draws plain text, never markup. y is the vertical center of the first line. Returns the text's size. */
TwPoint tw_paint_text (const TwPainter *painter, const char *text, double x, double y, TwTextStyle style);
TwPoint tw_measure_text (const char *text, TwTextStyle style);

void tw_paint_set_color (const TwPainter *painter, TwColor color, double alpha);
void tw_paint_box (const TwPainter *painter, TwRect rect, double radius, TwColor color);
void tw_paint_outline (const TwPainter *painter, TwRect rect, double radius, TwColor color, double width);
/* Only appends the path, without filling or stroking it. */
void tw_paint_rounded_path (const TwPainter *painter, TwRect rect, double radius);

/* Returns the number of device pixels per drawing unit. */
double tw_painter_get_zoom (const TwPainter *painter);
/* Returns the clip extents in drawing coordinates. */
TwRect tw_painter_get_visible_rect (const TwPainter *painter);
void tw_painter_apply_viewport (const TwPainter *painter, const TwViewport *viewport);

/* Formats value with about digits significant digits, a Unicode minus sign, and no trailing zeros. */
TwNumberText tw_format_number (double value, int digits);
/* "156 parameters", the separator, and "117,600 multiply-adds". Free with g_free(). */
char *tw_format_cost (TwCost cost, const char *separator);
