/* A counter-based random number generator (Random123's Philox). The n-th number of a stream depends only on n, the
 * seed, the name and the invocation, and not on any other stream or thread. */
#pragma once

#include <stdint.h>

/* A value type: a copy continues with the same sequence. */
typedef struct
{
  uint64_t key[2];
  uint64_t invocation;
  uint64_t counter;
  uint64_t block[4];
} TwRandom;

/* name distinguishes streams that share a seed, such as nodes. invocation distinguishes their runs or epochs. */
TwRandom tw_random_init (uint64_t seed, const char *name, uint64_t invocation);

uint64_t tw_random_next_u64 (TwRandom *random);

/* Uniform in [0, bound). bound is at least 1. */
uint64_t tw_random_next_below (TwRandom *random, uint64_t bound);

/* Uniform in [0, 1). A double could round to 1 as a float, so floats have a separate function. */
double tw_random_next_double (TwRandom *random);
float tw_random_next_float (TwRandom *random);

/* With mean 0 and standard deviation 1. */
double tw_random_next_gaussian (TwRandom *random);

/* Fills order with a uniformly random permutation of 0 to count - 1. */
void tw_random_fill_permutation (TwRandom *random, int64_t *order, int64_t count);
