/* Converts a model to a frozen graph.
 *
 * This is partial evaluation with unknown inputs. Switch predicates are constant, so the untaken branch is dead, as
 * in the executor. The error of a node that cannot be frozen propagates in the same way, and is reported only if an
 * output depends on it. */
#include "engine/interop/frozen/freeze.h"

#include "engine/core/tensor-literal.h"
#include "engine/graph/variables.h"
#include "engine/interop/frozen/rewrite.h"
#include "engine/interop/frozen/signature.h"
#include "engine/lowering/variable-io.h"

typedef struct
{
  bool is_dead;
  const GError *error;
} NodeLiveness;

typedef struct
{
  const TwLowering *lowering;
  TwSession *session;
  NodeLiveness *node_liveness; /* indexed by the model's node id */
  GPtrArray *errors;           /* owns the errors in node_liveness */
  GArray *inputs;              /* of TwSignatureTensor */
  GPtrArray *warnings;
  bool has_batch_input;
} FreezeContext;

static bool
is_scalar_constant (TwOutput output, double number)
{
  const TwTensor *const value = tw_output_get_constant (output);

  return value != NULL && value->shape.rank == 0 && tw_dtype_in (value->dtype, TW_FLOATS)
         && tw_tensor_get_real (value, 0) == number;
}

/* Returns the other operand if node is op and one of its two operands equals number, else NULL. */
static const TwNode *
find_other_operand (const TwNode *node, const char *op, double number)
{
  for (int i = 0; tw_node_is (node, op) && i < 2; i++)
    if (is_scalar_constant (node->inputs[i], number))
      return node->inputs[1 - i].node;
  return NULL;
}

/* Matches uniform values in [0, 1), which TensorFlow 1 writes as RandomUniform × 1 + 0. */
static bool
is_uniform (const TwNode *node)
{
  const TwNode *const scaled = find_other_operand (node, "Add", 0);
  const TwNode *const random = find_other_operand (scaled != NULL ? scaled : node, "Mul", 1);

  return tw_node_is (random != NULL ? random : node, "RandomUniform");
}

/* Matches the mask of an imported dropout with rate 0: ⌊1 + uniform⌋, or uniform ≥ 0. */
static bool
is_all_ones_mask (TwOutput mask, TwOutput x)
{
  const TwNode *const node = tw_node_is (mask.node, "Cast") ? mask.node->inputs[0].node : mask.node;
  const TwNode *const added = tw_node_is (node, "Floor") ? find_other_operand (node->inputs[0].node, "Add", 1) : NULL;

  if (tw_output_get_constant (x) != NULL
      || !tw_shape_merge (tw_output_get_static_shape (mask), tw_output_get_static_shape (x), NULL))
    return false;
  if (added != NULL)
    return is_uniform (added);
  return tw_node_is (node, "GreaterEqual") && is_scalar_constant (node->inputs[1], 0)
         && is_uniform (node->inputs[0].node);
}

/* Returns the input that node forwards unchanged, or TW_NO_OUTPUT. */
static TwOutput
find_forwarded_input (const TwNode *node, const TwOutput *in)
{
  if (tw_node_has_trait (node, TW_TRAIT_PASS_THROUGH))
    return in[0];
  if ((tw_node_is (node, "Mul") || tw_node_is (node, "RealDiv")) && is_scalar_constant (in[1], 1)
      && !tw_node_is (in[0].node, "RandomUniform"))
    return in[0];
  if (tw_node_is (node, "Mul") && is_all_ones_mask (in[1], in[0]))
    return in[0];
  return tw_node_is (node, "SelectV2") && is_all_ones_mask (in[0], in[1]) ? in[1] : TW_NO_OUTPUT;
}

/* In a model with batch inputs, a scalar fed by the document is a hyperparameter such as keep_prob, not an input. */
static TwTensor *
find_scalar_feed (const FreezeContext *context, const TwNode *node)
{
  const TwLoweredItem *const owner = tw_lowering_get_owner (context->lowering, node);
  g_autoptr (TwTensor) value =
      owner != NULL && owner->item->feed != NULL && tw_node_has_trait (node, TW_TRAIT_PLACEHOLDER)
          ? tw_tensor_from_json (owner->item->feed, node->outputs[0].dtype, NULL)
          : NULL;

  if (value == NULL || value->shape.rank > 0 || !(context->has_batch_input || value->dtype == TW_BOOL))
    return NULL;
  return g_steal_pointer (&value);
}

static void
add_inputs (const FreezeContext *context, TwGraphRewriter *rewriter)
{
  const TwNode *const node = rewriter->node;

  for (int i = 0; i < node->n_outputs; i++)
    {
      const TwSignatureTensor tensor = tw_signature_describe_tensor (context->lowering, tw_node_output (node, i));
      json_t *attrs = json_pack ("{ss so}", "dtype", tw_dtype_name (node->outputs[i].dtype), "shape",
                                 tw_json_from_shape (&node->outputs[i].shape));

      g_array_append_val (context->inputs, tensor);
      if (i == 0)
        tw_graph_rewriter_emit (rewriter, "Placeholder", TW_NO_INPUTS, attrs);
      else
        tw_graph_rewriter_replace (rewriter, i,
                                   tw_build_named (&rewriter->builder, "output", "Placeholder", TW_NO_INPUTS, attrs));
    }
}

