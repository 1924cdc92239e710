/* Actions for stepping, running and managing the session. */
#include "engine/graph/variables.h"
#include "ui/widgets/action-table.h"
#include "ui/window/main-window.h"

static void
restart_run (TwWorkspace *workspace)
{
  tw_session_proxy_seek (tw_workspace_get_session_proxy (workspace), 0);
}

static bool
has_started (const TwWorkspace *workspace)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_last_snapshot (tw_workspace_get_session_proxy (workspace));

  return snapshot != NULL && (snapshot->position > 0 || snapshot->is_busy);
}

static bool
has_items (const TwWorkspace *workspace)
{
  return tw_editor_get_document (tw_workspace_get_editor (workspace))->items->len > 0;
}

static bool
is_run_in_progress (const TwWorkspace *workspace)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace));

  return snapshot != NULL && (snapshot->is_busy || snapshot->status == TW_RUN_BLOCKED || snapshot->n_waiting > 0);
}

static void
run_selected (TwWorkspace *workspace)
{
  const TwOutput output = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->output;

  tw_session_proxy_run_fetch (tw_workspace_get_session_proxy (workspace), tw_node_output (output.node, TW_EFFECT));
}

static bool
can_run_selected (const TwWorkspace *workspace)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));

  return diagram_node != NULL && diagram_node->output.node != NULL;
}

static void
edit_feed (GtkWindow *window, TwWorkspace *workspace)
{
  tw_main_window_focus_feed (TW_MAIN_WINDOW (window));
}

static bool
can_feed_selected (const TwWorkspace *workspace)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));

  return tw_view_state_get_selection (tw_workspace_get_view_state (workspace))->len == 1 && diagram_node != NULL
         && diagram_node->kind == TW_DIAGRAM_NODE_ITEM && diagram_node->preview != TW_PREVIEW_QUEUE
         && tw_item_has_output (diagram_node->item);
}

static GObject *
get_session_proxy (const TwWorkspace *workspace)
{
  return G_OBJECT (tw_workspace_get_session_proxy (workspace));
}

static bool
has_user_defined_variables (const TwWorkspace *workspace)
{
  const TwLowering *const lowering = tw_editor_get_lowering (tw_workspace_get_editor (workspace));
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (lowering->graph, false);
  guint owned_count = 0;

  for (guint i = 0; i < variables->len; i++)
    owned_count +=
        tw_lowering_get_owner (lowering, variables->pdata[i]) != NULL; /* excludes variables added for training */
  return owned_count > lowering->weights->len;
}

static bool
has_runners (const TwWorkspace *workspace)
{
  return tw_editor_get_lowering (tw_workspace_get_editor (workspace))->runners->len > 0;
}

static bool
are_runners_running (const TwWorkspace *workspace)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace));

  return snapshot != NULL && snapshot->n_runners > 0;
}

static bool
is_session_open (const TwWorkspace *workspace)
{
  return tw_session_proxy_get_last_snapshot (tw_workspace_get_session_proxy (workspace)) == NULL
         || !tw_session_proxy_get_last_snapshot (tw_workspace_get_session_proxy (workspace))->closed;
}

/* While stepping through a training step, this moves within its batch. */
static void
move_sample (TwWorkspace *workspace, int delta)
{
  const TwSnapshot *const snapshot =
      tw_training_proxy_get_replay_snapshot (tw_workspace_get_training_proxy (workspace));
  const int64_t batch_size =
      snapshot != NULL && snapshot->training.labels != NULL ? snapshot->training.labels->size : 0;

  if (batch_size > 0)
    tw_view_state_set_batch_sample (
        tw_workspace_get_view_state (workspace),
        (tw_view_state_get_diagram (tw_workspace_get_view_state (workspace))->sample + delta + batch_size)
            % batch_size);
  else
    tw_input_sample_step_sample (tw_workspace_get_input_sample (workspace), delta);
}

static void
show_previous_sample (TwWorkspace *workspace)
{
  move_sample (workspace, -1);
}

static void
show_next_sample (TwWorkspace *workspace)
{
  move_sample (workspace, 1);
}

static void
step_back (TwWorkspace *workspace)
{
  tw_step_controller_step_back (tw_workspace_get_step_controller (workspace));
}

static void
step (TwWorkspace *workspace)
{
  tw_step_controller_step (tw_workspace_get_step_controller (workspace));
}

static void
step_into (TwWorkspace *workspace)
{
  tw_step_controller_step_into (tw_workspace_get_step_controller (workspace));
}

static void
run (TwWorkspace *workspace)
{
  tw_step_controller_run (tw_workspace_get_step_controller (workspace));
}

static void
cancel_runs (TwWorkspace *workspace)
{
  tw_session_proxy_cancel_runs (tw_workspace_get_session_proxy (workspace));
}

static void
initialize_variables (TwWorkspace *workspace)
{
  tw_session_proxy_initialize_variables (tw_workspace_get_session_proxy (workspace));
}

static void
set_queue_runners_active (TwWorkspace *workspace, bool checked)
{
  tw_session_proxy_set_queue_runners_active (tw_workspace_get_session_proxy (workspace), checked);
}

static void
close_session (TwWorkspace *workspace)
{
  tw_session_proxy_close (tw_workspace_get_session_proxy (workspace));
}

static void
reset_session (TwWorkspace *workspace)
{
  tw_session_proxy_reset (tw_workspace_get_session_proxy (workspace));
}

const TwAction tw_session_actions[] = {
  { "restart", "<Shift>F5", restart_run, .is_enabled = has_started },
  { "step-back", "F6|comma", step_back, .is_enabled = has_started },
  { "step", "F8|period", step, .is_enabled = has_items },
  { "step-into", "F7|slash", step_into, .is_enabled = has_items },
  { "run", "F5", run, .is_enabled = has_items },
  { "run-selected", "<Control>Return", run_selected, .is_enabled = can_run_selected },
  { "edit-feed", NULL, .activate_with_window = edit_feed, .is_enabled = can_feed_selected },
  { "cancel-run", "<Control>period", cancel_runs, .is_enabled = is_run_in_progress },
  { "live", "<Control>l", .get_object = get_session_proxy, .property = "live" },
  { "soft-placement", NULL, .get_object = get_session_proxy, .property = "soft-placement" },
  { "initialize", "<Control>i", initialize_variables, .is_enabled = has_user_defined_variables },
  { "queue-runners", NULL, .set_checked = set_queue_runners_active, .is_checked = are_runners_running,
    .is_enabled = has_runners },
  { "close-session", NULL, close_session, .is_enabled = is_session_open },
  { "reset-session", "<Control><Shift>r", reset_session },
  { "previous-sample", "<Alt>Left|bracketleft", show_previous_sample },
  { "next-sample", "<Alt>Right|bracketright", show_next_sample },
  {},
};
