/* Window tests of the weight history: trained weights that were replaced by a reset, a shape change or divergence. */
#include "engine/editing/edit.h"
#include "tests/support/scratch.h"
#include "tests/ui/rows.h"
#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <string.h>

#define RESET_MESSAGE                                                                                                  \
  "The trained weights of conv1, conv2 do not fit their new shapes, so these layers have random weights now."
#define DISCARD_PROMPT "Discard Earlier Weights?"

static TwTensor *
ref_kernel (const Driver *driver)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace));

  return tw_tensor_ref (
      tw_snapshot_get_variable (snapshot, tw_graph_find_node (snapshot->lowering->graph, "conv1/kernel")));
}

static bool
has_kernel (const Driver *driver, const TwTensor *expected)
{
  g_autoptr (TwTensor) kernel = ref_kernel (driver);

  return tw_tensor_equal (kernel, expected);
}

static int64_t
count_steps (const Driver *driver)
{
  const TwMetricsSeries *const run = tw_metrics_history_get_current (
      tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (driver->workspace)));

  return run->steps[TW_METRIC_LOSS]->len;
}

static void
train_one_epoch (Driver *driver, const char *button)
{
  tw_training_proxy_set_epoch_count (tw_workspace_get_training_proxy (driver->workspace), 1);
  click_widget (button);
  WAIT_FOR (tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (driver->workspace))
                == TW_TRAINING_PAUSED
            && tw_session_proxy_is_settled (tw_workspace_get_session_proxy (driver->workspace)));
}

static void
restore_previous_weights (Driver *driver)
{
  click_widget ("Old Weights");
  wait_until_idle (driver);
}

static void
test_each_reset_can_be_undone (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  train_one_epoch (driver, "Train");
  train_one_epoch (driver, "Train");

  g_autoptr (TwTensor) first = ref_kernel (driver);
  const int64_t first_steps = count_steps (driver);
  train_one_epoch (driver, "From Scratch");

  g_autoptr (TwTensor) second = ref_kernel (driver);
  tw_training_proxy_reset_weights (tw_workspace_get_training_proxy (driver->workspace));
  wait_until_idle (driver);

  g_autoptr (TwTensor) third = ref_kernel (driver);
  restore_previous_weights (driver);
  g_assert_true (has_kernel (driver, second));
  g_assert_cmpint (count_steps (driver), ==, first_steps / 2);
  restore_previous_weights (driver);
  g_assert_true (has_kernel (driver, first));
  g_assert_cmpint (count_steps (driver), ==, first_steps);
  restore_previous_weights (driver);
  g_assert_true (has_kernel (driver, third));

  start_opening_model (driver->workspace, "toolbox");
  WAIT_FOR (!tw_training_proxy_has_weight_history (tw_workspace_get_training_proxy (driver->workspace)));
}

static void
test_history_survives_shape_change (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (TwTensor) trained = ref_kernel (driver);

  train_one_epoch (driver, "From Scratch");
  type_into_row (driver, "Filters", "4", "Return");
  wait_until_idle (driver);
  g_assert_nonnull (find_widget ("These curves are of earlier training"));
  restore_previous_weights (driver);
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  wait_until_idle (driver);
  g_assert_true (has_kernel (driver, trained));
}

static void
test_optimizer_change_after_divergence (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (TwTensor) original = ref_kernel (driver);

  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (driver->workspace), "rate", json_real (1000));
  train_one_epoch (driver, "Train");
  WAIT_FOR (tw_training_proxy_get_diagnosis (tw_workspace_get_training_proxy (driver->workspace)) != NULL);
  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (driver->workspace), "optimizer", json_string ("sgd"));
  wait_until_idle (driver);
  g_assert_false (has_kernel (driver, original));
  g_assert_nonnull (strstr (driver->message, "from before training diverged"));
  restore_previous_weights (driver);
  g_assert_true (has_kernel (driver, original));
}

static void
set_filter_count (Driver *driver, int filter_count)
{
  const TwDocument *const document = tw_editor_get_document (tw_workspace_get_editor (driver->workspace));
  g_autoptr (json_t) value = json_integer (filter_count);

  tw_editor_apply_edit (
      tw_workspace_get_editor (driver->workspace), "Filters", "filters",
      tw_edit_set_attr (document, tw_document_find_item (document, "conv1")->id, "filters", value, NULL), NULL);
  wait_until_idle (driver);
}

static void
click_toast_button (Driver *driver, const char *label)
{
  WAIT_FOR (find_widget (RESET_MESSAGE) != NULL);

  GtkWidget *const toast = gtk_widget_get_parent (gtk_widget_get_parent (find_widget (RESET_MESSAGE)));
  GtkWidget *const button = find_widget_of_type (toast, GTK_TYPE_BUTTON);
  g_assert_cmpstr (gtk_button_get_label (GTK_BUTTON (button)), ==, label);
  click_at (button, tw_rect_get_center (tw_widget_get_area (button)));
  WAIT_FOR (find_widget (RESET_MESSAGE) == NULL);
  wait_until_idle (driver);
}

