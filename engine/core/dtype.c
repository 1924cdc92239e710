/* Properties of element types (dtypes), and dtype sets. */
#include "engine/core/dtype.h"

#include "engine/core/string-utils.h"

static const struct
{
  const char *name;
  size_t size;
  TwDType promoted;
} types[] = {
  [TW_DTYPE_UNKNOWN] = { "unknown", 0, TW_DTYPE_UNKNOWN },
  [TW_FLOAT32] = { "float32", 4, TW_FLOAT64 },
  [TW_FLOAT64] = { "float64", 8, TW_FLOAT64 },
  [TW_INT8] = { "int8", 1, TW_INT64 },
  [TW_INT16] = { "int16", 2, TW_INT64 },
  [TW_INT32] = { "int32", 4, TW_INT64 },
  [TW_INT64] = { "int64", 8, TW_INT64 },
  [TW_UINT8] = { "uint8", 1, TW_INT64 },
  [TW_BOOL] = { "bool", 1, TW_INT64 },
  [TW_COMPLEX64] = { "complex64", 8, TW_COMPLEX128 },
  [TW_COMPLEX128] = { "complex128", 16, TW_COMPLEX128 },
  [TW_STRING] = { "string", sizeof (char *), TW_STRING },
  [TW_RESOURCE] = { "resource", 0, TW_RESOURCE },
};

const char *
tw_dtype_name (TwDType dtype)
{
  return types[dtype].name;
}

size_t
tw_dtype_size (TwDType dtype)
{
  return types[dtype].size;
}

TwDType
tw_dtype_promote (TwDType dtype)
{
  return types[dtype].promoted;
}

TwDType
tw_dtype_from_name (const char *name)
{
  for (TwDType dtype = TW_FLOAT32; dtype <= TW_STRING; dtype++)
    if (g_strcmp0 (name, types[dtype].name) == 0)
      return dtype;
  return TW_DTYPE_UNKNOWN;
}

char *
tw_type_set_to_string (TwTypeSet set)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  for (TwDType dtype = TW_FLOAT32; dtype <= TW_RESOURCE; dtype++)
    if (tw_dtype_in (dtype, set))
      g_ptr_array_add (names, (gpointer) types[dtype].name);
  return tw_join_names ((const char *const *) names->pdata);
}
