/* Running the calibration of an imported model on a worker thread. */
#include "ui/model/calibrator.h"

#include "engine/training/calibration.h"

struct _TwCalibrator
{
  GObject parent;

  TwNotifier *notifier;
  TwEditor *editor;
  TwDatasetLoader *loader;
  TwSessionProxy *session;

  GTask *task; /* the running calibration, or NULL */
};

G_DEFINE_FINAL_TYPE (TwCalibrator, tw_calibrator, G_TYPE_OBJECT)

enum
{
  PROP_RUNNING = 1,
  PROPERTY_COUNT,
};

static GParamSpec *properties[PROPERTY_COUNT];

typedef struct
{
  TwModel *model;
  TwLowering *lowering;
  TwDataset *dataset;
} CalibrationJob;

static void
free_job (gpointer data)
{
  CalibrationJob *job = data;

  g_clear_pointer (&job->model, tw_model_free);
  tw_lowering_unref (job->lowering);
  tw_dataset_unref (job->dataset);
  g_free (job);
}

static void
calibrate_in_thread (GTask *task, gpointer, gpointer data, GCancellable *cancellable)
{
  const CalibrationJob *const job = data;
  const TwSessionConfig config = { .soft_placement = true, .single_caller = true };

  /* Errors are ignored here, because the main session reports the same ones. */
  g_task_return_pointer (
      task, tw_calibration_run (job->lowering, job->model->variables, job->dataset, &config, cancellable, NULL),
      (GDestroyNotify) tw_document_unref);
}

static void
on_variables_collected (GObject *, GAsyncResult *result, gpointer data)
{
  g_autoptr (GTask) task = data;
  CalibrationJob *const job = g_task_get_task_data (task);

  job->model = tw_session_proxy_collect_model_finish (result);
  if (job->model != NULL)
    g_task_run_in_thread (task, calibrate_in_thread);
  else
    g_task_return_pointer (task, NULL, NULL);
}

/* The graph has not changed since the calibration began, but the layout may have. */
static void
apply_result (TwCalibrator *self, const TwDocument *before, const TwDocument *after)
{
  g_autoptr (TwDocument) draft = tw_document_copy (tw_editor_get_document (self->editor));
  const char *key = NULL;
  json_t *value = NULL;
  TwPreprocessing preprocessing;

  json_object_foreach (after->settings, key, value)
    if (value != json_object_get (before->settings, key))
      json_object_set (draft->settings, key, value);
  tw_editor_amend_revision (self->editor, draft);

  const json_t *const setting = json_object_get (after->settings, "preprocessing");
  if (setting != json_object_get (before->settings, "preprocessing")
      && tw_preprocessing_from_json (setting, &preprocessing, NULL))
    {
      g_autofree char *description = tw_preprocessing_describe (&preprocessing);

      tw_notifier_show_message (self->notifier, "%s", description);
    }
}

static void
on_calibration_finished (GObject *source, GAsyncResult *result, gpointer)
{
  TwCalibrator *const self = (TwCalibrator *) source;
  const CalibrationJob *const job = g_task_get_task_data (G_TASK (result));
  g_autoptr (TwDocument) document = g_task_propagate_pointer (G_TASK (result), NULL);

  if (self->task != G_TASK (result))
    return;
  self->task = NULL;
  if (document != NULL && !json_equal (document->settings, job->lowering->document->settings))
    apply_result (self, job->lowering->document, document);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_DATA_TASK);

  g_autoptr (GPtrArray) mappings = tw_dataset_loader_list_class_mappings (self->loader);
  if (mappings->len > 1)
    tw_notifier_show_message (self->notifier, _ ("The class order is ambiguous. Choose it in the Data window."));
}

static void
cancel_task (TwCalibrator *self)
{
  if (self->task != NULL)
    g_cancellable_cancel (g_task_get_cancellable (self->task));
  self->task = NULL;
}

static TwChange
handle_change (TwCalibrator *self, TwChange change)
{

  const TwChange triggers = TW_CHANGE_OPENED | TW_CHANGE_DATA | (self->task != NULL ? TW_CHANGE_GRAPH : 0);

  if (!(change & triggers))
    return 0;
  cancel_task (self);
  if (!tw_dataset_loader_has_document_dataset (self->loader)
      || !tw_calibration_is_needed (tw_editor_get_lowering (self->editor),
                                    tw_dataset_loader_get_dataset (self->loader)))
    return TW_CHANGE_DATA_TASK;

  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  CalibrationJob *job = g_new (CalibrationJob, 1);
  *job = (CalibrationJob) { NULL, tw_lowering_ref (tw_editor_get_lowering (self->editor)),
                            tw_dataset_ref (tw_dataset_loader_get_dataset (self->loader)) };
  self->task = g_task_new (self, cancellable, on_calibration_finished, NULL);
  g_task_set_task_data (self->task, job, free_job);
  tw_session_proxy_collect_current_model_async (self->session, on_variables_collected, self->task);
  return TW_CHANGE_DATA_TASK;
}

bool
tw_calibrator_is_running (const TwCalibrator *self)
{
  return self->task != NULL;
}

static void
on_propagate (TwCalibrator *self, TwChange *change)
{
  *change |= handle_change (self, *change);
  if (*change & TW_CHANGE_DATA_TASK)
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_RUNNING]);
}

static void
tw_calibrator_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const TwCalibrator *const self = TW_CALIBRATOR (object);

  switch (id)
    {
    case PROP_RUNNING:
      g_value_set_boolean (value, tw_calibrator_is_running (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_calibrator_dispose (GObject *object)
{
  TwCalibrator *const self = TW_CALIBRATOR (object);

  cancel_task (self);
  G_OBJECT_CLASS (tw_calibrator_parent_class)->dispose (object);
}

static void
tw_calibrator_finalize (GObject *object)
{
  TwCalibrator *const self = TW_CALIBRATOR (object);

  g_object_unref (self->session);
  g_object_unref (self->loader);
  g_object_unref (self->editor);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_calibrator_parent_class)->finalize (object);
}

static void
tw_calibrator_class_init (TwCalibratorClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = tw_calibrator_get_property;
  object_class->dispose = tw_calibrator_dispose;
  object_class->finalize = tw_calibrator_finalize;

  properties[PROP_RUNNING] = g_param_spec_boolean ("running", NULL, NULL, FALSE, TW_PARAM_READABLE);
  g_object_class_install_properties (object_class, PROPERTY_COUNT, properties);
}

static void
tw_calibrator_init (TwCalibrator *self)
{
}

TwCalibrator *
tw_calibrator_new (TwNotifier *notifier, TwEditor *editor, TwDatasetLoader *loader, TwSessionProxy *session)
{
  TwCalibrator *self = g_object_new (TW_TYPE_CALIBRATOR, NULL);

  self->notifier = g_object_ref (notifier);
  self->editor = g_object_ref (editor);
  self->loader = g_object_ref (loader);
  self->session = g_object_ref (session);
  g_signal_connect_object (notifier, "propagate", G_CALLBACK (on_propagate), self, G_CONNECT_SWAPPED);
  return self;
}
