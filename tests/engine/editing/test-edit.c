/* Tests of each edit operation and of the undo history. */
#include "engine/document/undo-history.h"
#include "tests/support/documents.h"

/* The document as "name(source,source^control) …", with "-" for an unconnected input. */
static void
expect_edges (const TwDocument *document, const char *expected)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < document->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (document, i);

      g_string_append_printf (text, "%s%s(", i > 0 ? " " : "", item->name);
      for (int s = 0; s < tw_item_count_sources (item); s++)
        {
          const TwItem *const source = tw_document_get_item (document, tw_item_get_source (item, s));
          const char *const comma = s > 0 ? "," : "";

          g_string_append (text, s >= (int) item->inputs->len ? "^" : comma);
          g_string_append (text, source != NULL ? source->name : "-");
        }
      g_string_append_c (text, ')');
    }
  g_assert_cmpstr (text->str, ==, expected);
}

/* input1 → conv1 → relu1, with the ids 1, 2 and 3. */
static TwDocument *
make_chain (void)
{
  TwDocument *document = tw_document_new ("");

  add_item (&document, "activation", "", add_item (&document, "convolution", "", add_item (&document, "input", "", 0)));
  return document;
}

static void
test_add (void)
{
  g_autoptr (TwDocument) document = make_chain ();
  GError *error = NULL;

  add_item (&document, "activation", "function=Sigmoid", 2);
  add_item (&document, "Const", "", 3);
  add_item (&document, "Const", "", 0);
  apply_edit (&document, tw_edit_add (document, &(TwAddItemOptions) { "convolution", .before = 3 }, NULL, NULL));
  expect_edges (document, "input1() conv1(input1) relu1(conv2) sigmoid1(conv1) Const() Const_1() conv2(conv1)");
  g_assert_cmpfloat (tw_attr_float (tw_document_get_item (document, 5)->attrs, "value"), ==, 1);
  g_assert_null (tw_edit_add (document, &(TwAddItemOptions) { "Relu", "conv1" }, NULL, &error));
  expect_error (&error, TW_ERROR_FAILED_PRECONDITION, "conv1 is a layer");
}

