/* Fuses SpaceToBatchND, convolution and BatchToSpaceND, TensorFlow's form of a dilated convolution, into the single
 * dilated convolution that other frameworks use. */
#include "engine/core/tensor-elements.h"
#include "engine/interop/frozen/passes.h"

static bool
has_unit_spatial_attr (const TwNode *convolution, const char *attr)
{
  return tw_attr_int_at (convolution->attrs, attr, 1) == 1 && tw_attr_int_at (convolution->attrs, attr, 2) == 1;
}

static bool
is_unit_stride_convolution (const TwNode *node)
{
  return (tw_node_is (node, "Conv2D") || tw_node_is (node, "DepthwiseConv2dNative"))
         && tw_attr_is (node->attrs, "padding", "VALID") && has_unit_spatial_attr (node, "strides")
         && has_unit_spatial_attr (node, "dilations");
}

static bool
has_constant_blocks (const TwNode *node, const char *op)
{
  return tw_node_is (node, op) && tw_output_get_constant (node->inputs[1]) != NULL
         && tw_output_get_constant (node->inputs[1])->size == 2 && tw_output_get_constant (node->inputs[2]) != NULL;
}

static json_int_t
get_input_element (const TwNode *node, int input, int index)
{
  return tw_tensor_get_integer (tw_output_get_constant (node->inputs[input]), index);
}

/* Returns the attributes of the equivalent dilated convolution, or NULL. Crops of the result are subtracted from the
 * padding. */
static json_t *
build_dilated_attrs (const TwNode *space_to_batch, const TwNode *batch_to_space)
{
  json_int_t paddings[4];

  for (int i = 0; i < 4; i++)
    {
      paddings[i] = get_input_element (space_to_batch, 2, i) - get_input_element (batch_to_space, 2, i);
      if (paddings[i] < 0
          || get_input_element (space_to_batch, 1, i / 2) != get_input_element (batch_to_space, 1, i / 2))
        return NULL;
    }
  return json_pack ("{s[iiii] s[iIIi] ss s[iiIIIIii]}", "strides", 1, 1, 1, 1, "dilations", 1,
                    get_input_element (space_to_batch, 1, 0), get_input_element (space_to_batch, 1, 1), 1, "padding",
                    "EXPLICIT", "explicit_paddings", 0, 0, paddings[0], paddings[1], paddings[2], paddings[3], 0, 0);
}

static void
fuse_dilation (TwGraphRewriter *rewriter)
{
  const TwNode *const batch_to_space = rewriter->node;
  const TwNode *const convolution =
      has_constant_blocks (batch_to_space, "BatchToSpaceND") ? batch_to_space->inputs[0].node : NULL;
  const TwNode *const space_to_batch =
      convolution != NULL && is_unit_stride_convolution (convolution) ? convolution->inputs[0].node : NULL;
  json_t *attrs = space_to_batch != NULL && has_constant_blocks (space_to_batch, "SpaceToBatchND")
                      ? build_dilated_attrs (space_to_batch, batch_to_space)
                      : NULL;

  if (attrs == NULL)
    tw_graph_rewriter_copy (rewriter);
  else
    tw_graph_rewriter_emit (rewriter, convolution->op->name,
                            TW_INPUTS (tw_graph_rewriter_lookup (rewriter, space_to_batch->inputs[0]),
                                       tw_graph_rewriter_lookup (rewriter, convolution->inputs[1])),
                            attrs);
}

bool
tw_frozen_fuse_dilations (TwFrozenGraph **frozen, GError **error)
{
  return tw_frozen_apply_pass (frozen, fuse_dilation, NULL, error);
}
