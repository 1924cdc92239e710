/* Recovery directories, which store unsaved documents. */
#include "ui/files/recovery-directory.h"

#include "engine/core/tensor.h"
#include "engine/document/graph-json.h"
#include "engine/document/lesson-scenes.h"
#include "engine/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

#define MODEL_FILE "work.twalk"
#define LABEL_FILE "label.json"
#define ID_MEMBER "autosave-id"

/* A directory without work.twalk that is younger than this is about to be locked by its creator. */
constexpr int GRACE_PERIOD_SECONDS = 60;

static char *
get_root (void)
{
  return g_build_filename (g_get_user_state_dir (), "tensorwalk", "recovery", NULL);
}

static TwRecoveryDirectory *
recovery_directory_new_named (const char *id)
{
  g_autofree char *root = get_root ();
  TwRecoveryDirectory *recovery_directory = g_new (TwRecoveryDirectory, 1);

  *recovery_directory = (TwRecoveryDirectory) { .directory = g_build_filename (root, id, NULL), .lock_fd = -1 };
  return recovery_directory;
}

TwRecoveryDirectory *
tw_recovery_directory_new (void)
{
  g_autofree char *id = g_uuid_string_random ();

  return recovery_directory_new_named (id);
}

static void
unlock_directory (TwRecoveryDirectory *recovery_directory)
{
  if (recovery_directory->lock_fd >= 0)
    close (recovery_directory->lock_fd);
  recovery_directory->lock_fd = -1;
}

static bool
lock_directory (TwRecoveryDirectory *recovery_directory)
{
  recovery_directory->lock_fd =
      g_open (recovery_directory->directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC, 0);
  if (recovery_directory->lock_fd >= 0 && flock (recovery_directory->lock_fd, LOCK_EX | LOCK_NB) != 0)
    unlock_directory (recovery_directory);
  return recovery_directory->lock_fd >= 0;
}

static void
clear_written_model (TwRecoveryDirectory *recovery_directory)
{
  g_clear_pointer (&recovery_directory->written_model, tw_model_free);
  g_clear_pointer (&recovery_directory->written_id, g_free);
}

void
tw_recovery_directory_free (TwRecoveryDirectory *recovery_directory)
{
  clear_written_model (recovery_directory);
  unlock_directory (recovery_directory);
  g_clear_pointer (&recovery_directory->time, g_date_time_unref);
  g_free (recovery_directory->directory);
  g_free (recovery_directory->name);
  g_free (recovery_directory->origin);
  g_free (recovery_directory);
}

char *
tw_recovery_directory_get_model_path (const TwRecoveryDirectory *recovery_directory)
{
  return g_build_filename (recovery_directory->directory, MODEL_FILE, NULL);
}

static bool
write_json (const char *path, const json_t *json, GError **error)
{
  char *text = tw_json_dump (json, 0);
  g_autoptr (GBytes) bytes = g_bytes_new_take (text, strlen (text));

  return tw_file_write (path, bytes, error);
}

/* A path need not be UTF-8, so it is stored as a URI. */
static bool
write_label (const TwRecoveryDirectory *recovery_directory, const TwRecoveryLabel *label, GError **error)
{
  g_autofree char *path = g_build_filename (recovery_directory->directory, LABEL_FILE, NULL);
  g_autofree char *uri = label->origin != NULL ? g_filename_to_uri (label->origin, NULL, NULL) : NULL;
  const TwFileStamp stamp = label->origin_stamp;
  g_autoptr (json_t) json =
      json_pack ("{so ss? s[III]}", "name", tw_json_from_text (label->name), "origin", uri, "origin_stamp",
                 (json_int_t) stamp.inode, (json_int_t) stamp.size, (json_int_t) stamp.modification_time_ns);

  return write_json (path, json, error);
}

static void
read_label (TwRecoveryDirectory *recovery_directory)
{
  g_autofree char *path = g_build_filename (recovery_directory->directory, LABEL_FILE, NULL);
  g_autoptr (json_t) label = json_load_file (path, 0, NULL);
  const char *const name = json_string_value (json_object_get (label, "name"));
  const char *const uri = json_string_value (json_object_get (label, "origin"));
  const json_t *const stamp = json_object_get (label, "origin_stamp");

  recovery_directory->name = g_strdup (name != NULL ? name : _ ("Untitled"));
  recovery_directory->origin = uri != NULL ? g_filename_from_uri (uri, NULL, NULL) : NULL;
  recovery_directory->origin_stamp =
      (TwFileStamp) { (uint64_t) json_integer_value (json_array_get (stamp, 0)),
                      json_integer_value (json_array_get (stamp, 1)), json_integer_value (json_array_get (stamp, 2)) };
}

