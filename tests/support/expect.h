/* Assertions about tensors and errors. */
#pragma once

#include "engine/core/tensor.h"

/* Parses a tensor literal, and asserts that it is valid. */
TwTensor *parse_tensor_literal (const char *text, TwDType dtype);

/* Asserts that tensor has the shape of the literal expected, and its values within a relative tolerance of 1e-5. */
void expect_tensor (const TwTensor *tensor, const char *expected);

/* Asserts equal shapes, and values that differ by at most tolerance × (1 + |expected|). NaN equals NaN. */
void expect_close (const TwTensor *tensor, const TwTensor *expected, double tolerance);

/* Asserts that *error has code and a message that contains substring, then clears it. */
void expect_error (GError **error, TwErrorCode code, const char *substring);

/* The index of the largest value in the first row of scores. */
int64_t find_argmax (const TwTensor *scores);
