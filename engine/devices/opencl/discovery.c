/* OpenCL device enumeration, and kernel lookup for a node. */
#include "engine/devices/opencl/kernel-tables.h"

constexpr int MAX_PLATFORMS = 16;
constexpr int MAX_DEVICES = 64;

const TwGpuKernel *const tw_gpu_kernel_tables[] = { tw_gpu_elementwise_kernels, tw_gpu_nn_kernels,
                                                    tw_gpu_variable_kernels, tw_gpu_reduction_kernels, NULL };

bool
tw_node_has_float32_dtype (const TwNode *node)
{
  return tw_node_get_dtype (node) == TW_FLOAT32;
}

bool
tw_node_has_float32_output (const TwNode *node)
{
  return node->outputs[0].dtype == TW_FLOAT32;
}

static const TwGpuKernel *
find_kernel (const TwNode *node)
{
  for (const TwGpuKernel *const *family = tw_gpu_kernel_tables; *family != NULL; family++)
    for (const TwGpuKernel *kernel = *family; kernel->op != NULL; kernel++)
      if (tw_node_is (node, kernel->op) && (kernel->accepts == NULL || kernel->accepts (node)))
        return kernel;
  return NULL;
}

static char *
format_device_description (cl_platform_id platform, cl_device_id id)
{
  char device_name[1024] = "";
  char platform_name[1024] = "";
  cl_ulong memory = 0;

  clGetDeviceInfo (id, CL_DEVICE_NAME, sizeof device_name - 1, device_name, NULL);
  clGetPlatformInfo (platform, CL_PLATFORM_NAME, sizeof platform_name - 1, platform_name, NULL);
  clGetDeviceInfo (id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);

  g_autofree char *size = g_format_size_full (memory, G_FORMAT_SIZE_IEC_UNITS);
  /* Translators: a GPU's name, the size of its memory, and the name of its OpenCL driver. */
  g_autofree char *text =
      g_strdup_printf (_ ("%s, with %s, through %s"), g_strstrip (device_name), size, platform_name);
  return g_utf8_make_valid (text, -1);
}

static bool
is_usable_device (cl_device_id id, bool select_gpus)
{
  cl_device_type type = 0;
  cl_bool is_available = CL_FALSE;
  cl_bool can_compile = CL_FALSE;

  clGetDeviceInfo (id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  clGetDeviceInfo (id, CL_DEVICE_AVAILABLE, sizeof is_available, &is_available, NULL);
  clGetDeviceInfo (id, CL_DEVICE_COMPILER_AVAILABLE, sizeof can_compile, &can_compile, NULL);
  return is_available && can_compile && ((type & CL_DEVICE_TYPE_GPU) != 0) == select_gpus;
}

static void
add_platform_devices (GPtrArray *devices, cl_platform_id platform, bool select_gpus)
{
  cl_device_id ids[MAX_DEVICES];
  cl_uint count = 0;

  if (clGetDeviceIDs (platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count) != CL_SUCCESS)
    return;
  for (cl_uint i = 0; i < MIN (count, MAX_DEVICES); i++)
    if (is_usable_device (ids[i], select_gpus))
      {
        const TwDevice *const last = devices->pdata[devices->len - 1];
        TwGpu *gpu = tw_gpu_new (ids[i], last->kind == TW_DEVICE_GPU ? last->index + 1 : 0);

        gpu->device.description = format_device_description (platform, ids[i]);
        gpu->device.find_kernel = find_kernel;
        g_ptr_array_add (devices, gpu);
      }
}

/* With no driver installed, the loader reports an error and no platform. */
void
tw_opencl_add_devices (GPtrArray *devices)
{
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count = 0;

  if (clGetPlatformIDs (MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
    return;
  for (cl_uint i = 0; i < MIN (count, MAX_PLATFORMS); i++)
    add_platform_devices (devices, platforms[i], true);
  if (g_strcmp0 (g_getenv ("TENSORWALK_OPENCL"), "any") == 0)
    for (cl_uint i = 0; i < MIN (count, MAX_PLATFORMS); i++)
      add_platform_devices (devices, platforms[i], false);
}
