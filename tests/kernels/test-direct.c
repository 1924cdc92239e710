/* Compares direct convolution, alone and with its fused ops, with the sequence of reference kernels. */
#include "kernels/cpu/activation.h"
#include "kernels/cpu/direct-conv.h"
#include "kernels/cpu/thread-pool.h"
#include "kernels/cpu/weight-streaming-conv.h"
#include "kernels/reference/bias.h"
#include "kernels/reference/convolution.h"
#include "kernels/reference/pooling.h"
#include "tests/kernels/arrays.h"

constexpr double LEAKY_RELU_ALPHA = 0.5;

static TwWindowAxis
random_axis (int64_t input, int min_size, int max_size)
{
  const int size = random_int_between (min_size, max_size);

  return (TwWindowAxis) { input,
                          size,
                          random_int_between (0, 2) > 0 ? min_size : random_int_between (min_size, size),
                          1,
                          random_int_between (0, size - 1),
                          random_int_between (0, size - 1) };
}

static int
random_channels (void)
{
  return random_int_between (0, 3) > 0 ? random_int_between (1, 12) : random_int_between (13, 42);
}

static TwWindowGeometry
random_window (void)
{
  const int batch = random_int_between (0, 1) > 0 ? random_int_between (1, 3) : random_int_between (7, 26);
  TwWindowGeometry window = { batch, .in_channels = random_channels (), .out_channels = random_channels (),
                              .groups = 1 };
  const int max_input_size = batch * window.in_channels * window.out_channels < 400 ? 24 : 8;

  do
    {
      window.y = random_axis (random_int_between (1, max_input_size), 1, 5);
      window.x = random_axis (random_int_between (1, max_input_size), 1, 5);
    }
  while (tw_window_geometry_resolve (&window, (TwPadding) random_int_between (0, 2)) != TW_WINDOW_OK);
  g_assert_true (tw_cpu_direct_supports (&window));
  return window;
}

static TwWindowGeometry
random_pool (const TwWindowGeometry *window)
{
  const int64_t channels = window->out_channels;
  const int max_size = random_int_between (0, 1) > 0 ? 2 : 4;
  TwWindowGeometry pool = { window->batch, .in_channels = channels, .out_channels = channels, .groups = channels };

  do
    {
      pool.y = random_axis (window->y.output, 2, max_size);
      pool.x = random_axis (window->x.output, 2, max_size);
    }
  while (tw_window_geometry_resolve (&pool, (TwPadding) random_int_between (0, 2)) != TW_WINDOW_OK);
  g_assert_true (tw_cpu_direct_supports_pool (&pool, false));
  return pool;
}

/* Fills the scratch with NaN: results must not depend on its initial contents. */
static float *
new_scratch (int64_t count)
{
  float *const scratch = g_new (float, count);

  for (int64_t i = 0; i < count; i++)
    scratch[i] = NAN;
  return scratch;
}

static void
compare_forward (const TwWindowGeometry *window, bool with_bias, bool with_activation, int threads)
{
  g_auto (Array) input = random_array (tw_window_geometry_count_pixels (window) * window->in_channels);
  g_auto (Array) filter = random_array (tw_window_geometry_get_patch_size (window) * window->out_channels);
  g_auto (Array) bias = random_array (window->out_channels);
  g_auto (Array) output = random_array (tw_window_geometry_count_outputs (window) * window->out_channels);
  const TwDirectForward job = { window,
                                input.f32,
                                filter.f32,
                                with_bias ? bias.f32 : NULL,
                                { with_activation ? tw_cpu_leaky_relu : NULL, LEAKY_RELU_ALPHA },
                                output.f32 };
  g_autofree float *scratch = new_scratch (tw_cpu_direct_get_forward_scratch_size (&job, threads));

  tw_reference_convolution (window, input.f64, filter.f64, output.f64);
  if (with_bias)
    tw_reference_bias_add (tw_window_geometry_count_outputs (window), bias.size, output.f64, bias.f64, output.f64);
  for (int64_t i = 0; with_activation && i < output.size; i++)
    output.f64[i] *= output.f64[i] > 0 ? 1 : LEAKY_RELU_ALPHA;
  tw_cpu_direct_compute_forward (&job, scratch, threads);
  expect_matches_reference (&output, 0);
}

static void
test_forward (void)
{
  for (int i = 0; i < 200; i++)
    {
      const TwWindowGeometry window = random_window ();

      compare_forward (&window, i & 1, i & 2, random_int_between (1, 3));
    }
}

