/* Training commands and settings. */
#include "ui/model/training-proxy.h"

#include "engine/document/lesson-scenes.h"
#include "engine/editing/edit.h"
#include "engine/graph/variables.h"
#include "engine/interop/tensorflow/event-writer.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/training/metrics-file.h"

struct _TwTrainingProxy
{
  GObject parent;

  TwNotifier *notifier;
  TwEditor *editor;
  TwDatasetLoader *loader;
  TwSessionProxy *session;

  int64_t epoch_count;
  char *log_directory;
  TwDataset *dataset;   /* the dataset that the current lowering is trained on, or NULL */
  double learning_rate; /* the last one sent to the worker */
  bool is_resume_pending;
};

G_DEFINE_FINAL_TYPE (TwTrainingProxy, tw_training_proxy, G_TYPE_OBJECT)

enum
{
  PROP_EPOCH_COUNT = 1,
  PROP_LOG_DIRECTORY,
  PROPERTY_COUNT,
};

static GParamSpec *properties[PROPERTY_COUNT];

constexpr int DEFAULT_EPOCHS = 10;
constexpr int DEFAULT_FED_STEPS = 100;

static void
on_model_replaced (TwTrainingProxy *self, const TwModel *model)
{
  g_clear_pointer (&self->dataset, tw_dataset_unref);
  g_clear_pointer (&self->log_directory, g_free);
  /* Lesson scenes restore their own metrics. */
  self->is_resume_pending = tw_metrics_history_get_current (tw_session_proxy_get_metrics (self->session)) != NULL
                            && tw_document_count_scenes (model->document) == 0;
}

TwTrainingMode
tw_training_proxy_get_mode (const TwTrainingProxy *self)
{
  return tw_session_proxy_get_training_mode (self->session);
}

const TwMetricsHistory *
tw_training_proxy_get_metrics (const TwTrainingProxy *self)
{
  return tw_session_proxy_get_metrics (self->session);
}

void
tw_training_proxy_set_epoch_count (TwTrainingProxy *self, int64_t epoch_count)
{
  self->epoch_count = epoch_count;
  g_object_notify (G_OBJECT (self), "epoch-count");
}

static void
record_training_step (TwTrainingProxy *self)
{
  /* If dataset is NULL, the step was taken in an earlier lowering. Ending the gesture keeps the next edit of the same
   * attribute out of the last undo step, so that Undo does not skip the trained shape. */
  if (self->dataset != NULL
      && tw_weight_tracker_record_training_step (tw_session_proxy_get_weight_tracker (self->session),
                                                 tw_editor_get_lowering (self->editor)))
    tw_editor_end_gesture (self->editor);
  tw_editor_mark_variables_changed (self->editor);
}

static void
on_worker_event (TwTrainingProxy *self, const TwWorkerEvent *event)
{
  switch (event->kind)
    {
    case TW_WORKER_EVENT_METRICS_ADDED:

      if (event->training_event.kind == TW_TRAINING_EVENT_STEP && !event->is_restoring)
        record_training_step (self);
      break;
    case TW_WORKER_EVENT_METRICS_REPLACED:
      self->is_resume_pending |= tw_training_proxy_get_metrics (self)->is_resuming && self->dataset == NULL;
      break;
    case TW_WORKER_EVENT_CHECKPOINT_PUSHED:
      tw_notifier_show_message (self->notifier,
                                _ ("The steps before this change cannot be reached any more. Old Weights "
                                   "restores the weights from before training diverged."));
      break;
    }
}

/* Checked before editing the document, so that a command that the worker rejects leaves it unchanged. */
static bool
can_train (const TwTrainingProxy *self)
{
  return tw_task_check (tw_editor_get_lowering (self->editor), tw_dataset_loader_get_dataset (self->loader), NULL);
}

static void
prepare_import (TwTrainingProxy *self)
{
  const bool is_frozen = tw_graph_count_parameters (tw_editor_get_lowering (self->editor)->graph) == 0;
  g_autoptr (TwDocument) prepared = tw_edit_prepare_training (tw_editor_get_document (self->editor));

  if (tw_document_has_same_graph (prepared, tw_editor_get_document (self->editor)))
    return;
  tw_editor_apply_edit (self->editor, _ ("Make Weights Trainable"), NULL, g_steal_pointer (&prepared), NULL);
  if (is_frozen)
    tw_notifier_show_message (self->notifier, _ ("All the imported weights are trainable now."));
}

