/* Public API: variables and their initializers. */
#include "engine/graph/variables.h"
#include "engine/api/scope.h"
#include "engine/core/tensor-literal.h"

/* clang-format off */
#define DTYPE { "dtype", TW_ATTR_DTYPE, .optional = true }
#define NAME { "name", TW_ATTR_STRING, .optional = true }
#define TRAINABLE { "trainable", TW_ATTR_BOOL, .default_value = "true" }
#define SEED { "seed", TW_ATTR_INT, .default_value = "0" }
/* clang-format on */

/* An initializer whose data argument is the parsed keyword object. */
typedef struct
{
  const char *name;
  TwInitializer build;
  const TwAttrSpec *keywords;
} Initializer;

static TwOutput
initialize_filled (TwBuilder *builder, TwDType dtype, const TwShape *shape, double value)
{
  if (dtype == TW_STRING)
    return tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT, _ ("Zeros and ones cannot be strings."));
  return tw_initialize_filled (builder, dtype, shape, &value);
}

static TwOutput
initialize_zeros (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *keywords)
{
  return initialize_filled (builder, dtype, shape, 0);
}

static TwOutput
initialize_ones (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *keywords)
{
  return initialize_filled (builder, dtype, shape, 1);
}

/* A scalar value is broadcast to shape, and a list is reshaped to it. */
static TwOutput
initialize_constant (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *keywords)
{
  g_autoptr (TwTensor) value = tw_tensor_from_json (json_object_get (keywords, "value"), dtype, &builder->error);
  const TwOutput values = tw_build_constant (builder, "value", value);
  const TwOutput sizes = tw_build_int_vector (builder, "shape", shape->rank, shape->dims);

  if (tw_output_get_shape (values).rank == 0)
    return tw_build (builder, "Fill", TW_INPUTS (sizes, values));
  return tw_build (builder, "Reshape", TW_INPUTS (values, sizes));
}

static TwOutput
initialize_normal (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *keywords)
{
  return tw_initialize_normal (builder, dtype, shape,
                               &(TwNormal) { tw_attr_float (keywords, "mean"), tw_attr_float (keywords, "stddev") });
}

static TwOutput
initialize_truncated_normal (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *keywords)
{
  return tw_initialize_truncated_normal (
      builder, dtype, shape, &(TwNormal) { tw_attr_float (keywords, "mean"), tw_attr_float (keywords, "stddev") });
}

static TwOutput
initialize_uniform (TwBuilder *builder, TwDType dtype, const TwShape *shape, const void *keywords)
{
  return tw_initialize_uniform (
      builder, dtype, shape, &(TwUniform) { tw_attr_float (keywords, "minval"), tw_attr_float (keywords, "maxval") });
}

static const TwAttrSpec normal_keywords[] = {
  SEED,
  { "mean", TW_ATTR_FLOAT, .default_value = "0" },
  { "stddev", TW_ATTR_FLOAT, .default_value = "1" },
  {},
};

static const Initializer initializers[] = {
  { "glorot_uniform", tw_initialize_glorot, TW_ATTRS (SEED) },
  { "zeros", initialize_zeros },
  { "ones", initialize_ones },
  { "constant", initialize_constant, TW_ATTRS ({ "value", TW_ATTR_TENSOR }) },
  { "random_normal", initialize_normal, normal_keywords },
  { "truncated_normal", initialize_truncated_normal, normal_keywords },
  { "random_uniform", initialize_uniform,
    TW_ATTRS (SEED, { "minval", TW_ATTR_FLOAT, .default_value = "0" },
              { "maxval", TW_ATTR_FLOAT, .default_value = "1" }) },
};

/* Returns the default, glorot_uniform, if no initializer has this name. */
static const Initializer *
find_initializer (const char *name)
{
  for (size_t i = 0; i < G_N_ELEMENTS (initializers); i++)
    if (g_strcmp0 (name, initializers[i].name) == 0)
      return &initializers[i];
  return &initializers[0];
}

/* Accepts only the keywords in common_specs and those of initializer. */
static json_t *
read_keywords (const char *text, const TwAttrSpec *common_specs, const Initializer *initializer, const char *owner)
{
  g_autoptr (GArray) specs = g_array_new (TRUE, FALSE, sizeof (TwAttrSpec));

  for (const TwAttrSpec *spec = common_specs; spec->name != NULL; spec++)
    g_array_append_vals (specs, spec, 1);
  for (const TwAttrSpec *spec = initializer->keywords; spec != NULL && spec->name != NULL; spec++)
    g_array_append_vals (specs, spec, 1);
  return tw_scope_read_keywords (text, (const TwAttrSpec *) specs->data, owner);
}

