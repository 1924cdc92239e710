/* Drawing helpers shared by the figures of all trace kinds. Private to this directory. */
#pragma once

#include "ui/render/explanation/figure.h"

constexpr int TW_CAPTION_HEIGHT = 17;
constexpr int TW_PANEL_GAP = 20;
constexpr int TW_DESCRIPTION_WIDTH = 240;
constexpr int TW_NUMBER_WIDTH = 28; /* the minimum cell width for drawing a number */

typedef struct
{
  void (*write) (TwDerivation *derivation);
  /* area excludes the last line of the derivation. */
  void (*paint) (TwExplanationFigure *figure, TwRect area);
} TwFigureVTable;

extern const TwFigureVTable tw_figure_softmax, tw_figure_convolution, tw_figure_unary, tw_figure_formula,
    tw_figure_kernel_gradient, tw_figure_copy, tw_figure_pool, tw_figure_max_pool_gradient, tw_figure_logit_gradient,
    tw_figure_activation_gradient, tw_figure_source, tw_figure_terms, tw_figure_update;

/* figure.c */

/* Draws the title and description on the right, and returns the remaining area. */
TwRect tw_figure_paint_description (TwExplanationFigure *figure, TwRect area);
/* Draws a derivation line, reducing the font size until it fits. */
void tw_figure_paint_line (TwExplanationFigure *figure, const GArray *line, TwRect area, TwAlign align);
/* The same for plain text, which is ellipsized only at the minimum readable size. */
void tw_figure_paint_label (TwExplanationFigure *figure, const char *text, TwRect area, TwTextStyle style);

/* Centers panels of these widths side by side in area, below the space for their captions. A width of 0 gives an
 * empty panel and no gap. */
void tw_figure_layout_panels (TwRect area, const double *widths, int count, TwRect *panels);
void tw_figure_paint_caption (TwExplanationFigure *figure, TwRect panel, const char *text);
/* Draws an operator such as "×" in the gap before panel. */
void tw_figure_paint_operator (TwExplanationFigure *figure, TwRect panel, const char *sign);

/* Adds a hit region in which rect is divided among the elements of patch. */
void tw_figure_add_patch_region (TwExplanationFigure *figure, TwRect rect, const TwPatch *patch, TwFigureHitKind kind);
void tw_figure_add_operand_region (TwExplanationFigure *figure, TwRect rect, TwElementValue operand);
void tw_figure_add_slice_region (TwExplanationFigure *figure, TwRect rect, int64_t slice);

/* grid.c */

typedef enum
{
  TW_GRID_VALUE,
  TW_GRID_PADDING,
  TW_GRID_EMPTY,
} TwGridElement;

/* A grid of values, which need not come from a tensor. */
typedef struct
{
  int64_t rows, columns;
  TwGridElement (*get) (const void *data, int64_t row, int64_t column, double *value);
  const void *data;
  TwColorScale scale;
  const char *padding_label; /* the value shown for a padding element; NULL for none */
} TwGrid;

TwColormap tw_figure_select_colormap (const TwExplanationFigure *figure, TwOutput output);
/* The grid borrows patch, and uses the color scale of the patch's entire map. */
TwGrid tw_figure_make_patch_grid (const TwExplanationFigure *figure, const TwPatch *patch);
TwColorScale tw_grid_compute_scale (const TwGrid *grid, TwColormap colormap);

/* Draws the numbers too, if they fit. caption may be NULL. */
void tw_figure_paint_grid (TwExplanationFigure *figure, TwRect rect, const TwGrid *grid, const char *caption);
/* Outlines operand on the grid of patch, if it is one of its elements. */
void tw_figure_outline_operand (TwExplanationFigure *figure, TwRect rect, const TwPatch *patch, TwElementValue operand,
                                TwColor color);
/* Returns the width of the patch's grid at height, with space for numbers unless it has too many columns. */
double tw_figure_measure_window (const TwPatch *patch, double height);

/* Returns operand as a 1×1 patch of the map that contains it. */
TwPatch tw_figure_locate_element (TwElementValue operand);
/* Returns the width of the patch's entire map at height. */
double tw_figure_measure_map (const TwPatch *patch, double height);
/* Draws the entire map below its name, with patch outlined. */
void tw_figure_paint_map (TwExplanationFigure *figure, TwRect panel, const TwPatch *patch, const char *caption);
/* The same for the explained element. */
void tw_figure_paint_subject (TwExplanationFigure *figure, TwRect panel);
double tw_figure_measure_subject (const TwExplanationFigure *figure, double height);

/* Draws one number in a box of the given color. */
void tw_figure_paint_chip (TwExplanationFigure *figure, TwRect rect, TwTextSpan span, TwColor color);

/* Functions shared between figure kinds. */

/* sum-of-terms.c: writes each term if there are few, and otherwise the largest ones and an aggregate of the rest. */
void tw_figure_write_terms (TwDerivation *derivation);
/* The same for a sum of products whose figure shows the terms: unless there are few, writes only their sum. */
void tw_figure_write_products (TwDerivation *derivation, int64_t channel_count);
/* convolution.c */
void tw_figure_paint_slices (TwExplanationFigure *figure, TwRect area);
/* unary-function.c: plots the trace's function with its evaluation point, and a tangent unless slope is NaN. */
void tw_figure_paint_curve (TwExplanationFigure *figure, TwRect panel, const TwValueTrace *trace, double slope);
