/* Compiles the OpenCL program in kernels/opencl, and enqueues its kernels. */
#include "engine/devices/opencl/gpu.h"

#include "kernels/opencl/arguments.h"
#include "kernels/opencl/opencl-resources.h"

constexpr int MAX_DIMENSIONS = 16;

static const char *const files[] = {
  "arguments.h", "elementwise.cl", "reduction.cl", "conv-pool.cl", "softmax.cl", "optimizers.cl", "random.cl", NULL,
};

typedef struct
{
  cl_kernel kernel;
  size_t group_size;
  bool has_run;
} Kernel;

const char *const *
tw_opencl_list_files (void)
{
  return files;
}

/* An uncompressed GResource is static data in the executable, and is NUL-terminated. */
const char *
tw_opencl_get_source (const char *file)
{
  g_autofree char *path = g_strconcat ("/org/tensorwalk/Tensorwalk/kernels/opencl/", file, NULL);
  g_autoptr (GBytes) bytes =
      g_resource_lookup_data (tw_opencl_get_resource (), path, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);

  return g_bytes_get_data (bytes, NULL);
}

static bool
set_compile_error (const TwGpu *gpu, cl_program program, GError **error)
{
  size_t length = 0;

  clGetProgramBuildInfo (program, gpu->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &length);

  g_autofree char *log = g_malloc0 (length + 1);
  clGetProgramBuildInfo (program, gpu->id, CL_PROGRAM_BUILD_LOG, length, log, NULL);

  g_autofree char *text = g_utf8_make_valid (g_strstrip (log), -1);
  return tw_fail (error, TW_ERROR_UNAVAILABLE,
                  _ ("The driver of %s cannot compile the kernels. Use /cpu:0. Compiler output: %s"), gpu->device.name,
                  text);
}

static bool
build_program (TwGpu *gpu, GError **error)
{
  const char *sources[G_N_ELEMENTS (files) - 1];
  cl_int status = CL_SUCCESS;

  for (size_t i = 0; i < G_N_ELEMENTS (sources); i++)
    sources[i] = tw_opencl_get_source (files[i]);

  cl_program program = clCreateProgramWithSource (gpu->context, G_N_ELEMENTS (sources), sources, NULL, &status);
  if (!tw_gpu_check_status (gpu, status, error))
    return false;

  tw_device_notify_compiling (&gpu->device, gpu->n_compiled);
  status = clBuildProgram (program, 1, &gpu->id, "-cl-std=CL1.2", NULL, NULL);
  tw_device_notify_compiling (&gpu->device, -1);
  if (status == CL_BUILD_PROGRAM_FAILURE ? set_compile_error (gpu, program, error)
                                         : tw_gpu_check_status (gpu, status, error))
    gpu->program = program;
  else
    clReleaseProgram (program);
  return gpu->program != NULL;
}

/* The largest power of two that both the device and the compiled kernel allow. */
static size_t
choose_group_size (const TwGpu *gpu, cl_kernel kernel)
{
  size_t device_limits[MAX_DIMENSIONS] = { 1 };
  size_t kernel_limit = 1;
  size_t size = TW_MAX_WORK_GROUP_SIZE;

  clGetDeviceInfo (gpu->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof device_limits, device_limits, NULL);
  clGetKernelWorkGroupInfo (kernel, gpu->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof kernel_limit, &kernel_limit, NULL);
  while (size > 1 && size > MIN (device_limits[0], kernel_limit))
    size /= 2;
  return size;
}

static Kernel *
get_kernel (TwGpu *gpu, const char *function, GError **error)
{
  Kernel *cached = g_hash_table_lookup (gpu->kernels, function);
  cl_int status = CL_SUCCESS;

  if (cached != NULL || (gpu->program == NULL && !build_program (gpu, error)))
    return cached;

  cl_kernel kernel = clCreateKernel (gpu->program, function, &status);
  if (!tw_gpu_check_status (gpu, status, error))
    return NULL;
  cached = g_memdup2 (&(Kernel) { kernel, choose_group_size (gpu, kernel) }, sizeof (Kernel));
  g_hash_table_insert (gpu->kernels, g_strdup (function), cached);
  return cached;
}

static cl_int
enqueue_kernel (const TwGpu *gpu, const Kernel *kernel, cl_int count, size_t n_groups,
                const TwKernelArgument *arguments)
{
  const size_t n_items = n_groups * kernel->group_size;
  cl_int status = clSetKernelArg (kernel->kernel, 0, sizeof count, &count);

  for (cl_uint i = 0; status == CL_SUCCESS && arguments[i].size > 0; i++)
    status = clSetKernelArg (kernel->kernel, i + 1, arguments[i].size, arguments[i].value);
  if (status != CL_SUCCESS)
    return status;
  return clEnqueueNDRangeKernel (gpu->queue, kernel->kernel, 1, NULL, &n_items, &kernel->group_size, 0, NULL, NULL);
}

/* Some drivers finish compiling a kernel at its first launch, so that launch notifies the listener and blocks. */
static bool
launch_kernel (TwGpu *gpu, const char *function, int64_t count, bool is_group_count, const TwKernelArgument *arguments,
               GError **error)
{
  if (count == 0)
    return true;

  g_autoptr (TwLocker) locker = tw_locker_new (&gpu->lock);
  Kernel *const kernel = tw_gpu_ensure_queue (gpu, error) ? get_kernel (gpu, function, error) : NULL;
  if (kernel == NULL)
    return false;

  const size_t n_groups = is_group_count ? (size_t) count : ((size_t) count - 1) / kernel->group_size + 1;
  if (kernel->has_run)
    return tw_gpu_check_status (gpu, enqueue_kernel (gpu, kernel, (cl_int) count, n_groups, arguments), error);

  tw_device_notify_compiling (&gpu->device, gpu->n_compiled++);
  kernel->has_run = tw_gpu_check_status (gpu, enqueue_kernel (gpu, kernel, (cl_int) count, n_groups, arguments), error)
                    && tw_gpu_check_status (gpu, clFinish (gpu->queue), error);
  tw_device_notify_compiling (&gpu->device, -1);
  return kernel->has_run;
}

bool
tw_gpu_launch (const TwDevice *device, const char *function, int64_t count, const TwKernelArgument *arguments,
               GError **error)
{
  return launch_kernel (tw_gpu_from_device (device), function, count, false, arguments, error);
}

bool
tw_gpu_launch_groups (const TwDevice *device, const char *function, int64_t count, const TwKernelArgument *arguments,
                      GError **error)
{
  return launch_kernel (tw_gpu_from_device (device), function, count, true, arguments, error);
}
