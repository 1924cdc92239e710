/* Window tests of the Properties and Problems panes. */
#include "engine/core/tensor-elements.h"
#include "engine/lowering/layer.h"
#include "tests/support/scratch.h"
#include "tests/ui/rows.h"
#include "ui/model/value-parser.h"
#include "ui/model/workspace.h"

#include <string.h>

static const TwItem *
find_item (const Driver *driver, const char *name)
{
  return tw_document_find_item (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)), name);
}

static void
expect_json (const json_t *json, const char *expected)
{
  g_autofree char *text = json != NULL ? tw_json_dump (json, 0) : NULL;

  g_assert_cmpstr (text, ==, expected);
}

static void
expect_attr (const Driver *driver, const char *item, const char *name, const char *expected)
{
  expect_json (json_object_get (find_item (driver, item)->attrs, name), expected);
}

static void
reveal_node (Driver *driver, const char *path)
{
  tw_view_state_reveal_node (tw_workspace_get_view_state (driver->workspace), path);
  wait_until_idle (driver);
}

static void
test_typed_values (void)
{
  static const struct
  {
    TwAttrKind kind;
    const char *text, *json;
  } cases[] = {
    { TW_ATTR_TENSOR, "1 2 3", "[1, 2, 3]" },
    { TW_ATTR_TENSOR, "［1，2］", "[1, 2]" },
    { TW_ATTR_TENSOR, "[1 2; 3 4]", "[[1, 2], [3, 4]]" },
    { TW_ATTR_TENSOR, "[[1, 2],\n [3, 4]]", "[[1, 2], [3, 4]]" },
    { TW_ATTR_TENSOR, "[7]", "[7]" },
    { TW_ATTR_TENSOR, "[1, 2", NULL },
    { TW_ATTR_TENSOR, "1]", NULL },
    { TW_ATTR_FLOAT, "−.5", "-0.5" },
    { TW_ATTR_INTS, "2", "[2]" },
    { TW_ATTR_SHAPE, "?×28x28", "[null, 28, 28]" },
    { TW_ATTR_SHAPE, "(4,)", "[4]" },
    { TW_ATTR_SHAPE, "()", "[]" },
    { TW_ATTR_SHAPES, "2 3", "[[2, 3]]" },
    { TW_ATTR_DTYPES, "int32, string", "[\"int32\", \"string\"]" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (json_t) value = tw_value_parse_attr (cases[i].kind, cases[i].text, NULL);

      expect_json (value, cases[i].json);
    }
}

static void
test_numbers (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  TwPropertyRow *const row = type_into_row (driver, "Filters", "8", "Return");

  expect_attr (driver, "conv1", "filters", "8");
  for (int i = 0; i < 3; i++)
    press_key ("Up");
  expect_attr (driver, "conv1", "filters", "11");
  g_assert_true (gtk_widget_is_ancestor (gtk_window_get_focus (GTK_WINDOW (driver->window)), row->control));
  press_key ("<Control>z");
  expect_attr (driver, "conv1", "filters", "8");
  g_assert_cmpstr (gtk_editable_get_text (GTK_EDITABLE (row->control)), ==, "8");

  type_into_row (driver, "Filters", "0", "Tab");
  expect_attr (driver, "conv1", "filters", "8");
  g_assert_cmpstr (gtk_editable_get_text (GTK_EDITABLE (row->control)), ==, "0");
  g_assert_nonnull (strstr (gtk_label_get_text (row->error_label), "from 1 to"));

  /* Clicking another node commits the typed text. */
  type_into_row (driver, "Filters", "4", NULL);
  click_at (GTK_WIDGET (driver->canvas), get_title_position (driver, "pool1"));
  expect_attr (driver, "conv1", "filters", "4");
  type_into_row (driver, "Stride", "1", "Return");
  expect_attr (driver, "pool1", "stride", "1");
  press_key ("Down");
  expect_attr (driver, "pool1", "stride", NULL);
}

static void
test_shortcuts_commit_pending_text (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  type_into_row (driver, "Stride", "2", "F5");
  wait_until_idle (driver);
  g_assert_cmpint (get_node_value (driver, "conv1")->shape.dims[1], ==, 14);

  tw_session_proxy_save_async (tw_workspace_get_session_proxy (driver->workspace), get_temp_path ("typed.twalk"), NULL,
                               NULL);
  WAIT_FOR (!tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
  type_into_row (driver, "Filters", "3", NULL);
  press_key ("Caps_Lock");
  press_key ("<Control>s");
  press_key ("Caps_Lock");
  expect_attr (driver, "conv1", "filters", "3");
  WAIT_FOR (!tw_editor_is_modified (tw_workspace_get_editor (driver->workspace)));
}

static void
test_names_and_choices (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  GtkWidget *const window = GTK_WIDGET (driver->window);

  click_at (find_row (window, "Bias")->control, (TwPoint) { 8, 8 });
  WAIT_FOR (json_is_false (json_object_get (find_item (driver, "conv1")->attrs, "bias")));
  gtk_drop_down_set_selected (GTK_DROP_DOWN (find_row (window, "Padding")->control), 1);
  expect_attr (driver, "conv1", "padding", "\"VALID\"");
  gtk_drop_down_set_selected (GTK_DROP_DOWN (find_row (window, "Device")->control), 1);
  g_assert_cmpstr (find_item (driver, "conv1")->device, ==, "/cpu:0");

  g_assert_cmpstr (gtk_label_get_text (type_into_row (driver, "Name", "conv2", "Return")->error_label), !=, "");
  type_into_row (driver, "Name", "edges", "Return");
  g_assert_cmpstr (find_item (driver, "edges")->type, ==, "convolution");
  reveal_node (driver, "classifier");
  type_into_row (driver, "Name", "head", "Return");
  g_assert_cmpstr (tw_view_state_get_active_node (tw_workspace_get_view_state (driver->workspace))->path, ==, "head");

  reveal_node (driver, "conv2/Conv2D");
  g_assert_nonnull (find_widget ("Strides"));
  g_assert_null (find_row (window, "Strides"));
  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), NULL);
  type_into_row (driver, "Title", "Mine", "Return");
  g_assert_cmpstr (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->title, ==, "Mine");
}

