/* Captures the manual's screenshots and the frames of the README's animation by driving the main window through the
 * tour. build-aux/take-screenshots runs it. */
#include "tests/ui/driver.h"
#include "ui/model/workspace.h"
#include "ui/render/node-preview.h"

#include <math.h>

/* Long enough for slide and fade animations to finish. */
constexpr int ANIMATION_WAIT_MS = 350;

static void
capture_screen (const char *name)
{
  g_autofree char *file = g_strconcat (name, ".png", NULL);
  int status = 0;

  g_assert_true (g_spawn_sync (NULL, (char **) TW_NAMES ("import", "-window", "root", file), NULL, G_SPAWN_SEARCH_PATH,
                               NULL, NULL, NULL, NULL, &status, NULL));
  g_assert_true (g_spawn_check_wait_status (status, NULL));
}

static void
take_screenshot (Driver *driver, const char *name)
{
  move_pointer (GTK_WIDGET (driver->canvas), (TwPoint) { 3, 3 }); /* no tooltip appears here */
  wait_until_idle (driver);
  run_main_loop_for (ANIMATION_WAIT_MS);
  capture_screen (name);
}

/* The file name encodes the frame's duration in centiseconds. */
static void
capture_frame (Driver *driver, int duration_centiseconds)
{
  static int count;
  g_autofree char *name = g_strdup_printf ("frame-%03d-%d", count++, duration_centiseconds);

  take_screenshot (driver, name);
}

static Driver *
open_maximized (const char *model)
{
  Driver *driver = driver_open (model);

  gtk_window_maximize (GTK_WINDOW (driver->window));
  run_main_loop_for (ANIMATION_WAIT_MS);
  return driver;
}

static void
click_element (const Driver *driver, const char *path, TwGridPosition position)
{
  const TwTiling tiling = tw_diagram_node_get_tiling (get_diagram_node (driver, path));

  click_at (GTK_WIDGET (driver->canvas),
            diagram_to_canvas (driver, tw_rect_get_center (tw_tiling_get_element_rect (
                                           &tiling, &get_diagram_node (driver, path)->grid, position))));
}

static void
select_node (const Driver *driver, const char *path)
{
  click_at (GTK_WIDGET (driver->canvas), get_title_position (driver, path));
}

/* Traces the upper arc of a 3, then the lower arc. */
static TwPoint
get_digit_three_point (double fraction)
{
  const bool upper = fraction < 0.5;
  const double angle = G_PI * (upper ? -0.85 + 2.7 * fraction : -0.5 + 2.7 * (fraction - 0.5));

  return (TwPoint) { 0.47 + 0.2 * cos (angle), (upper ? 0.33 : 0.67) + 0.17 * sin (angle) };
}

static void
capture_lenet_inspection (void)
{
  g_autoptr (Driver) driver = open_maximized ("lenet");

  click_widget ("Restart");
  capture_frame (driver, 70);
  for (int step = 0; step < 12 && get_node_value (driver, "output") == NULL; step++)
    {
      click_widget ("Step");
      capture_frame (driver, 60);
      if (step == 4)
        capture_screen ("stepping");
    }

  click_widget ("Why This Value");
  click_element (driver, "conv1", (TwGridPosition) { 0, 8, 12 });
  take_screenshot (driver, "window");
  for (int i = 0; i < 5; i++)
    {
      click_element (driver, "conv1", (TwGridPosition) { 0, 8 + 3 * i, 18 - i });
      capture_frame (driver, i == 0 ? 150 : 70);
    }

  press_key ("Escape");
  click_widget ("Feature Maps");
  select_node (driver, "relu1");
  tw_input_sample_set_drawing (tw_workspace_get_input_sample (driver->workspace), true);
  for (int stroke = 0; stroke < 40; stroke++)
    {
      tw_input_sample_draw_segment (tw_workspace_get_input_sample (driver->workspace),
                                    get_digit_three_point (stroke / 40.0), get_digit_three_point ((stroke + 1) / 40.0),
                                    false);
      if (stroke % 5 == 4)
        capture_frame (driver, stroke == 39 ? 220 : 20);
    }
  click_widget ("Attribution");
  WAIT_FOR (tw_feature_map_options_get_attribution_job (tw_workspace_get_feature_map_options (driver->workspace))
            != NULL);
  take_screenshot (driver, "evidence");
}

static void
capture_editing (void)
{
  g_autoptr (Driver) driver = open_maximized (NULL);

  for (const char *const *name = TW_NAMES ("input", "convolution", "activation", "max pool"); *name != NULL; name++)
    {
      gtk_widget_grab_focus (GTK_WIDGET (driver->canvas));
      press_key ("<Shift>a");
      type_text (*name);
      press_key ("Return");
      wait_until_idle (driver);
    }
  click_widget ("Run");
  select_node (driver, "conv1");
  take_screenshot (driver, "editing");
}

static void
capture_training (void)
{
  g_autoptr (Driver) driver = open_maximized ("lenet");

  click_widget ("From Scratch");
  WAIT_FOR (tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (driver->workspace))
                == TW_TRAINING_PAUSED
            && tw_session_proxy_is_settled (tw_workspace_get_session_proxy (driver->workspace)));
  run_main_loop_for (6000); /* until the toast has gone */
  take_screenshot (driver, "training");

  click_widget ("Walk a Step");
  wait_until_idle (driver);
  while (get_diagram_node (driver, "conv2")->colormap != TW_COLORMAP_GRADIENTS)
    {
      click_widget ("Step");
      wait_until_idle (driver);
    }
  click_widget ("Feature Maps");
  take_screenshot (driver, "backward");
}

static void
capture_lesson (void)
{
  g_autoptr (Driver) driver = open_maximized ("lesson-6");

  press_key ("F11");
  for (int scene = 0; scene < 2; scene++)
    {
      wait_until_idle (driver);
      press_key ("Page_Down");
    }
  take_screenshot (driver, "lesson");
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  capture_lenet_inspection ();
  capture_editing ();
  capture_training ();
  capture_lesson ();
  return 0;
}
