/* Applies a snapshot's values to the diagram nodes, and computes their color scales. */
#include "ui/render/diagram-layout.h"
#include "ui/render/node-preview.h"

#include <string.h>

static const TwTensor *
get_node_value (const TwDiagramNode *diagram_node, const TwSnapshot *snapshot)
{
  const TwNode *const node = diagram_node->output.node;
  const TwTensor *const value = tw_snapshot_get_value (snapshot, diagram_node->output);
  const TwTensor *const debug_value =
      snapshot->debug_state != NULL ? tw_debug_state_get_displayed (snapshot->debug_state, diagram_node->output) : NULL;

  if (debug_value != NULL)
    return debug_value;
  if (diagram_node->is_fed
      || (diagram_node->kind == TW_DIAGRAM_NODE_OP && tw_snapshot_get_phase (snapshot) != TW_PHASE_UPDATE))
    return value;

  /* Variables and constants have a value even if nothing runs. */
  if (tw_node_is (node, "Variable"))
    return tw_snapshot_get_variable (snapshot, node);
  return tw_node_is (node, "Const") ? node->outputs[0].value : value;
}

/* Returns whether the node's size changed. */
static bool
set_value (TwDiagram *diagram, TwDiagramNode *diagram_node, const TwTensor *value)
{
  const TwRect previous_box = diagram_node->box;

  if (diagram_node->heatmap != NULL && diagram_node->heatmap->tensor == value
      && diagram->sample == diagram->shown_sample)
    return false;
  g_clear_pointer (&diagram_node->heatmap, tw_heatmap_free);
  if (value == NULL)
    return false;

  diagram_node->shape = value->shape;
  tw_diagram_node_update_preview (diagram, diagram_node);
  diagram_node->heatmap = tw_heatmap_new (value, &diagram_node->grid);
  return diagram_node->box.width != previous_box.width || diagram_node->box.height != previous_box.height;
}

static void
count_pending_steps (TwDiagram *diagram, const TwSnapshot *snapshot)
{
  for (guint i = 0; i < diagram->nodes->len; i++)
    memset (tw_diagram_get_node (diagram, i)->pending_step_counts, 0,
            sizeof tw_diagram_get_node (diagram, i)->pending_step_counts);
  for (int position = snapshot->position; position < snapshot->n_steps; position++)
    {
      TwDiagramNode *const diagram_node = tw_diagram_find_by_step (diagram, snapshot, position);

      if (diagram_node != NULL)
        diagram_node->pending_step_counts[snapshot->step_infos[position].phase]++;
    }
}

/* A node shows its gradient once the backward pass has processed it, and a variable shows its value again after its
 * update. In a normal run that fetches an optimizer, variables always show their values, as do all nodes when the
 * run ends. */
static void
select_output (const TwDiagram *diagram, TwDiagramNode *diagram_node, const TwSnapshot *snapshot)
{
  const bool is_training_step = snapshot->training.mode == TW_TRAINING_REPLAYING;
  const TwValueInfo *const info =
      diagram_node->forward_output.index != TW_EFFECT ? tw_output_get_info (diagram_node->forward_output) : NULL;
  const TwOutput gradient = tw_snapshot_find_gradient (snapshot, diagram_node->forward_output);
  const bool shows_state = info != NULL && info->resource != NULL
                           && (!is_training_step || diagram_node->pending_step_counts[TW_PHASE_UPDATE] == 0);

  diagram_node->has_gradient = gradient.node != NULL && tw_snapshot_get_value (snapshot, gradient) != NULL
                               && (is_training_step || snapshot->status != TW_RUN_DONE);
  diagram_node->output =
      diagram_node->has_gradient && diagram_node->pending_step_counts[TW_PHASE_BACKWARD] == 0 && !shows_state
          ? gradient
          : diagram_node->forward_output;
  diagram_node->colormap = tw_diagram_node_select_colormap (diagram, diagram_node);
  diagram_node->is_batch =
      snapshot->training.labels != NULL && info != NULL && info->shape.rank > 1 && info->shape.dims[0] == TW_UNKNOWN;
}

/* Shape and condition ops routinely run on the CPU, so their device counts only for a node without float ops. */
static void
add_device (TwDiagramNode *diagram_node, const TwNode *node, const TwDevice *device, bool only_floats)
{
  const bool has_float_output = node->n_outputs > 0 && tw_dtype_in (node->outputs[0].dtype, TW_FLOATS);

  if (diagram_node->devices[0] == NULL && (has_float_output || !only_floats))
    diagram_node->devices[0] = device;
  else if (has_float_output && diagram_node->devices[0] != device)
    diagram_node->devices[1] = device;
}

static void
set_devices (TwDiagram *diagram, const TwSnapshot *snapshot)
{
  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);

      diagram_node->devices[0] = snapshot->uses_gpu && diagram_node->is_fed ? tw_device_get_cpu () : NULL;
      diagram_node->devices[1] = NULL;
    }
  for (int pass = 0; snapshot->uses_gpu && pass < 2; pass++)
    for (int position = 0; position < snapshot->n_steps; position++)
      {
        TwDiagramNode *const diagram_node =
            g_hash_table_lookup (diagram->nodes_by_graph_node, snapshot->steps[position]);

        if (diagram_node != NULL)
          add_device (diagram_node, snapshot->steps[position], snapshot->step_infos[position].device, pass == 0);
      }
}

