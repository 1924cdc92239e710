/* Public API: accessors for the graph, dtype and shape of a TwOutput. */
#include "engine/api/scope.h"

/* Returns NULL for TW_EFFECT and TW_NO_OUTPUT. */
static const TwValueInfo *
find_output_info (TwOutput output)
{
  return output.index >= 0 && output.index < tw_output_count (output) ? tw_output_get_info (output) : NULL;
}

TwOutput
tw_output_at (TwOutput output, int index)
{
  if (output.node == NULL)
    return TW_NO_OUTPUT;
  if (index < TW_EFFECT || index >= output.node->n_outputs)
    return tw_builder_fail (tw_scope_get_builder (), TW_ERROR_INVALID_ARGUMENT, _ ("%s has no output %d."),
                            output.node->name, index);
  return tw_node_output (output.node, index);
}

int
tw_output_count (TwOutput output)
{
  return output.node != NULL ? output.node->n_outputs : 0;
}

TwGraph *
tw_output_get_graph (TwOutput output)
{
  return output.node != NULL ? output.node->graph : NULL;
}

TwDType
tw_output_get_dtype (TwOutput output)
{
  return find_output_info (output) != NULL ? find_output_info (output)->dtype : TW_DTYPE_UNKNOWN;
}

TwShape
tw_output_get_shape (TwOutput output)
{
  return find_output_info (output) != NULL ? find_output_info (output)->shape : TW_SHAPE_UNKNOWN;
}

char *
tw_output_to_string (TwOutput output)
{
  g_autofree char *name = tw_output_name (output);
  const TwValueInfo *const info = find_output_info (output);

  if (output.node == NULL)
    return g_steal_pointer (&name);
  if (info == NULL)
    return g_strdup_printf ("Operation(\"%s\", type=%s)", name, output.node->op->name);

  GString *text = g_string_new (NULL);
  g_string_append_printf (text, "Tensor(\"%s\"", name);
  if (info->shape.rank != TW_UNKNOWN)
    g_string_append_printf (text, ", shape=%s", tw_shape_format (&info->shape).text);
  g_string_append_printf (text, ", dtype=%s", tw_dtype_name (info->dtype));
  if (output.node->device != NULL)
    g_string_append_printf (text, ", device=%s", output.node->device);
  return g_string_free (g_string_append_c (text, ')'), FALSE);
}
