/* Decodes images in any gdk-pixbuf format to uint8 tensors of height × width × 3 (RGB). The EXIF orientation is
 * applied. Transparency is composited over white, or over black for a nearly white drawing, so that it stays
 * visible. An image over 250 megapixels is rejected before decoding. */
#pragma once

#include "engine/core/tensor.h"

/* Takes a path or a resource:// URI. */
[[nodiscard]] TwTensor *tw_image_read (const char *path, GError **error);
[[nodiscard]] TwTensor *tw_image_parse (GBytes *bytes, const char *name, GError **error);
