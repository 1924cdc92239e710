/* Invariants that the monkey test checks. */
#include "engine/core/memory.h"
#include "engine/editing/edit.h"
#include "engine/interop/model-import.h"
#include "tests/support/documents.h"
#include "tests/support/scratch.h"
#include "tests/ui/random/monkey.h"
#include "ui/model/workspace.h"

#define INITIAL_JSON_KEY "first-text"

static GHashTable *live_objects; /* window, workspace or Tw widget → the last step that used it */

static void
on_object_freed (gpointer object)
{
  g_hash_table_remove (live_objects, object);
}

/* Returns true if object was not tracked yet. */
static bool
track_object (gpointer object, guint step)
{
  const bool is_new = g_hash_table_insert (live_objects, object, GUINT_TO_POINTER (step));

  if (is_new)
    g_object_set_data_full (object, "watched", object, on_object_freed);
  return is_new;
}

/* A lesson's scene sets its feeds without an undo step, after which undo cannot restore the initial document. */
static void
record_initial_document (TwWorkspace *workspace, TwChange change)
{
  if (change & TW_CHANGE_OPENED)
    g_object_set_data_full (G_OBJECT (workspace), INITIAL_JSON_KEY,
                            serialize_document (tw_editor_get_document (tw_workspace_get_editor (workspace))), g_free);
  if (tw_lesson_player_get_scene (tw_workspace_get_lesson_player (workspace)) != NULL)
    g_object_set_data (G_OBJECT (workspace), INITIAL_JSON_KEY, NULL);
}

static gboolean
track_mapped_widget (GSignalInvocationHint *hint, guint count, const GValue *arguments, gpointer monkey)
{
  GObject *const widget = g_value_get_object (&arguments[0]);

  if (g_str_has_prefix (G_OBJECT_TYPE_NAME (widget), "Tw"))
    track_object (widget, ((const Monkey *) monkey)->step_index);
  return TRUE;
}

void
track_window (Monkey *monkey)
{
  if (live_objects == NULL)
    {
      live_objects = g_hash_table_new (NULL, NULL);
      g_signal_add_emission_hook (g_signal_lookup ("map", GTK_TYPE_WIDGET), 0, track_mapped_widget, monkey, NULL);
    }
  track_object (monkey->window, monkey->step_index);
  if (track_object (monkey->workspace, monkey->step_index))
    g_signal_connect (monkey->workspace, "changed", G_CALLBACK (record_initial_document), NULL);
}

static void
log_live_object (gpointer object, gpointer step, gpointer)
{
  g_test_message ("waiting for the %s of step %u, with %u references", G_OBJECT_TYPE_NAME (object),
                  GPOINTER_TO_UINT (step), G_OBJECT (object)->ref_count);
}

void
check_all_is_freed (void)
{
  g_hash_table_foreach (live_objects, log_live_object, NULL);
  WAIT_FOR (g_hash_table_size (live_objects) == 0);
  tw_worker_wait_for_all ();
  WAIT_FOR (g_list_model_get_n_items (gtk_window_get_toplevels ()) == 0);
}

static bool
is_in_graph (const TwLowering *lowering, const TwNode *node)
{
  return node == NULL || tw_graph_find_node (lowering->graph, node->name) == node;
}

void
check_view (const Monkey *monkey)
{
  const TwEditor *const editor = tw_workspace_get_editor (monkey->workspace);
  const TwViewState *const view = tw_workspace_get_view_state (monkey->workspace);

  g_assert_true (tw_editor_get_document (editor) == tw_history_get_document (tw_editor_get_history (editor)));
  g_assert_true (
      tw_document_has_same_graph (tw_editor_get_document (editor), tw_editor_get_lowering (editor)->document));
  g_assert_true (tw_view_state_get_diagram (view)->lowering == tw_editor_get_lowering (editor)
                 && tw_view_state_get_diagram (view)->document == tw_editor_get_document (editor));
  for (const char *const *path = tw_view_state_get_selected_paths (view); *path != NULL; path++)
    g_assert_nonnull (tw_diagram_find_node (tw_view_state_get_diagram (view), *path));
  g_assert_true (is_in_graph (tw_editor_get_lowering (editor), tw_view_state_get_pinned_element (view).output.node));
  g_assert_true (is_in_graph (tw_editor_get_lowering (editor), tw_view_state_get_hovered_element (view).output.node));
  g_assert_cmpint (tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (monkey->workspace)), <,
                   tw_document_count_scenes (tw_editor_get_document (editor)));
}

