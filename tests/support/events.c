/* An independent reader of TensorBoard event files. */
#include "tests/support/events.h"

#include <string.h>

/* CRC-32C bit by bit, and then TensorFlow's mask. */
static void
expect_checksum (const char *data, size_t size)
{
  uint32_t crc = G_MAXUINT32;
  uint32_t stored = 0;

  for (size_t i = 0; i < size; i++)
    {
      crc ^= (uint8_t) data[i];
      for (int bit = 0; bit < 8; bit++)
        crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
    }
  memcpy (&stored, data + size, sizeof stored);
  g_assert_cmphex (GUINT32_FROM_LE (stored), ==, (uint32_t) ((~crc >> 15 | ~crc << 17) + 0xa282ead8));
}

static void
read_file (GPtrArray *events, const char *path)
{
  g_autofree char *data = NULL;
  gsize size = 0;

  g_assert_true (g_file_get_contents (path, &data, &size, NULL));
  for (gsize offset = 0; offset < size;)
    {
      uint64_t length = 0;

      g_assert_cmpuint (offset + 16, <=, size);
      memcpy (&length, data + offset, sizeof length);
      length = GUINT64_FROM_LE (length);
      g_assert_cmpuint (offset + 16 + length, <=, size);
      expect_checksum (data + offset, 8);
      expect_checksum (data + offset + 12, length);
      g_ptr_array_add (events, g_bytes_new (data + offset + 12, length));
      offset += 16 + length;
    }
}

GPtrArray *
events_read (const char *directory)
{
  GPtrArray *events = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autoptr (GDir) listing = g_dir_open (directory, 0, NULL);
  GSList *paths = NULL;

  g_assert_nonnull (listing);
  for (const char *name; (name = g_dir_read_name (listing)) != NULL;)
    {
      g_assert_true (g_regex_match_simple ("^events\\.out\\.tfevents\\.[0-9]{10}\\.", name, 0, 0));
      paths = g_slist_insert_sorted (paths, g_build_filename (directory, name, NULL), (GCompareFunc) strcmp);
    }
  for (const GSList *link = paths; link != NULL; link = link->next)
    read_file (events, link->data);
  g_slist_free_full (paths, g_free);
  return events;
}

static uint64_t
read_varint (const uint8_t **cursor)
{
  uint64_t value = 0;

  for (int shift = 0;; shift += 7)
    {
      const uint8_t byte = *(*cursor)++;

      value |= (uint64_t) (byte & 0x7f) << shift;
      if (byte < 0x80)
        return value;
    }
}

GBytes *
event_find_field (GBytes *message, const char *path)
{
  const uint8_t *cursor = g_bytes_get_data (message, NULL);
  const uint8_t *const end = cursor + g_bytes_get_size (message);
  char *rest = NULL;
  const uint64_t field_number = g_ascii_strtoull (path, &rest, 10);

  while (cursor < end)
    {
      const uint64_t key = read_varint (&cursor);
      const uint64_t length = key % 8 == 2 ? read_varint (&cursor) : key % 8 == 1 ? 8 : 4;
      const uint8_t *const start = cursor;

      if (key % 8 == 0)
        read_varint (&cursor);
      else
        cursor += length;
      if (key / 8 != field_number)
        continue;

      g_autoptr (GBytes) field = g_bytes_new (start, cursor - start);
      return *rest == '.' ? event_find_field (field, rest + 1) : g_steal_pointer (&field);
    }
  return NULL;
}

int64_t
event_get_integer (GBytes *message, const char *path)
{
  g_autoptr (GBytes) field = event_find_field (message, path);

  g_assert_nonnull (field);

  const uint8_t *cursor = g_bytes_get_data (field, NULL);
  return (int64_t) read_varint (&cursor);
}

double
event_get_real (GBytes *message, const char *path)
{
  g_autoptr (GBytes) field = event_find_field (message, path);

  g_assert_nonnull (field);

  const void *const data = g_bytes_get_data (field, NULL);
  return g_bytes_get_size (field) == sizeof (float) ? *(const float *) data : *(const double *) data;
}

GPtrArray *
events_filter_by_tag (const GPtrArray *events, const char *tag)
{
  g_autoptr (GBytes) expected_tag = g_bytes_new_static (tag, strlen (tag));
  GPtrArray *found = g_ptr_array_new ();

  for (guint i = 0; i < events->len; i++)
    {
      g_autoptr (GBytes) event_tag = event_find_field (events->pdata[i], "5.1.1");

      if (event_tag != NULL && g_bytes_equal (event_tag, expected_tag))
        g_ptr_array_add (found, events->pdata[i]);
    }
  return found;
}

void
expect_event_steps (const GPtrArray *events, const char *tag, const char *steps)
{
  g_autoptr (GPtrArray) found = events_filter_by_tag (events, tag);
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < found->len; i++)
    g_string_append_printf (text, i > 0 ? " %lld" : "%lld",
                            (long long) event_get_integer (found->pdata[i], EVENT_STEP));
  g_assert_cmpstr (text->str, ==, steps);
}
