/* The owner of a document's variable values. Private to this directory; worker thread only.
 *
 *   session         the values that interactive runs read and write
 *   current set     a TwVariableCache, which also has the values of deleted and reshaped variables
 *   saved set       the former current set, while a restored state is in the session
 *   weight history  the values from before each reset
 *
 * Each set and each history entry has its own metrics and version. The session is ahead of the current set until
 * tw_variable_store_sync() is called. */
#pragma once

#include "engine/interactive/worker-types.h"

typedef struct TwVariableStore TwVariableStore;

/* config is borrowed, and is read whenever a session is opened. */
[[nodiscard]] TwVariableStore *tw_variable_store_new (const TwSessionConfig *config);
void tw_variable_store_free (TwVariableStore *store);

/* Both are NULL until a document is open. */
[[nodiscard]] const TwLowering *tw_variable_store_get_lowering (const TwVariableStore *store);
[[nodiscard]] TwSession *tw_variable_store_get_session (const TwVariableStore *store);

/* Copies the session's values into the current set. */
void tw_variable_store_sync (TwVariableStore *store);

/* A new table of the values that a file of the document would hold, by name. It does not sync. */
[[nodiscard]] GHashTable *tw_variable_store_collect (const TwVariableStore *store, TwVariableSet set);
[[nodiscard]] const TwMetricsHistory *tw_variable_store_get_metrics (const TwVariableStore *store, TwVariableSet set);
[[nodiscard]] TwVariableVersion tw_variable_store_get_version (const TwVariableStore *store, TwVariableSet set);
[[nodiscard]] TwVariableVersions tw_variable_store_get_versions (const TwVariableStore *store);

/* The TwWorkerEvents since the last call. */
[[nodiscard]] GArray *tw_variable_store_steal_events (TwVariableStore *store);

/* These replace the session, so no run may be using it. An error names a value that does not match its variable; the
 * session is open regardless. */

/* Discards everything else. metrics may be NULL. */
void tw_variable_store_open_document (TwVariableStore *store, const TwLowering *lowering, GHashTable *variables,
                                      const TwMetricsHistory *metrics, GError **error);
/* Carries both sets over to another revision. variables, which may be NULL, overrides values in both. */
void tw_variable_store_update_document (TwVariableStore *store, const TwLowering *lowering, GHashTable *variables);
/* Removes the values of variables (TwNode) from the current set. */
void tw_variable_store_remove_values (TwVariableStore *store, const GPtrArray *variables);
/* Replaces the current set's values by variables, or by those of the saved set if it is NULL. With saves_current, the
 * current set first becomes the saved set. */
void tw_variable_store_replace_values (TwVariableStore *store, const TwLowering *lowering, GHashTable *variables,
                                       bool saves_current, GError **error);
/* Replaces the current set's values, metrics and version by those of the saved set. */
void tw_variable_store_restore_saved (TwVariableStore *store, const TwLowering *lowering, GError **error);

/* Metrics */

/* Adds the event to the current metrics. A training step also creates a new version. */
void tw_variable_store_record_event (TwVariableStore *store, TwTrainingEvent event);
/* Until the restoration ends, steps create no version, and those in the current series of metrics are not recorded.
 * metrics may be NULL. */
void tw_variable_store_begin_restore (TwVariableStore *store, const TwMetricsHistory *metrics, bool replaces_metrics);
void tw_variable_store_end_restore (TwVariableStore *store);

/* The weight history (weight-history.c). Each function takes ownership of values, a table by name. */

/* Pushes values, the current ones, which the caller is about to initialize again. */
void tw_variable_store_push_history (TwVariableStore *store, GHashTable *values);
/* Pushes values from an earlier training step. */
void tw_variable_store_push_checkpoint (TwVariableStore *store, GHashTable *values);
/* Appends values, the current ones, and moves the first entry into the current set, but not into the session. The
 * history must not be empty. */
void tw_variable_store_rotate_history (TwVariableStore *store, GHashTable *values);
