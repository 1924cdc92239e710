/* The targets for lesson scenes and for the metrics history of a saved model, with their seeds. */
#include "engine/core/tensor-elements.h"
#include "engine/document/graph-json.h"
#include "engine/document/lesson-scenes.h"
#include "engine/interop/model-import.h"
#include "engine/io/archive.h"
#include "engine/io/file.h"
#include "engine/lessons/lesson-scene.h"
#include "engine/lessons/serializers.h"
#include "engine/model/lesson-tensors.h"
#include "engine/training/metrics-file.h"
#include "tests/fuzz/targets.h"
#include "tests/support/documents.h"

#include <string.h>

/* The global_step of the model that the metrics are loaded for. */
constexpr int64_t RESUME_STEP = 3;

/* series_count series of 4 steps, each with two evaluations. */
static TwMetricsHistory *
create_sample_history (int series_count)
{
  TwMetricsHistory *history = tw_metrics_history_new ();

  for (int series = 0; series < series_count; series++)
    {
      tw_metrics_history_add_event (
          history, &(TwTrainingEvent) { .kind = TW_TRAINING_EVENT_BEGIN, .optimizer = series % 2 * TW_OPTIMIZER_ADAM });
      for (int64_t step = 0; step < 4; step++)
        tw_metrics_history_add_event (history, &(TwTrainingEvent) { TW_TRAINING_EVENT_STEP, step, 2.5, 0.25 });
      for (int64_t step = 0; step <= 4; step += 4)
        tw_metrics_history_add_event (history, &(TwTrainingEvent) { TW_TRAINING_EVENT_EVALUATION, step, 1.5, 0.5 });
    }
  return history;
}

/* Serializes the history, and continues training from its first and its last step. */
static void
use_history (const TwMetricsHistory *history)
{
  g_autoptr (GHashTable) members = tw_member_table_new ();
  g_autoptr (GHashTable) attached = tw_metrics_history_attach (history, members);
  const TwMetricsSeries *const series = tw_metrics_history_get_current (history);
  GError *error = NULL;
  g_autoptr (json_t) json = tw_metrics_history_to_json (history, members, &error);

  check_result (json != NULL, &error);
  for (int is_at_end = 0; series != NULL && is_at_end <= 1; is_at_end++)
    {
      g_autoptr (TwMetricsHistory) copy = tw_metrics_history_copy (history);
      const int64_t step = is_at_end ? tw_metrics_series_get_end (series) : series->first_step;

      g_assert_true (tw_metrics_history_resume_at (copy, step));
      tw_metrics_history_add_event (
          copy, &(TwTrainingEvent) { .kind = TW_TRAINING_EVENT_BEGIN, .step = step, .optimizer = series->optimizer });
      tw_metrics_history_add_event (copy, &(TwTrainingEvent) { .kind = TW_TRAINING_EVENT_STEP, .step = step });
      g_assert_cmpint (tw_metrics_series_get_end (tw_metrics_history_get_current (copy)), ==, step + 1);
    }
}

void
add_metrics_seeds (GPtrArray *seeds)
{
  for (int series_count = 1; series_count <= 6; series_count++)
    {
      g_autoptr (TwMetricsHistory) history = create_sample_history (series_count);
      g_autoptr (GHashTable) members = tw_member_table_new ();
      g_autoptr (GHashTable) attached = tw_metrics_history_attach (history, members);

      add_seed (seeds, TW_CURVES_MEMBER,
                string_from_bytes (g_bytes_ref (g_hash_table_lookup (attached, TW_CURVES_MEMBER))));
    }
}

void
open_metrics (const char *path)
{
  GError *error = NULL;
  GBytes *bytes = tw_file_read (path, &error);

  if (!check_result (bytes != NULL, &error))
    return;

  g_autoptr (GHashTable) members = tw_member_table_new ();
  g_autoptr (GHashTable) variables = tw_tensor_table_new ();
  TwTensor *global_step = tw_tensor_new (TW_INT64, TW_SHAPE (1), NULL);
  tw_tensor_set_integer (global_step, 0, RESUME_STEP);
  g_hash_table_insert (variables, g_strdup ("global_step"), global_step);
  g_hash_table_insert (members, g_strdup (TW_CURVES_MEMBER), bytes);

  g_autoptr (TwMetricsHistory) history = tw_metrics_history_load (members, variables);
  use_history (history);
}

/* Every key that holds no tensor. */
static const char SCENE_JSON[] =
    "{\"caption\": \"c\", \"level\": \"\", \"pane\": \"maps\", \"weights\": \"K\", \"only\": \"dequeue\","
    " \"scaling\": \"map\", \"picture_name\": \"p\", \"sample\": 1, \"batch_sample\": 2, \"walk\": true,"
    " \"feeds\": {\"digits\": [1]}, \"fetches\": [\"size\"], \"training\": {\"optimizer\": \"adam\"},"
    " \"train\": [{\"steps\": 2, \"rate\": 0.1}], \"frame\": [0, 0, 300, 200], \"selected\": [\"queue\"],"
    " \"position\": {\"before\": \"size\", \"phase\": \"backward\", \"skip\": 1}, \"comparison\": \"difference\","
    " \"maps\": {\"show\": \"evidence\", \"slice\": \"0\", \"sorted\": true, \"channel\": 1, \"class\": 2},"
    " \"pinned\": {\"tensor\": \"digits\", \"cell\": [0], \"gradient\": true}}";

