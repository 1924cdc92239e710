/* The Training pane. */
#include "ui/training/training-pane.h"

#include "ui/training/confusion-matrix.h"
#include "ui/training/diagnosis-banner.h"
#include "ui/training/metrics-charts.h"
#include "ui/widgets/file-dialog.h"
#include "ui/widgets/focus-workaround.h"
#include "ui/widgets/pane-utils.h"
#include "ui/widgets/workspace-property.h"

#include <math.h>

struct _TwTrainingPane
{
  GtkBox parent;

  TwWorkspace *workspace;
  bool is_updating; /* the controls are being set from the document, not by the user */
  bool was_running;

  GtkDropDown *loss, *optimizer;
  GtkEditable *learning_rate;
  GtkSpinButton *batch, *epochs;
  GtkLabel *epochs_label, *status, *log_label;
  GtkProgressBar *progress;
  GtkWidget *undo_button, *mistakes_button, *log_button, *stop_log_button;
};

G_DEFINE_FINAL_TYPE (TwTrainingPane, tw_training_pane, GTK_TYPE_BOX)

static void
update_learning_rate_entry (TwTrainingPane *self)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  gtk_editable_set_text (
      self->learning_rate,
      g_ascii_formatd (
          text, sizeof text, "%g",
          tw_training_proxy_get_settings (tw_workspace_get_training_proxy (self->workspace)).learning_rate));
}

/* A setting that the graph defines with its own layers is shown here, but edited on those layers. */
static void
update_controls (TwTrainingPane *self)
{
  const TwLowering *const lowering = tw_editor_get_lowering (tw_workspace_get_editor (self->workspace));
  const TwTrainingSettings settings =
      tw_training_proxy_get_settings (tw_workspace_get_training_proxy (self->workspace));
  const bool has_optimizer = tw_task_find_optimizer (lowering) != NULL;
  const bool has_fixed_feeds = tw_task_has_fixed_feeds (lowering);

  self->is_updating = true;
  gtk_drop_down_set_selected (self->loss, settings.loss);
  gtk_drop_down_set_selected (self->optimizer, settings.optimizer);
  gtk_spin_button_set_value (self->batch, (double) settings.batch_size);
  gtk_spin_button_set_value (
      self->epochs, (double) tw_training_proxy_get_epoch_count (tw_workspace_get_training_proxy (self->workspace)));
  update_learning_rate_entry (self);
  self->is_updating = false;
  gtk_widget_set_visible (GTK_WIDGET (self->loss), !has_optimizer && !has_fixed_feeds);
  gtk_widget_set_sensitive (GTK_WIDGET (self->optimizer), !has_optimizer);
  gtk_widget_set_visible (GTK_WIDGET (self->batch), !has_fixed_feeds);
  gtk_label_set_text (self->epochs_label, has_fixed_feeds ? _ ("Steps") : _ ("Epochs"));
}

static void
set_training_setting (TwTrainingPane *self, const char *key, json_t *value)
{
  if (self->is_updating)
    json_decref (value);
  else
    tw_training_proxy_set_setting (tw_workspace_get_training_proxy (self->workspace), key, value);
}

static void
on_loss_selected (TwTrainingPane *self)
{
  set_training_setting (self, "loss", json_string (tw_loss_names[gtk_drop_down_get_selected (self->loss)]));
}

static void
on_optimizer_selected (TwTrainingPane *self)
{
  set_training_setting (self, "optimizer",
                        json_string (tw_optimizer_names[gtk_drop_down_get_selected (self->optimizer)]));
}

static void
on_batch_changed (TwTrainingPane *self)
{
  set_training_setting (self, "batch", json_integer (gtk_spin_button_get_value_as_int (self->batch)));
}

static void
on_epochs_changed (TwTrainingPane *self)
{
  TwTrainingProxy *const training = tw_workspace_get_training_proxy (self->workspace);

  tw_training_proxy_set_epoch_count (training, gtk_spin_button_get_value_as_int (self->epochs));
  if (!self->is_updating && tw_training_proxy_get_mode (training) == TW_TRAINING_RUNNING)
    {
      tw_training_proxy_set_running (tw_workspace_get_training_proxy (self->workspace), false);
      tw_training_proxy_set_running (tw_workspace_get_training_proxy (self->workspace), true);
    }
}

