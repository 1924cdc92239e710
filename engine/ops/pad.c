/* Padding ops. */
#include "engine/ops/data-movement.h"
#include "engine/ops/index-arguments.h"

/* Input 1 has a row [before, after] for each axis of *shape, whose rank may be inferred from it. */
static bool
read_paddings (const TwOpContext *context, TwShape *shape, TwIndexList *paddings)
{
  TwShape paddings_shape = TW_SHAPE (shape->rank, 2);

  if (!tw_shape_merge (&paddings_shape, &context->in[1].shape, &paddings_shape) || paddings_shape.dims[0] > TW_MAX_RANK)
    return tw_op_context_fail (
        context, _ ("%s needs a row [before, after] for each axis of the shape %s, but %s has %s."),
        tw_op_context_get_name (context), tw_shape_format (shape).text, tw_op_context_get_source_name (context, 1),
        tw_shape_format (&context->in[1].shape).text);
  if (shape->rank == TW_UNKNOWN)
    *shape = tw_shape_from_rank ((int) paddings_shape.dims[0]);
  if (!tw_indices_read (context, 1, 2, paddings))
    return false;
  for (int i = 0; paddings->is_fully_known && i < paddings->length; i++)
    if (paddings->values[i] < 0)
      return tw_op_context_fail (context, _ ("%s needs a count from %s, and a count cannot be %lld."),
                                 tw_op_context_get_name (context), tw_op_context_get_source_name (context, 1),
                                 (long long) paddings->values[i]);
  return true;
}

/* Sets *sum to before + after for axis, or to TW_UNKNOWN. */
static bool
sum_paddings (const TwOpContext *context, const TwIndexList *paddings, int64_t axis, int64_t *sum)
{
  *sum = TW_UNKNOWN;
  return !paddings->is_fully_known
         || tw_indices_add (context, paddings->values[2 * axis], paddings->values[2 * axis + 1], sum);
}

/* REFLECT does not repeat the border element, so it has one element fewer to mirror. */
static int
get_mirror_offset (const TwOpContext *context)
{
  return tw_attr_is (context->attrs, "mode", "REFLECT") ? 1 : 0;
}

static bool
require_valid_mirror_paddings (const TwOpContext *context, const TwShape *input_shape, const TwIndexList *paddings)
{
  for (int i = 0; paddings->is_fully_known && i < paddings->length; i++)
    {
      const int64_t size = input_shape->dims[i / 2];

      if (size != TW_UNKNOWN && paddings->values[i] > MAX (size - get_mirror_offset (context), 0))
        return tw_op_context_fail (
            context, _ ("Axis %d of the shape %s is too short for %s to apply mirror padding of %lld."), i / 2,
            tw_shape_format (input_shape).text, tw_op_context_get_name (context), (long long) paddings->values[i]);
    }
  return true;
}

static bool
pad_infer (TwOpContext *context)
{
  TwShape *const shape = &context->out[0].shape;
  TwShape scalar;
  TwIndexList paddings = {};

  *shape = context->in[0].shape;
  if (!read_paddings (context, shape, &paddings)
      || (context->n_in > 2 && !tw_op_context_require_rank (context, 2, 0, &scalar))
      || (tw_attr_is_set (context->attrs, "mode") && !require_valid_mirror_paddings (context, shape, &paddings)))
    return false;
  for (int axis = 0; axis < shape->rank; axis++)
    {
      int64_t total_padding = 0;

      if (!sum_paddings (context, &paddings, axis, &total_padding)
          || !tw_indices_add (context, shape->dims[axis], total_padding, &shape->dims[axis]))
        return false;
    }
  return true;
}

/* Computes an output element's input coordinates, which are out of bounds for padding. Returns the number of
 * elements remaining on the input's last axis: 0 if that coordinate is in the padding. */
static int64_t
compute_input_coordinates (const TwCopyContext *copy, int64_t index, int64_t *coordinates)
{
  const int last = copy->input_shape.rank - 1;

  tw_shape_unravel (&copy->output_shape, index, coordinates);
  for (int axis = 0; axis < copy->input_shape.rank; axis++)
    coordinates[axis] -= tw_indices_get (copy->context, 1, 2 * (int64_t) axis);
  return last < 0 || coordinates[last] < 0 ? 0 : MAX (copy->input_shape.dims[last] - coordinates[last], 0);
}

static TwSourceRange
pad_find_source (const TwCopyContext *copy, int64_t index)
{
  int64_t coordinates[TW_MAX_RANK];
  const int64_t remaining = compute_input_coordinates (copy, index, coordinates);

  for (int axis = 0; axis < copy->input_shape.rank; axis++)
    if (coordinates[axis] < 0 || coordinates[axis] >= copy->input_shape.dims[axis])
      return (TwSourceRange) { copy->context->n_in > 2 ? 2 : TW_FROM_ZERO, 0, MAX (remaining, 1), 0 };
  return (TwSourceRange) { 0, tw_shape_ravel (&copy->input_shape, coordinates), MAX (remaining, 1), 1 };
}

