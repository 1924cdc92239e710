/* Code shared by all commands: global options, argument parsing and error reporting. */
#include "app/commands/command.h"

#include "app/commands/progress.h"
#include "engine/core/memory.h"
#include "engine/training/process-group.h"

#include <stdlib.h>
#include <string.h>

constexpr int MAX_THREADS = 1024;

static TwOptions global_options = { .session.single_caller = true };

bool
tw_fail_usage (GError **error, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_propagate_error (error, g_error_new_valist (G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, format, arguments));
  va_end (arguments);
  return false;
}

static gboolean
parse_json_option (const char *option, const char *value, gpointer data, GError **error)
{
  global_options.json = true;
  return TRUE;
}

static gboolean
parse_device_option (const char *option, const char *value, gpointer data, GError **error)
{
  global_options.session.device = g_intern_string (value);
  return TRUE;
}

static gboolean
parse_soft_placement_option (const char *option, const char *value, gpointer data, GError **error)
{
  global_options.session.soft_placement = true;
  return TRUE;
}

static gboolean
parse_weights_option (const char *option, const char *value, gpointer data, GError **error)
{
  global_options.weights = g_intern_string (value);
  return TRUE;
}

static gboolean
parse_partial_weights_option (const char *, const char *, gpointer, GError **)
{
  global_options.partial_weights = true;
  return TRUE;
}

static gboolean
parse_threads_option (const char *option, const char *value, gpointer data, GError **error)
{
  guint64 threads = 0;

  if (!g_ascii_string_to_unsigned (value, 10, 1, MAX_THREADS, &threads, NULL))
    return tw_fail_usage (error, _ ("--threads expects an integer from 1 to %d, not “%s”."), MAX_THREADS, value);
  global_options.session.threads = (int) threads;
  return TRUE;
}

static gboolean
parse_memory_option (const char *option, const char *value, gpointer data, GError **error)
{
  static const char units[] = "KMGT";
  char *unit = NULL;
  double bytes = g_ascii_strtod (value, &unit);

  if (g_regex_match_simple ("^ ?([KMGT]i?)?B?$", unit, G_REGEX_CASELESS | G_REGEX_RAW, 0))
    {
      const char letter = g_ascii_toupper (unit[unit[0] == ' ']);
      const char *const found = letter != '\0' ? strchr (units, letter) : NULL;

      bytes *= found != NULL ? (double) (UINT64_C (1024) << 10 * (found - units)) : 1;
      if (bytes >= 1 && bytes < (double) G_MAXSSIZE)
        {
          tw_memory_set_budget ((size_t) bytes);
          global_options.has_memory_limit = true;
          return TRUE;
        }
    }
  return tw_fail_usage (error, _ ("--memory expects a size such as 512M or 2G, not “%s”."), value);
}

/* Exits immediately, as GOption does for --help. */
static gboolean
show_version (const char *option, const char *value, gpointer data, GError **error)
{
  g_print ("Tensorwalk %s\n", TW_VERSION);
  exit (TW_EXIT_SUCCESS);
}

static const GOptionEntry global_option_entries[] = {
  { "json", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, parse_json_option, N_ ("Write JSON, one object per line") },
  { "device", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_device_option,
    N_ ("Default device for nodes that specify none"), "/cpu:0|/gpu:N" },
  { "soft-placement", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, parse_soft_placement_option,
    N_ ("Fall back to another device if a node’s device is missing or has no kernel for it") },
  { "threads", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_threads_option,
    N_ ("Number of compute threads (default: one per core)"), "N" },
  { "memory", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_memory_option,
    N_ ("Memory limit for tensors, such as 2G (default: half of RAM)"), N_ ("SIZE") },
  { "weights", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_weights_option,
    N_ ("Load the model’s weights by name from a .safetensors or .npz file"), N_ ("FILE") },
  { "partial-weights", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, parse_partial_weights_option,
    N_ ("Let --weights skip missing, unexpected and mismatched keys") },
  { "version", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, show_version, N_ ("Show the version") },
  G_OPTION_ENTRY_NULL,
};

