/* Window tests of training: live updates, stepping through a training step, and rewinding. */
#include "engine/editing/edit.h"
#include "tests/support/events.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"
#include "tests/ui/driver.h"
#include "ui/model/workspace.h"
#include "ui/training/confusion-matrix.h"
#include "ui/training/diagnosis-banner-private.h"
#include "ui/training/diagnosis-banner.h"
#include "ui/training/gradients-pane.h"
#include "ui/training/metrics-charts-private.h"
#include "ui/training/metrics-charts.h"
#include "ui/training/training-pane.h"
#include "ui/training/weights-pane.h"

#include <string.h>

/* 4,000 digits in batches of 200. */
constexpr int STEPS_PER_EPOCH = 20;

static const char dropout_network[] =
    "{\"format\": \"tensorwalk\", \"version\": 1, \"training\": {\"batch\": 200, \"rate\": 0.01, \"seed\": 5}, \"nodes\": ["
    "{\"id\": 1, \"name\": \"input\", \"type\": \"input\"},"
    "{\"id\": 2, \"name\": \"pool\", \"type\": \"average-pool\", \"attrs\": {\"size\": 4}, \"inputs\": [\"input\"]},"
    "{\"id\": 3, \"name\": \"dropout\", \"type\": \"dropout\", \"attrs\": {\"rate\": 0.2}, \"inputs\": [\"pool\"]},"
    "{\"id\": 4, \"name\": \"dense\", \"type\": \"dense\", \"inputs\": [\"dropout\"]},"
    "{\"id\": 5, \"name\": \"output\", \"type\": \"softmax\", \"inputs\": [\"dense\"]}]}";

static Driver *
open_dropout_network (void)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static (dropout_network, strlen (dropout_network));
  Driver *driver = driver_open (write_temp_file ("dropout.json", bytes));

  tw_training_proxy_set_epoch_count (tw_workspace_get_training_proxy (driver->workspace), 1);
  return driver;
}

static const TwSnapshot *
get_snapshot (const Driver *driver)
{
  return tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace));
}

static const TwTensor *
get_variable (const Driver *driver, const char *name)
{
  return tw_snapshot_get_variable (get_snapshot (driver),
                                   tw_graph_find_node (get_snapshot (driver)->lowering->graph, name));
}

static const TwMetricsSeries *
get_current_series (const Driver *driver)
{
  return tw_metrics_history_get_current (
      tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (driver->workspace)));
}

static void
train_until_paused (Driver *driver)
{
  press_key ("<Control>t");
  WAIT_FOR (tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (driver->workspace))
                == TW_TRAINING_PAUSED
            && tw_session_proxy_is_settled (tw_workspace_get_session_proxy (driver->workspace)));
}

static void
click_step (Driver *driver, int count)
{
  for (int i = 0; i < count; i++)
    {
      click_widget ("Step");
      wait_until_idle (driver);
    }
}

static void
expect_elements (const TwTensor *tensor, const char *elements)
{
  g_assert_nonnull (tensor);

  g_autoptr (TwTensor) flat = tw_tensor_new_view (tensor, 0, TW_SHAPE (tensor->size));
  expect_tensor (flat, elements);
}

static void
step_through_phase (Driver *driver, TwPhase phase)
{
  while (get_snapshot (driver)->position < get_snapshot (driver)->n_steps
         && get_snapshot (driver)->step_infos[get_snapshot (driver)->position].phase == phase)
    click_step (driver, 1);
}

