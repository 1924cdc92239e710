/* The memory budget for all tensors and decompressed files. Thread-safe. */
#pragma once

#include "tensorwalk/values.h"

/* The maximum nesting depth in any file format. */
constexpr int TW_MAX_NESTING = 100;

/* Defaults to half of physical memory, or half of the ulimit if that is lower. */
size_t tw_memory_get_budget (void);
/* 0 restores the default. */
void tw_memory_set_budget (size_t bytes);
size_t tw_memory_get_used (void);

/* Checks that an allocation of bytes fits the budget, without reserving it. For external allocations that can be
 * far larger than their source file. */
[[nodiscard]] bool tw_memory_check_available (size_t bytes, GError **error);
/* Like tw_memory_check_available(), with no exemption for small sizes. For allocations that can repeat without
 * bound. */
[[nodiscard]] bool tw_memory_check_budget (size_t bytes, GError **error);
/* Adds an external allocation to the used total. A negative bytes subtracts it. */
void tw_memory_adjust_used (ptrdiff_t bytes);

/* Returns uninitialized memory aligned for vector loads, or NULL with an error that states the budget. */
void *tw_memory_allocate (size_t bytes, GError **error);
void tw_memory_free (void *memory, size_t bytes);
/* Like tw_memory_free(), but bypasses the block cache. For sizes that are unlikely to recur, such as file contents. */
void tw_memory_discard (void *memory, size_t bytes);
