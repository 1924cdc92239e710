/* Properties of element types (dtypes), and dtype sets. */
#pragma once

#include "tensorwalk/values.h"

/* A set of types, such as those that a port accepts. */
typedef unsigned int TwTypeSet;

#define TW_TYPE_SET(dtype) (1U << (dtype))
#define TW_FLOATS (TW_TYPE_SET (TW_FLOAT32) | TW_TYPE_SET (TW_FLOAT64))
#define TW_INDICES (TW_TYPE_SET (TW_INT32) | TW_TYPE_SET (TW_INT64))
#define TW_INTEGERS (TW_INDICES | TW_TYPE_SET (TW_INT8) | TW_TYPE_SET (TW_INT16) | TW_TYPE_SET (TW_UINT8))
#define TW_COMPLEXES (TW_TYPE_SET (TW_COMPLEX64) | TW_TYPE_SET (TW_COMPLEX128))
#define TW_BOOLS TW_TYPE_SET (TW_BOOL)
#define TW_REALS (TW_FLOATS | TW_INTEGERS)
#define TW_NUMBERS (TW_REALS | TW_COMPLEXES)
#define TW_ANY_TYPE (TW_NUMBERS | TW_BOOLS | TW_TYPE_SET (TW_STRING))

static inline bool
tw_dtype_in (TwDType dtype, TwTypeSet set)
{
  return (TW_TYPE_SET (dtype) & set) != 0;
}

/* Bytes in one element. */
size_t tw_dtype_size (TwDType dtype);

/* TW_DTYPE_UNKNOWN when there is no such type. */
TwDType tw_dtype_from_name (const char *name);

/* The type in which reference kernels do this type's arithmetic: float64, int64 (bool too) or complex128. */
TwDType tw_dtype_promote (TwDType dtype);

/* "float32, float64", for messages. */
char *tw_type_set_to_string (TwTypeSet set);
