/* Rewrites a training step for data parallelism. */
#include "engine/training/data-parallel.h"

#include "engine/training/batch-split-analysis.h"
#include "engine/training/process-group.h"

#include <string.h>

struct TwDataParallel
{
  const TwTask *task;
  TwOutput shard_input, weight; /* placeholders */
  GPtrArray *seeds;             /* the nodes that the backward pass starts from */
  GHashTable *copies;           /* TwNode → its replacement */
  GHashTable *all_reduce_nodes; /* a gradient's TwValueInfo → its AllReduce node */
};

static const TwNode *
find_copy (const TwDataParallel *data_parallel, const TwNode *node)
{
  const TwNode *const copy = g_hash_table_lookup (data_parallel->copies, node);

  return copy != NULL ? copy : node;
}

static TwOutput
find_output (const TwDataParallel *data_parallel, TwOutput output)
{
  return (TwOutput) { find_copy (data_parallel, output.node), output.index };
}

/* spec.name is the name of the node that the new one is derived from. */
static const TwNode *
add_node (TwBuilder *builder, TwNodeSpec spec, const char *suffix)
{
  g_autofree char *requested_name = g_strconcat (builder->scope, spec.name, suffix, NULL);
  g_autofree char *name = tw_graph_claim_name (builder->graph, requested_name);

  spec.name = name;
  return builder->error == NULL ? tw_graph_add (builder->graph, &spec, &builder->error) : NULL;
}

static const TwNode *
add_all_reduce (TwBuilder *builder, const TwNode *base_node, TwOutput local_value)
{
  return add_node (builder,
                   (TwNodeSpec) { &tw_op_all_reduce, base_node->name, TW_INPUTS (local_value),
                                  .phase = base_node->phase, .origin = base_node->origin },
                   "/AllReduce");
}

/* Returns the input that replaces input in the data-parallel step. */
static TwOutput
map_input (TwDataParallel *data_parallel, TwBuilder *builder, const TwNode *node, TwOutput input)
{
  if (node->phase != TW_PHASE_UPDATE || input.node->phase != TW_PHASE_BACKWARD)
    return find_output (data_parallel, input);

  const TwNode *sum = g_hash_table_lookup (data_parallel->all_reduce_nodes, tw_output_get_info (input));
  if (sum == NULL)
    sum = add_all_reduce (builder, input.node, find_output (data_parallel, input));
  g_hash_table_insert (data_parallel->all_reduce_nodes, (gpointer) tw_output_get_info (input), (gpointer) sum);
  return tw_node_output (sum, 0);
}

/* NULL for a node that processes each sample independently. */
static const TwOp *
select_replacement_op (const TwNode *node, const TwBatchSplitAnalysis *analysis)
{
  if (!tw_batch_split_analysis_is_per_sample (analysis, node))
    return NULL;
  if (node->op->flags & TW_OP_RANDOM)
    return node->outputs[0].shape.rank > 0 && node->outputs[0].shape.dims[0] != TW_UNKNOWN ? NULL
                                                                                           : &tw_op_sharded_random;
  if (!tw_op_has_trait (tw_op_get_forward_op (node->op), TW_TRAIT_BATCH_NORM)
      || !tw_attr_bool (node->attrs, "is_training"))
    return NULL;
  return node->op->gradient_of != NULL ? &tw_op_sync_batch_norm_grad : &tw_op_sync_batch_norm;
}

