/* Tests GraphDef import. The tests encode the bytes themselves, so they also check the schema's field numbers. */
#include "engine/core/memory.h"
#include "engine/graph/backprop.h"
#include "engine/interop/model-import.h"
#include "engine/interop/tensorflow/graphdef.pb-c.h"
#include "engine/lowering/lower.h"
#include "engine/model/model.h"
#include "tests/support/graph-runner.h"
#include "tests/support/graphdef.h"
#include "tests/support/scratch.h"

#include <string.h>

static TwModel *
open_bytes (GString *bytes, GError **error)
{
  g_autoptr (GBytes) file = g_string_free_to_bytes (bytes);

  return tw_model_open (write_temp_file ("graph.pb", file), error);
}

typedef struct
{
  TwLowering *lowering;
  TwSession *session;
} GraphFixture;

static void
graph_fixture_clear (GraphFixture *fixture)
{
  tw_session_unref (fixture->session);
  tw_lowering_unref (fixture->lowering);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GraphFixture, graph_fixture_clear)

/* Round-trips through a saved document, which must be lossless. */
static GraphFixture
open_graph (GString *bytes)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwModel) imported = open_bytes (bytes, &error);

  g_assert_no_error (error);
  g_assert_true (imported->is_graphdef);
  g_assert_true (tw_model_save (imported, get_temp_path ("graph.twalk"), NULL));

  g_autoptr (TwModel) saved = tw_model_open (get_temp_path ("graph.twalk"), &error);
  g_assert_no_error (error);
  TwLowering *const lowering = tw_lower (saved->document);
  return (GraphFixture) { lowering, tw_session_new_with_config (lowering->graph, NULL, NULL) };
}

static TwOutput
find_output (const GraphFixture *fixture, const char *name)
{
  g_autoptr (GError) error = NULL;
  TwOutput output = TW_NO_OUTPUT;

  (void) tw_lowering_find_output (fixture->lowering, name, &output, &error);
  g_assert_no_error (error);
  return output;
}

static void
expect_value (const GraphFixture *fixture, const char *name, TwDType dtype, const char *values)
{
  g_autoptr (TwTensor) value = fetch_output (fixture->session, find_output (fixture, name));
  g_autoptr (TwTensor) expected = parse_tensor_literal (values, dtype);

  g_assert_true (tw_tensor_equal (value, expected));
}

static void
expect_fetch_error (const GraphFixture *fixture, const char *name, TwErrorCode code, const char *substring)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) value = NULL;
  TwOutput output = TW_NO_OUTPUT;

  if (tw_lowering_find_output (fixture->lowering, name, &output, &error))
    (void) tw_session_run_request (fixture->session, &(TwRequest) { TW_INPUTS (output) }, &value, &error);
  expect_error (&error, code, substring);
}

static void
test_constants (void)
{
  g_auto (GraphFixture) fixture = open_graph (CONCAT (
      FLOATS ("short", 4, 1, 2), CONST ("none", DT_FLOAT, 2, g_string_new (NULL)),
      CONST ("content", DT_INT32, 2, PACKED (4, int32_t, 7, -8)),
      CONST ("double", DT_DOUBLE, 1, PACKED (6, double, 0.1)),
      CONST ("int8", DT_INT8, 2, CONCAT (encode_int (7, -3), encode_int (7, 4))),
      CONST ("int64", DT_INT64, 1, encode_int (10, 1LL << 62)), CONST ("bool", DT_BOOL, 2, encode_int (11, 1)),
      CONST ("raw-bool", DT_BOOL, 2, PACKED (4, uint8_t, 0, 2)),
      CONST ("complex", DT_COMPLEX64, 2, PACKED (9, float, 1, 2)),
      CONST ("text", DT_STRING, 2, encode_string (8, "张量")),
      CONST ("raw-text", DT_STRING, 2, encode_string (4, "\001\002xyz")),
      CONST ("jpeg", DT_STRING, 1, encode_string (8, "\xff\xd8")), CONST ("half", DT_HALF, 1, encode_int (13, 15360))));

  expect_value (&fixture, "short", TW_FLOAT32, "[1,2,2,2]");
  expect_value (&fixture, "none", TW_FLOAT32, "[0,0]");
  expect_value (&fixture, "content", TW_INT32, "[7,-8]");
  expect_value (&fixture, "double", TW_FLOAT64, "[0.1]");
  expect_value (&fixture, "int8", TW_INT8, "[-3,4]");
  expect_value (&fixture, "int64", TW_INT64, "[4611686018427387904]");
  expect_value (&fixture, "bool", TW_BOOL, "[true,true]");
  expect_value (&fixture, "raw-bool", TW_BOOL, "[false,true]");
  expect_value (&fixture, "complex", TW_COMPLEX64, "[[1,2],[1,2]]");
  expect_value (&fixture, "text", TW_STRING, "[\"张量\",\"张量\"]");
  expect_value (&fixture, "raw-text", TW_STRING, "[\"x\",\"yz\"]");
  expect_fetch_error (&fixture, "jpeg", TW_ERROR_UNIMPLEMENTED, "bytes");
  expect_fetch_error (&fixture, "half", TW_ERROR_UNIMPLEMENTED, "float16");
}

