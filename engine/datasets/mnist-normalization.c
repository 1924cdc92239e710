/* MNIST digits are white on black, scaled to fit a 20×20 box and centered by their center of mass in 28×28. A
 * photograph also has shadows, noise and much thinner strokes, which are corrected first. */
#include "engine/datasets/mnist-normalization.h"

#include "engine/datasets/image-ops.h"

#include <math.h>

#define BOX_FRACTION (20.0 / 28)             /* of the frame */
constexpr double STROKE_FRACTION = 0.1;      /* of the digit's longer side: about two pixels in twenty */
constexpr double BACKGROUND_FRACTION = 0.15; /* of the maximum intensity: anything fainter is background texture */
constexpr double MIN_COMPONENT_FRACTION =
    0.08;                        /* of the largest connected component's mass: a smaller component is noise */
constexpr int MIN_CONTRAST = 20; /* gray levels above the background */

/* A writable grayscale image. */
typedef struct
{
  int height, width;
  uint8_t *pixels;
} GrayImage;

typedef enum
{
  MORPHOLOGY_ERODE,
  MORPHOLOGY_DILATE,
} MorphologyOp;

/* Replaces each value of a row or column by the minimum (erosion) or maximum (dilation) within radius. */
static void
apply_morphology_1d (uint8_t *line, int length, int stride, int radius, MorphologyOp op)
{
  g_autofree uint8_t *original = g_malloc0 (length);

  for (int i = 0; i < length; i++)
    original[i] = line[i * stride];
  for (int i = 0; i < length; i++)
    {
      uint8_t value = original[i];

      for (int j = MAX (0, i - radius); j < MIN (length, i + radius + 1); j++)
        value = op == MORPHOLOGY_DILATE ? MAX (value, original[j]) : MIN (value, original[j]);
      line[i * stride] = value;
    }
}

static void
apply_morphology (GrayImage image, int radius, MorphologyOp op)
{
  for (int y = 0; y < image.height; y++)
    apply_morphology_1d (image.pixels + y * image.width, image.width, 1, radius, op);
  for (int x = 0; x < image.width; x++)
    apply_morphology_1d (image.pixels + x, image.height, image.width, radius, op);
}

/* Top-hat transform: erosion removes the strokes, and the following dilation leaves the background with its shadows. */
static void
subtract_background (GrayImage image)
{
  const int size = image.height * image.width;
  const int radius = MAX (image.height, image.width) / 6;
  g_autofree uint8_t *background = g_memdup2 (image.pixels, size);

  apply_morphology ((GrayImage) { image.height, image.width, background }, radius, MORPHOLOGY_ERODE);
  apply_morphology ((GrayImage) { image.height, image.width, background }, radius, MORPHOLOGY_DILATE);
  for (int i = 0; i < size; i++)
    image.pixels[i] -= background[i];
}

static int
find_max_intensity (const uint8_t *pixels, int64_t size)
{
  int max_intensity = 0;

  for (int64_t i = 0; i < size; i++)
    max_intensity = MAX (max_intensity, pixels[i]);
  return max_intensity;
}

static void
stretch_contrast (uint8_t *pixels, int64_t size, double black, double white)
{
  for (int64_t i = 0; i < size; i++)
    pixels[i] = (uint8_t) lround (255 * CLAMP ((pixels[i] - black) / (white - black), 0, 1));
}

/* Labels the 8-connected component of pixel seed with seed + 1. Returns the number of its pixels above 127, which is
 * zero for the edge of a shadow. */
static int
label_component (GrayImage image, int seed, int *component_labels)
{
  g_autoptr (GArray) queue = g_array_new (FALSE, FALSE, sizeof (int));
  int mass = 0;

  component_labels[seed] = seed + 1;
  g_array_append_val (queue, seed);
  for (unsigned int next = 0; next < queue->len; next++)
    {
      const int index = g_array_index (queue, int, next);

      mass += image.pixels[index] > 127;
      for (int y = MAX (index / image.width - 1, 0); y < MIN (index / image.width + 2, image.height); y++)
        for (int x = MAX (index % image.width - 1, 0); x < MIN (index % image.width + 2, image.width); x++)
          {
            const int neighbor = y * image.width + x;

            if (image.pixels[neighbor] > 0 && component_labels[neighbor] == 0)
              {
                component_labels[neighbor] = seed + 1;
                g_array_append_val (queue, neighbor);
              }
          }
    }
  return mass;
}

