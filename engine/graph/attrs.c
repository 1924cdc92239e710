/* Attribute validation and getters. */
#include "engine/graph/attrs.h"

#include "engine/core/keyword-arguments.h"
#include "engine/core/string-utils.h"

const TwAttrSpec *
tw_attrs_find (const TwAttrSpec *specs, const char *name)
{
  for (; specs != NULL && specs->name != NULL; specs++)
    if (g_str_equal (specs->name, name))
      return specs;
  return NULL;
}

static bool
is_within_limits (const TwAttrSpec *spec, double value)
{
  return spec->minimum == spec->maximum || (value >= spec->minimum && value <= spec->maximum);
}

static TwAttrKind
get_item_kind (TwAttrKind kind)
{
  switch (kind)
    {
    case TW_ATTR_INTS:
      return TW_ATTR_INT;
    case TW_ATTR_DTYPES:
      return TW_ATTR_DTYPE;
    case TW_ATTR_SHAPES:
      return TW_ATTR_SHAPE;
    default:
      return kind;
    }
}

static bool
is_valid_item (const TwAttrSpec *spec, const json_t *value)
{
  double real = 0;
  TwShape shape;

  switch (get_item_kind (spec->kind))
    {
    case TW_ATTR_INT:
      return json_is_integer (value) && is_within_limits (spec, json_number_value (value));
    case TW_ATTR_FLOAT:
      return tw_json_to_real (value, &real) && is_within_limits (spec, real);
    case TW_ATTR_BOOL:
      return json_is_boolean (value);
    case TW_ATTR_STRING:
      return json_is_string (value);
    case TW_ATTR_CHOICE:
      return json_is_string (value) && g_strv_contains (spec->choices, json_string_value (value));
    case TW_ATTR_DTYPE:
      return tw_dtype_from_name (json_string_value (value)) != TW_DTYPE_UNKNOWN;
    case TW_ATTR_SHAPE:
      return tw_json_to_shape (value, &shape);
    default:
      return true; /* a tensor literal is validated against the node's dtype when it is parsed */
    }
}

static bool
is_valid_value (const TwAttrSpec *spec, const json_t *value)
{
  if (get_item_kind (spec->kind) == spec->kind)
    return is_valid_item (spec, value);
  for (size_t i = 0; i < json_array_size (value); i++)
    if (!is_valid_item (spec, json_array_get (value, i)))
      return false;
  return json_is_array (value);
}

/* Returns a sentence that describes the valid values. */
static char *
describe_expected_value (const TwAttrSpec *spec)
{
  const bool has_limits = spec->minimum != spec->maximum;
  g_autofree char *choices = spec->choices != NULL ? tw_join_names (spec->choices) : NULL;

  switch (spec->kind)
    {
    case TW_ATTR_INT:
      return has_limits ? g_strdup_printf (_ ("Expected an integer from %.0f to %.0f."), spec->minimum, spec->maximum)
                        : g_strdup (_ ("Expected an integer."));
    case TW_ATTR_FLOAT:
      return has_limits ? g_strdup_printf (_ ("Expected a number from %g to %g."), spec->minimum, spec->maximum)
                        : g_strdup (_ ("Expected a number."));
    case TW_ATTR_INTS:
      return has_limits
                 ? g_strdup_printf (_ ("Expected a list of integers from %.0f to %.0f."), spec->minimum, spec->maximum)
                 : g_strdup (_ ("Expected a list of integers."));
    case TW_ATTR_BOOL:
      return g_strdup (_ ("Expected true or false."));
    case TW_ATTR_CHOICE:
      return g_strdup_printf (_ ("Expected one of %s."), choices);
    case TW_ATTR_DTYPE:
      return g_strdup (_ ("Expected a type, such as float32."));
    case TW_ATTR_DTYPES:
      return g_strdup (_ ("Expected a list of types, such as [\"float32\"]."));
    case TW_ATTR_SHAPE:
      return g_strdup (
          _ ("Expected a shape of up to 8 dimensions, such as [-1, 28, 28, 1], where -1 is an unknown size."));
    case TW_ATTR_SHAPES:
      return g_strdup (_ ("Expected a list of shapes, such as [[2, 3]]."));
    case TW_ATTR_TENSOR:
      return g_strdup (_ ("Expected a tensor, such as [1, 2]."));
    default:
      return g_strdup (_ ("Expected a string."));
    }
}

