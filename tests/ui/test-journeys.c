/* End-to-end window tests, one for each type of user. */
#include "engine/lowering/network.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"
#include "tests/ui/add-layer.h"
#include "tests/ui/scenes.h"
#include "ui/explanation/explanation-view.h"
#include "ui/feature-maps/drawing-pad.h"
#include "ui/render/node-preview.h"

#include <glib/gstdio.h>
#include <string.h>

static void
draw_digit_one (Driver *driver)
{
  GtkWidget *const pad = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_DRAWING_PAD);
  const TwRect area = tw_drawing_pad_get_image_area (TW_DRAWING_PAD (pad));
  const double center_x = tw_rect_get_center (area).x;

  click_widget ("Draw");
  drag_pointer (pad, (TwPoint) { center_x + 4, area.y + 0.2 * area.height }, pad,
                (TwPoint) { center_x - 4, area.y + 0.8 * area.height });
  wait_until_idle (driver);
}

static GtkWidget *
get_explanation_view (const Driver *driver)
{
  return find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_EXPLANATION_VIEW);
}

static const TwValueTrace *
get_trace (const Driver *driver)
{
  return tw_explanation_view_get_figure (TW_EXPLANATION_VIEW (get_explanation_view (driver)))->trace;
}

/* Between LeNet's output and input are a softmax, three dense layers, two convolutions, two pooling layers, four
 * ReLUs and a flatten. */
static void
trace_output_to_input (Driver *driver)
{
  click_widget ("Why This Value");
  click_at (GTK_WIDGET (driver->canvas), get_title_position (driver, "output"));
  wait_until_idle (driver);
  g_assert_cmpint (get_trace (driver)->subject.element.index, ==, 1);
  click_at (get_explanation_view (driver), (TwPoint) { 2, 2 });
  for (int layer = 0; layer < 13; layer++)
    {
      g_assert_cmpint (get_trace (driver)->kind, !=, TW_TRACE_SOURCE);
      press_key ("Return");
    }

  const TwElementValue pixel = get_trace (driver)->subject;
  g_assert_true (tw_output_equal (pixel.element.output, get_diagram_node (driver, "input")->output));
  g_assert_cmpfloat (tw_element_value_get (pixel), >, 0);
  g_assert_cmpint (ABS (pixel.element.index % 28 - 14), <=, 3);
}

/* The timeout restarts whenever training makes progress, so a slow machine passes. */
static void
train_until_paused (Driver *driver)
{
  const TwTrainingProxy *const training = tw_workspace_get_training_proxy (driver->workspace);

  press_key ("<Control>t");
  WAIT_FOR (tw_metrics_history_get_current (tw_training_proxy_get_metrics (training)) != NULL);
  while (tw_training_proxy_get_mode (training) != TW_TRAINING_PAUSED)
    {
      const int64_t steps =
          tw_metrics_series_get_end (tw_metrics_history_get_current (tw_training_proxy_get_metrics (training)));

      WAIT_FOR (tw_training_proxy_get_mode (training) == TW_TRAINING_PAUSED
                || tw_metrics_series_get_end (tw_metrics_history_get_current (tw_training_proxy_get_metrics (training)))
                       > steps);
    }
  wait_until_idle (driver);
}

static void
build_cnn (Driver *driver)
{
  press_key ("<Control>n");
  WAIT_FOR (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->items->len == 0);
  for (const char *const *name = TW_NAMES ("input", "conv", "relu", "max pool", "dense", "softmax"); *name != NULL;
       name++)
    add_by_keyboard (driver, *name);
  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (driver->workspace), "epochs", json_integer (1));
  wait_until_idle (driver);
}

static void
step_until_gradient (Driver *driver, const char *path)
{
  for (wait_until_idle (driver); !tw_diagram_node_shows_gradient (get_diagram_node (driver, path));
       wait_until_idle (driver))
    press_key ("F8");
}

