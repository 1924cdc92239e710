/* Rewrite passes that legalize a frozen graph for an export format. Each replaces *frozen, or fails and leaves it
 * unchanged. */
#pragma once

#include "engine/interop/frozen/rewrite.h"

/* passes.c */

/* Constant-folds shape arithmetic that was blocked only by the unknown batch size. */
[[nodiscard]] bool tw_frozen_fold_shapes (TwFrozenGraph **frozen, GError **error);

/* Inserts Transposes so that all inputs and outputs have the layout in which they are fed and fetched. */
[[nodiscard]] bool tw_frozen_transpose_signature (TwFrozenGraph **frozen, GError **error);

/* Removes Identity nodes, except those that remain of a Dropout layer. */
[[nodiscard]] bool tw_frozen_remove_identities (TwFrozenGraph **frozen, GError **error);

/* Decomposes resizes that neither Keras nor PyTorch supports, including TensorFlow 1's default, into Gathers. */
[[nodiscard]] bool tw_frozen_decompose_resizes (TwFrozenGraph **frozen, const char *target, GError **error);

/* fuse-dilations.c */

/* Fuses each SpaceToBatchND, convolution and BatchToSpaceND sequence into a dilated convolution. */
[[nodiscard]] bool tw_frozen_fuse_dilations (TwFrozenGraph **frozen, GError **error);

/* legalize-tensorflow.c */

/* Rewrites features that TensorFlow's ops of the same name do not support. target is used in error messages. */
[[nodiscard]] bool tw_frozen_legalize_tensorflow (TwFrozenGraph **frozen, const char *target, GError **error);

/* sanitize-tensorflow-names.c */

/* Gives each input and output a node with its name, and every node a valid TensorFlow name. Afterward, nodes can no
 * longer be mapped to the model's. */
[[nodiscard]] bool tw_frozen_sanitize_tensorflow_names (TwFrozenGraph **frozen, GPtrArray *warnings, GError **error);
