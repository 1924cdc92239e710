/* Copying and pasting nodes. */
#include "ui/model/diagram-editor-private.h"

#include "engine/editing/edit.h"
#include "engine/graph/variables.h"
#include "ui/render/node-preview.h"

#include <string.h>

typedef struct
{
  char *text;
  GHashTable *variables; /* keyed by their original names */
} ClipboardContent;

/* The most recent copy made in any window of this process. */
static ClipboardContent last_copy;

static void
clear_content (ClipboardContent *copy)
{
  g_clear_pointer (&copy->text, g_free);
  g_clear_pointer (&copy->variables, g_hash_table_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (ClipboardContent, clear_content)

static GHashTable *
collect_variables (const TwDiagramEditor *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self->session);
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (tw_editor_get_lowering (self->editor)->graph, false);
  GHashTable *values = tw_tensor_table_new ();

  for (guint i = 0; snapshot != NULL && i < variables->len; i++)
    {
      const TwNode *const variable = variables->pdata[i];
      const TwDiagramNode *const diagram_node =
          tw_diagram_find_by_graph_node (tw_view_state_get_diagram (self->view), variable);
      const TwTensor *const value = tw_snapshot_get_variable (snapshot, variable);

      if (value != NULL && diagram_node != NULL
          && g_hash_table_contains (tw_view_state_get_selected_set (self->view), diagram_node->path))
        g_hash_table_insert (values, g_strdup (variable->name), tw_tensor_ref (value));
    }
  return values;
}

static bool
copy_selection (TwDiagramEditor *self, ClipboardContent *copy)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwDocument) positioned = tw_diagram_store_positions (tw_view_state_get_diagram (self->view));
  g_auto (GStrv) paths = tw_diagram_editor_list_editable (self);
  char *const text = tw_edit_copy_to_text (positioned, (const char *const *) paths, &error);

  if (text == NULL)
    {
      tw_notifier_report_error (self->notifier, error);
      return false;
    }
  clear_content (copy);
  *copy = (ClipboardContent) { text, collect_variables (self) };
  return true;
}

/* conv1/kernel becomes conv3/kernel if conv1's copy is conv3. */
static GHashTable *
rename_variables (GHashTable *variables, const TwPasteResult *pasted, const TwDocument *revision)
{
  GHashTable *renamed = tw_tensor_table_new ();
  GHashTableIter iter;
  gpointer name = NULL;
  gpointer value = NULL;

  g_hash_table_iter_init (&iter, variables);
  while (g_hash_table_iter_next (&iter, &name, &value))
    {
      g_autofree char *owner = g_strdup (name);

      while (!g_hash_table_contains (pasted->ids, owner) && strchr (owner, '/') != NULL)
        *strrchr (owner, '/') = '\0';

      const TwItem *const item =
          tw_document_get_item (revision, GPOINTER_TO_UINT (g_hash_table_lookup (pasted->ids, owner)));
      if (item != NULL)
        g_hash_table_insert (renamed, g_strconcat (item->name, (const char *) name + strlen (owner), NULL),
                             tw_tensor_ref (value));
    }
  return renamed;
}

static void
insert_nodes (TwDiagramEditor *self, const char *label, const ClipboardContent *copy, TwPoint point)
{
  if (tw_view_state_get_diagram (self->view)->is_layer)
    tw_view_state_leave_scope (self->view);

  const TwDiagram *const diagram = tw_view_state_get_diagram (self->view);
  const TwRect free_rect =
      tw_diagram_find_free_rect (diagram, (TwRect) { point.x, point.y, TW_DIAGRAM_NODE_WIDTH, TW_DIAGRAM_NODE_WIDTH });
  g_autoptr (TwDocument) positioned = tw_diagram_store_positions (diagram);
  g_auto (TwPasteResult) pasted = {};
  g_autoptr (GError) error = NULL;
  TwDocument *revision = tw_edit_paste (positioned, copy->text, diagram->scope,
                                        (TwPosition) { true, free_rect.x, free_rect.y }, &pasted, &error);

  if (revision != NULL && copy->variables != NULL)
    tw_editor_set_pending_variables (self->editor, rename_variables (copy->variables, &pasted, revision));
  if (tw_editor_apply_edit (self->editor, label, NULL, revision, &error))
    {
      tw_view_state_select_paths (self->view, (const char *const *) pasted.paths);
      tw_notifier_emit_change (self->notifier, TW_CHANGE_REVEAL);
    }
}

const char *
tw_diagram_editor_copy_selected (TwDiagramEditor *self)
{
  return copy_selection (self, &last_copy) ? last_copy.text : NULL;
}

void
tw_diagram_editor_paste_text (TwDiagramEditor *self, const char *text, TwPoint point)
{
  if (text == NULL)
    tw_notifier_show_message (self->notifier, _ ("There are no nodes on the clipboard."));
  else
    insert_nodes (self, _ ("Paste"),
                  g_strcmp0 (text, last_copy.text) == 0 ? &last_copy : &(ClipboardContent) { (char *) text }, point);
}

void
tw_diagram_editor_duplicate_selected (TwDiagramEditor *self)
{
  const TwRect box = tw_diagram_editor_get_selection_bounds (self);
  g_auto (ClipboardContent) copy = {};

  if (copy_selection (self, &copy))
    insert_nodes (self, _ ("Duplicate"), &copy, (TwPoint) { box.x, box.y + box.height });
}
