/* Converts an image to a network's input. */
#include "engine/datasets/preprocessing.h"

#include "engine/core/string-utils.h"
#include "engine/datasets/image-ops.h"
#include "engine/datasets/mnist-normalization.h"

#include <math.h>

static const char *const resize_mode_names[] = { "stretch", "crop", "digit", NULL };
static const char *const channel_names[] = { "rgb", "bgr", NULL };
static const char *const invert_names[] = { "never", "always", "auto", NULL };
static const char *const interpolation_names[] = { "bilinear", "bicubic", NULL };
static const char *const origin_names[] = {
  "explicit", "default", "metadata", "config", "graph", "photos", "data", NULL
};
static_assert (G_N_ELEMENTS (origin_names) == TW_ORIGIN_DATA + 2);

/* ImageNet models are evaluated on the central 224 of 256 pixels. */
constexpr double IMAGENET_CROP_FRACTION = 0.875;

#define PER_CHANNEL(value) { (value), (value), (value) }

const TwPreset tw_presets[] = {
  { "0to1", N_ ("0 to 1"), { .scale = 1.0 / 255, .stddev = PER_CHANNEL (1), .crop_fraction = 1 } },
  { "-1to1",
    N_ ("−1 to 1"),
    { .scale = 1.0 / 255, .mean = PER_CHANNEL (0.5), .stddev = PER_CHANNEL (0.5), .crop_fraction = 1 } },
  { "0to255", N_ ("0 to 255"), { .scale = 1, .stddev = PER_CHANNEL (1), .crop_fraction = 1 } },
  { "imagenet",
    N_ ("ImageNet"),
    { TW_RESIZE_CROP, .scale = 1.0 / 255, .mean = { 0.485, 0.456, 0.406 }, .stddev = { 0.229, 0.224, 0.225 },
      .crop_fraction = IMAGENET_CROP_FRACTION } },
  { "caffe",
    N_ ("ImageNet as in Caffe (BGR)"),
    { TW_RESIZE_CROP, TW_CHANNELS_BGR, .scale = 1, .mean = { 103.939, 116.779, 123.68 }, .stddev = PER_CHANNEL (1),
      .crop_fraction = IMAGENET_CROP_FRACTION } },
  { "mnist",
    N_ ("MNIST"),
    { TW_RESIZE_DIGIT, .invert = TW_INVERT_AUTO, .scale = 1.0 / 255, .mean = PER_CHANNEL (0.1307),
      .stddev = PER_CHANNEL (0.3081), .crop_fraction = 1 } },
  {},
};

json_t *
tw_preprocessing_to_json (const TwPreprocessing *preprocessing)
{
  const double *mean = preprocessing->mean;
  const double *stddev = preprocessing->stddev;

  return json_pack ("{s:s, s:s, s:s, s:f, s:[fff], s:[fff], s:f, s:s, s:s*}", "fit",
                    resize_mode_names[preprocessing->resize_mode], "channels", channel_names[preprocessing->channels],
                    "invert", invert_names[preprocessing->invert], "scale", preprocessing->scale, "mean", mean[0],
                    mean[1], mean[2], "deviation", stddev[0], stddev[1], stddev[2], "crop_fraction",
                    preprocessing->crop_fraction, "interpolation", interpolation_names[preprocessing->interpolation],
                    "origin", preprocessing->origin != TW_ORIGIN_EXPLICIT ? origin_names[preprocessing->origin] : NULL);
}

static bool
is_close (double a, double b)
{
  return fabs (a - b) <= 1e-4 * MAX (fabs (a), fabs (b));
}

const TwPreset *
tw_preprocessing_find_preset (const TwPreprocessing *preprocessing)
{
  for (const TwPreset *preset = tw_presets; preset->name != NULL; preset++)
    {
      const TwPreprocessing *const candidate = &preset->preprocessing;
      bool matches =
          candidate->channels == preprocessing->channels && is_close (candidate->scale, preprocessing->scale);

      for (int channel = 0; channel < 3; channel++)
        matches = matches && is_close (candidate->mean[channel], preprocessing->mean[channel])
                  && is_close (candidate->stddev[channel], preprocessing->stddev[channel]);
      if (matches)
        return preset;
    }
  return NULL;
}