void
tw_command_init (char **argv)
{
  tw_print_init ();
  /* Detected before parsing, so that an error in an earlier argument is also reported as JSON. */
  global_options.json = g_strv_contains ((const char *const *) argv, "--json");
}

const TwOptions *
tw_command_get_options (void)
{
  return &global_options;
}

bool
tw_command_option_takes_value (const char *argument)
{
  for (const GOptionEntry *entry = global_option_entries; entry->long_name != NULL; entry++)
    if (g_str_has_prefix (argument, "--") && g_str_equal (argument + 2, entry->long_name))
      return entry->arg_description != NULL;
  return false;
}

static bool
parse_options (GOptionContext *context, char ***argv, GError **error)
{
  g_option_context_add_main_entries (context, global_option_entries, GETTEXT_PACKAGE);
  return g_option_context_parse_strv (context, argv, error)
         && (!global_options.partial_weights || global_options.weights != NULL
             || tw_fail_usage (error, _ ("--partial-weights requires --weights FILE.")));
}

bool
tw_command_parse_global_options (char ***argv, const char *description, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new (_ ("[MODEL]"));

  g_option_context_set_summary (context, description);
  return parse_options (context, argv, error);
}

TwExitStatus
tw_command_report_error (const GError *error)
{
  g_autofree char *message = g_strdelimit (g_utf8_make_valid (error->message, -1), "\r\n", ' ');

  if (global_options.json)
    {
      const char *const node = tw_error_get_node (error);

      tw_print_json (json_pack ("{s{ss ss so*}}", "error", "code", tw_error_get_code_name (error), "message", message,
                                "node", node != NULL ? tw_json_from_text (node) : NULL));
    }
  tw_print_notice ("%s", message);
  return error->domain == G_OPTION_ERROR ? TW_EXIT_USAGE : TW_EXIT_FAILURE;
}

/* Appends the positional arguments to arguments. */
static bool
parse_command_line (const TwCommand *command, char ***argv, GPtrArray *arguments, GError **error)
{
  g_autofree char *program = g_strconcat ("tensorwalk ", command->name, NULL);
  const char *const synopsis = command->synopsis != NULL ? _ (command->synopsis) : "";
  g_autoptr (GOptionContext) context = g_option_context_new (synopsis);

  g_set_prgname (program);
  g_option_context_set_summary (context, _ (command->summary));
  if (command->options != NULL)
    g_option_context_add_main_entries (context, command->options, GETTEXT_PACKAGE);
  if ((command->begin != NULL && !command->begin (error)) || !parse_options (context, argv, error))
    return false;

  /* GOption leaves the "--" terminator in argv when a later argument begins with a dash. */
  for (char **argument = *argv + 1; *argument != NULL; argument++)
    if (!g_str_equal (*argument, "--"))
      g_ptr_array_add (arguments, *argument);
  if ((int) arguments->len < command->min_arguments)
    return tw_fail_usage (error, _ ("Missing argument. Usage: %s %s"), program, synopsis);
  if ((int) arguments->len > command->max_arguments)
    return tw_fail_usage (error, _ ("Unexpected argument “%s”. Usage: %s %s"),
                          (const char *) arguments->pdata[command->max_arguments], program, synopsis);
  return global_options.session.device == NULL || tw_device_find (global_options.session.device, error) != NULL;
}

static void
show_compile_progress (const TwDevice *device, int compiled_count)
{
  g_autofree char *label = g_strdup_printf (_ ("Compiling kernels for %s: %d done"), device->name, compiled_count);

  if (compiled_count >= 0)
    tw_progress_show_indeterminate (label);
  else
    tw_progress_hide ();
}

TwExitStatus
tw_command_main (const TwCommand *command, char ***argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) arguments = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  tw_devices_set_listener (show_compile_progress);
  /* Under mpirun, a device may be missing on just one of the machines. */
  parse_command_line (command, argv, arguments, &error);
  if (tw_process_group_sync_error (&error)
      && command->run ((const char *const *) arguments->pdata, &global_options, &error) && tw_print_finish (&error))
    return TW_EXIT_SUCCESS;
  return tw_command_report_error (error);
}
