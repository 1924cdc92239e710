/* Prefetches training batches on background threads.
 *
 * Passing a batch between threads can take longer than building it, so batches are passed in chunks of several
 * steps, and uint8 data is converted only when its step is requested.
 *
 * Each thread has its own FIFO queue and builds every THREAD_COUNT-th chunk. Dequeuing round-robin therefore yields
 * the chunks in order, regardless of thread timing. */
#include "engine/training/batch-prefetcher.h"

#include "engine/graph/builder.h"
#include "engine/runtime/session.h"

constexpr int THREAD_COUNT = 2;
#define CHUNK_BYTES (512 * 1024)

typedef struct
{
  const TwBatchPrefetcher *prefetcher;
  TwOutput enqueue, dequeue, close;
  GThread *thread;
  int64_t first_chunk;
  GError *error; /* why it ended; read only after it is joined */
} PrefetchThread;

struct TwBatchPrefetcher
{
  TwTask *task;
  TwBatchSampler sampler;
  TwAugmentation augmentation;
  int64_t steps_per_chunk;

  TwGraph *graph;
  TwOutput images, labels; /* the input placeholders of the enqueue ops */
  TwSession *session;      /* NULL while no thread runs */
  PrefetchThread producers[THREAD_COUNT];

  TwBatch chunk;       /* the last dequeued chunk, in the dataset's dtype */
  int64_t chunk_index; /* the index of chunk */
};

/* The number of samples in the steps from start_step to step − 1. */
static int64_t
count_samples_between (const TwBatchSampler *sampler, int64_t step, int64_t start_step)
{
  const int64_t steps_per_epoch = tw_batch_sampler_get_steps_per_epoch (sampler);

  return (step / steps_per_epoch - start_step / steps_per_epoch) * sampler->sample_count
         + (step % steps_per_epoch - start_step % steps_per_epoch) * sampler->batch_size;
}

/* Shuffled images are scattered in memory, so each is prefetched to avoid a cache miss. */
static void
gather_images (const TwTensor *images, TwSampleIndices selection, TwTensor *destination, int64_t first_row)
{
  const int64_t size = images->size / images->shape.dims[0];
  const int64_t bytes = size * (int64_t) tw_dtype_size (images->dtype);

  for (int64_t i = 0; i < selection.count; i++)
    {
      for (int64_t offset = 0; i + 2 < selection.count && offset < MIN (bytes, 1024); offset += 64)
        __builtin_prefetch ((const char *) images->data + selection.indices[i + 2] * bytes + offset);
      tw_tensor_copy_elements (destination, (first_row + i) * size, images, selection.indices[i] * size, size);
    }
}

static bool
add_step (const TwBatchPrefetcher *prefetcher, TwBatchSampler *sampler, int64_t step, const TwBatch *chunk,
          int64_t first_row, GError **error)
{
  const TwSamples *const samples = &prefetcher->task->dataset->train;
  const TwSampleIndices selection = tw_batch_sampler_get_indices (sampler, step);

  for (int64_t i = 0; i < selection.count; i++)
    ((int32_t *) chunk->labels->data)[first_row + i] = tw_samples_get_label (samples, selection.indices[i]);
  if (prefetcher->augmentation.shift == 0 && !prefetcher->augmentation.flip)
    {
      gather_images (samples->images, selection, chunk->images, first_row);
      return true;
    }

  g_autoptr (TwTensor) augmented =
      tw_augmentation_apply (prefetcher->augmentation, samples->images, selection.indices, selection.count,
                             tw_random_init (sampler->seed, "augmentation", step), error);
  if (augmented != NULL)
    tw_tensor_copy_elements (chunk->images, first_row * (augmented->size / selection.count), augmented, 0,
                             augmented->size);
  return augmented != NULL;
}