static void
test_worked_example (void)
{
  g_autoptr (Driver) driver = driver_open ("by-hand");

  click_widget ("Walk a Step");
  wait_until_idle (driver);
  g_assert_null (get_node_value (driver, "conv"));
  step_through_phase (driver, TW_PHASE_FORWARD);
  expect_elements (get_node_value (driver, "conv"), "[2, 6, -2, -1, -1, 2, 0, 2, 2]");
  expect_elements (get_node_value (driver, "y"), "[6]");
  expect_elements (get_node_value (driver, "loss"), "[2]");

  step_through_phase (driver, TW_PHASE_BACKWARD);
  g_assert_cmpint (get_diagram_node (driver, "K")->colormap, ==, TW_COLORMAP_GRADIENTS);
  expect_elements (get_node_value (driver, "y"), "[2]");
  expect_elements (get_node_value (driver, "conv"), "[0, 2, 0, 0, 0, 0, 0, 0, 0]");
  expect_elements (get_node_value (driver, "K"), "[4, 0, 2, 6]");
  expect_elements (get_node_value (driver, "b"), "[2]");

  click_step (driver, 1);
  expect_elements (get_node_value (driver, "K"), "[0.96, 0, -1.02, 1.94]");
  expect_elements (get_variable (driver, "b"), "[-1]");

  /* The Weights pane was shown automatically. The last element of K is at the lower right of the first of four
   * heatmaps. */
  GtkWidget *const pane = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_WEIGHTS_PANE);
  GtkWidget *const heatmap_area = gtk_widget_get_last_child (pane);
  move_pointer (heatmap_area, (TwPoint) { gtk_widget_get_width (heatmap_area) / 8.0 + 20,
                                          gtk_widget_get_height (heatmap_area) / 2.0 + 15 });
  g_assert_cmpstr (tw_weights_pane_get_readout (TW_WEIGHTS_PANE (pane)), ==,
                   "[1, 1, 0, 0]\nold value = 2\ngradient = 6\nchange = −0.06\nnew value = 1.94");

  click_step (driver, 1);
  expect_elements (get_node_value (driver, "b"), "[-1.02]");
  g_assert_true (tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  click_step (driver, 1);
  step_through_phase (driver, TW_PHASE_FORWARD);
  expect_elements (get_node_value (driver, "y"), "[5.7]");
  expect_elements (get_node_value (driver, "loss"), "[1.445]");
  g_assert_nonnull (find_widget ("Training Step 2"));
}

static void
test_rewind_is_bit_exact (void)
{
  g_autoptr (Driver) driver = open_dropout_network ();

  train_until_paused (driver);
  g_assert_cmpint (tw_metrics_series_get_end (get_current_series (driver)), ==, STEPS_PER_EPOCH);

  g_autoptr (TwTensor) trained = tw_tensor_ref (get_variable (driver, "dense/kernel"));
  const TwMetricsSeries *const first = get_current_series (driver);
  TwMetricsCharts *const charts =
      TW_METRICS_CHARTS (find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_METRICS_CHARTS));

  /* The last evaluation and the first rewind can both move the charts, so each drag position is looked up just
   * before use. */
  WAIT_FOR (get_snapshot (driver)->training.evaluated_step == STEPS_PER_EPOCH);
  wait_until_idle (driver);
  move_pointer (GTK_WIDGET (charts), tw_metrics_charts_get_step_position (charts, 15));
  press_button (1, true);
  wait_until_idle (driver);
  move_pointer (GTK_WIDGET (charts), tw_metrics_charts_get_step_position (charts, 11));
  wait_until_idle (driver);
  move_pointer (GTK_WIDGET (charts), tw_metrics_charts_get_step_position (charts, 7));
  press_button (1, false);
  wait_until_idle (driver);
  g_assert_nonnull (find_widget ("Training Step 8"));
  g_assert_false (tw_tensor_equal (get_variable (driver, "dense/kernel"), trained));

  /* The same batch and dropout mask reproduce the recorded loss exactly. */
  const TwTensor *const loss =
      tw_snapshot_get_value (get_snapshot (driver), get_snapshot (driver)->training.task->loss);
  g_assert_cmpfloat (tw_tensor_get_real (loss, 0), ==, tw_metrics_series_get_value (first, TW_METRIC_LOSS, 7));
  click_widget ("Next in Batch");
  g_assert_cmpint (get_diagram_node (driver, "dense")->grid.first, ==, 10);
  click_widget ("Run");
  wait_until_idle (driver);
  click_widget ("Step Back");
  wait_until_idle (driver);
  g_assert_true (get_current_series (driver) == first);

  train_until_paused (driver);
  g_assert_cmpuint (tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (driver->workspace))->runs->len, ==,
                    2);
  g_assert_cmpint (tw_metrics_series_get_end (get_current_series (driver)), ==, STEPS_PER_EPOCH);
  g_assert_true (tw_tensor_equal (get_variable (driver, "dense/kernel"), trained));
}

