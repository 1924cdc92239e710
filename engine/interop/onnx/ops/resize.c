/* ONNX's Resize and Upsample. They have more coordinate modes than Tensorwalk's resize ops, so each axis is gathered
 * separately at the source coordinates of its output elements. The coordinates are computed in float32, as in ONNX
 * Runtime, because rounding determines the nearest element. */
#include "engine/interop/onnx/ops/lowering-context.h"

enum
{
  X,
  ROI,
  SCALES,
  SIZES,
  AXES,
};

/* One axis. All three are float32 scalars. */
typedef struct
{
  int axis;
  TwOutput from, to, scale;
} AxisResize;

/* Upsample, and Resize in opset 10, have scales as the second input and only one coordinate mode. */
static bool
is_legacy_resize (const TwOnnxNode *node)
{
  return node->opset < 11 || g_str_equal (node->op->name, "Upsample");
}

static TwOutput
compute_source_coordinates (TwOnnxNode *node, const AxisResize *resize)
{
  const char *const mode =
      is_legacy_resize (node) ? "asymmetric" : tw_attr_string (node->attrs, "coordinate_transformation_mode");
  const TwOutput indices =
      tw_onnx_cast (node, tw_onnx_add_range (node, 0, tw_onnx_cast (node, resize->to, TW_INT64)), TW_FLOAT32);

  if (g_str_equal (mode, "asymmetric"))
    return tw_onnx_add (node, "RealDiv", indices, resize->scale);
  if (g_str_equal (mode, "align_corners"))
    {
      const TwOutput scaled = tw_onnx_add (node, "Mul", indices, tw_onnx_apply_scalar (node, "Sub", resize->from, 1));

      return tw_onnx_add (node, "DivNoNan", scaled, tw_onnx_apply_scalar (node, "Sub", resize->to, 1));
    }

  const TwOutput centers =
      tw_onnx_add (node, "RealDiv", tw_onnx_apply_scalar (node, "Add", indices, 0.5), resize->scale);
  if (g_str_equal (mode, "tf_half_pixel_for_nn"))
    return centers;

  const TwOutput coordinates = tw_onnx_apply_scalar (node, "Sub", centers, 0.5);
  if (g_str_equal (mode, "half_pixel"))
    return coordinates;
  if (g_str_equal (mode, "pytorch_half_pixel"))
    return tw_onnx_add (node, "SelectV2", tw_onnx_apply_scalar (node, "Greater", resize->to, 1), coordinates,
                        tw_onnx_add_scalar_like (node, coordinates, 0));
  return tw_onnx_set_unsupported_error (node, "coordinate_transformation_mode=%s", mode).output;
}

static TwOutput
round_coordinates (TwOnnxNode *node, const AxisResize *resize, TwOutput coordinates)
{
  if (is_legacy_resize (node))
    {
      const TwOutput up = tw_onnx_add (node, "Ceil", coordinates);
      const TwOutput down = tw_onnx_add (node, "Floor", coordinates);

      return tw_onnx_add (node, "SelectV2", tw_onnx_apply_scalar (node, "Less", resize->scale, 1), up, down);
    }

  const char *const mode = tw_attr_string (node->attrs, "nearest_mode");
  if (g_str_equal (mode, "round_prefer_floor"))
    return tw_onnx_add (node, "Ceil", tw_onnx_apply_scalar (node, "Sub", coordinates, 0.5));
  if (g_str_equal (mode, "round_prefer_ceil"))
    return tw_onnx_add (node, "Floor", tw_onnx_apply_scalar (node, "Add", coordinates, 0.5));
  if (g_str_equal (mode, "floor") || g_str_equal (mode, "ceil"))
    return tw_onnx_add (node, mode[0] == 'f' ? "Floor" : "Ceil", coordinates);
  return tw_onnx_set_unsupported_error (node, "nearest_mode=%s", mode).output;
}

static TwOutput
gather_along_axis (TwOnnxNode *node, TwOutput x, const AxisResize *resize, TwOutput indices)
{
  return tw_onnx_gather (node, x, tw_onnx_cast (node, indices, TW_INT64), resize->axis);
}

static TwOutput
interpolate_axis (TwOnnxNode *node, TwOutput x, const AxisResize *resize)
{
  const TwOutput last = tw_onnx_apply_scalar (node, "Sub", resize->from, 1);
  const TwOutput coordinates = tw_onnx_add (node, "ClipByValue", compute_source_coordinates (node, resize),
                                            tw_onnx_add_scalar_like (node, last, 0), last);

  if (tw_attr_is (node->attrs, "mode", "nearest"))
    return gather_along_axis (node, x, resize, round_coordinates (node, resize, coordinates));

  const TwOutput low = tw_onnx_add (node, "Floor", coordinates);
  const TwOutput before = gather_along_axis (node, x, resize, low);
  const TwOutput after = gather_along_axis (node, x, resize, tw_onnx_add (node, "Ceil", coordinates));
  const TwOutput fractions =
      tw_onnx_cast (node, tw_onnx_add (node, "Sub", coordinates, low), tw_onnx_get_info (x)->dtype);
  const TwOutput weights = tw_onnx_append_axes (node, fractions, tw_onnx_require_rank (node, x) - 1 - resize->axis);
  return tw_onnx_add (node, "Add", before,
                      tw_onnx_add (node, "Mul", tw_onnx_add (node, "Sub", after, before), weights));
}

