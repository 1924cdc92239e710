/* Support for a command started as multiple ranks by a launcher such as mpirun. Only rank 0 prints. */
#pragma once

#include "app/commands/command.h"
#include "engine/training/process-group.h"

/* For TwCommand.begin. */
[[nodiscard]] bool tw_command_join_process_group (GError **error);

/* Unless --threads is specified, divides a machine's CPU cores among its ranks. */
TwSessionConfig tw_command_partition_cores (TwSessionConfig config);

/* For a rank-local failure: reports error from this rank, and aborts all ranks. */
G_NORETURN void tw_command_abort_ranks (GError *error);
