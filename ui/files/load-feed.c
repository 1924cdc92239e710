/* Loads a node's feed from a file. */
#include "ui/files/load-feed.h"

#include "engine/core/tensor-literal.h"
#include "engine/editing/edit.h"
#include "engine/io/file.h"
#include "engine/io/npy.h"
#include "engine/lowering/imported-tensor.h"
#include "ui/model/feed-validation.h"
#include "ui/model/value-parser.h"

/* A feed is stored in the document as a JSON literal. */
constexpr int MAX_ELEMENTS = 1 << 20;

static void
read_array (GTask *task, gpointer source, gpointer path, GCancellable *cancellable)
{
  GError *error = NULL;
  g_autoptr (GBytes) bytes = tw_file_read (path, &error);
  TwTensor *array = bytes != NULL ? tw_npy_parse (bytes, path, &error) : NULL;

  if (array != NULL)
    g_task_return_pointer (task, array, (GDestroyNotify) tw_tensor_unref);
  else
    g_task_return_error (task, error);
}

static TwDocument *
set_feed (const TwEditor *editor, TwId id, const TwTensor *array, GError **error)
{
  const TwLoweredItem *const lowered = tw_lowering_get_item (tw_editor_get_lowering (editor), id);
  const TwValueInfo *const info = tw_feed_get_value_info (tw_editor_get_lowering (editor), id);

  if (info == NULL)
    tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("That node is not part of the graph, so it cannot be fed."));
  else if (array->size > MAX_ELEMENTS)
    tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED,
             _ ("A feed in the window holds at most %d values. “tensorwalk run” takes more."), MAX_ELEMENTS);
  if (info == NULL || array->size > MAX_ELEMENTS)
    return NULL;

  g_autoptr (TwTensor) converted =
      lowered->imported_tensors != NULL
          ? tw_imported_tensor_convert_feed (&g_array_index (lowered->imported_tensors, TwImportedTensor, 0), array,
                                             error)
          : tw_feed_reshape (array, info, lowered->item->name, error);
  g_autoptr (json_t) literal = converted != NULL ? tw_value_create_literal (converted, converted->dtype) : NULL;
  g_autoptr (TwTensor) typed = literal != NULL ? tw_tensor_from_json (literal, info->dtype, error) : NULL;
  return typed != NULL ? tw_edit_set_feed (tw_editor_get_document (editor), id, literal, error) : NULL;
}

static void
on_read (GObject *source, GAsyncResult *result, gpointer id)
{
  TwWorkspace *const workspace = (TwWorkspace *) source;
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) array = g_task_propagate_pointer (G_TASK (result), &error);

  if (array != NULL)
    tw_editor_apply_edit (tw_workspace_get_editor (workspace), _ ("Feed from a File"), NULL,
                          set_feed (tw_workspace_get_editor (workspace), GPOINTER_TO_UINT (id), array, &error), &error);
  else
    tw_workspace_report_error (workspace, error);
}

void
tw_files_load_feed (TwWorkspace *workspace, TwId item, const char *path)
{
  g_autoptr (GTask) task =
      g_task_new (workspace, tw_workspace_get_cancellable (workspace), on_read, GUINT_TO_POINTER (item));

  g_task_set_task_data (task, g_strdup (path), g_free);
  g_task_run_in_thread (task, read_array);
}
