/* Exercises an opened dataset: creates a network for it, and runs that on a batch. */
#include "engine/datasets/auto-network.h"
#include "engine/datasets/split.h"
#include "engine/editing/edit.h"
#include "engine/lowering/variable-io.h"
#include "engine/training/task.h"
#include "tests/fuzz/targets.h"

static void
check_samples (const TwDataset *dataset, const TwSamples *samples)
{
  g_assert_cmpint (samples->count, >, 0);
  for (int64_t i = 0; i < samples->count; i++)
    g_assert_true (tw_samples_get_label (samples, i) >= 0 && tw_samples_get_label (samples, i) < dataset->class_count);
}

static void
check_dataset (const TwDataset *dataset)
{
  check_samples (dataset, &dataset->train);
  check_samples (dataset, &dataset->test);
  check_text (dataset->warning);
  for (int i = 0; i < dataset->class_count; i++)
    {
      g_assert_nonnull (dataset->class_names[i]);
      check_text (dataset->class_names[i]);
    }
  for (guint i = 0; i < dataset->skipped->len; i++)
    check_text (g_array_index (dataset->skipped, TwSkippedEntry, i).name);
}

static void
add_layer (TwDocument *draft, const char *type, json_t *attrs)
{
  TwItem *item = tw_item_new (type, type);

  json_object_update_new (item->attrs, attrs);
  if (draft->items->len > 0)
    tw_item_set_input (item, 0, (TwEdge) { tw_document_get_nth_item (draft, draft->items->len - 1)->id });
  tw_document_add_item (draft, item);
}

/* The automatic network's layers would dominate the fuzzer's time, so one dense layer replaces them. */
static TwDocument *
make_network (const TwDataset *dataset, const TwDocument *automatic)
{
  const TwItem *const input = tw_document_get_nth_item (automatic, 0);
  TwDocument *document = tw_document_new ("");

  json_object_update (document->settings, automatic->settings);
  add_layer (document, input->type, json_copy (input->attrs));
  add_layer (document, "global-pool", json_object ());
  add_layer (document, "dense", json_pack ("{si}", "units", MAX (dataset->class_count, 2)));
  return document;
}

static void
run_batch (const TwTask *task)
{
  const TwSamples *const samples = &task->dataset->train;
  const TwSampleIndices first_and_last = { .count = 2, .indices = (const int64_t[]) { 0, samples->count - 1 } };
  g_auto (TwBatch) batch = {};
  GError *error = NULL;

  if (!check_result (tw_batch_init (&batch, task, samples, first_and_last, 1, &error), &error))
    return;

  g_autoptr (TwRunSpec) run_spec = tw_task_create_run_spec (task, &batch, &error);
  g_autoptr (TwSession) session =
      run_spec != NULL ? tw_weights_open_session (task->lowering, NULL, &(TwSessionConfig) { .threads = 1 }, &error)
                       : NULL;
  if (!check_result (session != NULL, &error))
    return;
  tw_run_spec_add_fetch (run_spec, task->loss);

  const TwRequest request = tw_run_spec_get_request (run_spec);
  check_result (tw_session_run_request (session, &request, NULL, &error), &error);
}

void
use_dataset (const TwDataset *dataset)
{
  GError *error = NULL;

  check_dataset (dataset);

  g_autoptr (TwDocument) automatic = tw_auto_network_new (dataset, &error);
  g_autoptr (TwDataset) split = automatic != NULL ? tw_dataset_split (dataset, automatic, &error) : NULL;
  check_result (split != NULL, &error);
  if (split == NULL)
    return;
  check_dataset (split);

  g_autoptr (TwDocument) document = make_network (dataset, automatic);
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_autoptr (TwTask) task = tw_task_new (lowering, split, TW_LOSS_CROSS_ENTROPY, &error);
  if (check_result (task != NULL, &error))
    run_batch (task);
}
