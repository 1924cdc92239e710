/* Loads the model named on the command line. */
#include "app/commands/command.h"
#include "engine/core/string-utils.h"
#include "engine/interop/model-import.h"
#include "engine/io/file.h"
#include "engine/lowering/variable-io.h"
#include "engine/model/weight-file.h"

#include <string.h>

bool
tw_command_is_bare_name (const char *name)
{
  return strpbrk (name, "./") == NULL && !g_file_test (name, G_FILE_TEST_EXISTS);
}

static TwModel *
open_or_suggest (const char *name, GError **error)
{
  g_auto (GStrv) examples = tw_model_list_examples ();

  if (!tw_command_is_bare_name (name) || g_strv_contains ((const char *const *) examples, name)
      || tw_model_is_lesson (name))
    return tw_model_open (name, error);

  const char *const suggestion = tw_find_nearest_name (name, (const char *const *) examples);
  g_autofree char *list = tw_join_names ((const char *const *) examples);
  if (suggestion != NULL)
    tw_fail (error, TW_ERROR_NOT_FOUND, _ ("There is no such file or example. Did you mean “%s”?"), suggestion);
  else
    tw_fail (error, TW_ERROR_NOT_FOUND, _ ("There is no such file or example. The examples are: %s."), list);
  tw_error_prefix_path (error, name);
  return NULL;
}

bool
tw_command_finish_loading (TwModel *model, GError **error)
{
  const TwOptions *const options = tw_command_get_options ();

  if (options->weights != NULL && !tw_model_load_weights (model, options->weights, options->partial_weights, error))
    return false;
  for (guint i = 0; i < model->warnings->len; i++)
    tw_print_notice ("%s", (const char *) model->warnings->pdata[i]);
  return true;
}

TwModel *
tw_command_open_model (const char *name, GError **error)
{
  g_autoptr (TwModel) model = open_or_suggest (name, error);

  if (model == NULL)
    return NULL;
  tw_model_clear_unavailable_devices (model);
  return tw_command_finish_loading (model, error) ? g_steal_pointer (&model) : NULL;
}

TwModel *
tw_command_open_model_with_devices (const char *name, GError **error)
{
  g_autoptr (TwModel) model = open_or_suggest (name, error);

  return model != NULL && tw_command_finish_loading (model, error) ? g_steal_pointer (&model) : NULL;
}

bool
tw_command_report_random_weights (const GPtrArray *nodes, const TwModel *model)
{
  g_autoptr (GPtrArray) variables = tw_weights_list_random (nodes, model->variables);
  g_autoptr (GPtrArray) names = g_ptr_array_new ();

  if (variables->len == 0)
    return false;
  for (guint i = 0; i < variables->len; i++)
    g_ptr_array_add (names, ((const TwNode *) variables->pdata[i])->name);

  g_autofree char *list = tw_names_abridge (names);
  if (g_hash_table_size (model->variables) == 0)
    tw_print_notice (_ ("This model has not been trained: its weights are random."));
  else
    tw_print_notice (_ ("These weights have no stored values, so they are random: %s."), list);
  return true;
}
