/* Classic image-processing kernels that can override a learned filter. */
#pragma once

#include "engine/debugger/debug-config.h"

typedef struct
{
  const char *name;  /* NULL ends the table */
  const char *title; /* marked with N_() */
  double weights[3][3];
  double divisor;
} TwFilterPreset;

extern const TwFilterPreset tw_filter_presets[];

/* NULL if there is none. */
const TwFilterPreset *tw_filter_preset_find (const char *name);

/* The convolution node that path names, contains or supplies the filter of. NULL if there is none. */
const TwNode *tw_find_convolution (const TwLowering *lowering, const char *path);

/* Overrides the filter of the convolution's output channel at channel_index. The preset is centered in a larger
 * window, and divided evenly among the input channels. */
[[nodiscard]] bool tw_debug_config_add_filter_preset (TwDebugConfig *debug_config, const TwNode *convolution,
                                                      int64_t channel_index, const TwFilterPreset *preset,
                                                      GError **error);
