/* Pattern matching of fusable blocks in a plan. A value can be internal to a block only if nothing else reads or
 * fetches it. */
#include "engine/runtime/fusion.h"

#include "engine/ops/elementwise.h"

/* The search radius in steps, which keeps matching linear in the size of the plan. */
constexpr int SEARCH_DISTANCE = 32;

static bool
is_op (const TwPlan *plan, int step, const char *op)
{
  return step >= 0 && tw_node_is (plan->steps[step].node, op);
}

/* Finds a step near center_step whose input at index input is slot, and whose op is op (any if NULL). Returns -1 if
 * there is none. */
static int
find_reader (const TwPlan *plan, int center_step, int slot, int input, const char *op)
{
  for (int index = MAX (0, center_step - SEARCH_DISTANCE); index < MIN (plan->n_steps, center_step + SEARCH_DISTANCE);
       index++)
    {
      const TwStep *const step = &plan->steps[index];

      if (input < step->node->n_inputs && step->inputs[input] == slot && (op == NULL || is_op (plan, index, op)))
        return index;
    }
  return -1;
}

/* Returns the only reader of step's output if it reads it as input 0, otherwise -1. */
static int
find_sole_consumer (const TwPlan *plan, int step)
{
  const int slot = plan->steps[step].first_output;

  return plan->reader_counts[slot] == 1 ? find_reader (plan, step, slot, 0, NULL) : -1;
}

/* Returns the writer of slot if the slot has exactly the given number of readers, otherwise -1. */
static int
find_exclusive_writer (const TwPlan *plan, int slot, int readers)
{
  return plan->reader_counts[slot] == readers ? plan->writers[slot] : -1;
}

static bool
has_elementwise_kernel (const TwPlan *plan, int step, int n_inputs)
{
  return step >= 0 && plan->steps[step].node->n_inputs == n_inputs
         && tw_elementwise_get_kernel (plan->steps[step].node).run != NULL;
}

/* Starting at one convolution gradient, matches the other gradients that read the same slot, then their producers. */
static void
match_backward (const TwPlan *plan, int gradient, int *steps)
{
  int slot = plan->steps[gradient].inputs[2];
  const int input_gradient_step = find_reader (plan, gradient, slot, 2, "Conv2DBackpropInput");
  const int filter_gradient_step = find_reader (plan, gradient, slot, 2, "Conv2DBackpropFilter");
  const int bias_gradient_step = find_reader (plan, gradient, slot, 0, "BiasAddGrad");

  if (input_gradient_step >= 0 && filter_gradient_step >= 0
      && !json_equal (plan->steps[input_gradient_step].node->attrs, plan->steps[filter_gradient_step].node->attrs))
    return;
  steps[TW_FUSED_INPUT_GRADIENT] = input_gradient_step;
  steps[TW_FUSED_FILTER_GRADIENT] = filter_gradient_step;
  steps[TW_FUSED_BIAS_GRADIENT] = bias_gradient_step;

  int writer = find_exclusive_writer (
      plan, slot, (input_gradient_step >= 0) + (filter_gradient_step >= 0) + (bias_gradient_step >= 0));
  if (has_elementwise_kernel (plan, writer, 2) && plan->steps[writer].node->op->category == TW_CATEGORY_GRADIENT)
    {
      steps[TW_FUSED_ACTIVATION_GRADIENT] = writer;
      slot = plan->steps[writer].inputs[tw_activation_gradient_find_dy_input (plan->steps[writer].node)];
      writer = find_exclusive_writer (plan, slot, 1);
    }
  if (is_op (plan, writer, "MaxPoolGrad") || is_op (plan, writer, "AvgPoolGrad"))
    steps[TW_FUSED_POOL_GRADIENT] = writer;
}

static const TwNode *
get_member_node (const TwPlan *plan, const TwFusion *fusion, TwFusedOpRole member)
{
  return fusion->steps[member] >= 0 ? plan->steps[fusion->steps[member]].node : NULL;
}

