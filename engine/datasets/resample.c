/* Separable resampling in fixed point: a horizontal pass and then a vertical one, each rounded to 8 bits. */
#include "engine/datasets/resample.h"

#include <math.h>
#include <string.h>

/* 32 bits, less 8 for a pixel and 2 for the overshoot of the bicubic filter. */
constexpr int FRACTION_BITS = 22;
constexpr int32_t ROUNDING_OFFSET = 1 << (FRACTION_BITS - 1);

/* The filter along one axis. Each row of taps is: the first source index, the tap count, and then the weights. */
typedef struct
{
  TwTensor *taps; /* int32 */
  int64_t first_source, end_source;
} AxisFilter;

enum
{
  TAP_FIRST,
  TAP_COUNT,
  TAP_WEIGHTS,
};

/* The weight of a source pixel whose center is distance source pixels from the center of an output pixel. */
static double
compute_weight (TwInterpolation interpolation, double distance, double scale)
{
  const double x = fabs (distance) / MAX (scale, 1);

  if (interpolation == TW_INTERPOLATION_AREA)
    return MAX (MIN (distance + 0.5, scale / 2) - MAX (distance - 0.5, -scale / 2), 0);
  if (interpolation == TW_INTERPOLATION_BILINEAR)
    return MAX (1 - x, 0);
  /* Keys's cubic with a = −0.5. */
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/* For outputs crop_offset to crop_offset + crop_size of source_size pixels resized to resized_size. */
static AxisFilter
build_filter (int64_t source_size, int64_t resized_size, int64_t crop_offset, int64_t crop_size,
              TwInterpolation interpolation, GError **error)
{
  const double scale = (double) source_size / (double) resized_size;
  const double support = (interpolation == TW_INTERPOLATION_BICUBIC ? 2 : 1) * MAX (scale, 1);
  const int64_t row_size = TAP_WEIGHTS + MIN (2 * (int64_t) ceil (support) + 1, source_size);
  AxisFilter filter = { tw_tensor_new (TW_INT32, TW_SHAPE (crop_size, row_size), error), source_size, 0 };

  for (int64_t i = 0; filter.taps != NULL && i < crop_size; i++)
    {
      int32_t *const row = (int32_t *) filter.taps->data + i * row_size;
      const double center = ((double) (crop_offset + i) + 0.5) * scale;
      const int64_t first = MAX ((int64_t) (center - support + 0.5), 0);
      const int64_t end = MIN ((int64_t) (center + support + 0.5), source_size);
      double sum = 0;

      for (int64_t k = first; k < end; k++)
        sum += compute_weight (interpolation, (double) k + 0.5 - center, scale);
      for (int64_t k = first; k < end; k++)
        row[TAP_WEIGHTS + k - first] = (int32_t) lround (
            compute_weight (interpolation, (double) k + 0.5 - center, scale) / sum * (1 << FRACTION_BITS));
      row[TAP_FIRST] = (int32_t) first;
      row[TAP_COUNT] = (int32_t) (end - first);
      filter.first_source = MIN (filter.first_source, first);
      filter.end_source = MAX (filter.end_source, end);
    }
  return filter;
}

static inline uint8_t
saturate (int32_t sum)
{
  return (uint8_t) CLAMP (sum >> FRACTION_BITS, 0, UINT8_MAX);
}

/* Inlined with a constant channel_count of 1 or 3, so that the sums stay in registers. */
static inline void
filter_row (const TwTensor *taps, const uint8_t *source, int channel_count, uint8_t *destination)
{
  for (int64_t x = 0; x < taps->shape.dims[0]; x++)
    {
      const int32_t *const row = (const int32_t *) taps->data + x * taps->shape.dims[1];
      const uint8_t *pixel = source + (int64_t) row[TAP_FIRST] * channel_count;
      int32_t sums[] = { ROUNDING_OFFSET, ROUNDING_OFFSET, ROUNDING_OFFSET };

      for (int k = 0; k < row[TAP_COUNT]; k++, pixel += channel_count)
        {
#pragma GCC unroll 3
          for (int channel = 0; channel < channel_count; channel++)
            sums[channel] += pixel[channel] * row[TAP_WEIGHTS + k];
        }
#pragma GCC unroll 3
      for (int channel = 0; channel < channel_count; channel++)
        *destination++ = saturate (sums[channel]);
    }
}

/* rows starts at the source row filter->first_source. */
static void
filter_columns (const AxisFilter *filter, const TwTensor *rows, TwTensor *result)
{
  const int64_t row_size = rows->shape.dims[1];
  g_autofree int32_t *sums = g_new (int32_t, row_size);

  for (int64_t y = 0; y < filter->taps->shape.dims[0]; y++)
    {
      const int32_t *const taps = (const int32_t *) filter->taps->data + y * filter->taps->shape.dims[1];
      const uint8_t *source = (const uint8_t *) rows->data + (taps[TAP_FIRST] - filter->first_source) * row_size;
      uint8_t *const destination = (uint8_t *) result->data + y * row_size;

      memset (sums, 0, sizeof (int32_t) * row_size);
      for (int k = 0; k < taps[TAP_COUNT]; k++, source += row_size)
        for (int64_t i = 0; i < row_size; i++)
          sums[i] += source[i] * taps[TAP_WEIGHTS + k];
      for (int64_t i = 0; i < row_size; i++)
        destination[i] = saturate (sums[i] + ROUNDING_OFFSET);
    }
}

TwTensor *
tw_image_resample (const TwTensor *image, TwImageRect source, int64_t height, int64_t width, TwImageRect crop,
                   TwInterpolation interpolation, GError **error)
{
  const int64_t channel_count = image->shape.dims[2];
  const int64_t row_stride = image->shape.dims[1] * channel_count;
  const uint8_t *const corner = (const uint8_t *) image->data + source.top * row_stride + source.left * channel_count;
  g_autoptr (TwTensor) horizontal =
      build_filter (source.width, width, crop.left, crop.width, interpolation, error).taps;

  if (horizontal == NULL)
    return NULL;

  const AxisFilter vertical = build_filter (source.height, height, crop.top, crop.height, interpolation, error);
  g_autoptr (TwTensor) vertical_taps = vertical.taps;
  const TwShape rows_shape = TW_SHAPE (vertical.end_source - vertical.first_source, crop.width * channel_count);
  g_autoptr (TwTensor) rows = vertical_taps != NULL ? tw_tensor_new (TW_UINT8, rows_shape, error) : NULL;
  TwTensor *result =
      rows != NULL ? tw_tensor_new (TW_UINT8, TW_SHAPE (crop.height, crop.width, channel_count), error) : NULL;
  if (result == NULL)
    return NULL;

  for (int64_t y = vertical.first_source; y < vertical.end_source; y++)
    {
      uint8_t *const destination = (uint8_t *) rows->data + (y - vertical.first_source) * rows_shape.dims[1];

      if (channel_count == 3)
        filter_row (horizontal, corner + y * row_stride, 3, destination);
      else
        filter_row (horizontal, corner + y * row_stride, 1, destination);
    }
  filter_columns (&vertical, rows, result);
  return result;
}
