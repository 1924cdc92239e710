/* Runs a trainer's steps, and detects divergence. */
#include "engine/core/tensor-elements.h"
#include "engine/lowering/prediction.h"
#include "engine/lowering/variable-io.h"
#include "engine/training/data-parallel.h"
#include "engine/training/process-group.h"
#include "engine/training/trainer.h"

#include <math.h>

/* A random node's values depend on its invocation count. Setting that from the step number means that it need not be
 * saved. */
static void
set_random_counters (const TwTrainer *trainer, TwSession *session, uint64_t counter)
{
  TwStore *const store = tw_session_get_store (session);

  tw_store_lock (store);
  for (guint i = 0; i < trainer->random_nodes->len; i++)
    tw_store_get (store, trainer->random_nodes->pdata[i])->invocations = counter;
  tw_store_unlock (store);
}

TwSession *
tw_trainer_copy_session (const TwTrainer *trainer)
{
  TwSession *copy =
      tw_session_new_with_config (trainer->task->lowering->graph, tw_session_get_config (trainer->session), NULL);

  g_assert (copy != NULL); /* the same config succeeded for the original */
  tw_session_share_variables (copy, trainer->session);
  set_random_counters (trainer, copy, (uint64_t) tw_trainer_get_step (trainer));
  return copy;
}

/* The fetches of a step. Those after the first two are only for inspection, but are always fetched so that there is
 * only one plan. On a GPU, the gradients stay in device memory until they are read. */
enum
{
  FETCH_LOSS,
  FETCH_TRAIN_OP,
  FETCH_OUTPUT,
  FETCH_GRADIENTS,
};

static bool
is_finite (const TwTensor *value)
{
  for (int64_t i = 0; value != NULL && tw_dtype_in (value->dtype, TW_FLOATS) && i < value->size; i++)
    if (!isfinite (tw_tensor_get_real (value, i)))
      return false;
  return true;
}

/* outputs are those of this rank's shard. */
static double
compute_accuracy (const TwSignature *signature, const TwTensor *outputs, const TwTensor *labels, TwShard shard)
{
  double correct_count = 0;

  for (int64_t i = 0; i < MIN (shard.count, tw_prediction_count_samples (signature, outputs)); i++)
    correct_count +=
        tw_prediction_find_class (signature, outputs, i) == tw_tensor_get_integer (labels, shard.first + i);
  tw_process_group_all_reduce (TW_FLOAT64, &correct_count, 1);
  return correct_count / (double) shard.total;
}

/* The run that ends a step. */
typedef struct
{
  TwRunSpec *run_spec;
  TwTensor *labels; /* of the samples that it is fed; NULL without a dataset */
  TwShard shard;    /* which of those this rank computes, and the size of the whole batch */
  double accuracy;  /* what the micro-batches before it contribute */
} FinalRun;

