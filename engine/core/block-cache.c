/* A cache of freed blocks. Every training step allocates the same sizes. The C library returns large blocks to the
 * operating system, and the page faults on reallocation cost more than the arithmetic on those pages. */
#include "engine/core/block-cache.h"

#include "engine/core/aligned-alloc.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#define MIN_BLOCK_BYTES SIZE_MAX /* disables the cache, so that use-after-free is detected */
#else
#define MIN_BLOCK_BYTES 4096
#endif
constexpr int MAX_BLOCK_BYTES = 32 << 20;
constexpr int MAX_CACHED_BLOCKS = 256;
/* A block that is not reused within this many insertions is stale and is evicted. */
constexpr int MAX_BLOCK_AGE = 1024;

typedef struct
{
  void *memory;
  size_t bytes;
  uint64_t insertion_index;
} CachedBlock;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CachedBlock cached_blocks[MAX_CACHED_BLOCKS]; /* oldest first */
static int block_count;
static size_t total_bytes;
static uint64_t insertion_count;

static void *
remove_block (int index)
{
  void *const memory = cached_blocks[index].memory;

  total_bytes -= cached_blocks[index].bytes;
  memmove (&cached_blocks[index], &cached_blocks[index + 1], (--block_count - index) * sizeof (CachedBlock));
  return memory;
}

/* Searches from the newest block, which is the most likely to be in the CPU cache. */
void *
tw_block_cache_pop (size_t bytes)
{
  void *memory = NULL;

  if (bytes < MIN_BLOCK_BYTES)
    return NULL;
  pthread_mutex_lock (&lock);
  for (int index = block_count - 1; index >= 0 && memory == NULL; index--)
    if (cached_blocks[index].bytes == bytes)
      memory = remove_block (index);
  pthread_mutex_unlock (&lock);
  return memory;
}

void
tw_block_cache_put (void *memory, size_t bytes, size_t limit)
{
  if (bytes < MIN_BLOCK_BYTES || bytes > MAX_BLOCK_BYTES || bytes > limit)
    {
      tw_aligned_free (memory);
      return;
    }
  pthread_mutex_lock (&lock);
  while (block_count > 0
         && (block_count == MAX_CACHED_BLOCKS || total_bytes + bytes > limit
             || insertion_count - cached_blocks[0].insertion_index > MAX_BLOCK_AGE))
    tw_aligned_free (remove_block (0));
  cached_blocks[block_count++] = (CachedBlock) { memory, bytes, insertion_count++ };
  total_bytes += bytes;
  pthread_mutex_unlock (&lock);
}
