/* Grad-CAM and saliency maps. */
#include "engine/debugger/attribution.h"

#include "engine/core/tensor-elements.h"
#include "engine/graph/backprop.h"
#include "engine/lowering/network.h"
#include "engine/lowering/prediction.h"

#include <math.h>

/* Whether the node's output is N×H×W×C with the image's rows and columns, given the set of earlier such nodes. */
static bool
has_spatial_axes (const TwNode *node, GHashTable *spatial_nodes)
{
  if (node->n_outputs == 0 || node->outputs[0].shape.rank != 4 || tw_node_has_trait (node, TW_TRAIT_MIXES_AXES))
    return false;
  if (tw_node_has_trait (node, TW_TRAIT_CONVOLUTION | TW_TRAIT_TRANSPOSED_CONVOLUTION))
    return true;
  for (int i = 0; i < node->n_inputs; i++)
    if (g_hash_table_contains (spatial_nodes, node->inputs[i].node))
      return true;
  return false;
}

/* Returns the last non-pooling layer before the logits that has spatial resolution, or NULL. Sets *has_tokens, and
 * returns NULL, if attention (a Softmax of rank 3 or more) follows that layer. */
static const TwLoweredItem *
select_layer (const TwLowering *lowering, bool *has_tokens)
{
  g_autoptr (GPtrArray) nodes = tw_graph_list_ancestors (TW_INPUTS (lowering->signature.logits), TW_NO_INPUTS, false);
  g_autoptr (GHashTable) spatial_nodes = g_hash_table_new (NULL, NULL);
  const TwLoweredItem *layer = NULL;

  g_hash_table_add (spatial_nodes, (gpointer) lowering->signature.input.node);
  for (guint i = 0; i < nodes->len; i++)
    {
      const TwNode *const node = nodes->pdata[i];
      const TwLoweredItem *const owner = tw_lowering_get_owner (lowering, node);

      if (!has_spatial_axes (node, spatial_nodes))
        {
          *has_tokens = *has_tokens || (tw_node_is (node, "Softmax") && node->outputs[0].shape.rank > 2);
          continue;
        }
      g_hash_table_add (spatial_nodes, (gpointer) node);
      if (owner != NULL && owner->result.node == node && tw_output_has_feature_maps (owner->result)
          && tw_output_get_info (owner->result)->shape.dims[1] != 1 && !tw_node_has_trait (node, TW_TRAIT_POOLING)
          && !g_str_equal (owner->item->type, "dropout"))
        {
          layer = owner;
          *has_tokens = false;
        }
    }
  return *has_tokens ? NULL : layer;
}

/* Gradients end at the first floating-point tensor, which for a uint8 input is the output of its Cast. */
static TwOutput
find_float_input (const TwSignature *signature)
{
  g_autoptr (GPtrArray) nodes = tw_graph_list_ancestors (TW_INPUTS (signature->logits), TW_NO_INPUTS, false);

  for (guint i = 0; i < nodes->len; i++)
    {
      const TwNode *const node = nodes->pdata[i];

      if (tw_node_is (node, "Cast") && tw_output_get_info (node->inputs[0])->dtype == TW_UINT8
          && tw_output_get_info (signature->input)->dtype == TW_UINT8)
        return tw_node_output (node, 0);
    }
  return signature->input;
}

/* Weights each feature map by its mean gradient, and applies ReLU to the sum. */
static TwTensor *
compute_grad_cam (const TwTensor *feature_maps, const TwTensor *gradient, GError **error)
{
  const int64_t channels = feature_maps->shape.dims[3];
  TwTensor *cam =
      tw_tensor_new (TW_FLOAT32, TW_SHAPE (feature_maps->shape.dims[1], feature_maps->shape.dims[2]), error);
  g_autofree double *weights = g_new0 (double, channels);

  for (int64_t i = 0; cam != NULL && i < cam->size * channels; i++)
    weights[i % channels] += tw_tensor_get_real (gradient, i) / (double) cam->size;
  for (int64_t pixel = 0; cam != NULL && pixel < cam->size; pixel++)
    {
      double sum = 0;

      for (int64_t c = 0; c < channels; c++)
        sum += weights[c] * tw_tensor_get_real (feature_maps, pixel * channels + c);
      tw_tensor_set_real (cam, pixel, MAX (sum, 0));
    }
  return cam;
}

/* The maximum of |gradient| over each pixel's channels. input_shape is that of the batch of one that was fed. */
static TwTensor *
compute_saliency (const TwTensor *gradient, const TwShape *input_shape, GError **error)
{
  const int64_t side = (int64_t) sqrt ((double) gradient->size);
  const int64_t channel_count = input_shape->rank == 4 ? input_shape->dims[3] : 1;
  TwTensor *saliency = tw_tensor_new_zeros (
      TW_FLOAT32, input_shape->rank > 2 ? TW_SHAPE (input_shape->dims[1], input_shape->dims[2]) : TW_SHAPE (side, side),
      error);
  /* A uint8 input can be transposed to channels first before its Cast. */
  const bool is_planar = gradient->shape.rank == 4 && gradient->shape.dims[3] != channel_count;

  for (int64_t i = 0; saliency != NULL && i < MIN (saliency->size * channel_count, gradient->size); i++)
    {
      const int64_t pixel = is_planar ? i % saliency->size : i / channel_count;

      tw_tensor_set_real (saliency, pixel,
                          fmax (tw_tensor_get_real (saliency, pixel), fabs (tw_tensor_get_real (gradient, i))));
    }
  return saliency;
}

