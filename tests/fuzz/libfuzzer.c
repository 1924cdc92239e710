/* Runs the targets under libFuzzer, which retains and mutates each input that increases coverage. FUZZ_TARGET names
 * the target, and FUZZ_SECONDS is the CPU time limit. */
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/targets.h"

#include <signal.h>
#include <string.h>
#include <time.h>

constexpr int MAX_GROWTH_BYTES = 64;

int LLVMFuzzerTestOneInput (const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator (uint8_t *data, size_t size, size_t max_size, unsigned int seed);
size_t LLVMFuzzerMutate (uint8_t *data, size_t size, size_t max_size);

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  const char *const seconds = g_getenv ("FUZZ_SECONDS");
  g_autoptr (GPtrArray) parts = parts_parse ((const char *) data, size);

  target_run (target_find (g_getenv ("FUZZ_TARGET")), parts);
  /* libFuzzer's limit uses wall-clock time. This signal makes it print its statistics and exit. */
  if (seconds != NULL && clock () / CLOCKS_PER_SEC >= g_ascii_strtoll (seconds, NULL, 10))
    raise (SIGUSR1);
  return 0;
}

static void
mutate_with_libfuzzer (Mutator *mutator, GString *bytes)
{
  const size_t size = bytes->len;

  if (random_one_in (mutator, 3))
    {
      mutate_bytes (mutator, bytes);
      return;
    }
  g_string_set_size (bytes, size + MAX_GROWTH_BYTES);
  g_string_truncate (bytes, LLVMFuzzerMutate ((uint8_t *) bytes->str, size, bytes->len));
}

size_t
LLVMFuzzerCustomMutator (uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  g_autoptr (GPtrArray) parts = parts_parse ((const char *) data, size);

  if (parts->len > 0)
    mutate_parts (&(Mutator) { random, mutate_with_libfuzzer }, parts);

  g_autoptr (GString) mutated = parts_serialize (parts);
  if (mutated->len > max_size)
    return size;
  memcpy (data, mutated->str, mutated->len);
  return mutated->len;
}
