/* Builds variables and their initializers, and lists a graph's variables. */
#include "engine/graph/variables.h"

#include <math.h>

TwOutput
tw_initialize_filled (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data)
{
  const TwOutput sizes = tw_build_int_vector (builder, "shape", shape->rank, shape->dims);
  const TwOutput value = tw_build_scalar (builder, "value", dtype, data != NULL ? *(const double *) data : 0);

  return tw_build (builder, "Fill", TW_INPUTS (sizes, value));
}

/* Builds op(shape) * scale + offset, for a random op. */
static TwOutput
build_random (TwBuilder *builder, const char *op, TwDType dtype, const TwShape *shape, double scale, double offset)
{
  const TwOutput sizes = tw_build_int_vector (builder, "shape", shape->rank, shape->dims);
  const TwOutput samples = tw_build_with (builder, op, TW_INPUTS (sizes), "dtype=%s seed=%lld", tw_dtype_name (dtype),
                                          (long long) builder->seed);
  const TwOutput scaled =
      tw_build (builder, "Mul", TW_INPUTS (samples, tw_build_scalar (builder, "scale", dtype, scale)));

  return tw_build (builder, "Add", TW_INPUTS (scaled, tw_build_scalar (builder, "offset", dtype, offset)));
}

TwOutput
tw_initialize_normal (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data)
{
  const TwNormal normal = data != NULL ? *(const TwNormal *) data : (TwNormal) { 0, 1 };

  return build_random (builder, "RandomStandardNormal", dtype, shape, normal.stddev, normal.mean);
}

TwOutput
tw_initialize_truncated_normal (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data)
{
  const TwNormal normal = data != NULL ? *(const TwNormal *) data : (TwNormal) { 0, 1 };

  return build_random (builder, "TruncatedNormal", dtype, shape, normal.stddev, normal.mean);
}

TwOutput
tw_initialize_uniform (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data)
{
  const TwUniform range = data != NULL ? *(const TwUniform *) data : (TwUniform) { 0, 1 };

  if (!tw_dtype_in (dtype, TW_INDICES))
    return build_random (builder, "RandomUniform", dtype, shape, range.maximum - range.minimum, range.minimum);

  const TwOutput sizes = tw_build_int_vector (builder, "shape", shape->rank, shape->dims);
  const TwOutput low = tw_build_scalar (builder, "min", dtype, range.minimum);
  const TwOutput high = tw_build_scalar (builder, "max", dtype, range.maximum);
  return tw_build_with (builder, "RandomUniformInt", TW_INPUTS (sizes, low, high), "seed=%lld",
                        (long long) builder->seed);
}

TwOutput
tw_initialize_glorot (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data)
{
  /* The last two axes are fan-in and fan-out. A filter's spatial size multiplies both. */
  double fan_sum =
      shape->rank > 0 ? (double) (tw_shape_dim (shape, -1) + tw_shape_dim (shape, -MIN (shape->rank, 2))) : 2;

  for (int axis = 0; axis < shape->rank - 2; axis++)
    fan_sum *= (double) shape->dims[axis];

  const double limit = sqrt (6 / MAX (fan_sum, 1));
  return build_random (builder, "RandomUniform", dtype, shape, 2 * limit, -limit);
}

TwOutput
tw_initialize_from (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data)
{
  return *(const TwOutput *) data;
}

