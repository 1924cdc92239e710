/* Converts the protobuf text format to the binary wire format. */
#include "engine/interop/tensorflow/text-format.h"

#include "engine/core/memory.h"
#include "engine/io/file.h"

#include <errno.h>
#include <string.h>

constexpr int MAX_TOKEN_LENGTH = 127;

typedef struct
{
  const char *cursor, *end;
  int line;
  char token[MAX_TOKEN_LENGTH + 1]; /* the most recently read name or number */
  GError **error;
} Reader;

static Reader
create_reader (GBytes *bytes, GError **error)
{
  size_t size = 0;
  const char *const text = tw_bytes_get_text (bytes, &size);

  return (Reader) { text, text + size, 1, .error = error };
}

/* Returns the next character that is not whitespace or in a comment, or 0 at the end. */
static char
peek_char (Reader *reader)
{
  for (bool in_comment = false; reader->cursor < reader->end; reader->cursor++)
    {
      in_comment = *reader->cursor == '#' || (in_comment && *reader->cursor != '\n' && *reader->cursor != '\r');
      if (!in_comment && !g_ascii_isspace (*reader->cursor))
        return *reader->cursor;
      reader->line += *reader->cursor == '\n';
    }
  return '\0';
}

static bool
set_syntax_error (Reader *reader)
{
  if (reader->cursor == reader->end)
    return tw_fail (reader->error, TW_ERROR_DATA_LOSS, _ ("The text is truncated in line %d."), reader->line);
  return tw_fail (reader->error, TW_ERROR_INVALID_ARGUMENT, _ ("Line %d is not in TensorFlow’s text format."),
                  reader->line);
}

static bool
is_next_char (Reader *reader, const char *characters)
{
  return peek_char (reader) != '\0' && strchr (characters, *reader->cursor) != NULL;
}

static bool
accept_char (Reader *reader, const char *characters)
{
  const bool found = is_next_char (reader, characters);

  reader->cursor += found;
  return found;
}

static bool
is_token_char (char character)
{
  return g_ascii_isalnum (character) || (character != '\0' && strchr ("_.+-", character) != NULL);
}

static bool
read_token (Reader *reader)
{
  size_t length = 0;

  for (peek_char (reader); reader->cursor < reader->end && length < MAX_TOKEN_LENGTH && is_token_char (*reader->cursor);
       reader->cursor++)
    reader->token[length++] = *reader->cursor;
  reader->token[length] = '\0';
  return length > 0 && length < MAX_TOKEN_LENGTH;
}

static gunichar
read_digits (Reader *reader, int base, int max_digits)
{
  gunichar value = 0;

  for (; max_digits > 0 && reader->cursor < reader->end; max_digits--, reader->cursor++)
    {
      const int digit = g_ascii_xdigit_value (*reader->cursor);

      if (digit < 0 || digit >= base)
        break;
      value = value * base + digit;
    }
  return value;
}

/* Reads the escape sequence after a backslash. Tensor bytes are written in octal. */
static void
read_escape (Reader *reader, GString *bytes)
{
  static const char letters[] = "abfnrtv";
  const char first = *reader->cursor;
  const char *const letter = first != '\0' ? strchr (letters, first) : NULL;
  const bool is_octal = first >= '0' && first <= '7';

  reader->cursor += !is_octal;
  if (is_octal || first == 'x')
    g_string_append_c (bytes, (char) (is_octal ? read_digits (reader, 8, 3) : read_digits (reader, 16, 2)));
  else if (first == 'u' || first == 'U')
    g_string_append_unichar (bytes, read_digits (reader, 16, first == 'u' ? 4 : 8));
  else
    g_string_append_c (bytes, letter != NULL ? "\a\b\f\n\r\t\v"[letter - letters] : first);
}

/* Adjacent string literals are concatenated. */
static bool
read_strings (Reader *reader, GString *bytes)
{
  while (accept_char (reader, "\"'"))
    {
      const char quote = reader->cursor[-1];

      while (reader->cursor < reader->end && *reader->cursor != quote && *reader->cursor != '\n')
        {
          const char c = *reader->cursor++;

          if (c == '\\' && reader->cursor < reader->end)
            read_escape (reader, bytes);
          else
            g_string_append_c (bytes, c);
        }
      if (reader->cursor == reader->end || *reader->cursor != quote)
        return set_syntax_error (reader);
      reader->cursor++;
    }
  return true;
}

/* Counts brackets instead of recursing, so that nesting cannot overflow the stack. */
static bool
skip_value (Reader *reader)
{
  g_autoptr (GString) ignored = g_string_new (NULL);
  int64_t depth = 0;

  do
    {
      if (depth > TW_MAX_NESTING)
        return tw_fail (reader->error, TW_ERROR_RESOURCE_EXHAUSTED,
                        _ ("Line %d is nested deeper than the limit of %d levels."), reader->line, TW_MAX_NESTING);
      if (accept_char (reader, "{<["))
        depth++;
      else if (depth > 0 && accept_char (reader, "}>]"))
        depth--;
      else if (is_next_char (reader, "\"'"))
        {
          if (!read_strings (reader, g_string_truncate (ignored, 0)))
            return false;
        }
      else if (!read_token (reader) && !(depth > 0 && accept_char (reader, ":,;/")))
        return set_syntax_error (reader);
    }
  while (depth > 0);
  return true;
}

static void
encode_varint (GString *out, uint64_t value)
{
  for (; value >= 0x80; value >>= 7)
    g_string_append_c (out, (char) (value | 0x80));
  g_string_append_c (out, (char) value);
}

static void
encode_tag (GString *out, const ProtobufCFieldDescriptor *field, ProtobufCWireType type)
{
  encode_varint (out, (uint64_t) field->id << 3 | type);
}

