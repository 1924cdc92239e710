/* Fault injection: training in which each allocation fails in turn. The linker redirects the engine's allocations
 * here. */
#include "engine/core/memory.h"
#include "engine/core/tensor-elements.h"
#include "engine/datasets/reader.h"
#include "engine/interactive/session-controller.h"
#include "engine/training/trainer.h"
#include "tests/support/documents.h"
#include "tests/support/expect.h"

#include <stdatomic.h>

constexpr int STEP_COUNT = 4;

/* The main thread has a separate countdown from the prefetch threads, which run asynchronously. The allocation that
 * brings a countdown to zero fails. */
static atomic_int main_countdown, prefetch_countdown;
static bool is_failure_persistent, is_failing;
static GThread *main_thread;

void *failing_allocate (size_t bytes, GError **error) __asm__ ("__wrap_tw_memory_allocate");
void *real_allocate (size_t bytes, GError **error) __asm__ ("__real_tw_memory_allocate");

void *
failing_allocate (size_t bytes, GError **error)
{
  const bool is_main_thread = g_thread_self () == main_thread;
  const bool should_fail = atomic_fetch_sub (is_main_thread ? &main_countdown : &prefetch_countdown, 1) == 1;

  if (is_main_thread)
    is_failing = should_fail || (is_failing && is_failure_persistent);
  return real_allocate (should_fail || (is_main_thread && is_failing) ? SIZE_MAX : bytes, error);
}

/* Returns whether an allocation had failed. */
static bool
reset_fault_injection (void)
{
  is_failing = false;
  return atomic_exchange (&main_countdown, 0) <= 0;
}

typedef struct
{
  TwOptimizerKind optimizer;
  bool reference_only; /* disables fusion */
} TestCase;

static TwDataset *
create_digit_subset (void)
{
  g_autoptr (TwDataset) all = tw_dataset_new_digits (NULL);
  g_auto (TwSamples) subset = { 20, tw_tensor_new_view (all->train.images, 0, TW_SHAPE (20, 28, 28, 1)),
                                tw_tensor_new_view (all->train.labels, 0, TW_SHAPE (20)) };

  return tw_dataset_new ("few", &subset, &subset, (const char *const *) all->class_names, NULL);
}

/* A fusable block, non-trainable state and a random op. */
static TwDocument *
new_network (void)
{
  static const char *const layers[][2] = {
    { "input", "" },      { "convolution", "filters=2 size=3 stride=4" },
    { "activation", "" }, { "max-pool", "" },
    { "batch-norm", "" }, { "dropout", "rate=0.5" },
    { "dense", "" },      { "softmax", "" },
  };
  TwDocument *document = tw_document_new ("");
  TwId last = 0;

  for (size_t i = 0; i < G_N_ELEMENTS (layers); i++)
    last = add_item (&document, layers[i][0], layers[i][1], last);
  json_object_set_new (document->settings, "training", json_pack ("{si}", "batch", 4));
  return document;
}

static TwTrainer *
new_trainer (const TwDataset *digits, const TestCase *test_case)
{
  g_autoptr (TwDocument) document = new_network ();
  g_autoptr (TwLowering) lowering = tw_lower (document);
  const TwTrainingSettings settings = { TW_LOSS_CROSS_ENTROPY, test_case->optimizer, 0.01, 4, .augmentation.shift = 1 };

  return tw_trainer_new (lowering, digits, &settings, NULL,
                         &(TwSessionConfig) { .threads = 1, .reference_only = test_case->reference_only }, NULL);
}

static void
expect_variables (GHashTable *actual, GHashTable *expected)
{
  g_autoptr (GHashTable) owned = actual;
  g_autofree gpointer *names = g_hash_table_get_keys_as_array (expected, NULL);

  g_assert_cmpuint (g_hash_table_size (owned), ==, g_hash_table_size (expected));
  for (gpointer *name = names; *name != NULL; name++)
    if (!tw_tensor_equal (g_hash_table_lookup (owned, *name), g_hash_table_lookup (expected, *name)))
      g_error ("%s differs from its expected value", (const char *) *name);
}

/* The variables are shared with a checkpoint, as they are in the window, so every update has to make a copy. */
static int
fail_each_allocation (const TwDataset *digits, const TestCase *test_case)
{
  g_autoptr (TwTrainer) trainer = new_trainer (digits, test_case);
  g_autoptr (GHashTable) before = tw_weights_collect (trainer->session);
  TwStepResult result;

  g_assert_true (tw_trainer_step (trainer, &result, NULL));

  g_autoptr (GHashTable) after = tw_weights_collect (trainer->session);
  for (int n = 1;; n++)
    {
      g_autoptr (GError) error = NULL;

      g_assert_true (tw_weights_load (trainer->session, before, NULL));
      main_countdown = n;

      const bool succeeded = tw_trainer_step (trainer, &result, &error);
      g_assert_true (succeeded != reset_fault_injection ());
      if (succeeded)
        return n - 1;
      expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "memory limit");
      expect_variables (tw_weights_collect (trainer->session), before);
      g_assert_true (tw_trainer_step (trainer, &result, NULL));
      expect_variables (tw_weights_collect (trainer->session), after);
    }
}

static void
test_step (gconstpointer test_case)
{
  g_autoptr (TwDataset) digits = create_digit_subset ();
  const size_t used = tw_memory_get_used ();
  const int count = fail_each_allocation (digits, test_case);

  g_test_message ("%d allocations", count);
  g_assert_cmpint (count, >, 30);
  g_assert_cmpuint (tw_memory_get_used (), ==, used);
}

