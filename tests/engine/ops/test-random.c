/* Tests of random ops, initializers and dropout: distributions and seed determinism. */
#include "engine/graph/backprop.h"
#include "engine/graph/dropout.h"
#include "engine/graph/variables.h"
#include "kernels/random.h"
#include "tests/support/graph-runner.h"

#include <math.h>

constexpr int SAMPLE_COUNT = 20000;

typedef struct
{
  double mean, stddev, minimum, maximum;
} Summary;

static Summary
summarize (const TwTensor *tensor)
{
  Summary summary = { 0, 0, INFINITY, -INFINITY };
  double mean_square = 0;

  for (int64_t i = 0; i < tensor->size; i++)
    {
      const double value = tw_tensor_get_real (tensor, i);

      summary.mean += value / (double) tensor->size;
      mean_square += value * value / (double) tensor->size;
      summary.minimum = MIN (summary.minimum, value);
      summary.maximum = MAX (summary.maximum, value);
    }
  summary.stddev = sqrt (mean_square - summary.mean * summary.mean);
  return summary;
}

static Summary
summarize_initializer (TwDType dtype, TwInitializer initializer, const void *data)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput value = initializer (&builder, dtype, &TW_SHAPE (SAMPLE_COUNT), data);
  g_autoptr (TwSession) session = open_session (&builder);
  g_autoptr (TwTensor) tensor = fetch_output (session, value);

  return summarize (tensor);
}

/* Philox4x64-10 of a zero counter and a zero key, from Random123's known-answer vectors. */
static void
test_generator (void)
{
  TwRandom rng = {};

  g_assert_cmphex (tw_random_next_u64 (&rng), ==, 0x16554d9eca36314c);
  g_assert_cmphex (tw_random_next_u64 (&rng), ==, 0xdb20fe9d672d0fdc);
}

static void
test_distributions (void)
{
  const Summary normal = summarize_initializer (TW_FLOAT32, tw_initialize_normal, &(TwNormal) { 5, 2 });
  const Summary truncated = summarize_initializer (TW_FLOAT64, tw_initialize_truncated_normal, NULL);
  const Summary uniform = summarize_initializer (TW_FLOAT32, tw_initialize_uniform, &(TwUniform) { -1, 3 });
  const Summary uniform_int = summarize_initializer (TW_INT32, tw_initialize_uniform, &(TwUniform) { 1, 7 });

  g_assert_cmpfloat_with_epsilon (normal.mean, 5, 0.06);
  g_assert_cmpfloat_with_epsilon (normal.stddev, 2, 0.04);
  g_assert_cmpfloat (normal.maximum, >, 5 + 3 * 2);
  g_assert_cmpfloat_with_epsilon (truncated.stddev, 0.8796, 0.02);
  g_assert_true (truncated.minimum > -2 && truncated.maximum < 2);
  g_assert_cmpfloat_with_epsilon (uniform.mean, 1, 0.04);
  g_assert_cmpfloat_with_epsilon (uniform.stddev, 4 / sqrt (12), 0.02);
  g_assert_true (uniform.minimum >= -1 && uniform.maximum <= 3);
  g_assert_cmpfloat_with_epsilon (uniform_int.mean, 3.5, 0.05);
  g_assert_true (uniform_int.minimum == 1 && uniform_int.maximum == 6);
}

static double
fetch_sample (TwOutput output, uint64_t seed, int run_count)
{
  g_autoptr (TwSession) session =
      tw_session_new_with_config (output.node->graph, &(TwSessionConfig) { .seed = seed }, NULL);
  g_autoptr (TwTensor) value = NULL;

  for (int i = 0; i < run_count; i++)
    {
      tw_tensor_unref (value);
      value = fetch_output (session, output);
    }
  return tw_tensor_get_real (value, 0);
}

static void
test_seed_determinism (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput sizes = build_constant (&builder, "[1]");
  const TwOutput a = tw_build (&builder, "RandomUniform", TW_INPUTS (sizes));
  const TwOutput b = tw_build (&builder, "RandomUniform", TW_INPUTS (sizes));
  const TwOutput seeded = tw_build_with (&builder, "RandomUniform", TW_INPUTS (sizes), "seed=7");

  g_assert_cmpfloat (fetch_sample (a, 1, 2), ==, fetch_sample (a, 1, 2));
  g_assert_cmpfloat (fetch_sample (a, 1, 1), !=, fetch_sample (a, 1, 2));
  g_assert_cmpfloat (fetch_sample (a, 1, 1), !=, fetch_sample (a, 2, 1));
  g_assert_cmpfloat (fetch_sample (a, 1, 1), !=, fetch_sample (b, 1, 1));
  g_assert_cmpfloat (fetch_sample (seeded, 1, 1), ==, fetch_sample (seeded, 2, 1));
  g_assert_cmpfloat (fetch_sample (tw_build (&builder, "Sub", TW_INPUTS (a, a)), 1, 1), ==, 0);
}

static void
test_shuffle (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput shuffled =
      tw_build (&builder, "RandomShuffle", TW_INPUTS (build_constant (&builder, "[[0,5],[1,6],[2,7]]")));
  g_autoptr (TwSession) session = open_session (&builder);
  int seen[3][3] = {};

  for (int i = 0; i < 1200; i++)
    {
      g_autoptr (TwTensor) value = fetch_output (session, shuffled);
      const int32_t *const elements = value->data;

      g_assert_cmpint (elements[1], ==, elements[0] + 5);
      g_assert_cmpint (elements[0] + elements[2] + elements[4], ==, 3);
      seen[elements[0]][elements[2]]++;
    }
  for (int first = 0; first < 3; first++)
    for (int second = 0; second < 3; second++)
      g_assert_cmpfloat_with_epsilon (seen[first][second], first == second ? 0 : 200, 50);
}

static void
test_dropout (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput x = tw_initialize_filled (&builder, TW_FLOAT32, &TW_SHAPE (SAMPLE_COUNT), &(double) { 1 });
  const TwOutput y = tw_build_dropout (&builder, x, build_constant (&builder, "0.75"));
  const TwOutput zero_rate_dropout =
      tw_build_dropout (&builder, build_constant (&builder, "[1.0, -2]"), build_constant (&builder, "0.0"));
  TwTensor *results[2];
  TwOutput gradient;

  tw_build_gradients (&builder, y, TW_INPUTS (x), &gradient);
  g_autoptr (TwSession) session = open_session (&builder);
  g_assert_true (tw_session_run_request (session, &(TwRequest) { TW_INPUTS (y, gradient) }, results, NULL));

  const Summary summary = summarize (results[0]);
  g_assert_cmpfloat_with_epsilon (summary.mean, 1, 0.05);
  g_assert_true (summary.minimum == 0 && summary.maximum == 4);
  g_assert_true (tw_tensor_equal (results[0], results[1])); /* the same mask in the forward and backward pass */
  expect_fetch (session, zero_rate_dropout, "[1, -2]");
  tw_tensor_unref (results[0]);
  tw_tensor_unref (results[1]);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/random/generator", test_generator);
  g_test_add_func ("/random/distributions", test_distributions);
  g_test_add_func ("/random/seed-determinism", test_seed_determinism);
  g_test_add_func ("/random/shuffle", test_shuffle);
  g_test_add_func ("/random/dropout", test_dropout);
  return g_test_run ();
}
