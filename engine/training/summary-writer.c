/* Selects and schedules the TensorBoard summaries of training. */
#include "engine/training/summary-writer.h"

#include "engine/interop/tensorflow/event-writer.h"
#include "engine/interop/tensorflow/graphdef-writer.h"
#include "engine/lowering/network.h"
#include "engine/training/feature-map-grid.h"

#include <math.h>

/* The tensor summaries are the histograms and the feature maps. Histograms cost about as much as a few steps, and
 * feature maps as a few dozen samples, so at least this many steps and samples separate two of them. */
constexpr int TENSOR_SUMMARY_STEP_INTERVAL = 100;
constexpr int TENSOR_SUMMARY_SAMPLE_INTERVAL = 6400;

struct TwSummaryWriter
{
  const TwTrainer *trainer;
  TwEventFile *file;
  int64_t interval;
  int64_t last_step, last_tensor_summary_step, last_evaluation_step; /* the last step of each kind of entry */
};

static void
add_histogram (TwSummaryWriter *summary_writer, const char *group, const TwNode *variable, const TwTensor *values)
{
  g_autofree char *tag = g_strconcat (group, "/", variable->name, NULL);

  if (values != NULL)
    tw_event_file_add_histogram (summary_writer->file, summary_writer->last_step, tag, values);
}

static void
add_histograms (TwSummaryWriter *summary_writer)
{
  const TwTrainer *const trainer = summary_writer->trainer;

  for (guint i = 0; i < trainer->updates->len; i++)
    {
      const TwNode *const variable = g_array_index (trainer->updates, TwVariableUpdate, i).variable;
      g_autoptr (TwTensor) weights = tw_session_get_variable (trainer->session, variable);

      add_histogram (summary_writer, "weights", variable, weights);
      if (summary_writer->last_step > 0)
        add_histogram (summary_writer, "gradients", variable, tw_trainer_get_last_gradient (trainer, i));
    }
}

/* Fetches the network's output for the first test sample, which is repeated if the network has a fixed batch size. */
static TwRunSpec *
create_sample_run_spec (const TwTrainer *trainer, GError **error)
{
  const TwTask *const task = trainer->task;
  const int64_t count = MAX (trainer->batch_limit.fixed_size, 1);
  g_autofree int64_t *indices = g_new (int64_t, count);
  g_auto (TwBatch) batch = {};

  for (int64_t i = 0; i < count; i++)
    indices[i] = 0;
  if (!tw_batch_init (&batch, task, &task->dataset->test, (TwSampleIndices) { count, indices }, 1, error))
    return NULL;

  TwRunSpec *run_spec = tw_task_create_run_spec (task, &batch, error);
  if (run_spec != NULL)
    tw_run_spec_add_fetch (run_spec, task->output);
  return run_spec;
}

/* Skips value unless it is the feature maps of a visible diagram node. */
static bool
add_feature_map_grid (TwSummaryWriter *summary_writer, TwOutput output, const TwTensor *value, GError **error)
{
  const TwLoweredItem *const owner = tw_lowering_get_owner (summary_writer->trainer->task->lowering, output.node);

  if (owner == NULL || !tw_output_equal (owner->result, output) || owner->item->visibility != TW_VISIBILITY_VISIBLE
      || !tw_output_has_feature_maps (output) || value == NULL || value->size == 0)
    return true;

  g_autofree char *tag = g_strconcat ("maps/", owner->item->name, NULL);
  g_autoptr (TwTensor) grid = tw_feature_map_grid_new (value, error);
  if (grid != NULL)
    tw_event_file_add_image (summary_writer->file, summary_writer->last_step, tag, grid);
  return grid != NULL;
}

static bool
add_feature_maps (TwSummaryWriter *summary_writer, GError **error)
{
  const TwTask *const task = summary_writer->trainer->task;
  g_autoptr (TwRunSpec) run_spec = create_sample_run_spec (summary_writer->trainer, error);

  if (run_spec == NULL)
    return false;

  const TwRequest request = tw_run_spec_get_request (run_spec);
  g_autoptr (TwSession) session = tw_trainer_copy_session (summary_writer->trainer);
  g_autoptr (TwRun) run = tw_run_new (session, &request, TW_RUN_TRACED, error);
  bool ok = run != NULL && tw_run_finish (run, NULL, error)
            && add_feature_map_grid (summary_writer, task->input, tw_run_spec_get_feed (run_spec, task->input), error);

  for (int position = 0; ok && position < tw_run_count_steps (run); position++)
    {
      const TwOpContext *const context = &tw_run_get_record (run, position)->context;

      for (int i = 0; ok && i < context->n_out; i++)
        ok = add_feature_map_grid (summary_writer, tw_node_output (context->node, i), context->out[i].value, error);
    }
  return ok;
}

