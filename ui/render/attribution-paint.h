/* Draws attribution maps for a class (Grad-CAM and saliency), and the top activating patches of a channel. */
#pragma once

#include "engine/debugger/attribution.h"
#include "engine/explain/activation-statistics.h"
#include "ui/render/heatmap.h"

/* Draws Grad-CAM and saliency side by side, each overlaid on the input image and with a caption. */
void tw_paint_attribution (const TwPainter *painter, TwRect area, const TwAttribution *attribution,
                           const TwTensor *image, const char *class_name);

/* Draws one column per patch: the patch above its source sample. selected_rank may be -1. */
void tw_paint_top_patches (const TwPainter *painter, TwRect area, const TwChannelStatistics *channel,
                           int selected_rank);
TwRect tw_top_patch_get_column_rect (TwRect area, int rank);
