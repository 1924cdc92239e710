/* GPU-resident constants and variables, the ops that update them, and the ops that only forward tensors. */
#include "engine/devices/opencl/kernel-tables.h"
#include "engine/ops/variable.h"
#include "engine/resources/resource-store.h"

/* The inputs of ApplyAdam, the use_nesterov flag, and the terminator. */
constexpr int MAX_ARGUMENTS = 12;

/* A constant is uploaded once per session, and cached in the resource store like a variable. */
static bool
compute_constant (TwOpContext *context, const TwDevice *device, const char *functions)
{
  tw_store_lock (context->store);
  TwTensor **const cached = &tw_store_get (context->store, context->node)->value;
  if (*cached == NULL)
    *cached = tw_tensor_ref (context->out[0].value);

  const bool ok = tw_tensor_move (cached, device->memory, context->error);
  tw_value_info_set (&context->out[0], *cached);
  tw_store_unlock (context->store);
  return ok;
}

/* A value loaded from a file is uploaded on first use. */
static bool
compute_variable (TwOpContext *context, const TwDevice *device, const char *functions)
{
  TwTensor **const value = &tw_store_get (context->store, context->node)->value;

  return (*value == NULL || tw_tensor_move (value, device->memory, context->error))
         && context->node->op->compute (context);
}

/* The GPU version of tw_op_context_get_writable_variable(), to which it delegates the errors for an uninitialized
 * value or a shape mismatch. */
static TwTensor *
get_writable_variable (TwOpContext *context, const TwDevice *device, int handle, int source)
{
  TwTensor **const value = &tw_store_get (context->store, context->in[handle].resource)->value;

  if (*value == NULL || !tw_shape_equal (&(*value)->shape, &context->in[source].shape))
    return tw_op_context_get_writable_variable (context, handle, source);
  return tw_tensor_make_writable_on_device (value, device->memory, context->error) ? *value : NULL;
}

static bool
compute_assign_update (TwOpContext *context, const TwDevice *device, const char *function)
{
  const TwTensor *const value = get_writable_variable (context, device, 0, 1);

  if (value == NULL)
    return false;
  tw_value_info_set (&context->out[0], value);
  return tw_gpu_apply_binary (context, device, function, value, context->in[1].value);
}

static int
find_gradient_input (const TwOp *op)
{
  int input = 0;

  while (!g_strv_contains (TW_NAMES ("grad", "delta"), op->inputs[input].name))
    input++;
  return input;
}

static bool
compute_optimizer_update (TwOpContext *context, const TwDevice *device, const char *function)
{
  const TwOp *const op = context->node->op;
  const cl_int nesterov =
      tw_attr_is_set (context->attrs, "use_nesterov") && tw_attr_bool (context->attrs, "use_nesterov");
  TwKernelArgument arguments[MAX_ARGUMENTS] = { { 0 } };

  for (int i = 0; i < context->n_in; i++)
    {
      const TwTensor *const tensor = op->inputs[i].flags & TW_PORT_HANDLE
                                         ? get_writable_variable (context, device, i, find_gradient_input (op))
                                         : context->in[i].value;

      if (tensor == NULL)
        return false;
      arguments[i] = TW_ARGUMENT_TENSOR (tensor);
    }
  arguments[context->n_in] = TW_ARGUMENT (nesterov);
  tw_value_info_set (&context->out[0], tw_store_get (context->store, context->in[0].resource)->value);
  return tw_gpu_launch (device, function, context->out[0].value->size, arguments, context->error);
}

const TwGpuKernel tw_gpu_variable_kernels[] = {
  { "Const", NULL, tw_node_has_float32_output, compute_constant },
  { "Variable", NULL, tw_node_has_float32_output, compute_variable },
  { "AssignAdd", "add", tw_node_has_float32_dtype, compute_assign_update },
  { "AssignSub", "subtract", tw_node_has_float32_dtype, compute_assign_update },
  { "ApplyGradientDescent", "descend", tw_node_has_float32_dtype, compute_optimizer_update },
  { "ApplyMomentum", "momentum", tw_node_has_float32_dtype, compute_optimizer_update },
  { "ApplyAdam", "adam", tw_node_has_float32_dtype, compute_optimizer_update },

  { "Const" },
  { "Variable" },
  { "Assign" },
  { "IsVariableInitialized" },
  { "Placeholder" },
  { "PlaceholderWithDefault" },
  { "Identity" },
  { "IdentityN" },
  { "RefIdentity" },
  { "StopGradient" },
  { "Switch" },
  { "Merge" },
  { "NoOp" },
  { "Reshape" },
  { "ExpandDims" },
  { "Squeeze" },
  { "EnsureShape" },
  { "Shape", .shape_only_inputs = TW_INPUT_BIT (0) },
  { "ShapeN", .shape_only_inputs = UINT_MAX },
  { "Size", .shape_only_inputs = TW_INPUT_BIT (0) },
  { "Rank", .shape_only_inputs = TW_INPUT_BIT (0) },
  {},
};
