/* Exercises an opened model: lowering, describing, saving, stepping, explaining and running. */
#include "engine/core/tensor-elements.h"
#include "engine/document/graph-json.h"
#include "engine/document/lesson-scenes.h"
#include "engine/editing/edit.h"
#include "engine/graph/backprop.h"
#include "engine/graph/explanation.h"
#include "engine/lowering/cost.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/network.h"
#include "engine/lowering/variable-io.h"
#include "engine/model/lesson-tensors.h"
#include "engine/runtime/executor.h"
#include "engine/training/hyperparameters.h"
#include "engine/training/task.h"
#include "tests/fuzz/targets.h"

#include <string.h>

/* Convolution and pooling time can be quadratic in this, so a run stops at the first larger tensor. */
constexpr int MAX_ELEMENTS = 2048;
constexpr int DYNAMIC_DIM_SIZE = 2;

static void
describe_items (const TwLowering *lowering)
{
  g_autofree char *scope = tw_network_find_main_scope (lowering->document);

  g_strfreev (tw_scope_list_children (lowering->document, scope));
  g_hash_table_unref (tw_lowering_find_fold_owners (lowering));
  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);
      g_autofree char *subtitle = tw_item_describe (lowered->item);

      check_text (subtitle);
      check_text (lowered->item->name);
      check_text (lowered->error != NULL ? lowered->error->message : NULL);
      for (int input = 0; input < tw_item_count_inputs (lowered->item); input++)
        tw_item_get_port (lowered->item, input);
    }
  g_assert_cmpint (tw_lowering_count_cost (lowering, "").parameter_count, >=, 0);
  tw_network_count_classes (lowering);
}

static void
read_settings (const TwModel *model)
{
  const json_t *const settings = model->document->settings;
  GError *error = NULL;
  TwPreprocessing preprocessing;
  TwTrainingSettings training;

  check_result (tw_preprocessing_from_json (json_object_get (settings, "preprocessing"), &preprocessing, &error),
                &error);
  check_result (tw_training_settings_from_json (json_object_get (settings, "training"), &training, &error), &error);
  for (int i = 0; i < tw_document_count_scenes (model->document); i++)
    {
      const json_t *const stored = json_object_get (tw_document_get_scene (model->document, i), "variables");
      g_autoptr (GHashTable) variables = tw_scene_variables_read (stored, model->attachments, &error);

      check_result (variables != NULL, &error);
    }
  for (guint i = 0; i < model->warnings->len; i++)
    check_text (model->warnings->pdata[i]);
}

/* Checks that document survives a JSON round trip. */
static void
save_and_reopen (const TwDocument *document)
{
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();
  g_autoptr (json_t) json = tw_document_to_json (document, tensors);
  g_autoptr (GError) error = NULL;
  g_autoptr (TwDocument) reopened = tw_document_from_json (json, tensors, &error);

  g_assert_no_error (error);
  g_assert_cmpuint (reopened->items->len, ==, document->items->len);
}

static void
feed_placeholder (TwRunSpec *run_spec, const TwNode *node)
{
  TwShape shape = node->outputs[0].shape;

  shape.rank = shape.rank == TW_UNKNOWN ? 0 : shape.rank;
  for (int axis = 0; axis < shape.rank; axis++)
    shape.dims[axis] = shape.dims[axis] == TW_UNKNOWN ? DYNAMIC_DIM_SIZE : shape.dims[axis];

  g_autoptr (TwTensor) value =
      tw_shape_size (&shape) <= MAX_ELEMENTS ? tw_tensor_new (node->outputs[0].dtype, shape, NULL) : NULL;
  for (int64_t i = 0; value != NULL && value->dtype != TW_STRING && i < value->size; i++)
    tw_tensor_set_real (value, i, (double) (i % 5) / 2);
  if (value != NULL)
    tw_run_spec_add_feed (run_spec, tw_node_output (node, 0), value);
}

/* The document's feeds, and some value for each other placeholder. */
static TwRunSpec *
create_run_spec (const TwLowering *lowering)
{
  GError *error = NULL;
  TwRunSpec *run_spec = tw_run_spec_new_for_document (lowering, NULL, &error);

  if (!check_result (run_spec != NULL, &error))
    run_spec = tw_run_spec_new ();
  check_result (tw_run_spec_add_training_feeds (run_spec, lowering, &error), &error);
  for (int id = 0; id < tw_graph_count_nodes (lowering->graph); id++)
    {
      const TwNode *const node = tw_graph_get_node (lowering->graph, id);

      if (tw_node_is (node, "Placeholder") && tw_run_spec_get_feed (run_spec, tw_node_output (node, 0)) == NULL)
        feed_placeholder (run_spec, node);
    }
  return run_spec;
}

static void
explain_element (const TwOpContext *context, int output, int64_t index)
{
  g_auto (TwExplanation) explanation = {};

  tw_explain (context, output, index, &explanation);
  tw_explanation_evaluate (&explanation);
}

