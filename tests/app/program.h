/* Runs the tensorwalk executable in the test's temporary directory. */
#pragma once

#include "engine/core/json.h"
#include "engine/graph/op.h"
#include "tests/support/scratch.h"

#include <gio/gio.h>

typedef struct
{
  int status;
  char *stdout_text, *stderr_text;
} ProgramResult;

void program_result_clear (ProgramResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (ProgramResult, program_result_clear)

/* Sets a launcher such as mpirun, in shell syntax, for all later runs. NULL for none. */
void program_set_launcher (const char *command);

/* arguments uses shell syntax, and may begin with environment variables such as LC_ALL=C. */
GSubprocess *program_start (const char *arguments);
/* Asserts that the process exits normally, not by a signal. */
ProgramResult program_wait (GSubprocess *process);
ProgramResult program_run (const char *arguments);

/* Adds --json and asserts success. Returns an array with one object per output line. */
json_t *program_run_json (const char *arguments);

/* Asserts that the program succeeds, and that its standard output contains substring. */
void expect_output (const char *arguments, const char *substring);

/* Asserts that the program exits with status, and prints one line containing substring to standard error. It runs
 * with --json, and its last output line must be an error object with code. */
void expect_failure (const char *arguments, int status, const char *code, const char *substring);

/* Returns the value at a path such as "0.results.1.name", which must exist. */
json_t *get_member (const json_t *json, const char *path);
/* Asserts that the value at path equals the JSON text expected, in which ' may replace ". */
void expect_member (const json_t *json, const char *path, const char *expected);

/* Writes a document with these nodes, in which ' may replace ". */
void write_document (const char *name, const char *nodes);
