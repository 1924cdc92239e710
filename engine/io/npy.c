/* NumPy's .npy format: a magic string, a version, the length of a header, the header, and then the elements.
 * The header is a Python dict such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
 * An .npz file is a zip of these. */
#include "engine/io/npy.h"

#include "engine/core/tensor-elements.h"
#include "engine/io/archive.h"
#include "engine/io/raw-array.h"

#include <string.h>

constexpr int VERSION_OFFSET = 6;
constexpr int LENGTH_OFFSET = 8;
constexpr int HEADER_ALIGNMENT = 64;
#define SUFFIX ".npy"

typedef struct
{
  char kind;     /* a TwRawElementKind, 'U' for UTF-32 strings, or 'S' for byte strings */
  size_t length; /* bytes per number, or characters per string */
  bool big_endian;
  bool fortran_order;
  TwShape shape;
} Header;

/* The text of a key's value, if it matches the pattern. */
static char *
find_value (const char *dict, const char *key, const char *pattern)
{
  g_autofree char *full_pattern = g_strdup_printf ("['\"]%s['\"]\\s*:\\s*(%s)", key, pattern);
  g_autoptr (GRegex) regex = g_regex_new (full_pattern, G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  return g_regex_match (regex, dict, 0, &match) ? g_match_info_fetch (match, 1) : NULL;
}

static bool
is_string_type (const Header *header)
{
  return header->kind == 'U' || header->kind == 'S';
}

static TwRawElementFormat
get_element_format (const Header *header)
{
  return (TwRawElementFormat) { (TwRawElementKind) header->kind, header->length, header->big_endian };
}

/* The description is quoted, as in '<f4', or the bracket that opens a list of fields. */
static bool
parse_type (const char *description, Header *header, GError **error)
{
  if (description[0] == '[')
    return tw_fail (error, TW_ERROR_UNIMPLEMENTED, _ ("This is a structured array. Save each field as an array."));

  header->big_endian = description[1] == '>';
  header->kind = description[2];
  header->length = g_ascii_strtoull (description + 3, NULL, 10);
  if (header->kind == 'O')
    return tw_fail (error, TW_ERROR_UNIMPLEMENTED,
                    _ ("This array contains pickled Python objects. Save it as an array of numbers."));
  if (is_string_type (header) ? header->length > INT32_MAX
                              : tw_raw_element_format_get_dtype (get_element_format (header)) == TW_DTYPE_UNKNOWN)
    return tw_fail (error, TW_ERROR_UNIMPLEMENTED, _ ("NumPy's type %s cannot be read. Save the array as float32."),
                    description);
  return true;
}

static bool
parse_shape (const char *tuple, TwShape *shape, GError **error)
{
  *shape = TW_SHAPE_SCALAR;
  for (const char *next = strpbrk (tuple, "0123456789"); next != NULL; next = strpbrk (next, "0123456789"))
    {
      char *end = NULL;

      if (shape->rank == TW_MAX_RANK)
        return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The array has more axes than the limit of %d."),
                        TW_MAX_RANK);
      shape->dims[shape->rank++] = g_ascii_strtoll (next, &end, 10);
      next = end;
    }
  return true;
}

static bool
parse_dict (const char *dict, Header *header, GError **error)
{
  g_autofree char *type = find_value (dict, "descr", "\\[|['\"][<>|=][A-Za-z][\\w\\[\\]]*['\"]");
  g_autofree char *order = find_value (dict, "fortran_order", "True|False");
  g_autofree char *shape = find_value (dict, "shape", "\\([\\d\\s,L]*\\)"); /* Python 2 wrote (3L,) */

  if (type == NULL || order == NULL || shape == NULL)
    return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The array's header is corrupt."));
  header->fortran_order = g_str_equal (order, "True");
  return parse_type (type, header, error) && parse_shape (shape, &header->shape, error);
}

