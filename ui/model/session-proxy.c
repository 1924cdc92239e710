/* Runs, snapshots and session commands. */
#include "ui/model/session-proxy-private.h"

#include "engine/lowering/cost.h"
#include "engine/training/metrics-file.h"

G_DEFINE_FINAL_TYPE (TwSessionProxy, tw_session_proxy, G_TYPE_OBJECT)

enum
{
  PROP_LIVE = 1,
  PROP_SOFT_PLACEMENT,
  PROP_DEVICE,
  PROP_TRAINING_MODE,
  PROPERTY_COUNT,
};

static GParamSpec *properties[PROPERTY_COUNT];

enum
{
  SIGNAL_POSITION_REACHED,
  SIGNAL_SETTLED,
  SIGNAL_WORKER_EVENT,
  SIGNAL_COUNT,
};

static guint signals[SIGNAL_COUNT];

const TwSnapshot *
tw_session_proxy_get_snapshot (const TwSessionProxy *self)
{
  const TwSnapshot *const snapshot = self->snapshot;

  return snapshot != NULL && snapshot->lowering == tw_editor_get_lowering (self->editor) ? snapshot : NULL;
}

bool
tw_session_proxy_is_settled (const TwSessionProxy *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self);

  return snapshot != NULL && snapshot->serial == tw_worker_get_serial (self->worker) && !snapshot->is_busy;
}

int
tw_session_proxy_get_position (const TwSessionProxy *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self);

  if (snapshot == NULL)
    return 0;
  return tw_session_proxy_is_settled (self) ? snapshot->position : MIN (self->target_position, snapshot->n_steps);
}

static void
on_snapshot (const TwSnapshot *snapshot, gpointer data)
{
  TwSessionProxy *const self = data;
  g_autoptr (TwSnapshot) old = self->snapshot;

  self->snapshot = tw_snapshot_ref (snapshot);
  if (tw_session_proxy_get_snapshot (self) == NULL)
    return;
  tw_notifier_emit_change (self->notifier, TW_CHANGE_VALUES);
  if (!tw_session_proxy_is_settled (self))
    return;
  if (self->follows_run)
    g_signal_emit (self, signals[SIGNAL_POSITION_REACHED], 0, snapshot);
  if (self->is_user_initiated && snapshot->status == TW_RUN_FAILED)
    tw_notifier_report_error (self->notifier, snapshot->error);
  self->is_user_initiated = self->is_user_initiated && snapshot->status == TW_RUN_BLOCKED;
  self->follows_run = false;
  g_signal_emit (self, signals[SIGNAL_SETTLED], 0);
}

static void
on_error (const GError *error, gpointer data)
{
  TwSessionProxy *const self = data;

  tw_notifier_report_error (self->notifier, error);
}

static void
on_worker_event (const TwWorkerEvent *event, gpointer data)
{
  TwSessionProxy *const self = data;

  if (event->kind == TW_WORKER_EVENT_METRICS_ADDED)
    tw_metrics_history_add_event (self->metrics, &event->training_event);
  else if (event->kind == TW_WORKER_EVENT_METRICS_REPLACED)
    {
      tw_metrics_history_free (self->metrics);
      self->metrics = tw_metrics_history_copy (event->metrics);
    }
  g_signal_emit (self, signals[SIGNAL_WORKER_EVENT], 0, event);
}

static void
on_model_replaced (TwSessionProxy *self, const TwModel *model)
{
  g_clear_pointer (&self->metrics, tw_metrics_history_free);
  self->metrics = tw_metrics_history_load (model->attachments, model->variables);
  g_clear_pointer (&self->weight_tracker, tw_weight_tracker_free);
  self->weight_tracker =
      tw_weight_tracker_new (g_hash_table_size (model->variables) > 0 ? tw_editor_get_path (self->editor) : NULL,
                             tw_editor_get_file_stamp (self->editor));
  self->has_saved_set = false;
  self->replayed_step = 0;
  tw_session_proxy_set_training_mode (self, TW_TRAINING_PAUSED);
}

static void
on_debug_config_changed (TwSessionProxy *self)
{
  tw_worker_set_probes (self->worker, tw_debugger_get_config (self->debugger));
}

static void
on_overrides_changed (TwSessionProxy *self)
{
  tw_worker_restart_run (self->worker, self->target_position);
}

