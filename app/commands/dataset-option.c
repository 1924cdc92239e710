/* Dataset loading for the commands that accept --data. */
#include "app/commands/dataset-option.h"

#include "app/commands/command.h"
#include "app/commands/progress.h"
#include "engine/core/string-utils.h"
#include "engine/datasets/catalog.h"
#include "engine/datasets/class-mapping.h"
#include "engine/datasets/column-order.h"
#include "engine/datasets/split.h"
#include "engine/datasets/trusted-paths.h"
#include "engine/training/calibration.h"

constexpr int MAX_LISTED = 10;

char *tw_command_label_column;

static void
show_progress (double fraction, void *data)
{
  tw_progress_show (_ ("Reading"), fraction);
}

static void
report_skipped (const GArray *skipped)
{
  const guint listed_count = MIN (skipped->len, MAX_LISTED);

  for (guint i = 0; i < listed_count; i++)
    tw_print_notice (_ ("Skipped “%s”: %s"), g_array_index (skipped, TwSkippedEntry, i).name,
                     g_array_index (skipped, TwSkippedEntry, i).reason);
  if (skipped->len > listed_count)
    tw_print_notice (
        g_dngettext (GETTEXT_PACKAGE, "%u more was skipped.", "%u more were skipped.", skipped->len - listed_count),
        skipped->len - listed_count);
}

/* A file in the working directory takes precedence over a catalog dataset of the same name. */
static char *
resolve_source (const char *source)
{
  const bool is_builtin = tw_catalog_entry_find (source) != NULL || g_str_equal (source, TW_SOURCE_DIGITS);

  return is_builtin && g_file_test (source, G_FILE_TEST_EXISTS) ? g_build_filename (".", source, NULL)
                                                                : g_strdup (source);
}

void
tw_command_report_label_column (const TwDataset *dataset)
{
  const char *names[MAX_LISTED + 2] = {};

  if (dataset->label_column == NULL)
    return;
  for (int i = 0; i < MIN (dataset->class_count, MAX_LISTED + 1); i++)
    names[i] = i < MAX_LISTED ? dataset->class_names[i] : "…";

  g_autofree char *list = tw_join_names (names);
  tw_print_notice (_ ("Label column: “%s”. Classes (%d): %s"), dataset->label_column, dataset->class_count, list);
}

/* For a command without --data. */
static bool
check_default_source (const char *source, const TwLowering *lowering, const char *document_path, GError **error)
{
  g_autofree char *name = g_filename_display_name (source);

  g_assert (lowering != NULL);
  if (!tw_source_check_trusted (source, document_path, NULL))
    return tw_fail (error, TW_ERROR_PERMISSION_DENIED,
                    _ ("The model’s dataset path “%s” is outside its directory or behind a symbolic link. To read "
                       "it, give that path once with --data."),
                    name);
  return tw_document_has_source (lowering->document) || tw_task_has_fixed_feeds (lowering)
         || tw_input_accepts_digits (lowering)
         || tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
                     _ ("This model specifies no dataset, and its input of %s does not match the bundled digits. "
                        "Specify a dataset with --data PATH."),
                     tw_shape_format_label (&lowering->signature.input_shape, 1).text);
}

static TwDataset *
read_dataset (const char *source, TwDatasetOptions options, bool is_default, GError **error)
{
  g_autoptr (GPtrArray) candidates = options.label_candidates = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GError) cause = NULL;

  options.label_column = tw_command_label_column;

  TwDataset *dataset = tw_source_open (source, &options, &(TwProgressMonitor) { .progress = show_progress }, &cause);
  tw_progress_hide ();
  if (dataset != NULL)
    return dataset;
  if (candidates->len > 0)
    {
      tw_fail (error, cause->code, _ ("%s Choose one with --label COLUMN."), cause->message);
      return NULL;
    }
  if (is_default)
    g_prefix_error (&cause, "%s ", _ ("Cannot open the model’s dataset. Specify one with --data."));
  g_propagate_error (error, g_steal_pointer (&cause));
  return NULL;
}

