/* The batch prefetcher. */
#include "engine/core/memory.h"
#include "engine/model/model.h"
#include "engine/training/batch-prefetcher.h"
#include "tests/support/expect.h"

static TwTask *
new_task (void)
{
  g_autoptr (TwModel) model = tw_model_open_example ("lenet", NULL);
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);

  return tw_task_new (lowering, digits, TW_LOSS_CROSS_ENTROPY, NULL);
}

static void
expect_batch_matches_sampler (TwBatchPrefetcher *prefetcher, const TwTask *task, TwBatchSampler *sampler, int64_t step)
{
  g_auto (TwBatch) prepared = {};
  g_auto (TwBatch) direct = {};

  g_assert_true (tw_batch_prefetcher_get (prefetcher, step, 3, &prepared, NULL));
  g_assert_true (
      tw_batch_init (&direct, task, &task->dataset->train, tw_batch_sampler_get_indices (sampler, step), 1, NULL));
  g_assert_true (tw_tensor_equal (prepared.images, direct.images));
  g_assert_true (tw_tensor_equal (prepared.labels, direct.labels));
}

static void
test_order_and_jumps (void)
{
  static const int64_t jumps[] = { 3, 3, 62, 61, 1000000000000, 0, 15, 10 };
  g_autoptr (TwTask) task = new_task ();
  g_auto (TwBatchSampler) sampler = { 4000, 64, 9 };
  g_autoptr (TwBatchPrefetcher) prefetcher = tw_batch_prefetcher_new (task, &sampler, (TwAugmentation) {});

  for (int64_t step = 0; step < 130; step++) /* with two short batches */
    expect_batch_matches_sampler (prefetcher, task, &sampler, step);
  for (size_t i = 0; i < G_N_ELEMENTS (jumps); i++)
    expect_batch_matches_sampler (prefetcher, task, &sampler, jumps[i]);
}

static void
test_augmentation_depends_only_on_step (void)
{
  g_autoptr (TwTask) task = new_task ();
  g_auto (TwBatchSampler) sampler = { 4000, 64, 9 };
  g_autoptr (TwBatchPrefetcher) sequential = tw_batch_prefetcher_new (task, &sampler, (TwAugmentation) { 2, true });
  g_autoptr (TwBatchPrefetcher) seeking = tw_batch_prefetcher_new (task, &sampler, (TwAugmentation) { 2, true });
  g_auto (TwBatch) sequential_batch = {};
  g_auto (TwBatch) seeked_batch = {};
  g_auto (TwBatch) unaugmented = {};

  for (int64_t step = 0; step <= 17; step++)
    {
      tw_batch_clear (&sequential_batch);
      g_assert_true (tw_batch_prefetcher_get (sequential, step, 3, &sequential_batch, NULL));
    }
  g_assert_true (tw_batch_prefetcher_get (seeking, 17, 3, &seeked_batch, NULL));
  g_assert_true (
      tw_batch_init (&unaugmented, task, &task->dataset->train, tw_batch_sampler_get_indices (&sampler, 17), 1, NULL));
  g_assert_true (tw_tensor_equal (sequential_batch.images, seeked_batch.images));
  g_assert_false (tw_tensor_equal (sequential_batch.images, unaugmented.images));
  g_assert_true (tw_tensor_equal (sequential_batch.labels, unaugmented.labels));
}

static void
test_error_is_propagated (void)
{
  g_autoptr (TwTask) task = new_task ();
  g_auto (TwBatchSampler) sampler = { 4000, 1000, 9 };
  g_autoptr (TwBatchPrefetcher) prefetcher = tw_batch_prefetcher_new (task, &sampler, (TwAugmentation) {});
  g_auto (TwBatch) batch = {};
  g_autoptr (GError) error = NULL;

  tw_memory_set_budget (tw_memory_get_used () + 500000);
  g_assert_false (tw_batch_prefetcher_get (prefetcher, 0, 3, &batch, &error));
  expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "memory");
  tw_memory_set_budget (0);
  expect_batch_matches_sampler (prefetcher, task, &sampler, 0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/batches/order-and-jumps", test_order_and_jumps);
  g_test_add_func ("/batches/augmentation-depends-only-on-step", test_augmentation_depends_only_on_step);
  g_test_add_func ("/batches/error-is-propagated", test_error_is_propagated);
  return g_test_run ();
}
