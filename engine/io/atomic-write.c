/* Atomic file writes.
 *
 * The new contents are first written to an unnamed temporary file (O_TMPFILE), which the system removes if the
 * process is killed. Only then is it linked and renamed over the old file. g_file_set_contents() uses a named
 * temporary file, so each kill would leave a partial file in the user's directory. */
#define _GNU_SOURCE /* for O_TMPFILE */

#include "engine/io/file-identity.h"
#include "engine/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

/* fsync() cannot be interrupted, so a cancellable write calls it after this many bytes to bound its duration. */
constexpr size_t SYNC_INTERVAL_BYTES = 32 << 20;

typedef struct
{
  char *destination; /* the path to replace, with symbolic links resolved */
  char *directory;
  int fd;
  char *path; /* the temporary name between link and rename */
  bool is_named;
} TempFile;

static void
clear_temp_file (gpointer data)
{
  TempFile *const temp_file = data;

  if (temp_file->fd >= 0)
    close (temp_file->fd);
  if (temp_file->is_named)
    g_unlink (temp_file->path);
  g_free (temp_file->path);
  g_free (temp_file->directory);
  g_free (temp_file->destination);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TempFile, clear_temp_file)

static TempFile
prepare_temp_file (const char *path)
{
  char *destination = tw_file_resolve_links (path);
  char *directory = g_path_get_dirname (destination);

  return (TempFile) { destination, directory, -1,
                      g_strdup_printf ("%s/.tensorwalk-%08x%08x", directory, g_random_int (), g_random_int ()) };
}

static bool
fail_with_errno (GError **error)
{
  const int saved_errno = errno;

  if (saved_errno == ENOENT || saved_errno == ENOTDIR)
    return tw_fail (error, TW_ERROR_NOT_FOUND, _ ("The file cannot be saved, because its directory does not exist."));
  if (saved_errno == EACCES || saved_errno == EROFS)
    return tw_fail (error, TW_ERROR_PERMISSION_DENIED,
                    _ ("The file cannot be saved, because its directory is read-only. Choose another directory."));
  if (saved_errno == ENOSPC || saved_errno == EDQUOT || saved_errno == EFBIG)
    return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED,
                    _ ("The file cannot be saved, because the disk is full. Free some space, or choose another disk."));
  return tw_fail (error, TW_ERROR_UNKNOWN, _ ("The file cannot be saved: %s."), g_strerror (saved_errno));
}

/* rename() does not check what it replaces, even a device or a write-protected file. The directory is checked before
 * the file, since another file name does not help on a read-only disk. */