static void
remove_small_components (GrayImage image)
{
  const int size = image.height * image.width;
  g_autofree int *component_labels = g_new0 (int, size);
  g_autofree int *masses = g_new0 (int, size + 1); /* indexed by component label */
  int max_mass = 0;

  for (int i = 0; i < size; i++)
    if (image.pixels[i] > 0 && component_labels[i] == 0)
      {
        masses[i + 1] = label_component (image, i, component_labels);
        max_mass = MAX (max_mass, masses[i + 1]);
      }
  for (int i = 0; i < size; i++)
    if (masses[component_labels[i]] < MIN_COMPONENT_FRACTION * max_mass)
      image.pixels[i] = 0;
}

static TwImageRect
find_bounding_box (GrayImage image)
{
  int top = image.height;
  int left = image.width;
  int bottom = 0;
  int right = 0;

  for (int y = 0; y < image.height; y++)
    for (int x = 0; x < image.width; x++)
      if (image.pixels[y * image.width + x] > 0)
        {
          top = MIN (top, y);
          left = MIN (left, x);
          bottom = MAX (bottom, y + 1);
          right = MAX (right, x + 1);
        }
  return (TwImageRect) { top, left, bottom - top, right - left };
}

/* Estimates the stroke width as 2 × area / perimeter, because a long stroke's perimeter is twice its length. */
static void
thicken_strokes (GrayImage image)
{
  const TwImageRect box = find_bounding_box (image);
  double area = 0;
  double perimeter = 0;

  for (int y = 0; y < image.height; y++)
    for (int x = 0; x < image.width; x++)
      {
        const uint8_t *pixel = image.pixels + y * image.width + x;

        area += *pixel;
        perimeter += hypot (*pixel - (x > 0 ? pixel[-1] : 0), *pixel - (y > 0 ? pixel[-image.width] : 0));
      }

  const double missing_width = STROKE_FRACTION * MAX (box.height, box.width) - 2 * area / perimeter;
  apply_morphology (image, (int) MAX (missing_width / 2, 0), MORPHOLOGY_DILATE);
}

/* The offset along one axis that puts center_of_mass on the middle pixel, clamped to stay inside the frame. */
static int64_t
compute_centering_offset (double center_of_mass, int64_t length, int64_t frame_length)
{
  const int64_t middle = frame_length / 2;

  return CLAMP (middle - lround (center_of_mass), 0, frame_length - length);
}

static void
paste_centered (const TwTensor *digit, TwTensor *frame)
{
  const int64_t height = digit->shape.dims[0];
  const int64_t width = digit->shape.dims[1];
  const uint8_t *pixels = digit->data;
  double mass = 0;
  double y_moment = 0;
  double x_moment = 0;

  for (int64_t y = 0; y < height; y++)
    for (int64_t x = 0; x < width; x++)
      {
        mass += pixels[y * width + x];
        y_moment += y * pixels[y * width + x];
        x_moment += x * pixels[y * width + x];
      }

  const int64_t top = compute_centering_offset (y_moment / MAX (mass, 1), height, frame->shape.dims[0]);
  const int64_t left = compute_centering_offset (x_moment / MAX (mass, 1), width, frame->shape.dims[1]);
  for (int64_t y = 0; y < height; y++)
    tw_tensor_copy_elements (frame, (top + y) * frame->shape.dims[1] + left, digit, y * width, width);
}

TwTensor *
tw_digit_normalize (const TwTensor *image, int64_t height, int64_t width, GError **error)
{
  g_autoptr (TwTensor) working_copy = tw_tensor_new_from_data (TW_UINT8, image->shape, image->data, error);
  g_autoptr (TwTensor) frame =
      working_copy != NULL ? tw_tensor_new_zeros (TW_UINT8, TW_SHAPE (height, width, 1), error) : NULL;

  if (frame == NULL)
    return NULL;

  const GrayImage gray = { (int) working_copy->shape.dims[0], (int) working_copy->shape.dims[1], working_copy->data };
  subtract_background (gray);

  const int max_intensity = find_max_intensity (gray.pixels, working_copy->size);
  if (max_intensity < MIN_CONTRAST)
    return g_steal_pointer (&frame);
  stretch_contrast (gray.pixels, working_copy->size, MAX (BACKGROUND_FRACTION * max_intensity, MIN_CONTRAST / 2.0),
                    (1 - BACKGROUND_FRACTION) * max_intensity);
  remove_small_components (gray);
  thicken_strokes (gray);

  const TwImageRect box = find_bounding_box (gray);
  const double scale = BOX_FRACTION * MIN ((double) height / box.height, (double) width / box.width);
  g_autoptr (TwTensor) digit = tw_image_resize (working_copy, box, MAX (lround (scale * box.height), 1),
                                                MAX (lround (scale * box.width), 1), error);
  if (digit == NULL)
    return NULL;
  stretch_contrast (digit->data, digit->size, 0, MAX (find_max_intensity (digit->data, digit->size), 1));
  paste_centered (digit, frame);
  return g_steal_pointer (&frame);
}
