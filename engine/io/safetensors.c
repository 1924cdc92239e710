/* The safetensors format: the length of a JSON header as eight little-endian bytes, the header, and then the data.
 * The header gives each tensor's type, shape and range of bytes within the data. */
#include "engine/io/safetensors.h"

#include "engine/core/tensor-literal.h"
#include "engine/io/file.h"
#include "engine/io/raw-array.h"

#include <string.h>

#define METADATA "__metadata__"
#define METADATA_PREFIX "tensorwalk.tensor:"
#define LENGTH_SIZE sizeof (uint64_t)

static const struct
{
  const char *name;
  TwRawElementFormat format;
} types[] = {
  { "BOOL", { TW_PACKED_BOOL, 1 } },    { "F16", { TW_PACKED_FLOAT, 2 } },    { "BF16", { TW_PACKED_BFLOAT, 2 } },
  { "F32", { TW_PACKED_FLOAT, 4 } },    { "F64", { TW_PACKED_FLOAT, 8 } },    { "I8", { TW_PACKED_SIGNED, 1 } },
  { "I16", { TW_PACKED_SIGNED, 2 } },   { "I32", { TW_PACKED_SIGNED, 4 } },   { "I64", { TW_PACKED_SIGNED, 8 } },
  { "U8", { TW_PACKED_UNSIGNED, 1 } },  { "U16", { TW_PACKED_UNSIGNED, 2 } }, { "U32", { TW_PACKED_UNSIGNED, 4 } },
  { "U64", { TW_PACKED_UNSIGNED, 8 } },
};

static TwTensor *
read_tensor (const char *name, json_t *entry, const uint8_t *data, size_t size, GError **error)
{
  const char *type = NULL;
  json_t *sizes = NULL;
  json_int_t begin = 0;
  json_int_t end = 0;
  TwShape shape;

  if (json_unpack (entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &sizes, "data_offsets", &begin, &end) != 0
      || !tw_json_to_shape (sizes, &shape) || !tw_shape_is_known (&shape) || begin < 0 || end < begin)
    {
      tw_fail (error, TW_ERROR_DATA_LOSS, _ ("%s needs a type, a shape of rank %d at most, and data offsets."), name,
               TW_MAX_RANK);
      return NULL;
    }
  if ((uint64_t) end > size)
    {
      tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The file is truncated: the values of %s are missing."), name);
      return NULL;
    }
  for (size_t i = 0; i < G_N_ELEMENTS (types); i++)
    if (g_str_equal (type, types[i].name))
      return tw_raw_element_format_unpack (types[i].format, shape, data + begin, (size_t) (end - begin), error);
  tw_fail (error, TW_ERROR_UNIMPLEMENTED, _ ("%s has the type %s, which cannot be read. Save it as F32."), name, type);
  return NULL;
}

static bool
read_metadata (json_t *metadata, GHashTable *tensors, GError **error)
{
  const char *key = NULL;
  json_t *text = NULL;

  json_object_foreach (metadata, key, text)
    if (g_str_has_prefix (key, METADATA_PREFIX))
      {
        g_autoptr (json_t) json = tw_json_parse (json_string_value (text), json_string_length (text), error);
        TwTensor *tensor = json != NULL ? tw_tensor_from_json (json, TW_DTYPE_UNKNOWN, error) : NULL;

        if (tensor == NULL)
          return false;
        g_hash_table_replace (tensors, g_strdup (key + strlen (METADATA_PREFIX)), tensor);
      }
  return true;
}

static bool
read_tensors (GBytes *bytes, GHashTable *tensors, GError **error)
{
  size_t size = 0;
  const uint8_t *file = g_bytes_get_data (bytes, &size);
  uint64_t length = 0;
  const char *name = NULL;
  json_t *entry = NULL;

  if (size <= LENGTH_SIZE || file[LENGTH_SIZE] != '{')
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This is not a safetensors file. %s"),
                    tw_file_describe (bytes));
  memcpy (&length, file, LENGTH_SIZE);
  if (length > size - LENGTH_SIZE)
    return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The file is truncated inside its header."));

  g_autoptr (json_t) header = tw_json_parse ((const char *) file + LENGTH_SIZE, length, error);
  if (header == NULL)
    return false;
  json_object_foreach (header, name, entry)
    if (!g_str_equal (name, METADATA))
      {
        TwTensor *tensor = read_tensor (name, entry, file + LENGTH_SIZE + length, size - LENGTH_SIZE - length, error);

        if (tensor == NULL)
          return false;
        g_hash_table_replace (tensors, g_strdup (name), tensor);
      }
  return read_metadata (json_object_get (header, METADATA), tensors, error);
}

