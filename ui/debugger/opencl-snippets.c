/* Extracts kernel definitions from the OpenCL source, which the library already embeds. */
#include "ui/debugger/source-snippets.h"

#include "engine/devices/opencl/opencl.h"

/* Matches a function or a macro with its comment, or the line that instantiates a kernel from a macro. */
#define DEFINITION_PATTERN                                                                                             \
  "^(?:/\\*(?:[^*]|\\*(?!/))*\\*/\\n)?(?:\\w[\\w ]*\\n%1$s \\((?s:.*?)^\\}$|#define %1$s\\((?:.*\\\\\\n)*.*)"          \
  "|^[A-Z]+ \\(%1$s,.*"

static void
snippet_free (gpointer data)
{
  TwSourceSnippet *snippet = data;

  g_free ((char *) snippet->file);
  g_free ((char *) snippet->text);
  g_free (snippet);
}

/* Returns NULL for a name that the program does not define, such as an OpenCL built-in or a CLBlast function. */
static TwSourceSnippet *
extract_definition (const char *name)
{
  g_autofree char *pattern = g_strdup_printf (DEFINITION_PATTERN, name);
  g_autoptr (GRegex) definition = g_regex_new (pattern, G_REGEX_MULTILINE, 0, NULL);

  for (const char *const *file = tw_opencl_list_files (); *file != NULL; file++)
    {
      const char *const source = tw_opencl_get_source (*file);
      g_autoptr (GMatchInfo) match = NULL;
      int start = 0;

      if (!g_regex_match (definition, source, 0, &match))
        continue;

      TwSourceSnippet snippet = { g_strconcat ("kernels/opencl/", *file, NULL), 1, g_match_info_fetch (match, 0) };
      g_match_info_fetch_pos (match, 0, &start, NULL);
      for (int i = 0; i < start; i++)
        snippet.line += source[i] == '\n';
      return g_memdup2 (&snippet, sizeof snippet);
    }
  return NULL;
}

static void
add_called_names (GPtrArray *names, const char *code)
{
  g_autoptr (GRegex) call = g_regex_new ("\\w+(?= \\()", 0, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  for (g_regex_match (call, code, 0, &match); g_match_info_matches (match); g_match_info_next (match, NULL))
    {
      g_autofree char *name = g_match_info_fetch (match, 0);

      if (!g_ptr_array_find_with_equal_func (names, name, g_str_equal, NULL))
        g_ptr_array_add (names, g_steal_pointer (&name));
    }
}

GPtrArray *
tw_source_snippets_extract_opencl (const char *functions)
{
  g_auto (GStrv) function_names = g_strsplit (functions, " ", -1);
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  GPtrArray *snippets = g_ptr_array_new_with_free_func (snippet_free);

  for (char **name = function_names; *name != NULL; name++)
    g_ptr_array_add (names, g_strdup (*name));
  for (guint i = 0; i < names->len; i++)
    {
      TwSourceSnippet *snippet = extract_definition (names->pdata[i]);

      if (snippet == NULL)
        continue;
      g_ptr_array_add (snippets, snippet);
      add_called_names (names, snippet->text);
    }
  return snippets;
}