/* requested is a size or a scale, or −1 for an axis that is not listed. */
static TwOutput
resize_axis (TwOnnxNode *node, TwOutput x, int axis, TwOutput requested)
{
  const bool is_size = tw_dtype_in (tw_onnx_get_info (requested)->dtype, TW_INDICES);
  const int64_t static_size = tw_shape_dim (&tw_onnx_get_info (x)->shape, axis);

  if (tw_onnx_equals_scalar (requested, -1) || tw_onnx_equals_scalar (requested, is_size ? (double) static_size : 1))
    return x;

  AxisResize resize = { axis, tw_onnx_cast (node, tw_onnx_get_dim (node, x, axis), TW_FLOAT32) };
  requested = tw_onnx_cast (node, requested, TW_FLOAT32);
  resize.to = is_size ? requested : tw_onnx_add (node, "Floor", tw_onnx_add (node, "Mul", resize.from, requested));
  resize.scale = is_size ? tw_onnx_add (node, "RealDiv", requested, resize.from) : requested;
  return interpolate_axis (node, x, &resize);
}

static void
check_supported (TwOnnxNode *node)
{
  const char *const mode = tw_attr_string (node->attrs, "mode");
  const TwDType dtype = tw_onnx_get_info (node->in[X].output)->dtype;

  if (!g_strv_contains (TW_NAMES ("nearest", "linear", "bilinear"), mode))
    tw_onnx_set_unsupported_error (node, "mode=%s", mode);
  else if (!g_str_equal (mode, "nearest") && !tw_dtype_in (dtype, TW_FLOATS))
    tw_onnx_set_unsupported_error (node, "mode=%s, %s", mode, tw_dtype_name (dtype));
  else if (!is_legacy_resize (node) && tw_attr_int (node->attrs, "antialias") != 0)
    tw_onnx_set_unsupported_error (node, "antialias=1");
  else if (!is_legacy_resize (node) && !tw_attr_is (node->attrs, "keep_aspect_ratio_policy", "stretch"))
    tw_onnx_set_unsupported_error (node, "keep_aspect_ratio_policy");
  else if (!is_legacy_resize (node) && tw_attr_is (node->attrs, "coordinate_transformation_mode", "tf_crop_and_resize"))
    tw_onnx_set_unsupported_error (node, "coordinate_transformation_mode=tf_crop_and_resize");
}

static TwOnnxValue
resize_build (TwOnnxNode *node)
{
  TwOnnxValue x = node->in[X];
  const int rank = tw_onnx_require_rank (node, x.output);
  const int size_input = tw_onnx_is_provided (node->in[SIZES]) ? SIZES : SCALES;
  const TwOutput requested = node->in[is_legacy_resize (node) ? 1 : size_input].output;
  const TwOutput listed_axes = node->in[AXES].output.node != NULL
                                   ? node->in[AXES].output
                                   : tw_onnx_add_range (node, 0, tw_onnx_add_integer (node, rank));

  check_supported (node);

  const TwOutput per_axis =
      tw_onnx_scatter_to_axes (node, requested, tw_onnx_map_axes (node, x.layout, rank, listed_axes), rank,
                               tw_onnx_add_scalar_like (node, requested, -1));
  for (int axis = rank - 1; axis >= 0; axis--)
    x.output = resize_axis (node, x.output, axis, tw_onnx_gather (node, per_axis, tw_onnx_add_integer (node, axis), 0));
  return x;
}

#define SUMMARY                                                                                                        \
  .summary = N_ ("Resizes feature maps, copying or interpolating each new element from the nearest input elements.")

const TwOnnxOp tw_onnx_ops_resize[] = {
  { "Resize",
    NULL,
    resize_build,
    TW_ONNX_LAYOUT_FEATURE_MAPS,
    { "X", "roi", "scales", "sizes", "axes" },
    4,
    .attrs = "mode=nearest coordinate_transformation_mode=half_pixel nearest_mode=round_prefer_floor antialias=0 "
             "keep_aspect_ratio_policy=stretch cubic_coeff_a=-0.75 exclude_outside=0 extrapolation_value=0.0",
    SUMMARY },
  { "Upsample", NULL, resize_build, TW_ONNX_LAYOUT_FEATURE_MAPS, { "X", "scales" }, .attrs = "mode=nearest", SUMMARY },
  {},
};
