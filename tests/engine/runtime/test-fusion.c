/* Compares fused and optimized kernels with the unfused reference kernels, over full training steps. */
#include "engine/core/memory.h"
#include "engine/core/tensor-elements.h"
#include "engine/runtime/fusion.h"
#include "engine/training/trainer.h"
#include "tests/support/documents.h"

/* Each of layers is a type followed by keyword text. A leading average pool keeps the reference kernels fast. */
static TwTrainer *
new_trainer (const char *const *layers, int64_t batch)
{
  const TwTrainingSettings settings = { TW_LOSS_CROSS_ENTROPY, TW_OPTIMIZER_ADAM, 0.01, batch, 7 };
  g_autoptr (TwDocument) document = tw_document_new ("test");
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  g_autoptr (GError) error = NULL;
  TwId last = add_item (&document, "average-pool", "size=2", add_item (&document, "input", "", 0));

  for (; *layers != NULL; layers++)
    {
      g_autofree char *type = g_strndup (*layers, strcspn (*layers, " "));

      last = add_item (&document, type, *layers + strlen (type), last);
    }
  add_item (&document, "softmax", "", add_item (&document, "dense", "units=10", last));

  g_autoptr (TwLowering) lowering = tw_lower (document);
  TwTrainer *trainer = tw_trainer_new (lowering, digits, &settings, NULL, &(TwSessionConfig) { .threads = 2 }, &error);
  g_assert_no_error (error);
  return trainer;
}

static GPtrArray *
execute_run_spec (const TwTrainer *trainer, const TwRunSpec *run_spec, bool reference_only)
{
  const TwRequest request = tw_run_spec_get_request (run_spec);
  const TwSessionConfig config = { .threads = 2, .seed = 7, .reference_only = reference_only };
  g_autoptr (GHashTable) variables = tw_weights_collect (trainer->session);
  g_autoptr (TwSession) session = tw_weights_open_session (trainer->task->lowering, variables, &config, NULL);
  GPtrArray *results = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_tensor_unref);
  g_autoptr (GError) error = NULL;

  g_ptr_array_set_size (results, request.fetches.count);
  (void) tw_session_run_request (session, &request, (TwTensor **) results->pdata, &error);
  g_assert_no_error (error);
  return results;
}

/* Formats each fusion as one letter per member, with a suffix for its saved_activation_kind. */
static char *
describe_fusions (const TwTrainer *trainer, const TwRunSpec *run_spec)
{
  static const char *const suffixes[] = {
    [TW_SAVE_NOTHING] = " ", [TW_SAVE_VALUES] = "+ ", [TW_SAVE_ARGMAX] = "* ", [TW_SAVE_PACKED] = "# "
  };
  const TwRequest request = tw_run_spec_get_request (run_spec);
  const TwPlan *const plan = tw_session_get_plan (trainer->session, &request, NULL);
  GString *text = g_string_new (NULL);

  for (int i = 0; i < plan->n_steps; i++)
    {
      const TwFusion *const fusion = plan->steps[i].fusion;

      if (fusion == NULL || fusion->last != i)
        continue;
      for (int member = 0; member < TW_N_FUSED_ROLES; member++)
        if (fusion->steps[member] >= 0)
          g_string_append_c (text, "CBAPpabif"[member]);
      g_string_append (text, suffixes[fusion->saved_activation_kind]);
    }
  return g_strchomp (g_string_free (text, FALSE));
}

