/* Loads weights by name from a .safetensors or .npz file into an open document. Callable from any thread. */
#pragma once

#include "engine/model/model.h"

/* Whether path has the extension of a weight file. */
bool tw_path_is_weight_file (const char *path);

/* Returns a table of tensors by name. The format is detected from the contents. */
[[nodiscard]] GHashTable *tw_weight_file_read (const char *path, GError **error);

typedef struct
{
  TwDocument *document;  /* a new revision if constants were replaced, and else the same one */
  GHashTable *variables; /* the new values, by the variables' names */
  char *report;          /* translated: the number of matches, and the unmatched names */
  bool is_complete;      /* no key is missing, unexpected, or of another shape or type */
} TwWeightMatch;

/* g_auto (TwWeightMatch) match = {}; */
void tw_weight_match_clear (TwWeightMatch *match);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwWeightMatch, tw_weight_match_clear)

/* Assigns each tensor to the variable or constant with its name and shape. "conv1.kernel" and "conv1/kernel:0" both
 * mean conv1/kernel, and an ONNX model's weights use the file's names and layouts. Fails if none matches. */
[[nodiscard]] bool tw_weights_match (const TwDocument *document, GHashTable *tensors, TwWeightMatch *match,
                                     GError **error);

/* Reads path, matches its tensors and stores them in model. The report is added to model->warnings. Unless
 * allow_partial is set, an incomplete match is an error that leaves the model unchanged, as with PyTorch's
 * load_state_dict(). */
[[nodiscard]] bool tw_model_load_weights (TwModel *model, const char *path, bool allow_partial, GError **error);

/* Joins the first few names for a message. Free with g_free(). */
char *tw_names_abridge (const GPtrArray *names);
