/* The array formats: safetensors, npy, npz and IDX. */
#include "engine/io/idx.h"
#include "engine/io/npy.h"
#include "engine/io/safetensors.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#include <math.h>

#define DATA(literal) (literal), sizeof (literal) - 1

static GHashTable *
create_tensors_of_each_dtype (void)
{
  GHashTable *tensors = tw_tensor_table_new ();

  for (TwDType dtype = TW_FLOAT32; dtype <= TW_UINT8; dtype++)
    g_hash_table_insert (tensors, g_strdup (tw_dtype_name (dtype)), parse_tensor_literal ("[[1, 2, 3]]", dtype));
  g_hash_table_insert (tensors, g_strdup ("卷积/kernel"), parse_tensor_literal ("0.1", TW_FLOAT32));
  g_hash_table_insert (tensors, g_strdup ("__metadata__"), parse_tensor_literal ("[7]", TW_INT32));
  g_hash_table_insert (tensors, g_strdup ("empty"), tw_tensor_new (TW_FLOAT32, TW_SHAPE (2, 0), NULL));
  g_hash_table_insert (tensors, g_strdup ("bool"), parse_tensor_literal ("[true, false]", TW_BOOL));
  g_hash_table_insert (tensors, g_strdup ("complex64"), parse_tensor_literal ("[[0.1, -2], [3, 4]]", TW_COMPLEX64));
  g_hash_table_insert (tensors, g_strdup ("complex128"), parse_tensor_literal ("[0.1, 1e-300]", TW_COMPLEX128));
  g_hash_table_insert (tensors, g_strdup ("string"), parse_tensor_literal ("[\"七\", \"\", \"NaN\"]", TW_STRING));
  return tensors;
}

static void
expect_round_trip (GBytes *(*serialize) (GHashTable *, GError **),
                   GHashTable *(*parse) (GBytes *, const char *, GError **) )
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GHashTable) tensors = create_tensors_of_each_dtype ();
  g_autoptr (GBytes) bytes = serialize (tensors, NULL);
  g_autoptr (GHashTable) parsed = parse (bytes, "weights", &error);
  g_autoptr (GList) names = g_hash_table_get_keys (tensors);

  g_assert_no_error (error);
  g_assert_cmpuint (g_hash_table_size (parsed), ==, g_hash_table_size (tensors));
  for (const GList *link = names; link != NULL; link = link->next)
    g_assert_true (
        tw_tensor_equal (g_hash_table_lookup (parsed, link->data), g_hash_table_lookup (tensors, link->data)));

  g_autoptr (GBytes) reserialized = serialize (parsed, NULL);
  g_assert_true (g_bytes_equal (reserialized, bytes));
  for (size_t size = 0; size < g_bytes_get_size (bytes); size += 7)
    {
      g_autoptr (GBytes) truncated = g_bytes_new (g_bytes_get_data (bytes, NULL), size);

      g_assert_null (parse (truncated, "weights", &error));
      g_assert_true (g_str_has_prefix (error->message, "weights: "));
      g_clear_error (&error);
    }
}

static void
test_safetensors_round_trip (void)
{
  expect_round_trip (tw_safetensors_serialize, tw_safetensors_parse);
}

static void
test_npz_round_trip (void)
{
  expect_round_trip (tw_npz_serialize, tw_npz_parse);
}

/* Concatenates prefix, the header's length in length_size bytes, header and data. */
static GBytes *
assemble_file (const char *prefix, size_t prefix_size, size_t length_size, const char *header, const char *data,
               size_t size)
{
  const uint64_t length = strlen (header);
  GString *file = g_string_new_len (prefix, prefix_size);

  g_string_append_len (file, (const char *) &length, length_size);
  g_string_append (file, header);
  g_string_append_len (file, data, size);
  return g_string_free_to_bytes (file);
}

static void
test_safetensors_layout (void)
{
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();
  g_autoptr (GBytes) expected = assemble_file (DATA (""), 8,
                                               "{\"b\":{\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[0,4]},"
                                               "\"a\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[4,5]}}       ",
                                               DATA ("\0\0\x80\x3f\x09"));

  g_hash_table_insert (tensors, g_strdup ("a"), parse_tensor_literal ("[9]", TW_UINT8));
  g_hash_table_insert (tensors, g_strdup ("b"), parse_tensor_literal ("1", TW_FLOAT32));
  g_autoptr (GBytes) bytes = tw_safetensors_serialize (tensors, NULL);
  g_assert_true (g_bytes_equal (bytes, expected));
}

