/* Converts an image to a network's input. A document stores the preprocessing with the weights, which are valid only
 * for the preprocessing they were trained with. Any thread may call these functions. */
#pragma once

#include "engine/core/json.h"
#include "engine/datasets/resample.h"

typedef enum
{
  TW_RESIZE_STRETCH, /* the full image, ignoring its aspect ratio */
  TW_RESIZE_CROP,    /* the center: see crop_fraction */
  TW_RESIZE_DIGIT,   /* the foreground only, as in MNIST; a light-on-dark image of the input's size is unchanged */
} TwResizeMode;

typedef enum
{
  TW_CHANNELS_RGB,
  TW_CHANNELS_BGR,
} TwChannelOrder;

typedef enum
{
  TW_INVERT_NEVER,
  TW_INVERT_ALWAYS,
  TW_INVERT_AUTO, /* if the image is dark on light */
} TwInvert;

/* The source from which a preprocessing was determined. */
typedef enum
{
  TW_ORIGIN_EXPLICIT, /* set on the command line, in the UI or in the document */
  TW_ORIGIN_DEFAULT,  /* no evidence: the document has no setting */
  TW_ORIGIN_METADATA, /* the model file's metadata */
  TW_ORIGIN_CONFIG,   /* a configuration file beside the model */
  TW_ORIGIN_GRAPH,    /* the input's type, or rescaling inside the graph */
  TW_ORIGIN_PHOTOS,   /* the bundled photos are recognized under it */
  TW_ORIGIN_DATA,     /* it has the best accuracy on labeled samples */
} TwPreprocessingOrigin;

/* A pixel of 0 to 255 becomes (pixel × scale − mean) / stddev. mean and stddev are in the network's channel order,
 * and a grayscale input uses the first element of each. */
typedef struct
{
  TwResizeMode resize_mode;
  TwChannelOrder channels;
  TwInvert invert;
  double scale;
  double mean[3];
  double stddev[3];
  /* With TW_RESIZE_CROP, the image is resized to cover the input's size divided by this, and then center-cropped. An
   * image that already has the input's size is not changed. */
  double crop_fraction;
  TwInterpolation interpolation; /* bilinear or bicubic */
  TwPreprocessingOrigin origin;
} TwPreprocessing;

constexpr double TW_MIN_CROP_FRACTION = 0.1;

#define TW_PREPROCESSING_DEFAULT                                                                                       \
  ((TwPreprocessing) { TW_RESIZE_STRETCH, TW_CHANNELS_RGB, TW_INVERT_NEVER, 1.0 / 255, { 0, 0, 0 }, { 1, 1, 1 }, 1 })
#define TW_PREPROCESSING_DIGITS                                                                                        \
  ((TwPreprocessing) { TW_RESIZE_DIGIT, TW_CHANNELS_RGB, TW_INVERT_AUTO, 1.0 / 255, { 0, 0, 0 }, { 1, 1, 1 }, 1 })

/* The training preprocessing of common model families. */
typedef struct
{
  const char *name;  /* on the command line; NULL ends the table */
  const char *title; /* marked with N_() */
  TwPreprocessing preprocessing;
} TwPreset;

extern const TwPreset tw_presets[];

/* {"fit": "stretch|crop|digit", "channels": "rgb|bgr", "invert": "never|always|auto", "scale", "mean", "deviation",
 * "crop_fraction", "interpolation": "bilinear|bicubic", "origin"}. An explicit origin is omitted. */
json_t *tw_preprocessing_to_json (const TwPreprocessing *preprocessing);

/* Absent keys take their defaults. A NULL json gives TW_ORIGIN_DEFAULT. A scalar "mean" or "deviation"
 * applies to all three channels. */
[[nodiscard]] bool tw_preprocessing_from_json (const json_t *json, TwPreprocessing *preprocessing, GError **error);

/* The preset with the same channel order, scale, mean and deviation, or NULL. */
const TwPreset *tw_preprocessing_find_preset (const TwPreprocessing *preprocessing);

/* Describe preprocessing in a report. The text is one translated sentence, such as "Preprocessing: ImageNet, from the
 * model's metadata."; free it with g_free(). The object is that of tw_preprocessing_to_json() with "preset", a name or
 * null. */
[[nodiscard]] char *tw_preprocessing_describe (const TwPreprocessing *preprocessing);
[[nodiscard]] json_t *tw_preprocessing_describe_json (const TwPreprocessing *preprocessing);

/* Flags for the adjustments that were applied to an image. */
typedef enum
{
  TW_ADJUSTED_NONE = 0,
  TW_ADJUSTED_RESIZED = 1 << 0,
  TW_ADJUSTED_CROPPED = 1 << 1,
  TW_ADJUSTED_GRAYSCALE = 1 << 2, /* converted from color */
  TW_ADJUSTED_INVERTED = 1 << 3,
  TW_ADJUSTED_CENTERED = 1 << 4, /* the digit was denoised, scaled and centered */
} TwPreprocessingFlags;

/* Converts a uint8 image of H×W×C or 1×H×W×C, with 1 or 3 channels, to a float32 batch of one for an input of shape
 * N×H×W×C, N×H×W, or N×size where size is that of a square image, such as 784. The result has the input's rank. An
 * unknown dimension of input takes the image's size. adjustments may be NULL. A float32 sample of H×W×C is only
 * reshaped. */
[[nodiscard]] TwTensor *tw_preprocessing_apply (const TwPreprocessing *preprocessing, const TwTensor *image,
                                                const TwShape *input, TwPreprocessingFlags *adjustments,
                                                GError **error);

/* The two stages of tw_preprocessing_apply() before tw_preprocessing_fill_batch(): find the H×W×C that input
 * requires for an image of a given H×W×C, and convert the image to uint8 of that target_shape. */
[[nodiscard]] bool tw_preprocessing_find_shape (const TwShape *input, const TwShape *image, TwShape *target_shape,
                                                GError **error);
[[nodiscard]] TwTensor *tw_preprocessing_resize (const TwPreprocessing *preprocessing, const TwTensor *image,
                                                 const TwShape *target_shape, TwPreprocessingFlags *adjustments,
                                                 GError **error);

/* float32 samples are not pixels, and are fed unchanged. Finds the H×W×C in which input accepts one: the sample's
 * shape or, for a table row, any shape of the same size. */
[[nodiscard]] bool tw_preprocessing_find_float_shape (const TwShape *input, const TwShape *sample,
                                                      TwShape *target_shape, GError **error);

/* The shape in which input takes count samples of the H×W×C that one of those functions returned. */
TwShape tw_preprocessing_get_batch_shape (const TwShape *input, const TwShape *sample, int64_t count);

/* A translated sentence for each adjustment, or NULL if there are none. Free with g_free(). */
char *tw_preprocessing_flags_describe (TwPreprocessingFlags adjustments);

/* Fast path for samples of the input's size: applies only channel order, scale, mean and stddev. Writes count
 * samples of a uint8 tensor of N×H×W×C to batch: those at indices, or the first count if indices is NULL. */
void tw_preprocessing_fill_batch (const TwPreprocessing *preprocessing, const TwTensor *images, const int64_t *indices,
                                  int64_t count, float *batch);