static void
step_through_update (Driver *driver)
{
  click_widget ("Walk a Step");
  click_widget ("Why This Value");
  step_until_gradient (driver, "dense1");
  g_assert_cmpint (get_trace (driver)->kind, ==, TW_TRACE_LOGIT_GRADIENT);
  g_assert_nonnull (find_widget ("d(dense1)"));
  step_until_gradient (driver, "conv1");

  const TwElementRef weight = {
    { tw_graph_find_node (tw_editor_get_lowering (tw_workspace_get_editor (driver->workspace))->graph, "conv1/kernel"),
      0 }
  };
  g_autoptr (TwValueTrace) before =
      tw_trace_new (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace)), weight);
  g_assert_null (tw_trace_find_update (before).tensor);
  press_key ("F8");
  wait_until_idle (driver);

  g_autoptr (TwValueTrace) after =
      tw_trace_new (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace)), weight);
  g_assert_nonnull (tw_trace_find_update (after).tensor);
  g_assert_false (tw_tensor_equal (tw_trace_find_update (after).tensor, before->subject.tensor));
  g_assert_cmpstr (tw_main_window_get_pane (driver->window), ==, "weights");
}

static void
test_student (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  draw_digit_one (driver);
  g_assert_cmpint (find_argmax (get_node_value (driver, "output")), ==, 1);
  trace_output_to_input (driver);
  build_cnn (driver);
  train_until_paused (driver);
  g_assert_cmpstr (tw_input_sample_get_image_name (tw_workspace_get_input_sample (driver->workspace)), ==,
                   "Your drawing");
  g_assert_cmpint (find_argmax (get_node_value (driver, "softmax1")), ==, 1);
  step_through_update (driver);
}

/* The images are distinct, and larger than the network's input. */
static void
write_images (const char *class_name, int channel)
{
  for (int i = 0; i < 10; i++)
    {
      g_autoptr (GdkPixbuf) pixbuf = gdk_pixbuf_new (GDK_COLORSPACE_RGB, FALSE, 8, 80, 80);
      g_autoptr (GdkPixbuf) patch = gdk_pixbuf_new_subpixbuf (pixbuf, 5 * i, 7 * channel + i, 25, 30);
      g_autofree char *name = g_strdup_printf ("office/fruit/%s/%d.png", class_name, i);

      gdk_pixbuf_fill (pixbuf, 0x30303000);
      gdk_pixbuf_fill (patch, 0xff000000 >> (8 * channel));
      g_assert_true (gdk_pixbuf_save (pixbuf, get_temp_path (name), "png", NULL, NULL));
    }
}

/* The visible state of a scene. */
typedef struct
{
  TwTensor *input, *feature_maps, *output;
  const char *pane;
  int position;
} SceneState;

static void
scene_state_clear (SceneState *state)
{
  tw_tensor_unref (state->input);
  tw_tensor_unref (state->feature_maps);
  tw_tensor_unref (state->output);
}

static SceneState
capture_scene_state (Driver *driver)
{
  return (SceneState) { tw_tensor_ref (get_node_value (driver, "input")),
                        tw_tensor_ref (get_node_value (driver, "pool1")),
                        tw_tensor_ref (get_node_value (driver, "output")),
                        g_intern_string (tw_main_window_get_pane (driver->window)),
                        tw_session_proxy_get_position (tw_workspace_get_session_proxy (driver->workspace)) };
}

static void
add_recorded_scene (Driver *driver, GArray *states, const char *caption)
{
  add_scene (driver, "");
  tw_lesson_player_set_caption (tw_workspace_get_lesson_player (driver->workspace), caption);
  wait_until_idle (driver);
  g_array_append_vals (states, (SceneState[]) { capture_scene_state (driver) }, 1);
}

static void
train_on_image_directory (Driver *driver)
{
  TwWorkspace *const workspace = driver->workspace;

  write_images ("cherry", 0);
  write_images ("lime", 1);
  tw_dataset_loader_choose_source (tw_workspace_get_dataset_loader (workspace), get_temp_path ("office/fruit"), false);
  WAIT_FOR (!tw_dataset_loader_is_loading (tw_workspace_get_dataset_loader (workspace)));
  tw_dataset_loader_create_matching_network (tw_workspace_get_dataset_loader (workspace));
  wait_until_idle (driver);
  train_until_paused (driver);
  g_assert_cmpint (tw_input_sample_get_feed (tw_workspace_get_input_sample (workspace))->shape.dims[1], <, 80);
}

