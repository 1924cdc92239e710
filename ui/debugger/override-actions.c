/* Actions for drawing on the input and for overriding values. */
#include "engine/core/tensor-elements.h"
#include "engine/core/tensor-literal.h"
#include "engine/debugger/kernel-presets.h"
#include "ui/debugger/debug.h"
#include "ui/debugger/value-dialog.h"
#include "ui/model/workspace.h"
#include "ui/widgets/workspace-window.h"

#include <string.h>

static bool
has_image_input (const TwWorkspace *workspace)
{
  return tw_input_sample_get_feed (tw_workspace_get_input_sample (workspace)) != NULL;
}

static bool
is_drawing (const TwWorkspace *workspace)
{
  return tw_input_sample_is_drawing (tw_workspace_get_input_sample (workspace));
}

/* Takes ownership of debug_config. Switches from TW_SHOW_BEFORE to TW_SHOW_AFTER, so that the new override is
 * visible. */
static void
commit_overrides (TwWorkspace *workspace, TwDebugConfig *debug_config)
{
  if (debug_config->display_mode == TW_SHOW_BEFORE)
    debug_config->display_mode = TW_SHOW_AFTER;
  tw_debugger_set_overrides (tw_workspace_get_debugger (workspace), debug_config);
}

/* The actions stay enabled without a pinned element, so that activating one explains how to pin. */
static const TwTensor *
require_pinned (TwWorkspace *workspace)
{
  const TwElementRef pinned = tw_view_state_get_pinned_element (tw_workspace_get_view_state (workspace));
  const TwTensor *const value = tw_session_proxy_find_value (tw_workspace_get_session_proxy (workspace), pinned.output);

  if (value != NULL && pinned.index < value->size)
    return value;
  tw_workspace_show_message (workspace, _ ("First click an element of a feature map, or a weight, to pin it."));
  return NULL;
}

/* A float scalar may have any form that strtod() accepts, such as .5 or nan. */
static TwTensor *
parse_values (const char *text, TwDType dtype, GError **error)
{
  char *end = NULL;
  const double number = g_ascii_strtod (text, &end);

  if (tw_dtype_in (dtype, TW_FLOATS) && end != text && *end == '\0')
    return tw_tensor_new_scalar (dtype, number, error);
  return tw_tensor_parse (text, dtype, error);
}

static bool
apply_element_override (TwDebugConfig *debug_config, const TwWorkspace *workspace, TwElementRef element,
                        const char *text, GError **error)
{
  const TwTensor *const tensor =
      tw_session_proxy_find_value (tw_workspace_get_session_proxy (workspace), element.output);
  g_autoptr (TwTensor) value = parse_values (text, tw_output_get_info (element.output)->dtype, error);

  if (value == NULL)
    return false;
  if (value->size != 1 || tensor == NULL)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("An element takes one value."));

  g_autofree char *index_text = tw_format_index ("", &tensor->shape, element.index);
  g_autofree char *value_text = tw_format_element (value, 0, 4);
  g_autofree char *label = g_strdup_printf ("%s = %s", index_text, value_text);
  tw_debug_config_add_override (debug_config, element.output, (TwIndexRange) { element.index, 1, 1 }, value,
                                g_strstrip (label));
  return true;
}

static void
show_element_dialog (GtkWindow *window, TwWorkspace *workspace)
{
  const TwElementRef pinned = tw_view_state_get_pinned_element (tw_workspace_get_view_state (workspace));
  const TwTensor *const value = require_pinned (workspace);

  if (value == NULL)
    return;

  g_autofree char *index_text = tw_format_index (pinned.output.node->name, &value->shape, pinned.index);
  g_autofree char *text = tw_tensor_element_to_string (value, pinned.index);
  tw_value_dialog_show (
      window, workspace,
      &(TwValueDialogOptions) {
          index_text, _ ("Try another value here. The override is temporary: it is never saved or used in training."),
          text, _ ("_Try It"), apply_element_override, commit_overrides, pinned });
}

/* Whether suffix, without its leading 1s, equals the last dimensions of shape, so that tiling it fills shape. */
static bool
is_shape_suffix (const TwShape *suffix, const TwShape *shape)
{
  TwShape tail = *suffix;

  while (tail.rank > 0 && tail.dims[0] == 1)
    memmove (tail.dims, tail.dims + 1, --tail.rank * sizeof (int64_t));
  for (int axis_from_end = 1; axis_from_end <= tail.rank; axis_from_end++)
    if (axis_from_end > shape->rank || tw_shape_dim (&tail, -axis_from_end) != tw_shape_dim (shape, -axis_from_end))
      return false;
  return true;
}

