/* Builds the diagram nodes and edges of one scope. */
#include "ui/render/diagram.h"

#include "engine/document/name-scope.h"
#include "engine/graph/variables.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/layer.h"
#include "ui/render/diagram-layout.h"
#include "ui/render/node-preview.h"

#include <string.h>

static void
node_free (gpointer data)
{
  TwDiagramNode *diagram_node = data;

  g_free (diagram_node->path);
  g_free (diagram_node->subtitle);
  g_array_unref (diagram_node->inputs);
  g_array_unref (diagram_node->outputs);
  g_clear_pointer (&diagram_node->heatmap, tw_heatmap_free);
  g_free (diagram_node);
}

static TwDiagramNode *
add_node (TwDiagram *diagram, TwDiagramNodeKind kind, const char *path, const TwItem *item)
{
  TwDiagramNode *diagram_node = g_new0 (TwDiagramNode, 1);

  diagram_node->kind = kind;
  diagram_node->path = g_strdup (path);
  diagram_node->title = tw_path_get_leaf (diagram_node->path);
  diagram_node->item = item;
  diagram_node->inputs = g_array_new (FALSE, FALSE, sizeof (TwDiagramPort));
  diagram_node->outputs = g_array_new (FALSE, FALSE, sizeof (TwDiagramPort));
  g_ptr_array_add (diagram->nodes, diagram_node);
  g_hash_table_insert (diagram->nodes_by_path, diagram_node->path, diagram_node);
  return diagram_node;
}

/* Returns the index of requested in ports, appending it if it is missing. On an item's node that index equals
 * requested.index, so the search starts there. */
static int
ensure_port (GArray *ports, TwDiagramPort requested)
{
  for (guint offset = 0; offset < ports->len; offset++)
    {
      const guint i = (requested.index + offset) % ports->len;
      TwDiagramPort *const port = &g_array_index (ports, TwDiagramPort, i);

      if (port->item == requested.item && port->index == requested.index)
        {
          port->is_connected |= requested.is_connected;
          return (int) i;
        }
    }
  g_array_append_val (ports, requested);
  return (int) ports->len - 1;
}

/* Whether a graph node of a lowered item is drawn. Variable initializers are not. */
static bool
is_visible_op (const TwNode *node)
{
  const TwNode *const variable = node->n_outputs > 0 ? node->outputs[0].resource : NULL;

  return strstr (node->name, "/Initializer/") == NULL
         && (variable == NULL || tw_variable_get_initializer (variable) != node);
}

static bool
has_multiple_visible_ops (const TwDiagram *diagram, const TwLoweredItem *lowered)
{
  int visible_count = 0;

  for (int i = 0; lowered->cause == NULL && i < lowered->n_nodes && visible_count < 2; i++)
    visible_count += is_visible_op (tw_graph_get_node (diagram->lowering->graph, lowered->first_node + i));
  return visible_count > 1;
}

static int
count_outputs (const TwLoweredItem *lowered, const TwItemType *type)
{
  if (lowered->cause == NULL)
    return lowered->n_outputs;
  return type->op != NULL && type->op->outputs != NULL ? (int) g_strv_length ((char **) type->op->outputs)
                                                       : tw_item_has_output (lowered->item);
}

/* owners is the result of tw_lowering_find_fold_owners(). */
static bool
is_hidden (GHashTable *owners, const TwItem *item)
{
  return item != NULL && (item->visibility == TW_VISIBILITY_HIDDEN || g_hash_table_contains (owners, item));
}

/* A node with folded weights is drawn like a layer: it has ports only for its visible edges. */
static bool
has_hidden_input (const TwDiagram *diagram, GHashTable *owners, const TwItem *item)
{
  for (int i = 0; i < (int) item->inputs->len; i++)
    if (is_hidden (owners, tw_document_get_item (diagram->lowering->document, tw_item_get_input (item, i).source)))
      return true;
  return false;
}

static void
add_item_ports (TwDiagramNode *diagram_node, const TwLoweredItem *lowered)
{
  const TwItem *const item = lowered->item;
  const TwItemType type = tw_item_type_find (item->type);
  const TwOp ports = { .inputs = tw_item_get_ports (item) };
  const int n_ports = tw_op_count_ports (&ports);
  const bool is_list = tw_op_has_list_port (&ports);
  const int n_inputs = MAX (n_ports, (int) item->inputs->len);

  for (int i = 0; i < n_inputs; i++)
    {
      const char *const name = is_list || i < n_ports ? tw_op_get_input_port (&ports, i, n_inputs)->name : NULL;

      g_array_append_vals (diagram_node->inputs, &(TwDiagramPort) { item->id, i, name }, 1);
    }
  if (is_list && (int) item->inputs->len == n_inputs)
    ensure_port (diagram_node->inputs, (TwDiagramPort) { item->id, n_inputs, "+" });
  for (int i = 0; i < count_outputs (lowered, &type); i++)
    ensure_port (diagram_node->outputs,
                 (TwDiagramPort) { item->id, i, type.op != NULL ? tw_op_get_output_name (type.op, i) : NULL });
}

