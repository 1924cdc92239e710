/* Compares the optimized kernels with the reference kernels, on random shapes. */
#include "kernels/cpu/activation.h"
#include "kernels/cpu/bias.h"
#include "kernels/cpu/blas.h"
#include "kernels/cpu/im2col-conv.h"
#include "kernels/cpu/matmul.h"
#include "kernels/cpu/pooling.h"
#include "kernels/cpu/thread-pool.h"
#include "kernels/reference/bias.h"
#include "kernels/reference/convolution.h"
#include "kernels/reference/matmul.h"
#include "kernels/reference/pooling.h"
#include "tests/kernels/arrays.h"

static TwWindowAxis
random_axis (bool pointwise)
{
  if (pointwise)
    return (TwWindowAxis) { random_int_between (1, 13), 1, 1, 1 };
  return (TwWindowAxis) { random_int_between (1, 13), random_int_between (1, 5), random_int_between (1, 3),
                          random_int_between (1, 2),  random_int_between (0, 3), random_int_between (0, 3) };
}

static TwWindowGeometry
random_window (int64_t groups, int64_t depth, int64_t outputs)
{
  const bool pointwise = random_int_between (0, 5) == 0;
  TwWindowGeometry window = { random_int_between (0, 4), .in_channels = groups * depth,
                              .out_channels = groups * outputs, .groups = groups };

  do
    {
      window.y = random_axis (pointwise);
      window.x = random_axis (pointwise);
    }
  while (tw_window_geometry_resolve (&window, (TwPadding) random_int_between (0, 2)) != TW_WINDOW_OK);
  return window;
}

static void
run_convolution (const TwWindowGeometry *window, TwPass pass, const Array *a, const Array *b, const Array *result,
                 int threads)
{
  g_autofree float *scratch = g_new (float, MAX (1, tw_cpu_convolution_get_scratch_size (window, pass, threads)));

  tw_cpu_convolution (window, pass, a->f32, b->f32, result->f32, scratch, threads);
}

static void
compare_convolution (const TwWindowGeometry *window, int threads)
{
  g_auto (Array) input = random_array (tw_window_geometry_count_pixels (window) * window->in_channels);
  g_auto (Array) filter = random_array (tw_window_geometry_get_patch_size (window) * window->out_channels);
  g_auto (Array) d_output = random_array (tw_window_geometry_count_outputs (window) * window->out_channels);
  g_auto (Array) output = random_array (d_output.size);
  g_auto (Array) d_input = random_array (input.size);
  g_auto (Array) d_filter = random_array (filter.size);

  tw_reference_convolution (window, input.f64, filter.f64, output.f64);
  run_convolution (window, TW_PASS_FORWARD, &input, &filter, &output, threads);
  expect_matches_reference (&output, 0);

  tw_reference_convolution_input_gradient (window, filter.f64, d_output.f64, d_input.f64);
  run_convolution (window, TW_PASS_INPUT_GRADIENT, &filter, &d_output, &d_input, threads);
  expect_matches_reference (&d_input, 0);

  tw_reference_convolution_filter_gradient (window, input.f64, d_output.f64, d_filter.f64);
  run_convolution (window, TW_PASS_FILTER_GRADIENT, &input, &d_output, &d_filter, threads);
  expect_matches_reference (&d_filter, 0);
}

static void
test_convolution (void)
{
  for (int i = 0; i < 300; i++)
    {
      const TwWindowGeometry window = random_window (
          random_int_between (1, 3), i % 3 == 0 ? 1 : random_int_between (0, 7), random_int_between (0, 9));

      compare_convolution (&window, random_int_between (1, 3));
    }
}

static void
test_convolution_of_many_tiles (void)
{
  for (int64_t groups = 1; groups <= 8; groups *= 2)
    {
      TwWindowGeometry window = {
        3, { 23, 5, 1, 1 }, { 19, 5, 1, 1 }, .in_channels = 8, .out_channels = 8, .groups = groups
      };

      g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_SAME), ==, TW_WINDOW_OK);
      compare_convolution (&window, 1);
      compare_convolution (&window, 4);
    }
}

static void
test_convolution_of_few_outputs (void)
{
  TwWindowGeometry window = { 1, { 4, 3, 1, 1 }, { 5, 3, 1, 1 }, .in_channels = 40, .out_channels = 71, .groups = 1 };

  g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_SAME), ==, TW_WINDOW_OK);
  compare_convolution (&window, 3);
}

static void
test_scratch_does_not_grow_with_the_batch (void)
{
  TwWindowGeometry window = { 4096,       { 224, 3, 1, 1 }, { 224, 3, 1, 1 }, .in_channels = 16, .out_channels = 16,
                              .groups = 1 };

  g_assert_cmpint (tw_window_geometry_resolve (&window, TW_PADDING_SAME), ==, TW_WINDOW_OK);
  g_assert_cmpint (tw_cpu_convolution_get_scratch_size (&window, TW_PASS_FILTER_GRADIENT, 2), <=,
                   2L * (32768 + 9 * 16 * 16));
}

