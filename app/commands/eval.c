/* tensorwalk eval: measures a model's accuracy and loss on a dataset's test split. */
#include "app/commands/dataset-option.h"
#include "app/commands/preprocessing-options.h"
#include "app/commands/progress.h"
#include "app/commands/registry.h"
#include "engine/core/tensor-elements.h"
#include "engine/datasets/split.h"
#include "engine/lowering/variable-io.h"
#include "engine/training/evaluation.h"
#include "engine/training/hyperparameters.h"

/* A larger matrix does not fit a terminal. */
constexpr int MAX_PRINTED_CLASSES = 20;

static char *data_path;

static const char *const split_names[] = {
  [TW_EVALUATED_TEST] = "test",
  [TW_EVALUATED_ALL] = "all",
  [TW_EVALUATED_TRAIN] = "train",
};

static const char *const split_descriptions[] = {
  [TW_EVALUATED_TEST] = N_ ("test"),
  [TW_EVALUATED_ALL] = N_ ("all samples"),
  [TW_EVALUATED_TRAIN] = N_ ("train (the model was trained on all of these samples)"),
};

/* The model's name for the class, or else the dataset's. */
static char *
get_class_label (const TwTask *task, int64_t index)
{
  const TwDocument *const document = task->lowering->document;

  if (json_object_get (document->settings, "classes") == NULL && index < task->dataset->class_count)
    return g_strdup (task->dataset->class_names[index]);
  return tw_document_get_class_name (document, index);
}

static json_t *
create_ratio (int64_t numerator, int64_t denominator)
{
  return denominator > 0 ? json_real ((double) numerator / (double) denominator) : json_null ();
}

static json_t *
create_class_results (const TwTask *task, const TwEvaluation *evaluation)
{
  const int64_t class_count = evaluation->confusion != NULL ? evaluation->confusion->shape.dims[0] : 0;
  json_t *results = json_array ();

  for (int64_t index = 0; index < class_count; index++)
    {
      const int64_t correct_count = tw_evaluation_get_confusion_count (evaluation, index, index);
      g_autofree char *label = get_class_label (task, index);
      int64_t true_count = 0;
      int64_t predicted_count = 0;

      for (int64_t other = 0; other < class_count; other++)
        {
          true_count += tw_evaluation_get_confusion_count (evaluation, index, other);
          predicted_count += tw_evaluation_get_confusion_count (evaluation, other, index);
        }
      json_array_append_new (results, json_pack ("{so sI so so}", "label", tw_json_from_text (label), "count",
                                                 (json_int_t) true_count, "precision",
                                                 create_ratio (correct_count, predicted_count), "recall",
                                                 create_ratio (correct_count, true_count)));
    }
  return results;
}

static void
print_json (const TwTask *task, TwEvaluatedSplit split, const TwEvaluation *evaluation)
{
  const int64_t class_count = evaluation->confusion != NULL ? evaluation->confusion->shape.dims[0] : 0;
  json_t *rows = json_array ();

  for (int64_t true_class = 0; true_class < class_count; true_class++)
    {
      json_t *row = json_array ();

      for (int64_t predicted_class = 0; predicted_class < class_count; predicted_class++)
        json_array_append_new (row, json_integer (tw_tensor_get_integer (evaluation->confusion,
                                                                         true_class * class_count + predicted_class)));
      json_array_append_new (rows, row);
    }

  g_autofree char *source = g_filename_display_name (task->dataset->source);
  json_t *preprocessing =
      task->dataset->dtype == TW_UINT8 ? tw_preprocessing_describe_json (&task->preprocessing) : json_null ();
  tw_print_json (json_pack ("{sI so so so ss ss so so}", "count", (json_int_t) evaluation->count, "accuracy",
                            class_count > 0 ? json_real (evaluation->accuracy) : json_null (), "loss",
                            tw_json_from_real (evaluation->loss), "confusion", rows, "data", source, "split",
                            split_names[split], "classes", create_class_results (task, evaluation), "preprocessing",
                            preprocessing));
}

static void
add_class_name (TwTextTable *table, const TwTask *task, int64_t index)
{
  g_autofree char *name = get_class_label (task, index);

  tw_text_table_add (table, "%s", name);
}

