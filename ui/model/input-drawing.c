/* Drawing on the input. */
#include "ui/model/input-sample-private.h"

#include <math.h>
#include <string.h>

/* As fractions of the image side. An MNIST stroke is about 2.5 of 28 pixels wide. */
constexpr double PEN_RADIUS = 0.045;
constexpr double ERASER_RADIUS = 0.09;

typedef struct
{
  TwTensor *pixels;   /* uint8, height × width × channels */
  uint8_t background; /* the byte that is fed as black */
} DrawingBuffer;

static void
clear_buffer (DrawingBuffer *buffer)
{
  tw_tensor_unref (buffer->pixels);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (DrawingBuffer, clear_buffer)

static const char *
get_drawing_name (void)
{
  return _ ("Your drawing");
}

/* Initializes buffer with a writable uint8 image that preprocessing maps to the current feed. */
static bool
init_buffer (DrawingBuffer *buffer, const TwInputSample *self, GError **error)
{
  const TwTensor *const image = self->image;
  TwPreprocessing preprocessing;
  TwShape shape;

  if (!tw_preprocessing_from_json (self->preprocessing, &preprocessing, error)
      || !tw_preprocessing_find_shape (&self->shape, &image->shape, &shape, error))
    return false;
  buffer->background = preprocessing.invert == TW_INVERT_ALWAYS ? 255 : 0;
  if (preprocessing.invert == TW_INVERT_ALWAYS)
    preprocessing.invert = TW_INVERT_NEVER;

  if (image->dtype != TW_UINT8)
    buffer->pixels = tw_tensor_new_zeros (TW_UINT8, shape, error);
  else if (g_strcmp0 (self->image_name, get_drawing_name ()) == 0 && tw_shape_equal (&image->shape, &shape))
    buffer->pixels = tw_tensor_ref (image);
  else
    buffer->pixels = tw_preprocessing_resize (&preprocessing, image, &shape, NULL, error);
  return buffer->pixels != NULL && tw_tensor_make_writable (&buffer->pixels, error);
}

static bool
begin_drawing (TwInputSample *self, DrawingBuffer *buffer)
{
  g_autoptr (GError) error = NULL;

  if (self->feed != NULL && init_buffer (buffer, self, &error))
    return true;
  if (error != NULL)
    tw_notifier_report_error (self->notifier, error);
  return false;
}

static double
get_distance_to_segment (TwPoint point, TwPoint from, TwPoint to)
{
  const TwPoint direction = { to.x - from.x, to.y - from.y };
  const double projection = ((point.x - from.x) * direction.x + (point.y - from.y) * direction.y)
                            / MAX (direction.x * direction.x + direction.y * direction.y, 1e-9);

  return hypot (point.x - from.x - CLAMP (projection, 0, 1) * direction.x,
                point.y - from.y - CLAMP (projection, 0, 1) * direction.y);
}

/* Each pixel keeps the maximum of its old and new coverage, so that consecutive segments join without artifacts. */
static void
draw_segment (const DrawingBuffer *buffer, TwPoint from, TwPoint to, bool erases)
{
  const int64_t *const dims = buffer->pixels->shape.dims;
  const double radius = MAX ((erases ? ERASER_RADIUS : PEN_RADIUS) * (double) MIN (dims[0], dims[1]), 0.5);
  const bool lightens = erases == (buffer->background == 255);
  uint8_t *byte = buffer->pixels->data;

  from = (TwPoint) { from.x * (double) dims[1], from.y * (double) dims[0] };
  to = (TwPoint) { to.x * (double) dims[1], to.y * (double) dims[0] };
  for (int64_t row = 0; row < dims[0]; row++)
    for (int64_t column = 0; column < dims[1]; column++)
      {
        const double distance =
            get_distance_to_segment ((TwPoint) { (double) column + 0.5, (double) row + 0.5 }, from, to);
        const int coverage = (int) (255 * CLAMP (radius + 0.5 - distance, 0, 1));

        for (int64_t channel = 0; channel < dims[2]; channel++, byte++)
          *byte = lightens ? MAX (*byte, coverage) : MIN (*byte, 255 - coverage);
      }
}

void
tw_input_sample_set_drawing (TwInputSample *self, bool is_drawing)
{
  self->is_drawing = is_drawing;
  if (is_drawing && self->image_name == NULL)
    tw_input_sample_clear_drawing (self);
  g_object_notify (G_OBJECT (self), "drawing");
  tw_notifier_emit_change (self->notifier, TW_CHANGE_PROBES);
}

void
tw_input_sample_draw_segment (TwInputSample *self, TwPoint from, TwPoint to, bool erases)
{
  g_auto (DrawingBuffer) buffer = {};

  if (!begin_drawing (self, &buffer))
    return;
  draw_segment (&buffer, from, to, erases);
  tw_input_sample_show_image (self, buffer.pixels, get_drawing_name ());
}

void
tw_input_sample_clear_drawing (TwInputSample *self)
{
  g_auto (DrawingBuffer) buffer = {};

  if (!begin_drawing (self, &buffer))
    return;
  memset (buffer.pixels->data, buffer.background, buffer.pixels->size);
  tw_input_sample_show_image (self, buffer.pixels, get_drawing_name ());
}

void
tw_input_sample_stop_drawing (TwInputSample *self)
{
  self->is_drawing = false;
  g_object_notify (G_OBJECT (self), "drawing");
}
