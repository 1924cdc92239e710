/* Benchmarks the main window's frame time while panning, and the latency from an edit to updated shapes. */
#include "engine/editing/edit.h"
#include "tests/benchmarks/figures.h"
#include "tests/ui/driver.h"
#include "ui/canvas/canvas-private.h"

#include <stdlib.h>

constexpr int FRAMES = 120;
constexpr int EDITS = 60;

typedef struct
{
  int64_t start;
  GArray *milliseconds;
} Stopwatch;

static void
start_stopwatch (Stopwatch *stopwatch)
{
  stopwatch->start = g_get_monotonic_time ();
}

static void
stop_stopwatch (Stopwatch *stopwatch)
{
  const double elapsed = (double) (g_get_monotonic_time () - stopwatch->start) / 1000;

  g_array_append_val (stopwatch->milliseconds, elapsed);
}

static double
finish_with_median (Stopwatch *stopwatch)
{
  g_autoptr (GArray) times = stopwatch->milliseconds;

  g_array_sort (times, compare_doubles);
  return g_array_index (times, double, times->len / 2);
}

/* An input followed by alternating convolutions and activations, so that every node has feature maps. */
static void
open_chain (Driver *driver, int length)
{
  g_autoptr (TwDocument) document = tw_document_new ("Chain");
  TwId last = tw_document_add_item (document, tw_item_new ("input", "input"));

  for (int i = 1; i < length; i++)
    {
      g_autofree char *name = g_strdup_printf ("n%d", i);
      TwItem *item = tw_item_new (i % 2 == 1 ? "convolution" : "activation", name);

      if (i % 2 == 1)
        json_object_update_new (item->attrs, json_pack ("{si si ss}", "filters", 6, "size", 3, "padding", "SAME"));
      tw_item_set_input (item, 0, (TwEdge) { last });
      last = tw_document_add_item (document, item);
    }

  g_autoptr (TwModel) model = tw_model_new (document);
  tw_editor_show_model (tw_workspace_get_editor (driver->workspace), model, NULL);
  wait_until_idle (driver);
}

/* The median time from the start of a frame's layout to the end of its painting. */
static double
time_panning (Driver *driver, TwViewport from)
{
  GdkFrameClock *const clock = gtk_widget_get_frame_clock (GTK_WIDGET (driver->canvas));
  Stopwatch stopwatch = { .milliseconds = g_array_new (FALSE, FALSE, sizeof (double)) };

  g_signal_connect_swapped (clock, "before-paint", G_CALLBACK (start_stopwatch), &stopwatch);
  g_signal_connect_swapped (clock, "after-paint", G_CALLBACK (stop_stopwatch), &stopwatch);
  for (guint frame = 0; frame < FRAMES; frame++)
    {
      const guint before = stopwatch.milliseconds->len;

      tw_pan_zoom_set_viewport (&driver->canvas->pan_zoom,
                                (TwViewport) { { from.origin.x - 7.0 * frame * from.zoom, from.origin.y }, from.zoom });
      while (stopwatch.milliseconds->len == before)
        g_main_context_iteration (NULL, TRUE);
    }
  g_signal_handlers_disconnect_by_data (clock, &stopwatch);
  return finish_with_median (&stopwatch);
}

static void
time_graphs (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  const TwViewport readable = { { 10, 30 }, 0.85 };

  open_chain (driver, 20);
  const double small = time_panning (driver, readable);
  open_chain (driver, 2000);
  const double large = time_panning (driver, readable);
  tw_canvas_zoom_to_fit (driver->canvas);
  const double zoomed_out = time_panning (driver, *tw_canvas_get_viewport (driver->canvas));

  g_print ("panning 20 nodes: %.2f ms a frame\n", small);
  g_print ("panning 2,000 nodes: %.2f ms a frame (%.2f times as long)\n", large, large / small);
  g_print ("panning 2,000 nodes, all in view: %.2f ms a frame (%.2f times as long)\n", zoomed_out, zoomed_out / small);
}

/* Measures from the edit until the nodes and all panes have the new shapes, which the next frame draws. */
static void
time_edits (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  const TwId conv1 = get_diagram_node (driver, "conv1")->item->id;
  Stopwatch stopwatch = { .milliseconds = g_array_new (FALSE, FALSE, sizeof (double)) };

  for (int i = 0; i < EDITS; i++)
    {
      g_autoptr (json_t) filters = json_integer (7 + i % 8);

      start_stopwatch (&stopwatch);
      tw_editor_apply_edit (tw_workspace_get_editor (driver->workspace), "", NULL,
                            tw_edit_set_attr (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)),
                                              conv1, "filters", filters, NULL),
                            NULL);
      stop_stopwatch (&stopwatch);
      g_assert_cmpint (get_diagram_node (driver, "pool1")->shape.dims[3], ==, json_integer_value (filters));
      wait_until_idle (driver);
    }
  g_print ("an edit of LeNet reaches its shapes: %.2f ms (a frame is 16.7 ms)\n", finish_with_median (&stopwatch));
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  time_graphs ();
  time_edits ();
  return 0;
}
