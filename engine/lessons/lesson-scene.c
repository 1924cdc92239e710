/* Parses one scene of a lesson. All of it is validated here, before any of it is used. */
#include "engine/lessons/lesson-scene.h"

#include "engine/debugger/attribution.h"
#include "engine/lessons/serializers.h"
#include "engine/model/lesson-tensors.h"
#include "engine/training/hyperparameters.h"

#include <math.h>

constexpr double MAX_COORDINATE = 1e9;
#define MAX_STEPS 1000000000

const char *const tw_scene_phase_names[] = {
  [TW_PHASE_FORWARD] = "forward", [TW_PHASE_BACKWARD] = "backward", [TW_PHASE_UPDATE] = "update", NULL
};
const char *const tw_scene_scaling_names[] = {
  [TW_COLOR_SCALE_BLOCK] = "block", [TW_COLOR_SCALE_CHANNEL] = "map", [TW_COLOR_SCALE_GLOBAL] = "all", NULL
};
const char *const tw_feature_map_mode_names[] = { [TW_FEATURE_MAP_MODE_MAPS] = "maps",
                                                  [TW_FEATURE_MAP_MODE_ATTRIBUTION] = "evidence",
                                                  [TW_FEATURE_MAP_MODE_TOP_ACTIVATIONS] = "patches",
                                                  NULL };
const char *const tw_scene_comparison_names[] = {
  [TW_SHOW_AFTER] = "after", [TW_SHOW_BEFORE] = "before", [TW_SHOW_DIFFERENCE] = "difference", NULL
};

bool
tw_lesson_fail_key (GError **error, const char *key)
{
  return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("Invalid value for the scene key “%s”."), key);
}

/* An unknown name, such as one from a later release, maps to 0. */
static int
find_enum_value (const char *const *names, const char *name)
{
  for (int i = 0; names[i] != NULL; i++)
    if (g_strcmp0 (names[i], name) == 0)
      return i;
  return 0;
}

static bool
is_list_of (const json_t *json, json_type type)
{
  for (size_t i = 0; i < json_array_size (json); i++)
    if (json_typeof (json_array_get (json, i)) != type)
      return false;
  return json_is_array (json);
}

static bool
check_types (const json_t *json, GError **error)
{
  static const struct
  {
    const char *key;
    const char *format;     /* for json_unpack() */
    json_type element_type; /* for a list */
  } keys[] = {
    { "caption", "s" },
    { "level", "s" },
    { "pane", "s" },
    { "weights", "s" },
    { "only", "s" },
    { "scaling", "s" },
    { "picture_name", "s" },
    { "sample", "I" },
    { "batch_sample", "I" },
    { "walk", "b" },
    { "feeds", "{}" },
    { "training", "{}" },
    { "variables", "{}" },
    { "queues", "{}" },
    { "frame", "[FFFF!]" },
    { "position", "{ss s?s s?i}" },
    { "selected", "[]", JSON_STRING },
    { "fetches", "[]", JSON_STRING },
    { "train", "[]", JSON_OBJECT },
    { "curves", "[]", JSON_OBJECT },
    { "overrides", "[]", JSON_OBJECT },
  };

  if (!json_is_object (json))
    return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("A scene must be a JSON object."));
  for (size_t i = 0; i < G_N_ELEMENTS (keys); i++)
    {
      json_t *const value = json_object_get (json, keys[i].key);

      if (value != NULL
          && (json_unpack_ex (value, NULL, JSON_VALIDATE_ONLY, keys[i].format, "before", "phase", "skip") != 0
              || (g_str_equal (keys[i].format, "[]") && !is_list_of (value, keys[i].element_type))))
        return tw_lesson_fail_key (error, keys[i].key);
    }
  return true;
}

static const char *
get_string (const json_t *json, const char *key)
{
  return json_string_value (json_object_get (json, key));
}

static int64_t
get_count (const json_t *json, const char *key)
{
  return CLAMP (json_integer_value (json_object_get (json, key)), 0, G_MAXINT);
}

/* The scene's training settings, or else document_settings, overridden by those of the training run. */
static json_t *
get_settings (const TwLessonScene *scene, const json_t *document_settings, size_t run_index)
{
  json_t *settings = json_object ();

  json_object_update (settings, scene->training != NULL ? scene->training : (json_t *) document_settings);
  json_object_update (settings, json_array_get (scene->training_runs, run_index));
  json_object_del (settings, "steps");
  return settings;
}

