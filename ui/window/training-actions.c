/* Training actions. */
#include "ui/widgets/action-table.h"

static bool
is_running (const TwWorkspace *workspace)
{
  return tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (workspace)) == TW_TRAINING_RUNNING;
}

static bool
is_stepping_through (const TwWorkspace *workspace)
{
  return tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (workspace)) == TW_TRAINING_REPLAYING;
}

/* Disabled while the document's dataset is loading, so that training never starts on the fallback dataset. */
static bool
can_train (const TwWorkspace *workspace)
{
  if ((tw_dataset_loader_is_loading_document_source (tw_workspace_get_dataset_loader (workspace))
       || tw_calibrator_is_running (tw_workspace_get_calibrator (workspace)))
      && tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (workspace)) == TW_TRAINING_PAUSED)
    return false;
  return tw_view_state_get_selected_variable (tw_workspace_get_view_state (workspace)) != NULL
         || g_hash_table_size (tw_editor_get_lowering (tw_workspace_get_editor (workspace))->frozen) > 0;
}

/* Training on the fallback dataset would corrupt the weights. */
static bool
check_dataset (TwWorkspace *workspace)
{
  const TwLowering *const lowering = tw_editor_get_lowering (tw_workspace_get_editor (workspace));

  if (!tw_dataset_loader_is_dataset_missing (tw_workspace_get_dataset_loader (workspace))
      || tw_task_has_fixed_feeds (lowering))
    return true;
  /* No dataset would help a network that cannot be trained, and the worker reports why. */
  if (lowering->signature.class_count == 0
      && !tw_task_check (lowering, tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (workspace)), NULL))
    return true;
  if (!tw_document_has_source (tw_editor_get_document (tw_workspace_get_editor (workspace))))
    tw_workspace_show_message (
        workspace, _ ("This network’s input does not match the bundled digits. Press Data… to choose a dataset."));
  else
    tw_workspace_show_message (
        workspace, _ ("The document’s data, “%s”, is not open. Press Data… to find it again, or to choose other data."),
        tw_dataset_loader_get_source (tw_workspace_get_dataset_loader (workspace)));
  tw_workspace_emit_change (workspace, TW_CHANGE_TRAINING); /* resets the toggle button */
  return false;
}

static void
set_training (TwWorkspace *workspace, bool running)
{
  if (!running || check_dataset (workspace))
    tw_training_proxy_set_running (tw_workspace_get_training_proxy (workspace), running);
}

static void
set_stepping_through (TwWorkspace *workspace, bool enabled)
{
  if (!enabled || check_dataset (workspace))
    tw_training_proxy_set_replaying (tw_workspace_get_training_proxy (workspace), enabled);
}

static void
train_from_scratch (TwWorkspace *workspace)
{
  if (!check_dataset (workspace))
    return;
  tw_training_proxy_reset_weights (tw_workspace_get_training_proxy (workspace));
  tw_training_proxy_set_running (tw_workspace_get_training_proxy (workspace), true);
}

static void
reset_weights (TwWorkspace *workspace)
{
  tw_training_proxy_reset_weights (tw_workspace_get_training_proxy (workspace));
}

static void
rotate_weight_history (TwWorkspace *workspace)
{
  tw_training_proxy_rotate_weight_history (tw_workspace_get_training_proxy (workspace));
}

static bool
has_weight_history (const TwWorkspace *workspace)
{
  return tw_training_proxy_has_weight_history (tw_workspace_get_training_proxy (workspace));
}

const TwAction tw_training_actions[] = {
  { "train", "<Control>t", .set_checked = set_training, .is_checked = is_running, .is_enabled = can_train },
  { "train-afresh", "<Control><Shift>t", train_from_scratch, .is_enabled = can_train },
  { "walk", "<Alt>t", .set_checked = set_stepping_through, .is_checked = is_stepping_through, .is_enabled = can_train },
  { "reset-weights", NULL, reset_weights, .is_enabled = can_train },
  { "undo-reset", NULL, rotate_weight_history, .is_enabled = has_weight_history },
  {},
};
