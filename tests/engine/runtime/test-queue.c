/* Queue tests, which use stepped runs to reproduce each interleaving deterministically on one thread. */
#include "engine/core/memory.h"
#include "engine/resources/queue.h"
#include "engine/runtime/executor.h"
#include "tests/support/graph-runner.h"

typedef struct
{
  TwBuilder builder;
  TwSession *session;
  TwOutput queue;
} Fixture;

typedef struct
{
  const char *path;
  void (*test) (Fixture *f, gconstpointer unused);
  const char *op;
  const char *attributes;
} Case;

static void
set_up (Fixture *f, gconstpointer data)
{
  const Case *const test = data;

  f->builder.graph = tw_graph_new ();
  f->queue = tw_build_with (&f->builder, test->op, TW_NO_INPUTS, "component_types=[\"int32\"] shapes=[[]] %s",
                            test->attributes);
  f->session = tw_session_new_with_config (f->builder.graph, &(TwSessionConfig) { .single_caller = true }, NULL);
}

static void
tear_down (Fixture *f, gconstpointer)
{
  g_assert_no_error (f->builder.error);
  tw_session_unref (f->session);
  tw_graph_unref (f->builder.graph);
}

/* Builds op on the queue, with operand as a constant second input unless it is NULL. */
static TwOutput
build_queue_op (Fixture *f, const char *op, const char *operand)
{
  if (operand == NULL)
    return tw_build (&f->builder, op, TW_INPUTS (f->queue));
  return tw_build (&f->builder, op, TW_INPUTS (f->queue, build_constant (&f->builder, operand)));
}

static TwRun *
start_run (Fixture *f, TwInputs fetches, TwRunStatus expected)
{
  TwRun *run = tw_run_new (f->session, &(TwRequest) { fetches }, TW_RUN_TRACED, NULL);

  g_assert_cmpint (tw_run_advance (run, G_MAXINT, NULL), ==, expected);
  return run;
}

static void
expect_result (TwRun *run, const char *expected)
{
  g_autoptr (TwTensor) result = NULL;

  g_assert_true (tw_run_finish (run, &result, NULL));
  expect_tensor (result, expected);
}

static void
expect_failure (Fixture *f, TwOutput output, TwErrorCode code, const char *expected_text)
{
  g_autoptr (GError) error = NULL;

  g_assert_false (tw_session_run_request (f->session, &(TwRequest) { TW_INPUTS (output) }, NULL, &error));
  g_assert_cmpstr (tw_error_get_node (error), ==, output.node->name);
  expect_error (&error, code, expected_text);
}

/* One digit for each element. */
static void
expect_contents (Fixture *f, const char *expected)
{
  g_autoptr (TwQueueView) view = tw_queue_view_new (tw_session_get_store (f->session), f->queue.node, 10);
  char digits[11] = "";

  for (guint i = 0; i < view->tensors->len; i++)
    digits[i] = (char) ('0' + tw_tensor_get_real (view->tensors->pdata[i], 0));
  g_assert_cmpstr (digits, ==, expected);
}

static void
test_waiters_are_served_in_order (Fixture *f, gconstpointer)
{
  g_autoptr (TwRun) pair = start_run (f, TW_INPUTS (build_queue_op (f, "QueueDequeueMany", "2")), TW_RUN_BLOCKED);
  g_autoptr (TwRun) single = start_run (f, TW_INPUTS (build_queue_op (f, "QueueDequeue", NULL)), TW_RUN_BLOCKED);

  fetch_output (f->session, build_queue_op (f, "QueueEnqueueMany", "[1, 2, 3]"));
  g_assert_cmpint (tw_run_advance (single, G_MAXINT, NULL), ==, TW_RUN_BLOCKED);
  expect_fetch (f->session, build_queue_op (f, "QueueSize", NULL), "1");
  expect_fetch (f->session, build_queue_op (f, "QueueDequeueMany", "0"), "[]");
  expect_result (pair, "[1, 2]");
  expect_result (single, "3");
}