/* Returns the path of the diagram node in scope that contains the item called name. */
static char *
get_path_in_scope (const char *scope, const char *name)
{
  const size_t start = MIN (scope[0] != '\0' ? strlen (scope) + 1 : 0, strlen (name));

  return g_strndup (name, start + strcspn (name + start, "/"));
}

static void
register_graph_nodes (TwDiagram *diagram, TwDiagramNode *diagram_node, const TwLoweredItem *lowered)
{
  if (diagram_node->problem == NULL)
    diagram_node->problem = lowered->error;
  for (int i = 0; i < lowered->n_nodes; i++)
    g_hash_table_insert (diagram->nodes_by_graph_node,
                         (gpointer) tw_graph_get_node (diagram->lowering->graph, lowered->first_node + i),
                         diagram_node);
}

static void
attach_folded_items (TwDiagram *diagram, GHashTable *owners, GHashTable *nodes_by_item)
{
  for (guint i = 0; i < diagram->lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (diagram->lowering, i);
      const TwItem *const owner = g_hash_table_lookup (owners, lowered->item);
      TwDiagramNode *const diagram_node =
          owner != NULL ? g_hash_table_lookup (nodes_by_item, GUINT_TO_POINTER (owner->id)) : NULL;

      if (diagram_node == NULL)
        continue;
      register_graph_nodes (diagram, diagram_node, lowered);
      diagram_node->can_open |= !g_str_equal (diagram_node->path, diagram->scope);
    }
}

/* A group shows the value of its last item, unless one item has the group's name. */
static void
merge_item_into_node (TwDiagram *diagram, TwDiagramNode *diagram_node, const TwLoweredItem *lowered)
{
  const bool has_same_name_item =
      diagram_node->output.node != NULL && g_str_equal (diagram_node->item->name, diagram_node->path);

  if (!has_same_name_item && (diagram_node->output.node == NULL || lowered->n_outputs > 0 || lowered->cause != NULL))
    {
      diagram_node->item = lowered->item;
      diagram_node->output = lowered->result;
    }
  diagram_node->is_unbuilt |= lowered->cause != NULL;
  register_graph_nodes (diagram, diagram_node, lowered);
}

/* Returns a table from item id to diagram node. */
static GHashTable *
add_item_nodes (TwDiagram *diagram, GHashTable *owners)
{
  GHashTable *nodes_by_item = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) item_counts = g_hash_table_new (NULL, NULL);
  const bool is_import = tw_document_is_import (diagram->lowering->document);

  for (guint i = 0; i < diagram->lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (diagram->lowering, i);

      if (!tw_path_contains (diagram->scope, lowered->item->name) || is_hidden (owners, lowered->item))
        continue;

      g_autofree char *path = get_path_in_scope (diagram->scope, lowered->item->name);
      TwDiagramNode *diagram_node = tw_diagram_find_node (diagram, path);
      if (diagram_node == NULL)
        diagram_node = add_node (diagram, TW_DIAGRAM_NODE_ITEM, path, lowered->item);
      if (!g_str_equal (path, lowered->item->name))
        diagram_node->kind = TW_DIAGRAM_NODE_GROUP;
      merge_item_into_node (diagram, diagram_node, lowered);
      g_hash_table_insert (nodes_by_item, GUINT_TO_POINTER (lowered->item->id), diagram_node);
      g_hash_table_insert (item_counts, diagram_node,
                           GUINT_TO_POINTER (GPOINTER_TO_UINT (g_hash_table_lookup (item_counts, diagram_node)) + 1));
    }

  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);
      const TwLoweredItem *const lowered = tw_lowering_get_item (diagram->lowering, diagram_node->item->id);
      const guint item_count = GPOINTER_TO_UINT (g_hash_table_lookup (item_counts, diagram_node));

      diagram_node->can_open =
          diagram_node->kind == TW_DIAGRAM_NODE_GROUP
          || (!g_str_equal (diagram_node->path, diagram->scope) && has_multiple_visible_ops (diagram, lowered));
      if (diagram_node->kind == TW_DIAGRAM_NODE_ITEM && !has_hidden_input (diagram, owners, diagram_node->item))
        add_item_ports (diagram_node, lowered);
      else if (diagram_node->kind == TW_DIAGRAM_NODE_ITEM && tw_item_has_output (diagram_node->item))
        ensure_port (diagram_node->outputs, (TwDiagramPort) { diagram_node->item->id, 0 });
      diagram_node->subtitle = diagram_node->kind == TW_DIAGRAM_NODE_ITEM || (item_count == 1 && is_import)
                                   ? tw_item_describe (diagram_node->item)
                                   : g_strdup_printf (_ ("group of %u"), item_count);
    }
  return nodes_by_item;
}

