/* Python code generation shared by the Keras and PyTorch exporters.
 *
 * Text from a model enters a program in only two ways: as an identifier, which retains only letters and digits, and
 * as a string literal. Returned strings are owned by the TwPythonWriter. */
#pragma once

#include "engine/core/name-set.h"
#include "engine/interop/frozen/fused-layers.h"

typedef struct
{
  const TwFrozenGraph *frozen;
  const char *target;  /* for messages */
  GError *error;       /* the first error; the output is then discarded */
  GHashTable *weights; /* name → TwTensor, for the file beside the program */

  /* private */
  TwNameSet *names;
  GArray *statements;
  GPtrArray *helpers;
  GStringChunk *strings;
} TwPythonWriter;

/* reserved_words is a space-separated list of names that, like Python's keywords, are never used as identifiers. */
void tw_python_writer_init (TwPythonWriter *python, const TwFrozenGraph *frozen, const char *target,
                            const char *reserved_words);
void tw_python_writer_clear (TwPythonWriter *python);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwPythonWriter, tw_python_writer_clear)

/* Format only integers and strings: real numbers would depend on the locale. */
const char *tw_python_writer_format (TwPythonWriter *python, const char *format, ...) G_GNUC_PRINTF (2, 3);
/* Substitutes operands for $0, $1 and $2. */
const char *tw_python_writer_substitute (TwPythonWriter *python, const char *formula, const char *const *operands);

/* Returns a unique identifier that is as close to name as possible. */
const char *tw_python_writer_reserve_identifier (TwPythonWriter *python, const char *name);

/* Literals. */
const char *tw_python_writer_format_string (TwPythonWriter *python, const char *text);
const char *tw_python_writer_format_real (TwPythonWriter *python, double value);
const char *tw_python_writer_format_element (TwPythonWriter *python, const TwTensor *tensor, int64_t index);
/* "(1, 2, 3)" or "(1,)". */
const char *tw_python_writer_format_tuple (TwPythonWriter *python, int count, const int64_t *values);
const char *tw_python_writer_format_vector (TwPythonWriter *python, const TwTensor *vector);
/* "3", or "(3, 5)" if the two differ. */
const char *tw_python_writer_format_pair (TwPythonWriter *python, int64_t y, int64_t x);
/* ", stride=2", or "" if both y and x equal default_value. */
const char *tw_python_writer_format_option (TwPythonWriter *python, const char *name, int64_t y, int64_t x,
                                            int64_t default_value);
/* "[:, 1:3]", for an array of TwSliceSpec. */
const char *tw_python_writer_format_subscript (TwPythonWriter *python, const GArray *slices);

/* Adds an assignment, and returns a reference to its value for later expressions. A value used only by the next
 * statement is called x, unless uses_identifier is set. comment may be NULL, and must not contain text from the
 * model. */
const char *tw_python_writer_assign (TwPythonWriter *python, const char *identifier, bool uses_identifier,
                                     const char *expression, const char *comment);

/* Emits definition, a static string with a Python function, before the network. */
void tw_python_writer_use_helper (TwPythonWriter *python, const char *definition);

/* Appends the model's metadata as constants, and the helper functions. */
void tw_python_writer_write_preamble (TwPythonWriter *python, GString *program, const char *weights_file);
/* Appends the statements, and then last, which is the last use of any value. */
void tw_python_writer_write_body (TwPythonWriter *python, GString *program, const char *indent, const char *last);

/* A program, and the tensors that it loads from the weights file in its directory. */
typedef struct
{
  char *text;
  GHashTable *weights;
} TwPythonModule;

/* Takes ownership of text. Returns false if there was an error. */
[[nodiscard]] bool tw_python_writer_finish (TwPythonWriter *python, GString *text, TwPythonModule *program,
                                            GError **error);
void tw_python_module_clear (TwPythonModule *program);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwPythonModule, tw_python_module_clear)
