/* Small image datasets, and imported models that classify them. */
#include "tests/support/labeled-images.h"

#include "tests/support/onnx.h"
#include "tests/support/scratch.h"

#include <string.h>

static void
write_pgm (const char *directory, const char *label, int number, int width, int height, const guint8 *pixels)
{
  g_autofree char *name = g_strdup_printf ("%s/%s/%d.pgm", directory, label, number);
  GString *content = g_string_new (NULL);

  g_string_printf (content, "P5 %d %d 255\n", width, height);
  g_string_append_len (content, (const char *) pixels, (gssize) width * height);

  g_autoptr (GBytes) bytes = g_string_free_to_bytes (content);
  write_temp_file (name, bytes);
}

void
write_noise_images (const char *directory, int first, int count)
{
  for (int number = first; number < first + count; number++)
    {
      g_autoptr (GRand) rng = g_rand_new_with_seed (number);
      guint8 pixels[8 * 8];

      for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (guint8) g_rand_int_range (rng, 0, 256);
      write_pgm (directory, number % 2 == 0 ? "a" : "b", number, 8, 8, pixels);
    }
}

const char *
write_argmax_model (void)
{
  return onnx_write_model ("argmax.onnx", 13,
                           CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "N,1,1,12"),
                                   onnx_encode_initializers ("w=float32[1,1,1,1]:[5]"),
                                   onnx_encode_node ("Conv", "x,w", "scaled", ""),
                                   onnx_encode_node ("Flatten", "scaled", "y", ""), onnx_encode_output ("y")));
}

void
write_argmax_images (const char *directory, const char *const *labels, bool is_recognizable)
{
  for (int number = 0; number < 3 * 12; number++)
    {
      guint8 pixels[12];

      memset (pixels, number, sizeof pixels);
      if (is_recognizable)
        pixels[number % 12] = 255;
      write_pgm (directory, labels[number % 12], number, 12, 1, pixels);
    }
}

const char *
write_brightness_model (void)
{
  return onnx_write_model ("brightness.onnx", 13,
                           CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "N,1,2,2"),
                                   onnx_encode_initializers ("w=float32[1,2]:[1,0] b=float32:[0,128]"),
                                   onnx_encode_node ("GlobalAveragePool", "x", "mean", ""),
                                   onnx_encode_node ("Flatten", "mean", "flat", ""),
                                   onnx_encode_node ("Gemm", "flat,w,b", "y", ""), onnx_encode_output ("y")));
}

void
write_brightness_images (const char *directory)
{
  for (guint8 number = 0; number < 10; number++)
    {
      write_pgm (directory, "bright", number, 2, 2, (const guint8[]) { 160, 160, 160, 160 + number });
      write_pgm (directory, "dark", number, 2, 2, (const guint8[]) { 60, 60, 60, 60 + number });
    }
}

const char *
write_contrast_model (void)
{
  return onnx_write_model (
      "contrast.onnx", 13,
      CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "N,3,512,512"),
              onnx_encode_initializers ("k=float32[1,3,1,2]:[1,-1,1,-1,1,-1] w=float32[1,2]:[-9,9] b=float32:[20,-20]"),
              onnx_encode_node ("Conv", "x,k", "difference", ""),
              onnx_encode_node ("Abs", "difference", "contrast", ""),
              onnx_encode_node ("GlobalAveragePool", "contrast", "mean", ""),
              onnx_encode_node ("Flatten", "mean", "flat", ""), onnx_encode_node ("Gemm", "flat,w,b", "y", ""),
              onnx_encode_output ("y")));
}

void
write_contrast_images (const char *directory)
{
  constexpr int side = 512;
  g_autofree guint8 *pixels = g_new0 (guint8, (size_t) side * side);

  write_pgm (directory, "flat", 0, side, side, pixels);
  for (int i = 0; i < side * side; i += 2)
    pixels[i] = 255;
  write_pgm (directory, "striped", 0, side, side, pixels);
}

const char *
write_passenger_table (const char *name)
{
  GString *content = g_string_new ("Survived,Pclass,Sex,Age\n");

  for (int row = 0; row < 30; row++)
    g_string_append_printf (content, "%d,%d,%s,%d.5\n", row % 2, row % 3 + 1, row % 5 < 2 ? "female" : "male", row);

  g_autoptr (GBytes) bytes = g_string_free_to_bytes (content);
  return write_temp_file (name, bytes);
}
