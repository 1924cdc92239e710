/* Ungrouping a layer: lowers the document and writes each of the layer's graph nodes back as an item. */
#include "engine/editing/edit-helpers.h"
#include "engine/graph/variables.h"
#include "engine/lowering/imported-tensor.h"

typedef struct
{
  const TwLowering *lowering;
  const TwLoweredItem *layer;
  TwId first_id; /* the first id assigned to the layer's nodes */
} UngroupContext;

/* The id of the item that represents node after ungrouping, or 0 if node is internal to another layer. */
static TwId
get_item_id (const UngroupContext *context, const TwNode *node)
{
  const TwLoweredItem *const owner = tw_lowering_get_owner (context->lowering, node);

  if (owner->result.node == node)
    return owner->item->id;
  return owner == context->layer ? context->first_id + (TwId) (node->id - owner->first_node) : 0;
}

static TwRole
get_role (const TwLowering *lowering, const TwNode *node)
{
  const TwNode *const variable = tw_node_is (node, "Assign") ? node->outputs[0].resource : NULL;

  if (variable != NULL && tw_variable_get_initializer (variable) == node)
    return TW_ROLE_INITIALIZER;
  if (g_ptr_array_find (lowering->weights, node, NULL))
    return TW_ROLE_WEIGHTS;
  if (g_ptr_array_find (lowering->training_flags, node, NULL))
    return TW_ROLE_SWITCH;
  return g_ptr_array_find (lowering->updates, node, NULL) ? TW_ROLE_UPDATE : TW_ROLE_NONE;
}

static bool
copy_edges (const UngroupContext *context, const TwNode *node, TwItem *item, GError **error)
{
  for (int i = 0; i < node->n_inputs + node->n_controls; i++)
    {
      const bool is_data = i < node->n_inputs;
      const TwNode *const source = is_data ? node->inputs[i].node : node->controls[i - node->n_inputs];
      const TwId id = get_item_id (context, source);

      if (id == 0)
        return tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
                        _ ("%s uses %s, which is inside a layer. Ungroup %s first."), context->layer->item->name,
                        source->name, tw_lowering_get_owner (context->lowering, source)->item->name);
      if (is_data)
        tw_item_set_input (item, i, (TwEdge) { id, node->inputs[i].index });
      else
        g_array_append_val (item->controls, id);
    }
  return true;
}

static TwItem *
make_item (const UngroupContext *context, const TwNode *node, GError **error)
{
  const TwItem *const layer = context->layer->item;
  const GArray *const tensors = context->layer->imported_tensors;
  g_autoptr (TwItem) item = tw_item_new (node->op->name, node->name);

  item->id = get_item_id (context, node);
  item->device = g_strdup (node->device);
  item->role = get_role (context->lowering, node);
  json_object_update (item->attrs, node->attrs);
  if (tw_node_is (node, "Const"))
    tw_item_set_constant (item, node->outputs[0].value);
  for (guint i = 0; tensors != NULL && i < tensors->len; i++)
    if (g_array_index (tensors, TwImportedTensor, i).output.node == node)
      tw_item_set_imported_tensor (item, &g_array_index (tensors, TwImportedTensor, i));
  if (item->id == layer->id)
    {
      item->fetched = layer->fetched;
      item->feed = json_incref (layer->feed);
    }
  return copy_edges (context, node, item, error) ? g_steal_pointer (&item) : NULL;
}

static bool
require_ungroupable (const TwLowering *lowering, const TwLoweredItem *lowered, GError **error)
{
  const TwItem *const item = lowered->item;
  bool is_runner = false;

  for (guint i = 0; i < lowering->runners->len; i++)
    is_runner = is_runner || g_array_index (lowering->runners, TwQueueRunnerSpec, i).node == lowered->result.node;
  if (lowered->cause != NULL)
    return tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("%s has no ops until this error is fixed: %s"), item->name,
                    lowered->cause->error->message);
  if (item->bypassed)
    return tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("%s has no ops while it is bypassed."), item->name);
  if (lowered->imported_tensors != NULL && (lowered->n_outputs > 1 || lowered->error != NULL))
    return tw_fail (
        error, TW_ERROR_FAILED_PRECONDITION,
        _ ("%s cannot be ungrouped, because its ops would lose the tensor names and data format of the imported "
           "file."),
        item->name);
  if (tw_item_type_find (item->type).layer == NULL || lowered->result.node == NULL || is_runner)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s is a single op and cannot be ungrouped."), item->name);
  return true;
}

TwDocument *
tw_edit_ungroup_layer (const TwDocument *document, TwId id, GError **error)
{
  if (tw_require_item (document, id, error) == NULL)
    return NULL;

  g_autoptr (TwLowering) lowering = tw_lower (document);
  const TwLoweredItem *const layer = tw_lowering_get_item (lowering, id);
  if (!require_ungroupable (lowering, layer, error))
    return NULL;

  const UngroupContext context = { lowering, layer, document->next_id };
  g_autoptr (TwDocument) draft = tw_document_copy (document);
  tw_document_remove_item (draft, id);
  for (int i = 0; i < layer->n_nodes; i++)
    {
      TwItem *item = make_item (&context, tw_graph_get_node (lowering->graph, layer->first_node + i), error);

      if (item == NULL)
        return NULL;
      tw_document_add_item (draft, item);
    }
  tw_draft_set_positions (draft, TW_NAMES (layer->item->name), &layer->item->position);
  return g_steal_pointer (&draft);
}
