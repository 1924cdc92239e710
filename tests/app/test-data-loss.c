/* Tests that no command destroys a file: on a full disk, in a read-only directory, or when convert targets its
 * input. */
#include "engine/io/file.h"
#include "tests/app/program.h"
#include "tests/support/onnx.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OLD_CONTENTS "the old file"

typedef struct
{
  const char *arguments;
  const char *file; /* the first file that the command writes */
} Writer;

static const Writer writers[] = {
  { "convert toolbox net.twalk", "net.twalk" },
  { "convert toolbox net.json", "net.json" },
  { "convert toolbox net.onnx", "net.onnx" },
  { "convert toolbox net.pb", "net.pb" },
  { "convert toolbox net.safetensors", "net.safetensors" },
  { "convert toolbox net.py", "net.weights.safetensors" },
  { "convert toolbox net.svg", "net.svg" },
  { "maps toolbox --out .", "01-C1.png" },
  { "run toolbox --fetch C1/kernel --save net.npz", "net.npz" },
  { "train toolbox --steps 1 --out net.twalk", "net.twalk" },
};

static void
expect_write_failure (const Writer *writer, mode_t mode, const char *code, const char *reason)
{
  g_autoptr (GBytes) old_contents = BYTES_OF (OLD_CONTENTS);
  g_autofree char *expected_message =
      g_strdup_printf ("%s: The file cannot be saved, because %s", writer->file, reason);
  g_autofree char *contents = NULL;
  const char *const path = write_temp_file (writer->file, old_contents);

  g_assert_cmpint (chmod (path, mode), ==, 0);
  g_assert_cmpint (chmod (get_temp_path (""), mode), ==, 0);
  expect_failure (writer->arguments, 1, code, expected_message);
  g_assert_cmpint (chmod (get_temp_path (""), 0700), ==, 0);

  g_autofree char *files = list_temp_directory ("");
  g_assert_cmpstr (files, ==, writer->file);
  g_assert_true (g_file_get_contents (path, &contents, NULL, NULL));
  g_assert_cmpstr (contents, ==, OLD_CONTENTS);
  g_assert_cmpint (remove (path), ==, 0);
}

static void
test_full_disk (void)
{
  program_set_launcher ("prlimit --fsize=100");
  for (size_t i = 0; i < G_N_ELEMENTS (writers); i++)
    expect_write_failure (&writers[i], 0700, "resource-exhausted", "the disk is full");
  program_set_launcher (NULL);
}

static void
test_read_only_directory (void)
{
  for (size_t i = 0; i < G_N_ELEMENTS (writers); i++)
    expect_write_failure (&writers[i], 0500, "permission-denied", "its directory is read-only");
}

static void
expect_input_preserved (const char *arguments, const char *input_name)
{
  g_autoptr (GBytes) before = tw_file_read (get_temp_path (input_name), NULL);
  g_auto (ProgramResult) result = program_run (arguments);
  g_autoptr (GBytes) after = tw_file_read (get_temp_path (input_name), NULL);

  g_assert_cmpint (result.status, ==, 1);
  g_assert_nonnull (strstr (result.stderr_text, "would replace the input file"));
  g_assert_true (g_bytes_equal (before, after));
}

static void
test_convert_preserves_input (void)
{
  expect_output ("convert toolbox net.onnx", "");
  expect_input_preserved ("convert net.onnx net.onnx --fetch S2", "net.onnx");
  expect_input_preserved ("convert net.onnx ./net.onnx", "net.onnx");
  g_assert_cmpint (link (get_temp_path ("net.onnx"), get_temp_path ("hard.pb")), ==, 0);
  expect_input_preserved ("convert net.onnx hard.pb", "hard.pb");

  expect_output ("convert toolbox net.twalk", "");
  g_assert_cmpint (symlink ("net.twalk", get_temp_path ("link.json")), ==, 0);
  expect_input_preserved ("convert net.twalk link.json", "net.twalk");
  expect_input_preserved ("convert link.json link.json", "net.twalk");

  expect_output ("convert toolbox net.weights.safetensors", "");
  expect_input_preserved ("convert toolbox net.py --weights net.weights.safetensors", "net.weights.safetensors");

  /* These conversions are lossless. */
  expect_output ("convert net.twalk net.twalk", "");
  expect_output ("info net.twalk", "with stored values");
  expect_output ("convert linear graph.json", "");
  expect_output ("convert graph.json graph.json", "");
}

static void
test_convert_preserves_external_data (void)
{
  static const float values[] = { 10, 20 };
  g_autoptr (GBytes) bytes = g_bytes_new_static (values, sizeof values);
  GString *location = encode_message (13, CONCAT (encode_string (1, "location"), encode_string (2, "weights.pb")));
  GString *initializer = encode_message (
      5, CONCAT (encode_int (1, 2), encode_int (2, ONNX_FLOAT), encode_string (8, "b"), location, encode_int (14, 1)));

  write_temp_file ("weights.pb", bytes);
  onnx_write_model ("net.onnx", 13,
                    CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "2"), initializer,
                            onnx_encode_node ("Add", "x,b", "y", ""), onnx_encode_output ("y")));
  expect_input_preserved ("convert net.onnx weights.pb", "weights.pb");
  expect_output ("convert net.onnx other.pb", "");
}

int
main (int argc, char **argv)
{
  enforce_file_permissions ();
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/data-loss/full-disk", test_full_disk);
  g_test_add_func ("/data-loss/read-only-directory", test_read_only_directory);
  g_test_add_func ("/data-loss/convert-preserves-input", test_convert_preserves_input);
  g_test_add_func ("/data-loss/convert-preserves-external-data", test_convert_preserves_external_data);
  return g_test_run ();
}
