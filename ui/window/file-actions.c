/* Actions for opening, saving, importing and exporting files, and for opening and closing windows. */
#include "ui/datasets/dataset-window.h"
#include "ui/files/export-image.h"
#include "ui/files/export-network.h"
#include "ui/files/gallery.h"
#include "ui/files/load-class-names.h"
#include "ui/files/load-feed.h"
#include "ui/files/load-weights.h"
#include "ui/files/open.h"
#include "ui/files/save.h"
#include "ui/model/workspace.h"
#include "ui/preferences/preferences.h"
#include "ui/widgets/action-table.h"
#include "ui/widgets/file-dialog.h"
#include "ui/window/main-window.h"
#include "ui/window/shortcuts.h"

static void
new_document (GtkWindow *window, TwWorkspace *workspace)
{
  tw_files_open_empty (window);
}

static void
new_window (GtkWindow *window, TwWorkspace *workspace)
{
  tw_main_window_open_another (TW_MAIN_WINDOW (window));
}

static void
show_gallery (GtkWindow *window, TwWorkspace *workspace)
{
  tw_gallery_present (window);
}

static void
on_model_selected (GtkWidget *window, const char *path)
{
  tw_main_window_open_file (TW_MAIN_WINDOW (window), path);
}

static void
open_model (GtkWindow *window, TwWorkspace *workspace)
{
  tw_file_dialog_show (GTK_WIDGET (window), &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_OPEN, _ ("Open a Model") },
                       on_model_selected);
}

static void
on_image_selected (GtkWidget *window, const char *path)
{
  tw_input_sample_open_image (tw_workspace_get_input_sample (tw_main_window_get_workspace (TW_MAIN_WINDOW (window))),
                              path);
}

static void
open_image (GtkWindow *window, TwWorkspace *workspace)
{
  g_autoptr (GtkFileFilter) images = gtk_file_filter_new ();

  gtk_file_filter_set_name (images, _ ("Images"));
  gtk_file_filter_add_pixbuf_formats (images);
  tw_file_dialog_show (GTK_WIDGET (window),
                       &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_OPEN, _ ("Open an Image"), .filter = images },
                       on_image_selected);
}

static void
on_weights_selected (GtkWidget *window, const char *path)
{
  tw_files_load_weights (GTK_WINDOW (window), path, NULL);
}

static void
load_weights (GtkWindow *window, TwWorkspace *workspace)
{
  g_autoptr (GtkFileFilter) weights = gtk_file_filter_new ();

  gtk_file_filter_set_name (weights, _ ("Weights"));
  gtk_file_filter_add_suffix (weights, "safetensors");
  gtk_file_filter_add_suffix (weights, "npz");
  tw_file_dialog_show (GTK_WIDGET (window),
                       &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_OPEN, _ ("Load Weights"), .filter = weights },
                       on_weights_selected);
}

static void
on_class_names_selected (GtkWidget *window, const char *path)
{
  tw_files_load_class_names (tw_main_window_get_workspace (TW_MAIN_WINDOW (window)), path);
}

static void
load_class_names (GtkWindow *window, TwWorkspace *workspace)
{
  tw_file_dialog_show (GTK_WIDGET (window),
                       &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_OPEN, _ ("Load Class Names") },
                       on_class_names_selected);
}

static bool
can_feed (const TwWorkspace *workspace)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));

  return diagram_node != NULL && diagram_node->kind == TW_DIAGRAM_NODE_ITEM && tw_item_has_output (diagram_node->item);
}

static void
on_feed_selected (GtkWidget *window, const char *path)
{
  TwWorkspace *const workspace = tw_main_window_get_workspace (TW_MAIN_WINDOW (window));

  if (can_feed (workspace))
    tw_files_load_feed (workspace, tw_view_state_get_active_node (tw_workspace_get_view_state (workspace))->item->id,
                        path);
}

static void
load_feed (GtkWindow *window, TwWorkspace *workspace)
{
  g_autoptr (GtkFileFilter) arrays = gtk_file_filter_new ();

  gtk_file_filter_set_name (arrays, _ ("NumPy Arrays"));
  gtk_file_filter_add_suffix (arrays, "npy");
  tw_file_dialog_show (
      GTK_WIDGET (window),
      &(TwFileDialogOptions) { GTK_FILE_CHOOSER_ACTION_OPEN, _ ("Feed from a File"), .filter = arrays },
      on_feed_selected);
}

static void
save_document (GtkWindow *window, TwWorkspace *workspace)
{
  tw_files_save (window, NULL);
}

static void
save_document_as (GtkWindow *window, TwWorkspace *workspace)
{
  tw_files_save_as (window, NULL);
}

static bool
has_file (const TwWorkspace *workspace)
{
  return tw_editor_get_path (tw_workspace_get_editor (workspace)) != NULL;
}

static void
reload_file (GtkWindow *window, TwWorkspace *workspace)
{
  tw_files_open (window, tw_editor_get_path (tw_workspace_get_editor (workspace)));
}

static bool
has_nodes (const TwWorkspace *workspace)
{
  return tw_view_state_get_diagram (tw_workspace_get_view_state (workspace))->nodes->len > 0;
}

static void
export_canvas (GtkWindow *window, const char *extension)
{
  tw_files_export_image_as (window, extension);
}

static void
export_network (GtkWindow *window, const char *format)
{
  tw_files_export_network_as (window, format);
}

