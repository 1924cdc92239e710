/* Loading the dataset. */
#include "ui/model/dataset-loader-private.h"

#include "engine/core/memory.h"
#include "engine/datasets/auto-network.h"
#include "engine/datasets/class-mapping.h"
#include "engine/datasets/column-order.h"
#include "engine/datasets/dataset-transforms.h"
#include "engine/datasets/download.h"
#include "engine/datasets/trusted-paths.h"
#include "engine/lessons/serializers.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/network.h"

G_DEFINE_FINAL_TYPE (TwDatasetLoader, tw_dataset_loader, G_TYPE_OBJECT)

enum
{
  PROP_DATASET = 1,
  PROP_LOADING,
  PROP_ERROR_MESSAGE,
  PROPERTY_COUNT,
};

static GParamSpec *properties[PROPERTY_COUNT];

/* All windows share one copy. It is exempt from the memory limit, so that opening a window cannot fail. */
static const TwDataset *
get_digits (void)
{
  static TwDataset *digits;

  if (digits == NULL)
    {
      const size_t budget = tw_memory_get_budget ();
      g_autoptr (GError) error = NULL;

      tw_memory_set_budget (G_MAXSSIZE);
      digits = tw_dataset_new_digits (&error);
      tw_memory_set_budget (budget);
      g_assert_no_error (error);
    }
  return digits;
}

typedef struct
{
  char *source, *document_path;
  bool is_chosen; /* by the user, and not by the document */
  atomic_bool is_downloading;
  _Atomic double fraction;
  bool is_consent_missing;
  TwDocument *document; /* options borrows from it */
  char *label_column;
  TwDatasetOptions options;
} LoadJob;

static void
free_load_job (gpointer job)
{
  g_free (((LoadJob *) job)->source);
  g_free (((LoadJob *) job)->document_path);
  tw_document_unref (((LoadJob *) job)->document);
  g_free (((LoadJob *) job)->label_column);
  g_ptr_array_unref (((LoadJob *) job)->options.label_candidates);
  g_free (job);
}

static void
cancel_task (TwDatasetLoader *self)
{
  if (self->task != NULL)
    g_cancellable_cancel (g_task_get_cancellable (self->task));
  self->task = NULL;
  self->needs_consent = false;
  g_clear_pointer (&self->error_message, g_free);
  g_clear_pointer (&self->failed_source, g_free);
  g_clear_pointer (&self->label_candidates, g_ptr_array_unref);
}

static void
clear_source (TwDatasetLoader *self)
{
  cancel_task (self);
  self->uses_embedded_copy = false;
  g_clear_pointer (&self->source, g_free);
  g_clear_pointer (&self->label_column, g_free);
}

static void
update_progress (double fraction, void *job)
{
  ((LoadJob *) job)->fraction = fraction;
}

static void
load_in_thread (GTask *task, gpointer, gpointer data, GCancellable *cancellable)
{
  LoadJob *const job = data;
  const TwProgressMonitor monitor = { cancellable, update_progress, job };
  GError *error = NULL;
  const bool is_available =
      !job->is_downloading || tw_catalog_entry_download (tw_catalog_entry_find (job->source), &monitor, &error);

  job->is_downloading = false;
  job->fraction = -1;
  job->is_consent_missing = !job->is_chosen && !tw_source_check_trusted (job->source, job->document_path, &error);

  TwDataset *dataset =
      is_available && !job->is_consent_missing ? tw_source_open (job->source, &job->options, &monitor, &error) : NULL;
  if (dataset != NULL)
    tw_dataset_reorder_columns (dataset, job->document);
  if (dataset != NULL && job->is_chosen)
    tw_source_mark_trusted (dataset->source);
  if (dataset != NULL)
    g_task_return_pointer (task, dataset, (GDestroyNotify) tw_dataset_unref);
  else
    g_task_return_error (task, error);
}

/* The size of the network's class output, or 0. */
static int64_t
get_class_count (const TwDatasetLoader *self)
{
  return tw_editor_get_lowering (self->editor)->signature.class_count;
}

/* Whether the document has a class name that is neither numeric nor one of previous_dataset's. */
static bool
has_own_class_names (const TwDocument *document, const TwDataset *previous_dataset)
{
  for (size_t i = 0; i < json_array_size (json_object_get (document->settings, "classes")); i++)
    {
      g_autofree char *name = tw_document_get_class_name (document, (int64_t) i);

      if (!g_ascii_string_to_signed (name, 10, G_MININT64, G_MAXINT64, NULL, NULL)
          && !g_strv_contains ((const char *const *) previous_dataset->class_names, name))
        return true;
    }
  return false;
}

