/* Serializes the overrides of a lesson scene. */
#include "engine/lessons/serializers.h"
#include "engine/model/lesson-tensors.h"

/* No tensor has more elements, and the sum of two such values does not overflow. */
#define MAX_ELEMENTS (INT64_MAX / 2)

json_t *
tw_overrides_write (const TwDebugConfig *debug_config, GHashTable *attachments, GError **error)
{
  g_autoptr (json_t) list = json_array ();

  for (guint i = 0; i < debug_config->overrides->len; i++)
    {
      const TwOverride *const override = tw_debug_config_get_override (debug_config, i);
      json_t *values = tw_scene_tensor_write (override->values, attachments, error);

      if (values == NULL)
        return NULL;
      json_array_append_new (list,
                             json_pack ("{ss si so sI sI so* so so}", "node", override->node, "output",
                                        override->output, "shape", tw_json_from_shape (&override->shape), "first",
                                        (json_int_t) override->first, "step", (json_int_t) override->stride, "count",
                                        override->count != TW_ALL_ELEMENTS ? json_integer (override->count) : NULL,
                                        "values", values, "label", tw_json_from_text (override->label)));
    }
  return g_steal_pointer (&list);
}

static bool
read_override (const json_t *json, TwDebugConfig *debug_config, GHashTable *attachments, GError **error)
{
  const char *node = NULL;
  const char *label = "";
  json_t *shape = NULL;
  json_t *values = NULL;
  json_int_t first = 0;
  json_int_t stride = 1;
  json_int_t count = TW_ALL_ELEMENTS;
  TwOverride override = {};

  if (json_unpack ((json_t *) json, "{ss s?i so s?I s?I s?I so s?s}", "node", &node, "output", &override.output,
                   "shape", &shape, "first", &first, "step", &stride, "count", &count, "values", &values, "label",
                   &label)
          != 0
      || !tw_json_to_shape (shape, &override.shape) || override.output < 0 || first < 0 || stride < 1 || count < 1
      || MAX (first, stride) > MAX_ELEMENTS)
    return tw_lesson_fail_key (error, "overrides");

  override.values = tw_scene_tensor_read (values, attachments, error);
  if (override.values == NULL)
    return false;
  override.node = g_strdup (node);
  override.label = g_strdup (label);
  override.first = first;
  override.stride = stride;
  override.count = count;
  g_array_append_val (debug_config->overrides, override);
  return override.values->size > 0 || tw_lesson_fail_key (error, "overrides");
}

TwDebugConfig *
tw_overrides_read (const json_t *json, GHashTable *attachments, GError **error)
{
  g_autoptr (TwDebugConfig) debug_config = tw_debug_config_new ();

  for (size_t i = 0; i < json_array_size (json); i++)
    if (!read_override (json_array_get (json, i), debug_config, attachments, error))
      return NULL;
  return g_steal_pointer (&debug_config);
}