/* Sets *end to where the elements start. */
static bool
parse_header (GBytes *bytes, Header *header, size_t *end, GError **error)
{
  size_t size = 0;
  const char *file = g_bytes_get_data (bytes, &size);
  uint32_t length = 0;

  if (tw_file_identify (bytes) != TW_FILE_TYPE_NPY)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This is not a NumPy array. %s"), tw_file_describe (bytes));

  const size_t start = LENGTH_OFFSET + (size > VERSION_OFFSET && file[VERSION_OFFSET] == 1 ? 2 : 4);
  if (size >= start)
    memcpy (&length, file + LENGTH_OFFSET, start - LENGTH_OFFSET);
  *end = start + length;
  if (size < *end)
    return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The file is truncated inside its header."));

  g_autofree char *dict = g_strndup (file + start, length);
  return parse_dict (dict, header, error);
}

/* Strings are NUL-padded to a fixed length. */
static char *
decode_string (const Header *header, const uint8_t *data)
{
  if (header->kind == 'S')
    return g_utf8_make_valid ((const char *) data, (gssize) strnlen ((const char *) data, header->length));

  GString *text = g_string_new (NULL);
  for (size_t i = 0; i < header->length; i++)
    {
      gunichar character = 0;

      memcpy (&character, data + i * sizeof character, sizeof character);
      character = header->big_endian ? GUINT32_FROM_BE (character) : character;
      g_string_append_unichar (text, g_unichar_validate (character) ? character : 0xfffd);
    }
  return g_string_free (text, FALSE);
}

static TwTensor *
unpack_strings (const Header *header, const uint8_t *data, size_t size, GError **error)
{
  const size_t stride = header->length * (header->kind == 'U' ? sizeof (gunichar) : 1);

  if (!tw_raw_element_format_check_size (stride, &header->shape, size, error))
    return NULL;

  TwTensor *tensor = tw_tensor_new (TW_STRING, header->shape, error);
  for (int64_t i = 0; tensor != NULL && i < tensor->size; i++)
    {
      g_autofree char *text = decode_string (header, data + i * stride);

      tw_tensor_set_string (tensor, i, text);
    }
  return tensor;
}

/* In Fortran's order the first axis changes fastest. */
static TwTensor *
to_row_major (const TwTensor *stored, GError **error)
{
  TwTensor *tensor = tw_tensor_new (stored->dtype, stored->shape, error);

  for (int64_t i = 0; tensor != NULL && i < tensor->size; i++)
    {
      int64_t coordinates[TW_MAX_RANK];
      int64_t from = 0;

      tw_shape_unravel (&tensor->shape, i, coordinates);
      for (int axis = tensor->shape.rank - 1; axis >= 0; axis--)
        from = from * tensor->shape.dims[axis] + coordinates[axis];
      tw_tensor_copy_elements (tensor, i, stored, from, 1);
    }
  return tensor;
}

static TwTensor *
parse_array (GBytes *bytes, GError **error)
{
  Header header = {};
  size_t start = 0;

  if (!parse_header (bytes, &header, &start, error))
    return NULL;

  const uint8_t *data = (const uint8_t *) g_bytes_get_data (bytes, NULL) + start;
  const size_t size = g_bytes_get_size (bytes) - start;
  g_autoptr (TwTensor) stored =
      is_string_type (&header)
          ? unpack_strings (&header, data, size, error)
          : tw_raw_element_format_unpack (get_element_format (&header), header.shape, data, size, error);
  return stored != NULL && header.fortran_order ? to_row_major (stored, error) : g_steal_pointer (&stored);
}

TwTensor *
tw_npy_parse (GBytes *bytes, const char *name, GError **error)
{
  TwTensor *tensor = parse_array (bytes, error);

  if (tensor == NULL)
    tw_error_prefix_path (error, name);
  return tensor;
}

/* Everything before the elements, in version 1. */
static GString *
write_header (char kind, size_t length, const TwShape *shape)
{
  GString *text = g_string_new_len ("\x93NUMPY\1\0\0\0", LENGTH_OFFSET + 2);

  g_string_append_printf (text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': %s, }",
                          length == 1 && kind != 'U' ? '|' : '<', kind, length, tw_shape_format (shape).text);
  while ((text->len + 1) % HEADER_ALIGNMENT != 0)
    g_string_append_c (text, ' ');
  g_string_append_c (text, '\n');

  const uint16_t dict_length = (uint16_t) (text->len - LENGTH_OFFSET - 2);
  memcpy (text->str + LENGTH_OFFSET, &dict_length, sizeof dict_length);
  return text;
}