typedef enum
{
  NO_ACTIVATION,
  GRADIENT_FROM_OUTPUT, /* the activation's output is the pool's input */
  GRADIENT_FROM_INPUT,
} ActivationMode;

static void
compare_backward (const TwWindowGeometry *window, const TwWindowGeometry *pool, ActivationMode activation_mode,
                  int gradient_mask, int threads)
{
  const int64_t elements = tw_window_geometry_count_outputs (window) * window->out_channels;
  g_auto (Array) input = random_array (tw_window_geometry_count_pixels (window) * window->in_channels);
  g_auto (Array) filter = random_array (tw_window_geometry_get_patch_size (window) * window->out_channels);
  g_auto (Array) pre_activation = random_array (elements);
  g_auto (Array) post_activation = random_array (elements);
  g_auto (Array) dy =
      random_array (pool != NULL ? tw_window_geometry_count_outputs (pool) * pool->out_channels : elements);
  g_auto (Array) d_output = random_array (elements);
  g_auto (Array) d_input = random_array (input.size);
  g_auto (Array) d_filter = random_array (filter.size);
  g_auto (Array) d_bias = random_array (window->out_channels);
  const Array *const saved_activation = activation_mode == GRADIENT_FROM_INPUT ? &pre_activation : &post_activation;
  const TwDirectBackward job = {
    .window = window,
    .pool = pool,
    .pool_input = post_activation.f32,
    .activation_gradient = { activation_mode != NO_ACTIVATION ? tw_cpu_leaky_relu_gradient : NULL, LEAKY_RELU_ALPHA },
    .saved_activation = saved_activation->f32,
    .is_output_gradient_first = true,
    .d_output = dy.f32,
    .filter = filter.f32,
    .d_input = gradient_mask & 1 ? d_input.f32 : NULL,
    .input = input.f32,
    .d_filter = gradient_mask & 2 ? d_filter.f32 : NULL,
    .d_bias = gradient_mask & 4 ? d_bias.f32 : NULL,
  };
  g_autofree float *scratch = new_scratch (tw_cpu_direct_get_backward_scratch_size (&job, threads));

  if (pool != NULL)
    tw_reference_max_pool_gradient (pool, post_activation.f64, dy.f64, d_output.f64);
  for (int64_t i = 0; i < elements; i++)
    d_output.f64[i] = (pool != NULL ? d_output : dy).f64[i]
                      * (activation_mode == NO_ACTIVATION || saved_activation->f64[i] > 0 ? 1 : LEAKY_RELU_ALPHA);
  if (job.d_input != NULL)
    tw_reference_convolution_input_gradient (window, filter.f64, d_output.f64, d_input.f64);
  if (job.d_filter != NULL)
    tw_reference_convolution_filter_gradient (window, input.f64, d_output.f64, d_filter.f64);
  if (job.d_bias != NULL)
    tw_reference_bias_gradient (tw_window_geometry_count_outputs (window), d_bias.size, d_output.f64, d_bias.f64);

  tw_cpu_direct_compute_backward (&job, scratch, threads);
  expect_matches_reference (&d_input, 0);
  expect_matches_reference (&d_filter, 0);
  expect_matches_reference (&d_bias, 0);
}

static void
test_backward (gconstpointer pooled)
{
  for (int i = 0; i < 200; i++)
    {
      const TwWindowGeometry window = random_window ();
      const TwWindowGeometry pool = random_pool (&window);

      compare_backward (&window, pooled != NULL ? &pool : NULL, (ActivationMode) (i % 3),
                        i % 2 == 0 ? 7 : random_int_between (1, 6), random_int_between (1, 3));
    }
}