static void
test_edges (void)
{
  g_auto (GraphFixture) fixture = open_graph (CONCAT (
      NODE ("sum", "AddV2", INPUT ("parts:1"), INPUT ("parts"), INPUT ("^a//b"), encode_string (4, "/device:CPU:0")),
      NODE ("parts", "Unpack", INPUT ("x:0"), ATTR ("num", encode_int (3, 9)), ATTR ("num", encode_int (3, 2))),
      FLOATS ("x", 2, 1, 2), NODE ("a//b", "NoOp", ATTR ("_class", encode_string (2, "loc:@x")))));
  const TwNode *const sum = find_output (&fixture, "sum").node;

  expect_value (&fixture, "sum", TW_FLOAT32, "3");
  g_assert_cmpstr (sum->device, ==, "/device:CPU:0");
  g_assert_cmpint (sum->n_controls, ==, 1);
  g_assert_cmpstr (sum->controls[0]->name, ==, "a/_/b");
}

#define HANDLE(name) NODE (name, "VarHandleOp", TYPE ("dtype", DT_FLOAT), ATTR ("shared_name", encode_string (2, "v")))

static void
test_resource_variable (void)
{
  g_auto (GraphFixture) fixture =
      open_graph (CONCAT (HANDLE ("v"), HANDLE ("twin"), FLOATS ("x", 1, 5),
                          NODE ("handle", "Identity", INPUT ("v"), TYPE ("T", DT_RESOURCE)),
                          NODE ("init", "AssignVariableOp", INPUT ("handle"), INPUT ("x"), TYPE ("dtype", DT_FLOAT)),
                          NODE ("read", "ReadVariableOp", INPUT ("twin"), TYPE ("dtype", DT_FLOAT))));

  expect_fetch_error (&fixture, "read", TW_ERROR_FAILED_PRECONDITION, "v");
  g_assert_null (fetch_output (fixture.session, tw_node_output (find_output (&fixture, "init").node, TW_EFFECT)));
  expect_value (&fixture, "read", TW_FLOAT32, "[5]");
}

static void
test_old_placeholder (void)
{
  for (int producer = 21; producer <= 22; producer++)
    {
      g_auto (GraphFixture) fixture =
          open_graph (CONCAT (NODE ("x", "Placeholder", ATTR ("shape", encode_string (7, ""))),
                              encode_message (4, encode_int (1, producer))));

      g_assert_cmpint (tw_output_get_info (find_output (&fixture, "x"))->shape.rank, ==,
                       producer == 21 ? TW_UNKNOWN : 0);
    }
}

static void
test_attributes (void)
{
  g_auto (GraphFixture) fixture = open_graph (
      CONCAT (FLOATS ("x", 1, -2), NODE ("leaky", "LeakyRelu", INPUT ("x"), ATTR ("alpha", encode_string (2, ""))),
              NODE ("plain", "Cast", INPUT ("x"), TYPE ("DstT", DT_INT32), ATTR ("Truncate", encode_int (5, 0))),
              NODE ("odd", "Cast", INPUT ("x"), TYPE ("DstT", DT_INT32), ATTR ("Truncate", encode_int (5, 1))),
              NODE ("half", "Cast", INPUT ("x"), TYPE ("DstT", DT_HALF)),
              NODE ("new", "Neg", INPUT ("x"), ATTR ("twice", encode_int (5, 1))),
              NODE ("planes", "DepthToSpace", INPUT ("x"), ATTR ("data_format", encode_string (2, "NCHW")))));

  expect_value (&fixture, "plain", TW_INT32, "[-2]");
  expect_fetch_error (&fixture, "leaky", TW_ERROR_INVALID_ARGUMENT, "alpha");
  expect_fetch_error (&fixture, "odd", TW_ERROR_UNIMPLEMENTED, "Cast(Truncate=true)");
  expect_fetch_error (&fixture, "half", TW_ERROR_UNIMPLEMENTED, "Cast(DstT=float16)");
  expect_fetch_error (&fixture, "new", TW_ERROR_UNIMPLEMENTED, "Neg(twice=true)");
  expect_fetch_error (&fixture, "planes", TW_ERROR_UNIMPLEMENTED, "DepthToSpace(data_format=NCHW)");
}