static void
test_safetensors_promotes_float16 (void)
{
  g_autoptr (GBytes) bytes = assemble_file (DATA (""), 8,
                                            "{\"__metadata__\":{\"format\":\"pt\"},"
                                            "\"h\":{\"dtype\":\"F16\",\"shape\":[5],\"data_offsets\":[0,10]},"
                                            "\"b\":{\"dtype\":\"BF16\",\"shape\":[1],\"data_offsets\":[10,12]}}",
                                            DATA ("\x00\xc1\x01\x00\xff\x7b\x00\xfc\x00\x7e\xc0\x3f"));
  g_autoptr (GHashTable) tensors = tw_safetensors_parse (bytes, "a", NULL);
  const TwTensor *halves = g_hash_table_lookup (tensors, "h");

  expect_tensor (halves, "[-2.5, 0, 65504, \"-Infinity\", \"NaN\"]");
  g_assert_cmpfloat (tw_tensor_get_real (halves, 1), ==, ldexp (1, -24));
  expect_tensor (g_hash_table_lookup (tensors, "b"), "[1.5]");
}

static void
test_safetensors_errors (void)
{
  static const struct
  {
    const char *header;
    TwErrorCode code;
    const char *substring;
  } cases[] = {
    { "{\"w\":{\"dtype\":\"F8_E4M3\",\"shape\":[4],\"data_offsets\":[0,4]}}", TW_ERROR_UNIMPLEMENTED, "F8_E4M3" },
    { "{\"w\":{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[0,4]}}", TW_ERROR_DATA_LOSS, "8 bytes, found 4" },
    { "{\"w\":{\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[-4,0]}}", TW_ERROR_DATA_LOSS, "w needs" },
    { "{\"w\":{\"dtype\":\"F32\",\"shape\":[-1],\"data_offsets\":[0,4]}}", TW_ERROR_DATA_LOSS, "w needs" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (GBytes) bytes = assemble_file (DATA (""), 8, cases[i].header, DATA ("\0\0\0\0"));

      g_assert_null (tw_safetensors_parse (bytes, "a", &error));
      expect_error (&error, cases[i].code, cases[i].substring);
    }
}

static TwTensor *
parse_npy (const char *type, const char *order, const char *shape, const char *data, size_t size, GError **error)
{
  g_autofree char *header = g_strdup_printf ("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", type, order, shape);
  g_autoptr (GBytes) bytes = assemble_file (DATA ("\x93NUMPY\1\0"), 2, header, data, size);

  return tw_npy_parse (bytes, "a.npy", error);
}

static void
test_npy_types_and_orders (void)
{
  static const struct
  {
    const char *type, *order, *shape, *data;
    size_t size;
    TwDType dtype;
    const char *expected;
  } cases[] = {
    { "'|u1'", "True", "(2, 3)", DATA ("\0\1\2\3\4\5"), TW_UINT8, "[[0, 2, 4], [1, 3, 5]]" },
    { "'|i1'", "True", "(2, 2, 2)", DATA ("\0\1\2\3\4\5\6\xff"), TW_INT8, "[[[0, 4], [2, 6]], [[1, 5], [3, -1]]]" },
    { "'|b1'", "False", "(3L,)", DATA ("\0\1\2"), TW_BOOL, "[false, true, true]" },
    { "'>i2'", "False", "()", DATA ("\xff\xfe"), TW_INT16, "-2" },
    { "'<u2'", "False", "(1,)", DATA ("\xfe\xff"), TW_INT32, "[65534]" },
    { "'<f2'", "False", "(1,)", DATA ("\0\x3c"), TW_FLOAT32, "[1]" },
    { "'>f8'", "False", "(1,)", DATA ("\x40\x04\0\0\0\0\0\0"), TW_FLOAT64, "[2.5]" },
    { "'>c8'", "False", "(1,)", DATA ("\x3f\x80\0\0\x40\0\0\0"), TW_COMPLEX64, "[[1, 2]]" },
    { "'<i8'", "False", "(0,)", DATA (""), TW_INT64, "[]" },
    { "'|S2'", "False", "(2,)", DATA ("hiz\0"), TW_STRING, "[\"hi\", \"z\"]" },
    { "'>U2'", "False", "(1,)", DATA ("\0\0\x4e\x03\0\0\0\0"), TW_STRING, "[\"七\"]" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (TwTensor) expected = parse_tensor_literal (cases[i].expected, cases[i].dtype);
      g_autoptr (TwTensor) tensor =
          parse_npy (cases[i].type, cases[i].order, cases[i].shape, cases[i].data, cases[i].size, NULL);

      expect_close (tensor, expected, 0);
      g_assert_true (tw_tensor_equal (tensor, expected));
    }
}

static void
test_npy_long_header_in_any_order (void)
{
  g_autofree char *header = g_strdup_printf ("{\"shape\":(1,),'fortran_order':False,'descr':'|u1'}%70000s", "\n");
  g_autoptr (GBytes) bytes = assemble_file (DATA ("\x93NUMPY\2\0"), 4, header, DATA ("\7"));
  g_autoptr (TwTensor) tensor = tw_npy_parse (bytes, "a.npy", NULL);

  expect_tensor (tensor, "[7]");
}

static void
test_npy_errors (void)
{
  static const struct
  {
    const char *type, *shape;
    TwErrorCode code;
    const char *substring;
  } cases[] = {
    { "'|O'", "(1,)", TW_ERROR_UNIMPLEMENTED, "pickled" },
    { "[('x', '<f4')]", "(2,)", TW_ERROR_UNIMPLEMENTED, "structured" },
    { "'<M8[ns]'", "(1,)", TW_ERROR_UNIMPLEMENTED, "M8[ns]" },
    { "'<i\xfe'", "(1,)", TW_ERROR_UNIMPLEMENTED, "<i\ufffd" },
    { "'<u8'", "(1,)", TW_ERROR_OUT_OF_RANGE, "too large for int64" },
    { "'<f4'", "(3,)", TW_ERROR_DATA_LOSS, "12 bytes, found 8" },
    { "'<f4'", "(-2,)", TW_ERROR_DATA_LOSS, "header is corrupt" },
    { "'<f4'", "(4294967296, 4294967296)", TW_ERROR_DATA_LOSS, "invalid array shape" },
    { "'<f8'", "(1, 1, 1, 1, 1, 1, 1, 1, 1)", TW_ERROR_INVALID_ARGUMENT, "limit of 8" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GError) error = NULL;

      g_assert_null (parse_npy (cases[i].type, "False", cases[i].shape, DATA ("\0\0\0\0\0\0\0\x80"), &error));
      expect_error (&error, cases[i].code, cases[i].substring);
    }
}

static void
test_npy_layout (void)
{
  g_autoptr (TwTensor) tensor = parse_tensor_literal ("[258]", TW_INT16);
  g_autofree char *header = g_strdup_printf ("%-117s\n", "{'descr': '<i2', 'fortran_order': False, 'shape': (1,), }");
  g_autoptr (GBytes) expected = assemble_file (DATA ("\x93NUMPY\1\0"), 2, header, DATA ("\2\1"));
  g_autoptr (GBytes) bytes = tw_npy_serialize (tensor, NULL);

  g_assert_true (g_bytes_equal (bytes, expected));
}

static void
test_idx_detects_compression (void)
{
  g_autoptr (GBytes) uncompressed = BYTES_OF ("\0\0\x0c\2\0\0\0\1\0\0\0\2\0\0\1\2\xff\xff\xff\xff");
  g_autoptr (GBytes) compressed = compress_gzip (uncompressed);
  const char *const paths[] = { write_temp_file ("plain.gz", uncompressed),
                                write_temp_file ("packed.idx2-int", compressed) };

  for (size_t i = 0; i < G_N_ELEMENTS (paths); i++)
    {
      g_autoptr (TwTensor) tensor = tw_idx_read (paths[i], NULL);
      TwShape shape;

      expect_tensor (tensor, "[[258, -1]]");
      g_assert_true (tw_idx_peek (paths[i], &shape));
      g_assert_true (tw_shape_equal (&shape, &tensor->shape));
    }
}

static void
test_idx_errors (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) truncated = BYTES_OF ("\0\0\x08\1\0\0\0\3\1\2");
  g_autoptr (GBytes) page = BYTES_OF ("<html>403</html>");
  TwShape shape;

  g_assert_null (tw_idx_parse (truncated, "labels", &error));
  expect_error (&error, TW_ERROR_DATA_LOSS, "labels: The file is corrupt or truncated");
  g_assert_null (tw_idx_parse (page, "labels", &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "web page");
  g_assert_false (tw_idx_peek (write_temp_file ("labels", page), &shape));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/safetensors/round-trip", test_safetensors_round_trip);
  g_test_add_func ("/safetensors/layout", test_safetensors_layout);
  g_test_add_func ("/safetensors/promotes-float16", test_safetensors_promotes_float16);
  g_test_add_func ("/safetensors/errors", test_safetensors_errors);
  g_test_add_func ("/npy/types-and-orders", test_npy_types_and_orders);
  g_test_add_func ("/npy/long-header-in-any-order", test_npy_long_header_in_any_order);
  g_test_add_func ("/npy/errors", test_npy_errors);
  g_test_add_func ("/npy/layout", test_npy_layout);
  g_test_add_func ("/npz/round-trip", test_npz_round_trip);
  g_test_add_func ("/idx/detects-compression", test_idx_detects_compression);
  g_test_add_func ("/idx/errors", test_idx_errors);
  return g_test_run ();
}
