/* Generates Python identifiers, literals and statements. */
#include "engine/interop/python/python-writer.h"

#include "engine/core/tensor-literal.h"
#include "engine/datasets/preprocessing.h"

#include <math.h>
#include <string.h>

/* In an expression, a statement index between two delimiters refers to its value. No literal contains this
 * character. */
#define VALUE_DELIMITER "\001"

typedef struct
{
  const char *identifier, *expression, *comment;
  bool uses_identifier;
} Statement;

static const char python_reserved_words[] =
    "False None True and as assert async await break class continue def del elif else except "
    "finally for from global if import in is lambda nonlocal not or pass raise return try "
    "while with yield float print range sum x Path TITLE CLASSES WEIGHTS load_model model "
    "CLASS_IDS PREPROCESSING";

static void
reserve_words (TwPythonWriter *python, const char *reserved_words)
{
  g_auto (GStrv) list = g_strsplit (reserved_words, " ", -1);

  for (int i = 0; list[i] != NULL; i++)
    tw_name_set_add_unique (python->names, list[i]);
}

void
tw_python_writer_init (TwPythonWriter *python, const TwFrozenGraph *frozen, const char *target,
                       const char *reserved_words)
{
  *python = (TwPythonWriter) { frozen,
                               target,
                               .weights = tw_tensor_table_new (),
                               .names = tw_name_set_new (TW_NAMES_CASE_SENSITIVE),
                               .statements = g_array_new (FALSE, FALSE, sizeof (Statement)),
                               .helpers = g_ptr_array_new (),
                               .strings = g_string_chunk_new (4096) };
  reserve_words (python, python_reserved_words);
  reserve_words (python, reserved_words);
}

void
tw_python_writer_clear (TwPythonWriter *python)
{
  g_clear_error (&python->error);
  g_clear_pointer (&python->weights, g_hash_table_unref);
  g_clear_pointer (&python->names, tw_name_set_free);
  g_clear_pointer (&python->statements, g_array_unref);
  g_clear_pointer (&python->helpers, g_ptr_array_unref);
  g_clear_pointer (&python->strings, g_string_chunk_free);
}

const char *
tw_python_writer_format (TwPythonWriter *python, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  return g_string_chunk_insert (python->strings, text);
}

const char *
tw_python_writer_substitute (TwPythonWriter *python, const char *formula, const char *const *operands)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (const char *c = formula; *c != '\0'; c++)
    if (*c == '$')
      g_string_append (text, operands[*++c - '0']);
    else
      g_string_append_c (text, *c);
  return g_string_chunk_insert (python->strings, text->str);
}

/* A subset of the letters that every Python version accepts in identifiers. */
static bool
is_letter (gunichar c)
{
  const GUnicodeType type = g_unichar_type (c);

  return c < 0xD7A4
         && (type == G_UNICODE_LOWERCASE_LETTER || type == G_UNICODE_UPPERCASE_LETTER
             || type == G_UNICODE_OTHER_LETTER);
}

/* Python compares identifiers after NFKC normalization, so name is normalized first. */
const char *
tw_python_writer_reserve_identifier (TwPythonWriter *python, const char *name)
{
  g_autofree char *normalized = g_utf8_normalize (name, -1, G_NORMALIZE_NFKC);
  g_autoptr (GString) identifier = g_string_new (NULL);
  bool needs_separator = false;

  for (const char *c = normalized; c != NULL && *c != '\0'; c = g_utf8_next_char (c))
    if (!g_ascii_isdigit (*c) && !is_letter (g_utf8_get_char (c)))
      needs_separator = identifier->len > 0;
    else
      {
        if (needs_separator)
          g_string_append_c (identifier, '_');
        g_string_append_unichar (identifier, g_utf8_get_char (c));
        needs_separator = false;
      }
  if (identifier->len == 0 || g_ascii_isdigit (identifier->str[0]))
    g_string_prepend (identifier, identifier->len > 0 ? "layer_" : "layer");
  return tw_name_set_add_unique (python->names, identifier->str);
}

