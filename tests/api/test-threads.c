/* Queues and real threads. This also runs under ThreadSanitizer. */
#include "checks.h"

constexpr int N_THREADS = 3;
constexpr int N_ITEMS = 200;

typedef struct
{
  TwSession *session;
  TwOutput fetch;
  GCancellable *cancellable;
} Job;

/* Returns the error of the run. */
static gpointer
run_job (gpointer data)
{
  const Job *const job = data;
  GError *error = NULL;

  tw_session_run_cancellable (job->session, TW_FETCHES (job->fetch), TW_NO_FEEDS, NULL, job->cancellable, &error);
  return error;
}

static int
evaluate_int (TwOutput number)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) value = tw_eval (number, TW_NO_FEEDS, &error);

  g_assert_no_error (error);
  return (int) tw_tensor_get_real (value, 0);
}

static void
wait_for_size (TwOutput queue, int expected_size)
{
  const TwOutput size = tw_queue_size (queue);

  while (evaluate_int (size) != expected_size)
    g_thread_yield ();
}

static TwOutput
build_small_queue (void)
{
  return tw_fifo_queue ("component_types=[\"int32\"] shapes=[[]] capacity=2");
}

static void
test_dequeue_increment_enqueue (void)
{
  const TwOutput queue = tw_fifo_queue ("capacity=3");
  const TwOutput increment = tw_enqueue (queue, TW_INPUTS (tw_add (tw_dequeue (queue), tw_constant ("1.0"))));
  g_autoptr (TwScope) session = with_new_session ("threads=1");

  expect_name (increment, "fifo_queue_enqueue");
  run_effect (tw_enqueue_many (queue, TW_INPUTS (tw_constant ("[0.0, 0.0, 0.0]"))));
  for (int i = 0; i < 4; i++)
    run_effect (increment);
  expect_eval (tw_queue_size (queue), TW_NO_FEEDS, "3");
  for (int i = 0; i < 3; i++)
    expect_eval (tw_dequeue (queue), TW_NO_FEEDS, i < 2 ? "1" : "2");
}

static void
test_priority_and_shuffle (void)
{
  const TwOutput sorted = tw_priority_queue ("component_types=[\"string\"] shapes=[[]]");
  const TwOutput shuffled = tw_random_shuffle_queue ("component_types=[\"int32\"] shapes=[[]] min_after_dequeue=2");
  g_autoptr (TwScope) session = with_new_session ("threads=1 single_caller=true");

  run_effect (
      tw_enqueue_many (sorted, TW_INPUTS (tw_constant ("int64:[5, -1, 3]"), tw_constant ("[\"c\", \"a\", \"b\"]"))));
  expect_eval (tw_output_at (tw_dequeue_many (sorted, 3), 1), TW_NO_FEEDS, "[\"a\", \"b\", \"c\"]");

  run_effect (tw_enqueue_many (shuffled, TW_INPUTS (tw_constant ("[1, 2, 4]"))));
  expect_run_error (tw_dequeue_many (shuffled, 2), TW_ERROR_FAILED_PRECONDITION, "min_after_dequeue");
  run_effect (tw_close_queue (shuffled, false));
  expect_eval (tw_reduce_sum (tw_dequeue_up_to (shuffled, 5), NULL), TW_NO_FEEDS, "7");
}

/* Adds nodes to a graph while it is running. Item i of producer p is the pair (p, i). */
static gpointer
run_producer (gpointer data)
{
  const Job *const job = data;

  g_assert_true (tw_get_default_graph () != tw_session_get_graph (job->session));
  g_autoptr (TwScope) scope = tw_with_session (job->session);
  const TwOutput item = tw_placeholder (NULL, TW_INT32, TW_SHAPE_SCALAR);
  const TwOutput enqueue = tw_enqueue (tw_find ("items"), TW_INPUTS (job->fetch, item));

  for (int32_t i = 0; i < N_ITEMS; i++)
    {
      g_autoptr (TwTensor) value = tw_tensor_new_from_data (TW_INT32, TW_SHAPE_SCALAR, &i, NULL);

      g_assert_true (tw_run (enqueue, TW_FEEDS ({ item, value }), NULL));
    }
  return NULL;
}

