/* Reads IDX, the format of MNIST. A file may be gzipped, regardless of its name. */
#pragma once

#include "engine/core/tensor.h"

/* Takes a path or a resource:// URI. */
[[nodiscard]] TwTensor *tw_idx_read (const char *path, GError **error);
[[nodiscard]] TwTensor *tw_idx_parse (GBytes *bytes, const char *name, GError **error);

/* Whether path has an IDX header; if so, sets shape. Reads only the header. */
bool tw_idx_peek (const char *path, TwShape *shape);
