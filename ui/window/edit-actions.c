/* The actions that edit the document. */
#include "engine/editing/edit.h"
#include "ui/canvas/rename-popover.h"
#include "ui/model/workspace.h"
#include "ui/render/node-preview.h"
#include "ui/widgets/action-table.h"
#include "ui/window/main-window.h"

static TwCanvas *
get_canvas (GtkWindow *window)
{
  return tw_main_window_get_canvas (TW_MAIN_WINDOW (window));
}

static bool
can_undo (const TwWorkspace *workspace)
{
  return tw_history_get_undo_label (tw_editor_get_history (tw_workspace_get_editor (workspace))) != NULL;
}

static bool
can_redo (const TwWorkspace *workspace)
{
  return tw_history_get_redo_label (tw_editor_get_history (tw_workspace_get_editor (workspace))) != NULL;
}

static bool
copy_to_clipboard (GtkWindow *window, TwWorkspace *workspace)
{
  const char *const text = tw_diagram_editor_copy_selected (tw_workspace_get_diagram_editor (workspace));

  if (text != NULL)
    gdk_clipboard_set_text (gtk_widget_get_clipboard (GTK_WIDGET (window)), text);
  return text != NULL;
}

typedef struct
{
  TwWorkspace *workspace;
  TwPoint point;
} PasteRequest;

static void
on_clipboard_read (GObject *clipboard, GAsyncResult *result, gpointer data)
{
  g_autofree PasteRequest *request = data;
  g_autoptr (TwWorkspace) workspace = request->workspace;
  g_autofree char *text = gdk_clipboard_read_text_finish (GDK_CLIPBOARD (clipboard), result, NULL);

  if (!g_cancellable_is_cancelled (tw_workspace_get_cancellable (workspace)))
    tw_diagram_editor_paste_text (tw_workspace_get_diagram_editor (workspace), text, request->point);
}

static void
paste_from_clipboard (GtkWindow *window, TwWorkspace *workspace, TwPoint point)
{
  const PasteRequest request = { g_object_ref (workspace), point };

  gdk_clipboard_read_text_async (gtk_widget_get_clipboard (GTK_WIDGET (window)),
                                 tw_workspace_get_cancellable (workspace), on_clipboard_read,
                                 g_memdup2 (&request, sizeof request));
}

static void
copy_selection (GtkWindow *window, TwWorkspace *workspace)
{
  copy_to_clipboard (window, workspace);
}

static void
cut_selection (GtkWindow *window, TwWorkspace *workspace)
{
  if (copy_to_clipboard (window, workspace))
    tw_diagram_editor_delete_selected (tw_workspace_get_diagram_editor (workspace), false);
}

static void
paste_clipboard (GtkWindow *window, TwWorkspace *workspace)
{
  paste_from_clipboard (window, workspace, tw_canvas_get_insertion_point (get_canvas (window)));
}

static void
delete_selection (TwWorkspace *workspace)
{
  tw_diagram_editor_delete_selected (tw_workspace_get_diagram_editor (workspace), false);
}

static void
delete_and_reconnect (TwWorkspace *workspace)
{
  tw_diagram_editor_delete_selected (tw_workspace_get_diagram_editor (workspace), true);
}

static void
rename_node (GtkWindow *window, TwWorkspace *workspace)
{
  tw_canvas_show_rename_popover (get_canvas (window), workspace);
}

static bool
has_one_editable (const TwWorkspace *workspace)
{
  return tw_view_state_get_selection (tw_workspace_get_view_state (workspace))->len == 1
         && tw_diagram_editor_has_editable (tw_workspace_get_diagram_editor (workspace));
}

static bool
has_multiple_selected (const TwWorkspace *workspace)
{
  return tw_view_state_get_selection (tw_workspace_get_view_state (workspace))->len > 1
         && !tw_view_state_get_diagram (tw_workspace_get_view_state (workspace))->is_layer;
}

static bool
can_ungroup (const TwWorkspace *workspace)
{
  return has_one_editable (workspace)
         && tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->can_open;
}

static bool
is_bypassed (const TwWorkspace *workspace)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));

  return diagram_node != NULL && diagram_node->item->bypassed;
}

static bool
is_fetched (const TwWorkspace *workspace)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));

  return diagram_node != NULL && diagram_node->item->fetched;
}

static void
connect_data (TwWorkspace *workspace)
{
  tw_diagram_editor_connect_selected (tw_workspace_get_diagram_editor (workspace), false);
}

static void
connect_control (TwWorkspace *workspace)
{
  tw_diagram_editor_connect_selected (tw_workspace_get_diagram_editor (workspace), true);
}

static void
add_note (GtkWindow *window, TwWorkspace *workspace)
{
  const TwPoint point = tw_canvas_get_insertion_point (get_canvas (window));
  const TwRect free_rect =
      tw_diagram_find_free_rect (tw_view_state_get_diagram (tw_workspace_get_view_state (workspace)),
                                 (TwRect) { point.x, point.y, TW_NOTE_WIDTH, TW_DIAGRAM_NODE_HEADER_HEIGHT });

  tw_diagram_editor_add_node (tw_workspace_get_diagram_editor (workspace),
                              &(TwAddRequest) { "note", .has_point = true,
                                                .point = { free_rect.x + TW_DIAGRAM_NODE_WIDTH / 2.0,
                                                           free_rect.y + TW_DIAGRAM_NODE_HEADER_HEIGHT / 2.0 } });
}

