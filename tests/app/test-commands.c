/* Tests the shared command-line behavior, and the info, ops, devices and convert commands. */
#include "engine/io/file.h"
#include "engine/io/safetensors.h"
#include "tests/app/program.h"

#include <string.h>

static void
test_help (void)
{
  static const char *const commands[] = { "info", "run", "train", "eval", "convert", "ops", "devices" };

  for (size_t i = 0; i < G_N_ELEMENTS (commands); i++)
    {
      g_autofree char *arguments = g_strconcat (commands[i], " --help", NULL);
      g_autofree char *help_entry = g_strdup_printf ("\n  %s  ", commands[i]);

      expect_output ("--help", help_entry);
      expect_output (arguments, "--memory");
    }
  expect_output ("--version", "Tensorwalk ");
  expect_output ("train --version", "Tensorwalk ");
}

static void
test_usage_errors (void)
{
  expect_failure ("trian lenet --epochs 1", 2, "invalid-argument", "Did you mean “train”?");
  expect_failure ("lent", 2, "invalid-argument", "Did you mean “lenet”?");
  expect_failure ("frobnicate", 2, "invalid-argument", "--help");
  expect_failure ("info", 2, "invalid-argument", "tensorwalk info MODEL");
  expect_failure ("info lenet toolbox", 2, "invalid-argument", "Unexpected argument “toolbox”");
  expect_failure ("info lenet --colour", 2, "invalid-argument", "--colour");
  expect_failure ("info lenet --threads 0", 2, "invalid-argument", "--threads");
  expect_failure ("info lenet --memory lots", 2, "invalid-argument", "--memory");
  expect_failure ("convert lenet lenet.doc", 2, "invalid-argument", ".twalk .json");
}

static void
test_global_options (void)
{
  expect_failure ("eval lenet --device /gpu:7", 1, "invalid-argument", "/cpu:0");
  expect_failure ("info lenet --memory 64K", 1, "resource-exhausted", "memory limit");
  expect_output ("--memory 1.5GiB --device /cpu:0 info lenet", "61706");
}

static void
test_bad_files (void)
{
  static const char *const commands[] = { "info", "run", "train", "eval", "convert" };
  g_autoptr (json_t) converted = program_run_json ("convert toolbox whole.twalk");
  g_autoptr (GBytes) full_file = tw_file_read (get_temp_path ("whole.twalk"), NULL);
  g_autoptr (GBytes) truncated = g_bytes_new_from_bytes (full_file, 0, g_bytes_get_size (full_file) / 2);
  g_autoptr (GBytes) page = BYTES_OF ("<!DOCTYPE html><html></html>");

  write_temp_file ("half.twalk", truncated);
  write_temp_file ("page.twalk", page);
  for (size_t i = 0; i < G_N_ELEMENTS (commands); i++)
    {
      const char *const out = g_str_equal (commands[i], "convert") ? " out.json" : "";
      g_autofree char *missing = g_strconcat (commands[i], " missing.twalk", out, NULL);
      g_autofree char *damaged = g_strconcat (commands[i], " half.twalk", out, NULL);

      expect_failure (missing, 1, "not-found", "missing.twalk: There is no such file.");
      expect_failure (damaged, 1, "data-loss", "half.twalk: ");
    }
  expect_failure ("info page.twalk", 1, "invalid-argument", "web page");
  expect_failure ("info lent", 1, "not-found", "Did you mean “lenet”?");
  expect_failure ("info nothing-like-it", 1, "not-found", ", lenet, ");
  expect_failure ("convert lenet nowhere/a.twalk", 1, "not-found", "directory");

  g_auto (ProgramResult) default_result = program_run ("info 'two\nlines.twalk'");
  g_assert_cmpstr (default_result.stdout_text, ==, "");
  g_assert_cmpstr (default_result.stderr_text, ==, "tensorwalk: two lines.twalk: There is no such file.\n");
}

