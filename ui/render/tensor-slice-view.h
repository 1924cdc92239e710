/* The view of a node's tensor in the Feature Maps pane: a slice, with optionally sorted channels. */
#pragma once

#include "engine/debugger/tensor-slice.h"
#include "engine/explain/activation-statistics.h"
#include "ui/render/diagram.h"

typedef struct
{
  TwTensorSlice slice;
  TwTensorGridLayout layout;
  TwTensorGrid grid;
  TwHeatmap *heatmap; /* NULL while the node has no value */
  GError *error;      /* why slicing failed, in which case the full tensor is shown */

  /* private */
  bool is_full_tensor;
  GArray *channel_scores; /* in the order of the planes, when sorted */
  bool has_dataset_statistics;
} TwTensorSliceView;

/* With statistics, feature maps are sorted by activity, and dead channels are flagged. */
[[nodiscard]] TwTensorSliceView *tw_tensor_slice_view_new (const TwDiagram *diagram, const TwDiagramNode *diagram_node,
                                                           const char *slice, const TwActivationStatistics *statistics);
/* Returns a copy that another thread can paint. */
[[nodiscard]] TwTensorSliceView *tw_tensor_slice_view_copy (const TwTensorSliceView *slice_view);
void tw_tensor_slice_view_free (TwTensorSliceView *slice_view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwTensorSliceView, tw_tensor_slice_view_free)

/* Convert between indices of the view and of the node's tensor. -1 is preserved, and is returned for an element that
 * is not shown. */
int64_t tw_tensor_slice_view_to_tensor (const TwTensorSliceView *slice_view, int64_t index);
int64_t tw_tensor_slice_view_from_tensor (const TwTensorSliceView *slice_view, int64_t index);

void tw_paint_tensor_slice_view (const TwPainter *painter, const TwDiagram *diagram, const TwDiagramNode *diagram_node,
                                 const TwTensorSliceView *slice_view, const TwTiling *tiling, double caption_size);

/* "conv1 · 6 maps of 28×28". Free with g_free(). */
char *tw_tensor_slice_view_describe (const TwTensorSliceView *slice_view, const TwDiagramNode *diagram_node);

/* Exports the view as a slide. The node must have a value. */
[[nodiscard]] bool tw_export_tensor_slice_view (const char *path, const TwDiagram *diagram,
                                                const TwDiagramNode *diagram_node, const TwTensorSliceView *slice_view,
                                                GError **error);
