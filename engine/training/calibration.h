/* Choosing an imported model's preprocessing and class mapping by its accuracy on a few labeled samples. Any thread may
 * call these functions. */
#pragma once

#include "engine/datasets/dataset.h"
#include "engine/lowering/lower.h"
#include "engine/runtime/session.h"

/* Whether the model is an imported classifier whose document does not determine the preprocessing or the class
 * mapping. */
bool tw_calibration_is_needed (const TwLowering *lowering, const TwDataset *dataset);

/* Returns a copy of the lowering's document with the choices that are significantly more accurate. A setting without
 * a significant result remains unset. config and cancellable may be NULL. */
[[nodiscard]] TwDocument *tw_calibration_run (const TwLowering *lowering, GHashTable *variables,
                                              const TwDataset *dataset, const TwSessionConfig *config,
                                              GCancellable *cancellable, GError **error);