GHashTable *
tw_safetensors_parse (GBytes *bytes, const char *name, GError **error)
{
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();

  if (read_tensors (bytes, tensors, error))
    return g_steal_pointer (&tensors);
  tw_error_prefix_path (error, name);
  return NULL;
}

/* Returns NULL for a tensor that must be stored in the metadata. */
static const char *
get_type_name (const char *name, const TwTensor *tensor)
{
  if (tensor->dtype == TW_STRING || g_str_equal (name, METADATA))
    return NULL;

  const TwRawElementFormat format = tw_raw_element_format_from_dtype (tensor->dtype);
  for (size_t i = 0; i < G_N_ELEMENTS (types); i++)
    if (types[i].format.kind == format.kind && types[i].format.size == format.size)
      return types[i].name;
  return NULL;
}

/* The format allows no gaps, so sorting by descending element size keeps every tensor aligned. */
static int
compare_widest_first (const void *a, const void *b, void *tensors)
{
  const TwTensor *first = g_hash_table_lookup (tensors, a);
  const TwTensor *second = g_hash_table_lookup (tensors, b);
  const int size_difference = (int) tw_dtype_size (second->dtype) - (int) tw_dtype_size (first->dtype);

  return size_difference != 0 ? size_difference : strcmp (a, b);
}

static void
add_to_metadata (json_t *header, const char *name, const TwTensor *tensor)
{
  g_autofree char *key = g_strconcat (METADATA_PREFIX, name, NULL);
  g_autoptr (json_t) json = tw_tensor_to_json (tensor);
  g_autofree char *text = tw_json_dump (json, JSON_COMPACT);

  if (json_object_get (header, METADATA) == NULL)
    json_object_set_new (header, METADATA, json_object ());
  json_object_set_new (json_object_get (header, METADATA), key, json_string (text));
}

/* Returns the header's text. Adds to stored, in order, the tensors that make up the data. */
static char *
write_header (GHashTable *tensors, GPtrArray *stored, size_t *data_size)
{
  g_autoptr (GList) names = g_list_sort_with_data (g_hash_table_get_keys (tensors), compare_widest_first, tensors);
  g_autoptr (json_t) header = json_object ();

  for (const GList *link = names; link != NULL; link = link->next)
    {
      TwTensor *tensor = g_hash_table_lookup (tensors, link->data);
      g_autofree char *name = g_utf8_make_valid (link->data, -1);
      const char *type = get_type_name (name, tensor);
      const size_t begin = *data_size;

      if (type == NULL)
        {
          add_to_metadata (header, name, tensor);
          continue;
        }
      *data_size += tw_tensor_bytes (tensor);
      g_ptr_array_add (stored, tensor);
      json_object_set_new (header, name,
                           json_pack ("{s:s, s:o, s:[II]}", "dtype", type, "shape", tw_json_from_shape (&tensor->shape),
                                      "data_offsets", (json_int_t) begin, (json_int_t) *data_size));
    }
  return tw_json_dump (header, JSON_COMPACT);
}

GPtrArray *
tw_safetensors_list_chunks (GHashTable *tensors)
{
  g_autoptr (GPtrArray) stored = g_ptr_array_new ();
  size_t data_size = 0;
  g_autofree char *text = write_header (tensors, stored, &data_size);
  const uint64_t length = (strlen (text) + 7) / 8 * 8;
  GString *header = g_string_append (g_string_new_len ((const char *) &length, LENGTH_SIZE), text);
  GPtrArray *chunks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  while (header->len < LENGTH_SIZE + length)
    g_string_append_c (header, ' ');
  g_ptr_array_add (chunks, g_string_free_to_bytes (header));
  for (guint i = 0; i < stored->len; i++)
    {
      TwTensor *tensor = tw_tensor_ref (stored->pdata[i]);

      g_ptr_array_add (chunks, g_bytes_new_with_free_func (tensor->data, tw_tensor_bytes (tensor),
                                                           (GDestroyNotify) tw_tensor_unref, tensor));
    }
  return chunks;
}

GBytes *
tw_safetensors_serialize (GHashTable *tensors, GError **error)
{
  g_autoptr (GPtrArray) chunks = tw_safetensors_list_chunks (tensors);
  size_t size = 0;
  uint8_t *next = NULL;

  for (guint i = 0; i < chunks->len; i++)
    size += g_bytes_get_size (chunks->pdata[i]);

  GBytes *bytes = tw_file_check_size (size, error) ? tw_bytes_allocate (size, &next, error) : NULL;
  for (guint i = 0; bytes != NULL && i < chunks->len; i++)
    {
      size_t chunk_size = 0;
      const void *const data = g_bytes_get_data (chunks->pdata[i], &chunk_size);

      if (chunk_size > 0)
        memcpy (next, data, chunk_size);
      next += chunk_size;
    }
  return bytes;
}
