/* The registry of subcommands. */
#include "app/commands/registry.h"

#include "engine/core/string-utils.h"

/* In the order in which --help lists them. */
static const TwCommand *const commands[] = {
  /* clang-format off */
  &tw_command_info,
  &tw_command_run,
  &tw_command_predict,
  &tw_command_maps,
  &tw_command_walk,
  &tw_command_explain,
  &tw_command_train,
  &tw_command_eval,
  &tw_command_download,
  &tw_command_convert,
  &tw_command_ops,
  &tw_command_devices,
  NULL,
  /* clang-format on */
};

const TwCommand *
tw_commands_find (const char *name)
{
  for (const TwCommand *const *command = commands; *command != NULL; command++)
    if (g_str_equal ((*command)->name, name))
      return *command;
  return NULL;
}

bool
tw_commands_check_model_name (const char *argument, GError **error)
{
  g_auto (GStrv) examples = tw_model_list_examples ();
  g_autoptr (GPtrArray) names = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  if (!tw_command_is_bare_name (argument) || g_strv_contains ((const char *const *) examples, argument)
      || tw_model_is_lesson (argument))
    return true;
  for (const TwCommand *const *command = commands; *command != NULL; command++)
    g_ptr_array_add (names, (gpointer) (*command)->name);
  for (char **example = examples; *example != NULL; example++)
    g_ptr_array_add (names, *example);

  const char *const suggestion = tw_find_nearest_name (argument, (const char *const *) names->pdata);
  if (suggestion != NULL)
    return tw_fail_usage (error, _ ("“%s” is not a command, an example or a file. Did you mean “%s”?"), argument,
                          suggestion);
  return tw_fail_usage (error, _ ("“%s” is not a command, an example or a file. See “tensorwalk --help”."), argument);
}

char *
tw_commands_describe (void)
{
  g_autoptr (TwTextTable) table = tw_text_table_new ("ll");
  g_auto (GStrv) examples = tw_model_list_examples ();
  g_autofree char *example_list = tw_join_names ((const char *const *) examples);

  for (const TwCommand *const *command = commands; *command != NULL; command++)
    {
      tw_text_table_add (table, "%s", (*command)->name);
      tw_text_table_add (table, "%s", _ ((*command)->summary));
    }

  g_autofree char *command_list = tw_text_table_to_string (table, 2);
  return g_strdup_printf (_ ("With no command, Tensorwalk opens its window. MODEL is a file or an example:\n"
                             "%s.\n\nCommands (“tensorwalk COMMAND --help” says more):\n%s"),
                          example_list, g_strchomp (command_list));
}