static TwDocument *
create_revision_for_dataset (const TwDatasetLoader *self, const TwDataset *dataset)
{
  const TwDocument *const document = tw_editor_get_document (self->editor);
  TwDocument *revision = tw_document_copy (document);
  g_autoptr (TwDataset) matched = tw_dataset_match_classes (dataset, document, get_class_count (self), NULL);

  tw_document_set_source (revision, dataset->source);
  tw_document_set_column_names (revision, dataset);
  if (has_own_class_names (document, self->dataset))
    return revision;
  /* On an imported model, numbers as names would decide the class order of the next dataset. */
  if (matched != NULL && (tw_dataset_has_class_names (matched) || !tw_document_is_import (document)))
    tw_document_set_class_names (revision, matched);
  else if (tw_dataset_has_class_names (self->dataset))
    json_decref (tw_document_steal_class_names (revision));
  return revision;
}

static void
on_dataset_loaded (GObject *source, GAsyncResult *result, gpointer)
{
  TwDatasetLoader *const self = (TwDatasetLoader *) source;
  const LoadJob *const job = g_task_get_task_data (G_TASK (result));
  g_autoptr (GError) error = NULL;
  g_autoptr (TwDataset) dataset = g_task_propagate_pointer (G_TASK (result), &error);

  if (self->task != G_TASK (result))
    return;
  self->task = NULL;
  if (dataset == NULL && !job->is_chosen)
    dataset =
        tw_lesson_data_read (tw_editor_get_document (self->editor), tw_editor_get_attachments (self->editor), NULL);
  if (dataset == NULL)
    {
      if (!job->is_chosen)
        {
          g_prefix_error (&error, _ ("The document’s data cannot be opened, so “%s” is in use. "),
                          self->dataset->title);
          tw_notifier_report_error (self->notifier, error);
        }
      self->needs_consent = job->is_consent_missing;
      if (job->options.label_candidates->len > 0)
        {
          self->failed_source = g_strdup (job->source);
          self->label_candidates = g_ptr_array_ref (job->options.label_candidates);
        }
      self->error_message = g_utf8_make_valid (error->message, -1);
      tw_notifier_emit_change (self->notifier, TW_CHANGE_DATA_TASK);
      return;
    }

  g_autoptr (TwDocument) revision = job->is_chosen ? create_revision_for_dataset (self, dataset) : NULL;
  const bool is_new_choice =
      g_strcmp0 (self->source, dataset->source) != 0 || job->label_column != NULL
      || (!tw_document_has_source (tw_editor_get_document (self->editor)) && !tw_dataset_loader_has_dataset (self));
  self->uses_embedded_copy = error != NULL;
  if (self->uses_embedded_copy)
    tw_notifier_show_message (self->notifier, "%s", dataset->warning);
  tw_dataset_unref (self->dataset);
  self->dataset = tw_dataset_ref (dataset);
  g_object_notify (G_OBJECT (self), "dataset");
  if (revision != NULL && is_new_choice)
    tw_editor_apply_edit (self->editor, _ ("Choose Data"), NULL, g_steal_pointer (&revision), NULL);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_DATA | TW_CHANGE_DATA_TASK | TW_CHANGE_INPUT);
}

static void
start_task (TwDatasetLoader *self, const char *source, const char *label_column, bool is_chosen, bool download)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GTask) task = g_task_new (self, cancellable, on_dataset_loaded, NULL);
  LoadJob *job = g_new (LoadJob, 1);

  *job = (LoadJob) { g_strdup (source), g_strdup (tw_editor_get_path (self->editor)), is_chosen, download, -1 };
  job->document = tw_document_ref (tw_editor_get_document (self->editor));
  job->options = tw_source_get_options (source, job->document, tw_editor_get_lowering (self->editor));
  job->options.label_column = job->label_column = g_strdup (label_column);
  job->options.label_candidates = g_ptr_array_new_with_free_func (g_free);
  cancel_task (self);
  self->task = task;
  g_task_set_task_data (task, job, free_load_job);
  g_task_run_in_thread (task, load_in_thread);
}

static bool
is_resolution_too_low (const TwDatasetLoader *self, const TwDataset *dataset)
{
  return dataset->reduced_side > 0 && dataset->reduced_side < self->image_side;
}

/* Whether dataset has the document's source and label column, and sufficient resolution. */
static bool
is_current (const TwDatasetLoader *self, const TwDataset *dataset)
{
  return g_strcmp0 (self->source, dataset->source) == 0 && !is_resolution_too_low (self, dataset)
         && (self->label_column == NULL || dataset->label_column == NULL
             || g_str_equal (self->label_column, dataset->label_column));
}

