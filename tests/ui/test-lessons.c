/* Window tests that play the bundled lessons and verify their captions in every language. */
#include "engine/io/file.h"
#include "tests/support/scratch.h"
#include "tests/ui/captions.h"
#include "tests/ui/driver.h"
#include "ui/explanation/explanation-view.h"
#include "ui/lessons/pane-capture.h"
#include "ui/lessons/pdf-export.h"
#include "ui/model/mo-reader.h"
#include "ui/render/diagram-paint.h"

#include <libintl.h>

constexpr int PRESENTED_LINES = 3;

static json_t *
read_caption_queries (void)
{
  g_autoptr (GBytes) bytes = tw_file_read (g_test_get_filename (G_TEST_DIST, "data", "lesson-facts.json", NULL), NULL);

  return tw_json_parse (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), NULL);
}

static bool
is_scene_loaded (const TwWorkspace *workspace, int index)
{
  return tw_lesson_player_get_scene_index (tw_workspace_get_lesson_player (workspace)) == index
         && !tw_lesson_player_is_restoring (tw_workspace_get_lesson_player (workspace))
         && tw_session_proxy_is_settled (tw_workspace_get_session_proxy (workspace));
}

static int64_t
get_training_step (const TwWorkspace *workspace)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace));

  return snapshot != NULL ? snapshot->training.step : -1;
}

/* A scene that trains has no overall timeout, as long as the training step advances. */
static void
wait_for_scene (const Driver *driver, int index)
{
  while (!is_scene_loaded (driver->workspace, index))
    {
      const int64_t step = get_training_step (driver->workspace);

      WAIT_FOR (is_scene_loaded (driver->workspace, index) || get_training_step (driver->workspace) != step);
    }
}

static void
check_scene (const Driver *driver, const char *lesson, int index, const json_t *queries)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (driver->workspace));
  const char *const caption =
      tw_document_get_caption (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)), index);
  const char *const claim = json_string_value (json_array_get (json_object_get (queries, "also"), 0));
  const bool may_stall = claim != NULL && (g_str_has_prefix (claim, "fails") || g_str_has_prefix (claim, "waits"));
  g_autofree char *mismatch = check_caption (driver->workspace, caption, queries);

  if (mismatch != NULL)
    {
      g_test_message ("%s, scene %d: %s", lesson, index + 1, mismatch);
      g_test_fail ();
    }
  g_assert_cmpstr (driver->message, ==, NULL);
  g_assert_true (may_stall || snapshot->status == TW_RUN_DONE || snapshot->status == TW_RUN_PAUSED);
  g_assert_cmpint (pango_layout_get_line_count (gtk_label_get_layout (GTK_LABEL (find_widget (caption)))), <=,
                   PRESENTED_LINES);
}

/* Goes from the lesson list to the last scene of the last lesson. */
static void
test_captions_match_engine (void)
{
  g_autoptr (json_t) queries = read_caption_queries ();
  g_auto (GStrv) lessons = tw_model_list_lessons ();
  g_autoptr (Driver) driver = driver_open ("lenet");

  g_assert_cmpuint (json_object_size (queries), ==, g_strv_length (lessons));
  click_widget ("Lessons");
  click_widget ("Graphs and Sessions");
  for (int number = 1; lessons[number - 1] != NULL; number++)
    {
      const json_t *const scenes = json_object_get (queries, lessons[number - 1]);

      WAIT_FOR (tw_lesson_player_get_lesson_number (tw_workspace_get_lesson_player (driver->workspace)) == number);
      wait_until_idle (driver);
      g_assert_cmpint (tw_document_count_scenes (tw_editor_get_document (tw_workspace_get_editor (driver->workspace))),
                       ==, json_array_size (scenes));
      for (int index = 0; index < (int) json_array_size (scenes); index++)
        {
          g_test_message ("%s, scene %d", lessons[number - 1], index + 1);
          wait_for_scene (driver, index);
          check_scene (driver, lessons[number - 1], index, json_array_get (scenes, index));
          press_key ("Page_Down");
        }
      press_key ("<Control>Page_Down"); /* would prompt to save if a scene had marked the document as modified */
    }
}

static void
test_wrong_caption_is_detected (void)
{
  g_autoptr (Driver) driver = driver_open ("lesson-1");
  g_autoptr (json_t) queries = json_pack ("{s[ss]}", "numbers", "value a", "value b");
  const char *const wrong_captions[] = { "C1 has 3 and 5.", "C1 has 3 and 4.1.", "C1 has 3 and −4.",
                                         "C1 has 3, 4 and 7." };

  wait_for_scene (driver, 0);
  g_assert_null (check_caption (driver->workspace, "C1 has 3 and 4.0.", queries));
  for (size_t i = 0; i < G_N_ELEMENTS (wrong_captions); i++)
    {
      g_autofree char *mismatch = check_caption (driver->workspace, wrong_captions[i], queries);

      g_assert_nonnull (mismatch);
    }
  g_assert_true (has_same_numbers ("S2 has 6 maps of 12×12, 61,706 and −0.3.", "S2有12×12的图6张，61706和−0.3。"));
  g_assert_false (has_same_numbers ("6 maps of 12×12", "6张12×13的图"));
  g_assert_false (has_same_numbers ("6 maps of 12×12", "6张12的图"));
  g_assert_false (has_same_numbers ("6 maps", "6张图，共2层"));
  g_assert_false (has_same_numbers ("about 75%", "约75"));
}

