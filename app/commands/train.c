/* tensorwalk train: trains a network, and reports on each epoch. */
#include "app/commands/dataset-option.h"
#include "app/commands/mpi-launch.h"
#include "app/commands/preprocessing-options.h"
#include "app/commands/progress.h"
#include "app/commands/registry.h"
#include "app/commands/train-loop.h"
#include "engine/core/string-utils.h"
#include "engine/datasets/auto-network.h"
#include "engine/datasets/catalog.h"
#include "engine/datasets/class-mapping.h"
#include "engine/datasets/column-order.h"
#include "engine/editing/edit.h"
#include "engine/graph/variables.h"
#include "engine/io/file.h"
#include "engine/lowering/variable-io.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

constexpr int DEFAULT_EPOCHS = 3;

constexpr double MAX_CHECKPOINT_SECONDS = 1e9;

static char *data_path;
static char *output_path;
static char *log_directory;
static gboolean resume, from_scratch;
static double checkpoint_seconds = 30;
static volatile sig_atomic_t is_pipe_closed;
static int64_t epochs, steps;
static json_t *overrides; /* the options that replace keys of the document's "training" */

static gboolean
parse_duration_option (const char *option, const char *value, gpointer data, GError **error)
{
  return g_ascii_string_to_signed (value, 10, 1, G_MAXINT32, g_str_equal (option, "--epochs") ? &epochs : &steps, NULL)
         || tw_fail_usage (error, _ ("%s expects an integer from 1 to %d, not “%s”."), option, G_MAXINT32, value);
}

static json_t *
parse_setting (const char *value)
{
  g_autofree char *lowercase = g_ascii_strdown (value, -1);
  char *end = NULL;
  const double real = g_ascii_strtod (value, &end);
  gint64 integer = 0;

  if (g_ascii_string_to_signed (value, 10, G_MININT64, G_MAXINT64, &integer, NULL))
    return json_integer (integer);
  return end != value && *end == '\0' ? tw_json_from_real (real) : tw_json_from_text (lowercase);
}

static gboolean
parse_setting_option (const char *option, const char *value, gpointer data, GError **error)
{
  const char *const key = option + strlen ("--");
  g_autoptr (GError) cause = NULL;
  TwTrainingSettings settings;

  if (overrides == NULL)
    overrides = json_object ();
  json_object_set_new (overrides, key, value != NULL ? parse_setting (value) : json_true ());
  return tw_training_settings_from_json (overrides, &settings, &cause) || tw_fail_usage (error, "%s", cause->message);
}

/* Returns a copy of document with the options applied, so that the saved file resumes with the same settings. */
static TwDocument *
apply_overrides (const TwDocument *document)
{
  TwDocument *draft = tw_document_copy (document);
  json_t *const previous_training = json_object_get (document->settings, "training");
  json_t *const optimizer = json_object_get (overrides, "optimizer");

  if (overrides == NULL || (previous_training != NULL && !json_is_object (previous_training)))
    return draft;

  json_t *training = previous_training != NULL ? json_copy (previous_training) : json_object ();
  /* A learning rate for one optimizer can be 1000 times too large for another. */
  if (optimizer != NULL && !json_equal (optimizer, json_object_get (previous_training, "optimizer")))
    json_object_del (training, "rate");
  json_object_update (training, overrides);
  json_object_set_new (draft->settings, "training", training);
  return draft;
}

/* Validates --out before training starts, so that the error is not delayed until the save. */
static bool
check_output_path (GError **error)
{
  if (!tw_path_has_extension (output_path, ".twalk"))
    return tw_fail_usage (
        error, _ ("--out expects a file with the extension .twalk. “tensorwalk convert” writes other formats."));
  if (!g_file_test (output_path, G_FILE_TEST_EXISTS) || g_file_test (output_path, G_FILE_TEST_IS_REGULAR))
    return tw_file_check_writable (output_path, error);
  tw_fail (error, TW_ERROR_ALREADY_EXISTS, _ ("The trained model cannot be saved here: %s."),
           _ ("the path exists and is not a regular file"));
  tw_error_prefix_path (error, output_path);
  return false;
}

/* Bundled examples are pretrained, but training one should demonstrate learning from scratch. */
static bool
should_reinitialize (const TwModel *model)
{
  return from_scratch || (model->is_bundled && !resume && tw_command_get_options ()->weights == NULL);
}

/* Records the dataset and the learned class names in the document. Numeric labels do not replace existing class
 * names. */
static void
record_dataset (TwModel *model, const TwDataset *dataset)
{
  g_autoptr (TwDocument) previous = model->document;

  model->document = tw_document_copy (previous);
  tw_document_set_source (model->document, dataset->source);
  tw_document_set_column_names (model->document, dataset);
  if (should_reinitialize (model) || g_hash_table_size (model->variables) == 0 || tw_dataset_has_class_names (dataset))
    tw_document_set_class_names (model->document, dataset);
}