TwRunSpec *
tw_session_proxy_create_run_spec (TwSessionProxy *self, TwOutput fetch)
{
  g_autoptr (GError) error = NULL;
  TwRunSpec *run_spec = tw_run_spec_new_for_document (tw_editor_get_lowering (self->editor),
                                                      tw_input_sample_get_feed (self->input), &error);

  if (run_spec == NULL)
    {
      tw_notifier_report_error (self->notifier, error);
      return tw_run_spec_new ();
    }
  if (fetch.node != NULL)
    {
      g_array_set_size (run_spec->fetches, 0);
      tw_run_spec_add_fetch (run_spec, fetch);
    }
  return run_spec;
}

/* An automatic run is forward-only, so it never changes state. */
static void
start_traced_run (TwSessionProxy *self, TwOutput fetch, int position, bool is_user_initiated)
{
  if (is_user_initiated)
    tw_session_proxy_pause_training (self);
  if (self->training_mode == TW_TRAINING_REPLAYING)
    tw_session_proxy_set_training_mode (self, TW_TRAINING_PAUSED);
  self->target_position = position;
  self->is_user_initiated = is_user_initiated;

  g_autoptr (TwRunSpec) run_spec = tw_session_proxy_create_run_spec (self, fetch);
  tw_worker_start_run (self->worker, run_spec, position, !is_user_initiated);
}

void
tw_session_proxy_start_automatic_run (TwSessionProxy *self)
{
  start_traced_run (self, TW_NO_OUTPUT, self->is_live ? TW_POSITION_END : 0, false);
}

/* A run of this many multiply-adds takes seconds, and its weights hundreds of megabytes. */
constexpr double MAX_LIVE_MULTIPLY_ADDS = 1e10;

static void
update_worker (TwSessionProxy *self, TwChange change)
{
  TwEditor *const editor = self->editor;

  if (change & TW_CHANGE_OPENED)
    {
      self->is_live =
          tw_lowering_count_cost (tw_editor_get_lowering (editor), "").multiply_adds < MAX_LIVE_MULTIPLY_ADDS;
      g_object_notify (G_OBJECT (self), "live");
    }
  if (change & TW_CHANGE_GRAPH)
    {
      g_autoptr (GHashTable) variables = tw_editor_steal_pending_variables (editor);

      if (change & TW_CHANGE_OPENED)
        tw_worker_open_document (self->worker, tw_editor_get_lowering (editor), variables, self->metrics);
      else
        tw_worker_update_document (self->worker, tw_editor_get_lowering (editor), variables);
      tw_session_proxy_start_automatic_run (self);
    }
  else if ((change & TW_CHANGE_INPUT) && self->training_mode != TW_TRAINING_PAUSED)
    tw_session_proxy_start_automatic_run (self);
  else if (change & TW_CHANGE_INPUT)
    start_traced_run (self, TW_NO_OUTPUT, self->target_position,
                      false); /* the new image runs to the previous position */
}

static TwChange
handle_change (TwSessionProxy *self, TwChange change)
{
  if (change & TW_CHANGE_GRAPH)
    {
      GHashTable *const variables = tw_editor_get_pending_variables (self->editor);

      tw_weight_tracker_update_lowering (self->weight_tracker, tw_editor_get_lowering (self->editor), variables,
                                         tw_worker_get_variable_versions (self->worker)->current);
      if (variables != NULL)
        tw_editor_end_gesture (self->editor);
    }
  if (!self->is_frozen)
    update_worker (self, change);

  if (change & TW_CHANGE_GRAPH)
    tw_session_proxy_set_training_mode (self, TW_TRAINING_PAUSED);
  else if (tw_session_proxy_is_snapshot_current (self))
    {
      self->replayed_step = self->snapshot->training.step;
      tw_session_proxy_set_training_mode (self, self->snapshot->training.mode);
    }
  return 0;
}

bool
tw_session_proxy_is_snapshot_current (const TwSessionProxy *self)
{
  return tw_session_proxy_get_snapshot (self) != NULL && self->snapshot->serial == tw_worker_get_serial (self->worker);
}

void
tw_session_proxy_set_frozen (TwSessionProxy *self, bool is_frozen)
{
  self->is_frozen = is_frozen;
}

void
tw_session_proxy_set_follows_run (TwSessionProxy *self, bool follows_run)
{
  self->follows_run = follows_run;
}

void
tw_session_proxy_set_target_position (TwSessionProxy *self, int position)
{
  self->target_position = position;
}

void
tw_session_proxy_seek (TwSessionProxy *self, int position)
{
  tw_session_proxy_pause_training (self);
  self->target_position = position;
  self->is_user_initiated = true;
  self->follows_run = position != TW_POSITION_END;
  tw_worker_seek_run (self->worker, position);
}

void
tw_session_proxy_start_run (TwSessionProxy *self, int position)
{
  start_traced_run (self, TW_NO_OUTPUT, position, true);
}

