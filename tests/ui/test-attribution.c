/* Window tests of attribution, top activations and sorting channels by activity. */
#include "engine/io/file.h"
#include "engine/io/npy.h"
#include "tests/support/scratch.h"
#include "tests/ui/driver.h"
#include "ui/feature-maps/actions.h"
#include "ui/feature-maps/attribution-pane.h"
#include "ui/feature-maps/feature-map-page.h"

static void
test_attribution (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  const TwFeatureMapOptions *const feature_map_options = tw_workspace_get_feature_map_options (driver->workspace);

  click_widget ("Attribution");
  WAIT_FOR (tw_feature_map_options_get_attribution_job (feature_map_options) != NULL);
  g_assert_cmpint (tw_feature_map_options_get_attribution_job (feature_map_options)->attribution->class_index, ==, 7);
  g_assert_cmpstr (tw_feature_map_options_get_attribution_job (feature_map_options)->attribution->layer, ==, "relu2");

  tw_input_sample_show_sample (tw_workspace_get_input_sample (driver->workspace), 1);
  WAIT_FOR (tw_feature_map_options_get_attribution_job (feature_map_options)->image
            == tw_input_sample_get_feed (tw_workspace_get_input_sample (driver->workspace)));
  g_assert_cmpint (tw_feature_map_options_get_attribution_job (feature_map_options)->attribution->class_index, ==,
                   tw_samples_get_label (
                       &tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (driver->workspace))->test, 1));

  gtk_drop_down_set_selected (GTK_DROP_DOWN (find_widget ("The class to compute the attribution for")), 1 + 5);
  WAIT_FOR (tw_feature_map_options_get_attribution_job (feature_map_options)->attribution->class_index == 5
            && !tw_feature_map_options_is_analyzing (feature_map_options));
}

static void
test_top_activations (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  GtkWidget *const pane = find_widget_of_type (GTK_WIDGET (driver->window), TW_TYPE_FEATURE_MAP_PAGE);

  click_widget ("Top Activations");
  WAIT_FOR (tw_feature_map_options_get_active_statistics (tw_workspace_get_feature_map_options (driver->workspace))
                != NULL
            && find_widget ("In 1,000 samples") != NULL);
  wait_until_idle (driver);

  const TwTopActivation *const top_activations =
      tw_feature_map_options_get_active_statistics (tw_workspace_get_feature_map_options (driver->workspace))
          ->statistics->channels[0]
          .patches;
  TwAttributionPane *const view = TW_ATTRIBUTION_PANE (find_widget_of_type (pane, TW_TYPE_ATTRIBUTION_PANE));
  click_at (GTK_WIDGET (view), tw_rect_get_center (tw_attribution_pane_get_patch_rect (view, 0)));
  press_key ("Right");
  wait_until_idle (driver);
  g_assert_cmpint (tw_input_sample_get_index (tw_workspace_get_input_sample (driver->workspace)), ==,
                   top_activations[1].sample);
  g_assert_cmpfloat_with_epsilon (
      tw_tensor_get_real (get_node_value (driver, "conv1"),
                          tw_view_state_get_pinned_element (tw_workspace_get_view_state (driver->workspace)).index),
      top_activations[1].value, 1e-5);
}

static void
test_sorting (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  TwFeatureMapPane *const pane = tw_feature_map_page_get_pane (tw_feature_map_page_find (GTK_WINDOW (driver->window)));

  click_widget ("Sort by Activity");
  WAIT_FOR (tw_feature_map_options_get_active_statistics (tw_workspace_get_feature_map_options (driver->workspace))
            != NULL);
  wait_until_idle (driver);

  const TwChannelStatistics *const channels =
      tw_feature_map_options_get_active_statistics (tw_workspace_get_feature_map_options (driver->workspace))
          ->statistics->channels;
  for (int a = 0; a < 6; a++)
    for (int b = 0; b < 6; b++)
      g_assert_cmpint (tw_feature_map_pane_find_element (pane, a)
                           .x<tw_feature_map_pane_find_element (pane, b).x, ==, channels[a].mean_activation>
                               channels[b]
                           .mean_activation);
  click_at (GTK_WIDGET (pane), tw_rect_get_center (tw_feature_map_pane_find_element (pane, (14 * 28 + 14) * 6 + 4)));
  g_assert_cmpint (tw_view_state_get_pinned_element (tw_workspace_get_view_state (driver->workspace)).index % 6, ==, 4);
}

