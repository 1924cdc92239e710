/* Editing a lesson's scene list. Revisions share their JSON, so it is copied before each modification. */
#include "engine/document/lesson-scenes.h"

#include <string.h>

int
tw_document_count_scenes (const TwDocument *document)
{
  return (int) json_array_size (json_object_get (document->settings, TW_SCENES_KEY));
}

const json_t *
tw_document_get_scene (const TwDocument *document, int index)
{
  return index >= 0 ? json_array_get (json_object_get (document->settings, TW_SCENES_KEY), index) : NULL;
}

const char *
tw_document_get_caption (const TwDocument *document, int index)
{
  const char *const caption = json_string_value (json_object_get (tw_document_get_scene (document, index), "caption"));

  return caption != NULL ? caption : "";
}

/* Replaces the draft's scene array with a shallow copy, and returns the copy. */
static json_t *
unshare_scenes (TwDocument *draft)
{
  json_t *const shared = json_object_get (draft->settings, TW_SCENES_KEY);
  json_t *scenes = json_is_array (shared) ? json_copy (shared) : json_array ();

  json_object_set_new (draft->settings, TW_SCENES_KEY, scenes);
  return scenes;
}

TwDocument *
tw_edit_insert_scene (const TwDocument *document, int index, const json_t *scene)
{
  TwDocument *draft = tw_document_copy (document);

  json_array_insert (unshare_scenes (draft), index, (json_t *) scene);
  return draft;
}

TwDocument *
tw_edit_replace_scene (const TwDocument *document, int index, const json_t *scene)
{
  TwDocument *draft = tw_document_copy (document);

  json_array_set (unshare_scenes (draft), index, (json_t *) scene);
  return draft;
}

TwDocument *
tw_edit_remove_scene (const TwDocument *document, int index)
{
  TwDocument *draft = tw_document_copy (document);

  json_array_remove (unshare_scenes (draft), index);
  if (tw_document_count_scenes (draft) == 0)
    json_object_del (draft->settings, TW_SCENES_KEY);
  return draft;
}

TwDocument *
tw_edit_move_scene (const TwDocument *document, int from, int to)
{
  g_autoptr (TwDocument) after_removal = tw_edit_remove_scene (document, from);

  return tw_edit_insert_scene (after_removal, to, tw_document_get_scene (document, from));
}

TwDocument *
tw_edit_set_scene_text (const TwDocument *document, int index, const char *key, const char *text)
{
  g_autoptr (json_t) scene = json_object ();

  json_object_update (scene, (json_t *) tw_document_get_scene (document, index));
  if (text != NULL)
    json_object_set_new (scene, key, tw_json_from_text (text));
  else
    json_object_del (scene, key);
  return tw_edit_replace_scene (document, index, scene);
}

typedef struct
{
  TwRenameFunc rename;
  GHashTable *renames;
} RenameContext;

/* name may be a tensor name, such as "split:1". */
static char *
get_new_name (const RenameContext *context, const char *name)
{
  const char *const colon = strrchr (name, ':');
  const char *const output = colon != NULL && g_ascii_isdigit (colon[1]) ? colon : name + strlen (name);
  g_autofree char *node = g_strndup (name, output - name);
  g_autofree char *new_name = context->rename (context->renames, node);

  return g_strconcat (new_name != NULL ? new_name : node, output, NULL);
}

/* json is a name, an array of names, or an object whose keys are names. */
static void
rename_in_json (const RenameContext *context, json_t *json)
{
  g_autoptr (json_t) old = json_is_object (json) ? json_copy (json) : NULL;
  const char *key = NULL;
  json_t *value = NULL;

  for (size_t i = 0; i < json_array_size (json); i++)
    rename_in_json (context, json_array_get (json, i));
  if (json_is_string (json))
    {
      g_autofree char *name = get_new_name (context, json_string_value (json));

      json_string_set (json, name);
    }
  json_object_clear (json);
  json_object_foreach (old, key, value)
    {
      g_autofree char *name = get_new_name (context, key);

      json_object_set (json, name, value);
    }
}

void
tw_draft_rename_in_scenes (TwDocument *draft, TwRenameFunc rename, GHashTable *renames)
{
  static const char *const keys[] = {
    "level", "selected", "weights", "feeds", "fetches", "only", "variables", "queues"
  };
  const RenameContext context = { rename, renames };

  if (tw_document_count_scenes (draft) == 0)
    return;

  json_t *scenes = json_deep_copy (json_object_get (draft->settings, TW_SCENES_KEY));
  for (size_t i = 0; i < json_array_size (scenes); i++)
    {
      json_t *const scene = json_array_get (scenes, i);
      const json_t *const overrides = json_object_get (scene, "overrides");

      for (size_t key = 0; key < G_N_ELEMENTS (keys); key++)
        rename_in_json (&context, json_object_get (scene, keys[key]));
      rename_in_json (&context, json_object_get (json_object_get (scene, "position"), "before"));
      rename_in_json (&context, json_object_get (json_object_get (scene, "pinned"), "tensor"));
      for (size_t override = 0; override < json_array_size (overrides); override++)
        rename_in_json (&context, json_object_get (json_array_get (overrides, override), "node"));
    }
  json_object_set_new (draft->settings, TW_SCENES_KEY, scenes);
}
