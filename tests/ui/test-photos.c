/* Window tests of the initial input image for a photo classifier. */
#include "tests/support/photo-classifier.h"
#include "tests/support/scratch.h"
#include "tests/ui/driver.h"
#include "ui/files/open.h"

static void
expect_prediction (Driver *driver, const char *caption, int64_t class_index, const char *class_name)
{
  g_autofree char *actual_name =
      tw_document_get_class_name (tw_editor_get_document (tw_workspace_get_editor (driver->workspace)), class_index);

  WAIT_FOR (find_widget (caption) != NULL);
  wait_until_idle (driver);
  g_assert_cmpstr (actual_name, ==, class_name);
  g_assert_cmpfloat (tw_tensor_get_real (get_node_value (driver, "y"), class_index), >, -1);
}

static void
test_opens_on_photo (void)
{
  g_autoptr (Driver) driver = driver_open (write_photo_classifier ("net.onnx", "caffe", 1000));

  expect_prediction (driver, "Sample photo · cat", 281, "tabby");
  click_widget ("Next Sample");
  expect_prediction (driver, "Sample photo · coffee", 967, "espresso");
  click_widget ("Previous Sample");
  expect_prediction (driver, "Sample photo · cat", 281, "tabby");
  click_widget ("Previous Sample");
  WAIT_FOR (find_widget ("Sample photo · rocket") != NULL);

  tw_files_open (GTK_WINDOW (driver->window), "lenet");
  WAIT_FOR (tw_input_sample_get_image_name (tw_workspace_get_input_sample (driver->workspace)) == NULL);
  g_assert_true (tw_shape_equal (&tw_input_sample_get_image (tw_workspace_get_input_sample (driver->workspace))->shape,
                                 &TW_SHAPE (28, 28, 1)));
}

static void
test_user_image_is_retained (void)
{
  g_autoptr (Driver) driver = driver_open ("lenet");
  g_autoptr (TwTensor) image = tw_tensor_new_zeros (TW_UINT8, TW_SHAPE (4, 4, 3), NULL);

  tw_input_sample_show_image (tw_workspace_get_input_sample (driver->workspace), image, "own.png");
  tw_files_open (GTK_WINDOW (driver->window), write_photo_classifier ("net.onnx", "imagenet", 1000));
  WAIT_FOR (tw_input_sample_offers_photos (tw_workspace_get_input_sample (driver->workspace)));
  g_assert_cmpstr (tw_input_sample_get_image_name (tw_workspace_get_input_sample (driver->workspace)), ==, "own.png");
  wait_until_idle (driver);
  click_widget ("Next Sample");
  expect_prediction (driver, "Sample photo · cat", 281, "tabby");
}

int
main (int argc, char **argv)
{
  driver_init (&argc, &argv);
  g_test_add_func ("/photos/opens-on-photo", test_opens_on_photo);
  g_test_add_func ("/photos/user-image-is-retained", test_user_image_is_retained);
  return g_test_run ();
}
