/* The Feature Maps tab. */
#include "ui/feature-maps/feature-map-page.h"

#include "ui/feature-maps/attribution-pane.h"
#include "ui/widgets/debug-menus.h"
#include "ui/widgets/workspace-property.h"
#include "ui/widgets/workspace-window.h"

#define PAGE_KEY "tw-maps-page"

struct _TwFeatureMapPage
{
  GtkBox parent;

  TwWorkspace *workspace;
  TwShape shape; /* the shape that the slice was entered for */
  bool is_updating;

  GtkStack *tools, *views;
  TwFeatureMapPane *pane;
  GtkEditable *slice;
  GtkDropDown *class_drop_down;
  GtkStringList *classes;
  GtkSpinButton *channel;
  GtkLabel *status_text;
  GtkMenuButton *override_button, *values_button;
};

G_DEFINE_FINAL_TYPE (TwFeatureMapPage, tw_feature_map_page, GTK_TYPE_BOX)

static void
on_slice_changed (TwFeatureMapPage *self)
{
  if (self->is_updating)
    return;

  tw_feature_map_options_set_slice (tw_workspace_get_feature_map_options (self->workspace),
                                    gtk_editable_get_text (self->slice));
}

static void
on_class_selected (TwFeatureMapPage *self)
{
  if (self->is_updating)
    return;
  tw_feature_map_options_set_class_index (tw_workspace_get_feature_map_options (self->workspace),
                                          (int64_t) gtk_drop_down_get_selected (self->class_drop_down) - 1);
}

static void
on_channel_changed (TwFeatureMapPage *self)
{
  if (self->is_updating)
    return;
  tw_feature_map_options_set_channel (tw_workspace_get_feature_map_options (self->workspace),
                                      gtk_spin_button_get_value_as_int (self->channel));
}

/* The first row selects the predicted class. */
static void
update_class_list (TwFeatureMapPage *self)
{
  const int64_t class_count =
      MIN (tw_editor_get_lowering (tw_workspace_get_editor (self->workspace))->signature.class_count, G_MAXINT16);
  g_autoptr (GPtrArray) names = g_ptr_array_new_null_terminated (1, g_free, TRUE);
  TwFeatureMapOptions *const feature_map_options = tw_workspace_get_feature_map_options (self->workspace);

  g_ptr_array_add (names, g_strdup (_ ("Predicted Class")));
  for (int64_t i = 0; i < class_count; i++)
    g_ptr_array_add (
        names, tw_document_get_class_name (tw_editor_get_document (tw_workspace_get_editor (self->workspace)), i));
  gtk_string_list_splice (self->classes, 0, g_list_model_get_n_items (G_LIST_MODEL (self->classes)),
                          (const char *const *) names->pdata);
  if (tw_feature_map_options_get_class_index (feature_map_options) >= class_count)
    tw_feature_map_options_reset_class_index (feature_map_options);
  gtk_drop_down_set_selected (self->class_drop_down,
                              (guint) (tw_feature_map_options_get_class_index (feature_map_options) + 1));
}

/* The slice is preserved from a convolution to its ReLU, but cleared for a tensor of another shape, where it would
 * mislead. */
static void
sync_with_active_node (TwFeatureMapPage *self, TwChange change)
{
  const TwViewState *const view = tw_workspace_get_view_state (self->workspace);
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (view);
  const bool has_tensor =
      diagram_node != NULL && diagram_node->output.node != NULL && diagram_node->output.index != TW_EFFECT;
  const TwShape shape = has_tensor ? tw_output_get_info (diagram_node->output)->shape : TW_SHAPE_UNKNOWN;
  const int64_t channels =
      has_tensor && diagram_node->shape.rank > 0 ? MAX (tw_shape_dim (&diagram_node->shape, -1), 1) : 1;
  TwFeatureMapOptions *const feature_map_options = tw_workspace_get_feature_map_options (self->workspace);

  if ((change & TW_CHANGE_ELEMENT) && has_tensor
      && tw_output_equal (tw_view_state_get_pinned_element (view).output, diagram_node->output)
      && !gtk_widget_get_mapped (GTK_WIDGET (self->channel)))
    tw_feature_map_options_adjust_channel (feature_map_options,
                                           tw_view_state_get_pinned_element (view).index % channels);
  tw_feature_map_options_adjust_channel (feature_map_options,
                                         MIN (tw_feature_map_options_get_channel (feature_map_options), channels - 1));
  gtk_spin_button_set_range (self->channel, 0, (double) channels - 1);
  gtk_spin_button_set_value (self->channel, (double) tw_feature_map_options_get_channel (feature_map_options));
  if (tw_shape_equal (&shape, &self->shape))
    return;
  self->shape = shape;
  tw_feature_map_options_reset_slice (feature_map_options);
  gtk_editable_set_text (self->slice, "");
}

