/* Rewrite passes shared by several export formats. */
#include "engine/interop/frozen/passes.h"

#include "engine/core/tensor-elements.h"
#include "engine/interop/frozen/node-parameters.h"
#include "kernels/reference/resize.h"

static json_t *
build_placeholder_attrs (const TwNode *placeholder, TwShape shape)
{
  return json_pack ("{ss so}", "dtype", tw_dtype_name (placeholder->outputs[0].dtype), "shape",
                    tw_json_from_shape (&shape));
}

/* Programs flatten with x.reshape(x.shape[0], -1), which becomes several nodes and makes all downstream shapes
 * unknown. With a concrete batch size those nodes can be folded. The pass evaluates them for a small and a large
 * batch size, and folds the values that are equal for both. */

static const int64_t probe_batch_sizes[2] = { 2, 1009 };

static void
substitute_batch_size (TwGraphRewriter *rewriter)
{
  TwShape shape = rewriter->node->outputs[0].shape;

  if (!tw_node_is (rewriter->node, "Placeholder") || shape.rank < 1 || shape.dims[0] != TW_UNKNOWN)
    {
      tw_graph_rewriter_copy (rewriter);
      return;
    }
  shape.dims[0] = *(const int64_t *) rewriter->data;
  tw_graph_rewriter_emit (rewriter, "Placeholder", TW_NO_INPUTS, build_placeholder_attrs (rewriter->node, shape));
}

/* Computes the Reshape target, with -1 for the one batch-dependent dimension. Returns false if that cannot express
 * it. */
static bool
merge_probe_shapes (const TwShape *small, const TwShape *large, TwShape *merged)
{
  int differences = 0;

  *merged = *small;
  if (!tw_shape_is_known (small) || !tw_shape_is_known (large) || small->rank != large->rank
      || tw_shape_size (small) == 0)
    return false;
  for (int axis = 0; axis < small->rank; axis++)
    if (small->dims[axis] != large->dims[axis])
      {
        merged->dims[axis] = -1;
        differences++;
      }
  return differences <= 1 && tw_shape_size (small) <= INT32_MAX;
}

static void
fold_node_shape (TwGraphRewriter *rewriter)
{
  const TwGraphRewriter *const probes = rewriter->data;
  const TwNode *const node = rewriter->node;
  const TwValueInfo *const small = tw_output_get_info (tw_graph_rewriter_lookup (&probes[0], tw_node_output (node, 0)));
  const TwValueInfo *const large = tw_output_get_info (tw_graph_rewriter_lookup (&probes[1], tw_node_output (node, 0)));
  TwShape shape;

  if (node->n_outputs == 1 && tw_dtype_in (small->dtype, TW_INDICES) && small->value != NULL && large->value != NULL
      && tw_tensor_equal (small->value, large->value))
    {
      tw_graph_rewriter_emit_constant (rewriter, small->value);
      return;
    }
  if (tw_node_is (node, "Reshape") && tw_output_get_constant (rewriter->inputs[1]) == NULL
      && merge_probe_shapes (&small->shape, &large->shape, &shape))
    rewriter->inputs[1] = tw_build_int_vector (&rewriter->builder, "shape", shape.rank, shape.dims);
  tw_graph_rewriter_copy (rewriter);
}

bool
tw_frozen_fold_shapes (TwFrozenGraph **frozen, GError **error)
{
  const GPtrArray *const nodes = (*frozen)->nodes;
  TwGraphRewriter probes[2];
  bool accepts_any_batch_size = true;

  for (int probe = 0; probe < 2; probe++)
    {
      tw_graph_rewriter_init (&probes[probe], nodes, &probe_batch_sizes[probe]);
      for (guint i = 0; i < nodes->len && accepts_any_batch_size; i++)
        {
          tw_graph_rewriter_set_node (&probes[probe], nodes->pdata[i]);
          substitute_batch_size (&probes[probe]);
          accepts_any_batch_size = probes[probe].builder.error == NULL;
        }
    }

  const bool ok = !accepts_any_batch_size || tw_frozen_apply_pass (frozen, fold_node_shape, probes, error);
  tw_graph_rewriter_clear (&probes[0]);
  tw_graph_rewriter_clear (&probes[1]);
  return ok;
}

