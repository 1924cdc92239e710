/* The geometry of a sliding window. */
#include "kernels/window-geometry.h"

#include <glib.h>

/* A window that slides along a single row. */
static TwWindowGeometry
make_row_window (TwWindowAxis x)
{
  return (
      TwWindowGeometry) { .batch = 1, .y = { 1, 1, 1, 1 }, .x = x, .in_channels = 1, .out_channels = 1, .groups = 1 };
}

static void
test_same_pads_odd_remainder_after (void)
{
  TwWindowGeometry window = make_row_window ((TwWindowAxis) { .input = 4, .size = 3, .stride = 2, .dilation = 1 });

  g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_SAME), ==, TW_WINDOW_OK);
  g_assert_cmpint (window.x.output, ==, 2);
  g_assert_cmpint (window.x.pad_before, ==, 0);
  g_assert_cmpint (window.x.pad_after, ==, 1);
}

static void
test_unknown_sizes (void)
{
  TwWindowGeometry window = make_row_window ((TwWindowAxis) { .input = 9, .size = -1, .stride = 2, .dilation = 1 });

  window.y.input = -1;
  g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_SAME), ==, TW_WINDOW_OK);
  g_assert_cmpint (window.y.output, ==, -1);
  g_assert_cmpint (window.x.output, ==, 5);
  g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_VALID), ==, TW_WINDOW_OK);
  g_assert_cmpint (window.x.output, ==, -1);
}

static void
test_invalid_geometry (void)
{
  const int64_t limit = TW_WINDOW_LIMIT;
  const struct
  {
    TwWindowAxis axis;
    TwWindowStatus expected_status;
  } cases[] = {
    { { 4, 3, 1, 2 }, TW_WINDOW_TOO_LARGE },
    { { 4, 3, 1, 2, 1, 0 }, TW_WINDOW_OK },
    { { 4, 0, 1, 1 }, TW_WINDOW_OUT_OF_RANGE },
    { { 4, 3, 0, 1 }, TW_WINDOW_OUT_OF_RANGE },
    { { 4, 3, 1, 1, -1, 0 }, TW_WINDOW_OUT_OF_RANGE },
    { { 4, 3, 1, INT64_MAX }, TW_WINDOW_OUT_OF_RANGE },
    { { INT64_MAX, 3, 1, 1, 1, 1 }, TW_WINDOW_OUT_OF_RANGE },
    { { 4, limit, limit, limit, limit, limit }, TW_WINDOW_TOO_LARGE },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      TwWindowGeometry window = make_row_window (cases[i].axis);

      g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_EXPLICIT), ==, cases[i].expected_status);
    }
}

static void
test_taps_skip_the_padding (void)
{
  TwWindowGeometry window = make_row_window (
      (TwWindowAxis) { .input = 4, .size = 3, .stride = 1, .dilation = 2, .pad_before = 5, .pad_after = 2 });
  g_autoptr (GString) visited = g_string_new (NULL);

  g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_EXPLICIT), ==, TW_WINDOW_OK);
  for (int64_t output_index = 0; output_index < tw_window_geometry_count_outputs (&window); output_index++)
    {
      for (TwWindowIterator tap = tw_window_geometry_iterate_taps (&window, output_index);
           tw_window_iterator_next (&tap);)
        g_string_append_printf (visited, "%c%d", (char) ('a' + tap.element), (int) tap.pixel);
      g_string_append_c (visited, '|');
    }
  g_assert_cmpstr (visited->str, ==, "|c0|c1|b0c2|b1c3|a0b2|a1b3|");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/window/same-pads-odd-remainder-after", test_same_pads_odd_remainder_after);
  g_test_add_func ("/window/unknown-sizes", test_unknown_sizes);
  g_test_add_func ("/window/invalid-geometry", test_invalid_geometry);
  g_test_add_func ("/window/taps-skip-the-padding", test_taps_skip_the_padding);
  return g_test_run ();
}
