/* The AdwApplication, which opens one window per model argument. */
#include "app/application.h"

#include "app/commands/preprocessing-options.h"
#include "app/commands/registry.h"
#include "engine/interop/model-import.h"
#include "ui/files/autosave.h"
#include "ui/files/load-weights.h"
#include "ui/files/open.h"
#include "ui/files/recovery.h"
#include "ui/lessons/first-run-hint.h"
#include "ui/preferences/settings.h"
#include "ui/window/main-window.h"

#define DEFAULT_EXAMPLE "lenet"

static void
open_with_weights (TwMainWindow *window, const char *name)
{
  g_autoptr (GError) error = NULL;
  TwModel *model = tw_command_open_network (name, &error);

  if (model != NULL)
    tw_files_open_model (GTK_WINDOW (window), model);
  else if ((model = tw_model_open (name, NULL)) != NULL)
    {
      /* Loading --weights failed, so the window reports the error, or asks for confirmation of a partial load. */
      tw_model_clear_unavailable_devices (model);
      tw_model_apply_evidence (model, name, TW_EVIDENCE_ALL, &tw_command_get_options ()->session);
      tw_files_open_model (GTK_WINDOW (window), model);
      tw_files_load_weights (GTK_WINDOW (window), tw_command_get_options ()->weights, NULL);
    }
  else
    tw_workspace_report_error (tw_main_window_get_workspace (window), error);
}

static TwMainWindow *
open_window (GApplication *application, const char *model)
{
  TwSessionConfig config = tw_command_get_options ()->session;

  if (config.threads == 0)
    config.threads = g_settings_get_int (tw_settings_get (), "threads");

  TwMainWindow *window = tw_main_window_new (GTK_APPLICATION (application), &config);
  if (tw_command_get_options ()->weights != NULL)
    open_with_weights (window, model);
  else
    tw_files_open (GTK_WINDOW (window), model);
  gtk_window_present (GTK_WINDOW (window));
  return window;
}

static void
on_activate (GApplication *application, char **models)
{
  TwMainWindow *last_window = open_window (application, models[0] != NULL ? models[0] : DEFAULT_EXAMPLE);

  for (int i = 1; models[0] != NULL && models[i] != NULL; i++)
    last_window = open_window (application, models[i]);
  if (models[0] == NULL)
    tw_first_run_hint_show (GTK_WINDOW (last_window));
  tw_recovery_show_prompt (GTK_WINDOW (last_window), models[0] == NULL);
}

static bool
check_arguments (char **models, GError **error)
{
  for (char **model = models; *model != NULL; model++)
    if ((*model)[0] == '-')
      return tw_fail_usage (error, _ ("Unknown option %s"), *model);
  return true;
}

static bool
init_gtk (GError **error)
{
  gtk_disable_setlocale (); /* setlocale() would restore a decimal comma */
  if (!gtk_init_check ())
    return tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
                    _ ("Cannot open a display. “tensorwalk maps lenet --out DIR” draws the feature maps without one."));
  return true;
}

int
tw_application_main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  if (!check_arguments (argv + 1, &error) || !init_gtk (&error))
    return tw_command_report_error (error);

  /* Non-unique: each launch is a separate process, so that its --device, --threads and --memory apply. */
  g_autoptr (AdwApplication) application = adw_application_new (TW_APPLICATION_ID, G_APPLICATION_NON_UNIQUE);
  gtk_window_set_default_icon_name (TW_APPLICATION_ID);
  tw_settings_bind_memory_limit (tw_command_get_options ()->has_memory_limit);
  g_signal_connect (application, "startup", tw_settings_bind_style, NULL);
  g_signal_connect (application, "activate", G_CALLBACK (on_activate), argv + 1);

  const int status = g_application_run (G_APPLICATION (application), 1, argv);
  tw_worker_wait_for_all ();
  tw_autosave_wait_for_all ();
  return status;
}
