/* Downloads, from a local server that the test starts. */
#include "engine/datasets/download.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"
#include "tests/support/server.h"

/* The checksums are those of "abc" and of "a". */
static const TwCatalogEntry entry = {
  .name = "letters",
  .base_url = "none:",
  .files =
      (const TwRemoteFile[]) {
          { "one", 3, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" },
          { "two", 1, "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb" },
          { NULL },
      },
};

static void
write_file (const char *name, const char *text)
{
  g_assert_true (g_file_set_contents (get_temp_path (name), text, -1, NULL));
}

static void
cancel_on_progress (double fraction, void *cancellable)
{
  if (fraction > 0)
    g_cancellable_cancel (cancellable);
}

static void
record_progress (double fraction, void *last)
{
  g_assert_cmpfloat (fraction, >=, *(double *) last);
  *(double *) last = fraction;
}

static void
expect_failure (const TwProgressMonitor *monitor, TwErrorCode code, const char *message)
{
  g_autoptr (GError) error = NULL;

  g_assert_false (tw_catalog_entry_download (&entry, monitor, &error));
  expect_error (&error, code, message);
  g_assert_null (tw_catalog_entry_locate (&entry));
}

/* A single test, because GLib caches the user data directory. */
static void
test_download (void)
{
  g_setenv ("XDG_DATA_HOME", get_temp_path ("home"), TRUE);

  g_autoptr (Server) server = server_start (get_temp_path ("served"));
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GError) error = NULL;
  const char *const first = get_temp_path ("home/tensorwalk/datasets/letters/one");
  double progress = 0;

  expect_failure (NULL, TW_ERROR_NOT_FOUND, "letters/one could not be downloaded. The server returned HTTP status 404");
  write_file ("served/letters/one", "ab");
  expect_failure (NULL, TW_ERROR_DATA_LOSS, "received 2 of 3 bytes");
  write_file ("served/letters/one", "abd");
  expect_failure (NULL, TW_ERROR_DATA_LOSS, "Checksum mismatch");
  write_file ("served/letters/one.stall", "a");
  expect_failure (&(TwProgressMonitor) { cancellable, cancel_on_progress, cancellable }, TW_ERROR_CANCELLED,
                  "canceled");
  g_assert_false (g_file_test (first, G_FILE_TEST_EXISTS));

  /* A downloaded file is not fetched again. */
  write_file ("served/letters/one.stall", "abc");
  expect_failure (NULL, TW_ERROR_NOT_FOUND, "letters/two");
  write_file ("served/letters/two", "a");
  g_assert_true (tw_catalog_entry_download (&entry, &(TwProgressMonitor) { NULL, record_progress, &progress }, NULL));
  g_assert_cmpint (server_count_requests (server), ==, 7);
  g_assert_cmpfloat (progress, ==, 1);

  g_autofree char *directory = tw_catalog_entry_locate (&entry);
  g_assert_true (g_str_has_prefix (first, directory));

  /* Opening never downloads. */
  g_assert_null (tw_source_open ("CIFAR-10", NULL, NULL, &error));
  expect_error (&error, TW_ERROR_NOT_FOUND, "tensorwalk download cifar-10");
  g_assert_cmpint (server_count_requests (server), ==, 7);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/download/from-a-mirror", test_download);
  return g_test_run ();
}