/* A batch is prefetched long before its step, so the error is reported by the step that would have used it. */
static void
test_batches (void)
{
  const TestCase test_case = { TW_OPTIMIZER_ADAM };
  const int steps = 300;
  g_autoptr (TwDataset) digits = create_digit_subset ();
  g_autoptr (GHashTable) expected = NULL;

  for (int n = 0; n <= 4; n++)
    {
      g_autoptr (TwTrainer) trainer = new_trainer (digits, &test_case);
      TwStepResult result;
      int failures = 0;

      prefetch_countdown = n;
      while (tw_trainer_get_step (trainer) < steps)
        {
          g_autoptr (GError) error = NULL;

          if (tw_trainer_step (trainer, &result, &error))
            continue;
          expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "memory limit");
          g_assert_cmpint (++failures, ==, 1);
        }
      g_assert_cmpint (failures, ==, n > 0);
      if (expected == NULL)
        expected = tw_weights_collect (trainer->session);
      expect_variables (tw_weights_collect (trainer->session), expected);
    }
}

static GHashTable *
collect_variables (TwSessionController *controller)
{
  tw_training_controller_sync_store (controller->training);
  return tw_variable_store_collect (controller->store, TW_VARIABLE_SET_CURRENT);
}

static void
run_until_idle (TwSessionController *controller)
{
  while (tw_session_controller_advance (controller) == 0)
    g_array_unref (tw_variable_store_steal_events (controller->store));
}

static TwSessionController *
open_controller (const TwDocument *document, const TwDataset *digits)
{
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_autoptr (GHashTable) none = tw_tensor_table_new ();
  TwSessionController *controller = tw_session_controller_new (&(TwSessionConfig) { .threads = 1 });

  tw_session_controller_open_document (controller, lowering, none, NULL);
  g_assert_true (tw_training_controller_prepare (controller->training, digits));
  return controller;
}

/* Returns the variables that the window would save. */
static GHashTable *
continue_training (TwSessionController *controller, int64_t steps)
{
  tw_training_controller_run_steps (controller->training, steps);
  run_until_idle (controller);
  return collect_variables (controller);
}

static int64_t
read_step (GHashTable *variables)
{
  return tw_tensor_get_integer (g_hash_table_lookup (variables, "global_step"), 0);
}

static bool
has_reported_error (TwSessionController *controller)
{
  g_autoptr (TwSnapshot) snapshot = tw_session_controller_take_snapshot (controller);
  bool found = snapshot->error != NULL;

  for (GError *error = NULL; (error = tw_session_controller_pop_error (controller)) != NULL; found = true)
    expect_error (&error, TW_ERROR_RESOURCE_EXHAUSTED, "memory limit");
  return found;
}

/* Two untraced steps with their evaluation, and one traced replay. expected_states has the variables before each
 * step. */
static bool
fail_allocation (TwSessionController *controller, int n, GHashTable *const *expected_states)
{
  main_countdown = n;
  g_hash_table_unref (continue_training (controller, 2));

  bool was_reported = has_reported_error (controller);
  tw_training_controller_replay_step (controller->training, TW_NEXT_STEP, TW_POSITION_END, false);
  run_until_idle (controller);
  was_reported |= has_reported_error (controller);
  g_assert_true (reset_fault_injection () == was_reported);

  tw_training_controller_stop (controller->training);
  g_autoptr (GHashTable) retained = collect_variables (controller);
  expect_variables (g_hash_table_ref (retained), expected_states[read_step (retained)]);
  for (int64_t step = read_step (retained); step < STEP_COUNT; step++)
    expect_variables (continue_training (controller, 1), expected_states[step + 1]);
  g_assert_null (tw_session_controller_pop_error (controller));
  return was_reported;
}

static void
test_controller (gconstpointer persistent)
{
  g_autoptr (TwDataset) digits = create_digit_subset ();
  g_autoptr (TwDocument) document = new_network ();
  g_autoptr (GPtrArray) expected_states = g_ptr_array_new_with_free_func ((GDestroyNotify) g_hash_table_unref);
  TwSessionController *controller = open_controller (document, digits);
  int n = 0;

  g_ptr_array_add (expected_states, collect_variables (controller));
  for (int step = 0; step < STEP_COUNT; step++)
    g_ptr_array_add (expected_states, continue_training (controller, 1));
  tw_session_controller_free (controller);

  const size_t used = tw_memory_get_used ();
  is_failure_persistent = persistent != NULL;
  for (bool has_failed = true; has_failed; tw_session_controller_free (controller))
    {
      controller = open_controller (document, digits);
      has_failed = fail_allocation (controller, ++n, (GHashTable *const *) expected_states->pdata);
    }
  is_failure_persistent = false;
  g_test_message ("%d allocations", n - 1);
  g_assert_cmpint (n, >, 100);
  g_assert_cmpuint (tw_memory_get_used (), ==, used);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  main_thread = g_thread_self ();
  g_test_add_data_func ("/no-memory/adam", &(const TestCase) { TW_OPTIMIZER_ADAM }, test_step);
  g_test_add_data_func ("/no-memory/adam-unfused", &(const TestCase) { TW_OPTIMIZER_ADAM, true }, test_step);
  g_test_add_data_func ("/no-memory/momentum", &(const TestCase) { TW_OPTIMIZER_MOMENTUM }, test_step);
  g_test_add_data_func ("/no-memory/sgd", &(const TestCase) { TW_OPTIMIZER_SGD }, test_step);
  g_test_add_func ("/no-memory/batches", test_batches);
  g_test_add_data_func ("/no-memory/controller", NULL, test_controller);
  g_test_add_data_func ("/no-memory/controller-persistent-failure", "lasts", test_controller);
  return g_test_run ();
}
