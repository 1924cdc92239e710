/* Window tests of Why This Value: pinning, tracing a value to its operands, receptive fields and Slide. */
#include "engine/core/tensor-literal.h"
#include "tests/support/documents.h"
#include "tests/support/traced-run.h"
#include "tests/ui/scenes.h"
#include "ui/explanation/explanation-pane.h"
#include "ui/render/node-preview.h"

static GtkWidget *
get_explanation_view (const Driver *driver)
{
  return find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_EXPLANATION_VIEW);
}

static const TwExplanationFigure *
get_figure (const Driver *driver)
{
  return tw_explanation_view_get_figure (TW_EXPLANATION_VIEW (get_explanation_view (driver)));
}

static Driver *
open_pane (const char *model)
{
  Driver *driver = driver_open (model);

  /* Click at the top of the label, close to the divider. */
  click_at (find_widget ("Why This Value"), (TwPoint) { 20, 5 });
  wait_until_idle (driver);
  g_assert_cmpstr (tw_main_window_get_pane (driver->window), ==, "why");
  return driver;
}

static void
expect_derivation (const Driver *driver, const char *expected)
{
  g_autofree char *derivation = tw_derivation_to_string (&get_figure (driver)->derivation);

  g_assert_cmpstr (derivation, ==, expected);
}

static TwRect
get_element_rect (const Driver *driver, const char *path, TwGridPosition position)
{
  const TwTiling tiling = tw_diagram_node_get_tiling (get_diagram_node (driver, path));

  return tw_tiling_get_element_rect (&tiling, &get_diagram_node (driver, path)->grid, position);
}

static TwPoint
get_element_center (const Driver *driver, const char *path, TwGridPosition position)
{
  return diagram_to_canvas (driver, tw_rect_get_center (get_element_rect (driver, path, position)));
}

static void
click_operand (const Driver *driver, const char *name, int64_t index)
{
  const TwElementRef element =
      find_element_by_name (tw_editor_get_lowering (tw_workspace_get_editor (driver->workspace)), name, index);

  WAIT_FOR (tw_figure_find_operand (get_figure (driver), element).width > 0);
  click_at (get_explanation_view (driver), tw_rect_get_center (tw_figure_find_operand (get_figure (driver), element)));
}

static void
test_worked_example (void)
{
  g_autoptr (Driver) driver = open_pane (g_test_get_filename (G_TEST_DIST, "data", "paper.json", NULL));
  GtkWidget *const canvas = GTK_WIDGET (driver->canvas);

  click_widget ("Initialize");
  wait_until_idle (driver);
  click_widget ("Run");
  wait_until_idle (driver);
  tw_view_state_pin_element (
      tw_workspace_get_view_state (driver->workspace),
      find_element_by_name (tw_editor_get_lowering (tw_workspace_get_editor (driver->workspace)), "d(K)", 3));
  expect_derivation (driver, "d(K)[1, 1, 0, 0] = 3×2 + 0 (the other 8) = 6");
  click_operand (driver, "X", 6);
  expect_derivation (driver, "X[0, 1, 2, 0] = 3");
  click_widget ("d(K)[1, 1, 0, 0]");
  click_operand (driver, "d(conv)", 1);
  expect_derivation (driver, "d(conv)[0, 0, 1, 0] = 2 (upstream gradient) × 1 (derivative) = 2");
  press_key ("Return");
  expect_derivation (driver, "d(relu)[0, 0, 1, 0] = all of 2, as the maximum = 2");
  for (int press = 0; press < 3; press++) /* one more than the length of the breadcrumb trail */
    press_key ("BackSpace");
  expect_derivation (driver, "d(K)[1, 1, 0, 0] = 3×2 + 0 (the other 8) = 6");

  /* Seek back to the end of the forward pass. Hovering previews, and clicking pins. */
  tw_session_proxy_seek (
      tw_workspace_get_session_proxy (driver->workspace),
      1
          + tw_snapshot_find_step (
              tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace)),
              find_element_by_name (tw_editor_get_lowering (tw_workspace_get_editor (driver->workspace)), "y", 0)
                  .output.node));
  wait_until_idle (driver);
  click_at (canvas, get_element_center (driver, "conv", (TwGridPosition) { 0, 0, 1 }));
  move_pointer (canvas, get_element_center (driver, "relu", (TwGridPosition) { 0, 1, 0 }));
  WAIT_FOR (tw_output_equal (tw_view_state_get_hovered_element (tw_workspace_get_view_state (driver->workspace)).output,
                             get_diagram_node (driver, "relu")->output));
  expect_derivation (driver, "relu[0, 1, 0, 0] = max(−1, 0) = 0");
  click_at (get_explanation_view (driver), (TwPoint) { 2, 2 });
  expect_derivation (driver, "conv[0, 0, 1, 0] = 2×1 + 0×0 + 1×(−1) + 3×2 − 1 = 6");
  press_key ("Left");
  expect_derivation (driver, "conv[0, 0, 0, 0] = 1×1 + 2×0 + 0×(−1) + 1×2 − 1 = 2");
}

