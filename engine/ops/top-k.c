/* TopKV2: the k largest values of each row. */
#include "engine/ops/families.h"
#include "engine/ops/index-arguments.h"

#include <math.h>

static bool
top_k_infer (TwOpContext *context)
{
  TwShape shape = context->in[0].shape;
  int64_t k = 0;

  context->out[1].dtype = tw_attr_dtype (context->attrs, "index_type");
  if (!tw_dtype_in (context->out[1].dtype, TW_INDICES))
    return tw_op_context_fail (context, _ ("%s outputs indices as int32 or int64, not as %s."),
                               tw_op_context_get_name (context), tw_dtype_name (context->out[1].dtype));
  if (!tw_indices_read_count (context, 1, &k))
    return false;
  if (shape.rank == TW_UNKNOWN)
    return true;
  if (shape.rank == 0 || (tw_shape_dim (&shape, -1) != TW_UNKNOWN && tw_shape_dim (&shape, -1) < k))
    return tw_op_context_fail (context, _ ("%s needs rows that are at least k long, but %s has shape %s."),
                               tw_op_context_get_name (context), tw_op_context_get_source_name (context, 0),
                               tw_shape_format (&shape).text);
  shape.dims[shape.rank - 1] = k;
  context->out[0].shape = context->out[1].shape = shape;
  return true;
}

/* Descending order, with NaN first. */
static int
compare_elements (gconstpointer a, gconstpointer b, gpointer tensor)
{
  const TwTensor *const values = tensor;
  const int64_t first = *(const int64_t *) a;
  const int64_t second = *(const int64_t *) b;

  if (values->dtype == TW_INT64)
    return (tw_tensor_get_integer (values, first) < tw_tensor_get_integer (values, second))
           - (tw_tensor_get_integer (values, first) > tw_tensor_get_integer (values, second));

  const double x = tw_tensor_get_real (values, first);
  const double y = tw_tensor_get_real (values, second);
  return isnan (x) || isnan (y) ? !isnan (x) - !isnan (y) : (x < y) - (x > y);
}

/* GLib's sort is stable, so equal values are ordered by index. */
static bool
top_k_compute (TwOpContext *context)
{
  TwTensor *const input = context->in[0].value;
  const int64_t length = tw_shape_dim (&input->shape, -1);
  const int64_t k = tw_shape_dim (&context->out[0].shape, -1);

  if (length > G_MAXINT)
    return tw_op_context_fail (context, _ ("%s cannot sort rows of more than %d values."),
                               tw_op_context_get_name (context), G_MAXINT);

  g_autoptr (TwTensor) sorted_indices = tw_tensor_new (TW_INT64, TW_SHAPE (length), context->error);
  for (int64_t row = 0; sorted_indices != NULL && row * k < context->out[0].value->size; row++)
    {
      int64_t *const indices = sorted_indices->data;

      for (int64_t i = 0; i < length; i++)
        indices[i] = row * length + i;
      g_qsort_with_data (indices, (int) length, sizeof *indices, compare_elements, input);
      for (int64_t i = 0; i < k; i++)
        {
          tw_tensor_copy_elements (context->out[0].value, row * k + i, input, indices[i], 1);
          tw_tensor_set_integer (context->out[1].value, row * k + i, indices[i] % length);
        }
    }
  return sorted_indices != NULL;
}

static void
top_k_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const int64_t row = index / tw_shape_dim (&context->out[0].shape, -1);

  if (output > 0)
    return;
  explanation->combine = TW_COMBINE_COPY;
  tw_explain_element (explanation, 0,
                      row * tw_shape_dim (&context->in[0].shape, -1)
                          + tw_tensor_get_integer (context->out[1].value, index));
}

/* Given the indices, the values are a gather from each row. */
static void
top_k_gradient (TwBackprop *backprop)
{
  const TwOutput shape = tw_backprop_build (backprop, "Shape", tw_backprop_get_input (backprop, 0));
  const TwOutput axis = tw_build_scalar (backprop->builder, "axis", TW_INT32, -1);
  const TwInputs inputs =
      TW_INPUTS (shape, tw_backprop_get_output (backprop, 1), axis, tw_backprop_get_output_gradient (backprop, 0));

  tw_backprop_accumulate (backprop, 0, tw_build_with (backprop->builder, "GatherGrad", inputs, "batch_dims=-1"));
}

const TwOp tw_ops_top_k[] = {
  {
      .name = "TopKV2",
      .category = TW_CATEGORY_REDUCTION,
      .title = N_ ("Top K"),
      .summary = N_ ("Gives the k largest values of each row, largest first, and where in the row they are."),
      .formula = N_ ("values[j] = x[indices[j]] = the j-th largest of x"),
      .example = "input=[[0.1,0.7,0.2],[0.5,0.3,0.2]] k=2",
      .inputs = TW_PORTS ({ "input" }, { "k", TW_INDICES }),
      .types = TW_REALS,
      .outputs = TW_NAMES ("values", "indices"),
      .attrs = TW_ATTRS ({ "index_type", TW_ATTR_DTYPE, N_ ("Type"), "int32" }),
      .infer = top_k_infer,
      .compute = top_k_compute,
      .gradient = top_k_gradient,
      .explain = top_k_explain,
  },
  {},
};
