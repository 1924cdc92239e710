/* A dialog for one line of text that modifies the TwDebugConfig. */
#include "ui/debugger/value-dialog.h"

#include <adwaita.h>

#define STATE_KEY "tw-prompt"

typedef struct
{
  TwValueDialogOptions options;
  TwWorkspace *workspace;
  TwLowering *lowering; /* keeps the node of options.target alive */
  GtkEditable *entry;
  GtkLabel *error_label;
} DialogState;

static void
state_free (gpointer data)
{
  DialogState *state = data;

  tw_lowering_unref (state->lowering);
  g_object_unref (state->workspace);
  g_free (state);
}

/* Normalizes full-width digits and U+2212 MINUS SIGN, as copied from the screen, to ASCII. */
static TwDebugConfig *
parse_debug_config (const DialogState *state, GError **error)
{
  g_autofree char *normalized = g_utf8_normalize (gtk_editable_get_text (state->entry), -1, G_NORMALIZE_NFKC);
  g_autoptr (GString) text = g_string_new (g_strstrip (normalized));
  g_autoptr (TwDebugConfig) debug_config =
      tw_debug_config_copy (tw_debugger_get_config (tw_workspace_get_debugger (state->workspace)));

  g_string_replace (text, "−", "-", 0);
  return state->options.apply (debug_config, state->workspace, state->options.target, text->str, error)
             ? g_steal_pointer (&debug_config)
             : NULL;
}

static void
on_entry_changed (AdwMessageDialog *dialog)
{
  const DialogState *const state = g_object_get_data (G_OBJECT (dialog), STATE_KEY);
  g_autoptr (GError) error = NULL;
  g_autoptr (TwDebugConfig) debug_config = parse_debug_config (state, &error);

  adw_message_dialog_set_response_enabled (dialog, "apply", debug_config != NULL);
  gtk_label_set_text (state->error_label,
                      error != NULL && gtk_editable_get_text (state->entry)[0] != '\0' ? error->message : "");
}

static void
on_apply_response (AdwMessageDialog *dialog)
{
  const DialogState *const state = g_object_get_data (G_OBJECT (dialog), STATE_KEY);
  TwDebugConfig *debug_config = state->lowering == tw_editor_get_lowering (tw_workspace_get_editor (state->workspace))
                                    ? parse_debug_config (state, NULL)
                                    : NULL;

  if (debug_config != NULL)
    state->options.commit (state->workspace, debug_config);
}

void
tw_value_dialog_show (GtkWindow *parent, TwWorkspace *workspace, const TwValueDialogOptions *options)
{
  AdwMessageDialog *dialog = ADW_MESSAGE_DIALOG (adw_message_dialog_new (parent, options->heading, options->body));
  GtkWidget *box = gtk_box_new (GTK_ORIENTATION_VERTICAL, 6);
  GtkWidget *entry = g_object_new (GTK_TYPE_ENTRY, "text", options->text, "activates-default", TRUE, NULL);
  GtkWidget *error_label = g_object_new (GTK_TYPE_LABEL, "wrap", TRUE, "wrap-mode", PANGO_WRAP_WORD_CHAR,
                                         "max-width-chars", 1, "css-classes", TW_NAMES ("error", "caption"), NULL);
  const DialogState state = { *options, g_object_ref (workspace),
                              tw_lowering_ref (tw_editor_get_lowering (tw_workspace_get_editor (workspace))),
                              GTK_EDITABLE (entry), GTK_LABEL (error_label) };

  g_object_set_data_full (G_OBJECT (dialog), STATE_KEY, g_memdup2 (&state, sizeof state), state_free);
  gtk_accessible_update_property (GTK_ACCESSIBLE (entry), GTK_ACCESSIBLE_PROPERTY_LABEL, options->heading, -1);
  gtk_box_append (GTK_BOX (box), entry);
  gtk_box_append (GTK_BOX (box), error_label);
  adw_message_dialog_set_extra_child (dialog, box);
  adw_message_dialog_add_responses (dialog, "cancel", _ ("_Cancel"), "apply", options->button_label, NULL);
  adw_message_dialog_set_response_appearance (dialog, "apply", ADW_RESPONSE_SUGGESTED);
  adw_message_dialog_set_default_response (dialog, "apply");
  g_signal_connect_object (entry, "changed", G_CALLBACK (on_entry_changed), dialog, G_CONNECT_SWAPPED);
  g_signal_connect (dialog, "response::apply", G_CALLBACK (on_apply_response), NULL);
  on_entry_changed (dialog);
  gtk_window_present (GTK_WINDOW (dialog));
  gtk_widget_grab_focus (entry);
}