/* Saves the final checkpoint, if possible, after the loop has ended with cause, which is NULL on success. Returns
 * whether the output file is complete. */
static bool
save_final_checkpoint (TwCheckpointer *checkpointer, const GError *cause, GError **error)
{
  const bool has_device_failed = g_error_matches (cause, TW_ERROR, TW_ERROR_UNAVAILABLE)
                                 || g_error_matches (cause, TW_ERROR, TW_ERROR_RESOURCE_EXHAUSTED);
  g_autofree char *name = g_filename_display_name (checkpointer->path);

  if (cause == NULL)
    return tw_checkpointer_save (checkpointer, error);
  if (g_error_matches (cause, TW_ERROR, TW_ERROR_CANCELLED))
    return tw_checkpointer_save (checkpointer, error)
           && tw_fail (error, TW_ERROR_CANCELLED,
                       _ ("Training was interrupted after step %lld, and saved to %s. Train that file to continue."),
                       (long long) checkpointer->saved_step, name);
  if (!has_device_failed || tw_checkpointer_save_backup (checkpointer, error))
    g_propagate_error (error, g_error_copy (cause));
  return false;
}

static bool
train_and_save (TwModel *model, TwTrainLoop *loop, GError **error)
{
  g_auto (TwCheckpointer)
      checkpointer = { model, loop->trainer, output_path, (int64_t) (checkpoint_seconds * G_USEC_PER_SEC) };
  g_autoptr (GError) cause = NULL;

  if (loop->trainer->task->kind != TW_TASK_FIXED_FEEDS)
    record_dataset (model, loop->trainer->task->dataset);
  loop->checkpointer = output_path != NULL ? &checkpointer : NULL;

  const bool finished = tw_train_loop_run (loop, output_path != NULL ? &cause : error);
  loop->checkpointer = NULL;
  tw_progress_hide ();
  if (output_path == NULL)
    {
      if (finished && !loop->json)
        tw_print_notice (_ ("The weights were not saved. --out FILE.twalk saves them."));
      return finished;
    }
  if (save_final_checkpoint (&checkpointer, cause, error))
    return true;
  if (checkpointer.saved_step > 0 && !g_error_matches (*error, TW_ERROR, TW_ERROR_CANCELLED))
    {
      g_autofree char *name = g_filename_display_name (output_path);
      g_autofree char *message = (*error)->message;

      (*error)->message =
          g_strdup_printf (_ ("%s The weights after step %lld are saved to %s. Train that file to continue."), message,
                           (long long) checkpointer.saved_step, name);
    }
  return false;
}

static bool
close_log (TwTrainLoop *loop, GError **error)
{
  if (loop->summary_writer != NULL)
    (void) tw_summary_writer_flush (loop->summary_writer, &loop->log_error);
  g_clear_pointer (&loop->summary_writer, tw_summary_writer_free);
  if (loop->log_error == NULL)
    return true;
  g_propagate_error (error, g_steal_pointer (&loop->log_error));
  return false;
}

/* Sets *dataset to the training data. The "auto" model is built from the dataset, so there it is opened first. */
static TwModel *
open_model_and_data (const char *name, TwDataset **dataset, GError **error)
{
  if (!g_str_equal (name, TW_AUTO_NETWORK) || g_file_test (name, G_FILE_TEST_IS_REGULAR))
    {
      g_autoptr (TwModel) model = tw_command_open_network (name, error);

      *dataset = model != NULL ? tw_command_open_dataset (data_path, model->document, name, error) : NULL;
      return *dataset != NULL ? g_steal_pointer (&model) : NULL;
    }
  *dataset = data_path != NULL ? tw_command_open_dataset (data_path, NULL, NULL, error) : tw_dataset_new_digits (error);

  g_autoptr (TwDocument) document = *dataset != NULL ? tw_auto_network_new (*dataset, error) : NULL;
  g_autoptr (TwModel) model = document != NULL ? tw_model_new (document) : NULL;
  return model != NULL && tw_command_finish_loading (model, error) ? g_steal_pointer (&model) : NULL;
}

static void
report_dataset_warnings (const TwDataset *dataset, const TwTask *task, TwAugmentation augmentation)
{
  tw_command_report_label_column (dataset);
  if (!task->dataset->has_test_split)
    tw_print_notice (
        _ ("The dataset is too small to hold out a test set, so accuracy is measured on the training set and does "
           "not reveal overfitting."));
  else if (!dataset->has_test_split)
    tw_print_notice (_ ("The dataset has no test set, so %lld of its %lld samples are held out for testing."),
                     (long long) task->dataset->test.count, (long long) dataset->train.count);
  if (tw_dataset_is_table (dataset) && (augmentation.shift > 0 || augmentation.flip))
    tw_print_notice (_ ("Data augmentation (shift and flip) does not apply to tabular data."));
  tw_command_report_adjustments (task);
}

