/* SpaceToBatchND, which distributes an image's pixels over several smaller images, and its inverse BatchToSpaceND.
 * TensorFlow 1 expresses a dilated convolution as a standard one between the two.
 *
 * The inputs are the images, the block size of each axis after the batch, and paddings or crops [before, after] for
 * each of those axes. The small images are ordered by their offset in the block, and then by source image. */
#include "engine/ops/data-movement.h"
#include "engine/ops/index-arguments.h"

static int64_t
get_block_size (const TwOpContext *context, int axis)
{
  return tw_indices_get (context, 1, axis - 1);
}

static int64_t
get_padding (const TwOpContext *context, int axis, int side)
{
  return tw_indices_get (context, 2, 2 * ((int64_t) axis - 1) + side);
}

static int
count_block_axes (const TwOpContext *context)
{
  return (int) context->in[1].value->size;
}

/* Sets *block_pixel_count to the number of pixels in a block, or to TW_UNKNOWN if the inputs are not sufficiently
 * known. */
static bool
check_blocks (TwOpContext *context, int64_t *block_pixel_count)
{
  TwIndexList blocks;
  TwIndexList paddings;

  *block_pixel_count = TW_UNKNOWN;
  context->out[0].shape = tw_shape_from_rank (context->in[0].shape.rank);
  if (!tw_indices_read (context, 1, 1, &blocks) || !tw_indices_require_shape (context, 2, &TW_SHAPE (blocks.length, 2))
      || !tw_indices_read (context, 2, 2, &paddings))
    return false;
  if (!blocks.is_fully_known || !paddings.is_fully_known || context->in[0].shape.rank == TW_UNKNOWN)
    return true;

  bool is_valid = blocks.length < context->in[0].shape.rank;
  *block_pixel_count = 1;
  for (int axis = 1; is_valid && axis <= blocks.length; axis++)
    is_valid = get_block_size (context, axis) > 0 && get_padding (context, axis, 0) >= 0
               && get_padding (context, axis, 1) >= 0
               && !__builtin_mul_overflow (*block_pixel_count, get_block_size (context, axis), block_pixel_count);
  context->out[0].shape = context->in[0].shape;
  return is_valid
         || tw_op_context_fail (
             context, _ ("%s needs block sizes of 1 or more and paddings of 0 or more, for the axes after the batch."),
             tw_op_context_get_name (context));
}

static bool
to_batch_infer (TwOpContext *context)
{
  int64_t *const dims = context->out[0].shape.dims;
  int64_t block_pixel_count = 0;

  if (!check_blocks (context, &block_pixel_count))
    return false;
  if (block_pixel_count == TW_UNKNOWN)
    return true;
  for (int axis = 1; axis <= count_block_axes (context); axis++)
    if (!tw_indices_add (context, dims[axis], get_padding (context, axis, 0), &dims[axis])
        || !tw_indices_add (context, dims[axis], get_padding (context, axis, 1), &dims[axis])
        || !tw_indices_divide (context, &context->out[0].shape, axis, get_block_size (context, axis)))
      return false;
  return tw_indices_multiply (context, dims[0], block_pixel_count, &dims[0]);
}

static bool
to_space_infer (TwOpContext *context)
{
  int64_t *const dims = context->out[0].shape.dims;
  int64_t block_pixel_count = 0;

  if (!check_blocks (context, &block_pixel_count))
    return false;
  if (block_pixel_count == TW_UNKNOWN)
    return true;
  for (int axis = 1; axis <= count_block_axes (context); axis++)
    {
      int64_t cropped = 0;

      if (!tw_indices_multiply (context, dims[axis], get_block_size (context, axis), &dims[axis])
          || !tw_indices_add (context, get_padding (context, axis, 0), get_padding (context, axis, 1), &cropped))
        return false;
      if (dims[axis] != TW_UNKNOWN && cropped > dims[axis])
        return tw_op_context_fail (context, _ ("%s crops more than there is on axis %d."),
                                   tw_op_context_get_name (context), axis);
      dims[axis] -= dims[axis] != TW_UNKNOWN ? cropped : 0;
    }
  return tw_indices_divide (context, &context->out[0].shape, 0, block_pixel_count);
}