static void
test_saved_file_resumes (void)
{
  g_autoptr (Driver) driver = open_dropout_network ();
  g_autofree char *path =
      g_strconcat (tw_editor_get_path (tw_workspace_get_editor (driver->workspace)), ".twalk", NULL);

  train_until_paused (driver);
  tw_session_proxy_save_async (tw_workspace_get_session_proxy (driver->workspace), path, NULL, NULL);
  WAIT_FOR (!tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  train_until_paused (driver);

  g_autoptr (TwTensor) uninterrupted = tw_tensor_ref (get_variable (driver, "dense/kernel"));
  start_opening_model (driver->workspace, path);
  WAIT_FOR (tw_metrics_series_get_end (get_current_series (driver)) == STEPS_PER_EPOCH);
  wait_until_idle (driver);
  tw_training_proxy_set_epoch_count (tw_workspace_get_training_proxy (driver->workspace), 1);
  train_until_paused (driver);
  g_assert_cmpint (get_current_series (driver)->first_step, ==, 0);
  g_assert_cmpint (tw_metrics_series_get_end (get_current_series (driver)), ==, (int64_t) 2 * STEPS_PER_EPOCH);
  g_assert_true (tw_tensor_equal (get_variable (driver, "dense/kernel"), uninterrupted));
}

static void
test_typed_learning_rate_applies_without_enter (void)
{
  g_autoptr (Driver) driver = open_dropout_network ();

  click_widget ("Training");
  gtk_widget_grab_focus (GTK_WIDGET (gtk_widget_get_template_child (tw_main_window_get_pane_widget (driver->window),
                                                                    TW_TYPE_TRAINING_PANE, "learning_rate")));
  type_text ("7");
  press_key ("Escape");
  press_key ("Return");
  g_assert_cmpfloat (tw_training_proxy_get_settings (tw_workspace_get_training_proxy (driver->workspace)).learning_rate,
                     ==, 0.01);
  press_key ("<Control>a");
  type_text ("0.25");
  press_key ("<Control>t");
  WAIT_FOR (get_current_series (driver) != NULL);
  g_assert_cmpfloat (tw_training_proxy_get_settings (tw_workspace_get_training_proxy (driver->workspace)).learning_rate,
                     ==, 0.25);
}

static void
test_learning_rate_change_and_pause_on_edit (void)
{
  g_autoptr (Driver) driver = open_dropout_network ();
  TwWorkspace *const workspace = driver->workspace;
  GError *error = NULL;

  tw_training_proxy_set_epoch_count (tw_workspace_get_training_proxy (workspace), 100000);
  click_widget ("Train");
  WAIT_FOR (get_current_series (driver) != NULL && tw_metrics_series_get_end (get_current_series (driver)) > 0);

  /* At a learning rate of zero the same run continues and the weights do not change. */
  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (workspace), "rate", json_real (0));
  wait_until_idle (driver);

  const int64_t end = tw_metrics_series_get_end (get_current_series (driver));
  g_autoptr (TwTensor) unchanged = tw_tensor_ref (get_variable (driver, "dense/kernel"));
  WAIT_FOR (tw_metrics_series_get_end (get_current_series (driver)) > end + STEPS_PER_EPOCH);
  g_assert_cmpuint (tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (workspace))->runs->len, ==, 1);

  tw_editor_apply_edit (
      tw_workspace_get_editor (workspace), "Rename", NULL,
      tw_edit_rename (tw_editor_get_document (tw_workspace_get_editor (workspace)), "dense", "last", &error), &error);
  wait_until_idle (driver);
  g_assert_cmpint (tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (workspace)), ==,
                   TW_TRAINING_PAUSED);
  g_assert_true (tw_tensor_equal (get_variable (driver, "last/kernel"), unchanged));

  tw_training_proxy_reset_weights (tw_workspace_get_training_proxy (workspace));
  wait_until_idle (driver);
  g_assert_false (tw_tensor_equal (get_variable (driver, "last/kernel"), unchanged));
  click_widget ("Old Weights");
  wait_until_idle (driver);
  g_assert_true (tw_tensor_equal (get_variable (driver, "last/kernel"), unchanged));
}