static char *
build_graph_path (const TwRecoveryDirectory *recovery_directory, const char *id)
{
  return g_strconcat (recovery_directory->directory, G_DIR_SEPARATOR_S, id, ".json", NULL);
}

/* The constants that a .twalk file stores outside graph.json, by name. */
static GHashTable *
collect_constants (const TwDocument *document)
{
  GHashTable *constants = tw_tensor_table_new ();

  for (guint i = 0; i < document->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (document, i);

      if (item->constant != NULL)
        g_hash_table_insert (constants, g_strdup (item->name), tw_tensor_ref (item->constant));
    }
  return constants;
}

static bool
are_tables_equal (GHashTable *table, GHashTable *other_table, GEqualFunc are_values_equal)
{
  GHashTableIter iter;
  gpointer key = NULL;
  gpointer value = NULL;

  g_hash_table_iter_init (&iter, table);
  while (g_hash_table_iter_next (&iter, &key, &value))
    if (!g_hash_table_contains (other_table, key) || !are_values_equal (value, g_hash_table_lookup (other_table, key)))
      return false;
  return g_hash_table_size (table) == g_hash_table_size (other_table);
}

/* Shared tensors are immutable, so equal pointers mean equal values. The scenes decide which attachments are saved. */
static bool
has_same_tensors (const TwModel *model, const TwModel *other)
{
  g_autoptr (GHashTable) constants = collect_constants (model->document);
  g_autoptr (GHashTable) other_constants = collect_constants (other->document);
  const json_t *const scenes = json_object_get (model->document->settings, TW_SCENES_KEY);
  const json_t *const other_scenes = json_object_get (other->document->settings, TW_SCENES_KEY);

  return are_tables_equal (model->variables, other->variables, g_direct_equal)
         && are_tables_equal (constants, other_constants, g_direct_equal)
         && are_tables_equal (model->attachments, other->attachments, g_bytes_equal)
         && (scenes == other_scenes || json_equal (scenes, other_scenes));
}

static bool
write_graph (const TwRecoveryDirectory *recovery_directory, const TwDocument *document, GError **error)
{
  g_autofree char *path = build_graph_path (recovery_directory, recovery_directory->written_id);
  g_autoptr (GHashTable) constants = tw_tensor_table_new ();
  g_autoptr (json_t) json = tw_document_to_json (document, constants);

  return write_json (path, json, error);
}

static void
copy_attachment (gpointer name, gpointer bytes, gpointer attachments)
{
  g_hash_table_insert (attachments, g_strdup (name), g_bytes_ref (bytes));
}

static bool
write_model (TwRecoveryDirectory *recovery_directory, const TwModel *model, GCancellable *cancellable, GError **error)
{
  g_autofree char *path = tw_recovery_directory_get_model_path (recovery_directory);
  g_autofree char *id = g_uuid_string_random ();
  g_autofree char *old_graph_path = recovery_directory->written_id != NULL
                                        ? build_graph_path (recovery_directory, recovery_directory->written_id)
                                        : NULL;
  g_autoptr (TwModel) copy = tw_model_new (model->document);

  g_hash_table_unref (copy->variables);
  copy->variables = g_hash_table_ref (model->variables);
  g_hash_table_foreach (model->attachments, copy_attachment, copy->attachments);
  g_hash_table_insert (copy->attachments, g_strdup (ID_MEMBER), g_bytes_new (id, strlen (id)));
  clear_written_model (recovery_directory); /* releases the old tensors */
  if (!tw_model_save_cancellable (copy, path, cancellable, error))
    return false;
  if (old_graph_path != NULL)
    g_unlink (old_graph_path);
  g_hash_table_remove (copy->attachments, ID_MEMBER);
  recovery_directory->written_model = g_steal_pointer (&copy);
  recovery_directory->written_id = g_steal_pointer (&id);
  return true;
}