/* With a fused forward pool, only the maxima and argmax indices of the convolution's output are saved. */
static void
compare_round_trip (const TwWindowGeometry *window, const TwWindowGeometry *pool, int threads)
{
  g_auto (Array) input = random_array (tw_window_geometry_count_pixels (window) * window->in_channels);
  g_auto (Array) filter = random_array (tw_window_geometry_get_patch_size (window) * window->out_channels);
  g_auto (Array) activated = random_array (tw_window_geometry_count_outputs (window) * window->out_channels);
  g_auto (Array) output = random_array (tw_window_geometry_count_outputs (pool) * pool->out_channels);
  g_auto (Array) dy = random_array (output.size);
  g_auto (Array) d_output = random_array (activated.size);
  g_auto (Array) d_input = random_array (input.size);
  g_auto (Array) d_filter = random_array (filter.size);
  g_autofree int32_t *argmax_indices = g_new (int32_t, output.size);
  const TwDirectForward forward = { window,     input.f32, filter.f32, NULL,          { tw_cpu_relu },
                                    output.f32, pool,      false,      argmax_indices };
  const TwDirectBackward backward = { window,
                                      pool,
                                      .argmax_indices = argmax_indices,
                                      .activation_gradient = { tw_cpu_relu_gradient },
                                      .saved_activation = output.f32,
                                      .is_output_gradient_first = true,
                                      .d_output = dy.f32,
                                      .filter = filter.f32,
                                      .d_input = d_input.f32,
                                      .input = input.f32,
                                      .d_filter = d_filter.f32 };
  g_autofree float *scratch = new_scratch (tw_cpu_direct_get_forward_scratch_size (&forward, threads));
  g_autofree float *backward_scratch = new_scratch (tw_cpu_direct_get_backward_scratch_size (&backward, threads));

  tw_reference_convolution (window, input.f64, filter.f64, activated.f64);
  for (int64_t i = 0; i < activated.size; i++)
    activated.f64[i] = MAX (activated.f64[i], 0);
  tw_reference_max_pool (pool, activated.f64, output.f64);
  tw_reference_max_pool_gradient (pool, activated.f64, dy.f64, d_output.f64);
  for (int64_t i = 0; i < activated.size; i++)
    d_output.f64[i] *= activated.f64[i] > 0;
  tw_reference_convolution_input_gradient (window, filter.f64, d_output.f64, d_input.f64);
  tw_reference_convolution_filter_gradient (window, input.f64, d_output.f64, d_filter.f64);

  tw_cpu_direct_compute_forward (&forward, scratch, threads);
  tw_cpu_direct_compute_backward (&backward, backward_scratch, threads);
  expect_matches_reference (&output, 0);
  expect_matches_reference (&d_input, 0);
  expect_matches_reference (&d_filter, 0);
}

static void
test_round_trip (void)
{
  for (int i = 0; i < 100; i++)
    {
      const TwWindowGeometry window = random_window ();
      const TwWindowGeometry pool = random_pool (&window);

      compare_round_trip (&window, &pool, random_int_between (1, 3));
    }
}

static void
compare_average_pool (const TwWindowGeometry *window, const TwWindowGeometry *pool, bool keeps_packed_layout,
                      int threads)
{
  g_auto (Array) input = random_array (tw_window_geometry_count_pixels (window) * window->in_channels);
  g_auto (Array) filter = random_array (tw_window_geometry_get_patch_size (window) * window->out_channels);
  g_auto (Array) sums = random_array (tw_window_geometry_count_outputs (window) * window->out_channels);
  g_auto (Array) output = random_array (tw_window_geometry_count_outputs (pool) * pool->out_channels);
  g_auto (Array) dy = random_array (output.size);
  g_auto (Array) d_output = random_array (sums.size);
  g_auto (Array) d_input = random_array (input.size);
  g_auto (Array) d_filter = random_array (filter.size);
  g_autofree float *packed = new_scratch (tw_cpu_direct_count_packed (window));
  const TwDirectForward forward = { window,
                                    input.f32,
                                    filter.f32,
                                    .output = output.f32,
                                    .pool = pool,
                                    .is_average_pool = true,
                                    .pool_input = keeps_packed_layout ? packed : sums.f32,
                                    .keeps_packed_layout = keeps_packed_layout };
  const TwDirectBackward backward = { window,
                                      pool,
                                      true,
                                      .activation_gradient = { tw_cpu_relu_gradient },
                                      .saved_activation = forward.pool_input,
                                      .is_saved_activation_packed = keeps_packed_layout,
                                      .is_output_gradient_first = true,
                                      .d_output = dy.f32,
                                      .filter = filter.f32,
                                      .d_input = d_input.f32,
                                      .input = input.f32,
                                      .d_filter = d_filter.f32 };
  g_autofree float *scratch = new_scratch (tw_cpu_direct_get_forward_scratch_size (&forward, threads));
  g_autofree float *backward_scratch = new_scratch (tw_cpu_direct_get_backward_scratch_size (&backward, threads));

  tw_reference_convolution (window, input.f64, filter.f64, sums.f64);
  tw_reference_average_pool (pool, sums.f64, output.f64);
  tw_reference_average_pool_gradient (pool, dy.f64, d_output.f64);
  for (int64_t i = 0; i < sums.size; i++)
    d_output.f64[i] *= sums.f64[i] > 0;
  tw_reference_convolution_input_gradient (window, filter.f64, d_output.f64, d_input.f64);
  tw_reference_convolution_filter_gradient (window, input.f64, d_output.f64, d_filter.f64);

  tw_cpu_direct_compute_forward (&forward, scratch, threads);
  tw_cpu_direct_compute_backward (&backward, backward_scratch, threads);
  if (!keeps_packed_layout)
    expect_matches_reference (&sums, 0);
  expect_matches_reference (&output, 0);
  expect_matches_reference (&d_input, 0);
  expect_matches_reference (&d_filter, 0);
}

