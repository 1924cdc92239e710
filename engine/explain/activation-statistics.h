/* Per-channel activation statistics and top-activating patches of a tensor, from running the network on a dataset. */
#pragma once

#include "engine/datasets/dataset.h"
#include "engine/datasets/preprocessing.h"
#include "engine/lowering/lower.h"
#include "engine/runtime/session.h"

constexpr int TW_MAX_PATCHES = 9;

/* A channel's maximum activation in one sample. */
typedef struct
{
  int64_t sample;
  int64_t index; /* of the element, row-major */
  double value;
  TwTensor *image;                  /* as it was fed, in the shape 1 × height × width × channels */
  int64_t top, left, rows, columns; /* the element's receptive field in image */
} TwTopActivation;

typedef struct
{
  double mean_activation;                  /* the mean of max(x, 0) */
  int n_patches;                           /* 0 if it was never positive: the channel is dead */
  TwTopActivation patches[TW_MAX_PATCHES]; /* by descending value, each from a different sample */
} TwChannelStatistics;

/* Immutable, so any thread may read it. Channels are the last axis. */
typedef struct
{
  int64_t n_samples;
  int64_t n_channels;
  TwChannelStatistics *channels;
} TwActivationStatistics;

/* Uses the first 1,000 samples, or fewer if the network is so large that those would take minutes. */
[[nodiscard]] TwActivationStatistics *tw_activation_statistics_compute (const TwLowering *lowering, TwSession *session,
                                                                        TwOutput output, const TwSamples *samples,
                                                                        const TwPreprocessing *preprocessing,
                                                                        GCancellable *cancellable, GError **error);
/* For one already computed value. Its patches have no images. */
[[nodiscard]] TwActivationStatistics *tw_activation_statistics_new_for_value (const TwTensor *value);
void tw_activation_statistics_free (TwActivationStatistics *statistics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwActivationStatistics, tw_activation_statistics_free)
