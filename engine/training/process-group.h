/* The processes that a launcher such as mpirun started together, each identified by its rank. There is one group per
 * program. MPI is in a module that is loaded only under a launcher.
 *
 * Main thread only. A collective function returns once every rank has called it. Before the group is joined there is
 * one rank, and the collective functions behave accordingly. */
#pragma once

#include "engine/core/tensor.h"

typedef struct
{
  bool is_joined;
  int rank, world_size;
  int local_size; /* the number of ranks on this machine, including this one */
} TwProcessGroup;

const TwProcessGroup *tw_process_group_get (void);

/* Collective. Does nothing without a launcher. The group is finalized when the program exits. */
[[nodiscard]] bool tw_process_group_join (const char *module_path, GError **error);

/* Collective. Each rank receives the elementwise sums of all ranks' float32 or float64 values. */
void tw_process_group_all_reduce (TwDType dtype, void *values, int64_t count);

/* Collective. If any rank has an error, all ranks receive that of the lowest such rank, and return false. */
[[nodiscard]] bool tw_process_group_sync_error (GError **error);

/* Collective. Returns a copy of rank 0's text. Free with g_free(). */
char *tw_process_group_broadcast_string (const char *text);

/* Terminates all ranks, for a failure that would otherwise deadlock the others. */
G_NORETURN void tw_process_group_abort (int status);

/* What the module exports, as tw_collective_backend. */
typedef struct
{
  TwProcessGroup (*join) (void);
  void (*finalize) (void);
  void (*abort) (int status);
  void (*all_reduce) (bool is_float64, void *values, int count);
  void (*broadcast) (int sender, void *bytes, int size);
} TwCollectiveBackend;
