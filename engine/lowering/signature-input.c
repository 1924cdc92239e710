/* Resolving the input half of a signature. */
#include "engine/core/tensor-elements.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/lower.h"

#include <math.h>

constexpr int64_t MIN_IMAGE_SIDE = 8;

static bool
has_image_shape (const TwValueInfo *info)
{
  const int64_t last = info->shape.rank > 0 ? tw_shape_dim (&info->shape, -1) : 0;
  const int64_t side = last > 0 ? (int64_t) sqrt ((double) last) : 0;

  if (info->dtype != TW_FLOAT32 && info->dtype != TW_UINT8)
    return false;
  if (info->shape.rank == 3)
    return last >= MIN_IMAGE_SIDE && last == info->shape.dims[1];
  return info->shape.rank == 4 ? last == 1 || last == 3
                               : info->shape.rank == 2 && side >= MIN_IMAGE_SIDE && side * side == last;
}

/* The input channel count of the first convolution that reads input, or TW_UNKNOWN. */
static int64_t
infer_channel_count (TwOutput input)
{
  const TwNode *source = input.node;

  for (int id = source->id + 1; id < tw_graph_count_nodes (input.node->graph); id++)
    {
      const TwNode *const node = tw_graph_get_node (input.node->graph, id);

      if (node->n_inputs == 0 || node->inputs[0].node != source)
        continue;
      if (tw_node_has_trait (node, TW_TRAIT_CONVOLUTION))
        return tw_shape_dim (&tw_output_get_info (node->inputs[1])->shape, 2);
      if (tw_node_has_trait (node, TW_TRAIT_PRESERVES_CHANNELS))
        source = node;
    }
  return TW_UNKNOWN;
}

/* A placeholder for one image with no batch axis is followed by an ExpandDims, which then counts as the input. */
static bool
is_input_item (const TwLoweredItem *lowered)
{
  const TwNode *const node = lowered->result.node;

  if (node == NULL || lowered->n_outputs == 0 || lowered->item->visibility == TW_VISIBILITY_HIDDEN)
    return false;
  if (tw_node_is (node, "ExpandDims"))
    return tw_node_is (node->inputs[0].node, "Placeholder") && tw_output_get_info (lowered->result)->shape.rank == 4
           && tw_output_get_info (lowered->result)->shape.dims[0] == 1;
  return tw_node_is (node, "Placeholder") || g_str_equal (lowered->item->type, "IteratorGetNext");
}

/* Only an imported network has a signal or a vector as its input, and only as its one unfed placeholder. The
 * placeholders of a hand-built graph are fed with literals. */
void
tw_signature_resolve_input (TwSignature *signature, const TwLowering *lowering)
{
  TwOutput unfed = TW_NO_OUTPUT;
  int unfed_count = 0;

  signature->input = TW_NO_OUTPUT;
  signature->input_kind = TW_INPUT_NONE;
  signature->input_shape = TW_SHAPE_UNKNOWN;
  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);

      if (!is_input_item (lowered))
        continue;

      TwValueInfo info = *tw_output_get_info (lowered->result);
      if (info.shape.rank == 4 && info.shape.dims[3] == TW_UNKNOWN)
        info.shape.dims[3] = infer_channel_count (lowered->result);
      if (has_image_shape (&info))
        {
          signature->input = lowered->result;
          signature->input_kind = TW_INPUT_IMAGE;
          signature->input_shape = info.shape;
          return;
        }
      if (lowered->item->feed == NULL)
        {
          unfed = lowered->result;
          unfed_count++;
        }
    }

  const TwValueInfo *const info = unfed_count == 1 ? tw_output_get_info (unfed) : NULL;
  if (info != NULL && info->dtype == TW_FLOAT32 && (info->shape.rank == 2 || info->shape.rank == 3)
      && tw_document_is_import (lowering->document))
    {
      signature->input = unfed;
      signature->input_kind = info->shape.rank == 2 ? TW_INPUT_VECTOR : TW_INPUT_SIGNAL;
      signature->input_shape = info->shape;
    }
}

bool
tw_item_is_pipeline_end (const TwLoweredItem *lowered)
{
  const char *const type = lowered->item->type;

  return (g_str_equal (type, "IteratorGetNext") || tw_op_has_trait (tw_op_find (type), TW_TRAIT_BATCH_DEQUEUE))
         && lowered->n_outputs > 0 && tw_output_get_info (lowered->result)->dtype == TW_FLOAT32
         && has_image_shape (tw_output_get_info (lowered->result));
}

TwTensor *
tw_signature_convert_batch (const TwSignature *signature, const TwTensor *batch, GError **error)
{
  if (signature->input.node == NULL || tw_output_get_info (signature->input)->dtype != TW_UINT8
      || batch->dtype != TW_FLOAT32)
    return tw_tensor_ref (batch);

  TwTensor *pixels = tw_tensor_new (TW_UINT8, batch->shape, error);
  for (int64_t i = 0; pixels != NULL && i < batch->size; i++)
    ((uint8_t *) pixels->data)[i] = (uint8_t) (fminf (fmaxf (((const float *) batch->data)[i], 0), UINT8_MAX) + 0.5F);
  return pixels;
}
