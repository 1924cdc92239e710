/* The state of a session and its traced run at one moment. */
#include "engine/debugger/snapshot.h"

#include "engine/graph/backprop.h"
#include "engine/graph/optimizer.h"

/* More than a diagram node can display. */
constexpr int MAX_CAPTURED_QUEUE_ELEMENTS = 64;

static void
capture_state (TwSnapshot *snapshot, TwSession *session)
{
  TwGraph *const graph = snapshot->lowering->graph;
  const int node_count = tw_graph_count_nodes (graph);

  for (int id = 0; id < node_count; id++)
    {
      const TwNode *const node = tw_graph_get_node (graph, id);

      if (node->n_outputs == 0 || node->outputs[0].resource != node)
        continue;
      if (node->outputs[0].dtype == TW_RESOURCE)
        g_hash_table_insert (snapshot->queues, (gpointer) node,
                             tw_queue_view_new (tw_session_get_store (session), node, MAX_CAPTURED_QUEUE_ELEMENTS));
      else
        g_hash_table_insert (snapshot->variables, (gpointer) node, tw_session_get_variable (session, node));
    }
}

/* The update phase has many auxiliary steps: an optimizer's constants, its slot variables and the global step. Each
 * is attributed to the next variable update, or else to the last one. */
static void
build_step_infos (TwSnapshot *snapshot, const TwRun *run)
{
  TwPhase phase = TW_PHASE_FORWARD;
  const TwNode *variable = NULL;

  snapshot->step_infos = g_new (TwStepInfo, snapshot->n_steps);
  for (int position = 0; position < snapshot->n_steps; position++)
    {
      const TwNode *const node = snapshot->steps[position];

      phase = phase == TW_PHASE_UPDATE ? phase : node->phase;
      snapshot->step_infos[position] =
          (TwStepInfo) { phase, node->origin != NULL ? node->origin : node, tw_run_get_step (run, position)->device };
      snapshot->uses_gpu |= snapshot->step_infos[position].device->kind == TW_DEVICE_GPU;
      if (tw_node_is_update (node))
        variable = node->origin;
    }
  for (int position = snapshot->n_steps - 1;
       variable != NULL && position >= 0 && snapshot->step_infos[position].phase == TW_PHASE_UPDATE; position--)
    {
      if (tw_node_is_update (snapshot->steps[position]))
        variable = snapshot->steps[position]->origin;
      snapshot->step_infos[position].node = variable;
    }
}

static void
capture_run (TwSnapshot *snapshot, const TwRun *run)
{
  snapshot->n_steps = tw_run_count_steps (run);
  snapshot->position = tw_run_get_position (run);
  snapshot->status = snapshot->position == snapshot->n_steps ? TW_RUN_DONE : TW_RUN_PAUSED;
  snapshot->steps = g_new (const TwNode *, snapshot->n_steps);
  snapshot->records = g_new (TwRecord *, snapshot->position);
  for (int position = 0; position < snapshot->n_steps; position++)
    {
      snapshot->steps[position] = tw_run_get_step (run, position)->node;
      g_hash_table_insert (snapshot->positions, (gpointer) snapshot->steps[position], GINT_TO_POINTER (position + 1));
      if (position < snapshot->position)
        snapshot->records[position] = tw_record_ref (tw_run_get_record (run, position));
    }
  build_step_infos (snapshot, run);
}

TwSnapshot *
tw_snapshot_new (const TwLowering *lowering, TwSession *session, const TwRunSpec *run_spec, const TwRun *run)
{
  TwSnapshot *snapshot = g_atomic_rc_box_new (TwSnapshot);

  *snapshot = (TwSnapshot) {
    .lowering = tw_lowering_ref (lowering),
    .closed = tw_session_is_closed (session),
    .run_spec = run_spec != NULL ? tw_run_spec_ref (run_spec) : NULL,
    .positions = g_hash_table_new (NULL, NULL),
    .variables = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) tw_tensor_unref),
    .queues = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) tw_queue_view_free),
    .gradients = g_hash_table_ref (lowering->gradients),
    .last_gradients = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) tw_tensor_unref),
  };
  capture_state (snapshot, session);
  if (run != NULL)
    capture_run (snapshot, run);
  return snapshot;
}

