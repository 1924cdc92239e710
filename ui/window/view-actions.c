/* Actions that change the view, but not the document. */
#include "ui/preferences/settings.h"
#include "ui/widgets/action-table.h"
#include "ui/window/main-window.h"

constexpr double ZOOM_STEP = 1.25;

static TwCanvas *
get_canvas (GtkWindow *window)
{
  return tw_main_window_get_canvas (TW_MAIN_WINDOW (window));
}

static void
zoom_in (GtkWindow *window, TwWorkspace *workspace)
{
  tw_canvas_zoom (get_canvas (window), ZOOM_STEP);
}

static void
zoom_out (GtkWindow *window, TwWorkspace *workspace)
{
  tw_canvas_zoom (get_canvas (window), 1 / ZOOM_STEP);
}

static void
zoom_to_fit (GtkWindow *window, TwWorkspace *workspace)
{
  tw_canvas_zoom_to_fit (get_canvas (window));
}

static void
enter_scope (TwWorkspace *workspace)
{
  tw_view_state_enter_scope (tw_workspace_get_view_state (workspace),
                             tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->path);
}

static bool
can_enter_scope (const TwWorkspace *workspace)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));

  return diagram_node != NULL && diagram_node->can_open;
}

/* Unpins the element, or else leaves the scope, or else clears the selection. */
static void
go_up (TwWorkspace *workspace)
{
  if (tw_view_state_get_pinned_element (tw_workspace_get_view_state (workspace)).output.node != NULL)
    tw_view_state_pin_element (tw_workspace_get_view_state (workspace), (TwElementRef) {});
  else if (tw_view_state_get_diagram (tw_workspace_get_view_state (workspace))->scope[0] != '\0')
    tw_view_state_leave_scope (tw_workspace_get_view_state (workspace));
  else
    tw_view_state_select_paths (tw_workspace_get_view_state (workspace), NULL);
}

static void
scale_by_channel (TwWorkspace *workspace, bool checked)
{
  tw_view_state_set_scaling (tw_workspace_get_view_state (workspace),
                             checked ? TW_COLOR_SCALE_CHANNEL : TW_COLOR_SCALE_BLOCK);
}

static bool
is_scaled_by_channel (const TwWorkspace *workspace)
{
  return tw_view_state_get_scaling (tw_workspace_get_view_state (workspace)) == TW_COLOR_SCALE_CHANNEL;
}

static void
scale_by_block (TwWorkspace *workspace, bool checked)
{
  tw_view_state_set_scaling (tw_workspace_get_view_state (workspace), TW_COLOR_SCALE_BLOCK);
}

static bool
is_scaled_by_block (const TwWorkspace *workspace)
{
  return tw_view_state_get_scaling (tw_workspace_get_view_state (workspace)) == TW_COLOR_SCALE_BLOCK;
}

static void
scale_globally (TwWorkspace *workspace, bool checked)
{
  tw_view_state_set_scaling (tw_workspace_get_view_state (workspace),
                             checked ? TW_COLOR_SCALE_GLOBAL : TW_COLOR_SCALE_BLOCK);
}

static bool
is_scaled_globally (const TwWorkspace *workspace)
{
  return tw_view_state_get_scaling (tw_workspace_get_view_state (workspace)) == TW_COLOR_SCALE_GLOBAL;
}

static bool
are_scales_locked (const TwWorkspace *workspace)
{
  return tw_view_state_get_scales_locked (tw_workspace_get_view_state (workspace));
}

static bool
can_lock_scales (const TwWorkspace *workspace)
{
  return !is_scaled_by_channel (workspace);
}

static void
set_dark (TwWorkspace *workspace, bool dark)
{
  g_settings_set_string (tw_settings_get (), "style", dark ? "dark" : "light");
}

static bool
is_dark (const TwWorkspace *workspace)
{
  return adw_style_manager_get_dark (adw_style_manager_get_default ());
}

static void
set_scales_locked (TwWorkspace *workspace, bool checked)
{
  tw_view_state_set_scales_locked (tw_workspace_get_view_state (workspace), checked);
}

const TwAction tw_view_actions[] = {
  { "zoom-in", "<Control>plus|<Control>equal", .activate_with_window = zoom_in },
  { "zoom-out", "<Control>minus", .activate_with_window = zoom_out },
  { "fit", "Home|<Control>0", .activate_with_window = zoom_to_fit },
  { "enter", "Return", enter_scope, .is_enabled = can_enter_scope },
  { "go-up", "Escape", go_up },
  { "scale-by-channel", NULL, .set_checked = scale_by_channel, .is_checked = is_scaled_by_channel },
  { "scale-by-block", NULL, .set_checked = scale_by_block, .is_checked = is_scaled_by_block },
  { "scale-globally", NULL, .set_checked = scale_globally, .is_checked = is_scaled_globally },
  { "lock-scales", NULL, .set_checked = set_scales_locked, .is_checked = are_scales_locked,
    .is_enabled = can_lock_scales },
  { "dark", NULL, .set_checked = set_dark, .is_checked = is_dark },
  {},
};
