/* The bundled photos, which are the default input of models that do not take digits. Thread-safe. */
#pragma once

#include "engine/lowering/lower.h"

typedef enum
{
  TW_PHOTO_CAT,
  TW_PHOTO_COFFEE,
  TW_PHOTO_CAMERA,
  TW_PHOTO_ROCKET,
  TW_PHOTO_COUNT,
} TwPhoto;

/* Returns a new uint8 tensor of height × width × 3. */
[[nodiscard]] TwTensor *tw_photo_read (TwPhoto photo, GError **error);
/* Translated. */
const char *tw_photo_get_title (TwPhoto photo);

/* Whether the default image is a photo. It is a digit if tw_input_accepts_digits(), or if the document names the
 * digits as its data. */
bool tw_input_defaults_to_photo (const TwLowering *lowering);