static void
test_divergence_restores_finite_weights (void)
{
  g_autoptr (Driver) driver = driver_open ("linear");

  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (driver->workspace), "rate", json_real (1));
  train_until_paused (driver);
  WAIT_FOR (driver->message != NULL);
  g_assert_nonnull (strstr (driver->message, "The first non-finite node is loss/SquaredDifference."));
  g_assert_nonnull (strstr (driver->message, "restored to step 1,"));
  expect_tensor (get_variable (driver, "W"), "[0.3]");
  g_assert_nonnull (find_widget ("Retry at 0.1"));
}

/* Training moves W from 1 to −1, so its square root becomes NaN while the loss stays finite. */
static void
test_nan_break_is_deferred_until_pause (void)
{
  g_autoptr (GBytes) bytes =
      BYTES_OF ("{\"format\": \"tensorwalk\", \"version\": 1, \"nodes\": ["
                "{\"id\": 1, \"name\": \"W\", \"type\": \"variable\", \"attrs\": {\"value\": [1]}},"
                "{\"id\": 2, \"name\": \"y\", \"type\": \"Placeholder\", \"attrs\": {\"shape\": [1]}, \"feed\": [-1]},"
                "{\"id\": 3, \"name\": \"root\", \"type\": \"Sqrt\", \"inputs\": [\"W\"], \"fetched\": true},"
                "{\"id\": 4, \"name\": \"loss\", \"type\": \"squared-error\", \"inputs\": [\"W\", \"y\"]},"
                "{\"id\": 5, \"name\": \"train\", \"type\": \"gradient-descent\", \"inputs\": [\"loss\"]}]}");
  g_autoptr (Driver) driver = driver_open (write_temp_file ("root.json", bytes));

  tw_training_proxy_set_epoch_count (tw_workspace_get_training_proxy (driver->workspace), G_MAXINT);
  click_widget ("Train");
  WAIT_FOR (tw_session_proxy_is_settled (tw_workspace_get_session_proxy (driver->workspace))
            && get_snapshot (driver)->debug_state->break_event.reason == TW_BREAK_NAN);
  g_assert_null (driver->message);
  click_widget ("Train");
  WAIT_FOR (driver->message != NULL);
  g_assert_true (g_str_has_prefix (driver->message, "Stopped at root"));
}