static void
print_confusion (const TwTask *task, const TwTensor *confusion)
{
  const int64_t class_count = confusion->shape.dims[0];
  g_autofree char *alignment = g_strnfill (class_count + 1, 'r');
  g_autoptr (TwTextTable) table = tw_text_table_new (alignment);

  tw_text_table_add (table, "%s", "");
  for (int64_t predicted_class = 0; predicted_class < class_count; predicted_class++)
    add_class_name (table, task, predicted_class);
  for (int64_t element = 0; element < confusion->size; element++)
    {
      const long long count = tw_tensor_get_integer (confusion, element);

      if (element % class_count == 0)
        add_class_name (table, task, element / class_count);
      if (count > 0)
        tw_text_table_add (table, "%lld", count);
      else
        tw_text_table_add (table, "·");
    }
  g_print ("\n%s\n", _ ("Confusion matrix (rows: true class, columns: predicted class):"));
  tw_text_table_print (table, 2);
}

static void
print_text (const TwTask *task, TwEvaluatedSplit split, const TwEvaluation *evaluation)
{
  g_autoptr (TwTextTable) table = tw_text_table_new ("ll");
  g_autofree char *source = g_filename_display_name (task->dataset->source);
  g_autofree char *preprocessing = tw_preprocessing_describe (&task->preprocessing);

  tw_text_table_add (table, "%s", _ ("Data"));
  tw_text_table_add (table, "%s", source);
  tw_text_table_add (table, "%s", _ ("Split"));
  tw_text_table_add (table, "%s", _ (split_descriptions[split]));
  tw_text_table_add (table, "%s", _ ("Samples"));
  tw_text_table_add (table, "%lld", (long long) evaluation->count);
  if (evaluation->confusion != NULL)
    {
      tw_text_table_add (table, "%s", _ ("Accuracy"));
      tw_text_table_add (table, "%.2f%%", 100 * evaluation->accuracy);
    }
  tw_text_table_add (table, "%s", _ ("Loss"));
  tw_text_table_add (table, "%.4g", evaluation->loss);
  tw_text_table_print (table, 0);
  if (task->dataset->dtype == TW_UINT8)
    g_print ("%s\n", preprocessing);
  if (evaluation->confusion != NULL && evaluation->confusion->shape.dims[0] <= MAX_PRINTED_CLASSES)
    print_confusion (task, evaluation->confusion);
}

static bool
show_progress (double fraction, void *data)
{
  tw_progress_show (_ ("Testing"), fraction);
  return true;
}

static bool
run_eval (const char *const *arguments, const TwOptions *options, GError **error)
{
  g_autoptr (TwModel) model = tw_command_open_network (arguments[0], error);
  g_autoptr (TwDataset) dataset =
      model != NULL ? tw_command_open_dataset (data_path, model->document, arguments[0], error) : NULL;
  TwEvaluatedSplit split = TW_EVALUATED_TEST;
  g_autoptr (TwDataset) evaluated =
      dataset != NULL ? tw_dataset_split_for_evaluation (dataset, model->document, &split, error) : NULL;
  TwTrainingSettings settings;

  if (evaluated == NULL || !tw_command_run_calibration (model, dataset, error)
      || !tw_training_settings_from_json (json_object_get (model->document->settings, "training"), &settings, error))
    return false;

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwTask) task = tw_task_new (lowering, evaluated, settings.loss, error);
  g_autoptr (TwSession) session =
      task != NULL ? tw_weights_open_session (lowering, model->variables, &options->session, error) : NULL;
  if (session == NULL)
    return false;
  if (task->kind == TW_TASK_FIXED_FEEDS)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("This graph takes no dataset. “tensorwalk run” fetches its loss."));
  tw_command_report_label_column (dataset);
  tw_command_report_adjustments (task);
  if (task->kind == TW_TASK_CLASSIFY)
    tw_command_report_class_mismatch (task);
  tw_command_report_random_weights (lowering->weights, model);

  g_auto (TwEvaluation) evaluation = {};
  const bool succeeded = tw_evaluate (task, session, show_progress, NULL, &evaluation, error);
  tw_progress_hide ();
  if (succeeded && options->json)
    print_json (task, split, &evaluation);
  else if (succeeded)
    print_text (task, split, &evaluation);
  return succeeded;
}

static const GOptionEntry eval_options[] = {
  { "data", 0, 0, G_OPTION_ARG_FILENAME, &data_path,
    N_ ("A dataset’s file, directory or name (default: the model’s own, or else the bundled digits)"), N_ ("PATH") },
  TW_DATASET_OPTIONS,
  TW_IMAGE_OPTIONS,
  G_OPTION_ENTRY_NULL,
};

const TwCommand tw_command_eval = {
  .name = "eval",
  .synopsis = N_ ("MODEL"),
  .summary = N_ ("Measure a network’s accuracy on a dataset’s test set"),
  .min_arguments = 1,
  .max_arguments = 1,
  .options = eval_options,
  .run = run_eval,
};