/* The training nodes depend on the dataset, so another dataset needs a new lowering. */
const TwDataset *
tw_training_proxy_bind_dataset (TwTrainingProxy *self)
{
  if (self->dataset != NULL && self->dataset != tw_dataset_loader_get_dataset (self->loader))
    tw_editor_rebuild_graph (self->editor);
  if (self->dataset == NULL)
    self->dataset = tw_dataset_ref (tw_dataset_loader_get_dataset (self->loader));
  self->learning_rate = tw_training_proxy_get_settings (self).learning_rate;
  return self->dataset;
}

/* May edit the document and lower it again. changes_weights records the dataset in the document as training data. The
 * result is valid until the workspace next changes. */
static TwTrainingOptions
prepare_options (TwTrainingProxy *self, bool changes_weights)
{
  if (self->dataset == NULL && tw_document_is_import (tw_editor_get_document (self->editor)) && can_train (self))
    prepare_import (self);
  if (changes_weights && can_train (self))
    tw_dataset_loader_record_training_data (self->loader);

  const TwDataset *const dataset = tw_training_proxy_bind_dataset (self);
  return (TwTrainingOptions) { dataset, self->learning_rate, self->log_directory };
}

static void
configure_training (TwTrainingProxy *self)
{
  const TwTrainingOptions options = prepare_options (self, false);

  tw_worker_configure_training (tw_session_proxy_get_worker (self->session), &options);
}

TwTrainingSettings
tw_training_proxy_get_settings (const TwTrainingProxy *self)
{
  const TwLoweredItem *const layer = tw_task_find_optimizer (tw_editor_get_lowering (self->editor));
  TwTrainingSettings settings;

  /* Invalid settings are reported when training starts. */
  if (!tw_training_settings_from_json (json_object_get (tw_editor_get_document (self->editor)->settings, "training"),
                                       &settings, NULL))
    (void) tw_training_settings_from_json (NULL, &settings, NULL);
  if (layer != NULL)
    {
      g_autoptr (json_t) attrs =
          tw_attrs_resolve (tw_item_type_find (layer->item->type).attrs, layer->item->attrs, layer->item->name, NULL);

      settings.learning_rate = attrs != NULL ? tw_attr_float (attrs, "rate") : settings.learning_rate;
      settings.optimizer = tw_optimizer_layer_get_kind (layer->item);
    }
  return settings;
}

static void
edit_settings (TwTrainingProxy *self, const char *key, json_t *value)
{
  json_t *const before = json_object_get (tw_editor_get_document (self->editor)->settings, "training");
  g_autoptr (json_t) training = json_is_object (before) ? json_copy (before) : json_object ();
  g_autoptr (GError) error = NULL;
  TwTrainingSettings checked;

  /* Reset the learning rate: suitable values differ by a factor of 1000 between optimizers. */
  if (g_str_equal (key, "optimizer"))
    json_object_del (training, "rate");
  json_object_set (training, key, value);
  if (tw_training_settings_from_json (training, &checked, &error))
    tw_editor_set_setting (self->editor, _ ("Change Training"), key, "training", g_steal_pointer (&training));
  else
    tw_notifier_report_error (self->notifier, error);
}

void
tw_training_proxy_set_setting (TwTrainingProxy *self, const char *key, json_t *value)
{
  const TwLoweredItem *const layer = tw_task_find_optimizer (tw_editor_get_lowering (self->editor));
  const bool was_running = tw_session_proxy_get_training_mode (self->session) == TW_TRAINING_RUNNING;
  g_autoptr (json_t) owned_value = value;
  GError *error = NULL;

  if (layer != NULL && g_str_equal (key, "rate"))
    tw_editor_apply_edit (
        self->editor, _ ("Change Training"), key,
        tw_edit_set_attr (tw_editor_get_document (self->editor), layer->item->id, key, owned_value, &error), &error);
  else
    edit_settings (self, key, owned_value);
  if (was_running && tw_session_proxy_get_training_mode (self->session) != TW_TRAINING_RUNNING)
    tw_training_proxy_set_running (self, true);
}

