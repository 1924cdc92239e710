/* Viewing a document as a network: its image input, its output, and the feature maps in between. */
#pragma once

#include "engine/lowering/lower.h"

/* The placeholder attribute whose literal is fed during training, instead of the item's feed. */
#define TW_TRAINING_FEED "training_feed"

static inline int64_t
tw_network_count_classes (const TwLowering *lowering)
{
  return lowering->signature.class_count > 0 ? lowering->signature.class_count : TW_UNKNOWN;
}

/* Whether the tensor is a computed batch of channels-last images. */
bool tw_output_has_feature_maps (TwOutput output);

/* The default fetches, as TwOutput: the items marked as fetched, or else every sink of the graph that changes no
 * state. */
GArray *tw_network_list_fetches (const TwLowering *lowering);

/* The scope to display initially: "" unless one group contains nearly all of an imported network. Free with
 * g_free(). */
char *tw_network_find_main_scope (const TwDocument *document);
