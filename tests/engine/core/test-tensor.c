/* Tests for shapes, copy on write, views and the memory budget. */
#include "engine/core/memory.h"
#include "engine/core/tensor-elements.h"
#include "tests/support/expect.h"

static void
test_broadcast_partial_shapes (void)
{
  TwShape result;

  g_assert_true (tw_shape_broadcast (&TW_SHAPE (TW_UNKNOWN, 1, 3), &TW_SHAPE (5, TW_UNKNOWN), &result));
  g_assert_true (tw_shape_equal (&result, &TW_SHAPE (TW_UNKNOWN, 5, 3)));
  g_assert_false (tw_shape_broadcast (&TW_SHAPE (2), &TW_SHAPE (3), &result));
  g_assert_cmpint (tw_shape_broadcast_index (&TW_SHAPE (2, 1), &TW_SHAPE (4, 2, 3), 10), ==, 1);
}

static void
test_copy_on_write (void)
{
  g_autoptr (TwTensor) original = parse_tensor_literal ("[1, 2]", TW_INT32);
  g_autoptr (TwTensor) variable = tw_tensor_ref (original);

  g_assert_true (tw_tensor_make_writable (&variable, NULL));
  tw_tensor_set_integer (variable, 0, 9);
  expect_tensor (original, "[1, 2]");

  const TwTensor *const unshared = variable;
  g_assert_true (tw_tensor_make_writable (&variable, NULL));
  g_assert_true (variable == unshared);
}

static void
test_view_outlives_its_base (void)
{
  TwTensor *base = parse_tensor_literal ("[\"a\", \"b\", \"c\"]", TW_STRING);
  g_autoptr (TwTensor) view = tw_tensor_new_view (base, 1, TW_SHAPE (2, 1));

  tw_tensor_unref (base);
  expect_tensor (view, "[[\"b\"], [\"c\"]]");
}

static void
test_cast_truncates_and_wraps (void)
{
  g_autoptr (TwTensor) reals = parse_tensor_literal ("[1.9, -1.9, 200]", TW_FLOAT32);
  g_autoptr (TwTensor) bytes = tw_tensor_cast (reals, TW_INT8, NULL);

  expect_tensor (bytes, "[1, -1, -56]");
}

static void
test_budget (void)
{
  g_autoptr (GError) error = NULL;

  tw_memory_set_budget (1000);
  TwTensor *first = tw_tensor_new (TW_FLOAT32, TW_SHAPE (200), &error);
  g_assert_no_error (error);
  g_assert_null (tw_tensor_new (TW_FLOAT32, TW_SHAPE (200), &error));
  expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "memory limit");
  tw_tensor_unref (first);
  g_assert_cmpuint (tw_memory_get_used (), ==, 0);
  tw_memory_set_budget (0);

  g_assert_null (tw_tensor_new (TW_FLOAT32, TW_SHAPE (INT64_C (1) << 40, INT64_C (1) << 40), &error));
  expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "exceeds the maximum");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/tensor/broadcast-partial-shapes", test_broadcast_partial_shapes);
  g_test_add_func ("/tensor/copy-on-write", test_copy_on_write);
  g_test_add_func ("/tensor/view-outlives-its-base", test_view_outlives_its_base);
  g_test_add_func ("/tensor/cast-truncates-and-wraps", test_cast_truncates_and_wraps);
  g_test_add_func ("/tensor/budget", test_budget);
  return g_test_run ();
}