static void
test_info (void)
{
  g_autoptr (json_t) lenet = program_run_json ("info lenet");
  g_autoptr (json_t) toolbox = program_run_json ("info toolbox");
  bool found = false;

  expect_member (lenet, "0.parameters", "61706");
  expect_member (toolbox, "0.parameters", "3898");
  expect_member (lenet, "0.problems", "[]");
  for (size_t i = 0; i < json_array_size (get_member (lenet, "0.nodes")) && !found; i++)
    {
      const json_t *const node = json_array_get (get_member (lenet, "0.nodes"), i);

      found = g_str_equal (json_string_value (get_member (node, "op")), "Conv2D");
      if (found)
        expect_member (node, "",
                       "{'name': 'conv1/Conv2D', 'op': 'Conv2D', 'inputs': ['input:0', 'conv1/kernel:0'],"
                       " 'dtype': 'float32', 'shape': [-1, 28, 28, 6]}");
    }
  g_assert_true (found);
  expect_output ("info lenet", "(?, 10, 10, 16)        2416  pool1\n");
}

static void
test_info_problems (void)
{
  write_document ("broken.json", "{'name': 'x', 'type': 'Const', 'attrs': {'value': [1, 2]}},"
                                 "{'name': 'conv', 'type': 'convolution', 'inputs': ['x']},"
                                 "{'name': 'after', 'type': 'Relu', 'inputs': ['conv']}");

  g_autoptr (json_t) output = program_run_json ("info broken.json");
  expect_member (output, "0.nodes.1",
                 "{'name': 'conv', 'op': 'Convolution', 'inputs': ['x:0'], 'dtype': null, 'shape': null}");
  expect_member (output, "0.nodes.2.op", "'Relu'");
  g_assert_cmpuint (json_array_size (get_member (output, "0.problems")), ==, 1);
  expect_member (output, "0.problems.0.node", "'conv'");
  expect_output ("info broken.json", "Problem: conv ");
}

static void
test_ops (void)
{
  g_autoptr (json_t) all = program_run_json ("ops");
  g_autoptr (json_t) relu = program_run_json ("ops relu");
  size_t count = 0;

  while (tw_ops_list ()[count] != NULL)
    count++;
  g_assert_cmpuint (json_array_size (get_member (all, "0.ops")), ==, count);
  expect_member (all, "0.layers.0.name", "'input'");
  expect_member (relu, "0.name", "'Relu'");

  const json_t *const inputs = get_member (relu, "0.example.inputs.0.values");
  g_assert_cmpuint (json_array_size (inputs), >, 0);
  for (size_t i = 0; i < json_array_size (inputs); i++)
    g_assert_cmpfloat (json_number_value (json_array_get (get_member (relu, "0.example.outputs.0.values"), i)), ==,
                       MAX (json_number_value (json_array_get (inputs, i)), 0));

  expect_output ("ops", "Conv2D");
  expect_output ("ops Conv2D", "SAME | VALID");
  expect_output ("ops AddV2", "Add: ");
  expect_output ("ops Placeholder", "dtype");
  expect_output ("ops QueueDequeueV2", "→");
  expect_output ("ops dense", "units");
  expect_failure ("ops Conv2", 1, "not-found", "Did you mean “Conv2D”?");
}

static void
test_devices (void)
{
  g_autoptr (json_t) output = program_run_json ("devices");

  expect_member (output, "0.devices.0.name", "'/cpu:0'");
  g_assert_true (json_is_string (get_member (output, "0.devices.0.description")));
  expect_output ("devices", "/cpu:0  ");
  /* This variable makes the program re-execute itself. */
  expect_output ("OPENBLAS_CORETYPE=Prescott devices", "/cpu:0  ");
}

