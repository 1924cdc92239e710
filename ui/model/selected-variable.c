/* Which variable the Weights and Gradients panes show. */
#include "ui/model/view-state-private.h"

#include "engine/document/name-scope.h"
#include "engine/graph/variables.h"

GPtrArray *
tw_view_state_list_variables (const TwViewState *self)
{
  const TwLowering *const lowering = tw_editor_get_lowering (self->editor);
  GPtrArray *variables = tw_graph_list_variables (lowering->graph, false);

  for (guint i = variables->len; i-- > 0;)
    {
      const TwNode *const variable = variables->pdata[i];

      if (!tw_dtype_in (variable->outputs[0].dtype, TW_FLOATS)
          || !(tw_attr_bool (variable->attrs, "trainable") || g_hash_table_contains (lowering->frozen, variable)))
        g_ptr_array_remove_index (variables, i);
    }
  return variables;
}

const TwNode *
tw_view_state_get_selected_variable (const TwViewState *self)
{
  g_autoptr (GPtrArray) variables = tw_view_state_list_variables (self);

  for (guint i = 0; i < variables->len; i++)
    if (g_strcmp0 (((const TwNode *) variables->pdata[i])->name, self->selected_variable_name) == 0)
      return variables->pdata[i];
  return variables->len > 0 ? variables->pdata[0] : NULL;
}

void
tw_view_state_set_selected_variable_name (TwViewState *self, const char *name)
{
  g_free (self->selected_variable_name);
  self->selected_variable_name = g_strdup (name);
}

void
tw_view_state_select_variable (TwViewState *self, const TwNode *variable)
{
  tw_view_state_set_selected_variable_name (self, variable->name);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_TRAINING);
}

/* Selects the active node's first variable, unless the selected variable already belongs to that node. */
static void
follow_selection (TwViewState *self)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (self);
  const char *const selected_name = self->selected_variable_name;

  if (diagram_node == NULL || (selected_name != NULL && tw_path_contains (diagram_node->path, selected_name)))
    return;

  g_autoptr (GPtrArray) variables = tw_view_state_list_variables (self);
  for (guint i = variables->len; i-- > 0;)
    if (tw_path_contains (diagram_node->path, ((const TwNode *) variables->pdata[i])->name))
      tw_view_state_set_selected_variable_name (self, ((const TwNode *) variables->pdata[i])->name);
}

void
tw_view_state_update_selected_variable (TwViewState *self, TwChange change)
{
  const TwSnapshot *const snapshot = change & TW_CHANGE_GRAPH ? NULL : tw_session_proxy_get_snapshot (self->session);

  if (snapshot != NULL && tw_session_proxy_is_snapshot_current (self->session)
      && tw_session_proxy_get_follows_run (self->session) && tw_snapshot_get_phase (snapshot) == TW_PHASE_UPDATE)
    tw_view_state_set_selected_variable_name (self, snapshot->step_infos[snapshot->position - 1].node->name);
  if (change & TW_CHANGE_SELECTION)
    follow_selection (self);
}
