/* Ops that return a tensor's shape, and ops that reshape a tensor. */
#include "engine/graph/shape-folding.h"
#include "engine/ops/families.h"
#include "engine/ops/index-arguments.h"

#define OUT_TYPE TW_ATTRS ({ "out_type", TW_ATTR_DTYPE, N_ ("Type"), "int32" })

static int
count_inputs (const TwOpContext *context)
{
  return context->n_in;
}

/* Sets the output's dtype to the out_type attribute. Fails if that dtype cannot represent max_size. */
static bool
set_out_type (TwOpContext *context, int output, int64_t max_size)
{
  const TwDType dtype = tw_attr_dtype (context->attrs, "out_type");

  context->out[output].dtype = dtype;
  if (!tw_dtype_in (dtype, TW_INDICES))
    return tw_op_context_fail (context, _ ("%s outputs sizes as int32 or int64, not as %s."),
                               tw_op_context_get_name (context), tw_dtype_name (dtype));
  return dtype == TW_INT64 || max_size <= INT32_MAX
         || tw_op_context_fail (context, _ ("%s cannot give the size %lld as int32. Set its type to int64."),
                                tw_op_context_get_name (context), (long long) max_size);
}

static bool
shape_infer (TwOpContext *context)
{
  for (int i = 0; i < context->n_in; i++)
    {
      const TwShape *const shape = &context->in[i].shape;
      int64_t max_size = 0;

      for (int axis = 0; axis < shape->rank; axis++)
        max_size = MAX (max_size, shape->dims[axis]);
      if (!set_out_type (context, i, max_size))
        return false;
      context->out[i].shape = TW_SHAPE (shape->rank);
      if (!context->running)
        tw_fold_set_shape (&context->out[i], shape);
    }
  return true;
}

static bool
shape_compute (TwOpContext *context)
{
  for (int i = 0; i < context->n_in; i++)
    for (int axis = 0; axis < context->in[i].shape.rank; axis++)
      tw_tensor_set_integer (context->out[i].value, axis, context->in[i].shape.dims[axis]);
  return true;
}

/* A value that is known at graph construction enables shape inference downstream. */
static void
infer_constant_scalar (TwOpContext *context, int64_t value)
{
  TwValueInfo *const info = &context->out[0];

  info->shape = TW_SHAPE_SCALAR;
  if (context->running || value == TW_UNKNOWN)
    return;
  info->value = tw_tensor_new (info->dtype, info->shape, NULL);
  if (info->value != NULL)
    tw_tensor_set_integer (info->value, 0, value);
}

static bool
size_infer (TwOpContext *context)
{
  const int64_t size = tw_shape_size (&context->in[0].shape);

  if (!set_out_type (context, 0, size))
    return false;
  infer_constant_scalar (context, size);
  return true;
}

static bool
size_compute (TwOpContext *context)
{
  tw_tensor_set_integer (context->out[0].value, 0, context->in[0].value->size);
  return true;
}

static bool
rank_infer (TwOpContext *context)
{
  context->out[0].dtype = TW_INT32;
  infer_constant_scalar (context, context->in[0].shape.rank);
  return true;
}

static bool
rank_compute (TwOpContext *context)
{
  tw_tensor_set_integer (context->out[0].value, 0, context->in[0].shape.rank);
  return true;
}

/* The size for Reshape's -1. Zero-sized axes are ignored on both sides, to avoid 0 / 0. */
static int64_t
infer_wildcard_dim (TwShape from, TwShape to)
{
  const bool empty = tw_shape_size (&to) == 0;

  for (int axis = 0; empty && axis < from.rank; axis++)
    from.dims[axis] = MAX (from.dims[axis], 1);
  for (int axis = 0; axis < to.rank; axis++)
    to.dims[axis] = MAX (to.dims[axis], 1);
  return tw_shape_size (&from) / tw_shape_size (&to);
}

