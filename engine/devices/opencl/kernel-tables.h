/* The tables that map op names to the kernels in kernels/opencl, one table per op family. */
#pragma once

#include "engine/devices/opencl/gpu.h"
#include "engine/graph/op-context.h"
#include "kernels/opencl/arguments.h"

extern const TwGpuKernel tw_gpu_elementwise_kernels[];
extern const TwGpuKernel tw_gpu_nn_kernels[];
extern const TwGpuKernel tw_gpu_variable_kernels[];
extern const TwGpuKernel tw_gpu_reduction_kernels[];

/* All tables, NULL-terminated. */
extern const TwGpuKernel *const tw_gpu_kernel_tables[];

/* For the masks of a TwGpuKernel. */
#define TW_INPUT_BIT(input) (1U << (input))

#define TW_ARGUMENT_IN(call, input) TW_ARGUMENT_TENSOR ((call)->in[input].value)
#define TW_ARGUMENT_OUT(call, output) TW_ARGUMENT_TENSOR ((call)->out[output].value)

/* Predicates for TwGpuKernel.accepts: they test the node's T attribute and the dtype of its first output. */
bool tw_node_has_float32_dtype (const TwNode *node);
bool tw_node_has_float32_output (const TwNode *node);

/* strided-layout.c. A layout maps each row-major index of shape to an element offset. */

/* strides has one entry per axis of shape. */
TwStridedLayout tw_strided_layout_new (const TwShape *shape, const int64_t *strides);
/* The layout of operand when it is broadcast to shape. */
TwStridedLayout tw_strided_layout_new_broadcast (const TwShape *operand, const TwShape *shape);
/* Computes the row-major strides of shape, or zeros if it has no elements. */
void tw_strided_layout_get_strides (const TwShape *shape, int64_t *strides);

/* elementwise-ops.c. These write to the first output of context. */
bool tw_gpu_fill (TwOpContext *context, const TwDevice *device, double value);
bool tw_gpu_copy_strided (TwOpContext *context, const TwDevice *device, TwStridedLayout layout, const TwTensor *values,
                          double scale);
/* Applies a BINARY kernel. The output may alias x or y. */
bool tw_gpu_apply_binary (TwOpContext *context, const TwDevice *device, const char *function, const TwTensor *x,
                          const TwTensor *y);
