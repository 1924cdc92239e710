/* An OpenCL device: its queue, its errors and its memory. */
#include "engine/devices/opencl/gpu.h"

/* Kernels use 32-bit element indices, which are much faster on GPUs. The margin covers the last work group's
 * overrun. */
#define MAX_BUFFER_BYTES ((size_t) 2047 << 20)

/* Buffer creation is slow, and every training step allocates the same sizes. Released buffers are cached, up to the
 * device's capacity divided by this. */
constexpr int CACHE_CAPACITY_DIVISOR = 8;

static TwGpu *
get_gpu_from_memory (TwDeviceMemory *memory)
{
  return (TwGpu *) ((char *) memory - offsetof (TwGpu, memory));
}

static void
clear_buffer_cache (TwGpu *gpu)
{
  g_hash_table_remove_all (gpu->cached_buffers);
  gpu->cached_bytes = 0;
}

static bool
is_out_of_memory (cl_int status)
{
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY
         || status == CL_INVALID_BUFFER_SIZE;
}

/* Many drivers allocate a buffer lazily on first use, so any call can run out of memory. After any other error, it
 * is unknown which kernels have run, so buffer contents are undefined. */
bool
tw_gpu_check_status (TwGpu *gpu, cl_int status, GError **error)
{
  if (status == CL_SUCCESS)
    return true;
  clear_buffer_cache (gpu);
  if (!is_out_of_memory (status))
    {
      gpu->fatal_status = status;
      return tw_fail (error, TW_ERROR_UNAVAILABLE,
                      _ ("%s has stopped working (OpenCL error %d). Use /cpu:0, or restart Tensorwalk."),
                      gpu->device.name, status);
    }

  g_autofree char *used = g_format_size_full (gpu->used_bytes, G_FORMAT_SIZE_IEC_UNITS);
  return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED,
                  _ ("%s has run out of memory, with %s in use. Reduce the batch size, or use /cpu:0."),
                  gpu->device.name, used);
}

bool
tw_gpu_ensure_queue (TwGpu *gpu, GError **error)
{
  cl_int status = gpu->fatal_status;

  if (status == CL_SUCCESS && gpu->context == NULL)
    {
      cl_platform_id platform = NULL;

      clGetDeviceInfo (gpu->id, CL_DEVICE_PLATFORM, sizeof (cl_platform_id), &platform, NULL);
      gpu->context =
          clCreateContext ((cl_context_properties[]) { CL_CONTEXT_PLATFORM, (cl_context_properties) platform, 0 }, 1,
                           &gpu->id, NULL, NULL, &status);
    }
  if (status == CL_SUCCESS && gpu->queue == NULL)
    gpu->queue = clCreateCommandQueue (gpu->context, gpu->id, 0, &status);
  return tw_gpu_check_status (gpu, status, error);
}

static cl_mem
create_buffer (TwGpu *gpu, size_t bytes, GError **error)
{
  cl_int status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  cl_mem buffer = NULL;

  if (gpu->used_bytes + gpu->cached_bytes + bytes > gpu->capacity)
    clear_buffer_cache (gpu);
  if (gpu->used_bytes + bytes <= gpu->capacity)
    buffer = clCreateBuffer (gpu->context, CL_MEM_READ_WRITE, MAX (bytes, sizeof (cl_long)), NULL, &status);
  return tw_gpu_check_status (gpu, status == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : status, error)
             ? buffer
             : NULL;
}

static void *
allocate_buffer (TwDeviceMemory *memory, size_t bytes, GError **error)
{
  TwGpu *const gpu = get_gpu_from_memory (memory);
  g_autoptr (TwLocker) locker = tw_locker_new (&gpu->lock);

  if (bytes > gpu->max_buffer_bytes)
    {
      g_autofree char *requested = g_format_size_full (bytes, G_FORMAT_SIZE_IEC_UNITS);
      g_autofree char *max_size = g_format_size_full (gpu->max_buffer_bytes, G_FORMAT_SIZE_IEC_UNITS);

      tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED,
               _ ("A tensor of %s is too large for %s, where the limit is %s. Reduce the batch size, or use /cpu:0."),
               requested, gpu->device.name, max_size);
      return NULL;
    }
  if (!tw_gpu_ensure_queue (gpu, error))
    return NULL;

  GPtrArray *const cached_buffers = g_hash_table_lookup (gpu->cached_buffers, GSIZE_TO_POINTER (bytes));
  const bool is_cached = cached_buffers != NULL && cached_buffers->len > 0;
  void *const buffer =
      is_cached ? g_ptr_array_steal_index (cached_buffers, cached_buffers->len - 1) : create_buffer (gpu, bytes, error);
  gpu->cached_bytes -= is_cached ? bytes : 0;
  gpu->used_bytes += buffer != NULL ? bytes : 0;
  return buffer;
}

