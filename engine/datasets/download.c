/* Downloads a catalog dataset. */
#include "engine/datasets/download.h"

#include "engine/io/file.h"

#include <errno.h>
#include <libsoup/soup.h>

#define CHUNK_SIZE (64 * 1024)
constexpr int TIMEOUT_SECONDS = 60;

typedef struct
{
  SoupSession *session;
  const TwProgressMonitor *monitor;
  GCancellable *cancellable;
  int64_t completed_bytes, total_bytes; /* over all files of the dataset */
} Download;

static bool
has_valid_checksum (const TwRemoteFile *file, GBytes *bytes)
{
  g_autofree char *checksum = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, bytes);

  return g_str_equal (checksum, file->sha256);
}

static GInputStream *
send_request (const Download *download, const char *url, GError **error)
{
  g_autoptr (SoupMessage) message = soup_message_new ("GET", url);

  if (message == NULL)
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("Invalid URL."));
      return NULL;
    }

  /* Some servers label a .gz file as a content encoding, but the checksum is that of the compressed bytes. */
  soup_message_disable_feature (message, SOUP_TYPE_CONTENT_DECODER);

  g_autoptr (GInputStream) stream = soup_session_send (download->session, message, download->cancellable, error);
  if (stream == NULL || soup_message_get_status (message) == SOUP_STATUS_OK)
    return g_steal_pointer (&stream);
  tw_fail (error, TW_ERROR_NOT_FOUND, _ ("The server returned HTTP status %u (%s)."), soup_message_get_status (message),
           soup_status_get_phrase (soup_message_get_status (message)));
  return NULL;
}

/* Reads at most file->size bytes, whatever the server sends. */
static GBytes *
fetch_file (const Download *download, const char *url, const TwRemoteFile *file, GError **error)
{
  uint8_t *data = NULL;
  g_autoptr (GBytes) bytes = tw_bytes_allocate ((size_t) file->size, &data, error);
  g_autoptr (GInputStream) stream = bytes != NULL ? send_request (download, url, error) : NULL;
  int64_t size = 0;
  gssize read_size = stream != NULL ? 1 : -1;

  while (size < file->size && read_size > 0)
    {
      read_size =
          g_input_stream_read (stream, data + size, MIN (CHUNK_SIZE, file->size - size), download->cancellable, error);
      size += MAX (read_size, 0);
      tw_progress_monitor_report (download->monitor,
                                  (double) (download->completed_bytes + size) / (double) download->total_bytes);
    }
  if (read_size < 0)
    return NULL;
  if (size < file->size)
    tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The download is incomplete: received %lld of %lld bytes. Try again."),
             (long long) size, (long long) file->size);
  else if (!has_valid_checksum (file, bytes))
    tw_fail (error, TW_ERROR_DATA_LOSS, _ ("Checksum mismatch: the download was discarded. Try again."));
  else
    return g_steal_pointer (&bytes);
  return NULL;
}

static bool
download_file (const Download *download, const TwCatalogEntry *entry, const TwRemoteFile *file, const char *directory,
               GError **error)
{
  const char *const mirror = g_getenv ("TENSORWALK_MIRROR");
  g_autofree char *url = mirror != NULL && mirror[0] != '\0' ? g_build_path ("/", mirror, entry->name, file->name, NULL)
                                                             : g_build_path ("/", entry->base_url, file->name, NULL);
  g_autofree char *path = g_build_filename (directory, file->name, NULL);
  g_autoptr (GBytes) existing = tw_file_read (path, NULL);
  g_autoptr (GError) cause = NULL;

  if (existing != NULL && has_valid_checksum (file, existing))
    return true;

  g_autoptr (GBytes) bytes = fetch_file (download, url, file, &cause);
  if (bytes != NULL)
    return tw_file_write (path, bytes, error);
  return tw_progress_monitor_check (download->monitor, error)
         && tw_fail (error, cause->domain == TW_ERROR ? (TwErrorCode) cause->code : TW_ERROR_UNKNOWN,
                     _ ("%s could not be downloaded. %s"), url, cause->message);
}

bool
tw_catalog_entry_download (const TwCatalogEntry *entry, const TwProgressMonitor *monitor, GError **error)
{
  g_autofree char *directory = tw_catalog_entry_get_directory (entry);

  if (g_mkdir_with_parents (directory, 0777) != 0)
    {
      tw_fail (error, TW_ERROR_PERMISSION_DENIED, _ ("Cannot create the directory: %s."), g_strerror (errno));
      tw_error_prefix_path (error, directory);
      return false;
    }

  g_autoptr (SoupSession) session =
      soup_session_new_with_options ("timeout", TIMEOUT_SECONDS, "user-agent", "Tensorwalk", NULL);
  Download download = { session, monitor, monitor != NULL ? monitor->cancellable : NULL, 0,
                        tw_catalog_entry_get_size (entry) };

  for (const TwRemoteFile *file = entry->files; file->name != NULL; file++)
    {
      if (!download_file (&download, entry, file, directory, error))
        return false;
      download.completed_bytes += file->size;
    }
  return true;
}