static TwDiagramNode *
ensure_external_node (TwDiagram *diagram, const TwLoweredItem *source)
{
  TwDiagramNode *diagram_node = tw_diagram_find_node (diagram, source->item->name);

  if (diagram_node == NULL)
    {
      diagram_node = add_node (diagram, TW_DIAGRAM_NODE_EXTERNAL, source->item->name, source->item);
      diagram_node->subtitle = g_strdup (_ ("from outside"));
      diagram_node->output = source->result;
      diagram_node->is_unbuilt = source->cause != NULL;
    }
  return diagram_node;
}

static void
add_edge (TwDiagram *diagram, TwDiagramNode *from, TwDiagramPort output, TwDiagramNode *to, TwDiagramPort input)
{
  TwDiagramEdge edge = { from, to, TW_CONTROL_PORT, TW_CONTROL_PORT, output.item, input.item };

  if (from == to && to->kind == TW_DIAGRAM_NODE_GROUP)
    return;
  output.is_connected = input.is_connected = true;
  if (input.index != TW_CONTROL_PORT)
    {
      edge.from_port = ensure_port (from->outputs, output);
      edge.to_port = ensure_port (to->inputs, input);
    }
  else
    from->has_control_outputs = to->has_control_inputs = true;
  g_array_append_val (diagram->edges, edge);
}

static void
add_item_edges (TwDiagram *diagram, GHashTable *owners, GHashTable *nodes_by_item, const TwItem *item,
                TwDiagramNode *diagram_node)
{
  const TwOp ports = { .inputs = tw_item_get_ports (item) };
  const int n_inputs = MAX ((int) item->inputs->len, tw_op_count_ports (&ports));

  for (int i = 0; i < n_inputs + (int) item->controls->len; i++)
    {
      const TwEdge edge =
          i < n_inputs ? tw_item_get_input (item, i) : (TwEdge) { g_array_index (item->controls, TwId, i - n_inputs) };
      const TwLoweredItem *const source = tw_lowering_get_item (diagram->lowering, edge.source);
      const TwDiagramPort input = { item->id, i < n_inputs ? i : TW_CONTROL_PORT };
      TwDiagramNode *const from = g_hash_table_lookup (nodes_by_item, GUINT_TO_POINTER (edge.source));

      if (source != NULL && is_hidden (owners, source->item))
        continue;
      if (source != NULL)
        add_edge (diagram, from != NULL ? from : ensure_external_node (diagram, source),
                  (TwDiagramPort) { edge.source, edge.output }, diagram_node, input);
      else if (i < n_inputs)
        ensure_port (diagram_node->inputs, input);
    }
}

static void
populate_from_items (TwDiagram *diagram, GHashTable *owners)
{
  g_autoptr (GHashTable) nodes_by_item = add_item_nodes (diagram, owners);

  attach_folded_items (diagram, owners, nodes_by_item);
  for (guint i = 0; i < diagram->lowering->items->len; i++)
    {
      const TwItem *const item = tw_lowering_get_nth_item (diagram->lowering, i)->item;
      TwDiagramNode *const diagram_node = g_hash_table_lookup (nodes_by_item, GUINT_TO_POINTER (item->id));

      if (diagram_node != NULL)
        add_item_edges (diagram, owners, nodes_by_item, item, diagram_node);
    }
  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);

      if (diagram_node->kind == TW_DIAGRAM_NODE_GROUP && diagram_node->outputs->len == 0)
        ensure_port (diagram_node->outputs, (TwDiagramPort) { diagram_node->item->id, 0 });
    }
}

static void
add_op_node (TwDiagram *diagram, const TwLoweredItem *layer, const TwNode *node)
{
  TwDiagramNode *const diagram_node = add_node (diagram, TW_DIAGRAM_NODE_OP, node->name, layer->item);

  diagram_node->subtitle = g_strdup (_ (node->op->title));
  diagram_node->output = tw_node_output (node, node->n_outputs > 0 ? 0 : TW_EFFECT);
  g_hash_table_insert (diagram->nodes_by_graph_node, (gpointer) node, diagram_node);
  for (int i = 0; i < node->n_outputs; i++)
    ensure_port (diagram_node->outputs, (TwDiagramPort) { 0, i, tw_op_get_output_name (node->op, i) });

  for (int i = 0; i < node->n_inputs + node->n_controls; i++)
    {
      const bool is_data = i < node->n_inputs;
      const TwOutput source = is_data ? node->inputs[i] : tw_node_output (node->controls[i - node->n_inputs], 0);
      const TwLoweredItem *const owner = tw_lowering_get_owner (diagram->lowering, source.node);
      const TwDiagramPort input = { 0, is_data ? i : TW_CONTROL_PORT,
                                    is_data ? tw_op_get_input_port (node->op, i, node->n_inputs)->name : NULL };
      TwDiagramNode *from = g_hash_table_lookup (diagram->nodes_by_graph_node, source.node);

      if (from == NULL && owner != layer)
        from = ensure_external_node (diagram, owner);
      if (from != NULL)
        add_edge (diagram, from, (TwDiagramPort) { 0, source.index }, diagram_node, input);
    }
}