char *
tw_preprocessing_describe (const TwPreprocessing *preprocessing)
{
  static const char *const sentences[] = {
    [TW_ORIGIN_EXPLICIT] = N_ ("Preprocessing: %s."),
    [TW_ORIGIN_DEFAULT] = N_ ("Preprocessing: %s, the default, because the model does not specify any."),
    [TW_ORIGIN_METADATA] = N_ ("Preprocessing: %s, from the model’s metadata."),
    [TW_ORIGIN_CONFIG] = N_ ("Preprocessing: %s, from the configuration file beside the model."),
    [TW_ORIGIN_GRAPH] = N_ ("Preprocessing: %s, because the graph rescales its input."),
    [TW_ORIGIN_PHOTOS] = N_ ("Preprocessing: %s, under which the model recognizes the bundled photos."),
    [TW_ORIGIN_DATA] = N_ ("Preprocessing: %s, which is the most accurate on labeled samples."),
  };
  const TwPreset *const preset = tw_preprocessing_find_preset (preprocessing);
  const double *const mean = preprocessing->mean;
  const double *const stddev = preprocessing->stddev;
  g_autofree char *formula = g_strdup_printf ("(x / %.4g − [%.4g %.4g %.4g]) / [%.4g %.4g %.4g]%s",
                                              1 / preprocessing->scale, mean[0], mean[1], mean[2], stddev[0], stddev[1],
                                              stddev[2], preprocessing->channels == TW_CHANNELS_BGR ? " BGR" : "");
  g_auto (GStrv) parts = g_strsplit (_ (sentences[preprocessing->origin]), "%s", 2);

  return g_strjoinv (preset != NULL ? _ (preset->title) : formula, parts);
}

json_t *
tw_preprocessing_describe_json (const TwPreprocessing *preprocessing)
{
  const TwPreset *const preset = tw_preprocessing_find_preset (preprocessing);
  json_t *description = json_pack ("{s:s?, s:s}", "preset", preset != NULL ? preset->name : NULL, "origin",
                                   origin_names[preprocessing->origin]);

  json_object_update_new (description, tw_preprocessing_to_json (preprocessing));
  return description;
}

/* The first name is the default. */
static bool
read_choice (const json_t *object, const char *key, const char *const *names, int *choice, GError **error)
{
  const json_t *json = json_object_get (object, key);

  for (*choice = 0; names[*choice] != NULL; ++*choice)
    if (json == NULL || (json_is_string (json) && g_ascii_strcasecmp (json_string_value (json), names[*choice]) == 0))
      return true;

  g_autofree char *list = tw_join_names (names);
  return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The preprocessing's “%s” must be one of these: %s."), key,
                  list);
}

static bool
read_per_channel (const json_t *object, const char *key, double values[3], GError **error)
{
  const json_t *json = json_object_get (object, key);
  const size_t count = json_array_size (json);

  for (size_t channel = 0; json != NULL && channel < 3; channel++)
    {
      const json_t *number = count == 1 || count == 3 ? json_array_get (json, channel % count) : json;

      if (!json_is_number (number))
        return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                        _ ("The preprocessing's “%s” must be a number, or a list of three."), key);
      values[channel] = json_number_value (number);
    }
  return true;
}

bool
tw_preprocessing_from_json (const json_t *json, TwPreprocessing *preprocessing, GError **error)
{
  TwPreprocessing parsed = TW_PREPROCESSING_DEFAULT;
  const json_t *scale = json_object_get (json, "scale");
  const json_t *crop_fraction = json_object_get (json, "crop_fraction");
  int resize_mode = 0;
  int channels = 0;
  int invert = 0;
  int interpolation = 0;
  int origin = 0;

  if (json != NULL && !json_is_object (json))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The preprocessing must be a JSON object."));
  if (!read_choice (json, "fit", resize_mode_names, &resize_mode, error)
      || !read_choice (json, "channels", channel_names, &channels, error)
      || !read_choice (json, "invert", invert_names, &invert, error)
      || !read_choice (json, "interpolation", interpolation_names, &interpolation, error)
      || !read_choice (json, "origin", origin_names, &origin, error)
      || !read_per_channel (json, "mean", parsed.mean, error)
      || !read_per_channel (json, "deviation", parsed.stddev, error))
    return false;

  parsed.resize_mode = (TwResizeMode) resize_mode;
  parsed.channels = (TwChannelOrder) channels;
  parsed.invert = (TwInvert) invert;
  parsed.interpolation = (TwInterpolation) interpolation;
  parsed.origin = json != NULL ? (TwPreprocessingOrigin) origin : TW_ORIGIN_DEFAULT;
  if (crop_fraction != NULL)
    parsed.crop_fraction = json_number_value (crop_fraction);
  if (parsed.crop_fraction < TW_MIN_CROP_FRACTION || parsed.crop_fraction > 1)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("The preprocessing's “crop_fraction” must be a number from 0.1 to 1."));
  if (scale != NULL)
    parsed.scale = json_number_value (scale);
  if (parsed.scale == 0 || parsed.stddev[0] == 0 || parsed.stddev[1] == 0 || parsed.stddev[2] == 0)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("The preprocessing's “scale” and “deviation” must be numbers other than zero."));
  *preprocessing = parsed;
  return true;
}