static void
compare_pooling (const TwWindowGeometry *window, int threads)
{
  g_auto (Array) input = random_array (tw_window_geometry_count_pixels (window) * window->in_channels);
  g_auto (Array) d_output = random_array (tw_window_geometry_count_outputs (window) * window->in_channels);
  g_auto (Array) output = random_array (d_output.size);
  g_auto (Array) d_input = random_array (input.size);

  for (int64_t i = 0; i < input.size; i += random_int_between (1, 99))
    input.f64[i] = input.f32[i] = i % 2 == 0 ? NAN : -INFINITY;

  tw_reference_max_pool (window, input.f64, output.f64);
  tw_cpu_max_pool (window, input.f32, output.f32, threads);
  expect_matches_reference (&output, 0);

  tw_reference_max_pool_gradient (window, input.f64, d_output.f64, d_input.f64);
  tw_cpu_max_pool_gradient (window, input.f32, d_output.f32, d_input.f32, threads);
  expect_matches_reference (&d_input, 0);

  tw_reference_average_pool (window, input.f64, output.f64);
  tw_cpu_average_pool (window, input.f32, output.f32, threads);
  expect_matches_reference (&output, 1e-6);

  tw_reference_average_pool_gradient (window, d_output.f64, d_input.f64);
  tw_cpu_average_pool_gradient (window, d_output.f32, d_input.f32, threads);
  expect_matches_reference (&d_input, 1e-5);
}

static void
test_pooling (void)
{
  TwWindowGeometry multithreaded = {
    3, { 23, 3, 2, 1 }, { 19, 3, 2, 1 }, .in_channels = 81, .out_channels = 81, .groups = 81
  };

  g_assert_cmpint (tw_window_geometry_resolve (&multithreaded, TW_PADDING_SAME), ==, TW_WINDOW_OK);
  compare_pooling (&multithreaded, 2);
  for (int i = 0; i < 60; i++)
    {
      const int size = random_int_between (2, 3);
      const int channels = random_int_between (1, 20);
      TwWindowGeometry tiled = { random_int_between (1, 30),
                                 { size * random_int_between (1, 9), size, size, 1 },
                                 { size * random_int_between (1, 9), size, size, 1 },
                                 channels,
                                 channels,
                                 channels };

      g_assert_cmpint (tw_window_geometry_resolve (&tiled, TW_PADDING_VALID), ==, TW_WINDOW_OK);
      compare_pooling (&tiled, random_int_between (1, 3));
    }
  for (int i = 0; i < 200; i++)
    {
      TwWindowGeometry window = random_window (random_int_between (1, 9), 1, 1);

      window.count_padding = i % 2 == 0;
      compare_pooling (&window, 1);
    }
}

static void
compare_matmul (TwGemmShape gemm, int threads)
{
  g_auto (Array) a = random_array (gemm.rows * gemm.inner);
  g_auto (Array) b = random_array (gemm.inner * gemm.columns);
  g_auto (Array) c = random_array (gemm.rows * gemm.columns);

  tw_reference_matmul (&gemm, a.f64, b.f64, c.f64);
  tw_cpu_matmul (&gemm, a.f32, b.f32, c.f32, threads);
  expect_matches_reference (&c, 0);
}

static void
test_matmul (void)
{
  for (int i = 0; i < 200; i++)
    {
      const int max_size = i < 80 ? 6 : i < 160 ? 40 : 150;

      compare_matmul ((TwGemmShape) { random_int_between (0, max_size), random_int_between (0, max_size),
                                      random_int_between (0, max_size), i & 1, i & 2 },
                      random_int_between (1, 3));
    }
  /* A dense layer with more weights than batch elements, on both sides of the small GEMM's dimension limit. */
  for (int i = 0; i < 32; i++)
    compare_matmul ((TwGemmShape) { random_int_between (40, 50),
                                    i & 4 ? random_int_between (513, 530) : random_int_between (250, 300),
                                    i & 8 ? 88 : random_int_between (81, 87), i & 1, i & 2 },
                    i & 16 ? 3 : 2);
}

static void
test_stride_past_32_bits (void)
{
  const float a[] = { 1, 2 };
  const float b[] = { 3, 4, 5, 6 };
  float c[] = { 100, 200 };

  tw_blas_multiply ((TwGemmShape) { 1, 2, 2, .transpose_b = true },
                    (TwGemmOperands) { a, INT64_C (1) << 32, b, 2, c, 2, true });
  g_assert_cmpfloat (c[0], ==, 111);
  g_assert_cmpfloat (c[1], ==, 217);
}

