/* Benchmarks the latency from a drawing pad stroke to the repaint of all of LeNet's feature maps. */
#include "tests/benchmarks/figures.h"
#include "tests/ui/driver.h"
#include "ui/model/workspace.h"

#include <math.h>

constexpr int STROKES = 120;

typedef struct
{
  Driver *driver;
  int frames;         /* painted since the stroke */
  int64_t run_time;   /* when the nodes received the new values */
  int64_t paint_time; /* when the first frame with them was painted */
} Stroke;

static void
on_changed (Stroke *stroke)
{
  if (stroke->run_time == 0 && tw_session_proxy_is_settled (tw_workspace_get_session_proxy (stroke->driver->workspace)))
    stroke->run_time = g_get_monotonic_time ();
}

static void
on_painted (Stroke *stroke)
{
  stroke->frames += stroke->paint_time == 0;
  if (stroke->run_time != 0 && stroke->paint_time == 0)
    stroke->paint_time = g_get_monotonic_time ();
}

static TwPoint
get_spiral_point (int step)
{
  const double radius = 0.05 + 0.35 * step / STROKES;

  return (TwPoint) { 0.5 + radius * cos (step * 0.2), 0.5 + radius * sin (step * 0.2) };
}

static void
print_times (const char *label, double *milliseconds)
{
  qsort (milliseconds, STROKES, sizeof (double), compare_doubles);
  g_print ("%s: median %.1f ms, 95th percentile %.1f ms\n", label, milliseconds[STROKES / 2],
           milliseconds[STROKES * 95 / 100]);
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);

  g_autoptr (Driver) driver = driver_open ("lenet");
  GdkFrameClock *const clock = gtk_widget_get_frame_clock (GTK_WIDGET (driver->canvas));
  Stroke stroke = { driver };
  double update_latencies[STROKES];
  double paint_latencies[STROKES];
  int within_two_frames = 0;

  g_signal_connect_swapped (driver->workspace, "changed", G_CALLBACK (on_changed), &stroke);
  g_signal_connect_swapped (clock, "after-paint", G_CALLBACK (on_painted), &stroke);
  for (int i = 0; i < STROKES; i++)
    {
      const int64_t start = g_get_monotonic_time ();

      stroke = (Stroke) { driver };
      tw_input_sample_draw_segment (tw_workspace_get_input_sample (driver->workspace), get_spiral_point (i),
                                    get_spiral_point (i + 1), false);
      while (stroke.paint_time == 0)
        g_main_context_iteration (NULL, TRUE);
      g_assert_true (get_node_value (driver, "input")
                         == tw_input_sample_get_feed (tw_workspace_get_input_sample (driver->workspace))
                     && get_node_value (driver, "output") != NULL);
      update_latencies[i] = (double) (stroke.run_time - start) / 1000;
      paint_latencies[i] = (double) (stroke.paint_time - start) / 1000;
      within_two_frames += stroke.frames <= 2;
    }
  g_signal_handlers_disconnect_by_data (clock, &stroke);
  g_signal_handlers_disconnect_by_data (driver->workspace, &stroke);

  print_times ("a stroke reaches all nodes", update_latencies);
  print_times ("and has been painted (two frames at 60 Hz are 33.3 ms)", paint_latencies);
  g_print ("%d of %d strokes were in the first or second frame that was painted\n", within_two_frames, STROKES);
  return 0;
}
