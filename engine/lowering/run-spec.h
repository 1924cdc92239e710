/* TwRunSpec: a reference-counted run request that owns its fetches and feeds, so that it can be sent to another
 * thread. */
#pragma once

#include "engine/lowering/lower.h"
#include "engine/runtime/session.h"

typedef struct
{
  GArray *fetches;                 /* of TwOutput */
  GArray *feeds;                   /* of TwFeed, sorted by node id and output index */
  int device_resident_fetch_count; /* see TwRequest */
} TwRunSpec;

[[nodiscard]] TwRunSpec *tw_run_spec_new (void);
/* The run that a document specifies: its fetches and its literal feeds. image (nullable) is fed to the network's
 * input unless that has a literal feed. */
[[nodiscard]] TwRunSpec *tw_run_spec_new_for_document (const TwLowering *lowering, const TwTensor *image,
                                                       GError **error);
TwRunSpec *tw_run_spec_ref (const TwRunSpec *run_spec);
void tw_run_spec_unref (TwRunSpec *run_spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwRunSpec, tw_run_spec_unref)

/* Call only before run_spec is shared. A second feed for the same tensor replaces the first. */
void tw_run_spec_add_fetch (TwRunSpec *run_spec, TwOutput output);
void tw_run_spec_add_feed (TwRunSpec *run_spec, TwOutput output, const TwTensor *value);
/* Feeds a preprocessed float32 batch to the signature's input, in that input's type. */
[[nodiscard]] bool tw_run_spec_add_input_feed (TwRunSpec *run_spec, const TwSignature *signature, const TwTensor *batch,
                                               GError **error);
/* Adds the training-time feeds of placeholders such as keep_prob: see TW_TRAINING_FEED. */
[[nodiscard]] bool tw_run_spec_add_training_feeds (TwRunSpec *run_spec, const TwLowering *lowering, GError **error);

/* The value fed to a tensor, or NULL. */
const TwTensor *tw_run_spec_get_feed (const TwRunSpec *run_spec, TwOutput output);

/* The result borrows from run_spec. */
TwRequest tw_run_spec_get_request (const TwRunSpec *run_spec);