void
tw_preprocessing_fill_batch (const TwPreprocessing *preprocessing, const TwTensor *images, const int64_t *indices,
                             int64_t count, float *batch)
{
  const int64_t channels = images->shape.dims[3];
  const int64_t size = images->shape.dims[1] * images->shape.dims[2] * channels;

  for (int64_t channel = 0; channel < channels; channel++)
    {
      const int64_t source = channels == 3 && preprocessing->channels == TW_CHANNELS_BGR ? 2 - channel : channel;
      const int64_t statistics_index = channels == 3 ? channel : 0;
      float values[256];

      for (int level = 0; level < 256; level++)
        values[level] = (float) ((level * preprocessing->scale - preprocessing->mean[statistics_index])
                                 / preprocessing->stddev[statistics_index]);
      for (int64_t sample = 0; sample < count; sample++)
        {
          const uint8_t *pixels = (const uint8_t *) images->data + (indices != NULL ? indices[sample] : sample) * size;

#pragma GCC unroll 8
          for (int64_t i = 0; i < size; i += channels)
            batch[sample * size + i + channel] = values[pixels[i + source]];
        }
    }
}

bool
tw_preprocessing_find_shape (const TwShape *input, const TwShape *image, TwShape *target_shape, GError **error)
{
  *target_shape = input->rank == TW_UNKNOWN ? *image : TW_SHAPE (0, 0, 0);
  if (input->rank == 3 || input->rank == 4)
    *target_shape = TW_SHAPE (input->dims[1], input->dims[2], input->rank == 4 ? input->dims[3] : 1);
  for (int64_t channels = 1; input->rank == 2 && input->dims[1] > 0 && channels <= 3; channels += 2)
    {
      const int64_t area = input->dims[1] / channels;
      const int64_t side = (int64_t) sqrt ((double) area);

      if (side * side * channels == input->dims[1])
        *target_shape = TW_SHAPE (side, side, channels);
    }
  for (int axis = 0; axis < 3; axis++)
    if (target_shape->dims[axis] == TW_UNKNOWN)
      target_shape->dims[axis] = image->dims[axis];
  if (tw_shape_size (target_shape) > 0 && (target_shape->dims[2] == 1 || target_shape->dims[2] == 3))
    return true;
  return tw_fail (
      error, TW_ERROR_INVALID_ARGUMENT,
      _ ("An input of shape %s cannot take an image. It needs a batch, a height, a width, and 1 or 3 channels."),
      tw_shape_format (input).text);
}

/* The intermediate image and the adjustments applied so far. */
typedef struct
{
  TwTensor *pixels;
  TwPreprocessingFlags adjustments;
} PreprocessState;

/* Takes ownership of pixels, the result of a stage. Returns false if it is NULL, which means that the stage failed. */
static bool
replace_pixels (PreprocessState *state, TwTensor *pixels, TwPreprocessingFlags adjustments)
{
  tw_tensor_unref (state->pixels);
  state->pixels = pixels;
  state->adjustments |= adjustments;
  return pixels != NULL;
}

/* As torchvision's Resize and CenterCrop: sizes are truncated, and the offset is rounded half to even. */
static bool
resize_and_crop (PreprocessState *state, const TwPreprocessing *preprocessing, int64_t height, int64_t width,
                 GError **error)
{
  const TwImageRect bounds = tw_image_get_bounds (state->pixels);
  int64_t resized_height = (int64_t) ((double) height / preprocessing->crop_fraction);
  int64_t resized_width = (int64_t) ((double) width / preprocessing->crop_fraction);

  g_assert (bounds.height > 0 && bounds.width > 0);
  if (bounds.width * resized_height >= bounds.height * resized_width)
    resized_width = bounds.width * resized_height / bounds.height;
  else
    resized_height = bounds.height * resized_width / bounds.width;

  const TwImageRect crop = { llrint ((double) (resized_height - height) / 2),
                             llrint ((double) (resized_width - width) / 2), height, width };
  const bool is_cropped = resized_height != height || resized_width != width;
  const bool is_resized = resized_height != bounds.height || resized_width != bounds.width;
  return replace_pixels (state,
                         tw_image_resample (state->pixels, bounds, resized_height, resized_width, crop,
                                            preprocessing->interpolation, error),
                         (is_cropped ? TW_ADJUSTED_CROPPED : 0) | (is_resized ? TW_ADJUSTED_RESIZED : 0));
}

