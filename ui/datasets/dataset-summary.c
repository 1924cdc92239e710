/* Summary of the current dataset. */
#include "ui/datasets/dataset-summary.h"

#include "engine/datasets/class-mapping.h"
#include "engine/training/hyperparameters.h"
#include "ui/datasets/class-row.h"
#include "ui/widgets/workspace-property.h"

constexpr int MAX_LISTED_ROWS = 100;
/* The default shift is the input width divided by this: 2 pixels for MNIST. */
constexpr int SHIFT_DIVISOR = 14;

struct _TwDatasetSummary
{
  GtkBox parent;

  TwWorkspace *workspace;
  GtkLabel *title, *details, *warning_label, *mismatch_label, *more_classes;
  GtkWidget *mismatch_box, *augmentation, *class_order, *class_section;
  GtkListBox *classes, *skipped, *mappings;
  GtkExpander *skipped_expander;
  AdwActionRow *shift_row;
  GtkSwitch *shift, *flip;
  bool has_dataset; /* at the last update */
};

G_DEFINE_FINAL_TYPE (TwDatasetSummary, tw_dataset_summary, GTK_TYPE_BOX)

static void
clear_list_box (GtkListBox *list)
{
  GtkListBoxRow *row = NULL;

  while ((row = gtk_list_box_get_row_at_index (list, 0)) != NULL)
    gtk_list_box_remove (list, GTK_WIDGET (row));
}

static char *
describe_samples (const TwDataset *dataset)
{
  const TwNumberText count =
      tw_format_count (dataset->train.count + (dataset->has_test_split ? dataset->test.count : 0));
  const TwShapeText shape = tw_shape_format_label (&dataset->shape, 0);

  if (tw_dataset_is_table (dataset))
    return g_strdup_printf (_ ("Rows: %s · Features: %s · Classes: %d"), count.text,
                            tw_format_count (dataset->shape.dims[1]).text, dataset->class_count);
  return g_strdup_printf (dataset->train.variable_size_images != NULL
                              ? _ ("Images: %s · Typical size: %s · Classes: %d")
                              : _ ("Images: %s · Size: %s · Classes: %d"),
                          count.text, shape.text, dataset->class_count);
}

static void
show_skipped (TwDatasetSummary *self, const GArray *skipped)
{
  g_autofree char *label =
      skipped->len > MAX_LISTED_ROWS
          ? g_strdup_printf (_ ("Skipped: %u, of which these are the first %d"), skipped->len, MAX_LISTED_ROWS)
          : g_strdup_printf (_ ("Skipped: %u"), skipped->len);

  clear_list_box (self->skipped);
  for (guint i = 0; i < MIN (skipped->len, MAX_LISTED_ROWS); i++)
    {
      AdwActionRow *row = g_object_new (ADW_TYPE_ACTION_ROW, "use-markup", FALSE, NULL);

      adw_preferences_row_set_title (ADW_PREFERENCES_ROW (row), g_array_index (skipped, TwSkippedEntry, i).name);
      adw_action_row_set_subtitle (row, g_array_index (skipped, TwSkippedEntry, i).reason);
      gtk_list_box_append (self->skipped, GTK_WIDGET (row));
    }
  gtk_expander_set_label (self->skipped_expander, label);
  gtk_expander_set_expanded (self->skipped_expander, skipped->len <= 2);
  gtk_widget_set_visible (GTK_WIDGET (self->skipped_expander), skipped->len > 0);
}

