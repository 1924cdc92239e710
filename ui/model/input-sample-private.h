/* The instance structure of TwInputSample, for the files that implement it. */
#pragma once

#include "ui/model/input-sample.h"

struct _TwInputSample
{
  GObject parent;

  TwNotifier *notifier;
  TwEditor *editor;
  TwDatasetLoader *loader;

  int64_t index;
  TwTensor *image;
  char *image_name;
  bool is_drawing;
  TwTensor *feed;
  TwPreprocessingFlags adjustments;
  bool offers_photos;
  bool shows_photo;
  TwPhoto photo; /* the current or last shown photo */
  TwShape shape;
  json_t *preprocessing;
};
