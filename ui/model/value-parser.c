/* Parsing values typed by the user. */
#include "ui/model/value-parser.h"

#include "engine/core/tensor-literal.h"
#include "engine/graph/op.h"

#include <string.h>

#define SEPARATORS " \t\r,"
#define ROW_ENDS ";\n"
#define OPENERS "[("
#define CLOSERS "])"

static json_t *
parse_token (const char *token)
{
  g_autofree char *lower = g_ascii_strdown (token, -1);
  char *end = NULL;
  const double real = g_ascii_strtod (token, &end);
  gint64 integer = 0;

  if (g_ascii_string_to_signed (token, 10, G_MININT64, G_MAXINT64, &integer, NULL))
    return json_integer (integer);
  if (*end == '\0')
    return tw_json_from_real (real);
  if (g_str_equal (lower, "true") || g_str_equal (lower, "false"))
    return json_boolean (lower[0] == 't');
  return g_strv_contains (TW_NAMES ("?", "none", "null"), lower) ? json_null () : tw_json_from_text (token);
}

static void
end_row (json_t *rows, json_t *row)
{
  if (json_array_size (row) > 0)
    json_array_append_new (rows, json_copy (row));
  json_array_clear (row);
}

/* Parses up to a closing bracket or the end, and advances *text to it. Returns NULL for an unclosed nested bracket. */
static json_t *
parse_list (const char **text, int depth)
{
  g_autoptr (json_t) rows = json_array ();
  g_autoptr (json_t) row = json_array ();

  for (*text += strspn (*text, SEPARATORS); strchr (CLOSERS, **text) == NULL; *text += strspn (*text, SEPARATORS))
    {
      const size_t length = strcspn (*text, SEPARATORS ROW_ENDS OPENERS CLOSERS);
      g_autofree char *token = g_strndup (*text, length);
      const char first = **text;

      *text += MAX (length, 1);
      if (length > 0)
        json_array_append_new (row, parse_token (token));
      else if (strchr (OPENERS, first) != NULL)
        {
          if (depth > TW_MAX_RANK || json_array_append_new (row, parse_list (text, depth + 1)) != 0 || **text == '\0')
            return NULL;
          ++*text;
        }
      else if (!json_is_array (json_array_get (row, 0))) /* between bracketed lists, it is only a separator */
        end_row (rows, row);
    }
  if (json_array_size (rows) == 0)
    return g_steal_pointer (&row);
  end_row (rows, row);
  return json_incref (json_array_size (rows) > 1 ? rows : json_array_get (rows, 0));
}

/* Normalizes full-width characters, the minus sign and the Chinese list comma to ASCII. */
static char *
normalize_text (const char *text)
{
  g_autofree char *normal = g_utf8_normalize (text, -1, G_NORMALIZE_NFKC);
  GString *plain = g_string_new (normal);

  g_string_replace (plain, "−", "-", 0);
  g_string_replace (plain, "、", ",", 0);
  g_string_replace (plain, "【", "[", 0);
  g_string_replace (plain, "】", "]", 0);
  return g_string_free (plain, FALSE);
}

json_t *
tw_value_parse (const char *text, GError **error)
{
  const bool is_strict_json = strpbrk (text, "\"{") != NULL;

  if (is_strict_json)
    return tw_json_parse (text, strlen (text), error);

  g_autofree char *plain = normalize_text (text);
  const char *rest = plain;
  g_autoptr (json_t) list = parse_list (&rest, 0);
  if (list == NULL || *rest != '\0')
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The brackets are unbalanced, or are nested more than %d deep."),
               TW_MAX_RANK);
      return NULL;
    }
  return json_incref (json_array_size (list) == 1 ? json_array_get (list, 0) : list);
}

/* Takes ownership of the value. */
static json_t *
wrap_in_list (json_t *value)
{
  return value == NULL || json_is_array (value) ? value : json_pack ("[o]", value);
}

json_t *
tw_value_parse_attr (TwAttrKind kind, const char *text, GError **error)
{
  if (kind == TW_ATTR_STRING || kind == TW_ATTR_CHOICE || kind == TW_ATTR_DTYPE)
    return tw_json_from_text (text);
  if (kind == TW_ATTR_INTS || kind == TW_ATTR_DTYPES)
    return wrap_in_list (tw_value_parse (text, error));
  if (kind != TW_ATTR_SHAPE && kind != TW_ATTR_SHAPES)
    return tw_value_parse (text, error);

  g_autoptr (GString) sizes = g_string_new (text);
  g_string_replace (sizes, "×", " ", 0);
  json_t *value = tw_value_parse (g_strdelimit (sizes->str, "xX*", ' '), error);
  if (kind == TW_ATTR_SHAPE && json_is_null (value) && strchr (text, '?') == NULL)
    return value; /* unknown rank */
  value = wrap_in_list (value);

  const json_t *const first = json_array_get (value, 0);
  return kind == TW_ATTR_SHAPES && json_is_integer (first) ? json_pack ("[o]", value) : value;
}

char *
tw_value_format_attr (TwAttrKind kind, const json_t *value)
{
  TwShape shape;

  if (value == NULL || (kind == TW_ATTR_SHAPE && json_is_null (value)))
    return g_strdup ("");
  if (json_is_string (value) && kind != TW_ATTR_TENSOR)
    return g_strdup (json_string_value (value));
  if (kind == TW_ATTR_SHAPE && tw_json_to_shape (value, &shape))
    return g_strdup (tw_shape_format (&shape).text);

  g_autofree char *json = tw_json_dump (value, 0);
  GString *text = g_string_new (json);
  if (kind == TW_ATTR_DTYPES)
    g_string_replace (text, "\"", "", 0);
  return g_string_free (text, FALSE);
}

TwTensor *
tw_value_parse_tensor (const char *text, TwDType dtype, GError **error)
{
  const bool is_bare_string = dtype == TW_STRING && (text[0] == '\0' || strchr ("[\"{", text[0]) == NULL);
  g_autoptr (json_t) literal = is_bare_string ? tw_json_from_text (text) : tw_value_parse (text, error);

  return literal != NULL ? tw_tensor_from_json (literal, dtype, error) : NULL;
}

static json_t *
create_nested_list (const TwTensor *tensor, int axis, int64_t index)
{
  if (axis == tensor->shape.rank)
    return tw_tensor_element_to_json (tensor, index);

  json_t *list = json_array ();
  for (int64_t i = 0; tensor->size > 0 && i < tensor->shape.dims[axis]; i++)
    json_array_append_new (list, create_nested_list (tensor, axis + 1, index * tensor->shape.dims[axis] + i));
  return list;
}

json_t *
tw_value_create_literal (const TwTensor *tensor, TwDType dtype)
{
  g_autoptr (json_t) lists = create_nested_list (tensor, 0, 0);
  g_autoptr (TwTensor) read_back = tw_tensor_from_json (lists, dtype, NULL);

  return read_back != NULL && tw_tensor_equal (read_back, tensor) ? g_steal_pointer (&lists)
                                                                  : tw_tensor_to_json (tensor);
}
