/* Confirmation dialogs for file operations, and the continuations that run after them. */
#include "ui/widgets/confirm-dialog.h"

#define CONTINUATION_KEY "tw-continuation"

TwContinuation *
tw_continuation_new (TwContinuation continuation)
{
  return g_memdup2 (&continuation, sizeof continuation);
}

void
tw_continuation_free (TwContinuation *continuation)
{
  if (continuation != NULL && continuation->free_data != NULL)
    continuation->free_data (continuation->data);
  g_free (continuation);
}

void
tw_continuation_run (TwContinuation *continuation, GtkWindow *window)
{
  if (continuation != NULL)
    continuation->func (window, continuation->data);
  tw_continuation_free (continuation);
}

void
tw_continuation_attach (TwContinuation *continuation, gpointer owner)
{
  g_object_set_data_full (owner, CONTINUATION_KEY, continuation,
                          continuation != NULL ? (GDestroyNotify) tw_continuation_free : NULL);
}

TwContinuation *
tw_continuation_steal (gpointer owner)
{
  return g_object_steal_data (owner, CONTINUATION_KEY);
}

static void
close_dialogs (GtkWindow *window)
{
  g_autoptr (GList) toplevels = gtk_window_list_toplevels ();

  for (const GList *link = toplevels; link != NULL; link = link->next)
    if (ADW_IS_MESSAGE_DIALOG (link->data) && gtk_window_get_transient_for (link->data) == window)
      gtk_window_destroy (link->data);
}

/* A response may close the window, but GTK frees the dialog only after the click, and then accesses its parent. */
static void
retain_parent (GObject *dialog, const char *id, GObject *window)
{
  g_object_set_data_full (dialog, "tw-parent", g_object_ref (window), g_object_unref);
}

AdwMessageDialog *
tw_confirm_dialog_show (GtkWindow *window, const char *heading, const char *body, const TwDialogResponse *responses,
                        TwDialogResponseFunc on_response)
{
  close_dialogs (window);

  AdwMessageDialog *const dialog = ADW_MESSAGE_DIALOG (adw_message_dialog_new (window, heading, body));
  for (const TwDialogResponse *response = responses; response->id != NULL; response++)
    {
      adw_message_dialog_add_response (dialog, response->id, response->label);
      adw_message_dialog_set_response_appearance (dialog, response->id, response->appearance);
      if (response->appearance != ADW_RESPONSE_DESTRUCTIVE)
        adw_message_dialog_set_default_response (dialog, response->id);
    }
  adw_message_dialog_set_close_response (dialog, responses[0].id);
  g_signal_connect_object (dialog, "response", G_CALLBACK (retain_parent), window, 0);
  if (on_response != NULL)
    g_signal_connect_object (dialog, "response", G_CALLBACK (on_response), window, 0);
  gtk_window_present (GTK_WINDOW (dialog));
  return dialog;
}
