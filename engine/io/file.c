/* Reads entire files, and detects file types from their contents. */
#include "engine/io/file.h"

#include "data/engine-resources.h"
#include "engine/core/memory.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>

#define RESOURCE_SCHEME "resource://"
#define MAX_FILE_SIZE (UINT64_C (2) << 30)
#define BYTE_ORDER_MARK "\ufeff"
constexpr int TEXT_SAMPLE_SIZE = 512;
/* File systems allow 255 bytes, and an extension may be added. */
constexpr int MAX_NAME_BYTES = 200;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FILE, fclose)

typedef struct
{
  void *memory;
  size_t size;
} Allocation;

static void
free_allocation (void *data)
{
  Allocation *allocation = data;

  tw_memory_discard (allocation->memory, allocation->size);
  g_free (allocation);
}

GBytes *
tw_bytes_allocate (size_t size, uint8_t **data, GError **error)
{
  const Allocation allocation = { tw_memory_allocate (size, error), size };

  *data = allocation.memory;
  if (*data == NULL)
    return NULL;
  return g_bytes_new_with_free_func (*data, size, free_allocation, g_memdup2 (&allocation, sizeof allocation));
}

const char *
tw_bytes_get_text (GBytes *bytes, size_t *size)
{
  const char *const text = g_bytes_get_data (bytes, size);
  const size_t mark_length = strlen (BYTE_ORDER_MARK);

  if (*size < mark_length || memcmp (text, BYTE_ORDER_MARK, mark_length) != 0)
    return text;
  *size -= mark_length;
  return text + mark_length;
}

void
tw_error_prefix_path (GError **error, const char *name)
{
  g_autofree char *display_name = g_filename_display_name (name);

  g_prefix_error (error, "%s: ", g_strdelimit (display_name, "\r\n", ' '));
}

static bool
fail_with_errno (GError **error, int error_number)
{
  if (error_number == ENOENT || error_number == ENOTDIR)
    return tw_fail (error, TW_ERROR_NOT_FOUND, _ ("There is no such file."));
  return tw_fail (error, error_number == EACCES ? TW_ERROR_PERMISSION_DENIED : TW_ERROR_UNKNOWN,
                  _ ("The file cannot be read: %s."), g_strerror (error_number));
}

bool
tw_file_check_regular (unsigned int mode, GError **error)
{
  if (S_ISDIR (mode))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This is a directory, not a file."));
  if (!S_ISREG (mode))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("This is a device or a pipe, not a file."));
  return true;
}

bool
tw_file_check_size (uint64_t size, GError **error)
{
  return size <= MAX_FILE_SIZE
         || tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED, _ ("The file is larger than the limit of 2 GiB."));
}

static bool
get_file_size (const char *path, size_t *size, GError **error)
{
  GStatBuf status;

  if (g_stat (path, &status) != 0)
    return fail_with_errno (error, errno);
  if (!tw_file_check_regular (status.st_mode, error))
    return false;
  if (status.st_size == 0)
    return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The file is empty."));
  *size = (size_t) status.st_size;
  return tw_file_check_size (*size, error);
}

static GBytes *
read_path (const char *path, GError **error)
{
  size_t size = 0;
  uint8_t *data = NULL;
  g_autoptr (GBytes) bytes = get_file_size (path, &size, error) ? tw_bytes_allocate (size, &data, error) : NULL;

  if (bytes == NULL)
    return NULL;

  g_autoptr (FILE) file = g_fopen (path, "rbe");
  if (file != NULL && fread (data, 1, size, file) == size)
    return g_steal_pointer (&bytes);
  fail_with_errno (error, file != NULL && feof (file) ? EIO : errno);
  return NULL;
}

static GBytes *
read_resource (const char *path, GError **error)
{
  /* Referencing the engine's GResource makes the linker include it from the static archive. It registers itself. */
  tw_engine_get_resource ();

  GBytes *bytes = g_resources_lookup_data (path, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);
  if (bytes == NULL)
    fail_with_errno (error, ENOENT);
  return bytes;
}

static thread_local GPtrArray *recorded_paths;

void
tw_file_record_reads (GPtrArray *paths)
{
  recorded_paths = paths;
}

GBytes *
tw_file_read (const char *path, GError **error)
{
  GBytes *bytes = g_str_has_prefix (path, RESOURCE_SCHEME) ? read_resource (path + strlen (RESOURCE_SCHEME), error)
                                                           : read_path (path, error);

  if (recorded_paths != NULL)
    g_ptr_array_add (recorded_paths, g_strdup (path));
  if (bytes == NULL)
    tw_error_prefix_path (error, path);
  return bytes;
}

static const struct
{
  TwFileType type;
  size_t offset;
  const char *magic;
  size_t length;
} signatures[] = {
  { TW_FILE_TYPE_LFS_POINTER, 0, "version https://git-lfs", 23 },
  { TW_FILE_TYPE_PDF, 0, "%PDF-", 5 },
  { TW_FILE_TYPE_PNG, 0, "\x89PNG", 4 },
  { TW_FILE_TYPE_JPEG, 0, "\xff\xd8\xff", 3 },
  { TW_FILE_TYPE_GIF, 0, "GIF8", 4 },
  { TW_FILE_TYPE_TIFF, 0, "II*\0", 4 },
  { TW_FILE_TYPE_TIFF, 0, "MM\0*", 4 },
  { TW_FILE_TYPE_WEBP, 8, "WEBPVP8", 7 },
  { TW_FILE_TYPE_HEIF, 4, "ftypheic", 8 },
  { TW_FILE_TYPE_HEIF, 4, "ftypavif", 8 },
  { TW_FILE_TYPE_ZIP, 0, "PK\3\4", 4 },
  { TW_FILE_TYPE_ZIP, 0, "PK\5\6", 4 },
  { TW_FILE_TYPE_GZIP, 0, "\x1f\x8b\x08", 3 },
  { TW_FILE_TYPE_NPY, 0, "\x93NUMPY", 6 },
  { TW_FILE_TYPE_HDF5, 0, "\x89HDF", 4 },
};

