/* Memory allocation aligned for vector loads. Thread-safe. */
#pragma once

#include <stddef.h>

/* Returns NULL if the allocation fails. */
void *tw_aligned_allocate (size_t bytes);
void tw_aligned_free (void *memory);