TwSnapshot *
tw_snapshot_new_finished (const TwLowering *lowering, TwSession *session, const TwRunSpec *run_spec, GError **error)
{
  const TwRequest request = tw_run_spec_get_request (run_spec);
  g_autoptr (TwRun) run = tw_run_new (session, &request, TW_RUN_TRACED, error);

  return run != NULL && tw_run_finish (run, NULL, error) ? tw_snapshot_new (lowering, session, run_spec, run) : NULL;
}

TwSnapshot *
tw_snapshot_ref (const TwSnapshot *snapshot)
{
  return g_atomic_rc_box_acquire ((TwSnapshot *) snapshot);
}

static void
snapshot_clear (TwSnapshot *snapshot)
{
  for (int position = 0; position < snapshot->position; position++)
    tw_record_unref (snapshot->records[position]);
  g_free (snapshot->records);
  g_free (snapshot->steps);
  g_free (snapshot->step_infos);
  g_clear_pointer (&snapshot->training.task, tw_task_unref);
  tw_tensor_unref (snapshot->training.labels);
  tw_evaluation_clear (&snapshot->training.evaluation);
  g_hash_table_unref (snapshot->gradients);
  g_hash_table_unref (snapshot->last_gradients);
  g_clear_error (&snapshot->error);
  g_clear_pointer (&snapshot->debug_state, tw_debug_state_free);
  g_clear_pointer (&snapshot->run_spec, tw_run_spec_unref);
  g_hash_table_unref (snapshot->positions);
  g_hash_table_unref (snapshot->variables);
  g_hash_table_unref (snapshot->queues);
  tw_lowering_unref (snapshot->lowering);
}

void
tw_snapshot_unref (TwSnapshot *snapshot)
{
  g_atomic_rc_box_release_full (snapshot, (GDestroyNotify) snapshot_clear);
}

int
tw_snapshot_find_step (const TwSnapshot *snapshot, const TwNode *node)
{
  return GPOINTER_TO_INT (g_hash_table_lookup (snapshot->positions, node)) - 1;
}

const TwRecord *
tw_snapshot_get_record (const TwSnapshot *snapshot, const TwNode *node)
{
  const int position = tw_snapshot_find_step (snapshot, node);

  return position >= 0 && position < snapshot->position ? snapshot->records[position] : NULL;
}

const TwTensor *
tw_snapshot_get_value (const TwSnapshot *snapshot, TwOutput output)
{
  const TwTensor *const fed = snapshot->run_spec != NULL ? tw_run_spec_get_feed (snapshot->run_spec, output) : NULL;
  const TwRecord *const record = tw_snapshot_get_record (snapshot, output.node);

  if (fed != NULL || record == NULL || output.index == TW_EFFECT)
    return fed;
  return record->context.out[output.index].value;
}

const TwTensor *
tw_snapshot_get_variable (const TwSnapshot *snapshot, const TwNode *variable)
{
  return g_hash_table_lookup (snapshot->variables, variable);
}

const TwQueueView *
tw_snapshot_get_queue (const TwSnapshot *snapshot, const TwNode *queue)
{
  return g_hash_table_lookup (snapshot->queues, queue);
}

TwOutput
tw_snapshot_find_gradient (const TwSnapshot *snapshot, TwOutput output)
{
  return tw_gradient_table_find (snapshot->gradients, output);
}

const TwTensor *
tw_snapshot_get_variable_gradient (const TwSnapshot *snapshot, const TwNode *variable)
{
  const TwOutput gradient = tw_snapshot_find_gradient (snapshot, tw_node_output (variable, 0));
  const TwTensor *const traced = gradient.node != NULL ? tw_snapshot_get_value (snapshot, gradient) : NULL;

  return traced != NULL ? traced : g_hash_table_lookup (snapshot->last_gradients, variable);
}