static void
add_variable (const FreezeContext *context, TwGraphRewriter *rewriter)
{
  g_autoptr (GPtrArray) variables = g_ptr_array_new ();

  g_ptr_array_add (variables, (gpointer) rewriter->node);
  if (!tw_weights_initialize (context->session, variables, &rewriter->builder.error))
    return;

  g_autoptr (TwTensor) value = tw_session_get_variable (context->session, rewriter->node);
  if (value != NULL)
    tw_graph_rewriter_emit_constant (rewriter, value);
  else
    tw_builder_fail (&rewriter->builder, TW_ERROR_FAILED_PRECONDITION,
                     _ ("%s has no value to export. Load weights for it, or train the model first."),
                     rewriter->node->name);
}

static void
freeze_op (const FreezeContext *context, TwGraphRewriter *rewriter)
{
  const TwNode *const node = rewriter->node;
  const TwOutput *const in = rewriter->inputs;
  const TwOutput forwarded = find_forwarded_input (node, in);

  if (tw_node_is (node, "Variable"))
    add_variable (context, rewriter);
  else if (tw_node_is (node, "Missing"))
    tw_builder_fail (&rewriter->builder, TW_ERROR_UNIMPLEMENTED,
                     _ ("%s is a %s, which this version of Tensorwalk does not have."), node->name,
                     tw_attr_string (node->attrs, "op"));
  else if (node->op->category == TW_CATEGORY_QUEUE || (node->op->flags & (TW_OP_CHANGES_STATE | TW_OP_READS_STATE)))
    tw_builder_fail (&rewriter->builder, TW_ERROR_UNIMPLEMENTED,
                     _ ("%s is a %s, which needs session state, but an exported network is stateless."), node->name,
                     node->op->name);
  else if (tw_node_is (node, "Switch") && tw_output_get_constant (in[1]) != NULL)
    tw_graph_rewriter_replace (rewriter, tw_tensor_get_real (tw_output_get_constant (in[1]), 0) != 0, in[0]);
  else if (tw_node_is (node, "Switch"))
    tw_builder_fail (&rewriter->builder, TW_ERROR_UNIMPLEMENTED,
                     _ ("%s selects a branch by %s, which is known only at run time. An exported network has one "
                        "branch, so set a feed value for that node."),
                     node->name, in[1].node->name);
  else if (tw_node_is (node, "IdentityN"))
    for (int i = 0; i < node->n_outputs; i++)
      tw_graph_rewriter_replace (rewriter, i, in[i]);
  else if (tw_output_get_constant (forwarded) != NULL)
    tw_graph_rewriter_replace (rewriter, 0, forwarded); /* so that weights keep the variable's name */
  else if (forwarded.node != NULL)
    tw_graph_rewriter_emit (rewriter, "Identity", TW_INPUTS (forwarded), NULL);
  else if (node->n_outputs > 0)
    tw_graph_rewriter_copy (rewriter);
}

static NodeLiveness
get_liveness (const FreezeContext *context, const TwGraphRewriter *rewriter, TwOutput original)
{
  const NodeLiveness liveness = context->node_liveness[original.node->id];

  return (NodeLiveness) { liveness.is_dead
                              || (liveness.error == NULL && tw_graph_rewriter_lookup (rewriter, original).node == NULL),
                          liveness.error };
}

/* An empty branch is replaced by an Identity, which marks the position of the conditional. */
static NodeLiveness
freeze_merge (const FreezeContext *context, TwGraphRewriter *rewriter)
{
  const TwNode *const node = rewriter->node;

  for (int i = 0; i < node->n_inputs; i++)
    {
      const NodeLiveness liveness = get_liveness (context, rewriter, node->inputs[i]);

      if (liveness.is_dead)
        continue;
      if (liveness.error == NULL && tw_node_is (node->inputs[i].node, "Switch"))
        tw_graph_rewriter_emit (rewriter, "Identity", TW_INPUTS (rewriter->inputs[i]), NULL);
      else
        tw_graph_rewriter_replace (rewriter, 0, rewriter->inputs[i]);
      tw_graph_rewriter_replace (rewriter, 1, tw_build_scalar (&rewriter->builder, "value_index", TW_INT32, i));
      return liveness;
    }
  return (NodeLiveness) { .is_dead = true };
}

static NodeLiveness
propagate_liveness (const FreezeContext *context, const TwGraphRewriter *rewriter)
{
  const TwNode *const node = rewriter->node;
  NodeLiveness liveness = {};

  for (int i = 0; i < node->n_inputs + node->n_controls; i++)
    {
      const NodeLiveness source = i < node->n_inputs ? get_liveness (context, rewriter, node->inputs[i])
                                                     : context->node_liveness[node->controls[i - node->n_inputs]->id];

      liveness =
          (NodeLiveness) { liveness.is_dead || source.is_dead, liveness.error != NULL ? liveness.error : source.error };
    }
  return liveness;
}