static TwSourceRange
to_batch_find_source (const TwCopyContext *copy, int64_t index)
{
  const TwOpContext *const context = copy->context;
  const int64_t pixel_size = tw_copy_context_get_stride (&copy->output_shape, count_block_axes (context));
  const int64_t length = pixel_size - index % pixel_size;
  int64_t coordinates[TW_MAX_RANK];

  tw_shape_unravel (&copy->output_shape, index, coordinates);
  int64_t block_offset = coordinates[0] / copy->input_shape.dims[0];
  coordinates[0] %= copy->input_shape.dims[0];
  for (int axis = count_block_axes (context); axis >= 1; axis--)
    {
      const int64_t block = get_block_size (context, axis);

      coordinates[axis] = coordinates[axis] * block + block_offset % block - get_padding (context, axis, 0);
      block_offset /= block;
      if (coordinates[axis] < 0 || coordinates[axis] >= copy->input_shape.dims[axis])
        return (TwSourceRange) { TW_FROM_ZERO, 0, length };
    }
  return (TwSourceRange) { 0, tw_shape_ravel (&copy->input_shape, coordinates), length, 1 };
}

static TwSourceRange
to_space_find_source (const TwCopyContext *copy, int64_t index)
{
  const TwOpContext *const context = copy->context;
  const int64_t pixel_size = tw_copy_context_get_stride (&copy->output_shape, count_block_axes (context));
  int64_t coordinates[TW_MAX_RANK];
  int64_t block_offset = 0;

  tw_shape_unravel (&copy->output_shape, index, coordinates);
  for (int axis = 1; axis <= count_block_axes (context); axis++)
    {
      const int64_t block = get_block_size (context, axis);
      const int64_t uncropped = coordinates[axis] + get_padding (context, axis, 0);

      block_offset = block_offset * block + uncropped % block;
      coordinates[axis] = uncropped / block;
    }
  coordinates[0] += block_offset * copy->output_shape.dims[0];
  return (TwSourceRange) { 0, tw_shape_ravel (&copy->input_shape, coordinates), pixel_size - index % pixel_size, 1 };
}

static void
space_batch_gradient (TwBackprop *backprop)
{
  const TwNode *const node = backprop->node;
  const char *const inverse_op = tw_node_is (node, "SpaceToBatchND") ? "BatchToSpaceND" : "SpaceToBatchND";
  const TwOutput dy = tw_backprop_get_output_gradient (backprop, 0);

  tw_backprop_accumulate (backprop, 0, tw_backprop_build (backprop, inverse_op, dy, node->inputs[1], node->inputs[2]));
}

static const TwDataMovementRule to_batch_rule = { to_batch_find_source };
static const TwDataMovementRule to_space_rule = { to_space_find_source };

const TwOp tw_ops_space_batch[] = {
  {
      .name = "SpaceToBatchND",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Space to Batch"),
      .summary = N_ ("Pads an image and distributes its pixels over several smaller images, one for each position "
                     "in a block."),
      .formula = "y[p · batch + n, i] = x[n, i · block + p − before]",
      .example = "input=[[[1.0],[2],[3],[4],[5]]] block_shape=[2] paddings=[[1,0]]",
      .inputs = TW_PORTS ({ "input" }, { "block_shape", TW_INDICES }, { "paddings", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .infer = to_batch_infer,
      .gradient = space_batch_gradient,
      TW_DATA_MOVEMENT (&to_batch_rule),
  },
  {
      .name = "BatchToSpaceND",
      .category = TW_CATEGORY_ARRAY,
      .title = N_ ("Batch to Space"),
      .summary = N_ ("Interleaves several small images back into a large one, and crops its edges."),
      .formula = "y[n, i · block + p − before] = x[p · batch + n, i]",
      .example = "input=[[[0.0],[2],[4]],[[1],[3],[5]]] block_shape=[2] crops=[[1,0]]",
      .inputs = TW_PORTS ({ "input" }, { "block_shape", TW_INDICES }, { "crops", TW_INDICES }),
      .types = TW_ANY_TYPE,
      .infer = to_space_infer,
      .gradient = space_batch_gradient,
      TW_DATA_MOVEMENT (&to_space_rule),
  },
  {},
};
