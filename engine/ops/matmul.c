/* MatMul and batched MatMul. */
#include "engine/core/tensor-elements.h"
#include "engine/ops/nn-checks.h"

#include "kernels/cpu/matmul.h"
#include "kernels/reference/matmul.h"

/* TwOp.rule */
typedef struct
{
  bool batched;
  const char *transposes[2]; /* the attribute for each operand */
} MatMulVariant;

typedef struct
{
  TwGemmShape gemm;
  TwShape batch_shapes[2]; /* the batch axes of each operand */
  TwShape batch_shape;     /* their broadcast shape */
} Geometry;

static bool
is_transposed (const TwNode *node, int input)
{
  return tw_attr_bool (node->attrs,
                       ((const MatMulVariant *) tw_op_get_rule (node->op, TW_RULE_MATMUL))->transposes[input]);
}

static bool
is_batched (const TwNode *node)
{
  return ((const MatMulVariant *) tw_op_get_rule (node->op, TW_RULE_MATMUL))->batched;
}

static double
count_multiply_adds (const TwNode *node)
{
  const int64_t inner = tw_shape_dim (&tw_output_get_info (node->inputs[1])->shape, is_transposed (node, 1) ? -1 : -2);

  return tw_shape_estimate_size (&node->outputs[0].shape) * tw_shape_estimate_size (&TW_SHAPE (inner));
}

static bool
read_operand (const TwOpContext *context, int input, TwShape *batch_shape, int64_t *rows, int64_t *columns)
{
  const bool transposed = is_transposed (context->node, input);
  TwShape shape = context->in[input].shape;

  if ((!is_batched (context->node) || shape.rank == 0 || shape.rank == 1)
      && !tw_op_context_require_rank (context, input, 2, &shape))
    return false;
  *rows = tw_shape_dim (&shape, transposed ? -1 : -2);
  *columns = tw_shape_dim (&shape, transposed ? -2 : -1);
  *batch_shape = shape;
  if (shape.rank != TW_UNKNOWN)
    batch_shape->rank -= 2;
  return true;
}

static bool
read_geometry (const TwOpContext *context, Geometry *geometry)
{
  TwGemmShape *const gemm = &geometry->gemm;
  int64_t rows_of_b = 0;

  *geometry = (Geometry) { { .transpose_a = is_transposed (context->node, 0),
                             .transpose_b = is_transposed (context->node, 1) } };
  if (!read_operand (context, 0, &geometry->batch_shapes[0], &gemm->rows, &gemm->inner)
      || !read_operand (context, 1, &geometry->batch_shapes[1], &rows_of_b, &gemm->columns))
    return false;
  if (!tw_dim_merge (gemm->inner, rows_of_b, NULL))
    return tw_op_context_fail (
        context,
        _ ("%s cannot multiply the %s of %s by the %s of %s. The first needs as many columns as the second has rows."),
        tw_op_context_get_name (context), tw_shape_format_label (&TW_SHAPE (gemm->rows, gemm->inner), 0).text,
        tw_op_context_get_source_name (context, 0),
        tw_shape_format_label (&TW_SHAPE (rows_of_b, gemm->columns), 0).text,
        tw_op_context_get_source_name (context, 1));
  if (!tw_shape_broadcast (&geometry->batch_shapes[0], &geometry->batch_shapes[1], &geometry->batch_shape))
    return tw_op_context_fail (
        context,
        _ ("%s cannot pair the batch %s of %s with the batch %s of %s. Counting from the last axis, sizes must be equal or 1."),
        tw_op_context_get_name (context), tw_shape_format (&geometry->batch_shapes[0]).text,
        tw_op_context_get_source_name (context, 0), tw_shape_format (&geometry->batch_shapes[1]).text,
        tw_op_context_get_source_name (context, 1));
  return true;
}

static bool
matmul_infer (TwOpContext *context)
{
  TwShape *const shape = &context->out[0].shape;
  Geometry geometry;

  if (!read_geometry (context, &geometry))
    return false;
  *shape = geometry.batch_shape;
  if (shape->rank != TW_UNKNOWN)
    {
      shape->dims[shape->rank++] = geometry.gemm.rows;
      shape->dims[shape->rank++] = geometry.gemm.columns;
    }
  return true;
}

/* The element offset of the operand's matrix for result matrix matrix_index. */
static int64_t
get_matrix_offset (const Geometry *geometry, int input, int64_t matrix_index)
{
  const TwGemmShape *const gemm = &geometry->gemm;

  return tw_shape_broadcast_index (&geometry->batch_shapes[input], &geometry->batch_shape, matrix_index) * gemm->inner
         * (input == 0 ? gemm->rows : gemm->columns);
}

static void *
get_element_address (const TwTensor *tensor, int64_t index)
{
  return (char *) tensor->data + index * tw_dtype_size (tensor->dtype);
}

/* Serves as both the reference and the optimized kernel: the tensors are float32 only in the latter case. */
static bool
matmul_compute (TwOpContext *context)
{
  const TwTensor *const result = context->out[0].value;
  Geometry geometry;
  const TwGemmShape *const gemm = &geometry.gemm;

  if (!read_geometry (context, &geometry))
    return false;
  for (int64_t matrix_index = 0;
       !tw_op_context_is_empty (context) && matrix_index < tw_shape_size (&geometry.batch_shape); matrix_index++)
    {
      const void *const a = get_element_address (context->in[0].value, get_matrix_offset (&geometry, 0, matrix_index));
      const void *const b = get_element_address (context->in[1].value, get_matrix_offset (&geometry, 1, matrix_index));
      void *const c = get_element_address (result, matrix_index * gemm->rows * gemm->columns);

      if (result->dtype == TW_FLOAT32)
        tw_cpu_matmul (gemm, a, b, c, context->threads);
      else if (result->dtype == TW_FLOAT64)
        tw_reference_matmul (gemm, a, b, c);
      else if (result->dtype == TW_INT64)
        tw_reference_matmul_integer (gemm, a, b, c);
      else
        tw_reference_matmul_complex (gemm, is_batched (context->node), a, b, c);
    }
  return true;
}