/* The selection can change while a drop-down is open, when a file finishes loading or a run stops at another node. */
static void
test_open_dropdown_closes_with_row (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  GtkWidget *const window = GTK_WIDGET (driver->window);

  click_at (find_row (window, "Padding")->control, (TwPoint) { 8, 8 });
  WAIT_FOR (find_widget_of_type (window, GTK_TYPE_POPOVER) != NULL);
  tw_view_state_select_paths (tw_workspace_get_view_state (driver->workspace), TW_NAMES ("conv2"));
  wait_until_idle (driver);
  click_at (find_row (window, "Bias")->control, (TwPoint) { 8, 8 });
  WAIT_FOR (json_is_false (json_object_get (find_item (driver, "conv2")->attrs, "bias")));
}

static void
test_tensors_and_quick_fixes (void)
{
  g_autoptr (Driver) driver = driver_open ("linear");

  reveal_node (driver, "W");
  type_into_row (driver, "Value", "1 2 3", "Return");
  type_into_row (driver, "Shape", "4", "Return");
  type_into_row (driver, "Value[3]", "5", "Return");
  expect_attr (driver, "W", "value", "[1.0, 2.0, 3.0, 5.0]");

  reveal_node (driver, "x");
  g_assert_nonnull (
      strstr (gtk_label_get_text (type_into_row (driver, "Feed", "1 2; 3 4", "Return")->error_label), "(2, 2)"));
  expect_json (find_item (driver, "x")->feed, "[1, 2, 3, 4]");
  type_into_row (driver, "Feed", "", "Return");
  expect_json (find_item (driver, "x")->feed, NULL);

  /* The run fails first for the missing feed or the uninitialized variables, then for the other. */
  tw_main_window_show_pane (driver->window, "problems");
  for (int i = 0; i < 2; i++)
    {
      reveal_node (driver, "loss");
      g_assert_nonnull (find_widget ("Problems (1)"));
      if (find_widget ("Type a Feed") != NULL)
        {
          click_widget ("Type a Feed");
          type_text ("2 2 2 2");
          press_key ("Return");
        }
      else
        click_widget ("Initialize Variables");
      wait_until_idle (driver);
    }
  g_assert_null (find_widget ("Problems (1)"));
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "Mul"), 3), ==, 10);

  tw_session_proxy_close (tw_workspace_get_session_proxy (driver->workspace));
  click_widget ("New Session");
  WAIT_FOR (find_widget ("Initialize Variables") != NULL);
}

static void
test_problem_reveals_its_node (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  reveal_node (driver, "conv2");
  type_into_row (driver, "Kernel Size", "99", "Return");

  g_autofree char *message = g_strdup (get_diagram_node (driver, "conv2")->problem->message);
  g_assert_nonnull (find_widget (message));
  reveal_node (driver, "classifier/dense1");
  tw_main_window_show_pane (driver->window, "problems");
  wait_until_idle (driver);
  click_widget (message);
  g_assert_cmpstr (tw_view_state_get_active_node (tw_workspace_get_view_state (driver->workspace))->path, ==, "conv2");
}

static void
expect_rows (Driver *driver, const char *type)
{
  tw_diagram_editor_add_node (tw_workspace_get_diagram_editor (driver->workspace), &(TwAddRequest) { type });
  for (const TwAttrSpec *spec = tw_item_type_find (type).attrs; spec != NULL && spec->name != NULL; spec++)
    if (!g_str_equal (type, "variable")) /* hides the attributes that its initializer does not use */
      g_assert_nonnull (find_row (GTK_WIDGET (driver->window), spec->title));
  tw_editor_undo (tw_workspace_get_editor (driver->workspace));
  g_assert_null (tw_history_get_undo_label (tw_editor_get_history (
      tw_workspace_get_editor (driver->workspace)))); /* showing rows must not edit the document */
}

static void
test_every_type_has_its_rows (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);

  for (const TwLayer *const *layer = tw_layers_list (); *layer != NULL; layer++)
    expect_rows (driver, (*layer)->name);
  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    if ((*op)->attrs != NULL)
      expect_rows (driver, (*op)->name);

  tw_diagram_editor_add_node (tw_workspace_get_diagram_editor (driver->workspace), &(TwAddRequest) { "note" });
  wait_until_idle (driver);
  type_into_row (driver, "Text", "one", "Return");
  type_text ("two");
  expect_attr (driver, "note1", "text", "\"one\\ntwo\"");
  press_key ("<Control>z");
  expect_attr (driver, "note1", "text", NULL);
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/properties/typed-values", test_typed_values);
  g_test_add_func ("/properties/numbers", test_numbers);
  g_test_add_func ("/properties/shortcuts-commit-pending-text", test_shortcuts_commit_pending_text);
  g_test_add_func ("/properties/names-and-choices", test_names_and_choices);
  g_test_add_func ("/properties/open-dropdown-closes-with-row", test_open_dropdown_closes_with_row);
  g_test_add_func ("/properties/tensors-and-quick-fixes", test_tensors_and_quick_fixes);
  g_test_add_func ("/properties/problem-reveals-its-node", test_problem_reveals_its_node);
  g_test_add_func ("/properties/every-type-has-its-rows", test_every_type_has_its_rows);
  return g_test_run ();
}
