/* tensorwalk convert: writes a model in the format that the output file's extension selects. */
#include "app/commands/preprocessing-options.h"
#include "app/commands/registry.h"
#include "engine/core/string-utils.h"
#include "engine/interop/export.h"
#include "engine/io/file-identity.h"
#include "engine/io/file.h"
#include "engine/lowering/lower.h"
#include "ui/render/image-export.h"

static char *framework;
static char **fetches;

static bool
write_json (const TwModel *model, const char *path, GError **error)
{
  if (!tw_model_save (model, path, error))
    return false;
  if (g_hash_table_size (model->variables) > 0)
    tw_print_notice (_ ("A .json file holds the graph without its weights. A .twalk file holds both."));
  return true;
}

/* Writes the diagram as the window shows it before any run. */
static bool
write_diagram (const TwModel *model, const char *path, GError **error)
{
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwDiagram) diagram = tw_diagram_new (lowering, model->document, "");

  return tw_export_diagram (path, diagram, NULL, NULL, error);
}

/* An output format: a native file, a diagram or an export. */
typedef struct
{
  const char *extension;
  bool (*write) (const TwModel *model, const char *path, GError **error); /* NULL for an export */
  TwExportFormat export;
} Format;

static const Format builtin_formats[] = {
  { ".twalk", tw_model_save }, { ".json", write_json },   { ".svg", write_diagram },
  { ".pdf", write_diagram },   { ".png", write_diagram },
};

static Format
get_format (size_t index)
{
  if (index < G_N_ELEMENTS (builtin_formats))
    return builtin_formats[index];

  const TwExportFormat export = (TwExportFormat) (index - G_N_ELEMENTS (builtin_formats));
  return (Format) { tw_export_format_get_extension (export), NULL, export };
}

static bool
is_program (const Format *format)
{
  return format->write == NULL && tw_export_formats[format->export].content == TW_EXPORT_CONTENT_PROGRAM;
}

static TwEvidenceTargets
get_stored_settings (const Format *format)
{
  const bool stores_settings = format->write != NULL
                                   ? format->write != write_diagram
                                   : tw_export_formats[format->export].content != TW_EXPORT_CONTENT_WEIGHTS;

  return stores_settings ? TW_EVIDENCE_ALL : TW_EVIDENCE_NONE;
}

static bool
find_format (const char *path, Format *format, GError **error)
{
  g_autoptr (GString) extensions = g_string_new (NULL);
  bool has_extension = false;

  for (size_t i = 0; i < G_N_ELEMENTS (builtin_formats) + TW_N_EXPORT_FORMATS; i++)
    {
      *format = get_format (i);
      if (!g_str_has_suffix (extensions->str, format->extension))
        g_string_append_printf (extensions, "%s%s", i > 0 ? " " : "", format->extension);
      if (!tw_path_has_extension (path, format->extension))
        continue;
      has_extension = true;
      if (framework != NULL && !is_program (format))
        return tw_fail_usage (error, _ ("--framework applies only to an output file with the extension .py."));
      if (framework == NULL || g_ascii_strcasecmp (framework, tw_export_formats[format->export].name) == 0)
        return true;
    }
  if (has_extension)
    return tw_fail_usage (error, _ ("--framework must be keras or pytorch."));
  tw_fail_usage (error, _ ("The output file’s extension must be one of: %s"), extensions->str);
  tw_error_prefix_path (error, path);
  return false;
}

static bool
write_export (const TwModel *model, TwExportFormat format, const char *path, GError **error)
{
  g_autoptr (GPtrArray) warnings = g_ptr_array_new_with_free_func (g_free);

  if (!tw_export_model (model, format, path, (const char *const *) fetches, warnings, error))
    return false;
  for (guint i = 0; i < warnings->len; i++)
    tw_print_notice ("%s", (const char *) warnings->pdata[i]);
  return true;
}

/* Also lists every file that was read: the model, its external data or checkpoint, and --weights. */
static TwModel *
open_model (const char *name, GPtrArray *input_paths, GError **error)
{
  tw_file_record_reads (input_paths);

  TwModel *model = tw_command_open_model (name, error);
  tw_file_record_reads (NULL);
  return model;
}

/* Whether format stores everything in the model's source file. An import is always lossy. */
static bool
is_lossless (const TwModel *model, const Format *format)
{
  const bool is_graph_only = g_hash_table_size (model->variables) == 0 && g_hash_table_size (model->attachments) == 0;

  return model->is_native && (format->write == tw_model_save || (format->write == write_json && is_graph_only));
}

static bool
check_not_input (const char *output_path, const GPtrArray *input_paths, GError **error)
{
  for (guint i = 0; i < input_paths->len; i++)
    if (tw_file_is_same (output_path, input_paths->pdata[i]))
      {
        g_autofree char *input_name = g_filename_display_name (input_paths->pdata[i]);

        tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
                 _ ("Writing this file would replace the input file %s and lose data. Choose another output name."),
                 input_name);
        tw_error_prefix_path (error, output_path);
        return false;
      }
  return true;
}

static bool
run_convert (const char *const *arguments, const TwOptions *options, GError **error)
{
  const char *const path = arguments[1];
  Format format;

  if (!find_format (path, &format, error))
    return false;
  if (fetches != NULL
      && (format.write != NULL || tw_export_formats[format.export].content == TW_EXPORT_CONTENT_WEIGHTS))
    return tw_fail_usage (error, _ ("--fetch applies only to an output file with the extension .onnx, .pb or .py."));

  g_autoptr (GPtrArray) input_paths = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (TwModel) model = open_model (arguments[0], input_paths, error);
  g_autofree char *weights_path = is_program (&format) ? tw_export_get_weights_path (path) : NULL;
  if (model == NULL || !tw_image_options_apply (model, arguments[0], get_stored_settings (&format), error))
    return false;

  const bool is_lossless_rewrite = tw_file_is_same (arguments[0], path) && is_lossless (model, &format);
  if ((!is_lossless_rewrite && !check_not_input (path, input_paths, error))
      || (weights_path != NULL && !check_not_input (weights_path, input_paths, error))
      || !(format.write != NULL ? format.write (model, path, error) : write_export (model, format.export, path, error)))
    return false;
  if (options->json)
    tw_print_json (json_pack ("{so so*}", "file", tw_json_from_text (path), "weights",
                              weights_path != NULL ? tw_json_from_text (weights_path) : NULL));
  return true;
}

static const GOptionEntry convert_options[] = {
  { "framework", 0, 0, G_OPTION_ARG_FILENAME, &framework, N_ ("Target framework of a .py file (default: keras)"),
    "keras|pytorch" },
  { "fetch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &fetches, N_ ("An output to export, instead of the network’s own"),
    N_ ("NAME") },
  TW_IMAGE_OPTIONS,
  G_OPTION_ENTRY_NULL,
};

const TwCommand tw_command_convert = {
  .name = "convert",
  .synopsis = N_ ("MODEL OUT"),
  .summary = N_ ("Convert a model to the format that OUT’s extension specifies"),
  .min_arguments = 2,
  .max_arguments = 2,
  .options = convert_options,
  .run = run_convert,
};