/* A file name may contain non-UTF-8 bytes, which Python represents as lone surrogates. */
const char *
tw_python_writer_format_string (TwPythonWriter *python, const char *text)
{
  g_autoptr (GString) literal = g_string_new ("\"");

  for (const char *cursor = text; *cursor != '\0';)
    {
      const gunichar c = g_utf8_get_char_validated (cursor, -1);
      const bool is_valid = c <= 0x10FFFF;

      if (!is_valid)
        g_string_append_printf (literal, "\\udc%02x", (guchar) *cursor);
      else if (c == '"' || c == '\\')
        g_string_append_printf (literal, "\\%c", (char) c);
      else if (c == ' ' || (g_unichar_isgraph (c) && !g_unichar_isspace (c)))
        g_string_append_unichar (literal, c);
      else
        g_string_append_printf (literal, c <= 0xFFFF ? "\\u%04x" : "\\U%08x", c);
      cursor = is_valid ? g_utf8_next_char (cursor) : cursor + 1;
    }
  return tw_python_writer_format (python, "%s\"", literal->str);
}

const char *
tw_python_writer_format_element (TwPythonWriter *python, const TwTensor *tensor, int64_t index)
{
  const double value = tw_tensor_get_real (tensor, index);

  if (tensor->dtype == TW_BOOL)
    return value != 0 ? "True" : "False";
  if (isnan (value))
    return "float(\"nan\")";
  if (isinf (value))
    return value > 0 ? "float(\"inf\")" : "float(\"-inf\")";

  g_autofree char *text = tw_tensor_element_to_string (tensor, index);
  const bool looks_like_integer = tw_dtype_in (tensor->dtype, TW_FLOATS) && strpbrk (text, ".e") == NULL;
  return tw_python_writer_format (python, "%s%s", text, looks_like_integer ? ".0" : "");
}

/* Uses float32 precision, which is that of attributes in all these formats. */
const char *
tw_python_writer_format_real (TwPythonWriter *python, double value)
{
  float single = (float) value;

  return tw_python_writer_format_element (python, &(TwTensor) { .dtype = TW_FLOAT32, .size = 1, .data = &single }, 0);
}

const char *
tw_python_writer_format_vector (TwPythonWriter *python, const TwTensor *vector)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (int64_t i = 0; i < vector->size; i++)
    g_string_append_printf (text, "%s%s", i > 0 ? ", " : "", tw_python_writer_format_element (python, vector, i));
  return tw_python_writer_format (python, vector->size == 1 ? "(%s,)" : "(%s)", text->str);
}

const char *
tw_python_writer_format_tuple (TwPythonWriter *python, int count, const int64_t *values)
{
  return tw_python_writer_format_vector (python,
                                         &(TwTensor) { .dtype = TW_INT64, .size = count, .data = (void *) values });
}

const char *
tw_python_writer_format_pair (TwPythonWriter *python, int64_t y, int64_t x)
{
  return y == x ? tw_python_writer_format (python, "%lld", (long long) y)
                : tw_python_writer_format_tuple (python, 2, (const int64_t[]) { y, x });
}

const char *
tw_python_writer_format_option (TwPythonWriter *python, const char *name, int64_t y, int64_t x, int64_t default_value)
{
  return y == default_value && x == default_value
             ? ""
             : tw_python_writer_format (python, ", %s=%s", name, tw_python_writer_format_pair (python, y, x));
}

static void
append_slice (GString *text, const TwSliceSpec *slice)
{
  if (slice->kind == TW_SLICE_NEW_AXIS)
    g_string_append (text, "None");
  if (slice->has_start)
    g_string_append_printf (text, "%lld", (long long) slice->start);
  if (slice->kind != TW_SLICE_RANGE)
    return;
  g_string_append_c (text, ':');
  if (slice->has_end)
    g_string_append_printf (text, "%lld", (long long) slice->end);
  if (slice->step != 1)
    g_string_append_printf (text, ":%lld", (long long) slice->step);
}

