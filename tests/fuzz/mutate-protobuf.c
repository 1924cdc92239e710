/* Schema-independent protobuf mutations that keep nested message lengths consistent. */
#include "engine/io/protobuf.h"
#include "tests/fuzz/mutate.h"
#include "tests/support/protobuf.h"

#include <string.h>

enum
{
  VARINT = 0,
  FIXED_64 = 1,
  LENGTH_DELIMITED = 2,
  FIXED_32 = 5,
};

#define FIELD_TYPE(field) ((field)->tag & 7)
constexpr int MAX_FIELD_NUMBER = 32;

static void
clear_field (void *field)
{
  g_string_free (((Field *) field)->bytes, TRUE);
}

static bool
read_field (ProtobufCBinaryData *rest, Field *field)
{
  if (!tw_protobuf_read_varint (rest, &field->tag) || field->tag < 8 || field->tag >= 8 * MAX_FIELD_NUMBER)
    return false;

  const bool is_fixed = FIELD_TYPE (field) == FIXED_32 || FIELD_TYPE (field) == FIXED_64;
  if (!is_fixed && (FIELD_TYPE (field) > LENGTH_DELIMITED || !tw_protobuf_read_varint (rest, &field->value)))
    return false;

  const uint64_t size = FIELD_TYPE (field) == LENGTH_DELIMITED ? field->value
                        : !is_fixed                            ? 0
                        : FIELD_TYPE (field) == FIXED_32       ? 4
                                                               : 8;
  if (size > rest->len)
    return false;
  field->bytes = g_string_new_len ((const char *) rest->data, (gssize) size);
  *rest = (ProtobufCBinaryData) { rest->len - size, rest->data + size };
  return true;
}

GArray *
parse_protobuf_fields (const GString *message)
{
  g_autoptr (GArray) fields = g_array_new (FALSE, FALSE, sizeof (Field));
  ProtobufCBinaryData rest = { message->len, (uint8_t *) message->str };

  g_array_set_clear_func (fields, clear_field);
  while (rest.len > 0)
    {
      Field field = {};

      if (!read_field (&rest, &field))
        return NULL;
      g_array_append_val (fields, field);
    }
  return g_steal_pointer (&fields);
}

static void
append_field (GString *message, const Field *field)
{
  append_varint (message, field->tag);
  if (FIELD_TYPE (field) == VARINT || FIELD_TYPE (field) == LENGTH_DELIMITED)
    append_varint (message, FIELD_TYPE (field) == VARINT ? field->value : field->bytes->len);
  g_string_append_len (message, field->bytes->str, (gssize) field->bytes->len);
}

static bool
is_token (const GString *bytes)
{
  for (size_t i = 0; i < bytes->len; i++)
    if (!g_ascii_isgraph (bytes->str[i]))
      return false;
  return bytes->len > 0;
}

/* Lists the tokens of message that are not in the dictionary, which are mostly the names of its nodes. */
static void
list_names (Mutator *mutator, const GString *message, GPtrArray *names)
{
  g_autoptr (GArray) fields = is_token (message) ? NULL : parse_protobuf_fields (message);

  if (is_token (message) && random_similar_token (mutator, message->str) == NULL)
    g_ptr_array_add (names, g_strdup (message->str));
  for (guint i = 0; fields != NULL && i < fields->len; i++)
    list_names (mutator, g_array_index (fields, Field, i).bytes, names);
}

static void
mutate_token (Mutator *mutator, GString *token, const GString *root_message)
{
  const char *const similar = random_similar_token (mutator, token->str);
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);

  if (similar == NULL)
    list_names (mutator, root_message, names);
  if (similar != NULL || names->len == 0)
    g_string_assign (token, similar != NULL ? similar : random_token (mutator));
  else if (random_one_in (mutator, 4))
    g_string_insert (token, random_one_in (mutator, 2) ? -1 : 0,
                     (const char *const[]) { "^", ":1", ":9", "/" }[random_index (mutator, 4)]);
  else
    g_string_assign (token, names->pdata[random_index (mutator, names->len)]);
}

/* Packed numbers, which may be varints, integers of 4 or 8 bytes, or floats. */
static void
mutate_numbers (Mutator *mutator, GString *bytes)
{
  const size_t width = bytes->len % 8 == 0 && !random_one_in (mutator, 3) ? 8 : 4;
  const int64_t integer = random_integer (mutator, 0);
  const float real = (float) random_real (mutator);

  if (bytes->len == 0 || bytes->len % 4 != 0 || random_one_in (mutator, bytes->len > 8 ? 8 : 2))
    {
      g_autoptr (GString) number = append_varint (g_string_new (NULL), integer);
      const size_t offset = random_index (mutator, bytes->len + 1);

      g_string_erase (bytes, (gssize) offset, offset < bytes->len);
      g_string_insert_len (bytes, (gssize) offset, number->str, (gssize) number->len);
    }
  else
    memcpy (bytes->str + width * random_index (mutator, bytes->len / width),
            width == 4 && random_one_in (mutator, 3) ? (const void *) &real : &integer, width);
}

static bool mutate_message (Mutator *mutator, GString *message, const GString *root_message);

static void
mutate_field (Mutator *mutator, Field *field, const GString *root_message)
{
  const float real = (float) random_real (mutator);

  if (FIELD_TYPE (field) == VARINT)
    field->value = random_one_in (mutator, 3) ? random_index (mutator, 24)
                                              : (uint64_t) random_integer (mutator, (int64_t) field->value);
  else if (FIELD_TYPE (field) != LENGTH_DELIMITED)
    memcpy (field->bytes->str, &real, sizeof real);
  else if (random_one_in (mutator, 40))
    mutator->change_bytes (mutator, field->bytes);
  else if (is_token (field->bytes))
    mutate_token (mutator, field->bytes, root_message);
  else if (!mutate_message (mutator, field->bytes, root_message))
    mutate_numbers (mutator, field->bytes);
}

/* A larger field has more to mutate, so it is selected more often. */
static guint
select_field (Mutator *mutator, const GArray *fields)
{
  const guint one = random_index (mutator, fields->len);
  const guint other = random_index (mutator, fields->len);

  return g_array_index (fields, Field, one).bytes->len >= g_array_index (fields, Field, other).bytes->len
                 || random_one_in (mutator, 3)
             ? one
             : other;
}

static bool
mutate_message (Mutator *mutator, GString *message, const GString *root_message)
{
  g_autoptr (GArray) fields = parse_protobuf_fields (message);

  if (fields == NULL || fields->len == 0)
    return false;

  const guint selected = select_field (mutator, fields);
  Field *const field = &g_array_index (fields, Field, selected);
  const bool drops = random_one_in (mutator, 20);
  const bool duplicates = !drops && random_one_in (mutator, 16);
  g_autoptr (GString) mutated = g_string_new (NULL);

  for (guint i = 0; i < fields->len; i++)
    {
      if (i == selected && duplicates)
        append_field (mutated, field);
      if (i == selected && random_one_in (mutator, 40))
        field->tag = 8 * (1 + random_index (mutator, 14)) + FIELD_TYPE (field);
      else if (i == selected && !(duplicates && random_one_in (mutator, 2)))
        mutate_field (mutator, field, root_message);
      if (i != selected || !drops)
        append_field (mutated, &g_array_index (fields, Field, i));
    }
  g_string_append_len (g_string_truncate (message, 0), mutated->str, (gssize) mutated->len);
  return true;
}

bool
mutate_protobuf (Mutator *mutator, GString *message)
{
  return mutate_message (mutator, message, message);
}
