/* The most probable classes, and the selection of the model's output. */
#include "ui/properties/prediction-pane.h"

#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/prediction.h"
#include "ui/render/node-preview.h"
#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-property.h"

constexpr int ROW_COUNT = 5;

typedef struct
{
  GtkWidget *box;
  GtkLabel *name, *probability;
  GtkProgressBar *bar;
} ClassRow;

struct _TwPredictionPane
{
  GtkBox parent;

  TwWorkspace *workspace;
  GtkBox *classes;
  GtkLabel *caption;
  GtkMenuButton *output_button;
  ClassRow rows[ROW_COUNT];
  GSimpleActionGroup *actions; /* "output" and "output-kind", whose state is the setting's value or "" */
};

G_DEFINE_FINAL_TYPE (TwPredictionPane, tw_prediction_pane, GTK_TYPE_BOX)

static bool
should_show_pane (const TwLowering *lowering)
{
  const TwSignature *const signature = &lowering->signature;

  return signature->input.node != NULL
         && (signature->class_count > TW_MAX_BARS || tw_signature_is_binary (signature) || signature->error != NULL
             || json_object_get (lowering->document->settings, TW_SIGNATURE_KEY) != NULL
             || (signature->output.node != NULL && tw_document_is_import (lowering->document)));
}

/* NULL until the output has been computed for one sample. */
static GArray *
list_predictions (const TwWorkspace *workspace)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace));
  const TwSignature *const signature = snapshot != NULL ? &snapshot->lowering->signature : NULL;
  const TwTensor *const output =
      signature != NULL && signature->class_count > 0 ? tw_snapshot_get_value (snapshot, signature->output) : NULL;

  if (output == NULL || tw_prediction_count_samples (signature, output) != 1
      || (snapshot->debug_state != NULL && snapshot->debug_state->debug_config->display_mode == TW_SHOW_DIFFERENCE))
    return NULL;
  return tw_prediction_list_top (signature, output, 0, ROW_COUNT);
}

/* Rows without a value stay, empty, so that the panes below do not move while stepping. */
static void
update_rows (TwPredictionPane *self)
{
  const int64_t class_count = tw_editor_get_lowering (tw_workspace_get_editor (self->workspace))->signature.class_count;
  g_autoptr (GArray) predictions = list_predictions (self->workspace);

  gtk_widget_set_visible (GTK_WIDGET (self->classes), class_count > 0);
  for (int i = 0; i < ROW_COUNT; i++)
    {
      const ClassRow *const row = &self->rows[i];
      const TwPrediction *const prediction =
          predictions != NULL && i < (int) predictions->len ? &g_array_index (predictions, TwPrediction, i) : NULL;
      g_autofree char *name =
          prediction != NULL
              ? tw_document_get_class_name (tw_editor_get_document (tw_workspace_get_editor (self->workspace)),
                                            prediction->index)
              : NULL;
      g_autofree char *percentage =
          prediction != NULL ? g_strdup_printf ("%.1f%%", 100 * prediction->probability) : NULL;

      gtk_widget_set_visible (row->box, i < class_count);
      gtk_widget_set_tooltip_text (row->box, name);
      gtk_label_set_text (row->name, name != NULL ? name : "—");
      gtk_label_set_text (row->probability, percentage != NULL ? percentage : "");
      gtk_progress_bar_set_fraction (row->bar,
                                     prediction != NULL && prediction->probability > 0 ? prediction->probability : 0);
    }
}

static void
update_caption (TwPredictionPane *self)
{
  const TwSignature *const signature = &tw_editor_get_lowering (tw_workspace_get_editor (self->workspace))->signature;
  const json_t *const setting =
      json_object_get (tw_editor_get_document (tw_workspace_get_editor (self->workspace))->settings, "preprocessing");
  TwPreprocessing preprocessing;
  g_autofree char *description =
      signature->input_kind == TW_INPUT_IMAGE && tw_preprocessing_from_json (setting, &preprocessing, NULL)
          ? tw_preprocessing_describe (&preprocessing)
          : NULL;
  g_autofree char *caption =
      g_strconcat (signature->class_count == 0 ? _ ("The output holds no class scores.") : "", " ", description, NULL);

  gtk_label_set_text (self->caption, signature->error != NULL ? signature->error->message : g_strstrip (caption));
  gtk_widget_set_css_classes (GTK_WIDGET (self->caption),
                              (const char *[]) { "caption", signature->error != NULL ? "error" : "dim-label", NULL });
}

static void
append_choice (GMenu *section, const char *label, const char *action, const char *value)
{
  g_autoptr (GString) escaped = g_string_new (label);

  g_string_replace (escaped, "_", "__", 0); /* a single one marks a mnemonic */

  g_autoptr (GMenuItem) item = g_menu_item_new (escaped->str, NULL);
  g_menu_item_set_action_and_target (item, action, "s", value);
  g_menu_append_item (section, item);
}

