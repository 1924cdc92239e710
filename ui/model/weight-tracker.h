/* Tracks which of a document's weights are trained or loaded, and which are unsaved. It handles no tensors, so
 * the main thread can answer without the worker. Main thread only.
 *
 * Earlier weights are in two locations: the worker's weight history, and its variable cache, which keeps the values
 * that a variable had before an edit changed its shape. Neither is saved. */
#pragma once

#include "engine/interactive/worker.h"
#include "engine/io/file-identity.h"

typedef struct TwWeightTracker TwWeightTracker;

/* path is the file that holds the initial weights, or NULL if Save cannot overwrite their source. */
[[nodiscard]] TwWeightTracker *tw_weight_tracker_new (const char *path, TwFileStamp stamp);
void tw_weight_tracker_free (TwWeightTracker *tracker);

/* Call for each new lowering. loaded_variables, which may be NULL, holds the values that are loaded with it. */
void tw_weight_tracker_update_lowering (TwWeightTracker *tracker, const TwLowering *lowering,
                                        GHashTable *loaded_variables, TwVariableVersion current_version);
/* Returns true for the first training step in lowering. */
bool tw_weight_tracker_record_training_step (TwWeightTracker *tracker, const TwLowering *lowering);
/* Declares that no file holds the initial weights. */
void tw_weight_tracker_mark_unsaved (TwWeightTracker *tracker);

/* What one file holds. Create it when the save is requested, and add it when the file has been written. */
typedef struct TwSavedWeights TwSavedWeights;
[[nodiscard]] TwSavedWeights *tw_saved_weights_new (const TwWeightTracker *tracker);
void tw_saved_weights_free (TwSavedWeights *saved);
/* Takes ownership of saved. */
void tw_weight_tracker_add_file (TwWeightTracker *tracker, TwSavedWeights *saved, const char *path,
                                 TwSaveResult result);

/* Whether trained weights that no file holds are in the weight history, or were replaced by a change of shape. */
[[nodiscard]] bool tw_weight_tracker_has_unsaved_old_weights (const TwWeightTracker *tracker, const TwWorker *worker);
[[nodiscard]] bool tw_weight_tracker_has_unsaved_replaced_weights (const TwWeightTracker *tracker);

/* The names of the layers whose trained or loaded weights the latest TW_CHANGE_GRAPH replaced, in graph order. */
[[nodiscard]] const GPtrArray *tw_weight_tracker_get_reset_layers (const TwWeightTracker *tracker);
