/* The diagram, the selection and the pinned element. */
#include "ui/model/view-state-private.h"

#include "engine/document/name-scope.h"
#include "engine/editing/edit.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/network.h"

G_DEFINE_FINAL_TYPE (TwViewState, tw_view_state, G_TYPE_OBJECT)

enum
{
  PROP_SCOPE = 1,
  PROP_SELECTION,
  PROP_SCALING,
  PROP_SCALES_LOCKED,
  PROPERTY_COUNT,
};

static GParamSpec *properties[PROPERTY_COUNT];

TwDiagramNode *
tw_view_state_get_active_node (const TwViewState *self)
{
  return self->selection->len > 0
             ? tw_diagram_find_node (self->diagram, self->selection->pdata[self->selection->len - 1])
             : NULL;
}

/* paths may alias the current selection. */
static void
set_selection (TwViewState *self, const char *const *paths)
{
  g_autoptr (GPtrArray) old = self->selection;

  self->selection = g_ptr_array_new_null_terminated (1, g_free, TRUE);
  g_hash_table_remove_all (self->selected);
  for (; paths != NULL && *paths != NULL; paths++)
    if (!g_hash_table_contains (self->selected, *paths))
      {
        g_ptr_array_add (self->selection, g_strdup (*paths));
        g_hash_table_add (self->selected, self->selection->pdata[self->selection->len - 1]);
      }
}

static void
set_scope (TwViewState *self, char *scope)
{
  g_free (self->level);
  self->level = scope;
}

/* A selected node stays selected if it still exists, even after a rename. */
static void
remap_selection (TwViewState *self, const TwDiagram *old)
{
  g_autoptr (GPtrArray) paths = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  for (guint i = 0; i < self->selection->len; i++)
    {
      const TwDiagramNode *const old_node = tw_diagram_find_node (old, self->selection->pdata[i]);
      const TwItem *const item = old_node != NULL && old_node->kind == TW_DIAGRAM_NODE_ITEM
                                     ? tw_document_get_item (self->diagram->document, old_node->item->id)
                                     : NULL;
      const TwDiagramNode *const diagram_node =
          tw_diagram_find_node (self->diagram, item != NULL ? item->name : self->selection->pdata[i]);

      if (diagram_node != NULL)
        g_ptr_array_add (paths, diagram_node->path);
    }
  set_selection (self, (const char *const *) paths->pdata);
}

static TwElementRef
remap_element (TwElementRef element, const TwLowering *lowering)
{
  const TwNode *const node =
      element.output.node != NULL ? tw_graph_find_node (lowering->graph, element.output.node->name) : NULL;

  if (node == NULL || element.output.index >= node->n_outputs
      || !tw_shape_equal (&node->outputs[element.output.index].shape, &tw_output_get_info (element.output)->shape))
    return (TwElementRef) {};
  return (TwElementRef) { tw_node_output (node, element.output.index), element.index };
}

static TwChange
rebuild_diagram (TwViewState *self, const TwEditor *editor, TwChange change)
{
  g_autoptr (TwDiagram) old = self->diagram;

  self->diagram = tw_diagram_new (tw_editor_get_lowering (editor), tw_editor_get_document (editor), self->level);
  while (self->diagram->nodes->len == 0 && self->level[0] != '\0')
    {
      tw_diagram_free (self->diagram); /* an edit has removed the scope */
      set_scope (self, tw_path_get_scope (self->level));
      self->diagram = tw_diagram_new (tw_editor_get_lowering (editor), tw_editor_get_document (editor), self->level);
      change |= TW_CHANGE_SCOPE;
    }
  if (!(change & TW_CHANGE_OPENED))
    {
      remap_selection (self, old);
      self->pinned_element = remap_element (self->pinned_element, tw_editor_get_lowering (editor));
    }
  if ((change & (TW_CHANGE_GRAPH | TW_CHANGE_OPENED)) == TW_CHANGE_GRAPH)
    tw_diagram_inherit_values (self->diagram, old);
  self->hovered_element = (TwElementRef) {};
  return change | TW_CHANGE_DIAGRAM | TW_CHANGE_VALUES | TW_CHANGE_SELECTION | TW_CHANGE_ELEMENT;
}