static void
on_learning_rate_entered (TwTrainingPane *self)
{
  const double previous_rate =
      tw_training_proxy_get_settings (tw_workspace_get_training_proxy (self->workspace)).learning_rate;
  g_autofree char *text = g_strdelimit (g_strstrip (g_strdup (gtk_editable_get_text (self->learning_rate))), ",", '.');
  char *end = NULL;
  const double learning_rate = g_ascii_strtod (text, &end);

  if (end == text || *end != '\0' || !isfinite (learning_rate))
    tw_workspace_show_message (self->workspace, _ ("The learning rate must be a number such as 0.01, not “%s”."), text);
  else if (learning_rate < 0)
    tw_workspace_show_message (self->workspace,
                               _ ("The learning rate cannot be negative: every step would make the loss larger."));
  else if (fabs (learning_rate - previous_rate) > 1e-5 * previous_rate) /* the entry shows six digits */
    set_training_setting (self, "rate", json_real (learning_rate));
  update_learning_rate_entry (self);
}

static gboolean
on_learning_rate_key_pressed (TwTrainingPane *self, guint key)
{
  if (key == GDK_KEY_Escape)
    update_learning_rate_entry (self);
  return FALSE;
}

static void
on_commit_text (GtkWidget *widget, const char *action, GVariant *parameter)
{
  TwTrainingPane *const self = TW_TRAINING_PANE (widget);

  gtk_spin_button_update (self->batch);
  gtk_spin_button_update (self->epochs);
  on_learning_rate_entered (self);
}

static void
on_learning_rate_icon_pressed (TwTrainingPane *self, GtkEntryIconPosition position)
{
  set_training_setting (
      self, "rate",
      json_real (tw_training_proxy_get_settings (tw_workspace_get_training_proxy (self->workspace)).learning_rate
                 * (position == GTK_ENTRY_ICON_PRIMARY ? 0.5 : 2)));
}

static void
on_log_directory_selected (GtkWidget *widget, const char *path)
{
  tw_training_proxy_set_log_directory (tw_workspace_get_training_proxy (TW_TRAINING_PANE (widget)->workspace), path);
}

static void
on_log_clicked (TwTrainingPane *self)
{
  const TwFileDialogOptions options = { GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER, _ ("Log for TensorBoard"),
                                        .directory = tw_training_proxy_get_log_directory (
                                            tw_workspace_get_training_proxy (self->workspace)) };

  tw_file_dialog_show (GTK_WIDGET (self), &options, on_log_directory_selected);
}

static void
on_stop_log_clicked (TwTrainingPane *self)
{
  tw_training_proxy_set_log_directory (tw_workspace_get_training_proxy (self->workspace), NULL);
}

static void
show_log_directory (TwTrainingPane *self)
{
  const char *const directory = tw_training_proxy_get_log_directory (tw_workspace_get_training_proxy (self->workspace));
  g_autofree char *name = directory != NULL ? g_filename_display_basename (directory) : g_strdup (_ ("None"));
  g_autofree char *path = directory != NULL ? g_filename_display_name (directory) : NULL;
  g_autofree char *tooltip =
      directory != NULL ? g_strdup_printf (_ ("Each curve is logged for TensorBoard in a folder inside %s"), path)
                        : g_strdup (_ ("Choose a folder to log training in, for TensorBoard"));

  gtk_label_set_text (self->log_label, name);
  gtk_widget_set_tooltip_text (self->log_button, tooltip);
  gtk_widget_set_visible (self->stop_log_button, directory != NULL);
}

static char *
format_remaining_time (double seconds)
{
  if (seconds < 90)
    return g_strdup_printf (_ ("%.0f s left"), ceil (seconds));
  if (seconds < 90 * 60)
    return g_strdup_printf (_ ("%.0f min left"), seconds / 60);
  return g_strdup_printf (_ ("%.1f h left"), seconds / 3600);
}

static char *
describe_progress (const TwTrainingState *state)
{
  const double epoch = (double) state->step / (double) state->steps_per_epoch;
  const TwNumberText step = tw_format_count (state->step);
  g_autofree char *position_text = state->task->kind == TW_TASK_FIXED_FEEDS
                                       ? g_strdup_printf (_ ("%s steps"), step.text)
                                       : g_strdup_printf (_ ("%s steps, %.1f epochs"), step.text, epoch);

  if (state->mode != TW_TRAINING_RUNNING && state->step > state->first_step)
    return g_strdup_printf ("%s · %s", position_text, _ ("Click a curve to rewind"));
  if (state->mode != TW_TRAINING_RUNNING || state->steps_per_second == 0)
    return g_steal_pointer (&position_text);

  g_autofree char *speed = g_strdup_printf (
      _ ("%s samples a second"), tw_format_count (llround (state->steps_per_second * state->mean_batch_size)).text);
  g_autofree char *remaining_text =
      format_remaining_time ((double) (state->end_step - state->step) / state->steps_per_second);
  return g_strdup_printf ("%s · %s · %s", position_text, speed, remaining_text);
}

