/* Tests untrusted files: they access nothing outside their directory without the user's consent, and their names
 * cannot inject terminal control sequences. */
#include "engine/datasets/catalog.h"
#include "engine/interop/model-import.h"
#include "engine/io/archive.h"
#include "engine/model/model.h"
#include "tests/app/program.h"

#include <unistd.h>

#define CONSENT_MESSAGE "give that path once with --data"
#define NETWORK "{'name': 'x', 'type': 'input'}, {'name': 'y', 'type': 'dense', 'attrs': {'units': 2}, 'inputs': ['x']}"

static void
write_images (const char *directory)
{
  g_autoptr (GBytes) image = BYTES_OF ("P2 2 2 255 0 90 180 255\n");

  for (int i = 0; i < 10; i++)
    {
      g_autofree char *name = g_strdup_printf ("%s/%d/%d.pgm", directory, i % 2, i);

      write_temp_file (name, image);
    }
}

/* Writes mail/net.twalk with source as its dataset. */
static void
write_untrusted_document (const char *source)
{
  write_document ("mail/net.json", NETWORK);

  g_autoptr (TwModel) model = tw_model_open (get_temp_path ("mail/net.json"), NULL);
  tw_document_set_source (model->document, source);
  g_assert_true (tw_model_save (model, get_temp_path ("mail/net.twalk"), NULL));
}

static bool
is_rejected (const char *arguments)
{
  g_auto (ProgramResult) result = program_run (arguments);

  return result.status == 1 && strstr (result.stderr_text, CONSENT_MESSAGE) != NULL;
}

static void
expect_source_rejected (const char *source)
{
  write_untrusted_document (source);
  g_assert_true (is_rejected ("eval mail/net.twalk"));
}

static void
test_dataset_outside_directory (void)
{
  g_autofree char *uri = g_filename_to_uri (get_temp_path ("private"), NULL, NULL);

  write_images ("private");
  write_images ("mail-2");
  expect_source_rejected (uri);
  expect_source_rejected ("private");
  expect_source_rejected (get_temp_path ("mail-2"));
  expect_source_rejected (get_temp_path ("mail/../private"));
  expect_source_rejected (get_temp_path ("private"));
  g_assert_true (is_rejected ("train mail/net.twalk --steps 1"));
  g_assert_true (is_rejected ("walk mail/net.twalk --training --out step.pdf"));

  g_assert_false (is_rejected ("train mail/net.twalk --steps 1 --data private"));
  g_assert_false (is_rejected ("train mail/net.twalk --steps 1"));
  expect_source_rejected (get_temp_path ("mail-2"));
}

static void
test_dataset_behind_symlinks (void)
{
  g_autoptr (GBytes) table = BYTES_OF ("a,label\n1,x\n2,y\n");

  write_images ("private");
  write_images ("mail/data");
  write_untrusted_document (get_temp_path ("mail/data"));
  g_assert_false (is_rejected ("train mail/net.twalk --steps 1"));
  expect_output ("train mail/net.twalk --steps 1", "step 1:");

  g_assert_cmpint (symlink (get_temp_path ("private/0/0.pgm"), get_temp_path ("mail/data/1/more.pgm")), ==, 0);
  expect_source_rejected (get_temp_path ("mail/data"));
  g_assert_cmpint (symlink (get_temp_path ("private"), get_temp_path ("mail/link")), ==, 0);
  expect_source_rejected (get_temp_path ("mail/link"));
  g_assert_cmpint (symlink (write_temp_file ("marks.csv", table), get_temp_path ("mail/table.csv")), ==, 0);
  expect_source_rejected (get_temp_path ("mail/table.csv"));
}

/* The writer would sanitize the name, so it is patched afterward. Zip checksums do not cover member names. */
static void
test_zip_members_are_not_extracted (void)
{
  g_autoptr (TwModel) model = tw_model_open_example ("linear", NULL);

  g_hash_table_insert (model->attachments, g_strdup ("up/escaped"), BYTES_OF ("text"));
  g_assert_true (tw_model_save (model, get_temp_path ("outer/mail/net.twalk"), NULL));

  g_autoptr (GByteArray) zip = g_bytes_unref_to_array (tw_file_read (get_temp_path ("outer/mail/net.twalk"), NULL));
  for (guint i = 0; i + strlen ("up/escaped") <= zip->len; i++)
    if (memcmp (zip->data + i, "up/escaped", strlen ("up/escaped")) == 0)
      zip->data[i] = zip->data[i + 1] = '.';

  g_autoptr (GBytes) bytes = g_bytes_new (zip->data, zip->len);
  write_temp_file ("outer/mail/net.twalk", bytes);
  expect_output ("convert outer/mail/net.twalk outer/mail/copy.twalk", "");

  g_autofree char *outer = list_temp_directory ("outer");
  g_autofree char *mail = list_temp_directory ("outer/mail");
  g_autoptr (TwModel) copy = tw_model_open (get_temp_path ("outer/mail/copy.twalk"), NULL);
  g_assert_cmpstr (outer, ==, "mail");
  g_assert_cmpstr (mail, ==, "copy.twalk net.twalk");
  g_assert_true (g_hash_table_contains (copy->attachments, "%2E%2E/escaped"));
}

static void
test_control_characters_are_escaped (void)
{
  write_document ("net.json", "{'name': 'a\\u001b[2J\\u009b2J', 'type': 'input'}, {'name': 'b', 'type': '\\u0007'}");
  expect_output ("info net.json", "a\\u001b[2J\\u009b2J");

  g_auto (ProgramResult) result = program_run ("run net.json --fetch b");
  g_assert_nonnull (strstr (result.stderr_text, "\\u0007"));

  g_autoptr (json_t) output = program_run_json ("info net.json");
  g_assert_cmpstr (json_string_value (get_member (output, "0.nodes.0.name")), ==, "a\033[2J\302\2332J");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/untrusted-files/dataset-outside-directory", test_dataset_outside_directory);
  g_test_add_func ("/untrusted-files/dataset-behind-symlinks", test_dataset_behind_symlinks);
  g_test_add_func ("/untrusted-files/zip-members-are-not-extracted", test_zip_members_are_not_extracted);
  g_test_add_func ("/untrusted-files/control-characters-are-escaped", test_control_characters_are_escaped);
  return g_test_run ();
}