static bool
is_highlighted (const Driver *driver, TwPoint diagram_point)
{
  const TwColor color = get_pixel_color (GTK_WIDGET (driver->canvas), diagram_to_canvas (driver, diagram_point));

  return (int) (color >> 16) - (int) (color & 0xff) > 60; /* orange on a gray image */
}

static void
test_receptive_field (void)
{
  g_autoptr (Driver) driver = open_pane (NULL);
  g_autoptr (TwDocument) document = tw_document_new ("");
  TwId last = add_item (&document, "input", "height=28 width=28 channels=1", 0);
  const TwId input = last;

  for (int round = 0; round < 2; round++)
    last = add_item (&document, "max-pool", "size=2",
                     add_item (&document, "convolution", "filters=1 size=5 padding=VALID", last));

  g_autoptr (TwModel) model = tw_model_new (document);
  const char *const name = tw_document_get_item (document, input)->name;
  tw_editor_show_model (tw_workspace_get_editor (driver->workspace), model, NULL);
  wait_until_idle (driver);
  click_at (GTK_WIDGET (driver->canvas),
            get_element_center (driver, tw_document_get_item (document, last)->name, (TwGridPosition) { 0, 1, 1 }));
  wait_until_idle (driver);

  const TwIndexBox *const region =
      tw_receptive_field_get (tw_view_state_get_receptive_field (tw_workspace_get_view_state (driver->workspace)),
                              get_diagram_node (driver, name)->output);
  for (int axis = 1; axis <= 2; axis++)
    {
      g_assert_cmpint (region->first[axis], ==, 4);
      g_assert_cmpint (region->last[axis], ==, 19);
    }

  const TwRect highlight = tw_rect_union (get_element_rect (driver, name, (TwGridPosition) { 0, 4, 4 }),
                                          get_element_rect (driver, name, (TwGridPosition) { 0, 19, 19 }));
  const TwPoint center = tw_rect_get_center (highlight);
  g_assert_true (is_highlighted (driver, (TwPoint) { highlight.x, center.y })
                 && is_highlighted (driver, (TwPoint) { highlight.x + highlight.width, center.y }));
  g_assert_true (is_highlighted (driver, (TwPoint) { center.x, highlight.y })
                 && is_highlighted (driver, (TwPoint) { center.x, highlight.y + highlight.height }));
  g_assert_false (is_highlighted (driver, center) || is_highlighted (driver, (TwPoint) { highlight.x - 3, center.y }));
}

static void
test_underflow (void)
{
  g_autoptr (Driver) driver = open_pane (g_test_get_filename (G_TEST_DIST, "data", "underflow.json", NULL));

  click_widget ("Run");
  wait_until_idle (driver);
  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES ("log"));
  expect_derivation (driver, "log[1] = ln 0 = −∞");
  g_assert_nonnull (strstr (get_figure (driver)->derivation.numeric_error, "that 0 is an underflow in Softmax"));
  click_operand (driver, "shares", 1);
  g_assert_cmpstr (get_figure (driver)->derivation.numeric_error, ==,
                   "Underflow in Softmax: the true value, 1.4e-87, is too small for float32, so it became 0.");
}

