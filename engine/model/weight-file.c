/* Matching a file's tensors with a document's weights. */
#include "engine/model/weight-file.h"

#include "engine/core/string-utils.h"
#include "engine/core/tensor-elements.h"
#include "engine/graph/variables.h"
#include "engine/io/file.h"
#include "engine/io/npy.h"
#include "engine/io/safetensors.h"
#include "engine/lowering/imported-tensor.h"

#include <string.h>

constexpr int MAX_NAMES = 8;

bool
tw_path_is_weight_file (const char *path)
{
  return tw_path_has_extension (path, ".safetensors") || tw_path_has_extension (path, ".npz");
}

GHashTable *
tw_weight_file_read (const char *path, GError **error)
{
  g_autoptr (GBytes) bytes = tw_file_read (path, error);

  if (bytes == NULL)
    return NULL;
  return tw_file_identify (bytes) == TW_FILE_TYPE_ZIP ? tw_npz_parse (bytes, path, error)
                                                      : tw_safetensors_parse (bytes, path, error);
}

char *
tw_names_abridge (const GPtrArray *names)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < MIN (names->len, MAX_NAMES); i++)
    g_string_append_printf (text, "%s%s", i > 0 ? ", " : "", (const char *) names->pdata[i]);
  if (names->len > MAX_NAMES)
    g_string_append_printf (text, ", … (+%u)", names->len - MAX_NAMES);
  return g_utf8_make_valid (text->str, -1);
}

typedef struct
{
  const TwNode *node; /* a Variable, the node of a Const item, or NULL */
  TwDataLayout layout;
} WeightDestination;

static WeightDestination
find_exact_target (const TwLowering *lowering, const char *name)
{
  const TwImportedTensor *const file_tensor = tw_lowering_find_imported_tensor (lowering, name);
  const TwNode *const node =
      file_tensor != NULL ? file_tensor->output.node : tw_graph_find_node (lowering->graph, name);
  const TwLoweredItem *const owner = node != NULL ? tw_lowering_get_owner (lowering, node) : NULL;

  if (owner == NULL || !(tw_node_is (node, "Variable") || g_str_equal (owner->item->type, "Const")))
    return (WeightDestination) {};
  return (WeightDestination) { node, file_tensor != NULL ? file_tensor->layout : TW_DATA_LAYOUT_NATIVE };
}

static WeightDestination
find_target (const TwLowering *lowering, const char *name)
{
  g_autofree char *base_name = g_strndup (name, strlen (name) - (g_str_has_suffix (name, ":0") ? strlen (":0") : 0));
  WeightDestination target = find_exact_target (lowering, name);

  if (target.node == NULL)
    target = find_exact_target (lowering, base_name);
  return target.node != NULL ? target : find_exact_target (lowering, g_strdelimit (base_name, ".", '/'));
}

/* In the file's layout. */
static TwShape
get_expected_shape (WeightDestination target)
{
  const TwShape *const internal_shape = &target.node->outputs[0].shape;
  TwShape shape = *internal_shape;

  for (int axis = 0; axis < shape.rank; axis++)
    shape.dims[axis] = internal_shape->dims[tw_data_layout_get_internal_axis (target.layout, axis)];
  return shape;
}

/* NumPy defaults to float64, so any float type is accepted for a float target. */
static bool
is_compatible (const TwTensor *value, WeightDestination target)
{
  const TwDType dtype = target.node->outputs[0].dtype;
  const TwShape expected = get_expected_shape (target);

  return (value->dtype == dtype || (tw_dtype_in (value->dtype, TW_FLOATS) && tw_dtype_in (dtype, TW_FLOATS)))
         && tw_shape_merge (&value->shape, &expected, NULL);
}

static char *
describe_mismatch (const char *name, const TwTensor *value, WeightDestination target)
{
  const TwShape expected = get_expected_shape (target);

  return g_strdup_printf (_ ("%s (%s %s instead of %s %s)"), name, tw_dtype_name (value->dtype),
                          tw_shape_format (&value->shape).text, tw_dtype_name (target.node->outputs[0].dtype),
                          tw_shape_format (&expected).text);
}

