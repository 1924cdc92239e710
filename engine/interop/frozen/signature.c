/* Infers a document's inference outputs by separating the network from its training subgraph. */
#include "engine/interop/frozen/signature.h"

#include "engine/lowering/layer.h"

typedef struct
{
  bool reaches_variable; /* it or a descendant uses a variable */
  bool depends_on_input; /* transitively */
  bool is_excluded;      /* is or depends on a label, a loss or a stateful op */
  bool is_used;          /* by an item that is not excluded */
} NodeFlags;

bool
tw_signature_is_input (const TwLowering *lowering, const TwNode *node)
{
  const TwLoweredItem *const owner = tw_lowering_get_owner (lowering, node);
  const bool is_batch = node->n_outputs > 0 && node->outputs[0].shape.rank >= 2;

  if (tw_node_is (node, "PlaceholderWithDefault"))
    return is_batch && tw_output_get_constant (node->inputs[0]) != NULL;
  return tw_node_is (node, "Placeholder") || (is_batch && tw_node_has_trait (node, TW_TRAIT_DEQUEUE))
         || (owner != NULL && g_str_has_prefix (owner->item->type, "IteratorGetNext"));
}

TwSignatureTensor
tw_signature_describe_tensor (const TwLowering *lowering, TwOutput output)
{
  const TwLoweredItem *const owner = tw_lowering_get_owner (lowering, output.node);
  const GArray *const tensors = owner != NULL ? owner->imported_tensors : NULL;
  const bool is_result = owner != NULL && tw_output_equal (owner->result, output);
  const char *const name = is_result ? owner->item->name : output.node->name;

  for (guint i = 0; tensors != NULL && i < tensors->len; i++)
    {
      const TwImportedTensor *const tensor = &g_array_index (tensors, TwImportedTensor, i);

      if (tw_output_equal (tensor->output, output))
        return (TwSignatureTensor) { g_strdup (tensor->name != NULL ? tensor->name : name), output, tensor->layout };
    }
  return (TwSignatureTensor) { is_result || output.index == 0 ? g_strdup (name) : tw_output_name (output), output,
                               TW_DATA_LAYOUT_NATIVE };
}

static bool
is_for_training (const TwLoweredItem *lowered)
{
  const TwItemType type = tw_item_type_find (lowered->item->type);

  if (type.layer != NULL)
    return type.layer->section == TW_SECTION_LOSSES || type.layer->section == TW_SECTION_OPTIMIZERS;
  return type.op != NULL && type.op->category >= TW_CATEGORY_LOSS;
}

static bool
uses_weights (const TwLowering *lowering, const TwLoweredItem *lowered)
{
  for (int id = lowered->first_node; id < lowered->first_node + lowered->n_nodes; id++)
    {
      const TwNode *const node = tw_graph_get_node (lowering->graph, id);

      for (int i = 0; i < node->n_inputs; i++)
        if (tw_output_get_info (node->inputs[i])->resource != NULL)
          return true;
    }
  return false;
}

/* Returns whether the document contains a training subgraph. */
static bool
propagate_flags_backward (const TwLowering *lowering, NodeFlags *flags)
{
  bool has_training = false;
  bool has_weights = false;

  for (guint i = lowering->items->len; i > 0; i--)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i - 1);
      const TwItem *const item = lowered->item;

      if (item->visibility == TW_VISIBILITY_HIDDEN || lowered->result.node == NULL)
        continue;
      has_training |= is_for_training (lowered);
      flags[item->id].reaches_variable |= !is_for_training (lowered) && uses_weights (lowering, lowered);
      has_weights |= flags[item->id].reaches_variable;
      for (int input = 0; input < (int) item->inputs->len; input++)
        flags[tw_item_get_input (item, input).source].reaches_variable |= flags[item->id].reaches_variable;
    }
  return has_training && has_weights;
}

