/* Node-by-node rewriting of a frozen graph, with constant folding. */
#include "engine/interop/frozen/rewrite.h"

#include "engine/graph/op-context.h"

/* A node is constant-folded unless its output has more elements than this plus those of its inputs. */
constexpr int MAX_FOLDING_GROWTH_ELEMENTS = 65536;

void
tw_graph_rewriter_init (TwGraphRewriter *rewriter, const GPtrArray *nodes, const void *data)
{
  *rewriter = (TwGraphRewriter) { { tw_graph_new () },
                                  .data = data,
                                  .results = g_hash_table_new_full (NULL, NULL, NULL, g_free) };
  for (guint i = 0; i < nodes->len; i++)
    g_free (tw_graph_claim_name (rewriter->builder.graph, ((const TwNode *) nodes->pdata[i])->name));
}

void
tw_graph_rewriter_clear (TwGraphRewriter *rewriter)
{
  g_clear_pointer (&rewriter->builder.graph, tw_graph_unref);
  g_clear_pointer (&rewriter->results, g_hash_table_unref);
  g_clear_pointer (&rewriter->inputs, g_free);
  tw_builder_clear (&rewriter->builder);
}

TwOutput
tw_graph_rewriter_lookup (const TwGraphRewriter *rewriter, TwOutput old)
{
  const TwOutput *const result = g_hash_table_lookup (rewriter->results, tw_output_get_info (old));

  return result != NULL ? *result : TW_NO_OUTPUT;
}

void
tw_graph_rewriter_set_node (TwGraphRewriter *rewriter, const TwNode *node)
{
  g_free (rewriter->builder.scope);
  rewriter->builder.scope = g_strconcat (node->name, "/", NULL);
  rewriter->node = node;
  rewriter->inputs = g_renew (TwOutput, rewriter->inputs, node->n_inputs);
  for (int i = 0; i < node->n_inputs; i++)
    rewriter->inputs[i] = tw_graph_rewriter_lookup (rewriter, node->inputs[i]);
}

void
tw_graph_rewriter_replace (TwGraphRewriter *rewriter, int output, TwOutput replacement)
{
  /* Shape inference has computed this shape vector, so the nodes that produce it are unnecessary. */
  if (tw_output_get_constant (replacement) != NULL && !tw_node_is (replacement.node, "Const"))
    replacement = tw_build_constant (&rewriter->builder, "value", tw_output_get_constant (replacement));
  if (replacement.node != NULL)
    g_hash_table_insert (rewriter->results, &rewriter->node->outputs[output],
                         g_memdup2 (&replacement, sizeof replacement));
}

static void
add_with_original_name (TwGraphRewriter *rewriter, TwNodeSpec spec)
{
  TwBuilder *const builder = &rewriter->builder;

  spec.name = rewriter->node->name;

  const TwNode *const added = builder->error == NULL ? tw_graph_add (builder->graph, &spec, &builder->error) : NULL;
  for (int i = 0; added != NULL && i < MIN (added->n_outputs, rewriter->node->n_outputs); i++)
    tw_graph_rewriter_replace (rewriter, i, tw_node_output (added, i));
}

void
tw_graph_rewriter_emit (TwGraphRewriter *rewriter, const char *op, TwInputs inputs, json_t *attrs)
{
  add_with_original_name (rewriter, (TwNodeSpec) { tw_op_find (op), .inputs = inputs, .attrs = attrs });
  json_decref (attrs);
}

void
tw_graph_rewriter_emit_constant (TwGraphRewriter *rewriter, const TwTensor *value)
{
  add_with_original_name (rewriter, (TwNodeSpec) { tw_op_find ("Const"), .constant = value });
}

