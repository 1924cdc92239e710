/* Writes TensorBoard event files: a sequence of records, each an Event message with its length and two checksums. */
#include "engine/interop/tensorflow/event-writer.h"

#include "engine/interop/tensorflow/event.pb-c.h"
#include "engine/interop/tensorflow/tensor-bundle.h"
#include "engine/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <gdk-pixbuf/gdk-pixbuf.h>
#include <math.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

constexpr int BUCKET_COUNT = 30; /* as many as TensorBoard draws */
constexpr int SESSION_START = 1;

struct TwEventFile
{
  int directory_fd; /* open and locked */
  char *path;
  FILE *stream;
  GByteArray *message;
  int64_t flushed_at;
  GError *error;
};

static bool
fail_with_errno (GError **error, const char *path)
{
  const int saved_errno = errno;

  g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (saved_errno), _ ("The log cannot be written here: %s."),
               g_strerror (saved_errno));
  tw_error_prefix_path (error, path);
  return false;
}

bool
tw_event_directory_prepare (const char *directory, GError **error)
{
  g_autofree char *probe_path = g_build_filename (directory, ".XXXXXX", NULL);
  const int fd = g_mkdir_with_parents (directory, 0777) == 0 ? g_mkstemp (probe_path) : -1;

  if (fd < 0)
    return fail_with_errno (error, directory);
  close (fd);
  unlink (probe_path);
  return true;
}

void
tw_event_file_flush (TwEventFile *file)
{
  if (file->error == NULL && fflush (file->stream) != 0)
    fail_with_errno (&file->error, file->path);
  file->flushed_at = g_get_monotonic_time ();
}

bool
tw_event_file_check (const TwEventFile *file, GError **error)
{
  if (file->error != NULL)
    g_propagate_error (error, g_error_copy (file->error));
  return file->error == NULL;
}

static void
write_with_checksum (TwEventFile *file, const void *data, size_t size)
{
  const uint32_t checksum = GUINT32_TO_LE (tw_tensor_bundle_checksum (data, size));

  if (file->error == NULL
      && (fwrite (data, size, 1, file->stream) != 1 || fwrite (&checksum, sizeof checksum, 1, file->stream) != 1))
    fail_with_errno (&file->error, file->path);
}

static void
add_event (TwEventFile *file, int64_t step, Tfevent__Event *event)
{
  event->wall_time = (double) g_get_real_time () / G_USEC_PER_SEC;
  event->step = step;
  g_byte_array_set_size (file->message, (guint) tfevent__event__get_packed_size (event));
  tfevent__event__pack (event, file->message->data);

  const uint64_t length = GUINT64_TO_LE (file->message->len);
  write_with_checksum (file, &length, sizeof length);
  write_with_checksum (file, file->message->data, file->message->len);
  if (g_get_monotonic_time () - file->flushed_at >= G_TIME_SPAN_SECOND)
    tw_event_file_flush (file);
}

/* TensorBoard reads a directory's files in name order. The microseconds preserve the order within a second. */
static char *
make_path (const char *directory)
{
  const long long now = g_get_real_time ();
  g_autofree char *name = g_strdup_printf ("events.out.tfevents.%010lld.%s.%06lld", now / G_USEC_PER_SEC,
                                           g_get_host_name (), now % G_USEC_PER_SEC);

  return g_build_filename (directory, name, NULL);
}

