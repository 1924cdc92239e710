/* The values that flow through a graph: errors, element types, shapes and tensors. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

G_BEGIN_DECLS

#define TW_API __attribute__ ((visibility ("default")))

/* Errors. The codes, and their numbers, are TensorFlow's. */

#define TW_ERROR (tw_error_quark ())

typedef enum
{
  TW_ERROR_CANCELLED = 1,
  TW_ERROR_UNKNOWN = 2,
  TW_ERROR_INVALID_ARGUMENT = 3,
  TW_ERROR_DEADLINE_EXCEEDED = 4,
  TW_ERROR_NOT_FOUND = 5,
  TW_ERROR_ALREADY_EXISTS = 6,
  TW_ERROR_PERMISSION_DENIED = 7,
  TW_ERROR_RESOURCE_EXHAUSTED = 8,
  TW_ERROR_FAILED_PRECONDITION = 9,
  TW_ERROR_ABORTED = 10,
  TW_ERROR_OUT_OF_RANGE = 11,
  TW_ERROR_UNIMPLEMENTED = 12,
  TW_ERROR_UNAVAILABLE = 14, /* a device has been lost */
  TW_ERROR_DATA_LOSS = 15,
} TwErrorCode;

TW_API GQuark tw_error_quark (void);
/* The name of the failing node, or NULL. Owned by error. */
TW_API const char *tw_error_get_node (const GError *error);
/* The code as it is spelled in JSON output, such as "failed-precondition". Takes errors of GLib's domains too. */
TW_API const char *tw_error_get_code_name (const GError *error);

/* Element types. */

typedef enum
{
  TW_DTYPE_UNKNOWN, /* as an argument: infer the dtype from the values */
  TW_FLOAT32,       /* float */
  TW_FLOAT64,       /* double */
  TW_INT8,
  TW_INT16,
  TW_INT32,
  TW_INT64,
  TW_UINT8,
  TW_BOOL,       /* one byte, 0 or 1 */
  TW_COMPLEX64,  /* two floats */
  TW_COMPLEX128, /* two doubles */
  TW_STRING,     /* const char *, in UTF-8 */
  TW_RESOURCE,   /* the output of a queue node; has no elements */
} TwDType;

TW_API const char *tw_dtype_name (TwDType dtype);

/* Shapes. Before a run, a size or even the rank may be TW_UNKNOWN. */

#define TW_MAX_RANK 8
#define TW_UNKNOWN (-1)

typedef struct
{
  int rank;
  int64_t dims[TW_MAX_RANK];
} TwShape;

#define TW_SHAPE(...) ((TwShape) { sizeof ((int64_t[]) { __VA_ARGS__ }) / sizeof (int64_t), { __VA_ARGS__ } })
#define TW_SHAPE_SCALAR ((TwShape) { 0, { 0 } })
#define TW_SHAPE_UNKNOWN ((TwShape) { TW_UNKNOWN, { 0 } })

/* Tensors are reference-counted and immutable once shared, so any thread may read one. */

typedef struct TwTensor TwTensor;

/* Copies the elements, which are in row-major order. */
TW_API TwTensor *tw_tensor_new_from_data (TwDType dtype, TwShape shape, const void *elements, GError **error);
/* Reads a JSON literal. With TW_DTYPE_UNKNOWN, "[1, 2]" is int32 and "[1.0, 2.0]" is float32. */
TW_API TwTensor *tw_tensor_parse (const char *literal, TwDType dtype, GError **error);
TW_API TwTensor *tw_tensor_ref (const TwTensor *tensor);
TW_API void tw_tensor_unref (TwTensor *tensor);

TW_API TwDType tw_tensor_get_dtype (const TwTensor *tensor);
TW_API TwShape tw_tensor_get_shape (const TwTensor *tensor);
/* The number of elements. */
TW_API int64_t tw_tensor_get_size (const TwTensor *tensor);
TW_API const void *tw_tensor_get_data (const TwTensor *tensor);
/* Returns the element at a row-major index, for any numeric dtype. For a complex dtype, returns the real part. */
TW_API double tw_tensor_get_real (const TwTensor *tensor, int64_t index);
/* Formats the elements as nested lists, eliding the middle of long axes. Free with g_free(). */
TW_API char *tw_tensor_to_string (const TwTensor *tensor);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwTensor, tw_tensor_unref)

G_END_DECLS
