/* The document, its undo history and its lowering. */
#include "ui/model/editor.h"

#include "engine/core/string-utils.h"
#include "engine/editing/edit.h"
#include "engine/evidence/evidence.h"
#include "engine/interop/model-import.h"

struct _TwEditor
{
  GObject parent;

  TwNotifier *notifier;
  int thread_count; /* TwSessionConfig.threads; constant, so any thread may read it */

  TwHistory *history;
  const TwDocument *document;
  TwLowering *lowering;
  char *path;
  GHashTable *attachments;
  GHashTable *pending_variables;
  uint64_t generation;
  uint64_t variables_version;
  uint64_t saved_variables_version;
  TwFileStamp file_stamp;
  int pending_save_count;
};

G_DEFINE_FINAL_TYPE (TwEditor, tw_editor, G_TYPE_OBJECT)

enum
{
  PROP_DOCUMENT = 1,
  PROP_LOWERING,
  PROP_PATH,
  PROP_MODIFIED,
  PROPERTY_COUNT,
};

static GParamSpec *properties[PROPERTY_COUNT];

enum
{
  SIGNAL_MODEL_REPLACED,
  SIGNAL_MODEL_LOADED,
  SIGNAL_HISTORY_MOVED,
  SIGNAL_AMEND_REVISION,
  SIGNAL_COUNT,
};

static guint signals[SIGNAL_COUNT];

static void
clear_document (TwEditor *self)
{
  g_clear_pointer (&self->history, tw_history_free);
  g_clear_pointer (&self->lowering, tw_lowering_unref);
  g_clear_pointer (&self->path, g_free);
  g_clear_pointer (&self->attachments, g_hash_table_unref);
  g_clear_pointer (&self->pending_variables, g_hash_table_unref);
}

char *
tw_editor_get_name (const TwEditor *editor)
{
  if (editor->path != NULL)
    return g_filename_display_basename (editor->path);
  return g_strdup (editor->document->title[0] != '\0' ? editor->document->title : _ ("Untitled"));
}

bool
tw_path_is_document (const char *path)
{
  return tw_path_has_extension (path, ".twalk") || tw_path_has_extension (path, ".json");
}

/* Makes the history's current revision the editor's. Returns TW_CHANGE_GRAPH if it had to be lowered. */
static TwChange
lower_revision (TwEditor *self)
{
  self->document = tw_history_get_document (self->history);
  if (self->lowering != NULL && self->pending_variables == NULL
      && tw_document_has_same_graph (self->document, self->lowering->document))
    return 0;
  g_clear_pointer (&self->lowering, tw_lowering_unref);
  self->lowering = tw_lower (self->document);
  return TW_CHANGE_GRAPH;
}

static void
publish_revision (TwEditor *self, TwChange change)
{
  g_autoptr (TwDocument) amended = NULL;

  change |= lower_revision (self);
  g_signal_emit (self, signals[SIGNAL_AMEND_REVISION], 0, change, &amended);
  if (amended != NULL)
    {
      tw_history_amend (self->history, amended);
      change |= lower_revision (self);
    }
  tw_notifier_emit_change (self->notifier, change | TW_CHANGE_DOCUMENT | TW_CHANGE_FILE);
}

static void
show_model (TwEditor *self, const TwModel *model, const char *path, TwFileStamp stamp)
{
  TwHistory *const history = tw_history_new (model->document);
  char *const path_copy = g_strdup (path); /* path may be self->path */
  GHashTable *const attachments = g_hash_table_ref (model->attachments);

  clear_document (self);
  self->history = history;
  self->path = path_copy;
  self->attachments = attachments;
  self->pending_variables = g_hash_table_ref (model->variables);
  self->generation++;
  self->file_stamp = stamp;
  self->variables_version = self->saved_variables_version = 0;
  self->pending_save_count = 0;
  g_signal_emit (self, signals[SIGNAL_MODEL_REPLACED], 0, model);
  publish_revision (self, TW_CHANGE_OPENED);
}

void
tw_editor_show_model (TwEditor *self, const TwModel *model, const char *path)
{
  show_model (self, model, path, path != NULL ? tw_file_get_stamp (path) : (TwFileStamp) {});
}

