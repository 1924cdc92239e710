/* A lesson is a document with scenes: captions, each with a UI state. They are stored as JSON in the document's
 * settings, so save and undo cover them. docs/file-format.md describes their keys. */
#pragma once

#include "engine/document/document.h"

#define TW_SCENES_KEY "scenes"

int tw_document_count_scenes (const TwDocument *document);
/* Borrowed and not validated. NULL if index is out of range. */
const json_t *tw_document_get_scene (const TwDocument *document, int index);
/* "" if the scene has no caption. */
const char *tw_document_get_caption (const TwDocument *document, int index);

/* Edits, as in edit.h. Indices must be in range; an insertion index may equal the scene count. */

TwDocument *tw_edit_insert_scene (const TwDocument *document, int index, const json_t *scene);
TwDocument *tw_edit_replace_scene (const TwDocument *document, int index, const json_t *scene);
TwDocument *tw_edit_remove_scene (const TwDocument *document, int index);
TwDocument *tw_edit_move_scene (const TwDocument *document, int from, int to);
/* Sets a string-valued key. A NULL text removes the key. */
TwDocument *tw_edit_set_scene_text (const TwDocument *document, int index, const char *key, const char *text);

/* Updates the node names in the scenes. rename returns a new string, or NULL if the name is unchanged. */
typedef char *(*TwRenameFunc) (GHashTable *renames, const char *name);
void tw_draft_rename_in_scenes (TwDocument *draft, TwRenameFunc rename, GHashTable *renames);
