/* Export pipelines: each format freezes the graph, applies rewrite passes, and calls a writer. */
#include "engine/interop/export.h"

#include "engine/core/string-utils.h"
#include "engine/graph/variables.h"
#include "engine/interop/frozen/freeze.h"
#include "engine/interop/frozen/passes.h"
#include "engine/interop/keras/keras.h"
#include "engine/interop/onnx/export/model-proto-writer.h"
#include "engine/interop/pytorch/pytorch.h"
#include "engine/interop/tensorflow/graphdef-writer.h"
#include "engine/io/file.h"
#include "engine/io/safetensors.h"

#include <string.h>

struct TwExportJob
{
  const TwModel *model;
  const char *path;
  GPtrArray *warnings;
  TwFrozenGraph *frozen; /* NULL for a weights-only format */
};

char *
tw_export_get_weights_path (const char *program_path)
{
  g_autofree char *stem = g_strndup (
      program_path, strlen (program_path) - (tw_path_has_extension (program_path, ".py") ? strlen (".py") : 0));

  return g_strconcat (stem, ".weights.safetensors", NULL);
}

/* Takes ownership of bytes, which is NULL after an error. */
static bool
write_file (const char *path, GBytes *bytes, GError **error)
{
  g_autoptr (GBytes) owned = bytes;

  if (owned == NULL)
    tw_error_prefix_path (error, path);
  return owned != NULL && tw_file_write (path, owned, error);
}

/* Returns the value for TW_SETTINGS_METADATA_KEY. It is written even if it is empty, so that reopening the export does
 * not choose another preprocessing than the document had. Free with g_free(). */
static char *
serialize_settings (const TwExportJob *job)
{
  json_t *const settings = job->model->document->settings;
  g_autoptr (json_t) exported = json_object ();

  for (const char *const *key = TW_NAMES ("preprocessing", "classes", "class_ids"); *key != NULL; key++)
    if (json_object_get (settings, *key) != NULL)
      json_object_set (exported, *key, json_object_get (settings, *key));
  return tw_json_dump (exported, 0);
}

static bool
write_onnx (TwExportJob *job, GError **error)
{
  if (!tw_frozen_fuse_dilations (&job->frozen, error) || !tw_frozen_transpose_signature (&job->frozen, error))
    return false;

  g_autoptr (TwOnnxIr) ir = tw_onnx_ir_new (job->frozen, "ONNX", error);
  g_autofree char *settings = serialize_settings (job);
  return ir != NULL && write_file (job->path, tw_onnx_file_write (ir, settings, error), error);
}

static bool
write_graphdef (TwExportJob *job, GError **error)
{
  g_autofree char *settings = serialize_settings (job);

  return tw_frozen_legalize_tensorflow (&job->frozen, "TensorFlow", error)
         && tw_frozen_transpose_signature (&job->frozen, error)
         && tw_frozen_sanitize_tensorflow_names (&job->frozen, job->warnings, error)
         && write_file (job->path, tw_graphdef_write_nodes (job->frozen->nodes, settings, error), error);
}

typedef bool (*GenerateModuleFunc) (TwFrozenGraph **frozen, const char *weights_file, TwPythonModule *module,
                                    GError **error);

static bool
generate_keras (TwFrozenGraph **frozen, const char *weights_file, TwPythonModule *module, GError **error)
{
  return tw_frozen_legalize_tensorflow (frozen, "Keras", error) && tw_frozen_decompose_resizes (frozen, "Keras", error)
         && tw_keras_writer_write (*frozen, weights_file, module, error);
}

/* Signature tensors of an ONNX model already have a layout. Those of any other model are NHWC. */
static void
mark_signature_for_nchw (const TwFrozenGraph *frozen, GArray *signature)
{
  for (guint i = 0; i < signature->len; i++)
    {
      TwSignatureTensor *const tensor = &g_array_index (signature, TwSignatureTensor, i);
      const TwLoweredItem *const owner = tw_frozen_graph_get_owner (frozen, tensor->output.node);

      if (tw_output_get_static_shape (tensor->output)->rank == 4 && (owner == NULL || owner->imported_tensors == NULL))
        tensor->layout = TW_DATA_LAYOUT_NHWC;
    }
}

static bool
generate_pytorch (TwFrozenGraph **frozen, const char *weights_file, TwPythonModule *module, GError **error)
{
  mark_signature_for_nchw (*frozen, (*frozen)->inputs);
  mark_signature_for_nchw (*frozen, (*frozen)->outputs);
  return tw_frozen_decompose_resizes (frozen, "PyTorch", error) && tw_frozen_transpose_signature (frozen, error)
         && tw_pytorch_write (*frozen, weights_file, module, error);
}

