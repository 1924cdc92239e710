/* The devices that nodes can be assigned to. They are never freed, and are thread-safe. */
#pragma once

#include "engine/core/device-transfer.h"
#include "engine/graph/op.h"

typedef struct TwDevice TwDevice;

typedef enum
{
  TW_DEVICE_CPU,
  TW_DEVICE_GPU,
} TwDeviceKind;

/* The GPU implementation of an op. float32 inputs are in device memory. Other inputs stay in host memory, where
 * shape inference reads sizes and axes from them. The two masks, with one bit per input, list the exceptions. */
typedef struct
{
  const char *op;        /* NULL ends a table */
  const char *functions; /* space-separated kernel names in kernels/opencl; NULL if the op does no arithmetic */
  bool (*accepts) (const TwNode *node); /* NULL accepts every node */

  /* The outputs are preallocated on the device if functions is set and the op is stateless. NULL for an op that
   * reads no float data: its reference kernel forwards tensors from any memory. */
  bool (*compute) (TwOpContext *context, const TwDevice *device, const char *functions);

  unsigned extra_device_inputs; /* labels and masks, which the kernel reads */
  unsigned shape_only_inputs;   /* may be in any memory */
} TwGpuKernel;

struct TwDevice
{
  const char *name; /* "/cpu:0" */
  TwDeviceKind kind;
  int index;
  const char *description;

  /* NULL for the CPU. */
  TwDeviceMemory *memory;
  const TwGpuKernel *(*find_kernel) (const TwNode *node);
  bool (*finish) (const TwDevice *device, GError **error); /* blocks until all enqueued work is complete */
};

/* Returns "/cpu:0" without loading any driver. */
const TwDevice *tw_device_get_cpu (void);

/* Returns a NULL-terminated array of all devices, the CPU first. The first call loads the GPU drivers, which may
 * take a second. */
const TwDevice *const *tw_devices_list (void);

/* Accepts full or partial TensorFlow device names: "/gpu:0", "/job:localhost/device:CPU:0", "/cpu:*". Loads no
 * driver if name matches the CPU. The error lists the available devices. */
[[nodiscard]] const TwDevice *tw_device_find (const char *name, GError **error);

/* Called when device starts compiling a kernel, with count as the number compiled so far, and with -1 when it
 * finishes. Runs on the thread that blocks on the compilation. There is one listener per process; it may be NULL. */
typedef void (*TwCompileListener) (const TwDevice *device, int count);
void tw_devices_set_listener (TwCompileListener listener);
/* For drivers. */
void tw_device_notify_compiling (const TwDevice *device, int count);

/* Defined by the OpenCL back end. Adds a TwDevice for each GPU of each installed driver. With TENSORWALK_OPENCL=any,
 * the other OpenCL devices count as GPUs too, after the real ones. Call it once. */
void tw_opencl_add_devices (GPtrArray *devices);
