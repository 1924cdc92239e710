/* Shows the workspace's messages, one toast at a time. */
#include "engine/core/string-utils.h"
#include "ui/window/main-window-private.h"

constexpr int ERROR_TIMEOUT_SECONDS = 12;
constexpr int MIN_TIMEOUT_SECONDS = 4;
constexpr int READING_BYTES_PER_SECOND = 18; /* a Chinese character is 3 bytes and reads about as fast as 3 letters */

constexpr guint MAX_LISTED_LAYER_COUNT = 5;

/* Uses a custom label: AdwToast's title is one line of markup, but messages are long and contain names from files. */
static void
show_toast (TwMainWindow *self, const char *text, guint timeout_seconds)
{
  GtkWidget *label = g_object_new (GTK_TYPE_LABEL, "label", text, "wrap", TRUE, "wrap-mode", PANGO_WRAP_WORD_CHAR,
                                   "max-width-chars", 70, "lines", 5, "ellipsize", PANGO_ELLIPSIZE_END, "xalign", 0.0F,
                                   "margin-top", 6, "margin-bottom", 6, NULL);
  AdwToast *toast = g_object_new (ADW_TYPE_TOAST, "custom-title", label, "timeout", timeout_seconds, NULL);

  if (self->toast != NULL)
    adw_toast_dismiss (self->toast);
  g_set_weak_pointer (&self->toast, toast);
  self->toast_scene_index = tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (self->workspace));
  adw_toast_overlay_add_toast (self->toasts, toast);
}

static void
on_message (TwMainWindow *self, const char *text, gboolean is_error)
{
  const guint seconds = CLAMP (strlen (text) / READING_BYTES_PER_SECOND, MIN_TIMEOUT_SECONDS, ERROR_TIMEOUT_SECONDS);

  show_toast (self, text, is_error ? ERROR_TIMEOUT_SECONDS : seconds);
}

void
tw_main_window_show_action_toast (TwMainWindow *self, const char *text, const char *button_label,
                                  const char *action_name, guint timeout_seconds)
{
  show_toast (self, text, timeout_seconds);
  g_object_set (self->toast, "button-label", button_label, "action-name", action_name, NULL);
}

void
tw_main_window_dismiss_action_toast (TwMainWindow *self, const char *action_name)
{
  if (self->toast != NULL && g_strcmp0 (adw_toast_get_action_name (self->toast), action_name) == 0)
    adw_toast_dismiss (self->toast);
}

static char *
describe_reset_layers (const GPtrArray *layers)
{
  const char *names[MAX_LISTED_LAYER_COUNT + 2] = {};

  for (guint i = 0; i < MIN (layers->len, MAX_LISTED_LAYER_COUNT + 1); i++)
    names[i] = i < MAX_LISTED_LAYER_COUNT ? layers->pdata[i] : "…";

  g_autofree char *name_list = tw_join_names (names);
  return g_strdup_printf (
      g_dngettext (GETTEXT_PACKAGE, "The trained weights of %s do not fit its new shape, so it has random weights now.",
                   "The trained weights of %s do not fit their new shapes, so these layers have "
                   "random weights now.",
                   layers->len),
      name_list);
}

/* The button reverts one undo step, so the toast is dismissed as soon as the top of the history changes. */
static void
report_reset_weights (TwMainWindow *self, TwChange change)
{
  const GPtrArray *const layers = tw_weight_tracker_get_reset_layers (
      tw_session_proxy_get_weight_tracker (tw_workspace_get_session_proxy (self->workspace)));
  const guint previous_count = self->undo_step_count;

  self->undo_step_count =
      tw_history_count_undo_steps (tw_editor_get_history (tw_workspace_get_editor (self->workspace)));
  if (self->undo_step_count != previous_count || (change & TW_CHANGE_OPENED))
    {
      tw_main_window_dismiss_action_toast (self, "win.undo");
      tw_main_window_dismiss_action_toast (self, "win.redo");
    }
  if (!(change & TW_CHANGE_GRAPH) || layers->len == 0)
    return;

  const bool was_undo = self->undo_step_count < previous_count;
  g_autofree char *text = describe_reset_layers (layers);
  tw_main_window_show_action_toast (self, text, was_undo ? _ ("Redo") : _ ("Undo"), was_undo ? "win.redo" : "win.undo",
                                    ERROR_TIMEOUT_SECONDS);
}

/* The message about an unapproved data source gets a button that approves it, and is dismissed once outdated. */
static void
update_data_approval_toast (TwMainWindow *self)
{
  if (tw_dataset_loader_needs_consent (tw_workspace_get_dataset_loader (self->workspace)))
    g_object_set (self->toast, "button-label", _ ("Read It"), "action-name", "win.accept-data", NULL);
  else
    tw_main_window_dismiss_action_toast (self, "win.accept-data");
}

/* A message about one scene is dismissed when another scene loads. */
static void
on_changed (TwMainWindow *self, TwChange change)
{
  const TwLessonPlayer *const lesson = tw_workspace_get_lesson_player (self->workspace);

  if (self->toast != NULL && tw_lesson_player_is_restoring (lesson)
      && tw_lesson_player_get_scene_index (lesson) != self->toast_scene_index)
    adw_toast_dismiss (self->toast);
  else if (self->toast != NULL && (change & TW_CHANGE_DATA_TASK))
    update_data_approval_toast (self);
  if (change & TW_CHANGE_DOCUMENT)
    report_reset_weights (self, change);
}

void
tw_main_window_init_toasts (TwMainWindow *self)
{
  g_signal_connect_object (self->workspace, "message", G_CALLBACK (on_message), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (self->workspace, "changed", G_CALLBACK (on_changed), self, G_CONNECT_SWAPPED);
}
