/* The Attribution and Top Activations views. */
#include "ui/feature-maps/attribution-pane.h"

#include "ui/render/attribution-paint.h"
#include "ui/widgets/printable.h"
#include "ui/widgets/workspace-property.h"

struct _TwAttributionPane
{
  GtkWidget parent;

  TwWorkspace *workspace;
};

static void init_printable (TwPrintableInterface *iface);

G_DEFINE_FINAL_TYPE_WITH_CODE (TwAttributionPane, tw_attribution_pane, GTK_TYPE_WIDGET,
                               G_IMPLEMENT_INTERFACE (TW_TYPE_PRINTABLE, init_printable))

static TwRect
get_area (TwAttributionPane *self)
{
  const TwRect area = tw_widget_get_area (GTK_WIDGET (self));

  return (TwRect) { 16, 6, area.width - 32, area.height - 16 };
}

static const TwAnalysisJob *
get_analysis (const TwWorkspace *workspace)
{
  const TwAnalysisJob *const attribution_job =
      tw_feature_map_options_get_attribution_job (tw_workspace_get_feature_map_options (workspace));

  if (tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (workspace))
      != TW_FEATURE_MAP_MODE_ATTRIBUTION)
    return tw_feature_map_options_get_active_statistics (tw_workspace_get_feature_map_options (workspace));
  return attribution_job != NULL
                 && attribution_job->lowering == tw_editor_get_lowering (tw_workspace_get_editor (workspace))
             ? attribution_job
             : NULL;
}

int64_t
tw_attribution_pane_get_channel_index (const TwWorkspace *workspace, const TwAnalysisJob *analysis)
{
  return MIN (tw_feature_map_options_get_channel (tw_workspace_get_feature_map_options (workspace)),
              analysis->statistics->n_channels - 1);
}

static const TwChannelStatistics *
get_channel (const TwWorkspace *workspace)
{
  const TwAnalysisJob *const analysis = get_analysis (workspace);

  if (analysis == NULL || analysis->statistics == NULL || analysis->statistics->n_channels == 0)
    return NULL;
  return &analysis->statistics->channels[tw_attribution_pane_get_channel_index (workspace, analysis)];
}

/* Returns the rank of the top activation whose sample is being fed, or -1. */
static int
find_selected_rank (const TwWorkspace *workspace, const TwChannelStatistics *channel)
{
  for (int rank = 0;
       tw_input_sample_get_image_name (tw_workspace_get_input_sample (workspace)) == NULL && rank < channel->n_patches;
       rank++)
    if (channel->patches[rank].sample == tw_input_sample_get_index (tw_workspace_get_input_sample (workspace)))
      return rank;
  return -1;
}

/* Returns the reason why there is nothing to draw, or NULL. */
static const char *
get_placeholder_text (const TwWorkspace *workspace)
{
  const TwAnalysisJob *const analysis = get_analysis (workspace);

  if (tw_input_sample_get_feed (tw_workspace_get_input_sample (workspace)) == NULL)
    return _ ("This view is for networks that take an image.");
  if (tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (workspace))
          == TW_FEATURE_MAP_MODE_TOP_ACTIVATIONS
      && !tw_dataset_loader_has_dataset (tw_workspace_get_dataset_loader (workspace)))
    return _ ("This view needs a dataset. Press Data… to choose one.");
  if (tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (workspace))
          == TW_FEATURE_MAP_MODE_TOP_ACTIVATIONS
      && !tw_feature_map_options_can_compute_statistics (tw_workspace_get_feature_map_options (workspace)))
    return _ ("Select a layer to see what activates its channels.");
  if (analysis == NULL)
    return _ ("Running the network…");
  if (analysis->error != NULL)
    return analysis->error->message;
  if (analysis->statistics != NULL && (get_channel (workspace) == NULL || get_channel (workspace)->n_patches == 0))
    return _ ("This channel is dead: no sample makes it positive.");
  return NULL;
}

const TwAnalysisJob *
tw_attribution_pane_get_shown_analysis (const TwWorkspace *workspace)
{
  return tw_feature_map_options_get_mode (tw_workspace_get_feature_map_options (workspace)) != TW_FEATURE_MAP_MODE_MAPS
                 && get_placeholder_text (workspace) == NULL
             ? get_analysis (workspace)
             : NULL;
}

