/* The graph builder: adds nodes as TensorFlow 1 does, with automatic names, scopes and default devices.
 *
 * The first error is sticky: later calls do nothing and return TW_NO_OUTPUT. A formula can therefore be one
 * expression, checked once with tw_builder_finish(). A builder is not thread-safe. */
#pragma once

#include "engine/graph/graph.h"

typedef struct
{
  TwGraph *graph; /* borrowed */
  GError *error;

  /* Applied to new nodes. */
  char *scope;         /* "a/b/", or NULL */
  const char *device;  /* borrowed */
  GPtrArray *controls; /* of TwNode; borrowed, may be NULL */
  TwPhase phase;
  const TwNode *origin;
  int64_t seed; /* for the random op of an initializer; 0 uses the session's seed */

  GHashTable *gradients; /* borrowed, may be NULL: see tw_gradient_table_new() */
} TwBuilder;

/* g_auto (TwBuilder) builder = { .graph = graph }; */
void tw_builder_clear (TwBuilder *builder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwBuilder, tw_builder_clear)

/* Moves the stored error, if any, to error. The builder can be used again afterwards. */
[[nodiscard]] bool tw_builder_finish (TwBuilder *builder, GError **error);

/* Stores an error, unless one is already stored. Returns TW_NO_OUTPUT. */
TwOutput tw_builder_fail (TwBuilder *builder, TwErrorCode code, const char *format, ...) G_GNUC_PRINTF (3, 4);

/* Opens a nested name scope, with a numeric suffix if name is in use. A name that ends in a slash is an absolute
 * scope, and is used unchanged. Returns the previous scope, to pass to tw_builder_leave_scope(). */
char *tw_builder_enter_scope (TwBuilder *builder, const char *name);
void tw_builder_leave_scope (TwBuilder *builder, char *previous_scope);

/* All of these return the node's first output, or its effect if it has none. */

TwOutput tw_build (TwBuilder *builder, const char *op, TwInputs inputs);

/* With attributes as keyword text. Format only integers and strings: float formatting depends on the locale. */
TwOutput tw_build_with (TwBuilder *builder, const char *op, TwInputs inputs, const char *keywords, ...)
    G_GNUC_PRINTF (4, 5);

/* Copies the attributes of source_node that op also declares. */
TwOutput tw_build_like (TwBuilder *builder, const char *op, TwInputs inputs, const TwNode *source_node);

/* name is prefixed with the scope and made unique with a numeric suffix; NULL means the op's name. A name that ends
 * in a slash is, without the slash, the exact full name. Takes ownership of attrs, which may be NULL. */
TwOutput tw_build_named (TwBuilder *builder, const char *name, const char *op, TwInputs inputs, json_t *attrs);

/* Constants. */
TwOutput tw_build_constant (TwBuilder *builder, const char *name, const TwTensor *value);
TwOutput tw_build_scalar (TwBuilder *builder, const char *name, TwDType dtype, double value);
/* An int32 vector. */
TwOutput tw_build_int_vector (TwBuilder *builder, const char *name, int count, const int64_t *values);