static bool
select_class (TwAttribution *attribution, TwSession *session, const TwSignature *signature, const TwFeed *feed,
              GError **error)
{
  g_autoptr (TwTensor) scores = NULL;

  if (!tw_session_run_request (session, &(TwRequest) { TW_INPUTS (signature->output), 1, feed }, &scores, error))
    return false;
  if (tw_prediction_count_samples (signature, scores) != 1)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has shape %s, not one score per class."),
                    signature->output.node->name, tw_shape_format (&scores->shape).text);
  attribution->class_count = signature->class_count;
  if (attribution->class_index < 0 || attribution->class_index >= signature->class_count)
    attribution->class_index = tw_prediction_find_class (signature, scores, 0);
  return true;
}

/* Builds the gradients of one logit with respect to the input, and to the feature maps if there are any. */
static bool
build_gradients (const TwAttribution *attribution, const TwSignature *signature, TwInputs sources, TwOutput *gradients,
                 GError **error)
{
  const TwOutput logits = signature->logits;
  g_auto (TwBuilder) builder = { .graph = logits.node->graph };
  g_autoptr (TwTensor) one_hot =
      tw_tensor_new_zeros (tw_output_get_info (logits)->dtype, TW_SHAPE (signature->score_count), error);

  if (one_hot == NULL)
    return false;
  if (tw_signature_is_binary (signature)) /* the logit of class 0 is the negative of the one score */
    tw_tensor_set_real (one_hot, 0, attribution->class_index == 1 ? 1 : -1);
  else
    tw_tensor_set_real (one_hot, attribution->class_index, 1);

  const TwOutput flat = tw_build (
      &builder, "Reshape", TW_INPUTS (logits, tw_build_int_vector (&builder, "shape", 1, &signature->score_count)));
  const TwOutput logit = tw_build (&builder, "Mul", TW_INPUTS (flat, tw_build_constant (&builder, NULL, one_hot)));
  tw_build_gradients (&builder, logit, sources, gradients);
  if (!tw_builder_finish (&builder, error))
    return false;
  for (int i = 0; i < sources.count; i++)
    if (gradients[i].node == NULL)
      return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("No gradient flows from the logits back to %s."),
                      sources.outputs[i].node->name);
  return true;
}

TwAttribution *
tw_attribution_compute (const TwLowering *lowering, TwSession *session, const TwTensor *image, int64_t class_index,
                        GError **error)
{
  const TwSignature *const signature = &lowering->signature;
  g_autoptr (TwAttribution) attribution = g_new0 (TwAttribution, 1);

  attribution->class_index = class_index;
  if (!tw_signature_check_classifier (signature, error))
    return NULL;
  if (signature->input_kind != TW_INPUT_IMAGE)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This graph does not classify images."));
      return NULL;
    }

  g_autoptr (TwTensor) batch = tw_signature_convert_batch (signature, image, error);
  const TwFeed feed = { signature->input, batch };
  const TwLoweredItem *const layer = select_layer (lowering, &attribution->has_tokens);
  const TwOutput sources[] = { find_float_input (signature), layer != NULL ? layer->result : TW_NO_OUTPUT };
  TwOutput fetches[] = { TW_NO_OUTPUT, TW_NO_OUTPUT, sources[1] }; /* the two gradients, and the feature maps */
  TwTensor *results[G_N_ELEMENTS (fetches)] = {};
  if (batch == NULL || !select_class (attribution, session, signature, &feed, error)
      || !build_gradients (attribution, signature, (TwInputs) { layer != NULL ? 2 : 1, sources }, fetches, error)
      || !tw_session_run_request (session, &(TwRequest) { { layer != NULL ? 3 : 1, fetches }, 1, &feed }, results,
                                  error))
    return NULL;

  attribution->saliency = compute_saliency (results[0], &batch->shape, error);
  if (layer != NULL && attribution->saliency != NULL)
    {
      attribution->layer = g_strdup (layer->item->name);
      attribution->cam = compute_grad_cam (results[2], results[1], error);
    }
  for (size_t i = 0; i < G_N_ELEMENTS (results); i++)
    tw_tensor_unref (results[i]);
  return attribution->saliency != NULL && (layer == NULL || attribution->cam != NULL) ? g_steal_pointer (&attribution)
                                                                                      : NULL;
}

void
tw_attribution_free (TwAttribution *attribution)
{
  g_free (attribution->layer);
  tw_tensor_unref (attribution->cam);
  tw_tensor_unref (attribution->saliency);
  g_free (attribution);
}
