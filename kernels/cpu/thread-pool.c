/* The thread pool.
 *
 * A training step of a small network runs about twenty parallel loops per millisecond, so a worker spins briefly
 * after each. The caller never waits for a worker that has not started: it claims that range and runs it itself. A
 * core that is busy elsewhere, such as drawing the window, therefore costs only the time that it is unavailable. */
#define _GNU_SOURCE /* for sched_getaffinity() */
#include "kernels/cpu/thread-pool.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

/* Below this cost, dispatching to another thread takes about as long as the work. */
constexpr double MIN_RANGE_COST = 16384.0;
constexpr int MAX_RANGES = 256;
constexpr int SPIN_NANOSECONDS = 1000000;
constexpr int POLLS_PER_YIELD = 2000;

typedef struct
{
  alignas (64) atomic_bool has_work; /* the thread that clears it runs the range */
  atomic_bool is_sleeping;
  sem_t wakeup;
} WorkerThread;

/* One caller uses the workers at a time. Any other runs all of its ranges serially. */
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static WorkerThread workers[MAX_RANGES]; /* the caller always runs range 0 */
static int worker_count = 1;

typedef struct
{
  TwRangeFunc func;
  const void *job;
  int range_count;
  int64_t item_count;
} ParallelFor;

static ParallelFor current_work;
static atomic_int pending_range_count;

int
tw_cpu_count_cores (void)
{
  cpu_set_t cores;

  return sched_getaffinity (0, sizeof cores, &cores) == 0 ? CPU_COUNT (&cores) : (int) sysconf (_SC_NPROCESSORS_ONLN);
}

int
tw_cpu_count_ranges (int threads, int64_t item_count, int64_t item_cost)
{
  const double max_useful_ranges =
      fmin ((double) item_count, (double) item_count * (double) item_cost / MIN_RANGE_COST);

  return (int) fmax (1, fmin (fmin (threads, MAX_RANGES), max_useful_ranges));
}

static int64_t
get_first_item (const ParallelFor *work, int index)
{
  const int64_t extra_items = work->item_count % work->range_count;

  return work->item_count / work->range_count * index + (index < extra_items ? index : extra_items);
}

static void
run_range (const ParallelFor *work, int index)
{
  work->func (work->job, (TwWorkRange) { index, get_first_item (work, index), get_first_item (work, index + 1) });
}

static bool
try_run_range (int index)
{
  if (!workers[index].has_work || !atomic_exchange (&workers[index].has_work, false))
    return false;
  run_range (&current_work, index);
  pending_range_count--;
  return true;
}

static int64_t
get_time_ns (void)
{
  struct timespec time;

  clock_gettime (CLOCK_MONOTONIC, &time);
  return time.tv_sec * INT64_C (1000000000) + time.tv_nsec;
}

/* Avoids a lost wakeup: work posted after the last poll sees is_sleeping, and posts the semaphore. */
static void
wait_for_work (WorkerThread *worker)
{
  worker->is_sleeping = true;
  if (!worker->has_work)
    sem_wait (&worker->wakeup);
  worker->is_sleeping = false;
}

static void *
worker_main (void *data)
{
  WorkerThread *const worker = data;

  for (;; wait_for_work (worker))
    for (int64_t spin_deadline = get_time_ns () + SPIN_NANOSECONDS; get_time_ns () < spin_deadline; sched_yield ())
      for (int poll_count = 0; poll_count < POLLS_PER_YIELD; poll_count++)
        if (try_run_range ((int) (worker - workers)))
          spin_deadline = get_time_ns () + SPIN_NANOSECONDS;
  return NULL;
}

/* If a thread cannot be created, its range is never claimed, so the caller runs it. */
static void
spawn_workers (int count)
{
  for (; worker_count < count; worker_count++)
    {
      pthread_t thread;

      sem_init (&workers[worker_count].wakeup, 0, 0);
      if (pthread_create (&thread, NULL, worker_main, &workers[worker_count]) == 0)
        pthread_detach (thread);
    }
}

void
tw_cpu_parallel_for (int range_count, int64_t item_count, TwRangeFunc func, const void *job)
{
  const ParallelFor work = { func, job, range_count, item_count };

  if (range_count == 1 || pthread_mutex_trylock (&pool_lock) != 0)
    {
      for (int index = 0; index < range_count; index++)
        run_range (&work, index);
      return;
    }

  spawn_workers (range_count);
  current_work = work;
  pending_range_count = range_count - 1;
  for (int index = 1; index < range_count; index++)
    {
      workers[index].has_work = true;
      if (workers[index].is_sleeping && atomic_exchange (&workers[index].is_sleeping, false))
        sem_post (&workers[index].wakeup);
    }
  run_range (&work, 0);
  for (int index = 1; index < range_count; index++)
    try_run_range (index);
  for (uint64_t poll_count = 1; pending_range_count > 0; poll_count++)
    if (poll_count % POLLS_PER_YIELD == 0)
      sched_yield ();
  pthread_mutex_unlock (&pool_lock);
}
