/* Tests of layer outputs, before and after ungrouping, and of the examples' parameter and multiply-add counts. */
#include "engine/core/memory.h"
#include "engine/lowering/cost.h"
#include "tests/support/documents.h"

#define IMAGE "value=float32[1,1,2,2]:[1,10,3,30]"

static TwOutput
find_output (const TwLowering *lowering, const char *name)
{
  g_autoptr (GError) error = NULL;
  TwOutput output = TW_NO_OUTPUT;

  (void) tw_lowering_find_output (lowering, name, &output, &error);
  g_assert_no_error (error);
  return output;
}

/* Runs the item, as a training step if training is true. Returns its value or, if fetch_after is not NULL, the value
 * of that tensor after the run. */
static TwTensor *
evaluate (const TwDocument *document, TwId id, bool training, const char *fetch_after)
{
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_autoptr (TwSession) session = tw_weights_open_session (lowering, NULL, NULL, NULL);
  g_autoptr (TwTensor) true_value = parse_tensor_literal ("true", TW_BOOL);
  const TwFeed feed = { training ? tw_node_output (lowering->training_flags->pdata[0], 0) : TW_NO_OUTPUT, true_value };
  TwOutput fetches[3] = { find_output (lowering, tw_document_get_item (document, id)->name) };
  TwRequest request = { { 1, fetches }, training, &feed };
  TwTensor *results[3] = {};

  for (guint i = 0; training && i < lowering->updates->len; i++)
    fetches[request.fetches.count++] = tw_node_output (lowering->updates->pdata[i], TW_EFFECT);
  if (tw_document_find_item (document, "var1") != NULL)
    g_assert_null (fetch_output (session, find_output (lowering, "init")));
  g_assert_true (tw_session_run_request (session, &request, results, NULL));
  if (fetch_after == NULL)
    return results[0];
  tw_tensor_unref (results[0]);
  return fetch_output (session, find_output (lowering, fetch_after));
}

static void
expect_layer_and_ungrouped (const TwDocument *document, TwId id, bool training, const char *fetch_after,
                            const char *expected)
{
  g_autoptr (TwDocument) ungrouped = tw_edit_ungroup_layer (document, id, NULL);
  g_autoptr (TwTensor) as_layer = evaluate (document, id, training, fetch_after);
  g_autoptr (TwTensor) as_ops = evaluate (ungrouped, id, training, fetch_after);

  expect_tensor (as_layer, expected);
  g_assert_true (tw_tensor_equal (as_layer, as_ops));
}

static void
test_values (void)
{
  static const struct
  {
    const char *type, *attrs, *expected;
  } cases[] = {
    { "global-pool", "", "[[2,20]]" },
    { "global-pool", "function=max", "[[3,30]]" },
    { "dropout", "", "[[[[1,10],[3,30]]]]" },
    { "batch-norm", "epsilon=0.5625", "[[[[0.8,8],[2.4,24]]]]" },
    { "add", "", "[[[[2,20],[6,60]]]]" },
    { "concatenate", "", "[[[[1,10,1,10],[3,30,3,30]]]]" },
    { "squared-error", "", "0" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (TwDocument) document = tw_document_new ("");
      const TwId id = add_item (&document, cases[i].type, cases[i].attrs, add_item (&document, "Const", IMAGE, 0));

      if (tw_item_count_inputs (tw_document_get_item (document, id)) > 1)
        apply_edit (&document, tw_edit_connect (document, (TwEdge) { 1 }, id, 1, NULL));
      expect_layer_and_ungrouped (document, id, false, NULL, cases[i].expected);
    }
}

/* For an input of one pixel with value 1, the output equals the kernel. */
static void
test_convolutions (void)
{
  static const char *const cases[][3] = { { "transposed-convolution", "filters=1 size=2", "upconv1/kernel" },
                                          { "depthwise-convolution", "multiplier=4 size=1", "depthwise1/kernel" } };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (TwDocument) document = tw_document_new ("");
      const TwId id =
          add_item (&document, cases[i][0], cases[i][1], add_item (&document, "Const", "value=[[[[1.0]]]]", 0));
      g_autoptr (TwTensor) kernel = evaluate (document, id, false, cases[i][2]);

      apply_edit (&document, tw_edit_ungroup_layer (document, id, NULL));

      g_autoptr (TwTensor) result = evaluate (document, id, false, NULL);
      g_assert_cmpmem (result->data, tw_tensor_bytes (result), kernel->data, 4 * sizeof (float));
    }
}

