/* A thread's default graph, default session and scopes. */
#include "engine/api/scope.h"

#include "engine/core/keyword-arguments.h"

static void
scope_free (TwScope *scope)
{
  tw_builder_clear (&scope->builder);
  tw_graph_unref (scope->builder.graph);
  g_free ((char *) scope->builder.device);
  g_ptr_array_unref (scope->builder.controls);
  g_clear_pointer (&scope->session, tw_session_unref);
  g_free (scope->variable_prefix);
  g_free (scope);
}

static void
free_all_scopes (gpointer innermost)
{
  for (TwScope *scope = innermost, *outer = NULL; scope != NULL; scope = outer)
    {
      outer = scope->outer;
      scope_free (scope);
    }
}

static GPrivate innermost = G_PRIVATE_INIT (free_all_scopes);

/* Takes ownership of the reference to graph. */
static TwScope *
push_scope (TwGraph *graph)
{
  TwScope *const outer = g_private_get (&innermost);
  TwScope *scope = g_new (TwScope, 1);

  *scope = (TwScope) { outer, { .graph = graph, .controls = g_ptr_array_new () } };
  g_private_set (&innermost, scope);
  if (outer == NULL)
    return scope;

  scope->builder.error = g_steal_pointer (&outer->builder.error);
  scope->session = outer->session != NULL ? tw_session_ref (outer->session) : NULL;
  if (graph == outer->builder.graph)
    {
      scope->builder.scope = g_strdup (outer->builder.scope);
      scope->builder.device = g_strdup (outer->builder.device);
      g_ptr_array_extend (scope->builder.controls, outer->builder.controls, NULL, NULL);
      scope->variable_prefix = g_strdup (outer->variable_prefix);
      scope->reuse = outer->reuse;
    }
  return scope;
}

TwScope *
tw_scope_get_current (void)
{
  TwScope *const scope = g_private_get (&innermost);

  return scope != NULL ? scope : push_scope (tw_graph_new ());
}

void
tw_scope_leave (TwScope *scope)
{
  g_return_if_fail (scope == tw_scope_get_current ());

  scope->outer->builder.error = g_steal_pointer (&scope->builder.error);
  g_private_set (&innermost, scope->outer);
  scope_free (scope);
}

TwGraph *
tw_get_default_graph (void)
{
  return tw_scope_get_builder ()->graph;
}

TwSession *
tw_get_default_session (void)
{
  return tw_scope_get_current ()->session;
}

void
tw_reset_default_graph (void)
{
  if (tw_scope_get_current ()->outer == NULL)
    g_private_replace (&innermost, NULL);
  else
    tw_builder_fail (tw_scope_get_builder (), TW_ERROR_FAILED_PRECONDITION,
                     _ ("The default graph cannot be reset inside a scope. Leave the scope first."));
}

bool
tw_check (GError **error)
{
  return tw_builder_finish (tw_scope_get_builder (), error);
}

TwScope *
tw_with_graph (TwGraph *graph)
{
  tw_scope_get_current (); /* creates the root scope, with the thread's default graph */
  return push_scope (tw_graph_ref (graph));
}

TwScope *
tw_with_session (TwSession *session)
{
  TwScope *scope = tw_with_graph (tw_session_get_graph (session));

  g_clear_pointer (&scope->session, tw_session_unref);
  scope->session = tw_session_ref (session);
  return scope;
}

TwScope *
tw_with_name_scope (const char *name)
{
  TwScope *scope = tw_with_graph (tw_get_default_graph ());

  g_free (tw_builder_enter_scope (&scope->builder, name[0] != '\0' ? name : "/"));
  return scope;
}

TwScope *
tw_with_variable_scope (const char *name, TwReuse reuse)
{
  TwScope *scope = name[0] != '\0' ? tw_with_name_scope (name) : tw_with_graph (tw_get_default_graph ());

  if (name[0] != '\0')
    {
      g_autofree char *outer = scope->variable_prefix;

      scope->variable_prefix = g_strconcat (outer != NULL ? outer : "", name, "/", NULL);
    }
  if (reuse != TW_REUSE_INHERIT)
    scope->reuse = reuse;
  return scope;
}

TwScope *
tw_with_device (const char *device)
{
  TwScope *scope = tw_with_graph (tw_get_default_graph ());

  g_free ((char *) scope->builder.device);
  scope->builder.device = g_strdup (device);
  return scope;
}

TwScope *
tw_with_control_dependencies (TwInputs dependencies)
{
  TwScope *scope = tw_with_graph (tw_get_default_graph ());

  for (int i = 0; i < dependencies.count; i++)
    g_ptr_array_add (scope->builder.controls, (gpointer) dependencies.outputs[i].node);
  return scope;
}

json_t *
tw_scope_read_keywords (const char *keywords, const TwAttrSpec *specs, const char *owner)
{
  GError **const error = &tw_scope_get_builder ()->error;
  g_autoptr (json_t) parsed = *error == NULL ? tw_keywords_parse (keywords != NULL ? keywords : "", error) : NULL;

  return parsed == NULL || specs == NULL ? g_steal_pointer (&parsed) : tw_attrs_resolve (specs, parsed, owner, error);
}

bool
tw_scope_require_tensor (TwOutput tensor, const char *owner)
{
  TwBuilder *const builder = tw_scope_get_builder ();

  if (tw_output_get_dtype (tensor) == TW_DTYPE_UNKNOWN)
    tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT, _ ("An input of %s is missing."), owner);
  else if (tensor.node->graph != builder->graph)
    tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT, _ ("%s cannot use %s, which belongs to another graph."), owner,
                     tensor.node->name);
  return builder->error == NULL;
}

bool
tw_scope_require_variable (TwOutput variable, const char *owner)
{
  if (tw_scope_require_tensor (variable, owner) && !tw_node_is (variable.node, "Variable"))
    tw_builder_fail (tw_scope_get_builder (), TW_ERROR_INVALID_ARGUMENT, _ ("%s needs a variable, but %s is not one."),
                     owner, variable.node->name);
  return tw_scope_get_builder ()->error == NULL;
}

bool
tw_scope_require_rank (TwShape shape, const char *owner)
{
  if (shape.rank < TW_UNKNOWN || shape.rank > TW_MAX_RANK)
    tw_builder_fail (tw_scope_get_builder (), TW_ERROR_INVALID_ARGUMENT, _ ("%s needs a shape of rank %d at most."),
                     owner, TW_MAX_RANK);
  return tw_scope_get_builder ()->error == NULL;
}