static bool
write_python (TwExportJob *job, GenerateModuleFunc generate, GError **error)
{
  const char *const path = job->path;
  g_autofree char *weights_path = tw_export_get_weights_path (path);
  g_autofree char *weights_file = g_path_get_basename (weights_path);
  g_auto (TwPythonModule) module = {};

  if (!tw_frozen_remove_identities (&job->frozen, error) || !tw_frozen_fuse_dilations (&job->frozen, error)
      || !generate (&job->frozen, weights_file, &module, error))
    return false;

  g_autoptr (GBytes) weights = tw_safetensors_serialize (module.weights, error);
  g_autoptr (GBytes) text = g_bytes_new (module.text, strlen (module.text));
  if (weights == NULL)
    tw_error_prefix_path (error, weights_path);
  return weights != NULL
         && tw_files_write ((const TwFileContents[]) { { weights_path, weights }, { path, text } }, 2, error);
}

static bool
write_keras (TwExportJob *job, GError **error)
{
  return write_python (job, generate_keras, error);
}

static bool
write_pytorch (TwExportJob *job, GError **error)
{
  return write_python (job, generate_pytorch, error);
}

/* Nodes added by training are not in the document's graph, and variables of a document's optimizer have the update
 * phase. */
static bool
write_weights (TwExportJob *job, GError **error)
{
  const TwModel *const model = job->model;
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (lowering->graph, false);
  g_autoptr (GHashTable) weights = tw_tensor_table_new ();

  if (!tw_lowering_check (lowering, error))
    return false;
  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const variable = variables->pdata[i];
      const TwTensor *const value = g_hash_table_lookup (model->variables, variable->name);

      if (value != NULL && variable->phase == TW_PHASE_FORWARD)
        g_hash_table_insert (weights, g_strdup (variable->name), tw_tensor_ref (value));
    }
  if (g_hash_table_size (weights) == 0)
    return tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
                    _ ("This model has no stored variables to write. Train it first."));
  return write_file (job->path, tw_safetensors_serialize (weights, error), error);
}

/* Checks the file size limit before any weights are transposed or copied. */
static bool
check_size (const TwFrozenGraph *frozen, const char *path, GError **error)
{
  uint64_t size = 0;

  for (guint i = 0; i < frozen->nodes->len; i++)
    if (tw_node_is (frozen->nodes->pdata[i], "Const"))
      size += tw_tensor_bytes (tw_output_get_constant (tw_node_output (frozen->nodes->pdata[i], 0)));
  if (tw_file_check_size (size, error))
    return true;
  tw_error_prefix_path (error, path);
  return false;
}

/* Among formats with the same extension, the first is the default. */
const TwExportFormatSpec tw_export_formats[] = {
  [TW_EXPORT_ONNX] = { "onnx", ".onnx", N_ ("Export as ONNX"), TW_EXPORT_CONTENT_NETWORK, write_onnx },
  [TW_EXPORT_GRAPHDEF] = { "graphdef", ".pb", N_ ("Export as a Frozen TensorFlow Graph"), TW_EXPORT_CONTENT_NETWORK,
                           write_graphdef },
  [TW_EXPORT_KERAS] = { "keras", ".py", N_ ("Export as Python for Keras"), TW_EXPORT_CONTENT_PROGRAM, write_keras },
  [TW_EXPORT_PYTORCH] = { "pytorch", ".py", N_ ("Export as Python for PyTorch"), TW_EXPORT_CONTENT_PROGRAM,
                          write_pytorch },
  [TW_EXPORT_WEIGHTS] = { "weights", ".safetensors", N_ ("Export the Weights"), TW_EXPORT_CONTENT_WEIGHTS,
                          write_weights },
};

bool
tw_export_model (const TwModel *model, TwExportFormat format, const char *path, const char *const *fetches,
                 GPtrArray *warnings, GError **error)
{
  const TwExportFormatSpec *const spec = &tw_export_formats[format];
  TwExportJob job = { model, path, warnings };

  if (spec->content == TW_EXPORT_CONTENT_WEIGHTS)
    return spec->write (&job, error);
  job.frozen = tw_freeze (model, fetches, warnings, error);

  const bool ok = job.frozen != NULL && check_size (job.frozen, path, error)
                  && tw_frozen_fold_shapes (&job.frozen, error) && spec->write (&job, error);
  g_clear_pointer (&job.frozen, tw_frozen_graph_free);
  return ok;
}
