/* Importing an ONNX file. Each node becomes an item of the kind that engine/interop/onnx/ops/op-def.h describes. */
#pragma once

#include "engine/model/model.h"

/* Whether bytes has the prefix of an ONNX file. */
bool tw_onnx_recognize (GBytes *bytes);

/* path is the source of bytes; external data files are resolved relative to its directory. */
[[nodiscard]] TwModel *tw_onnx_parse (GBytes *bytes, const char *path, GError **error);
