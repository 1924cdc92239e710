/* Breakpoints, break conditions and overrides. */
#include "engine/debugger/debug-config.h"

#include "engine/document/name-scope.h"

#include <string.h>

static void
override_clear (gpointer data)
{
  TwOverride *const override = data;

  g_free (override->node);
  tw_tensor_unref (override->values);
  g_free (override->label);
}

TwDebugConfig *
tw_debug_config_new (void)
{
  TwDebugConfig *debug_config = g_atomic_rc_box_new0 (TwDebugConfig);

  debug_config->breakpoints = g_ptr_array_new_with_free_func (g_free);
  debug_config->overrides = g_array_new (FALSE, FALSE, sizeof (TwOverride));
  g_array_set_clear_func (debug_config->overrides, override_clear);
  return debug_config;
}

static void
append_override (TwDebugConfig *debug_config, TwOverride override)
{
  override.node = g_strdup (override.node);
  override.values = tw_tensor_ref (override.values);
  override.label = g_strdup (override.label);
  g_array_append_val (debug_config->overrides, override);
}

TwDebugConfig *
tw_debug_config_copy (const TwDebugConfig *debug_config)
{
  TwDebugConfig *copy = tw_debug_config_new ();

  copy->breaks_on_non_finite = debug_config->breaks_on_non_finite;
  copy->threshold = debug_config->threshold;
  copy->display_mode = debug_config->display_mode;
  for (guint i = 0; i < debug_config->breakpoints->len; i++)
    g_ptr_array_add (copy->breakpoints, g_strdup (debug_config->breakpoints->pdata[i]));
  for (guint i = 0; i < debug_config->overrides->len; i++)
    append_override (copy, *tw_debug_config_get_override (debug_config, i));
  return copy;
}

TwDebugConfig *
tw_debug_config_ref (const TwDebugConfig *debug_config)
{
  return g_atomic_rc_box_acquire ((TwDebugConfig *) debug_config);
}

static void
debug_config_clear (TwDebugConfig *debug_config)
{
  g_ptr_array_unref (debug_config->breakpoints);
  g_array_unref (debug_config->overrides);
}

void
tw_debug_config_unref (TwDebugConfig *debug_config)
{
  g_atomic_rc_box_release_full (debug_config, (GDestroyNotify) debug_config_clear);
}

/* Updates *name if its item was renamed. Returns false if the name no longer refers to anything. */
static bool
track_rename (char **name, const TwDocument *from, const TwDocument *to)
{
  for (guint i = 0; i < from->items->len; i++)
    {
      const TwItem *const old_item = tw_document_get_nth_item (from, i);
      const TwItem *const new_item =
          tw_path_contains (old_item->name, *name) ? tw_document_get_item (to, old_item->id) : NULL;

      if (new_item != NULL)
        {
          g_autofree char *old_name = *name;

          *name = g_strconcat (new_item->name, old_name + strlen (old_item->name), NULL);
          return true;
        }
    }
  for (guint i = 0; i < to->items->len; i++)
    if (tw_path_contains (*name, tw_document_get_nth_item (to, i)->name))
      return true;
  return false;
}

/* A node that is missing while its item still exists is only temporarily invalid, so its override is retained. */
static bool
is_override_compatible (const TwOverride *override, TwGraph *graph)
{
  const TwNode *const node = tw_graph_find_node (graph, override->node);

  return node == NULL
         || (override->output < node->n_outputs && node->outputs[override->output].dtype == override->values->dtype
             && tw_shape_equal (&node->outputs[override->output].shape, &override->shape));
}

TwDebugConfig *
tw_debug_config_migrate (const TwDebugConfig *debug_config, const TwLowering *from, const TwLowering *to)
{
  TwDebugConfig *copy = tw_debug_config_copy (debug_config);

  for (guint i = copy->breakpoints->len; i-- > 0;)
    if (!track_rename ((char **) &copy->breakpoints->pdata[i], from->document, to->document))
      g_ptr_array_remove_index (copy->breakpoints, i);
  for (guint i = copy->overrides->len; i-- > 0;)
    {
      TwOverride *const override = &g_array_index (copy->overrides, TwOverride, i);

      if (!track_rename (&override->node, from->document, to->document)
          || !is_override_compatible (override, to->graph))
        g_array_remove_index (copy->overrides, i);
    }
  return copy;
}

