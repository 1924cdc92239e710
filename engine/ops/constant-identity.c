/* Constants, placeholders, and ops that forward their input unchanged. */
#include "engine/core/tensor-elements.h"
#include "engine/core/tensor-literal.h"
#include "engine/ops/families.h"

#include <math.h>

/* The literal is parsed once, when the node is built, and cached as the value of the node's output. */
static bool
constant_infer (TwOpContext *context)
{
  const TwTensor *const cached_value = context->node->outputs[0].value;
  const json_t *const literal = json_object_get (context->attrs, "value");

  if (cached_value == NULL && literal == NULL)
    return tw_op_context_fail (context, _ ("%s needs a value, such as [1, 2]."), tw_op_context_get_name (context));

  g_autoptr (TwTensor) value =
      cached_value != NULL ? tw_tensor_ref (cached_value)
                           : tw_tensor_from_json (literal, tw_attr_dtype (context->attrs, "dtype"), context->error);
  if (value != NULL)
    tw_value_info_set (&context->out[0], value);
  return value != NULL;
}

static bool
no_op_compute (TwOpContext *context)
{
  return true;
}

static bool
placeholder_infer (TwOpContext *context)
{
  context->out[0].dtype = tw_attr_dtype (context->attrs, "dtype");
  context->out[0].shape = tw_attr_shape (context->attrs, "shape");
  return true;
}

/* A placeholder that is fed is pruned from the plan, so reaching this is an error. */
static bool
placeholder_compute (TwOpContext *context)
{
  return tw_op_context_fail (context, _ ("The placeholder %s needs a value in every run. Feed it %s of shape %s."),
                             tw_op_context_get_name (context), tw_dtype_name (context->out[0].dtype),
                             tw_shape_format (&context->out[0].shape).text);
}

static bool
with_default_infer (TwOpContext *context)
{
  context->out[0].shape = tw_attr_shape (context->attrs, "shape");
  return tw_shape_merge (&context->out[0].shape, &context->in[0].shape, NULL)
         || tw_op_context_fail (context, _ ("%s has the shape %s, but its default from %s has the shape %s."),
                                tw_op_context_get_name (context), tw_shape_format (&context->out[0].shape).text,
                                tw_op_context_get_source_name (context, 0),
                                tw_shape_format (&context->in[0].shape).text);
}

static bool
identity_compute (TwOpContext *context)
{
  tw_value_info_set (&context->out[0], context->in[0].value);
  return true;
}

static int
identity_n_count_outputs (const TwOpContext *context)
{
  return context->n_in;
}

static bool
identity_n_infer (TwOpContext *context)
{
  for (int i = 0; i < context->n_in; i++)
    {
      context->out[i].dtype = context->in[i].dtype;
      context->out[i].shape = context->in[i].shape;
    }
  return true;
}

static bool
identity_n_compute (TwOpContext *context)
{
  for (int i = 0; i < context->n_in; i++)
    tw_value_info_set (&context->out[i], context->in[i].value);
  return true;
}

static void
identity_n_gradient (TwBackprop *backprop)
{
  for (int i = 0; i < backprop->node->n_inputs; i++)
    if (tw_backprop_needs_gradient (backprop, i))
      tw_backprop_accumulate (backprop, i, tw_backprop_get_output_gradient (backprop, i));
}

static void
identity_n_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_COPY;
  tw_explain_element (explanation, output, index);
}

static bool
ref_identity_infer (TwOpContext *context)
{
  context->out[0].resource = context->in[0].resource;
  context->out[0].is_ref = context->in[0].is_ref;
  return tw_infer_same_shape (context);
}

/* A queue has no value, and a variable may have none yet. */
static bool
ref_identity_compute (TwOpContext *context)
{
  tw_tensor_replace (&context->out[0].value, context->in[0].value);
  return true;
}

static bool
check_numerics_compute (TwOpContext *context)
{
  const char *const message = tw_attr_string (context->attrs, "message");

  for (int64_t i = 0; i < context->in[0].value->size; i++)
    if (!isfinite (tw_tensor_get_real (context->in[0].value, i)))
      {
        tw_op_context_fail (context, _ ("%s contains an infinity or NaN."), tw_op_context_get_source_name (context, 0));
        if (message[0] != '\0')
          g_prefix_error (context->error, "%s: ", message);
        return false;
      }
  return identity_compute (context);
}

static bool
assert_infer (TwOpContext *context)
{
  TwShape scalar;

  return tw_op_context_require_rank (context, 0, 0, &scalar);
}

