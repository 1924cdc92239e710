/* Slices of tensors, and their values as text. */
#include "engine/core/tensor-elements.h"
#include "engine/debugger/tensor-slice.h"
#include "tests/support/expect.h"

/* Each element equals its index. */
static TwTensor *
create_iota (TwShape shape)
{
  TwTensor *tensor = tw_tensor_new (TW_INT32, shape, NULL);

  for (int64_t i = 0; i < tensor->size; i++)
    tw_tensor_set_integer (tensor, i, i);
  return tensor;
}

static void
expect_slice (TwShape shape, const char *text, const char *expected)
{
  g_autoptr (TwTensor) tensor = create_iota (shape);
  TwTensorSlice slice;
  int64_t selected_count = 0;

  g_assert_true (tw_slice_parse (text, &shape, &slice, NULL));

  g_autoptr (TwTensor) sliced = tw_slice_extract (&slice, tensor, NULL);
  expect_tensor (sliced, expected);
  for (int64_t i = 0; i < sliced->size; i++)
    g_assert_cmpint (tw_slice_from_tensor_index (&slice, tw_tensor_get_integer (sliced, i)), ==, i);
  for (int64_t i = 0; i < tensor->size; i++)
    selected_count += tw_slice_from_tensor_index (&slice, i) >= 0;
  g_assert_cmpint (selected_count, ==, sliced->size);
}

static void
test_forms (void)
{
  expect_slice (TW_SHAPE (2, 3), "", "[[0,1,2],[3,4,5]]");
  expect_slice (TW_SHAPE (2, 3), "1", "[3,4,5]");
  expect_slice (TW_SHAPE (2, 3), "[-1, -1]", "5");
  expect_slice (TW_SHAPE (2, 3), ":, ::2,", "[[0,2],[3,5]]");
  expect_slice (TW_SHAPE (2, 3), "［０：１，１：９９］", "[[1,2]]");
  expect_slice (TW_SHAPE (2, 2, 2, 2, 2, 2, 2, 2), "1, 0, 0, 0, 0, ..., 1", "[[129,131],[133,135]]");
  expect_slice (TW_SHAPE_SCALAR, "...", "0");
}

static void
expect_parse_error (const char *text, TwErrorCode code, const char *message)
{
  GError *error = NULL;
  TwTensorSlice slice;

  g_assert_false (tw_slice_parse (text, &TW_SHAPE (2, 3), &slice, &error));
  expect_error (&error, code, message);
}

static void
test_errors (void)
{
  expect_parse_error ("0, 3", TW_ERROR_OUT_OF_RANGE, "index 3 is out of range");
  expect_parse_error ("0, 0, 0", TW_ERROR_INVALID_ARGUMENT, "more axes");
  expect_parse_error (", 1", TW_ERROR_INVALID_ARGUMENT, "is not an index");
  expect_parse_error ("::0", TW_ERROR_INVALID_ARGUMENT, "“::0”");
  expect_parse_error ("..., ...", TW_ERROR_INVALID_ARGUMENT, "“...”");
  expect_parse_error ("1:1", TW_ERROR_OUT_OF_RANGE, "selects no elements");
}

static void
test_lists (void)
{
  g_autoptr (TwTensor) numbers = create_iota (TW_SHAPE (2, 2, 2));
  g_autofree char *text = tw_tensor_format_nested_lists (numbers, NULL);

  g_assert_cmpstr (text, ==, "[[[0, 1],\n  [2, 3]],\n [[4, 5],\n  [6, 7]]]");
  for (const char *const *literal = (const char *const[]) { "[0.1, 1e-30]", "[\"=1\", \"a\\\"]\"]", "2.5", NULL };
       *literal != NULL; literal++)
    {
      g_autoptr (TwTensor) tensor = parse_tensor_literal (*literal, TW_DTYPE_UNKNOWN);
      g_autofree char *lists = tw_tensor_format_nested_lists (tensor, NULL);
      g_autoptr (TwTensor) parsed = parse_tensor_literal (lists, tensor->dtype);

      g_assert_true (tw_tensor_equal (parsed, tensor));
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/slice/forms", test_forms);
  g_test_add_func ("/slice/errors", test_errors);
  g_test_add_func ("/slice/lists", test_lists);
  return g_test_run ();
}
