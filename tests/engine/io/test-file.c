/* Tests file reading, writing, type detection and archive extraction. */
#include "engine/core/memory.h"
#include "engine/graph/op.h"
#include "engine/io/archive.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#include <glib/gstdio.h>
#include <unistd.h>

static void
expect_read_error (const char *path, TwErrorCode code, const char *substring)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (tw_file_read (path, &error));
  g_assert_true (g_str_has_prefix (error->message, path));
  expect_error (&error, code, substring);
}

static void
test_read_errors (void)
{
  g_autoptr (GBytes) empty = BYTES_OF ("");
  const char *huge = write_temp_file ("huge", empty);

  expect_read_error (get_temp_path ("absent"), TW_ERROR_NOT_FOUND, "no such file");
  expect_read_error (TW_RESOURCES "absent", TW_ERROR_NOT_FOUND, "no such file");
  expect_read_error (get_temp_path (""), TW_ERROR_INVALID_ARGUMENT, "directory");
  expect_read_error (write_temp_file ("empty", empty), TW_ERROR_DATA_LOSS, "is empty");
  g_assert_cmpint (truncate (huge, (INT64_C (2) << 30) + 1), ==, 0);
  expect_read_error (huge, TW_ERROR_RESOURCE_EXHAUSTED, "2 GiB");
}

static void
test_write_preserves_mode (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) old = BYTES_OF ("a longer old text");
  g_autoptr (GBytes) new_contents = BYTES_OF ("new\0text");
  const char *path = write_temp_file ("模型", old);
  GStatBuf status;

  g_assert_true (tw_file_write (path, new_contents, NULL));
  g_autoptr (GBytes) read = tw_file_read (path, NULL);
  g_assert_true (g_bytes_equal (read, new_contents));
  g_assert_cmpint (g_stat (path, &status), ==, 0);
  g_assert_cmpint (status.st_mode & 0777, ==, 0600);

  g_autofree char *missing_directory_path = g_build_filename (get_temp_path ("absent"), "model", NULL);
  g_assert_false (tw_file_write (missing_directory_path, new_contents, &error));
  expect_error (&error, TW_ERROR_NOT_FOUND, "directory does not exist");
  g_assert_false (tw_file_write (get_temp_path (""), new_contents, &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "is a directory");
}

static void
test_describe (void)
{
  static const char *const cases[][2] = {
    { "", "empty" },
    { "\ufeff\n<!DOCTYPE HTML>\n", "web page" },
    { "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer" },
    { "\x89PNG\r\n", "PNG image" },
    { " {\"nodes\": []}", "JSON" },
    { "node { name: \"数\" }", "plain text" },
    { "\x08\x03\x12", "unknown format" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GBytes) bytes = g_bytes_new_static (cases[i][0], strlen (cases[i][0]));

      g_assert_nonnull (strstr (tw_file_describe (bytes), cases[i][1]));
    }
}

static GBytes *
create_zero_bytes (size_t size)
{
  return g_bytes_new_take (g_malloc0 (size), size);
}

static GBytes *
create_example_zip (void)
{
  g_autoptr (GHashTable) members = tw_member_table_new ();

  g_hash_table_insert (members, g_strdup ("权重"), create_zero_bytes (100000));
  g_hash_table_insert (members, g_strdup ("graph.json"), BYTES_OF ("{\"version\": 1}"));
  g_hash_table_insert (members, g_strdup ("in/empty"), BYTES_OF (""));
  return tw_zip_serialize (members, NULL);
}

static void
test_zip_round_trip (void)
{
  g_autoptr (GBytes) zip = create_example_zip ();
  g_autoptr (GHashTable) members = tw_zip_parse (zip, "a.zip", NULL);
  g_autoptr (GBytes) weights = create_zero_bytes (100000);
  g_autoptr (GBytes) reserialized = tw_zip_serialize (members, NULL);
  const char *file = g_bytes_get_data (zip, NULL);

  g_assert_cmpuint (g_hash_table_size (members), ==, 3);
  g_assert_true (g_bytes_equal (g_hash_table_lookup (members, "权重"), weights));
  g_assert_true (g_bytes_equal (zip, reserialized));
  g_assert_cmpmem (file + 10, 4, "\0\0\x21\0", 4); /* midnight on 1 January 1980, the earliest time in a zip */
  g_assert_cmpmem (file + 30, 10, "graph.json", 10);
}

static void
test_zip_corruption_is_detected (void)
{
  g_autoptr (GBytes) zip = create_example_zip ();
  g_autoptr (GBytes) graph = BYTES_OF ("{\"version\": 1}");
  const size_t size = g_bytes_get_size (zip);

  for (size_t offset = 4; offset < size; offset++)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (GBytes) truncated = g_bytes_new_from_bytes (zip, 0, offset);
      uint8_t *data = g_memdup2 (g_bytes_get_data (zip, NULL), size);

      g_assert_null (tw_zip_parse (truncated, "a.zip", &error));
      expect_error (&error, TW_ERROR_DATA_LOSS, "a.zip: The archive is corrupt");

      data[offset] ^= 1;
      g_autoptr (GBytes) flipped = g_bytes_new_take (data, size);
      g_autoptr (GHashTable) members = tw_zip_parse (flipped, "a.zip", &error);
      g_assert_true ((members == NULL) == (error != NULL));
      if (members != NULL && g_hash_table_contains (members, "graph.json"))
        g_assert_true (g_bytes_equal (g_hash_table_lookup (members, "graph.json"), graph));
    }
}

