/* Tiles one sample's feature maps into an image. */
#include "engine/training/feature-map-grid.h"

#include <math.h>
#include <string.h>

constexpr int MAX_CHANNELS = 64;
constexpr int MAX_SIDE = 64;
constexpr int GAP_GRAY = 0xb0;

static const uint8_t negative_color[3] = { 0xa8, 0x18, 0x2b };
static const uint8_t positive_color[3] = { 0x1a, 0x5a, 0xa3 };
static const uint8_t non_finite_color[3] = { 0xe0, 0x14, 0xd2 };

static double
find_max_abs (const TwTensor *feature_maps)
{
  double max_abs = 0;

  for (int64_t i = 0; i < feature_maps->size / feature_maps->shape.dims[0]; i++)
    {
      const double magnitude = fabs (tw_tensor_get_real (feature_maps, i));

      if (isfinite (magnitude))
        max_abs = MAX (max_abs, magnitude);
    }
  return max_abs;
}

static void
paint_element (uint8_t *pixel, double value, double max_abs)
{
  const uint8_t *const color = !isfinite (value) ? non_finite_color : value < 0 ? negative_color : positive_color;
  const double strength = !isfinite (value) ? 1 : max_abs > 0 ? fabs (value) / max_abs : 0;

  for (int i = 0; i < 3; i++)
    pixel[i] = (uint8_t) (255.5 + strength * (color[i] - 255));
}

TwTensor *
tw_feature_map_grid_new (const TwTensor *feature_maps, GError **error)
{
  const int64_t *const dims = feature_maps->shape.dims;
  const int64_t stride = (MAX (dims[1], dims[2]) + MAX_SIDE - 1) / MAX_SIDE;
  const int64_t height = (dims[1] + stride - 1) / stride;
  const int64_t width = (dims[2] + stride - 1) / stride;
  const int64_t channels = MIN (dims[3], MAX_CHANNELS);
  const int64_t columns = (int64_t) ceil (sqrt ((double) channels));
  const int64_t rows = (channels + columns - 1) / columns;
  const double max_abs = find_max_abs (feature_maps);
  TwTensor *grid = tw_tensor_new (TW_UINT8, TW_SHAPE (rows * (height + 1) - 1, columns * (width + 1) - 1, 3), error);

  if (grid == NULL)
    return NULL;
  memset (grid->data, GAP_GRAY, tw_tensor_bytes (grid));
  for (int64_t channel = 0; channel < channels; channel++)
    for (int64_t y = 0; y < height; y++)
      for (int64_t x = 0; x < width; x++)
        {
          const int64_t row = channel / columns * (height + 1) + y;
          const int64_t column = channel % columns * (width + 1) + x;

          paint_element ((uint8_t *) grid->data + 3 * (row * grid->shape.dims[1] + column),
                         tw_tensor_get_real (feature_maps, (y * dims[2] + x) * stride * dims[3] + channel), max_abs);
        }
  return grid;
}