/* If nothing is selected, selects the first node with feature maps, so that the panes are not empty. */
static void
select_first_feature_maps (TwViewState *self)
{
  for (guint i = 0; i < self->diagram->nodes->len && self->selection->len == 0; i++)
    if (tw_diagram_get_node (self->diagram, i)->preview == TW_PREVIEW_FEATURE_MAPS
        && tw_diagram_get_node (self->diagram, i)->inputs->len > 0)
      set_selection (self, TW_NAMES (tw_diagram_get_node (self->diagram, i)->path));
}

static TwChange
handle_change (TwViewState *self, TwChange change)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self->session);

  if (change & TW_CHANGE_OPENED)
    {
      g_clear_pointer (&self->selected_variable_name, g_free);
      set_scope (self, tw_network_find_main_scope (tw_editor_get_document (self->editor)));
      set_selection (self, NULL);
      self->pinned_element = (TwElementRef) {};
      if (self->locked_scales != NULL)
        g_hash_table_remove_all (self->locked_scales);
      change |= TW_CHANGE_SCOPE;
    }
  if (change & (TW_CHANGE_DOCUMENT | TW_CHANGE_SCOPE))
    change = rebuild_diagram (self, self->editor, change);
  if (change & TW_CHANGE_SCOPE)
    select_first_feature_maps (self);
  if (change & TW_CHANGE_VALUES)
    {
      const TwTensor *const labels = snapshot != NULL ? snapshot->training.labels : NULL;

      self->diagram->sample = labels != NULL ? MIN (self->batch_sample, labels->size - 1) : 0;
      self->diagram->scale_mode = self->scaling;
      g_clear_pointer (&self->diagram->locked_scales, g_hash_table_unref);
      self->diagram->locked_scales = self->locked_scales != NULL ? g_hash_table_ref (self->locked_scales) : NULL;
      if (snapshot != NULL && tw_diagram_apply_snapshot (self->diagram, snapshot))
        change |= TW_CHANGE_DIAGRAM;
    }
  if (change & (TW_CHANGE_ELEMENT | TW_CHANGE_VALUES))
    {
      g_clear_pointer (&self->receptive_field, tw_receptive_field_free);
      if (snapshot != NULL)
        self->receptive_field = tw_receptive_field_new (
            snapshot, self->hovered_element.output.node != NULL ? self->hovered_element : self->pinned_element);
    }
  tw_view_state_update_selected_variable (self, change);
  return change;
}

void
tw_view_state_select_paths (TwViewState *self, const char *const *paths)
{
  set_selection (self, paths);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_SELECTION);
}

void
tw_view_state_toggle_selected (TwViewState *self, const char *path)
{
  g_autoptr (GPtrArray) paths = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  for (guint i = 0; i < self->selection->len; i++)
    if (!g_str_equal (self->selection->pdata[i], path))
      g_ptr_array_add (paths, self->selection->pdata[i]);
  if (paths->len == self->selection->len)
    g_ptr_array_add (paths, (gpointer) path);
  tw_view_state_select_paths (self, (const char *const *) paths->pdata);
}

/* Returns the scope that shows path. A folded item is in the scope of its consumer; a hidden item is made visible. */
static char *
find_containing_scope (TwViewState *self, const char *path)
{
  const TwLowering *const lowering = tw_editor_get_lowering (self->editor);
  g_autoptr (GHashTable) owners = tw_lowering_find_fold_owners (lowering);
  const TwItem *const item = tw_document_find_item (lowering->document, path);
  const TwItem *const owner = g_hash_table_lookup (owners, item);

  if (owner != NULL)
    return g_strdup (owner->name);
  if (item != NULL && item->visibility == TW_VISIBILITY_HIDDEN)
    tw_editor_apply_edit (self->editor, _ ("Show Node"), NULL,
                          tw_edit_show_all (tw_editor_get_document (self->editor), path), NULL);
  return tw_path_get_scope (path);
}

