/* tensorwalk maps: runs one image through a network, and writes a sheet of feature maps for each node. */
#include "app/commands/feed-option.h"
#include "app/commands/preprocessing-options.h"
#include "app/commands/registry.h"
#include "engine/datasets/preprocessing.h"
#include "engine/document/name-scope.h"
#include "engine/io/file.h"
#include "engine/lowering/network.h"
#include "engine/lowering/prediction.h"
#include "engine/lowering/variable-io.h"
#include "ui/render/image-export.h"

#include <errno.h>

constexpr int MAX_NAME_LENGTH = 60;

static char *output_directory;
static char *format;

static TwRunSpec *
create_run_spec (const TwLowering *lowering, const char *image_path, GError **error)
{
  if (lowering->signature.error != NULL && !tw_signature_check_classifier (&lowering->signature, error))
    return NULL;
  if (lowering->signature.input_kind != TW_INPUT_IMAGE || lowering->signature.output.node == NULL)
    {
      if (tw_lowering_check (lowering, error))
        tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("This model has no image input."));
      return NULL;
    }

  g_autoptr (TwTensor) image = tw_feed_load_image (lowering, image_path, error);
  g_autoptr (TwRunSpec) run_spec = image != NULL ? tw_run_spec_new_for_document (lowering, image, error) : NULL;
  if (run_spec == NULL)
    return NULL;

  g_array_set_size (run_spec->fetches, 0);
  tw_run_spec_add_fetch (run_spec, lowering->signature.output);
  return g_steal_pointer (&run_spec);
}

/* File names are numbered, so that they sort in network order and never collide. name is sanitized against path
 * traversal. */
static char *
build_sheet_path (size_t number, const char *name)
{
  g_autofree char *valid_name = g_utf8_make_valid (name, -1);
  g_autofree char *short_name = g_utf8_substring (valid_name, 0, MIN (g_utf8_strlen (valid_name, -1), MAX_NAME_LENGTH));

  for (char *character = short_name; *character != '\0'; character++)
    if (!g_ascii_isalnum (*character) && *character != '_' && (*character & 0x80) == 0)
      *character = '-';

  g_autofree char *file = g_strdup_printf ("%02zu-%s.%s", number, short_name, format != NULL ? format : "png");
  return g_build_filename (output_directory, file, NULL);
}

static bool
write_sheets (const TwSnapshot *snapshot, json_t *written_files, GError **error)
{
  const TwLowering *const lowering = snapshot->lowering;
  const TwTensor *const image = tw_snapshot_get_value (snapshot, lowering->signature.input);
  g_autoptr (TwDiagram) diagram = NULL;

  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);
      const char *const name = lowered->item->name;
      const TwTensor *const value =
          tw_output_has_feature_maps (lowered->result) ? tw_snapshot_get_value (snapshot, lowered->result) : NULL;

      if (value == NULL || value->size == 0 || lowered->item->visibility != TW_VISIBILITY_VISIBLE)
        continue;

      g_autofree char *scope = tw_path_get_scope (name);
      if (diagram == NULL || !g_str_equal (diagram->scope, scope))
        {
          g_clear_pointer (&diagram, tw_diagram_free);
          diagram = tw_diagram_new (lowering, lowering->document, scope);
          tw_diagram_apply_snapshot (diagram, snapshot);
        }

      g_autofree char *path = build_sheet_path (json_array_size (written_files) + 1, name);
      if (!tw_export_feature_map_grid (path, diagram, tw_diagram_find_node (diagram, name),
                                       image->shape.rank == 4 ? image : NULL, error))
        return false;
      json_array_append_new (written_files,
                             json_pack ("{ss so so}", "name", name, "shape", tw_json_from_shape (&value->shape), "file",
                                        tw_json_from_text (path)));
    }
  return true;
}

/* Returns JSON null if the network's output is not one score per class. */
static json_t *
create_prediction_json (const TwSnapshot *snapshot)
{
  const TwSignature *const signature = &snapshot->lowering->signature;
  const TwTensor *const logits = tw_snapshot_get_value (snapshot, signature->output);

  if (logits == NULL || signature->class_count == 0 || tw_prediction_count_samples (signature, logits) != 1)
    return json_null ();

  g_autoptr (GArray) top = tw_prediction_list_top (signature, logits, 0, 1);
  return tw_prediction_to_json (g_array_index (top, TwPrediction, 0), snapshot->lowering->document);
}

