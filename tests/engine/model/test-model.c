/* Saving and opening documents. */
#include "engine/core/keyword-arguments.h"
#include "engine/document/graph-json.h"
#include "engine/interop/model-import.h"
#include "engine/io/archive.h"
#include "engine/lowering/layer.h"
#include "engine/lowering/variable-io.h"
#include "engine/model/model.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#include <string.h>

#define HEADER "'format': 'tensorwalk', 'version': 1, "

/* ' stands for ". */
static GBytes *
create_json_bytes (const char *text)
{
  return g_bytes_new_take (g_strdelimit (g_strdup (text), "'", '"'), strlen (text));
}

static TwModel *
open_bytes (GBytes *bytes, GError **error)
{
  return tw_model_open (write_temp_file ("given", bytes), error);
}

static TwModel *
save_and_open (const TwModel *model, const char *name)
{
  g_autoptr (GError) error = NULL;

  (void) tw_model_save (model, get_temp_path (name), &error);
  g_assert_no_error (error);

  TwModel *opened = tw_model_open (get_temp_path (name), &error);
  g_assert_no_error (error);
  return opened;
}

static void
expect_same_json (const json_t *json, const json_t *expected)
{
  g_autofree char *text = tw_json_dump (json, JSON_SORT_KEYS);
  g_autofree char *expected_text = tw_json_dump (expected, JSON_SORT_KEYS);

  g_assert_cmpstr (text, ==, expected_text);
}

static void
test_examples (void)
{
  g_auto (GStrv) names = tw_model_list_examples ();

  g_assert_cmpuint (g_strv_length (names), >=, 4);
  for (char **name = names; *name != NULL; name++)
    {
      g_autoptr (TwModel) model = tw_model_open (*name, NULL);
      g_autoptr (TwModel) archived = save_and_open (model, "first.twalk");
      g_autoptr (TwModel) json_model = save_and_open (archived, "graph.json");
      g_autoptr (json_t) before = tw_document_to_json (model->document, NULL);
      g_autoptr (json_t) after = tw_document_to_json (json_model->document, NULL);
      g_autofree gpointer *variables = g_hash_table_get_keys_as_array (model->variables, NULL);

      expect_same_json (after, before);
      g_assert_cmpuint (g_hash_table_size (json_model->variables), ==, 0);
      g_assert_cmpuint (g_hash_table_size (archived->variables), ==, g_hash_table_size (model->variables));
      for (gpointer *variable = variables; *variable != NULL; variable++)
        g_assert_true (tw_tensor_equal (g_hash_table_lookup (archived->variables, *variable),
                                        g_hash_table_lookup (model->variables, *variable)));
    }
}

static void
test_large_constant (void)
{
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autoptr (TwTensor) value = tw_tensor_new (TW_FLOAT32, TW_SHAPE (10, 100), NULL);
  TwItem *item = tw_item_new ("Const", "table");

  for (int64_t i = 0; i < value->size; i++)
    ((float *) value->data)[i] = 1.0F / (float) (i + 1);
  tw_item_set_constant (item, value);
  tw_document_add_item (document, item);

  g_autoptr (TwModel) model = tw_model_new (document);
  g_autoptr (TwModel) archived = save_and_open (model, "large.twalk");
  g_assert_true (tw_tensor_equal (tw_document_get_nth_item (archived->document, 0)->constant, value));
  g_assert_cmpuint (g_hash_table_size (archived->variables), ==, 0);

  g_autoptr (TwModel) json_model = save_and_open (archived, "large.json");
  g_autoptr (TwLowering) lowering = tw_lower (json_model->document);
  g_assert_true (tw_tensor_equal (tw_output_get_info (tw_lowering_get_nth_item (lowering, 0)->result)->value, value));
}

static void
test_unknown_content_is_preserved (void)
{
  g_autoptr (GHashTable) members = tw_member_table_new ();
  GBytes *graph = create_json_bytes (
      "{" HEADER "'title': '未来', 'lesson': {'steps': [1, 2.5]}, 'training': {'warm-up': 5}, 'nodes': ["
      "{'id': 4, 'name': 'a', 'type': 'Teleport', 'attrs': {'far': 1e-8}, 'colour': 'red', 'role': 'spy'},"
      "{'id': 9, 'name': 'b', 'type': 'Add', 'attrs': {'new': true}, 'inputs': [null, 'a:2']}]}");

  g_hash_table_insert (members, g_strdup ("graph.json"), graph);
  g_hash_table_insert (members, g_strdup ("variables.safetensors"), BYTES_OF ("\2\0\0\0\0\0\0\0{}"));
  g_hash_table_insert (members, g_strdup ("history/loss.bin"), BYTES_OF ("\1\0\2"));

  g_autoptr (GBytes) zip = tw_zip_serialize (members, NULL);
  g_autoptr (TwModel) model = open_bytes (zip, NULL);
  g_autoptr (TwModel) saved = save_and_open (model, "saved.twalk");
  g_autoptr (json_t) original = tw_json_parse (g_bytes_get_data (graph, NULL), g_bytes_get_size (graph), NULL);
  g_autoptr (json_t) round_tripped = tw_document_to_json (saved->document, NULL);

  expect_same_json (round_tripped, original);
  g_assert_cmpuint (g_hash_table_size (saved->attachments), ==, 1);
  g_assert_true (g_bytes_equal (g_hash_table_lookup (saved->attachments, "history/loss.bin"),
                                g_hash_table_lookup (members, "history/loss.bin")));
}