/* DataType is the only enumeration that is read. An unknown name maps to DT_INVALID, which is 0. */
static int32_t
find_type (const char *token)
{
  static const char *const names[] = {
    "INVALID",   "FLOAT",  "DOUBLE",     "INT32", "UINT8",    "INT16",   "INT8",     "STRING",
    "COMPLEX64", "INT64",  "BOOL",       "QINT8", "QUINT8",   "QINT32",  "BFLOAT16", "QINT16",
    "QUINT16",   "UINT16", "COMPLEX128", "HALF",  "RESOURCE", "VARIANT", "UINT32",   "UINT64",
  };
  g_autofree char *name = g_strndup (token, strlen (token) - (g_str_has_suffix (token, "_REF") ? strlen ("_REF") : 0));

  for (size_t i = 0; i < G_N_ELEMENTS (names); i++)
    if (g_str_equal (name, names[i]))
      return (int32_t) i;
  return 0;
}

static bool
encode_integer (GString *out, const ProtobufCFieldDescriptor *field, const char *token)
{
  const bool is_true = g_strv_contains ((const char *const[]) { "true", "True", "t", NULL }, token);
  const bool is_false = g_strv_contains ((const char *const[]) { "false", "False", "f", NULL }, token);
  char *end = NULL;

  errno = 0;
  const int64_t number = g_ascii_strtoll (token, &end, 0);
  const bool is_number = *end == '\0' && errno == 0;
  const bool is_type = g_str_has_prefix (token, "DT_");

  encode_tag (out, field, PROTOBUF_C_WIRE_TYPE_VARINT);
  if (is_type)
    encode_varint (out, find_type (token + strlen ("DT_")));
  else
    encode_varint (out, is_number ? number : is_true);
  return is_number || is_type || (field->type == PROTOBUF_C_TYPE_BOOL && (is_true || is_false));
}

static bool
encode_real (GString *out, const ProtobufCFieldDescriptor *field, const char *token)
{
  const bool is_double = field->type == PROTOBUF_C_TYPE_DOUBLE;
  char *end = NULL;
  const double double_value = g_ascii_strtod (token, &end);
  const float float_value = (float) double_value;

  encode_tag (out, field, is_double ? PROTOBUF_C_WIRE_TYPE_64BIT : PROTOBUF_C_WIRE_TYPE_32BIT);
  g_string_append_len (out, is_double ? (const char *) &double_value : (const char *) &float_value,
                       is_double ? sizeof double_value : sizeof float_value);
  return end != token && (*end == '\0' || g_ascii_strcasecmp (end, "f") == 0);
}

/* The recursion depth is bounded by the schema, in which no message contains itself. */
/* NOLINTBEGIN(misc-no-recursion) */
static bool encode_fields (Reader *reader, const ProtobufCMessageDescriptor *descriptor, GString *out);

static bool
encode_value (Reader *reader, const ProtobufCFieldDescriptor *field, GString *out)
{
  const bool is_message = field->type == PROTOBUF_C_TYPE_MESSAGE;

  if (field->type == PROTOBUF_C_TYPE_FLOAT || field->type == PROTOBUF_C_TYPE_DOUBLE)
    return (read_token (reader) && encode_real (out, field, reader->token)) || set_syntax_error (reader);
  if (!is_message && field->type != PROTOBUF_C_TYPE_STRING && field->type != PROTOBUF_C_TYPE_BYTES)
    return (read_token (reader) && encode_integer (out, field, reader->token)) || set_syntax_error (reader);
  if (!(is_message ? accept_char (reader, "{<") : is_next_char (reader, "\"'")))
    return set_syntax_error (reader);

  g_autoptr (GString) inner = g_string_new (NULL);
  if (!(is_message ? encode_fields (reader, field->descriptor, inner) : read_strings (reader, inner)))
    return false;
  encode_tag (out, field, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
  encode_varint (out, inner->len);
  g_string_append_len (out, inner->str, (gssize) inner->len);
  return !is_message || accept_char (reader, "}>") || set_syntax_error (reader);
}

static bool
encode_values (Reader *reader, const ProtobufCFieldDescriptor *field, GString *out)
{
  if (!accept_char (reader, "["))
    return encode_value (reader, field, out);
  for (; !accept_char (reader, "]"); accept_char (reader, ","))
    if (!encode_value (reader, field, out))
      return false;
  return true;
}

static bool
encode_fields (Reader *reader, const ProtobufCMessageDescriptor *descriptor, GString *out)
{
  for (; read_token (reader); accept_char (reader, ",;"))
    {
      const ProtobufCFieldDescriptor *const field =
          protobuf_c_message_descriptor_get_field_by_name (descriptor, reader->token);

      accept_char (reader, ":");
      if (!(field != NULL ? encode_values (reader, field, out) : skip_value (reader)))
        return false;
    }
  return true;
}
/* NOLINTEND(misc-no-recursion) */

bool
tw_text_format_recognize (const ProtobufCMessageDescriptor *descriptor, GBytes *bytes)
{
  Reader reader = create_reader (bytes, NULL);

  return read_token (&reader) && protobuf_c_message_descriptor_get_field_by_name (descriptor, reader.token) != NULL
         && is_next_char (&reader, ":{<");
}

ProtobufCMessage *
tw_text_format_unpack (const ProtobufCMessageDescriptor *descriptor, GBytes *bytes, GError **error)
{
  Reader reader = create_reader (bytes, error);
  g_autoptr (GString) out = g_string_new (NULL);

  if (!encode_fields (&reader, descriptor, out) || (reader.cursor < reader.end && !set_syntax_error (&reader)))
    return NULL;

  g_autoptr (GBytes) binary = g_string_free_to_bytes (g_steal_pointer (&out));
  return tw_protobuf_unpack (descriptor, binary, error);
}