/* The loss, the output and every gradient match the reference, and are bitwise reproducible. */
static void
expect_step (const char *const *layers, int64_t batch, const char *also_fetched, const char *fusions)
{
  g_autoptr (TwTrainer) trainer = new_trainer (layers, batch);
  g_autoptr (TwTensor) labels = NULL;
  TwStepResult result;

  g_assert_true (tw_trainer_step (trainer, &result, NULL)); /* so that no bias is zero */

  g_autoptr (TwRunSpec) run_spec = tw_trainer_create_step_run_spec (trainer, &labels, NULL);
  TwGraph *const graph = trainer->task->lowering->graph;
  for (int id = 0; also_fetched != NULL && id < tw_graph_count_nodes (graph); id++)
    if (tw_node_is (tw_graph_get_node (graph, id), also_fetched))
      tw_run_spec_add_fetch (run_spec, tw_node_output (tw_graph_get_node (graph, id), 0));

  g_autofree char *actual_fusions = describe_fusions (trainer, run_spec);
  g_autoptr (GPtrArray) optimized = execute_run_spec (trainer, run_spec, false);
  g_autoptr (GPtrArray) repeated = execute_run_spec (trainer, run_spec, false);
  g_autoptr (GPtrArray) reference = execute_run_spec (trainer, run_spec, true);
  g_assert_cmpstr (actual_fusions, ==, fusions);
  for (guint i = 0; i < optimized->len; i++)
    if (reference->pdata[i] != NULL)
      {
        expect_close (optimized->pdata[i], reference->pdata[i], 2e-5);
        g_assert_true (tw_tensor_equal (optimized->pdata[i], repeated->pdata[i]));
      }
}

static const char *const with_max_pools[] = { "convolution filters=6 size=3 padding=SAME",
                                              "activation function=Relu",
                                              "max-pool",
                                              "convolution filters=9 size=3",
                                              "activation function=Tanh",
                                              "max-pool",
                                              NULL };

static void
test_max_pools (void)
{
  expect_step (with_max_pools, 1, NULL, "CBAP* CBAP* pabif pabf");
  expect_step (with_max_pools, 23, NULL, "CBAP* CBAP* pabif pabf");
}

static void
test_average_pools (void)
{
  const char *const *const layers =
      TW_NAMES ("convolution filters=6 size=3 padding=VALID", "activation function=Sigmoid", "average-pool",
                "convolution filters=12 size=3 padding=VALID", "activation function=Sigmoid", "average-pool");

  expect_step (layers, 3, NULL, "CBAP# CBAP# pabif pabf");
  expect_step (layers, 23, NULL, "CBAP# CBAP# pabif pabf");
  expect_step (layers, 23, "Sigmoid", "CBAP+ CBAP+ pabif pabf");
}

static void
test_fetched_values_are_materialized (void)
{
  expect_step (with_max_pools, 5, "Relu", "CBA CBAP* pabif pabf");
  expect_step (with_max_pools, 5, "Conv2D", "pabif pabf");
  expect_step (with_max_pools, 5, "MaxPoolGrad", "CBA CBA abif abf");
  expect_step (with_max_pools, 5, "TanhGrad", "CBAP* CBA bif pabf");
}

static void
test_activation_gradient_needs_input (void)
{
  expect_step (TW_NAMES ("convolution filters=5 size=3", "activation function=LeakyRelu", "max-pool size=3 stride=2"),
               7, NULL, "CB pabf");
}

/* An average pool that does not tile its input exactly falls back to unfused kernels at run time. */
static void
test_unsupported_pool_falls_back (void)
{
  expect_step (TW_NAMES ("convolution filters=4 size=2 padding=VALID", "activation function=Relu", "average-pool"), 2,
               NULL, "CBAP# pabf");
}

static void
test_other_optimized_ops (void)
{
  expect_step (TW_NAMES ("convolution filters=5 size=3", "batch-norm", "activation function=Elu", "dropout",
                         "convolution filters=130 size=1", "batch-norm", "global-pool"),
               9, NULL, "CB CB bif bf");
}

static void
test_branch_not_taken (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput image = build_constant (&builder, "[[[[1.0],[-2]]]]");
  const TwOutput filter = build_constant (&builder, "[[[[3.0]]]]");

  for (int taken = 0; taken < 2; taken++)
    {
      const TwNode *const switch_node =
          tw_build (&builder, "Switch", TW_INPUTS (image, build_constant (&builder, taken ? "true" : "false"))).node;
      const TwOutput convolved = tw_build_with (&builder, "Conv2D", TW_INPUTS (tw_node_output (switch_node, 1), filter),
                                                "strides=[1,1,1,1] padding=VALID");
      const TwOutput merged =
          tw_build (&builder, "Merge",
                    TW_INPUTS (tw_node_output (switch_node, 0), tw_build (&builder, "Relu", TW_INPUTS (convolved))));
      g_autoptr (TwSession) session = open_session (&builder);

      expect_fetch (session, merged, taken ? "[[[[3],[0]]]]" : "[[[[1],[-2]]]]");
    }
}

