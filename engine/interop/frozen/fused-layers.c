/* Finding layers in a frozen graph. */
#include "engine/interop/frozen/fused-layers.h"

#include <string.h>

typedef struct
{
  int count;
  const TwNode *consumer; /* the last consumer; NULL for a graph output */
  bool is_fused;          /* into an earlier layer */
} UseInfo;

static bool
is_transposed_convolution (const TwNode *node)
{
  return tw_node_is (node, "Conv2DBackpropInput");
}

static UseInfo *
count_uses (const TwFrozenGraph *frozen)
{
  UseInfo *uses = g_new0 (UseInfo, tw_graph_count_nodes (frozen->graph));

  for (guint i = 0; i < frozen->outputs->len; i++)
    uses[g_array_index (frozen->outputs, TwSignatureTensor, i).output.node->id].count++;
  for (guint i = frozen->nodes->len; i > 0; i--)
    {
      const TwNode *const node = frozen->nodes->pdata[i - 1];

      for (int input = is_transposed_convolution (node); uses[node->id].count > 0 && input < node->n_inputs; input++)
        {
          uses[node->inputs[input].node->id].count++;
          uses[node->inputs[input].node->id].consumer = node;
        }
    }
  return uses;
}

/* Returns the only consumer of node if its input 0 is node's output 0, else NULL. */
static const TwNode *
find_sole_consumer (const UseInfo *uses, const TwNode *node)
{
  const TwNode *const consumer = uses[node->id].count == 1 ? uses[node->id].consumer : NULL;

  return consumer != NULL && tw_output_equal (consumer->inputs[0], tw_node_output (node, 0)) ? consumer : NULL;
}

bool
tw_node_is_dense (const TwNode *node)
{
  return tw_node_is (node, "MatMul") && !tw_attr_bool (node->attrs, "transpose_a")
         && tw_output_get_constant (node->inputs[1]) != NULL && tw_dtype_in (node->outputs[0].dtype, TW_FLOATS);
}

static bool
is_bias_add (const TwNode *node, const TwShape *output_shape)
{
  const TwTensor *const bias = node != NULL && (tw_node_is (node, "BiasAdd") || tw_node_is (node, "Add"))
                                   ? tw_output_get_constant (node->inputs[1])
                                   : NULL;

  return bias != NULL && bias->shape.rank >= 1 && bias->shape.rank <= output_shape->rank
         && bias->size == tw_shape_dim (output_shape, -1) && bias->size == tw_shape_dim (&bias->shape, -1);
}

static bool
is_reshape_between (const TwNode *node, int from_rank, int to_rank)
{
  return node != NULL && tw_node_is (node, "Reshape") && tw_output_get_static_shape (node->inputs[0])->rank == from_rank
         && node->outputs[0].shape.rank == to_rank && tw_reshape_preserves_batch (node);
}

/* The Batch Norm layer reshapes rank-2 inputs to 1×1 images. */
static bool
starts_batch_norm_1d (const UseInfo *uses, const TwNode *node)
{
  const TwNode *const norm = is_reshape_between (node, 2, 4) ? find_sole_consumer (uses, node) : NULL;

  return norm != NULL && tw_node_is (norm, "FusedBatchNormV3")
         && is_reshape_between (find_sole_consumer (uses, norm), 4, 2)
         && node->outputs[0].shape.dims[1] * node->outputs[0].shape.dims[2] == 1;
}

static TwFrozenLayer
build_layer (UseInfo *uses, const TwNode *node)
{
  const TwNode *const next = find_sole_consumer (uses, node);
  TwFrozenLayer layer = { node, node, node->inputs[is_transposed_convolution (node) ? 2 : 0] };

  if ((tw_node_is_dense (node) || tw_node_is (node, "Conv2D") || tw_node_is (node, "DepthwiseConv2dNative")
       || is_transposed_convolution (node))
      && is_bias_add (next, &node->outputs[0].shape))
    {
      layer.last = next;
      layer.bias = next->inputs[1];
    }
  else if (starts_batch_norm_1d (uses, node))
    {
      layer.node = next;
      layer.last = find_sole_consumer (uses, next);
    }
  uses[layer.node->id].is_fused = uses[layer.last->id].is_fused = true;
  return layer;
}

/* In a TensorFlow graph, the layer name is the common scope of conv1/Conv2D and conv1/BiasAdd. */
static char *
get_scope_name (const TwFrozenLayer *layer)
{
  const char *const slash = strrchr (layer->node->name, '/');
  const size_t length = slash != NULL ? slash - layer->node->name : 0;

  if (layer->last != layer->node && length > 0 && strncmp (layer->last->name, layer->node->name, length + 1) == 0)
    return g_strndup (layer->node->name, length);
  return g_strdup (layer->node->name);
}

/* The last layer of an item gets the item's name. */
static void
assign_layer_names (const TwFrozenGraph *frozen, GArray *layers)
{
  g_autoptr (GHashTable) named = g_hash_table_new (NULL, NULL);

  for (guint i = layers->len; i > 0; i--)
    {
      TwFrozenLayer *const layer = &g_array_index (layers, TwFrozenLayer, i - 1);
      const TwLoweredItem *const owner = tw_frozen_graph_get_owner (frozen, layer->node);
      const bool is_layer = owner != NULL && tw_item_type_find (owner->item->type).layer != NULL;

      layer->name = is_layer && g_hash_table_add (named, (gpointer) owner) ? g_strdup (owner->item->name)
                                                                           : get_scope_name (layer);
    }
}

static void
clear_layer (gpointer layer)
{
  g_free (((TwFrozenLayer *) layer)->name);
}

GArray *
tw_frozen_list_layers (const TwFrozenGraph *frozen)
{
  g_autofree UseInfo *uses = count_uses (frozen);
  GArray *layers = g_array_new (FALSE, FALSE, sizeof (TwFrozenLayer));

  g_array_set_clear_func (layers, clear_layer);
  for (guint i = 0; i < frozen->nodes->len; i++)
    {
      const TwNode *const node = frozen->nodes->pdata[i];

      if (node->n_inputs > 0 && uses[node->id].count > 0 && !uses[node->id].is_fused)
        {
          const TwFrozenLayer layer = build_layer (uses, node);

          g_array_append_val (layers, layer);
        }
    }
  assign_layer_names (frozen, layers);
  return layers;
}