bool
tw_recovery_directory_apply_latest_graph (const TwRecoveryDirectory *recovery_directory, TwModel *model, GError **error)
{
  GBytes *const id_bytes = g_hash_table_lookup (model->attachments, ID_MEMBER);
  g_autofree char *id =
      id_bytes != NULL ? g_strndup (g_bytes_get_data (id_bytes, NULL), g_bytes_get_size (id_bytes)) : NULL;
  g_autofree char *path = id != NULL && g_uuid_string_is_valid (id) ? build_graph_path (recovery_directory, id) : NULL;

  g_hash_table_remove (model->attachments, ID_MEMBER);
  if (path == NULL || !g_file_test (path, G_FILE_TEST_EXISTS))
    return true;

  g_autoptr (GBytes) bytes = tw_file_read (path, error);
  if (bytes == NULL)
    return false;

  g_autoptr (json_t) json = tw_json_parse (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), error);
  g_autoptr (GHashTable) constants = collect_constants (model->document);
  TwDocument *document = json != NULL ? tw_document_from_json (json, constants, error) : NULL;
  if (document == NULL)
    {
      tw_error_prefix_path (error, path);
      return false;
    }
  tw_document_unref (model->document);
  model->document = document;
  return true;
}

bool
tw_recovery_directory_write (TwRecoveryDirectory *recovery_directory, const TwModel *model,
                             const TwRecoveryLabel *label, GCancellable *cancellable, GError **error)
{
  if (recovery_directory->lock_fd < 0
      && (g_mkdir_with_parents (recovery_directory->directory, 0700) != 0 || !lock_directory (recovery_directory)))
    {
      tw_fail (error, TW_ERROR_UNKNOWN, _ ("Cannot create the directory: %s."), g_strerror (errno));
      tw_error_prefix_path (error, recovery_directory->directory);
      return false;
    }
  if (!write_label (recovery_directory, label, error))
    return false;
  if (recovery_directory->written_model != NULL && has_same_tensors (model, recovery_directory->written_model))
    return write_graph (recovery_directory, model->document, error);
  return write_model (recovery_directory, model, cancellable, error);
}

/* The directory may also contain partially written files. */
void
tw_recovery_directory_remove (TwRecoveryDirectory *recovery_directory)
{
  g_autoptr (GDir) directory =
      recovery_directory->lock_fd >= 0 ? g_dir_open (recovery_directory->directory, 0, NULL) : NULL;

  clear_written_model (recovery_directory);
  if (directory == NULL)
    return;
  for (const char *name = g_dir_read_name (directory); name != NULL; name = g_dir_read_name (directory))
    unlinkat (recovery_directory->lock_fd, name, 0);
  g_rmdir (recovery_directory->directory);
  unlock_directory (recovery_directory);
}

static bool
claim_if_abandoned (TwRecoveryDirectory *recovery_directory)
{
  g_autofree char *model_path = tw_recovery_directory_get_model_path (recovery_directory);
  GStatBuf status;

  if (g_stat (model_path, &status) != 0)
    {
      if (g_stat (recovery_directory->directory, &status) == 0
          && g_get_real_time () / G_USEC_PER_SEC - status.st_mtime > GRACE_PERIOD_SECONDS
          && lock_directory (recovery_directory))
        tw_recovery_directory_remove (recovery_directory);
      return false;
    }
  if (!lock_directory (recovery_directory))
    return false;
  read_label (recovery_directory);
  g_stat (recovery_directory->directory, &status); /* modified by every write, unlike work.twalk */
  recovery_directory->time = g_date_time_new_from_unix_local (status.st_mtime);
  return true;
}

GPtrArray *
tw_recovery_directory_claim_abandoned (void)
{
  g_autofree char *root = get_root ();
  g_autoptr (GDir) directory = g_dir_open (root, 0, NULL);
  GPtrArray *claimed = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_recovery_directory_free);
  const char *id = NULL;

  while (directory != NULL && (id = g_dir_read_name (directory)) != NULL)
    {
      TwRecoveryDirectory *recovery_directory = recovery_directory_new_named (id);

      if (claim_if_abandoned (recovery_directory))
        g_ptr_array_add (claimed, recovery_directory);
      else
        tw_recovery_directory_free (recovery_directory);
    }
  return claimed;
}
