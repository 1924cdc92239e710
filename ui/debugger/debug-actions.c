/* Actions for breakpoints and break conditions, and for showing an op's source code. */
#include "ui/debugger/debug.h"
#include "ui/debugger/op-reference-window.h"
#include "ui/debugger/value-dialog.h"

#include <math.h>

static bool
has_built_node (const TwWorkspace *workspace)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));

  return diagram_node != NULL && diagram_node->output.node != NULL && diagram_node->kind != TW_DIAGRAM_NODE_EXTERNAL;
}

/* A fed node has no step to break before. */
static bool
can_break (const TwWorkspace *workspace)
{
  return has_built_node (workspace) && !tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->is_fed;
}

static bool
has_breakpoint (const TwWorkspace *workspace)
{
  return has_built_node (workspace)
         && tw_debug_config_has_breakpoint_in (
             tw_debugger_get_config (tw_workspace_get_debugger (workspace)),
             tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->path);
}

static void
set_breakpoint (TwWorkspace *workspace, bool checked)
{
  TwDebugConfig *debug_config = tw_debug_config_copy (tw_debugger_get_config (tw_workspace_get_debugger (workspace)));

  tw_debug_config_toggle_breakpoint (debug_config,
                                     tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->path);
  tw_debugger_set_break_conditions (tw_workspace_get_debugger (workspace), debug_config);
}

static bool
has_breakpoints (const TwWorkspace *workspace)
{
  return tw_debugger_get_config (tw_workspace_get_debugger (workspace))->breakpoints->len > 0;
}

static void
remove_breakpoints (TwWorkspace *workspace)
{
  TwDebugConfig *debug_config = tw_debug_config_copy (tw_debugger_get_config (tw_workspace_get_debugger (workspace)));

  g_ptr_array_set_size (debug_config->breakpoints, 0);
  tw_debugger_set_break_conditions (tw_workspace_get_debugger (workspace), debug_config);
}

/* Returns the index of the step that computes the selected node, or -1. */
static int
find_selected_step (const TwWorkspace *workspace)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace));

  if (snapshot == NULL || !has_built_node (workspace))
    return -1;
  return tw_snapshot_find_step (snapshot,
                                tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->output.node);
}

static bool
can_run_to_selection (const TwWorkspace *workspace)
{
  return find_selected_step (workspace) >= 0;
}

static void
run_to_selection (TwWorkspace *workspace)
{
  tw_session_proxy_seek (tw_workspace_get_session_proxy (workspace), find_selected_step (workspace) + 1);
}

static bool
is_break_on_non_finite_enabled (const TwWorkspace *workspace)
{
  return tw_debugger_get_config (tw_workspace_get_debugger (workspace))->breaks_on_non_finite;
}

static void
set_break_on_non_finite (TwWorkspace *workspace, bool checked)
{
  TwDebugConfig *debug_config = tw_debug_config_copy (tw_debugger_get_config (tw_workspace_get_debugger (workspace)));

  debug_config->breaks_on_non_finite = checked;
  tw_debugger_set_break_conditions (tw_workspace_get_debugger (workspace), debug_config);
}

static void
set_break_conditions (TwWorkspace *workspace, TwDebugConfig *debug_config)
{
  tw_debugger_set_break_conditions (tw_workspace_get_debugger (workspace), debug_config);
}

static bool
apply_threshold (TwDebugConfig *debug_config, const TwWorkspace *workspace, TwElementRef unused, const char *text,
                 GError **error)
{
  char *end = NULL;

  debug_config->threshold = g_ascii_strtod (text, &end);
  return (*end == '\0' && isfinite (debug_config->threshold) && (debug_config->threshold > 0 || end == text))
         || tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Type a number above zero, such as 100 or 2.5e3."));
}

static void
show_threshold_dialog (GtkWindow *window, TwWorkspace *workspace)
{
  const double threshold = tw_debugger_get_config (tw_workspace_get_debugger (workspace))->threshold;
  char text[G_ASCII_DTOSTR_BUF_SIZE] = "";

  if (threshold > 0)
    g_ascii_formatd (text, sizeof text, "%g", threshold);
  tw_value_dialog_show (
      window, workspace,
      &(TwValueDialogOptions) {
          _ ("Stop Past a Threshold"),
          _ ("A run stops at the first node that outputs a value whose magnitude exceeds this. Leave it "
             "empty for no threshold."),
          text, _ ("_Set"), apply_threshold, set_break_conditions });
}

const TwAction tw_debug_actions[] = {
  { "breakpoint", "F9", .set_checked = set_breakpoint, .is_checked = has_breakpoint, .is_enabled = can_break },
  { "remove-breakpoints", "<Shift>F9", remove_breakpoints, .is_enabled = has_breakpoints },
  { "run-to", "F4", run_to_selection, .is_enabled = can_run_to_selection },
  { "stop-on-nan", NULL, .set_checked = set_break_on_non_finite, .is_checked = is_break_on_non_finite_enabled },
  { "threshold", NULL, .activate_with_window = show_threshold_dialog },
  { "show-code", "<Control>u", .activate_with_window = tw_op_reference_window_present },
  {},
};
