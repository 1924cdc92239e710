/* Copying variable values between a session and a name → tensor table, the form in which files store them. */
#pragma once

#include "engine/lowering/lower.h"
#include "engine/runtime/session.h"

/* Sets each variable that has an entry in values. A dtype or shape mismatch is an error that names the variable. */
[[nodiscard]] bool tw_weights_load (TwSession *session, GHashTable *values, GError **error);

/* Runs the initializers of the uninitialized nodes in variables (TwNode). */
[[nodiscard]] bool tw_weights_initialize (TwSession *session, const GPtrArray *variables, GError **error);

/* A new table of every variable that has a value. Those on a GPU may be missing unless tw_session_read_back() has
 * succeeded. */
GHashTable *tw_weights_collect (TwSession *session);

/* Creates a session, loads stored (nullable) into it, and initializes the remaining layer weights. */
[[nodiscard]] TwSession *tw_weights_open_session (const TwLowering *lowering, GHashTable *stored,
                                                  const TwSessionConfig *config, GError **error);

/* A new table of the entries of values that training from scratch keeps: variables that are not trainable, such as a
 * frozen backbone with its batch normalization statistics, and variables that have no initializer. */
[[nodiscard]] GHashTable *tw_weights_select_frozen (const TwLowering *lowering, GHashTable *values);

/* Those of nodes (TwNode) that are variables with a random initializer and no entry in stored. */
[[nodiscard]] GPtrArray *tw_weights_list_random (const GPtrArray *nodes, GHashTable *stored);