/* No NaN occurs, so only the diagnosis banner reports the failure. */
static void
test_dead_network_is_diagnosed_and_retried (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  TwWorkspace *const workspace = driver->workspace;
  g_autoptr (TwTensor) original = tw_tensor_ref (get_variable (driver, "conv1/kernel"));

  tw_training_proxy_set_epoch_count (tw_workspace_get_training_proxy (workspace), 100000);
  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (workspace), "batch", json_integer (8));
  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (workspace), "rate", json_real (1000));
  click_widget ("Train");
  WAIT_FOR (get_current_series (driver) != NULL && tw_metrics_series_get_end (get_current_series (driver)) > 50);
  click_widget ("Train");
  WAIT_FOR (tw_session_proxy_is_settled (tw_workspace_get_session_proxy (workspace))
            && get_snapshot (driver)->training.evaluated_step
                   == tw_metrics_series_get_end (get_current_series (driver)));
  wait_until_idle (driver);

  TwDiagnosisBanner *const banner =
      TW_DIAGNOSIS_BANNER (find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_DIAGNOSIS_BANNER));
  g_assert_true (g_str_has_prefix (tw_diagnosis_banner_get_text (banner),
                                   "From step 1 on, at a learning rate of 1000, the loss rose"));
  g_assert_nonnull (strstr (tw_diagnosis_banner_get_text (banner), "is dead"));

  click_widget ("Go to Step 1");
  wait_until_idle (driver);
  g_assert_nonnull (find_widget ("Training Step 1"));
  g_assert_true (tw_tensor_equal (get_variable (driver, "conv1/kernel"), original));

  click_widget ("Retry at 0.001");
  WAIT_FOR (tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (workspace))->runs->len == 2
            && get_snapshot (driver)->training.evaluated_step > 0
            && tw_training_proxy_get_diagnosis (tw_workspace_get_training_proxy (workspace)) == NULL);
  g_assert_cmpfloat (get_snapshot (driver)->training.evaluation.accuracy, >, 0.9);
  g_assert_false (gtk_widget_get_visible (GTK_WIDGET (banner)));
}

static void
test_diagnosis_is_reported_in_another_pane (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  tw_training_proxy_set_epoch_count (tw_workspace_get_training_proxy (driver->workspace), 100000);
  click_widget ("Train");
  WAIT_FOR (get_current_series (driver) != NULL && tw_metrics_series_get_end (get_current_series (driver)) > 0);
  click_widget ("Weights");
  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (driver->workspace), "rate", json_real (1000));
  WAIT_FOR (driver->message != NULL);
  g_assert_cmpstr (driver->message, ==, "Training is not converging. The Training pane shows the cause.");
}

static void
test_confusion_matrix_opens_samples (void)
{
  g_autoptr (Driver) driver = open_dropout_network ();
  const TwInputSample *const input = tw_workspace_get_input_sample (driver->workspace);

  train_until_paused (driver);
  WAIT_FOR (get_snapshot (driver)->training.evaluated_step == STEPS_PER_EPOCH);
  g_assert_cmpfloat (get_snapshot (driver)->training.evaluation.accuracy, >, 0.3);
  wait_until_idle (driver);

  TwConfusionMatrix *const matrix =
      TW_CONFUSION_MATRIX (find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_CONFUSION_MATRIX));
  click_at (GTK_WIDGET (matrix), tw_rect_get_center (tw_confusion_matrix_get_cell_rect (matrix, 1, 1)));
  click_widget ("Test sample");
  wait_until_idle (driver);
  g_assert_cmpint (tw_samples_get_label (&tw_input_sample_get_dataset (input)->test, tw_input_sample_get_index (input)),
                   ==, 1);
  g_assert_cmpint (find_argmax (get_node_value (driver, "output")), ==, 1);

  gtk_widget_grab_focus (GTK_WIDGET (matrix));
  for (const char *const *key = TW_NAMES ("Up", "Left", "Return", "Return"); *key != NULL; key++)
    press_key (*key);
  wait_until_idle (driver);
  g_assert_cmpint (tw_samples_get_label (&tw_input_sample_get_dataset (input)->test, tw_input_sample_get_index (input)),
                   ==, 0);
  g_assert_cmpint (find_argmax (get_node_value (driver, "output")), ==, 0);
}

static double
measure_variable_gradient (const Driver *driver, const char *name)
{
  const TwSnapshot *const snapshot = get_snapshot (driver);

  return tw_compute_gradient_rms (
      tw_snapshot_get_variable_gradient (snapshot, tw_graph_find_node (snapshot->lowering->graph, name)));
}

