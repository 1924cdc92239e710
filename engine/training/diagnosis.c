/* Diagnoses failed training. The weights determine the failure kind, and the step losses determine when it began. */
#include "engine/training/diagnosis.h"

#include "engine/core/tensor-elements.h"

#include <math.h>

/* A loss has diverged above this multiple of its baseline, and a learning rate is high above this multiple of the
 * default. */
constexpr int DIVERGENCE_FACTOR = 10;
/* Values that differ by less than this fraction are equal within float32 precision. */
constexpr double EQUALITY_TOLERANCE = 1e-6;
constexpr int PROBED_SAMPLES = 8;
/* Every network starts at chance accuracy, and one with sigmoids stays there for about an epoch. */
constexpr int WARMUP_EPOCHS = 2;
constexpr int WARMUP_STEPS = 200;
constexpr int WARMUP_STEPS_AT_HIGH_RATE = 20;

/* The failure kind. */

/* Whether the accuracy is within a tenth of the range from the majority-class accuracy to 1. */
static bool
is_at_chance_accuracy (const TwEvaluation *evaluation)
{
  const TwTensor *const confusion = evaluation->confusion;
  int64_t majority_count = 0;

  if (confusion == NULL)
    return false;
  for (int64_t row = 0; row < confusion->shape.dims[0]; row++)
    {
      int64_t count = 0;

      for (int64_t column = 0; column < confusion->shape.dims[1]; column++)
        count += tw_evaluation_get_confusion_count (evaluation, row, column);
      majority_count = MAX (majority_count, count);
    }

  const double chance = (double) majority_count / (double) evaluation->count;
  return evaluation->accuracy < chance + (1 - chance) / 10;
}

/* A traced run of count samples, evenly spaced over the test split. */
static TwRun *
run_probe_batch (const TwTrainer *trainer, int64_t count, TwTensor **output, GError **error)
{
  const TwTask *const task = trainer->task;
  g_autoptr (TwSession) session = tw_trainer_copy_session (trainer);
  g_autofree int64_t *indices = g_new (int64_t, count);
  g_auto (TwBatch) batch = {};

  for (int64_t i = 0; i < count; i++)
    indices[i] = i * (task->dataset->test.count - 1) / (count - 1);
  if (!tw_batch_init (&batch, task, &task->dataset->test, (TwSampleIndices) { count, indices }, 1, error))
    return NULL;

  g_autoptr (TwRunSpec) run_spec = tw_task_create_run_spec (task, &batch, error);
  if (run_spec == NULL)
    return NULL;
  tw_run_spec_add_fetch (run_spec, task->output);

  const TwRequest request = tw_run_spec_get_request (run_spec);
  g_autoptr (TwRun) run = tw_run_new (session, &request, TW_RUN_TRACED, error);
  return run != NULL && tw_run_finish (run, output, error) ? g_steal_pointer (&run) : NULL;
}

static bool
is_batch_of (const TwTensor *value, int64_t count)
{
  return value != NULL && tw_dtype_in (value->dtype, TW_FLOATS) && value->shape.rank > 0
         && value->shape.dims[0] == count;
}

static bool
varies_across_samples (const TwTensor *batch)
{
  const int64_t size = batch->size / batch->shape.dims[0];

  for (int64_t i = size; i < batch->size; i++)
    {
      const double first = tw_tensor_get_real (batch, i % size);

      if (!(fabs (tw_tensor_get_real (batch, i) - first) <= EQUALITY_TOLERANCE * MAX (fabs (first), 1)))
        return true;
    }
  return false;
}

static TwTrainingFailureKind
classify_constant_output (const TwNode *node, const TwTensor *value)
{
  bool is_zero = true;

  for (int64_t i = 0; i < value->size; i++)
    is_zero &= tw_tensor_get_real (value, i) == 0;
  if (is_zero && tw_op_has_trait (tw_op_get_forward_op (node->op), TW_TRAIT_RECTIFIER))
    return TW_FAILURE_DEAD;
  return tw_node_has_trait (node, TW_TRAIT_SATURATING) ? TW_FAILURE_SATURATED : TW_FAILURE_CONSTANT_OUTPUT;
}

