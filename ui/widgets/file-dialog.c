/* A file chooser dialog. */
#include "ui/widgets/file-dialog.h"

#include <adwaita.h>
#include <glib/gi18n-lib.h>

#define CHOOSER_KEY "tw-chooser"

static void
show_remote_file_error (GtkWidget *widget)
{
  GtkWidget *const dialog = adw_message_dialog_new (GTK_WINDOW (gtk_widget_get_root (widget)), NULL,
                                                    _ ("That location is not on this computer. Choose one that is."));

  adw_message_dialog_add_response (ADW_MESSAGE_DIALOG (dialog), "close", _ ("_Close"));
  gtk_window_present (GTK_WINDOW (dialog));
}

static void
on_response (GtkFileChooser *chooser, int response, GtkWidget *widget)
{
  g_autoptr (GFile) file = response == GTK_RESPONSE_ACCEPT ? gtk_file_chooser_get_file (chooser) : NULL;
  const TwFileSelectedFunc callback =
      *(const TwFileSelectedFunc *) g_object_get_data (G_OBJECT (chooser), "tw-callback");

  g_object_set_data (G_OBJECT (widget), CHOOSER_KEY, NULL);
  if (file != NULL && g_file_peek_path (file) != NULL)
    callback (widget, g_file_peek_path (file));
  else if (file != NULL)
    show_remote_file_error (widget);
}

void
tw_file_dialog_show (GtkWidget *widget, const TwFileDialogOptions *options, TwFileSelectedFunc callback)
{
  GtkFileChooserNative *native = gtk_file_chooser_native_new (options->title, GTK_WINDOW (gtk_widget_get_root (widget)),
                                                              options->action, NULL, NULL);
  GtkFileChooser *const chooser = GTK_FILE_CHOOSER (native);

  if (options->directory != NULL)
    {
      g_autoptr (GFile) directory = g_file_new_for_path (options->directory);

      gtk_file_chooser_set_current_folder (chooser, directory, NULL);
    }
  if (options->name != NULL)
    gtk_file_chooser_set_current_name (chooser, options->name);
  if (options->filter != NULL)
    {
      g_autoptr (GtkFileFilter) all_files = gtk_file_filter_new ();

      gtk_file_filter_set_name (all_files, _ ("All Files"));
      gtk_file_filter_add_pattern (all_files, "*");
      gtk_file_chooser_add_filter (chooser, options->filter);
      gtk_file_chooser_add_filter (chooser, all_files);
    }
  g_object_set_data_full (G_OBJECT (native), "tw-callback", g_memdup2 (&callback, sizeof callback), g_free);
  g_object_set_data_full (G_OBJECT (widget), CHOOSER_KEY, native, g_object_unref);
  g_signal_connect_object (native, "response", G_CALLBACK (on_response), widget, 0);
  gtk_native_dialog_set_modal (GTK_NATIVE_DIALOG (native), TRUE);
  gtk_native_dialog_show (GTK_NATIVE_DIALOG (native));
}
