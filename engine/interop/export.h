/* Model export to other frameworks' formats. Callable from any thread. docs/exporting.md specifies the output. */
#pragma once

#include "engine/model/model.h"

/* The rows of tw_export_formats. */
typedef enum
{
  TW_EXPORT_ONNX,
  TW_EXPORT_GRAPHDEF,
  TW_EXPORT_KERAS,
  TW_EXPORT_PYTORCH,
  TW_EXPORT_WEIGHTS,
  TW_N_EXPORT_FORMATS,
} TwExportFormat;

typedef enum
{
  TW_EXPORT_CONTENT_NETWORK,
  TW_EXPORT_CONTENT_PROGRAM, /* with its weights in a second file: see tw_export_get_weights_path() */
  TW_EXPORT_CONTENT_WEIGHTS, /* variables only, under their original names; outputs cannot be selected */
} TwExportContent;

typedef struct TwExportJob TwExportJob;

/* Describes an export format for "tensorwalk convert" and the window. */
typedef struct
{
  const char *name; /* for --framework, and in the action "export-NAME" */
  const char *extension;
  const char *dialog_title; /* the file chooser's title; marked with N_() */
  TwExportContent content;
  bool (*write) (TwExportJob *job, GError **error);
} TwExportFormatSpec;

extern const TwExportFormatSpec tw_export_formats[TW_N_EXPORT_FORMATS];

static inline const char *
tw_export_format_get_extension (TwExportFormat format)
{
  return tw_export_formats[format].extension;
}

/* Returns the weights path for program_path: lenet.weights.safetensors for lenet.py. Free with g_free(). */
char *tw_export_get_weights_path (const char *program_path);

/* fetches names the outputs, or is NULL for the default outputs. Translated warnings about choices and changes are
 * appended to warnings, which owns them. No file is modified unless the entire network can be exported. */
[[nodiscard]] bool tw_export_model (const TwModel *model, TwExportFormat format, const char *path,
                                    const char *const *fetches, GPtrArray *warnings, GError **error);
