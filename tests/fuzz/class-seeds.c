/* Seeds of class files, and of models with metadata and sidecar files. */
#include "tests/fuzz/targets.h"
#include "tests/support/onnx.h"

void
add_class_name_seeds (GPtrArray *seeds)
{
  static const char *const texts[] = {
    "\ufeffcat\r\n\r\n狗\r\n",
    "0 cat\n1 dog\n",
    "index,name\n1,\"dog\"\n0,\"cat\"\n",
    "background\nn01440764 tench, Tinca tinca\n/m/0bt9lr,Dog\n",
    "[\"cat\", 7]",
    "{\"0\": [\"n01440764\", \"tench\"], \"1\": [\"n01443537\", \"goldfish\"]}",
    "{\"class_to_idx\": {\"cat\": 1, \"dog\": 0}}",
    "{\"n01440764\": \"tench\"}",
    "{0: u'it\\'s \\xe9\\U0001f408', 1: (\"a\", 'b\"',),}",
  };

  for (size_t i = 0; i < G_N_ELEMENTS (texts); i++)
    add_seed (seeds, "labels", g_string_new (texts[i]));
}

/* A classifier with three classes that multiplies its input by scale. */
static GPtrArray *
add_classifier_seed (GPtrArray *seeds, const char *scale, GString *properties)
{
  g_autofree char *constants = g_strdup_printf ("scale=float32[]:[%s] mean=float32[1,3,1,1]:[0,0,0]", scale);
  GString *graph = CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,3,4,4"), onnx_encode_initializers (constants),
                           onnx_encode_node ("Mul", "x,scale", "scaled", ""),
                           onnx_encode_node ("Sub", "scaled,mean", "centered", ""),
                           onnx_encode_node ("GlobalAveragePool", "centered", "pooled", ""),
                           onnx_encode_node ("Flatten", "pooled", "y", ""), onnx_encode_output ("y"));

  return add_seed (seeds, "model.onnx", CONCAT (onnx_encode_model (13, graph), properties));
}

void
add_evidence_seeds (GPtrArray *seeds)
{
  add_classifier_seed (
      seeds, "0.0039",
      CONCAT (onnx_encode_property ("task", "classify"), onnx_encode_property ("names", "{0: 'a', 1: 'b', 2: 'c'}")));
  add_classifier_seed (seeds, "1",
                       CONCAT (onnx_encode_property ("Image.BitmapPixelFormat", "Bgr8"),
                               onnx_encode_property ("Image.NominalPixelRange", "Normalized_1_1")));
  add_classifier_seed (seeds, "1",
                       onnx_encode_property (TW_SETTINGS_METADATA_KEY,
                                             "{\"preprocessing\": {\"mean\": 0.5}, \"classes\": [\"a\", \"b\", \"c\"], "
                                             "\"class_ids\": [\"1\", \"2\", \"3\"]}"));
  parts_add (add_classifier_seed (seeds, "1", g_string_new (NULL)), "labels.txt", g_string_new ("0 a\n1 b\n2 c\n"));
  parts_add (add_classifier_seed (seeds, "1", g_string_new (NULL)), "config.json",
             g_string_new ("{\"num_classes\": 3, \"label_names\": [\"a\", \"b\", \"c\"], \"pretrained_cfg\": "
                           "{\"input_size\": [3, 4, 4], \"crop_pct\": 0.9, \"mean\": [0.5, 0.5, 0.5], \"std\": [1]}}"));
  parts_add (add_classifier_seed (seeds, "1", g_string_new (NULL)), "preprocessor_config.json",
             g_string_new ("{\"size\": {\"shortest_edge\": 5}, \"crop_size\": 4, \"resample\": 3, \"rescale_factor\": "
                           "0.0039, \"image_mean\": [0.5, 0.5, 0.5], \"image_std\": 0.5}"));
}
