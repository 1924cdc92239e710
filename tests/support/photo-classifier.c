/* The score of a class falls with the distance from the image's mean color to the class's prototype. */
#include "tests/support/photo-classifier.h"

#include "engine/datasets/photos.h"
#include "engine/datasets/preprocessing.h"
#include "tests/support/onnx.h"

/* Far from every image under every preset. */
constexpr int UNUSED_PROTOTYPE = 9999;

static void
append_prototype (GString *constants, TwPhoto photo, const char *preset_name)
{
  const TwPreset *preset = tw_presets;

  while (!g_str_equal (preset->name, preset_name))
    preset++;

  TwPreprocessing preprocessing = preset->preprocessing;
  preprocessing.resize_mode = TW_RESIZE_CROP;
  preprocessing.crop_fraction = 0.875;

  g_autoptr (TwTensor) image = tw_photo_read (photo, NULL);
  g_autoptr (TwTensor) batch = tw_preprocessing_apply (&preprocessing, image, &TW_SHAPE (1, 8, 8, 3), NULL, NULL);
  for (int channel = 0; channel < 3; channel++)
    {
      char text[G_ASCII_DTOSTR_BUF_SIZE];
      double sum = 0;

      for (int64_t i = channel; i < batch->size; i += 3)
        sum += tw_tensor_get_real (batch, i);
      g_string_append_printf (constants, "%s,", g_ascii_formatd (text, sizeof text, "%.5f", sum / 64));
    }
}

const char *
write_photo_classifier (const char *name, const char *preset_name, int class_count)
{
  g_autoptr (GString) constants = g_string_new (NULL);

  g_string_printf (constants, "gain=float32[]:[-1000] floor=float32[]:[-20] prototypes=float32[%d,3]:[", class_count);
  for (int index = 1000 - class_count; index < 1000; index++)
    if (preset_name != NULL && (index == 281 || index == 967 || index == 872))
      append_prototype (constants,
                        index == 281   ? TW_PHOTO_CAT
                        : index == 967 ? TW_PHOTO_COFFEE
                                       : TW_PHOTO_CAMERA,
                        preset_name);
    else
      g_string_append_printf (constants, "%d,0,0,", UNUSED_PROTOTYPE);
  constants->str[constants->len - 1] = ']';
  return onnx_write_model (name, 11,
                           CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,3,8,8"),
                                   onnx_encode_initializers (constants->str),
                                   onnx_encode_node ("GlobalAveragePool", "x", "pooled", ""),
                                   onnx_encode_node ("Flatten", "pooled", "color", ""),
                                   onnx_encode_node ("Unsqueeze", "color", "row", "axes=[1]"),
                                   onnx_encode_node ("Sub", "row,prototypes", "difference", ""),
                                   onnx_encode_node ("Mul", "difference,difference", "square", ""),
                                   onnx_encode_node ("ReduceSum", "square", "distance", "axes=[2] keepdims=0"),
                                   onnx_encode_node ("Mul", "distance,gain", "score", ""),
                                   onnx_encode_node ("Max", "score,floor", "y", ""), onnx_encode_output ("y")));
}
