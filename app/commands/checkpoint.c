/* Writes the output file of tensorwalk train. */
#include "app/commands/checkpoint.h"

#include "app/commands/console.h"
#include "app/commands/progress.h"
#include "engine/lowering/variable-io.h"

/* Training runs at least this many times as long as the save before it. */
constexpr int64_t MIN_TRAIN_TO_SAVE_RATIO = 10;

void
tw_checkpointer_clear (TwCheckpointer *checkpointer)
{
  g_clear_pointer (&checkpointer->backup, g_hash_table_unref);
}

static bool
write_checkpoint (TwCheckpointer *checkpointer, GHashTable *variables, int64_t step, GError **error)
{
  TwModel *const model = checkpointer->model;
  g_autoptr (GHashTable) previous = model->variables;

  /* Retaining a reference to the variables would make the next training step copy them all. */
  model->variables = variables;
  const bool is_saved = tw_model_save (model, checkpointer->path, error);
  model->variables = tw_tensor_table_new ();
  if (is_saved)
    checkpointer->saved_step = step;
  return is_saved;
}

bool
tw_checkpointer_save (TwCheckpointer *checkpointer, GError **error)
{
  TwTrainer *const trainer = checkpointer->trainer;

  if (!tw_trainer_check_weights (trainer, error))
    return false;

  g_autoptr (GHashTable) variables = tw_weights_collect (trainer->session);
  return write_checkpoint (checkpointer, variables, tw_trainer_get_step (trainer), error);
}

void
tw_checkpointer_poll (TwCheckpointer *checkpointer)
{
  const int64_t now = g_get_monotonic_time ();
  const int64_t work_duration = now - checkpointer->polled_at;
  const bool is_first_call = checkpointer->polled_at == 0;
  g_autoptr (GError) error = NULL;

  checkpointer->polled_at = now;
  if (is_first_call)
    checkpointer->deadline = now + checkpointer->interval;
  if (is_first_call || now + work_duration < checkpointer->deadline
      || tw_trainer_get_step (checkpointer->trainer) == checkpointer->saved_step)
    return;

  /* After a divergence, the next step fails with the details. */
  if (!tw_checkpointer_save (checkpointer, &error) && !g_error_matches (error, TW_ERROR, TW_ERROR_OUT_OF_RANGE)
      && !checkpointer->has_failed)
    {
      tw_progress_hide ();
      tw_print_notice (_ ("%s Training continues, and the checkpoint will be retried."), error->message);
    }
  checkpointer->has_failed = error != NULL;
  checkpointer->polled_at = g_get_monotonic_time ();

  const int64_t save_duration = checkpointer->polled_at - now;
  checkpointer->deadline = now + MAX (checkpointer->interval, (MIN_TRAIN_TO_SAVE_RATIO + 1) * save_duration);
}

bool
tw_checkpointer_update_backup (TwCheckpointer *checkpointer, GError **error)
{
  if (!tw_session_read_back (checkpointer->trainer->session, error))
    return false;
  g_clear_pointer (&checkpointer->backup, g_hash_table_unref);
  checkpointer->backup = tw_weights_collect (checkpointer->trainer->session);
  checkpointer->backup_step = tw_trainer_get_step (checkpointer->trainer);
  return true;
}

bool
tw_checkpointer_save_backup (TwCheckpointer *checkpointer, GError **error)
{
  return checkpointer->backup_step <= checkpointer->saved_step
         || tw_trainer_find_non_finite_variable (checkpointer->trainer, checkpointer->backup) != NULL
         || write_checkpoint (checkpointer, checkpointer->backup, checkpointer->backup_step, error);
}