static void
test_producers_and_consumer (void)
{
  const TwOutput queue = tw_fifo_queue ("name=items component_types=[\"int32\",\"int32\"] shapes=[[],[]] capacity=4");
  const TwOutput batch = tw_dequeue_many (queue, 5);
  g_autoptr (TwScope) session = with_new_session ("threads=1");
  Job jobs[N_THREADS];
  GThread *threads[N_THREADS];
  int next[N_THREADS] = {};

  for (int p = 0; p < N_THREADS; p++)
    {
      jobs[p] = (Job) { tw_get_default_session (), tw_constant ((char[]) { (char) ('0' + p), '\0' }) };
      threads[p] = g_thread_new ("producer", run_producer, &jobs[p]);
    }
  wait_for_size (queue, 4);
  for (int dequeued_count = 0; dequeued_count < N_THREADS * N_ITEMS; dequeued_count += 5)
    {
      TwTensor *components[2];

      g_assert_true (tw_session_run (tw_get_default_session (), TW_FETCHES (batch, tw_output_at (batch, 1)),
                                     TW_NO_FEEDS, components, NULL));
      for (int i = 0; i < 5; i++)
        {
          const int expected = next[(int) tw_tensor_get_real (components[0], i)]++;

          g_assert_cmpfloat (tw_tensor_get_real (components[1], i), ==, expected);
        }
      tw_tensor_unref (components[0]);
      tw_tensor_unref (components[1]);
    }
  for (int p = 0; p < N_THREADS; p++)
    g_thread_join (threads[p]);
  expect_eval (tw_queue_size (queue), TW_NO_FEEDS, "0");
}

static gpointer
repeat_job (gpointer job)
{
  for (int i = 0; i < N_ITEMS; i++)
    g_assert_null (run_job (job));
  return NULL;
}

static void
test_threads_share_a_variable (void)
{
  const TwOutput counter = tw_variable (tw_constant ("0"), NULL);
  g_autoptr (TwScope) session = with_new_session ("threads=1");
  Job job = { tw_get_default_session (), tw_square (tw_assign_add (counter, tw_constant ("1"))) };
  GThread *threads[N_THREADS];

  run_effect (tw_global_variables_initializer ());
  for (int i = 0; i < N_THREADS; i++)
    threads[i] = g_thread_new ("counter", repeat_job, &job);
  for (int i = 0; i < N_THREADS; i++)
    g_thread_join (threads[i]);
  g_assert_cmpint (evaluate_int (counter), ==, (gint64) N_THREADS * N_ITEMS);
}

static void
test_deadlock_and_timeout (void)
{
  const TwOutput queue = build_small_queue ();
  const TwOutput dequeue = tw_dequeue (queue);
  g_autoptr (TwScope) session = with_new_session ("threads=1");

  expect_run_error (dequeue, TW_ERROR_FAILED_PRECONDITION, "fifo_queue_Dequeue would deadlock");

  /* Once the graph has an enqueue that another thread could run, the dequeue blocks instead of failing. */
  tw_enqueue (queue, TW_INPUTS (tw_constant ("1")));
  g_autoptr (TwScope) timeout_session = with_new_session ("threads=1 timeout_ms=20");
  expect_run_error (dequeue, TW_ERROR_DEADLINE_EXCEEDED, "20 ms");
}

static void
test_waits_are_cancelled (void)
{
  const TwOutput queue = build_small_queue ();
  const TwOutput overfill = tw_enqueue_many (queue, TW_INPUTS (tw_constant ("[1, 2, 3]")));
  const TwOutput close = tw_close_queue (queue, true);
  const char *const expected_messages[] = { "run was canceled", "fifo_queue is closed", "session was closed" };

  for (int cancel_method = 0; cancel_method < 3; cancel_method++)
    {
      g_autoptr (TwScope) session = with_new_session ("threads=1");
      g_autoptr (GCancellable) cancellable = g_cancellable_new ();
      Job job = { tw_get_default_session (), overfill, cancellable };
      GThread *const thread = g_thread_new ("producer", run_job, &job);

      wait_for_size (queue, 2);
      if (cancel_method == 0)
        g_cancellable_cancel (cancellable);
      else if (cancel_method == 1)
        run_effect (close);
      else
        tw_session_close (job.session);

      GError *error = g_thread_join (thread);
      expect_failure (&error, TW_ERROR_CANCELLED, expected_messages[cancel_method]);
    }
}