static TwDType
get_dtype_keyword (const json_t *keywords)
{
  return tw_attr_is_set (keywords, "dtype") ? tw_attr_dtype (keywords, "dtype") : TW_FLOAT32;
}

static const char *
get_name_keyword (const json_t *keywords, const char *default_name)
{
  const json_t *const name = json_object_get (keywords, "name");

  return json_string_length (name) > 0 ? json_string_value (name) : default_name;
}

static TwOutput
set_unknown_shape_error (const char *name)
{
  return tw_builder_fail (tw_scope_get_builder (), TW_ERROR_INVALID_ARGUMENT,
                          _ ("%s needs a fully known shape, such as [2, 3]."), name);
}

static TwOutput
build_values (const char *kind, TwShape shape, const char *text)
{
  const Initializer *const initializer = find_initializer (kind);
  g_autoptr (json_t) keywords = read_keywords (text, TW_ATTRS (NAME, DTYPE), initializer, kind);

  if (!tw_scope_require_rank (shape, kind))
    return TW_NO_OUTPUT;
  if (!tw_shape_is_known (&shape))
    return set_unknown_shape_error (kind);

  g_autoptr (TwScope) scope = tw_with_name_scope (get_name_keyword (keywords, kind));
  scope->builder.seed = json_integer_value (json_object_get (keywords, "seed"));
  const TwOutput values = initializer->build (&scope->builder, get_dtype_keyword (keywords), &shape, keywords);
  return tw_build_named (&scope->builder, scope->builder.scope, "Identity", TW_INPUTS (values), NULL);
}

TwOutput
tw_zeros (TwShape shape, const char *keywords)
{
  return build_values ("zeros", shape, keywords);
}

TwOutput
tw_ones (TwShape shape, const char *keywords)
{
  return build_values ("ones", shape, keywords);
}

TwOutput
tw_random_normal (TwShape shape, const char *keywords)
{
  return build_values ("random_normal", shape, keywords);
}

TwOutput
tw_truncated_normal (TwShape shape, const char *keywords)
{
  return build_values ("truncated_normal", shape, keywords);
}

TwOutput
tw_random_uniform (TwShape shape, const char *keywords)
{
  return build_values ("random_uniform", shape, keywords);
}

TwOutput
tw_variable (TwOutput initial_value, const char *keywords)
{
  g_autoptr (json_t) parsed = tw_scope_read_keywords (keywords, TW_ATTRS (NAME, TRAINABLE), "Variable");

  if (!tw_scope_require_tensor (initial_value, "Variable"))
    return TW_NO_OUTPUT;
  return tw_build_variable (tw_scope_get_builder (), &(TwVariableSpec) {
                                                         .name = get_name_keyword (parsed, "Variable"),
                                                         .dtype = tw_output_get_dtype (initial_value),
                                                         .shape = tw_output_get_shape (initial_value),
                                                         .trainable = tw_attr_bool (parsed, "trainable"),
                                                         .initializer = tw_initialize_from,
                                                         .data = &initial_value,
                                                     });
}

static TwOutput
reuse_variable (const TwNode *variable, const json_t *keywords)
{
  TwScope *const scope = tw_scope_get_current ();
  const TwValueInfo *const info = &variable->outputs[0];
  const TwShape shape = tw_attr_shape (keywords, "shape");
  const TwDType dtype = tw_attr_is_set (keywords, "dtype") ? get_dtype_keyword (keywords) : info->dtype;

  if (scope->reuse == TW_REUSE_INHERIT)
    return tw_builder_fail (&scope->builder, TW_ERROR_ALREADY_EXISTS,
                            _ ("The variable %s already exists. To share it, open its scope with TW_REUSE_ALWAYS."),
                            variable->name);
  if (dtype != info->dtype || !tw_shape_merge (&shape, &info->shape, NULL))
    return tw_builder_fail (&scope->builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("The variable %s is %s of shape %s, so it cannot be shared as %s of shape %s."),
                            variable->name, tw_dtype_name (info->dtype), tw_shape_format (&info->shape).text,
                            tw_dtype_name (dtype), tw_shape_format (&shape).text);
  return tw_node_output (variable, 0);
}

