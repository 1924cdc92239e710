/* The nodes with which classifiers from Custom Vision and scikit-learn attach class names to their scores. */
#pragma once

#include "engine/interop/onnx/import/import-node.h"

/* Whether node is an ai.onnx.ml ZipMap with one input and one output. */
bool tw_onnx_is_zip_map (const Onnx__Node *node);

/* Imports a ZipMap as an Identity, and its labels as the document's class names. */
[[nodiscard]] bool tw_onnx_import_zip_map (TwOnnxImport *import, const Onnx__Node *node, GError **error);

/* Hides the nodes that only look up the label of the most probable class, so that they cannot fail a run. */
void tw_onnx_hide_label_lookup (TwDocument *draft);
