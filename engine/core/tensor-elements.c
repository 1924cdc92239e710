/* Reading and writing elements of any type. */
#include "engine/core/tensor-elements.h"

#include <complex.h>
#include <math.h>

/* An out-of-range conversion is undefined in C. This returns INT64_MIN, as TensorFlow does on x86. */
static int64_t
truncate_real (double value)
{
  return fabs (value) < 0x1p63 ? (int64_t) value : INT64_MIN;
}

int64_t
tw_tensor_get_integer (const TwTensor *tensor, int64_t index)
{
  switch (tensor->dtype)
    {
    case TW_INT8:
      return ((const int8_t *) tensor->data)[index];
    case TW_INT16:
      return ((const int16_t *) tensor->data)[index];
    case TW_INT32:
      return ((const int32_t *) tensor->data)[index];
    case TW_INT64:
      return ((const int64_t *) tensor->data)[index];
    case TW_UINT8:
      return ((const uint8_t *) tensor->data)[index];
    case TW_BOOL:
      return ((const uint8_t *) tensor->data)[index] != 0;
    default:
      return truncate_real (creal (tw_tensor_get_complex (tensor, index)));
    }
}

double
tw_tensor_get_real (const TwTensor *tensor, int64_t index)
{
  switch (tensor->dtype)
    {
    case TW_FLOAT32:
      return ((const float *) tensor->data)[index];
    case TW_FLOAT64:
      return ((const double *) tensor->data)[index];
    case TW_COMPLEX64:
      return ((const float *) tensor->data)[2 * index];
    case TW_COMPLEX128:
      return ((const double *) tensor->data)[2 * index];
    case TW_STRING:
      return NAN;
    default:
      return (double) tw_tensor_get_integer (tensor, index);
    }
}

TwComplex
tw_tensor_get_complex (const TwTensor *tensor, int64_t index)
{
  if (tensor->dtype == TW_COMPLEX64)
    return ((const float complex *) tensor->data)[index];
  if (tensor->dtype == TW_COMPLEX128)
    return ((const double complex *) tensor->data)[index];
  return tw_tensor_get_real (tensor, index);
}

void
tw_tensor_set_integer (TwTensor *tensor, int64_t index, int64_t value)
{
  switch (tensor->dtype)
    {
    case TW_INT8:
    case TW_UINT8:
      ((uint8_t *) tensor->data)[index] = (uint8_t) value;
      break;
    case TW_INT16:
      ((uint16_t *) tensor->data)[index] = (uint16_t) value;
      break;
    case TW_INT32:
      ((uint32_t *) tensor->data)[index] = (uint32_t) value;
      break;
    case TW_INT64:
      ((int64_t *) tensor->data)[index] = value;
      break;
    case TW_BOOL:
      ((uint8_t *) tensor->data)[index] = value != 0;
      break;
    default:
      tw_tensor_set_real (tensor, index, (double) value);
    }
}

void
tw_tensor_set_real (TwTensor *tensor, int64_t index, double value)
{
  g_assert (tensor->dtype != TW_STRING);
  switch (tensor->dtype)
    {
    case TW_FLOAT32:
      ((float *) tensor->data)[index] = (float) value;
      break;
    case TW_FLOAT64:
      ((double *) tensor->data)[index] = value;
      break;
    case TW_COMPLEX64:
    case TW_COMPLEX128:
      tw_tensor_set_complex (tensor, index, value);
      break;
    case TW_BOOL:
      tw_tensor_set_integer (tensor, index, value != 0);
      break;
    default:
      tw_tensor_set_integer (tensor, index, truncate_real (value));
    }
}

void
tw_tensor_set_complex (TwTensor *tensor, int64_t index, TwComplex value)
{
  if (tensor->dtype == TW_COMPLEX64)
    ((float complex *) tensor->data)[index] = (float complex) value;
  else if (tensor->dtype == TW_COMPLEX128)
    ((double complex *) tensor->data)[index] = value;
  else
    tw_tensor_set_real (tensor, index, creal (value));
}

/* Fast paths: every float reference kernel uses the first two casts, and dropout uses the third. */
static bool
try_fast_cast (const TwTensor *from, TwTensor *to)
{
  const int64_t size = from->size;

  if (from->dtype == TW_FLOAT32 && to->dtype == TW_FLOAT64)
    for (int64_t i = 0; i < size; i++)
      ((double *) to->data)[i] = ((const float *) from->data)[i];
  else if (from->dtype == TW_FLOAT64 && to->dtype == TW_FLOAT32)
    for (int64_t i = 0; i < size; i++)
      ((float *) to->data)[i] = (float) ((const double *) from->data)[i];
  else if (from->dtype == TW_BOOL && to->dtype == TW_FLOAT32)
    for (int64_t i = 0; i < size; i++)
      ((float *) to->data)[i] = (float) (((const uint8_t *) from->data)[i] != 0);
  else
    return false;
  return true;
}

TwTensor *
tw_tensor_cast (const TwTensor *tensor, TwDType dtype, GError **error)
{
  if (tensor->dtype == dtype)
    return tw_tensor_ref (tensor);

  const TwDType promoted_dtype = tw_dtype_promote (tensor->dtype);
  TwTensor *cast = tw_tensor_new (dtype, tensor->shape, error);

  if (cast == NULL || try_fast_cast (tensor, cast))
    return cast;
  for (int64_t i = 0; i < cast->size; i++)
    if (promoted_dtype == TW_FLOAT64)
      tw_tensor_set_real (cast, i, tw_tensor_get_real (tensor, i));
    else if (promoted_dtype == TW_INT64)
      tw_tensor_set_integer (cast, i, tw_tensor_get_integer (tensor, i));
    else
      tw_tensor_set_complex (cast, i, tw_tensor_get_complex (tensor, i));
  return cast;
}
