/* Executes an op's example. */
#include "engine/debugger/op-example-run.h"

#include "engine/graph/op-example.h"

TwOpExampleRun *
tw_op_example_run_new (const TwOp *op, const TwSessionConfig *config, GError **error)
{
  g_autoptr (TwOpExampleRun) example_run = g_new0 (TwOpExampleRun, 1);

  example_run->graph = tw_graph_new ();

  g_auto (TwBuilder) builder = { .graph = example_run->graph };
  const TwNode *const node = tw_build_example (&builder, op, TW_FLOAT32);
  if (!tw_builder_finish (&builder, error))
    return NULL;
  if (tw_node_is (node, "Placeholder") || tw_node_is (node, "Variable"))
    return g_steal_pointer (&example_run);

  const TwRequest request = { TW_INPUTS (tw_node_output (node, TW_EFFECT)) };
  g_autoptr (TwSession) session = tw_session_new_with_config (example_run->graph, config, error);
  g_autoptr (TwRun) run = session != NULL ? tw_run_new (session, &request, TW_RUN_TRACED, error) : NULL;
  if (run == NULL || !tw_run_finish (run, NULL, error))
    return NULL;
  for (int i = 0; i < tw_run_count_steps (run); i++)
    if (tw_run_get_step (run, i)->node == node)
      example_run->record = tw_record_ref (tw_run_get_record (run, i));
  return g_steal_pointer (&example_run);
}

void
tw_op_example_run_free (TwOpExampleRun *example_run)
{
  tw_record_unref (example_run->record);
  tw_graph_unref (example_run->graph);
  g_free (example_run);
}

char *
tw_op_example_run_format (const TwTensor *value)
{
  TwShape shape = TW_SHAPE_SCALAR;

  for (int axis = 0; axis < value->shape.rank; axis++)
    if (value->shape.dims[axis] != 1 || value->shape.rank < 4)
      shape.dims[shape.rank++] = value->shape.dims[axis];

  g_autoptr (TwTensor) compact = tw_tensor_new_view (value, 0, shape);
  return tw_tensor_to_string (compact);
}