static char *
format_status (const TwWorkspace *workspace)
{
  const TwAnalysisJob *const analysis =
      tw_feature_map_options_get_active_statistics (tw_workspace_get_feature_map_options (workspace));

  if (tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (workspace)) != TW_FEATURE_MAP_MODE_MAPS
      && tw_debugger_get_config (tw_workspace_get_debugger (workspace))->overrides->len > 0)
    return g_strdup (_ ("Without the overrides"));
  if (tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (workspace)) == TW_FEATURE_MAP_MODE_MAPS
      && !tw_feature_map_options_sorts_by_statistics (tw_workspace_get_feature_map_options (workspace)))
    return g_strdup ("");
  if (tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (workspace)) == TW_FEATURE_MAP_MODE_MAPS
      && analysis == NULL)
    return g_strdup (_ ("Scanning the dataset…"));
  if (tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (workspace))
          == TW_FEATURE_MAP_MODE_ATTRIBUTION
      || analysis == NULL || analysis->statistics == NULL)
    return g_strdup ("");
  return g_strdup_printf (
      g_dngettext (GETTEXT_PACKAGE, "In %s sample", "In %s samples", analysis->statistics->n_samples),
      tw_format_count (analysis->statistics->n_samples).text);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  static const char *const names[] = { "maps", "evidence", "patches" };
  TwFeatureMapPage *const self = TW_FEATURE_MAP_PAGE (widget);
  const TwFeatureMapMode mode =
      tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (self->workspace));
  g_autofree char *status_text = format_status (self->workspace);

  self->is_updating = true;
  if (change & TW_CHANGE_OPENED)
    tw_feature_map_options_reset_class_index (tw_workspace_get_feature_map_options (self->workspace));
  if (change & (TW_CHANGE_DOCUMENT | TW_CHANGE_VIEW_STATE))
    update_class_list (self);
  sync_with_active_node (self, change);
  if (change & TW_CHANGE_VIEW_STATE)
    gtk_editable_set_text (self->slice,
                           tw_feature_map_options_get_slice (tw_workspace_get_feature_map_options (self->workspace)));
  self->is_updating = false;

  /* A mode selected from the menu also brings the pane to the front. */
  if (g_strcmp0 (gtk_stack_get_visible_child_name (self->tools), names[mode]) != 0)
    tw_workspace_window_show_pane (GTK_WINDOW (gtk_widget_get_root (widget)), "maps");
  gtk_stack_set_visible_child_name (self->tools, names[mode]);
  gtk_stack_set_visible_child_name (self->views, mode == TW_FEATURE_MAP_MODE_MAPS ? "maps" : "study");
  gtk_label_set_text (self->status_text, status_text);
  if (gtk_widget_get_mapped (widget) && change != TW_CHANGE_ELEMENT)
    tw_feature_map_options_update_analysis (tw_workspace_get_feature_map_options (self->workspace));
}

static void
tw_feature_map_page_map (GtkWidget *widget)
{
  GTK_WIDGET_CLASS (tw_feature_map_page_parent_class)->map (widget);
  if (TW_FEATURE_MAP_PAGE (widget)->workspace != NULL)
    tw_feature_map_options_update_analysis (
        tw_workspace_get_feature_map_options (TW_FEATURE_MAP_PAGE (widget)->workspace));
}

static void
tw_feature_map_page_root (GtkWidget *widget)
{
  GTK_WIDGET_CLASS (tw_feature_map_page_parent_class)->root (widget);
  g_object_set_data (G_OBJECT (gtk_widget_get_root (widget)), PAGE_KEY, widget);
}

TwFeatureMapPage *
tw_feature_map_page_find (GtkWindow *window)
{
  return g_object_get_data (G_OBJECT (window), PAGE_KEY);
}

TwFeatureMapPane *
tw_feature_map_page_get_pane (TwFeatureMapPage *self)
{
  return self->pane;
}

void
tw_feature_map_page_focus_slice (TwFeatureMapPage *self)
{
  gtk_widget_grab_focus (GTK_WIDGET (self->slice));
}

static void
tw_feature_map_page_class_init (TwFeatureMapPageClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  widget_class->map = tw_feature_map_page_map;
  widget_class->root = tw_feature_map_page_root;
  g_type_ensure (TW_TYPE_FEATURE_MAP_PANE);
  g_type_ensure (TW_TYPE_ATTRIBUTION_PANE);
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("feature-maps/feature-map-page.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwFeatureMapPage, tools);
  gtk_widget_class_bind_template_child (widget_class, TwFeatureMapPage, views);
  gtk_widget_class_bind_template_child (widget_class, TwFeatureMapPage, pane);
  gtk_widget_class_bind_template_child (widget_class, TwFeatureMapPage, slice);
  gtk_widget_class_bind_template_child (widget_class, TwFeatureMapPage, class_drop_down);
  gtk_widget_class_bind_template_child (widget_class, TwFeatureMapPage, classes);
  gtk_widget_class_bind_template_child (widget_class, TwFeatureMapPage, channel);
  gtk_widget_class_bind_template_child (widget_class, TwFeatureMapPage, status_text);
  gtk_widget_class_bind_template_child (widget_class, TwFeatureMapPage, override_button);
  gtk_widget_class_bind_template_child (widget_class, TwFeatureMapPage, values_button);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwFeatureMapPage, workspace), on_changed);
}

static void
tw_feature_map_page_init (TwFeatureMapPage *self)
{
  g_autoptr (GMenuModel) override_menu = tw_debug_load_menu ("what_if");
  g_autoptr (GMenuModel) values = tw_debug_load_menu ("values");
  g_autoptr (GtkExpression) name = gtk_property_expression_new (GTK_TYPE_STRING_OBJECT, NULL, "string");

  gtk_widget_init_template (GTK_WIDGET (self));
  gtk_menu_button_set_menu_model (self->override_button, override_menu);
  gtk_menu_button_set_menu_model (self->values_button, values);
  gtk_drop_down_set_expression (self->class_drop_down, name);
  g_signal_connect_swapped (self->slice, "changed", G_CALLBACK (on_slice_changed), self);
  g_signal_connect_swapped (self->slice, "activate", G_CALLBACK (gtk_widget_grab_focus), self->pane);
  g_signal_connect_object (self->class_drop_down, "notify::selected", G_CALLBACK (on_class_selected), self,
                           G_CONNECT_SWAPPED);
  g_signal_connect_swapped (self->channel, "value-changed", G_CALLBACK (on_channel_changed), self);
}
