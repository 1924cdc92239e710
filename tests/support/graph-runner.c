/* Building and running small graphs in tests. */
#include "tests/support/graph-runner.h"

#include "engine/graph/op-example.h"

TwOutput
build_constant (TwBuilder *builder, const char *text)
{
  g_autoptr (TwTensor) value = parse_tensor_literal (text, TW_DTYPE_UNKNOWN);

  return tw_build_constant (builder, NULL, value);
}

TwSession *
open_session (TwBuilder *builder)
{
  g_assert_no_error (builder->error);
  return tw_session_new_with_config (builder->graph, NULL, NULL);
}

TwTensor *
fetch_output (TwSession *session, TwOutput output)
{
  g_autoptr (GError) error = NULL;
  TwTensor *value = NULL;

  (void) tw_session_run_request (session, &(TwRequest) { TW_INPUTS (output) }, &value, &error);
  g_assert_no_error (error);
  return value;
}

void
expect_fetch (TwSession *session, TwOutput output, const char *expected)
{
  g_autoptr (TwTensor) value = fetch_output (session, output);

  expect_tensor (value, expected);
}

TwTensor *
run_op (const char *op, const char *keywords, GError **error)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  TwOp variant = *tw_op_find (op);
  TwTensor *value = NULL;

  variant.example = keywords;
  const TwNode *const node = tw_build_example (&builder, &variant, TW_FLOAT32);
  if (!tw_builder_finish (&builder, error))
    return NULL;

  g_autoptr (TwSession) session = open_session (&builder);
  (void) tw_session_run_request (session, &(TwRequest) { TW_INPUTS (tw_node_output (node, 0)) }, &value, error);
  return value;
}

void
expect_op (const char *op, const char *keywords, const char *expected)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) value = run_op (op, keywords, &error);

  g_assert_no_error (error);
  expect_tensor (value, expected);
}
