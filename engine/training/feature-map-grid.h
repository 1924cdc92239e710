/* Tiles one sample's feature maps into an image with one pixel per element. */
#pragma once

#include "engine/core/tensor.h"

/* feature_maps is a nonempty channels-last batch, of which the first sample is drawn. The result is uint8 of height
 * × width × 3: white for zero, red for negative and blue for positive, on one scale for all channels. Only the first
 * 64 channels are shown, and feature maps with a side above 64 are subsampled. */
[[nodiscard]] TwTensor *tw_feature_map_grid_new (const TwTensor *feature_maps, GError **error);