void
tw_loaded_model_free (TwLoadedModel *loaded)
{
  g_clear_pointer (&loaded->model, tw_model_free);
  g_free (loaded->source);
  g_free (loaded);
}

static void
load_model_in_thread (GTask *task, gpointer source, gpointer path, GCancellable *cancellable)
{
  GError *error = NULL;
  g_autoptr (TwLoadedModel) loaded = g_new0 (TwLoadedModel, 1);

  loaded->stamp = tw_file_get_stamp (path);
  loaded->model = tw_model_open (path, &error);
  if (loaded->model == NULL)
    {
      g_task_return_error (task, error);
      return;
    }
  tw_model_clear_unavailable_devices (loaded->model);
  if (!loaded->model->is_native)
    {
      g_autoptr (TwDocument) original = loaded->model->document;

      loaded->model->document = tw_edit_adapt_to_images (original);
    }
  tw_model_apply_evidence (loaded->model, path, TW_EVIDENCE_ALL,
                           &(TwSessionConfig) { .threads = ((const TwEditor *) source)->thread_count });
  if (!loaded->model->is_native || g_file_test (path, G_FILE_TEST_IS_REGULAR))
    loaded->source = g_canonicalize_filename (path, NULL);
  g_task_return_pointer (task, g_steal_pointer (&loaded), (GDestroyNotify) tw_loaded_model_free);
}

void
tw_editor_load_async (TwEditor *self, const char *path, GAsyncReadyCallback callback, gpointer data)
{
  g_autoptr (GTask) task = g_task_new (self, tw_notifier_get_cancellable (self->notifier), callback, data);

  g_task_set_task_data (task, g_strdup (path), g_free);
  g_task_run_in_thread (task, load_model_in_thread);
}

TwLoadedModel *
tw_editor_load_finish (TwEditor *self, GAsyncResult *result)
{
  g_autoptr (GError) error = NULL;
  TwLoadedModel *loaded = g_task_propagate_pointer (G_TASK (result), &error);

  if (loaded == NULL)
    tw_notifier_report_error (self->notifier, error);
  return loaded;
}

/* An import gets no path, so that Save cannot overwrite its source file. */
void
tw_editor_show_loaded_model (TwEditor *self, const TwLoadedModel *loaded)
{
  const bool is_writable = loaded->model->is_native && loaded->source != NULL && tw_path_is_document (loaded->source);

  tw_model_translate (loaded->model);
  show_model (self, loaded->model, is_writable ? loaded->source : NULL, loaded->stamp);
  g_signal_emit (self, signals[SIGNAL_MODEL_LOADED], 0);
}

bool
tw_editor_apply_edit (TwEditor *self, const char *label, const char *gesture, TwDocument *revision, GError **error)
{
  g_autoptr (GError) cause = revision == NULL ? g_steal_pointer (error) : NULL;

  /* Reject a revision whose nesting depth the file reader would reject. */
  if (revision != NULL && !tw_scope_check_nesting (revision, &cause))
    g_clear_pointer (&revision, tw_document_unref);
  if (revision == NULL)
    {
      tw_notifier_report_error (self->notifier, cause);
      g_clear_pointer (&self->pending_variables, g_hash_table_unref);
      return false;
    }
  tw_history_push (self->history, revision, label, gesture);
  tw_document_unref (revision);
  publish_revision (self, 0);
  return true;
}

void
tw_editor_amend_revision (TwEditor *self, const TwDocument *revision)
{
  tw_history_amend (self->history, revision);
  publish_revision (self, 0);
}

void
tw_editor_set_setting (TwEditor *self, const char *label, const char *gesture, const char *key, json_t *value)
{
  g_autoptr (TwDocument) revision = tw_document_copy (self->document);

  if (value != NULL)
    json_object_set_new (revision->settings, key, value);
  else
    json_object_del (revision->settings, key);
  tw_history_push (self->history, revision, label, gesture);
  publish_revision (self, 0);
}

void
tw_editor_rebuild_graph (TwEditor *self)
{
  g_clear_pointer (&self->lowering, tw_lowering_unref);
  publish_revision (self, 0);
}