static void
test_bias (void)
{
  static const int64_t sizes[][2] = { { 0, 3 }, { 3, 0 }, { 1, 1 }, { 7, 6 }, { 20001, 5 }, { 3, 511 }, { 131, 513 } };

  for (size_t i = 0; i < G_N_ELEMENTS (sizes); i++)
    {
      const int64_t rows = sizes[i][0];
      const int64_t channels = sizes[i][1];
      g_auto (Array) input = random_array (rows * channels);
      g_auto (Array) output = random_array (rows * channels);
      g_auto (Array) bias = random_array (channels);

      tw_reference_bias_add (rows, channels, input.f64, bias.f64, output.f64);
      tw_cpu_bias_add (rows, channels, input.f32, bias.f32, output.f32, 2);
      expect_matches_reference (&output, 0);

      tw_reference_bias_gradient (rows, channels, input.f64, bias.f64);
      tw_cpu_bias_gradient (rows, channels, input.f32, bias.f32);
      expect_matches_reference (&bias, 0);
    }
}

static double
sigmoid (double x)
{
  return 1 / (1 + exp (-x));
}

static double
elu (double x)
{
  return x < 0 ? expm1 (x) : x;
}

/* Checks accuracy to a few ULP, from tiny inputs to infinity. */
static void
compare_activation (TwFloatLoop loop, double (*exact) (double x))
{
  float x[4003] = { NAN, INFINITY, -INFINITY };
  float y[G_N_ELEMENTS (x)];

  for (size_t i = 3; i < G_N_ELEMENTS (x); i++)
    x[i] = (float) ((i % 2 == 0 ? 1 : -1) * exp ((double) i / 200 - 15));
  loop ((TwElementwiseArgs) { x, x, y, G_N_ELEMENTS (x) });
  g_assert_true (isnan (y[0]));
  for (size_t i = 1; i < G_N_ELEMENTS (x); i++)
    if (y[i] != exact (x[i]))
      g_assert_cmpfloat (fabs (y[i] - exact (x[i])), <=, 1e-6 * fabs (exact (x[i])) + 1e-37);
}

static void
test_activations (void)
{
  compare_activation (tw_cpu_sigmoid, sigmoid);
  compare_activation (tw_cpu_tanh, tanh);
  compare_activation (tw_cpu_elu, elu);
}

static void
count_visits (const void *job, TwWorkRange range)
{
  for (int64_t i = range.first; i < range.end; i++)
    (*(int *const *) job)[i]++;
}

/* Periodically pauses long enough for the workers to sleep. */
static gpointer
repeat_parallel_for (gpointer data)
{
  int visits[37] = {};
  int *const job = visits;

  for (int round = 1; round <= 2000; round++)
    {
      tw_cpu_parallel_for (1 + round % 5, G_N_ELEMENTS (visits), count_visits, &job);
      for (size_t i = 0; i < G_N_ELEMENTS (visits); i++)
        g_assert_cmpint (visits[i], ==, round);
      if (round % 200 == 0)
        g_usleep (3000);
    }
  return NULL;
}

static void
test_parallel_for (void)
{
  GThread *const other = g_thread_new ("other", repeat_parallel_for, NULL);

  repeat_parallel_for (NULL);
  g_thread_join (other);
}

/* OpenBLAS reads OPENBLAS_CORETYPE at load time, so each value needs a subprocess. */
static void
test_cpu_misdetection (void)
{
#ifdef __x86_64__
  if (g_test_subprocess ())
    {
      const bool prescott = g_strcmp0 (g_getenv ("OPENBLAS_CORETYPE"), "Prescott") == 0;

      g_assert_cmpint (tw_blas_is_cpu_misdetected (), ==, prescott);
      return;
    }
  if (__builtin_cpu_supports ("avx2"))
    {
      for (int i = 0; i < 2; i++)
        {
          g_setenv ("OPENBLAS_CORETYPE", i == 0 ? "Prescott" : "Haswell", TRUE);
          g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
          g_test_trap_assert_passed ();
        }
      return;
    }
#endif
  g_test_skip ("Requires a CPU with AVX2");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/optimized/cpu-misdetection", test_cpu_misdetection);
  g_test_add_func ("/optimized/convolution", test_convolution);
  g_test_add_func ("/optimized/convolution-of-many-tiles", test_convolution_of_many_tiles);
  g_test_add_func ("/optimized/convolution-of-few-outputs", test_convolution_of_few_outputs);
  g_test_add_func ("/optimized/scratch-does-not-grow-with-the-batch", test_scratch_does_not_grow_with_the_batch);
  g_test_add_func ("/optimized/pooling", test_pooling);
  g_test_add_func ("/optimized/matmul", test_matmul);
  g_test_add_func ("/optimized/stride-past-32-bits", test_stride_past_32_bits);
  g_test_add_func ("/optimized/bias", test_bias);
  g_test_add_func ("/optimized/activations", test_activations);
  g_test_add_func ("/optimized/parallel-for", test_parallel_for);
  return g_test_run ();
}
