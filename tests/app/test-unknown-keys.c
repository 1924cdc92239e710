/* Unknown keys of graph.json, as "tensorwalk info" lists them. */
#include "engine/model/model.h"
#include "tests/app/program.h"

#include <string.h>

static const char misspelled_document[] =
    "{'format': 'tensorwalk', 'version': 1, 'titel': 'Mine', 'preprocessing': {'std': 2},"
    " 'training': {'learning_rate': 0.5}, 'data': {'sorce': 'digits'}, 'nodes': ["
    "{'name': 'input', 'type': 'input', 'postion': [0, 0], 'role': 'later'},"
    "{'name': 'dense', 'type': 'dense', 'attrs': {'unit': 3}, 'inputs': ['input'], 'bias': false},"
    "{'name': 'negative', 'type': 'Neg', 'attrs': {'alpha': 3}, 'inputs': ['dense']}]}";

static void
expect_misspellings_listed (const char *arguments)
{
  static const char *const expected[][3] = {
    { "", "titel", "Did you mean “title”?" },
    { "", "std", "“preprocessing.std” is ignored. The known keys are: fit, " },
    { "", "learning_rate", "“training.learning_rate” is ignored. Did you mean “rate”?" },
    { "", "sorce", "Did you mean “source”?" },
    { "input", "postion", "Did you mean “position”?" },
    { "input", "role", "“input.role” has an unknown value" },
    { "dense", "bias", "Move it into the node’s “attrs”." },
    { "dense", "unit", "“dense.attrs.unit” is ignored. Did you mean “units”?" },
    { "negative", "alpha", "“negative.attrs.alpha” is ignored." },
  };
  g_autoptr (json_t) output = program_run_json (arguments);
  const json_t *const problems = get_member (output, "0.problems");
  g_auto (ProgramResult) result = program_run (arguments);

  g_assert_cmpuint (json_array_size (problems), ==, G_N_ELEMENTS (expected));
  for (size_t i = 0; i < G_N_ELEMENTS (expected); i++)
    {
      const json_t *const problem = json_array_get (problems, i);

      g_assert_cmpstr (json_string_value (get_member (problem, "node")), ==, expected[i][0]);
      g_assert_cmpstr (json_string_value (get_member (problem, "key")), ==, expected[i][1]);
      g_assert_nonnull (strstr (json_string_value (get_member (problem, "message")), expected[i][2]));
      g_assert_nonnull (strstr (result.stdout_text, expected[i][2]));
    }
}

static void
test_listed_and_preserved (void)
{
  g_autoptr (GBytes) bytes =
      g_bytes_new_take (g_strdelimit (g_strdup (misspelled_document), "'", '"'), strlen (misspelled_document));

  write_temp_file ("mine.json", bytes);
  expect_misspellings_listed ("info mine.json");
  expect_output ("convert mine.json mine.twalk", "");
  expect_misspellings_listed ("info mine.twalk");
  expect_output ("run mine.twalk --fetch dense/bias", "dense/bias");
}

static void
expect_no_unknown_keys (const char *model)
{
  g_autofree char *quoted = g_shell_quote (model);
  g_autofree char *arguments = g_strconcat ("info ", quoted, NULL);
  g_autoptr (json_t) output = program_run_json (arguments);

  expect_member (output, "0.problems", "[]");
}

static void
test_none_in_bundled_documents (void)
{
  g_auto (GStrv) examples = tw_model_list_examples ();
  g_auto (GStrv) lessons = tw_model_list_lessons ();

  for (char **name = examples; *name != NULL; name++)
    expect_no_unknown_keys (*name);
  for (char **name = lessons; *name != NULL; name++)
    expect_no_unknown_keys (*name);
  expect_no_unknown_keys (g_test_get_filename (G_TEST_DIST, "data", "every-layer.json", NULL));
}

/* Fails when a command starts to write a key that engine/debugger/unknown-keys.c does not list. */
static void
test_none_in_written_documents (void)
{
  expect_output ("train auto --data digits --steps 1 --out trained.twalk", "");
  expect_no_unknown_keys ("trained.twalk");
  for (const char *const *name = TW_NAMES ("net.onnx", "net.pb"); *name != NULL; name++)
    {
      g_autofree char *export = g_strconcat ("convert trained.twalk ", *name, NULL);
      g_autofree char *train = g_strdup_printf ("train %s --data digits --steps 1 --out imported.twalk", *name);

      expect_output (export, "");
      expect_no_unknown_keys (*name);
      expect_output (train, "");
      expect_no_unknown_keys ("imported.twalk");
    }
}

static void
test_none_in_tensorflow_attributes (void)
{
  g_autoptr (GBytes) graph =
      BYTES_OF ("node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }\n"
                "node { name: 'y' op: 'Relu' input: 'x' attr { key: 'T' value { type: DT_FLOAT } }\n"
                "       attr { key: '_class' value { list { s: 'loc:@x' } } } }\n");

  write_temp_file ("graph.pbtxt", graph);
  expect_no_unknown_keys ("graph.pbtxt");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/unknown-keys/listed-and-preserved", test_listed_and_preserved);
  g_test_add_func ("/unknown-keys/none-in-bundled-documents", test_none_in_bundled_documents);
  g_test_add_func ("/unknown-keys/none-in-written-documents", test_none_in_written_documents);
  g_test_add_func ("/unknown-keys/none-in-tensorflow-attributes", test_none_in_tensorflow_attributes);
  return g_test_run ();
}
