/* The Why This Value figure: an illustration of an element's computation, with its derivation below. */
#pragma once

#include "engine/explain/window-patch.h"
#include "ui/render/explanation/derivation.h"
#include "ui/render/tensor-grid.h"

/* The nominal figure size. In an area of another size, a figure is scaled uniformly, and then laid out in the
 * remaining space. */
constexpr int TW_FIGURE_WIDTH = 790;
constexpr int TW_FIGURE_HEIGHT = 160;

typedef enum
{
  TW_HIT_NONE,
  TW_HIT_OPERAND,  /* an operand, one step back in the computation */
  TW_HIT_NEIGHBOR, /* another element of the same tensor */
  TW_HIT_SLICE,    /* selects another input channel or sample */
} TwFigureHitKind;

/* The result of a hit test on the figure. */
typedef struct
{
  TwFigureHitKind kind;
  TwElementValue operand;
  int64_t slice;
  TwRect rect;
} TwFigureHit;

typedef struct
{
  TwValueTrace *trace;
  TwDerivation derivation;

  int64_t slice, n_slices; /* see window-patch.h; 0 unless the trace has slices */
  bool is_sliding;         /* the output map is drawn only up to the explained element */
  TwFigureHit hovered;

  /* private */
  const TwPainter *painter; /* set only during painting */
  GArray *hit_regions;
  TwViewport viewport;
} TwExplanationFigure;

/* Returns NULL if the element has no trace: see tw_trace_new(). */
[[nodiscard]] TwExplanationFigure *tw_figure_new (const TwSnapshot *snapshot, TwElementRef element);
void tw_figure_free (TwExplanationFigure *figure);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwExplanationFigure, tw_figure_free)

void tw_paint_figure (const TwPainter *painter, TwExplanationFigure *figure, TwRect area);

/* Both use the regions of the last paint. The second returns an empty rectangle if element was not drawn as an
 * operand. */
TwFigureHit tw_figure_pick (const TwExplanationFigure *figure, TwPoint point);
TwRect tw_figure_find_operand (const TwExplanationFigure *figure, TwElementRef element);

/* Returns the operand that contributes most to the value. Its tensor is NULL if there is none. */
TwElementValue tw_figure_get_dominant_operand (const TwExplanationFigure *figure);

/* Returns the plane layout of the explained tensor, as the figure shows it. */
TwTensorGrid tw_figure_get_tensor_grid (const TwExplanationFigure *figure);