static void
draw_contents (GtkWidget *widget, const TwPainter *painter)
{
  const TwWorkspace *const workspace = TW_ATTRIBUTION_PANE (widget)->workspace;
  const TwRect area = get_area (TW_ATTRIBUTION_PANE (widget));
  const TwAnalysisJob *const analysis = get_analysis (workspace);
  const TwChannelStatistics *const channel = get_channel (workspace);
  const char *const placeholder = get_placeholder_text (workspace);

  if (placeholder != NULL)
    tw_paint_text (painter, placeholder, tw_rect_get_center (area).x, tw_rect_get_center (area).y - 10,
                   (TwTextStyle) { 14, painter->theme->dim_text, TW_ALIGN_CENTER, .width = area.width, .lines = 3 });
  else if (channel != NULL)
    tw_paint_top_patches (painter, area, channel, find_selected_rank (workspace, channel));
  else if (analysis != NULL)
    {
      g_autofree char *name = tw_document_get_class_name (tw_editor_get_document (tw_workspace_get_editor (workspace)),
                                                          analysis->attribution->class_index);

      tw_paint_attribution (painter, area, analysis->attribution, analysis->image, name);
    }
}

static void
tw_attribution_pane_snapshot (GtkWidget *widget, GtkSnapshot *snapshot)
{
  tw_widget_snapshot_with_painter (widget, snapshot, draw_contents);
}

TwRect
tw_attribution_pane_get_patch_rect (TwAttributionPane *self, int rank)
{
  return tw_top_patch_get_column_rect (get_area (self), rank);
}

/* Feeds the activation's sample and pins its element, so that its value can be explained. */
static void
select_top_activation (TwAttributionPane *self, const TwTopActivation *patch)
{
  const TwElementRef element = { get_analysis (self->workspace)->output, patch->index };

  tw_input_sample_show_sample (tw_workspace_get_input_sample (self->workspace), patch->sample);
  tw_view_state_pin_element (tw_workspace_get_view_state (self->workspace), element);
}

static void
on_released (TwAttributionPane *self, int n_press, double x, double y)
{
  const TwChannelStatistics *const channel = get_channel (self->workspace);

  gtk_widget_grab_focus (GTK_WIDGET (self));
  for (int rank = 0; channel != NULL && rank < channel->n_patches; rank++)
    if (tw_rect_contains (tw_attribution_pane_get_patch_rect (self, rank), (TwPoint) { x, y }))
      select_top_activation (self, &channel->patches[rank]);
}

static gboolean
on_key_pressed (TwAttributionPane *self, guint key, guint keycode, GdkModifierType modifiers)
{
  const TwChannelStatistics *const channel = get_channel (self->workspace);
  const int dx = (key == GDK_KEY_Right) - (key == GDK_KEY_Left);

  if (channel == NULL || channel->n_patches == 0 || dx == 0 || (modifiers & GDK_ALT_MASK))
    return FALSE;

  const int rank = find_selected_rank (self->workspace, channel) + dx;
  select_top_activation (self, &channel->patches[CLAMP (rank, 0, channel->n_patches - 1)]);
  return TRUE;
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  if (change != TW_CHANGE_ELEMENT)
    gtk_widget_queue_draw (widget);
}

static void
tw_attribution_pane_class_init (TwAttributionPaneClass *klass)
{
  GTK_WIDGET_CLASS (klass)->snapshot = tw_attribution_pane_snapshot;
  gtk_widget_class_set_css_name (GTK_WIDGET_CLASS (klass), "maps");
  gtk_widget_class_set_accessible_role (GTK_WIDGET_CLASS (klass), GTK_ACCESSIBLE_ROLE_GROUP);
  tw_widget_class_install_workspace_property (GTK_WIDGET_CLASS (klass), G_STRUCT_OFFSET (TwAttributionPane, workspace),
                                              on_changed);
}

static void
tw_attribution_pane_init (TwAttributionPane *self)
{
  GtkWidget *const widget = GTK_WIDGET (self);
  GtkEventController *key_controller = gtk_event_controller_key_new ();
  GtkGesture *click = gtk_gesture_click_new ();

  g_signal_connect_swapped (key_controller, "key-pressed", G_CALLBACK (on_key_pressed), self);
  g_signal_connect_swapped (click, "released", G_CALLBACK (on_released), self);
  gtk_widget_add_controller (widget, key_controller);
  gtk_widget_add_controller (widget, GTK_EVENT_CONTROLLER (click));
  gtk_widget_set_focusable (widget, TRUE);
  tw_widget_set_accessible_name (widget, _ ("Attribution and Top Activations"));
  tw_widget_subscribe_to_theme (widget);
}

static char *
describe_printable_subject (GtkWidget *widget)
{
  const TwFeatureMapOptions *const options =
      tw_workspace_get_feature_map_options (TW_ATTRIBUTION_PANE (widget)->workspace);

  if (tw_feature_map_options_get_mode (options) != TW_FEATURE_MAP_MODE_TOP_ACTIVATIONS)
    return NULL;
  return g_strdup_printf (_ ("map %lld"), (long long) tw_feature_map_options_get_channel (options));
}

static void
init_printable (TwPrintableInterface *iface)
{
  iface->describe_subject = describe_printable_subject;
}