static bool
open_temp_file (TempFile *temp_file, const char *path, GError **error)
{
  GStatBuf old_status;
  const bool exists = g_stat (path, &old_status) == 0;
  const mode_t mode = exists ? old_status.st_mode & ACCESSPERMS : DEFFILEMODE;

  /* A link that the kernel refuses to follow (a cycle, or fs.protected_symlinks) is not followed here either. */
  if (!exists && (errno == ELOOP || errno == EACCES))
    return fail_with_errno (error);
  if (exists && !tw_file_check_regular (old_status.st_mode, error))
    return false;
  temp_file->fd = open (temp_file->directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  if (temp_file->fd < 0 && errno == EOPNOTSUPP) /* FAT and NFS do not support O_TMPFILE */
    {
      temp_file->fd = open (temp_file->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
      temp_file->is_named = temp_file->fd >= 0;
    }
  if (temp_file->fd < 0)
    return fail_with_errno (error);
  if (exists && g_access (path, W_OK) != 0)
    return tw_fail (error, TW_ERROR_PERMISSION_DENIED, _ ("The file is read-only. Save under another name."));
  if (exists)
    fchmod (temp_file->fd, mode); /* overrides the umask, if the file system supports modes */
  return true;
}

static bool
write_all (int fd, const char *data, size_t size, GError **error)
{
  for (size_t done = 0; done < size;)
    {
      const ssize_t written = write (fd, data + done, size - done);

      if (written < 0 && errno != EINTR)
        return fail_with_errno (error);
      done += (size_t) MAX (written, 0);
    }
  return true;
}

static bool
sync_file (int fd, GError **error)
{
  g_assert (fd >= 0);
  return fsync (fd) == 0 || fail_with_errno (error);
}

static bool
write_temp_file (const TempFile *temp_file, GBytes *bytes, GError **error)
{
  return write_all (temp_file->fd, g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), error)
         && sync_file (temp_file->fd, error);
}

static bool
link_temp_file (TempFile *temp_file, GError **error)
{
  g_autofree char *handle = g_strdup_printf ("/proc/self/fd/%d", temp_file->fd);

  temp_file->is_named =
      temp_file->is_named || linkat (AT_FDCWD, handle, AT_FDCWD, temp_file->path, AT_SYMLINK_FOLLOW) == 0;
  return temp_file->is_named || fail_with_errno (error);
}

static bool
commit_temp_file (TempFile *temp_file, GError **error)
{
  if (rename (temp_file->path, temp_file->destination) != 0)
    return fail_with_errno (error);
  temp_file->is_named = false;

  /* The rename is durable only after the directory is synced. The file is complete even if that fails. */
  const int directory_fd = open (temp_file->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
  if (directory_fd >= 0)
    {
      fsync (directory_fd);
      close (directory_fd);
    }
  return true;
}

static bool
prefix_error_with_path (GError **error, const char *path)
{
  tw_error_prefix_path (error, path);
  return false;
}

bool
tw_files_write (const TwFileContents *files, int count, GError **error)
{
  g_autoptr (GArray) list = g_array_new (FALSE, FALSE, sizeof (TempFile));

  g_array_set_clear_func (list, clear_temp_file);
  for (int i = 0; i < count; i++)
    {
      const TempFile temp_file = prepare_temp_file (files[i].path);

      g_array_append_val (list, temp_file);
    }

  TempFile *const temp_files = &g_array_index (list, TempFile, 0);
  for (int i = 0; i < count; i++)
    if (!open_temp_file (&temp_files[i], files[i].path, error)
        || !write_temp_file (&temp_files[i], files[i].bytes, error))
      return prefix_error_with_path (error, files[i].path);
  for (int i = 0; i < count; i++)
    if (!link_temp_file (&temp_files[i], error))
      return prefix_error_with_path (error, files[i].path);
  for (int i = 0; i < count; i++)
    if (!commit_temp_file (&temp_files[i], error))
      return prefix_error_with_path (error, files[i].path);
  return true;
}

bool
tw_file_write (const char *path, GBytes *bytes, GError **error)
{
  return tw_files_write (&(TwFileContents) { path, bytes }, 1, error);
}

struct TwFileStream
{
  int fd;
  GCancellable *cancellable;
  uint64_t size, synced_size;
};

bool
tw_file_stream_write (TwFileStream *stream, const void *data, size_t size, GError **error)
{
  if (g_cancellable_is_cancelled (stream->cancellable))
    return tw_fail (error, TW_ERROR_CANCELLED, _ ("Saving was canceled."));
  stream->size += size;
  if (!tw_file_check_size (stream->size, error) || !write_all (stream->fd, data, size, error))
    return false;
  if (stream->cancellable == NULL || stream->size - stream->synced_size < SYNC_INTERVAL_BYTES)
    return true;
  stream->synced_size = stream->size;
  return sync_file (stream->fd, error);
}

bool
tw_file_write_streamed (const char *path, TwFileProducer produce, void *data, GCancellable *cancellable, GError **error)
{
  g_auto (TempFile) temp_file = prepare_temp_file (path);

  return (open_temp_file (&temp_file, path, error)
          && produce (&(TwFileStream) { temp_file.fd, cancellable }, data, error) && sync_file (temp_file.fd, error)
          && link_temp_file (&temp_file, error) && commit_temp_file (&temp_file, error))
         || prefix_error_with_path (error, path);
}

bool
tw_file_check_writable (const char *path, GError **error)
{
  g_auto (TempFile) temp_file = prepare_temp_file (path);

  return open_temp_file (&temp_file, path, error) || prefix_error_with_path (error, path);
}
