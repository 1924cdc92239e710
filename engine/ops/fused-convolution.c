/* Dispatching a fused block to the direct convolution kernels. */
#include "engine/ops/fused-convolution.h"

#include "engine/core/memory.h"
#include "engine/ops/elementwise.h"
#include "engine/ops/sliding-window.h"

#include "kernels/cpu/direct-conv.h"

int
tw_activation_gradient_find_dy_input (const TwNode *node)
{
  return g_str_equal (node->op->inputs[1].name, "dy") ? 1 : 0;
}

/* The context that defines the convolution's window geometry. */
static const TwOpContext *
find_convolution (const TwFusedConvolution *block)
{
  if (block->contexts[TW_FUSED_CONVOLUTION] != NULL)
    return block->contexts[TW_FUSED_CONVOLUTION];
  return block
      ->contexts[block->contexts[TW_FUSED_INPUT_GRADIENT] != NULL ? TW_FUSED_INPUT_GRADIENT : TW_FUSED_FILTER_GRADIENT];
}

static const TwOpContext *
find_pool (const TwFusedConvolution *block)
{
  return block->contexts[block->contexts[TW_FUSED_POOL] != NULL ? TW_FUSED_POOL : TW_FUSED_POOL_GRADIENT];
}

static bool
is_average_pool (const TwOpContext *pool)
{
  return pool != NULL
         && (tw_node_is (pool->node, "AvgPool") || g_strcmp0 (pool->node->op->gradient_of, "AvgPool") == 0);
}

bool
tw_fused_convolution_is_supported (const TwFusedConvolution *block)
{
  const TwOpContext *const pool = find_pool (block);
  const TwOpContext *const activation_gradient = block->contexts[TW_FUSED_ACTIVATION_GRADIENT];
  const TwOpContext *const input_gradient = block->contexts[TW_FUSED_INPUT_GRADIENT];
  const TwOpContext *const filter_gradient = block->contexts[TW_FUSED_FILTER_GRADIENT];

  for (int role = 0; role < TW_N_FUSED_ROLES; role++)
    if (block->contexts[role] != NULL && !tw_op_context_is_nonempty_float32 (block->contexts[role]))
      return false;
  if (activation_gradient != NULL
      && !tw_shape_equal (&activation_gradient->in[0].shape, &activation_gradient->in[1].shape))
    return false;
  if (input_gradient != NULL && filter_gradient != NULL
      && !(tw_shape_equal (&input_gradient->out[0].shape, &filter_gradient->in[0].shape)
           && tw_shape_equal (&input_gradient->in[1].shape, &filter_gradient->out[0].shape)))
    return false;

  const TwWindowGeometry window = tw_op_context_get_window (find_convolution (block));
  const TwWindowGeometry pool_window = pool != NULL ? tw_op_context_get_window (pool) : window;
  return tw_cpu_direct_supports (&window)
         && (pool == NULL || tw_cpu_direct_supports_pool (&pool_window, is_average_pool (pool)));
}

/* Leaves *elements unchanged if context is NULL. */
static bool
allocate_output (const TwOpContext *context, float **elements, GError **error)
{
  if (context == NULL)
    return true;
  if (context->out[0].value == NULL)
    context->out[0].value = tw_tensor_new (TW_FLOAT32, context->out[0].shape, error);
  if (context->out[0].value != NULL)
    *elements = tw_op_context_get_output (context, 0);
  return context->out[0].value != NULL;
}

static const float *
get_input_data (const TwOpContext *context, int input)
{
  return context != NULL ? tw_op_context_get_input (context, input) : NULL;
}

/* The last context of a forward block that precedes role. */
static const TwOpContext *
find_previous_context (const TwFusedConvolution *block, TwFusedOpRole role)
{
  while (block->contexts[--role] == NULL)
    ;
  return block->contexts[role];
}

static bool
allocate_saved_activation (const TwFusedConvolution *block, TwDirectForward *args, GError **error)
{
  if (args->pool == NULL || block->saved_kind == TW_SAVE_NOTHING)
    return true;

  const TwOpContext *const producer = find_previous_context (block, TW_FUSED_POOL);
  if (block->saved_kind == TW_SAVE_VALUES)
    return allocate_output (producer, &args->pool_input, error);

  args->keeps_packed_layout = block->saved_kind == TW_SAVE_PACKED;
  TwTensor *const saved = args->keeps_packed_layout
                              ? tw_tensor_new (TW_FLOAT32, TW_SHAPE (tw_cpu_direct_count_packed (args->window)), error)
                              : tw_tensor_new (TW_INT32, block->contexts[TW_FUSED_POOL]->out[0].shape, error);
  if (saved == NULL)
    return false;
  producer->out[0].value = saved;
  if (args->keeps_packed_layout)
    args->pool_input = saved->data;
  else
    args->argmax_indices = saved->data;
  return true;
}

