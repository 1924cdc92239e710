/* Opening and saving models. */
#include "engine/model/model.h"

#include "data/engine-resources.h"
#include "engine/core/string-utils.h"
#include "engine/core/tensor.h"
#include "engine/devices/device.h"
#include "engine/document/graph-json.h"
#include "engine/document/lesson-scenes.h"
#include "engine/editing/edit.h"
#include "engine/io/archive.h"
#include "engine/io/safetensors.h"
#include "engine/model/lesson-tensors.h"

#include <string.h>

#define GRAPH_MEMBER "graph.json"
#define VARIABLES_MEMBER "variables.safetensors"
#define BUNDLE_PATH "/org/tensorwalk/Tensorwalk/"

TwModel *
tw_model_new (const TwDocument *document)
{
  TwModel *model = g_new (TwModel, 1);

  *model = (TwModel) { tw_document_ref (document), tw_tensor_table_new (), tw_member_table_new (),
                       .warnings = g_ptr_array_new_with_free_func (g_free), .metadata = json_object () };
  return model;
}

void
tw_model_free (TwModel *model)
{
  tw_document_unref (model->document);
  g_hash_table_unref (model->variables);
  g_hash_table_unref (model->attachments);
  g_ptr_array_unref (model->warnings);
  json_decref (model->metadata);
  g_free (model);
}

static json_t *
parse_json (GBytes *bytes, GError **error)
{
  size_t size = 0;
  const char *const text = tw_bytes_get_text (bytes, &size);

  return tw_json_parse (text, size, error);
}

/* variables may be NULL. */
static TwModel *
parse_members (GBytes *graph, GBytes *variables, const char *name, GError **error)
{
  g_autoptr (GHashTable) tensors =
      variables != NULL ? tw_safetensors_parse (variables, name, error) : tw_tensor_table_new ();

  if (tensors == NULL)
    return NULL;

  g_autoptr (json_t) json = parse_json (graph, error);
  g_autoptr (TwDocument) document = json != NULL ? tw_document_from_json (json, tensors, error) : NULL;
  if (document == NULL)
    {
      tw_error_prefix_path (error, name);
      return NULL;
    }

  TwModel *model = tw_model_new (document);
  g_hash_table_unref (model->variables);
  model->variables = g_steal_pointer (&tensors);
  model->is_native = true;
  return model;
}

static bool
check_members (GHashTable *members, GError **error)
{
  if (!g_hash_table_contains (members, GRAPH_MEMBER))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("This zip archive is not a Tensorwalk document: it has no graph.json."));
  /* No checksum covers a member's name. Without this member, random weights would be mistaken for the saved ones. */
  if (!g_hash_table_contains (members, VARIABLES_MEMBER))
    return tw_fail (error, TW_ERROR_DATA_LOSS,
                    _ ("The archive is missing variables.safetensors. Extract graph.json to open the graph alone."));
  return true;
}

static TwModel *
parse_archive (GBytes *zip, const char *name, GError **error)
{
  g_autoptr (GHashTable) members = tw_zip_parse (zip, name, error);

  if (members == NULL)
    return NULL;
  if (!check_members (members, error))
    {
      tw_error_prefix_path (error, name);
      return NULL;
    }

  TwModel *model = parse_members (g_hash_table_lookup (members, GRAPH_MEMBER),
                                  g_hash_table_lookup (members, VARIABLES_MEMBER), name, error);
  if (model != NULL)
    {
      g_hash_table_remove (members, GRAPH_MEMBER);
      g_hash_table_remove (members, VARIABLES_MEMBER);
      g_hash_table_unref (model->attachments);
      model->attachments = g_steal_pointer (&members);
    }
  return model;
}

bool
tw_model_recognize_native (GBytes *bytes)
{
  const TwFileType type = tw_file_identify (bytes);

  return type == TW_FILE_TYPE_ZIP || type == TW_FILE_TYPE_JSON;
}

TwModel *
tw_model_parse_native (GBytes *bytes, const char *name, GError **error)
{
  return tw_file_identify (bytes) == TW_FILE_TYPE_ZIP ? parse_archive (bytes, name, error)
                                                      : parse_members (bytes, NULL, name, error);
}

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp (*(const char *const *) a, *(const char *const *) b);
}

static char **
list_bundled (const char *directory)
{
  g_auto (GStrv) files =
      g_resource_enumerate_children (tw_engine_get_resource (), directory, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);
  GPtrArray *names = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  for (char **file = files; *file != NULL; file++)
    if (g_str_has_suffix (*file, ".json"))
      g_ptr_array_add (names, g_strndup (*file, strlen (*file) - strlen (".json")));
  g_ptr_array_sort (names, compare_names);
  return (char **) g_ptr_array_free (names, FALSE);
}

char **
tw_model_list_examples (void)
{
  return list_bundled (BUNDLE_PATH "examples/");
}

char **
tw_model_list_lessons (void)
{
  return list_bundled (BUNDLE_PATH "lessons/");
}

bool
tw_model_is_lesson (const char *name)
{
  g_auto (GStrv) lessons = tw_model_list_lessons ();

  return g_strv_contains ((const char *const *) lessons, name);
}

