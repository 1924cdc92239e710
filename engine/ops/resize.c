/* Image resize ops and their gradient ops. */
#include "engine/core/tensor-elements.h"
#include "engine/ops/nn-checks.h"

#include "kernels/reference/resize.h"

/* TwOp.rule */
typedef struct
{
  bool bilinear;
  bool backward;
} ResizeVariant;

static const ResizeVariant *
get_variant (const TwNode *node)
{
  return tw_op_get_rule (node->op, TW_RULE_RESIZE);
}

/* Input 1 gives the output height and width: as two integers, or as an image of that size. */
static bool
read_size (const TwOpContext *context, TwShape *result)
{
  TwShape size = TW_SHAPE (2);

  if (context->node->op->inputs[1].types != TW_INDICES)
    {
      result->dims[1] = result->dims[2] = TW_UNKNOWN;
      return tw_op_context_require_shape (context, 1, result);
    }
  if (!tw_op_context_require_shape (context, 1, &size) || !tw_op_context_read_shape_input (context, 1, &size, NULL))
    return false;
  result->dims[1] = tw_shape_dim (&size, 0);
  result->dims[2] = tw_shape_dim (&size, 1);
  return true;
}

static bool
resize_infer (TwOpContext *context)
{
  TwShape *const result = &context->out[0].shape;
  TwShape input;

  if (tw_attr_bool (context->attrs, "align_corners") && tw_attr_bool (context->attrs, "half_pixel_centers"))
    return tw_op_context_fail (context,
                               _ ("%s cannot have both align_corners and half_pixel_centers. Turn one of them off."),
                               tw_op_context_get_name (context));
  if (!tw_op_context_require_rank (context, 0, 4, &input))
    return false;
  *result = input;
  if (!read_size (context, result))
    return false;
  if (input.dims[1] == 0 || input.dims[2] == 0 || result->dims[1] == 0 || result->dims[2] == 0)
    return tw_op_context_fail (context, _ ("%s cannot resize %s to %s. Height and width must be at least 1."),
                               tw_op_context_get_name (context), tw_shape_format_label (&input, 1).text,
                               tw_shape_format_label (result, 1).text);

  /* Interpolating integers gives fractional values. */
  if (get_variant (context->node)->bilinear && !tw_dtype_in (context->dtype, TW_FLOATS))
    context->out[0].dtype = TW_FLOAT32;
  return true;
}

static TwResize
get_params (const TwOpContext *context)
{
  const ResizeVariant *const rule = get_variant (context->node);
  const int64_t *const from = (rule->backward ? context->out : context->in)->shape.dims;
  const int64_t *const to = (rule->backward ? context->in : context->out)->shape.dims;
  TwResize resize = { from[0], from[1], from[2], to[1], to[2], from[3], TW_ALIGN_ORIGINS, rule->bilinear };

  if (tw_attr_bool (context->attrs, "align_corners"))
    resize.alignment = TW_ALIGN_CORNERS;
  else if (tw_attr_bool (context->attrs, "half_pixel_centers"))
    resize.alignment = TW_ALIGN_EDGES;
  return resize;
}

static bool
bilinear_compute (TwOpContext *context)
{
  const TwResize resize = get_params (context);
  g_autoptr (TwTensor) input = tw_tensor_cast (context->in[0].value, TW_FLOAT64, context->error);

  if (input != NULL && input->size > 0)
    tw_reference_resize (&resize, input->data, tw_op_context_get_output (context, 0));
  return input != NULL;
}

/* Nearest-neighbor resizing only copies, so values are exact for every dtype. */
static bool
nearest_compute (TwOpContext *context)
{
  const TwResize resize = get_params (context);
  const int64_t pixel_count = tw_op_context_is_empty (context) ? 0 : context->out[0].value->size / resize.channels;

  for (int64_t output_index = 0; output_index < pixel_count; output_index++)
    tw_tensor_copy_elements (context->out[0].value, output_index * resize.channels, context->in[0].value,
                             tw_resize_get_weights (&resize, output_index).pixels[0] * resize.channels,
                             resize.channels);
  return true;
}

static bool
resize_grad_compute (TwOpContext *context)
{
  const TwResize resize = get_params (context);

  if (!tw_op_context_is_empty (context))
    tw_reference_resize_gradient (&resize, tw_op_context_get_input (context, 0), tw_op_context_get_output (context, 0));
  return true;
}

static void
bilinear_gradient (TwBackprop *backprop)
{
  tw_backprop_accumulate (backprop, 0,
                          tw_backprop_build_like (backprop, "ResizeBilinearGrad",
                                                  tw_backprop_get_output_gradient (backprop, 0),
                                                  tw_backprop_get_input (backprop, 0)));
}

static TwOutput
add_height_and_width (TwBackprop *backprop)
{
  const TwShape *const shape = &tw_output_get_info (tw_backprop_get_input (backprop, 0))->shape;

  if (tw_shape_dim (shape, 1) != TW_UNKNOWN && tw_shape_dim (shape, 2) != TW_UNKNOWN)
    return tw_build_int_vector (backprop->builder, "size", 2, &shape->dims[1]);

  const TwOutput begin = tw_build_int_vector (backprop->builder, "begin", 1, (const int64_t[]) { 1 });
  const TwOutput length = tw_build_int_vector (backprop->builder, "length", 1, (const int64_t[]) { 2 });
  return tw_backprop_build (backprop, "Slice", tw_backprop_build_input_shape (backprop, 0), begin, length);
}