static void
move_in_history (TwEditor *self, bool (*move) (TwHistory *history))
{
  if (!move (self->history))
    return;
  g_signal_emit (self, signals[SIGNAL_HISTORY_MOVED], 0, self->document, tw_history_get_document (self->history));
  publish_revision (self, 0);
}

void
tw_editor_undo (TwEditor *self)
{
  move_in_history (self, tw_history_undo);
}

void
tw_editor_redo (TwEditor *self)
{
  move_in_history (self, tw_history_redo);
}

bool
tw_editor_is_modified (const TwEditor *self)
{
  return tw_history_is_modified (self->history) || self->variables_version != self->saved_variables_version;
}

bool
tw_editor_has_file_changed (const TwEditor *self)
{
  /* During a save, the change may be this window's own. */
  if (self->path == NULL || self->pending_save_count > 0)
    return false;

  const TwFileStamp stamp = tw_file_get_stamp (self->path);
  return !tw_file_stamp_equal (stamp, self->file_stamp) && !tw_file_stamp_equal (stamp, (TwFileStamp) {});
}

void
tw_editor_mark_variables_changed (TwEditor *self)
{
  const bool was_modified = tw_editor_is_modified (self);

  self->variables_version++;
  if (!was_modified)
    tw_notifier_emit_change (self->notifier, TW_CHANGE_FILE);
}

void
tw_editor_revert_variables_version (TwEditor *self, uint64_t version)
{
  self->variables_version = version;
}

bool
tw_editor_has_modified_variables (const TwEditor *self)
{
  return self->variables_version != self->saved_variables_version;
}

void
tw_editor_end_gesture (TwEditor *self)
{
  tw_history_end_gesture (self->history);
}

void
tw_editor_set_pending_variables (TwEditor *self, GHashTable *variables)
{
  g_clear_pointer (&self->pending_variables, g_hash_table_unref);
  self->pending_variables = variables;
}

GHashTable *
tw_editor_steal_pending_variables (TwEditor *self)
{
  return g_steal_pointer (&self->pending_variables);
}

static void
copy_attachment (gpointer name, gpointer bytes, gpointer table)
{
  g_hash_table_insert (table, g_strdup (name), g_bytes_ref (bytes));
}

void
tw_editor_add_attachments (TwEditor *self, GHashTable *attachments)
{
  /* The old table is not modified, because a pending save may be reading it. */
  g_hash_table_foreach (self->attachments, copy_attachment, attachments);
  g_hash_table_unref (self->attachments);
  self->attachments = g_hash_table_ref (attachments);
}

void
tw_editor_undo_to_revision (TwEditor *self, const TwDocument *revision)
{
  while (tw_history_get_document (self->history) != revision)
    if (!tw_history_undo (self->history))
      break;
}

void
tw_editor_apply_transient_revision (TwEditor *self, const TwDocument *revision, const char *label)
{
  const bool was_saved = !tw_history_is_modified (self->history);

  if (label == NULL)
    tw_history_amend (self->history, revision);
  else
    tw_history_push (self->history, revision, label, NULL);
  if (was_saved)
    tw_history_mark_saved (self->history, revision);
  tw_history_end_gesture (self->history);
  tw_editor_rebuild_graph (self);
}

void
tw_editor_begin_save (TwEditor *self)
{
  tw_history_end_gesture (self->history); /* so that undo can return to the saved revision */
  self->pending_save_count++;
}

void
tw_editor_end_save (TwEditor *self)
{
  self->pending_save_count--;
}

void
tw_editor_mark_saved (TwEditor *self, const TwDocument *revision, uint64_t variables_version, const char *path,
                      TwFileStamp stamp)
{
  g_free (self->path);
  self->path = g_strdup (path);
  self->file_stamp = stamp;
  self->saved_variables_version = variables_version;
  tw_history_mark_saved (self->history, revision);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_FILE);
}

void
tw_editor_mark_recovered (TwEditor *self, TwFileStamp stamp)
{
  self->file_stamp = stamp;
  tw_history_mark_saved (self->history, NULL);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_FILE);
}

