/* Assertions about tensors and errors. */
#include "tests/support/expect.h"

#include "engine/core/tensor-elements.h"

#include <complex.h>
#include <math.h>

TwTensor *
parse_tensor_literal (const char *text, TwDType dtype)
{
  g_autoptr (GError) error = NULL;
  TwTensor *tensor = tw_tensor_parse (text, dtype, &error);

  g_assert_no_error (error);
  return tensor;
}

static bool
is_close (const TwTensor *tensor, const TwTensor *expected, int64_t index, double tolerance)
{
  if (expected->dtype == TW_STRING)
    return g_str_equal (tw_tensor_get_string (tensor, index), tw_tensor_get_string (expected, index));
  if (tw_dtype_promote (expected->dtype) == TW_INT64 && tensor->dtype == expected->dtype)
    return tw_tensor_get_integer (tensor, index) == tw_tensor_get_integer (expected, index);

  const TwComplex actual_value = tw_tensor_get_complex (tensor, index);
  const TwComplex expected_value = tw_tensor_get_complex (expected, index);
  if (!isfinite (creal (expected_value)))
    return actual_value == expected_value || (isnan (creal (actual_value)) && isnan (creal (expected_value)));
  return cabs (actual_value - expected_value) <= tolerance * (1 + cabs (expected_value));
}

void
expect_close (const TwTensor *tensor, const TwTensor *expected, double tolerance)
{
  g_assert_nonnull (tensor);

  const TwShapeText actual_shape = tw_shape_format (&tensor->shape);
  const TwShapeText expected_shape = tw_shape_format (&expected->shape);
  g_assert_cmpstr (actual_shape.text, ==, expected_shape.text);
  for (int64_t i = 0; i < expected->size; i++)
    if (!is_close (tensor, expected, i, tolerance))
      g_error ("element %" G_GINT64_FORMAT " differs: got\n%s\nexpected\n%s", i, tw_tensor_to_string (tensor),
               tw_tensor_to_string (expected));
}

void
expect_tensor (const TwTensor *tensor, const char *expected)
{
  g_assert_nonnull (tensor);

  g_autoptr (TwTensor) expected_tensor = parse_tensor_literal (expected, tensor->dtype);
  expect_close (tensor, expected_tensor, 1e-5);
}

void
expect_error (GError **error, TwErrorCode code, const char *substring)
{
  g_assert_error (*error, TW_ERROR, (int) code);
  if (strstr ((*error)->message, substring) == NULL)
    g_error ("“%s” is missing from the message: %s", substring, (*error)->message);
  g_clear_error (error);
}

int64_t
find_argmax (const TwTensor *scores)
{
  int64_t argmax = 0;

  for (int64_t i = 1; i < tw_shape_dim (&scores->shape, -1); i++)
    if (tw_tensor_get_real (scores, i) > tw_tensor_get_real (scores, argmax))
      argmax = i;
  return argmax;
}