TwDataset *
tw_command_open_dataset (const char *source, const TwDocument *document, const char *name, GError **error)
{
  g_autofree char *resolved_source = source != NULL ? resolve_source (source) : tw_document_get_source (document);
  g_autoptr (TwLowering) lowering = document != NULL ? tw_lower (document) : NULL;

  if (source == NULL && !check_default_source (resolved_source, lowering, name, error))
    return NULL;

  const TwDatasetOptions options =
      document != NULL ? tw_source_get_options (resolved_source, document, lowering) : (TwDatasetOptions) {};
  TwDataset *dataset = read_dataset (resolved_source, options, source == NULL, error);
  if (dataset == NULL)
    return NULL;
  if (document != NULL)
    tw_dataset_reorder_columns (dataset, document);
  if (source != NULL)
    tw_source_mark_trusted (dataset->source);
  report_skipped (dataset->skipped);
  if (dataset->warning != NULL)
    tw_print_notice ("%s", dataset->warning);
  return dataset;
}

/* Takes ownership of document. */
static void
replace_document (TwModel *model, TwDocument *document)
{
  tw_document_unref (model->document);
  model->document = document;
}

void
tw_command_remove_stale_class_names (TwModel *model)
{
  if (json_object_get (model->document->settings, "classes") == NULL)
    return;

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  if (!tw_document_has_stale_class_names (model->document, lowering->signature.class_count))
    return;
  replace_document (model, tw_document_copy (model->document));
  json_decref (tw_document_steal_class_names (model->document));
}

bool
tw_command_run_calibration (TwModel *model, const TwDataset *dataset, GError **error)
{
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  TwDocument *document =
      tw_calibration_run (lowering, model->variables, dataset, &tw_command_get_options ()->session, NULL, error);

  if (document != NULL)
    replace_document (model, document);
  return document != NULL;
}

bool
tw_command_prepare_training_data (TwModel *model, const TwDataset *dataset, bool keeps_weights, GError **error)
{
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (GPtrArray) mappings = tw_class_mappings_list (dataset, model->document, lowering->signature.class_count);

  if (tw_task_has_fixed_feeds (lowering))
    return true;
  replace_document (model, tw_document_copy (model->document));
  tw_document_record_split (model->document, dataset);
  /* Newly initialized weights can learn any mapping. */
  if (!keeps_weights && mappings->len > 1)
    tw_document_set_class_mapping (model->document, mappings->pdata[0]);
  if (!keeps_weights || !tw_calibration_is_needed (lowering, dataset))
    return true;

  TwPreprocessing preprocessing;
  if (!tw_command_run_calibration (model, dataset, error)
      || !tw_preprocessing_from_json (json_object_get (model->document->settings, "preprocessing"), &preprocessing,
                                      error))
    return false;

  g_autofree char *description = tw_preprocessing_describe (&preprocessing);
  if (preprocessing.origin == TW_ORIGIN_DATA)
    tw_print_notice ("%s", description);
  return true;
}

void
tw_command_report_adjustments (const TwTask *task)
{
  g_autofree char *steps = tw_preprocessing_flags_describe (task->adjustments);

  if (steps != NULL)
    tw_print_notice (_ ("Some images in the dataset do not match the model’s input of %s. For those: %s"),
                     tw_shape_format_label (&task->dataset->shape, 0).text, steps);
}

void
tw_command_report_class_mismatch (const TwTask *task)
{
  const TwDocument *const document = task->lowering->document;
  const bool has_names = json_object_get (document->settings, "classes") != NULL;

  if (!tw_dataset_has_class_names (task->dataset) || (!has_names && task->dataset->class_count == task->class_count))
    return;
  for (int i = 0; i < task->dataset->class_count; i++)
    {
      g_autofree char *model_class_name = tw_document_get_class_name (document, i);

      if (g_str_equal (model_class_name, task->dataset->class_names[i]))
        continue;
      tw_print_notice (
          _ ("The dataset’s classes differ from the model’s, so they are matched in order: “%s” maps to “%s”."),
          task->dataset->class_names[i], model_class_name);
      return;
    }
}