void
tw_view_state_reveal_node (TwViewState *self, const char *path)
{
  g_autofree char *target_path = g_strdup (path);
  TwChange change = TW_CHANGE_SELECTION | TW_CHANGE_REVEAL;

  if (tw_diagram_find_node (self->diagram, target_path) == NULL)
    {
      set_scope (self, find_containing_scope (self, target_path));
      change |= TW_CHANGE_SCOPE;
    }
  set_selection (self, TW_NAMES (target_path));
  tw_notifier_emit_change (self->notifier, change);
}

void
tw_view_state_enter_scope (TwViewState *self, const char *path)
{
  set_scope (self, g_strdup (path));
  set_selection (self, NULL);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_SCOPE);
}

void
tw_view_state_leave_scope (TwViewState *self)
{
  if (self->level[0] == '\0')
    return;
  set_selection (self, TW_NAMES (self->level));
  set_scope (self, tw_path_get_scope (self->level));
  tw_notifier_emit_change (self->notifier, TW_CHANGE_SCOPE | TW_CHANGE_REVEAL);
}

static void
set_element (TwViewState *self, TwElementRef *destination, TwElementRef element)
{
  if (element.output.node == NULL || element.index < 0)
    element = (TwElementRef) {};
  if (tw_output_equal (destination->output, element.output) && destination->index == element.index)
    return;
  *destination = element;
  tw_notifier_emit_change (self->notifier, TW_CHANGE_ELEMENT);
}

void
tw_view_state_pin_element (TwViewState *self, TwElementRef element)
{
  set_element (self, &self->pinned_element, element);
}

void
tw_view_state_hover_element (TwViewState *self, TwElementRef element)
{
  set_element (self, &self->hovered_element, element);
}

void
tw_view_state_set_batch_sample (TwViewState *self, int64_t sample)
{
  self->batch_sample = sample;
  tw_notifier_emit_change (self->notifier, TW_CHANGE_VALUES);
}

void
tw_view_state_set_scaling (TwViewState *self, TwColorScaleMode scaling)
{
  self->scaling = scaling;
  g_object_notify (G_OBJECT (self), "scaling");
  tw_view_state_set_scales_locked (self, self->locked_scales != NULL);
}

void
tw_view_state_set_scales_locked (TwViewState *self, bool locked)
{
  g_clear_pointer (&self->locked_scales, g_hash_table_unref);
  self->locked_scales = locked ? g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free) : NULL;
  g_object_notify (G_OBJECT (self), "scales-locked");
  tw_notifier_emit_change (self->notifier, TW_CHANGE_VALUES);
}

/* Reveals the node of the last executed step, or of the step that failed or blocked. */
static void
on_position_reached (TwViewState *self, const TwSnapshot *snapshot)
{
  const int last = snapshot->status == TW_RUN_DONE || snapshot->status == TW_RUN_PAUSED ? snapshot->position - 1
                                                                                        : snapshot->position;
  const TwDiagramNode *const diagram_node =
      last >= 0 && last < snapshot->n_steps ? tw_diagram_find_by_step (self->diagram, snapshot, last) : NULL;

  if (diagram_node != NULL)
    tw_view_state_reveal_node (self, diagram_node->path);
}

const char *const *
tw_view_state_get_selected_paths (const TwViewState *self)
{
  return (const char *const *) self->selection->pdata;
}

TwDiagram *
tw_view_state_get_diagram (const TwViewState *self)
{
  return self->diagram;
}

const char *
tw_view_state_get_scope (const TwViewState *self)
{
  return self->level;
}

GPtrArray *
tw_view_state_get_selection (const TwViewState *self)
{
  return self->selection;
}

GHashTable *
tw_view_state_get_selected_set (const TwViewState *self)
{
  return self->selected;
}

TwElementRef
tw_view_state_get_pinned_element (const TwViewState *self)
{
  return self->pinned_element;
}

TwElementRef
tw_view_state_get_hovered_element (const TwViewState *self)
{
  return self->hovered_element;
}

const TwReceptiveField *
tw_view_state_get_receptive_field (const TwViewState *self)
{
  return self->receptive_field;
}

