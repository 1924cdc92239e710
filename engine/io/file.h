/* Reads and writes entire files, and detects file types. Callable from any thread. */
#pragma once

#include "engine/core/error.h"

#include <gio/gio.h>

/* Where the engine's bundled files are, for tw_file_read(). */
#define TW_RESOURCES "resource:///org/tensorwalk/Tensorwalk/"

/* Reads a path or a resource:// URI. Fails for a directory, or a file that is missing, empty or over 2 GiB. */
[[nodiscard]] GBytes *tw_file_read (const char *path, GError **error);

/* While paths is not NULL, tw_file_read() on the calling thread appends a copy of each path that it is given. */
void tw_file_record_reads (GPtrArray *paths);

/* Atomic: the file has either the new or the old contents, even after a power failure. If path is a symbolic link,
 * its target is written and the link remains. */
[[nodiscard]] bool tw_file_write (const char *path, GBytes *bytes, GError **error);

typedef struct
{
  const char *path;
  GBytes *bytes;
} TwFileContents;

/* The same for several related files: none is replaced until all are synced to disk. */
[[nodiscard]] bool tw_files_write (const TwFileContents *files, int count, GError **error);

/* tw_file_write() for contents that are too large to assemble in memory. produce passes them to
 * tw_file_stream_write() in order. cancellable may be NULL; cancelling leaves the old file, with TW_ERROR_CANCELLED. */
typedef struct TwFileStream TwFileStream;
typedef bool (*TwFileProducer) (TwFileStream *stream, void *data, GError **error);
[[nodiscard]] bool tw_file_write_streamed (const char *path, TwFileProducer produce, void *data,
                                           GCancellable *cancellable, GError **error);
/* Fails once the total size exceeds the limit of tw_file_check_size(). */
[[nodiscard]] bool tw_file_stream_write (TwFileStream *stream, const void *data, size_t size, GError **error);

/* Checks in advance for errors of tw_file_write(), except a full disk. Modifies nothing. */
[[nodiscard]] bool tw_file_check_writable (const char *path, GError **error);

/* Reject a size over tw_file_read()'s limit, and an st_mode that is not a regular file's. */
[[nodiscard]] bool tw_file_check_size (uint64_t size, GError **error);
[[nodiscard]] bool tw_file_check_regular (unsigned int mode, GError **error);

/* Returns a suggested file name for text, such as a title. It has no directory part, is not hidden, and has limited
 * length. */
char *tw_file_name_from_text (const char *text, const char *extension);

/* Whether path, with symbolic links resolved, is directory or under it. True for a nonexistent path, whose read then
 * fails. */
bool tw_file_is_in_directory (const char *directory, const char *path);

/* The same for the directory of the model file. An untrusted model must not read the user's other files. */
bool tw_file_is_in_model_directory (const char *model, const char *path);

/* Prefixes the error's message with the file name. Does nothing if there is no error. */
void tw_error_prefix_path (GError **error, const char *name);

/* Allocates bytes that count against the memory budget until freed. Fill *data before sharing them. */
[[nodiscard]] GBytes *tw_bytes_allocate (size_t size, uint8_t **data, GError **error);

/* Returns bytes as text, not necessarily NUL-terminated, without a leading byte order mark. */
const char *tw_bytes_get_text (GBytes *bytes, size_t *size);

typedef enum
{
  TW_FILE_TYPE_UNKNOWN,
  TW_FILE_TYPE_EMPTY,
  TW_FILE_TYPE_TEXT,
  TW_FILE_TYPE_JSON,
  TW_FILE_TYPE_WEB_PAGE,
  TW_FILE_TYPE_LFS_POINTER,
  TW_FILE_TYPE_PDF,
  TW_FILE_TYPE_PNG,
  TW_FILE_TYPE_JPEG,
  TW_FILE_TYPE_GIF,
  TW_FILE_TYPE_TIFF,
  TW_FILE_TYPE_WEBP,
  TW_FILE_TYPE_HEIF,
  TW_FILE_TYPE_ZIP,
  TW_FILE_TYPE_GZIP,
  TW_FILE_TYPE_NPY,
  TW_FILE_TYPE_HDF5,
} TwFileType;

/* Uses only the leading bytes, because file names are unreliable. */
TwFileType tw_file_identify (GBytes *bytes);

/* A translated sentence such as "It is a web page.", to follow one such as "This is not a model." */
const char *tw_file_describe (GBytes *bytes);
