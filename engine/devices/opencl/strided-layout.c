/* Strided layouts, which map an OpenCL work item's index to a tensor offset. */
#include "engine/devices/opencl/kernel-tables.h"

G_STATIC_ASSERT (TW_STRIDED_LAYOUT_MAX_RANK == TW_MAX_RANK);

/* Each axis costs the kernel a division, so axes of size 1 are omitted and contiguous adjacent axes are merged. */
TwStridedLayout
tw_strided_layout_new (const TwShape *shape, const int64_t *strides)
{
  TwStridedLayout layout = { .rank = 1, .sizes = { 1 } };

  for (int axis = 0; axis < shape->rank && tw_shape_size (shape) > 0; axis++)
    {
      const int last = layout.rank - 1;

      if (shape->dims[axis] == 1)
        continue;
      if (layout.sizes[last] == 1 || layout.strides[last] == strides[axis] * shape->dims[axis])
        layout.sizes[last] *= (int) shape->dims[axis];
      else
        layout.sizes[layout.rank++] = (int) shape->dims[axis];
      layout.strides[layout.rank - 1] = (int) strides[axis];
    }
  return layout;
}

void
tw_strided_layout_get_strides (const TwShape *shape, int64_t *strides)
{
  int64_t stride = MIN (tw_shape_size (shape), 1);

  for (int axis = shape->rank - 1; axis >= 0; axis--)
    {
      strides[axis] = stride;
      stride *= shape->dims[axis];
    }
}

TwStridedLayout
tw_strided_layout_new_broadcast (const TwShape *operand, const TwShape *shape)
{
  int64_t strides[TW_MAX_RANK] = {};
  int64_t *const operand_strides = strides + shape->rank - operand->rank;

  tw_strided_layout_get_strides (operand, operand_strides);
  for (int axis = 0; axis < operand->rank; axis++)
    if (operand->dims[axis] == 1)
      operand_strides[axis] = 0;
  return tw_strided_layout_new (shape, strides);
}
