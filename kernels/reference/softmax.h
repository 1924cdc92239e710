/* Reference kernels for the softmax and cross-entropy of one row of logits. */
#pragma once

#include <stdint.h>

void tw_reference_softmax (int64_t class_count, const double *logits, double *probabilities);
void tw_reference_log_softmax (int64_t class_count, const double *logits, double *log_probabilities);

/* Both return the loss, and also store its gradient in d_logits, which costs almost nothing extra. */
double tw_reference_cross_entropy (int64_t class_count, const double *logits, const double *labels, double *d_logits);
double tw_reference_sparse_cross_entropy (int64_t class_count, const double *logits, int64_t label, double *d_logits);