static void
show_dataset (TwDatasetSummary *self, const TwDataset *dataset)
{
  g_autofree char *details = describe_samples (dataset);
  g_autofree char *truncation_text = g_strdup_printf (_ ("Only the first %d classes are listed."), MAX_LISTED_ROWS);
  g_autoptr (GString) warnings = g_string_new (dataset->warning);

  if (dataset->label_column != NULL)
    {
      g_string_append (warnings, warnings->len > 0 ? "\n" : "");
      g_string_append_printf (warnings, _ ("Label column: “%s”"), dataset->label_column);
    }
  if (!dataset->has_test_split)
    g_string_append_printf (warnings, "%s%s", warnings->len > 0 ? "\n" : "",
                            _ ("There is no test set, so training holds out about a fifth of the samples."));
  gtk_label_set_text (self->title, dataset->title);
  gtk_label_set_text (self->details, details);
  gtk_label_set_text (self->warning_label, warnings->str);
  gtk_widget_set_visible (GTK_WIDGET (self->warning_label), warnings->len > 0);
  gtk_widget_set_visible (self->augmentation, !tw_dataset_is_table (dataset));
  gtk_label_set_text (self->more_classes, truncation_text);
  gtk_widget_set_visible (GTK_WIDGET (self->more_classes), dataset->class_count > MAX_LISTED_ROWS);
  clear_list_box (self->classes);
  tw_class_rows_append (self->classes, self->workspace, MAX_LISTED_ROWS);
  show_skipped (self, dataset->skipped);
}

static void
show_no_dataset (TwDatasetSummary *self)
{
  gtk_label_set_text (self->title, _ ("No Data"));
  gtk_label_set_text (
      self->details, _ ("This network’s input does not match the bundled digits. Choose a dataset, or drop one here."));
  gtk_widget_set_visible (GTK_WIDGET (self->warning_label), false);
  gtk_widget_set_visible (GTK_WIDGET (self->skipped_expander), false);
  gtk_widget_set_visible (self->augmentation, false);
}

static void
show_class_order (TwDatasetSummary *self)
{
  static const char *const kind_descriptions[] = {
    [TW_MAPPING_BY_NAME] = N_ ("By name"),
    [TW_MAPPING_BY_INDEX] = N_ ("Each label is its output’s index"),
    [TW_MAPPING_FROM_ONE] = N_ ("Labels count from 1"),
    [TW_MAPPING_NUMERIC_ORDER] = N_ ("Sorted as numbers"),
    [TW_MAPPING_STRING_ORDER] = N_ ("Sorted as strings, as in torchvision and Keras"),
  };
  g_autoptr (GPtrArray) mappings =
      tw_dataset_loader_list_class_mappings (tw_workspace_get_dataset_loader (self->workspace));
  const bool is_ambiguous =
      mappings->len > 1 && !tw_calibrator_is_running (tw_workspace_get_calibrator (self->workspace));

  gtk_widget_set_visible (self->class_order, is_ambiguous);
  if (!is_ambiguous)
    return;
  clear_list_box (self->mappings);
  for (guint i = 0; i < mappings->len; i++)
    {
      const TwClassMapping *const mapping = mappings->pdata[i];
      g_autofree char *labels = tw_class_mapping_describe (mapping);
      AdwActionRow *row = g_object_new (ADW_TYPE_ACTION_ROW, "use-markup", FALSE, "activatable", TRUE, NULL);

      adw_preferences_row_set_title (ADW_PREFERENCES_ROW (row), labels);
      adw_action_row_set_subtitle (row, _ (kind_descriptions[mapping->kind]));
      adw_action_row_add_suffix (row, gtk_image_new_from_icon_name ("go-next-symbolic"));
      gtk_list_box_append (self->mappings, GTK_WIDGET (row));
    }
}

static void
on_mapping_activated (TwDatasetSummary *self, GtkListBoxRow *row)
{
  tw_dataset_loader_choose_class_mapping (tw_workspace_get_dataset_loader (self->workspace),
                                          (guint) gtk_list_box_row_get_index (row));
}

static TwAugmentation
get_augmentation (const TwDatasetSummary *self)
{
  const json_t *const json =
      json_object_get (tw_editor_get_document (tw_workspace_get_editor (self->workspace))->settings, "training");
  TwTrainingSettings settings;

  return tw_training_settings_from_json (json, &settings, NULL) ? settings.augmentation : (TwAugmentation) {};
}

/* Returns the document's shift, or else the default that the switch would set. */
static int
get_shift (const TwDatasetSummary *self)
{
  const TwShape *const input = tw_input_sample_get_shape (tw_workspace_get_input_sample (self->workspace));
  const int shift = get_augmentation (self).shift;

  return shift > 0 ? shift : (int) CLAMP (input->rank == 4 ? input->dims[2] / SHIFT_DIVISOR : 2, 1, TW_MAX_SHIFT);
}