static void
auto_layout (GtkWindow *window, TwWorkspace *workspace)
{
  tw_diagram_editor_reset_layout (tw_workspace_get_diagram_editor (workspace));
  tw_canvas_zoom_to_fit (get_canvas (window));
}

static bool
has_manual_positions (const TwWorkspace *workspace)
{
  return tw_diagram_has_manual_layout (tw_view_state_get_diagram (tw_workspace_get_view_state (workspace)));
}

static void
show_all_items (TwWorkspace *workspace)
{
  tw_editor_apply_edit (tw_workspace_get_editor (workspace), _ ("Show All Imported Nodes"), NULL,
                        tw_edit_show_all (tw_editor_get_document (tw_workspace_get_editor (workspace)), ""), NULL);
}

static bool
has_hidden_items (const TwWorkspace *workspace)
{
  for (guint i = 0; i < tw_editor_get_document (tw_workspace_get_editor (workspace))->items->len; i++)
    if (tw_document_get_nth_item (tw_editor_get_document (tw_workspace_get_editor (workspace)), i)->visibility
        != TW_VISIBILITY_VISIBLE)
      return true;
  return false;
}

static void
make_trainable (TwWorkspace *workspace)
{
  tw_editor_apply_edit (
      tw_workspace_get_editor (workspace), _ ("Make Weights Trainable"), NULL,
      tw_edit_set_trainable (tw_editor_get_document (tw_workspace_get_editor (workspace)), TW_NAMES (""), true), NULL);
}

static bool
is_import (const TwWorkspace *workspace)
{
  return has_hidden_items (workspace)
         || g_hash_table_size (tw_editor_get_lowering (tw_workspace_get_editor (workspace))->frozen) > 0;
}

static void
undo (TwWorkspace *workspace)
{
  tw_editor_undo (tw_workspace_get_editor (workspace));
}

static void
redo (TwWorkspace *workspace)
{
  tw_editor_redo (tw_workspace_get_editor (workspace));
}

static bool
has_editable (const TwWorkspace *workspace)
{
  return tw_diagram_editor_has_editable (tw_workspace_get_diagram_editor (workspace));
}

static void
duplicate_selected (TwWorkspace *workspace)
{
  tw_diagram_editor_duplicate_selected (tw_workspace_get_diagram_editor (workspace));
}

static void
select_all (TwWorkspace *workspace)
{
  tw_diagram_editor_select_all (tw_workspace_get_diagram_editor (workspace));
}

static void
set_bypassed (TwWorkspace *workspace, bool checked)
{
  tw_diagram_editor_set_bypassed (tw_workspace_get_diagram_editor (workspace), checked);
}

static void
set_fetched (TwWorkspace *workspace, bool checked)
{
  tw_diagram_editor_set_fetched (tw_workspace_get_diagram_editor (workspace), checked);
}

static void
disconnect_selected (TwWorkspace *workspace)
{
  tw_diagram_editor_disconnect_selected (tw_workspace_get_diagram_editor (workspace));
}

static void
group_selected (TwWorkspace *workspace)
{
  tw_diagram_editor_group_selected (tw_workspace_get_diagram_editor (workspace));
}

static void
ungroup_active (TwWorkspace *workspace)
{
  tw_diagram_editor_ungroup_active (tw_workspace_get_diagram_editor (workspace));
}

const TwAction tw_edit_actions[] = {
  { "undo", "<Control>z", undo, .is_enabled = can_undo },
  { "redo", "<Control><Shift>z|<Control>y", redo, .is_enabled = can_redo },
  { "cut", "<Control>x", .activate_with_window = cut_selection, .is_enabled = has_editable },
  { "copy", "<Control>c", .activate_with_window = copy_selection, .is_enabled = has_editable },
  { "paste", "<Control>v", .activate_with_window = paste_clipboard },
  { "duplicate", "<Control>d|<Shift>d", duplicate_selected, .is_enabled = has_editable },
  { "delete", "Delete|BackSpace|x", delete_selection, .is_enabled = has_editable },
  { "dissolve", "<Control>Delete|<Shift>Delete", delete_and_reconnect, .is_enabled = has_editable },
  { "select-all", "<Control>a", select_all },
  { "rename", "F2", .activate_with_window = rename_node, .is_enabled = has_one_editable },
  { "bypass", "m|<Control>b", .set_checked = set_bypassed, .is_checked = is_bypassed, .is_enabled = has_editable },
  { "fetch", "v", .set_checked = set_fetched, .is_checked = is_fetched, .is_enabled = has_editable },
  { "connect", "f", connect_data, .is_enabled = has_multiple_selected },
  { "connect-control", "<Shift>f", connect_control, .is_enabled = has_multiple_selected },
  { "disconnect", "<Alt>d", disconnect_selected, .is_enabled = has_editable },
  { "group", "<Control>g", group_selected, .is_enabled = has_editable },
  { "ungroup", "<Control><Shift>g|<Control><Alt>g", ungroup_active, .is_enabled = can_ungroup },
  { "make-trainable", NULL, make_trainable, .is_enabled = is_import },
  { "show-all", NULL, show_all_items, .is_enabled = has_hidden_items },
  { "add-note", "<Shift>n", .activate_with_window = add_note },
  { "lay-out", "<Shift>l", .activate_with_window = auto_layout, .is_enabled = has_manual_positions },
  {},
};
