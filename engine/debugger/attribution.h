/* Attribution of a class to image regions: Grad-CAM and saliency maps.
 *
 * Both use the gradient of the class's logit, before Softmax. After Softmax a confident prediction is saturated, and
 * its gradient depends more on the other classes than on this one. */
#pragma once

#include "engine/lowering/lower.h"
#include "engine/runtime/session.h"

typedef struct
{
  int64_t class_index, class_count;
  char *layer;     /* the item whose feature maps Grad-CAM weights; NULL if the network has none, or has_tokens */
  bool has_tokens; /* attention follows the last feature maps, so the last layers' axes are tokens and heads */

  /* Both are non-negative float32 tensors of height × width. */
  TwTensor *cam; /* Grad-CAM (Selvaraju et al., 2017), at the size of the layer's feature maps; NULL if layer is NULL */
  TwTensor *saliency; /* the magnitude of the logit's gradient at each pixel (Simonyan et al., 2014) */
} TwAttribution;

/* A class_index that selects the class with the highest score. */
constexpr int TW_PREDICTED_CLASS = -1;

/* Adds gradient nodes to the lowering's graph, so lowering must not be shared. image is a preprocessed batch of one. */
[[nodiscard]] TwAttribution *tw_attribution_compute (const TwLowering *lowering, TwSession *session,
                                                     const TwTensor *image, int64_t class_index, GError **error);
void tw_attribution_free (TwAttribution *attribution);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwAttribution, tw_attribution_free)