static bool
build_chunk (const TwBatchPrefetcher *prefetcher, TwBatchSampler *sampler, int64_t chunk_index, TwBatch *chunk,
             GError **error)
{
  const TwTensor *const images = prefetcher->task->dataset->train.images;
  const int64_t first = chunk_index * prefetcher->steps_per_chunk;
  const int64_t end = first + prefetcher->steps_per_chunk;
  TwShape shape = images->shape;

  shape.dims[0] = count_samples_between (sampler, end, first);
  chunk->images = tw_tensor_new (images->dtype, shape, error);
  chunk->labels = chunk->images != NULL ? tw_tensor_new (TW_INT32, TW_SHAPE (shape.dims[0]), error) : NULL;

  bool ok = chunk->labels != NULL;
  for (int64_t step = first; ok && step < end; step++)
    ok = add_step (prefetcher, sampler, step, chunk, count_samples_between (sampler, step, first), error);
  return ok;
}

/* Returns when the session is closed. After an error it closes its queue, which wakes the consumer. */
static gpointer
producer_main (gpointer data)
{
  PrefetchThread *const producer = data;
  const TwBatchPrefetcher *const prefetcher = producer->prefetcher;
  g_auto (TwBatchSampler)
      sampler = { prefetcher->sampler.sample_count, prefetcher->sampler.batch_size, prefetcher->sampler.seed };

  for (int64_t chunk_index = producer->first_chunk; producer->error == NULL; chunk_index += THREAD_COUNT)
    {
      g_auto (TwBatch) chunk = {};

      if (build_chunk (prefetcher, &sampler, chunk_index, &chunk, &producer->error))
        tw_session_run (prefetcher->session, TW_FETCHES (producer->enqueue),
                        TW_FEEDS ({ prefetcher->images, chunk.images }, { prefetcher->labels, chunk.labels }), NULL,
                        &producer->error);
    }
  tw_session_run (prefetcher->session, TW_FETCHES (producer->close), TW_NO_FEEDS, NULL, NULL);
  return NULL;
}

static bool
build_queues (TwBatchPrefetcher *prefetcher, GError **error)
{
  const char *const type = tw_dtype_name (prefetcher->task->dataset->train.images->dtype);
  g_auto (TwBuilder) builder = { .graph = prefetcher->graph };

  prefetcher->images = tw_build_with (&builder, "Placeholder", TW_NO_INPUTS, "dtype=%s", type);
  prefetcher->labels = tw_build_with (&builder, "Placeholder", TW_NO_INPUTS, "dtype=int32");
  for (PrefetchThread *producer = prefetcher->producers; producer < prefetcher->producers + THREAD_COUNT; producer++)
    {
      const TwOutput queue =
          tw_build_with (&builder, "FIFOQueueV2", TW_NO_INPUTS, "component_types=[\"%s\",\"int32\"] capacity=1", type);

      producer->prefetcher = prefetcher;
      producer->enqueue =
          tw_build (&builder, "QueueEnqueueV2", TW_INPUTS (queue, prefetcher->images, prefetcher->labels));
      producer->dequeue = tw_build (&builder, "QueueDequeueV2", TW_INPUTS (queue));
      producer->close = tw_build (&builder, "QueueCloseV2", TW_INPUTS (queue));
    }
  return tw_builder_finish (&builder, error);
}

static void
stop_threads (TwBatchPrefetcher *prefetcher)
{
  if (prefetcher->session == NULL)
    return;
  tw_session_close (prefetcher->session);
  for (PrefetchThread *producer = prefetcher->producers; producer < prefetcher->producers + THREAD_COUNT; producer++)
    {
      g_clear_pointer (&producer->thread, g_thread_join);
      g_clear_error (&producer->error);
    }
  g_clear_pointer (&prefetcher->session, tw_session_unref);
}