/* Allocates a file with header and zeroed elements, and points *data at the first element. */
static GBytes *
allocate_file (const GString *header, size_t data_size, uint8_t **data, GError **error)
{
  GBytes *bytes = tw_bytes_allocate (header->len + data_size, data, error);

  if (bytes != NULL)
    {
      memcpy (*data, header->str, header->len);
      *data += header->len;
      memset (*data, 0, data_size);
    }
  return bytes;
}

static GBytes *
serialize_strings (const TwTensor *tensor, GError **error)
{
  size_t max_length = 1;
  uint8_t *data = NULL;

  for (int64_t i = 0; i < tensor->size; i++)
    {
      g_autofree char *text = g_utf8_make_valid (tw_tensor_get_string (tensor, i), -1);

      max_length = MAX (max_length, (size_t) g_utf8_strlen (text, -1));
    }

  const size_t stride = max_length * sizeof (gunichar);
  g_autoptr (GString) header = write_header ('U', max_length, &tensor->shape);
  GBytes *bytes = allocate_file (header, stride * tensor->size, &data, error);
  for (int64_t i = 0; bytes != NULL && i < tensor->size; i++)
    {
      long count = 0;
      g_autofree char *text = g_utf8_make_valid (tw_tensor_get_string (tensor, i), -1);
      g_autofree gunichar *characters = g_utf8_to_ucs4_fast (text, -1, &count);

      memcpy (data + i * stride, characters, count * sizeof (gunichar));
    }
  return bytes;
}

GBytes *
tw_npy_serialize (const TwTensor *tensor, GError **error)
{
  if (tensor->dtype == TW_STRING)
    return serialize_strings (tensor, error);

  const TwRawElementFormat format = tw_raw_element_format_from_dtype (tensor->dtype);
  g_autoptr (GString) header = write_header ((char) format.kind, format.size, &tensor->shape);
  uint8_t *data = NULL;
  GBytes *bytes = allocate_file (header, tw_tensor_bytes (tensor), &data, error);

  if (bytes != NULL)
    memcpy (data, tensor->data, tw_tensor_bytes (tensor));
  return bytes;
}

GHashTable *
tw_npz_parse (GBytes *bytes, const char *name, GError **error)
{
  g_autoptr (GHashTable) members = tw_zip_parse (bytes, name, error);
  g_autoptr (GHashTable) tensors = tw_tensor_table_new ();

  if (members == NULL)
    return NULL;

  g_autoptr (GList) names = g_list_sort (g_hash_table_get_keys (members), (GCompareFunc) strcmp);
  for (const GList *link = names; link != NULL; link = link->next)
    {
      const char *member = link->data;

      /* macOS adds a metadata file for each member when it creates a zip. */
      if (!g_str_has_suffix (member, SUFFIX) || g_str_has_prefix (member, "__MACOSX/"))
        continue;

      TwTensor *tensor = tw_npy_parse (g_hash_table_lookup (members, member), member, error);
      if (tensor == NULL)
        {
          tw_error_prefix_path (error, name);
          return NULL;
        }
      g_hash_table_replace (tensors, g_strndup (member, strlen (member) - strlen (SUFFIX)), tensor);
    }
  return g_steal_pointer (&tensors);
}

GBytes *
tw_npz_serialize (GHashTable *tensors, GError **error)
{
  g_autoptr (GHashTable) members = tw_member_table_new ();
  g_autoptr (GList) names = g_hash_table_get_keys (tensors);

  for (const GList *link = names; link != NULL; link = link->next)
    {
      GBytes *bytes = tw_npy_serialize (g_hash_table_lookup (tensors, link->data), error);

      if (bytes == NULL)
        return NULL;
      g_hash_table_replace (members, g_strconcat (link->data, SUFFIX, NULL), bytes);
    }
  return tw_zip_serialize (members, error);
}
