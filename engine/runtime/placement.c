/* Device placement: selects the device of a node, and the memory of each of its tensors. */
#include "engine/runtime/placement.h"

#include "engine/graph/explanation.h"
#include "engine/graph/op-context.h"

static bool
uses_float32 (const TwNode *node)
{
  return (node->n_outputs > 0 && node->outputs[0].dtype == TW_FLOAT32) || tw_node_get_dtype (node) == TW_FLOAT32;
}

static TwDeviceAssignment
fail_without_kernel (const TwNode *node, const TwDevice *device, GError **error)
{
  const TwDType dtype = tw_node_get_dtype (node);
  g_autofree char *op = dtype != TW_DTYPE_UNKNOWN ? g_strdup_printf ("%s (%s)", node->op->name, tw_dtype_name (dtype))
                                                  : g_strdup (node->op->name);

  tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
           _ ("%s cannot be placed on %s, which has no kernel for %s. Place it on /cpu:0, or allow soft placement."),
           node->name, device->name, op);
  tw_error_set_node (error, node->name);
  return (TwDeviceAssignment) {};
}

TwDeviceAssignment
tw_placement_assign_device (const TwNode *node, const TwPlacement *placement, const TwDevice *variable_device,
                            GError **error)
{
  const TwDevice *const requested =
      node->device != NULL ? tw_device_find (node->device, placement->soft_placement ? NULL : error) : NULL;

  if (node->device != NULL && requested == NULL && !placement->soft_placement)
    {
      g_prefix_error (error, _ ("%s cannot be placed. "), node->name);
      tw_error_set_node (error, node->name);
      return (TwDeviceAssignment) {};
    }

  const TwDevice *const device = requested != NULL         ? requested
                                 : variable_device != NULL ? variable_device
                                                           : placement->device;
  if (device->kind == TW_DEVICE_CPU)
    return (TwDeviceAssignment) { device };

  /* An op that only forwards non-float data, such as sizes and counters, stays on the CPU unless the GPU is
   * requested. */
  const TwGpuKernel *const kernel = device->find_kernel (node);
  if (kernel != NULL && (requested != NULL || kernel->compute != NULL || uses_float32 (node)))
    return (TwDeviceAssignment) { device, kernel };

  /* Gradient ops inherit their forward node's device, so they fall back to the CPU even without soft placement. */
  if (requested == NULL || placement->soft_placement || node->phase == TW_PHASE_BACKWARD)
    return (TwDeviceAssignment) { tw_device_get_cpu () };
  return fail_without_kernel (node, device, error);
}

static bool
has_bit (unsigned mask, int input)
{
  return input < 32 && (mask >> input & 1U) != 0;
}

const TwDevice *
tw_device_assignment_get_input_device (TwDeviceAssignment assignment, const TwNode *node, int input)
{
  const TwPortFlags flags = tw_op_get_input_port (node->op, input, node->n_inputs)->flags;
  const TwValueInfo *const info = tw_output_get_info (node->inputs[input]);

  if ((flags & TW_PORT_HANDLE) || ((flags & TW_PORT_UNREAD) && info->resource != NULL))
    return NULL;
  if (assignment.kernel == NULL)
    return assignment.device;
  if (has_bit (assignment.kernel->shape_only_inputs, input))
    return NULL;
  return info->dtype == TW_FLOAT32 || has_bit (assignment.kernel->extra_device_inputs, input) ? assignment.device
                                                                                              : tw_device_get_cpu ();
}

const TwDevice *
tw_device_assignment_get_output_device (TwDeviceAssignment assignment, const TwNode *node, int output)
{
  const bool is_forwarded = assignment.kernel != NULL && assignment.kernel->compute == NULL;

  return is_forwarded && node->outputs[output].dtype != TW_FLOAT32 ? tw_device_get_cpu () : assignment.device;
}

/* Inputs are transferred to a step's device before it runs, so this only forwards the value. */
static bool
copy_compute (TwOpContext *context)
{
  tw_value_info_set (&context->out[0], context->in[0].value);
  return true;
}

/* Not in the op registry: only plans create copy nodes. */
static const TwOp copy_op = {
  .name = "Copy",
  .category = TW_CATEGORY_FLOW,
  .title = N_ ("Copy to Another Device"),
  .summary = N_ ("Each device has its own memory, so a value must be copied before another one can use it."),
  .formula = "y = x",
  .inputs = TW_PORTS ({ "input" }),
  .types = TW_ANY_TYPE,
  .flags = TW_OP_ALLOCATES_OUTPUTS,
  .infer = tw_infer_same_shape,
  .compute = copy_compute,
  .explain = tw_explain_same_element,
};

/* The name is scoped under consumer, so stepping and breakpoints attribute the copy to the consumer's diagram node. */
const TwNode *
tw_copy_node_get (TwOutput source, const TwDevice *to, const TwNode *consumer)
{
  const TwNode *const owner = consumer != NULL ? consumer : source.node;
  g_autofree char *tensor = tw_output_name (source);
  g_autofree char *name = consumer != NULL ? g_strdup_printf ("%s/copy(%s)", consumer->name, tensor)
                                           : g_strdup_printf ("fetch(%s)", tensor);

  return tw_graph_add_detached (source.node->graph,
                                &(TwNodeSpec) { .op = &copy_op,
                                                .name = name,
                                                .inputs = TW_INPUTS (source),
                                                .device = to->name,
                                                .phase = owner->phase,
                                                .origin = owner->origin != NULL ? owner->origin : owner });
}

bool
tw_node_is_copy (const TwNode *node)
{
  return node->op == &copy_op;
}