static void
update_misclassified_button (TwTrainingPane *self, const TwEvaluation *evaluation)
{
  const int64_t count =
      evaluation->confusion != NULL ? llround ((1 - evaluation->accuracy) * (double) evaluation->count) : 0;
  g_autofree char *label =
      g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "%s Mistake", "%s Mistakes", count), tw_format_count (count).text);

  gtk_button_set_label (GTK_BUTTON (self->mistakes_button), label);
  gtk_widget_set_visible (self->mistakes_button, count > 0);
}

static void
show_progress (TwTrainingPane *self, const TwTrainingState *state)
{
  const TwTrainingProxy *const training = tw_workspace_get_training_proxy (self->workspace);
  const bool is_outdated = tw_metrics_history_get_current (tw_training_proxy_get_metrics (training)) != NULL
                           && !tw_training_proxy_is_resume_pending (training);
  g_autofree char *status = state->task != NULL
                                ? describe_progress (state)
                                : g_strdup (is_outdated ? _ ("These curves are of earlier training") : "");
  const double fraction = state->end_step > state->start_step ? (double) (state->step - state->start_step)
                                                                    / (double) (state->end_step - state->start_step)
                                                              : 0;

  gtk_label_set_text (self->status, status);
  gtk_progress_bar_set_fraction (self->progress, CLAMP (fraction, 0, 1));
  gtk_widget_set_visible (GTK_WIDGET (self->progress), state->task != NULL);
  update_misclassified_button (self, &state->evaluation);
}

static void
on_changed (GtkWidget *widget, TwChange flags)
{
  TwTrainingPane *const self = TW_TRAINING_PANE (widget);
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));
  const bool is_running =
      tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (self->workspace)) == TW_TRAINING_RUNNING;

  if (flags & TW_CHANGE_DOCUMENT)
    update_controls (self);
  if ((flags & TW_CHANGE_TRAINING) && snapshot != NULL)
    show_progress (self, &snapshot->training);
  if (flags & (TW_CHANGE_DOCUMENT | TW_CHANGE_TRAINING))
    show_log_directory (self);
  gtk_widget_set_visible (self->undo_button,
                          tw_training_proxy_has_weight_history (tw_workspace_get_training_proxy (self->workspace))
                              && !is_running);
  if (is_running && !self->was_running
      && !tw_lesson_player_is_restoring (tw_workspace_get_lesson_player (self->workspace)))
    tw_pane_set_visible_child (widget);
  self->was_running = is_running;
}

static void
tw_training_pane_class_init (TwTrainingPaneClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  g_type_ensure (TW_TYPE_METRICS_CHARTS);
  g_type_ensure (TW_TYPE_CONFUSION_MATRIX);
  g_type_ensure (TW_TYPE_DIAGNOSIS_BANNER);
  gtk_widget_class_install_action (widget_class, TW_ACTION_COMMIT_INPUT, NULL, on_commit_text);
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("training/training-pane.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, loss);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, optimizer);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, learning_rate);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, batch);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, epochs);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, epochs_label);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, status);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, progress);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, undo_button);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, log_label);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, log_button);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, stop_log_button);
  gtk_widget_class_bind_template_child (widget_class, TwTrainingPane, mistakes_button);
  gtk_widget_class_bind_template_callback (widget_class, tw_confusion_matrix_show_misclassified);
  gtk_widget_class_bind_template_callback (widget_class, on_log_clicked);
  gtk_widget_class_bind_template_callback (widget_class, on_stop_log_clicked);
  gtk_widget_class_bind_template_callback (widget_class, on_loss_selected);
  gtk_widget_class_bind_template_callback (widget_class, on_optimizer_selected);
  gtk_widget_class_bind_template_callback (widget_class, on_batch_changed);
  gtk_widget_class_bind_template_callback (widget_class, on_epochs_changed);
  gtk_widget_class_bind_template_callback (widget_class, on_learning_rate_entered);
  gtk_widget_class_bind_template_callback (widget_class, on_learning_rate_key_pressed);
  gtk_widget_class_bind_template_callback (widget_class, on_learning_rate_icon_pressed);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwTrainingPane, workspace), on_changed);
}

static void
tw_training_pane_init (TwTrainingPane *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}