void
tw_training_proxy_set_log_directory (TwTrainingProxy *self, const char *directory)
{
  g_autoptr (GError) error = NULL;

  if (directory != NULL && !tw_event_directory_prepare (directory, &error))
    {
      tw_notifier_report_error (self->notifier, error);
      return;
    }
  g_free (self->log_directory);
  self->log_directory = g_strdup (directory);
  if (self->dataset == tw_dataset_loader_get_dataset (self->loader))
    configure_training (self);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_TRAINING);
}

void
tw_training_proxy_set_running (TwTrainingProxy *self, bool running)
{
  if (!running)
    tw_session_proxy_pause_training (self->session);
  else if (tw_training_proxy_get_mode (self) != TW_TRAINING_RUNNING)
    {
      tw_session_proxy_start_automatic_run (self->session);

      const TwTrainingOptions options = prepare_options (self, true);
      tw_session_proxy_start_training (self->session, &options, self->epoch_count);
    }
}

static void
replay_step (TwTrainingProxy *self, int64_t step, int position, bool forward_only)
{
  const TwTrainingOptions options = prepare_options (self, true);

  tw_session_proxy_replay_step (self->session, &options, step, position, forward_only);
}

void
tw_training_proxy_set_replaying (TwTrainingProxy *self, bool replaying)
{
  if (replaying)
    replay_step (self, TW_NEXT_STEP, 0, false);
  else
    {
      tw_session_proxy_start_automatic_run (self->session);
      tw_notifier_emit_change (self->notifier, TW_CHANGE_TRAINING);
    }
}

void
tw_training_proxy_replay_next_step (TwTrainingProxy *self, int position)
{
  replay_step (self, tw_session_proxy_get_replayed_step (self->session) + 1, position, false);
}

void
tw_training_proxy_rewind (TwTrainingProxy *self, int64_t step)
{
  replay_step (self, step, TW_POSITION_END, true);
  tw_editor_mark_variables_changed (self->editor);
}

const TwSnapshot *
tw_training_proxy_get_replay_snapshot (const TwTrainingProxy *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self->session);

  return snapshot != NULL && snapshot->training.mode == TW_TRAINING_REPLAYING ? snapshot : NULL;
}

const TwDiagnosis *
tw_training_proxy_get_diagnosis (const TwTrainingProxy *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self->session);

  return snapshot != NULL && snapshot->training.diagnosis.failure != TW_FAILURE_NONE ? &snapshot->training.diagnosis
                                                                                     : NULL;
}

static void
replace_weights (TwTrainingProxy *self, bool reinitializes)
{
  const TwTrainingOptions options = prepare_options (self, true);

  if (reinitializes)
    tw_worker_reset_weights (tw_session_proxy_get_worker (self->session), &options);
  else
    tw_worker_rotate_weight_history (tw_session_proxy_get_worker (self->session), &options);
  if (can_train (self))
    tw_session_proxy_mark_weights_replaced (self->session);
}

void
tw_training_proxy_reset_weights (TwTrainingProxy *self)
{
  replace_weights (self, true);
}

bool
tw_training_proxy_has_weight_history (const TwTrainingProxy *self)
{
  const TwWorker *const worker = tw_session_proxy_get_worker (self->session); /* NULL once the workspace is disposed */

  return worker != NULL && tw_worker_get_variable_versions (worker)->history_length > 0;
}

void
tw_training_proxy_rotate_weight_history (TwTrainingProxy *self)
{
  replace_weights (self, false);
}

/* Once the dataset is loaded, restores the step count and the evaluation without training. */
static void
resume_training (TwTrainingProxy *self)
{
  self->is_resume_pending = false;
  if (self->dataset == NULL && tw_dataset_loader_get_error_message (self->loader) == NULL && can_train (self)
      && !tw_history_is_modified (tw_editor_get_history (self->editor)))
    configure_training (self);
}

