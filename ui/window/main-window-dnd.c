/* Opens dropped and selected files according to their type. */
#include "engine/interop/tensorflow/import.h"
#include "engine/model/weight-file.h"
#include "ui/datasets/dataset-window.h"
#include "ui/files/load-class-names.h"
#include "ui/files/load-weights.h"
#include "ui/files/open.h"
#include "ui/window/main-window-private.h"

static void
open_data (GtkWindow *window, const char *path)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);

  tw_dataset_window_show (window, workspace, "data");
  tw_dataset_loader_choose_source (tw_workspace_get_dataset_loader (workspace), path, false);
}

static bool
is_image (const char *path)
{
  return gdk_pixbuf_get_file_info (path, NULL, NULL) != NULL;
}

void
tw_main_window_open_file (TwMainWindow *self, const char *path)
{
  if (is_image (path))
    tw_input_sample_open_image (tw_workspace_get_input_sample (self->workspace), path);
  else if (tw_path_is_class_names (path))
    tw_files_load_class_names (self->workspace, path);
  else if (tw_path_is_weight_file (path)) /* an .npz file may hold samples instead */
    tw_files_load_weights (GTK_WINDOW (self), path, tw_dataset_probe_path (path) ? open_data : NULL);
  else if (!tw_tensorflow_is_model_directory (path)
           && (tw_dataset_probe_path (path) || g_file_test (path, G_FILE_TEST_IS_DIR)))
    open_data (GTK_WINDOW (self), path);
  else
    tw_files_open (GTK_WINDOW (self), path);
}

/* The input image persists while a model is opened, so an image and a model can be dropped together, in either
 * order. */
static gboolean
on_drop (TwMainWindow *self, const GValue *value)
{
  g_autoptr (GSList) files = gdk_file_list_get_files (g_value_get_boxed (value));
  const char *const path = files != NULL ? g_file_peek_path (files->data) : NULL;

  if (path == NULL)
    {
      tw_workspace_show_message (self->workspace,
                                 _ ("That is not a file on this computer. Save it first, and then drop the file."));
      return FALSE;
    }

  const char *const second_path =
      files->next != NULL && files->next->next == NULL ? g_file_peek_path (files->next->data) : NULL;
  g_autofree char *name = g_filename_display_basename (path);
  tw_main_window_open_file (self, path);
  if (second_path != NULL && is_image (second_path) != is_image (path))
    tw_main_window_open_file (self, second_path);
  else if (files->next != NULL)
    tw_workspace_show_message (
        self->workspace,
        _ ("Only the first one, “%s”, is opened. For a dataset, drop the folder that holds all of it."), name);
  return TRUE;
}

void
tw_main_window_init_dnd (TwMainWindow *self)
{
  GtkDropTarget *drop = gtk_drop_target_new (GDK_TYPE_FILE_LIST, GDK_ACTION_COPY);

  g_signal_connect_swapped (drop, "drop", G_CALLBACK (on_drop), self);
  gtk_widget_add_controller (GTK_WIDGET (self), GTK_EVENT_CONTROLLER (drop));
}
