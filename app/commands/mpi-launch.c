/* Support for a command started as multiple MPI ranks. */
#include "app/commands/mpi-launch.h"

#include "app/commands/install-paths.h"

#include "kernels/cpu/thread-pool.h"

#define MODULE_NAME "tensorwalk-mpi.so"

bool
tw_command_join_process_group (GError **error)
{
  g_autofree char *module_path = tw_resolve_install_path ("app/" MODULE_NAME, TW_MODULEDIR "/" MODULE_NAME);
  const bool ok = tw_process_group_join (module_path, error);

  tw_print_set_muted (tw_process_group_get ()->rank > 0);
  return ok;
}

TwSessionConfig
tw_command_partition_cores (TwSessionConfig config)
{
  const TwProcessGroup *const process_group = tw_process_group_get ();

  /* The launcher may have bound this rank to some of the cores. */
  if (process_group->is_joined && config.threads == 0)
    config.threads = CLAMP ((int) g_get_num_processors () / process_group->local_size, 1, tw_cpu_count_cores ());
  return config;
}

void
tw_command_abort_ranks (GError *error)
{
  g_autofree char *message = error->message;

  error->message = g_strdup_printf (_ ("Rank %d: %s"), tw_process_group_get ()->rank, message);
  tw_print_set_muted (false);
  tw_process_group_abort (tw_command_report_error (error));
}