static void
nearest_gradient (TwBackprop *backprop)
{
  const TwOutput size = add_height_and_width (backprop);

  tw_backprop_accumulate (backprop, 0,
                          tw_backprop_build_like (backprop, "ResizeNearestNeighborGrad",
                                                  tw_backprop_get_output_gradient (backprop, 0), size));
}

static void
resize_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwResize resize = get_params (context);
  const TwInterpolationWeights interpolation = tw_resize_get_weights (&resize, index / resize.channels);

  explanation->combine = resize.bilinear ? TW_COMBINE_SUM : TW_COMBINE_COPY;
  for (int i = 0; i < interpolation.count; i++)
    tw_explain_element (explanation, 0, interpolation.pixels[i] * resize.channels + index % resize.channels)->weight =
        interpolation.weights[i];
}

static void
resize_grad_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation)
{
  const TwResize resize = get_params (context);
  const int64_t pixel = index / resize.channels;
  const int64_t image = pixel / (resize.in_height * resize.in_width);
  const int64_t pixel_count = resize.out_height * resize.out_width;

  explanation->combine = TW_COMBINE_SUM;
  for (int64_t output_index = image * pixel_count; output_index < (image + 1) * pixel_count; output_index++)
    {
      const TwInterpolationWeights interpolation = tw_resize_get_weights (&resize, output_index);

      for (int i = 0; i < interpolation.count; i++)
        if (interpolation.pixels[i] == pixel)
          tw_explain_element (explanation, 0, output_index * resize.channels + index % resize.channels)->weight =
              interpolation.weights[i];
    }
}

static const TwAttrSpec attrs[] = {
  { "align_corners", TW_ATTR_BOOL, N_ ("Align Corners"), "false" },
  { "half_pixel_centers", TW_ATTR_BOOL, N_ ("Half-Pixel Centers"), "false" },
  {},
};

#define RESIZE(...)                                                                                                    \
  .attrs = attrs, .infer = resize_infer, .rule_kind = TW_RULE_RESIZE, .rule = (&(const ResizeVariant) { __VA_ARGS__ })

#define IMAGE "float32[1,2,2,1]:[0,10,20,40]"
#define GRADIENT "grads=float32[1,3,4,1]:[1,2,0,-1,3,1,2,0,4,0.5,-2,1] "

const TwOp tw_ops_resize[] = {
  {
      .name = "ResizeBilinear",
      .traits = TW_TRAIT_RESIZE | TW_TRAIT_PRESERVES_CHANNELS,
      .category = TW_CATEGORY_NETWORK,
      .title = N_ ("Bilinear Resize"),
      .summary = N_ ("Resizes an image, interpolating each new pixel from the four input pixels around it."),
      .formula = "y[i, j] = Σ (1 − |Δrow|) · (1 − |Δcolumn|) · x[row, column]",
      .example = "images=" IMAGE " size=[3,4]",
      .inputs = TW_PORTS ({ "images" }, { "size", TW_INDICES }),
      .types = TW_REALS,
      .outputs = TW_NAMES ("resized_images"),
      .compute = bilinear_compute,
      .gradient = bilinear_gradient,
      .explain = resize_explain,
      RESIZE (.bilinear = true),
  },
  {
      .name = "ResizeBilinearGrad",
      .gradient_of = "ResizeBilinear",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Bilinear Resize Gradient"),
      .summary = N_ ("Distributes the gradient of each new pixel to the input pixels that it was interpolated from."),
      .formula = "dx[row, column] += (1 − |Δrow|) · (1 − |Δcolumn|) · dy[i, j]",
      .example = GRADIENT "original_image=" IMAGE,
      .inputs = TW_PORTS ({ "grads" }, { "original_image" }),
      .types = TW_FLOATS,
      .compute = resize_grad_compute,
      .explain = resize_grad_explain,
      RESIZE (.bilinear = true, .backward = true),
  },
  {
      .name = "ResizeNearestNeighbor",
      .traits = TW_TRAIT_RESIZE | TW_TRAIT_PRESERVES_CHANNELS,
      .category = TW_CATEGORY_NETWORK,
      .title = N_ ("Nearest-Neighbor Resize"),
      .summary = N_ ("Resizes an image, copying each new pixel from the nearest input pixel."),
      .formula = "y[i, j] = x[⌊i · H / h⌋, ⌊j · W / w⌋]",
      .example = "images=" IMAGE " size=[3,4]",
      .inputs = TW_PORTS ({ "images" }, { "size", TW_INDICES }),
      .types = TW_REALS,
      .outputs = TW_NAMES ("resized_images"),
      .flags = TW_OP_PRESERVES_DTYPES,
      .compute = nearest_compute,
      .gradient = nearest_gradient,
      .explain = resize_explain,
      RESIZE (.bilinear = false),
  },
  {
      .name = "ResizeNearestNeighborGrad",
      .gradient_of = "ResizeNearestNeighbor",
      .category = TW_CATEGORY_GRADIENT,
      .title = N_ ("Nearest-Neighbor Resize Gradient"),
      .summary = N_ ("Gives each input pixel the gradients of all its copies."),
      .formula = "dx[⌊i · H / h⌋, ⌊j · W / w⌋] += dy[i, j]",
      .example = GRADIENT "size=[2,2]",
      .inputs = TW_PORTS ({ "grads" }, { "size", TW_INDICES }),
      .types = TW_FLOATS,
      .compute = resize_grad_compute,
      .explain = resize_grad_explain,
      RESIZE (.backward = true),
  },
  {},
};