static bool
compute_forward (const TwFusedConvolution *block, GError **error)
{
  const TwOpContext *const convolution = block->contexts[TW_FUSED_CONVOLUTION];
  const TwOpContext *const activation = block->contexts[TW_FUSED_ACTIVATION];
  const TwOpContext *const pool = block->contexts[TW_FUSED_POOL];
  const TwWindowGeometry window = tw_op_context_get_window (convolution);
  const TwWindowGeometry pool_window = pool != NULL ? tw_op_context_get_window (pool) : window;
  TwDirectForward args = {
    .window = &window,
    .input = get_input_data (convolution, 0),
    .filter = get_input_data (convolution, 1),
    .bias = get_input_data (block->contexts[TW_FUSED_BIAS], 1),
    .activation = activation != NULL ? tw_elementwise_get_kernel (activation->node) : (TwElementwiseKernel) {},
    .pool = pool != NULL ? &pool_window : NULL,
    .is_average_pool = is_average_pool (pool),
  };

  if (!allocate_output (find_previous_context (block, TW_FUSED_POOL + 1), &args.output, error)
      || !allocate_saved_activation (block, &args, error))
    return false;

  const size_t scratch_bytes = sizeof (float) * tw_cpu_direct_get_forward_scratch_size (&args, convolution->threads);
  float *const scratch = tw_memory_allocate (scratch_bytes, error);
  if (scratch == NULL)
    return false;
  tw_cpu_direct_compute_forward (&args, scratch, convolution->threads);
  tw_memory_free (scratch, scratch_bytes);
  return true;
}

static bool
compute_backward (const TwFusedConvolution *block, GError **error)
{
  const TwOpContext *const convolution = find_convolution (block);
  const TwOpContext *const pool = block->contexts[TW_FUSED_POOL_GRADIENT];
  const TwOpContext *const activation_gradient = block->contexts[TW_FUSED_ACTIVATION_GRADIENT];
  const int dy_input =
      activation_gradient != NULL ? tw_activation_gradient_find_dy_input (activation_gradient->node) : 0;
  const TwWindowGeometry window = tw_op_context_get_window (convolution);
  const TwWindowGeometry pool_window = pool != NULL ? tw_op_context_get_window (pool) : window;
  TwDirectBackward args = {
    .window = &window,
    .pool = pool != NULL ? &pool_window : NULL,
    .is_average_pool = is_average_pool (pool),
    .pool_input = is_average_pool (pool) ? NULL : get_input_data (pool, 0),
    .activation_gradient =
        activation_gradient != NULL ? tw_elementwise_get_kernel (activation_gradient->node) : (TwElementwiseKernel) {},
    .saved_activation = get_input_data (activation_gradient, 1 - dy_input),
    .is_output_gradient_first = dy_input == 0,
    .is_saved_activation_packed = is_average_pool (pool) && activation_gradient != NULL
                                  && activation_gradient->in[1 - dy_input].value->shape.rank == 1,
    .d_output = pool != NULL                  ? get_input_data (pool, pool->n_in - 1)
                : activation_gradient != NULL ? get_input_data (activation_gradient, dy_input)
                                              : get_input_data (convolution, 2),
    .filter = get_input_data (block->contexts[TW_FUSED_INPUT_GRADIENT], 1),
    .input = get_input_data (block->contexts[TW_FUSED_FILTER_GRADIENT], 0),
  };

  if (args.pool_input != NULL && pool->in[0].value->dtype == TW_INT32)
    {
      args.argmax_indices = tw_op_context_get_input (pool, 0);
      args.saved_activation = get_input_data (pool, 1);
    }
  if (!allocate_output (block->contexts[TW_FUSED_INPUT_GRADIENT], &args.d_input, error)
      || !allocate_output (block->contexts[TW_FUSED_FILTER_GRADIENT], &args.d_filter, error)
      || !allocate_output (block->contexts[TW_FUSED_BIAS_GRADIENT], &args.d_bias, error))
    return false;

  const size_t scratch_bytes = sizeof (float) * tw_cpu_direct_get_backward_scratch_size (&args, convolution->threads);
  float *const scratch = tw_memory_allocate (scratch_bytes, error);
  if (scratch == NULL)
    return false;
  tw_cpu_direct_compute_backward (&args, scratch, convolution->threads);
  tw_memory_free (scratch, scratch_bytes);
  return true;
}

bool
tw_fused_convolution_compute (const TwFusedConvolution *block, GError **error)
{
  return block->contexts[TW_FUSED_CONVOLUTION] != NULL ? compute_forward (block, error)
                                                       : compute_backward (block, error);
}