static bool
resize_pixels (PreprocessState *state, const TwPreprocessing *preprocessing, int64_t height, int64_t width,
               GError **error)
{
  const TwImageRect bounds = tw_image_get_bounds (state->pixels);

  if (bounds.height == height && bounds.width == width)
    return true;
  if (preprocessing->resize_mode == TW_RESIZE_CROP)
    return resize_and_crop (state, preprocessing, height, width, error);
  if (preprocessing->resize_mode == TW_RESIZE_STRETCH)
    return replace_pixels (state,
                           tw_image_resample (state->pixels, bounds, height, width,
                                              (TwImageRect) { 0, 0, height, width }, preprocessing->interpolation,
                                              error),
                           TW_ADJUSTED_RESIZED);

  const double scale = MIN ((double) TW_DIGIT_WORKING_SIZE / MAX (bounds.height, bounds.width), 1);
  return replace_pixels (state,
                         tw_image_resize (state->pixels, bounds, MAX (lround (scale * bounds.height), 1),
                                          MAX (lround (scale * bounds.width), 1), error),
                         TW_ADJUSTED_RESIZED);
}

static bool
set_channels (PreprocessState *state, int64_t channels, GError **error)
{
  const bool loses_color = channels == 1 && tw_image_has_color (state->pixels);

  return replace_pixels (state, tw_image_set_channels (state->pixels, channels, error),
                         loses_color ? TW_ADJUSTED_GRAYSCALE : TW_ADJUSTED_NONE);
}

static bool
convert_pixels (PreprocessState *state, const TwPreprocessing *preprocessing, const TwShape *target_shape,
                GError **error)
{
  const bool is_digit = preprocessing->resize_mode == TW_RESIZE_DIGIT;

  if (!resize_pixels (state, preprocessing, target_shape->dims[0], target_shape->dims[1], error)
      || !set_channels (state, is_digit ? 1 : target_shape->dims[2], error))
    return false;

  const bool should_invert = preprocessing->invert == TW_INVERT_ALWAYS
                             || (preprocessing->invert == TW_INVERT_AUTO && tw_image_is_dark_on_light (state->pixels));
  if (should_invert && !replace_pixels (state, tw_image_invert (state->pixels, error), TW_ADJUSTED_INVERTED))
    return false;
  if (is_digit && (state->adjustments & (TW_ADJUSTED_RESIZED | TW_ADJUSTED_INVERTED)) != 0
      && !replace_pixels (state,
                          tw_digit_normalize (state->pixels, target_shape->dims[0], target_shape->dims[1], error),
                          TW_ADJUSTED_CENTERED))
    return false;
  return set_channels (state, target_shape->dims[2], error);
}

TwTensor *
tw_preprocessing_resize (const TwPreprocessing *preprocessing, const TwTensor *image, const TwShape *target_shape,
                         TwPreprocessingFlags *adjustments, GError **error)
{
  PreprocessState state = { tw_tensor_ref (image), TW_ADJUSTED_NONE };

  if (convert_pixels (&state, preprocessing, target_shape, error) && adjustments != NULL)
    *adjustments = state.adjustments;
  return state.pixels;
}

TwShape
tw_preprocessing_get_batch_shape (const TwShape *input, const TwShape *sample, int64_t count)
{
  if (input->rank == 2)
    return TW_SHAPE (count, tw_shape_size (sample));
  if (input->rank == 3 && sample->dims[2] == 1)
    return TW_SHAPE (count, sample->dims[0], sample->dims[1]);
  return TW_SHAPE (count, sample->dims[0], sample->dims[1], sample->dims[2]);
}

/* The H×W×C shape to which a row of size values is reshaped for input. One unknown axis takes the remaining factor. */
static TwShape
infer_unflattened_shape (const TwShape *input, int64_t size)
{
  TwShape unflattened = TW_SHAPE (input->dims[1], input->dims[2], input->rank == 4 ? input->dims[3] : 1);
  const double known_size = tw_shape_estimate_size (&unflattened);

  for (int axis = 0; axis < 3 && input->rank == 3 && known_size > 0; axis++)
    if (unflattened.dims[axis] == TW_UNKNOWN)
      {
        unflattened.dims[axis] = (int64_t) ((double) size / known_size);
        break;
      }
  return unflattened;
}

