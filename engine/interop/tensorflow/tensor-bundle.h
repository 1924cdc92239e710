/* Reads a checkpoint's tensors. PREFIX.index has the location of each in the shards, such as
 * PREFIX.data-00000-of-00001. */
#pragma once

#include "engine/core/tensor.h"

typedef struct TwTensorBundle TwTensorBundle;

/* Reads only files in or under the directory of graph_path. Errors name the file. */
[[nodiscard]] TwTensorBundle *tw_tensor_bundle_open (const char *prefix, const char *graph_path, GError **error);
void tw_tensor_bundle_free (TwTensorBundle *bundle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwTensorBundle, tw_tensor_bundle_free)

/* Whether key has an unpartitioned numeric or bool tensor. key may be NULL. */
bool tw_tensor_bundle_contains (const TwTensorBundle *bundle, const char *key);
/* Requires tw_tensor_bundle_contains (bundle, key). */
[[nodiscard]] TwTensor *tw_tensor_bundle_read (TwTensorBundle *bundle, const char *key, GError **error);

/* CRC-32C, masked as TensorFlow stores it, here and in event files. */
uint32_t tw_tensor_bundle_checksum (const uint8_t *data, size_t size);