static void
test_shape_change_offers_undo (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (TwTensor) original = ref_kernel (driver);
  g_autoptr (TwTensor) output = tw_tensor_ref (get_node_value (driver, "output"));

  set_filter_count (driver, 5);
  set_filter_count (driver, 4); /* the same undo step */
  click_toast_button (driver, "Undo");
  g_assert_true (has_kernel (driver, original));
  expect_close (get_node_value (driver, "output"), output, 0);

  /* Training between two edits of one attribute separates their undo steps. */
  set_filter_count (driver, 4);
  train_one_epoch (driver, "Train");

  g_autoptr (TwTensor) retrained = ref_kernel (driver);
  set_filter_count (driver, 3);
  click_toast_button (driver, "Undo");
  g_assert_true (has_kernel (driver, retrained));

  /* After another edit, the button would undo that edit instead. */
  set_filter_count (driver, 3);
  g_assert_nonnull (find_widget (RESET_MESSAGE));
  tw_editor_set_setting (tw_workspace_get_editor (driver->workspace), "Describe", NULL, "description",
                         json_string ("Mine"));
  WAIT_FOR (find_widget (RESET_MESSAGE) == NULL);
}

static void
test_untrained_layers_change_silently (void)
{
  g_autoptr (Driver) driver = driver_open ("deep-mnist");

  set_filter_count (driver, 4);
  g_assert_null (find_widget (RESET_MESSAGE));
}

static void
save_as (Driver *driver, const char *name)
{
  tw_session_proxy_save_async (tw_workspace_get_session_proxy (driver->workspace), get_temp_path (name), NULL, NULL);
  WAIT_FOR (tw_editor_get_pending_save_count (tw_workspace_get_editor (driver->workspace)) == 0);
  wait_until_idle (driver);
  g_assert_false (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
}

static void
wait_for_dialog (const char *heading)
{
  WAIT_FOR (find_widget (heading) != NULL
            && gtk_window_is_active (GTK_WINDOW (gtk_widget_get_root (find_widget (heading)))));
}

static void
respond_to_dialog (const char *heading, const char *button)
{
  wait_for_dialog (heading);
  click_widget (button);
  WAIT_FOR (find_widget (heading) == NULL);
}

static void
test_close_confirms_unsaved_history (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  /* The example still has the first weights, and first.twalk the second. */
  train_one_epoch (driver, "From Scratch");
  save_as (driver, "first.twalk");
  g_assert_false (tw_session_proxy_has_unsaved_work (tw_workspace_get_session_proxy (driver->workspace)));
  train_one_epoch (driver, "From Scratch");
  save_as (driver, "second.twalk");
  g_assert_false (tw_session_proxy_has_unsaved_work (tw_workspace_get_session_proxy (driver->workspace)));

  save_as (driver, "first.twalk");
  for (const char *const *action = TW_NAMES ("win.close", "win.quit", "win.new"); *action != NULL; action++)
    {
      g_assert_true (gtk_widget_activate_action (GTK_WIDGET (driver->window), *action, NULL));
      respond_to_dialog (DISCARD_PROMPT, "Cancel");
      g_assert_true (tw_training_proxy_has_weight_history (tw_workspace_get_training_proxy (driver->workspace)));
    }

  g_assert_true (gtk_widget_activate_action (GTK_WIDGET (driver->window), "win.new", NULL));
  wait_for_dialog (DISCARD_PROMPT);
  press_key ("Return");
  WAIT_FOR (find_widget (DISCARD_PROMPT) == NULL);
  g_assert_cmpuint (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->items->len, >, 0);

  restore_previous_weights (driver);
  save_as (driver, "third.twalk");
  g_assert_false (tw_session_proxy_has_unsaved_work (tw_workspace_get_session_proxy (driver->workspace)));
}

static void
test_close_confirms_replaced_weights (void)
{
  g_autoptr (TwModel) lenet = tw_model_open_example ("lenet", NULL);

  g_assert_true (tw_model_save (lenet, get_temp_path ("mine.twalk"), NULL));

  g_autoptr (Driver) driver = driver_open (get_temp_path ("mine.twalk"));
  set_filter_count (driver, 4);
  save_as (driver, "narrow.twalk");
  g_assert_false (tw_session_proxy_has_unsaved_work (tw_workspace_get_session_proxy (driver->workspace)));

  save_as (driver, "mine.twalk");
  set_filter_count (driver, 3);
  press_key ("<Control>n");
  respond_to_dialog ("Save Changes?", "Save");
  respond_to_dialog (DISCARD_PROMPT, "Discard");
  WAIT_FOR (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->items->len == 0);
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/weight-history/each-reset-can-be-undone", test_each_reset_can_be_undone);
  g_test_add_func ("/weight-history/history-survives-shape-change", test_history_survives_shape_change);
  g_test_add_func ("/weight-history/optimizer-change-after-divergence", test_optimizer_change_after_divergence);
  g_test_add_func ("/weight-history/shape-change-offers-undo", test_shape_change_offers_undo);
  g_test_add_func ("/weight-history/untrained-layers-change-silently", test_untrained_layers_change_silently);
  g_test_add_func ("/weight-history/close-confirms-unsaved-history", test_close_confirms_unsaved_history);
  g_test_add_func ("/weight-history/close-confirms-replaced-weights", test_close_confirms_replaced_weights);
  return g_test_run ();
}