static TwChange
handle_change (TwTrainingProxy *self, TwChange change)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self->session);

  if (change & TW_CHANGE_OPENED)
    tw_training_proxy_set_epoch_count (
        self, tw_task_has_fixed_feeds (tw_editor_get_lowering (self->editor)) ? DEFAULT_FED_STEPS : DEFAULT_EPOCHS);
  if (change & TW_CHANGE_GRAPH)
    g_clear_pointer (&self->dataset, tw_dataset_unref);
  if (self->is_resume_pending && !tw_dataset_loader_is_loading (self->loader) && !(change & TW_CHANGE_GRAPH)
      && snapshot != NULL)
    resume_training (self);
  if (self->dataset != NULL && self->dataset != tw_dataset_loader_get_dataset (self->loader))
    tw_training_proxy_set_running (self, false);
  else if (self->dataset != NULL && (change & TW_CHANGE_DOCUMENT)
           && self->learning_rate != tw_training_proxy_get_settings (self).learning_rate)
    configure_training (self);
  return change & (TW_CHANGE_VALUES | TW_CHANGE_SELECTION) ? TW_CHANGE_TRAINING : 0;
}

int64_t
tw_training_proxy_get_epoch_count (const TwTrainingProxy *self)
{
  return self->epoch_count;
}

const char *
tw_training_proxy_get_log_directory (const TwTrainingProxy *self)
{
  return self->log_directory;
}

bool
tw_training_proxy_is_resume_pending (const TwTrainingProxy *self)
{
  return self->is_resume_pending;
}

static void
on_propagate (TwTrainingProxy *self, TwChange *change)
{
  *change |= handle_change (self, *change);
}

static void
tw_training_proxy_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const TwTrainingProxy *const self = TW_TRAINING_PROXY (object);

  switch (id)
    {
    case PROP_EPOCH_COUNT:
      g_value_set_int64 (value, tw_training_proxy_get_epoch_count (self));
      break;
    case PROP_LOG_DIRECTORY:
      g_value_set_string (value, tw_training_proxy_get_log_directory (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_training_proxy_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  TwTrainingProxy *const self = TW_TRAINING_PROXY (object);

  switch (id)
    {
    case PROP_EPOCH_COUNT:
      tw_training_proxy_set_epoch_count (self, g_value_get_int64 (value));
      break;
    case PROP_LOG_DIRECTORY:
      tw_training_proxy_set_log_directory (self, g_value_get_string (value));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_training_proxy_finalize (GObject *object)
{
  TwTrainingProxy *const self = TW_TRAINING_PROXY (object);

  tw_dataset_unref (self->dataset);
  g_free (self->log_directory);
  g_object_unref (self->session);
  g_object_unref (self->loader);
  g_object_unref (self->editor);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_training_proxy_parent_class)->finalize (object);
}

static void
tw_training_proxy_class_init (TwTrainingProxyClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = tw_training_proxy_get_property;
  object_class->set_property = tw_training_proxy_set_property;
  object_class->finalize = tw_training_proxy_finalize;

  properties[PROP_EPOCH_COUNT] = g_param_spec_int64 ("epoch-count", NULL, NULL, 0, G_MAXINT64, 0, TW_PARAM_READWRITE);
  properties[PROP_LOG_DIRECTORY] = g_param_spec_string ("log-directory", NULL, NULL, NULL, TW_PARAM_READWRITE);
  g_object_class_install_properties (object_class, PROPERTY_COUNT, properties);
}

static void
tw_training_proxy_init (TwTrainingProxy *self)
{
}

TwTrainingProxy *
tw_training_proxy_new (TwNotifier *notifier, TwEditor *editor, TwDatasetLoader *loader, TwSessionProxy *session)
{
  TwTrainingProxy *self = g_object_new (TW_TYPE_TRAINING_PROXY, NULL);

  self->notifier = g_object_ref (notifier);
  self->editor = g_object_ref (editor);
  self->loader = g_object_ref (loader);
  self->session = g_object_ref (session);
  g_signal_connect_object (notifier, "propagate", G_CALLBACK (on_propagate), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (editor, "model-replaced", G_CALLBACK (on_model_replaced), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (session, "worker-event", G_CALLBACK (on_worker_event), self, G_CONNECT_SWAPPED);
  return self;
}
