/* Variables and assignment ops. The value is in the session's resource store; the node only identifies it. */
#include "engine/ops/variable.h"

#include "engine/ops/elementwise.h"
#include "engine/resources/resource-store.h"

static bool
variable_infer (TwOpContext *context)
{
  context->out[0].dtype = tw_attr_dtype (context->attrs, "dtype");
  context->out[0].shape = tw_attr_shape (context->attrs, "shape");
  context->out[0].resource = context->node;
  context->out[0].is_ref = true;
  return true;
}

/* An uninitialized variable is not an error here: the consumer may be the Assign that initializes it. */
static bool
variable_compute (TwOpContext *context)
{
  const TwTensor *const value = tw_store_get (context->store, context->node)->value;

  if (value != NULL)
    tw_value_info_set (&context->out[0], value);
  return true;
}

static bool
check_shape (const TwOpContext *context, int handle, const TwShape *shape, int source, TwShape *merged)
{
  return tw_shape_merge (shape, &context->in[source].shape, merged)
         || tw_op_context_fail (context, _ ("%s has the shape %s, so it cannot take the shape %s from %s."),
                                context->in[handle].resource->name, tw_shape_format (shape).text,
                                tw_shape_format (&context->in[source].shape).text,
                                tw_op_context_get_source_name (context, source));
}

bool
tw_infer_variable_update (TwOpContext *context, int handle, int source)
{
  const TwNode *const variable = context->in[handle].resource;

  context->out[0].resource = variable;
  return check_shape (context, handle, &variable->outputs[0].shape, source, &context->out[0].shape);
}

TwTensor *
tw_op_context_get_writable_variable (TwOpContext *context, int handle, int source)
{
  const TwNode *const variable = context->in[handle].resource;
  TwTensor **const value = &tw_store_get (context->store, variable)->value;

  /* The shape is checked again, because the declared shape may be only partially known. */
  if (tw_store_read (context->store, variable, context->error) == NULL
      || !check_shape (context, handle, &(*value)->shape, source, NULL)
      || !tw_tensor_make_writable (value, context->error))
    return NULL;
  return *value;
}

static bool
assign_infer (TwOpContext *context)
{
  return tw_infer_variable_update (context, 0, 1);
}

static bool
assign_compute (TwOpContext *context)
{
  tw_tensor_replace (&tw_store_get (context->store, context->in[0].resource)->value, context->in[1].value);
  tw_value_info_set (&context->out[0], context->in[1].value);
  return true;
}

static void
assign_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_COPY;
  tw_explain_element (explanation, 1, index);
}

/* TwOp.rule is the name of the elementwise op that computes the new value. */
static bool
assign_update_compute (TwOpContext *context)
{
  TwTensor *const value = tw_op_context_get_writable_variable (context, 0, 1);

  if (value == NULL)
    return false;
  tw_elementwise_reduce (tw_op_get_rule (context->node->op, TW_RULE_ASSIGN), context->in[1].value, value,
                         &value->shape);
  tw_value_info_set (&context->out[0], value);
  return true;
}

static void
assign_update_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  explanation->combine = TW_COMBINE_SUM;
  tw_explain_element (explanation, 0, index);
  tw_explain_element (explanation, 1, index)->weight =
      g_str_equal (tw_op_get_rule (context->node->op, TW_RULE_ASSIGN), "Sub") ? -1 : 1;
}

static bool
is_initialized_infer (TwOpContext *context)
{
  context->out[0].dtype = TW_BOOL;
  context->out[0].shape = TW_SHAPE_SCALAR;
  return true;
}

static bool
is_initialized_compute (TwOpContext *context)
{
  tw_tensor_set_integer (context->out[0].value, 0,
                         tw_store_get (context->store, context->in[0].resource)->value != NULL);
  return true;
}

#define ASSIGN_UPDATE(op)                                                                                              \
  .category = TW_CATEGORY_STATE, .inputs = TW_PORTS ({ "ref", .flags = TW_PORT_HANDLE }, { "value" }),                 \
  .types = TW_NUMBERS, .outputs = TW_NAMES ("output_ref"), .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_CHANGES_STATE,     \
  .infer = assign_infer, .compute = assign_update_compute, .explain = assign_update_explain,                           \
  .rule_kind = TW_RULE_ASSIGN, .rule = (op)

const TwOp tw_ops_variable[] = {
  {
      .name = "Variable",
      .aliases = TW_NAMES ("VariableV2", "VarHandleOp"),
      .category = TW_CATEGORY_STATE,
      .title = N_ ("Variable"),
      .summary = N_ ("A value that the session keeps from run to run. It has none until it is initialized."),
      .formula = N_ ("y = the value last assigned"),
      .example = "dtype=float32 shape=[2]",
      .outputs = TW_NAMES ("ref"),
      .attrs = TW_ATTRS ({ "dtype", TW_ATTR_DTYPE, N_ ("Type"), "float32" },
                         { "shape", TW_ATTR_SHAPE, N_ ("Shape"), "null" },
                         { "trainable", TW_ATTR_BOOL, N_ ("Trainable"), "true" }),
      .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_READS_STATE,
      .infer = variable_infer,
      .compute = variable_compute,
      .explain = tw_explain_nothing,
  },
  {
      .name = "Assign",
      .aliases = TW_NAMES ("AssignVariableOp"),
      .category = TW_CATEGORY_STATE,
      .title = N_ ("Assign"),
      .summary = N_ ("Gives a variable a new value."),
      .formula = "ref ← value",
      .example = "ref=[0.3] value=[-1.0]",
      .inputs = TW_PORTS ({ "ref", .flags = TW_PORT_HANDLE }, { "value" }),
      .types = TW_ANY_TYPE,
      .outputs = TW_NAMES ("output_ref"),
      .flags = TW_OP_ALLOCATES_OUTPUTS | TW_OP_CHANGES_STATE,
      .infer = assign_infer,
      .compute = assign_compute,
      .explain = assign_explain,
  },
  {
      .name = "AssignAdd",
      .aliases = TW_NAMES ("AssignAddVariableOp"),
      .title = N_ ("Assign Add"),
      .summary = N_ ("Adds a value to a variable, as when counting steps."),
      .formula = "ref ← ref + value",
      .example = "ref=41 value=1",
      ASSIGN_UPDATE ("Add"),
  },
  {
      .name = "AssignSub",
      .aliases = TW_NAMES ("AssignSubVariableOp"),
      .title = N_ ("Assign Subtract"),
      .summary = N_ ("Subtracts a value from a variable."),
      .formula = "ref ← ref − value",
      .example = "ref=[1.0,2] value=[0.25,-1]",
      ASSIGN_UPDATE ("Sub"),
  },
  {
      .name = "IsVariableInitialized",
      .aliases = TW_NAMES ("VarIsInitializedOp"),
      .category = TW_CATEGORY_STATE,
      .title = N_ ("Is Initialized"),
      .summary = N_ ("Tests whether a variable has been given a value in this session."),
      .formula = N_ ("y = (ref has a value)"),
      .example = "ref=[0.3]",
      .inputs = TW_PORTS ({ "ref", .flags = TW_PORT_HANDLE }),
      .types = TW_ANY_TYPE,
      .outputs = TW_NAMES ("is_initialized"),
      .flags = TW_OP_PRESERVES_DTYPES | TW_OP_READS_STATE,
      .infer = is_initialized_infer,
      .compute = is_initialized_compute,
      .gradient = tw_stop_gradient,
      .explain = tw_explain_nothing,
  },
  {},
};