/* data maps a placeholder to its TwSignatureTensor. */
static void
transpose_input (TwGraphRewriter *rewriter)
{
  const TwNode *const node = rewriter->node;
  const TwSignatureTensor *const tensor = g_hash_table_lookup ((GHashTable *) rewriter->data, node);
  TwShape shape = tw_shape_from_rank (4);
  int64_t axes[4];

  if (tensor == NULL || tensor->layout == TW_DATA_LAYOUT_NATIVE)
    {
      tw_graph_rewriter_copy (rewriter);
      return;
    }
  for (int axis = 0; axis < 4; axis++)
    {
      axes[axis] = tw_data_layout_get_file_axis (tensor->layout, axis);
      shape.dims[axes[axis]] = node->outputs[0].shape.dims[axis];
    }
  tw_graph_rewriter_emit (rewriter, "Placeholder", TW_NO_INPUTS, build_placeholder_attrs (node, shape));

  const TwOutput fed = tw_graph_rewriter_lookup (rewriter, tw_node_output (node, 0));
  const TwOutput permutation = tw_build_int_vector (&rewriter->builder, "perm", 4, axes);
  tw_graph_rewriter_replace (rewriter, 0, tw_build (&rewriter->builder, "Transpose", TW_INPUTS (fed, permutation)));
}

bool
tw_frozen_transpose_signature (TwFrozenGraph **frozen, GError **error)
{
  g_autoptr (GHashTable) signature_inputs = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < (*frozen)->inputs->len; i++)
    {
      TwSignatureTensor *const tensor = &g_array_index ((*frozen)->inputs, TwSignatureTensor, i);

      g_hash_table_insert (signature_inputs, (gpointer) tensor->output.node, tensor);
    }
  if (!tw_frozen_apply_pass (frozen, transpose_input, signature_inputs, error))
    return false;

  g_auto (TwBuilder) builder = { .graph = (*frozen)->graph };
  for (guint i = 0; i < (*frozen)->inputs->len; i++)
    g_array_index ((*frozen)->inputs, TwSignatureTensor, i).layout = TW_DATA_LAYOUT_NATIVE;
  for (guint i = 0; i < (*frozen)->outputs->len; i++)
    {
      TwSignatureTensor *const tensor = &g_array_index ((*frozen)->outputs, TwSignatureTensor, i);
      const TwOutput transposed = tw_build_to_file_layout (&builder, tensor->output, tensor->layout);

      if (!tw_builder_finish (&builder, error))
        return false;
      *tensor = (TwSignatureTensor) { tensor->name, transposed, TW_DATA_LAYOUT_NATIVE };
    }
  tw_frozen_graph_update_nodes (*frozen);
  return true;
}

static void
remove_identity (TwGraphRewriter *rewriter)
{
  if (tw_node_is (rewriter->node, "Identity") && tw_frozen_graph_get_dropout_rate (rewriter->data, rewriter->node) < 0)
    tw_graph_rewriter_replace (rewriter, 0, rewriter->inputs[0]);
  else
    tw_graph_rewriter_copy (rewriter);
}

bool
tw_frozen_remove_identities (TwFrozenGraph **frozen, GError **error)
{
  return tw_frozen_apply_pass (frozen, remove_identity, *frozen, error);
}

