/* Adding a node. */
#include "ui/model/diagram-editor-private.h"

#include "engine/editing/edit.h"
#include "engine/lowering/layer.h"
#include "ui/render/node-preview.h"

/* The height of a node is unknown until it has been laid out. */
constexpr int ESTIMATED_NODE_HEIGHT = 110;

static const TwDiagramEdge *
find_only_edge_from (const TwDiagram *diagram, const TwDiagramNode *diagram_node)
{
  const TwDiagramEdge *only = NULL;

  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const TwDiagramEdge *const edge = &g_array_index (diagram->edges, TwDiagramEdge, i);

      if (edge->from == diagram_node && edge->to_port != TW_CONTROL_PORT)
        {
          if (only != NULL)
            return NULL;
          only = edge;
        }
    }
  return only;
}

/* A layer that is added in the middle of a chain is inserted into it. Any other node starts a branch. */
static void
connect_after (const TwDiagram *diagram, const TwDiagramNode *diagram_node, const TwItemType *type,
               TwAddItemOptions *options)
{
  const TwDiagramEdge *const outgoing_edge = find_only_edge_from (diagram, diagram_node);
  const TwDiagramPort *const port = &g_array_index (diagram_node->outputs, TwDiagramPort, 0);

  if (outgoing_edge != NULL && type->layer != NULL && type->layer->section == TW_SECTION_LAYERS
      && !options->position.is_set)
    {
      options->before = tw_diagram_edge_get_target (outgoing_edge).source;
      options->input = tw_diagram_edge_get_target (outgoing_edge).output;
    }
  else
    options->after = (TwEdge) { port->item, port->index };
}

/* Connects a new Input to the selected node's first input, if that is unconnected. */
static void
connect_before (const TwDiagramNode *diagram_node, TwAddItemOptions *options)
{
  const TwDiagramPort *const port = &g_array_index (diagram_node->inputs, TwDiagramPort, 0);

  if (!port->is_connected)
    {
      options->before = port->item;
      options->input = port->index;
    }
}

static const TwDiagramNode *
find_source (const TwDiagram *diagram, const TwAddItemOptions *options)
{
  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const TwDiagramEdge *const edge = &g_array_index (diagram->edges, TwDiagramEdge, i);

      if (options->before != 0 && edge->target == options->before && edge->to_port != TW_CONTROL_PORT
          && tw_diagram_edge_get_target (edge).output == options->input)
        return edge->from;
    }
  return NULL;
}

/* Returns rect, shifted right past the nodes that overlap its left edge. */
static TwRect
shift_past_overlaps (const TwDiagram *diagram, TwRect rect)
{
  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      const TwRect box = tw_diagram_get_node (diagram, i)->box;

      if (tw_rect_intersects (box, rect) && box.x < rect.x)
        rect.x = box.x + box.width + TW_COLUMN_GAP;
    }
  return rect;
}

/* Returns the revision to add to, in which other nodes may have been shifted. */
static TwDocument *
choose_position (TwDiagram *diagram, const TwDiagramNode *selected, TwAddItemOptions *options)
{
  const TwDiagramNode *const source = find_source (diagram, options);
  const TwDiagramNode *const neighbor = source != NULL ? source : selected;
  TwRect rect = { options->position.x, options->position.y, TW_DIAGRAM_NODE_WIDTH, ESTIMATED_NODE_HEIGHT };

  if (!tw_diagram_has_manual_layout (diagram) && (source != NULL || !options->position.is_set))
    {
      options->position = (TwPosition) {};
      return tw_document_ref (diagram->document);
    }

  if (source != NULL || (!options->position.is_set && neighbor != NULL))
    {
      const bool follows = source != NULL || options->after.source != 0;

      rect.x = neighbor->box.x + (follows ? neighbor->box.width + TW_COLUMN_GAP * (source != NULL ? 1 : 2) : 0);
      rect.y = neighbor->box.y;
    }
  else if (options->position.is_set)
    rect = shift_past_overlaps (diagram, rect);

  if (source != NULL || options->position.is_set)
    tw_diagram_shift_nodes_from_rect (diagram, rect, NULL);
  else
    rect = tw_diagram_find_free_rect (diagram, rect);
  options->position = (TwPosition) { true, rect.x, rect.y };
  return tw_diagram_store_positions (diagram);
}

void
tw_diagram_editor_add_node (TwDiagramEditor *self, const TwAddRequest *request)
{
  if (tw_view_state_get_diagram (self->view)->is_layer)
    tw_view_state_leave_scope (self->view);

  TwDiagram *const diagram = tw_view_state_get_diagram (self->view);
  const TwDiagramNode *const selected =
      tw_view_state_get_selection (self->view)->len == 1 ? tw_view_state_get_active_node (self->view) : NULL;
  const TwItemType type = tw_item_type_find (request->type);
  const bool has_input = type.inputs != NULL && type.inputs[0].name != NULL;
  TwAddItemOptions options = {
    .type = request->type,
    .scope = diagram->scope,
    .attrs = request->attrs,
    .position = { request->has_point, request->point.x - TW_DIAGRAM_NODE_WIDTH / 2.0,
                  request->point.y - TW_DIAGRAM_NODE_HEADER_HEIGHT / 2.0 },
    .after = request->after,
    .before = request->before.source,
    .input = request->before.output,
  };

  const bool connects_to_selected = selected != NULL && options.after.source == 0 && options.before == 0;
  if (connects_to_selected && has_input && selected->outputs->len > 0)
    connect_after (diagram, selected, &type, &options);
  else if (connects_to_selected && g_str_equal (request->type, "input") && selected->inputs->len > 0)
    connect_before (selected, &options);

  g_autoptr (TwDocument) prepared = choose_position (diagram, selected, &options);
  g_autoptr (GError) error = NULL;
  g_autofree char *label = g_strdup_printf (_ ("Add %s"), type.title);
  TwId added = 0;

  if (tw_editor_apply_edit (self->editor, label, NULL, tw_edit_add (prepared, &options, &added, &error), &error))
    tw_view_state_reveal_node (self->view, tw_document_get_item (tw_editor_get_document (self->editor), added)->name);
  else
    tw_diagram_compute_layout (diagram);
}
