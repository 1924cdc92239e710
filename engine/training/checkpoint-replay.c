/* Checkpointing within a memory budget, and replay. */
#include "engine/training/checkpoint-replay.h"

#include "engine/lowering/variable-io.h"

constexpr int INITIAL_INTERVAL = 16;
constexpr int MAX_CHECKPOINTS = 256;

typedef struct
{
  double learning_rate, loss;
} StepLog;

typedef struct
{
  int64_t step_offset; /* relative to first_step */
  GHashTable *variables;
} Checkpoint;

static void
checkpoint_clear (gpointer checkpoint)
{
  g_hash_table_unref (((Checkpoint *) checkpoint)->variables);
}

/* The index of the last checkpoint at or before step_offset. */
static guint
find_checkpoint (const TwCheckpointReplay *replay, int64_t step_offset)
{
  guint index = replay->checkpoints->len - 1;

  while (g_array_index (replay->checkpoints, Checkpoint, index).step_offset > step_offset)
    index--;
  return index;
}

static const StepLog *
get_step (const TwCheckpointReplay *replay, int64_t step)
{
  return &g_array_index (replay->steps, StepLog, step - replay->first_step);
}

static size_t
count_bytes (GHashTable *variables)
{
  g_autoptr (GList) values = g_hash_table_get_values (variables);
  size_t bytes = 0;

  for (const GList *link = values; link != NULL; link = link->next)
    bytes += tw_tensor_bytes (link->data);
  return bytes;
}

TwCheckpointReplay *
tw_checkpoint_replay_new (TwTrainer *trainer, size_t budget)
{
  GHashTable *variables = tw_weights_collect (trainer->session);
  const size_t bytes = count_bytes (variables);
  const TwCheckpointReplay replay = {
    .trainer = trainer,
    .first_step = tw_trainer_get_step (trainer),
    .end_step = tw_trainer_get_step (trainer),
    .checkpoints = g_array_new (FALSE, FALSE, sizeof (Checkpoint)),
    .interval = INITIAL_INTERVAL,
    .max_checkpoint_count = CLAMP (budget / MAX (bytes, 1), 1, MAX_CHECKPOINTS),
    .steps = g_array_new (FALSE, FALSE, sizeof (StepLog)),
  };

  g_array_set_clear_func (replay.checkpoints, checkpoint_clear);
  g_array_append_vals (replay.checkpoints, &(Checkpoint) { 0, variables }, 1);
  return g_memdup2 (&replay, sizeof replay);
}

void
tw_checkpoint_replay_free (TwCheckpointReplay *replay)
{
  g_array_unref (replay->checkpoints);
  g_array_unref (replay->steps);
  g_free (replay);
}

/* Evicts the earliest checkpoint that is not on the interval. Evicting all of those at once would fragment the heap,
 * because small blocks would split the freed space before new checkpoints reuse it. */
static void
evict_checkpoint (TwCheckpointReplay *replay)
{
  for (;; replay->interval *= 2)
    for (guint i = 1; i < replay->checkpoints->len; i++)
      if (g_array_index (replay->checkpoints, Checkpoint, i).step_offset % replay->interval != 0)
        {
          g_array_remove_index (replay->checkpoints, i);
          return;
        }
}

/* A checkpoint only references the values. The next update copies them on write. */
static void
save_checkpoint (TwCheckpointReplay *replay)
{
  const Checkpoint checkpoint = { replay->end_step - replay->first_step,
                                  tw_weights_collect (replay->trainer->session) };

  g_array_append_val (replay->checkpoints, checkpoint);
  if (replay->checkpoints->len > replay->max_checkpoint_count)
    evict_checkpoint (replay);
}

bool
tw_checkpoint_replay_step (TwCheckpointReplay *replay, double learning_rate, TwStepResult *result, GError **error)
{
  const int64_t step_offset = tw_trainer_get_step (replay->trainer) - replay->first_step;
  const bool saves_checkpoint = (step_offset + 1) % replay->interval == 0;

  replay->trainer->learning_rate = learning_rate;
  if (!tw_trainer_step (replay->trainer, result, error)
      || (saves_checkpoint && !tw_session_read_back (replay->trainer->session, error)))
    return false;

  g_array_set_size (replay->checkpoints, find_checkpoint (replay, step_offset) + 1);
  g_array_set_size (replay->steps, step_offset);
  g_array_append_vals (replay->steps, &(StepLog) { learning_rate, result->loss }, 1);
  replay->end_step = replay->first_step + step_offset + 1;
  if (saves_checkpoint)
    save_checkpoint (replay);
  return true;
}

bool
tw_checkpoint_replay_seek_toward (TwCheckpointReplay *replay, int64_t step, GError **error)
{
  TwTrainer *const trainer = replay->trainer;
  const int64_t current_step = tw_trainer_get_step (trainer);
  TwStepResult result;

  g_assert (step >= replay->first_step && step <= replay->end_step && step != current_step);

  const Checkpoint *const checkpoint =
      &g_array_index (replay->checkpoints, Checkpoint, find_checkpoint (replay, step - replay->first_step));
  if (current_step > step || current_step < replay->first_step + checkpoint->step_offset)
    {
      g_ptr_array_set_size (trainer->last_gradients, 0);
      return tw_weights_load (trainer->session, checkpoint->variables, error);
    }
  trainer->learning_rate = tw_checkpoint_replay_get_learning_rate (replay, current_step);
  return tw_trainer_step (trainer, &result, error);
}

double
tw_checkpoint_replay_get_learning_rate (const TwCheckpointReplay *replay, int64_t step)
{
  return get_step (replay, step)->learning_rate;
}

double
tw_checkpoint_replay_get_loss (const TwCheckpointReplay *replay, int64_t step)
{
  return get_step (replay, step)->loss;
}
