/* A model is a document with its stored values: the contents of one file or bundled example. */
#pragma once

#include "engine/document/document.h"

#include <gio/gio.h>

/* The attachment with the learning curves. Code that continues training must replace or remove it. */
#define TW_CURVES_MEMBER "curves.safetensors"

/* The metadata key under which an export stores the document's preprocessing and class names, as a JSON object. */
#define TW_SETTINGS_METADATA_KEY "tensorwalk"

typedef struct
{
  TwDocument *document;
  GHashTable *variables;   /* name → TwTensor */
  GHashTable *attachments; /* name → GBytes: other archive members, such as scene tensors and those of later releases */
  bool is_native;          /* read from Tensorwalk's format, not imported */
  bool is_bundled;         /* a bundled example or lesson, whose texts have translations */
  bool is_graphdef;        /* a bare node name in a fetch then means the node's effect */
  GPtrArray *warnings;     /* translated messages about changes made by the import */
  json_t *metadata;        /* an imported file's key → string properties, keys in lower case; see engine/evidence/ */
} TwModel;

/* Takes a reference to the document. The tables start empty. */
[[nodiscard]] TwModel *tw_model_new (const TwDocument *document);
void tw_model_free (TwModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwModel, tw_model_free)

/* For the bytes of a .twalk or graph.json file. name is for error messages. */
bool tw_model_recognize_native (GBytes *bytes);
[[nodiscard]] TwModel *tw_model_parse_native (GBytes *bytes, const char *name, GError **error);

/* Clears device assignments of an imported model that this machine does not have, with a warning for each device. */
void tw_model_clear_unavailable_devices (TwModel *model);

/* The names of the bundled examples, in alphabetical order. Free with g_strfreev(). */
char **tw_model_list_examples (void);
/* The same for the lessons, "lesson-1" and on. */
char **tw_model_list_lessons (void);
bool tw_model_is_lesson (const char *name);
/* Opens an example or a lesson. */
[[nodiscard]] TwModel *tw_model_open_example (const char *name, GError **error);

/* Translates the title, description and captions of a bundled model into the user's language. */
void tw_model_translate (TwModel *model);

/* Saves atomically as .twalk, or as .json, which omits the variables. */
[[nodiscard]] bool tw_model_save (const TwModel *model, const char *path, GError **error);
/* The same, stopping with TW_ERROR_CANCELLED when cancellable, which may be NULL, is cancelled. */
[[nodiscard]] bool tw_model_save_cancellable (const TwModel *model, const char *path, GCancellable *cancellable,
                                              GError **error);
