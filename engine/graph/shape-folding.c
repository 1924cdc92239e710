/* Constant folding of shape vectors during graph construction. */
#include "engine/graph/shape-folding.h"

#include "engine/core/tensor-elements.h"

#define MAX_FOLDED_ELEMENTS (4 * TW_MAX_RANK)

static void
store_folded_vector (TwValueInfo *info, const TwTensor *vector)
{
  bool is_fully_known = true;

  for (int64_t i = 0; i < vector->size; i++)
    is_fully_known = is_fully_known && tw_tensor_get_integer (vector, i) != TW_UNKNOWN_SIZE;
  tw_tensor_replace (is_fully_known ? &info->value : &info->sizes, vector);
}

void
tw_fold_set_shape (TwValueInfo *info, const TwShape *shape)
{
  g_autoptr (TwTensor) vector =
      shape->rank != TW_UNKNOWN ? tw_tensor_new (info->dtype, TW_SHAPE (shape->rank), NULL) : NULL;

  if (vector == NULL)
    return;
  for (int axis = 0; axis < shape->rank; axis++)
    tw_tensor_set_integer (vector, axis, shape->dims[axis] == TW_UNKNOWN ? TW_UNKNOWN_SIZE : shape->dims[axis]);
  store_folded_vector (info, vector);
}

static bool
is_foldable (const TwValueInfo *info)
{
  const int64_t size = tw_shape_size (&info->shape);

  return tw_dtype_in (info->dtype, TW_INDICES) && size >= 0 && size <= MAX_FOLDED_ELEMENTS;
}

void
tw_fold_sizes (TwOpContext *context)
{
  if (!(context->node->op->flags & TW_OP_FOLDS_SHAPES))
    return;

  g_autofree TwValueInfo *in = g_memdup2 (context->in, context->n_in * sizeof (TwValueInfo));
  for (int i = 0; i < context->n_in; i++)
    {
      if (in[i].value == NULL && tw_op_get_input_port (context->node->op, i, context->n_in)->types == 0)
        in[i].value = in[i].sizes;
      if (in[i].value == NULL || !is_foldable (&in[i]))
        return;
    }
  for (int i = 0; i < context->n_out; i++)
    if (!is_foldable (&context->out[i]))
      return;

  g_autofree TwValueInfo *out = g_new0 (TwValueInfo, context->n_out);
  TwOpContext fold_context = *context;
  fold_context.in = in;
  fold_context.out = out;
  fold_context.error = NULL; /* errors are reported at run time */

  const bool ok = tw_op_context_infer (&fold_context) && tw_op_context_compute (&fold_context, NULL);
  for (int i = 0; i < context->n_out; i++)
    {
      if (ok)
        store_folded_vector (&context->out[i], out[i].value);
      tw_value_info_clear (&out[i]);
    }
}
