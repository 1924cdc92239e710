/* Verifies the captions of the bundled lessons against engine results.
 *
 * For each scene, tests/data/lesson-facts.json has one query per number in the caption, in order, and under "also"
 * the caption's non-numeric claims. A number must equal the engine's value rounded to the digits written. A training
 * result depends on the CPU's rounding, so it states a tolerance, as in "accuracy ±0.05". */
#pragma once

#include "engine/core/json.h"
#include "ui/model/workspace.h"

/* Returns a description of how caption mismatches the loaded scene, or NULL. Free with g_free(). */
char *check_caption (const TwWorkspace *workspace, const char *caption, const json_t *queries);

/* A translation may reorder the numbers, but must contain the same ones. */
bool has_same_numbers (const char *caption, const char *translation);
