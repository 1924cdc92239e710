/* Converts one GraphDef node to a document item. */
#include "engine/interop/tensorflow/graphdef-node.h"

#include "engine/core/keyword-arguments.h"
#include "engine/interop/tensorflow/graphdef-values.h"

#include <string.h>

/* Up to this version, a placeholder's empty shape meant any shape. */
constexpr int LAST_PRODUCER_WITHOUT_SCALAR_SHAPES = 21;

/* An attribute that the Tensorwalk op does not declare must be in one of these two lists. */

/* These cannot affect values: they are implied by the inputs, or concern locks, checks, names and libraries. */
static const char ignored_attrs[] =
    " Index N SrcT T TI Ta Taxis Tb Tblock_shape Tcomponents Tcrops Tdim Tidx Tindices Tk Tlabels Tlen Tmultiples"
    " Tnumsegments Tpaddings Tparams Tperm Tshape U allowed_devices component_types container debug_name dtype grad_a"
    " grad_b grad_x grad_y index_type message shape_type shared_name sorted summarize use_cudnn_on_gpu use_locking validate_indices"
    " validate_shape ";

/* With these values, the attributes match the behavior of Tensorwalk's ops. */
static const struct
{
  const char *name;
  const char *value; /* keyword text */
} implied_attrs[] = {
  { "Truncate", "false" },       { "bad_indices_policy", "\"\"" },       { "data_format", "NHWC" },
  { "explicit_paddings", "[]" }, { "incompatible_shape_error", "true" }, { "timeout_ms", "-1" },
};

json_t *
tw_graphdef_read_attrs (const Tf__NodeDef *node, GError **error)
{
  g_autoptr (json_t) attrs = json_object ();

  for (size_t i = 0; i < node->n_attr; i++)
    if (node->attr[i]->key[0] != '_')
      {
        g_autofree char *key = g_utf8_make_valid (node->attr[i]->key, -1);
        json_t *const value = tw_graphdef_read_attr (node->attr[i]->value, error);

        if (value == NULL)
          return NULL;
        json_object_set_new (attrs, key, value); /* the last duplicate key takes precedence */
      }
  return g_steal_pointer (&attrs);
}

static bool
can_ignore (const json_t *attrs, const char *name, const json_t *value)
{
  g_autofree char *word = g_strconcat (" ", name, " ", NULL);

  /* Implied by the inputs, except in an integer matrix multiplication with a wider result type. */
  if (g_str_equal (name, "Tout"))
    return !tw_attr_is_set (attrs, "Ta") || json_equal (json_object_get (attrs, "Ta"), value);
  for (size_t i = 0; i < G_N_ELEMENTS (implied_attrs); i++)
    if (g_str_equal (implied_attrs[i].name, name))
      {
        g_autoptr (json_t) implied_value = tw_keywords_parse_value (implied_attrs[i].value);

        return json_equal (implied_value, value);
      }
  return strstr (ignored_attrs, word) != NULL;
}

static bool
is_unsupported_type (const json_t *value)
{
  return json_is_string (value) && !tw_dtype_in (tw_dtype_from_name (json_string_value (value)), TW_ANY_TYPE);
}

/* Whether value is supported. Its validity is checked when the node is built. */
static bool
is_supported_value (const TwAttrSpec *spec, const json_t *value)
{
  if (spec->kind == TW_ATTR_CHOICE && json_is_string (value))
    return g_strv_contains (spec->choices, json_string_value (value));
  for (size_t i = 0; spec->kind == TW_ATTR_DTYPES && i < json_array_size (value); i++)
    if (is_unsupported_type (json_array_get (value, i)))
      return false;
  return spec->kind != TW_ATTR_DTYPE || !is_unsupported_type (value);
}

/* Returns a type such as "Cast(Truncate=true)" for the first unsupported attribute, or NULL. */
static char *
find_unsupported (const Tf__NodeDef *node, const TwOp *op, const json_t *attrs)
{
  const char *name = NULL;
  json_t *value = NULL;

  json_object_foreach ((json_t *) attrs, name, value)
    {
      const TwAttrSpec *const spec = tw_attrs_find (op->attrs, name);

      if (spec != NULL ? is_supported_value (spec, value) : can_ignore (attrs, name, value))
        continue;

      g_autofree char *text = json_is_string (value) ? g_strdup (json_string_value (value)) : tw_json_dump (value, 0);
      return g_strdup_printf ("%s(%s=%s)", node->op, name, text);
    }
  return NULL;
}

static TwItem *
read_constant (const Tf__NodeDef *node, const char *name, GError **error)
{
  const Tf__Tensor *proto = NULL;
  g_autoptr (GError) local_error = NULL;

  for (size_t i = 0; i < node->n_attr; i++)
    if (g_str_equal (node->attr[i]->key, "value") && node->attr[i]->value != NULL
        && node->attr[i]->value->value_case == TF__ATTR_VALUE__VALUE_TENSOR)
      proto = node->attr[i]->value->tensor;

  g_autoptr (TwTensor) value = proto != NULL ? tw_graphdef_read_tensor (proto, &local_error) : NULL;
  if (local_error != NULL && local_error->code == TW_ERROR_UNIMPLEMENTED)
    {
      g_autofree char *type = g_strdup_printf ("Const(dtype=%s)", local_error->message);

      return tw_item_new (type, name);
    }
  if (local_error != NULL)
    {
      g_propagate_error (error, g_steal_pointer (&local_error));
      return NULL;
    }

  TwItem *item = tw_item_new ("Const", name);
  if (value != NULL)
    tw_item_set_constant (item, value);
  return item;
}

/* An Identity of a resource handle must forward the variable or queue itself, not read it. */
static const TwOp *
select_op (const Tf__NodeDef *node, const json_t *attrs)
{
  const bool passes_handle = g_str_equal (node->op, "Identity")
                             && g_strcmp0 (json_string_value (json_object_get (attrs, "T")), "resource") == 0;

  return tw_op_find (passes_handle ? "RefIdentity" : node->op);
}

static bool
empty_shape_is_unknown (const Tf__NodeDef *node, int producer)
{
  return g_str_equal (node->op, "Variable")
         || (g_str_equal (node->op, "Placeholder") && producer <= LAST_PRODUCER_WITHOUT_SCALAR_SHAPES);
}

TwItem *
tw_graphdef_read_node (const Tf__NodeDef *node, const char *name, const json_t *attrs, int producer, GError **error)
{
  const TwOp *const op = select_op (node, attrs);

  if (op == tw_op_find ("Const"))
    return read_constant (node, name, error);

  g_autofree char *unsupported_type =
      op != NULL ? find_unsupported (node, op, attrs) : g_utf8_make_valid (node->op, -1);
  const bool is_supported = op != NULL && unsupported_type == NULL;
  g_autoptr (json_t) retained_attrs = is_supported ? tw_attrs_select (op->attrs, attrs) : json_deep_copy (attrs);
  TwItem *item = tw_item_new (is_supported ? op->name : unsupported_type, name);

  json_object_update (item->attrs, retained_attrs);
  if (empty_shape_is_unknown (node, producer) && tw_attr_length (attrs, "shape") == 0)
    json_object_del (item->attrs, "shape");
  return item;
}