/* Resizes along one axis: each output element is an input element or a linear interpolation of two. */
static TwOutput
add_axis_resize (TwBuilder *builder, TwOutput x, int axis, TwResize resize)
{
  const TwDType dtype = resize.bilinear ? tw_output_get_info (x)->dtype : TW_FLOAT32;
  const TwShape weight_shape = axis == 1 ? TW_SHAPE (resize.out_width, 1, 1) : TW_SHAPE (resize.out_width, 1);
  g_autoptr (TwTensor) weights = tw_tensor_new (dtype, weight_shape, &builder->error);
  g_autofree int64_t *lower_indices = g_new (int64_t, weights != NULL ? resize.out_width : 0);
  g_autofree int64_t *upper_indices = g_new (int64_t, weights != NULL ? resize.out_width : 0);

  if (weights == NULL)
    return TW_NO_OUTPUT;
  for (int64_t output_index = 0; output_index < resize.out_width; output_index++)
    {
      const TwInterpolationWeights blend = tw_resize_get_weights (&resize, output_index);

      lower_indices[output_index] = blend.pixels[0];
      upper_indices[output_index] = blend.pixels[blend.count - 1];
      tw_tensor_set_real (weights, output_index, blend.weights[blend.count - 1]);
    }

  const TwOutput axis_input = tw_build_scalar (builder, "axis", TW_INT32, axis);
  const TwOutput lower = tw_build (
      builder, "GatherV2",
      TW_INPUTS (x, tw_build_int_vector (builder, "firsts", (int) resize.out_width, lower_indices), axis_input));
  if (!resize.bilinear)
    return lower;

  const TwOutput upper = tw_build (
      builder, "GatherV2",
      TW_INPUTS (x, tw_build_int_vector (builder, "lasts", (int) resize.out_width, upper_indices), axis_input));
  const TwOutput delta = tw_build (builder, "Sub", TW_INPUTS (upper, lower));
  const TwOutput weighted_delta =
      tw_build (builder, "Mul", TW_INPUTS (delta, tw_build_constant (builder, "shares", weights)));
  return tw_build (builder, "Add", TW_INPUTS (lower, weighted_delta));
}

static bool
needs_resize_decomposition (const TwNode *node)
{
  if (!tw_op_has_trait (tw_op_get_forward_op (node->op), TW_TRAIT_RESIZE)
      || tw_attr_bool (node->attrs, "half_pixel_centers"))
    return false;
  return tw_node_is (node, "ResizeBilinear") || tw_attr_bool (node->attrs, "align_corners")
         || tw_resize_get_factor (node, 1) * tw_resize_get_factor (node, 2) == 0;
}

static void
decompose_resize (TwGraphRewriter *rewriter)
{
  const TwNode *const node = rewriter->node;
  TwBuilder *const builder = &rewriter->builder;

  if (!needs_resize_decomposition (node))
    {
      tw_graph_rewriter_copy (rewriter);
      return;
    }

  const TwResizeAlignment alignment = tw_attr_bool (node->attrs, "align_corners") ? TW_ALIGN_CORNERS : TW_ALIGN_ORIGINS;
  TwOutput x = rewriter->inputs[0];
  if (tw_output_get_info (x)->dtype != node->outputs[0].dtype)
    x = tw_build_with (builder, "Cast", TW_INPUTS (x), "DstT=%s", tw_dtype_name (node->outputs[0].dtype));
  for (int axis = 2; axis >= 1 && x.node != NULL && builder->error == NULL; axis--)
    {
      const int64_t from = tw_shape_dim (tw_output_get_static_shape (node->inputs[0]), axis);
      const int64_t to = tw_shape_dim (&node->outputs[0].shape, axis);

      if (from < 1 || to < 1)
        tw_set_dynamic_shape_error (&builder->error, node, rewriter->data);
      else
        x = add_axis_resize (builder, x, axis,
                             (TwResize) { 1, 1, from, 1, to, 1, alignment, tw_node_is (node, "ResizeBilinear") });
    }
  tw_graph_rewriter_replace (rewriter, 0, x);
}

bool
tw_frozen_decompose_resizes (TwFrozenGraph **frozen, const char *target, GError **error)
{
  return tw_frozen_apply_pass (frozen, decompose_resize, target, error);
}
