/* An OpenCL device. Its context is created on first use and never released. It has one in-order command queue, so a
 * buffer can be reused as soon as the kernels that read it are enqueued. Thread-safe. */
#pragma once

#include "engine/core/mutex-locker.h"
#include "engine/devices/opencl/opencl.h"
#include "kernels/gemm-shape.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

typedef struct
{
  TwDevice device; /* must be first, for pointer casts */
  TwDeviceMemory memory;
  cl_device_id id;

  pthread_mutex_t lock; /* protects the following fields */
  cl_context context;
  cl_command_queue queue;
  cl_int fatal_status; /* the OpenCL error that made the device unusable */

  size_t capacity, max_buffer_bytes; /* in bytes */
  size_t used_bytes, cached_bytes;
  GHashTable *cached_buffers; /* size in bytes → GPtrArray of unused buffers */

  cl_program program;
  GHashTable *kernels;       /* by name */
  GHashTable *gemm_variants; /* the GEMM variants that CLBlast has compiled */
  int n_compiled;
} TwGpu;

/* The device has no description and no kernels yet. */
[[nodiscard]] TwGpu *tw_gpu_new (cl_device_id id, int index);

static inline TwGpu *
tw_gpu_from_device (const TwDevice *device)
{
  return (TwGpu *) device;
}

/* Both require lock. The first creates the command queue if needed, and fails if the device is lost. The second
 * converts an OpenCL status to a GError. */
[[nodiscard]] bool tw_gpu_ensure_queue (TwGpu *gpu, GError **error);
[[nodiscard]] bool tw_gpu_check_status (TwGpu *gpu, cl_int status, GError **error);

/* launch.c */

typedef struct
{
  size_t size; /* 0 ends a list */
  const void *value;
} TwKernelArgument;

#define TW_ARGUMENTS(...) ((const TwKernelArgument[]) { __VA_ARGS__, {} })
#define TW_ARGUMENT(variable) ((TwKernelArgument) { sizeof (variable), &(variable) })
#define TW_ARGUMENT_INT(number) ((TwKernelArgument) { sizeof (cl_int), &(cl_int) { (cl_int) (number) } })
#define TW_ARGUMENT_FLOAT(number) ((TwKernelArgument) { sizeof (cl_float), &(cl_float) { (cl_float) (number) } })
#define TW_ARGUMENT_TENSOR(tensor) ((TwKernelArgument) { sizeof (cl_mem), &(tensor)->buffer })

/* Enqueues a kernel for count work items. count is passed as the kernel's first argument, before arguments. */
[[nodiscard]] bool tw_gpu_launch (const TwDevice *device, const char *function, int64_t count,
                                  const TwKernelArgument *arguments, GError **error);
/* Like tw_gpu_launch(), for count work groups. */
[[nodiscard]] bool tw_gpu_launch_groups (const TwDevice *device, const char *function, int64_t count,
                                         const TwKernelArgument *arguments, GError **error);

/* gemm.c */

/* A row-major matrix at an offset in a tensor. */
typedef struct
{
  const TwTensor *tensor;
  int64_t offset;
  int64_t row_stride; /* in elements */
} TwGpuMatrixView;

/* result = a · b, or result += a · b if accumulate is true. All dimensions must be nonzero. */
[[nodiscard]] bool tw_gpu_compute_gemm (const TwDevice *device, TwGemmShape shape, TwGpuMatrixView a, TwGpuMatrixView b,
                                        TwGpuMatrixView result, bool accumulate, GError **error);