static bool
write_outputs (const TwSnapshot *snapshot, bool as_json, GError **error)
{
  g_autoptr (json_t) prediction = create_prediction_json (snapshot);
  g_autoptr (json_t) written_files = json_array ();
  g_autofree char *scope = tw_network_find_main_scope (snapshot->lowering->document);
  g_autoptr (TwDiagram) diagram = tw_diagram_new (snapshot->lowering, snapshot->lowering->document, scope);
  g_autofree char *overview_path = g_build_filename (output_directory, "overview.png", NULL);
  g_autofree char *prediction_text =
      json_is_null (prediction) ? NULL
                                : g_strdup_printf (_ ("Prediction: %s (%.1f%%)"), tw_attr_string (prediction, "label"),
                                                   100 * tw_attr_float (prediction, "probability"));

  if (g_mkdir_with_parents (output_directory, 0777) != 0)
    {
      g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (errno), _ ("Cannot create the directory: %s."),
                   g_strerror (errno));
      tw_error_prefix_path (error, output_directory);
      return false;
    }
  tw_diagram_apply_snapshot (diagram, snapshot);
  if (!write_sheets (snapshot, written_files, error)
      || !tw_export_diagram (overview_path, diagram, diagram->document->title, prediction_text, error))
    return false;

  TwPreprocessing preprocessing;
  if (!tw_preprocessing_from_json (json_object_get (diagram->document->settings, "preprocessing"), &preprocessing,
                                   error))
    return false;
  if (as_json)
    {
      tw_print_json (json_pack ("{sO sO so}", "prediction", prediction, "maps", written_files, "preprocessing",
                                tw_preprocessing_describe_json (&preprocessing)));
      return true;
    }

  g_autofree char *description = tw_preprocessing_describe (&preprocessing);
  if (prediction_text != NULL)
    g_print ("%s\n", prediction_text);
  g_print ("%s\n", description);
  for (size_t i = 0; i < json_array_size (written_files); i++)
    g_print ("%s\n", tw_attr_string (json_array_get (written_files, i), "file"));
  g_print ("%s\n", overview_path);
  return true;
}

static bool
run_maps (const char *const *arguments, const TwOptions *options, GError **error)
{
  if (output_directory == NULL)
    return tw_fail_usage (error, _ ("Missing required option --out DIR (the output directory)."));
  if (format != NULL && !g_strv_contains (TW_NAMES ("png", "svg", "pdf"), format))
    return tw_fail_usage (error, _ ("--format expects png, svg or pdf."));

  g_autoptr (TwModel) model = tw_command_open_network (arguments[0], error);
  g_autoptr (TwLowering) lowering = model != NULL ? tw_lower (model->document) : NULL;
  g_autoptr (TwRunSpec) run_spec = lowering != NULL ? create_run_spec (lowering, arguments[1], error) : NULL;
  g_autoptr (TwSession) session =
      run_spec != NULL ? tw_weights_open_session (lowering, model->variables, &options->session, error) : NULL;
  g_autoptr (TwSnapshot) snapshot =
      session != NULL ? tw_snapshot_new_finished (lowering, session, run_spec, error) : NULL;
  g_autoptr (GError) lowering_error = NULL;

  if (snapshot == NULL)
    return false;
  if (!tw_lowering_check (lowering, &lowering_error))
    tw_print_notice (_ ("Only part of the network could be run. %s"), lowering_error->message);
  tw_command_report_random_weights (lowering->weights, model);
  return write_outputs (snapshot, options->json, error);
}

static const GOptionEntry maps_options[] = {
  { "out", 0, 0, G_OPTION_ARG_FILENAME, &output_directory, N_ ("The output directory"), N_ ("DIR") },
  { "format", 0, 0, G_OPTION_ARG_FILENAME, &format, N_ ("The output file format (default: png)"), "png|svg|pdf" },
  TW_IMAGE_OPTIONS,
  G_OPTION_ENTRY_NULL,
};

const TwCommand tw_command_maps = {
  .name = "maps",
  .synopsis = N_ ("MODEL [IMAGE] --out DIR"),
  .summary = N_ ("Draw the feature maps of an image (default: a bundled sample)"),
  .min_arguments = 1,
  .max_arguments = 2,
  .options = maps_options,
  .run = run_maps,
};