TwOutput
tw_build_variable (TwBuilder *builder, const TwVariableSpec *spec)
{
  /* As in TensorFlow, a variable and its initializer ignore the current control dependencies. */
  GPtrArray *const controls = g_steal_pointer (&builder->controls);
  json_t *attrs = json_pack ("{ss so sb}", "dtype", tw_dtype_name (spec->dtype), "shape",
                             tw_json_from_shape (&spec->shape), "trainable", spec->trainable);
  const TwOutput variable = tw_build_named (builder, spec->name, "Variable", TW_NO_INPUTS, attrs);

  if (variable.node != NULL)
    {
      g_autofree char *scope = g_strconcat (variable.node->name, "/Initializer/", NULL);
      g_autofree char *assign = g_strconcat (variable.node->name, "/Assign/", NULL);
      char *const previous_scope = tw_builder_enter_scope (builder, scope);
      const char *const device = g_steal_pointer (&builder->device); /* it may have no kernel for the initializer */
      const TwOutput value = spec->initializer (builder, spec->dtype, &spec->shape, spec->data);

      builder->device = device;
      tw_builder_leave_scope (builder, previous_scope);
      tw_build_named (builder, assign, "Assign", TW_INPUTS (variable, value), NULL);
    }
  builder->controls = controls;
  return builder->error == NULL ? variable : TW_NO_OUTPUT;
}

const TwNode *
tw_variable_get_initializer (const TwNode *variable)
{
  g_autofree char *name = g_strconcat (variable->name, "/Assign", NULL);
  const TwNode *const node = tw_graph_find_node (variable->graph, name);

  return node != NULL && tw_node_is (node, "Assign") && node->outputs[0].resource == variable ? node : NULL;
}

TwOutput
tw_build_initialized_value (TwBuilder *builder, const TwNode *variable)
{
  if (builder->error != NULL)
    return TW_NO_OUTPUT;

  const TwNode *const assign = tw_variable_get_initializer (variable);
  if (assign == NULL)
    return tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT, _ ("%s is not a variable with an initializer."),
                            variable->name);

  g_autofree char *scope_name = g_strconcat (variable->name, "/initialized_value", NULL);
  char *const previous_scope = tw_builder_enter_scope (builder, "/");
  g_free (tw_builder_enter_scope (builder, scope_name));

  const TwOutput is_initialized = tw_build (builder, "IsVariableInitialized", TW_INPUTS (tw_node_output (variable, 0)));
  const TwNode *const current_switch =
      tw_build (builder, "Switch", TW_INPUTS (tw_node_output (variable, 0), is_initialized)).node;
  const TwNode *const initial_switch = tw_build (builder, "Switch", TW_INPUTS (assign->inputs[1], is_initialized)).node;
  const TwOutput value =
      tw_build (builder, "Merge", TW_INPUTS (tw_node_output (initial_switch, 0), tw_node_output (current_switch, 1)));

  tw_builder_leave_scope (builder, previous_scope);
  return value;
}

TwOutput
tw_build_global_initializer (TwBuilder *builder)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (builder->graph, false);
  g_autoptr (GPtrArray) assigns = g_ptr_array_new ();
  GPtrArray *const controls = builder->controls;

  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const assign = tw_variable_get_initializer (variables->pdata[i]);

      if (assign != NULL)
        g_ptr_array_add (assigns, (gpointer) assign);
    }
  builder->controls = assigns;
  const TwOutput init = tw_build_named (builder, "init", "NoOp", TW_NO_INPUTS, NULL);
  builder->controls = controls;
  return init;
}

GPtrArray *
tw_graph_list_variables (TwGraph *graph, bool only_trainable)
{
  GPtrArray *variables = g_ptr_array_new ();
  const int count = tw_graph_count_nodes (graph);

  for (int id = 0; id < count; id++)
    {
      const TwNode *const node = tw_graph_get_node (graph, id);

      if (tw_node_is (node, "Variable") && (!only_trainable || tw_attr_bool (node->attrs, "trainable")))
        g_ptr_array_add (variables, (gpointer) node);
    }
  return variables;
}

int64_t
tw_graph_count_parameters (TwGraph *graph)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (graph, true);
  int64_t count = 0;

  for (guint i = 0; i < variables->len; i++)
    {
      const int64_t size = tw_shape_size (&((const TwNode *) variables->pdata[i])->outputs[0].shape);

      if (__builtin_add_overflow (count, MAX (size, 0), &count))
        return INT64_MAX;
    }
  return count;
}
