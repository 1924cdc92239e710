/* Access control for the dataset paths in a document. An untrusted document must not display, or train on, the
 * user's other files. Any thread may call these functions. */
#pragma once

#include "engine/core/error.h"

/* Records on disk, for the current user, that the user selected source explicitly. */
void tw_source_mark_trusted (const char *source);

/* A document may reference a catalog dataset, data in its own directory, or data that the user selected before.
 * document_path is NULL for a document that has no file. */
[[nodiscard]] bool tw_source_check_trusted (const char *source, const char *document_path, GError **error);
