/* Generates a small network for a dataset. */
#include "engine/datasets/auto-network.h"

#include "engine/datasets/catalog.h"
#include "engine/datasets/class-mapping.h"
#include "engine/datasets/column-order.h"
#include "engine/datasets/preprocessing.h"

#include <math.h>

/* Images are downscaled to this length of the longer side, which trains quickly and preserves their shapes. */
constexpr int MAX_SIDE = 32;
constexpr int MAX_BLOCKS = 3;
constexpr int FIRST_FILTER_COUNT = 16;
constexpr int MIN_POOLED_SIDE = 4;
constexpr int MAX_SAMPLED_IMAGES = 1000;
constexpr int MAX_SAMPLED_ELEMENTS = 4000000;

/* The mean and the standard deviation of each channel, or of each column of a table. */
typedef struct
{
  int64_t channel_count;
  double *means, *stddevs;
} ChannelMoments;

static void
clear_moments (ChannelMoments *moments)
{
  g_free (moments->means);
  g_free (moments->stddevs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (ChannelMoments, clear_moments)

/* Applies Welford's method to evenly spaced samples of the training split. A grayscale image contributes to every
 * channel. */
static ChannelMoments
compute_moments (const TwDataset *dataset)
{
  const bool is_table = tw_dataset_is_table (dataset);
  const int64_t channel_count = dataset->shape.dims[is_table ? 1 : 2];
  const int64_t sample_count =
      MIN (dataset->train.count, is_table ? MAX_SAMPLED_ELEMENTS / channel_count + 1 : MAX_SAMPLED_IMAGES);
  const ChannelMoments moments = { channel_count, g_new0 (double, channel_count), g_new0 (double, channel_count) };
  double value_count = 0;

  for (int64_t i = 0; i < sample_count; i++)
    {
      g_autoptr (TwTensor) sample = tw_samples_get_image (&dataset->train, i * dataset->train.count / sample_count);
      const int64_t sample_channel_count = sample->shape.dims[is_table ? 1 : 2];
      const int64_t stride = sample_channel_count * (sample->size / sample_channel_count / (MAX_SIDE * MAX_SIDE) + 1);

      for (int64_t first = 0; first < sample->size; first += stride)
        {
          value_count++;
          for (int64_t k = 0; k < channel_count; k++)
            {
              const double value = tw_tensor_get_real (sample, first + k % sample_channel_count);
              const double delta = value - moments.means[k];

              moments.means[k] += delta / value_count;
              moments.stddevs[k] += delta * (value - moments.means[k]);
            }
        }
    }
  for (int64_t k = 0; k < channel_count; k++)
    moments.stddevs[k] = moments.stddevs[k] > 0 ? sqrt (moments.stddevs[k] / value_count) : 1;
  return moments;
}

/* Takes ownership of attrs, which may be NULL. */
static TwId
add_item (TwDocument *draft, const char *type, const char *name, json_t *attrs, TwId input_id)
{
  TwItem *item = tw_item_new (type, name);

  if (attrs != NULL)
    json_object_update_new (item->attrs, attrs);
  if (input_id != 0)
    tw_item_set_input (item, 0, (TwEdge) { input_id });
  return tw_document_add_item (draft, item);
}

static TwId
add_numbered_item (TwDocument *draft, const char *type, const char *name_prefix, int number, json_t *attrs,
                   TwId input_id)
{
  g_autofree char *name = g_strdup_printf ("%s%d", name_prefix, number);

  return add_item (draft, type, name, attrs, input_id);
}

/* Adds the item op(input_id, Const(values)). Returns its id, or 0 on failure. */
static TwId
add_arithmetic (TwDocument *draft, const char *op, const char *name, const char *constant_name,
                const ChannelMoments *moments, const double *values, TwId input_id, GError **error)
{
  g_autoptr (TwTensor) constant = tw_tensor_new (TW_FLOAT32, TW_SHAPE (moments->channel_count), error);

  if (constant == NULL)
    return 0;
  for (int64_t k = 0; k < moments->channel_count; k++)
    ((float *) constant->data)[k] = (float) values[k];

  const TwId source = add_item (draft, "Const", constant_name, NULL, 0);
  const TwId result = add_item (draft, op, name, NULL, input_id);
  tw_item_set_constant (tw_document_edit_item (draft, source), constant);
  tw_item_set_input (tw_document_edit_item (draft, result), 1, (TwEdge) { source });
  return result;
}

/* Floating-point data is fed without preprocessing, so the graph standardizes it to mean 0 and standard deviation 1. */
static TwId
add_standardization (TwDocument *draft, const ChannelMoments *moments, TwId input_id, GError **error)
{
  const TwId centered = add_arithmetic (draft, "Sub", "standardize/centred", "standardize/mean", moments,
                                        moments->means, input_id, error);

  if (centered == 0)
    return 0;
  return add_arithmetic (draft, "RealDiv", "standardize/scaled", "standardize/deviation", moments, moments->stddevs,
                         centered, error);
}

static void
set_preprocessing (TwDocument *draft, const ChannelMoments *moments)
{
  TwPreprocessing preprocessing = TW_PREPROCESSING_DEFAULT;

  for (int channel = 0; channel < 3; channel++)
    {
      preprocessing.mean[channel] = round (moments->means[channel % moments->channel_count] / 255 * 1000) / 1000;
      preprocessing.stddev[channel] =
          MAX (round (moments->stddevs[channel % moments->channel_count] / 255 * 1000), 1) / 1000;
    }
  json_object_set_new (draft->settings, "preprocessing", tw_preprocessing_to_json (&preprocessing));
}

/* Adds convolution, ReLU and pooling blocks while the feature maps are large enough. Sets *block_count to their
 * number. */
static TwId
add_convolution_blocks (TwDocument *draft, int64_t side, TwId last_id, int *block_count)
{
  for (*block_count = 0; *block_count < MAX_BLOCKS && side >= MIN_POOLED_SIDE; side /= 2)
    {
      const int filters = FIRST_FILTER_COUNT << *block_count;

      ++*block_count;
      last_id = add_numbered_item (draft, "convolution", "conv", *block_count,
                                   json_pack ("{si si ss}", "filters", filters, "size", 3, "padding", "SAME"), last_id);
      last_id = add_numbered_item (draft, "activation", "relu", *block_count, json_pack ("{ss}", "function", "Relu"),
                                   last_id);
      last_id = add_numbered_item (draft, "max-pool", "pool", *block_count, json_pack ("{si}", "size", 2), last_id);
    }
  return last_id;
}

static void
add_classifier (TwDocument *draft, const TwDataset *dataset, int block_count, TwId last_id)
{
  const int units = MAX (64, MIN (2 * dataset->class_count, 256));

  last_id = add_item (draft, "dense", "classifier/dense1", json_pack ("{si}", "units", units), last_id);
  last_id = add_numbered_item (draft, "activation", "classifier/relu", block_count + 1,
                               json_pack ("{ss}", "function", "Relu"), last_id);
  last_id = add_item (draft, "dense", "classifier/dense2", json_pack ("{si}", "units", dataset->class_count), last_id);
  add_item (draft, "softmax", "output", NULL, last_id);
}

static TwDocument *
build_document (const TwDataset *dataset, TwId first_id, GError **error)
{
  const int64_t *const dims = dataset->shape.dims;
  const bool is_table = tw_dataset_is_table (dataset);
  const double scale = dataset->dtype == TW_UINT8 ? MIN ((double) MAX_SIDE / MAX (dims[0], dims[1]), 1) : 1;
  const json_int_t height = MAX (lround (scale * dims[0]), 1);
  const json_int_t width = MAX (lround (scale * dims[1]), 1);
  g_autoptr (TwDocument) draft = tw_document_new (dataset->title);
  g_auto (ChannelMoments) moments = compute_moments (dataset);
  int block_count = 0;

  draft->next_id = first_id;

  TwId last_id =
      add_item (draft, "input", "input",
                json_pack ("{sI sI sI}", "height", height, "width", width, "channels", (json_int_t) dims[2]), 0);
  if (is_table)
    last_id = add_item (draft, "flatten", "flatten", NULL, last_id);
  if (dataset->dtype == TW_UINT8)
    set_preprocessing (draft, &moments);
  else if ((last_id = add_standardization (draft, &moments, last_id, error)) == 0)
    return NULL;
  if (!is_table)
    last_id = add_item (draft, "flatten", "classifier/flatten", NULL,
                        add_convolution_blocks (draft, MIN (height, width), last_id, &block_count));
  add_classifier (draft, dataset, block_count, last_id);

  json_object_set_new (draft->settings, "training",
                       json_pack ("{ss sf si}", "optimizer", "adam", "rate", is_table ? 0.01 : 0.001, "batch", 32));
  tw_document_set_class_names (draft, dataset);
  tw_document_set_column_names (draft, dataset);
  if (dataset->source != NULL)
    tw_document_set_source (draft, dataset->source);
  return g_steal_pointer (&draft);
}

TwDocument *
tw_auto_network_new (const TwDataset *dataset, GError **error)
{
  return build_document (dataset, 1, error);
}

TwDocument *
tw_auto_network_replace (const TwDocument *document, const TwDataset *dataset, GError **error)
{
  return build_document (dataset, document->next_id, error);
}
