/* Assertions for the tests of the public API. */
#include "checks.h"

#include <string.h>

TwScope *
with_new_session (const char *options)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwSession) session = tw_session_new (NULL, options, &error);

  g_assert_no_error (error);
  return tw_with_session (session);
}

void
run_effect (TwOutput effect)
{
  g_autoptr (GError) error = NULL;

  tw_run (effect, TW_NO_FEEDS, &error);
  g_assert_no_error (error);
}

void
expect_values (const TwTensor *tensor, const char *expected)
{
  g_autoptr (TwTensor) expected_tensor = tw_tensor_parse (expected, tw_tensor_get_dtype (tensor), NULL);
  const TwShape shape = tw_tensor_get_shape (tensor);
  const TwShape expected_shape = tw_tensor_get_shape (expected_tensor);

  g_assert_cmpmem (shape.dims, shape.rank * sizeof (int64_t), expected_shape.dims,
                   expected_shape.rank * sizeof (int64_t));
  for (int64_t i = 0; i < tw_tensor_get_size (tensor); i++)
    if (tw_tensor_get_dtype (tensor) == TW_STRING)
      g_assert_cmpstr (((char *const *) tw_tensor_get_data (tensor))[i], ==,
                       ((char *const *) tw_tensor_get_data (expected_tensor))[i]);
    else
      g_assert_cmpfloat_with_epsilon (tw_tensor_get_real (tensor, i), tw_tensor_get_real (expected_tensor, i), 1e-6);
}

void
expect_eval (TwOutput tensor, TwFeeds feeds, const char *expected)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) value = tw_eval (tensor, feeds, &error);

  g_assert_no_error (error);
  expect_values (value, expected);
}

void
expect_name (TwOutput output, const char *expected)
{
  g_autofree char *name = tw_output_name (output);

  g_assert_cmpstr (name, ==, expected);
}

void
expect_failure (GError **error, TwErrorCode code, const char *expected_text)
{
  g_assert_error (*error, TW_ERROR, (int) code);
  if (strstr ((*error)->message, expected_text) == NULL)
    g_error ("“%s” is not in “%s”", expected_text, (*error)->message);
  g_clear_error (error);
}

void
expect_building_error (TwErrorCode code, const char *expected_text)
{
  GError *error = NULL;

  g_assert_false (tw_check (&error));
  expect_failure (&error, code, expected_text);
}

void
expect_run_error (TwOutput fetch, TwErrorCode code, const char *expected_text)
{
  GError *error = NULL;

  g_assert_true (tw_check (NULL));
  g_assert_false (tw_run (fetch, TW_NO_FEEDS, &error));
  expect_failure (&error, code, expected_text);
}

static void
run_test (gconstpointer test)
{
  g_autoptr (GError) error = NULL;

  ((GTestFunc) test) ();
  tw_check (&error);
  g_assert_no_error (error);
  tw_reset_default_graph ();
}

void
add_test (const char *path, GTestFunc test)
{
  g_test_add_data_func (path, (gconstpointer) test, run_test);
}