static TwOutput
create_variable (const char *full_name, const Initializer *initializer, const json_t *keywords)
{
  g_autoptr (TwScope) scope = tw_with_graph (tw_get_default_graph ());
  g_autofree char *exact_name = g_strconcat (full_name, "/", NULL);
  const TwVariableSpec spec = {
    .name = exact_name,
    .dtype = get_dtype_keyword (keywords),
    .shape = tw_attr_shape (keywords, "shape"),
    .trainable = tw_attr_bool (keywords, "trainable"),
    .initializer = initializer->build,
    .data = keywords,
  };

  if (scope->reuse == TW_REUSE_ALWAYS)
    return tw_builder_fail (&scope->builder, TW_ERROR_NOT_FOUND,
                            _ ("There is no variable %s to share. To create it, open its scope with TW_REUSE_AUTO."),
                            full_name);
  scope->builder.seed = json_integer_value (json_object_get (keywords, "seed"));
  return tw_shape_is_known (&spec.shape) ? tw_build_variable (&scope->builder, &spec)
                                         : set_unknown_shape_error (full_name);
}

TwOutput
tw_get_variable (const char *name, const char *keywords)
{
  const char *const prefix = tw_scope_get_current ()->variable_prefix;
  g_autofree char *full_name = g_strconcat (prefix != NULL ? prefix : "", name, NULL);
  const char *choices[G_N_ELEMENTS (initializers) + 1] = {};

  for (size_t i = 0; i < G_N_ELEMENTS (initializers); i++)
    choices[i] = initializers[i].name;

  const TwAttrSpec *const common_specs =
      TW_ATTRS (DTYPE, TRAINABLE, { "shape", TW_ATTR_SHAPE, .optional = true },
                { "initializer", TW_ATTR_CHOICE, .optional = true, .choices = choices });
  g_autoptr (json_t) raw = tw_scope_read_keywords (keywords, NULL, full_name);
  const Initializer *const initializer = find_initializer (json_string_value (json_object_get (raw, "initializer")));
  g_autoptr (json_t) parsed = read_keywords (keywords, common_specs, initializer, full_name);
  const TwNode *const found = tw_graph_find_node (tw_get_default_graph (), full_name);

  if (parsed == NULL)
    return TW_NO_OUTPUT;
  if (found != NULL && tw_node_is (found, "Variable"))
    return reuse_variable (found, parsed);
  return create_variable (full_name, initializer, parsed);
}

TwOutput
tw_initialized_value (TwOutput variable)
{
  if (!tw_scope_require_variable (variable, "initialized_value"))
    return TW_NO_OUTPUT;
  return tw_build_initialized_value (tw_scope_get_builder (), variable.node);
}

TwOutput
tw_variable_initializer (TwOutput variable)
{
  if (!tw_scope_require_variable (variable, "initializer"))
    return TW_NO_OUTPUT;

  const TwNode *const assign = tw_variable_get_initializer (variable.node);
  if (assign == NULL)
    return tw_builder_fail (tw_scope_get_builder (), TW_ERROR_INVALID_ARGUMENT,
                            _ ("%s is not a variable with an initializer."), variable.node->name);
  return tw_node_output (assign, TW_EFFECT);
}

TwOutput
tw_global_variables_initializer (void)
{
  return tw_build_global_initializer (tw_scope_get_builder ());
}

static GArray *
list_variables (bool only_trainable)
{
  g_autoptr (GPtrArray) nodes = tw_graph_list_variables (tw_get_default_graph (), only_trainable);
  GArray *outputs = g_array_new (FALSE, FALSE, sizeof (TwOutput));

  for (guint i = 0; i < nodes->len; i++)
    g_array_append_vals (outputs, &(TwOutput) { nodes->pdata[i], 0 }, 1);
  return outputs;
}

GArray *
tw_global_variables (void)
{
  return list_variables (false);
}

GArray *
tw_trainable_variables (void)
{
  return list_variables (true);
}

TwOutput
tw_assign (TwOutput variable, TwOutput value)
{
  return tw_op ("Assign", TW_INPUTS (variable, value), NULL);
}

TwOutput
tw_assign_add (TwOutput variable, TwOutput value)
{
  return tw_op ("AssignAdd", TW_INPUTS (variable, value), NULL);
}

TwOutput
tw_assign_sub (TwOutput variable, TwOutput value)
{
  return tw_op ("AssignSub", TW_INPUTS (variable, value), NULL);
}