void
tw_session_proxy_run_fetch (TwSessionProxy *self, TwOutput fetch)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self);

  if (snapshot != NULL && snapshot->status == TW_RUN_BLOCKED)
    {
      g_autoptr (TwRunSpec) run_spec = tw_session_proxy_create_run_spec (self, fetch);

      tw_worker_start_background_run (self->worker, run_spec);
    }
  else
    start_traced_run (self, fetch, TW_POSITION_END, true);
}

void
tw_session_proxy_cancel_runs (TwSessionProxy *self)
{
  tw_worker_cancel_runs (self->worker);
}

void
tw_session_proxy_set_live (TwSessionProxy *self, bool is_live)
{
  self->is_live = is_live;
  g_object_notify (G_OBJECT (self), "live");
  if (is_live)
    tw_session_proxy_start_automatic_run (self);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_VALUES);
}

static void
set_placement (TwSessionProxy *self, const TwDevice *device, bool soft)
{
  self->device = device;
  self->soft_placement = soft;
  tw_session_proxy_pause_training (self);
  tw_worker_set_placement (self->worker, device, soft);
  tw_session_proxy_start_automatic_run (self);
  g_object_notify (G_OBJECT (self), "soft-placement");
  tw_notifier_emit_change (self->notifier, TW_CHANGE_DEVICE);
}

void
tw_session_proxy_set_device (TwSessionProxy *self, const TwDevice *device)
{
  set_placement (self, device, self->soft_placement);
}

void
tw_session_proxy_set_soft_placement (TwSessionProxy *self, bool soft)
{
  set_placement (self, self->device, soft);
}

void
tw_session_proxy_initialize_variables (TwSessionProxy *self)
{
  tw_worker_initialize_variables (self->worker);
  tw_session_proxy_start_automatic_run (self);
}

void
tw_session_proxy_set_queue_runners_active (TwSessionProxy *self, bool running)
{
  const GArray *const runners = tw_editor_get_lowering (self->editor)->runners;

  tw_worker_stop_queue_runners (self->worker);
  for (guint i = 0; running && i < runners->len; i++)
    {
      const TwQueueRunnerSpec *const runner = &g_array_index (runners, TwQueueRunnerSpec, i);
      g_autoptr (TwRunSpec) run_spec =
          tw_session_proxy_create_run_spec (self, tw_node_output (runner->node, TW_EFFECT));

      for (int thread = 0; thread < runner->thread_count; thread++)
        tw_worker_start_queue_runner (self->worker, run_spec);
    }
}

void
tw_session_proxy_close (TwSessionProxy *self)
{
  tw_worker_close_session (self->worker);
}

void
tw_session_proxy_reset (TwSessionProxy *self)
{
  tw_worker_reset_session (self->worker);
  tw_session_proxy_start_automatic_run (self);
}

const TwTensor *
tw_session_proxy_find_value (const TwSessionProxy *self, TwOutput output)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self);

  if (snapshot == NULL || output.node == NULL || output.index == TW_EFFECT)
    return NULL;

  const TwTensor *const value = tw_snapshot_get_value (snapshot, output);
  return value != NULL ? value : tw_snapshot_get_variable (snapshot, output.node);
}

TwWorker *
tw_session_proxy_get_worker (const TwSessionProxy *self)
{
  return self->worker;
}

const TwDevice *
tw_session_proxy_get_device (const TwSessionProxy *self)
{
  return self->device;
}

bool
tw_session_proxy_get_soft_placement (const TwSessionProxy *self)
{
  return self->soft_placement;
}

bool
tw_session_proxy_is_live (const TwSessionProxy *self)
{
  return self->is_live;
}

const TwSnapshot *
tw_session_proxy_get_last_snapshot (const TwSessionProxy *self)
{
  return self->snapshot;
}

bool
tw_session_proxy_get_follows_run (const TwSessionProxy *self)
{
  return self->follows_run;
}

bool
tw_session_proxy_is_user_initiated (const TwSessionProxy *self)
{
  return self->is_user_initiated;
}

TwTrainingMode
tw_session_proxy_get_training_mode (const TwSessionProxy *self)
{
  return self->training_mode;
}

int64_t
tw_session_proxy_get_replayed_step (const TwSessionProxy *self)
{
  return self->replayed_step;
}

const TwMetricsHistory *
tw_session_proxy_get_metrics (const TwSessionProxy *self)
{
  return self->metrics;
}

TwWeightTracker *
tw_session_proxy_get_weight_tracker (const TwSessionProxy *self)
{
  return self->weight_tracker;
}

