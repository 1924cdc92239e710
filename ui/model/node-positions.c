/* Edits of node positions. */
#include "ui/model/diagram-editor-private.h"

#include "engine/editing/edit.h"

#include <math.h>

constexpr int ROW_GAP = 24;

static bool
has_position (const TwDiagramNode *diagram_node)
{
  return diagram_node->kind == TW_DIAGRAM_NODE_ITEM || diagram_node->kind == TW_DIAGRAM_NODE_GROUP;
}

bool
tw_diagram_has_manual_layout (const TwDiagram *diagram)
{
  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      const TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);

      if (diagram_node->kind == TW_DIAGRAM_NODE_ITEM
              ? tw_document_get_item (diagram->document, diagram_node->item->id)->position.is_set
              : diagram_node->kind == TW_DIAGRAM_NODE_GROUP
                    && g_hash_table_contains (diagram->document->groups, diagram_node->path))
        return true;
    }
  return false;
}

TwDocument *
tw_diagram_store_positions (const TwDiagram *diagram)
{
  TwDocument *draft = tw_document_copy (diagram->document);

  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      const TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);
      const TwPosition position = { true, round (diagram_node->box.x), round (diagram_node->box.y) };

      if (diagram_node->kind == TW_DIAGRAM_NODE_GROUP)
        tw_document_set_group_position (draft, diagram_node->path, position);
      else if (diagram_node->kind == TW_DIAGRAM_NODE_ITEM)
        {
          const TwPosition old = tw_document_get_item (draft, diagram_node->item->id)->position;

          if (!old.is_set || old.x != position.x || old.y != position.y)
            tw_document_edit_item (draft, diagram_node->item->id)->position = position;
        }
    }
  return draft;
}

bool
tw_diagram_has_outgoing_edge (const TwDiagram *diagram, GHashTable *paths)
{
  for (guint i = 0; i < diagram->edges->len; i++)
    {
      const TwDiagramEdge *const edge = &g_array_index (diagram->edges, TwDiagramEdge, i);

      if (g_hash_table_contains (paths, edge->from->path) && !g_hash_table_contains (paths, edge->to->path))
        return true;
    }
  return false;
}

TwRect
tw_diagram_find_free_rect (const TwDiagram *diagram, TwRect rect)
{
  for (bool overlaps = true; overlaps;)
    {
      overlaps = false;
      for (guint i = 0; i < diagram->nodes->len; i++)
        {
          const TwRect box = tw_diagram_get_node (diagram, i)->box;

          if (tw_rect_intersects (box, rect))
            {
              rect.y = box.y + box.height + ROW_GAP
                       + (tw_diagram_get_node (diagram, i)->preview == TW_PREVIEW_FEATURE_MAPS ? TW_LEGEND_HEIGHT : 0);
              overlaps = true;
            }
        }
    }
  return rect;
}

void
tw_diagram_shift_nodes_from_rect (TwDiagram *diagram, TwRect rect, const TwDiagramNode *except)
{
  const TwRect padded_rect = { rect.x, rect.y, rect.width + TW_COLUMN_GAP - 1, rect.height };
  double offset = 0;

  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      const TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);

      if (diagram_node != except && tw_rect_get_center (diagram_node->box).x >= rect.x
          && tw_rect_intersects (diagram_node->box, padded_rect))
        offset = MAX (offset, rect.x + rect.width + TW_COLUMN_GAP - diagram_node->box.x);
    }
  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);

      if (diagram_node != except && tw_rect_get_center (diagram_node->box).x >= rect.x)
        diagram_node->box.x += offset;
    }
}

void
tw_diagram_editor_commit_positions (TwDiagramEditor *self, const TwDiagramEdge *crossed)
{
  TwDiagram *const diagram = tw_view_state_get_diagram (self->view);
  TwDiagramNode *const diagram_node = tw_view_state_get_active_node (self->view);
  const TwEdge target = crossed != NULL ? tw_diagram_edge_get_target (crossed) : (TwEdge) {};
  g_autoptr (GError) error = NULL;

  if (target.source == 0)
    {
      tw_editor_apply_edit (self->editor, _ ("Move"), NULL, tw_diagram_store_positions (diagram), &error);
      return;
    }

  diagram_node->box.x = MAX (diagram_node->box.x, crossed->from->box.x + crossed->from->box.width + TW_COLUMN_GAP);
  tw_diagram_shift_nodes_from_rect (diagram, diagram_node->box, diagram_node);

  g_autoptr (TwDocument) moved = tw_diagram_store_positions (diagram);
  if (!tw_editor_apply_edit (self->editor, _ ("Insert"), NULL,
                             tw_edit_insert (moved, diagram_node->item->id, target.source, target.output, &error),
                             &error))
    tw_diagram_compute_layout (diagram);
}

void
tw_diagram_editor_move_selected (TwDiagramEditor *self, TwPoint offset)
{
  const TwViewState *const view = self->view;
  g_autofree char *gesture = g_strjoinv ("\n", (char **) tw_view_state_get_selected_paths (view));
  g_autoptr (GError) error = NULL;
  bool moved = false;

  for (guint i = 0; i < tw_view_state_get_selection (view)->len; i++)
    {
      TwDiagramNode *const diagram_node =
          tw_diagram_find_node (tw_view_state_get_diagram (view), tw_view_state_get_selection (view)->pdata[i]);

      if (has_position (diagram_node))
        {
          diagram_node->box.x += offset.x;
          diagram_node->box.y += offset.y;
          moved = true;
        }
    }
  if (moved)
    tw_editor_apply_edit (self->editor, _ ("Move"), gesture,
                          tw_diagram_store_positions (tw_view_state_get_diagram (view)), &error);
}

void
tw_diagram_editor_reset_layout (TwDiagramEditor *self)
{
  g_autoptr (GError) error = NULL;

  tw_editor_apply_edit (
      self->editor, _ ("Lay Out"), NULL,
      tw_edit_clear_positions (tw_editor_get_document (self->editor), tw_view_state_get_diagram (self->view)->scope),
      &error);
}
