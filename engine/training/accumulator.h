/* Gradient accumulation, for a network that cannot take a whole batch in one run: see batch-limit.h.
 *
 * The batch is split into micro-batches. Each run adds its weighted loss and gradients to the sums of the runs before
 * it, which are fed to it. The last run also applies the updates, so the step equals one on the whole batch, and no
 * state is kept between steps. */
#pragma once

#include "engine/graph/optimizer.h"
#include "engine/lowering/run-spec.h"

typedef struct TwAccumulator TwAccumulator;

/* Adds the nodes that sum up loss. Errors are left in builder. */
[[nodiscard]] TwAccumulator *tw_accumulator_new (TwBuilder *builder, TwOutput loss);
void tw_accumulator_free (TwAccumulator *accumulator);

/* The mean loss of the whole batch, in the last run. */
TwOutput tw_accumulator_get_loss (const TwAccumulator *accumulator);

/* As tw_build_optimizer() for all trainable variables, with the summed gradients. */
TwOutput tw_accumulator_build_optimizer (TwAccumulator *accumulator, TwBuilder *builder,
                                         const TwOptimizerSettings *settings, GArray **updates);

/* Feeds fraction, the micro-batch's fraction of the samples, and sums, which is empty for the first micro-batch. */
[[nodiscard]] bool tw_accumulator_add_feeds (const TwAccumulator *accumulator, TwRunSpec *run_spec, double fraction,
                                             const GPtrArray *sums, GError **error);

/* Runs a micro-batch other than the last, with the feeds of run_spec. Returns the new sums (TwTensor), of which the
 * first is the loss, and sets *value to that of output. */
[[nodiscard]] GPtrArray *tw_accumulator_run (const TwAccumulator *accumulator, TwSession *session,
                                             const TwRunSpec *run_spec, TwOutput output, TwTensor **value,
                                             GError **error);
