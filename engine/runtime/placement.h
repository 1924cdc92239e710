/* Device placement: selects the device of a node, and the memory of each of its tensors. */
#pragma once

#include "engine/devices/device.h"
#include "engine/graph/graph.h"

typedef struct
{
  const TwDevice *device; /* the default for nodes without a device, if it has a kernel for them */
  bool soft_placement; /* fall back to the default if the requested device is absent, and to the CPU if it has no kernel
                        */
} TwPlacement;

typedef struct
{
  const TwDevice *device;
  const TwGpuKernel *kernel; /* NULL on the CPU */
} TwDeviceAssignment;

/* On error, the result's device is NULL. For a node that modifies a variable, variable_device is that variable's
 * device. */
[[nodiscard]] TwDeviceAssignment tw_placement_assign_device (const TwNode *node, const TwPlacement *placement,
                                                             const TwDevice *variable_device, GError **error);

/* The device whose memory must contain the input, or NULL if any memory is accepted. */
const TwDevice *tw_device_assignment_get_input_device (TwDeviceAssignment assignment, const TwNode *node, int input);
/* The device whose memory contains the output. */
const TwDevice *tw_device_assignment_get_output_device (TwDeviceAssignment assignment, const TwNode *node, int output);

/* Returns the node that copies source to the device to, for consumer or, if that is NULL, for a fetch. It is a
 * detached node, owned by the graph. Its device is the destination. */
[[nodiscard]] const TwNode *tw_copy_node_get (TwOutput source, const TwDevice *to, const TwNode *consumer);
bool tw_node_is_copy (const TwNode *node);
