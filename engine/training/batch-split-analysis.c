/* Dataflow analysis of whether a training step's batch can be split across ranks. */
#include "engine/training/batch-split-analysis.h"

struct TwBatchSplitAnalysis
{
  GHashTable *per_sample_nodes; /* the set of nodes that depend on individual samples */
  GHashTable *averaged_nodes;   /* the set of nodes that depend only on means over the samples */
};

static int
count_inputs_in (const TwNode *node, GHashTable *set)
{
  int count = 0;

  for (int i = 0; i < node->n_inputs; i++)
    count += g_hash_table_contains (set, node->inputs[i].node);
  return count;
}

static bool
is_float (const TwValueInfo *info)
{
  return tw_dtype_in (info->dtype, TW_FLOATS);
}

/* The batch size is unknown while the graph is built, so a fully known shape has no batch axis. */
static bool
reduces_batch_axis (const TwBatchSplitAnalysis *analysis, const TwNode *node)
{
  if (node->n_outputs == 0 || !is_float (&node->outputs[0]) || !tw_shape_is_known (&node->outputs[0].shape))
    return false;
  for (int i = 0; i < node->n_inputs; i++)
    {
      const TwValueInfo *const input = tw_output_get_info (node->inputs[i]);

      if (g_hash_table_contains (analysis->per_sample_nodes, node->inputs[i].node) && is_float (input)
          && !tw_shape_is_known (&input->shape))
        return true;
    }
  return false;
}

/* Whether a mean of the node's results is its result for the mean of its inputs. */
static bool
commutes_with_mean (const TwBatchSplitAnalysis *analysis, const TwNode *node)
{
  if (count_inputs_in (node, analysis->per_sample_nodes) > 0)
    return false;
  if (tw_node_is (node, "Mul"))
    return count_inputs_in (node, analysis->averaged_nodes) == 1;
  if (tw_node_has_trait (node, TW_TRAIT_DIVISION))
    return !g_hash_table_contains (analysis->averaged_nodes, node->inputs[1].node);
  return tw_node_has_trait (node, TW_TRAIT_LINEAR);
}

static bool
classify_node (TwBatchSplitAnalysis *analysis, const TwNode *node)
{
  const bool is_forward = node->phase == TW_PHASE_FORWARD;

  if (is_forward && count_inputs_in (node, analysis->averaged_nodes) > 0)
    return commutes_with_mean (analysis, node) && g_hash_table_add (analysis->averaged_nodes, (gpointer) node);
  if (is_forward && reduces_batch_axis (analysis, node))
    return tw_node_is (node, "Mean") && g_hash_table_add (analysis->averaged_nodes, (gpointer) node);
  if (count_inputs_in (node, analysis->per_sample_nodes) == 0)
    return true;
  g_hash_table_add (analysis->per_sample_nodes, (gpointer) node);
  return !tw_node_is (node, "RandomShuffle");
}

TwBatchSplitAnalysis *
tw_batch_split_analysis_new (const GPtrArray *nodes, TwInputs batch, GError **error)
{
  g_autoptr (TwBatchSplitAnalysis) analysis = g_new (TwBatchSplitAnalysis, 1);

  *analysis = (TwBatchSplitAnalysis) { g_hash_table_new (NULL, NULL), g_hash_table_new (NULL, NULL) };
  for (int i = 0; i < batch.count; i++)
    {
      const TwShape *const shape = &tw_output_get_info (batch.outputs[i])->shape;

      if (shape->rank > 0 && shape->dims[0] != TW_UNKNOWN)
        {
          tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                   _ ("%s has a fixed batch size of %lld, so a batch cannot be split over ranks."),
                   batch.outputs[i].node->name, (long long) shape->dims[0]);
          tw_error_set_node (error, batch.outputs[i].node->name);
          return NULL;
        }
      g_hash_table_add (analysis->per_sample_nodes, (gpointer) batch.outputs[i].node);
    }
  for (guint i = 0; i < nodes->len; i++)
    {
      const TwNode *const node = nodes->pdata[i];

      if (!classify_node (analysis, node))
        {
          tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                   _ ("%s needs the whole batch at once, so that cannot be split over ranks. Make the loss a Mean over "
                      "the samples, or train in one process."),
                   node->name);
          tw_error_set_node (error, node->name);
          return NULL;
        }
    }
  return g_steal_pointer (&analysis);
}

void
tw_batch_split_analysis_free (TwBatchSplitAnalysis *analysis)
{
  g_hash_table_unref (analysis->averaged_nodes);
  g_hash_table_unref (analysis->per_sample_nodes);
  g_free (analysis);
}

bool
tw_batch_split_analysis_is_per_sample (const TwBatchSplitAnalysis *analysis, const TwNode *node)
{
  return g_hash_table_contains (analysis->per_sample_nodes, node);
}