static void
test_training (void)
{
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autoptr (TwDocument) dropout_document = tw_document_new ("");
  const TwId norm =
      add_item (&document, "batch-norm", "epsilon=1e-9", add_item (&document, "Const", "value=[[1.0,10],[3,30]]", 0));
  const TwId dropout = add_item (&dropout_document, "dropout", "rate=0.75",
                                 add_item (&dropout_document, "variable", "initializer=ones shape=[4000]", 0));
  g_autoptr (TwTensor) dropped = evaluate (dropout_document, dropout, true, NULL);
  int kept_count = 0;

  expect_layer_and_ungrouped (document, norm, true, NULL, "[[-1,-1],[1,1]]");
  expect_layer_and_ungrouped (document, norm, true, "norm1/moving_mean", "[0.2,2]");
  for (int i = 0; i < 4000; i++)
    {
      kept_count += tw_tensor_get_real (dropped, i) == 4;
      g_assert_true (tw_tensor_get_real (dropped, i) == 4 || tw_tensor_get_real (dropped, i) == 0);
    }
  g_assert_cmpint (ABS (kept_count - 1000), <, 100);
}

/* The gradient of the cross-entropy with respect to the logits is (−0.5, 0.5). */
static void
test_optimizers (void)
{
  static const char *const cases[][3] = { { "gradient-descent", "rate=0.1", "[[0.05,-0.05]]" },
                                          { "momentum", "rate=0.1 nesterov=true", "[[0.095,-0.095]]" },
                                          { "adam", "rate=0.1", "[[0.1,-0.1]]" } };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (TwDocument) document = tw_document_new ("");
      const TwId softmax = add_item (&document, "softmax", "", add_item (&document, "variable", "value=[[0,0]]", 0));
      const TwId loss = add_item (&document, "cross-entropy", "", softmax);
      const TwId labels = add_item (&document, "Const", "value=[0]", 0);
      const TwId train = add_item (&document, cases[i][0], cases[i][1], loss);

      apply_edit (&document, tw_edit_connect (document, (TwEdge) { labels }, loss, 1, NULL));
      expect_layer_and_ungrouped (document, loss, false, NULL, "0.693147");
      apply_edit (&document, tw_edit_ungroup_layer (document, loss, NULL));
      apply_edit (&document, tw_edit_ungroup_layer (document, get_item_id (document, "var1"), NULL));
      expect_layer_and_ungrouped (document, train, false, "var1", cases[i][2]);
    }
}

static void
expect_item_error (const TwDocument *document, TwId id, const char *expected_message)
{
  g_autoptr (TwLowering) lowering = tw_lower (document);
  GError *error = g_error_copy (tw_lowering_get_item (lowering, id)->error);

  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, expected_message);
}

static void
test_errors (void)
{
  g_autoptr (TwDocument) document = tw_document_new ("");
  const TwId input = add_item (&document, "input", "", 0);
  const TwId conv = add_item (&document, "convolution", "", input);

  for (const char *const *type = TW_NAMES ("add", "concatenate"); *type != NULL; type++)
    {
      const TwId id = add_item (&document, *type, "", input);

      apply_edit (&document, tw_edit_connect (document, (TwEdge) { conv }, id, 1, NULL));
      expect_item_error (document, id, "input1 has (?, 28, 28, 1) and conv1 has (?, 24, 24, 8)");
    }

  const TwId train = add_item (&document, "adam", "", conv);
  const TwId runner = add_item (&document, "queue-runner", "", conv);
  const TwId variable = add_item (&document, "variable", "initializer=normal dtype=int32", 0);
  apply_edit (&document, tw_document_copy (document));
  const TwId conflicting_item = tw_document_add_item (document, tw_item_new ("NoOp", "CONV1/bias"));
  expect_item_error (document, train, "Put a loss between them");
  expect_item_error (document, runner, "conv1 is not one");
  expect_item_error (document, variable, "Make it float32");
  expect_item_error (document, conflicting_item, "the layer conv1 needs");
}

static void
test_examples (void)
{
  g_autoptr (TwDocument) vgg = open_example ("vgg19");
  const size_t before = tw_memory_get_used ();
  g_autoptr (TwLowering) lowering = tw_lower (vgg);

  g_assert_cmpuint (tw_memory_get_used () - before, <, 100000);
  g_assert_cmpint (tw_lowering_count_cost (lowering, "").parameter_count, ==, 143667240);
  g_assert_cmpfloat (tw_lowering_count_cost (lowering, "block1/conv1").multiply_adds, ==, 224 * 224 * 27 * 64);
  g_assert_cmpfloat (tw_lowering_count_cost (lowering, "classifier/dense3").multiply_adds, ==, 4096 * 1000);
  for (const char *const *name = TW_NAMES ("autoencoder", "deep-mnist", "linear", "resnet", "queue"); *name != NULL;
       name++)
    {
      g_autoptr (TwDocument) document = open_example (*name);
      g_autoptr (TwLowering) lowered = tw_lower (document);

      for (guint i = 0; i < lowered->items->len; i++)
        g_assert_no_error (tw_lowering_get_nth_item (lowered, i)->error);
      g_assert_cmpuint (lowered->runners->len, ==, g_str_equal (*name, "queue"));
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/layers/values", test_values);
  g_test_add_func ("/layers/convolutions", test_convolutions);
  g_test_add_func ("/layers/training", test_training);
  g_test_add_func ("/layers/optimizers", test_optimizers);
  g_test_add_func ("/layers/errors", test_errors);
  g_test_add_func ("/layers/examples", test_examples);
  return g_test_run ();
}
