/* Window tests of adding nodes from the palette and by search, and of Find. */
#include "tests/ui/driver.h"
#include "ui/canvas/canvas.h"
#include "ui/model/search-providers.h"
#include "ui/palette/palette.h"
#include "ui/widgets/search-list.h"

#include <locale.h>

static const TwSearchItem *
find_best_match (const GPtrArray *search_items, const char *query)
{
  g_autoptr (GPtrArray) found = tw_search_items_filter (search_items, query);

  g_assert_cmpuint (found->len, >, 0);
  return found->pdata[0];
}

static bool
contains_type (const GPtrArray *search_items, const char *type)
{
  for (guint i = 0; i < search_items->len; i++)
    if (g_strcmp0 (((const TwSearchItem *) search_items->pdata[i])->target, type) == 0)
      return true;
  return false;
}

static const TwItem *
wait_for_item (const Driver *driver, const char *name)
{
  WAIT_FOR (tw_document_find_item (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)), name) != NULL);
  return tw_document_find_item (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)), name);
}

static void
open_search (Driver *driver, const char *accelerator)
{
  press_key (accelerator);
  WAIT_FOR (find_widget_of_type (GTK_WIDGET (driver->canvas), TW_TYPE_SEARCH_LIST) != NULL);
}

static void
test_palette_height_is_stable (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  GtkWidget *const palette = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_PALETTE_PANE);
  const int height = gtk_widget_get_height (palette);

  click_widget ("Convolution");
  wait_for_item (driver, "conv1");
  wait_until_idle (driver);
  g_assert_cmpint (gtk_widget_get_height (palette), ==, height);
}

static void
test_scrolling_as_the_list_changes (gconstpointer query)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  GtkWidget *const palette = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_PALETTE_PANE);
  GtkAdjustment *const scroll =
      gtk_scrollable_get_vadjustment (GTK_SCROLLABLE (find_widget_of_type (palette, GTK_TYPE_LIST_VIEW)));

  gtk_adjustment_set_value (scroll, 20);
  gtk_editable_set_text (GTK_EDITABLE (find_widget_of_type (palette, GTK_TYPE_SEARCH_ENTRY)), query);
  gtk_adjustment_set_value (scroll, 50);
  g_assert_cmpfloat (gtk_adjustment_get_value (scroll), ==, 0);
  wait_until_idle (driver);
  gtk_adjustment_set_value (scroll, 50);
  g_assert_cmpfloat (gtk_adjustment_get_value (scroll), ==, g_str_equal (query, "zzzz") ? 0 : 50);
}

static void
test_best_match_is_first (void)
{
  static const char *const cases[][2] = {
    { "conv", "convolution" }, { "pool", "max-pool" },     { "relu", "activation" },   { "mul", "Mul" },
    { "add", "Add" },          { "const", "Const" },       { "variable", "variable" }, { "placeholder", "Placeholder" },
    { "AddV2", "Add" },        { "MAX_POOL", "max-pool" }, { "mat prod", "MatMul" },   { "fully connected", "dense" },
    { "卷积", "convolution" }, { "卷積", "convolution" },  { "池化", "max-pool" },     { "ｃｏｎｖ", "convolution" },
  };
  g_autoptr (GPtrArray) search_items = tw_search_items_list_types ();
  g_autoptr (GPtrArray) none = tw_search_items_filter (search_items, "<b>zzz");

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    g_assert_cmpstr (find_best_match (search_items, cases[i][0])->target, ==, cases[i][1]);
  g_assert_cmpuint (none->len, ==, 0);
  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    g_assert_true (contains_type (search_items, (*op)->name));
}

static void
test_english_finds_chinese (void)
{
  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
      g_test_trap_assert_passed ();
      return;
    }

  g_setenv ("LANGUAGE", "zh_CN", TRUE);
  setlocale (LC_MESSAGES, "C.UTF-8");
  textdomain (GETTEXT_PACKAGE); /* invalidates gettext's cache */

  g_autoptr (GPtrArray) search_items = tw_search_items_list_types ();
  g_assert_cmpstr (find_best_match (search_items, "conv")->title, ==, "卷积");
  g_assert_cmpstr (find_best_match (search_items, "matrix product")->title, ==, "矩阵乘法");
}

static void
test_edge_filters_results (void)
{
  g_autoptr (Driver) driver = driver_open ("queue");
  const TwLowering *const lowering = tw_editor_get_lowering (tw_workspace_get_editor (driver->workspace));
  g_autoptr (GPtrArray) after_queue = tw_search_items_list_compatible_types (
      lowering, &(TwAddRequest) { .after = { wait_for_item (driver, "queue")->id } });
  g_autoptr (GPtrArray) after_integers = tw_search_items_list_compatible_types (
      lowering, &(TwAddRequest) { .after = { wait_for_item (driver, "digits")->id } });
  g_autoptr (GPtrArray) before_dequeue = tw_search_items_list_compatible_types (
      lowering, &(TwAddRequest) { .before = { wait_for_item (driver, "dequeue")->id } });

  g_assert_true (contains_type (after_queue, "QueueDequeueV2"));
  g_assert_false (contains_type (after_queue, "Add"));
  g_assert_true (contains_type (after_integers, "Add"));
  g_assert_false (contains_type (after_integers, "Const"));
  g_assert_false (contains_type (after_integers, "convolution"));
  g_assert_false (contains_type (after_integers, "QueueDequeueV2"));
  g_assert_true (contains_type (before_dequeue, "FIFOQueueV2"));
  g_assert_false (contains_type (before_dequeue, "Const"));
}

