/* The readers and writers of a scene's larger keys. attachments is the archive member table of lesson-tensors.h.
 * All are thread-safe. */
#pragma once

#include "engine/interactive/worker-types.h"

#include <gio/gio.h>

/* Sets an error for an invalid value of key. Returns false. */
bool tw_lesson_fail_key (GError **error, const char *key);

/* metrics-json.c */

[[nodiscard]] json_t *tw_metrics_history_to_json (const TwMetricsHistory *history, GHashTable *attachments,
                                                  GError **error);
[[nodiscard]] TwMetricsHistory *tw_metrics_history_from_json (const json_t *json, GHashTable *attachments,
                                                              GError **error);

/* embedded-dataset.c: the copy of the data that lets a lesson play on another computer. */

/* A dataset that exceeds this size after resizing to the network's input is subsampled. */
constexpr int TW_LESSON_DATA_BYTES = 16 << 20;

/* Whether the network accepts dataset, and it is not the bundled digits. */
bool tw_lesson_needs_data (const TwLowering *lowering, const TwDataset *dataset);
[[nodiscard]] json_t *tw_lesson_data_write (const TwLowering *lowering, const TwDataset *dataset,
                                            GHashTable *attachments, GError **error);
/* The embedded copy of the document's dataset, from the first scene that has one, or NULL. */
const json_t *tw_lesson_data_find (const TwDocument *document);
/* A translated sentence that states how much of the dataset is embedded. Free with g_free(). */
char *tw_lesson_data_describe (const json_t *json);
/* NULL, with no error, if the document has no copy. */
[[nodiscard]] TwDataset *tw_lesson_data_read (const TwDocument *document, GHashTable *attachments, GError **error);

/* overrides-json.c */

[[nodiscard]] json_t *tw_overrides_write (const TwDebugConfig *debug_config, GHashTable *attachments, GError **error);
/* Returns a TwDebugConfig with only those overrides. json may be NULL. */
[[nodiscard]] TwDebugConfig *tw_overrides_read (const json_t *json, GHashTable *attachments, GError **error);

/* queues-json.c */

constexpr int TW_LESSON_MAX_QUEUE_ELEMENTS = 1000;

/* queues is an array of TwQueueContents. The result is an object, which omits queues that are empty and open. */
[[nodiscard]] json_t *tw_queues_write (const GArray *queues, GHashTable *attachments, GError **error);
/* A table of TwQueueView by name. json may be NULL. */
[[nodiscard]] GHashTable *tw_queues_read (const json_t *json, GHashTable *attachments, GError **error);

/* session-state-json.c */

/* Takes ownership of value, the result of one of the writers above, and sets it as key unless it is empty. Returns
 * false if value is NULL. */
bool tw_lesson_scene_set_key (json_t *scene, const char *key, json_t *value);

/* Sets the keys "variables" and "queues" of scene, and "data" if dataset is not NULL, on another thread. Takes
 * ownership of state. The caller must not access scene or attachments until the callback. */
void tw_lesson_scene_write_state_async (json_t *scene, GHashTable *attachments, TwSessionState *state,
                                        const TwDataset *dataset, GAsyncReadyCallback callback, gpointer user_data);
[[nodiscard]] bool tw_lesson_scene_write_state_finish (GAsyncResult *result, GError **error);