static void
rewrite_node (TwDataParallel *data_parallel, TwBuilder *builder, const TwNode *node, const TwOp *replacement_op)
{
  g_autofree TwOutput *inputs = g_new (TwOutput, 1 + node->n_inputs);
  g_autofree const TwNode **controls = g_new (const TwNode *, node->n_controls);
  bool differs = replacement_op != NULL;

  inputs[0] = data_parallel->shard_input;
  for (int i = 0; i < node->n_inputs; i++)
    {
      inputs[1 + i] = map_input (data_parallel, builder, node, node->inputs[i]);
      differs |= inputs[1 + i].node != node->inputs[i].node;
    }
  for (int i = 0; i < node->n_controls; i++)
    {
      controls[i] = find_copy (data_parallel, node->controls[i]);
      differs |= controls[i] != node->controls[i];
    }
  if (!differs)
    return;

  TwNodeSpec spec = { .name = node->name, .n_controls = node->n_controls, .controls = controls, .phase = node->phase };
  if (replacement_op != NULL)
    {
      spec.op = replacement_op;
      spec.inputs = (TwInputs) { 1 + node->n_inputs, inputs };
      spec.origin = node;
    }
  else
    {
      spec.op = node->op;
      spec.inputs = (TwInputs) { node->n_inputs, inputs + 1 };
      spec.origin = find_copy (data_parallel, node->origin);
      spec.attrs = node->attrs;
      spec.constant = tw_node_is (node, "Const") ? node->outputs[0].value : NULL;
      spec.device = node->device;
    }
  g_hash_table_insert (data_parallel->copies, (gpointer) node, (gpointer) add_node (builder, spec, ""));
}

/* The checked loss is that of the full batch, so that all ranks detect a divergence at the same step. */
static void
rewrite_loss_check (TwDataParallel *data_parallel, TwBuilder *builder, const TwNode *check)
{
  const TwOutput local_loss = find_output (data_parallel, data_parallel->task->loss);
  const TwOutput weighted =
      tw_build_named (builder, "weighted_loss", "Mul", TW_INPUTS (local_loss, data_parallel->weight), NULL);
  const TwNode *const sum = add_all_reduce (builder, data_parallel->task->loss.node, weighted);

  g_hash_table_insert (data_parallel->copies, (gpointer) check,
                       (gpointer) tw_build (builder, check->op->name, TW_INPUTS (tw_node_output (sum, 0))).node);
}

static bool
is_seed (const TwNode *node, const TwTask *task)
{
  return node->phase == TW_PHASE_BACKWARD && tw_node_is (node, "OnesLike") && node->inputs[0].node == task->loss.node;
}

TwDataParallel *
tw_data_parallel_new (const TwTask *task, TwOutput checked_loss, TwOutput end, GError **error)
{
  if (task->kind == TW_TASK_FIXED_FEEDS)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
               _ ("This graph trains on constant values, so it has no batch to split over ranks."));
      return NULL;
    }

  const TwOutput fed[] = { task->input, task->labels };
  const TwInputs batch = { task->labels.node != NULL ? 2 : 1, fed };
  g_autoptr (GPtrArray) nodes = tw_graph_list_ancestors (TW_INPUTS (checked_loss, end, task->output), batch, true);
  g_autoptr (TwBatchSplitAnalysis) analysis = tw_batch_split_analysis_new (nodes, batch, error);
  if (analysis == NULL)
    return NULL;

  g_auto (TwBuilder) builder = { .graph = task->lowering->graph };
  g_autoptr (TwDataParallel) data_parallel = g_new (TwDataParallel, 1);
  g_free (tw_builder_enter_scope (&builder, "ranks"));
  *data_parallel = (TwDataParallel) {
    .task = task,
    .shard_input = tw_build_named (&builder, "share", "Placeholder", TW_NO_INPUTS,
                                   json_pack ("{ss s[i]}", "dtype", "int64", "shape", 3)),
    .weight = tw_build_named (
        &builder, "weight", "Placeholder", TW_NO_INPUTS,
        json_pack ("{ss s[]}", "dtype", tw_dtype_name (tw_output_get_info (task->loss)->dtype), "shape")),
    .seeds = g_ptr_array_new (),
    .copies = g_hash_table_new (NULL, NULL),
    .all_reduce_nodes = g_hash_table_new (NULL, NULL),
  };
  for (guint i = 0; i < nodes->len && builder.error == NULL; i++)
    if (nodes->pdata[i] == checked_loss.node)
      rewrite_loss_check (data_parallel, &builder, checked_loss.node);
    else if (is_seed (nodes->pdata[i], task))
      g_ptr_array_add (data_parallel->seeds, nodes->pdata[i]);
    else
      rewrite_node (data_parallel, &builder, nodes->pdata[i], select_replacement_op (nodes->pdata[i], analysis));
  return tw_builder_finish (&builder, error) ? g_steal_pointer (&data_parallel) : NULL;
}

