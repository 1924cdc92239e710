/* A model's signature: which tensor takes a sample, which one holds the result, and what those values mean.
 *
 * Lowering resolves it once, from the document's "signature" setting and from the structure of the graph. Commands,
 * views, attribution and exports read it from TwLowering, and never infer meaning from the values of one run. */
#pragma once

#include "engine/document/document.h"
#include "engine/graph/graph.h"
#include "engine/lowering/item-type.h"

/* The setting {"output": NAME, "output_kind": KIND}. A key that is absent is inferred. */
#define TW_SIGNATURE_KEY "signature"

typedef struct TwLowering TwLowering;
typedef struct TwLoweredItem TwLoweredItem;

typedef enum
{
  TW_INPUT_NONE,
  TW_INPUT_IMAGE,  /* N×H×W×C, N×H×W or a flattened square */
  TW_INPUT_SIGNAL, /* N×C×L or N×L×C */
  TW_INPUT_VECTOR, /* N×F */
} TwInputKind;

/* A classifier with one value for each sample is binary: that value is the score of class 1. */
typedef enum
{
  TW_OUTPUT_LOGITS,
  TW_OUTPUT_PROBABILITIES,
  TW_OUTPUT_VALUES, /* no classes: an embedding, a regression, an image or a mask */
} TwOutputKind;

/* The values of "output_kind", in the order of TwOutputKind. NULL-terminated. */
extern const char *const tw_output_kind_names[];

typedef struct
{
  TwOutput input; /* TW_NO_OUTPUT if the graph takes no samples */
  TwInputKind input_kind;
  TwShape input_shape; /* with a symbolic channel axis resolved from the first convolution */

  TwOutput output; /* TW_NO_OUTPUT if there is none */
  TwOutputKind output_kind;
  TwOutput logits;     /* the input of the final Softmax or Sigmoid; output itself if there is none */
  int64_t score_count; /* values of output for each sample; 0 unless the model classifies */
  int64_t class_count; /* score_count, or 2 for a binary classifier */

  /* Set when several outputs are equally likely, or when the setting is invalid. output_kind is then
   * TW_OUTPUT_VALUES, so that nothing is presented as a prediction. */
  GError *error;
} TwSignature;

/* For tw_lower(), once all items are lowered. The caller frees the result's error. */
TwSignature tw_signature_resolve (const TwLowering *lowering);

/* The TwLoweredItem of each sink of the network, any of which can be selected as its output. */
[[nodiscard]] GPtrArray *tw_signature_list_output_candidates (const TwLowering *lowering);

/* A revision with one key of the setting replaced. A NULL value removes the key. */
[[nodiscard]] TwDocument *tw_edit_set_signature (const TwDocument *document, const char *key, const char *value);

/* Fails with the reason and the remedy unless the model has an input and class scores. */
[[nodiscard]] bool tw_signature_check_classifier (const TwSignature *signature, GError **error);

/* A preprocessed float32 batch in the input's type. For an integer type the values are rounded and saturated. */
[[nodiscard]] TwTensor *tw_signature_convert_batch (const TwSignature *signature, const TwTensor *batch,
                                                    GError **error);

static inline bool
tw_signature_is_binary (const TwSignature *signature)
{
  return signature->score_count == 1;
}

/* signature-input.c */

/* Sets the three input fields. */
void tw_signature_resolve_input (TwSignature *signature, const TwLowering *lowering);

/* Whether a queue or a dataset inside the graph outputs a batch of images at this item. */
bool tw_item_is_pipeline_end (const TwLoweredItem *lowered);
