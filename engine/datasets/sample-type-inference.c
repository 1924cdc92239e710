/* Infers whether the values of an array or a table are pixels. They are converted to uint8 only if that is lossless. */
#include "engine/core/tensor-elements.h"
#include "engine/datasets/reader.h"

#include <math.h>

/* Nine values are more likely tabular features than a 3×3 image. */
constexpr int MIN_SIDE = 8;
/* In gray levels. It allows for a pixel that was divided by 255 and then written with six decimals. */
constexpr double ROUNDING_TOLERANCE = 0.001;

int64_t
tw_infer_image_side (int64_t count)
{
  const int64_t side = lround (sqrt ((double) count));

  return side >= MIN_SIDE && side * side == count ? side : 0;
}

static bool
is_channel_count (int64_t size)
{
  return size == 1 || size == 3;
}

/* Whether every value times factor is an integer from 0 to 255. */
static bool
are_pixel_values (TwTensor *const splits[2], float factor)
{
  for (int split = 0; split < 2; split++)
    for (int64_t i = 0; splits[split] != NULL && i < splits[split]->size; i++)
      {
        const float level = ((const float *) splits[split]->data)[i] * factor;

        if (!(level >= 0 && level <= 255 + ROUNDING_TOLERANCE)
            || fabsf (level - (float) (int) (level + 0.5F)) > ROUNDING_TOLERANCE)
          return false;
      }
  return true;
}

static TwTensor *
convert_to_uint8 (const TwTensor *values, float factor, GError **error)
{
  TwTensor *bytes = tw_tensor_new (TW_UINT8, values->shape, error);

  for (int64_t i = 0; bytes != NULL && i < values->size; i++)
    ((uint8_t *) bytes->data)[i] = (uint8_t) (int) (((const float *) values->data)[i] * factor + 0.5F);
  return bytes;
}

/* From N×C×H×W, PyTorch's layout. */
static TwTensor *
transpose_to_nhwc (const TwTensor *tensor, GError **error)
{
  const int64_t *const dims = tensor->shape.dims;
  const int64_t plane_size = dims[2] * dims[3];
  TwTensor *result = tw_tensor_new (tensor->dtype, TW_SHAPE (dims[0], dims[2], dims[3], dims[1]), error);

  for (int64_t sample = 0, source_index = 0; result != NULL && sample < dims[0]; sample++)
    for (int64_t channel = 0; channel < dims[1]; channel++)
      for (int64_t pixel = 0; pixel < plane_size; pixel++)
        tw_tensor_copy_elements (result, (sample * plane_size + pixel) * dims[1] + channel, tensor, source_index++, 1);
  return result;
}

static TwTensor *
reshape_to_nhwc (const TwTensor *tensor, GError **error)
{
  const int64_t *const dims = tensor->shape.dims;
  const int rank = tensor->shape.rank;
  const int64_t side = rank == 2 ? tw_infer_image_side (dims[1]) : 0;

  if (rank < 2 || rank > 4 || !tw_dtype_in (tensor->dtype, TW_REALS | TW_BOOLS))
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
               _ ("Samples must be rows of real numbers or images, but this is %s of shape %s."),
               tw_dtype_name (tensor->dtype), tw_shape_format (&tensor->shape).text);
      return NULL;
    }
  if (rank == 4)
    return is_channel_count (dims[1]) && !is_channel_count (dims[3]) ? transpose_to_nhwc (tensor, error)
                                                                     : tw_tensor_ref (tensor);
  if (rank == 3)
    return tw_tensor_new_view (tensor, 0, TW_SHAPE (dims[0], dims[1], dims[2], 1));
  return tw_tensor_new_view (tensor, 0,
                             side > 0 ? TW_SHAPE (dims[0], side, side, 1) : TW_SHAPE (dims[0], 1, dims[1], 1));
}

static bool
check_finite (const TwTensor *values, GError **error)
{
  for (int64_t i = 0; i < values->size; i++)
    if (!isfinite (((const float *) values->data)[i]))
      return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                      _ ("Sample %lld contains NaN, infinity or a number too large for float32."),
                      (long long) (i / (values->size / values->shape.dims[0])));
  return true;
}

/* Takes ownership of tensor. Returns false if it is NULL. */
static bool
replace_tensor (TwTensor **slot, TwTensor *tensor)
{
  tw_tensor_unref (*slot);
  *slot = tensor;
  return tensor != NULL;
}

/* Restores rows that were reshaped to images only because their length is a square. */
static void
flatten_to_rows (TwTensor *splits[2])
{
  for (int i = 0; i < 2; i++)
    if (splits[i] != NULL)
      {
        const int64_t *const dims = splits[i]->shape.dims;

        replace_tensor (&splits[i],
                        tw_tensor_new_view (splits[i], 0, TW_SHAPE (dims[0], 1, dims[1] * dims[2] * dims[3], 1)));
      }
}

bool
tw_arrays_convert_to_samples (TwTensor *splits[2], GError **error)
{
  const bool are_rows = (splits[0] != NULL ? splits[0] : splits[1])->shape.rank == 2;
  bool are_images = true;
  bool are_uint8 = true;

  for (int i = 0; i < 2; i++)
    if (splits[i] != NULL)
      {
        if (!replace_tensor (&splits[i], reshape_to_nhwc (splits[i], error)))
          return false;
        are_images = are_images && splits[i]->shape.dims[1] > 1;
        are_uint8 = are_uint8 && splits[i]->dtype == TW_UINT8;
      }
  if (are_images && are_uint8)
    return true;
  for (int i = 0; i < 2; i++)
    if (splits[i] != NULL
        && !(replace_tensor (&splits[i], tw_tensor_cast (splits[i], TW_FLOAT32, error))
             && check_finite (splits[i], error)))
      return false;

  /* Pixels run from 0 to 1 if they were divided by 255 before they were saved. */
  const float factor = are_images && are_pixel_values (splits, 255) ? 255 : 1;
  if (!are_images || (factor == 1 && !are_pixel_values (splits, 1)))
    {
      if (are_rows)
        flatten_to_rows (splits);
      return true;
    }
  for (int i = 0; i < 2; i++)
    if (splits[i] != NULL && !replace_tensor (&splits[i], convert_to_uint8 (splits[i], factor, error)))
      return false;
  return true;
}