static const char *const captions[] = { "It has learned.", "这是青柠。", "把一个通道静音。", "<b>Why?", "往回传。" };

static void
prepare_scenes (GArray *states)
{
  g_autoptr (Driver) driver = driver_open (NULL);

  train_on_image_directory (driver);
  add_recorded_scene (driver, states, captions[0]);
  g_assert_nonnull (strstr (driver->message, "includes a copy of “fruit”"));

  tw_input_sample_show_sample (tw_workspace_get_input_sample (driver->workspace), 13);
  tw_main_window_show_pane (driver->window, "maps");
  add_recorded_scene (driver, states, captions[1]);

  const TwElementRef max_element = { get_diagram_node (driver, "relu1")->output,
                                     tw_trace_select_default_element (get_node_value (driver, "relu1"), 0,
                                                                      get_node_value (driver, "relu1")->size) };
  tw_view_state_pin_element (tw_workspace_get_view_state (driver->workspace), max_element);
  press_key ("<Shift>m");
  add_recorded_scene (driver, states, captions[2]);
  g_assert_false (
      tw_tensor_equal (get_node_value (driver, "pool1"), g_array_index (states, SceneState, 1).feature_maps));

  press_key ("<Shift>m");
  tw_main_window_show_pane (driver->window, "why");
  add_recorded_scene (driver, states, captions[3]);

  press_key ("<Alt>t");
  step_until_gradient (driver, "pool1");
  add_recorded_scene (driver, states, captions[4]);
  save_document (driver, get_temp_path ("office/lecture.twalk"));
}

static void
test_lecturer (void)
{
  g_autoptr (GArray) states = g_array_new (FALSE, FALSE, sizeof (SceneState));

  g_array_set_clear_func (states, (GDestroyNotify) scene_state_clear);
  prepare_scenes (states);
  g_assert_no_errno (g_rename (get_temp_path ("office/lecture.twalk"), get_temp_path ("hall/talk.twalk")));
  g_assert_no_errno (g_rename (get_temp_path ("office/fruit"), get_temp_path ("far away")));

  g_autoptr (Driver) driver = driver_open (get_temp_path ("hall/talk.twalk"));
  WAIT_FOR (!tw_dataset_loader_is_loading (tw_workspace_get_dataset_loader (driver->workspace))
            && !tw_lesson_player_is_waiting_for_dataset (tw_workspace_get_lesson_player (driver->workspace)));
  g_assert_cmpstr (tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (driver->workspace))->title, ==,
                   "fruit");
  press_key ("F11");
  WAIT_FOR (find_widget ("fruit") != NULL);
  for (guint i = 0; i < states->len; i++)
    {
      wait_for_scene (driver, (int) i);

      const SceneState *const expected = &g_array_index (states, SceneState, i);
      SceneState actual = capture_scene_state (driver);
      g_assert_nonnull (find_widget (captions[i]));
      g_assert_true (tw_tensor_equal (actual.input, expected->input));
      g_assert_true (tw_tensor_equal (actual.feature_maps, expected->feature_maps));
      g_assert_true (tw_tensor_equal (actual.output, expected->output));
      g_assert_cmpstr (actual.pane, ==, expected->pane);
      g_assert_cmpint (actual.position, ==, expected->position);
      scene_state_clear (&actual);

      /* Page Down advances even when the focused control handles that key. */
      GtkWidget *const spin_button =
          find_widget_of_type (tw_main_window_get_pane_widget (driver->window), GTK_TYPE_SPIN_BUTTON);
      g_assert_true (i > 0 || gtk_widget_grab_focus (spin_button));
      press_key ("Page_Down");
    }
  press_key ("Escape");
  WAIT_FOR (!tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (driver->workspace)));
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/journeys/student", test_student);
  g_test_add_func ("/journeys/lecturer", test_lecturer);
  return g_test_run ();
}