/* A tensor of many elements becomes a member of the archive, and one of few a literal. */
static json_t *
write_sample_tensor (TwDType dtype, TwShape shape, GHashTable *members)
{
  g_autoptr (TwTensor) tensor = make_sample_tensor (dtype, shape);

  return tw_scene_tensor_write (tensor, members, NULL);
}

static json_t *
create_sample_scene (int64_t image_size, GHashTable *members)
{
  json_t *scene = json_loads (SCENE_JSON, 0, NULL);
  g_autoptr (TwMetricsHistory) history = create_sample_history (2);
  g_autoptr (json_t) values = write_sample_tensor (TW_INT32, TW_SHAPE (1), members);
  g_autoptr (json_t) samples =
      json_pack ("{so so}", "samples", write_sample_tensor (TW_UINT8, TW_SHAPE (3, image_size, image_size, 1), members),
                 "labels", write_sample_tensor (TW_INT32, TW_SHAPE (3), members));

  json_object_update_new (
      scene,
      json_pack ("{so s{sO} so s{s{s[[O][O]] sb}} s[{ss si s[i] si si si sO ss}] s{ss ss si si s[sss] sO sO}}",
                 "picture", write_sample_tensor (TW_UINT8, TW_SHAPE (image_size, image_size, 1), members), "variables",
                 "K", values, "curves", tw_metrics_history_to_json (history, members, NULL), "queues", "queue",
                 "elements", values, values, "closed", true, "overrides", "node", "digits", "output", 0, "shape", 3,
                 "first", 1, "step", 1, "count", 2, "values", values, "label", "l", "data", "name", "digits", "title",
                 "t", "count", 6, "of", 6000, "classes", "a", "b", "c", "train", samples, "test", samples));
  return scene;
}

/* The seed must pass the readers, or its mutations would reach little of them. */
static void
add_sample_lesson (GPtrArray *seeds, int64_t image_size)
{
  g_autoptr (TwDocument) document = open_example ("queue");
  g_autoptr (GHashTable) members = tw_member_table_new ();
  g_autoptr (json_t) json = create_sample_scene (image_size, members);
  g_autoptr (GError) error = NULL;

  apply_edit (&document, tw_edit_insert_scene (document, 0, json));

  g_autoptr (TwLessonScene) scene = tw_lesson_scene_new (json, members, &error);
  g_assert_no_error (error);
  g_assert_nonnull (scene->metrics);

  g_autoptr (TwDataset) dataset = tw_lesson_data_read (document, members, &error);
  g_assert_no_error (error);
  g_assert_nonnull (dataset);

  g_autofree char *text = serialize_document (document);
  g_autoptr (GList) names = g_list_sort (g_hash_table_get_keys (members), (GCompareFunc) strcmp);
  GPtrArray *const parts = add_seed (seeds, "a.twalk/graph.json", g_string_new (text));
  for (const GList *link = names; link != NULL; link = link->next)
    {
      g_autofree char *name = g_strconcat ("a.twalk/", link->data, NULL);

      parts_add (parts, name, string_from_bytes (g_bytes_ref (g_hash_table_lookup (members, link->data))));
    }
}

void
add_lesson_seeds (GPtrArray *seeds)
{
  add_sample_lesson (seeds, 2);
  add_sample_lesson (seeds, 20);
  for (const char *const *name = TW_NAMES ("lesson-1", "lesson-2"); *name != NULL; name++)
    {
      g_autoptr (TwDocument) document = open_example (*name);
      g_autofree char *text = serialize_document (document);

      add_seed (seeds, "graph.json", g_string_new (text));
    }
}

static void
use_scene (const TwLessonScene *scene, const TwDocument *document)
{
  g_autoptr (TwDocument) revision = tw_lesson_scene_apply_setup (scene, document, 0);
  g_autoptr (json_t) setup = tw_lesson_describe_setup (revision);
  g_autoptr (GHashTable) members = tw_member_table_new ();
  GError *error = NULL;
  g_autoptr (json_t) overrides = tw_overrides_write (scene->debug_config, members, &error);

  g_assert_nonnull (setup);
  check_result (overrides != NULL, &error);
  if (scene->metrics != NULL)
    use_history (scene->metrics);
}

void
open_lesson (const char *path)
{
  GError *error = NULL;
  g_autoptr (TwModel) model = tw_model_open (path, &error);

  if (!check_result (model != NULL, &error) || model == NULL)
    return;
  for (int i = 0; i < tw_document_count_scenes (model->document); i++)
    {
      g_autoptr (TwLessonScene) scene =
          tw_lesson_scene_new (tw_document_get_scene (model->document, i), model->attachments, &error);

      if (check_result (scene != NULL, &error) && scene != NULL)
        use_scene (scene, model->document);
    }
  if (tw_lesson_data_find (model->document) == NULL)
    return;

  g_autoptr (TwDataset) dataset = tw_lesson_data_read (model->document, model->attachments, &error);
  if (check_result (dataset != NULL, &error))
    use_dataset (dataset);
}
