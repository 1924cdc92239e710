/* Benchmarks LeNet's training throughput in the window, with live feature maps and curves. The time includes
 * evaluation. */
#include "tests/ui/driver.h"

constexpr int SECONDS = 4;

static void
count_frame (int *frames)
{
  (*frames)++;
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);

  g_autoptr (Driver) driver = driver_open_with ("lenet", &(TwSessionConfig) {});
  GdkFrameClock *const clock = gtk_widget_get_frame_clock (GTK_WIDGET (driver->canvas));
  int frames = 0;

  tw_training_proxy_set_epoch_count (tw_workspace_get_training_proxy (driver->workspace), 1000);
  press_key ("<Control>t");
  run_main_loop_for (1000);

  const int64_t first_step =
      tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace))->training.step;
  const int64_t start = g_get_monotonic_time ();
  g_signal_connect_swapped (clock, "after-paint", G_CALLBACK (count_frame), &frames);
  run_main_loop_for (1000 * SECONDS);
  g_signal_handlers_disconnect_by_data (clock, &frames);

  const TwTrainingState *const state =
      &tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace))->training;
  const double seconds = (double) (g_get_monotonic_time () - start) / G_USEC_PER_SEC;
  g_print ("lenet in the window: %.0f images/s, at %.0f frames a second\n",
           (double) (state->step - first_step) * state->mean_batch_size / seconds, frames / seconds);
  return 0;
}
