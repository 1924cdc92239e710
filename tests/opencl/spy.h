/* Intercepts OpenCL calls, to count transfers and inject failures. */
#pragma once

#include "engine/devices/opencl/gpu.h"

typedef struct
{
  int writes, reads;
  size_t bytes_written, bytes_read;
} TransferCounts;

/* Returns the counts since the last call, and resets them. */
TransferCounts spy_pop_transfer_counts (void);

/* Lets call_count allocations, copies and launches succeed, and fails the next with status. */
void spy_fail_after (int call_count, cl_int status);
/* Cancels the injection and restores a lost device. Returns whether the failure had occurred. */
bool spy_restore_device (const TwDevice *device);

/* While is_blocked is true, kernel launches block, which simulates a slow compiler on a kernel's first run. */
void spy_block_launches (bool is_blocked);

/* Asserts that the device exists. */
const TwDevice *get_gpu (int index);
