/* Direct convolution without im2col, for filters too small to use OpenBLAS efficiently. Each call can fuse the bias,
 * activation and pool while the data is in the cache. */
#pragma once

#include "kernels/cpu/elementwise.h"
#include "kernels/window-geometry.h"

/* Whether these kernels support window and are the faster choice for it. All dimensions must be nonzero. */
bool tw_cpu_direct_supports (const TwWindowGeometry *window);
bool tw_cpu_direct_supports_pool (const TwWindowGeometry *pool, bool is_average_pool);

/* output = pool (activation (input ∗ filter + bias)), where bias, activation and pool are optional. With a max pool,
 * the activation must be nondecreasing: it is applied only to the maxima. */
typedef struct
{
  const TwWindowGeometry *window;
  const float *input;
  const float *filter;
  const float *bias;
  TwElementwiseKernel activation;
  float *output;
  const TwWindowGeometry *pool;
  bool is_average_pool;

  /* Optional outputs for the backward pass. */
  int32_t *argmax_indices;  /* of a max pool: for each output element, the source position within its image */
  float *pool_input;        /* of an average pool */
  bool keeps_packed_layout; /* store pool_input in the kernel's internal layout, for a backward pass with the same
                               thread count */
} TwDirectForward;

/* How many floats a pool's input takes when it is packed. */
int64_t tw_cpu_direct_count_packed (const TwWindowGeometry *window);

/* How many floats of scratch the call needs. */
int64_t tw_cpu_direct_get_forward_scratch_size (const TwDirectForward *job, int threads);
void tw_cpu_direct_compute_forward (const TwDirectForward *job, float *scratch, int threads);

/* The backward pass of the same fused ops. */
typedef struct
{
  const TwWindowGeometry *window;
  const TwWindowGeometry *pool;
  bool is_average_pool;
  const float *pool_input;       /* of a max pool */
  const int32_t *argmax_indices; /* instead of pool_input; saved_activation is then the pool's output */
  TwElementwiseKernel activation_gradient;
  const float *saved_activation; /* the forward-pass operand of activation_gradient */
  bool is_output_gradient_first; /* the operand order of activation_gradient */
  bool is_saved_activation_packed;
  const float *d_output;

  /* Each result may be NULL, and so may the inputs that only it needs. */
  const float *filter;
  float *d_input;
  const float *input;
  float *d_filter;
  float *d_bias;
} TwDirectBackward;

int64_t tw_cpu_direct_get_backward_scratch_size (const TwDirectBackward *job, int threads);
void tw_cpu_direct_compute_backward (const TwDirectBackward *job, float *scratch, int threads);