static bool
assign_weight (const TwLowering *lowering, const TwTensor *value, WeightDestination target, TwWeightMatch *match,
               GError **error)
{
  g_autoptr (TwTensor) cast = tw_tensor_cast (value, target.node->outputs[0].dtype, error);
  g_autoptr (TwTensor) converted = cast != NULL ? tw_data_layout_to_internal (target.layout, cast, error) : NULL;

  if (converted == NULL)
    return false;
  if (tw_node_is (target.node, "Variable"))
    {
      g_hash_table_insert (match->variables, g_strdup (target.node->name), g_steal_pointer (&converted));
      return true;
    }
  if (match->document == lowering->document)
    {
      tw_document_unref (match->document);
      match->document = tw_document_copy (lowering->document);
    }
  tw_item_set_constant (
      tw_document_edit_item (match->document, tw_lowering_get_owner (lowering, target.node)->item->id), converted);
  return true;
}

/* Whether a complete file has a value for node: the network's weights and normalization statistics, but neither the
 * optimizer's state nor counters. */
static bool
is_required (const TwLowering *lowering, const TwNode *node)
{
  const TwLoweredItem *const owner = tw_lowering_get_owner (lowering, node);

  if (g_hash_table_contains (lowering->frozen, node))
    return true;
  return tw_node_is (node, "Variable") && node->phase == TW_PHASE_FORWARD && owner != NULL
         && owner->item->visibility != TW_VISIBILITY_HIDDEN
         && (tw_attr_bool (node->attrs, "trainable") || tw_dtype_in (node->outputs[0].dtype, TW_FLOATS));
}

/* The imported file's name and axis order for node, or NULL. */
static const TwImportedTensor *
find_file_tensor (const TwLowering *lowering, const TwNode *node)
{
  const GArray *const tensors = tw_lowering_get_owner (lowering, node)->imported_tensors;

  for (guint i = 0; tensors != NULL && i < tensors->len; i++)
    if (g_array_index (tensors, TwImportedTensor, i).output.node == node
        && g_array_index (tensors, TwImportedTensor, i).name != NULL)
      return &g_array_index (tensors, TwImportedTensor, i);
  return NULL;
}

/* Appends to missing_keys the required nodes that are not in the set targeted. Layers that share an ONNX initializer
 * each have a copy, of which its key has targeted only the first, so the other copies are loaded here. */
static bool
match_remaining_nodes (const TwLowering *lowering, GHashTable *tensors, GHashTable *targeted, TwWeightMatch *match,
                       GPtrArray *missing_keys, GError **error)
{
  for (int id = 0; id < tw_graph_count_nodes (lowering->graph); id++)
    {
      const TwNode *const node = tw_graph_get_node (lowering->graph, id);

      if (g_hash_table_contains (targeted, node) || !is_required (lowering, node))
        continue;

      const TwImportedTensor *const source = find_file_tensor (lowering, node);
      const TwTensor *const value = source != NULL ? g_hash_table_lookup (tensors, source->name) : NULL;
      const WeightDestination target = { node, source != NULL ? source->layout : TW_DATA_LAYOUT_NATIVE };
      if (value == NULL || !is_compatible (value, target))
        g_ptr_array_add (missing_keys, (gpointer) (source != NULL ? source->name : node->name));
      else if (!assign_weight (lowering, value, target, match, error))
        return false;
    }
  return true;
}

