/* Tests that a decimal-comma locale changes no file and no JSON output. Each test runs once with a decimal point and
 * once with a comma. The library cannot set its host's locale, so the library tests run with the comma active. */
#include "engine/interop/export.h"
#include "tensorwalk/tensorwalk.h"
#include "tests/app/program.h"
#include "tests/support/comma-locale.h"

#include <string.h>

static const char *const directories[] = { "point", "comma" };

static void
expect_same_in_both_locales (const char *const *names)
{
  for (; *names != NULL; names++)
    {
      g_autofree char *with_point = g_build_filename (directories[0], *names, NULL);
      g_autofree char *with_comma = g_build_filename (directories[1], *names, NULL);

      expect_same_files (with_point, with_comma);
    }
}

static const char *
build_temp_path (const char *directory, const char *name)
{
  g_autofree char *path = g_build_filename (directory, name, NULL);

  return get_temp_path (path);
}

static void
run_in_directory (const char *directory, const char *command, const char *output_name)
{
  g_autoptr (GString) arguments = g_string_new (command);
  const char *const output_path = build_temp_path (directory, output_name);

  g_string_replace (arguments, "DIRECTORY", directory, 0);

  g_auto (ProgramResult) result = program_run (arguments->str);
  g_assert_cmpint (result.status, ==, 0);
  g_assert_true (g_file_set_contents (output_path, result.stdout_text, -1, NULL));
}

static void
test_commands (void)
{
  for (int comma = 1; comma >= 0; comma--)
    {
      use_decimal_comma (comma);
      run_in_directory (directories[comma], "run linear --fetch W --feed W=[0.25] --json", "run.json");
      run_in_directory (directories[comma], "train toolbox --steps 3 --rate 0.125 --out DIRECTORY/trained.twalk",
                        "unused");
      run_in_directory (directories[comma], "eval DIRECTORY/trained.twalk --json", "eval.json");
      run_in_directory (directories[comma], "convert by-hand DIRECTORY/graph.svg", "unused");
    }
  expect_same_in_both_locales (TW_NAMES ("run.json", "trained.twalk", "eval.json", "graph.svg"));
}

static void
test_library_files (void)
{
  const char *const *const exports = TW_NAMES ("net.onnx", "net.pb", "keras.py", "torch.py"); /* by TwExportFormat */

  for (int comma = 1; comma >= 0; comma--)
    {
      use_decimal_comma (comma);

      g_autoptr (TwModel) model = tw_model_open_example ("resnet", NULL);
      g_autoptr (GPtrArray) warnings = g_ptr_array_new_with_free_func (g_free);
      g_assert_true (tw_model_save (model, build_temp_path (directories[comma], "net.json"), NULL));
      for (int format = 0; exports[format] != NULL; format++)
        g_assert_true (tw_export_model (model, format, build_temp_path (directories[comma], exports[format]), NULL,
                                        warnings, NULL));
    }
  expect_same_in_both_locales (TW_NAMES ("net.json"));
  expect_same_in_both_locales (exports);
}

static void
test_c_api (void)
{
  use_decimal_comma (true);

  const TwOutput x = tw_op ("LeakyRelu", TW_INPUTS (tw_constant ("[-1.5, 2.25]")), "alpha=0.5");
  g_autoptr (TwSession) session = tw_session_new (tw_get_default_graph (), NULL, NULL);
  g_autoptr (TwTensor) value = NULL;
  g_assert_true (tw_session_run (session, TW_INPUTS (x), TW_NO_FEEDS, &value, NULL));
  g_assert_cmpfloat (tw_tensor_get_real (value, 0), ==, -0.75);

  g_autofree char *text = tw_tensor_to_string (value);
  g_assert_cmpstr (text, ==, "[-0.75, 2.25]");
  tw_reset_default_graph ();
  use_decimal_comma (false);
}

/* Without a display, the GUI's only output is the error message about that. */
static void
test_preferred_language (gconstpointer locale)
{
  g_autoptr (GBytes) settings = BYTES_OF ("[org/tensorwalk/Tensorwalk]\nlanguage='zh_CN'\n");
  g_autofree char *command = g_strdup_printf (
      "LC_ALL=%s LANGUAGE= DISPLAY= GDK_BACKEND=x11 GSETTINGS_BACKEND=keyfile XDG_CONFIG_HOME=%s lenet",
      (const char *) locale, get_temp_path (""));

  write_temp_file ("glib-2.0/settings/keyfile", settings);
  use_decimal_comma (true);

  g_auto (ProgramResult) result = program_run (command);
  use_decimal_comma (false);
  g_assert_nonnull (strstr (result.stderr_text, "窗口"));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/locale/commands", test_commands);
  g_test_add_func ("/locale/library-files", test_library_files);
  g_test_add_func ("/locale/c-api", test_c_api);
  g_test_add_data_func ("/locale/preferred-language/in-german", "de_DE.UTF-8", test_preferred_language);
  g_test_add_data_func ("/locale/preferred-language/in-plain-c", "C", test_preferred_language);
  return g_test_run ();
}
