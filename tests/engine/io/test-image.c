/* Tests image decoding. */
#include "engine/core/memory.h"
#include "engine/io/image.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#include <gdk-pixbuf/gdk-pixbuf.h>

/* Encodes an image of color with corner_color in its top left quarter. Colors are 0xRRGGBBAA. */
static GBytes *
encode_image (const char *format, int width, int height, uint32_t color, uint32_t corner_color)
{
  g_autoptr (GdkPixbuf) pixbuf = gdk_pixbuf_new (GDK_COLORSPACE_RGB, (color & 0xff) != 0xff, 8, width, height);
  g_autoptr (GdkPixbuf) corner = gdk_pixbuf_new_subpixbuf (pixbuf, 0, 0, width / 2, height / 2);
  char *data = NULL;
  size_t size = 0;

  gdk_pixbuf_fill (pixbuf, color);
  gdk_pixbuf_fill (corner, corner_color);
  g_assert_true (gdk_pixbuf_save_to_buffer (pixbuf, &data, &size, format, NULL, NULL));
  return g_bytes_new_take (data, size);
}

static void
test_rows_and_channels (void)
{
  static const char *const formats[] = { "png", "bmp", "tiff" };

  for (size_t i = 0; i < G_N_ELEMENTS (formats); i++)
    {
      g_autoptr (GBytes) bytes = encode_image (formats[i], 3, 2, 0x010203ff, 0x090807ff);
      g_autoptr (TwTensor) image = tw_image_parse (bytes, "数字.JPEG", NULL);

      expect_tensor (image, "[[[9, 8, 7], [1, 2, 3], [1, 2, 3]], [[1, 2, 3], [1, 2, 3], [1, 2, 3]]]");
    }
}

static void
test_alpha_background (void)
{
  g_autoptr (GBytes) black = encode_image ("png", 2, 2, 0x00000000, 0x00000080);
  g_autoptr (GBytes) white = encode_image ("png", 2, 2, 0xffffff00, 0xffffffff);
  g_autoptr (TwTensor) on_white = tw_image_parse (black, "a", NULL);
  g_autoptr (TwTensor) on_black = tw_image_parse (white, "a", NULL);

  expect_tensor (on_white, "[[[127, 127, 127], [255, 255, 255]], [[255, 255, 255], [255, 255, 255]]]");
  expect_tensor (on_black, "[[[255, 255, 255], [0, 0, 0]], [[0, 0, 0], [0, 0, 0]]]");
}

static void
test_jpeg_exif_orientation (void)
{
  static const char rotate_clockwise_header[] = "\xff\xd8\xff\xe1\0\x22"
                                                "Exif\0\0MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0";
  g_autoptr (GBytes) jpeg = encode_image ("jpeg", 64, 32, 0x000000ff, 0xffffffff);
  GString *file = g_string_new_len (rotate_clockwise_header, sizeof rotate_clockwise_header - 1);

  g_string_append_len (file, (const char *) g_bytes_get_data (jpeg, NULL) + 2, g_bytes_get_size (jpeg) - 2);
  g_autoptr (GBytes) bytes = g_string_free_to_bytes (file);
  g_autoptr (TwTensor) image = tw_image_parse (bytes, "a", NULL);
  g_assert_true (tw_shape_equal (&image->shape, &TW_SHAPE (64, 32, 3)));
  g_assert_cmpfloat (tw_tensor_get_real (image, 0), <, 10);
  g_assert_cmpfloat (tw_tensor_get_real (image, 31 * 3), >, 245);
}

static void
test_png_exif_orientation (void)
{
  static constexpr size_t HEADER_SIZE = 33; /* the signature and the IHDR chunk */
  /* A little-endian eXIf chunk with Orientation 6: rotate 90° clockwise. */
  static const char chunk[] = "\x00\x00\x00\x1a\x65\x58\x49\x66\x49\x49\x2a\x00\x08\x00\x00\x00\x01\x00\x12\x01"
                              "\x03\x00\x01\x00\x00\x00\x06\x00\x00\x00\x00\x00\x00\x00\xb7\x48\x11\x29";
  g_autoptr (GBytes) png = encode_image ("png", 4, 2, 0x000000ff, 0xffffffff);
  GString *file = g_string_new_len (g_bytes_get_data (png, NULL), (gssize) g_bytes_get_size (png));

  g_string_insert_len (file, HEADER_SIZE, chunk, sizeof chunk - 1);

  g_autoptr (GBytes) bytes = g_string_free_to_bytes (file);
  g_autoptr (TwTensor) image = tw_image_parse (bytes, "a", NULL);
  g_assert_true (tw_shape_equal (&image->shape, &TW_SHAPE (4, 2, 3)));
  g_assert_cmpfloat (tw_tensor_get_real (image, 0), ==, 0);
  g_assert_cmpfloat (tw_tensor_get_real (image, 3), ==, 255);
}

static void
expect_parse_error (GBytes *bytes, TwErrorCode code, const char *substring)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (tw_image_parse (bytes, "a", &error));
  expect_error (&error, code, substring);
  g_bytes_unref (bytes);
}

static void
test_errors (void)
{
  g_autoptr (GBytes) jpeg = encode_image ("jpeg", 256, 256, 0x000000ff, 0xffffffff);
  g_autoptr (GBytes) png = encode_image ("png", 256, 256, 0x000000ff, 0xffffffff);
  g_autoptr (GBytes) bmp = encode_image ("bmp", 16, 16, 0x000000ff, 0xffffffff);

  expect_parse_error (g_bytes_new_from_bytes (bmp, 0, g_bytes_get_size (bmp) / 2), TW_ERROR_DATA_LOSS, "truncated");
  expect_parse_error (g_bytes_new_from_bytes (jpeg, 0, g_bytes_get_size (jpeg) - 100), TW_ERROR_DATA_LOSS, "truncated");
  expect_parse_error (g_bytes_new_from_bytes (png, 0, g_bytes_get_size (png) / 2), TW_ERROR_DATA_LOSS, "truncated");
  expect_parse_error (BYTES_OF ("<html></html>"), TW_ERROR_INVALID_ARGUMENT,
                      "a: This is not an image. It is a web page");
  expect_parse_error (BYTES_OF (""), TW_ERROR_INVALID_ARGUMENT, "empty");
  expect_parse_error (BYTES_OF ("\0\0\0\x18"
                                "ftypheic\0\0\0\0"),
                      TW_ERROR_UNIMPLEMENTED, "Save it as PNG");
}

static void
test_limits_checked_before_decoding (void)
{
  g_autoptr (GBytes) png = encode_image ("png", 256, 256, 0x000000ff, 0xffffffff);

  expect_parse_error (BYTES_OF ("P5 20000 20000 255\n\0\0\0\0"), TW_ERROR_RESOURCE_EXHAUSTED, "250 megapixels");
  tw_memory_set_budget (100000);
  expect_parse_error (g_bytes_ref (png), TW_ERROR_RESOURCE_EXHAUSTED, "memory limit");
  tw_memory_set_budget (0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/image/rows-and-channels", test_rows_and_channels);
  g_test_add_func ("/image/alpha-background", test_alpha_background);
  g_test_add_func ("/image/jpeg-exif-orientation", test_jpeg_exif_orientation);
  g_test_add_func ("/image/png-exif-orientation", test_png_exif_orientation);
  g_test_add_func ("/image/errors", test_errors);
  g_test_add_func ("/image/limits-checked-before-decoding", test_limits_checked_before_decoding);
  return g_test_run ();
}
