/* The parser for keyword text (name=value pairs). */
#include "engine/core/keyword-arguments.h"

#include <string.h>

#define SEPARATORS " ,\n"

static size_t
get_token_length (const char *text)
{
  return strspn (text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.");
}

static json_t *
parse_json (const char **text)
{
  json_error_t parse_status;
  json_t *json = json_loads (*text, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &parse_status);

  if (json != NULL)
    *text += parse_status.position;
  return json;
}

static json_t *
parse_tensor (const char **text, json_t *dtype)
{
  g_autoptr (json_t) tensor = json_pack ("{sO}", "dtype", dtype);

  if (**text == '[' && json_object_set_new (tensor, "shape", parse_json (text)) != 0)
    return NULL;
  if (**text != ':')
    return NULL;
  (*text)++;
  return json_object_set_new (tensor, "values", parse_json (text)) == 0 ? g_steal_pointer (&tensor) : NULL;
}

static json_t *
parse_value (const char **text)
{
  json_t *json = parse_json (text);
  const size_t length = get_token_length (*text);

  if (json != NULL || length == 0)
    return json;

  g_autoptr (json_t) token = json_stringn (*text, length);
  *text += length;
  return **text == '[' || **text == ':' ? parse_tensor (text, token) : g_steal_pointer (&token);
}

json_t *
tw_keywords_parse (const char *text, GError **error)
{
  g_autoptr (json_t) keywords = json_object ();

  for (text += strspn (text, SEPARATORS); *text != '\0'; text += strspn (text, SEPARATORS))
    {
      const char *const name = text;
      const size_t length = get_token_length (name);

      text += length + 1;
      if (length == 0 || name[length] != '=' || json_object_setn_new (keywords, name, length, parse_value (&text)) != 0)
        {
          tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Expected name=value, such as padding=SAME, at “%s”."), name);
          return NULL;
        }
    }
  return g_steal_pointer (&keywords);
}

json_t *
tw_keywords_parse_value (const char *text)
{
  g_autoptr (json_t) value = parse_value (&text);

  return *text == '\0' ? g_steal_pointer (&value) : NULL;
}