static void
test_edges (void)
{
  g_autoptr (TwDocument) document = make_chain ();
  const TwId concat = add_item (&document, "ConcatV2", "", 1);
  GError *error = NULL;

  g_assert_null (tw_edit_connect (document, (TwEdge) { 3 }, 2, 0, &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "conv1 → relu1 → conv1");
  g_assert_null (tw_edit_add_control (document, 3, 1, &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "input1 → conv1 → relu1 → input1");
  apply_edit (&document, tw_edit_connect (document, (TwEdge) { 2 }, concat, 2, NULL));
  apply_edit (&document, tw_edit_add_control (document, 1, 3, NULL));
  expect_edges (document, "input1() conv1(input1) relu1(conv1^input1) ConcatV2(input1,conv1,-)");
  apply_edit (&document, tw_edit_connect (document, (TwEdge) { 3 }, concat, TW_FIRST_FREE_INPUT, NULL));
  apply_edit (&document, tw_edit_disconnect (document, concat, 0, NULL));
  apply_edit (&document, tw_edit_remove_control (document, 1, 3, NULL));
  add_item (&document, "Abs", "", 0);
  apply_edit (&document, tw_edit_insert (document, get_item_id (document, "Abs"), 2, 0, NULL));
  expect_edges (document, "input1() conv1(Abs) relu1(conv1) ConcatV2(conv1,relu1) Abs(input1)");
}

static void
test_item_properties (void)
{
  g_autoptr (TwDocument) document = make_chain ();
  g_autoptr (json_t) name = json_string ("Tanh");
  g_autoptr (json_t) three = json_integer (3);
  GError *error = NULL;

  g_assert_null (tw_edit_set_attr (document, 2, "size", name, &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "an integer");
  apply_edit (&document, tw_edit_set_attr (document, 2, "size", three, NULL));
  g_assert_cmpint (tw_attr_int (tw_document_get_item (document, 2)->attrs, "size"), ==, 3);
  apply_edit (&document, tw_edit_set_attr (document, 2, "size", NULL, NULL));
  g_assert_false (tw_attr_is_set (tw_document_get_item (document, 2)->attrs, "size"));
  apply_edit (&document, tw_edit_set_attr (document, 3, "function", name, NULL));
  apply_edit (&document, tw_edit_set_device (document, 3, "/gpu:0", NULL));
  apply_edit (&document, tw_edit_set_feed (document, 3, three, NULL));
  apply_edit (&document, tw_edit_set_fetched (document, 3, true, NULL));
  apply_edit (&document, tw_edit_set_bypassed (document, TW_NAMES ("input1", "tanh1"), true, NULL));
  apply_edit (&document, tw_edit_set_title (document, "Mine"));

  const TwItem *const item = tw_document_find_item (document, "tanh1");
  g_assert_cmpstr (item->device, ==, "/gpu:0");
  g_assert_true (item->fetched && item->bypassed && json_equal (item->feed, three));
  g_assert_false (tw_document_get_item (document, 1)->bypassed);
  g_assert_cmpstr (document->title, ==, "Mine");
}

static void
test_delete (void)
{
  g_autoptr (TwDocument) document = make_chain ();
  g_autoptr (TwDocument) disconnected = tw_edit_delete (document, TW_NAMES ("conv1"), false, NULL);
  g_autoptr (TwDocument) reconnected = tw_edit_delete (document, TW_NAMES ("conv1"), true, NULL);

  expect_edges (disconnected, "input1() relu1()");
  expect_edges (reconnected, "input1() relu1(input1)");
}

static void
test_groups (void)
{
  g_autoptr (TwDocument) document = make_chain ();
  GError *error = NULL;

  apply_edit (&document,
              move_nodes (document, TW_NAMES ("conv1", "relu1"), (TwPosition[]) { { true, 10, 5 }, { true, 134, 0 } }));
  apply_edit (&document, tw_edit_group (document, TW_NAMES ("conv1", "relu1"), NULL, NULL));
  g_assert_null (tw_edit_rename (document, "group1", "INPUT1", &error));
  expect_error (&error, TW_ERROR_ALREADY_EXISTS, "input1");
  g_assert_null (tw_edit_rename (document, "group1", "a:b", &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "“:”");
  apply_edit (&document, tw_edit_rename (document, "group1", " 卷积 ", NULL));
  expect_edges (document, "input1() 卷积/conv1(input1) 卷积/relu1(卷积/conv1)");
  g_assert_cmpfloat (tw_paths_get_top_left (document, TW_NAMES ("卷积")).x, ==, 10);

  add_item (&document, "convolution", "", 3);
  apply_edit (&document, move_nodes (document, TW_NAMES ("卷积"), &(TwPosition) { true, 1000, 0 }));
  apply_edit (&document, tw_edit_ungroup (document, "卷积", NULL, NULL));
  expect_edges (document, "input1() conv2(input1) relu1(conv2) conv1(relu1)");
  g_assert_cmpfloat (tw_paths_get_top_left (document, TW_NAMES ("relu1")).x, ==, 1124);
  apply_edit (&document, tw_edit_clear_positions (document, ""));
  g_assert_false (tw_paths_get_top_left (document, TW_NAMES ("relu1")).is_set);
}

static void
test_clipboard (void)
{
  g_autoptr (TwDocument) document = make_chain ();
  g_autoptr (TwDocument) resnet = open_example ("resnet");
  g_autofree char *text = tw_edit_copy_to_text (resnet, TW_NAMES ("block1/conv1", "block1/norm1"), NULL);
  g_autofree char *local_text = tw_edit_copy_to_text (document, TW_NAMES ("relu1"), NULL);
  g_auto (TwPasteResult) pasted = {};
  GError *error = NULL;

  apply_edit (&document, tw_edit_paste (document, text, "", (TwPosition) {}, &pasted, NULL));
  g_assert_cmpstrv (pasted.paths, TW_NAMES ("conv2", "norm1"));
  g_assert_cmpuint (GPOINTER_TO_UINT (g_hash_table_lookup (pasted.ids, "block1/conv1")), ==,
                    get_item_id (document, "conv2"));
  apply_edit (&document, tw_edit_paste (document, local_text, "", (TwPosition) { true, 7, 8 }, NULL, NULL));
  expect_edges (document, "input1() conv1(input1) relu1(conv1) conv2() norm1(conv2) relu2()");
  g_assert_cmpfloat (tw_paths_get_top_left (document, TW_NAMES ("relu2")).y, ==, 8);
  g_assert_null (tw_edit_paste (document, "hello", "", (TwPosition) {}, NULL, &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "no nodes");
}

static void
test_history (void)
{
  g_autoptr (TwDocument) first = tw_document_new ("");
  g_autoptr (TwDocument) second = tw_document_new ("");
  g_autoptr (TwDocument) third = tw_document_new ("");
  g_autoptr (TwHistory) history = tw_history_new (first);

  tw_history_push (history, second, "Move", "drag");
  tw_history_push (history, third, "Move", "drag");
  g_assert_true (tw_history_is_modified (history));
  g_assert_true (tw_history_undo (history));
  g_assert_false (tw_history_undo (history) || tw_history_is_modified (history));
  g_assert_cmpstr (tw_history_get_redo_label (history), ==, "Move");
  g_assert_true (tw_history_redo (history));
  tw_history_mark_saved (history, third);
  tw_history_push (history, second, "Nudge", "drag");
  g_assert_cmpstr (tw_history_get_undo_label (history), ==, "Nudge");
  g_assert_true (tw_history_undo (history) && tw_history_get_document (history) == third);
  g_assert_false (tw_history_is_modified (history));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/edit/add", test_add);
  g_test_add_func ("/edit/edges", test_edges);
  g_test_add_func ("/edit/item-properties", test_item_properties);
  g_test_add_func ("/edit/delete", test_delete);
  g_test_add_func ("/edit/groups", test_groups);
  g_test_add_func ("/edit/clipboard", test_clipboard);
  g_test_add_func ("/edit/history", test_history);
  return g_test_run ();
}
