/* Builds the cross-entropy and squared-error loss subgraphs. */
#include "engine/graph/loss.h"

const char *const tw_loss_names[] = { "cross-entropy", "squared-error", NULL };

static bool
are_class_indices (TwOutput labels)
{
  return tw_dtype_in (tw_output_get_info (labels)->dtype, TW_INDICES);
}

static bool
check_operands (TwBuilder *builder, TwOutput prediction, TwOutput labels)
{
  const TwValueInfo *const predicted = tw_output_get_info (prediction);
  const TwValueInfo *const label_info = tw_output_get_info (labels);
  const TwShape class_index_shape = TW_SHAPE (predicted->shape.rank > 0 ? predicted->shape.dims[0] : TW_UNKNOWN);

  if (!tw_dtype_in (predicted->dtype, TW_FLOATS) || predicted->shape.rank < 1)
    tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT, _ ("A loss needs a batch of floats, but %s outputs %s %s."),
                     prediction.node->name, tw_dtype_name (predicted->dtype), tw_shape_format (&predicted->shape).text);
  else if (are_class_indices (labels)
               ? predicted->shape.rank != 2 || !tw_shape_merge (&label_info->shape, &class_index_shape, NULL)
               : label_info->dtype != predicted->dtype || !tw_shape_merge (&label_info->shape, &predicted->shape, NULL))
    tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT,
                     _ ("%s outputs %s %s, which cannot be compared with the %s %s of %s. Labels are either one "
                        "class index per row of logits, or target values of the same type and shape."),
                     prediction.node->name, tw_dtype_name (predicted->dtype), tw_shape_format (&predicted->shape).text,
                     tw_dtype_name (label_info->dtype), tw_shape_format (&label_info->shape).text, labels.node->name);
  return builder->error == NULL;
}

/* Returns dense targets: class indices are one-hot encoded. */
static TwOutput
build_target (TwBuilder *builder, TwOutput prediction, TwOutput labels)
{
  const TwValueInfo *const info = tw_output_get_info (prediction);

  if (!are_class_indices (labels))
    return labels;
  if (info->shape.dims[1] == TW_UNKNOWN)
    return tw_builder_fail (builder, TW_ERROR_INVALID_ARGUMENT,
                            _ ("The number of classes that %s outputs is not known."), prediction.node->name);

  if (info->shape.dims[1] == 1) /* binary classification: the single output is for class 1 */
    return tw_build (
        builder, "ExpandDims",
        TW_INPUTS (tw_build_with (builder, "Cast", TW_INPUTS (labels), "DstT=%s", tw_dtype_name (info->dtype)),
                   tw_build_scalar (builder, "axis", TW_INT32, 1)));

  const TwOutput depth = tw_build_scalar (builder, "depth", TW_INT32, (double) info->shape.dims[1]);
  const TwOutput on = tw_build_scalar (builder, "on_value", info->dtype, 1);
  const TwOutput off = tw_build_scalar (builder, "off_value", info->dtype, 0);
  return tw_build (builder, "OneHot", TW_INPUTS (labels, depth, on, off));
}

/* Sums over all axes except the batch axis. */
static TwOutput
build_per_sample_sum (TwBuilder *builder, TwOutput elements, int rank)
{
  static const int64_t axes[TW_MAX_RANK - 1] = { 1, 2, 3, 4, 5, 6, 7 };

  return rank == 1
             ? elements
             : tw_build (builder, "Sum", TW_INPUTS (elements, tw_build_int_vector (builder, "axes", rank - 1, axes)));
}

static TwOutput
build_squared_error (TwBuilder *builder, TwOutput prediction, TwOutput labels)
{
  const TwValueInfo *const info = tw_output_get_info (prediction);
  const TwOutput target = build_target (builder, prediction, labels);
  const TwOutput squares = tw_build (builder, "SquaredDifference", TW_INPUTS (prediction, target));
  const TwOutput sums = build_per_sample_sum (builder, squares, info->shape.rank);

  return tw_build (builder, "Mul", TW_INPUTS (sums, tw_build_scalar (builder, "half", info->dtype, 0.5)));
}

/* Independent binary cross-entropy per output: −t·log σ(z) − (1 − t)·log(1 − σ(z)) = softplus(z) − t·z. */
static TwOutput
build_sigmoid_cross_entropy (TwBuilder *builder, TwOutput logits, TwOutput labels)
{
  const TwOutput target = build_target (builder, logits, labels);
  const TwOutput softplus = tw_build (builder, "Softplus", TW_INPUTS (logits));
  const TwOutput product = tw_build (builder, "Mul", TW_INPUTS (target, logits));

  return build_per_sample_sum (builder, tw_build (builder, "Sub", TW_INPUTS (softplus, product)),
                               tw_output_get_info (logits)->shape.rank);
}

/* Skips trailing Identity and reshape nodes, which imported models often have after the probabilities. */
static TwOutput
find_final_activation (TwOutput prediction)
{
  const int64_t class_count = tw_shape_dim (&tw_output_get_info (prediction)->shape, -1);
  TwOutput source = prediction;

  while (tw_node_is (source.node, "Identity"))
    source = source.node->inputs[0];

  TwOutput before_reshape = source;
  while (tw_node_has_trait (before_reshape.node, TW_TRAIT_RESHAPE))
    before_reshape = before_reshape.node->inputs[0];

  const bool preserves_rows = tw_node_is (before_reshape.node, "Sigmoid")
                              || (tw_node_is (before_reshape.node, "Softmax")
                                  && tw_shape_dim (&tw_output_get_info (before_reshape)->shape, -1) == class_count);
  return preserves_rows && tw_output_get_info (prediction)->shape.rank == 2 && class_count > 0 ? before_reshape
                                                                                               : source;
}

bool
tw_loss_can_recover_logits (TwOutput prediction)
{
  const TwNode *const last = find_final_activation (prediction).node;

  return tw_node_has_trait (last, TW_TRAIT_PROBABILITIES);
}

static TwOutput
build_cross_entropy (TwBuilder *builder, TwOutput prediction, TwOutput labels)
{
  const TwShape *const shape = &tw_output_get_info (prediction)->shape;
  const TwNode *const last = find_final_activation (prediction).node;
  TwOutput logits = tw_loss_can_recover_logits (prediction) ? last->inputs[0] : prediction;

  if (shape->rank == 2 && tw_output_get_info (logits)->shape.rank != 2)
    logits = tw_build (
        builder, "Reshape",
        TW_INPUTS (logits, tw_build_int_vector (builder, "shape", 2, (const int64_t[]) { -1, shape->dims[1] })));
  if (builder->error == NULL && (tw_node_is (last, "Sigmoid") || (shape->rank == 2 && shape->dims[1] == 1)))
    return build_sigmoid_cross_entropy (builder, logits, labels);
  return tw_build (builder,
                   are_class_indices (labels) ? "SparseSoftmaxCrossEntropyWithLogits" : "SoftmaxCrossEntropyWithLogits",
                   TW_INPUTS (logits, labels));
}

TwOutput
tw_build_loss (TwBuilder *builder, TwLossKind kind, TwOutput prediction, TwOutput labels)
{
  if (builder->error != NULL || !check_operands (builder, prediction, labels))
    return TW_NO_OUTPUT;

  const TwOutput sample_losses = kind == TW_LOSS_CROSS_ENTROPY ? build_cross_entropy (builder, prediction, labels)
                                                               : build_squared_error (builder, prediction, labels);
  return tw_build (builder, "Mean",
                   TW_INPUTS (sample_losses, tw_build_int_vector (builder, "batch_axis", 1, (const int64_t[]) { 0 })));
}