/* The largest of 1, 2 and 4 that divides the input, so that the averages are exact. */
static TwWindowAxis
make_tiling_axis (int64_t input)
{
  const int64_t size = MIN (input & -input, 4);

  return (TwWindowAxis) { input, size, size, 1 };
}

static void
test_average_pool (void)
{
  for (int i = 0; i < 100; i++)
    {
      const TwWindowGeometry window = random_window ();
      const int64_t channels = window.out_channels;
      TwWindowGeometry pool = {
        window.batch, make_tiling_axis (window.y.output), make_tiling_axis (window.x.output), channels, channels,
        channels
      };

      g_assert_cmpint (tw_window_geometry_resolve (&pool, TW_PADDING_VALID), ==, TW_WINDOW_OK);
      g_assert_true (tw_cpu_direct_supports_pool (&pool, true));
      compare_average_pool (&window, &pool, i % 2 == 0, random_int_between (1, 3));
    }
}

/* Several tiles per image, with pool windows that overlap tile boundaries. */
static void
test_many_tiles (void)
{
  TwWindowGeometry window = { 3, { 45, 3, 1, 1 }, { 50, 3, 1, 1 }, .in_channels = 5, .out_channels = 19, .groups = 1 };
  TwWindowGeometry pool = { 3, { 45, 3, 2, 1 }, { 50, 3, 2, 1 }, .in_channels = 19, .out_channels = 19, .groups = 19 };

  g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_SAME), ==, TW_WINDOW_OK);
  g_assert_cmpint (tw_window_geometry_resolve (&pool, TW_PADDING_SAME), ==, TW_WINDOW_OK);
  compare_forward (&window, true, true, 2);
  compare_backward (&window, NULL, GRADIENT_FROM_OUTPUT, 7, 2);
  compare_backward (&window, &pool, GRADIENT_FROM_INPUT, 7, 2);
  compare_round_trip (&window, &pool, 2);
}

/* Every vector count from 4 to 13, which covers every AVX-512 microkernel shape. */
static void
test_many_channels (void)
{
  for (int i = 0; i < 60; i++)
    {
      TwWindowGeometry window = random_window ();

      window.batch = random_int_between (1, 2);
      window.in_channels = random_int_between (1, 20);
      window.out_channels = 32 + i * 72 / 59;
      compare_forward (&window, i & 1, i & 2, random_int_between (1, 3));
      compare_backward (&window, NULL, (ActivationMode) (i % 3), 7, random_int_between (1, 3));
    }
}

/* Filters of one block and of several, panels that are not full, and more threads than panels. */
static void
test_weight_streaming (void)
{
  for (int i = 0; i < 60; i++)
    {
      TwWindowGeometry window = random_window ();

      window.batch = 1;
      window.in_channels = random_int_between (1, 60);
      window.out_channels = 8 * (int64_t) random_int_between (4, 20);

      g_auto (Array) input = random_array (tw_window_geometry_count_pixels (&window) * window.in_channels);
      g_auto (Array) filter = random_array (tw_window_geometry_get_patch_size (&window) * window.out_channels);
      g_auto (Array) output = random_array (tw_window_geometry_count_outputs (&window) * window.out_channels);
      const int threads = random_int_between (1, 5);
      g_autofree float *scratch = new_scratch (tw_cpu_streaming_conv_get_scratch_size (&window, threads));

      tw_reference_convolution (&window, input.f64, filter.f64, output.f64);
      tw_cpu_streaming_conv_compute (&(TwStreamingConvArgs) { &window, input.f32, filter.f32, output.f32 }, scratch,
                                     threads);
      expect_matches_reference (&output, 0);
    }
}

