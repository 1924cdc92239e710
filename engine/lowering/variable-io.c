/* Copying variable values between a session and a name → tensor table. */
#include "engine/lowering/variable-io.h"

#include "engine/document/name-scope.h"
#include "engine/graph/variables.h"

bool
tw_weights_load (TwSession *session, GHashTable *values, GError **error)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (tw_session_get_graph (session), false);

  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const variable = variables->pdata[i];
      const TwTensor *const value = g_hash_table_lookup (values, variable->name);

      if (value != NULL && !tw_session_set_variable (session, variable, value))
        {
          tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The stored value of %s is %s %s, but the variable is %s %s."),
                   variable->name, tw_dtype_name (value->dtype), tw_shape_format (&value->shape).text,
                   tw_dtype_name (variable->outputs[0].dtype), tw_shape_format (&variable->outputs[0].shape).text);
          tw_error_set_node (error, variable->name);
          return false;
        }
    }
  return true;
}

bool
tw_weights_initialize (TwSession *session, const GPtrArray *variables, GError **error)
{
  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const variable = variables->pdata[i];
      const TwNode *const assign =
          tw_session_has_variable (session, variable) ? NULL : tw_variable_get_initializer (variable);

      /* One run per variable: an initial value may depend on an earlier variable. */
      if (assign != NULL
          && !tw_session_run_request (session, &(TwRequest) { TW_INPUTS (tw_node_output (assign, TW_EFFECT)) }, NULL,
                                      error))
        return false;
    }
  return true;
}

GHashTable *
tw_weights_collect (TwSession *session)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (tw_session_get_graph (session), false);
  GHashTable *values = tw_tensor_table_new ();

  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const variable = variables->pdata[i];
      TwTensor *value = tw_session_get_variable (session, variable);

      if (value != NULL)
        g_hash_table_insert (values, g_strdup (variable->name), value);
    }
  return values;
}

TwSession *
tw_weights_open_session (const TwLowering *lowering, GHashTable *stored, const TwSessionConfig *config, GError **error)
{
  g_autoptr (TwSession) session = tw_session_new_with_config (lowering->graph, config, error);

  if (session == NULL || (stored != NULL && !tw_weights_load (session, stored, error))
      || !tw_weights_initialize (session, lowering->weights, error))
    return NULL;
  return g_steal_pointer (&session);
}

/* The set of the name scopes that directly contain a trainable variable. */
static GHashTable *
find_trainable_scopes (TwGraph *graph)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (graph, true);
  GHashTable *scopes = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < variables->len; i++)
    g_hash_table_add (scopes, g_path_get_dirname (((const TwNode *) variables->pdata[i])->name));
  return scopes;
}

/* Training state is what a run from scratch resets: trainable weights, the normalization statistics of trainable
 * layers, and the optimizer's variables. */
static bool
is_training_state (const TwLowering *lowering, const TwNode *variable, GHashTable *trainable_scopes)
{
  g_autofree char *scope = g_path_get_dirname (variable->name);

  if (tw_attr_bool (variable->attrs, "trainable") || variable->phase != TW_PHASE_FORWARD
      || tw_lowering_get_owner (lowering, variable) == NULL)
    return true;
  return g_hash_table_contains (trainable_scopes, scope)
         && g_strv_contains (TW_NAMES ("mean", "variance", "moving_mean", "moving_variance"),
                             tw_path_get_leaf (variable->name));
}

GHashTable *
tw_weights_select_frozen (const TwLowering *lowering, GHashTable *values)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (lowering->graph, false);
  g_autoptr (GHashTable) trainable_scopes = find_trainable_scopes (lowering->graph);
  GHashTable *frozen = tw_tensor_table_new ();

  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const variable = variables->pdata[i];
      const TwTensor *const value = g_hash_table_lookup (values, variable->name);

      if (value != NULL
          && (tw_variable_get_initializer (variable) == NULL
              || !is_training_state (lowering, variable, trainable_scopes)))
        g_hash_table_insert (frozen, g_strdup (variable->name), tw_tensor_ref (value));
    }
  return frozen;
}

static bool
has_random_initializer (const TwNode *variable)
{
  const TwNode *const assign = tw_variable_get_initializer (variable);
  g_autoptr (GPtrArray) nodes =
      assign != NULL ? tw_graph_list_ancestors (TW_INPUTS (assign->inputs[1]), TW_NO_INPUTS, false) : NULL;

  for (guint i = 0; nodes != NULL && i < nodes->len; i++)
    if (((const TwNode *) nodes->pdata[i])->op->flags & TW_OP_RANDOM)
      return true;
  return false;
}

GPtrArray *
tw_weights_list_random (const GPtrArray *nodes, GHashTable *stored)
{
  GPtrArray *variables = g_ptr_array_new ();

  for (guint i = 0; i < nodes->len; i++)
    {
      const TwNode *const node = nodes->pdata[i];

      if (tw_node_is (node, "Variable") && !g_hash_table_contains (stored, node->name) && has_random_initializer (node))
        g_ptr_array_add (variables, (gpointer) node);
    }
  return variables;
}
