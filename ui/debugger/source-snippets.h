/* The source of each op's reference kernel, which build-aux/embed-kernels.py extracts at build time. */
#pragma once

#include <glib.h>

/* One function or table, with the comment above it. */
typedef struct
{
  const char *file; /* relative to the source root */
  int line;
  const char *text;
} TwSourceSnippet;

typedef struct
{
  const char *op;                         /* NULL ends the table */
  const TwSourceSnippet *const *snippets; /* the arithmetic first; ends with NULL */
} TwOpSnippets;

extern const TwOpSnippets tw_op_snippets[];

/* Returns NULL if op is not the name of an op. */
const TwSourceSnippet *const *tw_source_snippets_find (const char *op);

/* Returns a new array of TwSourceSnippet for the space-separated OpenCL functions and all functions that they call. */
GPtrArray *tw_source_snippets_extract_opencl (const char *functions);

/* Returns syntax-highlighted Pango markup. Free with g_free(). */
char *tw_source_snippet_to_markup (const TwSourceSnippet *snippet, gboolean dark);