static void
test_convert (void)
{
  g_auto (ProgramResult) to_json = program_run ("convert toolbox graph.JSON");
  g_assert_cmpint (to_json.status, ==, 0);
  g_assert_nonnull (strstr (to_json.stderr_text, "without its weights"));
  expect_output ("info graph.JSON", "Parameters: 3898\n");
  expect_failure ("convert graph.JSON weights.safetensors", 1, "failed-precondition", "no stored variables");

  expect_output ("train toolbox --steps 1 --optimizer adam --out trained.twalk", "step 1:");
  expect_output ("convert trained.twalk copy.twalk", "");
  expect_output ("convert copy.twalk weights.safetensors", "");

  g_autoptr (GBytes) bytes = tw_file_read (get_temp_path ("weights.safetensors"), NULL);
  g_autoptr (GHashTable) weights = tw_safetensors_parse (bytes, "weights", NULL);
  g_assert_cmpuint (g_hash_table_size (weights), ==, 6); /* three kernels, three biases, and no Adam slot variables */
  g_assert_true (g_hash_table_contains (weights, "C1/kernel"));

  expect_output ("convert trained.twalk net.ONNX --fetch C1", "");
  expect_output ("info net.ONNX", "C1");
  expect_output ("convert trained.twalk net.py --framework pytorch --json", "net.weights.safetensors");
  expect_failure ("convert toolbox net.py --framework jax", 2, "invalid-argument", "keras or pytorch");
  expect_failure ("convert toolbox net.pb --framework keras", 2, "invalid-argument", "the extension .py");
  expect_failure ("convert toolbox net.pb --fetch nothing", 1, "not-found", "nothing");
  expect_failure ("convert queue net.pb", 1, "failed-precondition", "no network");
}

static void
test_file_names (void)
{
  expect_output ("LC_ALL=C convert toolbox 手写数字.twalk", "");
  expect_output ("LC_ALL=C convert 手写数字.twalk \xca\xfd\xd7\xd6.twalk", "");
  expect_output ("info \xca\xfd\xd7\xd6.twalk", "3898");
  g_assert_true (g_file_test (get_temp_path ("\xca\xfd\xd7\xd6.twalk"), G_FILE_TEST_IS_REGULAR));
  expect_failure ("LC_ALL=C info 没有.twalk", 1, "not-found", "没有.twalk");
  expect_failure ("info \xff.twalk", 1, "not-found", "\uFFFD.twalk");
}

static void
test_decimal_comma (void)
{
  static const char *const commands[] = {
    "run half.json --feed 甲=[1.5,2.25] --timeout 9.5",
    "run half.json --feed 甲=[1.5,2.25] --json",
    "eval toolbox",
    "ops LeakyRelu",
  };
  g_autofree char *directory = g_shell_quote (get_temp_path (""));
  g_autofree char *localedef_command = g_strdup_printf ("localedef -i de_DE -f ISO-8859-1 %s/de_DE", directory);
  g_autofree char *german_environment = g_strdup_printf ("LOCPATH=%s LC_ALL=de_DE", directory);
  g_autofree char *query_command = g_strdup_printf ("env %s locale decimal_point", german_environment);
  g_autofree char *decimal_point = NULL;

  g_assert_true (g_spawn_command_line_sync (localedef_command, NULL, NULL, NULL, NULL));
  g_assert_true (g_spawn_command_line_sync (query_command, &decimal_point, NULL, NULL, NULL));
  g_assert_cmpstr (decimal_point, ==, ",\n");

  write_document ("half.json", "{'name': '甲', 'type': 'Placeholder'},"
                               "{'name': 'half', 'type': 'Const', 'attrs': {'value': 0.5}},"
                               "{'name': '乙', 'type': 'Mul', 'inputs': ['甲', 'half']}");
  expect_output (commands[0], "乙  float32 (2,)  [0.75, 1.125]\n");
  for (size_t i = 0; i < G_N_ELEMENTS (commands); i++)
    {
      g_autofree char *arguments = g_strjoin (" ", german_environment, commands[i], NULL);
      g_auto (ProgramResult) default_result = program_run (commands[i]);
      g_auto (ProgramResult) localized_result = program_run (arguments);

      g_assert_cmpint (localized_result.status, ==, 0);
      g_assert_cmpstr (localized_result.stdout_text, ==, default_result.stdout_text);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/commands/help", test_help);
  g_test_add_func ("/commands/usage-errors", test_usage_errors);
  g_test_add_func ("/commands/global-options", test_global_options);
  g_test_add_func ("/commands/bad-files", test_bad_files);
  g_test_add_func ("/commands/info", test_info);
  g_test_add_func ("/commands/info-problems", test_info_problems);
  g_test_add_func ("/commands/ops", test_ops);
  g_test_add_func ("/commands/devices", test_devices);
  g_test_add_func ("/commands/convert", test_convert);
  g_test_add_func ("/commands/file-names", test_file_names);
  g_test_add_func ("/commands/decimal-comma", test_decimal_comma);
  return g_test_run ();
}