static bool
assert_compute (TwOpContext *context)
{
  if (tw_tensor_get_integer (context->in[0].value, 0) != 0)
    return true;

  g_autoptr (GString) data = g_string_new (NULL);
  for (int i = 1; i < context->n_in; i++)
    {
      g_autofree char *text = tw_tensor_to_string (context->in[i].value);

      g_string_append_printf (data, "%s%s", i > 1 ? " " : "", text);
    }
  return tw_op_context_fail (context, _ ("The condition of %s is false: %s"), tw_op_context_get_name (context),
                             data->str);
}

static bool
ones_compute (TwOpContext *context)
{
  for (int64_t i = 0; i < context->out[0].value->size; i++)
    tw_tensor_set_integer (context->out[0].value, i, 1);
  return true;
}

const TwOp tw_ops_constant_identity[] = {
  {
      .name = "Const",
      .category = TW_CATEGORY_VALUES,
      .title = N_ ("Constant"),
      .summary = N_ ("A value that is written into the graph and never changes."),
      .formula = "y = value",
      .example = "value=[1.0,2.0]",
      .attrs = TW_ATTRS ({ "value", TW_ATTR_TENSOR, N_ ("Value"), .optional = true },
                         { "dtype", TW_ATTR_DTYPE, N_ ("Type"), .optional = true, .unset_label = N_ ("As written") }),
      .flags = TW_OP_ALLOCATES_OUTPUTS,
      .infer = constant_infer,
      .compute = no_op_compute,
      .explain = tw_explain_nothing,
  },
  {
      .name = "Placeholder",
      .aliases = TW_NAMES ("PlaceholderV2"),
      .traits = TW_TRAIT_PLACEHOLDER,
      .category = TW_CATEGORY_VALUES,
      .title = N_ ("Placeholder"),
      .summary = N_ ("An input of the graph: each run must feed it a value, which is not kept afterward."),
      .formula = N_ ("y = the value fed"),
      .example = "dtype=float32 shape=[2]",
      .attrs = TW_ATTRS ({ "dtype", TW_ATTR_DTYPE, N_ ("Type"), "float32" },
                         { "shape", TW_ATTR_SHAPE, N_ ("Shape"), "null" }),
      .flags = TW_OP_ALLOCATES_OUTPUTS,
      .infer = placeholder_infer,
      .compute = placeholder_compute,
      .explain = tw_explain_nothing,
  },
  {
      .name = "PlaceholderWithDefault",
      .traits = TW_TRAIT_PLACEHOLDER | TW_TRAIT_PASS_THROUGH,
      .category = TW_CATEGORY_VALUES,
      .title = N_ ("Placeholder with Default"),
      .summary = N_ ("A placeholder that takes its input's value in the runs that feed it nothing."),
      .formula = N_ ("y = the value fed, or else x"),
      .example = "input=1.0 shape=[]",
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_ANY_TYPE,
      .attrs = TW_ATTRS ({ "shape", TW_ATTR_SHAPE, N_ ("Shape"), "null" }),
      .flags = TW_OP_ALLOCATES_OUTPUTS,
      .infer = with_default_infer,
      .compute = identity_compute,
      .gradient = tw_identity_gradient,
      .explain = tw_explain_same_element,
  },
  {
      .name = "ZerosLike",
      .category = TW_CATEGORY_VALUES,
      .title = N_ ("Zeros Like"),
      .summary = N_ ("Zeros, with the type and shape of another tensor."),
      .formula = "y = 0",
      .example = "x=[[1.0,2],[3,4]]",
      .inputs = TW_PORTS ({ "x" }),
      .types = TW_ANY_TYPE,
      .outputs = TW_NAMES ("y"),
      .flags = TW_OP_PRESERVES_DTYPES,
      .infer = tw_infer_same_shape,
      .compute = no_op_compute,
      .gradient = tw_stop_gradient,
      .explain = tw_explain_nothing,
  },
  {
      .name = "OnesLike",
      .category = TW_CATEGORY_VALUES,
      .title = N_ ("Ones Like"),
      .summary = N_ ("Ones, with the type and shape of another tensor. Backpropagation starts from these."),
      .formula = "y = 1",
      .example = "x=[[1.0,2],[3,4]]",
      .inputs = TW_PORTS ({ "x" }),
      .types = TW_NUMBERS | TW_BOOLS,
      .outputs = TW_NAMES ("y"),
      .flags = TW_OP_PRESERVES_DTYPES,
      .infer = tw_infer_same_shape,
      .compute = ones_compute,
      .gradient = tw_stop_gradient,
      .explain = tw_explain_nothing,
  },
  {
      .name = "Identity",
      .aliases = TW_NAMES ("ReadVariableOp", "Snapshot"),
      .traits = TW_TRAIT_IDENTITY | TW_TRAIT_PASS_THROUGH | TW_TRAIT_RESHAPE | TW_TRAIT_LAYOUT_ONLY | TW_TRAIT_LINEAR
                | TW_TRAIT_PRESERVES_CHANNELS | TW_TRAIT_PRESERVES_SCALE,
      .category = TW_CATEGORY_FLOW,
      .title = N_ ("Identity"),
      .summary = N_ ("Passes a value on unchanged. After a variable, it keeps the value that it had at that moment."),
      .formula = "y = x",
      .example = "input=[1.0,2.0]",
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_ANY_TYPE,
      .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_FOLDS_SHAPES,
      .infer = tw_infer_same_shape,
      .compute = identity_compute,
      .gradient = tw_identity_gradient,
      .explain = tw_explain_same_element,
  },
  {
      .name = "IdentityN",
      .category = TW_CATEGORY_FLOW,
      .title = N_ ("IdentityN"),
      .summary = N_ ("Passes several values on unchanged, one output for each."),
      .formula = "yₖ = xₖ",
      .example = "input.0=[1.0,2.0] input.1=[[3.0]]",
      .inputs = TW_PORTS ({ "input", TW_ANY_TYPE, TW_PORT_LIST }),
      .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_PRESERVES_DTYPES,
      .count_outputs = identity_n_count_outputs,
      .infer = identity_n_infer,
      .compute = identity_n_compute,
      .gradient = identity_n_gradient,
      .explain = identity_n_explain,
  },
  {
      .name = "RefIdentity",
      .traits = TW_TRAIT_IDENTITY | TW_TRAIT_PASS_THROUGH,
      .category = TW_CATEGORY_FLOW,
      .title = N_ ("Reference"),
      .summary = N_ ("Passes on a variable or a queue itself without reading it, so that later nodes can change it."),
      .formula = "y is x",
      .example = "input=[1.0,2.0]",
      .inputs = TW_PORTS ({ "input", .flags = TW_PORT_UNREAD }),
      .types = TW_ANY_TYPE,
      .flags = TW_OP_ALLOCATES_OUTPUTS,
      .infer = ref_identity_infer,
      .compute = ref_identity_compute,
      .gradient = tw_identity_gradient,
      .explain = tw_explain_same_element,
  },
  {
      .name = "CheckNumerics",
      .traits = TW_TRAIT_PASS_THROUGH | TW_TRAIT_LINEAR,
      .category = TW_CATEGORY_FLOW,
      .title = N_ ("Check Numerics"),
      .summary = N_ ("Passes a value on unchanged, and stops the run if it contains an infinity or NaN."),
      .formula = "y = x",
      .example = "tensor=[1.0,2.0]",
      .inputs = TW_PORTS ({ "tensor" }),
      .types = TW_FLOATS,
      .attrs = TW_ATTRS ({ "message", TW_ATTR_STRING, N_ ("Message"), "\"\"" }),
      .flags = TW_OP_ALLOCATES_OUTPUTS,
      .infer = tw_infer_same_shape,
      .compute = check_numerics_compute,
      .gradient = tw_identity_gradient,
      .explain = tw_explain_same_element,
  },
  {
      .name = "Assert",
      .category = TW_CATEGORY_FLOW,
      .title = N_ ("Assert"),
      .summary = N_ ("Stops the run if a condition is false, and shows its other inputs in the message."),
      .formula = N_ ("stop unless condition"),
      .example = "condition=true data.0=[1,2]",
      .inputs = TW_PORTS ({ "condition", TW_BOOLS }, { "data", TW_ANY_TYPE, TW_PORT_LIST }),
      .outputs = TW_NO_OUTPUTS,
      .flags = TW_OP_PRESERVES_DTYPES,
      .infer = assert_infer,
      .compute = assert_compute,
      .explain = tw_explain_nothing,
  },
  {
      .name = "StopGradient",
      .aliases = TW_NAMES ("PreventGradient"),
      .traits = TW_TRAIT_PASS_THROUGH,
      .category = TW_CATEGORY_FLOW,
      .title = N_ ("Stop Gradient"),
      .summary = N_ ("Passes a value on unchanged, and lets no gradient come back."),
      .formula = "y = x",
      .example = "input=[1.0,2.0]",
      .inputs = TW_PORTS ({ "input" }),
      .types = TW_ANY_TYPE,
      .flags = TW_OP_ALLOCATES_OUTPUTS,
      .infer = tw_infer_same_shape,
      .compute = identity_compute,
      .gradient = tw_stop_gradient,
      .explain = tw_explain_same_element,
  },
  {
      .name = "NoOp",
      .category = TW_CATEGORY_FLOW,
      .title = N_ ("No Operation"),
      .summary = N_ ("Does nothing itself. Running it runs every node that has a control edge to it."),
      .formula = "—",
      .example = "",
      .outputs = TW_NO_OUTPUTS,
      .compute = no_op_compute,
      .explain = tw_explain_nothing,
  },
  {},
};
