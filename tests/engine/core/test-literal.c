/* Tests for tensor literals, keyword text and exact number round trips. */
#include "engine/core/keyword-arguments.h"
#include "engine/core/tensor-literal.h"
#include "tests/support/expect.h"

static void
test_dtype_inference (void)
{
  static const struct
  {
    const char *text;
    TwDType dtype;
  } cases[] = {
    { "[1, 2]", TW_INT32 }, { "[1.0, 2]", TW_FLOAT32 },     { "[1, 4000000000]", TW_INT64 }, { "true", TW_BOOL },
    { "[]", TW_FLOAT32 },   { "[\"NaN\", 1]", TW_FLOAT32 }, { "[\"张量\"]", TW_STRING },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (TwTensor) tensor = parse_tensor_literal (cases[i].text, TW_DTYPE_UNKNOWN);

      g_assert_cmpint (tensor->dtype, ==, cases[i].dtype);
    }
}

static void
test_invalid_literal_errors (void)
{
  static const struct
  {
    const char *text;
    TwDType dtype;
    const char *expected_text;
  } cases[] = {
    { "[1.5]", TW_INT32, "cannot hold the value 1.5" },
    { "300", TW_UINT8, "cannot hold the value 300" },
    { "[[1, 2], [3]]", TW_FLOAT32, "ragged" },
    { "[1, [2]]", TW_FLOAT32, "ragged" },
    { "[[[[[[[[[1]]]]]]]]]", TW_FLOAT32, "rank 8" },
    { "[1, 2", TW_FLOAT32, "column 5" },
    { "{\"dtype\": \"int32\", \"shape\": [3], \"values\": [1]}", TW_DTYPE_UNKNOWN, "does not match" },
  };
  g_autoptr (GError) error = NULL;

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_assert_null (tw_tensor_parse (cases[i].text, cases[i].dtype, &error));
      expect_error (&error, TW_ERROR_INVALID_ARGUMENT, cases[i].expected_text);
    }
}

static void
test_json_round_trip (void)
{
  for (TwDType dtype = TW_FLOAT32; dtype <= TW_FLOAT64; dtype++)
    {
      g_autoptr (TwTensor) tensor = parse_tensor_literal (
          "[0.3, 1e-8, 0.1234567890123456789, 16777217, \"-Infinity\", \"NaN\", 3e38, -0.0]", dtype);
      g_autoptr (json_t) json = tw_tensor_to_json (tensor);
      g_autofree char *text = tw_json_dump (json, 0);
      g_autoptr (TwTensor) parsed = parse_tensor_literal (text, TW_DTYPE_UNKNOWN);

      g_assert_true (tw_tensor_equal (tensor, parsed));
    }
}

static void
test_compact_formatting (void)
{
  g_autoptr (TwTensor) matrix = parse_tensor_literal ("[[0.3, 1], [\"NaN\", -2.5]]", TW_FLOAT32);
  g_autoptr (TwTensor) row = tw_tensor_new_zeros (TW_INT32, TW_SHAPE (1000), NULL);
  g_autofree char *matrix_text = tw_tensor_to_string (matrix);
  g_autofree char *row_text = tw_tensor_to_string (row);

  g_assert_cmpstr (matrix_text, ==, "[[0.3, 1.0],\n [NaN, -2.5]]");
  g_assert_cmpstr (row_text, ==, "[0, 0, 0, …, 0, 0, 0]");
}

static void
test_keywords (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (json_t) json =
      tw_keywords_parse ("a=1 b=[1, 2], c=SAME d=true e=float32 x=int64[1,2]:[3,4] f=-0.5", &error);
  g_autofree char *text = tw_json_dump (json, JSON_COMPACT);

  g_assert_cmpstr (text, ==,
                   "{\"a\":1,\"b\":[1,2],\"c\":\"SAME\",\"d\":true,\"e\":\"float32\","
                   "\"x\":{\"dtype\":\"int64\",\"shape\":[1,2],\"values\":[3,4]},\"f\":-0.5}");
  g_assert_null (tw_keywords_parse ("a=1 padding", &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "“padding”");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/literal/dtype-inference", test_dtype_inference);
  g_test_add_func ("/literal/invalid-literal-errors", test_invalid_literal_errors);
  g_test_add_func ("/literal/json-round-trip", test_json_round_trip);
  g_test_add_func ("/literal/compact-formatting", test_compact_formatting);
  g_test_add_func ("/literal/keywords", test_keywords);
  return g_test_run ();
}
