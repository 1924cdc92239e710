/* Aligned allocation on top of malloc(). In glibc 2.36, posix_memalign() cannot reuse a freed block of the same
 * size, so the heap grows as long-lived tensors replace each other. An oversized malloc() avoids that. */
#include "engine/core/aligned-alloc.h"

#include <stdint.h>
#include <stdlib.h>

constexpr int ALIGNMENT = 64;

#ifdef __SANITIZE_ADDRESS__ /* AddressSanitizer needs the exact bounds of each block */

void *
tw_aligned_allocate (size_t bytes)
{
  void *memory = NULL;

  return posix_memalign (&memory, ALIGNMENT, bytes > 0 ? bytes : 1) == 0 ? memory : NULL;
}

void
tw_aligned_free (void *memory)
{
  free (memory);
}

#else

/* The byte before the returned pointer stores its offset from the start of the malloc() block. */
void *
tw_aligned_allocate (size_t bytes)
{
  uint8_t *const block = bytes <= SIZE_MAX - ALIGNMENT ? malloc (bytes + ALIGNMENT) : NULL;
  const uint8_t offset = ALIGNMENT - (uintptr_t) block % ALIGNMENT;

  if (block == NULL)
    return NULL;
  block[offset - 1] = offset;
  return block + offset;
}

void
tw_aligned_free (void *memory)
{
  uint8_t *const bytes = memory;

  if (bytes != NULL)
    free (bytes - bytes[-1]);
}

#endif
