/* Jansson helpers: GError reporting, short number formatting, and shapes. */
#include "engine/core/json.h"

#include "engine/core/memory.h"
#include "engine/core/shape-limits.h"

#include <math.h>

/* Approximate bytes that Jansson allocates per value or key, and additionally per array and per object. */
constexpr int VALUE_BYTES = 48;
constexpr int ARRAY_BYTES = 96;
constexpr int OBJECT_BYTES = 192;

/* Checks nesting depth and estimated memory before parsing. Jansson enforces neither limit, and allocates 80 times
 * the length of “{},”. */
static bool
check_limits (const char *text, size_t length, GError **error)
{
  size_t bytes = length;
  int64_t depth = 0;
  bool is_quoted = false;

  for (size_t i = 0; i < length && depth <= TW_MAX_NESTING; i++)
    if (text[i] == '"')
      is_quoted = !is_quoted;
    else if (is_quoted)
      i += text[i] == '\\';
    else if (text[i] == ',' || text[i] == ':')
      bytes += VALUE_BYTES;
    else if (text[i] == ']' || text[i] == '}')
      depth--;
    else if (text[i] == '[' || text[i] == '{')
      {
        bytes += text[i] == '[' ? ARRAY_BYTES : OBJECT_BYTES;
        depth++;
      }
  if (depth > TW_MAX_NESTING)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The JSON is nested deeper than the limit of %d levels."),
                    TW_MAX_NESTING);
  return tw_memory_check_available (bytes, error);
}

json_t *
tw_json_parse (const char *text, size_t length, GError **error)
{
  json_error_t parse_error;

  if (!check_limits (text, length, error))
    return NULL;

  json_t *json = json_loadb (text != NULL ? text : "", length, JSON_DECODE_ANY, &parse_error);
  if (json == NULL)
    {
      g_autofree char *reason = g_utf8_make_valid (parse_error.text, -1);

      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The JSON is not valid at line %d, column %d: %s."),
               parse_error.line, parse_error.column, reason);
    }
  return json;
}

static int
append_text (const char *text, size_t length, void *string)
{
  g_string_append_len (string, text, (gssize) length);
  return 0;
}

static char *
dump_to_string (const json_t *json, size_t flags)
{
  GString *text = g_string_new (NULL);

  json_dump_callback (json, append_text, text, flags | JSON_ENCODE_ANY);
  return g_string_free (text, FALSE);
}

char *
tw_json_dump (const json_t *json, size_t jansson_flags)
{
  /* Jansson uses one precision per document. 15 digits reproduce user-entered decimals; some doubles need 17. */
  g_autofree char *short_text = dump_to_string (json, jansson_flags | JSON_REAL_PRECISION (15));
  g_autoptr (json_t) read_back = json_loads (short_text, JSON_DECODE_ANY, NULL);

  return json_equal (json, read_back) ? g_steal_pointer (&short_text) : dump_to_string (json, jansson_flags);
}

json_t *
tw_json_from_text (const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);

  return json_string (valid);
}

json_t *
tw_json_from_real (double value)
{
  if (isfinite (value))
    return json_real (value);
  if (isnan (value))
    return json_string ("NaN");
  return json_string (value > 0 ? "Infinity" : "-Infinity");
}

bool
tw_json_to_real (const json_t *json, double *value)
{
  const char *const text = json_string_value (json);

  if (json_is_number (json))
    *value = json_number_value (json);
  else if (g_strcmp0 (text, "NaN") == 0)
    *value = NAN;
  else if (g_strcmp0 (text, "Infinity") == 0)
    *value = INFINITY;
  else if (g_strcmp0 (text, "-Infinity") == 0)
    *value = -INFINITY;
  else
    return false;
  return true;
}

json_t *
tw_json_from_shape (const TwShape *shape)
{
  json_t *sizes = shape->rank == TW_UNKNOWN ? json_null () : json_array ();

  for (int axis = 0; axis < shape->rank; axis++)
    json_array_append_new (sizes, json_integer (shape->dims[axis]));
  return sizes;
}

bool
tw_json_to_shape (const json_t *json, TwShape *shape)
{
  *shape = TW_SHAPE_UNKNOWN;
  if (!json_is_array (json) || json_array_size (json) > TW_MAX_RANK)
    return json_is_null (json);

  shape->rank = (int) json_array_size (json);
  for (int axis = 0; axis < shape->rank; axis++)
    {
      const json_t *size = json_array_get (json, axis);

      shape->dims[axis] = json_is_null (size) ? TW_UNKNOWN : json_integer_value (size);
      if (shape->dims[axis] < TW_UNKNOWN || !(json_is_null (size) || json_is_integer (size)))
        return false;
    }
  return tw_shape_is_within_limit (shape);
}
