/* Selects and preprocesses the image to feed: a dataset sample, a bundled photo, or the user's own image or drawing.
 *
 * Properties: "image-name", "index", "drawing" (writable). */
#pragma once

#include "engine/datasets/photos.h"
#include "engine/datasets/preprocessing.h"
#include "ui/model/dataset-loader.h"
#include "ui/model/editor.h"
#include "ui/model/notifier.h"
#include "ui/render/geometry.h"

#define TW_TYPE_INPUT_SAMPLE (tw_input_sample_get_type ())
G_DECLARE_FINAL_TYPE (TwInputSample, tw_input_sample, TW, INPUT_SAMPLE, GObject)

[[nodiscard]] TwInputSample *tw_input_sample_new (TwNotifier *notifier, TwEditor *editor, TwDatasetLoader *loader);

/* The sample's index in the test set. */
int64_t tw_input_sample_get_index (const TwInputSample *self);
/* The image before preprocessing: height × width × channels. */
TwTensor *tw_input_sample_get_image (const TwInputSample *self);
/* NULL for a dataset sample. */
const char *tw_input_sample_get_image_name (const TwInputSample *self);
/* Whether the pointer draws on the image. */
bool tw_input_sample_is_drawing (const TwInputSample *self);
/* The preprocessed image. NULL if the model takes no image, or not this one. */
TwTensor *tw_input_sample_get_feed (const TwInputSample *self);
TwPreprocessingFlags tw_input_sample_get_adjustments (const TwInputSample *self);
/* Whether the bundled photos replace the bundled digits, which the model does not accept. */
bool tw_input_sample_offers_photos (const TwInputSample *self);
/* The input shape that the feed was made for. */
const TwShape *tw_input_sample_get_shape (const TwInputSample *self);
/* The settings that the feed was made with. */
json_t *tw_input_sample_get_preprocessing (const TwInputSample *self);

const TwDataset *tw_input_sample_get_dataset (const TwInputSample *self);

/* The image's name, or the sample's number and label. Free with g_free(). */
[[nodiscard]] char *tw_input_sample_describe (const TwInputSample *self);

/* Whether runs are fed the image, rather than a feed value set on the input item. */
bool tw_input_sample_is_image_fed (const TwInputSample *self);

/* Moves by offset, 1 or -1, through the samples or the bundled photos. From the user's own image, returns to the last
 * one shown. */
void tw_input_sample_step_sample (TwInputSample *self, int offset);

/* index wraps around. */
void tw_input_sample_show_sample (TwInputSample *self, int64_t index);
void tw_input_sample_show_image (TwInputSample *self, const TwTensor *image, const char *name);

/* Reads the file on a worker thread. On failure, reports the error and keeps the current image. */
void tw_input_sample_open_image (TwInputSample *self, const char *path);

/* Enabling it replaces a dataset sample by a blank image. The user's own image stays, to be drawn on. */
void tw_input_sample_set_drawing (TwInputSample *self, bool is_drawing);

/* Disables drawing without emitting a change. */
void tw_input_sample_stop_drawing (TwInputSample *self);

/* Draws one line segment of a stroke. Coordinates range from 0 to 1. */
void tw_input_sample_draw_segment (TwInputSample *self, TwPoint from, TwPoint to, bool erases);
void tw_input_sample_clear_drawing (TwInputSample *self);
