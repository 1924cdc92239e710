/* Owns the document, its undo history and its lowering.
 *
 * Properties: "document", "lowering", "path", "modified".
 *
 * Signals:
 * - "model-replaced" (const TwModel *model): before the new document is lowered.
 * - "model-loaded" (): after tw_editor_show_loaded_model() has shown it.
 * - "history-moved" (const TwDocument *before, const TwDocument *after): on undo and redo, before the change is
 * emitted.
 * - "amend-revision" (TwChange change): after lowering; the handler returns a revision that replaces the current one,
 * or NULL. */
#pragma once

#include "engine/document/undo-history.h"
#include "engine/io/file-identity.h"
#include "engine/lowering/lower.h"
#include "engine/model/model.h"
#include "ui/model/notifier.h"

#define TW_TYPE_EDITOR (tw_editor_get_type ())
G_DECLARE_FINAL_TYPE (TwEditor, tw_editor, TW, EDITOR, GObject)

[[nodiscard]] TwEditor *tw_editor_new (TwNotifier *notifier, int thread_count);

const TwHistory *tw_editor_get_history (const TwEditor *self);
/* The current revision. */
const TwDocument *tw_editor_get_document (const TwEditor *self);
/* The lowering of the current revision, or of an earlier one with the same graph. */
TwLowering *tw_editor_get_lowering (const TwEditor *self);
/* The file that Save writes. NULL for a new document, an example or an import. */
const char *tw_editor_get_path (const TwEditor *self);
/* See TwModel. */
GHashTable *tw_editor_get_attachments (const TwEditor *self);
/* Values by name that the session loads with the next lowering, or NULL. */
GHashTable *tw_editor_get_pending_variables (const TwEditor *self);
/* Increments whenever another model is shown. */
uint64_t tw_editor_get_generation (const TwEditor *self);
/* Increments with tw_editor_mark_variables_changed(). */
uint64_t tw_editor_get_variables_version (const TwEditor *self);
/* The stamp of the file when it was read or last saved. */
TwFileStamp tw_editor_get_file_stamp (const TwEditor *self);
int tw_editor_get_pending_save_count (const TwEditor *self);

/* Whether path has an extension that Save can write. */
bool tw_path_is_document (const char *path);

/* The file name, or else the document's title. Free with g_free(). */
[[nodiscard]] char *tw_editor_get_name (const TwEditor *editor);

/* Replaces the document without confirmation. path, which may be NULL, is the file that Save writes. */
void tw_editor_show_model (TwEditor *self, const TwModel *model, const char *path);

/* A model that has been read but is not shown yet. */
typedef struct
{
  TwModel *model;
  char *source;      /* absolute path, or NULL for an example */
  TwFileStamp stamp; /* of source, taken before it was read */
} TwLoadedModel;

void tw_loaded_model_free (TwLoadedModel *loaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwLoadedModel, tw_loaded_model_free)

/* Reads a file or an example on a worker thread. */
void tw_editor_load_async (TwEditor *self, const char *path, GAsyncReadyCallback callback, gpointer data);

/* Returns NULL if the workspace has closed, or after reporting the read error. */
[[nodiscard]] TwLoadedModel *tw_editor_load_finish (TwEditor *self, GAsyncResult *result);
void tw_editor_show_loaded_model (TwEditor *self, const TwLoadedModel *loaded);

/* Takes ownership of revision and pushes it as one undo step, or merges it into the last step if gesture is the same.
 * If revision is NULL, reports and clears *error, so the result of an edit function can be passed directly. */
bool tw_editor_apply_edit (TwEditor *self, const char *label, const char *gesture, TwDocument *revision,
                           GError **error);

/* Edits one key of the document's settings. Takes ownership of value; NULL removes the key. */
void tw_editor_set_setting (TwEditor *self, const char *label, const char *gesture, const char *key, json_t *value);

/* Replaces the current revision without an undo step, for derived settings. */
void tw_editor_amend_revision (TwEditor *self, const TwDocument *revision);

/* Like an edit, but an unmodified document stays unmodified. If label is NULL, adds no undo step. Always lowers again.
 */
void tw_editor_apply_transient_revision (TwEditor *self, const TwDocument *revision, const char *label);

/* Lowers the current revision again, which drops the nodes that were added to the old graph. */
void tw_editor_rebuild_graph (TwEditor *self);
void tw_editor_undo (TwEditor *self);
void tw_editor_redo (TwEditor *self);

/* Undoes until revision is current. Emits no change, so tw_editor_apply_transient_revision() must follow. */
void tw_editor_undo_to_revision (TwEditor *self, const TwDocument *revision);

/* Makes the next edit a separate undo step. */
void tw_editor_end_gesture (TwEditor *self);

/* Takes ownership of variables. */
void tw_editor_set_pending_variables (TwEditor *self, GHashTable *variables);
[[nodiscard]] GHashTable *tw_editor_steal_pending_variables (TwEditor *self);

/* Copies the current attachments into attachments, which then replaces them. */
void tw_editor_add_attachments (TwEditor *self, GHashTable *attachments);

/* Whether the document or the variables differ from the file. */
bool tw_editor_is_modified (const TwEditor *self);
bool tw_editor_has_modified_variables (const TwEditor *self);

/* Whether another window or process has written the file since it was read or saved here. Deletion does not count,
 * because saving would overwrite nothing. */
bool tw_editor_has_file_changed (const TwEditor *self);

/* Records that the session's variables differ from the file's, as after training. Cheap enough for every step. */
void tw_editor_mark_variables_changed (TwEditor *self);
void tw_editor_revert_variables_version (TwEditor *self, uint64_t version);

/* These two bracket an asynchronous save. */
void tw_editor_begin_save (TwEditor *self);
void tw_editor_end_save (TwEditor *self);

/* Records that path holds revision and the variables of variables_version. */
void tw_editor_mark_saved (TwEditor *self, const TwDocument *revision, uint64_t variables_version, const char *path,
                           TwFileStamp stamp);

/* Marks a recovered document as modified. stamp is that of its file when the recovery copy was made. */
void tw_editor_mark_recovered (TwEditor *self, TwFileStamp stamp);
