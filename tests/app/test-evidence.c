/* Tests how commands detect an imported model's preprocessing and class names, and how exports store them. */
#include "engine/datasets/preprocessing.h"
#include "engine/interop/model-import.h"
#include "engine/io/file.h"
#include "engine/model/model.h"
#include "tests/app/program.h"
#include "tests/support/onnx.h"
#include "tests/support/photo-classifier.h"

#include <string.h>
#include <unistd.h>

#define TIMM_CONFIG(class_count)                                                                                       \
  "{'num_classes': " #class_count ", 'pretrained_cfg': {'input_size': [3, 8, 8], 'interpolation': 'bicubic', "         \
  "'crop_pct': 0.95, 'mean': [0.1, 0.2, 0.3], 'std': [0.5, 0.5, 0.5]}}"

/* In text, ' stands for ". */
static void
write_text (const char *name, const char *text)
{
  g_autoptr (GBytes) bytes = g_bytes_new_take (g_strdelimit (g_strdup (text), "'", '"'), strlen (text));

  write_temp_file (name, bytes);
}

/* Writes model/model.onnx, whose three scores are the channel means of "pixels". leading_nodes compute that from x. */
static void
write_model (GString *leading_nodes, GString *properties)
{
  GString *graph = CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,3,8,8"),
                           leading_nodes != NULL ? leading_nodes : onnx_encode_node ("Identity", "x", "pixels", ""),
                           onnx_encode_node ("GlobalAveragePool", "pixels", "pooled", ""),
                           onnx_encode_node ("Flatten", "pooled", "y", ""), onnx_encode_output ("y"));
  g_autoptr (GBytes) bytes = g_string_free_to_bytes (CONCAT (onnx_encode_model (13, graph), properties));

  write_temp_file ("model/model.onnx", bytes);
}

/* Returns the settings that "convert" saves for arguments. */
static json_t *
convert_to_settings (const char *arguments)
{
  g_autofree char *command = g_strdup_printf ("convert %s converted.twalk", arguments);
  g_autoptr (json_t) output = program_run_json (command);
  g_autoptr (TwModel) model = tw_model_open (get_temp_path ("converted.twalk"), NULL);

  return json_incref (model->document->settings);
}

static void
expect_preset (const json_t *settings, const char *preset_name, TwPreprocessingOrigin origin)
{
  TwPreprocessing preprocessing;

  g_assert_true (tw_preprocessing_from_json (json_object_get (settings, "preprocessing"), &preprocessing, NULL));
  g_assert_nonnull (tw_preprocessing_find_preset (&preprocessing));
  g_assert_cmpstr (tw_preprocessing_find_preset (&preprocessing)->name, ==, preset_name);
  g_assert_cmpint (preprocessing.origin, ==, origin);
}

static void
expect_no_evidence (const char *arguments)
{
  g_autoptr (json_t) settings = convert_to_settings (arguments);

  g_assert_null (json_object_get (settings, "preprocessing"));
  g_assert_null (json_object_get (settings, "classes"));
}

static void
test_metadata (void)
{
  write_model (NULL, CONCAT (onnx_encode_property ("task", "classify"),
                             onnx_encode_property ("names", "{0: 'r', 1: 'g', 2: 'b'}")));
  write_text ("model/labels.txt", "x\ny\nz\n");
  g_autoptr (json_t) ultralytics = convert_to_settings ("model/model.onnx");
  expect_member (ultralytics, "classes", "['r', 'g', 'b']");
  expect_member (ultralytics, "preprocessing.fit", "'crop'");
  expect_preset (ultralytics, "0to1", TW_ORIGIN_METADATA);

  write_model (NULL, onnx_encode_property ("Image.BitmapPixelFormat", "Bgr8"));
  g_autoptr (json_t) bgr = convert_to_settings ("model/model.onnx");
  expect_member (bgr, "preprocessing.channels", "'bgr'");
  expect_member (bgr, "preprocessing.scale", "1.0");

  write_model (NULL, onnx_encode_property ("Image.NominalPixelRange", "Normalized_1_1"));
  g_autoptr (json_t) normalized = convert_to_settings ("model/model.onnx");
  expect_preset (normalized, "-1to1", TW_ORIGIN_METADATA);

  write_text ("names.json", "['a', 'b', 'c']");
  g_autoptr (json_t) options = convert_to_settings ("--preprocessing caffe --classes names.json model/model.onnx");
  expect_preset (options, "caffe", TW_ORIGIN_EXPLICIT);
  expect_member (options, "classes", "['a', 'b', 'c']");
}

