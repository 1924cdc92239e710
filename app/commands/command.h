/* The subcommand interface. Each command is a constant TwCommand in a separate file. To add one, define it, register
 * it in registry.h and registry.c, and list its file in app/meson.build. Parsing, --help, error reporting and the exit
 * status are shared. */
#pragma once

#include "app/commands/console.h"
#include "engine/model/model.h"
#include "engine/runtime/session.h"

typedef enum
{
  TW_EXIT_SUCCESS = 0,
  TW_EXIT_FAILURE = 1,
  TW_EXIT_USAGE = 2,
} TwExitStatus;

/* The global options, accepted by every command. */
typedef struct
{
  bool json;
  bool has_memory_limit;   /* --memory was specified, and the limit is already applied */
  TwSessionConfig session; /* --device, --soft-placement and --threads */
  const char *weights;     /* or NULL */
  bool partial_weights;    /* the weights file may match the model only partially */
} TwOptions;

typedef struct
{
  const char *name;
  const char *synopsis; /* the usage text after the name; marked with N_() */
  const char *summary;  /* marked with N_() */
  int min_arguments, max_arguments;

  /* Command-specific options, or NULL. Declare strings as G_OPTION_ARG_FILENAME, which preserves the bytes in any
   * locale. */
  const GOptionEntry *options;

  /* Called before the command line is parsed. May be NULL. */
  bool (*begin) (GError **error);

  /* arguments is NULL-terminated. An error from tw_fail_usage() results in exit status 2, any other error in 1. */
  bool (*run) (const char *const *arguments, const TwOptions *options, GError **error);
} TwCommand;

/* Call this before anything is printed. */
void tw_command_init (char **argv);

/* Parses argv, from which the command name has been removed, runs command and reports any error. */
TwExitStatus tw_command_main (const TwCommand *command, char ***argv);

/* For a command line without a subcommand: handles --help and --version, and removes the global options from argv. */
[[nodiscard]] bool tw_command_parse_global_options (char ***argv, const char *description, GError **error);
/* Whether argument is a global option that consumes the next argument as its value. */
bool tw_command_option_takes_value (const char *argument);
const TwOptions *tw_command_get_options (void);

/* Prints error to standard error, and with --json also as a JSON object. */
TwExitStatus tw_command_report_error (const GError *error);

/* Helpers for command implementations. */

/* Sets a usage error. Returns false. */
bool tw_fail_usage (GError **error, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* model-loader.c */

/* Like tw_model_open(), but if name is neither a file nor an example, the error lists the examples. Loads --weights,
 * clears unavailable devices from an imported model, and prints the warnings. */
[[nodiscard]] TwModel *tw_command_open_model (const char *name, GError **error);
/* The same, but preserves all device assignments, so that an unavailable device is a run error. */
[[nodiscard]] TwModel *tw_command_open_model_with_devices (const char *name, GError **error);
/* The last step of both, for a model that was built instead of opened: loads --weights and prints the warnings. */
[[nodiscard]] bool tw_command_finish_loading (TwModel *model, GError **error);

/* Prints a warning that names those of nodes (TwNode) that are variables with a random initializer and no stored
 * value in model. Returns whether there were any. */
bool tw_command_report_random_weights (const GPtrArray *nodes, const TwModel *model);

/* Whether name has no directory or extension and is not an existing file, so that it must refer to a built-in name. */
bool tw_command_is_bare_name (const char *name);
