/* The builder API with which ONNX ops are lowered.
 *
 * ONNX allows sizes, axes and paddings to be inputs, which in real files are nearly always constants. A build
 * function always computes them with ops, constant or not, and an op whose inputs are all constant is folded
 * immediately. Its result is added to the graph only when a run-time op uses it. As in any builder, the first error is
 * retained and later calls do nothing. */
#pragma once

#include "engine/core/tensor-elements.h"
#include "engine/interop/mapping/elementwise-map.h"
#include "engine/interop/onnx/ops/op-def.h"

struct TwOnnxNode
{
  const TwOnnxOp *op;
  TwLayerContext *layer_context;
  const json_t *attrs; /* resolved */
  int opset;
  int n_in;
  TwOnnxValue *in; /* there are at least TW_ONNX_MAX_PORTS */
  int n_out;
  TwOnnxValue *out; /* there are at least TW_ONNX_MAX_PORTS */

  /* private */
  TwBuilder *builder;
  TwBuilder constant_builder; /* builds a separate graph for folded constants */
  char *unsupported_form;
};

static inline bool
tw_onnx_is_variadic (const TwOnnxOp *op)
{
  return g_strcmp0 (op->inputs[1], "...") == 0;
}

/* Fails because this form of the op is unsupported; format describes it, as in "mode=cubic". Returns no value. */
TwOnnxValue tw_onnx_set_unsupported_error (TwOnnxNode *node, const char *format, ...) G_GNUC_PRINTF (2, 3);
/* Fails because the attribute name is invalid. */
void tw_onnx_set_attr_error (TwOnnxNode *node, const char *name);

/* Adding ops. */

/* Takes ownership of attrs, which may be NULL. */
TwOutput tw_onnx_add_json (TwOnnxNode *node, const char *op, TwInputs inputs, json_t *attrs);
TwOutput tw_onnx_add_with (TwOnnxNode *node, const char *op, TwInputs inputs, const char *keywords, ...)
    G_GNUC_PRINTF (4, 5);
#define tw_onnx_add(node, op, ...) tw_onnx_add_json ((node), (op), TW_INPUTS (__VA_ARGS__), NULL)

/* Returns value as a node of the main graph, copying it there if it is a folded constant. */
TwOutput tw_onnx_materialize (TwOnnxNode *node, TwOutput value, const char *name);

TwOutput tw_onnx_add_constant (TwOnnxNode *node, const TwTensor *value);
TwOutput tw_onnx_add_literal (TwOnnxNode *node, const json_t *literal);
/* A scalar with the dtype of like. */
TwOutput tw_onnx_add_scalar_like (TwOnnxNode *node, TwOutput like, double value);
/* These are int64. */
TwOutput tw_onnx_add_integer (TwOnnxNode *node, int64_t value);
TwOutput tw_onnx_add_vector (TwOnnxNode *node, int count, const int64_t *values);
#define tw_onnx_add_vector_of(node, ...)                                                                               \
  tw_onnx_add_vector ((node), TW_SHAPE (__VA_ARGS__).rank, TW_SHAPE (__VA_ARGS__).dims)
/* From first up to, but not including, end. */
TwOutput tw_onnx_add_range (TwOnnxNode *node, int64_t first, TwOutput end);

/* Applies the elementwise op to x and the scalar number. */
TwOutput tw_onnx_apply_scalar (TwOnnxNode *node, const char *op, TwOutput x, double number);
TwOutput tw_onnx_cast (TwOnnxNode *node, TwOutput x, TwDType dtype);
TwOutput tw_onnx_gather (TwOnnxNode *node, TwOutput x, TwOutput indices, int axis);
TwOutput tw_onnx_concat (TwOnnxNode *node, TwOutput vector, TwOutput suffix);
TwOutput tw_onnx_to_scalar (TwOnnxNode *node, TwOutput x);
/* Appends axes of size 1, so that a vector broadcasts along an axis that is not the last. */
TwOutput tw_onnx_append_axes (TwOnnxNode *node, TwOutput x, int count);

/* Static information. */

/* Unlike tw_output_get_info(), this accepts TW_NO_OUTPUT, whose shape and value are unknown. */
const TwValueInfo *tw_onnx_get_info (TwOutput x);
/* Whether x is a constant whose elements all equal number. */
bool tw_onnx_equals_scalar (TwOutput x, double number);
/* Whether an optional input is present and not empty. */
bool tw_onnx_is_provided (TwOnnxValue value);
/* Returns the static rank of x, or fails and returns 0. */
int tw_onnx_require_rank (TwOnnxNode *node, TwOutput x);
TwOutput tw_onnx_get_shape (TwOnnxNode *node, TwOutput x);
TwOutput tw_onnx_get_dim (TwOnnxNode *node, TwOutput x, int axis);

/* Layouts and axes (layout.c). */

TwOutput tw_onnx_convert_layout (TwOnnxNode *node, TwOnnxValue value, TwDataLayout layout);
/* Returns an input in the file's layout. */
TwOutput tw_onnx_get_native_input (TwOnnxNode *node, int input);
/* Returns the shape in the file's layout. */
TwOutput tw_onnx_get_native_shape (TwOnnxNode *node, TwOnnxValue value);

/* Converts all inputs to one layout, in which they broadcast as in the file, and returns it. */
TwDataLayout tw_onnx_align_inputs (TwOnnxNode *node);

/* Maps a file axis, which may be negative, to value's internal axis. Returns 0 after an error. */
int tw_onnx_map_axis (TwOnnxNode *node, TwOnnxValue value, int64_t axis);
/* The same for a vector of axes. */
TwOutput tw_onnx_map_axes (TwOnnxNode *node, TwDataLayout layout, int rank, TwOutput axes);
/* Returns a vector with one entry per axis: values at the listed axes, and default_value at the others. */
TwOutput tw_onnx_scatter_to_axes (TwOnnxNode *node, TwOutput values, TwOutput axes, int rank, TwOutput default_value);

/* In expand.c: TwLayer.expand for every ONNX op. */
TwOutput tw_onnx_expand (TwLayerContext *layer_context);

/* The import definition for a row of tw_elementwise_map whose onnx is not NULL. */
TwOnnxOp tw_onnx_make_elementwise_op (const TwElementwiseMapping *mapping);

extern const TwOnnxOp tw_onnx_ops_elementwise[];
extern const TwOnnxOp tw_onnx_ops_nn[];
extern const TwOnnxOp tw_onnx_ops_reduction[];
extern const TwOnnxOp tw_onnx_ops_resize[];
extern const TwOnnxOp tw_onnx_ops_shape[];
extern const TwOnnxOp tw_onnx_ops_slice[];
extern const TwOnnxOp tw_onnx_ops_source[];
extern const TwOnnxOp tw_onnx_ops_window[];
