/* Runs the tensorwalk executable as a subprocess. */
#include "tests/app/program.h"

#include <string.h>

static GStrv launcher_argv;

void
program_set_launcher (const char *command)
{
  g_clear_pointer (&launcher_argv, g_strfreev);
  g_assert_true (command == NULL || g_shell_parse_argv (command, NULL, &launcher_argv, NULL));
}

void
program_result_clear (ProgramResult *result)
{
  g_free (result->stdout_text);
  g_free (result->stderr_text);
}

GSubprocess *
program_start (const char *arguments)
{
  g_autoptr (GSubprocessLauncher) launcher =
      g_subprocess_launcher_new (G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_PIPE);
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  g_autoptr (GError) error = NULL;
  g_auto (GStrv) tokens = NULL;

  g_assert_true (g_shell_parse_argv (arguments, NULL, &tokens, NULL));
  char **token = tokens;
  for (; *token != NULL && g_ascii_isupper (**token) && strchr (*token, '=') != NULL; token++)
    {
      g_auto (GStrv) variable = g_strsplit (*token, "=", 2);

      g_subprocess_launcher_setenv (launcher, variable[0], variable[1], TRUE);
    }
  if (launcher_argv != NULL)
    g_strv_builder_addv (builder, (const char **) launcher_argv);
  /* Tests run in parallel, so more threads would only add contention. */
  g_strv_builder_add_many (builder, PROGRAM, "--threads", "1", NULL);
  g_strv_builder_addv (builder, (const char **) token);
  g_subprocess_launcher_set_cwd (launcher, get_temp_path (""));

  g_auto (GStrv) argv = g_strv_builder_end (builder);
  GSubprocess *process = g_subprocess_launcher_spawnv (launcher, (const char *const *) argv, &error);
  g_assert_no_error (error);
  return process;
}

ProgramResult
program_wait (GSubprocess *process)
{
  g_autoptr (GError) error = NULL;
  ProgramResult result = {};

  g_subprocess_communicate_utf8 (process, NULL, NULL, &result.stdout_text, &result.stderr_text, &error);
  g_assert_no_error (error);
  if (!g_subprocess_get_if_exited (process))
    g_error ("The program was killed: %s", result.stderr_text);
  result.status = g_subprocess_get_exit_status (process);
  return result;
}

ProgramResult
program_run (const char *arguments)
{
  g_autoptr (GSubprocess) process = program_start (arguments);

  return program_wait (process);
}

static json_t *
parse_lines (const char *text)
{
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  json_t *objects = json_array ();

  g_assert_true (g_str_has_suffix (text, "\n"));
  for (char **line = lines; line[1] != NULL; line++)
    {
      json_t *object = json_loads (*line, 0, NULL);

      g_assert_true (json_is_object (object));
      json_array_append_new (objects, object);
    }
  return objects;
}

json_t *
program_run_json (const char *arguments)
{
  g_autofree char *with_json = g_strconcat (arguments, " --json", NULL);
  g_auto (ProgramResult) result = program_run (with_json);

  if (result.status != 0)
    g_error ("%s: %s", arguments, result.stderr_text);
  return parse_lines (result.stdout_text);
}

void
expect_output (const char *arguments, const char *substring)
{
  g_auto (ProgramResult) result = program_run (arguments);

  if (result.status != 0 || strstr (result.stdout_text, substring) == NULL)
    g_error ("%s: expected “%s”, got status %d and %s%s", arguments, substring, result.status, result.stdout_text,
             result.stderr_text);
}

void
expect_failure (const char *arguments, int status, const char *code, const char *substring)
{
  g_autofree char *with_json = g_strconcat (arguments, " --json", NULL);
  g_auto (ProgramResult) result = program_run (with_json);

  if (result.status != status || strstr (result.stderr_text, substring) == NULL)
    g_error ("%s: expected “%s”, got status %d and %s", arguments, substring, result.status, result.stderr_text);
  g_assert_cmpstr (strchr (result.stderr_text, '\n'), ==, "\n");

  g_autoptr (json_t) lines = parse_lines (result.stdout_text);
  const json_t *const last = json_array_get (lines, json_array_size (lines) - 1);
  g_assert_cmpstr (json_string_value (get_member (last, "error.code")), ==, code);
  g_assert_nonnull (strstr (json_string_value (get_member (last, "error.message")), substring));
}

json_t *
get_member (const json_t *json, const char *path)
{
  g_auto (GStrv) keys = g_strsplit (path, ".", -1);

  for (char **key = keys; *key != NULL; key++)
    json =
        json_is_array (json) ? json_array_get (json, g_ascii_strtoull (*key, NULL, 10)) : json_object_get (json, *key);
  if (json == NULL)
    g_error ("The JSON output has no member %s", path);
  return (json_t *) json;
}

void
expect_member (const json_t *json, const char *path, const char *expected)
{
  g_autofree char *quoted = g_strdelimit (g_strdup (expected), "'", '"');
  g_autoptr (json_t) expected_json = json_loads (quoted, JSON_DECODE_ANY, NULL);
  g_autofree char *expected_text = tw_json_dump (expected_json, JSON_SORT_KEYS);
  g_autofree char *text = tw_json_dump (get_member (json, path), JSON_SORT_KEYS);

  g_assert_cmpstr (text, ==, expected_text);
}

void
write_document (const char *name, const char *nodes)
{
  char *text = g_strdup_printf ("{'format': 'tensorwalk', 'version': 1, 'nodes': [%s]}", nodes);
  g_autoptr (GBytes) bytes = g_bytes_new_take (g_strdelimit (text, "'", '"'), strlen (text));

  write_temp_file (name, bytes);
}
