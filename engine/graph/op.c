/* Accessors for op descriptors. */
#include "engine/graph/op.h"

const char *
tw_category_get_title (TwCategory category)
{
  static const char *const titles[TW_N_CATEGORIES] = {
    [TW_CATEGORY_VALUES] = N_ ("Values"),
    [TW_CATEGORY_MATH] = N_ ("Math"),
    [TW_CATEGORY_ACTIVATION] = N_ ("Activations"),
    [TW_CATEGORY_NETWORK] = N_ ("Neural Network"),
    [TW_CATEGORY_REDUCTION] = N_ ("Reductions"),
    [TW_CATEGORY_ARRAY] = N_ ("Shapes and Slices"),
    [TW_CATEGORY_LOGIC] = N_ ("Comparisons and Logic"),
    [TW_CATEGORY_RANDOM] = N_ ("Random"),
    [TW_CATEGORY_STATE] = N_ ("Variables"),
    [TW_CATEGORY_QUEUE] = N_ ("Queues"),
    [TW_CATEGORY_FLOW] = N_ ("Control Flow"),
    [TW_CATEGORY_LOSS] = N_ ("Losses"),
    [TW_CATEGORY_OPTIMIZER] = N_ ("Optimizers"),
    [TW_CATEGORY_GRADIENT] = N_ ("Gradients"),
  };

  return _ (titles[category]);
}

int
tw_op_count_ports (const TwOp *op)
{
  int count = 0;

  while (op->inputs != NULL && op->inputs[count].name != NULL)
    count++;
  return count;
}

static int
find_list_port (const TwOp *op)
{
  for (int i = 0; i < tw_op_count_ports (op); i++)
    if (op->inputs[i].flags & TW_PORT_LIST)
      return i;
  return -1;
}

bool
tw_op_has_list_port (const TwOp *op)
{
  return find_list_port (op) >= 0;
}

const TwPort *
tw_op_get_input_port (const TwOp *op, int input, int n_inputs)
{
  const int extra_input_count = n_inputs - tw_op_count_ports (op);
  const int list_port = extra_input_count > 0 ? find_list_port (op) : input;

  return &op->inputs[input <= list_port ? input : MAX (list_port, input - extra_input_count)];
}

const char *
tw_op_get_output_name (const TwOp *op, int output)
{
  int index = 0;

  if (op->outputs == NULL)
    return "output";
  while (index < output && op->outputs[index + 1] != NULL)
    index++;
  return op->outputs[index];
}