bool
tw_debug_config_has_breakpoint_in (const TwDebugConfig *debug_config, const char *path)
{
  for (guint i = 0; i < debug_config->breakpoints->len; i++)
    if (tw_path_contains (path, debug_config->breakpoints->pdata[i]))
      return true;
  return false;
}

bool
tw_debug_config_has_override_in (const TwDebugConfig *debug_config, const char *path)
{
  for (guint i = 0; i < debug_config->overrides->len; i++)
    if (tw_path_contains (path, tw_debug_config_get_override (debug_config, i)->node))
      return true;
  return false;
}

void
tw_debug_config_toggle_breakpoint (TwDebugConfig *debug_config, const char *path)
{
  const guint count = debug_config->breakpoints->len;

  for (guint i = count; i-- > 0;)
    if (tw_path_contains (path, debug_config->breakpoints->pdata[i]))
      g_ptr_array_remove_index (debug_config->breakpoints, i);
  if (debug_config->breakpoints->len == count)
    g_ptr_array_add (debug_config->breakpoints, g_strdup (path));
}

static bool
targets_output (const TwOverride *override, TwOutput output)
{
  return override->output == output.index && g_str_equal (override->node, output.node->name);
}

bool
tw_debug_config_is_element_overridden (const TwDebugConfig *debug_config, TwOutput output, int64_t index)
{
  for (guint i = 0; i < debug_config->overrides->len; i++)
    {
      const TwOverride *const override = tw_debug_config_get_override (debug_config, i);
      const int64_t offset = index - override->first;

      if (targets_output (override, output) && offset >= 0 && offset % override->stride == 0
          && offset / override->stride < override->count)
        return true;
    }
  return false;
}

int
tw_debug_config_find_override (const TwDebugConfig *debug_config, TwOutput output, TwIndexRange positions)
{
  for (guint i = 0; i < debug_config->overrides->len; i++)
    {
      const TwOverride *const override = tw_debug_config_get_override (debug_config, i);

      if (targets_output (override, output) && override->first == positions.first
          && override->stride == positions.stride && override->count == positions.count)
        return (int) i;
    }
  return -1;
}

TwIndexRange
tw_index_range_for_channel (const TwTensor *value, int64_t index)
{
  const int64_t channels = value->shape.rank > 0 ? tw_shape_dim (&value->shape, -1) : 1;

  return (TwIndexRange) { index % channels, channels, TW_ALL_ELEMENTS };
}

int
tw_debug_config_find_zero_override (const TwDebugConfig *debug_config, TwOutput output, TwIndexRange positions)
{
  const int index = tw_debug_config_find_override (debug_config, output, positions);
  const TwTensor *const values = index >= 0 ? tw_debug_config_get_override (debug_config, index)->values : NULL;

  return values != NULL && values->size == 1 && values->dtype != TW_STRING && tw_tensor_get_real (values, 0) == 0
             ? index
             : -1;
}

void
tw_debug_config_add_override (TwDebugConfig *debug_config, TwOutput output, TwIndexRange positions,
                              const TwTensor *values, const char *label)
{
  const int old_index = tw_debug_config_find_override (debug_config, output, positions);

  g_assert (values->size > 0 && values->dtype == tw_output_get_info (output)->dtype && positions.stride > 0);
  if (old_index >= 0)
    g_array_remove_index (debug_config->overrides, old_index);
  append_override (debug_config,
                   (TwOverride) { output.node->name, output.index, tw_output_get_info (output)->shape, positions.first,
                                  positions.stride, positions.count, (TwTensor *) values, (char *) label });
}

bool
tw_debug_config_apply_overrides (const TwDebugConfig *debug_config, TwOutput output, TwTensor **value, GError **error)
{
  for (guint i = 0; i < debug_config->overrides->len; i++)
    {
      const TwOverride *const override = tw_debug_config_get_override (debug_config, i);
      int64_t written_count = 0;

      if (!targets_output (override, output) || override->values->dtype != (*value)->dtype)
        continue;
      if (!tw_tensor_make_writable (value, error))
        return false;
      for (int64_t element = override->first; element < (*value)->size && written_count < override->count;
           element += override->stride)
        tw_tensor_copy_elements (*value, element, override->values, written_count++ % override->values->size, 1);
    }
  return true;
}
