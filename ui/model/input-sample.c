/* Selecting and preprocessing the input image. */
#include "ui/model/input-sample-private.h"

#include "engine/core/memory.h"
#include "engine/datasets/catalog.h"
#include "engine/datasets/dataset-transforms.h"
#include "engine/io/image.h"
#include "engine/lowering/network.h"
#include "ui/render/painter.h"

G_DEFINE_FINAL_TYPE (TwInputSample, tw_input_sample, G_TYPE_OBJECT)

enum
{
  PROP_IMAGE_NAME = 1,
  PROP_INDEX,
  PROP_DRAWING,
  PROPERTY_COUNT,
};

static GParamSpec *properties[PROPERTY_COUNT];

const TwDataset *
tw_input_sample_get_dataset (const TwInputSample *self)
{
  return tw_dataset_loader_get_dataset (self->loader);
}

/* Selects the first sample. The loader then emits the change. */
static void
on_dataset_changed (TwInputSample *self)
{
  g_autoptr (TwTensor) first = tw_samples_get_image (&tw_input_sample_get_dataset (self)->test, 0);

  self->index = 0;
  tw_tensor_replace (&self->image, first);
  self->shows_photo = false;
  g_clear_pointer (&self->image_name, g_free);
}

/* name is NULL for a sample of the dataset. */
static void
set_image (TwInputSample *input, const TwTensor *image, const char *name)
{
  char *const name_copy = g_strdup (name);

  tw_tensor_replace (&input->image, image);
  g_free (input->image_name);
  input->image_name = name_copy;
  input->shows_photo = false;
}

static void
set_photo (TwInputSample *self, TwPhoto photo)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) image = tw_photo_read (photo, &error);

  if (image == NULL)
    {
      tw_notifier_report_error (self->notifier, error);
      return;
    }
  set_image (self, image, tw_photo_get_title (photo));
  self->shows_photo = true;
  self->photo = photo;
}

/* Switches between the bundled digits and photos when tw_input_defaults_to_photo() changes. An image that the user
 * opened is kept. Returns whether the image changed. */
static bool
update_default_image (TwInputSample *self)
{
  const bool offered_photos = self->offers_photos;

  self->offers_photos = g_strcmp0 (tw_dataset_loader_get_dataset (self->loader)->source, TW_SOURCE_DIGITS) == 0
                        && tw_input_defaults_to_photo (tw_editor_get_lowering (self->editor));
  if (self->offers_photos && !offered_photos && self->image_name == NULL)
    {
      set_photo (self, self->photo);
      return true;
    }
  if (self->offers_photos || !self->shows_photo)
    return false;

  g_autoptr (TwTensor) sample = tw_samples_get_image (&tw_dataset_loader_get_dataset (self->loader)->test, self->index);
  set_image (self, sample, NULL);
  return true;
}

char *
tw_input_sample_describe (const TwInputSample *self)
{
  const TwSamples *const samples = &tw_dataset_loader_get_dataset (self->loader)->test;

  if (self->image_name != NULL)
    return g_strdup (self->image_name);
  return g_strdup_printf (
      _ ("Sample %s of %s · label %s"), tw_format_count (self->index + 1).text, tw_format_count (samples->count).text,
      tw_dataset_loader_get_dataset (self->loader)->class_names[tw_samples_get_label (samples, self->index)]);
}

/* A dataset sample is preprocessed as in training. A shape mismatch is reported by the Data window, not here. */
static TwTensor *
preprocess_image (TwInputSample *self, const json_t *settings, GError **error)
{
  TwPreprocessing preprocessing;

  if (!tw_preprocessing_from_json (settings, &preprocessing, error))
    return NULL;
  if (self->image_name == NULL
      && !tw_dataset_is_compatible (tw_dataset_loader_get_dataset (self->loader), &self->shape))
    return NULL;
  if (self->image_name == NULL)
    preprocessing = tw_dataset_resolve_preprocessing (tw_dataset_loader_get_dataset (self->loader), &preprocessing);
  return tw_preprocessing_apply (&preprocessing, self->image, &self->shape, &self->adjustments, error);
}

