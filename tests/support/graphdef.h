/* Macros that encode TensorFlow GraphDef messages manually. */
#pragma once

#include "tests/support/protobuf.h"

#include <string.h>

enum
{
  DT_FLOAT = 1,
  DT_DOUBLE = 2,
  DT_INT32 = 3,
  DT_INT8 = 6,
  DT_STRING = 7,
  DT_COMPLEX64 = 8,
  DT_INT64 = 9,
  DT_BOOL = 10,
  DT_HALF = 19,
  DT_RESOURCE = 20,
};

#define NODE(name, op, ...) encode_message (1, CONCAT (encode_string (1, name), encode_string (2, op), __VA_ARGS__))
#define INPUT(name) encode_string (3, name)
#define ATTR(name, value) encode_message (5, CONCAT (encode_string (1, name), encode_message (2, value)))
#define TYPE(name, type) ATTR (name, encode_int (6, type))
#define SHAPE_DIM(size) encode_message (2, encode_int (1, size))
#define CONST(name, type, size, values)                                                                                \
  NODE (                                                                                                               \
      name, "Const",                                                                                                   \
      ATTR ("value", encode_message (8, CONCAT (encode_int (1, type), encode_message (2, SHAPE_DIM (size)), values))))
#define PACKED(field, type, ...)                                                                                       \
  encode_bytes (field, (const type[]) { __VA_ARGS__ }, sizeof ((const type[]) { __VA_ARGS__ }))
#define FLOATS(name, size, ...) CONST (name, DT_FLOAT, size, PACKED (5, float, __VA_ARGS__))
