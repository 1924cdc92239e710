/* Infers the range of the input from the constant arithmetic that a graph applies to it before its first layer. The
 * ops from the input on are composed into y = gain × x + offset for each channel, until one is not of that form. */
#include "engine/evidence/sources.h"

#include <math.h>

constexpr int CHANNEL_COUNT = 3;

typedef struct
{
  double gain[CHANNEL_COUNT];
  double offset[CHANNEL_COUNT];
  bool may_reorder_channels;
} AffineMap;

static bool
is_one_of (const TwNode *node, const char *const *op_names)
{
  return g_strv_contains (op_names, node->op->name);
}

static bool
preserves_values (const TwNode *node)
{
  return is_one_of (node, TW_NAMES ("Identity", "Cast", "Reshape", "Transpose", "ExpandDims", "Squeeze",
                                    "ReadVariableOp", "ResizeBilinear", "ResizeNearestNeighbor"));
}

/* Reads a constant or a stored variable that has one value, or one for each channel. */
static bool
read_channel_constant (TwOutput output, GHashTable *variables, double values[CHANNEL_COUNT])
{
  while (tw_output_get_info (output)->value == NULL && preserves_values (output.node))
    output = output.node->inputs[0];

  const TwTensor *const tensor = tw_output_get_info (output)->value != NULL
                                     ? tw_output_get_info (output)->value
                                     : g_hash_table_lookup (variables, output.node->name);
  if (tensor == NULL || !tw_dtype_in (tensor->dtype, TW_FLOATS | TW_INTEGERS)
      || (tensor->size != 1 && tensor->size != CHANNEL_COUNT))
    return false;
  for (int channel = 0; channel < CHANNEL_COUNT; channel++)
    values[channel] = tw_tensor_get_real (tensor, channel % tensor->size);
  return true;
}

/* Composes node, whose input at data_index is the image, into map. False if node is not affine in that input. */
static bool
compose_node (AffineMap *map, const TwNode *node, int data_index, GHashTable *variables)
{
  const bool reorders = is_one_of (node, TW_NAMES ("StridedSlice", "ReverseV2", "GatherV2"));
  const bool scales = tw_node_is (node, "Mul") || (tw_node_is (node, "RealDiv") && data_index == 0);
  const bool shifts =
      is_one_of (node, TW_NAMES ("Add", "AddV2", "BiasAdd")) || (tw_node_is (node, "Sub") && data_index == 0);
  double operand[CHANNEL_COUNT];

  map->may_reorder_channels |= reorders;
  if (reorders || preserves_values (node))
    return data_index == 0;
  if (!(scales || shifts) || !read_channel_constant (node->inputs[1 - data_index], variables, operand))
    return false;
  for (int channel = 0; channel < CHANNEL_COUNT; channel++)
    if (scales)
      {
        const double factor = tw_node_is (node, "Mul") ? operand[channel] : 1 / operand[channel];

        map->gain[channel] *= factor;
        map->offset[channel] *= factor;
      }
    else
      map->offset[channel] += tw_node_is (node, "Sub") ? -operand[channel] : operand[channel];
  return true;
}

/* Node ids are in topological order, so one pass follows the first user of each tensor of the chain. */
static AffineMap
compose_leading_ops (const TwEvidenceSubject *subject)
{
  TwGraph *const graph = subject->lowering->graph;
  const int node_count = tw_graph_count_nodes (graph);
  AffineMap map = { .gain = { 1, 1, 1 } };
  TwOutput image = subject->input;

  for (int id = image.node->id + 1; id < node_count; id++)
    {
      const TwNode *const node = tw_graph_get_node (graph, id);
      int data_index = 0;

      while (data_index < node->n_inputs && !tw_output_equal (node->inputs[data_index], image))
        data_index++;
      if (data_index == node->n_inputs || is_one_of (node, TW_NAMES ("Shape", "Size", "Rank")))
        continue;
      if (!compose_node (&map, node, data_index, subject->model->variables))
        break;
      image = tw_node_output (node, 0);
    }
  return map;
}

static bool
is_between (double value, double minimum, double maximum)
{
  return value >= minimum && value <= maximum;
}

/* Whether map normalizes pixels from 0 to maximum. It does if it subtracts a plausible mean, or if it only converts
 * between the ranges 0 to 255 and 0 to 1 (or 0 to 2). */
static bool
normalizes_range (const AffineMap *map, double maximum)
{
  for (int channel = 0; channel < CHANNEL_COUNT; channel++)
    {
      const double mean_fraction = -map->offset[channel] / map->gain[channel] / maximum;
      const double output_span = map->gain[channel] * maximum;
      const bool centers = is_between (mean_fraction, 0.1, 0.75) && is_between (output_span, 0.9, 260);
      const bool converts =
          mean_fraction == 0 && (maximum == 1 ? is_between (output_span, 250, 260) : is_between (output_span, 0.9, 5));

      if (!centers && !converts)
        return false;
    }
  return true;
}

/* Whether the means are ImageNet's in the order blue, green, red, as Caffe's models subtract them. */
static bool
subtracts_bgr_means (const AffineMap *map, double maximum)
{
  const double bgr_means[CHANNEL_COUNT] = { 0.407, 0.458, 0.485 };

  for (int channel = 0; channel < CHANNEL_COUNT; channel++)
    if (!(fabs (-map->offset[channel] / map->gain[channel] / maximum - bgr_means[channel]) < 0.01))
      return false;
  return !map->may_reorder_channels;
}

bool
tw_evidence_infer_input_range (const TwEvidenceSubject *subject, TwPreprocessing *preprocessing)
{
  const AffineMap map = compose_leading_ops (subject);
  const bool expects_byte_range =
      tw_output_get_info (subject->input)->dtype == TW_UINT8 || normalizes_range (&map, 255);
  const double maximum = expects_byte_range ? 255 : 1;

  if (!expects_byte_range && !normalizes_range (&map, 1))
    return false;
  preprocessing->scale = maximum / 255;
  for (int channel = 0; channel < CHANNEL_COUNT; channel++)
    {
      preprocessing->mean[channel] = 0;
      preprocessing->stddev[channel] = 1;
    }
  if (subtracts_bgr_means (&map, maximum))
    preprocessing->channels = TW_CHANNELS_BGR;
  return true;
}