/* If the output is the same for all samples, reports the last node whose inputs still vary across samples. */
static TwDiagnosis
find_constant_output (const TwTrainer *trainer, GError **error)
{
  const TwBatchLimit limit = trainer->batch_limit;
  const int64_t count = limit.is_single_sample ? 1 : limit.fixed_size > 0 ? limit.fixed_size : PROBED_SAMPLES;
  g_autoptr (TwTensor) output = NULL;
  g_autoptr (TwRun) run = count > 1 ? run_probe_batch (trainer, count, &output, error) : NULL;

  if (!is_batch_of (output, count) || varies_across_samples (output))
    return (TwDiagnosis) {};
  for (int step = tw_run_count_steps (run); step-- > 0;)
    {
      const TwOpContext *const context = &tw_run_get_record (run, step)->context;

      if (context->n_out == 0 || !is_batch_of (context->out[0].value, count)
          || varies_across_samples (context->out[0].value))
        continue;
      for (int i = 0; i < context->n_in; i++)
        if (is_batch_of (context->in[i].value, count) && varies_across_samples (context->in[i].value))
          return (TwDiagnosis) { classify_constant_output (context->node, context->out[0].value), context->node };
    }
  return (TwDiagnosis) {};
}

/* The first bad step. */

static double
get_loss_magnitude (const TwCheckpointReplay *replay, int64_t step)
{
  return fabs (tw_checkpoint_replay_get_loss (replay, step));
}

static double
get_baseline_loss (const TwCheckpointReplay *replay)
{
  return MAX (get_loss_magnitude (replay, replay->first_step), 1);
}

static bool
has_loss_diverged (const TwCheckpointReplay *replay, int64_t step)
{
  return get_loss_magnitude (replay, step) > DIVERGENCE_FACTOR * get_baseline_loss (replay);
}

/* Searches backward from step to where the loss was at its baseline or had not begun to grow. */
static int64_t
find_spike_start (const TwCheckpointReplay *replay, int64_t step)
{
  while (step > replay->first_step
         && (has_loss_diverged (replay, step)
             || get_loss_magnitude (replay, step)
                    > MAX (get_baseline_loss (replay), get_loss_magnitude (replay, step - 1))))
    step--;
  return step;
}

static bool
find_loss_spike (const TwCheckpointReplay *replay, TwDiagnosis *diagnosis)
{
  int64_t peak = replay->first_step;

  for (int64_t step = peak; step < replay->end_step; step++)
    if (get_loss_magnitude (replay, step) > get_loss_magnitude (replay, peak))
      peak = step;
  if (!has_loss_diverged (replay, peak))
    return false;
  diagnosis->first_bad_step = find_spike_start (replay, peak);
  diagnosis->loss_before = tw_checkpoint_replay_get_loss (replay, diagnosis->first_bad_step);
  diagnosis->loss_after = tw_checkpoint_replay_get_loss (replay, peak);
  return true;
}

static bool
has_high_learning_rate (const TwCheckpointReplay *replay, int64_t step)
{
  return tw_checkpoint_replay_get_learning_rate (replay, step)
         > DIVERGENCE_FACTOR * tw_optimizer_get_default_learning_rate (replay->trainer->optimizer);
}

/* A bounded loss, as after a sigmoid, makes no spike but a level shift. The change point is where the cumulative
 * loss is furthest below the mean (CUSUM). More shifts may follow a high learning rate, so the search ends where one
 * is first used. */
static bool
find_loss_change_point (const TwCheckpointReplay *replay, TwDiagnosis *diagnosis)
{
  const double count = (double) (replay->end_step - replay->first_step);
  double total = 0;
  double sum = 0;
  double max_deficit = 0;
  TwDiagnosis found = *diagnosis;

  for (int64_t step = replay->first_step; step < replay->end_step; step++)
    total += get_loss_magnitude (replay, step);
  for (int64_t step = replay->first_step; step < replay->end_step - 1; step++)
    {
      const double step_count = (double) (step - replay->first_step + 1);

      if (step > replay->first_step && has_high_learning_rate (replay, step - 1))
        break;
      sum += get_loss_magnitude (replay, step);
      if (total * step_count / count - sum <= max_deficit)
        continue;
      max_deficit = total * step_count / count - sum;
      found.first_bad_step = step;
      found.loss_before = sum / step_count;
      found.loss_after = (total - sum) / (count - step_count);
    }
  if (found.loss_after <= 2 * found.loss_before)
    return false;
  *diagnosis = found;
  return true;
}