static void
build_menu (GtkMenuButton *button, gpointer data)
{
  static constexpr guint MAX_LISTED_OUTPUTS = 20;
  const TwPredictionPane *const self = data;
  g_autoptr (GPtrArray) candidates =
      tw_signature_list_output_candidates (tw_editor_get_lowering (tw_workspace_get_editor (self->workspace)));
  g_autoptr (GMenu) menu = g_menu_new ();
  g_autoptr (GMenu) outputs = g_menu_new ();
  g_autoptr (GMenu) kinds = g_menu_new ();

  append_choice (outputs, _ ("Automatic"), "signature.output", "");
  for (guint i = 0; i < MIN (candidates->len, MAX_LISTED_OUTPUTS); i++)
    {
      const char *const name = tw_item_get_value_name (((const TwLoweredItem *) candidates->pdata[i])->item);

      append_choice (outputs, name, "signature.output", name);
    }
  append_choice (kinds, _ ("Automatic"), "signature.output-kind", "");
  append_choice (kinds, _ ("Logits"), "signature.output-kind", tw_output_kind_names[TW_OUTPUT_LOGITS]);
  append_choice (kinds, _ ("Probabilities"), "signature.output-kind", tw_output_kind_names[TW_OUTPUT_PROBABILITIES]);
  append_choice (kinds, _ ("Not Class Scores"), "signature.output-kind", tw_output_kind_names[TW_OUTPUT_VALUES]);
  g_menu_append_section (menu, _ ("Output Tensor"), G_MENU_MODEL (outputs));
  g_menu_append_section (menu, _ ("Output Kind"), G_MENU_MODEL (kinds));
  gtk_menu_button_set_menu_model (button, G_MENU_MODEL (menu));
}

static const char *
get_setting_key (GAction *action)
{
  return g_str_equal (g_action_get_name (action), "output") ? "output" : "output_kind";
}

static void
on_choice_changed (GSimpleAction *action, GVariant *state, gpointer data)
{
  const TwPredictionPane *const self = data;
  const char *const value = g_variant_get_string (state, NULL);
  g_autoptr (GVariant) previous = g_action_get_state (G_ACTION (action));

  if (!g_variant_equal (state, previous))
    tw_editor_apply_edit (tw_workspace_get_editor (self->workspace), _ ("Change Model Output"), NULL,
                          tw_edit_set_signature (tw_editor_get_document (tw_workspace_get_editor (self->workspace)),
                                                 get_setting_key (G_ACTION (action)), value[0] != '\0' ? value : NULL),
                          NULL);
}

static const GActionEntry action_entries[] = {
  { "output", NULL, "s", "''", on_choice_changed },
  { "output-kind", NULL, "s", "''", on_choice_changed },
};

static void
update_actions (TwPredictionPane *self)
{
  const json_t *const setting =
      json_object_get (tw_editor_get_document (tw_workspace_get_editor (self->workspace))->settings, TW_SIGNATURE_KEY);

  for (size_t i = 0; i < G_N_ELEMENTS (action_entries); i++)
    {
      GAction *const action = g_action_map_lookup_action (G_ACTION_MAP (self->actions), action_entries[i].name);
      const char *const value = json_string_value (json_object_get (setting, get_setting_key (action)));

      g_simple_action_set_state (G_SIMPLE_ACTION (action), g_variant_new_string (value != NULL ? value : ""));
    }
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwPredictionPane *const self = TW_PREDICTION_PANE (widget);

  if (change & (TW_CHANGE_DOCUMENT | TW_CHANGE_GRAPH))
    {
      gtk_widget_set_visible (widget,
                              should_show_pane (tw_editor_get_lowering (tw_workspace_get_editor (self->workspace))));
      update_caption (self);
      update_actions (self);
    }
  if ((change & (TW_CHANGE_DOCUMENT | TW_CHANGE_GRAPH | TW_CHANGE_VALUES)) && gtk_widget_get_visible (widget))
    update_rows (self);
}

static ClassRow
create_row (void)
{
  const ClassRow row = {
    gtk_grid_new (),
    g_object_new (GTK_TYPE_LABEL, "xalign", 0.0F, "hexpand", TRUE, "ellipsize", PANGO_ELLIPSIZE_END, "max-width-chars",
                  1, NULL),
    g_object_new (GTK_TYPE_LABEL, "margin-start", 6, "css-classes", (const char *[]) { "numeric", NULL }, NULL),
    GTK_PROGRESS_BAR (gtk_progress_bar_new ()),
  };

  gtk_grid_attach (GTK_GRID (row.box), GTK_WIDGET (row.name), 0, 0, 1, 1);
  gtk_grid_attach (GTK_GRID (row.box), GTK_WIDGET (row.probability), 1, 0, 1, 1);
  gtk_grid_attach (GTK_GRID (row.box), GTK_WIDGET (row.bar), 0, 1, 2, 1);
  return row;
}

static void
tw_prediction_pane_finalize (GObject *object)
{
  g_object_unref (TW_PREDICTION_PANE (object)->actions);
  G_OBJECT_CLASS (tw_prediction_pane_parent_class)->finalize (object);
}

static void
tw_prediction_pane_class_init (TwPredictionPaneClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = tw_prediction_pane_finalize;
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("properties/prediction-pane.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwPredictionPane, classes);
  gtk_widget_class_bind_template_child (widget_class, TwPredictionPane, caption);
  gtk_widget_class_bind_template_child (widget_class, TwPredictionPane, output_button);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwPredictionPane, workspace), on_changed);
}

static void
tw_prediction_pane_init (TwPredictionPane *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
  for (int i = 0; i < ROW_COUNT; i++)
    {
      self->rows[i] = create_row ();
      gtk_box_append (self->classes, self->rows[i].box);
    }
  self->actions = g_simple_action_group_new ();
  g_action_map_add_action_entries (G_ACTION_MAP (self->actions), action_entries, G_N_ELEMENTS (action_entries), self);
  gtk_widget_insert_action_group (GTK_WIDGET (self), "signature", G_ACTION_GROUP (self->actions));
  gtk_menu_button_set_create_popup_func (self->output_button, build_menu, self, NULL);
}