static void
release_buffer (gpointer buffer)
{
  clReleaseMemObject (buffer);
}

static void
recycle_buffer (TwDeviceMemory *memory, void *buffer, size_t bytes)
{
  TwGpu *const gpu = get_gpu_from_memory (memory);
  g_autoptr (TwLocker) locker = tw_locker_new (&gpu->lock);

  if (gpu->cached_bytes + bytes > gpu->capacity / CACHE_CAPACITY_DIVISOR)
    clear_buffer_cache (gpu);
  if (!g_hash_table_contains (gpu->cached_buffers, GSIZE_TO_POINTER (bytes)))
    g_hash_table_insert (gpu->cached_buffers, GSIZE_TO_POINTER (bytes),
                         g_ptr_array_new_with_free_func (release_buffer));
  g_ptr_array_add (g_hash_table_lookup (gpu->cached_buffers, GSIZE_TO_POINTER (bytes)), buffer);
  gpu->used_bytes -= bytes;
  gpu->cached_bytes += bytes;
}

/* OpenCL rejects zero-length copies. */
static bool
write_buffer (TwDeviceMemory *memory, void *buffer, const void *data, size_t bytes, GError **error)
{
  TwGpu *const gpu = get_gpu_from_memory (memory);
  g_autoptr (TwLocker) locker = tw_locker_new (&gpu->lock);

  return bytes == 0
         || (tw_gpu_ensure_queue (gpu, error)
             && tw_gpu_check_status (
                 gpu, clEnqueueWriteBuffer (gpu->queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL), error));
}

static bool
read_buffer (TwDeviceMemory *memory, void *buffer, void *data, size_t bytes, GError **error)
{
  TwGpu *const gpu = get_gpu_from_memory (memory);
  g_autoptr (TwLocker) locker = tw_locker_new (&gpu->lock);

  return bytes == 0
         || (tw_gpu_ensure_queue (gpu, error)
             && tw_gpu_check_status (
                 gpu, clEnqueueReadBuffer (gpu->queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL), error));
}

static bool
copy_buffer (TwDeviceMemory *memory, void *to, void *from, size_t bytes, GError **error)
{
  TwGpu *const gpu = get_gpu_from_memory (memory);
  g_autoptr (TwLocker) locker = tw_locker_new (&gpu->lock);

  return bytes == 0
         || (tw_gpu_ensure_queue (gpu, error)
             && tw_gpu_check_status (gpu, clEnqueueCopyBuffer (gpu->queue, from, to, 0, 0, bytes, 0, NULL, NULL),
                                     error));
}

static bool
finish_queue (const TwDevice *device, GError **error)
{
  TwGpu *const gpu = tw_gpu_from_device (device);
  g_autoptr (TwLocker) locker = tw_locker_new (&gpu->lock);

  return gpu->queue == NULL
         || (tw_gpu_ensure_queue (gpu, error) && tw_gpu_check_status (gpu, clFinish (gpu->queue), error));
}

TwGpu *
tw_gpu_new (cl_device_id id, int index)
{
  TwGpu *gpu = g_new (TwGpu, 1);
  cl_ulong capacity = 0;
  cl_ulong max_size = 0;

  clGetDeviceInfo (id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof capacity, &capacity, NULL);
  clGetDeviceInfo (id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof max_size, &max_size, NULL);
  *gpu = (TwGpu) {
    .device = { g_strdup_printf ("/gpu:%d", index), TW_DEVICE_GPU, index, .memory = &gpu->memory,
                .finish = finish_queue },
    .memory = { allocate_buffer, recycle_buffer, write_buffer, read_buffer, copy_buffer },
    .id = id,
    .capacity = capacity,
    .max_buffer_bytes = MIN (max_size, MAX_BUFFER_BYTES),
    .cached_buffers = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref),
    .kernels = g_hash_table_new (g_str_hash, g_str_equal),
    .gemm_variants = g_hash_table_new (NULL, NULL),
  };
  pthread_mutex_init (&gpu->lock, NULL);
  return gpu;
}
