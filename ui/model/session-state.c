/* TwSessionProxy's commands that replace variables: training, replay and restoration. */
#include "ui/model/session-proxy-private.h"

void
tw_session_proxy_set_training_mode (TwSessionProxy *self, TwTrainingMode mode)
{
  if (mode == self->training_mode)
    return;
  self->training_mode = mode;
  g_object_notify (G_OBJECT (self), "training-mode");
}

void
tw_session_proxy_start_training (TwSessionProxy *self, const TwTrainingOptions *options, int64_t epoch_count)
{
  tw_worker_start_training (self->worker, options, epoch_count);
  tw_session_proxy_set_training_mode (self, TW_TRAINING_RUNNING);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_TRAINING);
}

void
tw_session_proxy_pause_training (TwSessionProxy *self)
{
  if (self->training_mode != TW_TRAINING_RUNNING)
    return;
  tw_worker_pause_training (self->worker);
  tw_session_proxy_set_training_mode (self, TW_TRAINING_PAUSED);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_TRAINING);
}

void
tw_session_proxy_replay_step (TwSessionProxy *self, const TwTrainingOptions *options, int64_t step, int position,
                              bool forward_only)
{
  tw_worker_replay_step (self->worker, options, step, position, forward_only);
  self->target_position = position;
  tw_session_proxy_set_training_mode (self, TW_TRAINING_REPLAYING);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_TRAINING);
}

void
tw_session_proxy_mark_weights_replaced (TwSessionProxy *self)
{
  tw_session_proxy_start_automatic_run (self);
  tw_session_proxy_set_training_mode (self, TW_TRAINING_PAUSED);
  tw_editor_mark_variables_changed (self->editor);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_TRAINING);
}

void
tw_session_proxy_restore_state_async (TwSessionProxy *self, const TwRestoreRequest *request,
                                      GAsyncReadyCallback callback, gpointer data)
{
  g_autoptr (TwDebugConfig) config = tw_debug_config_copy (tw_debugger_get_config (self->debugger));

  /* The requested position may lie beyond a break condition. */
  config->breaks_on_non_finite = false;
  config->threshold = 0;
  g_ptr_array_set_size (config->breakpoints, 0);
  self->target_position = TW_POSITION_END;
  self->is_user_initiated = self->follows_run = false;
  tw_worker_set_probes (self->worker, config);
  tw_worker_restore_state_async (self->worker, request, callback, data);
}

bool
tw_session_proxy_has_saved_variables (const TwSessionProxy *self)
{
  return self->has_saved_set && self->saved_set_version == tw_editor_get_variables_version (self->editor);
}

void
tw_session_proxy_mark_variables_saved (TwSessionProxy *self)
{
  self->has_saved_set = true;
  self->saved_set_version = tw_editor_get_variables_version (self->editor);
}

void
tw_session_proxy_drop_stale_saved_variables (TwSessionProxy *self)
{
  self->has_saved_set = tw_session_proxy_has_saved_variables (self);
}

void
tw_session_proxy_discard_variable_changes (TwSessionProxy *self)
{
  if (self->has_saved_set)
    tw_editor_revert_variables_version (self->editor, self->saved_set_version);
}

void
tw_session_proxy_restore_saved_variables (TwSessionProxy *self)
{
  self->has_saved_set = false;
  tw_editor_rebuild_graph (self->editor);
  tw_worker_restore_saved_variables (self->worker, tw_editor_get_lowering (self->editor));
  tw_session_proxy_start_automatic_run (self);
}
