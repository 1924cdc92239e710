/* All MPI calls, in a loadable module, so that the program needs no MPI library unless a launcher starts it. MPI
 * aborts the job when a call fails, so return codes are not checked. */
#include "engine/training/process-group.h"

#include <mpi.h>

/* Open MPI leaks memory during initialization and finalization, in plug-ins that are unloaded before a suppression
 * could match them. LeakSanitizer is therefore disabled during initialization, and runs its single check before
 * finalization. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define LEAK_SANITIZER(action) __lsan_##action ()
#else
#define LEAK_SANITIZER(action)
#endif

static TwProcessGroup
join_world (void)
{
  TwProcessGroup process_group = { .is_joined = true };
  MPI_Comm local_communicator = MPI_COMM_NULL;
  int provided = 0;

  LEAK_SANITIZER (disable);
  MPI_Init_thread (NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank (MPI_COMM_WORLD, &process_group.rank);
  MPI_Comm_size (MPI_COMM_WORLD, &process_group.world_size);
  MPI_Comm_split_type (MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local_communicator);
  MPI_Comm_size (local_communicator, &process_group.local_size);
  MPI_Comm_free (&local_communicator);
  LEAK_SANITIZER (enable);
  return process_group;
}

/* The launcher kills all ranks when one exits with an error, so the barrier lets rank 0 print its output first. */
static void
finalize_mpi (void)
{
  MPI_Barrier (MPI_COMM_WORLD);
  LEAK_SANITIZER (do_leak_check);
  MPI_Finalize ();
}

static void
abort_all (int status)
{
  MPI_Abort (MPI_COMM_WORLD, status);
}

static void
all_reduce_sum (bool are_doubles, void *values, int count)
{
  MPI_Allreduce (MPI_IN_PLACE, values, count, are_doubles ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static void
broadcast (int root_rank, void *bytes, int size)
{
  MPI_Bcast (bytes, size, MPI_BYTE, root_rank, MPI_COMM_WORLD);
}

const TwCollectiveBackend tw_collective_backend = { join_world, finalize_mpi, abort_all, all_reduce_sum, broadcast };