/* If there is a loss, an input with no path to a variable's consumer is the labels. */
static void
propagate_flags_forward (const TwLowering *lowering, const TwLoweredItem *lowered, bool has_training,
                         NodeFlags *all_flags)
{
  const TwItem *const item = lowered->item;
  const TwOutput result = lowered->result;
  NodeFlags *const flags = &all_flags[item->id];

  flags->is_excluded = result.node == NULL || result.index == TW_EFFECT || item->visibility == TW_VISIBILITY_HIDDEN;
  if (!flags->is_excluded && tw_signature_is_input (lowering, result.node))
    {
      flags->depends_on_input = true;
      flags->is_excluded = has_training && !flags->reaches_variable && tw_output_get_static_shape (result)->rank != 0;
      return;
    }
  flags->is_excluded = flags->is_excluded || is_for_training (lowered) || result.node->op->category == TW_CATEGORY_QUEUE
                       || (result.node->op->flags & TW_OP_CHANGES_STATE);
  for (int i = 0; i < (int) item->inputs->len && !flags->is_excluded; i++)
    {
      const TwId source = tw_item_get_input (item, i).source;
      const TwItem *const producer = tw_document_get_item (lowering->document, source);

      flags->depends_on_input |= all_flags[source].depends_on_input;
      flags->is_excluded = all_flags[source].is_excluded && producer->visibility != TW_VISIBILITY_HIDDEN;
    }
  for (int i = 0; i < tw_item_count_sources (item) && !flags->is_excluded; i++)
    all_flags[tw_item_get_source (item, i)].is_used = true;
}

static void
add_outputs (const TwLowering *lowering, const TwLoweredItem *lowered, GArray *signature)
{
  const bool rest_is_internal =
      tw_node_is (lowered->result.node, "Merge") || tw_node_is (lowered->result.node, "FusedBatchNormV3");

  for (int i = 0; i < (rest_is_internal ? 1 : lowered->n_outputs); i++)
    {
      const TwSignatureTensor tensor = tw_signature_describe_tensor (lowering, tw_lowered_item_get_output (lowered, i));

      g_array_append_val (signature, tensor);
    }
}

static void
find_outputs (const TwLowering *lowering, GArray *signature)
{
  const TwDocument *const document = lowering->document;
  g_autofree NodeFlags *flags = g_new0 (NodeFlags, document->next_id);
  const bool has_training = propagate_flags_backward (lowering, flags);

  for (guint i = 0; i < lowering->items->len; i++)
    propagate_flags_forward (lowering, tw_lowering_get_nth_item (lowering, i), has_training, flags);

  /* Constant expressions are outputs only if there are no others. */
  for (int round = 0; round < 2 && signature->len == 0; round++)
    for (guint i = 0; i < document->items->len; i++)
      {
        const TwItem *const item = tw_document_get_nth_item (document, i);
        const NodeFlags *const item_flags = &flags[item->id];
        const bool is_sink = !item_flags->is_used && item->inputs->len > 0 && item->visibility == TW_VISIBILITY_VISIBLE;

        if (!item_flags->is_excluded && (item_flags->depends_on_input || round > 0)
            && (is_sink || item->fetched || g_str_equal (item->name, "output")))
          add_outputs (lowering, tw_lowering_get_item (lowering, item->id), signature);
      }
}

static bool
add_named_output (const TwLowering *lowering, const char *name, GArray *signature, GError **error)
{
  TwOutput output;

  if (!tw_lowering_find_output (lowering, name, &output, error))
    return false;
  if (output.index == TW_EFFECT)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has no value, so it cannot be an output."), name);
  for (guint i = 0; i < signature->len; i++)
    if (tw_output_equal (g_array_index (signature, TwSignatureTensor, i).output, output))
      return true;

  const TwSignatureTensor tensor = tw_signature_describe_tensor (lowering, output);
  g_array_append_val (signature, tensor);
  return true;
}

/* An input pipeline is an unsupported op, but it is replaced by a placeholder, so its error is ignored. */
static bool
check_items (const TwLowering *lowering, GError **error)
{
  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);

      if (lowered->error != NULL && lowered->item->visibility != TW_VISIBILITY_HIDDEN
          && (lowered->result.node == NULL || !tw_signature_is_input (lowering, lowered->result.node)))
        {
          g_propagate_error (error, g_error_copy (lowered->error));
          return false;
        }
    }
  return true;
}

GArray *
tw_signature_list_outputs (const TwLowering *lowering, const char *const *names, GError **error)
{
  g_autoptr (GArray) signature = tw_signature_new ();

  for (int i = 0; names != NULL && names[i] != NULL; i++)
    if (!add_named_output (lowering, names[i], signature, error))
      return NULL;
  if (signature->len == 0 && !check_items (lowering, error))
    return NULL;
  if (signature->len == 0)
    find_outputs (lowering, signature);
  if (signature->len > 0)
    return g_steal_pointer (&signature);
  tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
           _ ("This model has no network to export: nothing in it computes a value, apart from training and queues."));
  return NULL;
}
