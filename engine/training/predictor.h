/* Running a classifier on one image at a time. */
#pragma once

#include "engine/datasets/preprocessing.h"
#include "engine/lowering/lower.h"
#include "engine/lowering/prediction.h"
#include "engine/runtime/session.h"

/* Preprocesses image, runs the session of the lowering's graph on it, and returns the value of the signature's output
 * for the functions of prediction.h, with sample_index 0. Fails unless the model is a classifier. */
[[nodiscard]] TwTensor *tw_predictor_compute_scores (const TwLowering *lowering, TwSession *session,
                                                     const TwPreprocessing *preprocessing, const TwTensor *image,
                                                     GError **error);