static bool
open_stream (TwEventFile *file, const char *directory, GError **error)
{
  file->directory_fd = open (directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  /* Some network file systems do not support locks; writing proceeds without one. */
  if (file->directory_fd >= 0 && flock (file->directory_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    {
      tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
               _ ("Another training run is writing its log here. Use a separate directory for each run."));
      tw_error_prefix_path (error, directory);
      return false;
    }
  file->path = make_path (directory);
  file->stream = fopen (file->path, "wbxe");
  return file->stream != NULL || fail_with_errno (error, directory);
}

TwEventFile *
tw_event_file_new (const char *directory, int64_t first_step, GError **error)
{
  g_autoptr (TwEventFile) file = g_new (TwEventFile, 1);
  Tfevent__Event version = TFEVENT__EVENT__INIT;
  Tfevent__Event start = TFEVENT__EVENT__INIT;
  Tfevent__SessionLog log = TFEVENT__SESSION_LOG__INIT;

  *file = (TwEventFile) { .directory_fd = -1, .message = g_byte_array_new () };
  if (!tw_event_directory_prepare (directory, error) || !open_stream (file, directory, error))
    return NULL;
  version.file_version = (char *) "brain.Event:2";
  add_event (file, 0, &version);
  log.status = SESSION_START;
  start.session_log = &log;
  add_event (file, first_step, &start);
  tw_event_file_flush (file);
  return tw_event_file_check (file, error) ? g_steal_pointer (&file) : NULL;
}

void
tw_event_file_free (TwEventFile *file)
{
  if (file->stream != NULL)
    fclose (file->stream);
  if (file->directory_fd >= 0)
    close (file->directory_fd);
  g_clear_error (&file->error);
  g_byte_array_unref (file->message);
  g_free (file->path);
  g_free (file);
}

void
tw_event_file_add_graph (TwEventFile *file, int64_t step, GBytes *graph)
{
  Tfevent__Event event = TFEVENT__EVENT__INIT;

  event.has_graph_def = true;
  event.graph_def.data = (uint8_t *) g_bytes_get_data (graph, &event.graph_def.len);
  add_event (file, step, &event);
}

static void
add_value (TwEventFile *file, int64_t step, const char *tag, Tfevent__Value *value)
{
  Tfevent__Summary summary = TFEVENT__SUMMARY__INIT;
  Tfevent__Event event = TFEVENT__EVENT__INIT;

  value->tag = (char *) tag;
  summary.n_value = 1;
  summary.value = &value;
  event.summary = &summary;
  add_event (file, step, &event);
}

void
tw_event_file_add_scalar (TwEventFile *file, int64_t step, const char *tag, double value)
{
  Tfevent__Value scalar = TFEVENT__VALUE__INIT;

  scalar.has_simple_value = true;
  scalar.simple_value = (float) value;
  add_value (file, step, tag, &scalar);
}

static void
compute_statistics (Tfevent__Histogram *histogram, const TwTensor *values)
{
  histogram->min = INFINITY;
  histogram->max = -INFINITY;
  for (int64_t i = 0; i < values->size; i++)
    {
      const double value = tw_tensor_get_real (values, i);

      if (!isfinite (value))
        continue;
      histogram->min = MIN (histogram->min, value);
      histogram->max = MAX (histogram->max, value);
      histogram->num++;
      histogram->sum += value;
      histogram->sum_squares += value * value;
    }
}

/* Equal-width buckets from the minimum to the maximum. Values are halved before subtraction to avoid overflow. */
static void
fill_buckets (Tfevent__Histogram *histogram, const TwTensor *values)
{
  const double half_range = histogram->max / 2 - histogram->min / 2;
  const int count = half_range > 0 ? BUCKET_COUNT : 1;

  histogram->n_bucket = histogram->n_bucket_limit = count;
  for (int i = 0; i < count; i++)
    histogram->bucket_limit[i] = histogram->max - half_range / count * 2 * (count - 1 - i);
  for (int64_t i = 0; i < values->size; i++)
    {
      const double value = tw_tensor_get_real (values, i);

      if (isfinite (value))
        histogram
            ->bucket[count == 1 ? 0 : MIN ((int) ((value / 2 - histogram->min / 2) / half_range * count), count - 1)]++;
    }
}

void
tw_event_file_add_histogram (TwEventFile *file, int64_t step, const char *tag, const TwTensor *values)
{
  Tfevent__Histogram histogram = TFEVENT__HISTOGRAM__INIT;
  Tfevent__Value value = TFEVENT__VALUE__INIT;
  double limits[BUCKET_COUNT];
  double counts[BUCKET_COUNT] = {};

  compute_statistics (&histogram, values);
  if (histogram.num == 0)
    return;
  histogram.bucket_limit = limits;
  histogram.bucket = counts;
  fill_buckets (&histogram, values);
  value.histo = &histogram;
  add_value (file, step, tag, &value);
}

void
tw_event_file_add_image (TwEventFile *file, int64_t step, const char *tag, const TwTensor *pixels)
{
  Tfevent__Image image = TFEVENT__IMAGE__INIT;
  Tfevent__Value value = TFEVENT__VALUE__INIT;
  g_autofree char *png = NULL;

  image.height = (int) pixels->shape.dims[0];
  image.width = (int) pixels->shape.dims[1];
  image.colorspace = 3;

  g_autoptr (GdkPixbuf) pixbuf = gdk_pixbuf_new_from_data (pixels->data, GDK_COLORSPACE_RGB, FALSE, 8, image.width,
                                                           image.height, 3 * image.width, NULL, NULL);
  if (file->error != NULL
      || !gdk_pixbuf_save_to_buffer (pixbuf, &png, &image.encoded_image_string.len, "png", &file->error, "compression",
                                     "1", NULL))
    return;
  image.encoded_image_string.data = (uint8_t *) png;
  value.image = &image;
  add_value (file, step, tag, &value);
}
