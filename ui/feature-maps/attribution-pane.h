/* The Attribution view (Grad-CAM and saliency for a class) and the Top Activations view (for a channel) of the
 * Feature Maps tab. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_ATTRIBUTION_PANE (tw_attribution_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwAttributionPane, tw_attribution_pane, TW, ATTRIBUTION_PANE, GtkWidget)

/* Returns the input patch of a top activation, in widget coordinates. rank 0 is the largest activation. */
TwRect tw_attribution_pane_get_patch_rect (TwAttributionPane *self, int rank);

/* Returns the analysis that the pane draws, or NULL if a message or the feature maps are shown instead. */
[[nodiscard]] const TwAnalysisJob *tw_attribution_pane_get_shown_analysis (const TwWorkspace *workspace);
/* Returns the index of the channel that the pane draws. analysis must have activation statistics. */
[[nodiscard]] int64_t tw_attribution_pane_get_channel_index (const TwWorkspace *workspace,
                                                             const TwAnalysisJob *analysis);
