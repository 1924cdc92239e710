/* The entry point: runs a subcommand, or else starts the GUI. */
#include "app/application.h"
#include "app/commands/install-paths.h"
#include "app/commands/registry.h"
#include "kernels/cpu/blas.h"
#include "ui/preferences/settings.h"

#include <locale.h>
#include <signal.h>
#include <unistd.h>

/* Re-executes the program with variable set to value, for libraries that have already read the environment. If
 * execv() fails, execution continues. */
static void
reexec_with_variable (const char *variable, const char *value, char **argv)
{
  g_autofree char *program = g_file_read_link ("/proc/self/exe", NULL);

  if (g_strcmp0 (g_getenv (variable), value) != 0 && g_setenv (variable, value, TRUE) && program != NULL)
    execv (program, argv);
}

static void
init_locale (void)
{
  g_autofree char *locale_directory = tw_resolve_install_path ("po", TW_LOCALEDIR);

  setlocale (LC_ALL, "");
  setlocale (LC_NUMERIC, "C"); /* command output is parsed by programs, and pasted into feeds */
  bindtextdomain (GETTEXT_PACKAGE, locale_directory);
  bind_textdomain_codeset (GETTEXT_PACKAGE, "UTF-8");
  textdomain (GETTEXT_PACKAGE);
}

/* Needs a re-exec: at its first translated string, GLib permanently disables translation if the system language has
 * no catalog. */
static bool
apply_preferred_language (char **argv, GError **error)
{
  g_autofree char *schema_directory = tw_resolve_install_path ("data/desktop", TW_MODULEDIR);

  if (!tw_settings_open (schema_directory, error))
    return false;

  g_autofree char *language = g_settings_get_string (tw_settings_get (), "language");
  if (g_str_equal (language, "system"))
    return true;
  reexec_with_variable ("LANGUAGE", language, argv);
  if (g_str_equal (setlocale (LC_MESSAGES, NULL), "C")) /* in which gettext ignores LANGUAGE */
    setlocale (LC_MESSAGES, "C.UTF-8");
  return true;
}

/* Returns the first positional argument: the command, the model, or the terminating NULL. */
static char **
find_first_argument (char **arguments)
{
  char **argument = arguments + 1;

  while (*argument != NULL && (*argument)[0] == '-')
    argument += tw_command_option_takes_value (*argument) && argument[1] != NULL ? 2 : 1;
  return argument;
}

static void
remove_argument (char **argument)
{
  g_free (*argument);
  for (; *argument != NULL; argument++)
    argument[0] = argument[1];
}

int
main (int argc, char **argv)
{
  if (tw_blas_is_cpu_misdetected ()) /* OpenBLAS reads its setting when it is loaded, which is before main() */
    reexec_with_variable ("OPENBLAS_CORETYPE", "Haswell", argv);
  signal (SIGXFSZ, SIG_IGN); /* so that a write past “ulimit -f” is an error, as on a full disk */
  init_locale ();
  tw_command_init (argv);

  g_auto (GStrv) arguments = g_strdupv (argv);
  char **const first_argument = find_first_argument (arguments);
  const TwCommand *const command = *first_argument != NULL ? tw_commands_find (*first_argument) : NULL;
  if (command != NULL)
    {
      remove_argument (first_argument);
      return tw_command_main (command, &arguments);
    }

  /* A mistyped command is reported first, since its options would be unknown too. */
  g_autoptr (GError) error = NULL;
  g_autofree char *description = tw_commands_describe ();
  g_set_prgname ("tensorwalk");
  if ((*first_argument != NULL && !tw_commands_check_model_name (*first_argument, &error))
      || !tw_command_parse_global_options (&arguments, description, &error) || !apply_preferred_language (argv, &error))
    return tw_command_report_error (error);
  return tw_application_main ((int) g_strv_length (arguments), arguments);
}