static void
test_gradients_vanish_in_toolbox_example (void)
{
  g_autoptr (Driver) driver = driver_open ("toolbox");

  tw_training_proxy_reset_weights (tw_workspace_get_training_proxy (driver->workspace));
  click_widget ("Walk a Step");
  click_widget ("Gradients");
  click_widget ("Run");
  wait_until_idle (driver);
  g_assert_cmpfloat (measure_variable_gradient (driver, "C1/kernel"), >, 0);
  g_assert_cmpfloat (measure_variable_gradient (driver, "C1/kernel"), <,
                     measure_variable_gradient (driver, "dense/kernel") / 5);
}

static void
test_each_curve_is_logged (void)
{
  g_autoptr (Driver) driver = open_dropout_network ();

  tw_training_proxy_set_log_directory (tw_workspace_get_training_proxy (driver->workspace),
                                       get_temp_path ("dropout.json"));
  g_assert_nonnull (strstr (driver->message, "The log cannot be written"));
  g_assert_null (find_widget ("Stop Logging"));

  tw_training_proxy_set_log_directory (tw_workspace_get_training_proxy (driver->workspace), get_temp_path ("log"));
  train_until_paused (driver);
  WAIT_FOR (get_snapshot (driver)->training.evaluated_step == STEPS_PER_EPOCH);
  tw_training_proxy_rewind (tw_workspace_get_training_proxy (driver->workspace), STEPS_PER_EPOCH - 3);
  wait_until_idle (driver);
  train_until_paused (driver);
  WAIT_FOR (get_snapshot (driver)->training.evaluated_step == STEPS_PER_EPOCH);
  click_widget ("Stop Logging");
  train_until_paused (driver);

  g_autoptr (GPtrArray) first = events_read (get_temp_path ("log/run-1"));
  g_autoptr (GPtrArray) branch = events_read (get_temp_path ("log/run-2"));
  g_autoptr (GPtrArray) losses = events_filter_by_tag (first, "train/loss");
  g_autoptr (GPtrArray) evaluations = events_filter_by_tag (first, "test/accuracy");
  g_assert_cmpuint (losses->len, ==, STEPS_PER_EPOCH);
  g_assert_cmpint (event_get_integer (evaluations->pdata[evaluations->len - 1], EVENT_STEP), ==, STEPS_PER_EPOCH);
  expect_event_steps (first, "maps/pool", "0 20");
  expect_event_steps (branch, "train/loss", "18 19 20");
  g_assert_false (g_file_test (get_temp_path ("log/run-3"), G_FILE_TEST_EXISTS));
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/training/worked-example", test_worked_example);
  g_test_add_func ("/training/rewind-is-bit-exact", test_rewind_is_bit_exact);
  g_test_add_func ("/training/saved-file-resumes", test_saved_file_resumes);
  g_test_add_func ("/training/learning-rate-change-and-pause-on-edit", test_learning_rate_change_and_pause_on_edit);
  g_test_add_func ("/training/divergence-restores-finite-weights", test_divergence_restores_finite_weights);
  g_test_add_func ("/training/nan-break-is-deferred-until-pause", test_nan_break_is_deferred_until_pause);
  g_test_add_func ("/training/dead-network-is-diagnosed-and-retried", test_dead_network_is_diagnosed_and_retried);
  g_test_add_func ("/training/diagnosis-is-reported-in-another-pane", test_diagnosis_is_reported_in_another_pane);
  g_test_add_func ("/training/confusion-matrix-opens-samples", test_confusion_matrix_opens_samples);
  g_test_add_func ("/training/gradients-vanish-in-toolbox-example", test_gradients_vanish_in_toolbox_example);
  g_test_add_func ("/training/each-curve-is-logged", test_each_curve_is_logged);
  g_test_add_func ("/training/typed-learning-rate-applies-without-enter",
                   test_typed_learning_rate_applies_without_enter);
  return g_test_run ();
}