static TwChange
handle_change (TwDatasetLoader *self, TwChange change)
{
  if (!(change & (TW_CHANGE_DOCUMENT | TW_CHANGE_DATA)))
    return 0;

  const char *const label_column = tw_document_get_label_column (tw_editor_get_document (self->editor));
  const int64_t image_side = tw_input_get_image_side (tw_editor_get_lowering (self->editor));
  g_autofree char *source = tw_document_get_source (tw_editor_get_document (self->editor));
  const bool is_same = g_strcmp0 (source, self->source) == 0 && g_strcmp0 (label_column, self->label_column) == 0;
  const bool needs_larger_images = image_side > self->image_side || (change & TW_CHANGE_DATA);

  self->image_side = image_side;
  /* A dataset that is being read is checked for its resolution when it arrives. */
  if (is_same && (self->task != NULL || !needs_larger_images || !is_resolution_too_low (self, self->dataset)))
    return 0;
  clear_source (self);
  self->source = g_steal_pointer (&source);
  self->label_column = g_strdup (label_column);
  if (!is_current (self, self->dataset))
    start_task (self, self->source, NULL, false, false);
  return TW_CHANGE_DATA_TASK;
}

void
tw_dataset_loader_choose_source (TwDatasetLoader *self, const char *source, bool download)
{
  const TwCatalogEntry *const entry = tw_catalog_entry_find (source);
  g_autofree char *path = entry != NULL ? tw_catalog_entry_locate (entry) : NULL;

  start_task (self, source, NULL, true, download && entry != NULL && path == NULL);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_DATA_TASK);
}

void
tw_dataset_loader_accept_source (TwDatasetLoader *self)
{
  tw_dataset_loader_choose_source (self, self->source, false);
}

void
tw_dataset_loader_choose_label_column (TwDatasetLoader *self, guint index)
{
  if (self->label_candidates == NULL || index >= self->label_candidates->len)
    return;
  start_task (self, self->failed_source, self->label_candidates->pdata[index], true, false);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_DATA_TASK);
}

void
tw_dataset_loader_cancel (TwDatasetLoader *self)
{
  cancel_task (self);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_DATA_TASK);
}

bool
tw_dataset_loader_is_loading_document_source (const TwDatasetLoader *self)
{
  return self->task != NULL && !((const LoadJob *) g_task_get_task_data (self->task))->is_chosen;
}

bool
tw_dataset_loader_has_dataset (const TwDatasetLoader *self)
{
  g_autofree char *source = tw_document_get_source (tw_editor_get_document (self->editor));
  const bool is_chosen =
      tw_document_has_source (tw_editor_get_document (self->editor)) && g_str_equal (source, TW_SOURCE_DIGITS);

  return g_strcmp0 (self->dataset->source, TW_SOURCE_DIGITS) != 0 || is_chosen
         || tw_input_accepts_digits (tw_editor_get_lowering (self->editor));
}

bool
tw_dataset_loader_is_dataset_missing (const TwDatasetLoader *self)
{
  return !tw_dataset_loader_is_loading_document_source (self) && !self->uses_embedded_copy
         && (g_strcmp0 (self->source, self->dataset->source) != 0 || !tw_dataset_loader_has_dataset (self));
}

char *
tw_dataset_loader_describe_progress (const TwDatasetLoader *self, double *fraction)
{
  const LoadJob *const job = g_task_get_task_data (self->task);
  const TwCatalogEntry *const entry = tw_catalog_entry_find (job->source);
  g_autofree char *name = entry != NULL ? g_strdup (entry->title) : g_filename_display_basename (job->source);

  *fraction = job->fraction;
  return g_strdup_printf (job->is_downloading ? _ ("Downloading %s…") : _ ("Reading %s…"), name);
}

/* Whether RGB images would be given the digit preprocessing. */
static bool
has_color_images_for_digit_model (const TwDatasetLoader *self)
{
  const json_t *const json = json_object_get (tw_editor_get_document (self->editor)->settings, "preprocessing");
  TwPreprocessing preprocessing;

  return tw_preprocessing_from_json (json, &preprocessing, NULL) && preprocessing.resize_mode == TW_RESIZE_DIGIT
         && self->dataset->dtype == TW_UINT8 && self->dataset->shape.dims[2] == 3;
}