const char *
tw_python_writer_format_subscript (TwPythonWriter *python, const GArray *slices)
{
  g_autoptr (GString) text = g_string_new (NULL);
  guint count = slices->len;

  while (count > 1 && tw_slice_is_full_range (&g_array_index (slices, TwSliceSpec, count - 1)))
    count--;
  for (guint i = 0; i < count; i++)
    {
      g_string_append (text, i > 0 ? ", " : "");
      append_slice (text, &g_array_index (slices, TwSliceSpec, i));
    }
  return tw_python_writer_format (python, "[%s]", count > 0 ? text->str : "...");
}

const char *
tw_python_writer_assign (TwPythonWriter *python, const char *identifier, bool uses_identifier, const char *expression,
                         const char *comment)
{
  const Statement statement = { identifier, expression, comment, uses_identifier };

  g_array_append_val (python->statements, statement);
  return tw_python_writer_format (python, VALUE_DELIMITER "%u" VALUE_DELIMITER, python->statements->len - 1);
}

void
tw_python_writer_use_helper (TwPythonWriter *python, const char *definition)
{
  if (!g_ptr_array_find (python->helpers, definition, NULL))
    g_ptr_array_add (python->helpers, (gpointer) definition);
}

static const char *
write_reals (TwPythonWriter *python, const double *values)
{
  if (values[0] == values[1] && values[1] == values[2])
    return tw_python_writer_format_real (python, values[0]);
  return tw_python_writer_format (python, "(%s, %s, %s)", tw_python_writer_format_real (python, values[0]),
                                  tw_python_writer_format_real (python, values[1]),
                                  tw_python_writer_format_real (python, values[2]));
}

static void
write_preprocessing (TwPythonWriter *python, GString *program, const json_t *json)
{
  TwPreprocessing preprocessing;

  if (json == NULL || !tw_preprocessing_from_json (json, &preprocessing, NULL))
    return;
  g_string_append_printf (program, "\n# The network expects each pixel p, from 0 to 255, as (p / %s - %s) / %s.\n",
                          tw_python_writer_format_real (python, 1 / preprocessing.scale),
                          write_reals (python, preprocessing.mean), write_reals (python, preprocessing.stddev));
  if (preprocessing.channels == TW_CHANNELS_BGR)
    g_string_append (program, "# Its channels are in the order blue, green, red.\n");

  g_autoptr (json_t) setting = tw_preprocessing_to_json (&preprocessing);
  g_string_append (program, "PREPROCESSING = {\n");
  for (const char *const *key = TW_NAMES ("fit", "interpolation", "invert", "channels"); *key != NULL; key++)
    g_string_append_printf (program, "    \"%s\": \"%s\",\n", *key,
                            json_string_value (json_object_get (setting, *key)));
  g_string_append_printf (
      program, "    \"crop_fraction\": %s,\n    \"scale\": 1 / %s,\n    \"mean\": %s,\n    \"deviation\": %s,\n}\n",
      tw_python_writer_format_real (python, preprocessing.crop_fraction),
      tw_python_writer_format_real (python, 1 / preprocessing.scale), write_reals (python, preprocessing.mean),
      write_reals (python, preprocessing.stddev));
}

