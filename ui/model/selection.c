/* Edits of the selected nodes. */
#include "ui/model/diagram-editor-private.h"

#include "engine/editing/edit.h"

static const TwDiagramNode *
get_selected_node (const TwDiagramEditor *self, guint index)
{
  return tw_diagram_find_node (tw_view_state_get_diagram (self->view),
                               tw_view_state_get_selection (self->view)->pdata[index]);
}

char **
tw_diagram_editor_list_editable (const TwDiagramEditor *self)
{
  g_autoptr (GStrvBuilder) paths = g_strv_builder_new ();

  for (guint i = 0; i < tw_view_state_get_selection (self->view)->len; i++)
    {
      const TwDiagramNode *const diagram_node = get_selected_node (self, i);

      if (diagram_node != NULL
          && (diagram_node->kind == TW_DIAGRAM_NODE_ITEM || diagram_node->kind == TW_DIAGRAM_NODE_GROUP))
        g_strv_builder_add (paths, diagram_node->path);
    }
  return g_strv_builder_end (paths);
}

bool
tw_diagram_editor_has_editable (const TwDiagramEditor *self)
{
  g_auto (GStrv) paths = tw_diagram_editor_list_editable (self);

  return paths[0] != NULL;
}

TwRect
tw_diagram_editor_get_selection_bounds (const TwDiagramEditor *self)
{
  TwRect box = {};

  for (guint i = 0; i < tw_view_state_get_selection (self->view)->len; i++)
    box = i == 0 ? get_selected_node (self, i)->box : tw_rect_union (box, get_selected_node (self, i)->box);
  return box;
}

void
tw_diagram_editor_select_all (TwDiagramEditor *self)
{
  const TwDiagram *const diagram = tw_view_state_get_diagram (self->view);
  g_autofree const char **paths = g_new0 (const char *, diagram->nodes->len + 1);

  for (guint i = 0; i < diagram->nodes->len; i++)
    paths[i] = tw_diagram_get_node (diagram, i)->path;
  tw_view_state_select_paths (self->view, paths);
}

void
tw_diagram_editor_delete_selected (TwDiagramEditor *self, bool reconnect)
{
  const TwDiagram *const diagram = tw_view_state_get_diagram (self->view);
  g_auto (GStrv) paths = tw_diagram_editor_list_editable (self);
  g_autoptr (GError) error = NULL;

  /* Store the positions first, because automatic layout would move both parts of a disconnected chain. */
  g_autoptr (TwDocument) document =
      !reconnect && tw_diagram_has_outgoing_edge (diagram, tw_view_state_get_selected_set (self->view))
          ? tw_diagram_store_positions (diagram)
          : tw_document_ref (diagram->document);
  tw_editor_apply_edit (self->editor, _ ("Delete"), NULL,
                        tw_edit_delete (document, (const char *const *) paths, reconnect, &error), &error);
}

void
tw_diagram_editor_set_bypassed (TwDiagramEditor *self, bool bypassed)
{
  g_auto (GStrv) paths = tw_diagram_editor_list_editable (self);
  g_autoptr (GError) error = NULL;

  tw_editor_apply_edit (
      self->editor, _ ("Bypass"), NULL,
      tw_edit_set_bypassed (tw_editor_get_document (self->editor), (const char *const *) paths, bypassed, &error),
      &error);
}

void
tw_diagram_editor_set_fetched (TwDiagramEditor *self, bool fetched)
{
  TwDocument *draft = tw_document_copy (tw_editor_get_document (self->editor));

  for (guint i = 0; i < tw_view_state_get_selection (self->view)->len; i++)
    tw_document_edit_item (draft, get_selected_node (self, i)->item->id)->fetched = fetched;
  tw_editor_apply_edit (self->editor, _ ("Fetch"), NULL, draft, NULL);
}

bool
tw_diagram_editor_rename_active (TwDiagramEditor *self, const char *name, GError **error)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (self->view);
  g_autofree char *leaf = g_strstrip (g_strdup (name));
  g_autofree char *scope = tw_path_get_scope (diagram_node->path);
  g_autofree char *path = tw_path_join (scope, leaf);

  if (g_str_equal (path, diagram_node->path))
    return true;

  TwDocument *revision = tw_edit_rename (tw_editor_get_document (self->editor), diagram_node->path, leaf, error);
  if (revision == NULL)
    return false;
  tw_editor_apply_edit (self->editor, _ ("Rename"), NULL, revision, error);
  tw_view_state_reveal_node (self->view, path);
  return true;
}

void
tw_diagram_editor_group_selected (TwDiagramEditor *self)
{
  g_auto (GStrv) paths = tw_diagram_editor_list_editable (self);
  g_autofree char *group = NULL;
  g_autoptr (GError) error = NULL;

  if (tw_editor_apply_edit (
          self->editor, _ ("Group"), NULL,
          tw_edit_group (tw_editor_get_document (self->editor), (const char *const *) paths, &group, &error), &error))
    tw_view_state_reveal_node (self->view, group);
}

/* In a manually arranged scope, gives the group's nodes positions and shifts the other nodes aside. */
static TwDocument *
prepare_ungrouped_layout (TwDiagram *diagram, const TwDiagramNode *group)
{
  if (!tw_diagram_has_manual_layout (diagram))
    return tw_edit_clear_positions (diagram->document, group->path);

  g_autoptr (TwDiagram) inside = tw_diagram_new (diagram->lowering, diagram->document, group->path);
  const TwRect needed = tw_diagram_get_bounds (inside);
  tw_diagram_shift_nodes_from_rect (diagram, (TwRect) { group->box.x, group->box.y, needed.width, needed.height },
                                    group);
  tw_document_unref (inside->document);
  inside->document = tw_diagram_store_positions (diagram);
  return tw_diagram_store_positions (inside);
}

void
tw_diagram_editor_ungroup_active (TwDiagramEditor *self)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (self->view);
  g_autofree char *path = g_strdup (diagram_node->path);
  g_auto (GStrv) paths = NULL;
  g_autoptr (GError) error = NULL;

  if (diagram_node->kind == TW_DIAGRAM_NODE_ITEM)
    {
      if (tw_editor_apply_edit (
              self->editor, _ ("Ungroup"), NULL,
              tw_edit_ungroup_layer (tw_editor_get_document (self->editor), diagram_node->item->id, &error), &error))
        tw_view_state_enter_scope (self->view, path);
      return;
    }

  g_autoptr (TwDocument) prepared = prepare_ungrouped_layout (tw_view_state_get_diagram (self->view), diagram_node);
  if (tw_editor_apply_edit (self->editor, _ ("Ungroup"), NULL, tw_edit_ungroup (prepared, path, &paths, &error),
                            &error))
    tw_view_state_select_paths (self->view, (const char *const *) paths);
  else
    tw_diagram_compute_layout (tw_view_state_get_diagram (self->view));
}