static void
test_missing_op (void)
{
  g_auto (GraphFixture) fixture = open_graph (CONCAT (
      FLOATS ("x", 1, 2), NODE ("first", "Zeta", INPUT ("x")), NODE ("second", "Digamma", INPUT ("first")),
      NODE ("end", "Zeta", INPUT ("x")), NODE ("y", "Add", INPUT ("second"), INPUT ("x"), TYPE ("T", DT_FLOAT))));
  g_auto (TwBuilder) builder = { .graph = fixture.lowering->graph };
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) fed = parse_tensor_literal ("[40]", TW_FLOAT32);
  g_autoptr (TwTensor) y = NULL;
  TwOutput gradient;

  expect_value (&fixture, "x", TW_FLOAT32, "[2]");
  expect_fetch_error (&fixture, "y", TW_ERROR_UNIMPLEMENTED, "first is a Zeta");
  expect_fetch_error (&fixture, "end", TW_ERROR_UNIMPLEMENTED, "end is a Zeta");
  (void) tw_lowering_check (fixture.lowering, &error);
  expect_error (&error, TW_ERROR_UNIMPLEMENTED, "Zeta");

  const TwRequest request = { TW_INPUTS (find_output (&fixture, "y")), 1,
                              &(TwFeed) { find_output (&fixture, "second"), fed } };
  g_assert_true (tw_session_run_request (fixture.session, &request, &y, NULL));
  expect_tensor (y, "[42]");

  /* The direct path alone would give 1. */
  tw_build_gradients (&builder, find_output (&fixture, "y"), TW_INPUTS (find_output (&fixture, "x")), &gradient);
  expect_error (&builder.error, TW_ERROR_UNIMPLEMENTED, "Digamma");
}

/* TensorFlow's own functions guard their inputs like this. */
static void
test_assert (void)
{
  g_auto (GraphFixture) fixture =
      open_graph (CONCAT (NODE ("no", "Const", ATTR ("value", encode_message (8, encode_int (1, DT_BOOL)))),
                          CONST ("why", DT_STRING, 1, encode_string (8, "too small")),
                          NODE ("guard", "Assert", INPUT ("no"), INPUT ("why"), ATTR ("summarize", encode_int (3, 3))),
                          NODE ("y", "Identity", INPUT ("no"), INPUT ("^guard"))));

  expect_fetch_error (&fixture, "y", TW_ERROR_INVALID_ARGUMENT, "too small");
}

static void
test_loop (void)
{
  g_auto (GraphFixture) fixture =
      open_graph (CONCAT (FLOATS ("x", 1, 2), NODE ("enter", "Enter", INPUT ("x")),
                          NODE ("merge", "Merge", INPUT ("enter"), INPUT ("next"), TYPE ("T", DT_FLOAT)),
                          NODE ("next", "NextIteration", INPUT ("merge")), NODE ("exit", "Exit", INPUT ("merge"))));

  expect_value (&fixture, "x", TW_FLOAT32, "[2]");
  expect_fetch_error (&fixture, "merge", TW_ERROR_UNIMPLEMENTED, "Enter of a loop");
  expect_fetch_error (&fixture, "exit", TW_ERROR_UNIMPLEMENTED, "Exit of a loop");
}

static void
expect_open_error (GString *bytes, TwErrorCode code, const char *substring)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (open_bytes (bytes, &error));
  expect_error (&error, code, substring);
}

static void
test_corrupt_files (void)
{
  expect_open_error (NODE ("y", "Neg", INPUT ("x")), TW_ERROR_DATA_LOSS, "y uses “x”");
  expect_open_error (CONCAT (FLOATS ("x", 1, 2), FLOATS ("x", 1, 3)), TW_ERROR_DATA_LOSS, "Two nodes are called x");
  expect_open_error (CONST ("x", DT_FLOAT, 2, PACKED (4, float, 1)), TW_ERROR_DATA_LOSS, "x: Invalid TensorProto");
  expect_open_error (CONST ("x", DT_STRING, 1, encode_string (4, "\011x")), TW_ERROR_DATA_LOSS,
                     "does not match the shape");
  expect_open_error (FLOATS ("x", -1, 2), TW_ERROR_DATA_LOSS, "does not match the shape");
  expect_open_error (FLOATS ("x", INT64_C (1) << 50, 2), TW_ERROR_RESOURCE_EXHAUSTED, "memory limit");
  expect_open_error (FLOATS ("x", INT64_MAX / 2, 2), TW_ERROR_RESOURCE_EXHAUSTED, "exceeds the maximum tensor size");
  expect_open_error (g_string_truncate (FLOATS ("x", 1, 2), 20), TW_ERROR_INVALID_ARGUMENT, "truncated");
}