static bool
add_tensor_summaries (TwSummaryWriter *summary_writer, GError **error)
{
  summary_writer->last_tensor_summary_step = summary_writer->last_step;
  add_histograms (summary_writer);
  return summary_writer->trainer->task->kind == TW_TASK_FIXED_FEEDS || add_feature_maps (summary_writer, error);
}

TwSummaryWriter *
tw_summary_writer_new (const char *directory, const TwTrainer *trainer, GError **error)
{
  const int64_t step = tw_trainer_get_step (trainer);
  const int64_t first = step > 0 ? step + 1 : 0; /* only initial weights are summarized before their first step */
  g_autoptr (TwSummaryWriter) summary_writer = g_new (TwSummaryWriter, 1);

  *summary_writer = (TwSummaryWriter) {
    .trainer = trainer,
    .file = tw_event_file_new (directory, first, error),
    .interval = MAX (TENSOR_SUMMARY_STEP_INTERVAL, TENSOR_SUMMARY_SAMPLE_INTERVAL / trainer->sampler.batch_size),
    .last_step = step,
    .last_tensor_summary_step = first - 1,
    .last_evaluation_step = first - 1,
  };

  g_autoptr (GBytes) graph =
      summary_writer->file != NULL ? tw_graphdef_write_structure (trainer->task->lowering->graph, error) : NULL;
  if (graph == NULL)
    return NULL;
  tw_event_file_add_graph (summary_writer->file, first, graph);
  return tw_summary_writer_flush (summary_writer, error) ? g_steal_pointer (&summary_writer) : NULL;
}

TwSummaryWriter *
tw_summary_writer_new_numbered (const char *parent, const TwTrainer *trainer, GError **error)
{
  for (int number = 1;; number++)
    {
      g_autofree char *directory = g_strdup_printf ("%s/run-%d", parent, number);

      if (!g_file_test (directory, G_FILE_TEST_EXISTS))
        return tw_summary_writer_new (directory, trainer, error);
    }
}

void
tw_summary_writer_free (TwSummaryWriter *summary_writer)
{
  g_clear_pointer (&summary_writer->file, tw_event_file_free);
  g_free (summary_writer);
}

bool
tw_summary_writer_add_step (TwSummaryWriter *summary_writer, const TwStepResult *result, GError **error)
{
  const int64_t step = summary_writer->last_step = tw_trainer_get_step (summary_writer->trainer);

  tw_event_file_add_scalar (summary_writer->file, step, "train/loss", result->loss);
  if (!isnan (result->accuracy))
    tw_event_file_add_scalar (summary_writer->file, step, "train/accuracy", result->accuracy);
  tw_event_file_add_scalar (summary_writer->file, step, "train/learning_rate", summary_writer->trainer->learning_rate);
  return (step % summary_writer->interval != 0 || add_tensor_summaries (summary_writer, error))
         && tw_event_file_check (summary_writer->file, error);
}

bool
tw_summary_writer_add_evaluation (TwSummaryWriter *summary_writer, int64_t step, const TwEvaluation *evaluation,
                                  GError **error)
{
  if (step <= summary_writer->last_evaluation_step)
    return true;
  summary_writer->last_evaluation_step = step;
  tw_event_file_add_scalar (summary_writer->file, step, "test/loss", evaluation->loss);
  if (!isnan (evaluation->accuracy))
    tw_event_file_add_scalar (summary_writer->file, step, "test/accuracy", evaluation->accuracy);
  return tw_event_file_check (summary_writer->file, error);
}

bool
tw_summary_writer_flush (TwSummaryWriter *summary_writer, GError **error)
{
  if (summary_writer->last_tensor_summary_step < summary_writer->last_step
      && tw_trainer_get_step (summary_writer->trainer) == summary_writer->last_step
      && !add_tensor_summaries (summary_writer, error))
    return false;
  tw_event_file_flush (summary_writer->file);
  return tw_event_file_check (summary_writer->file, error);
}