/* Running out of memory at any point of the step is an error, and a later step succeeds. */
static void
test_out_of_memory (void)
{
  g_autoptr (TwTrainer) trainer = new_trainer (with_max_pools, 4);
  const size_t budget = tw_memory_get_budget ();
  g_autoptr (TwTensor) labels = NULL;
  g_autoptr (TwRunSpec) run_spec = tw_trainer_create_step_run_spec (trainer, &labels, NULL);
  const TwRequest request = tw_run_spec_get_request (run_spec);
  bool ok = false;
  int failure_count = 0;

  g_clear_pointer (&trainer->prefetcher, tw_batch_prefetcher_free); /* its threads would allocate meanwhile */
  for (size_t available_bytes = 0; !ok; available_bytes += 2000)
    {
      g_autoptr (GError) error = NULL;

      tw_memory_set_budget (tw_memory_get_used () + available_bytes);
      ok = tw_session_run_request (trainer->session, &request, NULL, &error);
      tw_memory_set_budget (budget);
      if (!ok)
        expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "Cannot allocate");
      failure_count += !ok;
    }
  g_assert_cmpint (failure_count, >, 5);
}

static void
test_block_cache_reuse (void)
{
#ifdef __SANITIZE_ADDRESS__
  g_test_skip ("The block cache is disabled under AddressSanitizer");
#else
  void *const first = tw_memory_allocate (1 << 20, NULL);
  *(int *) first = 42;
  tw_memory_free (first, 1 << 20);

  void *const other = tw_memory_allocate ((1 << 20) - 1, NULL);
  void *const second = tw_memory_allocate (1 << 20, NULL);
  g_assert_true (second == first && other != first);
  g_assert_cmpint (*(int *) second, ==, 42);
  tw_memory_free (second, 1 << 20);
  tw_memory_free (other, (1 << 20) - 1);
#endif
}

/* Frees and reallocates blocks between long-lived ones, as checkpoints do. */
static void
test_freed_heap_blocks_are_reused (void)
{
#ifdef __SANITIZE_ADDRESS__
  g_test_skip ("AddressSanitizer quarantines freed blocks");
#else
  const size_t bytes = 40000;
  g_autoptr (GHashTable) freed_blocks = g_hash_table_new (NULL, NULL);
  void *blocks[400];
  int reused_count = 0;

  for (size_t i = 0; i < G_N_ELEMENTS (blocks); i++)
    blocks[i] = tw_memory_allocate (bytes, NULL);
  for (size_t i = 0; i < G_N_ELEMENTS (blocks); i += 2)
    {
      g_hash_table_add (freed_blocks, blocks[i]);
      tw_memory_discard (blocks[i], bytes);
    }
  for (size_t i = 0; i < G_N_ELEMENTS (blocks); i += 2)
    {
      blocks[i] = tw_memory_allocate (bytes, NULL);
      g_assert_cmpuint ((uintptr_t) blocks[i] % 64, ==, 0);
      reused_count += g_hash_table_contains (freed_blocks, blocks[i]);
    }
  g_assert_cmpint (reused_count, >, g_hash_table_size (freed_blocks) / 2);
  for (size_t i = 0; i < G_N_ELEMENTS (blocks); i++)
    tw_memory_discard (blocks[i], bytes);
#endif
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/fusion/max-pools", test_max_pools);
  g_test_add_func ("/fusion/average-pools", test_average_pools);
  g_test_add_func ("/fusion/fetched-values-are-materialized", test_fetched_values_are_materialized);
  g_test_add_func ("/fusion/activation-gradient-needs-input", test_activation_gradient_needs_input);
  g_test_add_func ("/fusion/unsupported-pool-falls-back", test_unsupported_pool_falls_back);
  g_test_add_func ("/fusion/other-optimized-ops", test_other_optimized_ops);
  g_test_add_func ("/fusion/branch-not-taken", test_branch_not_taken);
  g_test_add_func ("/fusion/out-of-memory", test_out_of_memory);
  g_test_add_func ("/fusion/block-cache-reuse", test_block_cache_reuse);
  g_test_add_func ("/fusion/freed-heap-blocks-are-reused", test_freed_heap_blocks_are_reused);
  return g_test_run ();
}
