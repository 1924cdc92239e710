/* The memory budget for all tensors and decompressed files. */
#include "engine/core/memory.h"

#include "engine/core/aligned-alloc.h"
#include "engine/core/block-cache.h"
#include "engine/core/error.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

/* Sizes up to this are exempt, so that attributes and messages can be parsed when tensors exhaust the budget. */
constexpr int MAX_UNCHECKED_BYTES = 1 << 20;
/* The block cache is additional to the budget, and is limited to this size and to 1/8 of the budget. */
constexpr int MAX_CACHE_BYTES = 256 << 20;

static atomic_size_t budget;
static atomic_size_t used;

static size_t
get_system_memory_limit (void)
{
  const rlim_t installed = (rlim_t) sysconf (_SC_PHYS_PAGES) * (rlim_t) sysconf (_SC_PAGESIZE);
  struct rlimit data;
  struct rlimit address_space;

  getrlimit (RLIMIT_DATA, &data);
  getrlimit (RLIMIT_AS, &address_space);
  return MIN (installed, MIN (data.rlim_cur, address_space.rlim_cur));
}

size_t
tw_memory_get_budget (void)
{
  if (budget == 0)
    budget = get_system_memory_limit () / 2;
  return budget;
}

void
tw_memory_set_budget (size_t bytes)
{
  budget = bytes;
}

size_t
tw_memory_get_used (void)
{
  return used;
}

static bool
set_out_of_memory_error (size_t bytes, GError **error)
{
  g_autofree char *requested = g_format_size_full (bytes, G_FORMAT_SIZE_IEC_UNITS);
  g_autofree char *in_use = g_format_size_full (used, G_FORMAT_SIZE_IEC_UNITS);
  g_autofree char *limit = g_format_size_full (budget, G_FORMAT_SIZE_IEC_UNITS);

  return tw_fail (error, TW_ERROR_RESOURCE_EXHAUSTED,
                  _ ("Cannot allocate %s: %s of the %s memory limit is in use. Reduce the batch size or tensor "
                     "sizes, or raise the limit with --memory or in Preferences."),
                  requested, in_use, limit);
}

bool
tw_memory_check_budget (size_t bytes, GError **error)
{
  const size_t limit = tw_memory_get_budget ();

  return (bytes <= limit && used <= limit - bytes) || set_out_of_memory_error (bytes, error);
}

bool
tw_memory_check_available (size_t bytes, GError **error)
{
  return bytes <= MAX_UNCHECKED_BYTES || tw_memory_check_budget (bytes, error);
}

void
tw_memory_adjust_used (ptrdiff_t bytes)
{
  used += (size_t) bytes;
}

void *
tw_memory_allocate (size_t bytes, GError **error)
{
  const size_t limit = tw_memory_get_budget ();
  void *memory = NULL;

  if (bytes <= limit)
    {
      if (atomic_fetch_add (&used, bytes) <= limit - bytes
          && ((memory = tw_block_cache_pop (bytes)) != NULL || (memory = tw_aligned_allocate (bytes)) != NULL))
        return memory;
      used -= bytes;
    }
  set_out_of_memory_error (bytes, error);
  return NULL;
}

void
tw_memory_free (void *memory, size_t bytes)
{
  used -= bytes;
  tw_block_cache_put (memory, bytes, MIN (tw_memory_get_budget () / 8, MAX_CACHE_BYTES));
}

void
tw_memory_discard (void *memory, size_t bytes)
{
  used -= bytes;
  tw_aligned_free (memory);
}