/* Whether backward is the gradient block of forward, with none of its inputs fed. */
static bool
is_backward_of (const TwPlan *plan, const TwFusion *backward, const TwFusion *forward)
{
  static const TwFusedOpRole origins[TW_N_FUSED_ROLES] = {
    [TW_FUSED_POOL_GRADIENT] = TW_FUSED_POOL,          [TW_FUSED_ACTIVATION_GRADIENT] = TW_FUSED_ACTIVATION,
    [TW_FUSED_BIAS_GRADIENT] = TW_FUSED_BIAS,          [TW_FUSED_INPUT_GRADIENT] = TW_FUSED_CONVOLUTION,
    [TW_FUSED_FILTER_GRADIENT] = TW_FUSED_CONVOLUTION,
  };
  const int input_gradient_step = backward->steps[TW_FUSED_INPUT_GRADIENT];
  const int filter_gradient_step = backward->steps[TW_FUSED_FILTER_GRADIENT];

  for (TwFusedOpRole member = TW_FUSED_POOL_GRADIENT; member < TW_N_FUSED_ROLES; member++)
    if (backward->steps[member] >= 0
        && get_member_node (plan, backward, member)->origin != get_member_node (plan, forward, origins[member]))
      return false;
  return (backward->steps[TW_FUSED_ACTIVATION_GRADIENT] >= 0) == (forward->steps[TW_FUSED_ACTIVATION] >= 0)
         && (input_gradient_step < 0 || plan->writers[plan->steps[input_gradient_step].inputs[0]] >= 0)
         && (filter_gradient_step < 0 || plan->writers[plan->steps[filter_gradient_step].inputs[1]] >= 0);
}

/* Returns the forward slot that the activation gradient of backward reads, or -1. */
static int
find_saved_activation_slot (const TwPlan *plan, const TwFusion *backward)
{
  if (backward == NULL || backward->steps[TW_FUSED_ACTIVATION_GRADIENT] < 0)
    return -1;

  const TwStep *const activation_gradient = &plan->steps[backward->steps[TW_FUSED_ACTIVATION_GRADIENT]];
  return activation_gradient->inputs[1 - tw_activation_gradient_find_dy_input (activation_gradient->node)];
}

/* Whether the pool's input need not be materialized: its only other readers are in the matching backward block. */
static bool
can_fuse_max_pool (const TwPlan *plan, TwFusion *fusion, int slot, const TwFusion *backward)
{
  const TwNode *const activation = get_member_node (plan, fusion, TW_FUSED_ACTIVATION);

  if (fusion->steps[TW_FUSED_POOL] < 0
      || (activation != NULL
          && !((const TwElementwise *) tw_op_get_rule (activation->op, TW_RULE_ELEMENTWISE))->is_monotonic))
    return false;
  if (plan->reader_counts[slot] == 1)
    return true;
  if (backward == NULL || !is_backward_of (plan, backward, fusion)
      || plan->steps[backward->steps[TW_FUSED_POOL_GRADIENT]].inputs[1]
             != plan->steps[fusion->steps[TW_FUSED_POOL]].first_output
      || plan->reader_counts[slot] != (activation != NULL ? 3 : 2)
      || (activation != NULL && find_saved_activation_slot (plan, backward) != slot))
    return false;
  fusion->saved_activation_kind = TW_SAVE_ARGMAX;
  return true;
}

/* AvgPoolGrad reads only the shape of the pool's input, not its values. */
static TwSavedActivationKind
select_saved_activation_kind (const TwPlan *plan, const TwFusion *fusion, int slot, const TwFusion *backward)
{
  if (fusion->steps[TW_FUSED_POOL] < 0 || plan->reader_counts[slot] == 1)
    return TW_SAVE_NOTHING;
  if (find_saved_activation_slot (plan, backward) != slot || !is_backward_of (plan, backward, fusion))
    return TW_SAVE_VALUES;

  const int sizes = plan->writers[plan->steps[backward->steps[TW_FUSED_POOL_GRADIENT]].inputs[0]];
  const bool has_shape_reader = is_op (plan, sizes, "Shape") && plan->steps[sizes].inputs[0] == slot;
  return sizes >= 0 && plan->reader_counts[slot] == 2 + has_shape_reader ? TW_SAVE_PACKED : TW_SAVE_VALUES;
}

/* backward_fusions maps each pool input slot to the block that contains that pool's gradient. */
static void
match_forward (const TwPlan *plan, int convolution, const TwFusion *const *backward_fusions, TwFusion *fusion)
{
  int last = fusion->steps[TW_FUSED_CONVOLUTION] = convolution;

  if (is_op (plan, find_sole_consumer (plan, last), "BiasAdd"))
    last = fusion->steps[TW_FUSED_BIAS] = find_sole_consumer (plan, last);
  if (has_elementwise_kernel (plan, find_sole_consumer (plan, last), 1))
    last = fusion->steps[TW_FUSED_ACTIVATION] = find_sole_consumer (plan, last);

  const int slot = plan->steps[last].first_output;
  fusion->steps[TW_FUSED_POOL] = find_reader (plan, last, slot, 0, "MaxPool");
  if (can_fuse_max_pool (plan, fusion, slot, backward_fusions[slot]))
    return;
  fusion->steps[TW_FUSED_POOL] = find_reader (plan, last, slot, 0, "AvgPool");
  fusion->saved_activation_kind = select_saved_activation_kind (plan, fusion, slot, backward_fusions[slot]);
}

