/* Restores an imported graph's variables from a checkpoint. */
#pragma once

#include "engine/interop/tensorflow/tensor-bundle.h"
#include "engine/model/model.h"

/* Fills model->variables, and adds a warning for variables that the network uses and bundle does not contain. */
[[nodiscard]] bool tw_restore_variables (TwModel *model, TwTensorBundle *bundle, bool is_tensorflow_2, GError **error);