/* A new session has empty queues. */
static bool
start_threads (TwBatchPrefetcher *prefetcher, int64_t first, GError **error)
{
  stop_threads (prefetcher);
  if (prefetcher->images.node == NULL && !build_queues (prefetcher, error))
    return false;
  prefetcher->session = tw_session_new_with_config (prefetcher->graph, NULL, error);
  for (int64_t chunk_index = first; prefetcher->session != NULL && chunk_index < first + THREAD_COUNT; chunk_index++)
    {
      PrefetchThread *const producer = &prefetcher->producers[chunk_index % THREAD_COUNT];

      producer->first_chunk = chunk_index;
      producer->thread = g_thread_new ("batches", producer_main, producer);
    }
  return prefetcher->session != NULL;
}

static bool
dequeue_chunk (TwBatchPrefetcher *prefetcher, int64_t chunk_index, GError **error)
{
  PrefetchThread *const producer = &prefetcher->producers[chunk_index % THREAD_COUNT];
  TwTensor *components[2] = {};

  tw_batch_clear (&prefetcher->chunk);
  if ((prefetcher->session == NULL || chunk_index != prefetcher->chunk_index + 1)
      && !start_threads (prefetcher, chunk_index, error))
    return false;
  if (!tw_session_run (prefetcher->session, TW_FETCHES (producer->dequeue, tw_node_output (producer->dequeue.node, 1)),
                       TW_NO_FEEDS, components, NULL))
    {
      tw_session_close (prefetcher->session);
      g_clear_pointer (&producer->thread, g_thread_join);
      g_propagate_error (error, g_steal_pointer (&producer->error));
      stop_threads (prefetcher);
      return false;
    }
  prefetcher->chunk = (TwBatch) { components[0], components[1] };
  prefetcher->chunk_index = chunk_index;
  return true;
}

TwBatchPrefetcher *
tw_batch_prefetcher_new (const TwTask *task, const TwBatchSampler *sampler, TwAugmentation augmentation)
{
  const TwTensor *const images = task->dataset->train.images;
  const int64_t step_bytes =
      MIN (sampler->batch_size, sampler->sample_count) * (int64_t) tw_tensor_bytes (images) / images->shape.dims[0];
  const TwBatchPrefetcher prefetcher = {
    .task = tw_task_ref (task),
    .sampler = { sampler->sample_count, sampler->batch_size, sampler->seed },
    .augmentation = tw_dataset_is_table (task->original_dataset) ? (TwAugmentation) {} : augmentation,
    .steps_per_chunk = CLAMP (CHUNK_BYTES / step_bytes, 1, 256),
    .graph = tw_graph_new (),
  };

  return g_memdup2 (&prefetcher, sizeof prefetcher);
}

void
tw_batch_prefetcher_free (TwBatchPrefetcher *prefetcher)
{
  stop_threads (prefetcher);
  tw_batch_clear (&prefetcher->chunk);
  tw_graph_unref (prefetcher->graph);
  tw_task_unref (prefetcher->task);
  g_free (prefetcher);
}

bool
tw_batch_prefetcher_get (TwBatchPrefetcher *prefetcher, int64_t step, int thread_count, TwBatch *batch, GError **error)
{
  const int64_t chunk_index = step / prefetcher->steps_per_chunk;

  if ((prefetcher->chunk.images == NULL || chunk_index != prefetcher->chunk_index)
      && !dequeue_chunk (prefetcher, chunk_index, error))
    return false;

  const TwSamples samples = { prefetcher->chunk.labels->size, prefetcher->chunk.images, prefetcher->chunk.labels };
  const int64_t first = count_samples_between (&prefetcher->sampler, step, chunk_index * prefetcher->steps_per_chunk);
  const int64_t count = count_samples_between (&prefetcher->sampler, step + 1, step);
  g_autofree int64_t *indices = g_new (int64_t, count);
  for (int64_t i = 0; i < count; i++)
    indices[i] = first + i;
  return tw_batch_init (batch, prefetcher->task, &samples, (TwSampleIndices) { count, indices }, thread_count, error);
}
