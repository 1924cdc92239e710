/* Reads a TensorFlow checkpoint. Its index is a LevelDB sorted table: data blocks of keys and values, an index block
 * that lists them, and a footer with the index block's location. */
#include "engine/interop/tensorflow/tensor-bundle.h"

#include "engine/interop/tensorflow/graphdef-values.h"
#include "engine/io/archive.h"
#include "engine/io/protobuf.h"

#include <isa-l/crc.h>
#include <snappy-c.h>
#include <string.h>

constexpr int FOOTER_SIZE = 48;
#define MAGIC "\x57\xfb\x80\x8b\x24\x75\x47\xdb"
constexpr int BLOCK_TRAILER_SIZE = 5; /* the compression type and a checksum */
constexpr int SNAPPY = 1;
constexpr int MAX_KEY_SIZE = 4096;

struct TwTensorBundle
{
  char *prefix, *graph_path;
  int n_shards;
  GHashTable *entries; /* key → Tf__BundleEntry */
  GHashTable *files;   /* path → GBytes, for those that have been read */
};

/* Rotated and offset, because an unmasked CRC of data that contains CRCs is weak. */
uint32_t
tw_tensor_bundle_checksum (const uint8_t *data, size_t size)
{
  const uint32_t crc = ~crc32_iscsi ((uint8_t *) data, (int) MIN (size, G_MAXINT), G_MAXUINT32);

  return (crc >> 15 | crc << 17) + 0xa282ead8;
}

static uint32_t
read_uint32 (const uint8_t *data)
{
  uint32_t value = 0;

  memcpy (&value, data, sizeof value);
  return GUINT32_FROM_LE (value);
}

static bool
set_corrupt_error (GError **error)
{
  return tw_fail (error, TW_ERROR_DATA_LOSS,
                  _ ("This checkpoint shard is truncated or corrupt. Copy or download it again."));
}

static ProtobufCBinaryData
get_binary_data (GBytes *bytes)
{
  return (ProtobufCBinaryData) { g_bytes_get_size (bytes), (uint8_t *) g_bytes_get_data (bytes, NULL) };
}

/* Returns a borrowed reference. */
static GBytes *
read_file (TwTensorBundle *bundle, const char *path, GError **error)
{
  GBytes *bytes = g_hash_table_lookup (bundle->files, path);

  if (bytes != NULL)
    return bytes;
  if (!tw_file_is_in_model_directory (bundle->graph_path, path))
    {
      tw_fail (error, TW_ERROR_PERMISSION_DENIED,
               _ ("This is a symbolic link to a file outside the model’s directory."));
      tw_error_prefix_path (error, path);
      return NULL;
    }
  bytes = tw_file_read (path, error);
  if (bytes != NULL)
    g_hash_table_insert (bundle->files, g_strdup (path), bytes);
  return bytes;
}

static GBytes *
uncompress (const uint8_t *data, size_t size)
{
  size_t length = 0;
  uint8_t *uncompressed = NULL;

  if (snappy_uncompressed_length ((const char *) data, size, &length) != SNAPPY_OK)
    return NULL;

  g_autoptr (GBytes) bytes = tw_bytes_allocate (length, &uncompressed, NULL);
  if (bytes == NULL || snappy_uncompress ((const char *) data, size, (char *) uncompressed, &length) != SNAPPY_OK)
    return NULL;
  return g_steal_pointer (&bytes);
}

/* A handle is a block's offset and size. Blocks are sequential, so none may begin before *next. */
static GBytes *
read_block (GBytes *table, ProtobufCBinaryData handle, uint64_t *next)
{
  const ProtobufCBinaryData contents = get_binary_data (table);
  uint64_t offset = 0;
  uint64_t size = 0;

  if (!tw_protobuf_read_varint (&handle, &offset) || !tw_protobuf_read_varint (&handle, &size) || offset < *next
      || offset > contents.len || size > contents.len || offset + size + BLOCK_TRAILER_SIZE > contents.len)
    return NULL;

  const uint8_t *const block = contents.data + offset;
  *next = offset + size + BLOCK_TRAILER_SIZE;
  if (tw_tensor_bundle_checksum (block, size + 1) != read_uint32 (block + size + 1) || block[size] > SNAPPY)
    return NULL;
  return block[size] == SNAPPY ? uncompress (block, size) : g_bytes_new_from_bytes (table, offset, size);
}

/* A block ends with its restart offsets and their count. rest is set to the entries before them. */
static bool
find_block_entries (GBytes *block, ProtobufCBinaryData *rest)
{
  if (block == NULL || g_bytes_get_size (block) < sizeof (uint32_t))
    return false;
  *rest = get_binary_data (block);

  const uint64_t tail = (read_uint32 (rest->data + rest->len - sizeof (uint32_t)) + UINT64_C (1)) * sizeof (uint32_t);
  if (tail > rest->len)
    return false;
  rest->len -= tail;
  return true;
}

/* A key is stored as the length of the prefix shared with the previous key, and the remaining bytes. */
static bool
read_block_entry (ProtobufCBinaryData *rest, GString *key, ProtobufCBinaryData *value)
{
  uint64_t shared_length = 0;
  uint64_t unshared_length = 0;
  uint64_t size = 0;

  if (!tw_protobuf_read_varint (rest, &shared_length) || !tw_protobuf_read_varint (rest, &unshared_length)
      || !tw_protobuf_read_varint (rest, &size) || shared_length > MIN (key->len, MAX_KEY_SIZE)
      || unshared_length > rest->len || size > rest->len - unshared_length)
    return false;
  g_string_append_len (g_string_truncate (key, shared_length), (const char *) rest->data, (gssize) unshared_length);
  *value = (ProtobufCBinaryData) { size, rest->data + unshared_length };
  *rest = (ProtobufCBinaryData) { rest->len - unshared_length - size, rest->data + unshared_length + size };
  return true;
}