static bool
read_run (TwLessonScene *scene, GError **error)
{
  const json_t *const json = scene->json;
  const json_t *const position = json_object_get (json, "position");

  scene->sample = get_count (json, "sample");
  scene->image_name = get_string (json, "picture_name");
  scene->feeds = json_object_get (json, "feeds");
  scene->fetches = json_object_get (json, "fetches");
  scene->training = json_object_get (json, "training");
  scene->only_fetch = get_string (json, "only");
  scene->training_runs = json_object_get (json, "train");
  scene->replays_step = json_is_true (json_object_get (json, "walk"));
  scene->position = (TwStepLocation) { get_string (position, "before"),
                                       find_enum_value (tw_scene_phase_names, get_string (position, "phase")),
                                       (int) get_count (position, "skip") };

  for (size_t run_index = 0; run_index < json_array_size (scene->training_runs); run_index++)
    {
      const json_int_t steps =
          json_integer_value (json_object_get (json_array_get (scene->training_runs, run_index), "steps"));
      g_autoptr (json_t) settings = get_settings (scene, NULL, run_index);

      if (steps < 1 || steps > MAX_STEPS)
        return tw_lesson_fail_key (error, "train");
      if (!tw_training_settings_from_json (settings, &(TwTrainingSettings) {}, error))
        return false;
    }
  return true;
}

static bool
read_view (TwLessonScene *scene, GError **error)
{
  const json_t *const json = scene->json;
  json_t *const frame = json_object_get (json, "frame");
  json_t *const feature_maps = json_object_get (json, "maps");
  json_t *const pinned = json_object_get (json, "pinned");
  TwRect *const rect = &scene->frame;

  scene->scope = get_string (json, "level");
  scene->pane = get_string (json, "pane");
  scene->weights = get_string (json, "weights");
  scene->selected = json_object_get (json, "selected");
  scene->batch_sample = get_count (json, "batch_sample");
  scene->scaling = find_enum_value (tw_scene_scaling_names, get_string (json, "scaling"));
  scene->feature_map_mode = find_enum_value (tw_feature_map_mode_names, get_string (feature_maps, "show"));
  scene->slice = get_string (feature_maps, "slice");
  scene->is_sorted = json_is_true (json_object_get (feature_maps, "sorted"));
  scene->channel = get_count (feature_maps, "channel");
  scene->class_index =
      json_object_get (feature_maps, "class") != NULL ? get_count (feature_maps, "class") : TW_PREDICTED_CLASS;
  scene->pinned.tensor = get_string (pinned, "tensor");
  scene->pinned.element = json_object_get (pinned, "cell");
  scene->pinned.is_gradient = json_is_true (json_object_get (pinned, "gradient"));

  if (json_unpack (frame, "[FFFF]", &rect->x, &rect->y, &rect->width, &rect->height) == 0
      && (MIN (rect->width, rect->height) < 1
          || fabs (rect->x) + fabs (rect->y) + rect->width + rect->height > MAX_COORDINATE))
    return tw_lesson_fail_key (error, "frame");
  if (pinned != NULL && (scene->pinned.tensor == NULL || !is_list_of (scene->pinned.element, JSON_INTEGER)))
    return tw_lesson_fail_key (error, "pinned");
  return true;
}

static bool
is_image (const TwTensor *tensor)
{
  return (tensor->dtype == TW_UINT8 || tensor->dtype == TW_FLOAT32) && tensor->shape.rank == 3 && tensor->size > 0
         && tensor->shape.dims[2] <= 4;
}