static bool
apply_tensor_override (TwDebugConfig *debug_config, const TwWorkspace *workspace, TwElementRef target, const char *text,
                       GError **error)
{
  const TwTensor *const tensor =
      tw_session_proxy_find_value (tw_workspace_get_session_proxy (workspace), target.output);
  const TwShape *const shape = tensor != NULL ? &tensor->shape : &tw_output_get_info (target.output)->shape;
  g_autoptr (TwTensor) values = parse_values (text, tw_output_get_info (target.output)->dtype, error);

  if (values == NULL)
    return false;
  if (values->size == 0
      || !(is_shape_suffix (&values->shape, shape)
           || (values->shape.rank == 1 && values->size == tw_shape_size (shape))))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Values of the shape %s cannot be broadcast to the shape %s."),
                    tw_shape_format (&values->shape).text, tw_shape_format (shape).text);

  g_autofree char *label = g_strdup_printf (_ ("all elements = %s"), text);
  tw_debug_config_add_override (debug_config, target.output, (TwIndexRange) { 0, 1, TW_ALL_ELEMENTS }, values, label);
  return true;
}

static bool
has_value (const TwWorkspace *workspace)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));

  return diagram_node != NULL && diagram_node->heatmap != NULL && diagram_node->heatmap->tensor->size > 0;
}

static void
show_tensor_dialog (GtkWindow *window, TwWorkspace *workspace)
{
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));
  g_autofree char *heading = g_strdup_printf (_ ("Override %s"), diagram_node->title);
  g_autofree char *body =
      g_strdup_printf (_ ("Type one value for all elements, or lists such as [[1, 2], [3, 4]] for the shape %s or "
                          "for its last axes. They are never saved or used in training."),
                       tw_shape_format (&diagram_node->shape).text);

  tw_value_dialog_show (
      window, workspace,
      &(TwValueDialogOptions) {
          heading, body, "0", _ ("_Try It"), apply_tensor_override, commit_overrides, { diagram_node->output } });
}

static int
find_ablation (const TwWorkspace *workspace)
{
  const TwElementRef pinned = tw_view_state_get_pinned_element (tw_workspace_get_view_state (workspace));
  const TwTensor *const value = tw_session_proxy_find_value (tw_workspace_get_session_proxy (workspace), pinned.output);

  return value != NULL && value->size > 0
             ? tw_debug_config_find_zero_override (tw_debugger_get_config (tw_workspace_get_debugger (workspace)),
                                                   pinned.output, tw_index_range_for_channel (value, pinned.index))
             : -1;
}

static bool
is_ablated (const TwWorkspace *workspace)
{
  return find_ablation (workspace) >= 0;
}

static void
set_ablated (TwWorkspace *workspace, bool ablated)
{
  const TwTensor *const value = require_pinned (workspace);
  g_autoptr (TwTensor) zero = value != NULL ? tw_tensor_new_zeros (value->dtype, TW_SHAPE_SCALAR, NULL) : NULL;

  if (zero == NULL)
    return;

  const TwIndexRange positions = tw_index_range_for_channel (
      value, tw_view_state_get_pinned_element (tw_workspace_get_view_state (workspace)).index);
  g_autofree char *label = g_strdup_printf (_ ("channel %lld ablated"), (long long) positions.first);
  TwDebugConfig *debug_config = tw_debug_config_copy (tw_debugger_get_config (tw_workspace_get_debugger (workspace)));
  if (ablated)
    tw_debug_config_add_override (debug_config,
                                  tw_view_state_get_pinned_element (tw_workspace_get_view_state (workspace)).output,
                                  positions, zero, label);
  else
    g_array_remove_index (debug_config->overrides, find_ablation (workspace));
  commit_overrides (workspace, debug_config);
}

static bool
has_overrides (const TwWorkspace *workspace)
{
  return tw_debugger_get_config (tw_workspace_get_debugger (workspace))->overrides->len > 0;
}

static void
remove_overrides (TwWorkspace *workspace)
{
  TwDebugConfig *debug_config = tw_debug_config_copy (tw_debugger_get_config (tw_workspace_get_debugger (workspace)));

  g_array_set_size (debug_config->overrides, 0);
  tw_debugger_set_overrides (tw_workspace_get_debugger (workspace), debug_config);
}

static void
show_before (TwWorkspace *workspace, bool checked)
{
  tw_debugger_set_comparison (tw_workspace_get_debugger (workspace), checked ? TW_SHOW_BEFORE : TW_SHOW_AFTER);
}

static bool
shows_before (const TwWorkspace *workspace)
{
  return tw_debugger_get_config (tw_workspace_get_debugger (workspace))->display_mode == TW_SHOW_BEFORE;
}