static void
on_propagate (TwSessionProxy *self, TwChange *change)
{
  *change |= handle_change (self, *change);
  if (*change & TW_CHANGE_DEVICE)
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_DEVICE]);
}

static void
tw_session_proxy_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const TwSessionProxy *const self = TW_SESSION_PROXY (object);

  switch (id)
    {
    case PROP_LIVE:
      g_value_set_boolean (value, tw_session_proxy_is_live (self));
      break;
    case PROP_SOFT_PLACEMENT:
      g_value_set_boolean (value, tw_session_proxy_get_soft_placement (self));
      break;
    case PROP_DEVICE:
      g_value_set_pointer (value, (gpointer) tw_session_proxy_get_device (self));
      break;
    case PROP_TRAINING_MODE:
      g_value_set_int (value, (int) tw_session_proxy_get_training_mode (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_session_proxy_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  TwSessionProxy *const self = TW_SESSION_PROXY (object);

  switch (id)
    {
    case PROP_LIVE:
      tw_session_proxy_set_live (self, g_value_get_boolean (value));
      break;
    case PROP_SOFT_PLACEMENT:
      tw_session_proxy_set_soft_placement (self, g_value_get_boolean (value));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_session_proxy_dispose (GObject *object)
{
  TwSessionProxy *const self = TW_SESSION_PROXY (object);

  g_clear_pointer (&self->worker, tw_worker_free);
  g_clear_pointer (&self->snapshot, tw_snapshot_unref);
  G_OBJECT_CLASS (tw_session_proxy_parent_class)->dispose (object);
}

static void
tw_session_proxy_finalize (GObject *object)
{
  TwSessionProxy *const self = TW_SESSION_PROXY (object);

  g_clear_pointer (&self->metrics, tw_metrics_history_free);
  g_clear_pointer (&self->weight_tracker, tw_weight_tracker_free);
  g_object_unref (self->debugger);
  g_object_unref (self->input);
  g_object_unref (self->editor);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_session_proxy_parent_class)->finalize (object);
}

static void
tw_session_proxy_class_init (TwSessionProxyClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = tw_session_proxy_get_property;
  object_class->set_property = tw_session_proxy_set_property;
  object_class->dispose = tw_session_proxy_dispose;
  object_class->finalize = tw_session_proxy_finalize;

  properties[PROP_LIVE] = g_param_spec_boolean ("live", NULL, NULL, FALSE, TW_PARAM_READWRITE);
  properties[PROP_SOFT_PLACEMENT] = g_param_spec_boolean ("soft-placement", NULL, NULL, FALSE, TW_PARAM_READWRITE);
  properties[PROP_DEVICE] = g_param_spec_pointer ("device", NULL, NULL, TW_PARAM_READABLE);
  properties[PROP_TRAINING_MODE] = g_param_spec_int ("training-mode", NULL, NULL, 0, G_MAXINT, 0, TW_PARAM_READABLE);
  g_object_class_install_properties (object_class, PROPERTY_COUNT, properties);

  signals[SIGNAL_POSITION_REACHED] = g_signal_new ("position-reached", TW_TYPE_SESSION_PROXY, G_SIGNAL_RUN_LAST, 0,
                                                   NULL, NULL, NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
  signals[SIGNAL_SETTLED] =
      g_signal_new ("settled", TW_TYPE_SESSION_PROXY, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
  signals[SIGNAL_WORKER_EVENT] = g_signal_new ("worker-event", TW_TYPE_SESSION_PROXY, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                               NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
}

static void
tw_session_proxy_init (TwSessionProxy *self)
{
}

TwSessionProxy *
tw_session_proxy_new (TwNotifier *notifier, TwEditor *editor, TwInputSample *input, TwDebugger *debugger,
                      const TwSessionConfig *config)
{
  TwSessionProxy *self = g_object_new (TW_TYPE_SESSION_PROXY, NULL);

  self->notifier = g_object_ref (notifier);
  self->editor = g_object_ref (editor);
  self->input = g_object_ref (input);
  self->debugger = g_object_ref (debugger);
  self->worker = tw_worker_new (config, &(TwWorkerListener) { on_snapshot, on_error, on_worker_event, self });
  self->is_live = true;
  self->device = tw_device_find (config->device != NULL ? config->device : "", NULL);
  self->soft_placement = config->soft_placement;
  g_signal_connect_object (notifier, "propagate", G_CALLBACK (on_propagate), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (editor, "model-replaced", G_CALLBACK (on_model_replaced), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (debugger, "notify::config", G_CALLBACK (on_debug_config_changed), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (debugger, "overrides-changed", G_CALLBACK (on_overrides_changed), self, G_CONNECT_SWAPPED);
  return self;
}
