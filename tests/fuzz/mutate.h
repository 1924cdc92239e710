/* Structure-aware mutation. A changed byte is usually rejected by the parser, so most mutations preserve a format's
 * grammar, and replace a number with a boundary value or a name with another of its category. They depend only on
 * the generator's state. */
#pragma once

#include "tests/fuzz/parts.h"

#include <stdint.h>

typedef struct Mutator Mutator;
struct Mutator
{
  GRand *random;
  /* Format-independent: mutate_bytes(), or libFuzzer's mutator. */
  void (*change_bytes) (Mutator *mutator, GString *bytes);
};

void mutate_parts (Mutator *mutator, GPtrArray *parts);
void mutate_bytes (Mutator *mutator, GString *bytes);

/* Both return false, and change nothing, if the bytes are not of their format. */
bool mutate_json (Mutator *mutator, GString *text);
bool mutate_protobuf (Mutator *mutator, GString *message);

static inline guint
random_index (Mutator *mutator, size_t count)
{
  return (guint) g_rand_int_range (mutator->random, 0, (gint32) count);
}

static inline bool
random_one_in (Mutator *mutator, size_t count)
{
  return random_index (mutator, count) == 0;
}

/* The dictionary (dictionary.c). */

int64_t random_integer (Mutator *mutator, int64_t old);
double random_real (Mutator *mutator);
/* Another op for an op, another type for a type, and so on. NULL for a token that is not in the dictionary. */
const char *random_similar_token (Mutator *mutator, const char *old);
const char *random_token (Mutator *mutator);

/* A protobuf field (mutate-protobuf.c). */
typedef struct
{
  uint64_t tag;   /* the field number times 8, plus the wire type */
  uint64_t value; /* of a varint */
  GString *bytes; /* of any other wire type */
} Field;

/* Returns an array of Field, or NULL if message is malformed. */
GArray *parse_protobuf_fields (const GString *message);