static void
test_nan_origin (void)
{
  g_autoptr (Driver) driver = driver_open ("lesson-9");

  show_scene (driver, 2);
  g_assert_cmpstr (get_figure (driver)->derivation.numeric_error, ==,
                   "The NaN originates here, from an infinity produced by log.");
  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES ("sum"));
  tw_view_state_pin_element (
      tw_workspace_get_view_state (driver->workspace),
      find_element_by_name (tw_editor_get_lowering (tw_workspace_get_editor (driver->workspace)), "sum", 0));
  g_assert_true (g_str_has_prefix (get_figure (driver)->derivation.numeric_error,
                                   "It originates upstream: the operand from product"));
}

/* The elements of LeNet's first feature maps are barely larger than a pixel. */
static void
test_tooltip_names_the_pinned_element (void)
{
  g_autoptr (Driver) driver = open_pane ("lenet");

  for (int row = 10; row < 18; row++)
    {
      click_at (GTK_WIDGET (driver->canvas),
                get_element_center (driver, "conv1", (TwGridPosition) { row % 6, row, row }));

      const TwTensor *const feature_maps = get_node_value (driver, "conv1");
      const int64_t index = tw_view_state_get_pinned_element (tw_workspace_get_view_state (driver->workspace)).index;
      g_autofree char *index_text = tw_format_index ("conv1", &feature_maps->shape, index);
      g_autofree char *value = tw_tensor_element_to_string (feature_maps, index);
      g_autofree char *expected = g_strdup_printf ("%s = %s", index_text, value);
      const TwPoint center = get_element_center (driver, "conv1", (TwGridPosition) { row % 6, row, row });

      move_pointer (GTK_WIDGET (driver->canvas), (TwPoint) { center.x + 2, center.y });
      move_pointer (GTK_WIDGET (driver->canvas), center);
      WAIT_FOR (find_widget (expected) != NULL);
    }
}

static void
test_slide (void)
{
  g_autoptr (Driver) driver = open_pane ("lenet");
  const TwViewState *const view = tw_workspace_get_view_state (driver->workspace);
  GtkWidget *const pane = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_EXPLANATION_PANE);
  GtkRange *const speed = GTK_RANGE (find_widget_of_type (pane, GTK_TYPE_SCALE));
  GtkWidget *const slide = find_widget_of_type (pane, GTK_TYPE_TOGGLE_BUTTON);
  const int64_t channel = get_figure (driver)->trace->subject.element.index % 6;

  gtk_range_set_value (speed, 0);
  click_at (slide, tw_rect_get_center (tw_widget_get_area (slide)));
  g_assert_nonnull (tw_view_state_get_pinned_element (view).output.node);
  g_assert_cmpint (tw_view_state_get_pinned_element (view).index, <, 28 * 28 * 6 / 2);
  gtk_range_set_value (speed, 10);
  WAIT_FOR (!gtk_toggle_button_get_active (GTK_TOGGLE_BUTTON (slide)));
  g_assert_cmpint (tw_view_state_get_pinned_element (view).index, ==, (28 * 28 - 1) * 6L + channel);

  /* Selecting the next node preserves the element index, and a ReLU has no sliding window. */
  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES ("relu1"));
  g_assert_cmpint (get_figure (driver)->trace->kind, ==, TW_TRACE_UNARY);
  g_assert_cmpint (get_figure (driver)->trace->subject.element.index, ==,
                   tw_view_state_get_pinned_element (view).index);
  g_assert_false (gtk_widget_get_mapped (slide));
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/explanation/worked-example", test_worked_example);
  g_test_add_func ("/explanation/receptive-field", test_receptive_field);
  g_test_add_func ("/explanation/underflow", test_underflow);
  g_test_add_func ("/explanation/nan-origin", test_nan_origin);
  g_test_add_func ("/explanation/tooltip-names-the-pinned-element", test_tooltip_names_the_pinned_element);
  g_test_add_func ("/explanation/slide", test_slide);
  return g_test_run ();
}