static void
test_hand_edited_json (void)
{
  g_autoptr (GBytes) bytes =
      create_json_bytes ("\ufeff{" HEADER "\r\n'nodes': [{'id': 2, 'name': 'b', 'type': 'Neg', "
                         "'inputs': ['a']}, {'id': 2, 'name': 'a', 'type': 'Placeholder'}]}\r\n");
  g_autoptr (GError) error = NULL;
  g_autoptr (TwModel) model = open_bytes (bytes, &error);

  g_assert_no_error (error);
  g_assert_cmpstr (model->document->title, ==, "given");

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_assert_true (tw_lowering_check (lowering, NULL));
  g_assert_cmpstr (tw_graph_find_node (lowering->graph, "b")->inputs[0].node->name, ==, "a");
}

static void
test_errors (void)
{
  static const struct
  {
    const char *text;
    TwErrorCode code;
    const char *substring;
  } cases[] = {
    { "{'format': 'tensorwalk', 'version': 2, 'graph': 0}", TW_ERROR_UNIMPLEMENTED, "newer Tensorwalk" },
    { "{'format': 'tensorwalk', 'version': 2.0, 'nodes': []}", TW_ERROR_UNIMPLEMENTED, "format version 2," },
    { "{'name': 'a package'}", TW_ERROR_INVALID_ARGUMENT, "not a Tensorwalk document" },
    { "[1]", TW_ERROR_INVALID_ARGUMENT, "not a Tensorwalk document" },
    { "{" HEADER "\n'nodes': [", TW_ERROR_INVALID_ARGUMENT, "line 2" },
    { "{" HEADER "'nodes': 3}", TW_ERROR_DATA_LOSS, "nodes" },
    { "{" HEADER "'nodes': [], 'groups': [1]}", TW_ERROR_DATA_LOSS, "groups" },
    { "{" HEADER "'nodes': [{'name': 'a'}]}", TW_ERROR_DATA_LOSS, "Node 1" },
    { "{" HEADER "'nodes': [{'name': 'a/', 'type': 'Neg'}]}", TW_ERROR_DATA_LOSS, "“a/”" },
    { "{" HEADER "'nodes': [{'name': 'a', 'type': 'Neg', 'position': [1]}]}", TW_ERROR_DATA_LOSS, "position" },
    { "{" HEADER "'nodes': [{'name': 'a', 'type': 'Neg', 'inputs': 'b'}]}", TW_ERROR_DATA_LOSS, "lists of names" },
    { "{" HEADER "'nodes': [{'name': 'a', 'type': 'Neg', 'inputs': ['b']}]}", TW_ERROR_DATA_LOSS, "“b”" },
    { "{" HEADER "'nodes': [{'name': 'a', 'type': 'A'}, {'name': 'a', 'type': 'B'}]}", TW_ERROR_DATA_LOSS, "Two" },
  };
  g_autoptr (GError) error = NULL;

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (GBytes) bytes = create_json_bytes (cases[i].text);

      g_assert_null (open_bytes (bytes, &error));
      g_assert_nonnull (strstr (error->message, "given: "));
      expect_error (&error, cases[i].code, cases[i].substring);
    }
}

static char *
get_version_1_path (void)
{

  return g_test_build_filename (G_TEST_DIST, "data", "version-1.twalk", NULL);
}

/* With any one byte changed, a file is either rejected or loads unchanged. */
static void
test_corruption (void)
{
  g_autofree char *path = get_version_1_path ();
  g_autoptr (GBytes) contents = tw_file_read (path, NULL);
  g_autoptr (TwModel) original = tw_model_open (path, NULL);
  g_autoptr (json_t) expected = tw_document_to_json (original->document, NULL);
  const size_t size = g_bytes_get_size (contents);
  int rejected_count = 0;

  for (size_t offset = 0; offset < size; offset += 7)
    {
      uint8_t *data = g_memdup2 (g_bytes_get_data (contents, NULL), size);
      g_autoptr (GBytes) changed = g_bytes_new_take (data, size);
      g_autoptr (GError) error = NULL;

      data[offset] ^= 0x10;
      g_autoptr (TwModel) model = open_bytes (changed, &error);
      g_assert_true ((model == NULL) == (error != NULL));
      rejected_count += model == NULL;
      if (model == NULL)
        continue;

      g_autoptr (json_t) json = tw_document_to_json (model->document, NULL);
      expect_same_json (json, expected);
      expect_tensor (g_hash_table_lookup (model->variables, "head/dense/kernel"), "[[1, 2], [3, 4]]");
    }
  g_assert_cmpint (rejected_count, >, 0);
}