/* A frozen graph's weights are constants, which count as stored weights. */
static bool
check_resume (const TwModel *model, GError **error)
{
  g_autoptr (TwLowering) lowering = tw_lower (model->document);

  return !resume || g_hash_table_size (model->variables) > 0 || g_hash_table_size (lowering->frozen) > 0
         || tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
                     _ ("This model has no stored weights to resume from. Omit --resume to train from scratch."));
}

/* A TensorFlow 2 SavedModel has no initializers, so its variables can only start from their stored values. */
static GHashTable *
select_initial_values (const TwLowering *lowering, const TwModel *model)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (lowering->graph, true);

  if (!should_reinitialize (model))
    {
      if (g_hash_table_size (model->variables) > 0)
        tw_command_report_random_weights (variables, model);
      return g_hash_table_ref (model->variables);
    }

  GHashTable *values = tw_weights_select_frozen (lowering, model->variables);
  bool keeps_trainable = false;
  for (guint i = 0; i < variables->len; i++)
    keeps_trainable |= g_hash_table_contains (values, ((const TwNode *) variables->pdata[i])->name);
  if (keeps_trainable)
    tw_print_notice (_ ("Variables that have no initializer start from their stored values."));

  g_autoptr (GPtrArray) random_variables = tw_weights_list_random (variables, values);
  if (from_scratch && !keeps_trainable && random_variables->len == 0)
    tw_print_notice (_ (
        "No trainable variable has a random initializer, so --from-scratch starts from the graph’s constant values."));
  return values;
}

/* Sets *out_model even on failure. */
static TwTrainer *
create_trainer (const char *name, const TwSessionConfig *config, TwModel **out_model, GError **error)
{
  g_autoptr (TwDataset) dataset = NULL;
  TwModel *const model = *out_model = open_model_and_data (name, &dataset, error);

  if (model == NULL || !check_resume (model, error)
      || !tw_command_prepare_training_data (model, dataset, !should_reinitialize (model), error))
    return NULL;
  g_hash_table_remove (model->attachments, TW_CURVES_MEMBER);

  g_autoptr (TwDocument) previous = model->document;
  TwTrainingSettings settings;
  g_autoptr (TwDocument) trainable_document = tw_edit_prepare_training (previous);
  model->document = apply_overrides (trainable_document);
  if (!tw_training_settings_from_json (json_object_get (model->document->settings, "training"), &settings, error))
    return NULL;

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (GHashTable) initial_values = select_initial_values (lowering, model);
  TwTrainer *trainer = tw_trainer_new (lowering, dataset, &settings, initial_values, config, error);
  if (tw_task_find_optimizer (lowering) != NULL
      && (json_object_get (overrides, "optimizer") != NULL || json_object_get (overrides, "rate") != NULL))
    tw_print_notice (_ ("This graph has an optimizer layer of its own, so --optimizer and --rate are not used."));
  if (trainer != NULL && trainer->accumulator != NULL && trainer->batch_limit.is_single_sample)
    tw_print_notice (_ ("This network cannot keep the samples of a batch apart, so they are computed one at a time and "
                        "their gradients are accumulated. An export with a dynamic batch size trains faster."));
  if (trainer != NULL && trainer->task->kind != TW_TASK_FIXED_FEEDS)
    report_dataset_warnings (dataset, trainer->task, settings.augmentation);
  return trainer;
}

/* Each rank reads its local copy of the files, which may be stale. */
static bool
check_ranks_match (const TwTrainLoop *loop, GError **error)
{
  const TwTrainer *const trainer = loop->trainer;
  g_autofree char *local_summary = g_strdup_printf (
      "nodes=%d parameters=%lld samples=%lld batch=%lld seed=%llu rate=%g step=%lld steps=%lld",
      tw_graph_count_nodes (trainer->task->lowering->graph),
      (long long) tw_graph_count_parameters (trainer->task->lowering->graph), (long long) trainer->sampler.sample_count,
      (long long) trainer->sampler.batch_size, (unsigned long long) trainer->sampler.seed, trainer->learning_rate,
      (long long) tw_trainer_get_step (trainer), (long long) loop->step_count);
  g_autofree char *root_summary = tw_process_group_broadcast_string (local_summary);

  if (!g_str_equal (local_summary, root_summary))
    tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
             _ ("Every rank requires the same model, data and options. This one has %s, but rank 0 has %s."),
             local_summary, root_summary);
  return tw_process_group_sync_error (error);
}

static void
handle_sigpipe (int)
{
  is_pipe_closed = true;
}

