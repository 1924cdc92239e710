/* The registry of subcommands. */
#pragma once

#include "app/commands/command.h"

extern const TwCommand tw_command_convert;
extern const TwCommand tw_command_devices;
extern const TwCommand tw_command_download;
extern const TwCommand tw_command_eval;
extern const TwCommand tw_command_explain;
extern const TwCommand tw_command_info;
extern const TwCommand tw_command_maps;
extern const TwCommand tw_command_ops;
extern const TwCommand tw_command_predict;
extern const TwCommand tw_command_run;
extern const TwCommand tw_command_train;
extern const TwCommand tw_command_walk;

/* Returns NULL if no command has this name. */
const TwCommand *tw_commands_find (const char *name);

/* Checks that argument, a first argument that is not a command, can name a model. Otherwise the error suggests the
 * nearest command or example. */
[[nodiscard]] bool tw_commands_check_model_name (const char *argument, GError **error);

/* The list of commands and examples, for --help. Free with g_free(). */
char *tw_commands_describe (void);
