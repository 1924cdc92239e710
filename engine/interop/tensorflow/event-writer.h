/* Writes TensorBoard event files. A file must be used by one thread at a time.
 *
 * A file retains its first error and ignores all later events, so a caller can add several events and check once. */
#pragma once

#include "engine/core/tensor.h"

typedef struct TwEventFile TwEventFile;

/* Creates directory and its parents, and checks that files can be created in it. */
[[nodiscard]] bool tw_event_directory_prepare (const char *directory, GError **error);

/* Creates an event file in directory, which is created if necessary. TensorBoard tracks only a directory's newest
 * file, so a second writer is rejected while this one is open. The file supersedes events of older files from
 * first_step on. */
[[nodiscard]] TwEventFile *tw_event_file_new (const char *directory, int64_t first_step, GError **error);
void tw_event_file_free (TwEventFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwEventFile, tw_event_file_free)

/* graph is a serialized GraphDef. */
void tw_event_file_add_graph (TwEventFile *file, int64_t step, GBytes *graph);
void tw_event_file_add_scalar (TwEventFile *file, int64_t step, const char *tag, double value);
/* Counts only finite values. A tensor without any adds no event. */
void tw_event_file_add_histogram (TwEventFile *file, int64_t step, const char *tag, const TwTensor *values);
/* The image is a uint8 tensor of shape height × width × 3. */
void tw_event_file_add_image (TwEventFile *file, int64_t step, const char *tag, const TwTensor *pixels);

/* Events are buffered until the buffer is full, or until one is added at least a second after the last flush. */
void tw_event_file_flush (TwEventFile *file);
[[nodiscard]] bool tw_event_file_check (const TwEventFile *file, GError **error);
