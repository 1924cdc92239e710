/* An op's example as a small graph. */
#include "engine/graph/op-example.h"

#include "engine/core/keyword-arguments.h"
#include "engine/core/tensor-elements.h"
#include "engine/core/tensor-literal.h"

typedef struct
{
  TwBuilder *builder;
  TwDType float_type;
  TwOutput queue;
} Example;

static TwOutput build_op (Example *example, const TwOp *op);

static TwOutput
build_value (Example *example, const char *name, const json_t *literal)
{
  TwBuilder *const builder = example->builder;
  g_autoptr (TwTensor) value = tw_tensor_from_json (literal, TW_DTYPE_UNKNOWN, NULL);

  g_assert (value != NULL);
  g_autoptr (TwTensor) typed =
      tw_tensor_cast (value, value->dtype == TW_FLOAT32 ? example->float_type : value->dtype, NULL);
  return tw_build_constant (builder, name, typed);
}

static TwOutput
build_variable (Example *example, const char *name, const json_t *literal, GPtrArray *control_inputs)
{
  TwBuilder *const builder = example->builder;
  const TwOutput value = build_value (example, "initial_value", literal);

  if (value.node == NULL)
    return TW_NO_OUTPUT;

  const TwValueInfo *const info = tw_output_get_info (value);
  const TwOutput variable = tw_build_named (
      builder, name, "Variable", TW_NO_INPUTS,
      json_pack ("{ss so}", "dtype", tw_dtype_name (info->dtype), "shape", tw_json_from_shape (&info->shape)));
  g_ptr_array_add (control_inputs, (gpointer) tw_build (builder, "Assign", TW_INPUTS (variable, value)).node);
  return variable;
}

static TwOutput
build_input (Example *example, const TwPort *port, const json_t *literal, GPtrArray *control_inputs)
{
  if (!(port->flags & TW_PORT_HANDLE))
    return build_value (example, port->name, literal);
  if (port->types != TW_TYPE_SET (TW_RESOURCE))
    return build_variable (example, port->name, literal, control_inputs);
  if (example->queue.node == NULL)
    example->queue = build_op (example, tw_op_find (json_string_value (literal)));
  return example->queue;
}

/* Builds the inputs that keywords specifies, and removes those entries from keywords. */
static GArray *
build_inputs (Example *example, const TwOp *op, json_t *keywords, GPtrArray *control_inputs)
{
  GArray *inputs = g_array_new (FALSE, FALSE, sizeof (TwOutput));

  for (const TwPort *port = op->inputs; port != NULL && port->name != NULL; port++)
    for (int item = 0;; item++)
      {
        g_autofree char *key =
            port->flags & TW_PORT_LIST ? g_strdup_printf ("%s.%d", port->name, item) : g_strdup (port->name);

        if (!tw_attr_is_set (keywords, key))
          break;

        const TwOutput input = build_input (example, port, json_object_get (keywords, key), control_inputs);
        g_array_append_val (inputs, input);
        json_object_del (keywords, key);
      }
  return inputs;
}

static TwOutput
build_op (Example *example, const TwOp *op)
{
  TwBuilder *const builder = example->builder;
  g_autoptr (GError) error = NULL;
  json_t *keywords = tw_keywords_parse (op->example, &error);

  g_assert_no_error (error);
  g_autoptr (GPtrArray) control_inputs = g_ptr_array_new ();
  g_autoptr (GArray) inputs = build_inputs (example, op, keywords, control_inputs);
  if (tw_attr_is_set (keywords, "after"))
    g_ptr_array_add (control_inputs,
                     (gpointer) build_op (example, tw_op_find (tw_attr_string (keywords, "after"))).node);
  json_object_del (keywords, "after");

  builder->controls = control_inputs;
  const TwOutput output =
      tw_build_named (builder, NULL, op->name, (TwInputs) { (int) inputs->len, (TwOutput *) inputs->data }, keywords);
  builder->controls = NULL;
  return output;
}

const TwNode *
tw_build_example (TwBuilder *builder, const TwOp *op, TwDType float_type)
{
  return build_op (&(Example) { builder, float_type }, op).node;
}
