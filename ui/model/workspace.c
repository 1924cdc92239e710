/* Construction of the model objects. */
#include "ui/model/workspace.h"

struct _TwWorkspace
{
  GObject parent;

  TwNotifier *notifier;
  TwEditor *editor;
  TwDatasetLoader *loader;
  TwInputSample *input;
  TwDebugger *debugger;
  TwSessionProxy *session;
  TwCalibrator *calibrator;
  TwViewState *view;
  TwTrainingProxy *training;
  TwFeatureMapOptions *options;
  TwStepController *stepper;
  TwDiagramEditor *diagram_editor;
  TwLessonPlayer *lesson;
};

G_DEFINE_FINAL_TYPE (TwWorkspace, tw_workspace, G_TYPE_OBJECT)

enum
{
  SIGNAL_CHANGED,
  SIGNAL_MESSAGE,
  SIGNAL_COUNT,
};

static guint signals[SIGNAL_COUNT];

static void
on_changed (TwWorkspace *self, TwChange change)
{
  g_signal_emit (self, signals[SIGNAL_CHANGED], 0, change);
}

static void
on_message (TwWorkspace *self, const char *text, gboolean is_error)
{
  g_signal_emit (self, signals[SIGNAL_MESSAGE], 0, text, is_error);
}

TwWorkspace *
tw_workspace_new (const TwSessionConfig *config)
{
  TwWorkspace *self = g_object_new (TW_TYPE_WORKSPACE, NULL);
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autoptr (TwModel) empty = tw_model_new (document);

  self->notifier = tw_notifier_new ();
  self->editor = tw_editor_new (self->notifier, config->threads);
  self->loader = tw_dataset_loader_new (self->notifier, self->editor);
  self->input = tw_input_sample_new (self->notifier, self->editor, self->loader);
  self->debugger = tw_debugger_new (self->notifier, self->editor);
  self->session = tw_session_proxy_new (self->notifier, self->editor, self->input, self->debugger, config);
  self->calibrator = tw_calibrator_new (self->notifier, self->editor, self->loader, self->session);
  self->view = tw_view_state_new (self->notifier, self->editor, self->session);
  self->training = tw_training_proxy_new (self->notifier, self->editor, self->loader, self->session);
  self->options =
      tw_feature_map_options_new (self->notifier, self->editor, self->loader, self->input, self->session, self->view);
  self->stepper = tw_step_controller_new (self->editor, self->session, self->view, self->training);
  self->diagram_editor = tw_diagram_editor_new (self->notifier, self->editor, self->session, self->view);
  self->lesson = tw_lesson_player_new (self->notifier, self->editor, self->loader, self->input, self->debugger,
                                       self->session, self->view, self->training, self->options);
  g_signal_connect_object (self->notifier, "changed", G_CALLBACK (on_changed), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (self->notifier, "message", G_CALLBACK (on_message), self, G_CONNECT_SWAPPED);
  tw_editor_show_model (self->editor, empty, NULL);
  return self;
}

TwEditor *
tw_workspace_get_editor (const TwWorkspace *self)
{
  return self->editor;
}

TwDatasetLoader *
tw_workspace_get_dataset_loader (const TwWorkspace *self)
{
  return self->loader;
}

TwInputSample *
tw_workspace_get_input_sample (const TwWorkspace *self)
{
  return self->input;
}

TwDebugger *
tw_workspace_get_debugger (const TwWorkspace *self)
{
  return self->debugger;
}

TwSessionProxy *
tw_workspace_get_session_proxy (const TwWorkspace *self)
{
  return self->session;
}

TwCalibrator *
tw_workspace_get_calibrator (const TwWorkspace *self)
{
  return self->calibrator;
}

TwViewState *
tw_workspace_get_view_state (const TwWorkspace *self)
{
  return self->view;
}

TwTrainingProxy *
tw_workspace_get_training_proxy (const TwWorkspace *self)
{
  return self->training;
}

TwFeatureMapOptions *
tw_workspace_get_feature_map_options (const TwWorkspace *self)
{
  return self->options;
}

TwStepController *
tw_workspace_get_step_controller (const TwWorkspace *self)
{
  return self->stepper;
}

TwDiagramEditor *
tw_workspace_get_diagram_editor (const TwWorkspace *self)
{
  return self->diagram_editor;
}

TwLessonPlayer *
tw_workspace_get_lesson_player (const TwWorkspace *self)
{
  return self->lesson;
}

GCancellable *
tw_workspace_get_cancellable (const TwWorkspace *self)
{
  return tw_notifier_get_cancellable (self->notifier);
}

void
tw_workspace_emit_change (TwWorkspace *self, TwChange change)
{
  tw_notifier_emit_change (self->notifier, change);
}

void
tw_workspace_show_message (TwWorkspace *self, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  tw_notifier_show_message (self->notifier, "%s", text);
}

void
tw_workspace_report_error (TwWorkspace *self, const GError *error)
{
  tw_notifier_report_error (self->notifier, error);
}

/* The getters stay valid until finalization, because widgets outlive the window's dispose. */
static void
tw_workspace_dispose (GObject *object)
{
  TwWorkspace *const self = TW_WORKSPACE (object);

  g_cancellable_cancel (tw_notifier_get_cancellable (self->notifier));
  g_object_run_dispose (G_OBJECT (self->loader));
  g_object_run_dispose (G_OBJECT (self->calibrator));
  g_object_run_dispose (G_OBJECT (self->session));
  G_OBJECT_CLASS (tw_workspace_parent_class)->dispose (object);
}

static void
tw_workspace_finalize (GObject *object)
{
  TwWorkspace *const self = TW_WORKSPACE (object);

  g_object_unref (self->lesson);
  g_object_unref (self->diagram_editor);
  g_object_unref (self->stepper);
  g_object_unref (self->options);
  g_object_unref (self->training);
  g_object_unref (self->view);
  g_object_unref (self->calibrator);
  g_object_unref (self->session);
  g_object_unref (self->debugger);
  g_object_unref (self->input);
  g_object_unref (self->loader);
  g_object_unref (self->editor);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_workspace_parent_class)->finalize (object);
}

static void
tw_workspace_class_init (TwWorkspaceClass *klass)
{
  G_OBJECT_CLASS (klass)->dispose = tw_workspace_dispose;
  G_OBJECT_CLASS (klass)->finalize = tw_workspace_finalize;
  signals[SIGNAL_CHANGED] =
      g_signal_new ("changed", TW_TYPE_WORKSPACE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_UINT);
  signals[SIGNAL_MESSAGE] = g_signal_new ("message", TW_TYPE_WORKSPACE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                          G_TYPE_NONE, 2, G_TYPE_STRING, G_TYPE_BOOLEAN);
}

static void
tw_workspace_init (TwWorkspace *self)
{
}
