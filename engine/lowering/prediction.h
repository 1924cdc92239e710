/* Class probabilities and predictions from the values of a classifier's output. */
#pragma once

#include "engine/lowering/signature.h"

typedef struct
{
  int64_t index; /* of the class */
  double probability;
} TwPrediction;

/* In each of these, the signature is a classifier's and scores is the value of its output for a batch. */

/* The number of samples in scores, or -1 if its size is no multiple of the signature's score_count. */
int64_t tw_prediction_count_samples (const TwSignature *signature, const TwTensor *scores);

/* Writes class_count probabilities for the sample at sample_index. */
void tw_prediction_compute_probabilities (const TwSignature *signature, const TwTensor *scores, int64_t sample_index,
                                          double *probabilities);

/* The index of the most probable class, and the first of equal ones. */
int64_t tw_prediction_find_class (const TwSignature *signature, const TwTensor *scores, int64_t sample_index);

/* The MIN (count, class_count) most probable classes as TwPrediction, most probable first. */
[[nodiscard]] GArray *tw_prediction_list_top (const TwSignature *signature, const TwTensor *scores,
                                              int64_t sample_index, int64_t count);

/* {"index", "label", "probability"}, with the document's name for the class. */
[[nodiscard]] json_t *tw_prediction_to_json (TwPrediction prediction, const TwDocument *document);