const TwHistory *
tw_editor_get_history (const TwEditor *self)
{
  return self->history;
}

const TwDocument *
tw_editor_get_document (const TwEditor *self)
{
  return self->document;
}

TwLowering *
tw_editor_get_lowering (const TwEditor *self)
{
  return self->lowering;
}

const char *
tw_editor_get_path (const TwEditor *self)
{
  return self->path;
}

GHashTable *
tw_editor_get_attachments (const TwEditor *self)
{
  return self->attachments;
}

GHashTable *
tw_editor_get_pending_variables (const TwEditor *self)
{
  return self->pending_variables;
}

uint64_t
tw_editor_get_generation (const TwEditor *self)
{
  return self->generation;
}

uint64_t
tw_editor_get_variables_version (const TwEditor *self)
{
  return self->variables_version;
}

TwFileStamp
tw_editor_get_file_stamp (const TwEditor *self)
{
  return self->file_stamp;
}

int
tw_editor_get_pending_save_count (const TwEditor *self)
{
  return self->pending_save_count;
}

static void
on_propagate (TwEditor *self, const TwChange *change)
{
  if (*change & TW_CHANGE_DOCUMENT)
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_DOCUMENT]);
  if (*change & TW_CHANGE_GRAPH)
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_LOWERING]);
  if (*change & TW_CHANGE_FILE)
    {
      g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_PATH]);
      g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_MODIFIED]);
    }
}

static void
tw_editor_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const TwEditor *const self = TW_EDITOR (object);

  switch (id)
    {
    case PROP_DOCUMENT:
      g_value_set_pointer (value, (gpointer) tw_editor_get_document (self));
      break;
    case PROP_LOWERING:
      g_value_set_pointer (value, (gpointer) tw_editor_get_lowering (self));
      break;
    case PROP_PATH:
      g_value_set_string (value, tw_editor_get_path (self));
      break;
    case PROP_MODIFIED:
      g_value_set_boolean (value, tw_editor_is_modified (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_editor_finalize (GObject *object)
{
  TwEditor *const self = TW_EDITOR (object);

  clear_document (self);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_editor_parent_class)->finalize (object);
}

static void
tw_editor_class_init (TwEditorClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = tw_editor_get_property;
  object_class->finalize = tw_editor_finalize;

  properties[PROP_DOCUMENT] = g_param_spec_pointer ("document", NULL, NULL, TW_PARAM_READABLE);
  properties[PROP_LOWERING] = g_param_spec_pointer ("lowering", NULL, NULL, TW_PARAM_READABLE);
  properties[PROP_PATH] = g_param_spec_string ("path", NULL, NULL, NULL, TW_PARAM_READABLE);
  properties[PROP_MODIFIED] = g_param_spec_boolean ("modified", NULL, NULL, FALSE, TW_PARAM_READABLE);
  g_object_class_install_properties (object_class, PROPERTY_COUNT, properties);

  signals[SIGNAL_MODEL_REPLACED] = g_signal_new ("model-replaced", TW_TYPE_EDITOR, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                                 NULL, G_TYPE_NONE, 1, G_TYPE_POINTER);
  signals[SIGNAL_MODEL_LOADED] =
      g_signal_new ("model-loaded", TW_TYPE_EDITOR, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
  signals[SIGNAL_HISTORY_MOVED] = g_signal_new ("history-moved", TW_TYPE_EDITOR, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                                G_TYPE_NONE, 2, G_TYPE_POINTER, G_TYPE_POINTER);
  signals[SIGNAL_AMEND_REVISION] = g_signal_new ("amend-revision", TW_TYPE_EDITOR, G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                                 NULL, G_TYPE_POINTER, 1, G_TYPE_UINT);
}

static void
tw_editor_init (TwEditor *self)
{
}

TwEditor *
tw_editor_new (TwNotifier *notifier, int thread_count)
{
  TwEditor *self = g_object_new (TW_TYPE_EDITOR, NULL);

  self->notifier = g_object_ref (notifier);
  self->thread_count = thread_count;
  g_signal_connect_object (notifier, "propagate", G_CALLBACK (on_propagate), self, G_CONNECT_SWAPPED);
  return self;
}
