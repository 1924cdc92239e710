/* Softmax in float32, with one exponential for each class. */
#pragma once

#include <stdint.h>

/* Returns the cross-entropy for label, −log(probabilities[label]), even if that probability underflows. */
double tw_cpu_softmax (int64_t class_count, const float *logits, int64_t label, float *probabilities);
