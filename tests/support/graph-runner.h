/* Builds and runs small graphs in tests. Every function without a GError parameter asserts success. */
#pragma once

#include "engine/graph/builder.h"
#include "engine/runtime/session.h"
#include "tests/support/expect.h"

TwOutput build_constant (TwBuilder *builder, const char *text);

/* Opens a session on the builder's graph, with the default options. */
TwSession *open_session (TwBuilder *builder);

/* Returns the value, or NULL for TW_EFFECT. */
TwTensor *fetch_output (TwSession *session, TwOutput output);
void expect_fetch (TwSession *session, TwOutput output, const char *expected);

/* Runs one op on inputs and attributes given as in TwOp.example, and returns its first output. */
TwTensor *run_op (const char *op, const char *keywords, GError **error);
void expect_op (const char *op, const char *keywords, const char *expected);