/* An empty document uses the default shape of a new Input, so that adding one does not change the preview. */
static TwShape
get_input_shape (const TwEditor *editor)
{
  if (tw_editor_get_document (editor)->items->len == 0)
    return TW_SHAPE (TW_UNKNOWN, 28, 28, 1);
  return tw_editor_get_lowering (editor)->signature.input_shape;
}

static TwChange
handle_change (TwInputSample *self, TwChange change)
{
  if (!(change & (TW_CHANGE_DOCUMENT | TW_CHANGE_INPUT)))
    return 0;

  const TwShape shape = get_input_shape (self->editor);
  json_t *const settings = json_object_get (tw_editor_get_document (self->editor)->settings, "preprocessing");
  if (update_default_image (self))
    change |= TW_CHANGE_INPUT;
  if (!(change & TW_CHANGE_INPUT) && settings == self->preprocessing && tw_shape_equal (&shape, &self->shape))
    return 0;

  g_autoptr (GError) error = NULL;
  self->shape = shape;
  self->adjustments = TW_ADJUSTED_NONE;
  json_decref (self->preprocessing);
  self->preprocessing = json_incref (settings);
  g_clear_pointer (&self->feed, tw_tensor_unref);
  if (shape.rank != TW_UNKNOWN)
    self->feed = preprocess_image (self, settings, &error);
  if (error != NULL)
    tw_notifier_report_error (self->notifier, error);
  return TW_CHANGE_INPUT;
}

bool
tw_input_sample_is_image_fed (const TwInputSample *self)
{
  const TwLowering *const lowering = tw_editor_get_lowering (self->editor);
  const TwNode *const input = lowering->signature.input.node;

  return input != NULL && tw_lowering_get_owner (lowering, input)->item->feed == NULL;
}

void
tw_input_sample_show_image (TwInputSample *self, const TwTensor *image, const char *name)
{
  set_image (self, image, name);
  tw_notifier_emit_change (self->notifier, TW_CHANGE_INPUT);
}

void
tw_input_sample_show_sample (TwInputSample *self, int64_t index)
{
  const TwSamples *const samples = &tw_dataset_loader_get_dataset (self->loader)->test;

  self->index = (index % samples->count + samples->count) % samples->count;

  g_autoptr (TwTensor) image = tw_samples_get_image (samples, self->index);
  tw_input_sample_show_image (self, image, NULL);
}

void
tw_input_sample_step_sample (TwInputSample *self, int offset)
{
  if (!self->offers_photos || self->image_name == NULL)
    {
      tw_input_sample_show_sample (self, self->index + (self->image_name == NULL ? offset : 0));
      return;
    }
  set_photo (self, (TwPhoto) ((self->photo + TW_PHOTO_COUNT + (self->shows_photo ? offset : 0)) % TW_PHOTO_COUNT));
  tw_notifier_emit_change (self->notifier, TW_CHANGE_INPUT);
}

static void
read_image_in_thread (GTask *task, gpointer source, gpointer path, GCancellable *cancellable)
{
  GError *error = NULL;
  TwTensor *image = tw_image_read (path, &error);

  if (image != NULL)
    g_task_return_pointer (task, image, (GDestroyNotify) tw_tensor_unref);
  else
    g_task_return_error (task, error);
}

static void
on_image_read (GObject *source, GAsyncResult *result, gpointer data)
{
  TwInputSample *const self = TW_INPUT_SAMPLE (source);
  g_autoptr (GError) error = NULL;
  g_autoptr (TwTensor) image = g_task_propagate_pointer (G_TASK (result), &error);
  g_autofree char *name = g_filename_display_basename (g_task_get_task_data (G_TASK (result)));

  if (image != NULL)
    tw_input_sample_show_image (self, image, name);
  else
    tw_notifier_report_error (self->notifier, error);
}

void
tw_input_sample_open_image (TwInputSample *self, const char *path)
{
  g_autoptr (GTask) task = g_task_new (self, tw_notifier_get_cancellable (self->notifier), on_image_read, NULL);

  g_task_set_task_data (task, g_strdup (path), g_free);
  g_task_run_in_thread (task, read_image_in_thread);
}