static void
test_gunzip_members (void)
{
  g_autoptr (GByteArray) file = g_byte_array_new ();

  for (const char *const *text = TW_NAMES ("one ", "", "two"); *text != NULL; text++)
    {
      g_autoptr (GBytes) uncompressed = g_bytes_new_static (*text, strlen (*text));
      g_autoptr (GBytes) member = compress_gzip (uncompressed);

      g_byte_array_append (file, g_bytes_get_data (member, NULL), (guint) g_bytes_get_size (member));
    }
  g_byte_array_append (file, (const guint8 *) "\0\0\0", 3);

  g_autoptr (GBytes) padded = g_bytes_new (file->data, file->len);
  g_autoptr (GBytes) truncated = g_bytes_new (file->data, file->len - 4);
  g_autoptr (GBytes) decompressed = tw_gunzip (padded, "padded", NULL);
  g_autoptr (GError) error = NULL;
  g_assert_cmpmem (g_bytes_get_data (decompressed, NULL), g_bytes_get_size (decompressed), "one two", 7);
  g_assert_null (tw_gunzip (truncated, "cut", &error));
  expect_error (&error, TW_ERROR_DATA_LOSS, "truncated");
}

static void
test_gunzip (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) uncompressed = create_zero_bytes (100000);
  g_autoptr (GBytes) compressed = compress_gzip (uncompressed);
  g_autoptr (GBytes) decompressed = tw_gunzip (compressed, "a", NULL);
  g_autoptr (GBytes) untouched = tw_gunzip (uncompressed, "a", NULL);
  const size_t size = g_bytes_get_size (compressed);
  g_autoptr (GBytes) truncated = g_bytes_new_from_bytes (compressed, 0, size - 1);
  uint8_t *data = g_memdup2 (g_bytes_get_data (compressed, NULL), size);

  g_assert_true (g_bytes_equal (decompressed, uncompressed));
  g_assert_true (untouched == uncompressed);
  g_assert_null (tw_gunzip (truncated, "a", &error));
  expect_error (&error, TW_ERROR_DATA_LOSS, "truncated");

  data[size - 8] ^= 1; /* the checksum */
  g_autoptr (GBytes) flipped = g_bytes_new_take (data, size);
  g_assert_null (tw_gunzip (flipped, "a", &error));
  expect_error (&error, TW_ERROR_DATA_LOSS, "corrupt");
}

static void
test_extraction_respects_memory_budget (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) zip = create_example_zip ();
  g_autoptr (GBytes) uncompressed = create_zero_bytes (100000);
  g_autoptr (GBytes) compressed = compress_gzip (uncompressed);
  const size_t used = tw_memory_get_used ();

  tw_memory_set_budget (used + 50000);
  g_assert_null (tw_zip_parse (zip, "a.zip", &error));
  expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "memory limit");
  g_assert_null (tw_gunzip (compressed, "a.gz", &error));
  expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "memory limit");
  g_assert_cmpuint (tw_memory_get_used (), ==, used);
  tw_memory_set_budget (0);
}

static void
test_zip_escapes_path_traversal (void)
{
  g_autoptr (GHashTable) members = tw_member_table_new ();

  g_hash_table_insert (members, g_strdup ("../../a..b/..\\..c/.."), BYTES_OF ("1"));

  g_autoptr (GBytes) zip = tw_zip_serialize (members, NULL);
  g_autoptr (GHashTable) written = tw_zip_parse (zip, "a.zip", NULL);
  g_assert_true (g_hash_table_contains (written, "%2E%2E/%2E%2E/a..b/%2E%2E\\..c/%2E%2E"));
}

static void
test_name_from_text (void)
{
  g_autofree char *long_text = g_strnfill (1000, 'a');
  const char *const cases[][2] = {
    { "我的 net (2)", "我的 net (2).png" },  { "../../etc/x", "etc-x.png" }, { "~/.profile", "profile.png" },
    { "a\n\033b\\\xff", "a--b-\ufffd.png" }, { "..", "Untitled.png" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *name = tw_file_name_from_text (cases[i][0], ".png");

      g_assert_cmpstr (name, ==, cases[i][1]);
    }

  g_autofree char *longest = tw_file_name_from_text (long_text, ".weights.safetensors");
  g_assert_cmpuint (strlen (longest), <=, NAME_MAX);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/file/read-errors", test_read_errors);
  g_test_add_func ("/file/write-preserves-mode", test_write_preserves_mode);
  g_test_add_func ("/file/describe", test_describe);
  g_test_add_func ("/file/name-from-text", test_name_from_text);
  g_test_add_func ("/archive/zip-escapes-path-traversal", test_zip_escapes_path_traversal);
  g_test_add_func ("/archive/zip-round-trip", test_zip_round_trip);
  g_test_add_func ("/archive/zip-corruption-is-detected", test_zip_corruption_is_detected);
  g_test_add_func ("/archive/gunzip", test_gunzip);
  g_test_add_func ("/archive/gunzip-members", test_gunzip_members);
  g_test_add_func ("/archive/extraction-respects-memory-budget", test_extraction_respects_memory_budget);
  return g_test_run ();
}
