/* A counter-based random number generator (Philox). */
#include "kernels/random.h"

#include <Random123/philox.h>
#include <math.h>
#include <string.h>

/* FNV-1a, implemented here because a seed must produce the same numbers with every library version. */
static uint64_t
hash_name (const char *name)
{
  uint64_t value = 0xcbf29ce484222325;

  for (; *name != '\0'; name++)
    value = (value ^ (uint8_t) *name) * 0x100000001b3;
  return value;
}

TwRandom
tw_random_init (uint64_t seed, const char *name, uint64_t invocation)
{
  return (TwRandom) { .key = { seed, hash_name (name) }, .invocation = invocation };
}

uint64_t
tw_random_next_u64 (TwRandom *random)
{
  if (random->counter % 4 == 0)
    {
      const philox4x64_ctr_t counter = { { random->counter / 4, random->invocation } };
      const philox4x64_key_t key = { { random->key[0], random->key[1] } };
      const philox4x64_ctr_t generated = philox4x64 (counter, key);

      memcpy (random->block, generated.v, sizeof random->block);
    }
  return random->block[random->counter++ % 4];
}

uint64_t
tw_random_next_below (TwRandom *random, uint64_t bound)
{
  /* Rejects the lowest 2⁶⁴ mod bound values, to avoid modulo bias. */
  const uint64_t rejection_threshold = -bound % bound;
  uint64_t bits = tw_random_next_u64 (random);

  while (bits < rejection_threshold)
    bits = tw_random_next_u64 (random);
  return bits % bound;
}

double
tw_random_next_double (TwRandom *random)
{
  return (double) (tw_random_next_u64 (random) >> 11) * 0x1p-53;
}

float
tw_random_next_float (TwRandom *random)
{
  return (float) (tw_random_next_u64 (random) >> 40) * 0x1p-24F;
}

/* The Box-Muller transform. */
double
tw_random_next_gaussian (TwRandom *random)
{
  const double radius = sqrt (-2 * log (1 - tw_random_next_double (random)));

  return radius * cos (2 * M_PI * tw_random_next_double (random));
}

/* The inside-out Fisher-Yates shuffle. */
void
tw_random_fill_permutation (TwRandom *random, int64_t *order, int64_t count)
{
  for (int64_t i = 0; i < count; i++)
    {
      const uint64_t swap_index = tw_random_next_below (random, i + 1);

      order[i] = i;
      order[i] = order[swap_index];
      order[swap_index] = i;
    }
}
