/* Counting parameters and arithmetic. */
#include "engine/lowering/cost.h"

#include "engine/document/name-scope.h"

static void
add_cost (TwCost *sum, TwCost addend)
{
  if (__builtin_add_overflow (sum->parameter_count, addend.parameter_count, &sum->parameter_count))
    sum->parameter_count = INT64_MAX;
  sum->multiply_adds += addend.multiply_adds;
}

static TwCost
compute_node_cost (const TwLowering *lowering, const TwNode *node)
{
  TwCost cost = {};

  if ((tw_node_is (node, "Variable") && tw_attr_bool (node->attrs, "trainable"))
      || g_hash_table_contains (lowering->frozen, node))
    cost.parameter_count = MAX (tw_shape_size (&node->outputs[0].shape), 0);
  if (node->op->count_multiply_adds != NULL && node->phase == TW_PHASE_FORWARD)
    cost.multiply_adds = node->op->count_multiply_adds (node);
  return cost;
}

TwCost
tw_lowered_item_count_cost (const TwLowering *lowering, const TwLoweredItem *lowered)
{
  TwCost sum = {};

  for (int i = 0; lowered->cause == NULL && i < lowered->n_nodes; i++)
    add_cost (&sum, compute_node_cost (lowering, tw_graph_get_node (lowering->graph, lowered->first_node + i)));
  return sum;
}

TwCost
tw_lowering_count_cost (const TwLowering *lowering, const char *path)
{
  TwCost sum = {};

  for (guint i = 0; i < lowering->items->len; i++)
    if (tw_path_contains (path, tw_lowering_get_nth_item (lowering, i)->item->name))
      add_cost (&sum, tw_lowered_item_count_cost (lowering, tw_lowering_get_nth_item (lowering, i)));
  return sum;
}
