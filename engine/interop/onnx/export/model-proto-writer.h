/* Serializes the ONNX IR as an .onnx file. */
#pragma once

#include "engine/interop/onnx/export/ir.h"

/* settings is the value of the metadata property TW_SETTINGS_METADATA_KEY. */
[[nodiscard]] GBytes *tw_onnx_file_write (const TwOnnxIr *ir, const char *settings, GError **error);
