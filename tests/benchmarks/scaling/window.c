/* Scaling benchmarks in the main window. Each measurement lasts until the worker is idle and the window is painted. */
#include "engine/editing/edit.h"
#include "tests/benchmarks/scaling/scaling.h"
#include "tests/ui/driver.h"
#include "ui/model/workspace.h"

static void
end_measurement_when_idle (Driver *driver, const char *label)
{
  wait_until_idle (driver);
  end_measurement (label);
}

static void
benchmark_action (Driver *driver, const char *action, const char *label)
{
  g_assert_true (g_action_group_get_action_enabled (G_ACTION_GROUP (driver->window), action));
  begin_measurement ();
  g_action_group_activate_action (G_ACTION_GROUP (driver->window), action, NULL);
  end_measurement_when_idle (driver, label);
}

static void
benchmark_action_on_all_nodes (Driver *driver, const char *action)
{
  const TwDocument *const before = tw_editor_get_document (tw_workspace_get_editor (driver->workspace));
  g_autofree char *label = g_strconcat (action, " all", NULL);

  tw_diagram_editor_select_all (tw_workspace_get_diagram_editor (driver->workspace));
  wait_until_idle (driver);
  benchmark_action (driver, action, label);
  if (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)) != before)
    tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  wait_until_idle (driver);
}

static void
benchmark_edits (Driver *driver)
{
  begin_measurement ();
  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES ("pool"));
  tw_diagram_editor_add_node (tw_workspace_get_diagram_editor (driver->workspace), &(TwAddRequest) { "activation" });
  end_measurement_when_idle (driver, "add a layer");
  benchmark_action (driver, "undo", "undo");
  benchmark_action (driver, "select-all", "select all");
  begin_measurement ();
  tw_diagram_editor_move_selected (tw_workspace_get_diagram_editor (driver->workspace), (TwPoint) { 10, 10 });
  end_measurement_when_idle (driver, "move all");
  for (const char *const *action = TW_NAMES ("lay-out", "duplicate", "bypass", "fetch", "disconnect", "dissolve");
       *action != NULL; action++)
    benchmark_action_on_all_nodes (driver, *action);

  tw_diagram_editor_select_all (tw_workspace_get_diagram_editor (driver->workspace));
  benchmark_action (driver, "group", "group all");
  benchmark_action (driver, "ungroup", "ungroup");
}

static void
benchmark_window (TwModel *model)
{
  g_autoptr (Driver) driver = driver_open (NULL);

  begin_measurement ();
  tw_editor_show_model (tw_workspace_get_editor (driver->workspace), model, NULL);
  tw_session_proxy_initialize_variables (tw_workspace_get_session_proxy (driver->workspace));
  end_measurement_when_idle (driver, "show and run");
  g_assert_cmpint (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace))->status, ==,
                   TW_RUN_DONE);
  benchmark_action (driver, "step-back", "step back");
  benchmark_action (driver, "fit", "fit into view");

  begin_measurement ();
  tw_main_window_show_pane (driver->window, "why");
  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES ("scores"));
  tw_view_state_pin_element (tw_workspace_get_view_state (driver->workspace),
                             (TwElementRef) { get_diagram_node (driver, "scores")->output, 3 });
  end_measurement_when_idle (driver, "explain an element");
  benchmark_edits (driver);

  tw_main_window_show_pane (driver->window, "gradients");
  benchmark_action (driver, "walk", "begin a training step");
  benchmark_action (driver, "run", "walk to its end");
  tw_model_free (model);
}

void
benchmark_deep_window (int item_count)
{
  benchmark_window (make_deep_network (item_count));
}

void
benchmark_wide_window (int item_count)
{
  benchmark_window (make_wide_network (item_count));
}

/* As with key repeat, the main loop does not run between the operations. */
void
benchmark_undo (int depth)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  TwWorkspace *const workspace = driver->workspace;
  const TwId conv1 = get_diagram_node (driver, "conv1")->item->id;

  begin_measurement ();
  for (int i = 0; i < depth; i++)
    {
      g_autoptr (json_t) filters = json_integer (1 + i % 16);

      tw_editor_apply_edit (tw_workspace_get_editor (workspace), "Change", NULL,
                            tw_edit_set_attr (tw_editor_get_document (tw_workspace_get_editor (workspace)), conv1,
                                              "filters", filters, NULL),
                            NULL);
    }
  end_measurement_when_idle (driver, "edit");
  begin_measurement ();
  for (int i = 0; i < depth; i++)
    tw_editor_undo (tw_workspace_get_editor (workspace));
  end_measurement_when_idle (driver, "undo all");
  begin_measurement ();
  for (int i = 0; i < depth; i++)
    tw_editor_redo (tw_workspace_get_editor (workspace));
  end_measurement_when_idle (driver, "redo all");
}
