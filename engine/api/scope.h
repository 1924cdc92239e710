/* Thread-local state of the public API: a stack of scopes, each with a builder. */
#pragma once

#include "engine/graph/builder.h"
#include "tensorwalk/tensorwalk.h"

/* A new scope starts as a copy of the enclosing scope, and owns all of its members except outer. */
struct TwScope
{
  TwScope *outer;
  TwBuilder builder; /* the innermost scope's builder stores the thread's error */
  TwSession *session;
  char *variable_prefix; /* "a/b/", or NULL */
  TwReuse reuse;
};

TwScope *tw_scope_get_current (void);

static inline TwBuilder *
tw_scope_get_builder (void)
{
  return &tw_scope_get_current ()->builder;
}

/* Parses keywords, which may be NULL, and adds the defaults from specs. Returns NULL if the thread has an error, new
 * or pending. owner is the function name for error messages. */
json_t *tw_scope_read_keywords (const char *keywords, const TwAttrSpec *specs, const char *owner);

/* Argument checks. Each stores a failure as the thread's error, and returns true if the thread has no error. */
bool tw_scope_require_tensor (TwOutput tensor, const char *owner); /* must belong to the default graph */
bool tw_scope_require_variable (TwOutput variable, const char *owner);
bool tw_scope_require_rank (TwShape shape, const char *owner);