/* The import renames an empty scope to "_", and node names in a saved document must be unique. */
static void
test_normalized_names (void)
{
  g_auto (GraphFixture) fixture =
      open_graph (CONCAT (FLOATS ("a/_", 1, 2), FLOATS ("a/", 1, 3), NODE ("y", "Sub", INPUT ("a/_"), INPUT ("a/"))));

  expect_value (&fixture, "y", TW_FLOAT32, "[-1]");
}

/* This is an error of one node; the saved document must still open. */
static void
test_output_far_out_of_range (void)
{
  g_auto (GraphFixture) fixture = open_graph (CONCAT (FLOATS ("x", 1, 2), NODE ("y", "Neg", INPUT ("x:2147483647"))));

  expect_value (&fixture, "x", TW_FLOAT32, "[2]");
  expect_fetch_error (&fixture, "y", TW_ERROR_INVALID_ARGUMENT, "no such output");
}

static void
test_other_files (void)
{
  const TwErrorCode code = TW_ERROR_INVALID_ARGUMENT;

  expect_open_error (g_string_new ("<!DOCTYPE html><html></html>"), code, "web page");
  expect_open_error (
      g_string_truncate (CONCAT (encode_int (1, 1), encode_message (2, encode_message (2, FLOATS ("x", 1, 2)))), 20),
      code, "truncated");
  expect_open_error (CONCAT (encode_int (1, 7), encode_string (2, "pytorch")), code, "ONNX");
}

/* Functions in attributes can nest arbitrarily deep. Only the outermost one's name is unpacked. */
static void
test_deep_nesting (void)
{
  GString *value = encode_int (3, 1);

  for (int level = 0; level < 5000; level++)
    value = encode_message (10, encode_message (2, encode_message (2, value)));

  g_auto (GraphFixture) fixture = open_graph (NODE ("call", "PartitionedCall", ATTR ("f", value)));
  expect_fetch_error (&fixture, "call", TW_ERROR_UNIMPLEMENTED, "PartitionedCall");
}

static void
test_limits (void)
{
  g_autoptr (GString) node = NODE ("x", "NoOp", encode_string (4, ""));
  GString *many_nodes = g_string_new (NULL);
  GString *axes = g_string_new (NULL);

  for (int axis = 0; axis <= TW_MAX_RANK; axis++)
    axes = CONCAT (axes, SHAPE_DIM (1));
  expect_open_error (NODE ("x", "Placeholder", ATTR ("shape", encode_message (7, axes))), TW_ERROR_RESOURCE_EXHAUSTED,
                     "of 8");

  for (int i = 0; i <= TW_MAX_NODES; i++)
    g_string_append_len (many_nodes, node->str, (gssize) node->len);
  expect_open_error (g_string_new_len (many_nodes->str, (gssize) many_nodes->len), TW_ERROR_RESOURCE_EXHAUSTED,
                     "100000");
  tw_memory_set_budget (2 * many_nodes->len);
  expect_open_error (many_nodes, TW_ERROR_RESOURCE_EXHAUSTED, "Reading this file");
  tw_memory_set_budget (0);
}

/* protobuf-c frees the previous data pointer when it parses a bytes member of a oneof, so that must start as NULL. */
static void
test_oneof_is_zero_initialized (void)
{
  Tf__AttrValue attr;

  memset (&attr, 0xff, sizeof attr);
  protobuf_c_message_init (&tf__attr_value__descriptor, &attr);
  g_assert_cmpuint (attr.s.len, ==, 0);
  g_assert_true (attr.s.data == NULL);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/graphdef/constants", test_constants);
  g_test_add_func ("/graphdef/edges", test_edges);
  g_test_add_func ("/graphdef/resource-variable", test_resource_variable);
  g_test_add_func ("/graphdef/old-placeholder", test_old_placeholder);
  g_test_add_func ("/graphdef/attributes", test_attributes);
  g_test_add_func ("/graphdef/missing-op", test_missing_op);
  g_test_add_func ("/graphdef/assert", test_assert);
  g_test_add_func ("/graphdef/loop", test_loop);
  g_test_add_func ("/graphdef/normalized-names", test_normalized_names);
  g_test_add_func ("/graphdef/output-far-out-of-range", test_output_far_out_of_range);
  g_test_add_func ("/graphdef/corrupt-files", test_corrupt_files);
  g_test_add_func ("/graphdef/other-files", test_other_files);
  g_test_add_func ("/graphdef/deep-nesting", test_deep_nesting);
  g_test_add_func ("/graphdef/limits", test_limits);
  g_test_add_func ("/graphdef/oneof-is-zero-initialized", test_oneof_is_zero_initialized);
  return g_test_run ();
}
