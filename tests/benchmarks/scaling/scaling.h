/* Measures how CPU time and memory scale with input size. Each benchmark runs in a separate process for each size,
 * and measures several operations in sequence. */
#pragma once

#include "engine/model/model.h"

/* Enclose one measured operation. */
void begin_measurement (void);
void end_measurement (const char *label);

/* networks.c. Both networks have about item_count items, and an "output" with ten classes. */

/* A chain of residual blocks, each with its own name scope. */
TwModel *make_deep_network (int item_count);
/* Parallel branches that end in one sum, each with a fed placeholder and a variable. */
TwModel *make_wide_network (int item_count);
/* One convolution, "conv", and a dense layer. */
TwModel *make_small_network (int channels);

/* engine.c */
void benchmark_deep_graph (int items);
void benchmark_wide_graph (int items);
void benchmark_samples (int count);
void benchmark_channels (int count);

/* window.c */
void benchmark_deep_window (int item_count);
void benchmark_wide_window (int item_count);
void benchmark_undo (int depth);