static bool
resolve_attribute (const TwAttrSpec *spec, json_t *value, json_t *resolved, const char *owner, GError **error)
{
  if (value == NULL && spec->default_value != NULL)
    return json_object_set_new (resolved, spec->name, tw_keywords_parse_value (spec->default_value)) == 0;
  if (value == NULL && spec->optional)
    return true;
  if (value != NULL && is_valid_value (spec, value))
    return json_object_set (resolved, spec->name, value) == 0;

  g_autofree char *expected = describe_expected_value (spec);
  if (value == NULL)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s needs the attribute “%s”. %s"), owner, spec->name,
                    expected);

  g_autofree char *text = tw_json_dump (value, 0);
  return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The attribute “%s” of %s cannot be %s. %s"), spec->name, owner,
                  text, expected);
}

json_t *
tw_attrs_resolve (const TwAttrSpec *specs, const json_t *values, const char *owner, GError **error)
{
  g_autoptr (json_t) resolved = json_object ();
  const char *name = NULL;
  json_t *value = NULL;

  json_object_foreach ((json_t *) values, name, value)
    if (tw_attrs_find (specs, name) == NULL)
      {
        tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has no attribute “%s”."), owner, name);
        return NULL;
      }
  for (; specs != NULL && specs->name != NULL; specs++)
    if (!resolve_attribute (specs, json_object_get (values, specs->name), resolved, owner, error))
      return NULL;
  return g_steal_pointer (&resolved);
}

json_t *
tw_attrs_select (const TwAttrSpec *specs, const json_t *values)
{
  json_t *selected = json_object ();

  for (; specs != NULL && specs->name != NULL; specs++)
    if (tw_attr_is_set (values, specs->name))
      json_object_set (selected, specs->name, json_object_get (values, specs->name));
  return selected;
}

bool
tw_attr_is_set (const json_t *attrs, const char *name)
{
  return json_object_get (attrs, name) != NULL;
}

static const json_t *
get_required_value (const json_t *attrs, const char *name)
{
  const json_t *value = json_object_get (attrs, name);

  g_assert (value != NULL);
  return value;
}

int64_t
tw_attr_int (const json_t *attrs, const char *name)
{
  return json_integer_value (get_required_value (attrs, name));
}

double
tw_attr_float (const json_t *attrs, const char *name)
{
  double value = 0;

  tw_json_to_real (get_required_value (attrs, name), &value);
  return value;
}

bool
tw_attr_bool (const json_t *attrs, const char *name)
{
  return json_is_true (get_required_value (attrs, name));
}

const char *
tw_attr_string (const json_t *attrs, const char *name)
{
  return json_string_value (get_required_value (attrs, name));
}

bool
tw_attr_is (const json_t *attrs, const char *name, const char *choice)
{
  return g_str_equal (tw_attr_string (attrs, name), choice);
}

TwDType
tw_attr_dtype (const json_t *attrs, const char *name)
{
  return tw_dtype_from_name (json_string_value (json_object_get (attrs, name)));
}

TwShape
tw_attr_shape (const json_t *attrs, const char *name)
{
  TwShape shape;

  tw_json_to_shape (json_object_get (attrs, name), &shape);
  return shape;
}

int
tw_attr_length (const json_t *attrs, const char *name)
{
  return (int) json_array_size (json_object_get (attrs, name));
}

int64_t
tw_attr_int_at (const json_t *attrs, const char *name, int index)
{
  return json_integer_value (json_array_get (get_required_value (attrs, name), index));
}

TwDType
tw_attr_dtype_at (const json_t *attrs, const char *name, int index)
{
  return tw_dtype_from_name (json_string_value (json_array_get (get_required_value (attrs, name), index)));
}

TwShape
tw_attr_shape_at (const json_t *attrs, const char *name, int index)
{
  TwShape shape;

  tw_json_to_shape (json_array_get (get_required_value (attrs, name), index), &shape);
  return shape;
}
