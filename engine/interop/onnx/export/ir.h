/* An intermediate representation of a frozen graph in ONNX ops, from which both the .onnx file and the PyTorch
 * program are generated.
 *
 * Both targets use NCHW, and Tensorwalk uses NHWC, so a rank-4 tensor may exist in either layout. Each op requests
 * the layout that it needs, and a Transpose is added only if that variant does not exist yet. A network is thus
 * transposed once at its input and once before flattening, and an imported one not at all. */
#pragma once

#include "engine/interop/frozen/fused-layers.h"

typedef enum
{
  TW_FORMAT_NHWC,
  TW_FORMAT_NCHW, /* only for rank 4, and for constants that broadcast against that */
} TwDataFormat;

/* A tensor in the IR. */
typedef struct
{
  const char *name; /* the preferred name, not necessarily unique */
  TwTensor *value;  /* of a constant, or NULL */
  bool is_variable; /* the constant was a variable in the model */
  bool is_trainable;
} TwOnnxIrValue;

typedef struct
{
  const char *op;
  const char *name;
  const TwFrozenLayer *layer;
  json_t *attrs;     /* integers, reals, strings and lists of integers */
  GPtrArray *inputs; /* of TwOnnxIrValue; NULL for an omitted optional input */
  GPtrArray *outputs;
} TwOnnxIrNode;

typedef struct
{
  const TwFrozenGraph *frozen;
  const char *target; /* for messages */
  GArray *layers;
  GPtrArray *nodes;            /* in topological order */
  GPtrArray *inputs, *outputs; /* a TwOnnxIrValue for each input and output of the frozen graph */

  /* State during construction. As in a builder, the first error is retained and later calls are safe. */
  const TwFrozenLayer *layer;
  GError *error;

  /* private */
  GHashTable *layout_variants;
  GPtrArray *values;
  GStringChunk *strings;
} TwOnnxIr;

constexpr int TW_ONNX_WRITTEN_OPSET = 18;

/* frozen must have passed tw_frozen_transpose_signature(), and must outlive the result. */
[[nodiscard]] TwOnnxIr *tw_onnx_ir_new (const TwFrozenGraph *frozen, const char *target, GError **error);
void tw_onnx_ir_free (TwOnnxIr *ir);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwOnnxIr, tw_onnx_ir_free)

/* The declarations below are for per-op rules. */

typedef struct TwOnnxExportRule TwOnnxExportRule;
struct TwOnnxExportRule
{
  const char *op; /* Tensorwalk's op name; NULL terminates a table */
  void (*translate) (TwOnnxIr *ir, const TwNode *node, const TwOnnxExportRule *rule);
  const char *onnx_op; /* ONNX's op name, for a function shared by several ops */
};

extern const TwOnnxExportRule tw_onnx_export_rules_array[];
extern const TwOnnxExportRule tw_onnx_export_rules_math[];
extern const TwOnnxExportRule tw_onnx_export_rules_nn[];

/* The rule derived from tw_elementwise_map. Its op is NULL if that table has no equivalent for op_name. */
TwOnnxExportRule tw_onnx_ir_find_elementwise_rule (const char *op_name);

/* Returns the layout in which output was produced. */
TwDataFormat tw_onnx_ir_get_layout (const TwOnnxIr *ir, TwOutput output);
/* Returns a common layout for inputs that avoids transposes where possible. */
TwDataFormat tw_onnx_ir_select_layout (const TwOnnxIr *ir, TwInputs inputs);
/* Maps an NHWC axis index to its index in layout. */
int tw_data_format_get_axis (TwDataFormat layout, int axis);

const TwOnnxIrValue *tw_onnx_ir_get_input (TwOnnxIr *ir, TwOutput output, TwDataFormat layout);
/* Returns output reshaped to shape and then permuted by axes. Only a constant can be reshaped. */
const TwOnnxIrValue *tw_onnx_ir_get_transposed_input (TwOnnxIr *ir, TwOutput output, TwShape shape,
                                                      const int64_t *axes);
/* Records operand as the current layer's output with this index. */
void tw_onnx_ir_set_output (TwOnnxIr *ir, int output, const TwOnnxIrValue *operand, TwDataFormat layout);

typedef struct
{
  int count;
  const TwOnnxIrValue *const *operands;
} TwOnnxIrValueList;

#define TW_OPERANDS(...)                                                                                               \
  ((TwOnnxIrValueList) { sizeof ((const void *[]) { __VA_ARGS__ }) / sizeof (void *),                                  \
                         (const TwOnnxIrValue *[]) { __VA_ARGS__ } })

/* These take ownership of attrs, which may be NULL. */
const TwOnnxIrNode *tw_onnx_ir_add_node (TwOnnxIr *ir, const char *op, TwOnnxIrValueList inputs, json_t *attrs,
                                         int n_outputs);
const TwOnnxIrValue *tw_onnx_ir_add (TwOnnxIr *ir, const char *op, TwOnnxIrValueList inputs, json_t *attrs);

const TwOnnxIrValue *tw_onnx_ir_add_scalar (TwOnnxIr *ir, TwDType dtype, double value);
const TwOnnxIrValue *tw_onnx_ir_add_vector (TwOnnxIr *ir, TwDType dtype, int count, const int64_t *values);
/* Returns operand itself if from equals to. */
const TwOnnxIrValue *tw_onnx_ir_cast (TwOnnxIr *ir, const TwOnnxIrValue *operand, TwDType from, TwDType to);
/* Returns an input of the current node in NHWC and as int64, which ONNX requires for sizes and indices. */
const TwOnnxIrValue *tw_onnx_ir_get_index_input (TwOnnxIr *ir, TwOutput output);

json_t *tw_json_from_integers (int count, const int64_t *values);

/* Returns the TensorProto.DataType value for dtype. */
int tw_onnx_get_data_type (TwDType dtype);