bool
tw_preprocessing_find_float_shape (const TwShape *input, const TwShape *sample, TwShape *target_shape, GError **error)
{
  const bool can_unflatten = (input->rank == 3 || input->rank == 4) && sample->dims[0] == 1;
  const TwShape unflattened = can_unflatten ? infer_unflattened_shape (input, tw_shape_size (sample)) : *sample;

  *target_shape = tw_shape_size (&unflattened) == tw_shape_size (sample) ? unflattened : *sample;

  const TwShape batch = tw_preprocessing_get_batch_shape (input, target_shape, TW_UNKNOWN);
  return tw_shape_merge (input, &batch, NULL)
         || tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                     _ ("The input expects samples of %s, but these are %s. They are not pixels, so they cannot be "
                        "resized. Change the input to match them, or use the network “auto”."),
                     tw_shape_format_label (input, 1).text, tw_shape_format_label (sample, 0).text);
}

static TwTensor *
reshape_float_sample (const TwTensor *sample, const TwShape *input, TwPreprocessingFlags *adjustments, GError **error)
{
  TwShape target_shape;

  if (adjustments != NULL)
    *adjustments = TW_ADJUSTED_NONE;
  if (!tw_preprocessing_find_float_shape (input, &sample->shape, &target_shape, error))
    return NULL;
  return tw_tensor_new_view (sample, 0, tw_preprocessing_get_batch_shape (input, &target_shape, 1));
}

static bool
is_image (const TwTensor *tensor)
{
  const TwShape *shape = &tensor->shape;

  return tensor->dtype == TW_UINT8 && tensor->size > 0
         && (shape->rank == 3 || (shape->rank == 4 && shape->dims[0] == 1))
         && (tw_shape_dim (shape, -1) == 1 || tw_shape_dim (shape, -1) == 3);
}

TwTensor *
tw_preprocessing_apply (const TwPreprocessing *preprocessing, const TwTensor *image, const TwShape *input,
                        TwPreprocessingFlags *adjustments, GError **error)
{
  if (image->dtype == TW_FLOAT32 && image->shape.rank == 3)
    return reshape_float_sample (image, input, adjustments, error);
  if (!is_image (image))
    {
      tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
               _ ("A tensor of type %s and shape %s is not a grayscale or color image."), tw_dtype_name (image->dtype),
               tw_shape_format (&image->shape).text);
      return NULL;
    }

  const int64_t *dims = image->shape.dims + image->shape.rank - 3;
  const TwShape image_shape = TW_SHAPE (dims[0], dims[1], dims[2]);
  TwShape target_shape;
  if (!tw_preprocessing_find_shape (input, &image_shape, &target_shape, error))
    return NULL;

  g_autoptr (TwTensor) image_view = tw_tensor_new_view (image, 0, image_shape);
  g_autoptr (TwTensor) pixels = tw_preprocessing_resize (preprocessing, image_view, &target_shape, adjustments, error);
  if (pixels == NULL)
    return NULL;

  const TwShape batch_shape = TW_SHAPE (1, target_shape.dims[0], target_shape.dims[1], target_shape.dims[2]);
  g_autoptr (TwTensor) samples = tw_tensor_new_view (pixels, 0, batch_shape);
  TwTensor *batch = tw_tensor_new (TW_FLOAT32, tw_preprocessing_get_batch_shape (input, &target_shape, 1), error);
  if (batch != NULL)
    tw_preprocessing_fill_batch (preprocessing, samples, NULL, 1, batch->data);
  return batch;
}

char *
tw_preprocessing_flags_describe (TwPreprocessingFlags adjustments)
{
  static const struct
  {
    TwPreprocessingFlags adjustment;
    const char *sentence;
  } sentences[] = {
    { TW_ADJUSTED_CROPPED, N_ ("The image was cropped to the input's aspect ratio.") },
    { TW_ADJUSTED_RESIZED, N_ ("The image was resized to fit the input.") },
    { TW_ADJUSTED_GRAYSCALE, N_ ("The image was converted to grayscale.") },
    { TW_ADJUSTED_INVERTED, N_ ("The image was inverted (light and dark swapped).") },
    { TW_ADJUSTED_CENTERED, N_ ("The digit was scaled and centered like those in the training set.") },
  };
  GString *text = g_string_new (NULL);

  if ((adjustments & TW_ADJUSTED_CENTERED) != 0)
    adjustments &= ~TW_ADJUSTED_RESIZED; /* the TW_ADJUSTED_CENTERED sentence already mentions scaling */
  for (size_t i = 0; i < G_N_ELEMENTS (sentences); i++)
    if ((adjustments & sentences[i].adjustment) != 0)
      g_string_append_printf (text, "%s%s", text->len > 0 ? " " : "", _ (sentences[i].sentence));
  return g_string_free (text, text->len == 0);
}