/* Evaluates the node if all its inputs are constant. A node that fails is retained, and fails at run time. */
static bool
try_fold_constant (TwGraphRewriter *rewriter)
{
  const TwNode *const node = rewriter->node;
  g_autofree TwValueInfo *in = g_new (TwValueInfo, node->n_inputs);
  int64_t max_elements = MAX_FOLDING_GROWTH_ELEMENTS;

  if (node->n_inputs == 0 || node->n_outputs == 0 || (node->op->flags & TW_OP_RANDOM))
    return false;
  for (int i = 0; i < node->n_inputs; i++)
    {
      if (tw_output_get_constant (rewriter->inputs[i]) == NULL)
        return false;
      in[i] = *tw_output_get_info (rewriter->inputs[i]);
      max_elements += in[i].value->size;
    }

  g_autofree TwValueInfo *out = g_new0 (TwValueInfo, node->n_outputs);
  TwOpContext context = { node, node->attrs, tw_node_get_dtype (node), node->n_inputs, in, node->n_outputs, out };
  context.running = true;
  context.threads = 1;

  const bool ok = tw_op_context_infer (&context) && tw_shape_size (&out[0].shape) <= max_elements
                  && tw_op_context_compute (&context, NULL);
  for (int i = 0; i < node->n_outputs; i++)
    {
      if (ok && i == 0)
        tw_graph_rewriter_emit_constant (rewriter, out[i].value);
      else if (ok)
        tw_graph_rewriter_replace (rewriter, i, tw_build_constant (&rewriter->builder, "output", out[i].value));
      tw_value_info_clear (&out[i]);
    }
  return ok;
}

void
tw_graph_rewriter_copy (TwGraphRewriter *rewriter)
{
  const TwNode *const node = rewriter->node;

  if (tw_node_is (node, "Const"))
    tw_graph_rewriter_emit_constant (rewriter, node->outputs[0].value);
  else if (!try_fold_constant (rewriter))
    add_with_original_name (
        rewriter, (TwNodeSpec) { node->op, .inputs = { node->n_inputs, rewriter->inputs }, .attrs = node->attrs });
}

TwFrozenGraph *
tw_graph_rewriter_finish (const TwGraphRewriter *rewriter, const TwLowering *lowering, const GArray *inputs,
                          const GArray *outputs)
{
  TwFrozenGraph *frozen = g_new (TwFrozenGraph, 1);

  *frozen = (TwFrozenGraph) { tw_lowering_ref (lowering), tw_graph_ref (rewriter->builder.graph), NULL,
                              tw_signature_new (), tw_signature_new () };
  for (guint i = 0; i < outputs->len; i++)
    {
      const TwSignatureTensor *const old = &g_array_index (outputs, TwSignatureTensor, i);
      const TwSignatureTensor tensor = { g_strdup (old->name), tw_graph_rewriter_lookup (rewriter, old->output),
                                         old->layout };

      g_array_append_val (frozen->outputs, tensor);
    }
  tw_frozen_graph_update_nodes (frozen);

  g_autoptr (GHashTable) needed = g_hash_table_new (NULL, NULL);
  for (guint i = 0; i < frozen->nodes->len; i++)
    g_hash_table_add (needed, frozen->nodes->pdata[i]);
  for (guint i = 0; i < inputs->len; i++)
    {
      TwSignatureTensor tensor = g_array_index (inputs, TwSignatureTensor, i);

      tensor.output = tw_graph_rewriter_lookup (rewriter, tensor.output);
      if (tensor.output.node == NULL || !g_hash_table_contains (needed, tensor.output.node))
        continue;
      while (tensor.output.node->n_inputs > 0) /* a pass may insert ops after a placeholder */
        tensor.output = tensor.output.node->inputs[0];
      tensor.name = g_strdup (tensor.name);
      g_array_append_val (frozen->inputs, tensor);
    }
  return frozen;
}

bool
tw_frozen_apply_pass (TwFrozenGraph **frozen, TwRewriteFunc pass, const void *data, GError **error)
{
  TwFrozenGraph *const old = *frozen;
  g_auto (TwGraphRewriter) rewriter = {};

  tw_graph_rewriter_init (&rewriter, old->nodes, data);
  for (guint i = 0; i < old->nodes->len && rewriter.builder.error == NULL; i++)
    {
      tw_graph_rewriter_set_node (&rewriter, old->nodes->pdata[i]);
      pass (&rewriter);
    }
  if (!tw_builder_finish (&rewriter.builder, error))
    return false;
  *frozen = tw_graph_rewriter_finish (&rewriter, old->lowering, old->inputs, old->outputs);
  tw_frozen_graph_free (old);
  return true;
}
