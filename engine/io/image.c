/* Decodes images to uint8 tensors. */
#include "engine/io/image.h"

#include "engine/io/file.h"
#include "engine/io/png-exif.h"

#include <gdk-pixbuf/gdk-pixbuf.h>
#include <string.h>

constexpr int MAX_MEGAPIXELS = 250;
constexpr int NEAR_WHITE_THRESHOLD = 200;

typedef struct
{
  GBytes *reserved; /* reserves the decoder's memory in the budget; never accessed */
  GError *error;
} DecodeReservation;

/* Called after the header is read. Requesting a size of zero stops the decoder. */
static void
on_size_prepared (GdkPixbufLoader *loader, int width, int height, DecodeReservation *reservation)
{
  const int64_t pixels = (int64_t) width * height;
  uint8_t *unused = NULL;

  g_clear_error (&reservation->error);
  g_clear_pointer (&reservation->reserved, g_bytes_unref);
  if (pixels > MAX_MEGAPIXELS * INT64_C (1000000))
    tw_fail (&reservation->error, TW_ERROR_RESOURCE_EXHAUSTED,
             _ ("The image is %d×%d, which is over the limit of %d megapixels."), width, height, MAX_MEGAPIXELS);
  else
    reservation->reserved = tw_bytes_allocate ((size_t) pixels * 4, &unused, &reservation->error);
  if (reservation->error != NULL)
    gdk_pixbuf_loader_set_size (loader, 0, 0);
}

static bool
contains_marker (const uint8_t *file, size_t from, size_t size, const char *marker)
{
  const size_t length = strlen (marker);

  for (size_t end = size; end >= from + length; end--)
    if (memcmp (file + end - length, marker, length) == 0)
      return true;
  return false;
}

/* Skips the segments before a JPEG's scan data: one may contain a thumbnail with another end marker. */
static size_t
find_jpeg_scan (const uint8_t *file, size_t size)
{
  const uint8_t start_of_scan = 0xda;
  size_t offset = 2;

  while (offset + 4 <= size && file[offset] == 0xff && file[offset + 1] != start_of_scan)
    offset += file[offset + 1] == 0xff ? 1 : 2 + (size_t) (file[offset + 2] << 8 | file[offset + 3]);
  return offset;
}

/* gdk-pixbuf silently fills in truncated data in these formats, so check for their end markers. */
static bool
is_truncated (GBytes *bytes)
{
  size_t size = 0;
  const uint8_t *file = g_bytes_get_data (bytes, &size);
  const TwFileType file_type = tw_file_identify (bytes);

  if (file_type == TW_FILE_TYPE_JPEG)
    return !contains_marker (file, find_jpeg_scan (file, size), size, "\xff\xd9");
  if (size >= 6 && memcmp (file, "BM", 2) == 0) /* a BMP file starts with its length instead */
    return size < (file[2] | file[3] << 8 | file[4] << 16 | (size_t) file[5] << 24);
  return file_type == TW_FILE_TYPE_PNG && !contains_marker (file, 0, size, "IEND");
}

static void
set_decode_error (GBytes *bytes, bool is_recognized, GError **error)
{
  const TwFileType file_type = tw_file_identify (bytes);

  if (file_type == TW_FILE_TYPE_WEBP || file_type == TW_FILE_TYPE_HEIF)
    tw_fail (error, TW_ERROR_UNIMPLEMENTED, _ ("Unsupported image format. %s Save it as PNG or JPEG."),
             tw_file_describe (bytes));
  else if (!is_recognized)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This is not an image. %s"), tw_file_describe (bytes));
  else
    tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The image is corrupt or truncated."));
}