static NodeLiveness
freeze_node (const FreezeContext *context, TwGraphRewriter *rewriter)
{
  const TwNode *const node = rewriter->node;
  g_autoptr (TwTensor) scalar_feed = find_scalar_feed (context, node);
  NodeLiveness liveness = {};

  if (scalar_feed != NULL)
    {
      g_autofree char *text = tw_tensor_element_to_string (scalar_feed, 0);

      g_ptr_array_add (context->warnings,
                       g_strdup_printf (_ ("%s is fixed at %s, and is not an input."), node->name, text));
      tw_graph_rewriter_emit_constant (rewriter, scalar_feed);
    }
  else if (tw_signature_is_input (context->lowering, node))
    add_inputs (context, rewriter);
  else if (tw_node_is (node, "Merge"))
    liveness = freeze_merge (context, rewriter);
  else
    {
      liveness = propagate_liveness (context, rewriter);
      if (!liveness.is_dead && liveness.error == NULL)
        freeze_op (context, rewriter);
    }
  if (rewriter->builder.error != NULL)
    {
      tw_error_set_node (&rewriter->builder.error, node->name);
      liveness.error = rewriter->builder.error;
      g_ptr_array_add (context->errors, g_steal_pointer (&rewriter->builder.error));
    }
  return liveness;
}

static bool
check_output (const FreezeContext *context, const TwGraphRewriter *rewriter, const TwSignatureTensor *tensor,
              GError **error)
{
  const NodeLiveness liveness = get_liveness (context, rewriter, tensor->output);

  if (liveness.is_dead)
    {
      tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("%s is on a branch that is not taken, so it has no value."),
               tensor->name);
      tw_error_set_node (error, tensor->output.node->name);
    }
  else if (liveness.error != NULL)
    g_propagate_error (error, g_error_copy (liveness.error));
  return !liveness.is_dead && liveness.error == NULL;
}

static TwFrozenGraph *
freeze_graph (const TwLowering *lowering, TwSession *session, const GArray *outputs, GPtrArray *warnings,
              GError **error)
{
  g_autofree TwOutput *fetches = g_new (TwOutput, outputs->len);
  for (guint i = 0; i < outputs->len; i++)
    fetches[i] = g_array_index (outputs, TwSignatureTensor, i).output;

  g_autoptr (GPtrArray) nodes =
      tw_graph_list_ancestors ((TwInputs) { (int) outputs->len, fetches }, TW_NO_INPUTS, true);
  g_autofree NodeLiveness *node_liveness = g_new0 (NodeLiveness, tw_graph_count_nodes (lowering->graph));
  g_autoptr (GPtrArray) errors = g_ptr_array_new_with_free_func ((GDestroyNotify) g_error_free);
  g_autoptr (GArray) inputs = tw_signature_new ();
  g_auto (TwGraphRewriter) rewriter = {};
  FreezeContext context = { lowering, session, node_liveness, errors, inputs, warnings };

  for (guint i = 0; i < nodes->len; i++)
    {
      const TwNode *const node = nodes->pdata[i];

      context.has_batch_input |= node->n_outputs > 0 && node->outputs[0].shape.rank >= 2 && node->n_inputs > 0;
    }
  tw_graph_rewriter_init (&rewriter, nodes, NULL);
  for (guint i = 0; i < nodes->len; i++)
    {
      tw_graph_rewriter_set_node (&rewriter, nodes->pdata[i]);
      node_liveness[rewriter.node->id] = freeze_node (&context, &rewriter);
    }
  for (guint i = 0; i < outputs->len; i++)
    if (!check_output (&context, &rewriter, &g_array_index (outputs, TwSignatureTensor, i), error))
      return NULL;
  return tw_graph_rewriter_finish (&rewriter, lowering, inputs, outputs);
}

static bool
has_untrained_weights (const TwModel *model, const TwFrozenGraph *frozen)
{
  for (guint i = 0; i < frozen->nodes->len; i++)
    {
      const TwNode *const original = tw_frozen_graph_get_original (frozen, frozen->nodes->pdata[i]);

      if (original != NULL && tw_node_is (original, "Variable")
          && !g_hash_table_contains (model->variables, original->name))
        return true;
    }
  return false;
}

TwFrozenGraph *
tw_freeze (const TwModel *model, const char *const *fetches, GPtrArray *warnings, GError **error)
{
  const TwSessionConfig config = { .soft_placement = true, .single_caller = true };
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (GArray) outputs = tw_signature_list_outputs (lowering, fetches, error);
  g_autoptr (TwSession) session =
      outputs != NULL ? tw_weights_open_session (lowering, model->variables, &config, error) : NULL;
  TwFrozenGraph *frozen = session != NULL ? freeze_graph (lowering, session, outputs, warnings, error) : NULL;

  if (frozen != NULL && has_untrained_weights (model, frozen))
    g_ptr_array_add (warnings,
                     g_strdup (_ ("Some weights have not been trained, and are exported with their initial values.")));
  return frozen;
}