char *
tw_dataset_loader_describe_mismatch (const TwDatasetLoader *self)
{
  const TwDataset *const dataset = self->dataset;
  const TwOutput input = tw_editor_get_lowering (self->editor)->signature.input;
  const long long class_count = get_class_count (self);

  if (input.node == NULL)
    return g_strdup (_ ("The open graph has no input for samples."));
  if (class_count <= 0)
    return g_strdup (_ ("The open graph does not output one score per class."));
  if (!tw_dataset_is_compatible (dataset, &tw_editor_get_lowering (self->editor)->signature.input_shape))
    return g_strdup_printf (
        _ ("The open network expects samples of %s, and these cannot be resized to match."),
        tw_shape_format_label (&tw_editor_get_lowering (self->editor)->signature.input_shape, 1).text);
  if (class_count != dataset->class_count && class_count != tw_dataset_count_present_classes (dataset))
    return g_strdup_printf (_ ("The number of classes is %d in this data, but %lld in the open network."),
                            dataset->class_count, class_count);
  if (has_color_images_for_digit_model (self))
    return g_strdup (_ ("The open network expects grayscale digits, and these images are in color."));
  return NULL;
}

void
tw_dataset_loader_create_matching_network (TwDatasetLoader *self)
{
  g_autoptr (GError) error = NULL;

  tw_editor_apply_edit (self->editor, _ ("Create a Matching Network"), NULL,
                        tw_auto_network_replace (tw_editor_get_document (self->editor), self->dataset, &error), &error);
}

TwDataset *
tw_dataset_loader_get_dataset (const TwDatasetLoader *self)
{
  return self->dataset;
}

const char *
tw_dataset_loader_get_error_message (const TwDatasetLoader *self)
{
  return self->error_message;
}

bool
tw_dataset_loader_uses_embedded_copy (const TwDatasetLoader *self)
{
  return self->uses_embedded_copy;
}

bool
tw_dataset_loader_needs_consent (const TwDatasetLoader *self)
{
  return self->needs_consent;
}

const char *
tw_dataset_loader_get_source (const TwDatasetLoader *self)
{
  return self->source;
}

GPtrArray *
tw_dataset_loader_get_label_candidates (const TwDatasetLoader *self)
{
  return self->label_candidates;
}

bool
tw_dataset_loader_is_loading (const TwDatasetLoader *self)
{
  return self->task != NULL;
}

static void
on_propagate (TwDatasetLoader *self, TwChange *change)
{
  *change |= handle_change (self, *change);
  if (*change & TW_CHANGE_DATA_TASK)
    {
      g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_LOADING]);
      g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_ERROR_MESSAGE]);
    }
}

static void
tw_dataset_loader_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const TwDatasetLoader *const self = TW_DATASET_LOADER (object);

  switch (id)
    {
    case PROP_DATASET:
      g_value_set_pointer (value, (gpointer) tw_dataset_loader_get_dataset (self));
      break;
    case PROP_LOADING:
      g_value_set_boolean (value, tw_dataset_loader_is_loading (self));
      break;
    case PROP_ERROR_MESSAGE:
      g_value_set_string (value, tw_dataset_loader_get_error_message (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_dataset_loader_dispose (GObject *object)
{
  TwDatasetLoader *const self = TW_DATASET_LOADER (object);

  clear_source (self);
  tw_dataset_loader_clear_document_state (self);
  G_OBJECT_CLASS (tw_dataset_loader_parent_class)->dispose (object);
}

static void
tw_dataset_loader_finalize (GObject *object)
{
  TwDatasetLoader *const self = TW_DATASET_LOADER (object);

  tw_dataset_unref (self->dataset);
  g_object_unref (self->editor);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_dataset_loader_parent_class)->finalize (object);
}

static void
tw_dataset_loader_class_init (TwDatasetLoaderClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = tw_dataset_loader_get_property;
  object_class->dispose = tw_dataset_loader_dispose;
  object_class->finalize = tw_dataset_loader_finalize;

  properties[PROP_DATASET] = g_param_spec_pointer ("dataset", NULL, NULL, TW_PARAM_READABLE);
  properties[PROP_LOADING] = g_param_spec_boolean ("loading", NULL, NULL, FALSE, TW_PARAM_READABLE);
  properties[PROP_ERROR_MESSAGE] = g_param_spec_string ("error-message", NULL, NULL, NULL, TW_PARAM_READABLE);
  g_object_class_install_properties (object_class, PROPERTY_COUNT, properties);
}

static void
tw_dataset_loader_init (TwDatasetLoader *self)
{
  self->dataset = tw_dataset_ref (get_digits ());
}

TwDatasetLoader *
tw_dataset_loader_new (TwNotifier *notifier, TwEditor *editor)
{
  TwDatasetLoader *self = g_object_new (TW_TYPE_DATASET_LOADER, NULL);

  self->notifier = g_object_ref (notifier);
  self->editor = g_object_ref (editor);
  g_signal_connect_object (notifier, "propagate", G_CALLBACK (on_propagate), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (editor, "amend-revision", G_CALLBACK (tw_dataset_loader_amend_revision), self,
                           G_CONNECT_SWAPPED);
  return self;
}