static bool
check_options (GError **error)
{
  if (epochs > 0 && steps > 0)
    return tw_fail_usage (error, _ ("--epochs and --steps are mutually exclusive."));
  if (resume && from_scratch)
    return tw_fail_usage (error, _ ("--resume and --from-scratch are mutually exclusive."));
  return (checkpoint_seconds >= 0 && checkpoint_seconds <= MAX_CHECKPOINT_SECONDS)
         || tw_fail_usage (error, _ ("--checkpoint-interval expects a number of seconds, such as 30."));
}

/* Any failure before the first step is propagated to all ranks. */
static bool
run_train (const char *const *arguments, const TwOptions *options, GError **error)
{
  const TwSessionConfig config = tw_command_partition_cores (options->session);
  g_autoptr (TwModel) model = NULL;
  g_autoptr (TwTrainer) trainer = NULL;

  if (tw_process_group_get ()->rank > 0)
    {
      g_clear_pointer (&output_path, g_free);
      g_clear_pointer (&log_directory, g_free);
    }
  if (!check_options (error))
    return false;
  /* The result is then a file, so a reader such as head that closes the pipe must not end training. */
  if (output_path != NULL || log_directory != NULL)
    sigaction (SIGPIPE, &(struct sigaction) { .sa_handler = handle_sigpipe, .sa_flags = SA_RESTART }, NULL);
  if (output_path == NULL || check_output_path (error))
    trainer = create_trainer (arguments[0], &config, &model, error);
  if (!tw_process_group_sync_error (error) || trainer == NULL)
    return false;

  const int64_t steps_per_epoch = tw_batch_sampler_get_steps_per_epoch (&trainer->sampler);
  TwTrainLoop loop = { trainer, steps > 0 ? steps : (epochs > 0 ? epochs : DEFAULT_EPOCHS) * steps_per_epoch,
                       options->json };
  if (!check_ranks_match (&loop, error))
    return false;
  if (log_directory != NULL)
    loop.summary_writer = tw_summary_writer_new (log_directory, trainer, error);

  const bool ok = tw_process_group_sync_error (error) && train_and_save (model, &loop, error);
  if (is_pipe_closed)
    clearerr (stdout);
  return close_log (&loop, ok ? error : NULL) && ok;
}

static const GOptionEntry train_options[] = {
  { "data", 0, 0, G_OPTION_ARG_FILENAME, &data_path,
    N_ ("A dataset’s file, directory or name (default: the model’s own, or else the bundled digits)"), N_ ("PATH") },
  { "epochs", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_duration_option,
    N_ ("Number of epochs: passes over the training set (default: 3)"), "N" },
  { "steps", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_duration_option,
    N_ ("Number of training steps, instead of --epochs"), "N" },
  { "batch", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_setting_option, N_ ("The batch size"), "N" },
  { "optimizer", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_setting_option,
    N_ ("The optimizer: sgd, momentum, nesterov or adam"), N_ ("NAME") },
  { "rate", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_setting_option, N_ ("The learning rate"), "X" },
  { "seed", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_setting_option,
    N_ ("The random seed, for weight initialization and all other randomness"), "N" },
  { "shift", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_setting_option,
    N_ ("Data augmentation: shift each image randomly by up to this many pixels"), "N" },
  { "flip", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, parse_setting_option,
    N_ ("Data augmentation: flip half of the images horizontally, at random") },
  { "from-scratch", 0, 0, G_OPTION_ARG_NONE, &from_scratch,
    N_ ("Initialize the trainable weights again, instead of continuing from the stored ones") },
  { "resume", 0, 0, G_OPTION_ARG_NONE, &resume,
    N_ ("Continue from the stored weights, even those of a bundled example") },
  { "out", 0, 0, G_OPTION_ARG_FILENAME, &output_path,
    N_ ("Save the model during training, at the end and after Ctrl+C"), N_ ("FILE.twalk") },
  { "checkpoint-interval", 0, 0, G_OPTION_ARG_DOUBLE, &checkpoint_seconds,
    N_ ("Time between the saves of --out (default: 30)"), N_ ("SECONDS") },
  { "logdir", 0, 0, G_OPTION_ARG_FILENAME, &log_directory,
    N_ ("Write the graph, curves, histograms and feature maps for TensorBoard"), N_ ("DIR") },
  TW_DATASET_OPTIONS,
  TW_IMAGE_OPTIONS,
  G_OPTION_ENTRY_NULL,
};

const TwCommand tw_command_train = {
  .name = "train",
  .synopsis = N_ ("MODEL"),
  .summary = N_ ("Train a network, or one made to fit the data if MODEL is “auto”"),
  .min_arguments = 1,
  .max_arguments = 1,
  .options = train_options,
  .begin = tw_command_join_process_group,
  .run = run_train,
};
