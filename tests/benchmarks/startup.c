/* Benchmarks the time from process start until the window has painted LeNet's feature maps. The program spawns
 * itself. */
#include "tests/benchmarks/figures.h"
#include "tests/ui/driver.h"

constexpr int STARTS = 5;

static void
on_after_paint (bool *painted)
{
  *painted = true;
}

/* Prints the monotonic time at which the feature maps were painted. */
static void
show_feature_maps (int argc, char **argv)
{
  driver_init (&argc, &argv);

  g_autoptr (Driver) driver = driver_open_with ("lenet", &(TwSessionConfig) {});
  GdkFrameClock *const clock = gtk_widget_get_frame_clock (GTK_WIDGET (driver->canvas));
  bool painted = false;

  WAIT_FOR (get_node_value (driver, "output") != NULL);
  g_signal_connect_swapped (clock, "after-paint", G_CALLBACK (on_after_paint), &painted);
  gtk_widget_queue_draw (GTK_WIDGET (driver->canvas));
  WAIT_FOR (painted);
  g_signal_handlers_disconnect_by_data (clock, &painted);
  g_print ("painted %" G_GINT64_FORMAT "\n", g_get_monotonic_time ());
}

int
main (int argc, char **argv)
{
  double milliseconds[STARTS];

  if (argc > 1)
    {
      show_feature_maps (argc, argv);
      return 0;
    }
  for (int i = 0; i < STARTS; i++)
    {
      const int64_t start = g_get_monotonic_time ();
      g_autofree char *output = NULL;

      g_assert_true (g_spawn_sync (NULL, (char **) TW_NAMES (argv[0], "child"), NULL, G_SPAWN_DEFAULT, NULL, NULL,
                                   &output, NULL, NULL, NULL));
      g_assert_nonnull (strstr (output, "painted "));
      milliseconds[i] =
          (double) (g_ascii_strtoll (strstr (output, "painted ") + strlen ("painted "), NULL, 10) - start) / 1000;
    }
  g_print ("from the start to the maps: %.0f ms\n", compute_median (milliseconds, STARTS));
  return 0;
}
