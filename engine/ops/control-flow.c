/* Conditionals: Switch forwards a value to one of two outputs and marks the other as dead. The executor skips every
 * node that has a dead input, up to the Merge that joins the branches. */
#include "engine/core/tensor-elements.h"
#include "engine/ops/families.h"

/* A variable or queue is forwarded by reference, so that a branch can modify it. */
static bool
switch_infer (TwOpContext *context)
{
  TwShape scalar;

  for (int i = 0; i < context->n_out; i++)
    {
      context->out[i].shape = context->in[0].shape;
      context->out[i].resource = context->in[0].resource;
      context->out[i].is_ref = context->in[0].is_ref;
    }
  return tw_op_context_require_rank (context, 1, 0, &scalar);
}

static bool
switch_compute (TwOpContext *context)
{
  const int64_t taken_index = tw_tensor_get_integer (context->in[1].value, 0);

  tw_tensor_replace (&context->out[taken_index].value, context->in[0].value);
  context->out[1 - taken_index].dead = true;
  return true;
}

/* The gradient of Switch is a Merge, and vice versa: only the taken branch has a gradient. */
static void
switch_gradient (TwBackprop *backprop)
{
  const TwOutput if_false = tw_backprop_get_output_gradient (backprop, 0);
  const TwOutput if_true = tw_backprop_get_output_gradient (backprop, 1);

  tw_backprop_accumulate (backprop, 0, tw_backprop_build (backprop, "Merge", if_false, if_true));
}

static int
find_first_live_input (const TwOpContext *context)
{
  int input = 0;

  while (context->in[input].dead)
    input++;
  return input;
}

/* Before a run, only the dimensions on which all branches agree are known. */
static bool
merge_infer (TwOpContext *context)
{
  TwShape *const shape = &context->out[0].shape;

  *shape = context->in[find_first_live_input (context)].shape;
  for (int i = 1; i < context->n_in && !context->running; i++)
    {
      if (context->in[i].shape.rank != shape->rank)
        *shape = TW_SHAPE_UNKNOWN;
      for (int axis = 0; axis < shape->rank; axis++)
        if (context->in[i].shape.dims[axis] != shape->dims[axis])
          shape->dims[axis] = TW_UNKNOWN;
    }
  context->out[1].dtype = TW_INT32;
  context->out[1].shape = TW_SHAPE_SCALAR;
  return true;
}

static bool
merge_compute (TwOpContext *context)
{
  const int taken_index = find_first_live_input (context);
  g_autoptr (TwTensor) value_index = tw_tensor_new_scalar (TW_INT32, taken_index, context->error);

  if (value_index == NULL)
    return false;
  tw_value_info_set (&context->out[0], context->in[taken_index].value);
  tw_value_info_set (&context->out[1], value_index);
  return true;
}

static void
merge_gradient (TwBackprop *backprop)
{
  for (int i = 0; i < backprop->node->n_inputs; i++)
    if (tw_backprop_needs_gradient (backprop, i))
      {
        const TwOutput value_index = tw_build_scalar (backprop->builder, NULL, TW_INT32, i);
        const TwOutput is_taken =
            tw_backprop_build (backprop, "Equal", tw_backprop_get_output (backprop, 1), value_index);
        const TwOutput switch_output =
            tw_backprop_build (backprop, "Switch", tw_backprop_get_output_gradient (backprop, 0), is_taken);

        tw_backprop_accumulate (backprop, i, tw_node_output (switch_output.node, 1));
      }
}

static void
merge_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  if (output != 0)
    return;
  explanation->combine = TW_COMBINE_COPY;
  tw_explain_element (explanation, find_first_live_input (context), index);
}

const TwOp tw_ops_control_flow[] = {
  {
      .name = "Switch",
      .aliases = TW_NAMES ("RefSwitch"),
      .traits = TW_TRAIT_ROUTING,
      .category = TW_CATEGORY_FLOW,
      .title = N_ ("Switch"),
      .summary = N_ ("Sends a value down one of two branches. The nodes on the other branch do not run."),
      .formula = N_ ("output_true = data if pred, else output_false = data"),
      .example = "data=[1.0,2] pred=false",
      .inputs = TW_PORTS ({ "data", .flags = TW_PORT_UNREAD }, { "pred", TW_BOOLS }),
      .types = TW_ANY_TYPE,
      .outputs = TW_NAMES ("output_false", "output_true"),
      .flags = TW_OP_ALLOCATES_OUTPUTS,
      .infer = switch_infer,
      .compute = switch_compute,
      .gradient = switch_gradient,
      .explain = tw_explain_same_element,
  },
  {
      .name = "Merge",
      .aliases = TW_NAMES ("RefMerge"),
      .traits = TW_TRAIT_ROUTING,
      .category = TW_CATEGORY_FLOW,
      .title = N_ ("Merge"),
      .summary =
          N_ ("Joins the branches of a Switch: passes on the value of the one that ran, and tells which it was."),
      .formula = N_ ("y = the first input that has a value"),
      .example = "inputs.0=[1.0,2]",
      .inputs = TW_PORTS ({ "inputs", .flags = TW_PORT_LIST }),
      .types = TW_ANY_TYPE,
      .outputs = TW_NAMES ("output", "value_index"),
      .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_ACCEPTS_DEAD_INPUTS,
      .infer = merge_infer,
      .compute = merge_compute,
      .gradient = merge_gradient,
      .explain = merge_explain,
  },
  {},
};