static void
test_sidecar_files (void)
{
  write_model (NULL, NULL);
  expect_no_evidence ("model/model.onnx");
  write_text ("model/labels.txt", "too\nfew\n");
  write_text ("model/config.json", TIMM_CONFIG (1000));
  expect_no_evidence ("model/model.onnx");

  write_text ("model/labels.txt", "0 r\n1 g\n2 b\n");
  write_text ("model/config.json", TIMM_CONFIG (3));
  g_autoptr (json_t) timm = convert_to_settings ("model/model.onnx");
  expect_member (timm, "classes", "['r', 'g', 'b']");
  expect_member (timm, "preprocessing.mean", "[0.1, 0.2, 0.3]");
  expect_member (timm, "preprocessing.crop_fraction", "0.95");
  expect_member (timm, "preprocessing.interpolation", "'bicubic'");
}

static void
test_transformers_files (void)
{
  write_model (NULL, NULL);
  write_text ("model/config.json", "{'id2label': {'0': 'LABEL_0', '1': 'LABEL_1', '2': 'LABEL_2'}}");
  write_text ("model/preprocessor_config.json", "{'size': 224, 'image_mean': [0.5, 0.5, 0.5]}");
  expect_no_evidence ("model/model.onnx");

  write_text ("model/config.json", "{'id2label': {'0': 'r', '1': 'g', '2': 'b'}}");
  write_text ("model/preprocessor_config.json",
              "{'size': {'shortest_edge': 10}, 'crop_size': {'height': 8, 'width': 8},"
              "'resample': 3, 'image_mean': [0.5, 0.5, 0.5], 'image_std': 0.5}");
  g_autoptr (json_t) settings = convert_to_settings ("model/model.onnx");
  expect_member (settings, "classes", "['r', 'g', 'b']");
  expect_preset (settings, "-1to1", TW_ORIGIN_CONFIG);
  expect_member (settings, "preprocessing.crop_fraction", "0.8");
  expect_member (settings, "preprocessing.interpolation", "'bicubic'");

  /* Normalization that is part of the graph is not applied twice. */
  write_model (CONCAT (onnx_encode_initializers ("half=float32[]:[0.5]"),
                       onnx_encode_node ("Sub", "x,half", "centered", ""),
                       onnx_encode_node ("Div", "centered,half", "pixels", "")),
               NULL);
  g_autoptr (json_t) wrapped = convert_to_settings ("model/model.onnx");
  expect_preset (wrapped, "0to1", TW_ORIGIN_GRAPH);
  expect_member (wrapped, "preprocessing.crop_fraction", "0.8");
}

static void
test_link_out_of_directory (void)
{
  write_model (NULL, NULL);
  write_text ("private.txt", "r\ng\nb\n");
  g_assert_no_errno (symlink ("../private.txt", get_temp_path ("model/labels.txt")));
  expect_no_evidence ("model/model.onnx");

  g_auto (ProgramResult) result = program_run ("convert model/model.onnx converted.twalk");
  g_assert_nonnull (strstr (result.stderr_text, "outside the model’s directory"));
}