static void
add_matmul_gradient (TwBackprop *backprop, int input, TwOutput left, bool transpose_left, TwOutput right,
                     bool transpose_right)
{
  const TwOp *const op = backprop->node->op;
  const MatMulVariant *const rule = tw_op_get_rule (op, TW_RULE_MATMUL);

  if (!tw_backprop_needs_gradient (backprop, input))
    return;

  TwOutput gradient =
      tw_build_named (backprop->builder, NULL, op->name, TW_INPUTS (left, right),
                      json_pack ("{sb sb}", rule->transposes[0], transpose_left, rule->transposes[1], transpose_right));
  if (rule->batched)
    gradient = tw_backprop_build (backprop, "Unbroadcast", gradient, tw_backprop_get_input (backprop, input));
  tw_backprop_accumulate (backprop, input, gradient);
}

/* For C = A·B, dA = dC·Bᵀ and dB = Aᵀ·dC. An operand that is stored transposed gets its gradient transposed too. */
static void
matmul_gradient (TwBackprop *backprop)
{
  const TwOutput a = tw_backprop_get_input (backprop, 0);
  const TwOutput b = tw_backprop_get_input (backprop, 1);
  const TwOutput d_c = tw_backprop_get_output_gradient (backprop, 0);
  const bool transpose_a = is_transposed (backprop->node, 0);
  const bool transpose_b = is_transposed (backprop->node, 1);

  if (transpose_a)
    add_matmul_gradient (backprop, 0, b, transpose_b, d_c, true);
  else
    add_matmul_gradient (backprop, 0, d_c, false, b, !transpose_b);

  if (transpose_b)
    add_matmul_gradient (backprop, 1, d_c, true, a, transpose_a);
  else
    add_matmul_gradient (backprop, 1, a, !transpose_a, d_c, false);
}

static void
matmul_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  Geometry geometry;
  const TwGemmShape *const gemm = &geometry.gemm;

  /* Terms are real numbers. */
  if (tw_dtype_in (context->dtype, TW_COMPLEXES) || !read_geometry (context, &geometry))
    return;

  const int64_t flat_row = index / gemm->columns;
  const int64_t a = get_matrix_offset (&geometry, 0, flat_row / gemm->rows);
  const int64_t b = get_matrix_offset (&geometry, 1, flat_row / gemm->rows);

  explanation->combine = TW_COMBINE_SUM;
  for (int64_t k = 0; k < gemm->inner; k++)
    tw_explain_product (explanation, 0, a + tw_gemm_shape_get_a_index (gemm, flat_row % gemm->rows, k), 1,
                        b + tw_gemm_shape_get_b_index (gemm, k, index % gemm->columns));
}

static const TwKernel kernels[] = { { "blas", tw_op_context_is_nonempty_float32, matmul_compute }, {} };

#define MATMUL_OP_FIELDS(...)                                                                                          \
  .types = TW_NUMBERS, .infer = matmul_infer, .compute = matmul_compute, .kernels = kernels,                           \
  .count_multiply_adds = count_multiply_adds, .gradient = matmul_gradient, .explain = matmul_explain,                  \
  .rule_kind = TW_RULE_MATMUL, .rule = (&(const MatMulVariant) { __VA_ARGS__ })

const TwOp tw_ops_matmul[] = {
  {
      .name = "MatMul",
      .traits = TW_TRAIT_HAS_WEIGHTS,
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Matrix Product"),
      .summary = N_ ("Multiplies two matrices: each element is the dot product of a row of the first and a column "
                     "of the second."),
      .formula = "c[i, j] = Σ a[i, k] · b[k, j]",
      .example = "a=[[1.0,2,3],[4,5,6]] b=[[1.0,0],[-1,2],[0.5,3]]",
      .inputs = TW_PORTS ({ "a" }, { "b" }),
      .outputs = TW_NAMES ("product"),
      .attrs = TW_ATTRS ({ "transpose_a", TW_ATTR_BOOL, N_ ("Transpose First"), "false" },
                         { "transpose_b", TW_ATTR_BOOL, N_ ("Transpose Second"), "false" }),
      MATMUL_OP_FIELDS (.transposes = { "transpose_a", "transpose_b" }),
  },
  {
      .name = "BatchMatMulV2",
      .aliases = TW_NAMES ("BatchMatMul", "BatchMatMulV3"),
      .traits = TW_TRAIT_MIXES_AXES,
      .category = TW_CATEGORY_MATH,
      .title = N_ ("Batch Matrix Product"),
      .summary = N_ ("Multiplies the matrices in the last two axes, pair by pair. The axes before them broadcast."),
      .formula = "z[…, i, j] = Σ x[…, i, k] · y[…, k, j]",
      .example = "x=[[[1.0,2],[3,4]],[[0,1],[-1,0.5]]] y=[[1.0,0,2],[-1,2,3]]",
      .inputs = TW_PORTS ({ "x" }, { "y" }),
      .attrs = TW_ATTRS ({ "adj_x", TW_ATTR_BOOL, N_ ("Adjoint of First"), "false" },
                         { "adj_y", TW_ATTR_BOOL, N_ ("Adjoint of Second"), "false" }),
      MATMUL_OP_FIELDS (.batched = true, .transposes = { "adj_x", "adj_y" }),
  },
  {},
};
