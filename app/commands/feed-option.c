/* Parses --feed options into tensors. */
#include "app/commands/feed-option.h"

#include "app/commands/command.h"
#include "engine/core/tensor-elements.h"
#include "engine/core/tensor-literal.h"
#include "engine/datasets/dataset.h"
#include "engine/datasets/photos.h"
#include "engine/datasets/preprocessing.h"
#include "engine/io/file.h"
#include "engine/io/image.h"
#include "engine/io/npy.h"
#include "engine/lowering/imported-tensor.h"

#include <complex.h>
#include <gdk-pixbuf/gdk-pixbuf.h>
#include <string.h>

bool
tw_feed_check_syntax (const char *text, GError **error)
{
  const char *const equals = strchr (text, '=');

  return (equals != NULL && equals != text && equals[1] != '\0')
         || tw_fail_usage (error, _ ("--feed expects NAME=VALUE, such as x=[1,2] or input=@seven.png, not “%s”."),
                           text);
}

bool
tw_feeds_include_image (const char *const *texts)
{
  for (; texts != NULL && *texts != NULL; texts++)
    {
      const char *const equals = strchr (*texts, '=');

      if (equals != NULL && equals[1] == '@' && g_file_test (equals + 2, G_FILE_TEST_IS_REGULAR)
          && gdk_pixbuf_get_file_info (equals + 2, NULL, NULL) != NULL)
        return true;
    }
  return false;
}

static TwTensor *
read_image (const TwLowering *lowering, const char *path, TwOutput input, GError **error)
{
  const TwSignature *const signature = &lowering->signature;
  const TwShape *const input_shape =
      tw_output_equal (input, signature->input) ? &signature->input_shape : &tw_output_get_info (input)->shape;
  TwPreprocessing preprocessing;
  TwPreprocessingFlags adjustments = TW_ADJUSTED_NONE;

  if (!tw_preprocessing_from_json (json_object_get (lowering->document->settings, "preprocessing"), &preprocessing,
                                   error))
    return NULL;

  g_autoptr (TwTensor) image = tw_image_read (path, error);
  if (image == NULL)
    return NULL;

  TwTensor *batch = tw_preprocessing_apply (&preprocessing, image, input_shape, &adjustments, error);
  g_autofree char *description = batch != NULL ? tw_preprocessing_flags_describe (adjustments) : NULL;
  if (description != NULL)
    tw_print_notice ("%s", description);
  return batch;
}

/* A float may lose precision. Any other change of the value is rejected. */
static bool
is_value_preserved (const TwTensor *from, const TwTensor *to, int64_t index)
{
  const TwTypeSet exact_types = TW_INTEGERS | TW_BOOLS;
  const TwComplex original_value = tw_tensor_get_complex (from, index);

  if (!tw_dtype_in (from->dtype, exact_types) && !tw_dtype_in (to->dtype, exact_types))
    return tw_dtype_in (to->dtype, TW_COMPLEXES) || cimag (original_value) == 0;
  return original_value == tw_tensor_get_complex (to, index)
         && tw_tensor_get_integer (from, index) == tw_tensor_get_integer (to, index);
}

static TwTensor *
cast_losslessly (const TwTensor *array, TwDType dtype, GError **error)
{
  if (array->dtype == dtype || !tw_dtype_in (array->dtype, TW_NUMBERS | TW_BOOLS)
      || !tw_dtype_in (dtype, TW_NUMBERS | TW_BOOLS))
    return tw_tensor_ref (array); /* the session rejects a wrong dtype with an error that names it */

  g_autoptr (TwTensor) converted = tw_tensor_cast (array, dtype, error);
  for (int64_t i = 0; converted != NULL && i < array->size; i++)
    if (!is_value_preserved (array, converted, i))
      {
        g_autofree char *element = tw_tensor_element_to_string (array, i);

        tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("The file contains %s, which %s cannot represent exactly."),
                 element, tw_dtype_name (dtype));
        return NULL;
      }
  return g_steal_pointer (&converted);
}

/* Takes ownership of value, which may be NULL. The user specifies it in the axis order of the model file. */
static TwTensor *
to_internal_layout (const TwImportedTensor *target, TwTensor *value, GError **error)
{
  g_autoptr (TwTensor) owned_value = value;

  return target != NULL && owned_value != NULL ? tw_imported_tensor_convert_feed (target, owned_value, error)
                                               : g_steal_pointer (&owned_value);
}