void
tw_data_parallel_free (TwDataParallel *data_parallel)
{
  g_hash_table_unref (data_parallel->all_reduce_nodes);
  g_hash_table_unref (data_parallel->copies);
  g_ptr_array_unref (data_parallel->seeds);
  g_free (data_parallel);
}

TwShard
tw_shard_for_current_rank (int64_t total)
{
  const TwProcessGroup *const group = tw_process_group_get ();
  const int64_t base_count = total / group->world_size;
  const int64_t remainder_count = total % group->world_size;
  const int64_t count = base_count + (group->rank < remainder_count);

  return (TwShard) { count > 0 ? group->rank * base_count + MIN (group->rank, remainder_count) : 0, count, total };
}

static TwTensor *
slice_shard (const TwTensor *batch, TwShard shard)
{
  TwShape shape = batch->shape;

  shape.dims[0] = MAX (shard.count, 1);
  return tw_tensor_new_view (batch, shard.first * (batch->size / shard.total), shape);
}

static bool
add_feeds (const TwDataParallel *data_parallel, TwRunSpec *run_spec, TwShard shard, GError **error)
{
  g_autoptr (TwTensor) weight = tw_tensor_new_scalar (tw_output_get_info (data_parallel->weight)->dtype,
                                                      (double) shard.count / (double) shard.total, error);
  g_autoptr (TwTensor) shard_tensor = weight != NULL ? tw_tensor_new (TW_INT64, TW_SHAPE (3), error) : NULL;

  if (shard_tensor == NULL)
    return false;
  memcpy (shard_tensor->data, (const int64_t[]) { shard.first, shard.count, shard.total },
          tw_tensor_bytes (shard_tensor));
  tw_run_spec_add_feed (run_spec, data_parallel->shard_input, shard_tensor);
  tw_run_spec_add_feed (run_spec, data_parallel->weight, weight);
  for (guint i = 0; i < data_parallel->seeds->len; i++)
    tw_run_spec_add_feed (run_spec, tw_node_output (data_parallel->seeds->pdata[i], 0), weight);
  return true;
}

TwRunSpec *
tw_data_parallel_create_run_spec (const TwDataParallel *data_parallel, const TwRunSpec *full_spec, TwShard shard,
                                  GError **error)
{
  g_autoptr (TwRunSpec) run_spec = tw_run_spec_new ();

  for (guint i = 0; i < full_spec->feeds->len; i++)
    {
      const TwFeed feed = g_array_index (full_spec->feeds, TwFeed, i);
      const bool is_batch =
          feed.output.node == data_parallel->task->input.node || feed.output.node == data_parallel->task->labels.node;
      g_autoptr (TwTensor) value = is_batch ? slice_shard (feed.value, shard) : tw_tensor_ref (feed.value);

      tw_run_spec_add_feed (run_spec, find_output (data_parallel, feed.output), value);
    }
  for (guint i = 0; i < full_spec->fetches->len; i++)
    {
      const TwOutput fetch = g_array_index (full_spec->fetches, TwOutput, i);
      const TwNode *const sum = fetch.index != TW_EFFECT
                                    ? g_hash_table_lookup (data_parallel->all_reduce_nodes, tw_output_get_info (fetch))
                                    : NULL;

      tw_run_spec_add_fetch (run_spec, sum != NULL ? tw_node_output (sum, 0) : find_output (data_parallel, fetch));
    }
  run_spec->device_resident_fetch_count = full_spec->device_resident_fetch_count;
  return add_feeds (data_parallel, run_spec, shard, error) ? g_steal_pointer (&run_spec) : NULL;
}