static void
final_run_clear (FinalRun *run)
{
  g_clear_pointer (&run->run_spec, tw_run_spec_unref);
  g_clear_pointer (&run->labels, tw_tensor_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FinalRun, final_run_clear)

/* Leaves batch empty for a task without a dataset. */
static bool
get_next_batch (TwTrainer *trainer, TwBatch *batch, GError **error)
{
  const int thread_count = tw_session_get_config (trainer->session)->threads;

  return trainer->prefetcher == NULL
         || tw_batch_prefetcher_get (trainer->prefetcher, tw_trainer_get_step (trainer), thread_count, batch, error);
}

/* Returns a run spec with the feeds of a training run on batch, and no fetches. */
static TwRunSpec *
create_training_feeds (const TwTrainer *trainer, const TwBatch *batch, GError **error)
{
  const TwTask *const task = trainer->task;
  const GPtrArray *const switches = task->lowering->training_flags;
  g_autoptr (TwTensor) learning_rate =
      tw_tensor_new_scalar (tw_output_get_info (trainer->learning_rate_input)->dtype, trainer->learning_rate, error);
  g_autoptr (TwTensor) is_training = learning_rate != NULL ? tw_tensor_new_scalar (TW_BOOL, 1, error) : NULL;
  g_autoptr (TwRunSpec) run_spec = is_training != NULL ? tw_task_create_run_spec (task, batch, error) : NULL;

  if (run_spec == NULL || !tw_run_spec_add_training_feeds (run_spec, task->lowering, error))
    return NULL;
  tw_run_spec_add_feed (run_spec, trainer->learning_rate_input, learning_rate);
  for (guint i = 0; i < switches->len; i++)
    tw_run_spec_add_feed (run_spec, tw_node_output (switches->pdata[i], 0), is_training);
  return g_steal_pointer (&run_spec);
}

/* Computes the micro-batches of batch before the last, which becomes run. So does one whose loss is not finite, in
 * order that the step fails there and the cause can be traced. */
static bool
accumulate_gradients (TwTrainer *trainer, const TwBatch *batch, FinalRun *run, GError **error)
{
  g_assert (batch->labels != NULL);

  const int64_t total = batch->labels->size;
  const uint64_t first_sample = (uint64_t) tw_trainer_get_step (trainer) * (uint64_t) trainer->sampler.batch_size;
  g_autoptr (GPtrArray) sums = g_ptr_array_new ();

  for (int64_t first = 0;; first += run->shard.count)
    {
      const int64_t count = tw_batch_limit_count_samples (trainer->batch_limit, total - first);
      g_auto (TwBatch) slice = {};

      final_run_clear (run);
      run->shard = (TwShard) { 0, count, total };
      if (!tw_batch_slice (batch, first, count, trainer->batch_limit, &slice, error)
          || (run->run_spec = create_training_feeds (trainer, &slice, error)) == NULL
          || !tw_accumulator_add_feeds (trainer->accumulator, run->run_spec, (double) count / (double) total, sums,
                                        error))
        return false;
      run->labels = tw_tensor_ref (slice.labels);
      if (first + count == total)
        return true;

      /* The complement keeps these counters apart from the steps' own. */
      set_random_counters (trainer, trainer->session, ~(first_sample + (uint64_t) first));

      g_autoptr (TwTensor) output = NULL;
      g_autoptr (GPtrArray) previous_sums = sums;
      sums = tw_accumulator_run (trainer->accumulator, trainer->session, run->run_spec, trainer->task->output, &output,
                                 error);
      if (sums == NULL || !is_finite (sums->pdata[0]))
        return sums != NULL;
      if (trainer->task->kind == TW_TASK_CLASSIFY)
        run->accuracy += compute_accuracy (&trainer->task->lowering->signature, output, run->labels, run->shard);
    }
}

static bool
prepare_final_run (TwTrainer *trainer, FinalRun *run, GError **error)
{
  const TwTask *const task = trainer->task;
  g_auto (TwBatch) batch = {};

  if (!get_next_batch (trainer, &batch, error))
    return false;
  if (trainer->accumulator == NULL)
    {
      run->run_spec = create_training_feeds (trainer, &batch, error);
      run->labels = g_steal_pointer (&batch.labels);
      run->shard = tw_shard_for_current_rank (run->labels != NULL ? run->labels->size : 1);
    }
  else if (!accumulate_gradients (trainer, &batch, run, error))
    return false;
  if (run->run_spec == NULL)
    return false;

  tw_run_spec_add_fetch (run->run_spec, trainer->checked_loss);
  tw_run_spec_add_fetch (run->run_spec, trainer->train_op);
  tw_run_spec_add_fetch (run->run_spec, task->kind != TW_TASK_FIXED_FEEDS ? task->output : task->loss);
  for (guint i = 0; i < trainer->updates->len; i++)
    tw_run_spec_add_fetch (run->run_spec, g_array_index (trainer->updates, TwVariableUpdate, i).gradient);
  run->run_spec->device_resident_fetch_count = (int) trainer->updates->len;
  return true;
}

TwRunSpec *
tw_trainer_create_step_run_spec (TwTrainer *trainer, TwTensor **labels, GError **error)
{
  g_auto (FinalRun) run = {};

  if (!prepare_final_run (trainer, &run, error))
    return NULL;
  *labels = g_steal_pointer (&run.labels);
  return g_steal_pointer (&run.run_spec);
}

/* Repeats the step as a traced run, to find the first node with a non-finite output. */
static const TwNode *
find_overflow (const TwTrainer *trainer, const TwRequest *request)
{
  g_autoptr (TwSession) session = tw_trainer_copy_session (trainer);
  g_autoptr (TwRun) run = tw_run_new (session, request, TW_RUN_TRACED, NULL);

  for (int position = 0; tw_run_advance (run, position + 1, NULL) == TW_RUN_PAUSED; position++)
    {
      const TwOpContext *const context = &tw_run_get_record (run, position)->context;

      if (context->n_out > 0 && !is_finite (context->out[0].value))
        return context->node;
    }
  return trainer->task->loss.node;
}

static bool
fail_diverged (const TwTrainer *trainer, const TwRunSpec *run_spec, GError **error)
{
  const TwRequest request = tw_run_spec_get_request (run_spec);
  const char *const node_name = find_overflow (trainer, &request)->name;

  tw_fail (error, TW_ERROR_OUT_OF_RANGE,
           _ ("Training diverged: at step %lld the loss is not finite. The first non-finite node is %s. Try a learning "
              "rate below %g."),
           (long long) tw_trainer_get_step (trainer) + 1, node_name, trainer->learning_rate);
  tw_error_set_node (error, node_name);
  return false;
}

const TwNode *
tw_trainer_find_non_finite_variable (const TwTrainer *trainer, GHashTable *values)
{
  for (guint i = 0; i < trainer->updated_variables->len; i++)
    {
      const TwNode *const variable = trainer->updated_variables->pdata[i];

      if (variable != NULL && !is_finite (g_hash_table_lookup (values, variable->name)))
        return variable;
    }
  return NULL;
}

/* Weights can be finite and yet so large that the forward pass overflows. A failure of another kind is no evidence of
 * that, and must not keep the weights from being saved. */
static bool
is_next_loss_finite (TwTrainer *trainer)
{
  const TwBatchLimit limit = trainer->batch_limit;
  g_auto (TwBatch) batch = {};
  g_auto (TwBatch) slice = {};

  if (!get_next_batch (trainer, &batch, NULL)
      || (batch.labels != NULL
          && !tw_batch_slice (&batch, 0, tw_batch_limit_count_samples (limit, batch.labels->size), limit, &slice,
                              NULL)))
    return true;

  g_autoptr (TwRunSpec) run_spec = create_training_feeds (trainer, &slice, NULL);
  if (run_spec == NULL)
    return true;

  g_autoptr (TwSession) session = tw_trainer_copy_session (trainer);
  g_autoptr (TwTensor) loss = NULL;
  const TwRequest request = { TW_INPUTS (trainer->task->loss), (int) run_spec->feeds->len,
                              (TwFeed *) run_spec->feeds->data };
  return !tw_session_run_request (session, &request, &loss, NULL) || is_finite (loss);
}

bool
tw_trainer_check_weights (TwTrainer *trainer, GError **error)
{
  if (!tw_session_read_back (trainer->session, error))
    return false;

  g_autoptr (GHashTable) values = tw_weights_collect (trainer->session);
  const TwNode *non_finite_node = tw_trainer_find_non_finite_variable (trainer, values);
  if (non_finite_node == NULL && !is_next_loss_finite (trainer))
    non_finite_node = trainer->task->loss.node;
  if (non_finite_node == NULL)
    return true;
  tw_fail (error, TW_ERROR_OUT_OF_RANGE,
           _ ("Training diverged: after step %lld, %s is not finite. Try a learning rate below %g."),
           (long long) tw_trainer_get_step (trainer), non_finite_node->name, trainer->learning_rate);
  tw_error_set_node (error, non_finite_node->name);
  return false;
}

/* An update copies a variable that a checkpoint or the window still references. If there is not enough memory for
 * all those copies, the step must fail before the first update, not partway through. */
static bool
unshare_variables (const TwTrainer *trainer, GError **error)
{
  TwStore *const store = tw_session_get_store (trainer->session);
  bool ok = true;

  tw_store_lock (store);
  for (guint i = 0; ok && i < trainer->updated_variables->len; i++)
    {
      TwTensor **const value = &tw_store_get (store, trainer->updated_variables->pdata[i])->value;

      ok = *value == NULL || (*value)->memory != NULL || tw_tensor_make_writable (value, error);
    }
  tw_store_unlock (store);
  return ok;
}

/* A divergence is traced in the full-batch step, which needs no other rank. */
static bool
run_step (TwTrainer *trainer, const TwRunSpec *full_spec, TwShard shard, TwTensor **results, GError **error)
{
  g_autoptr (TwRunSpec) local_spec =
      trainer->data_parallel != NULL
          ? tw_data_parallel_create_run_spec (trainer->data_parallel, full_spec, shard, error)
          : tw_run_spec_ref (full_spec);
  g_autoptr (GError) cause = NULL;

  if (local_spec == NULL || !unshare_variables (trainer, error))
    return false;

  const TwRequest request = tw_run_spec_get_request (local_spec);
  set_random_counters (trainer, trainer->session, (uint64_t) tw_trainer_get_step (trainer));
  if (tw_session_run_request (trainer->session, &request, results, &cause))
    return true;
  trainer->has_diverged = g_strcmp0 (tw_error_get_node (cause), request.fetches.outputs[FETCH_LOSS].node->name) == 0
                          && g_error_matches (cause, TW_ERROR, TW_ERROR_INVALID_ARGUMENT);
  if (trainer->has_diverged)
    return fail_diverged (trainer, full_spec, error);
  g_propagate_error (error, g_steal_pointer (&cause));
  return false;
}

bool
tw_trainer_step (TwTrainer *trainer, TwStepResult *result, GError **error)
{
  g_auto (FinalRun) run = {};

  trainer->has_diverged = false;
  if (!prepare_final_run (trainer, &run, error))
    return false;

  const TwRunSpec *const run_spec = run.run_spec;
  const TwShard shard = run.shard;
  g_autofree TwTensor **results = g_new0 (TwTensor *, run_spec->fetches->len);
  g_ptr_array_set_size (trainer->last_gradients, 0);
  if (!run_step (trainer, run_spec, shard, results, error))
    return false;

  g_autoptr (TwTensor) loss = results[FETCH_LOSS];
  g_autoptr (TwTensor) output = results[FETCH_OUTPUT];
  for (guint i = FETCH_GRADIENTS; i < run_spec->fetches->len; i++)
    g_ptr_array_add (trainer->last_gradients, results[i]);
  *result = (TwStepResult) {
    .count = shard.total,
    .loss = tw_tensor_get_real (loss, 0),
    .accuracy = trainer->task->kind == TW_TASK_CLASSIFY
                    ? run.accuracy + compute_accuracy (&trainer->task->lowering->signature, output, run.labels, shard)
                    : NAN,
    .local_count = trainer->accumulator != NULL ? shard.total : shard.count,
  };
  return true;
}