static void
test_click_drag_and_type (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);
  GtkWidget *const palette = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_PALETTE_PANE);

  click_at (find_widget_of_type (palette, GTK_TYPE_SEARCH_ENTRY), (TwPoint) { 60, 10 });
  type_text ("input");
  press_key ("Return");
  type_text ("conv");
  press_key ("Return");
  g_assert_cmpuint (tw_item_get_input (wait_for_item (driver, "conv1"), 0).source, ==,
                    wait_for_item (driver, "input1")->id);

  wait_until_idle (driver);
  click_widget ("Sigmoid");
  g_assert_cmpstr (tw_attr_string (wait_for_item (driver, "sigmoid1")->attrs, "function"), ==, "Sigmoid");

  wait_until_idle (driver);
  drag_pointer (find_widget ("ReLU"), (TwPoint) { 10, 8 }, GTK_WIDGET (driver->canvas), (TwPoint) { 60, 40 });
  g_assert_true (wait_for_item (driver, "relu1")->position.is_set);
  g_assert_cmpuint (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->items->len, ==, 4);
}

static void
test_keyboard_and_input_method (void)
{
  g_autoptr (Driver) driver = driver_open (NULL);

  open_search (driver, "<Shift>a");
  type_text ("pool");
  press_key ("Down");
  press_key ("Down");
  press_key ("Up");
  press_key ("Return");
  g_assert_cmpstr (wait_for_item (driver, "pool1")->type, ==, "average-pool");

  /* GTK's built-in input method composes a character from its code point: Escape cancels one, and Enter commits 卷
   * and 积. */
  wait_until_idle (driver);
  open_search (driver, "<Shift>a");
  press_key ("<Control><Shift>u");
  type_text ("41");
  press_key ("Escape");
  for (const char *const *code = TW_NAMES ("5377", "79ef"); *code != NULL; code++)
    {
      press_key ("<Control><Shift>u");
      type_text (*code);
      press_key ("Return");
    }
  g_assert_cmpuint (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->items->len, ==, 1);
  press_key ("Return");
  g_assert_cmpstr (wait_for_item (driver, "conv1")->type, ==, "convolution");

  wait_until_idle (driver);
  open_search (driver, "<Shift>a");
  type_text ("zzz");
  press_key ("Return");
  press_key ("Escape");
  WAIT_FOR (gtk_widget_is_focus (GTK_WIDGET (driver->canvas)));
  g_assert_cmpuint (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))->items->len, ==, 2);
}

static void
test_find (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  open_search (driver, "<Control>f");
  type_text ("dense2");
  press_key ("Return");
  g_assert_cmpstr (tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace))->scope, ==,
                   "classifier");
  g_assert_cmpstr (tw_view_state_get_active_node (tw_workspace_get_view_state (driver->workspace))->path, ==,
                   "classifier/dense2");

  wait_until_idle (driver);
  open_search (driver, "<Control>f");
  type_text ("conv2/bias");
  press_key ("Return");
  g_assert_cmpstr (tw_view_state_get_active_node (tw_workspace_get_view_state (driver->workspace))->path, ==,
                   "conv2/bias");
}

/* The last known pointer position can be off screen, after a drag or after the window shrank. */
static void
test_search_at_offscreen_position (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  tw_canvas_show_add_search (driver->canvas, (TwPoint) { 5000, -3000 }, &(TwAddRequest) {});
  WAIT_FOR (find_widget_of_type (GTK_WIDGET (driver->canvas), TW_TYPE_SEARCH_LIST) != NULL);
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);

  g_autofree char *translations = g_test_build_filename (G_TEST_BUILT, "..", "po", NULL);
  bindtextdomain (GETTEXT_PACKAGE, translations);
  g_test_add_func ("/palette/best-match-is-first", test_best_match_is_first);
  g_test_add_func ("/palette/english-finds-chinese", test_english_finds_chinese);
  g_test_add_func ("/palette/edge-filters-results", test_edge_filters_results);
  g_test_add_func ("/palette/click-drag-and-type", test_click_drag_and_type);
  g_test_add_func ("/palette/keyboard-and-input-method", test_keyboard_and_input_method);
  g_test_add_func ("/palette/find", test_find);
  g_test_add_func ("/palette/search-at-offscreen-position", test_search_at_offscreen_position);
  g_test_add_func ("/palette/palette-height-is-stable", test_palette_height_is_stable);
  g_test_add_data_func ("/palette/scrolling-as-the-list-empties", "zzzz", test_scrolling_as_the_list_changes);
  g_test_add_data_func ("/palette/scrolling-as-the-list-changes", "a", test_scrolling_as_the_list_changes);
  return g_test_run ();
}