static void
show_document (TwDatasetSummary *self)
{
  const TwAugmentation augmentation = get_augmentation (self);
  const int shift = get_shift (self);
  g_autofree char *mismatch =
      self->has_dataset ? tw_dataset_loader_describe_mismatch (tw_workspace_get_dataset_loader (self->workspace))
                        : NULL;
  g_autofree char *subtitle =
      g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "By up to %d pixel", "By up to %d pixels", shift), shift);

  gtk_label_set_text (self->mismatch_label, mismatch != NULL ? mismatch : "");
  gtk_widget_set_visible (self->mismatch_box, mismatch != NULL);
  adw_action_row_set_subtitle (self->shift_row, subtitle);
  gtk_switch_set_active (self->shift, augmentation.shift > 0);
  gtk_switch_set_active (self->flip, augmentation.flip);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwDatasetSummary *const self = TW_DATASET_SUMMARY (widget);

  if (!(change & (TW_CHANGE_DATA | TW_CHANGE_DATA_TASK | TW_CHANGE_DOCUMENT)))
    return;

  const bool has_dataset = tw_dataset_loader_has_dataset (tw_workspace_get_dataset_loader (self->workspace));
  if (!has_dataset)
    show_no_dataset (self);
  else if ((change & TW_CHANGE_DATA) || !self->has_dataset)
    show_dataset (self, tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (self->workspace)));
  self->has_dataset = has_dataset;
  gtk_widget_set_visible (self->class_section, has_dataset);
  show_document (self);
  show_class_order (self);
}

/* Takes ownership of value. */
static void
set_training_setting (TwDatasetSummary *self, const char *label, const char *key, json_t *value)
{
  json_t *const before =
      json_object_get (tw_editor_get_document (tw_workspace_get_editor (self->workspace))->settings, "training");
  json_t *training = json_is_object (before) ? json_copy (before) : json_object ();

  json_object_set_new (training, key, value);
  tw_editor_set_setting (tw_workspace_get_editor (self->workspace), label, NULL, "training", training);
}

static void
on_shift_toggled (TwDatasetSummary *self)
{
  const bool is_on = gtk_switch_get_active (self->shift);

  if (is_on != (get_augmentation (self).shift > 0))
    set_training_setting (self, _ ("Shift"), "shift", json_integer (is_on ? get_shift (self) : 0));
}

static void
on_flip_toggled (TwDatasetSummary *self)
{
  const bool is_on = gtk_switch_get_active (self->flip);

  if (is_on != get_augmentation (self).flip)
    set_training_setting (self, _ ("Flip"), "flip", json_boolean (is_on));
}

static void
on_create_matching_network (TwDatasetSummary *self)
{
  GtkWindow *const window = GTK_WINDOW (gtk_widget_get_root (GTK_WIDGET (self)));
  const TwDocument *const before = tw_editor_get_document (tw_workspace_get_editor (self->workspace));

  tw_dataset_loader_create_matching_network (tw_workspace_get_dataset_loader (self->workspace));
  gtk_widget_activate_action (GTK_WIDGET (gtk_window_get_transient_for (window)), "win.fit", NULL);
  gtk_window_close (window); /* it would cover the new network and any message */
  if (tw_editor_get_document (tw_workspace_get_editor (self->workspace)) != before)
    tw_workspace_show_message (self->workspace, _ ("This network is untrained. Press Train."));
}

static void
tw_dataset_summary_class_init (TwDatasetSummaryClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("datasets/dataset-summary.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, title);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, details);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, warning_label);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, mismatch_box);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, mismatch_label);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, augmentation);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, shift_row);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, shift);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, flip);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, skipped_expander);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, skipped);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, classes);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, more_classes);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, class_order);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, class_section);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetSummary, mappings);
  gtk_widget_class_bind_template_callback (widget_class, on_mapping_activated);
  gtk_widget_class_bind_template_callback (widget_class, on_shift_toggled);
  gtk_widget_class_bind_template_callback (widget_class, on_flip_toggled);
  gtk_widget_class_bind_template_callback (widget_class, on_create_matching_network);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwDatasetSummary, workspace), on_changed);
}

static void
tw_dataset_summary_init (TwDatasetSummary *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}