/* Returns whether the step's tensors are small. */
static bool
check_step (const TwRecord *record)
{
  const TwOpContext *const context = &record->context;

  for (int i = 0; record->kernel != NULL && i < context->n_out; i++)
    {
      const TwTensor *const value = context->out[i].value;

      if (value == NULL)
        continue;
      g_assert_cmpint (value->dtype, ==, context->node->outputs[i].dtype);
      if (value->size > MAX_ELEMENTS)
        return false;
      if (value->size > 0)
        {
          explain_element (context, i, 0);
          explain_element (context, i, value->size - 1);
        }
    }
  return true;
}

/* Executes the run step by step, then rewinds it. Returns whether every step completed. */
static bool
step_through (TwSession *session, const TwRunSpec *run_spec)
{
  const TwRequest request = tw_run_spec_get_request (run_spec);
  GError *error = NULL;
  g_autoptr (TwRun) run = tw_run_new (session, &request, TW_RUN_TRACED, &error);
  bool should_continue = check_result (run != NULL, &error);

  for (int step = 0; should_continue && step < tw_run_count_steps (run); step++)
    {
      const TwRunStatus status = tw_run_advance (run, step + 1, &error);

      should_continue = check_result (status != TW_RUN_FAILED, &error) && status != TW_RUN_BLOCKED
                        && check_step (tw_run_get_record (run, step));
    }
  if (run != NULL)
    tw_run_rewind (run, 0);
  return should_continue;
}

static bool
is_float (TwOutput output)
{
  return output.node != NULL && output.index != TW_EFFECT
         && tw_dtype_in (tw_output_get_info (output)->dtype, TW_FLOATS);
}

/* Fetches the gradients of y with respect to all its float sources. */
static void
fetch_gradients (TwRunSpec *run_spec, TwGraph *graph, TwOutput y)
{
  g_autoptr (GPtrArray) ancestors = tw_graph_list_ancestors (TW_INPUTS (y), TW_NO_INPUTS, false);
  g_autofree TwOutput *xs = g_new (TwOutput, ancestors->len);
  g_autofree TwOutput *gradients = g_new (TwOutput, ancestors->len);
  g_auto (TwBuilder) builder = { .graph = graph };
  GError *error = NULL;
  int count = 0;

  for (guint i = 0; i < ancestors->len; i++)
    {
      const TwNode *const node = ancestors->pdata[i];

      if (node->n_inputs == 0 && node->n_outputs > 0 && is_float (tw_node_output (node, 0)))
        xs[count++] = tw_node_output (node, 0);
    }
  tw_build_gradients (&builder, y, (TwInputs) { count, xs }, gradients);
  if (check_result (tw_builder_finish (&builder, &error), &error))
    for (int i = 0; i < count; i++)
      if (gradients[i].node != NULL)
        tw_run_spec_add_fetch (run_spec, gradients[i]);
}

/* The normal run comes second. It cannot be stopped at a large tensor, but only it uses the fused kernels. */
static bool
step_through_and_run (TwSession *session, const TwRunSpec *run_spec)
{
  const TwRequest request = tw_run_spec_get_request (run_spec);
  GError *error = NULL;

  return step_through (session, run_spec)
         && check_result (tw_session_run_request (session, &request, NULL, &error), &error);
}

static void
run_model (const TwLowering *lowering, TwSession *session)
{
  g_autoptr (TwRunSpec) run_spec = create_run_spec (lowering);
  const TwOutput last = run_spec->fetches->len > 0
                            ? g_array_index (run_spec->fetches, TwOutput, run_spec->fetches->len - 1)
                            : TW_NO_OUTPUT;

  if (is_float (last) && step_through (session, run_spec))
    fetch_gradients (run_spec, lowering->graph, last);
  step_through_and_run (session, run_spec);

  /* A document's fetches exclude stateful ops. */
  g_array_set_size (run_spec->fetches, 0);
  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwNode *const node = tw_lowering_get_nth_item (lowering, i)->result.node;

      if (node != NULL && (node->generation > 0 || node->op->flags & TW_OP_CHANGES_STATE))
        tw_run_spec_add_fetch (run_spec, tw_node_output (node, TW_EFFECT));
    }
  step_through_and_run (session, run_spec);
}

void
use_model (const TwModel *model)
{
  const TwSessionConfig config = { .threads = 1, .soft_placement = true, .single_caller = true };
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  GError *error = NULL;

  describe_items (lowering);
  read_settings (model);
  save_and_reopen (model->document);
  if (!model->is_native)
    tw_document_unref (tw_edit_adapt_to_images (model->document));

  g_autoptr (TwSession) session = tw_weights_open_session (lowering, model->variables, &config, &error);
  if (check_result (session != NULL, &error))
    run_model (lowering, session);
}