static void
test_translations_preserve_numbers (void)
{
  g_autoptr (GPtrArray) catalogs = tw_catalogs_open ();
  g_auto (GStrv) lessons = tw_model_list_lessons ();

  g_assert_cmpuint (catalogs->len, >, 0);
  for (char **lesson = lessons; *lesson != NULL; lesson++)
    {
      g_autoptr (TwModel) model = tw_model_open_example (*lesson, NULL);

      for (int index = 0; index < tw_document_count_scenes (model->document); index++)
        for (guint i = 0; i < catalogs->len; i++)
          {
            const char *const caption = tw_document_get_caption (model->document, index);
            const char *const translation = tw_catalog_translate (catalogs->pdata[i], caption);

            if (translation != NULL && !has_same_numbers (caption, translation))
              g_test_fail_printf ("%s, scene %d, has other numbers in “%s”", *lesson, index + 1, translation);
          }
    }
}

static Driver *
open_scene (const char *lesson, int index)
{
  Driver *driver = driver_open (lesson);

  wait_for_scene (driver, 0);
  tw_lesson_player_show_scene (tw_workspace_get_lesson_player (driver->workspace), index);
  wait_for_scene (driver, index);
  wait_until_idle (driver);
  return driver;
}

static void
test_no_gradient_from_an_unneeded_node (void)
{
  g_autoptr (Driver) driver = open_scene ("lesson-3", 4);
  const GArray *const edges = tw_view_state_get_diagram (tw_workspace_get_view_state (driver->workspace))->edges;
  int from_w = 0;

  for (guint i = 0; i < edges->len; i++)
    {
      const TwDiagramEdge *const edge = &g_array_index (edges, TwDiagramEdge, i);

      if (edge->from != get_diagram_node (driver, "W"))
        continue;
      g_assert_cmpint (tw_diagram_edge_carries_gradient (edge), ==, edge->to == get_diagram_node (driver, "product"));
      from_w++;
    }
  g_assert_cmpint (from_w, ==, 2);
}

static void
test_constant_kernel_uses_weights_colormap (void)
{
  g_autoptr (Driver) driver = open_scene ("lesson-5", 1);

  g_assert_cmpint (get_diagram_node (driver, "plain/kernel")->colormap, ==, TW_COLORMAP_WEIGHTS);
  g_assert_cmpint (get_diagram_node (driver, "plain/image")->colormap, ==, TW_COLORMAP_ACTIVATIONS);
}

static void
test_handout_is_light_and_has_no_controls (void)
{
  AdwStyleManager *const style = adw_style_manager_get_default ();
  g_autoptr (Driver) driver = open_scene ("lesson-5", 1);
  g_autoptr (GPtrArray) figures = tw_pane_list_figures (tw_main_window_get_pane_widget (driver->window));

  g_assert_nonnull (find_widget ("Slide"));
  g_assert_cmpuint (figures->len, ==, 1);
  g_assert_true (TW_IS_EXPLANATION_VIEW (figures->pdata[0]));

  adw_style_manager_set_color_scheme (style, ADW_COLOR_SCHEME_FORCE_DARK);
  tw_lessons_write_lesson (GTK_WINDOW (driver->window), get_temp_path ("handout.pdf"));
  g_assert_false (tw_painter_from_cairo (NULL).theme->is_dark);
  WAIT_FOR (driver->message != NULL);
  g_assert_true (g_str_has_prefix (driver->message, "6 pages"));
  g_assert_cmpint (adw_style_manager_get_color_scheme (style), ==, ADW_COLOR_SCHEME_FORCE_DARK);
  adw_style_manager_set_color_scheme (style, ADW_COLOR_SCHEME_DEFAULT);
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);

  g_autofree char *translations = g_test_build_filename (G_TEST_BUILT, "..", "po", NULL);
  bindtextdomain (GETTEXT_PACKAGE, translations);
  g_test_add_func ("/lessons/captions-match-engine", test_captions_match_engine);
  g_test_add_func ("/lessons/wrong-caption-is-detected", test_wrong_caption_is_detected);
  g_test_add_func ("/lessons/translations-preserve-numbers", test_translations_preserve_numbers);
  g_test_add_func ("/lessons/no-gradient-from-an-unneeded-node", test_no_gradient_from_an_unneeded_node);
  g_test_add_func ("/lessons/constant-kernel-uses-weights-colormap", test_constant_kernel_uses_weights_colormap);
  g_test_add_func ("/lessons/handout-is-light-and-has-no-controls", test_handout_is_light_and_has_no_controls);
  return g_test_run ();
}
