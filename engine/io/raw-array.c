/* Converts raw array elements to tensors. */
#include "engine/io/raw-array.h"

#include <math.h>
#include <string.h>

/* The writers copy a tensor's memory into files that are little-endian. */
G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* The first row of each dtype is its native format. The others are promoted. */
static const struct
{
  TwDType dtype;
  TwRawElementKind kind;
  size_t size;
} element_formats[] = {
  { TW_FLOAT32, TW_PACKED_FLOAT, 4 },       { TW_FLOAT64, TW_PACKED_FLOAT, 8 },  { TW_INT8, TW_PACKED_SIGNED, 1 },
  { TW_INT16, TW_PACKED_SIGNED, 2 },        { TW_INT32, TW_PACKED_SIGNED, 4 },   { TW_INT64, TW_PACKED_SIGNED, 8 },
  { TW_UINT8, TW_PACKED_UNSIGNED, 1 },      { TW_BOOL, TW_PACKED_BOOL, 1 },      { TW_COMPLEX64, TW_PACKED_COMPLEX, 8 },
  { TW_COMPLEX128, TW_PACKED_COMPLEX, 16 }, { TW_FLOAT32, TW_PACKED_FLOAT, 2 },  { TW_FLOAT32, TW_PACKED_BFLOAT, 2 },
  { TW_INT32, TW_PACKED_UNSIGNED, 2 },      { TW_INT64, TW_PACKED_UNSIGNED, 4 }, { TW_INT64, TW_PACKED_UNSIGNED, 8 },
};

TwDType
tw_raw_element_format_get_dtype (TwRawElementFormat format)
{
  for (size_t i = 0; i < G_N_ELEMENTS (element_formats); i++)
    if (element_formats[i].kind == format.kind && element_formats[i].size == format.size)
      return element_formats[i].dtype;
  return TW_DTYPE_UNKNOWN;
}

TwRawElementFormat
tw_raw_element_format_from_dtype (TwDType dtype)
{
  for (size_t i = 0; i < G_N_ELEMENTS (element_formats); i++)
    if (element_formats[i].dtype == dtype)
      return (TwRawElementFormat) { element_formats[i].kind, element_formats[i].size, false };
  g_assert_not_reached ();
}

bool
tw_raw_element_format_check_size (size_t element_size, const TwShape *shape, size_t size, GError **error)
{
  const int64_t count = tw_shape_size (shape);
  size_t expected = 0;

  if (count < 0 || count == INT64_MAX || __builtin_mul_overflow ((size_t) count, element_size, &expected))
    return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The file is corrupt: invalid array shape %s."),
                    tw_shape_format (shape).text);
  if (size != expected)
    return tw_fail (error, TW_ERROR_DATA_LOSS,
                    _ ("The file is corrupt or truncated: an array of shape %s requires %zu bytes, found %zu."),
                    tw_shape_format (shape).text, expected, size);
  return true;
}

static uint64_t
read_bits (const uint8_t *bytes, size_t size, bool big_endian)
{
  uint64_t bits = 0;

  for (size_t i = 0; i < size; i++)
    bits = bits << 8 | bytes[big_endian ? i : size - 1 - i];
  return bits;
}

/* A half has a sign, five bits of exponent biased by 15, and ten of fraction. Returns the bits of the equal float. */
static uint32_t
half_to_float_bits (uint64_t half)
{
  const int exponent = (int) (half >> 10 & 0x1f);
  const float fraction = (float) (half & 0x3ff) / 1024;
  float magnitude = exponent == 0 ? ldexpf (fraction, -14) : ldexpf (1 + fraction, exponent - 15);
  uint32_t bits = 0;

  if (exponent == 0x1f)
    magnitude = fraction == 0 ? INFINITY : NAN;
  memcpy (&bits, &magnitude, sizeof bits);
  return bits | (uint32_t) (half & 0x8000) << 16;
}

static bool
convert_elements (TwRawElementFormat format, const uint8_t *data, TwTensor *tensor, GError **error)
{
  const size_t component_count =
      format.kind == TW_PACKED_COMPLEX ? 2 : 1; /* each component is byte-swapped separately */
  const size_t from_size = format.size / component_count;
  const size_t to_size = tw_dtype_size (tensor->dtype) / component_count;

  for (size_t i = 0; i < (size_t) tensor->size * component_count; i++)
    {
      uint64_t bits = read_bits (data + i * from_size, from_size, format.big_endian);

      if (format.kind == TW_PACKED_BOOL)
        bits = bits != 0;
      else if (format.kind == TW_PACKED_BFLOAT)
        bits <<= 16; /* it is the upper half of a float */
      else if (format.kind == TW_PACKED_FLOAT && from_size == 2)
        bits = half_to_float_bits (bits);
      else if (format.kind == TW_PACKED_UNSIGNED && bits > INT64_MAX)
        return tw_fail (error, TW_ERROR_OUT_OF_RANGE, _ ("The value %llu is too large for int64."),
                        (unsigned long long) bits);
      memcpy ((uint8_t *) tensor->data + i * to_size, &bits, to_size);
    }
  return true;
}

TwTensor *
tw_raw_element_format_unpack (TwRawElementFormat format, TwShape shape, const uint8_t *data, size_t size,
                              GError **error)
{
  const TwDType dtype = tw_raw_element_format_get_dtype (format);
  const bool is_promoted = format.size != tw_dtype_size (dtype);
  const bool is_swapped = format.big_endian && format.size > 1;
  const bool is_checked = dtype == TW_BOOL || (dtype == TW_INT64 && format.kind == TW_PACKED_UNSIGNED);

  if (!tw_raw_element_format_check_size (format.size, &shape, size, error))
    return NULL;
  if (!is_promoted && !is_swapped && !is_checked)
    return tw_tensor_new_from_data (dtype, shape, data, error);

  g_autoptr (TwTensor) tensor = tw_tensor_new (dtype, shape, error);
  return tensor != NULL && convert_elements (format, data, tensor, error) ? g_steal_pointer (&tensor) : NULL;
}