static void
test_batch_larger_than_capacity (Fixture *f, gconstpointer)
{
  const TwOutput enqueue = build_queue_op (f, "QueueEnqueueMany", "[1, 2, 3, 4, 5, 6]");
  const TwOutput dequeue = build_queue_op (f, "QueueDequeueMany", "5");
  g_autoptr (TwRun) run = start_run (f, TW_INPUTS (dequeue, enqueue), TW_RUN_DONE);

  /* After a rewind to any position, the rest of the run enqueues and dequeues each element once. */
  for (int position = tw_run_count_steps (run); position >= 0; position--)
    {
      TwTensor *results[2];

      tw_run_rewind (run, position);
      g_assert_true (tw_run_finish (run, results, NULL));
      expect_tensor (results[0], "[1, 2, 3, 4, 5]");
      expect_contents (f, "6");
      tw_tensor_unref (results[0]);
    }
  tw_run_rewind (run, 0);
  expect_contents (f, "");
}

static void
test_rewind_preserves_other_enqueues (Fixture *f, gconstpointer)
{
  g_autoptr (TwRun) run = start_run (f, TW_INPUTS (build_queue_op (f, "QueueDequeue", NULL)), TW_RUN_BLOCKED);

  fetch_output (f->session, build_queue_op (f, "QueueEnqueue", "7"));
  expect_result (run, "7");
  expect_contents (f, "");
  tw_run_rewind (run, 0);
  expect_contents (f, "7");
}

static void
test_close_waits_behind_enqueues (Fixture *f, gconstpointer)
{
  g_autoptr (TwRun) enqueue =
      start_run (f, TW_INPUTS (build_queue_op (f, "QueueEnqueueMany", "[1, 2, 3]")), TW_RUN_BLOCKED);
  g_autoptr (TwRun) close_run = start_run (f, TW_INPUTS (build_queue_op (f, "QueueClose", NULL)), TW_RUN_BLOCKED);

  expect_fetch (f->session, build_queue_op (f, "QueueDequeue", NULL), "1");
  g_assert_true (tw_run_finish (enqueue, NULL, NULL));
  expect_fetch (f->session, build_queue_op (f, "QueueIsClosed", NULL), "false");
  g_assert_true (tw_run_finish (close_run, NULL, NULL));
  expect_fetch (f->session, build_queue_op (f, "QueueIsClosed", NULL), "true");

  expect_failure (f, build_queue_op (f, "QueueEnqueue", "4"), TW_ERROR_CANCELLED, "is closed");
  expect_failure (f, build_queue_op (f, "QueueDequeueMany", "3"), TW_ERROR_OUT_OF_RANGE, "asks for 3, and it has 2");
  expect_fetch (f->session, build_queue_op (f, "QueueDequeueUpTo", "3"), "[2, 3]");
  expect_failure (f, build_queue_op (f, "QueueDequeueUpTo", "3"), TW_ERROR_OUT_OF_RANGE, "it has 0");
}

static void
test_close_cancels_enqueues (Fixture *f, gconstpointer)
{
  g_autoptr (TwRun) enqueue =
      start_run (f, TW_INPUTS (build_queue_op (f, "QueueEnqueueMany", "[1, 2, 3]")), TW_RUN_BLOCKED);
  g_autoptr (GError) error = NULL;

  fetch_output (f->session,
                tw_build_with (&f->builder, "QueueClose", TW_INPUTS (f->queue), "cancel_pending_enqueues=true"));
  g_assert_false (tw_run_finish (enqueue, NULL, &error));
  expect_error (&error, TW_ERROR_CANCELLED, "is closed");
  expect_contents (f, "12");
}

static void
test_shuffle_min_after_dequeue (Fixture *f, gconstpointer)
{
  g_autoptr (TwTensor) in_order = parse_tensor_literal ("[1, 2, 3, 4, 5, 6, 7]", TW_INT32);
  g_autoptr (TwTensor) batch = NULL;
  int seen = 0;

  fetch_output (f->session, build_queue_op (f, "QueueEnqueueMany", "[1, 2, 3, 4, 5, 6, 7, 8, 9]"));
  g_autoptr (TwRun) run = start_run (f, TW_INPUTS (build_queue_op (f, "QueueDequeueMany", "7")), TW_RUN_DONE);
  g_assert_true (tw_run_finish (run, &batch, NULL));
  g_assert_false (tw_tensor_equal (batch, in_order));

  g_autofree char *first_batch = tw_tensor_to_string (batch);
  tw_run_rewind (run, 0);
  expect_result (run, first_batch);

  g_autoptr (TwRun) second_run = start_run (f, TW_INPUTS (build_queue_op (f, "QueueDequeueMany", "2")), TW_RUN_BLOCKED);
  g_autoptr (TwTensor) rest = NULL;
  fetch_output (f->session, build_queue_op (f, "QueueClose", NULL));
  g_assert_true (tw_run_finish (second_run, &rest, NULL));
  for (int i = 0; i < 9; i++)
    seen |= 1 << (int) (i < 7 ? tw_tensor_get_real (batch, i) : tw_tensor_get_real (rest, i - 7));
  g_assert_cmpint (seen, ==, 0x3fe);
}