static void
test_rescaling_in_graph (void)
{
  static const struct
  {
    const char *first_op, *second_op, *constants;
    double scale; /* 0 if none can be inferred from the graph */
    TwChannelOrder channels;
  } cases[] = {
    { "Mul", "Add", "a=float32[]:[0.00392157] b=float32[]:[0]", 1 },
    { "Div", "Sub", "a=float32[]:[127.5] b=float32[]:[1]", 1 },
    { "Sub", "Div", "a=float32[1,3,1,1]:[123.7,116.3,103.5] b=float32[3,1,1]:[58.4,57.1,57.4]", 1 },
    { "Sub", "Mul", "a=float32[1,3,1,1]:[103.9,116.8,123.7] b=float32[]:[1]", 1, TW_CHANNELS_BGR },
    { "Sub", "Div", "a=float32[1,3,1,1]:[0.485,0.456,0.406] b=float32[1,3,1,1]:[0.229,0.224,0.225]", 1.0 / 255 },
    { "Mul", "Sub", "a=float32[]:[255] b=float32[]:[128]", 1.0 / 255 },
    { "Mul", "Add", "a=float32[]:[0.5] b=float32[]:[3]" },
    { "Mul", "Add", "a=float32[]:[0] b=float32[]:[0]" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      write_model (CONCAT (onnx_encode_initializers (cases[i].constants),
                           onnx_encode_node (cases[i].first_op, "x,a", "first", ""),
                           onnx_encode_node (cases[i].second_op, "first,b", "pixels", "")),
                   NULL);

      g_autoptr (json_t) settings = convert_to_settings ("model/model.onnx");
      TwPreprocessing actual;
      g_assert_true (tw_preprocessing_from_json (json_object_get (settings, "preprocessing"), &actual, NULL));
      g_assert_cmpint (actual.origin, ==, cases[i].scale != 0 ? TW_ORIGIN_GRAPH : TW_ORIGIN_DEFAULT);
      g_assert_cmpint (actual.channels, ==, cases[i].channels);
      g_assert_cmpfloat (actual.scale, ==, cases[i].scale != 0 ? cases[i].scale : 1.0 / 255);
    }
}

static void
test_uint8_input (void)
{
  onnx_write_model ("bytes.onnx", 13,
                    CONCAT (onnx_encode_input ("x", 2, "1,3,8,8"), onnx_encode_node ("Cast", "x", "pixels", "to=1"),
                            onnx_encode_node ("GlobalAveragePool", "pixels", "y", ""), onnx_encode_output ("y")));

  g_autoptr (json_t) settings = convert_to_settings ("bytes.onnx");
  expect_preset (settings, "0to255", TW_ORIGIN_GRAPH);
}

static void
test_photo_trial (void)
{
  for (const char *const *name = TW_NAMES ("imagenet", "-1to1", "0to1", "caffe", "0to255"); *name != NULL; name++)
    {
      write_photo_classifier ("net.onnx", *name, 1000);

      g_autoptr (json_t) settings = convert_to_settings ("net.onnx");
      expect_preset (settings, *name, TW_ORIGIN_PHOTOS);
      expect_member (settings, "classes.967", "'espresso'");
      expect_member (settings, "class_ids.0", "'n01440764'");
    }

  g_autoptr (json_t) overridden = convert_to_settings ("--preprocessing imagenet net.onnx");
  expect_preset (overridden, "imagenet", TW_ORIGIN_EXPLICIT);
  expect_member (overridden, "classes.967", "'espresso'");

  write_photo_classifier ("net.onnx", "-1to1", 1001);
  g_autoptr (json_t) with_background = convert_to_settings ("net.onnx");
  expect_preset (with_background, "-1to1", TW_ORIGIN_PHOTOS);
  expect_member (with_background, "classes.0", "'background'");
  expect_member (with_background, "class_ids.1", "'n01440764'");

  write_photo_classifier ("net.onnx", NULL, 1000);
  expect_no_evidence ("net.onnx");
}

static void
test_imagenet_names_get_identifiers (void)
{
  g_autoptr (GString) names = g_string_new (NULL);

  write_photo_classifier ("net.onnx", "imagenet", 1000);
  g_autoptr (json_t) bundled = convert_to_settings ("net.onnx");
  for (size_t i = 0; i < 1000; i++)
    g_string_append_printf (names, "%s, synonym\n",
                            json_string_value (json_array_get (get_member (bundled, "classes"), i)));
  write_text ("labels.txt", names->str);

  g_autoptr (json_t) settings = convert_to_settings ("net.onnx");
  expect_member (settings, "classes.0", "'tench, synonym'");
  expect_member (settings, "class_ids.0", "'n01440764'");
}

static void
test_commands_agree (void)
{
  g_autoptr (GBytes) cat = tw_file_read (TW_RESOURCES "photos/cat.jpg", NULL);

  write_temp_file ("cat.jpg", cat);
  write_photo_classifier ("net.onnx", "caffe", 1000);

  g_autoptr (json_t) maps = program_run_json ("maps net.onnx --out maps");
  expect_member (maps, "0.prediction.label", "'tabby'");

  g_autoptr (json_t) run = program_run_json ("run net.onnx --feed x=@cat.jpg --fetch y");
  g_assert_cmpfloat (json_number_value (get_member (run, "0.results.0.values.281")), >, -1);

  g_autoptr (json_t) explained = program_run_json ("explain net.onnx y 0,281 --feed x=@cat.jpg");
  g_assert_cmpfloat (json_number_value (get_member (explained, "0.value")), >, -1);

  g_autoptr (json_t) overridden = program_run_json ("run net.onnx --feed x=@cat.jpg --fetch y --preprocessing 0to1");
  expect_member (overridden, "0.results.0.values.281", "-20.0");
  expect_output ("info net.onnx --preprocessing 0to1", "pooled");
}

static void
test_exports_preserve_settings (void)
{
  write_model (NULL, NULL);
  write_text ("model/labels.txt", "n00000001 红\nn00000002 'g'\nn00000003 b\n");
  write_text ("model/config.json", TIMM_CONFIG (3));

  g_autoptr (json_t) expected = convert_to_settings ("model/model.onnx");
  json_object_set_new (get_member (expected, "preprocessing"), "origin", json_string ("metadata"));
  for (const char *const *name = TW_NAMES ("export.onnx", "export.pb"); *name != NULL; name++)
    {
      g_autofree char *command = g_strconcat ("convert model/model.onnx ", *name, NULL);
      g_autoptr (json_t) output = program_run_json (command);
      g_autoptr (json_t) actual = convert_to_settings (*name);

      for (const char *const *key = TW_NAMES ("preprocessing", "classes", "class_ids"); *key != NULL; key++)
        g_assert_true (json_equal (get_member (actual, *key), get_member (expected, *key)));
    }

  g_autoptr (json_t) output = program_run_json ("convert model/model.onnx export.py");
  g_autofree char *program = NULL;
  g_assert_true (g_file_get_contents (get_temp_path ("export.py"), &program, NULL, NULL));
  g_assert_nonnull (strstr (program, "CLASS_IDS = [\"n00000001\", "));
  g_assert_nonnull (strstr (program, "\"mean\": (0.1, 0.2, 0.3),"));
  g_assert_nonnull (strstr (program, "\"crop_fraction\": 0.95,"));
}

/* A document without the setting is trained on 0 to 1, whatever its graph does with that. */
static void
test_export_of_document_without_preprocessing (void)
{
  write_model (CONCAT (onnx_encode_initializers ("a=float32[]:[255]"), onnx_encode_node ("Div", "x,a", "pixels", "")),
               NULL);

  g_autoptr (TwModel) model = tw_model_open (get_temp_path ("model/model.onnx"), NULL);
  g_assert_true (tw_model_save (model, get_temp_path ("saved.twalk"), NULL));
  expect_no_evidence ("saved.twalk");

  g_autoptr (json_t) output = program_run_json ("convert saved.twalk export.onnx");
  expect_no_evidence ("export.onnx");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/evidence/metadata", test_metadata);
  g_test_add_func ("/evidence/sidecar-files", test_sidecar_files);
  g_test_add_func ("/evidence/transformers-files", test_transformers_files);
  g_test_add_func ("/evidence/link-out-of-directory", test_link_out_of_directory);
  g_test_add_func ("/evidence/rescaling-in-graph", test_rescaling_in_graph);
  g_test_add_func ("/evidence/uint8-input", test_uint8_input);
  g_test_add_func ("/evidence/photo-trial", test_photo_trial);
  g_test_add_func ("/evidence/imagenet-names-get-identifiers", test_imagenet_names_get_identifiers);
  g_test_add_func ("/evidence/commands-agree", test_commands_agree);
  g_test_add_func ("/evidence/exports-preserve-settings", test_exports_preserve_settings);
  g_test_add_func ("/evidence/export-of-document-without-preprocessing", test_export_of_document_without_preprocessing);
  return g_test_run ();
}
