/* The graph builder: node naming, name scopes and constants. */
#include "engine/graph/builder.h"

#include "engine/core/keyword-arguments.h"
#include "engine/core/tensor-elements.h"

#include <string.h>

void
tw_builder_clear (TwBuilder *builder)
{
  g_clear_error (&builder->error);
  g_clear_pointer (&builder->scope, g_free);
}

bool
tw_builder_finish (TwBuilder *builder, GError **error)
{
  if (builder->error == NULL)
    return true;
  g_propagate_error (error, g_steal_pointer (&builder->error));
  return false;
}

TwOutput
tw_builder_fail (TwBuilder *builder, TwErrorCode code, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  if (builder->error == NULL)
    builder->error = g_error_new_valist (TW_ERROR, (int) code, format, arguments);
  va_end (arguments);
  return TW_NO_OUTPUT;
}

static char *
make_full_name (const TwBuilder *builder, const char *name)
{
  if (g_str_has_suffix (name, "/"))
    return g_strndup (name, strlen (name) - 1);

  g_autofree char *requested_name = g_strconcat (builder->scope != NULL ? builder->scope : "", name, NULL);
  return tw_graph_claim_name (builder->graph, requested_name);
}

char *
tw_builder_enter_scope (TwBuilder *builder, const char *name)
{
  g_autofree char *scope = make_full_name (builder, name);
  char *const previous_scope = builder->scope;

  builder->scope = scope[0] != '\0' ? g_strconcat (scope, "/", NULL) : NULL;
  return previous_scope;
}

void
tw_builder_leave_scope (TwBuilder *builder, char *previous_scope)
{
  g_free (builder->scope);
  builder->scope = previous_scope;
}

static TwOutput
add_node (TwBuilder *builder, const char *name, const char *op, TwNodeSpec spec)
{
  if (builder->error != NULL)
    return TW_NO_OUTPUT;
  spec.op = tw_op_find (op);
  if (spec.op == NULL)
    return tw_builder_fail (builder, TW_ERROR_UNIMPLEMENTED, _ ("Unknown op “%s”."), op);

  g_autofree char *full_name = make_full_name (builder, name != NULL ? name : op);
  spec.name = full_name;
  spec.device = builder->device;
  spec.phase = builder->phase;
  spec.origin = builder->origin;
  if (builder->controls != NULL)
    {
      spec.n_controls = (int) builder->controls->len;
      spec.controls = (const TwNode *const *) builder->controls->pdata;
    }

  const TwNode *node = tw_graph_add (builder->graph, &spec, &builder->error);
  return node != NULL ? tw_node_output (node, node->n_outputs > 0 ? 0 : TW_EFFECT) : TW_NO_OUTPUT;
}

TwOutput
tw_build_named (TwBuilder *builder, const char *name, const char *op, TwInputs inputs, json_t *attrs)
{
  const TwOutput output = add_node (builder, name, op, (TwNodeSpec) { .inputs = inputs, .attrs = attrs });

  json_decref (attrs);
  return output;
}

TwOutput
tw_build (TwBuilder *builder, const char *op, TwInputs inputs)
{
  return tw_build_named (builder, NULL, op, inputs, NULL);
}

TwOutput
tw_build_with (TwBuilder *builder, const char *op, TwInputs inputs, const char *keywords, ...)
{
  va_list arguments;

  if (builder->error != NULL)
    return TW_NO_OUTPUT;
  va_start (arguments, keywords);
  g_autofree char *text = g_strdup_vprintf (keywords, arguments);
  va_end (arguments);
  return tw_build_named (builder, NULL, op, inputs, tw_keywords_parse (text, &builder->error));
}

TwOutput
tw_build_like (TwBuilder *builder, const char *op, TwInputs inputs, const TwNode *source_node)
{
  const TwOp *const op_def = tw_op_find (op);

  return tw_build_named (builder, NULL, op, inputs,
                         tw_attrs_select (op_def != NULL ? op_def->attrs : NULL, source_node->attrs));
}

TwOutput
tw_build_constant (TwBuilder *builder, const char *name, const TwTensor *value)
{
  return add_node (builder, name, "Const", (TwNodeSpec) { .constant = value });
}

TwOutput
tw_build_scalar (TwBuilder *builder, const char *name, TwDType dtype, double value)
{
  g_autoptr (TwTensor) scalar = builder->error == NULL ? tw_tensor_new_scalar (dtype, value, &builder->error) : NULL;

  return tw_build_constant (builder, name, scalar);
}

TwOutput
tw_build_int_vector (TwBuilder *builder, const char *name, int count, const int64_t *values)
{
  g_autoptr (TwTensor) vector =
      builder->error == NULL ? tw_tensor_new (TW_INT32, TW_SHAPE (count), &builder->error) : NULL;

  for (int i = 0; vector != NULL && i < count; i++)
    {
      if (values[i] < INT32_MIN || values[i] > INT32_MAX)
        return tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT, _ ("The size %lld is too large."),
                                (long long) values[i]);
      tw_tensor_set_integer (vector, i, values[i]);
    }
  return tw_build_constant (builder, name, vector);
}