static int
find_member (const TwFusion *fusion, int step)
{
  for (int member = 0; step >= 0 && member < TW_N_FUSED_ROLES; member++)
    if (fusion->steps[member] == step)
      return member;
  return -1;
}

/* Whether a non-member step between the block's steps can run before all of them. */
static bool
can_hoist_step (const TwPlan *plan, const TwFusion *fusion, const TwStep *step)
{
  for (int i = 0; i < step->node->n_inputs; i++)
    if (find_member (fusion, plan->writers[step->inputs[i]]) >= 0)
      return false;
  for (int i = 0; i < step->n_controls; i++)
    if (find_member (fusion, step->controls[i]) >= 0)
      return false;
  return !(step->node->op->flags & TW_OP_CHANGES_STATE);
}

/* A block's output gradients must not feed back into it, as a filter gradient can in a second derivative. */
static bool
can_fuse_step (const TwPlan *plan, const TwFusion *fusion, const TwStep *step)
{
  for (int i = 0; i < step->node->n_inputs; i++)
    if (find_member (fusion, plan->writers[step->inputs[i]]) >= TW_FUSED_BIAS_GRADIENT)
      return false;
  return step->fusion == NULL && step->n_controls == 0;
}

static void
commit_fusion (TwPlan *plan, TwFusion *fusion)
{
  int first = plan->n_steps;

  for (int member = 0; member < TW_N_FUSED_ROLES; member++)
    if (fusion->steps[member] >= 0)
      {
        first = MIN (first, fusion->steps[member]);
        fusion->last = MAX (fusion->last, fusion->steps[member]);
      }
  if (first >= fusion->last || fusion->last - first > 2 * SEARCH_DISTANCE)
    return;
  for (int index = first; index <= fusion->last; index++)
    if (!(find_member (fusion, index) >= 0 ? can_fuse_step : can_hoist_step) (plan, fusion, &plan->steps[index]))
      return;

  TwFusion *const fusion_copy = g_memdup2 (fusion, sizeof *fusion);
  for (int member = 0; member < TW_N_FUSED_ROLES; member++)
    if (fusion->steps[member] >= 0)
      plan->steps[fusion->steps[member]].fusion = fusion_copy;
}

/* A step that blocks on a queue causes reordering, which invalidates fusion. */
static bool
has_queue_ops (const TwPlan *plan)
{
  for (int index = 0; index < plan->n_steps; index++)
    if (plan->steps[index].node->op->category == TW_CATEGORY_QUEUE)
      return true;
  return false;
}

static TwFusion
make_empty_fusion (void)
{
  TwFusion fusion = { .last = -1 };

  for (int member = 0; member < TW_N_FUSED_ROLES; member++)
    fusion.steps[member] = -1;
  return fusion;
}

/* Iterates in reverse, so that a convolution's gradients are matched before the convolution. */
void
tw_plan_fuse (TwPlan *plan)
{
  if (plan->gpus != NULL || has_queue_ops (plan))
    return;

  g_autofree const TwFusion **backward_fusions = g_new0 (const TwFusion *, plan->n_slots);
  for (int index = plan->n_steps - 1; index >= 0; index--)
    {
      TwFusion fusion = make_empty_fusion ();

      if (is_op (plan, index, "Conv2D"))
        match_forward (plan, index, backward_fusions, &fusion);
      else if (is_op (plan, index, "Conv2DBackpropInput") || is_op (plan, index, "Conv2DBackpropFilter"))
        match_backward (plan, index, fusion.steps);
      else if (is_op (plan, index, "MaxPoolGrad"))
        backward_fusions[plan->steps[index].inputs[0]] = plan->steps[index].fusion;
      else if (is_op (plan, index, "AvgPoolGrad") && find_saved_activation_slot (plan, plan->steps[index].fusion) >= 0)
        backward_fusions[find_saved_activation_slot (plan, plan->steps[index].fusion)] = plan->steps[index].fusion;
      commit_fusion (plan, &fusion);
    }
}