/* Stores the lesson's weights in its scenes, so that they are unaffected by the user's changes. */
static bool
store_scene_variables (TwModel *model, GError **error)
{
  g_autoptr (json_t) variables = tw_document_count_scenes (model->document) > 0
                                     ? tw_scene_variables_write (model->variables, model->attachments, error)
                                     : json_object ();

  for (int i = 0; variables != NULL && i < tw_document_count_scenes (model->document); i++)
    if (json_object_get (tw_document_get_scene (model->document, i), "variables") == NULL)
      json_object_set ((json_t *) tw_document_get_scene (model->document, i), "variables", variables);
  return variables != NULL;
}

static void
translate_key (const json_t *object, const char *key)
{
  const char *const text = json_string_value (json_object_get (object, key));

  if (text != NULL)
    json_object_set_new ((json_t *) object, key, tw_json_from_text (_ (text)));
}

void
tw_model_translate (TwModel *model)
{
  if (!model->is_bundled)
    return;

  g_autoptr (TwDocument) english = model->document;
  model->document = tw_edit_set_title (english, _ (english->title));
  json_decref (model->document->settings);
  model->document->settings = json_deep_copy (english->settings);
  translate_key (model->document->settings, "description");
  for (int i = 0; i < tw_document_count_scenes (model->document); i++)
    translate_key (tw_document_get_scene (model->document, i), "caption");
}

TwModel *
tw_model_open_example (const char *name, GError **error)
{
  const char *const directory = tw_model_is_lesson (name) ? "lessons/" : "examples/";
  g_autofree char *graph_uri = g_strconcat (TW_RESOURCES, directory, name, ".json", NULL);
  g_autofree char *variables_uri = g_strconcat (TW_RESOURCES, directory, name, ".safetensors", NULL);
  g_autoptr (GBytes) graph = tw_file_read (graph_uri, error);
  g_autoptr (GBytes) variables = tw_file_read (variables_uri, NULL); /* only trained examples have variables */

  g_autoptr (TwModel) model = graph != NULL ? parse_members (graph, variables, name, error) : NULL;
  if (model == NULL || !store_scene_variables (model, error))
    return NULL;
  model->is_bundled = true;
  return g_steal_pointer (&model);
}

void
tw_model_clear_unavailable_devices (TwModel *model)
{
  g_autoptr (TwDocument) opened = model->document;
  g_autoptr (GHashTable) absent = g_hash_table_new (g_str_hash, g_str_equal);

  model->document = tw_document_copy (opened);
  for (guint i = 0; !model->is_native && i < opened->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (opened, i);

      if (item->device == NULL || tw_device_find (item->device, NULL) != NULL)
        continue;
      g_clear_pointer (&tw_document_edit_item (model->document, item->id)->device, g_free);
      if (g_hash_table_add (absent, item->device))
        g_ptr_array_add (
            model->warnings,
            g_strdup_printf (
                _ ("The file names the device %s, which this machine does not have. Its nodes run on the default device."),
                item->device));
    }
}

static GBytes *
serialize_graph (const TwDocument *document, GHashTable *tensors)
{
  g_autoptr (json_t) json = tw_document_to_json (document, tensors);
  char *text = tw_document_json_to_text (json);

  return g_bytes_new_take (text, strlen (text));
}

static void
copy_tensor (gpointer name, gpointer tensor, gpointer table)
{
  g_hash_table_insert (table, g_strdup (name), tw_tensor_ref (tensor));
}

static void
copy_member (gpointer name, gpointer bytes, gpointer table)
{
  g_hash_table_insert (table, g_strdup (name), g_bytes_ref (bytes));
}

static void
add_single_chunk_member (gpointer name, gpointer bytes, gpointer members)
{
  GPtrArray *chunks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  g_ptr_array_add (chunks, g_bytes_ref (bytes));
  g_hash_table_insert (members, name, chunks);
}

/* Uncompressed, because deflate reduces trained weights by less than 10% and takes many times as long as writing. */
static bool
write_archive (const TwModel *model, const char *path, GCancellable *cancellable, GError **error)
{
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();
  g_autoptr (GHashTable) small_members = tw_member_table_new ();
  g_autoptr (GHashTable) members =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, (GDestroyNotify) g_ptr_array_unref);

  g_hash_table_foreach (model->variables, copy_tensor, tensors);
  g_hash_table_foreach (model->attachments, copy_member, small_members);
  tw_scene_tensors_prune (model->document, small_members);
  g_hash_table_insert (small_members, g_strdup (GRAPH_MEMBER), serialize_graph (model->document, tensors));
  g_hash_table_foreach (small_members, add_single_chunk_member, members);
  g_hash_table_insert (members, (gpointer) VARIABLES_MEMBER, tw_safetensors_list_chunks (tensors));
  return tw_zip_write_uncompressed (path, members, cancellable, error);
}

bool
tw_model_save_cancellable (const TwModel *model, const char *path, GCancellable *cancellable, GError **error)
{
  if (!tw_path_has_extension (path, ".json"))
    return write_archive (model, path, cancellable, error);

  g_autoptr (GBytes) bytes = serialize_graph (model->document, NULL);
  if (tw_file_check_size (g_bytes_get_size (bytes), error))
    return tw_file_write (path, bytes, error);
  tw_error_prefix_path (error, path);
  return false;
}

bool
tw_model_save (const TwModel *model, const char *path, GError **error)
{
  return tw_model_save_cancellable (model, path, NULL, error);
}
