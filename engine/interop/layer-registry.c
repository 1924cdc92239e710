/* The registry of all layers: the built-in ones, and the ops of imported formats. */
#include "engine/interop/onnx/ops/op-def.h"
#include "engine/layers/families.h"

const TwLayer *
tw_layer_find (const char *name)
{
  const TwLayer *const builtin = tw_builtin_layer_find (name);

  return builtin != NULL ? builtin : tw_onnx_find_layer (name);
}
