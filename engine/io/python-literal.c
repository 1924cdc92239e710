/* Rewrites a Python literal as JSON text, token by token, and leaves the grammar to the JSON parser. */
#include "engine/io/python-literal.h"

#include <string.h>

#define WHITESPACE " \t\r\n"

/* escape points after the backslash. Returns the position after the escape sequence. */
static const char *
append_escape (GString *json, const char *escape)
{
  if (*escape == 'U' && strspn (escape + 1, "0123456789abcdefABCDEF") >= 8)
    {
      g_autofree char *digits = g_strndup (escape + 1, 8);
      const gunichar character = (gunichar) g_ascii_strtoull (digits, NULL, 16);

      g_string_append_unichar (json, character > 0xFFFF && g_unichar_validate (character) ? character : 0xFFFD);
      return escape + 9;
    }
  if (*escape == 'x')
    g_string_append (json, "\\u00");
  else if (*escape == '\'')
    g_string_append_c (json, '\'');
  else
    g_string_append_c (g_string_append_c (json, '\\'), *escape);
  return escape + 1;
}

/* text points at the opening quote. Returns the position after the closing quote, or the end of the text. */
static const char *
append_string (GString *json, const char *text)
{
  const char quote = *text++;

  g_string_append_c (json, '"');
  while (*text != quote && *text != '\0')
    if (*text == '\\' && text[1] != '\0')
      text = append_escape (json, text + 1);
    else
      {
        if (*text == '"')
          g_string_append_c (json, '\\');
        g_string_append_c (json, *text++);
      }
  if (*text == '\0')
    return text;
  g_string_append_c (json, '"');
  return text + 1;
}

static char
peek_next_token (const char *text)
{
  return text[strspn (text, WHITESPACE)];
}

/* Returns the position after the token at text. */
static const char *
append_token (GString *json, const char *text)
{
  const size_t digit_count = strspn (text, "0123456789");

  if (*text == '\'' || *text == '"')
    return append_string (json, text);
  if (*text == 'u' && (text[1] == '\'' || text[1] == '"'))
    return append_string (json, text + 1);
  if (digit_count > 0)
    {
      const char *const quote = peek_next_token (text + digit_count) == ':' ? "\"" : "";

      g_string_append (json, quote);
      g_string_append_len (json, text, (gssize) digit_count);
      g_string_append (json, quote);
      return text + digit_count;
    }

  const bool is_trailing_comma = *text == ',' && strchr ("]})", peek_next_token (text + 1)) != NULL;
  if (*text == '(' || *text == ')')
    g_string_append_c (json, *text == '(' ? '[' : ']');
  else
    g_string_append_c (json, is_trailing_comma ? ' ' : *text);
  return text + 1;
}

json_t *
tw_python_literal_parse (const char *text, GError **error)
{
  g_autoptr (GString) json = g_string_new (NULL);

  while (*text != '\0')
    text = append_token (json, text);
  return tw_json_parse (json->str, json->len, error);
}