static GdkPixbuf *
decode_pixbuf (GBytes *bytes, DecodeReservation *reservation, GError **error)
{
  g_autoptr (GdkPixbufLoader) loader = gdk_pixbuf_loader_new ();

  g_signal_connect (loader, "size-prepared", G_CALLBACK (on_size_prepared), reservation);

  /* The PNM decoder sets no error when it is stopped, and the loader warns about that if given a GError. */
  const bool written = g_bytes_get_size (bytes) > 0 && gdk_pixbuf_loader_write_bytes (loader, bytes, NULL);
  const bool closed = gdk_pixbuf_loader_close (loader, NULL);
  GdkPixbuf *pixbuf = gdk_pixbuf_loader_get_pixbuf (loader);
  GdkPixbuf *upright = NULL;

  if (pixbuf != NULL && tw_file_identify (bytes) == TW_FILE_TYPE_PNG)
    gdk_pixbuf_set_option (pixbuf, "orientation",
                           (const char[]) { (char) ('0' + tw_png_read_orientation (bytes)), '\0' });
  if (reservation->error != NULL)
    g_propagate_error (error, g_steal_pointer (&reservation->error));
  else if (!written || !closed || pixbuf == NULL || is_truncated (bytes))
    set_decode_error (bytes, gdk_pixbuf_loader_get_format (loader) != NULL, error);
  else if ((upright = gdk_pixbuf_apply_embedded_orientation (pixbuf)) == NULL)
    tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED,
             _ ("There is not enough memory to apply the image’s EXIF orientation."));
  return upright;
}

static const uint8_t *
get_row (const GdkPixbuf *pixbuf, int y)
{
  return gdk_pixbuf_read_pixels (pixbuf) + (size_t) y * gdk_pixbuf_get_rowstride (pixbuf);
}

/* Returns the background gray level for an image with alpha. */
static int
select_background (const GdkPixbuf *pixbuf)
{
  const int width = gdk_pixbuf_get_width (pixbuf);
  uint64_t weighted_brightness = 0;
  uint64_t coverage = 0;

  for (int y = 0; y < gdk_pixbuf_get_height (pixbuf); y++)
    {
      const uint8_t *pixel = get_row (pixbuf, y);

      for (int x = 0; x < width; x++, pixel += 4)
        {
          weighted_brightness += (uint64_t) (pixel[0] + pixel[1] + pixel[2]) * pixel[3];
          coverage += (uint64_t) 3 * pixel[3];
        }
    }

  /* A light image that is mostly opaque is a light background with transparent edges, not a white drawing. */
  const uint64_t full_coverage = (uint64_t) width * gdk_pixbuf_get_height (pixbuf) * 3 * 255;
  return weighted_brightness > NEAR_WHITE_THRESHOLD * coverage && coverage < full_coverage / 2 ? 0 : 255;
}

static TwTensor *
pixbuf_to_tensor (const GdkPixbuf *pixbuf, GError **error)
{
  const int height = gdk_pixbuf_get_height (pixbuf);
  const int width = gdk_pixbuf_get_width (pixbuf);
  const bool has_alpha = gdk_pixbuf_get_has_alpha (pixbuf);
  const int background = has_alpha ? select_background (pixbuf) : 0;
  TwTensor *image = tw_tensor_new (TW_UINT8, TW_SHAPE (height, width, 3), error);

  if (image == NULL)
    return NULL;

  uint8_t *next = image->data;
  for (int y = 0; y < height; y++)
    {
      const uint8_t *pixel = get_row (pixbuf, y);

      for (int x = 0; x < width; x++, pixel += has_alpha ? 4 : 3)
        {
          const int alpha = has_alpha ? pixel[3] : 255;

          for (int channel = 0; channel < 3; channel++)
            *next++ = (uint8_t) ((pixel[channel] * alpha + background * (255 - alpha) + 127) / 255);
        }
    }
  return image;
}

TwTensor *
tw_image_parse (GBytes *bytes, const char *name, GError **error)
{
  DecodeReservation reservation = { NULL, NULL };
  g_autoptr (GdkPixbuf) pixbuf = decode_pixbuf (bytes, &reservation, error);
  TwTensor *image = pixbuf != NULL ? pixbuf_to_tensor (pixbuf, error) : NULL;

  g_clear_pointer (&reservation.reserved, g_bytes_unref);
  if (image == NULL)
    tw_error_prefix_path (error, name);
  return image;
}

TwTensor *
tw_image_read (const char *path, GError **error)
{
  g_autoptr (GBytes) bytes = tw_file_read (path, error);

  return bytes != NULL ? tw_image_parse (bytes, path, error) : NULL;
}
