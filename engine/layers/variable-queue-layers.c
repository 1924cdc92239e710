/* The variable, queue runner and note layers, which complement single ops in a user-built graph. */
#include "engine/core/tensor-literal.h"
#include "engine/layers/families.h"

/* data points to the TwTensor. */
static TwOutput
initialize_with_value (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data)
{
  return tw_build_constant (builder, "value", data);
}

/* data points to the layer's attributes. */
static TwOutput
initialize_random (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *data)
{
  const json_t *const attrs = data;
  const bool is_uniform = tw_attr_is (attrs, "initializer", "uniform");
  const char *const normal = tw_attr_is (attrs, "initializer", "normal") ? "RandomStandardNormal" : "TruncatedNormal";
  const double stddev_or_limit = tw_attr_float (attrs, "spread");
  const TwOutput sizes = tw_build_int_vector (builder, "shape", shape->rank, shape->dims);
  const TwOutput samples = tw_build_with (builder, is_uniform ? "RandomUniform" : normal, TW_INPUTS (sizes), "dtype=%s",
                                          tw_dtype_name (dtype));
  const TwOutput scale = tw_build_scalar (builder, "scale", dtype, is_uniform ? 2 * stddev_or_limit : stddev_or_limit);
  const TwOutput scaled = tw_build (builder, "Mul", TW_INPUTS (samples, scale));

  return is_uniform
             ? tw_build (builder, "Add", TW_INPUTS (scaled, tw_build_scalar (builder, "min", dtype, -stddev_or_limit)))
             : scaled;
}

static TwOutput
expand_from_value (TwLayerContext *layer_context, TwVariableSpec spec)
{
  g_autoptr (TwTensor) value =
      tw_tensor_from_json (json_object_get (layer_context->attrs, "value"), spec.dtype, &layer_context->builder->error);

  if (value == NULL)
    return TW_NO_OUTPUT;
  spec.dtype = value->dtype;
  spec.shape = value->shape;
  spec.initializer = initialize_with_value;
  spec.data = value;
  return tw_build_variable (layer_context->builder, &spec);
}

static TwOutput
variable_expand (TwLayerContext *layer_context)
{
  const json_t *const attrs = layer_context->attrs;
  const double fill = tw_attr_is (attrs, "initializer", "ones");
  const bool is_filled = fill != 0 || tw_attr_is (attrs, "initializer", "zeros");
  const TwVariableSpec spec = {
    .name = layer_context->op_name,
    .dtype = tw_attr_dtype (attrs, "dtype"),
    .shape = tw_attr_shape (attrs, "shape"),
    .trainable = tw_attr_bool (attrs, "trainable"),
    .initializer = is_filled ? tw_initialize_filled : initialize_random,
    .data = is_filled ? (const void *) &fill : attrs,
  };

  if (tw_attr_is (attrs, "initializer", "value"))
    return expand_from_value (layer_context, spec);
  if (!tw_shape_is_known (&spec.shape))
    return tw_builder_fail (
        layer_context->builder, TW_ERROR_INVALID_ARGUMENT,
        _ ("%s needs a fully known shape for its initial value, but its shape is %s. Give it one such as [2, 3]."),
        layer_context->item->name, tw_shape_format (&spec.shape).text);
  if (!tw_dtype_in (spec.dtype, is_filled ? TW_NUMBERS | TW_BOOLS : TW_FLOATS))
    return tw_builder_fail (
        layer_context->builder, TW_ERROR_INVALID_ARGUMENT,
        _ ("%s cannot use the initializer “%s” with the type %s. Make it float32, or give it a value."),
        layer_context->item->name, tw_attr_string (attrs, "initializer"), tw_dtype_name (spec.dtype));
  return tw_build_variable (layer_context->builder, &spec);
}

static TwOutput
queue_runner_expand (TwLayerContext *layer_context)
{
  const GPtrArray *const enqueues = layer_context->builder->controls;

  if (enqueues->len == 0)
    return tw_builder_fail (layer_context->builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("%s has nothing to run. Drag a control edge to it from an Enqueue."),
                            layer_context->item->name);
  for (guint i = 0; i < enqueues->len; i++)
    {
      const TwNode *const node = enqueues->pdata[i];

      if (!tw_node_has_trait (node, TW_TRAIT_ENQUEUE))
        return tw_builder_fail (layer_context->builder, TW_ERROR_INVALID_ARGUMENT,
                                _ ("%s runs only enqueues, but %s is not one. Remove that control edge."),
                                layer_context->item->name,
                                tw_lowering_get_owner (layer_context->lowering, node)->item->name);
    }

  const TwOutput effect = tw_build_named (layer_context->builder, layer_context->op_name, "NoOp", TW_NO_INPUTS, NULL);
  const TwQueueRunnerSpec runner = { effect.node, (int) tw_attr_int (layer_context->attrs, "threads") };
  if (effect.node != NULL)
    g_array_append_val (layer_context->lowering->runners, runner);
  return effect;
}

static TwOutput
note_expand (TwLayerContext *layer_context)
{
  return TW_NO_OUTPUT;
}

const TwLayer tw_layers_variable_queue[] = {
  {
      .name = "variable",
      .stem = "var",
      .title = N_ ("Variable"),
      .summary = N_ ("A value that the session keeps from run to run. Its initializer sets the initial value: one "
                     "that you write, or a shape filled with zeros, ones or random numbers."),
      .section = TW_SECTION_VALUES,
      .attrs = TW_ATTRS (
          { "initializer", TW_ATTR_CHOICE, N_ ("Initializer"), "value",
            .choices = TW_NAMES ("value", "zeros", "ones", "normal", "truncated-normal", "uniform") },
          { "value", TW_ATTR_TENSOR, N_ ("Value"), "0.0" }, { "shape", TW_ATTR_SHAPE, N_ ("Shape"), "[]" },
          /* The standard deviation, or the maximum absolute value for the uniform initializer. */
          { "spread", TW_ATTR_FLOAT, N_ ("Std. Dev. or Limit"), "0.1", .maximum = 1e9 },
          { "dtype", TW_ATTR_DTYPE, N_ ("Type"), "float32" }, { "trainable", TW_ATTR_BOOL, N_ ("Trainable"), "true" }),
      .expand = variable_expand,
  },
  {
      .name = "queue-runner",
      .stem = "runner",
      .title = N_ ("Queue Runner"),
      .summary =
          N_ ("Keeps a queue filled: its threads run the enqueues that have a control edge to it, again and again."),
      .section = TW_SECTION_QUEUES,
      .attrs = TW_ATTRS ({ "threads", TW_ATTR_INT, N_ ("Threads"), "1", .minimum = 1, .maximum = 16 }),
      .has_no_output = true,
      .uses_control_inputs = true,
      .expand = queue_runner_expand,
  },
  {
      .name = "note",
      .stem = "note",
      .title = N_ ("Note"),
      .summary = N_ ("Text on the canvas. It is not part of the graph."),
      .section = TW_SECTION_NONE,
      .attrs = TW_ATTRS ({ "text", TW_ATTR_STRING, N_ ("Text"), "\"\"" }),
      .has_no_output = true,
      .expand = note_expand,
  },
  {},
};
