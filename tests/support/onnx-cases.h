/* ONNX op test cases with expected outputs, for the importer tests and as fuzzer seeds. */
#pragma once

#include "tests/support/onnx.h"

#define SQUARE "[[[[1,2],[3,4]]]]"
#define DOUBLE_WIDTH_SCALES "s=float32:[1,1,1,2] none=float32[0]:[]"

typedef struct
{
  int opset;
  const char *op, *inputs, *attrs, *initializers;
  const char *x, *y;
} OnnxCase;

/* Terminated by a case whose op is NULL. */
extern const OnnxCase onnx_cases[];

/* A graph of one node, from x to y. */
GString *onnx_case_encode_graph (const OnnxCase *test_case);
/* The input x, with the shape of the literal values and a dynamic batch size. */
GString *onnx_encode_input_like (const char *values);