static bool
reshape_infer (TwOpContext *context)
{
  const TwShape *const from = &context->in[0].shape;
  TwShape requested;
  int wildcard = -1;

  if (!tw_op_context_read_shape_input (context, 1, &requested, &wildcard))
    return false;

  TwShape to = context->out[0].shape = requested;
  if (wildcard >= 0)
    to.dims[wildcard] = 1;
  if (!tw_shape_is_known (from) || !tw_shape_is_known (&to))
    return true;
  if (wildcard >= 0)
    to.dims[wildcard] = infer_wildcard_dim (*from, to);
  context->out[0].shape = to;
  return tw_shape_size (&to) == tw_shape_size (from)
         || tw_op_context_fail (
             context, _ ("%s cannot apply the shape %s to %s, whose shape %s has a different number of elements."),
             tw_op_context_get_name (context), tw_shape_format (&requested).text,
             tw_op_context_get_source_name (context, 0), tw_shape_format (from).text);
}

static bool
expand_dims_infer (TwOpContext *context)
{
  TwShape shape = context->in[0].shape;
  int axis = 0;

  if (!tw_indices_read_axis (context, 1, shape.rank == TW_UNKNOWN ? TW_UNKNOWN : shape.rank + 1, &axis))
    return false;
  if (shape.rank == TW_UNKNOWN)
    return true;
  if (!tw_indices_insert_axis (context, &shape, MAX (axis, 0), 1))
    return false;
  context->out[0].shape = axis != TW_UNKNOWN ? shape : tw_shape_from_rank (shape.rank);
  return true;
}

static bool
squeeze_infer (TwOpContext *context)
{
  const int n_listed = tw_attr_length (context->attrs, "squeeze_dims");
  TwShape shape = context->in[0].shape;
  bool is_listed[TW_MAX_RANK] = { false };

  if (shape.rank == TW_UNKNOWN || (n_listed == 0 && !tw_shape_is_known (&shape)))
    return true;
  for (int i = 0; i < n_listed; i++)
    {
      int axis = 0;

      if (!tw_op_context_require_axis (context, tw_attr_int_at (context->attrs, "squeeze_dims", i), shape.rank, &axis))
        return false;
      if (!tw_dim_merge (shape.dims[axis], 1, NULL))
        return tw_op_context_fail (
            context, _ ("%s can only remove axes of size 1, but axis %d of the shape %s has another size."),
            tw_op_context_get_name (context), axis, tw_shape_format (&shape).text);
      is_listed[axis] = true;
    }
  for (int axis = shape.rank - 1; axis >= 0; axis--)
    if (n_listed == 0 ? shape.dims[axis] == 1 : is_listed[axis])
      tw_indices_remove_axis (&shape, axis);
  context->out[0].shape = shape;
  return true;
}

static bool
ensure_shape_infer (TwOpContext *context)
{
  const TwShape declared = tw_attr_shape (context->attrs, "shape");

  return tw_indices_require_shape (context, 0, &declared)
         && tw_shape_merge (&context->in[0].shape, &declared, &context->out[0].shape);
}

/* The element order is unchanged, so the output is a view of the input. */
static bool
view_compute (TwOpContext *context)
{
  g_autoptr (TwTensor) view = tw_tensor_new_view (context->in[0].value, 0, context->out[0].shape);

  tw_value_info_set (&context->out[0], view);
  return true;
}

/* The gradient is dy reshaped to the input's shape. */
static void
view_gradient (TwBackprop *backprop)
{
  const TwOutput shape = tw_backprop_build (backprop, "Shape", tw_backprop_get_input (backprop, 0));

  tw_backprop_accumulate (
      backprop, 0, tw_backprop_build (backprop, "Reshape", tw_backprop_get_output_gradient (backprop, 0), shape));
}

#define VIEW                                                                                                           \
  .types = TW_ANY_TYPE, .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_FOLDS_SHAPES, .compute = view_compute,                \
  .gradient = view_gradient, .explain = tw_explain_same_element

