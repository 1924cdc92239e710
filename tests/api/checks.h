/* Assertions for the public API tests. Like those tests, they use only the installed headers. */
#pragma once

#include <tensorwalk/tensorwalk.h>

/* A session for the default graph, entered as the default one. */
TwScope *with_new_session (const char *options);

/* These three use the default session. Values are compared with a literal, within 1e-6. */
void run_effect (TwOutput effect);
void expect_eval (TwOutput tensor, TwFeeds feeds, const char *expected);
void expect_run_error (TwOutput fetch, TwErrorCode code, const char *expected_text);

void expect_values (const TwTensor *tensor, const char *expected);
void expect_name (TwOutput output, const char *expected);
/* Both clear the error. */
void expect_failure (GError **error, TwErrorCode code, const char *expected_text);
void expect_building_error (TwErrorCode code, const char *expected_text);

/* Each test starts with an empty default graph, and has to leave no building error. */
void add_test (const char *path, GTestFunc test);
