/* Updates the window when a break condition has stopped the run. */
#include "ui/debugger/debug.h"
#include "ui/widgets/workspace-window.h"

#define STATE_KEY "tw-stops"

typedef struct
{
  char *last_node_name; /* the node of the last reported break, or NULL */
  bool has_run;         /* the document has run before, so the user may be in the middle of an edit */
  bool is_notifying;
} BreakNotificationState;

static void
break_notification_state_free (gpointer state)
{
  g_free (((BreakNotificationState *) state)->last_node_name);
  g_free (state);
}

/* Returns the layer's path for the op that produces the layer's result, and the op's own path for its other ops. */
static const char *
find_path (const TwWorkspace *workspace, const TwNode *node)
{
  const TwLoweredItem *const owner =
      tw_lowering_get_owner (tw_editor_get_lowering (tw_workspace_get_editor (workspace)), node);
  const TwDiagramNode *const diagram_node =
      tw_diagram_find_by_graph_node (tw_view_state_get_diagram (tw_workspace_get_view_state (workspace)), node);

  if (diagram_node != NULL && (owner == NULL || diagram_node->kind == TW_DIAGRAM_NODE_OP))
    return diagram_node->path;
  if (owner == NULL)
    return NULL;
  return owner->result.node == node ? owner->item->name : node->name;
}

static void
show_break_message (TwWorkspace *workspace, const TwDebugState *debug_state, const char *name)
{
  const long long count = debug_state->break_event.count;

  if (debug_state->break_event.reason == TW_BREAK_NAN)
    tw_workspace_show_message (workspace,
                               g_dngettext (GETTEXT_PACKAGE, "Stopped at %s, which produced %lld NaN value.",
                                            "Stopped at %s, which produced %lld NaN values.", count),
                               name, count);
  else if (debug_state->break_event.reason == TW_BREAK_INFINITY)
    tw_workspace_show_message (workspace,
                               g_dngettext (GETTEXT_PACKAGE, "Stopped at %s, which produced %lld infinite value.",
                                            "Stopped at %s, which produced %lld infinite values.", count),
                               name, count);
  else
    tw_workspace_show_message (workspace,
                               g_dngettext (GETTEXT_PACKAGE, "Stopped at %s, which produced %lld value beyond ±%s.",
                                            "Stopped at %s, which produced %lld values beyond ±%s.", count),
                               name, count, tw_format_number (debug_state->debug_config->threshold, 6).text);
}

/* An automatic run must not change the selection (may_select is false), because the user may be editing the selected
 * node. */
static void
report_break (GtkWindow *window, const TwDebugState *debug_state, bool may_select)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  const TwBreakEvent *const event = &debug_state->break_event;
  const TwDiagramNode *const diagram_node = tw_diagram_find_by_graph_node (
      tw_view_state_get_diagram (tw_workspace_get_view_state (workspace)), event->output.node);
  g_autofree char *path = g_strdup (event->reason == TW_BREAK_BREAKPOINT && diagram_node != NULL
                                        ? diagram_node->path
                                        : find_path (workspace, event->output.node));

  if (may_select && path != NULL)
    {
      tw_session_proxy_set_follows_run (tw_workspace_get_session_proxy (workspace), false);
      tw_view_state_reveal_node (tw_workspace_get_view_state (workspace), path);
    }
  if (event->reason == TW_BREAK_BREAKPOINT)
    {
      tw_workspace_show_message (workspace, _ ("Stopped at the breakpoint before %s."),
                                 path != NULL ? path : event->output.node->name);
      return;
    }
  tw_view_state_pin_element (tw_workspace_get_view_state (workspace), (TwElementRef) { event->output, event->index });
  tw_workspace_window_show_pane (window, "why");
  show_break_message (workspace, debug_state, path != NULL ? path : event->output.node->name);
}

/* Divergence during training is handled by the Training pane, which stays visible and may still restore the weights. */
static bool
should_defer_break (const TwSnapshot *snapshot)
{
  const TwBreakReason reason = snapshot->debug_state->break_event.reason;

  return snapshot->training.mode == TW_TRAINING_RUNNING && (reason == TW_BREAK_NAN || reason == TW_BREAK_INFINITY);
}

static void
on_changed (GtkWindow *window, TwChange change)
{
  const TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  BreakNotificationState *const state = g_object_get_data (G_OBJECT (window), STATE_KEY);

  if (change & TW_CHANGE_OPENED)
    {
      g_clear_pointer (&state->last_node_name, g_free);
      state->has_run = false;
    }
  if (!(change & TW_CHANGE_VALUES) || state->is_notifying
      || !tw_session_proxy_is_settled (tw_workspace_get_session_proxy (workspace))
      || should_defer_break (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace))))
    return;

  g_autoptr (TwSnapshot) snapshot =
      tw_snapshot_ref (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace)));
  const TwBreakEvent *const event = &snapshot->debug_state->break_event;
  g_autofree char *previous_node_name = state->last_node_name;
  const bool is_user_initiated = tw_session_proxy_is_user_initiated (tw_workspace_get_session_proxy (workspace));
  const bool is_first = !state->has_run;

  state->last_node_name = event->reason != TW_BREAK_NONE ? g_strdup (event->output.node->name) : NULL;
  state->has_run = true;
  if (state->last_node_name == NULL
      || (!is_user_initiated && g_strcmp0 (previous_node_name, state->last_node_name) == 0))
    return;
  state->is_notifying = true;
  report_break (window, snapshot->debug_state, is_user_initiated || is_first);
  state->is_notifying = false;
}

void
tw_break_handler_attach (GtkWindow *window)
{
  g_object_set_data_full (G_OBJECT (window), STATE_KEY, g_new0 (BreakNotificationState, 1),
                          break_notification_state_free);
  g_signal_connect_object (tw_workspace_window_get_workspace (window), "changed", G_CALLBACK (on_changed), window,
                           G_CONNECT_SWAPPED | G_CONNECT_AFTER);
}
