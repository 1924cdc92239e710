/* A set of names that generates unique ones by appending _1, _2 and so on. Not thread-safe. */
#pragma once

#include <glib.h>

typedef struct TwNameSet TwNameSet;

typedef enum
{
  TW_NAMES_CASE_SENSITIVE,
  TW_NAMES_IGNORE_CASE, /* of ASCII letters, as in TensorFlow's graphs */
} TwNameComparison;

[[nodiscard]] TwNameSet *tw_name_set_new (TwNameComparison comparison);
void tw_name_set_free (TwNameSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwNameSet, tw_name_set_free)

/* Returns false if the set contains name already. */
bool tw_name_set_add (TwNameSet *set, const char *name);

/* Adds name, or the first of name_1, name_2... that is unused, in amortized constant time. The set owns the result. */
const char *tw_name_set_add_unique (TwNameSet *set, const char *name);
