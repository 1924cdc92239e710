/* Symbol interposition: these definitions override the OpenCL loader's, also for CLBlast. */
#include "tests/opencl/spy.h"

#include <dlfcn.h>

#define REAL(function) ((__typeof__ (function) *) find_real (#function))

static TransferCounts transfer_counts;
static atomic_int countdown = -1;
static atomic_int failure_status;
static atomic_bool launches_are_blocked;

static void *
find_real (const char *name)
{
  static void *loader;

  if (g_once_init_enter (&loader))
    g_once_init_leave (&loader, dlopen ("libOpenCL.so.1", RTLD_NOW));
  return dlsym (loader, name);
}

static bool
should_fail (void)
{
  if (countdown < 0)
    return false;
  return countdown-- == 0;
}

cl_mem
clCreateBuffer (cl_context context, cl_mem_flags flags, size_t size, void *host_ptr, cl_int *errcode_ret)
{
  if (!should_fail ())
    return REAL (clCreateBuffer) (context, flags, size, host_ptr, errcode_ret);
  *errcode_ret = failure_status;
  return NULL;
}

cl_int
clEnqueueWriteBuffer (cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write, size_t offset, size_t size,
                      const void *ptr, cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                      cl_event *event)
{
  transfer_counts.writes++;
  transfer_counts.bytes_written += size;
  return should_fail () ? failure_status
                        : REAL (clEnqueueWriteBuffer) (command_queue, buffer, blocking_write, offset, size, ptr,
                                                       num_events_in_wait_list, event_wait_list, event);
}

cl_int
clEnqueueReadBuffer (cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read, size_t offset, size_t size,
                     void *ptr, cl_uint num_events_in_wait_list, const cl_event *event_wait_list, cl_event *event)
{
  transfer_counts.reads++;
  transfer_counts.bytes_read += size;
  return should_fail () ? failure_status
                        : REAL (clEnqueueReadBuffer) (command_queue, buffer, blocking_read, offset, size, ptr,
                                                      num_events_in_wait_list, event_wait_list, event);
}

cl_int
clEnqueueNDRangeKernel (cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                        const size_t *global_work_offset, const size_t *global_work_size, const size_t *local_work_size,
                        cl_uint num_events_in_wait_list, const cl_event *event_wait_list, cl_event *event)
{
  while (launches_are_blocked)
    g_usleep (1000);
  return should_fail ()
             ? failure_status
             : REAL (clEnqueueNDRangeKernel) (command_queue, kernel, work_dim, global_work_offset, global_work_size,
                                              local_work_size, num_events_in_wait_list, event_wait_list, event);
}

TransferCounts
spy_pop_transfer_counts (void)
{
  const TransferCounts counts = transfer_counts;

  transfer_counts = (TransferCounts) {};
  return counts;
}

void
spy_fail_after (int call_count, cl_int status)
{
  failure_status = status;
  countdown = call_count;
}

bool
spy_restore_device (const TwDevice *device)
{
  TwGpu *const gpu = tw_gpu_from_device (device);
  g_autoptr (TwLocker) locker = tw_locker_new (&gpu->lock);

  gpu->fatal_status = CL_SUCCESS;
  clFinish (gpu->queue);
  return atomic_exchange (&countdown, -1) < 0;
}

void
spy_block_launches (bool is_blocked)
{
  launches_are_blocked = is_blocked;
}

const TwDevice *
get_gpu (int index)
{
  g_autofree char *name = g_strdup_printf ("/gpu:%d", index);
  g_autoptr (GError) error = NULL;
  const TwDevice *const device = tw_device_find (name, &error);

  g_assert_no_error (error);
  return device;
}
