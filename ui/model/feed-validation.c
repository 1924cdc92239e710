/* Validating feed values before a run. */
#include "ui/model/feed-validation.h"

#include "engine/core/tensor-literal.h"

const TwValueInfo *
tw_feed_get_value_info (const TwLowering *lowering, TwId item)
{
  const TwLoweredItem *const lowered = tw_lowering_get_item (lowering, item);
  const TwValueInfo *const info =
      lowered != NULL && lowered->n_outputs > 0 ? tw_output_get_info (lowered->result) : NULL;

  return info != NULL && info->dtype != TW_RESOURCE ? info : NULL;
}

static bool
check_shape (const TwTensor *value, const TwValueInfo *info, const char *name, GError **error)
{
  return info == NULL || tw_shape_merge (&info->shape, &value->shape, NULL)
         || tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has the shape %s, but it was fed a value of shape %s."),
                     name, tw_shape_format (&info->shape).text, tw_shape_format (&value->shape).text);
}

TwTensor *
tw_feed_reshape (const TwTensor *value, const TwValueInfo *info, const char *name, GError **error)
{
  if (info != NULL && info->shape.rank != TW_UNKNOWN && value->shape.rank <= 1)
    {
      TwShape shape = info->shape;
      int axis = 0;

      while (axis < shape.rank && shape.dims[axis] != TW_UNKNOWN)
        axis++;
      if (axis < shape.rank)
        shape.dims[axis] = (int64_t) ((double) value->size / MAX (tw_shape_estimate_size (&info->shape), 1));
      if (tw_shape_size (&shape) == value->size)
        return tw_tensor_new_view (value, 0, shape);
    }
  return check_shape (value, info, name, error) ? tw_tensor_ref (value) : NULL;
}

bool
tw_feed_check (const TwLowering *lowering, const TwItem *item, GError **error)
{
  const TwValueInfo *const info = item->feed != NULL ? tw_feed_get_value_info (lowering, item->id) : NULL;
  g_autoptr (TwTensor) value = info != NULL ? tw_tensor_from_json (item->feed, info->dtype, error) : NULL;

  return info == NULL || (value != NULL && check_shape (value, info, item->name, error));
}