static void
write_report (TwWeightMatch *match, guint count, const GPtrArray *unexpected_keys, const GPtrArray *mismatches,
              const GPtrArray *missing_keys)
{
  g_autofree char *unexpected_names = tw_names_abridge (unexpected_keys);
  g_autofree char *mismatch_names = tw_names_abridge (mismatches);
  g_autofree char *missing_names = tw_names_abridge (missing_keys);
  GString *report = g_string_new (NULL);

  g_string_printf (report,
                   g_dngettext (GETTEXT_PACKAGE, "%u of the file’s %u tensor matched.",
                                "%u of the file’s %u tensors matched.", count),
                   count - unexpected_keys->len - mismatches->len, count);
  if (missing_keys->len > 0)
    g_string_append_printf (g_string_append_c (report, '\n'), _ ("Missing keys: %s."), missing_names);
  if (unexpected_keys->len > 0)
    g_string_append_printf (g_string_append_c (report, '\n'), _ ("Unexpected keys: %s."), unexpected_names);
  if (mismatches->len > 0)
    g_string_append_printf (g_string_append_c (report, '\n'), _ ("Mismatched shape or type: %s."), mismatch_names);
  match->report = g_string_free (report, FALSE);
  match->is_complete = unexpected_keys->len + mismatches->len + missing_keys->len == 0;
}

bool
tw_weights_match (const TwDocument *document, GHashTable *tensors, TwWeightMatch *match, GError **error)
{
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_autoptr (GList) names = g_list_sort (g_hash_table_get_keys (tensors), (GCompareFunc) g_strcmp0);
  g_autoptr (GPtrArray) unexpected_keys = g_ptr_array_new ();
  g_autoptr (GPtrArray) mismatches = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) missing_keys = g_ptr_array_new ();
  g_autoptr (GHashTable) targeted = g_hash_table_new (NULL, NULL);
  guint key_count = 0;

  *match = (TwWeightMatch) { tw_document_ref (document), tw_tensor_table_new () };
  for (const GList *name = names; name != NULL; name = name->next)
    {
      const TwTensor *const value = g_hash_table_lookup (tensors, name->data);
      const WeightDestination target = find_target (lowering, name->data);

      /* A counter in PyTorch's batch normalization, which no output depends on and exporters drop. */
      if (target.node == NULL && g_str_has_suffix (name->data, "num_batches_tracked"))
        continue;
      key_count++;
      g_hash_table_add (targeted, (gpointer) target.node);
      if (target.node == NULL)
        g_ptr_array_add (unexpected_keys, name->data);
      else if (!is_compatible (value, target))
        g_ptr_array_add (mismatches, describe_mismatch (name->data, value, target));
      else if (!assign_weight (lowering, value, target, match, error))
        return false;
    }
  if (!match_remaining_nodes (lowering, tensors, targeted, match, missing_keys, error))
    return false;
  write_report (match, key_count, unexpected_keys, mismatches, missing_keys);
  return unexpected_keys->len + mismatches->len < key_count
         || tw_fail (error, TW_ERROR_INVALID_ARGUMENT, "%s", match->report);
}

void
tw_weight_match_clear (TwWeightMatch *match)
{
  g_clear_pointer (&match->document, tw_document_unref);
  g_clear_pointer (&match->variables, g_hash_table_unref);
  g_clear_pointer (&match->report, g_free);
}

static gboolean
move_value (gpointer name, gpointer value, gpointer table)
{
  g_hash_table_insert (table, name, value);
  return TRUE;
}

bool
tw_model_load_weights (TwModel *model, const char *path, bool allow_partial, GError **error)
{
  g_autoptr (GHashTable) tensors = tw_weight_file_read (path, error);
  g_auto (TwWeightMatch) match = {};

  if (tensors == NULL)
    return false;
  if (!tw_weights_match (model->document, tensors, &match, error))
    {
      tw_error_prefix_path (error, path);
      return false;
    }
  if (!match.is_complete && !allow_partial)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
               _ ("The weights do not match the model. %s --partial-weights loads only those that match."),
               match.report);
      tw_error_prefix_path (error, path);
      return false;
    }
  tw_document_unref (model->document);
  model->document = g_steal_pointer (&match.document);
  g_hash_table_foreach_steal (match.variables, move_value, model->variables);
  g_ptr_array_add (model->warnings, g_steal_pointer (&match.report));
  return true;
}
