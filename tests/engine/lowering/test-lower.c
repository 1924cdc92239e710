/* Tests of lowering: names, shapes, and partial lowering of an invalid document. */
#include "engine/graph/variables.h"
#include "engine/interop/model-import.h"
#include "engine/lowering/network.h"
#include "engine/model/model.h"
#include "tests/support/expect.h"

static TwDocument *
open_example_draft (const char *example)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwModel) model = tw_model_open (example, &error);

  g_assert_no_error (error);
  return tw_document_copy (model->document);
}

static TwItem *
edit_item (TwDocument *draft, const char *name)
{
  return tw_document_edit_item (draft, tw_document_find_item (draft, name)->id);
}

static void
expect_output (const TwLowering *lowering, const char *name, const char *expected_name, TwShape shape)
{
  g_autoptr (GError) error = NULL;
  TwOutput output;

  (void) tw_lowering_find_output (lowering, name, &output, &error);
  g_assert_no_error (error);

  g_autofree char *actual = tw_output_name (output);
  g_assert_cmpstr (actual, ==, expected_name);
  g_assert_true (tw_shape_equal (&tw_output_get_info (output)->shape, &shape));
}

static void
expect_output_error (const TwLowering *lowering, const char *name, const char *error_node, TwErrorCode code,
                     const char *expected_message)
{
  g_autoptr (GError) error = NULL;
  TwOutput output;

  g_assert_false (tw_lowering_find_output (lowering, name, &output, &error));
  g_assert_cmpstr (tw_error_get_node (error), ==, error_node);
  expect_error (&error, code, expected_message);
}

static void
test_example_shapes_and_parameter_counts (void)
{
  g_autoptr (TwDocument) lenet = open_example_draft ("lenet");
  g_autoptr (TwDocument) toolbox = open_example_draft ("toolbox");
  g_autoptr (TwLowering) lowering = tw_lower (lenet);
  g_autoptr (TwLowering) other = tw_lower (toolbox);

  g_assert_cmpint (tw_graph_count_parameters (lowering->graph), ==, 61706);
  g_assert_cmpint (tw_graph_count_parameters (other->graph), ==, 3898);
  expect_output (lowering, "conv1", "conv1/BiasAdd:0", TW_SHAPE (TW_UNKNOWN, 28, 28, 6));
  expect_output (lowering, "conv2/kernel", "conv2/kernel:0", TW_SHAPE (5, 5, 6, 16));
  expect_output (lowering, "pool2:0", "pool2:0", TW_SHAPE (TW_UNKNOWN, 5, 5, 16));
  g_assert_cmpstr (lowering->signature.input.node->name, ==, "input");
  g_assert_cmpstr (lowering->signature.output.node->name, ==, "output");
}

static void
test_valid_subgraph_is_built (void)
{
  g_autoptr (TwDocument) draft = open_example_draft ("lenet");

  json_object_set_new (edit_item (draft, "conv2")->attrs, "size", json_integer (15));

  g_autoptr (TwLowering) lowering = tw_lower (draft);
  g_autoptr (GArray) fetches = tw_network_list_fetches (lowering);
  expect_output_error (lowering, "output", "conv2", TW_ERROR_INVALID_ARGUMENT,
                       "does not fit into the 14×14 feature maps of pool1");
  g_assert_cmpuint (fetches->len, ==, 1);
  g_assert_cmpstr (g_array_index (fetches, TwOutput, 0).node->name, ==, "pool1");
}

static void
test_cycles_unconnected_inputs_and_unknown_ops_are_errors (void)
{
  g_autoptr (TwDocument) draft = open_example_draft ("lenet");

  tw_item_set_input (edit_item (draft, "conv1"), 0, (TwEdge) { tw_document_find_item (draft, "pool1")->id });
  tw_item_set_input (edit_item (draft, "relu2"), 0, (TwEdge) {});
  tw_document_add_item (draft, tw_item_new ("Teleport", "beam"));

  g_autoptr (TwLowering) lowering = tw_lower (draft);
  expect_output_error (lowering, "conv2", "relu1", TW_ERROR_INVALID_ARGUMENT, "depends on itself");
  expect_output_error (lowering, "output", "relu2", TW_ERROR_INVALID_ARGUMENT, "is not connected");
  expect_output_error (lowering, "beam:0", "beam", TW_ERROR_UNIMPLEMENTED, "Teleport");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/lower/example-shapes-and-parameter-counts", test_example_shapes_and_parameter_counts);
  g_test_add_func ("/lower/valid-subgraph-is-built", test_valid_subgraph_is_built);
  g_test_add_func ("/lower/errors", test_cycles_unconnected_inputs_and_unknown_ops_are_errors);
  return g_test_run ();
}