static TwFileType
identify_text (const char *data, size_t size)
{
  for (size_t i = 0; i < size; i++)
    if (g_ascii_iscntrl (data[i]) && !g_ascii_isspace (data[i]))
      return TW_FILE_TYPE_UNKNOWN;

  g_autofree char *lower = g_ascii_strdown (data, (gssize) size);
  const char *start = g_strchug (lower);
  if (start[0] == '<' && (strstr (start, "<html") != NULL || strstr (start, "<!doctype html") != NULL))
    return TW_FILE_TYPE_WEB_PAGE;
  return start[0] == '{' || start[0] == '[' ? TW_FILE_TYPE_JSON : TW_FILE_TYPE_TEXT;
}

TwFileType
tw_file_identify (GBytes *bytes)
{
  size_t size = 0;
  const char *data = g_bytes_get_data (bytes, &size);

  if (size == 0)
    return TW_FILE_TYPE_EMPTY;
  for (size_t i = 0; i < G_N_ELEMENTS (signatures); i++)
    if (size >= signatures[i].offset + signatures[i].length
        && memcmp (data + signatures[i].offset, signatures[i].magic, signatures[i].length) == 0)
      return signatures[i].type;
  data = tw_bytes_get_text (bytes, &size);
  return identify_text (data, MIN (size, TEXT_SAMPLE_SIZE));
}

const char *
tw_file_describe (GBytes *bytes)
{
  static const char *const descriptions[] = {
    [TW_FILE_TYPE_UNKNOWN] = N_ ("It is corrupt, or in an unknown format."),
    [TW_FILE_TYPE_EMPTY] = N_ ("It is empty."),
    [TW_FILE_TYPE_TEXT] = N_ ("It is plain text."),
    [TW_FILE_TYPE_JSON] = N_ ("It is JSON text."),
    [TW_FILE_TYPE_WEB_PAGE] = N_ ("It is a web page: download the file that the page links to."),
    [TW_FILE_TYPE_LFS_POINTER] = N_ ("It is a Git LFS pointer: run “git lfs pull” to get the real file."),
    [TW_FILE_TYPE_PDF] = N_ ("It is a PDF document."),
    [TW_FILE_TYPE_PNG] = N_ ("It is a PNG image."),
    [TW_FILE_TYPE_JPEG] = N_ ("It is a JPEG image."),
    [TW_FILE_TYPE_GIF] = N_ ("It is a GIF image."),
    [TW_FILE_TYPE_TIFF] = N_ ("It is a TIFF image."),
    [TW_FILE_TYPE_WEBP] = N_ ("It is a WebP image."),
    [TW_FILE_TYPE_HEIF] = N_ ("It is a HEIC or AVIF image."),
    [TW_FILE_TYPE_ZIP] = N_ ("It is a zip archive."),
    [TW_FILE_TYPE_GZIP] = N_ ("It is compressed with gzip."),
    [TW_FILE_TYPE_NPY] = N_ ("It is a NumPy array."),
    [TW_FILE_TYPE_HDF5] = N_ ("It is an HDF5 file."),
  };

  return _ (descriptions[tw_file_identify (bytes)]);
}

bool
tw_file_is_in_directory (const char *directory, const char *path)
{
  char *real_directory = realpath (directory, NULL);
  char *real_path = realpath (path, NULL);
  g_autoptr (GFile) directory_file = g_file_new_for_path (real_directory != NULL ? real_directory : directory);
  g_autoptr (GFile) file = g_file_new_for_path (real_path != NULL ? real_path : path);
  const bool is_inside =
      real_path == NULL || g_file_equal (file, directory_file) || g_file_has_prefix (file, directory_file);

  free (real_directory);
  free (real_path);
  return is_inside;
}

/* Download caches store a model and its data as symbolic links into one other directory, which then counts as the
 * model's directory too. */
bool
tw_file_is_in_model_directory (const char *model, const char *path)
{
  char *real_model = realpath (model, NULL);
  g_autofree char *directory = g_path_get_dirname (model);
  g_autofree char *real_directory = g_path_get_dirname (real_model != NULL ? real_model : model);

  free (real_model);
  return tw_file_is_in_directory (directory, path) || tw_file_is_in_directory (real_directory, path);
}

char *
tw_file_name_from_text (const char *text, const char *extension)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  GString *name = g_string_new (NULL);

  for (const char *cursor = valid + strspn (valid, "./~ "); *cursor != '\0' && name->len < MAX_NAME_BYTES;
       cursor = g_utf8_next_char (cursor))
    {
      const gunichar character = g_utf8_get_char (cursor);

      g_string_append_unichar (name, character != '/' && character != '\\' && g_unichar_isprint (character) ? character
                                                                                                            : '-');
    }
  if (name->len == 0)
    g_string_append (name, _ ("Untitled"));
  return g_string_free (g_string_append (name, extension), FALSE);
}