static TwSourceRange
mirror_find_source (const TwCopyContext *copy, int64_t index)
{
  int64_t coordinates[TW_MAX_RANK];
  const int64_t remaining = compute_input_coordinates (copy, index, coordinates);

  for (int axis = 0; axis < copy->input_shape.rank; axis++)
    if (coordinates[axis] < 0)
      coordinates[axis] = -1 - coordinates[axis] + get_mirror_offset (copy->context);
    else if (coordinates[axis] >= copy->input_shape.dims[axis])
      coordinates[axis] = 2 * copy->input_shape.dims[axis] - 1 - coordinates[axis] - get_mirror_offset (copy->context);
  return (TwSourceRange) { 0, tw_shape_ravel (&copy->input_shape, coordinates), MAX (remaining, 1), 1 };
}

/* Slices the padding off dy. */
static void
pad_gradient (TwBackprop *backprop)
{
  const TwOutput before =
      tw_build_with (backprop->builder, "Unpack", TW_INPUTS (tw_backprop_get_input (backprop, 1)), "num=2 axis=1");
  const TwOutput size = tw_backprop_build (backprop, "Shape", tw_backprop_get_input (backprop, 0));

  tw_backprop_accumulate (
      backprop, 0, tw_backprop_build (backprop, "Slice", tw_backprop_get_output_gradient (backprop, 0), before, size));
}

static void
mirror_gradient (TwBackprop *backprop)
{
  const TwInputs inputs =
      TW_INPUTS (tw_backprop_get_output_gradient (backprop, 0), tw_backprop_get_input (backprop, 1));

  tw_backprop_accumulate (backprop, 0, tw_build_like (backprop->builder, "MirrorPadGrad", inputs, backprop->node));
}

static bool
mirror_grad_infer (TwOpContext *context)
{
  TwShape *const shape = &context->out[0].shape;
  TwIndexList paddings = {};

  *shape = context->in[0].shape;
  if (!read_paddings (context, shape, &paddings))
    return false;
  for (int axis = 0; axis < shape->rank; axis++)
    {
      int64_t *const size = &shape->dims[axis];
      int64_t total_padding = 0;

      if (!sum_paddings (context, &paddings, axis, &total_padding))
        return false;
      *size = *size == TW_UNKNOWN || total_padding == TW_UNKNOWN ? TW_UNKNOWN : MAX (*size - total_padding, 0);
    }
  return require_valid_mirror_paddings (context, shape, &paddings);
}

static const TwDataMovementRule pad_rule = { pad_find_source };
static const TwDataMovementRule mirror_rule = { mirror_find_source };

#define MODE TW_ATTRS ({ "mode", TW_ATTR_CHOICE, N_ ("Mode"), .choices = TW_NAMES ("REFLECT", "SYMMETRIC") })

const TwOp tw_ops_pad[] = {
  {
      .name = "Pad",
      .traits = TW_TRAIT_PRESERVES_CHANNELS,
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Pad"),
      .summary = N_ ("Pads with zeros. Each row of the paddings says how many go before and after one axis."),
      .formula = N_ ("y[before + i] = x[i], and 0 elsewhere"),
      .example = "input=[[1.0,2],[3,4]] paddings=[[0,1],[1,1]]",
      .inputs = TW_PORTS ({ "input" }, { "paddings", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .infer = pad_infer,
      .gradient = pad_gradient,
      TW_DATA_MOVEMENT (&pad_rule),
  },
  {
      .name = "PadV2",
      .traits = TW_TRAIT_PRESERVES_CHANNELS,
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Constant Pad"),
      .summary = N_ ("Pads with a constant value of your choice."),
      .formula = N_ ("y[before + i] = x[i], and the value elsewhere"),
      .example = "input=[[1.0,2],[3,4]] paddings=[[1,0],[0,2]] constant_values=-1.0",
      .inputs = TW_PORTS ({ "input" }, { "paddings", TW_INDICES }, { "constant_values" }),
      .types = TW_ANY_TYPE,
      .infer = pad_infer,
      .gradient = pad_gradient,
      TW_DATA_MOVEMENT (&pad_rule),
  },
  {
      .name = "MirrorPad",
      .traits = TW_TRAIT_PRESERVES_CHANNELS,
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Mirror Pad"),
      .summary = N_ ("Pads with a reflection of the adjacent elements. SYMMETRIC repeats the element at the "
                     "border, and REFLECT does not."),
      .formula = N_ ("a b c → c b | a b c | b a, for REFLECT"),
      .example = "input=[[1.0,2,3],[4,5,6]] paddings=[[1,0],[2,2]] mode=REFLECT",
      .inputs = TW_PORTS ({ "input" }, { "paddings", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .attrs = MODE,
      .infer = pad_infer,
      .gradient = mirror_gradient,
      TW_DATA_MOVEMENT (&mirror_rule),
  },
  {
      .name = "MirrorPadGrad",
      .gradient_of = "MirrorPad",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Mirror Pad Gradient"),
      .summary = N_ ("Folds the padding back in: each element gets its own gradient and those of its reflections."),
      .formula = N_ ("dx[i] = Σ dy[j], over all j that copy x[i]"),
      .example = "input=[0.5,-1,2,3,4] paddings=[[1,1]] mode=SYMMETRIC",
      .inputs = TW_PORTS ({ "input" }, { "paddings", TW_INDICES }),
      .types = TW_NUMBERS,
      .attrs = MODE,
      .infer = mirror_grad_infer,
      TW_DATA_MOVEMENT_GRADIENT (&mirror_rule),
  },
  {},
};
