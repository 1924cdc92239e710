/* The bundled photos. data/photos/README.md has their credits. */
#include "engine/datasets/photos.h"

#include "engine/datasets/catalog.h"
#include "engine/io/file.h"
#include "engine/io/image.h"

static const struct
{
  const char *uri;
  const char *title;
} photos[] = {
  [TW_PHOTO_CAT] = { TW_RESOURCES "photos/cat.jpg", N_ ("Sample photo · cat") },
  [TW_PHOTO_COFFEE] = { TW_RESOURCES "photos/coffee.jpg", N_ ("Sample photo · coffee") },
  [TW_PHOTO_CAMERA] = { TW_RESOURCES "photos/camera.jpg", N_ ("Sample photo · tripod") },
  [TW_PHOTO_ROCKET] = { TW_RESOURCES "photos/rocket.jpg", N_ ("Sample photo · rocket") },
};
static_assert (G_N_ELEMENTS (photos) == TW_PHOTO_COUNT);

TwTensor *
tw_photo_read (TwPhoto photo, GError **error)
{
  return tw_image_read (photos[photo].uri, error);
}

const char *
tw_photo_get_title (TwPhoto photo)
{
  return _ (photos[photo].title);
}

bool
tw_input_defaults_to_photo (const TwLowering *lowering)
{
  const json_t *const source = json_object_get (json_object_get (lowering->document->settings, "data"), "source");

  return lowering->signature.input_kind == TW_INPUT_IMAGE && !tw_input_accepts_digits (lowering)
         && g_strcmp0 (json_string_value (source), TW_SOURCE_DIGITS) != 0;
}