static void
show_shortcuts (GtkWindow *window, TwWorkspace *workspace)
{
  tw_shortcuts_present (window, tw_main_window_get_menu (TW_MAIN_WINDOW (window)));
}

static void
show_preferences (GtkWindow *window, TwWorkspace *workspace)
{
  tw_preferences_present (window);
}

static void
show_about (GtkWindow *window, TwWorkspace *workspace)
{
  gtk_window_present (g_object_new (
      ADW_TYPE_ABOUT_WINDOW, "transient-for", window, "destroy-with-parent", TRUE, "application-name", "Tensorwalk",
      "application-icon", TW_APPLICATION_ID, "version", TW_VERSION, "license-type", GTK_LICENSE_MIT_X11, "comments",
      _ ("Assemble a dataflow graph, step through it, train it, and see how every value changes. The bundled digits "
         "are from MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges."),
      /* Translators: say here who or what made this translation. It is shown in About. */
      "translator-credits", _ ("translator-credits"), NULL));
}

static void
show_data (GtkWindow *window, TwWorkspace *workspace)
{
  tw_dataset_window_show (window, workspace, "data");
}

static void
show_preprocessing (GtkWindow *window, TwWorkspace *workspace)
{
  tw_dataset_window_show (window, workspace, "preprocessing");
}

static void
close_window (GtkWindow *window, TwWorkspace *workspace)
{
  gtk_window_close (window);
}

static void quit_application (GtkApplication *application);

static void
close_and_quit (GtkWindow *window, gpointer application)
{
  gtk_window_destroy (window);
  quit_application (application);
}

/* Windows with unsaved changes prompt one at a time, and Cancel leaves all remaining windows open. */
static void
quit_application (GtkApplication *application)
{
  for (const GList *link = gtk_application_get_windows (application); link != NULL; link = link->next)
    if (TW_IS_MAIN_WINDOW (link->data)
        && tw_session_proxy_has_unsaved_work (
            tw_workspace_get_session_proxy (tw_main_window_get_workspace (link->data))))
      {
        TwMainWindow *const window = link->data; /* presenting it may reorder the list */

        gtk_window_present (GTK_WINDOW (window));
        tw_files_confirm_unsaved_changes (GTK_WINDOW (window),
                                          tw_continuation_new ((TwContinuation) { close_and_quit, application }));
        return;
      }
  while (gtk_application_get_windows (application) != NULL)
    gtk_window_destroy (gtk_application_get_windows (application)->data);
}

static void
request_quit (GtkWindow *window, TwWorkspace *workspace)
{
  quit_application (gtk_window_get_application (window));
}

static bool
is_awaiting_data_approval (const TwWorkspace *workspace)
{
  return tw_dataset_loader_needs_consent (tw_workspace_get_dataset_loader (workspace));
}

static void
accept_source (TwWorkspace *workspace)
{
  tw_dataset_loader_accept_source (tw_workspace_get_dataset_loader (workspace));
}

const TwAction tw_file_actions[] = {
  { "new", "<Control>n", .activate_with_window = new_document },
  { "new-window", "<Control><Shift>n", .activate_with_window = new_window },
  { "examples", "<Control>e", .activate_with_window = show_gallery },
  { "open", "<Control>o", .activate_with_window = open_model },
  { "open-picture", "<Control><Shift>o", .activate_with_window = open_image },
  { "load-weights", NULL, .activate_with_window = load_weights },
  { "load-class-names", NULL, .activate_with_window = load_class_names },
  { "load-feed", NULL, .activate_with_window = load_feed, .is_enabled = can_feed },
  { "save", "<Control>s", .activate_with_window = save_document },
  { "save-as", "<Control><Shift>s", .activate_with_window = save_document_as },
  { "reload", NULL, .activate_with_window = reload_file, .is_enabled = has_file },
  { "export-onnx", NULL, .activate_with_detail = export_network, .detail = "onnx", .is_enabled = has_nodes },
  { "export-graphdef", NULL, .activate_with_detail = export_network, .detail = "graphdef", .is_enabled = has_nodes },
  { "export-keras", NULL, .activate_with_detail = export_network, .detail = "keras", .is_enabled = has_nodes },
  { "export-pytorch", NULL, .activate_with_detail = export_network, .detail = "pytorch", .is_enabled = has_nodes },
  { "export-weights", NULL, .activate_with_detail = export_network, .detail = "weights", .is_enabled = has_nodes },
  { "export-svg", NULL, .activate_with_detail = export_canvas, .detail = ".svg", .is_enabled = has_nodes },
  { "export-pdf", NULL, .activate_with_detail = export_canvas, .detail = ".pdf", .is_enabled = has_nodes },
  { "export-png", NULL, .activate_with_detail = export_canvas, .detail = ".png", .is_enabled = has_nodes },
  { "preferences", "<Control>comma", .activate_with_window = show_preferences },
  { "shortcuts", "<Control>question", .activate_with_window = show_shortcuts },
  { "about", NULL, .activate_with_window = show_about },
  { "data", "<Control><Shift>d", .activate_with_window = show_data },
  { "accept-data", NULL, accept_source, .is_enabled = is_awaiting_data_approval },
  { "preprocessing", .activate_with_window = show_preprocessing },
  { "close", "<Control>w", .activate_with_window = close_window },
  { "quit", "<Control>q", .activate_with_window = request_quit },
  {},
};