int64_t
tw_view_state_get_batch_sample (const TwViewState *self)
{
  return self->batch_sample;
}

TwColorScaleMode
tw_view_state_get_scaling (const TwViewState *self)
{
  return self->scaling;
}

const char *
tw_view_state_get_selected_variable_name (const TwViewState *self)
{
  return self->selected_variable_name;
}

bool
tw_view_state_get_scales_locked (const TwViewState *self)
{
  return self->locked_scales != NULL;
}

static void
on_propagate (TwViewState *self, TwChange *change)
{
  *change |= handle_change (self, *change);
  if (*change & TW_CHANGE_SCOPE)
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_SCOPE]);
  if (*change & TW_CHANGE_SELECTION)
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_SELECTION]);
}

static void
tw_view_state_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const TwViewState *const self = TW_VIEW_STATE (object);

  switch (id)
    {
    case PROP_SCOPE:
      g_value_set_string (value, tw_view_state_get_scope (self));
      break;
    case PROP_SELECTION:
      g_value_set_pointer (value, (gpointer) tw_view_state_get_selection (self));
      break;
    case PROP_SCALING:
      g_value_set_int (value, (int) tw_view_state_get_scaling (self));
      break;
    case PROP_SCALES_LOCKED:
      g_value_set_boolean (value, tw_view_state_get_scales_locked (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_view_state_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  TwViewState *const self = TW_VIEW_STATE (object);

  switch (id)
    {
    case PROP_SCALING:
      tw_view_state_set_scaling (self, g_value_get_int (value));
      break;
    case PROP_SCALES_LOCKED:
      tw_view_state_set_scales_locked (self, g_value_get_boolean (value));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_view_state_finalize (GObject *object)
{
  TwViewState *const self = TW_VIEW_STATE (object);

  g_clear_pointer (&self->diagram, tw_diagram_free);
  g_clear_pointer (&self->receptive_field, tw_receptive_field_free);
  g_clear_pointer (&self->locked_scales, g_hash_table_unref);
  g_hash_table_unref (self->selected);
  g_ptr_array_unref (self->selection);
  g_free (self->level);
  g_free (self->selected_variable_name);
  g_object_unref (self->session);
  g_object_unref (self->editor);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_view_state_parent_class)->finalize (object);
}

static void
tw_view_state_class_init (TwViewStateClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = tw_view_state_get_property;
  object_class->set_property = tw_view_state_set_property;
  object_class->finalize = tw_view_state_finalize;

  properties[PROP_SCOPE] = g_param_spec_string ("scope", NULL, NULL, NULL, TW_PARAM_READABLE);
  properties[PROP_SELECTION] = g_param_spec_pointer ("selection", NULL, NULL, TW_PARAM_READABLE);
  properties[PROP_SCALING] = g_param_spec_int ("scaling", NULL, NULL, 0, TW_COLOR_SCALE_GLOBAL, 0, TW_PARAM_READWRITE);
  properties[PROP_SCALES_LOCKED] = g_param_spec_boolean ("scales-locked", NULL, NULL, FALSE, TW_PARAM_READWRITE);
  g_object_class_install_properties (object_class, PROPERTY_COUNT, properties);
}

static void
tw_view_state_init (TwViewState *self)
{
  self->level = g_strdup ("");
  self->selection = g_ptr_array_new_null_terminated (1, g_free, TRUE);
  self->selected = g_hash_table_new (g_str_hash, g_str_equal);
}

TwViewState *
tw_view_state_new (TwNotifier *notifier, TwEditor *editor, TwSessionProxy *session)
{
  TwViewState *self = g_object_new (TW_TYPE_VIEW_STATE, NULL);

  self->notifier = g_object_ref (notifier);
  self->editor = g_object_ref (editor);
  self->session = g_object_ref (session);
  g_signal_connect_object (notifier, "propagate", G_CALLBACK (on_propagate), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (session, "position-reached", G_CALLBACK (on_position_reached), self, G_CONNECT_SWAPPED);
  return self;
}