const TwOp tw_ops_shape[] = {
  {
      .name = "Reshape",
      .traits = TW_TRAIT_RESHAPE | TW_TRAIT_LAYOUT_ONLY | TW_TRAIT_LINEAR | TW_TRAIT_MIXES_AXES,
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Reshape"),
      .summary = N_ ("Puts the same values, in the same order, into another shape. One size may be -1, and is then "
                     "inferred."),
      .formula = N_ ("y = x, read row by row"),
      .example = "tensor=[[1.0,2,3],[4,5,6]] shape=[3,-1]",
      .inputs = TW_PORTS ({ "tensor" }, { "shape", TW_INDICES }),
      .infer = reshape_infer,
      VIEW,
  },
  {
      .name = "ExpandDims",
      .traits = TW_TRAIT_LAYOUT_ONLY,
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Expand Dimensions"),
      .summary = N_ ("Adds an axis of size 1, for example to turn one image into a batch of one."),
      .formula = N_ ("y[0, i] = x[i], for dim = 0"),
      .example = "input=[1.0,2,3] dim=0",
      .inputs = TW_PORTS ({ "input" }, { "dim", TW_INDICES }),
      .infer = expand_dims_infer,
      VIEW,
  },
  {
      .name = "Squeeze",
      .traits = TW_TRAIT_RESHAPE | TW_TRAIT_LAYOUT_ONLY | TW_TRAIT_LINEAR,
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Squeeze"),
      .summary = N_ ("Removes axes of size 1: those that you name, or else all of them."),
      .formula = "y[i] = x[0, i]",
      .example = "input=[[1.0,2,3]]",
      .inputs = TW_PORTS ({ "input" }),
      .attrs = TW_ATTRS ({ "squeeze_dims", TW_ATTR_INTS, N_ ("Axes"), "[]" }),
      .infer = squeeze_infer,
      VIEW,
  },
  {
      .name = "EnsureShape",
      .traits = TW_TRAIT_PRESERVES_CHANNELS,
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Ensure Shape"),
      .summary = N_ ("Passes a value on unchanged, and stops the run if it does not have the shape that you expect."),
      .formula = "y = x",
      .example = "input=[[1.0,2,3]] shape=[-1,3]",
      .inputs = TW_PORTS ({ "input" }),
      .attrs = TW_ATTRS ({ "shape", TW_ATTR_SHAPE, N_ ("Shape"), "null" }),
      .infer = ensure_shape_infer,
      VIEW,
  },
  {
      .name = "Shape",
      .aliases = TW_NAMES ("VariableShape"),
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Shape"),
      .summary = N_ ("Lists a tensor's size along each axis, even those that are only known at run time."),
      .formula = N_ ("y[i] = the size of axis i"),
      .example = "input=[[1.0,2,3],[4,5,6]]",
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_ANY_TYPE,
      .attrs = OUT_TYPE,
      .flags = TW_OP_PRESERVES_DTYPES,
      .infer = shape_infer,
      .compute = shape_compute,
      .explain = tw_explain_nothing,
  },
  {
      .name = "ShapeN",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Shapes"),
      .summary = N_ ("Gives the shapes of several tensors, one output for each."),
      .formula = N_ ("yₖ[i] = the size of axis i of xₖ"),
      .example = "input.0=[[1.0,2,3]] input.1=[4.0,5]",
      .inputs = TW_PORTS ({ "input", .flags = TW_PORT_LIST }),
      .types = TW_ANY_TYPE,
      .attrs = OUT_TYPE,
      .flags = TW_OP_PRESERVES_DTYPES,
      .count_outputs = count_inputs,
      .infer = shape_infer,
      .compute = shape_compute,
      .explain = tw_explain_nothing,
  },
  {
      .name = "Size",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Size"),
      .summary = N_ ("Counts the elements of a tensor."),
      .formula = N_ ("y = the product of all sizes"),
      .example = "input=[[1.0,2,3],[4,5,6]]",
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_ANY_TYPE,
      .attrs = OUT_TYPE,
      .flags = TW_OP_PRESERVES_DTYPES,
      .infer = size_infer,
      .compute = size_compute,
      .explain = tw_explain_nothing,
  },
  {
      .name = "Rank",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Rank"),
      .summary = N_ ("Counts the axes of a tensor: 0 for a scalar, 1 for a vector and 2 for a matrix."),
      .formula = N_ ("y = the number of axes"),
      .example = "input=[[1.0,2,3],[4,5,6]]",
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_ANY_TYPE,
      .flags = TW_OP_PRESERVES_DTYPES,
      .infer = rank_infer,
      .compute = rank_compute,
      .explain = tw_explain_nothing,
  },
  {},
};
