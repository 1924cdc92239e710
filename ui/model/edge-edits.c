/* Adding and removing edges. */
#include "ui/model/diagram-editor-private.h"

#include "engine/editing/edit-helpers.h"

static TwEdge
get_port_endpoint (const TwDiagramNode *diagram_node, bool is_input, int port)
{
  if (port == TW_CONTROL_PORT)
    return (TwEdge) { diagram_node->item->id, 0 };

  const TwDiagramPort *const found =
      &g_array_index (is_input ? diagram_node->inputs : diagram_node->outputs, TwDiagramPort, port);
  return (TwEdge) { found->item, found->index };
}

TwEdge
tw_diagram_edge_get_target (const TwDiagramEdge *edge)
{
  return edge->to_port != TW_CONTROL_PORT ? get_port_endpoint (edge->to, true, edge->to_port) : (TwEdge) {};
}

bool
tw_diagram_node_can_be_inserted (const TwDiagramNode *diagram_node)
{
  return diagram_node->kind == TW_DIAGRAM_NODE_ITEM && diagram_node->inputs->len > 0 && diagram_node->outputs->len > 0
         && !g_array_index (diagram_node->inputs, TwDiagramPort, 0).is_connected
         && !g_array_index (diagram_node->outputs, TwDiagramPort, 0).is_connected;
}

static TwDocument *
remove_edge (const TwDocument *document, const TwDiagramEdge *edge, GError **error)
{
  if (edge->to_port == TW_CONTROL_PORT)
    return tw_edit_remove_control (document, edge->source, edge->target, error);
  return tw_edit_disconnect (document, edge->target, tw_diagram_edge_get_target (edge).output, error);
}

/* Replaces *document by next, which is NULL if the edit failed. */
static void
replace_revision (TwDocument **document, TwDocument *next)
{
  tw_document_unref (*document);
  *document = next;
}

void
tw_diagram_editor_connect_ports (TwDiagramEditor *self, TwPortHit from, TwPortHit to, const TwDiagramEdge *replaced)
{
  g_autoptr (TwDocument) positioned = tw_diagram_store_positions (tw_view_state_get_diagram (self->view));
  const TwEdge source = get_port_endpoint (from.node, false, from.port);
  const TwEdge target = get_port_endpoint (to.node, true, to.port);
  const bool is_control = from.port == TW_CONTROL_PORT || to.port == TW_CONTROL_PORT;
  g_autoptr (GError) error = NULL;

  if (replaced != NULL && replaced->to == to.node && replaced->to_port == to.port)
    return; /* the edge was reconnected to the same input */

  /* Connect first, because removing an edge from a list port renumbers its inputs. */
  TwDocument *revision = is_control ? tw_edit_add_control (positioned, source.source, target.source, &error)
                                    : tw_edit_connect (positioned, source, target.source, target.output, &error);
  if (revision != NULL && replaced != NULL)
    replace_revision (&revision, remove_edge (revision, replaced, &error));
  tw_editor_apply_edit (self->editor, _ ("Connect"), NULL, revision, &error);
}

void
tw_diagram_editor_remove_edge (TwDiagramEditor *self, const TwDiagramEdge *edge)
{
  g_autoptr (TwDocument) positioned = tw_diagram_store_positions (tw_view_state_get_diagram (self->view));
  g_autoptr (GError) error = NULL;

  tw_editor_apply_edit (self->editor, _ ("Disconnect"), NULL, remove_edge (positioned, edge, &error), &error);
}

static TwDocument *
connect_nodes (const TwDocument *document, const TwDiagramNode *from, const TwDiagramNode *to, bool by_control_edge,
               GError **error)
{
  if (by_control_edge)
    return tw_edit_add_control (document, from->item->id, to->item->id, error);

  const TwEdge source = from->outputs->len > 0 ? get_port_endpoint (from, false, 0) : (TwEdge) { from->item->id, 0 };
  if (to->inputs->len == 1 || (to->kind == TW_DIAGRAM_NODE_GROUP && to->inputs->len > 0))
    return tw_edit_connect (document, source, get_port_endpoint (to, true, 0).source,
                            get_port_endpoint (to, true, 0).output, error);
  return tw_edit_connect (document, source, to->item->id, TW_FIRST_FREE_INPUT, error);
}

void
tw_diagram_editor_connect_selected (TwDiagramEditor *self, bool by_control_edges)
{
  const TwViewState *const view = self->view;
  TwDocument *revision = tw_document_ref (tw_editor_get_document (self->editor));
  g_autoptr (GError) error = NULL;

  for (guint i = 1; i < tw_view_state_get_selection (view)->len && revision != NULL; i++)
    replace_revision (&revision, connect_nodes (revision,
                                                tw_diagram_find_node (tw_view_state_get_diagram (view),
                                                                      tw_view_state_get_selection (view)->pdata[i - 1]),
                                                tw_diagram_find_node (tw_view_state_get_diagram (view),
                                                                      tw_view_state_get_selection (view)->pdata[i]),
                                                by_control_edges, &error));
  tw_editor_apply_edit (self->editor, _ ("Connect"), NULL, revision, &error);
}

void
tw_diagram_editor_disconnect_selected (TwDiagramEditor *self)
{
  const TwViewState *const view = self->view;
  g_autoptr (TwDocument) draft = tw_document_copy (tw_editor_get_document (self->editor));
  bool has_removed_edge = false;

  /* From the last edge to the first, so that a list port's earlier inputs keep their indices. */
  for (guint i = tw_view_state_get_diagram (view)->edges->len; i-- > 0;)
    {
      const TwDiagramEdge *const edge = &g_array_index (tw_view_state_get_diagram (view)->edges, TwDiagramEdge, i);

      if (!g_hash_table_contains (tw_view_state_get_selected_set (view), edge->to->path)
          || (tw_view_state_get_selection (view)->len > 1
              && !g_hash_table_contains (tw_view_state_get_selected_set (view), edge->from->path)))
        continue;
      if (edge->to_port == TW_CONTROL_PORT)
        tw_draft_remove_control (draft, edge->source, edge->target);
      else
        tw_draft_disconnect (draft, edge->target, tw_diagram_edge_get_target (edge).output);
      has_removed_edge = true;
    }
  if (has_removed_edge)
    tw_editor_apply_edit (self->editor, _ ("Disconnect"), NULL, g_steal_pointer (&draft), NULL);
}