static void
show_after (TwWorkspace *workspace, bool checked)
{
  tw_debugger_set_comparison (tw_workspace_get_debugger (workspace), TW_SHOW_AFTER);
}

static bool
shows_after (const TwWorkspace *workspace)
{
  return tw_debugger_get_config (tw_workspace_get_debugger (workspace))->display_mode == TW_SHOW_AFTER;
}

static void
show_difference (TwWorkspace *workspace, bool checked)
{
  tw_debugger_set_comparison (tw_workspace_get_debugger (workspace), checked ? TW_SHOW_DIFFERENCE : TW_SHOW_AFTER);
}

static bool
shows_difference (const TwWorkspace *workspace)
{
  return tw_debugger_get_config (tw_workspace_get_debugger (workspace))->display_mode == TW_SHOW_DIFFERENCE;
}

static void
set_drawing (TwWorkspace *workspace, bool checked)
{
  tw_input_sample_set_drawing (tw_workspace_get_input_sample (workspace), checked);
}

static void
clear_drawing (TwWorkspace *workspace)
{
  tw_input_sample_clear_drawing (tw_workspace_get_input_sample (workspace));
}

const TwAction tw_override_actions[] = {
  { "draw", "d", .set_checked = set_drawing, .is_checked = is_drawing, .is_enabled = has_image_input },
  { "clear-drawing", NULL, clear_drawing, .is_enabled = has_image_input },
  { "set-cell", "equal", .activate_with_window = show_element_dialog },
  { "mute", "<Shift>m", .set_checked = set_ablated, .is_checked = is_ablated },
  { "override", NULL, .activate_with_window = show_tensor_dialog, .is_enabled = has_value },
  { "remove-overrides", NULL, remove_overrides, .is_enabled = has_overrides },
  { "show-before", "b", .set_checked = show_before, .is_checked = shows_before, .is_enabled = has_overrides },
  { "show-after", NULL, .set_checked = show_after, .is_checked = shows_after, .is_enabled = has_overrides },
  { "show-difference", "<Shift>b", .set_checked = show_difference, .is_checked = shows_difference,
    .is_enabled = has_overrides },
  {},
};

/* Applies the preset to the filter of the pinned feature map or weight, or else to the first filter. */
static void
on_apply_filter_preset (GSimpleAction *action, GVariant *name, gpointer window)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  const TwDiagramNode *const diagram_node = tw_view_state_get_active_node (tw_workspace_get_view_state (workspace));
  const TwNode *const convolution =
      diagram_node != NULL
          ? tw_find_convolution (tw_editor_get_lowering (tw_workspace_get_editor (workspace)), diagram_node->path)
          : NULL;
  const TwFilterPreset *const preset = tw_filter_preset_find (g_variant_get_string (name, NULL));
  const TwElementRef pinned = tw_view_state_get_pinned_element (tw_workspace_get_view_state (workspace));
  g_autoptr (TwDebugConfig) debug_config =
      tw_debug_config_copy (tw_debugger_get_config (tw_workspace_get_debugger (workspace)));
  g_autoptr (GError) error = NULL;

  if (convolution == NULL || preset == NULL)
    {
      tw_workspace_show_message (
          workspace, _ ("First select a convolution, and click the feature map whose filter is to change."));
      return;
    }

  const bool is_pinned =
      tw_output_equal (pinned.output, diagram_node->output) || tw_output_equal (pinned.output, convolution->inputs[1]);
  if (tw_debug_config_add_filter_preset (debug_config, convolution, is_pinned ? pinned.index : 0, preset, &error))
    commit_overrides (workspace, g_steal_pointer (&debug_config));
  else
    tw_workspace_report_error (workspace, error);
}

static void
on_remove_override (GSimpleAction *action, GVariant *index, gpointer window)
{
  TwWorkspace *const workspace = tw_workspace_window_get_workspace (window);
  TwDebugConfig *debug_config = tw_debug_config_copy (tw_debugger_get_config (tw_workspace_get_debugger (workspace)));

  if (g_variant_get_uint32 (index) < debug_config->overrides->len)
    g_array_remove_index (debug_config->overrides, g_variant_get_uint32 (index));
  tw_debugger_set_overrides (tw_workspace_get_debugger (workspace), debug_config);
}

void
tw_override_add_parameterized_actions (GtkWindow *window)
{
  static const GActionEntry entries[] = { { "preset", on_apply_filter_preset, "s" },
                                          { "remove-override", on_remove_override, "u" } };

  g_action_map_add_action_entries (G_ACTION_MAP (window), entries, G_N_ELEMENTS (entries), window);
}
