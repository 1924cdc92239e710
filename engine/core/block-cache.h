/* A cache of recently freed large memory blocks, reused for allocations of the same size. Thread-safe. */
#pragma once

#include <stddef.h>

/* Returns NULL if no cached block has exactly this size. */
void *tw_block_cache_pop (size_t bytes);

/* Takes ownership of memory. Frees it or older blocks as needed to keep the cache within limit bytes. */
void tw_block_cache_put (void *memory, size_t bytes, size_t limit);
