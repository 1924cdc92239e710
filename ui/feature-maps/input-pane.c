/* The pane for the preprocessed input image. */
#include "ui/feature-maps/input-pane.h"

#include "ui/feature-maps/drawing-pad.h"
#include "ui/widgets/workspace-property.h"

struct _TwInputPane
{
  GtkBox parent;

  TwWorkspace *workspace;
  GtkLabel *caption, *adjustments;
  GtkWidget *file_button, *clear_button, *settings;
  bool has_had_input; /* in this document */
};

G_DEFINE_FINAL_TYPE (TwInputPane, tw_input_pane, GTK_TYPE_BOX)

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwInputPane *const self = TW_INPUT_PANE (widget);
  const TwInputSample *const input = tw_workspace_get_input_sample (self->workspace);

  gtk_widget_set_visible (self->file_button, !tw_input_sample_is_drawing (input));
  gtk_widget_set_visible (self->settings,
                          !tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (self->workspace)));
  gtk_widget_set_visible (self->clear_button, tw_input_sample_is_drawing (input));

  /* An edit never hides the pane, because the palette below it would move under the pointer. */
  const bool has_input = tw_input_sample_get_shape (input)->rank != TW_UNKNOWN
                         && (tw_editor_get_document (tw_workspace_get_editor (self->workspace))->items->len == 0
                             || tw_input_sample_is_image_fed (tw_workspace_get_input_sample (self->workspace)));
  self->has_had_input = has_input || (self->has_had_input && !(change & TW_CHANGE_OPENED));
  gtk_widget_set_visible (
      widget, self->has_had_input
                  && tw_training_proxy_get_replay_snapshot (tw_workspace_get_training_proxy (self->workspace)) == NULL);
  gtk_widget_set_sensitive (widget, has_input);
  if (!(change & (TW_CHANGE_INPUT | TW_CHANGE_DATA_TASK | TW_CHANGE_GRAPH)))
    return;

  const TwDatasetLoader *const data = tw_workspace_get_dataset_loader (self->workspace);
  double fraction = 0;
  g_autofree char *caption = tw_dataset_loader_is_loading_document_source (data)
                                 ? tw_dataset_loader_describe_progress (data, &fraction)
                                 : tw_input_sample_describe (input);
  g_autofree char *adjustments = tw_input_sample_get_feed (input) != NULL || !has_input
                                     ? tw_preprocessing_flags_describe (tw_input_sample_get_adjustments (input))
                                     : g_strdup (_ ("This does not match the network’s input."));
  gtk_label_set_text (self->caption, has_input ? caption : _ ("No input image"));
  gtk_label_set_text (self->adjustments, adjustments != NULL ? adjustments : "");
  gtk_widget_set_visible (GTK_WIDGET (self->adjustments), adjustments != NULL);
}

static void
tw_input_pane_class_init (TwInputPaneClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  g_type_ensure (TW_TYPE_DRAWING_PAD);
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("feature-maps/input-pane.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwInputPane, file_button);
  gtk_widget_class_bind_template_child (widget_class, TwInputPane, clear_button);
  gtk_widget_class_bind_template_child (widget_class, TwInputPane, settings);
  gtk_widget_class_bind_template_child (widget_class, TwInputPane, caption);
  gtk_widget_class_bind_template_child (widget_class, TwInputPane, adjustments);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwInputPane, workspace), on_changed);
}

static void
tw_input_pane_init (TwInputPane *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}
