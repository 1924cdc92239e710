/* Window tests of breakpoints, break conditions, slices and the kernel source viewer. */
#include "engine/io/file.h"
#include "engine/io/npy.h"
#include "tests/support/documents.h"
#include "tests/support/scratch.h"
#include "tests/ui/driver.h"
#include "ui/debugger/source-snippets.h"
#include "ui/explanation/explanation-view.h"
#include "ui/feature-maps/actions.h"
#include "ui/feature-maps/feature-map-page.h"
#include "ui/feature-maps/feature-map-pane-private.h"

static const TwBreakEvent *
get_break_event (const Driver *driver)
{
  return &tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace))->debug_state->break_event;
}

static void
press_key_and_wait (Driver *driver, const char *key)
{
  press_key (key);
  wait_until_idle (driver);
}

static void
activate_action (Driver *driver, const char *action)
{
  g_assert_true (gtk_widget_activate_action (GTK_WIDGET (driver->window), action, NULL));
  wait_until_idle (driver);
}

static void
test_softmax_then_log (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  g_autoptr (TwDocument) document = tw_document_new ("");
  const TwId logits = add_item (&document, "Const", "value=[200.0,0,0]", 0);

  add_item (&document, "Neg", "", add_item (&document, "Log", "", add_item (&document, "Softmax", "", logits)));

  g_autoptr (TwModel) model = tw_model_new (document);
  tw_editor_show_model (tw_workspace_get_editor (driver->workspace), model, NULL);
  wait_until_idle (driver);
  g_assert_cmpstr (driver->message, ==, "Stopped at Log, which produced 2 infinite values.");
  g_assert_cmpstr (tw_view_state_get_active_node (tw_workspace_get_view_state (driver->workspace))->path, ==, "Log");
  g_assert_true (
      tw_element_ref_equal (tw_view_state_get_pinned_element (tw_workspace_get_view_state (driver->workspace)),
                            (TwElementRef) { get_diagram_node (driver, "Log")->output, 1 }));
  g_assert_null (get_node_value (driver, "Neg"));

  GtkWidget *const figure = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_EXPLANATION_VIEW);
  g_assert_true (gtk_widget_get_mapped (figure));
  gtk_widget_grab_focus (figure);
  press_key_and_wait (driver, "Return");
  g_assert_true (
      tw_element_ref_equal (tw_view_state_get_pinned_element (tw_workspace_get_view_state (driver->workspace)),
                            (TwElementRef) { get_diagram_node (driver, "Softmax")->output, 1 }));

  g_autofree char *numeric_error =
      tw_trace_find_numeric_error (tw_explanation_view_get_figure (TW_EXPLANATION_VIEW (figure))->trace, NULL);
  g_assert_true (g_str_has_prefix (numeric_error, "Underflow in Softmax"));

  press_key_and_wait (driver, "F5");
  g_assert_nonnull (get_node_value (driver, "Neg")); /* Neg only propagates the infinities */
  g_assert_cmpint (get_break_event (driver)->reason, ==, TW_BREAK_NONE);
  activate_action (driver, "win.stop-on-nan");
  press_key_and_wait (driver, "F5");
  g_assert_nonnull (get_node_value (driver, "Neg"));
}

static void
test_breakpoints (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  click_at (GTK_WIDGET (driver->canvas), get_title_position (driver, "conv2"));
  press_key_and_wait (driver, "F9");

  const TwRect box = get_diagram_node (driver, "conv2")->box;
  g_assert_cmphex (
      get_pixel_color (GTK_WIDGET (driver->canvas), diagram_to_canvas (driver, (TwPoint) { box.x + 3, box.y + 1 })), ==,
      tw_theme_get (false)->error);
  press_key_and_wait (driver, "F5");
  g_assert_cmpstr (driver->message, ==, "Stopped at the breakpoint before conv2.");
  g_assert_nonnull (get_node_value (driver, "pool1"));
  g_assert_null (get_node_value (driver, "conv2"));

  click_at (GTK_WIDGET (driver->canvas), get_title_position (driver, "relu2"));
  press_key_and_wait (driver, "F4");
  g_assert_nonnull (get_node_value (driver, "relu2"));
  g_assert_null (get_node_value (driver, "pool2"));

  tw_editor_apply_edit (
      tw_workspace_get_editor (driver->workspace), "", NULL,
      tw_edit_rename (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)), "conv2", "second", NULL),
      NULL);
  wait_until_idle (driver);
  g_assert_cmpint (get_diagram_node (driver, "second")->state, ==, TW_DIAGRAM_NODE_NEXT);
  press_key_and_wait (driver, "<Shift>F9");
  press_key_and_wait (driver, "F5");
  press_key_and_wait (driver, "F5");
  g_assert_nonnull (get_node_value (driver, "output"));
}

static void
test_threshold (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  activate_action (driver, "win.threshold");
  WAIT_FOR (!gtk_window_is_active (GTK_WINDOW (driver->window)) && find_widget ("Stop Past a Threshold") != NULL);
  type_text ("-3");
  WAIT_FOR (find_widget ("Type a number above zero, such as 100 or 2.5e3.") != NULL);
  press_key ("<Control>a");
  type_text ("2.5");
  press_key ("Return");
  WAIT_FOR (tw_debugger_get_config (tw_workspace_get_debugger (driver->workspace))->threshold == 2.5);
  activate_action (driver, "win.run");

  const TwElementRef pinned = tw_view_state_get_pinned_element (tw_workspace_get_view_state (driver->workspace));
  g_assert_cmpint (get_break_event (driver)->reason, ==, TW_BREAK_THRESHOLD);
  g_assert_cmpstr (pinned.output.node->name, ==, "conv2/Conv2D");
  g_assert_cmpstr (tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace))->scope, ==, "conv2");
  g_assert_cmpfloat (ABS (tw_tensor_get_real (tw_session_proxy_find_value (
                                                  tw_workspace_get_session_proxy (driver->workspace), pinned.output),
                                              pinned.index)),
                     >, 2.5);
}