/* Never regenerate this file: it represents the files that users have saved. */
static void
test_version_1 (void)
{
  g_autofree char *path = get_version_1_path ();
  g_autoptr (GError) error = NULL;
  g_autoptr (TwModel) model = tw_model_open (path, &error);

  g_assert_no_error (error);

  const TwItem *const x = tw_document_find_item (model->document, "x");
  const TwItem *const output = tw_document_get_item (model->document, 6);
  g_autofree char *class_name = tw_document_get_class_name (model->document, 1);
  g_assert_cmpstr (model->document->title, ==, "第一版");
  g_assert_cmpstr (class_name, ==, "yes");
  g_assert_true (x->position.is_set && x->position.x == 10 && x->position.y == 20 && x->feed != NULL);
  g_assert_true (output->fetched && output->controls->len == 1);
  g_assert_cmpstr (output->device, ==, "/cpu:0");
  g_assert_true (g_hash_table_contains (model->document->groups, "head"));

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwSession) session = tw_weights_open_session (lowering, model->variables, NULL, NULL);
  g_autoptr (TwTensor) ones = parse_tensor_literal ("[[1, 1]]", TW_FLOAT32);
  g_autoptr (TwTensor) result = NULL;
  const TwFeed feed = { tw_lowering_get_item (lowering, x->id)->result, ones };
  (void) tw_session_run_request (
      session, &(TwRequest) { TW_INPUTS (tw_lowering_get_item (lowering, 6)->result), 1, &feed }, &result, &error);
  g_assert_no_error (error);
  expect_tensor (result, "[[104.5, 205.5]]");
}

/* Returns a valid value for the attribute that differs from its default where possible. */
static json_t *
create_non_default_value (const TwAttrSpec *spec)
{
  static const char *const texts[] = {
    [TW_ATTR_INT] = "9007199254740993", [TW_ATTR_FLOAT] = "1.2345678901234567e-8",
    [TW_ATTR_STRING] = "\"图\\n\"",     [TW_ATTR_DTYPE] = "float64",
    [TW_ATTR_SHAPE] = "[-1,3]",         [TW_ATTR_INTS] = "[]",
    [TW_ATTR_DTYPES] = "[\"int8\"]",    [TW_ATTR_SHAPES] = "[[],[2]]",
    [TW_ATTR_TENSOR] = "[1.0,2.0]",
  };

  if (spec->kind == TW_ATTR_BOOL)
    return json_boolean (g_strcmp0 (spec->default_value, "true") != 0);
  if (spec->kind == TW_ATTR_CHOICE)
    return json_string (
        spec->choices[g_strcmp0 (spec->default_value, spec->choices[0]) == 0 && spec->choices[1] != NULL]);
  if (spec->minimum == spec->maximum)
    return tw_keywords_parse_value (texts[spec->kind]);
  if (spec->kind == TW_ATTR_FLOAT)
    return json_real (spec->minimum + (spec->maximum - spec->minimum) / 3);
  return json_pack (spec->kind == TW_ATTR_INTS ? "[I]" : "I", (json_int_t) spec->maximum);
}

static void
add_non_default_item (TwDocument *document, const char *type)
{
  TwItem *item = tw_item_new (type, type);

  for (const TwAttrSpec *spec = tw_item_type_find (type).attrs; spec != NULL && spec->name != NULL; spec++)
    g_assert_cmpint (json_object_set_new (item->attrs, spec->name, create_non_default_value (spec)), ==, 0);
  tw_document_add_item (document, item);
}

static void
test_every_attribute (void)
{
  g_autoptr (TwDocument) document = tw_document_new ("all");

  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    add_non_default_item (document, (*op)->name);
  for (const TwLayer *const *layer = tw_layers_list (); *layer != NULL; layer++)
    add_non_default_item (document, (*layer)->name);

  g_autoptr (TwModel) model = tw_model_new (document);
  g_autoptr (TwModel) saved = save_and_open (model, "all.twalk");
  g_assert_cmpuint (saved->document->items->len, ==, document->items->len);
  for (guint i = 0; i < document->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (saved->document, i);
      g_autoptr (GError) error = NULL;
      g_autoptr (json_t) resolved =
          tw_attrs_resolve (tw_item_type_find (item->type).attrs, item->attrs, item->name, &error);

      g_assert_no_error (error);
      g_assert_cmpstr (item->type, ==, tw_document_get_nth_item (document, i)->type);
      expect_same_json (resolved, tw_document_get_nth_item (document, i)->attrs);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/model/examples", test_examples);
  g_test_add_func ("/model/large-constant", test_large_constant);
  g_test_add_func ("/model/unknown-content-is-preserved", test_unknown_content_is_preserved);
  g_test_add_func ("/model/hand-edited-json", test_hand_edited_json);
  g_test_add_func ("/model/errors", test_errors);
  g_test_add_func ("/model/corruption", test_corruption);
  g_test_add_func ("/model/version-1", test_version_1);
  g_test_add_func ("/model/every-attribute", test_every_attribute);
  return g_test_run ();
}
