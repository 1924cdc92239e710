/* Opening a model of any supported format. */
#pragma once

#include "engine/model/model.h"

/* Opens the file at path, regardless of its extension, or a TensorFlow model's directory or prefix, or else the
 * example with this name. Callable from any thread. */
[[nodiscard]] TwModel *tw_model_open (const char *path, GError **error);
