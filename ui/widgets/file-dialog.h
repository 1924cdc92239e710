/* A file chooser dialog. */
#pragma once

#include <gtk/gtk.h>

typedef struct
{
  GtkFileChooserAction action;
  const char *title;
  const char *name;      /* the suggested file name for saving; may be NULL */
  GtkFileFilter *filter; /* offered before "All Files"; may be NULL */
  const char *directory; /* the initial directory; may be NULL */
} TwFileDialogOptions;

/* Called with the widget that opened the dialog, unless the user cancels or the widget has been destroyed. */
typedef void (*TwFileSelectedFunc) (GtkWidget *widget, const char *path);

void tw_file_dialog_show (GtkWidget *widget, const TwFileDialogOptions *options, TwFileSelectedFunc callback);
