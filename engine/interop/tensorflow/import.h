/* Imports TensorFlow files: a GraphDef, a checkpoint or a SavedModel, with the graph in binary or text format. */
#pragma once

#include "engine/model/model.h"

/* Whether path is a directory, a checkpoint prefix or one of a checkpoint's files. */
bool tw_tensorflow_can_open (const char *path);
/* Whether path is a directory that contains a SavedModel or a checkpoint. */
bool tw_tensorflow_is_model_directory (const char *path);
/* Requires tw_tensorflow_can_open (path). Defined in locate-files.c. */
[[nodiscard]] TwModel *tw_tensorflow_open (const char *path, GError **error);

/* bytes is the contents of path. prefix, which may be NULL, is the checkpoint prefix for the variables; a SavedModel
 * implies its prefix. If bytes is not a graph, the error describes the detected file type. */
[[nodiscard]] TwModel *tw_tensorflow_parse (GBytes *bytes, const char *path, const char *prefix, GError **error);