static GBytes *
save_and_read (Driver *driver, void (*save) (GtkWidget *window, const char *path), const char *name)
{
  g_clear_pointer (&driver->message, g_free);
  save (GTK_WIDGET (driver->window), get_temp_path (name));
  WAIT_FOR (driver->message != NULL);
  g_assert_true (g_str_has_prefix (driver->message, "Saved "));
  return tw_file_read (get_temp_path (name), NULL);
}

static TwTensor *
save_and_read_values (Driver *driver, void (*save) (GtkWidget *window, const char *path))
{
  g_autoptr (GBytes) bytes = save_and_read (driver, save, "values.npy");

  return tw_npy_parse (bytes, "values.npy", NULL);
}

static void
test_saving_attribution (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  const TwFeatureMapOptions *const feature_map_options = tw_workspace_get_feature_map_options (driver->workspace);
  g_autoptr (GBytes) maps_image = save_and_read (driver, tw_save_shown_feature_maps, "image.png");

  click_widget ("Attribution");
  WAIT_FOR (tw_feature_map_options_get_attribution_job (feature_map_options) != NULL
            && !tw_feature_map_options_is_analyzing (feature_map_options));
  g_assert_true (g_action_group_get_action_enabled (G_ACTION_GROUP (driver->window), "save-saliency"));

  g_autoptr (TwTensor) cam = save_and_read_values (driver, tw_save_shown_values);
  g_autoptr (TwTensor) saliency = save_and_read_values (driver, tw_save_shown_saliency);
  g_assert_true (
      tw_tensor_equal (cam, tw_feature_map_options_get_attribution_job (feature_map_options)->attribution->cam));
  g_assert_true (tw_tensor_equal (
      saliency, tw_feature_map_options_get_attribution_job (feature_map_options)->attribution->saliency));

  /* The class affects the attribution, but not the feature maps. */
  g_autoptr (GBytes) image = save_and_read (driver, tw_save_shown_feature_maps, "image.png");
  gtk_drop_down_set_selected (GTK_DROP_DOWN (find_widget ("The class to compute the attribution for")), 1 + 5);
  WAIT_FOR (tw_feature_map_options_get_attribution_job (feature_map_options)->attribution->class_index == 5
            && !tw_feature_map_options_is_analyzing (feature_map_options));

  g_autoptr (GBytes) other_class_image = save_and_read (driver, tw_save_shown_feature_maps, "image.png");
  g_assert_false (g_bytes_equal (image, maps_image));
  g_assert_false (g_bytes_equal (image, other_class_image));
}

static void
test_saving_top_activations (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");

  click_widget ("Top Activations");
  WAIT_FOR (tw_feature_map_options_get_active_statistics (tw_workspace_get_feature_map_options (driver->workspace))
                != NULL
            && !tw_feature_map_options_is_analyzing (tw_workspace_get_feature_map_options (driver->workspace)));

  g_autoptr (GBytes) image = save_and_read (driver, tw_save_shown_feature_maps, "image.png");
  tw_feature_map_options_set_channel (tw_workspace_get_feature_map_options (driver->workspace), 2);

  g_autoptr (GBytes) other_channel_image = save_and_read (driver, tw_save_shown_feature_maps, "image.png");
  g_autoptr (TwTensor) table = save_and_read_values (driver, tw_save_shown_values);
  const TwChannelStatistics *const channel =
      &tw_feature_map_options_get_active_statistics (tw_workspace_get_feature_map_options (driver->workspace))
           ->statistics->channels[2];
  g_assert_false (g_bytes_equal (image, other_channel_image));
  g_assert_true (tw_shape_equal (&table->shape, &TW_SHAPE (9, 6)));
  for (int64_t rank = 0; rank < 9; rank++)
    {
      const TwTopActivation *const top_activation = &channel->patches[rank];
      const double expected[] = { (double) top_activation->sample, top_activation->value,
                                  (double) top_activation->top,    (double) top_activation->left,
                                  (double) top_activation->rows,   (double) top_activation->columns };

      g_assert_cmpmem ((const double *) table->data + 6 * rank, sizeof expected, expected, sizeof expected);
    }
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/attribution/attribution", test_attribution);
  g_test_add_func ("/attribution/top-activations", test_top_activations);
  g_test_add_func ("/attribution/sorting", test_sorting);
  g_test_add_func ("/attribution/saving-attribution", test_saving_attribution);
  g_test_add_func ("/attribution/saving-top-activations", test_saving_top_activations);
  return g_test_run ();
}