/* Batches large enough that each work range has tails, with and without interleaving. */
static void
test_tails (void)
{
  for (int threads = 2; threads <= 3; threads++)
    {
      TwWindowGeometry window = {
        203, { 6, 3, 1, 1 }, { 6, 3, 1, 1 }, .in_channels = 2, .out_channels = 3, .groups = 1
      };

      g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_SAME), ==, TW_WINDOW_OK);

      const TwWindowGeometry pool = random_pool (&window);
      compare_backward (&window, &pool, GRADIENT_FROM_INPUT, 7, threads);
      compare_backward (&window, NULL, GRADIENT_FROM_OUTPUT, 7, threads);
    }
}

static void
run_backward_on_two_threads (const void *job, TwWorkRange range)
{
  g_autofree float *scratch = new_scratch (tw_cpu_direct_get_backward_scratch_size (job, 2));

  if (range.index == 0)
    tw_cpu_direct_compute_backward (job, scratch, 2);
}

/* A nested parallel loop runs serially, so the first range steals all tails of the second. */
static void
test_work_stealing_is_deterministic (void)
{
  TwWindowGeometry window = { 64, { 12, 3, 1, 1 }, { 12, 3, 1, 1 }, .in_channels = 4, .out_channels = 32, .groups = 1 };

  g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_SAME), ==, TW_WINDOW_OK);

  g_auto (Array) input = random_array (tw_window_geometry_count_pixels (&window) * window.in_channels);
  g_auto (Array) dy = random_array (tw_window_geometry_count_outputs (&window) * window.out_channels);
  float serial_result[3 * 3 * 4 * 32];
  float parallel_result[G_N_ELEMENTS (serial_result)];
  TwDirectBackward job = { &window, .d_output = dy.f32, .input = input.f32, .d_filter = serial_result };

  for (int64_t i = 0; i < input.size; i++)
    input.f32[i] /= 7; /* so that sums round */
  tw_cpu_parallel_for (2, 2, run_backward_on_two_threads, &job);
  job.d_filter = parallel_result;
  for (int i = 0; i < 10; i++)
    {
      run_backward_on_two_threads (&job, (TwWorkRange) {});
      g_assert_cmpmem (parallel_result, sizeof parallel_result, serial_result, sizeof serial_result);
    }
}

/* Lanes past the end of a window's row map to the next pixels, which its infinity must not reach. */
static void
test_infinity_stays_in_its_window (void)
{
  TwWindowGeometry window = { 1, { 1, 1, 1, 1 }, { 9, 3, 1, 1 }, .in_channels = 1, .out_channels = 1, .groups = 1 };
  const float filter[] = { 1, 1, 1 };
  const float dy[] = { INFINITY, 0, 0, 1, 0, 0, 0 };
  const float expected[] = { INFINITY, INFINITY, INFINITY, 1, 1, 1, 0, 0, 0 };
  float d_input[9];
  const TwDirectBackward job = { &window, .d_output = dy, .filter = filter, .d_input = d_input };

  g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_VALID), ==, TW_WINDOW_OK);
  g_autofree float *scratch = new_scratch (tw_cpu_direct_get_backward_scratch_size (&job, 1));
  tw_cpu_direct_compute_backward (&job, scratch, 1);
  g_assert_cmpmem (d_input, sizeof d_input, expected, sizeof expected);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/direct/forward", test_forward);
  g_test_add_data_func ("/direct/backward", NULL, test_backward);
  g_test_add_data_func ("/direct/backward-through-a-pool", "pooled", test_backward);
  g_test_add_func ("/direct/round-trip", test_round_trip);
  g_test_add_func ("/direct/average-pool", test_average_pool);
  g_test_add_func ("/direct/many-tiles", test_many_tiles);
  g_test_add_func ("/direct/many-channels", test_many_channels);
  g_test_add_func ("/direct/weight-streaming", test_weight_streaming);
  g_test_add_func ("/direct/tails/match-reference", test_tails);
  g_test_add_func ("/direct/tails/work-stealing-is-deterministic", test_work_stealing_is_deterministic);
  g_test_add_func ("/direct/infinity-stays-in-its-window", test_infinity_stays_in_its_window);
  return g_test_run ();
}