static void
on_clipboard_read (GObject *clipboard, GAsyncResult *result, gpointer text)
{
  *(char **) text = gdk_clipboard_read_text_finish (GDK_CLIPBOARD (clipboard), result, NULL);
}

static void
test_slices (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  TwFeatureMapPane *const pane = tw_feature_map_page_get_pane (tw_feature_map_page_find (GTK_WINDOW (driver->window)));
  const int64_t element = (9 * 28 + 12) * 6 + 3;
  g_autofree char *copied = NULL;

  activate_action (driver, "win.slice");
  type_text ("0, 8:11, 10:14, 3");
  press_key_and_wait (driver, "Return");
  g_assert_cmpfloat (tw_feature_map_pane_find_element (pane, element + 1).width, ==, 0);
  click_at (GTK_WIDGET (pane), tw_rect_get_center (tw_feature_map_pane_find_element (pane, element)));
  g_assert_true (g_str_has_prefix (tw_feature_map_pane_get_readout (pane), "conv1[0, 9, 12, 3] = "));

  activate_action (driver, "win.copy-values");
  gdk_clipboard_read_text_async (gtk_widget_get_clipboard (GTK_WIDGET (pane)), NULL, on_clipboard_read, &copied);
  WAIT_FOR (copied != NULL);
  tw_save_shown_values (GTK_WIDGET (driver->window), get_temp_path ("part.npy"));
  WAIT_FOR (g_str_equal (driver->message, "Saved part.npy, with the shape (3, 4)."));

  g_autoptr (GBytes) bytes = tw_file_read (get_temp_path ("part.npy"), NULL);
  g_autoptr (TwTensor) saved = tw_npy_parse (bytes, "", NULL);
  g_autoptr (TwTensor) pasted = parse_tensor_literal (copied, TW_FLOAT32);
  g_assert_true (tw_shape_equal (&saved->shape, &TW_SHAPE (3, 4)));
  g_assert_cmpfloat (tw_tensor_get_real (saved, 4 + 2), ==,
                     tw_tensor_get_real (get_node_value (driver, "conv1"), element));
  g_assert_true (tw_tensor_equal (pasted, saved));

  tw_save_shown_feature_maps (GTK_WIDGET (driver->window), get_temp_path ("part.png"));
  WAIT_FOR (g_str_equal (driver->message, "Saved part.png."));
  g_assert_nonnull (gdk_pixbuf_get_file_info (get_temp_path ("part.png"), NULL, NULL));

  activate_action (driver, "win.slice");
  type_text ("0, 99");
  activate_action (driver, "win.copy-values");
  g_assert_cmpstr (driver->message, ==, "Axis 1 has size 28, so index 99 is out of range.");
}

/* Each snippet matches its source file verbatim at its line number. */
static void
test_every_op_has_its_source (void)
{
  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    {
      const TwSourceSnippet *const *snippet = tw_source_snippets_find ((*op)->name);

      g_assert_true (snippet != NULL && *snippet != NULL);
      for (; *snippet != NULL; snippet++)
        {
          g_autofree char *path = g_test_build_filename (G_TEST_DIST, "..", (*snippet)->file, NULL);
          g_autofree char *file = NULL;

          g_assert_true (g_file_get_contents (path, &file, NULL, NULL));

          g_auto (GStrv) lines = g_strsplit (file, "\n", (*snippet)->line);
          g_assert_true (g_str_has_prefix (lines[(*snippet)->line - 1], (*snippet)->text));
        }
    }
  g_assert_nonnull (strstr (tw_source_snippets_find ("Relu")[0]->text, "\nrelu ("));
  g_assert_nonnull (
      strstr (tw_source_snippets_find ("Conv2DBackpropFilter")[0]->text, "convolution_filter_gradient ("));
}

static void
test_code_window (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  const TwSourceSnippet *const snippet = tw_source_snippets_find ("Conv2D")[0];
  g_autofree char *location = g_strdup_printf ("kernels/reference/convolution.c:%d", snippet->line);

  press_key ("<Control>u");
  WAIT_FOR (find_widget (location) != NULL && find_widget ("output (1, 2, 2, 1)") != NULL);
  g_assert_nonnull (find_widget (snippet->text));
  WAIT_FOR (gtk_window_is_active (GTK_WINDOW (gtk_widget_get_root (find_widget (location)))));
  press_key ("Down");
  press_key ("Down");
  WAIT_FOR (find_widget (tw_op_find ("BiasAdd")->formula) != NULL);

  gtk_window_destroy (GTK_WINDOW (gtk_widget_get_root (find_widget ("Reference Kernel"))));
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/debugger/every-op-has-its-source", test_every_op_has_its_source);
  g_test_add_func ("/debugger/softmax-then-log", test_softmax_then_log);
  g_test_add_func ("/debugger/breakpoints", test_breakpoints);
  g_test_add_func ("/debugger/threshold", test_threshold);
  g_test_add_func ("/debugger/slices", test_slices);
  g_test_add_func ("/debugger/code-window", test_code_window);
  return g_test_run ();
}