/* If the loss did not rise, it is the first step with a high learning rate. */
static bool
find_first_bad_step (const TwCheckpointReplay *replay, TwDiagnosis *diagnosis)
{
  if (find_loss_spike (replay, diagnosis) || find_loss_change_point (replay, diagnosis))
    return true;
  for (int64_t step = replay->first_step; step < replay->end_step; step++)
    if (has_high_learning_rate (replay, step))
      {
        diagnosis->first_bad_step = step;
        return true;
      }
  return false;
}

/* Suggests the last learning rate that was much lower, if there was one. */
static void
suggest_learning_rate (const TwCheckpointReplay *replay, double learning_rate, TwDiagnosis *diagnosis)
{
  diagnosis->learning_rate = learning_rate;
  diagnosis->suggested_learning_rate =
      MIN (learning_rate / DIVERGENCE_FACTOR, tw_optimizer_get_default_learning_rate (replay->trainer->optimizer));
  for (int64_t step = replay->first_step; step < diagnosis->first_bad_step; step++)
    if (tw_checkpoint_replay_get_learning_rate (replay, step) > 0
        && tw_checkpoint_replay_get_learning_rate (replay, step) <= learning_rate / DIVERGENCE_FACTOR)
      diagnosis->suggested_learning_rate = tw_checkpoint_replay_get_learning_rate (replay, step);
}

static bool
is_past_warmup (const TwCheckpointReplay *replay)
{
  const int64_t step_count = replay->end_step - replay->first_step;

  if (has_high_learning_rate (replay, replay->end_step - 1))
    return step_count >= WARMUP_STEPS_AT_HIGH_RATE;
  return step_count
         >= MAX (WARMUP_EPOCHS * tw_batch_sampler_get_steps_per_epoch (&replay->trainer->sampler), WARMUP_STEPS);
}

/* One batch's loss can be an outlier, so a classifier above chance accuracy counts as diverged only by its test
 * loss. */
static bool
is_classifier_healthy (const TwCheckpointReplay *replay, const TwEvaluation *evaluation)
{
  return replay->trainer->task->kind == TW_TASK_CLASSIFY && !is_at_chance_accuracy (evaluation)
         && evaluation->loss <= DIVERGENCE_FACTOR * get_baseline_loss (replay);
}

TwDiagnosis
tw_diagnosis_compute (const TwCheckpointReplay *replay, const TwEvaluation *evaluation, GError **error)
{
  TwDiagnosis diagnosis = {};

  if (replay->end_step == replay->first_step || is_classifier_healthy (replay, evaluation))
    return diagnosis;
  if (replay->trainer->task->kind != TW_TASK_FIXED_FEEDS)
    diagnosis = find_constant_output (replay->trainer, error);
  if (diagnosis.failure == TW_FAILURE_NONE && has_loss_diverged (replay, replay->end_step - 1))
    diagnosis.failure = TW_FAILURE_DIVERGED;
  if (diagnosis.failure == TW_FAILURE_NONE && is_at_chance_accuracy (evaluation) && is_past_warmup (replay))
    diagnosis.failure = TW_FAILURE_CHANCE_ACCURACY;
  if (diagnosis.failure != TW_FAILURE_NONE && find_first_bad_step (replay, &diagnosis))
    suggest_learning_rate (replay, tw_checkpoint_replay_get_learning_rate (replay, diagnosis.first_bad_step),
                           &diagnosis);
  return diagnosis;
}

TwDiagnosis
tw_diagnosis_compute_for_overflow (const TwCheckpointReplay *replay, const TwNode *first_to_overflow)
{
  const int64_t last = MIN (tw_trainer_get_step (replay->trainer), replay->end_step) - 1;
  TwDiagnosis diagnosis = { TW_FAILURE_OVERFLOW, first_to_overflow, .first_bad_step = replay->first_step };

  if (last < replay->first_step)
    return diagnosis; /* the weights or the data were so from the start */
  diagnosis.first_bad_step = find_spike_start (replay, last);
  diagnosis.loss_before = tw_checkpoint_replay_get_loss (replay, diagnosis.first_bad_step);
  diagnosis.loss_after = INFINITY;
  suggest_learning_rate (replay, tw_checkpoint_replay_get_learning_rate (replay, diagnosis.first_bad_step), &diagnosis);
  return diagnosis;
}