static TwTensor *
read_file (const TwLowering *lowering, const char *path, const TwImportedTensor *target, TwOutput output,
           GError **error)
{
  g_autoptr (GBytes) bytes = tw_file_read (path, error);

  if (bytes == NULL)
    return NULL;

  g_autoptr (TwTensor) value = tw_file_identify (bytes) == TW_FILE_TYPE_NPY
                                   ? to_internal_layout (target, tw_npy_parse (bytes, path, error), error)
                                   : read_image (lowering, path, output, error);
  return value != NULL ? cast_losslessly (value, tw_output_get_info (output)->dtype, error) : NULL;
}

static bool
append_feed (GArray *feeds, TwFeed feed, const char *name, GError **error)
{
  if (feed.value == NULL)
    {
      /* Translators: the reason follows. */
      g_prefix_error (error, _ ("%s cannot be fed: "), name);
      tw_error_set_node (error, feed.output.node->name);
      return false;
    }
  g_array_append_val (feeds, feed);
  return true;
}

static bool
add_command_line_feed (GArray *feeds, const TwLowering *lowering, const char *text, GError **error)
{
  const char *const value = strchr (text, '=') + 1;
  g_autofree char *name = g_strndup (text, value - 1 - text);
  const TwImportedTensor *const target = tw_lowering_find_imported_tensor (lowering, name);
  TwFeed feed = { TW_NO_OUTPUT, NULL };

  if (!tw_lowering_find_output (lowering, name, &feed.output, error))
    return false;
  if (feed.output.index == TW_EFFECT)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has no value, so it cannot be fed."), name);
  feed.value =
      value[0] == '@'
          ? read_file (lowering, value + 1, target, feed.output, error)
          : to_internal_layout (target, tw_tensor_parse (value, tw_output_get_info (feed.output)->dtype, error), error);
  return append_feed (feeds, feed, name, error);
}

static bool
add_stored_feed (GArray *feeds, const TwLoweredItem *lowered, GError **error)
{
  if (lowered->item->feed == NULL || lowered->result.node == NULL || lowered->result.index == TW_EFFECT)
    return true;
  for (guint i = 0; i < feeds->len; i++)
    if (tw_output_equal (g_array_index (feeds, TwFeed, i).output, lowered->result))
      return true;

  const TwFeed feed = { lowered->result,
                        tw_tensor_from_json (lowered->item->feed, tw_output_get_info (lowered->result)->dtype, error) };
  return append_feed (feeds, feed, lowered->item->name, error);
}

static void
clear_feed (gpointer feed)
{
  tw_tensor_unref ((TwTensor *) ((TwFeed *) feed)->value);
}

GArray *
tw_feeds_parse (const TwLowering *lowering, const char *const *texts, GError **error)
{
  g_autoptr (GArray) feeds = g_array_new (FALSE, FALSE, sizeof (TwFeed));

  g_array_set_clear_func (feeds, clear_feed);
  for (; texts != NULL && *texts != NULL; texts++)
    if (!tw_feed_check_syntax (*texts, error) || !add_command_line_feed (feeds, lowering, *texts, error))
      return NULL;
  for (guint i = 0; i < lowering->items->len; i++)
    if (!add_stored_feed (feeds, tw_lowering_get_nth_item (lowering, i), error))
      return NULL;
  return g_steal_pointer (&feeds);
}

static TwTensor *
read_default_image (const TwLowering *lowering, GError **error)
{
  if (tw_input_defaults_to_photo (lowering))
    return tw_photo_read (TW_PHOTO_CAT, error);

  g_autoptr (TwDataset) digits = tw_dataset_new_digits (error);
  return digits != NULL ? tw_samples_get_image (&digits->test, 0) : NULL;
}

TwTensor *
tw_feed_load_image (const TwLowering *lowering, const char *path, GError **error)
{
  const TwShape *const input_shape = &lowering->signature.input_shape;
  TwPreprocessing preprocessing;

  if (path != NULL)
    return read_image (lowering, path, lowering->signature.input, error);
  if (!tw_preprocessing_from_json (json_object_get (lowering->document->settings, "preprocessing"), &preprocessing,
                                   error))
    return NULL;

  g_autoptr (TwTensor) image = read_default_image (lowering, error);
  return image != NULL ? tw_preprocessing_apply (&preprocessing, image, input_shape, NULL, error) : NULL;
}
