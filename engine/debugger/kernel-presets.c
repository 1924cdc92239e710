/* Classic image-processing kernels. */
#include "engine/debugger/kernel-presets.h"

#include "engine/core/tensor-elements.h"

const TwFilterPreset tw_filter_presets[] = {
  { "sobel-x", N_ ("Sobel, vertical edges"), { { -1, 0, 1 }, { -2, 0, 2 }, { -1, 0, 1 } }, 1 },
  { "sobel-y", N_ ("Sobel, horizontal edges"), { { -1, -2, -1 }, { 0, 0, 0 }, { 1, 2, 1 } }, 1 },
  { "outline", N_ ("Outline"), { { 0, -1, 0 }, { -1, 4, -1 }, { 0, -1, 0 } }, 1 },
  { "blur", N_ ("Blur"), { { 1, 2, 1 }, { 2, 4, 2 }, { 1, 2, 1 } }, 16 },
  { "sharpen", N_ ("Sharpen"), { { 0, -1, 0 }, { -1, 5, -1 }, { 0, -1, 0 } }, 1 },
  { "identity", N_ ("Identity"), { { 0, 0, 0 }, { 0, 1, 0 }, { 0, 0, 0 } }, 1 },
  {},
};

const TwFilterPreset *
tw_filter_preset_find (const char *name)
{
  for (const TwFilterPreset *preset = tw_filter_presets; preset->name != NULL; preset++)
    if (g_str_equal (preset->name, name))
      return preset;
  return NULL;
}

const TwNode *
tw_find_convolution (const TwLowering *lowering, const char *path)
{
  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);

      for (int id = lowered->first_node; id < lowered->first_node + lowered->n_nodes; id++)
        {
          const TwNode *const node = tw_graph_get_node (lowering->graph, id);

          if (tw_node_has_trait (node, TW_TRAIT_CONVOLUTION)
              && (g_str_equal (path, lowered->item->name) || g_str_equal (path, node->name)
                  || g_str_equal (path, node->inputs[1].node->name)))
            return node;
        }
    }
  return NULL;
}

bool
tw_debug_config_add_filter_preset (TwDebugConfig *debug_config, const TwNode *convolution, int64_t channel_index,
                                   const TwFilterPreset *preset, GError **error)
{
  const TwOutput filter = convolution->inputs[1];
  const TwShape *const shape = &tw_output_get_info (filter)->shape;

  if (!tw_shape_is_known (shape) || tw_shape_size (shape) == 0 || shape->dims[0] < 3 || shape->dims[1] < 3)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("A preset needs a kernel of 3×3 or more, but %s is %s."),
                    filter.node->name, tw_shape_format (shape).text);

  /* Each output channel of a depthwise convolution reads one input channel. */
  const int64_t depth = tw_node_is (convolution, "Conv2D") ? shape->dims[2] : 1;
  const int64_t channel_count = shape->dims[2] * shape->dims[3] / depth;
  g_autoptr (TwTensor) values =
      tw_tensor_new_zeros (tw_output_get_info (filter)->dtype, TW_SHAPE (shape->dims[0], shape->dims[1], depth), error);
  if (values == NULL)
    return false;

  for (int u = 0; u < 3; u++)
    for (int v = 0; v < 3; v++)
      for (int64_t c = 0; c < depth; c++)
        {
          const int64_t coordinates[] = { (shape->dims[0] - 3) / 2 + u, (shape->dims[1] - 3) / 2 + v, c };

          tw_tensor_set_real (values, tw_shape_ravel (&values->shape, coordinates),
                              preset->weights[u][v] / preset->divisor / (double) depth);
        }

  g_autofree char *label =
      g_strdup_printf (_ ("filter %lld: %s"), (long long) (channel_index % channel_count), _ (preset->title));
  tw_debug_config_add_override (debug_config, filter,
                                (TwIndexRange) { channel_index % channel_count, channel_count, TW_ALL_ELEMENTS },
                                values, label);
  return true;
}