static void
test_deadlocks_are_errors (Fixture *f, gconstpointer)
{
  const TwOutput enqueue = build_queue_op (f, "QueueEnqueueMany", "[1, 2, 3]");

  expect_failure (f, build_queue_op (f, "QueueDequeue", NULL), TW_ERROR_FAILED_PRECONDITION, "FIFOQueue has too few");
  expect_failure (f, enqueue, TW_ERROR_FAILED_PRECONDITION, "FIFOQueue is full");
}

static void
test_invalid_elements_are_rejected (Fixture *f, gconstpointer)
{
  build_queue_op (f, "QueueEnqueue", "1.5");
  expect_error (&f->builder.error, TW_ERROR_INVALID_ARGUMENT, "holds int32");
  build_queue_op (f, "QueueEnqueue", "[1, 2]");
  expect_error (&f->builder.error, TW_ERROR_INVALID_ARGUMENT, "have the shape (2,)");
  build_queue_op (f, "QueueEnqueueMany", "1");
  expect_error (&f->builder.error, TW_ERROR_INVALID_ARGUMENT, "one row for each element");
  build_queue_op (f, "QueueDequeueMany", "-1");
  expect_error (&f->builder.error, TW_ERROR_INVALID_ARGUMENT, "cannot dequeue -1");

  f->queue = tw_build (&f->builder, "FIFOQueue", TW_NO_INPUTS);
  g_autoptr (TwTensor) oversized = tw_tensor_new (TW_FLOAT32, TW_SHAPE (INT32_MAX, 0), NULL);
  const TwOutput rows = tw_build_constant (&f->builder, NULL, oversized);
  expect_failure (f, tw_build (&f->builder, "QueueEnqueueMany", TW_INPUTS (f->queue, rows)),
                  TW_ERROR_RESOURCE_EXHAUSTED, "limit");
  expect_failure (f, build_queue_op (f, "QueueDequeueMany", "1"), TW_ERROR_INVALID_ARGUMENT, "declare its shapes");
}

/* The data of these elements is within the budget, but their per-element overhead is not. */
static void
test_elements_are_budgeted (Fixture *f, gconstpointer)
{
  const TwOutput many = tw_build (
      &f->builder, "Fill", TW_INPUTS (build_constant (&f->builder, "[100000]"), build_constant (&f->builder, "7")));
  const TwOutput enqueue = tw_build (&f->builder, "QueueEnqueueMany", TW_INPUTS (f->queue, many));

  tw_memory_set_budget (1 << 20);
  expect_failure (f, enqueue, TW_ERROR_RESOURCE_EXHAUSTED, "would exceed the limit");
  tw_memory_set_budget (0);
}

int
main (int argc, char **argv)
{
  static const Case cases[] = {
    { "/queue/waiters-are-served-in-order", test_waiters_are_served_in_order, "FIFOQueue", "capacity=2" },
    { "/queue/batch-larger-than-capacity", test_batch_larger_than_capacity, "FIFOQueue", "capacity=2" },
    { "/queue/rewind-preserves-other-enqueues", test_rewind_preserves_other_enqueues, "FIFOQueue", "" },
    { "/queue/close-waits-behind-enqueues", test_close_waits_behind_enqueues, "FIFOQueue", "capacity=2" },
    { "/queue/close-cancels-enqueues", test_close_cancels_enqueues, "FIFOQueue", "capacity=2" },
    { "/queue/shuffle-min-after-dequeue", test_shuffle_min_after_dequeue, "RandomShuffleQueue", "min_after_dequeue=2" },
    { "/queue/deadlocks-are-errors", test_deadlocks_are_errors, "FIFOQueue", "capacity=2" },
    { "/queue/elements-are-budgeted", test_elements_are_budgeted, "FIFOQueue", "" },
    { "/queue/invalid-elements-are-rejected", test_invalid_elements_are_rejected, "FIFOQueue", "" },
  };

  g_test_init (&argc, &argv, NULL);
  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    g_test_add (cases[i].path, Fixture, &cases[i], set_up, cases[i].test, tear_down);
  return g_test_run ();
}
