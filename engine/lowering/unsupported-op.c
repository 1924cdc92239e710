/* Stub nodes for unsupported ops. */
#include "engine/lowering/unsupported-op.h"

#include "engine/lowering/item-type.h"

#include "engine/graph/backprop.h"
#include "engine/graph/explanation.h"

#define OUTPUT_TYPES "output_dtypes"
#define OUTPUT_SHAPES "output_shapes" /* the attribute name in TensorFlow's input pipelines */
constexpr int MAX_OUTPUTS = 64;

static const char *const loop_ops[] = {
  "Enter",          "Exit",  "For", "LoopCond", "NextIteration", "RefEnter", "RefExit", "RefNextIteration",
  "StatelessWhile", "While", NULL,
};

bool
tw_item_is_unsupported (const TwItem *item)
{
  const TwItemType type = tw_item_type_find (item->type);

  return type.layer == NULL && type.op == NULL;
}

void
tw_unsupported_op_set_output_type (TwItem *item, int output, TwDType dtype)
{
  if (output >= MAX_OUTPUTS)
    return;
  if (!json_is_array (json_object_get (item->attrs, OUTPUT_TYPES)))
    json_object_set_new (item->attrs, OUTPUT_TYPES, json_array ());

  json_t *const types = json_object_get (item->attrs, OUTPUT_TYPES);
  while ((int) json_array_size (types) <= output)
    json_array_append_new (types, json_string ("float32"));
  if (tw_dtype_in (dtype, TW_ANY_TYPE))
    json_array_set_new (types, output, json_string (tw_dtype_name (dtype)));
}

static bool
set_unsupported_error (const char *name, const char *type, GError **error)
{
  return tw_fail (error, TW_ERROR_UNIMPLEMENTED,
                  g_strv_contains (loop_ops, type) ? _ ("%s is the %s of a loop, and Tensorwalk does not run loops.")
                                                   : _ ("%s is a %s, which this version of Tensorwalk does not have."),
                  name, type);
}

static int
count_outputs (const TwOpContext *context)
{
  return tw_attr_length (context->attrs, OUTPUT_TYPES);
}

static bool
stub_infer (TwOpContext *context)
{
  for (int i = 0; i < context->n_out; i++)
    {
      const json_t *const shape = json_array_get (json_object_get (context->attrs, OUTPUT_SHAPES), i);

      context->out[i].dtype = tw_attr_dtype_at (context->attrs, OUTPUT_TYPES, i);
      if (shape != NULL)
        tw_json_to_shape (shape, &context->out[i].shape);
    }
  return true;
}

static bool
stub_compute (TwOpContext *context)
{
  return set_unsupported_error (tw_op_context_get_name (context), tw_attr_string (context->attrs, "op"),
                                context->error);
}

static void
stub_gradient (TwBackprop *backprop)
{
  const TwNode *const node = backprop->node;

  set_unsupported_error (node->name, tw_attr_string (node->attrs, "op"), &backprop->builder->error);
  tw_error_set_node (&backprop->builder->error, node->name);
}

static const TwAttrSpec attrs[] = {
  { "op", TW_ATTR_STRING, N_ ("Op") },
  { OUTPUT_TYPES, TW_ATTR_DTYPES, N_ ("Output Types") },
  { OUTPUT_SHAPES, TW_ATTR_SHAPES, N_ ("Output Shapes"), "[]" },
  {},
};

#define STUB_OP_FIELDS                                                                                                 \
  .name = "Missing", .category = TW_CATEGORY_VALUES, .title = N_ ("Missing Op"),                                       \
  .summary = N_ ("This version of Tensorwalk does not have this op. Feed its value to run what comes after it."),      \
  .formula = N_ ("y = the value fed"), .attrs = attrs, .flags = TW_OP_ALLOCATES_OUTPUTS,                               \
  .count_outputs = count_outputs, .infer = stub_infer, .compute = stub_compute, .gradient = stub_gradient,             \
  .explain = tw_explain_nothing

/* These are not registered, so users cannot add them. A stub retains its inputs so that backpropagation through it
 * fails, instead of silently omitting that term. */
static const TwOp stub_without_inputs = { STUB_OP_FIELDS };
static const TwOp stub_with_inputs = { STUB_OP_FIELDS,
                                       .inputs = TW_PORTS ({ "inputs", TW_ANY_TYPE, TW_PORT_LIST | TW_PORT_UNREAD }) };

const TwNode *
tw_unsupported_op_lower (const TwItem *item, TwInputs inputs, TwGraph *graph, GError **error)
{
  set_unsupported_error (item->name, item->type, error);
  if (tw_attr_length (item->attrs, OUTPUT_TYPES) == 0 || g_strv_contains (loop_ops, item->type))
    return NULL;

  g_autoptr (json_t) node_attrs =
      json_pack ("{ss sO sO*}", "op", item->type, OUTPUT_TYPES, json_object_get (item->attrs, OUTPUT_TYPES),
                 OUTPUT_SHAPES, json_object_get (item->attrs, OUTPUT_SHAPES));
  const TwNodeSpec spec = { inputs.count > 0 ? &stub_with_inputs : &stub_without_inputs, item->name, inputs,
                            node_attrs };
  return tw_graph_add (graph, &spec, NULL);
}