static void
set_states (TwDiagram *diagram, const TwSnapshot *snapshot)
{
  const TwNode *const next = tw_snapshot_get_next_node (snapshot);
  TwDiagramNode *const current = next != NULL ? tw_diagram_find_by_step (diagram, snapshot, snapshot->position) : NULL;

  for (int position = 0; position < snapshot->n_steps; position++)
    {
      TwDiagramNode *const diagram_node = tw_diagram_find_by_graph_node (diagram, snapshot->steps[position]);

      if (diagram_node != NULL && !tw_node_is_copy (snapshot->steps[position])
          && (diagram_node->state == TW_DIAGRAM_NODE_PRUNED
              || snapshot->step_infos[position].phase == TW_PHASE_FORWARD))
        diagram_node->state = position < snapshot->position ? TW_DIAGRAM_NODE_DONE : TW_DIAGRAM_NODE_IDLE;
    }
  if (current != NULL && snapshot->status == TW_RUN_BLOCKED)
    current->state = TW_DIAGRAM_NODE_WAITING;
  else if (current != NULL)
    current->state = snapshot->status == TW_RUN_FAILED ? TW_DIAGRAM_NODE_FAILED : TW_DIAGRAM_NODE_NEXT;
}

bool
tw_diagram_apply_snapshot (TwDiagram *diagram, const TwSnapshot *snapshot)
{
  g_autoptr (TwSnapshot) old_snapshot = diagram->snapshot;
  bool resized = false;

  g_assert (snapshot->lowering == diagram->lowering);
  diagram->snapshot = tw_snapshot_ref (snapshot);
  count_pending_steps (diagram, snapshot);
  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);
      const bool is_built = diagram_node->output.node != NULL;

      if (is_built)
        select_output (diagram, diagram_node, snapshot);
      diagram_node->is_fed = is_built && snapshot->run_spec != NULL
                             && tw_run_spec_get_feed (snapshot->run_spec, diagram_node->output) != NULL;
      diagram_node->queue = is_built ? tw_snapshot_get_queue (snapshot, diagram_node->output.node) : NULL;
      resized |= set_value (diagram, diagram_node, is_built ? get_node_value (diagram_node, snapshot) : NULL);
      if (diagram_node->is_fed || (diagram_node->kind == TW_DIAGRAM_NODE_EXTERNAL && diagram_node->heatmap != NULL))
        diagram_node->state = TW_DIAGRAM_NODE_DONE;
      else
        diagram_node->state = is_built && snapshot->n_steps > 0 && diagram_node->kind != TW_DIAGRAM_NODE_EXTERNAL
                                  ? TW_DIAGRAM_NODE_PRUNED
                                  : TW_DIAGRAM_NODE_IDLE;
    }
  diagram->shown_sample = diagram->sample;
  set_states (diagram, snapshot);
  set_devices (diagram, snapshot);
  if (resized)
    tw_diagram_compute_layout (diagram);
  return resized;
}

void
tw_diagram_inherit_values (TwDiagram *diagram, TwDiagram *old_diagram)
{
  for (guint i = 0; i < diagram->nodes->len; i++)
    {
      TwDiagramNode *const diagram_node = tw_diagram_get_node (diagram, i);
      const TwDiagramNode *const previous_node = tw_diagram_find_node (old_diagram, diagram_node->path);

      if (previous_node != NULL && previous_node->heatmap != NULL && !previous_node->is_batch
          && !tw_diagram_node_shows_gradient (previous_node) && diagram_node->output.node != NULL
          && diagram_node->output.index != TW_EFFECT
          && tw_shape_merge (&diagram_node->shape, &previous_node->shape, NULL))
        {
          set_value (diagram, diagram_node, previous_node->heatmap->tensor);
          diagram_node->state = previous_node->state;
          memcpy (diagram_node->devices, previous_node->devices, sizeof diagram_node->devices);
        }
    }
  tw_diagram_compute_layout (diagram);
}

typedef struct
{
  double min, max;
  double max_abs;
} Range;

static bool
extend_range (Range *range, const TwDiagramNode *diagram_node)
{
  if (diagram_node->heatmap == NULL)
    return false;
  range->min = MIN (range->min, tw_heatmap_get_statistics (diagram_node->heatmap)->min);
  range->max = MAX (range->max, tw_heatmap_get_statistics (diagram_node->heatmap)->max);
  range->max_abs = MAX (range->max_abs, tw_heatmap_get_scale_limit (diagram_node->heatmap));
  return true;
}

TwColorScale
tw_diagram_get_scale (const TwDiagram *diagram, const TwDiagramNode *diagram_node)
{
  const bool is_global = diagram->scale_mode == TW_COLOR_SCALE_GLOBAL && diagram_node->colormap != TW_COLORMAP_IMAGE;
  const TwColorScale *const locked =
      diagram->locked_scales != NULL
          ? g_hash_table_lookup (diagram->locked_scales, diagram_node->scale_group_head->path)
          : NULL;
  Range range = {};
  bool has_values = false;

  if (locked != NULL && locked->colormap == diagram_node->colormap)
    return *locked;
  for (const TwDiagramNode *member = diagram_node->scale_group_head; member != NULL; member = member->scale_group_next)
    has_values |= member->colormap == diagram_node->colormap && extend_range (&range, member);
  for (guint i = 0; is_global && i < diagram->nodes->len; i++)
    if (tw_diagram_get_node (diagram, i)->colormap == diagram_node->colormap
        && tw_diagram_get_node (diagram, i)->preview == diagram_node->preview)
      extend_range (&range, tw_diagram_get_node (diagram, i));

  TwColorScale scale = tw_color_scale_from_range (diagram_node->colormap, MAX (range.min, -range.max_abs),
                                                  MIN (range.max, range.max_abs));
  scale.is_clipped = range.max_abs < MAX (-range.min, range.max);
  if (diagram->locked_scales != NULL && has_values && locked == NULL)
    g_hash_table_insert (diagram->locked_scales, g_strdup (diagram_node->scale_group_head->path),
                         g_memdup2 (&scale, sizeof scale));
  return scale;
}