static TwCoordinator *
start_runner (TwOutput queue, TwOutput value)
{
  const TwOutput enqueue = tw_enqueue (queue, TW_INPUTS (value));
  TwCoordinator *coordinator = tw_coordinator_new (tw_get_default_session ());

  g_assert_true (tw_coordinator_start_runner (coordinator, queue, TW_INPUTS (enqueue, enqueue, enqueue), NULL));
  return coordinator;
}

static void
test_runners_exit_at_end_of_input (void)
{
  const TwOutput source = tw_fifo_queue ("component_types=[\"int32\"]");
  const TwOutput queue = build_small_queue ();
  g_autoptr (TwScope) session = with_new_session ("threads=1 single_caller=true");

  run_effect (tw_enqueue_many (source, TW_INPUTS (tw_ones (TW_SHAPE (N_ITEMS), "dtype=int32"))));
  run_effect (tw_close_queue (source, false));
  g_autoptr (TwCoordinator) coordinator = start_runner (queue, tw_dequeue (source));

  const TwOutput dequeue = tw_dequeue (queue);
  for (int i = 0; i < N_ITEMS; i++)
    g_assert_cmpint (evaluate_int (dequeue), ==, 1);
  expect_run_error (dequeue, TW_ERROR_OUT_OF_RANGE, "is closed");
  g_assert_true (tw_coordinator_join (coordinator, NULL));
}

static void
test_runners_stop_on_request (void)
{
  const TwOutput queue = build_small_queue ();
  g_autoptr (TwScope) session = with_new_session ("threads=1");
  g_autoptr (TwCoordinator) coordinator = start_runner (queue, tw_constant ("1"));

  expect_eval (tw_dequeue_many (queue, 5), TW_NO_FEEDS, "[1, 1, 1, 1, 1]");
  g_assert_false (tw_coordinator_should_stop (coordinator));
  tw_coordinator_request_stop (coordinator, NULL);
  g_assert_true (tw_coordinator_should_stop (coordinator));
  g_assert_true (tw_coordinator_join (coordinator, NULL));
  expect_eval (tw_op ("QueueIsClosed", TW_INPUTS (queue), NULL), TW_NO_FEEDS, "true");
}

static void
test_coordinator_reports_first_error (void)
{
  const TwOutput queue = build_small_queue ();
  g_autoptr (TwScope) session = with_new_session ("threads=1");
  g_autoptr (TwCoordinator) coordinator = start_runner (queue, tw_variable (tw_constant ("1"), "name=unset"));
  g_autoptr (GError) later_error = g_error_new_literal (TW_ERROR, TW_ERROR_ABORTED, "later");
  GError *error = NULL;

  expect_run_error (tw_dequeue (queue), TW_ERROR_OUT_OF_RANGE, "is closed");
  tw_coordinator_request_stop (coordinator, later_error);
  g_assert_false (tw_coordinator_join (coordinator, &error));
  expect_failure (&error, TW_ERROR_FAILED_PRECONDITION, "unset is uninitialized");
}

static void
test_runner_deadlock_is_reported (void)
{
  const TwOutput source = tw_fifo_queue ("name=source component_types=[\"int32\"]");
  const TwOutput queue = build_small_queue ();
  g_autoptr (TwScope) session = with_new_session ("threads=1 single_caller=true");
  g_autoptr (TwCoordinator) coordinator = start_runner (queue, tw_dequeue (source));
  GError *error = NULL;

  expect_run_error (tw_dequeue (queue), TW_ERROR_FAILED_PRECONDITION, "would deadlock");
  g_assert_false (tw_coordinator_join (coordinator, &error));
  expect_failure (&error, TW_ERROR_FAILED_PRECONDITION, "the queue source has too few");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_test ("/queues/dequeue-increment-enqueue", test_dequeue_increment_enqueue);
  add_test ("/queues/priority-and-shuffle", test_priority_and_shuffle);
  add_test ("/queues/deadlock-and-timeout", test_deadlock_and_timeout);
  add_test ("/threads/producers-and-consumer", test_producers_and_consumer);
  add_test ("/threads/share-a-variable", test_threads_share_a_variable);
  add_test ("/threads/waits-are-cancelled", test_waits_are_cancelled);
  add_test ("/runners/exit-at-end-of-input", test_runners_exit_at_end_of_input);
  add_test ("/runners/stop-on-request", test_runners_stop_on_request);
  add_test ("/runners/first-error-is-reported", test_coordinator_reports_first_error);
  add_test ("/runners/deadlock-is-reported", test_runner_deadlock_is_reported);
  return g_test_run ();
}