static void
assert_document_is (const TwDocument *document, const char *text)
{
  g_autofree char *actual = serialize_document (document);

  g_assert_cmpstr (actual, ==, text);
}

void
check_history (Monkey *monkey)
{
  TwWorkspace *const workspace = monkey->workspace;
  const char *const initial = g_object_get_data (G_OBJECT (workspace), INITIAL_JSON_KEY);
  g_autofree char *before = serialize_document (tw_editor_get_document (tw_workspace_get_editor (workspace)));
  int undo_count = 0;

  log_step (monkey, "undo all, and redo it");
  for (; tw_history_get_undo_label (tw_editor_get_history (tw_workspace_get_editor (workspace))) != NULL; undo_count++)
    tw_editor_undo (tw_workspace_get_editor (workspace));
  if (initial != NULL)
    assert_document_is (tw_editor_get_document (tw_workspace_get_editor (workspace)), initial);
  for (; undo_count > 0; undo_count--)
    tw_editor_redo (tw_workspace_get_editor (workspace));
  assert_document_is (tw_editor_get_document (tw_workspace_get_editor (workspace)), before);
}

static void
store_result (GObject *source, GAsyncResult *result, gpointer result_out)
{
  *(GAsyncResult **) result_out = g_object_ref (result);
}

static void
assert_same_variables (GHashTable *a, GHashTable *b)
{
  g_autoptr (GList) names = g_hash_table_get_keys (a);

  g_assert_cmpuint (g_hash_table_size (a), ==, g_hash_table_size (b));
  for (const GList *name = names; name != NULL; name = name->next)
    {
      const TwTensor *const one = g_hash_table_lookup (a, name->data);
      const TwTensor *const other = g_hash_table_lookup (b, name->data);

      g_assert_nonnull (other);
      g_assert_true (one->dtype == other->dtype && tw_shape_equal (&one->shape, &other->shape));
      if (one->dtype != TW_STRING)
        g_assert_cmpmem (one->data, tw_tensor_bytes (one), other->data, tw_tensor_bytes (other));
    }
}

/* The worker is paused so that nothing runs between the two commands, not even a training step. An untitled document
 * opens with its file name as title. */
void
check_saving (Monkey *monkey)
{
  const TwDocument *const document = tw_editor_get_document (tw_workspace_get_editor (monkey->workspace));
  g_autofree char *name = g_strdup_printf ("%u.twalk", monkey->step_index);
  g_autoptr (TwDocument) titled = tw_edit_set_title (document, document->title[0] != '\0' ? document->title : name);
  g_autofree char *text = serialize_document (titled);
  g_autoptr (GAsyncResult) collect_result = NULL;
  g_autoptr (GAsyncResult) save_result = NULL;
  g_autoptr (GError) error = NULL;

  log_step (monkey, "save, and compare the file");
  tw_memory_set_budget (2 * tw_memory_get_budget ()); /* memory for the copy, until the next step */
  pause_worker (monkey);
  tw_session_proxy_collect_model_async (tw_workspace_get_session_proxy (monkey->workspace), NULL, store_result,
                                        &collect_result);
  tw_session_proxy_save_async (tw_workspace_get_session_proxy (monkey->workspace), get_temp_path (name), store_result,
                               &save_result);
  resume_worker (monkey);
  WAIT_FOR (collect_result != NULL && save_result != NULL);
  g_assert_true (tw_session_proxy_save_finish (save_result));

  g_autoptr (TwModel) collected = tw_session_proxy_collect_model_finish (collect_result);
  g_autoptr (TwModel) opened = tw_model_open (get_temp_path (name), &error);
  g_assert_no_error (error);
  assert_document_is (opened->document, text);
  assert_same_variables (collected->variables, opened->variables);
}