static bool
read_tensors (TwLessonScene *scene, GHashTable *attachments, GError **error)
{
  const json_t *const image = json_object_get (scene->json, "picture");
  const json_t *const variables = json_object_get (scene->json, "variables");
  const json_t *const metrics = json_object_get (scene->json, "curves");

  if (image != NULL && (scene->image = tw_scene_tensor_read (image, attachments, error)) == NULL)
    return false;
  if (image != NULL && (!is_image (scene->image) || scene->image_name == NULL))
    return tw_lesson_fail_key (error, "picture");
  if (variables != NULL && (scene->variables = tw_scene_variables_read (variables, attachments, error)) == NULL)
    return false;
  if ((scene->queues = tw_queues_read (json_object_get (scene->json, "queues"), attachments, error)) == NULL
      || (scene->debug_config = tw_overrides_read (json_object_get (scene->json, "overrides"), attachments, error))
             == NULL)
    return false;
  scene->debug_config->display_mode =
      find_enum_value (tw_scene_comparison_names, get_string (scene->json, "comparison"));
  return metrics == NULL || (scene->metrics = tw_metrics_history_from_json (metrics, attachments, error)) != NULL;
}

TwLessonScene *
tw_lesson_scene_new (const json_t *json, GHashTable *attachments, GError **error)
{
  g_autoptr (TwLessonScene) scene = g_atomic_rc_box_new0 (TwLessonScene);

  scene->json = json_incref ((json_t *) json);
  if (!check_types (json, error) || !read_run (scene, error) || !read_view (scene, error)
      || !read_tensors (scene, attachments, error))
    return NULL;
  return g_steal_pointer (&scene);
}

TwLessonScene *
tw_lesson_scene_ref (const TwLessonScene *scene)
{
  return g_atomic_rc_box_acquire ((TwLessonScene *) scene);
}

static void
scene_clear (TwLessonScene *scene)
{
  json_decref (scene->json);
  tw_tensor_unref (scene->image);
  g_clear_pointer (&scene->variables, g_hash_table_unref);
  g_clear_pointer (&scene->queues, g_hash_table_unref);
  g_clear_pointer (&scene->debug_config, tw_debug_config_unref);
  g_clear_pointer (&scene->metrics, tw_metrics_history_free);
}

void
tw_lesson_scene_unref (TwLessonScene *scene)
{
  g_atomic_rc_box_release_full (scene, (GDestroyNotify) scene_clear);
}

static bool
is_placeholder (const TwItem *item)
{
  return g_strv_contains (TW_NAMES ("Placeholder", "input"), item->type);
}

/* A placeholder that is not in the scene was added later, and keeps its feed because the run requires one. */
static json_t *
select_feed (const TwLessonScene *scene, const TwItem *item)
{
  json_t *const feed = json_object_get (scene->feeds, item->name);

  if (scene->feeds == NULL || (feed == NULL && is_placeholder (item)))
    return item->feed;
  return json_is_null (feed) ? NULL : feed;
}

TwDocument *
tw_lesson_scene_apply_setup (const TwLessonScene *scene, const TwDocument *document, size_t run_index)
{
  TwDocument *draft = tw_document_copy (document);
  g_autoptr (json_t) settings = get_settings (scene, json_object_get (document->settings, "training"), run_index);
  g_autoptr (GHashTable) fetches = g_hash_table_new (g_str_hash, g_str_equal);

  for (size_t i = 0; i < json_array_size (scene->fetches); i++)
    g_hash_table_add (fetches, (gpointer) json_string_value (json_array_get (scene->fetches, i)));
  for (guint i = 0; i < document->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (document, i);
      json_t *const feed = select_feed (scene, item);
      const bool fetched = scene->fetches != NULL ? g_hash_table_contains (fetches, item->name) : item->fetched;

      if (feed == item->feed && fetched == item->fetched)
        continue;

      TwItem *const changed = tw_document_edit_item (draft, item->id);
      json_decref (changed->feed);
      changed->feed = json_incref (feed);
      changed->fetched = fetched;
    }
  if (json_object_size (settings) > 0)
    json_object_set (draft->settings, "training", settings);
  else
    json_object_del (draft->settings, "training");
  return draft;
}

json_t *
tw_lesson_describe_setup (const TwDocument *document)
{
  json_t *feeds = json_object ();
  json_t *fetches = json_array ();
  json_t *training = json_object ();

  for (guint i = 0; i < document->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (document, i);

      if (item->feed != NULL || is_placeholder (item))
        json_object_set (feeds, item->name, item->feed != NULL ? item->feed : json_null ());
      if (item->fetched)
        json_array_append_new (fetches, json_string (item->name));
    }
  json_object_update (training, json_object_get (document->settings, "training"));
  return json_pack ("{so so so}", "feeds", feeds, "fetches", fetches, "training", training);
}