/* Defines constant as the list strings, unless that is empty. An entry that is not a string is written as its index. */
static void
write_string_list (TwPythonWriter *python, GString *program, const char *constant, const json_t *strings)
{
  const size_t count = json_array_size (strings);
  g_autoptr (GString) line = g_string_new (NULL);
  g_autoptr (GString) lines = g_string_new (NULL);

  for (size_t i = 0; i < count; i++)
    {
      const json_t *const entry = json_array_get (strings, i);
      const char *const name =
          json_is_string (entry) ? json_string_value (entry) : tw_python_writer_format (python, "%zu", i);

      g_string_append_printf (line, "%s%s", i > 0 ? ", " : "", tw_python_writer_format_string (python, name));
      g_string_append_printf (lines, "    %s,\n", tw_python_writer_format_string (python, name));
    }
  if (count > 0)
    g_string_append_printf (program, line->len < 100 ? "%s = [%s]\n" : "%s = [\n%s]\n", constant,
                            line->len < 100 ? line->str : lines->str);
}

void
tw_python_writer_write_preamble (TwPythonWriter *python, GString *program, const char *weights_file)
{
  const TwDocument *const document = python->frozen->lowering->document;

  if (document->title != NULL && document->title[0] != '\0')
    g_string_append_printf (program, "TITLE = %s\n", tw_python_writer_format_string (python, document->title));
  g_string_append_printf (program, "WEIGHTS = Path(__file__).with_name(%s)\n",
                          tw_python_writer_format_string (python, weights_file));
  write_string_list (python, program, "CLASSES", json_object_get (document->settings, "classes"));
  write_string_list (python, program, "CLASS_IDS", json_object_get (document->settings, "class_ids"));
  write_preprocessing (python, program, json_object_get (document->settings, "preprocessing"));
  for (guint i = 0; i < python->helpers->len; i++)
    g_string_append_printf (program, "\n\n%s", (const char *) python->helpers->pdata[i]);
}

static Statement *
find_statement (const TwPythonWriter *python, const char *number)
{
  return &g_array_index (python->statements, Statement, g_ascii_strtoull (number, NULL, 10));
}

/* A value needs its identifier if any statement other than the next uses it. */
static void
mark_uses (const TwPythonWriter *python, const Statement *consumer)
{
  g_auto (GStrv) parts = g_strsplit (consumer->expression, VALUE_DELIMITER, -1);

  for (guint i = 1; i < g_strv_length (parts); i += 2)
    find_statement (python, parts[i])->uses_identifier |= find_statement (python, parts[i]) + 1 != consumer;
}

static void
write_statement (const TwPythonWriter *python, GString *program, const Statement *statement)
{
  g_auto (GStrv) parts = g_strsplit (statement->expression, VALUE_DELIMITER, -1);

  if (statement->identifier != NULL)
    g_string_append_printf (program, "%s = ", statement->uses_identifier ? statement->identifier : "x");
  for (guint i = 0; parts[i] != NULL; i++)
    if (i % 2 == 0)
      g_string_append (program, parts[i]);
    else
      g_string_append (program, find_statement (python, parts[i])->uses_identifier
                                    ? find_statement (python, parts[i])->identifier
                                    : "x");
  if (statement->comment != NULL)
    g_string_append_printf (program, "  # %s", statement->comment);
  g_string_append_c (program, '\n');
}

void
tw_python_writer_write_body (TwPythonWriter *python, GString *program, const char *indent, const char *last)
{
  tw_python_writer_assign (python, NULL, false, last, NULL);
  for (guint i = 0; i < python->statements->len; i++)
    mark_uses (python, &g_array_index (python->statements, Statement, i));
  for (guint i = 0; i < python->statements->len; i++)
    {
      g_string_append (program, indent);
      write_statement (python, program, &g_array_index (python->statements, Statement, i));
    }
}

bool
tw_python_writer_finish (TwPythonWriter *python, GString *text, TwPythonModule *program, GError **error)
{
  *program = (TwPythonModule) { g_string_free (text, FALSE), g_hash_table_ref (python->weights) };
  if (python->error == NULL)
    return true;
  g_propagate_error (error, g_steal_pointer (&python->error));
  return false;
}

void
tw_python_module_clear (TwPythonModule *program)
{
  g_clear_pointer (&program->text, g_free);
  g_clear_pointer (&program->weights, g_hash_table_unref);
}