static void
populate_from_ops (TwDiagram *diagram, const TwLoweredItem *layer)
{
  diagram->is_layer = true;
  for (int i = 0; layer->cause == NULL && i < layer->n_nodes; i++)
    {
      const TwNode *const node = tw_graph_get_node (diagram->lowering->graph, layer->first_node + i);

      if (is_visible_op (node))
        add_op_node (diagram, layer, node);
    }
}

/* Adds the ops of the items folded into item, and the ops of item itself. */
static void
populate_from_item_contents (TwDiagram *diagram, GHashTable *owners, const TwItem *item)
{
  for (guint i = 0; i < diagram->lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (diagram->lowering, i);

      if (lowered->item == item || g_hash_table_lookup (owners, lowered->item) == item)
        populate_from_ops (diagram, lowered);
    }
}

static bool
has_visible_children (const TwDocument *document, GHashTable *owners, const TwItem *owner)
{
  for (guint i = 0; i < document->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (document, i);

      if (item != owner && tw_path_contains (owner->name, item->name) && !is_hidden (owners, item))
        return true;
    }
  return false;
}

TwDiagram *
tw_diagram_new (const TwLowering *lowering, const TwDocument *document, const char *scope)
{
  const TwItem *const item = tw_document_find_item (lowering->document, scope);
  g_autoptr (GHashTable) owners = tw_lowering_find_fold_owners (lowering);
  TwDiagram *diagram = g_new (TwDiagram, 1);

  *diagram = (TwDiagram) {
    .lowering = tw_lowering_ref (lowering),
    .document = tw_document_ref (document),
    .scope = g_strdup (scope),
    .nodes = g_ptr_array_new_with_free_func (node_free),
    .edges = g_array_new (FALSE, FALSE, sizeof (TwDiagramEdge)),
    .nodes_by_path = g_hash_table_new (g_str_hash, g_str_equal),
    .nodes_by_graph_node = g_hash_table_new (NULL, NULL),
  };
  if (item != NULL && !has_visible_children (lowering->document, owners, item))
    populate_from_item_contents (diagram, owners, item);
  else
    populate_from_items (diagram, owners);
  tw_diagram_init_previews (diagram);
  tw_diagram_compute_layout (diagram);
  return diagram;
}

void
tw_diagram_free (TwDiagram *diagram)
{
  g_hash_table_unref (diagram->nodes_by_graph_node);
  g_hash_table_unref (diagram->nodes_by_path);
  g_array_unref (diagram->edges);
  g_ptr_array_unref (diagram->nodes);
  g_free (diagram->scope);
  g_clear_pointer (&diagram->snapshot, tw_snapshot_unref);
  g_clear_pointer (&diagram->locked_scales, g_hash_table_unref);
  tw_document_unref (diagram->document);
  tw_lowering_unref (diagram->lowering);
  g_free (diagram);
}

TwDiagramNode *
tw_diagram_find_node (const TwDiagram *diagram, const char *path)
{
  return g_hash_table_lookup (diagram->nodes_by_path, path);
}

TwDiagramNode *
tw_diagram_find_by_graph_node (const TwDiagram *diagram, const TwNode *node)
{
  TwDiagramNode *const direct_node = g_hash_table_lookup (diagram->nodes_by_graph_node, node);

  /* A gradient or update op is drawn on the node of its origin, except inside an optimizer, where it has a separate
   * node. */
  if (node == NULL || node->origin == NULL || (direct_node != NULL && direct_node->kind == TW_DIAGRAM_NODE_OP))
    return direct_node;
  return g_hash_table_lookup (diagram->nodes_by_graph_node, node->origin);
}

TwDiagramNode *
tw_diagram_find_by_step (const TwDiagram *diagram, const TwSnapshot *snapshot, int position)
{
  TwDiagramNode *const direct_node = g_hash_table_lookup (diagram->nodes_by_graph_node, snapshot->steps[position]);

  return direct_node != NULL && direct_node->kind == TW_DIAGRAM_NODE_OP
             ? direct_node
             : g_hash_table_lookup (diagram->nodes_by_graph_node, snapshot->step_infos[position].node);
}