static bool
add_entry (TwTensorBundle *bundle, const GString *key, ProtobufCBinaryData value)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static (value.data, value.len);
  g_autoptr (ProtobufCMessage) message =
      tw_protobuf_unpack (key->len > 0 ? &tf__bundle_entry__descriptor : &tf__bundle_header__descriptor, bytes, NULL);

  if (message == NULL)
    return false;
  if (key->len == 0)
    {
      const Tf__BundleHeader *const header = (const Tf__BundleHeader *) message;

      bundle->n_shards = header->num_shards;
      return header->endianness == 0;
    }
  g_hash_table_insert (bundle->entries, g_strdup (key->str), g_steal_pointer (&message));
  return true;
}

static bool
add_entries (TwTensorBundle *bundle, GBytes *block)
{
  g_autoptr (GString) key = g_string_new (NULL);
  ProtobufCBinaryData rest;
  ProtobufCBinaryData value;
  bool ok = find_block_entries (block, &rest);

  while (ok && rest.len > 0)
    ok = read_block_entry (&rest, key, &value) && add_entry (bundle, key, value);
  return ok;
}

/* The footer has the handle of the metaindex block, which checkpoints do not use, and then that of the index block. */
static GBytes *
read_index_block (GBytes *table)
{
  const ProtobufCBinaryData contents = get_binary_data (table);
  uint64_t unused = 0;

  if (contents.len < FOOTER_SIZE || memcmp (contents.data + contents.len - strlen (MAGIC), MAGIC, strlen (MAGIC)) != 0)
    return NULL;

  ProtobufCBinaryData footer = { FOOTER_SIZE, contents.data + contents.len - FOOTER_SIZE };
  for (int i = 0; i < 2; i++)
    tw_protobuf_read_varint (&footer, &unused);
  return read_block (table, footer, &(uint64_t) {});
}

static bool
read_index (TwTensorBundle *bundle, GBytes *table)
{
  g_autoptr (GBytes) index_block = read_index_block (table);
  g_autoptr (GString) key = g_string_new (NULL);
  ProtobufCBinaryData rest;
  ProtobufCBinaryData handle;
  uint64_t next = 0;
  bool ok = find_block_entries (index_block, &rest);

  while (ok && rest.len > 0)
    {
      g_autoptr (GBytes) block = read_block_entry (&rest, key, &handle) ? read_block (table, handle, &next) : NULL;

      ok = add_entries (bundle, block);
    }
  return ok && bundle->n_shards > 0;
}

TwTensorBundle *
tw_tensor_bundle_open (const char *prefix, const char *graph_path, GError **error)
{
  g_autoptr (TwTensorBundle) bundle = g_new (TwTensorBundle, 1);
  g_autofree char *path = g_strconcat (prefix, ".index", NULL);

  *bundle = (TwTensorBundle) {
    .prefix = g_strdup (prefix),
    .graph_path = g_strdup (graph_path),
    .entries = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) tw_protobuf_free),
    .files = tw_member_table_new (),
  };

  GBytes *const table = read_file (bundle, path, error);
  if (table == NULL)
    return NULL;
  if (read_index (bundle, table))
    return g_steal_pointer (&bundle);
  set_corrupt_error (error);
  tw_error_prefix_path (error, path);
  return NULL;
}

void
tw_tensor_bundle_free (TwTensorBundle *bundle)
{
  g_hash_table_unref (bundle->files);
  g_hash_table_unref (bundle->entries);
  g_free (bundle->graph_path);
  g_free (bundle->prefix);
  g_free (bundle);
}

bool
tw_tensor_bundle_contains (const TwTensorBundle *bundle, const char *key)
{
  const Tf__BundleEntry *const entry = key != NULL ? g_hash_table_lookup (bundle->entries, key) : NULL;

  return entry != NULL && entry->n_slices == 0
         && tw_dtype_in (tw_dtype_from_name (tw_graphdef_get_type_name (entry->dtype)), TW_NUMBERS | TW_BOOLS);
}

TwTensor *
tw_tensor_bundle_read (TwTensorBundle *bundle, const char *key, GError **error)
{
  const Tf__BundleEntry *const entry = g_hash_table_lookup (bundle->entries, key);
  g_autofree char *path = g_strdup_printf ("%s.data-%05d-of-%05d", bundle->prefix, entry->shard_id, bundle->n_shards);
  GBytes *const shard = read_file (bundle, path, error);
  Tf__Tensor proto = TF__TENSOR__INIT;
  TwTensor *tensor = NULL;

  if (shard == NULL)
    return NULL;

  const ProtobufCBinaryData contents = get_binary_data (shard);
  if (entry->offset > contents.len || entry->size > contents.len - entry->offset
      || tw_tensor_bundle_checksum (contents.data + entry->offset, entry->size) != entry->crc32c)
    set_corrupt_error (error);
  else
    {
      proto.dtype = entry->dtype;
      proto.tensor_shape = entry->shape;
      proto.tensor_content = (ProtobufCBinaryData) { entry->size, contents.data + entry->offset };
      tensor = tw_graphdef_read_tensor (&proto, error);
    }
  if (tensor == NULL)
    tw_error_prefix_path (error, path);
  return tensor;
}
