/* Lookup and syntax highlighting of reference kernel source. */
#include "ui/debugger/source-snippets.h"

enum
{
  TOKEN_COMMENT = 1,
  TOKEN_KEYWORD,
  TOKEN_TYPE,
  TOKEN_LITERAL,
  TOKEN_OTHER,
};

/* One capture group for each token kind above. */
#define TOKEN_PATTERN                                                                                                             \
  "(/\\*.*?\\*/)"                                                                                                                 \
  "|\\b(break|case|const|continue|default|do|else|for|global|if|inline|kernel|local|return|sizeof|static|struct|switch|while)\\b" \
  "|\\b(bool|char|double|float|int|u?long\\d?|uchar|void|\\w+_t|Tw\\w+)\\b"                                                       \
  "|(\"(?:[^\"\\\\]|\\\\.)*\"|\\b\\d[\\w.]*|\\b(?:true|false|NULL)\\b)"                                                           \
  "|(\\w+|.)"

const TwSourceSnippet *const *
tw_source_snippets_find (const char *op)
{
  for (const TwOpSnippets *entry = tw_op_snippets; entry->op != NULL; entry++)
    if (g_str_equal (entry->op, op))
      return entry->snippets;
  return NULL;
}

static gboolean
append_token (const GMatchInfo *match, GString *markup, gpointer dark)
{
  static const char *const colors[][2] = {
    [TOKEN_COMMENT] = { "#5e6a75", "#9aa5b1" },
    [TOKEN_KEYWORD] = { "#a51d8d", "#e39ad6" },
    [TOKEN_TYPE] = { "#1a5fb4", "#80b8f8" },
    [TOKEN_LITERAL] = { "#a35200", "#f5b971" },
  };
  const int kind = g_match_info_get_match_count (match) - 1;
  g_autofree char *token = g_match_info_fetch (match, 0);
  g_autofree char *escaped = g_markup_escape_text (token, -1);

  if (kind == TOKEN_OTHER)
    g_string_append (markup, escaped);
  else
    g_string_append_printf (markup, "<span color='%s'>%s</span>", colors[kind][dark != NULL], escaped);
  return FALSE;
}

char *
tw_source_snippet_to_markup (const TwSourceSnippet *snippet, gboolean dark)
{
  g_autoptr (GRegex) token = g_regex_new (TOKEN_PATTERN, G_REGEX_DOTALL, 0, NULL);

  return g_regex_replace_eval (token, snippet->text, -1, 0, 0, append_token, GINT_TO_POINTER (dark), NULL);
}