int64_t
tw_input_sample_get_index (const TwInputSample *self)
{
  return self->index;
}

TwTensor *
tw_input_sample_get_image (const TwInputSample *self)
{
  return self->image;
}

const char *
tw_input_sample_get_image_name (const TwInputSample *self)
{
  return self->image_name;
}

bool
tw_input_sample_is_drawing (const TwInputSample *self)
{
  return self->is_drawing;
}

TwTensor *
tw_input_sample_get_feed (const TwInputSample *self)
{
  return self->feed;
}

TwPreprocessingFlags
tw_input_sample_get_adjustments (const TwInputSample *self)
{
  return self->adjustments;
}

bool
tw_input_sample_offers_photos (const TwInputSample *self)
{
  return self->offers_photos;
}

const TwShape *
tw_input_sample_get_shape (const TwInputSample *self)
{
  return &self->shape;
}

json_t *
tw_input_sample_get_preprocessing (const TwInputSample *self)
{
  return self->preprocessing;
}

static void
on_propagate (TwInputSample *self, TwChange *change)
{
  *change |= handle_change (self, *change);
  if (*change & TW_CHANGE_INPUT)
    {
      g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_IMAGE_NAME]);
      g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_INDEX]);
    }
}

static void
tw_input_sample_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const TwInputSample *const self = TW_INPUT_SAMPLE (object);

  switch (id)
    {
    case PROP_IMAGE_NAME:
      g_value_set_string (value, tw_input_sample_get_image_name (self));
      break;
    case PROP_INDEX:
      g_value_set_int64 (value, tw_input_sample_get_index (self));
      break;
    case PROP_DRAWING:
      g_value_set_boolean (value, tw_input_sample_is_drawing (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_input_sample_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  TwInputSample *const self = TW_INPUT_SAMPLE (object);

  switch (id)
    {
    case PROP_DRAWING:
      tw_input_sample_set_drawing (self, g_value_get_boolean (value));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
    }
}

static void
tw_input_sample_finalize (GObject *object)
{
  TwInputSample *const self = TW_INPUT_SAMPLE (object);

  tw_tensor_unref (self->image);
  tw_tensor_unref (self->feed);
  json_decref (self->preprocessing);
  g_free (self->image_name);
  g_object_unref (self->loader);
  g_object_unref (self->editor);
  g_object_unref (self->notifier);
  G_OBJECT_CLASS (tw_input_sample_parent_class)->finalize (object);
}

static void
tw_input_sample_class_init (TwInputSampleClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->get_property = tw_input_sample_get_property;
  object_class->set_property = tw_input_sample_set_property;
  object_class->finalize = tw_input_sample_finalize;

  properties[PROP_IMAGE_NAME] = g_param_spec_string ("image-name", NULL, NULL, NULL, TW_PARAM_READABLE);
  properties[PROP_INDEX] = g_param_spec_int64 ("index", NULL, NULL, 0, G_MAXINT64, 0, TW_PARAM_READABLE);
  properties[PROP_DRAWING] = g_param_spec_boolean ("drawing", NULL, NULL, FALSE, TW_PARAM_READWRITE);
  g_object_class_install_properties (object_class, PROPERTY_COUNT, properties);
}

static void
tw_input_sample_init (TwInputSample *self)
{
}

TwInputSample *
tw_input_sample_new (TwNotifier *notifier, TwEditor *editor, TwDatasetLoader *loader)
{
  TwInputSample *self = g_object_new (TW_TYPE_INPUT_SAMPLE, NULL);

  self->notifier = g_object_ref (notifier);
  self->editor = g_object_ref (editor);
  self->loader = g_object_ref (loader);
  on_dataset_changed (self);
  g_signal_connect_object (notifier, "propagate", G_CALLBACK (on_propagate), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (loader, "notify::dataset", G_CALLBACK (on_dataset_changed), self, G_CONNECT_SWAPPED);
  return self;
}
