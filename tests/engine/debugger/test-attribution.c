/* Grad-CAM, saliency and activation statistics of LeNet, compared with forward runs. */
#include "engine/core/tensor-elements.h"
#include "engine/debugger/attribution.h"
#include "engine/explain/activation-statistics.h"
#include "engine/interop/model-import.h"
#include "engine/model/model.h"
#include "tests/support/documents.h"
#include "tests/support/expect.h"
#include "tests/support/onnx.h"

#include <math.h>

constexpr double FINITE_DIFFERENCE_STEP = 1e-3;

typedef struct
{
  TwModel *model;
  TwLowering *lowering;
  TwSession *session;
  TwDataset *digits;
} LeNet;

static void
set_up (LeNet *net, gconstpointer)
{
  net->model = tw_model_open ("lenet", NULL);
  net->lowering = tw_lower (net->model->document);
  net->session =
      tw_weights_open_session (net->lowering, net->model->variables, &(TwSessionConfig) { .threads = 1 }, NULL);
  net->digits = tw_dataset_new_digits (NULL);
}

static void
tear_down (LeNet *net, gconstpointer)
{
  g_autoptr (TwModel) model = net->model;

  tw_dataset_unref (net->digits);
  tw_session_unref (net->session);
  tw_lowering_unref (net->lowering);
}

static TwOutput
find_output (const LeNet *net, const char *name)
{
  TwOutput output;

  g_assert_true (tw_lowering_find_output (net->lowering, name, &output, NULL));
  return output;
}

static TwTensor *
compute_output (const LeNet *net, const char *name, const char *fed, const TwTensor *value)
{
  const TwFeed feed = { find_output (net, fed), value };
  TwTensor *result = NULL;

  g_assert_true (tw_session_run_request (net->session, &(TwRequest) { TW_INPUTS (find_output (net, name)), 1, &feed },
                                         &result, NULL));
  return result;
}

static TwTensor *
get_sample (const LeNet *net, int64_t index)
{
  g_autoptr (TwTensor) image = tw_samples_get_image (&net->digits->test, index);

  return tw_preprocessing_apply (&TW_PREPROCESSING_DIGITS, image, &TW_SHAPE (1, 28, 28, 1), NULL, NULL);
}

/* The finite-difference derivative of a class's logit when every step-th element, from first on, is increased. */
static double
estimate_derivative (const LeNet *net, int class_index, const char *fed, const TwTensor *value, int64_t first,
                     int64_t step)
{
  g_autoptr (TwTensor) perturbed = tw_tensor_ref (value);

  (void) tw_tensor_make_writable (&perturbed, NULL);
  for (int64_t i = first; i < value->size; i += step)
    tw_tensor_set_real (perturbed, i, tw_tensor_get_real (value, i) + FINITE_DIFFERENCE_STEP);

  g_autoptr (TwTensor) before = compute_output (net, "classifier/dense3", fed, value);
  g_autoptr (TwTensor) after = compute_output (net, "classifier/dense3", fed, perturbed);
  return (tw_tensor_get_real (after, class_index) - tw_tensor_get_real (before, class_index)) / FINITE_DIFFERENCE_STEP;
}

static void
test_against_finite_differences (LeNet *net, gconstpointer)
{
  g_autoptr (TwTensor) image = get_sample (net, 0);
  g_autoptr (TwAttribution) attribution = tw_attribution_compute (net->lowering, net->session, image, 3, NULL);
  g_autoptr (TwTensor) feature_maps = compute_output (net, "relu2", "input", image);
  double weights[16];
  double max_cam = 0;
  int64_t max_saliency_index = 0;

  g_assert_cmpstr (attribution->layer, ==, "relu2");
  for (int c = 0; c < 16; c++)
    weights[c] = estimate_derivative (net, 3, "relu2", feature_maps, c, 16) / 100;
  for (int pixel = 0; pixel < 100; pixel++)
    {
      double sum = 0;

      for (int c = 0; c < 16; c++)
        sum += weights[c] * tw_tensor_get_real (feature_maps, pixel * 16 + c);
      g_assert_cmpfloat_with_epsilon (tw_tensor_get_real (attribution->cam, pixel), MAX (sum, 0), 2e-3);
      max_cam = MAX (max_cam, sum);
    }
  g_assert_cmpfloat (max_cam, >, 2e-2);

  for (int64_t i = 0; i < image->size; i++)
    max_saliency_index =
        tw_tensor_get_real (attribution->saliency, i) > tw_tensor_get_real (attribution->saliency, max_saliency_index)
            ? i
            : max_saliency_index;
  g_assert_cmpfloat_with_epsilon (
      tw_tensor_get_real (attribution->saliency, max_saliency_index)
          / fabs (estimate_derivative (net, 3, "input", image, max_saliency_index, image->size)),
      1, 0.05);
}

static void
test_activation_statistics (LeNet *net, gconstpointer)
{
  const TwNode *const bias = tw_graph_find_node (net->lowering->graph, "conv2/bias");
  g_autoptr (TwTensor) bias_value = tw_session_get_variable (net->session, bias);
  TwSamples subset = net->digits->test;
  double max_activation = 0;

  subset.count = 20;
  (void) tw_tensor_make_writable (&bias_value, NULL);
  tw_tensor_set_real (bias_value, 2, -1000);
  tw_session_set_variable (net->session, bias, bias_value);

  g_autoptr (TwActivationStatistics) statistics = tw_activation_statistics_compute (
      net->lowering, net->session, find_output (net, "relu2"), &subset, &TW_PREPROCESSING_DIGITS, NULL, NULL);
  for (int64_t i = 0; i < subset.count; i++)
    {
      g_autoptr (TwTensor) image = get_sample (net, i);
      g_autoptr (TwTensor) feature_maps = compute_output (net, "relu2", "input", image);

      for (int64_t element = 5; element < feature_maps->size; element += 16)
        max_activation = MAX (max_activation, tw_tensor_get_real (feature_maps, element));
    }
  g_assert_cmpint (statistics->channels[2].n_patches, ==, 0);
  g_assert_cmpint (statistics->channels[5].n_patches, ==, TW_MAX_PATCHES);

  /* A window of 5, after a pool of 2, after a window of 5 with 2 of padding. */
  const TwTopActivation *const best = statistics->channels[5].patches;
  const int64_t row = best->index / 16 / 10;
  g_assert_cmpfloat (best->value, ==, max_activation);
  g_assert_cmpint (best->top, ==, MAX (2 * row - 2, 0));
  g_assert_cmpint (best->top + best->rows, ==, MIN (2 * row + 12, 28));
}

/* The attribution for an 8×8 image whose first pixel is 1, second −1 and others 0. "maps" is a copy of the image. */
static TwAttribution *
attribute_with_head (GString *head, int64_t class_index)
{
  g_autoptr (TwModel) model = tw_model_open (
      onnx_write_model (
          "net.onnx", 13,
          CONCAT (onnx_encode_input ("x", ONNX_FLOAT, "1,1,8,8"),
                  onnx_encode_initializers ("k=float32[1,1,1,1]:[1] w=float32[1,1]:[64] heads=int64:[1,4,4,4]"),
                  onnx_encode_node ("conv Conv", "x,k", "maps", ""), head)),
      NULL);
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwSession) session =
      tw_weights_open_session (lowering, model->variables, &(TwSessionConfig) { .threads = 1 }, NULL);
  g_autoptr (TwTensor) image = tw_tensor_new_zeros (TW_FLOAT32, TW_SHAPE (1, 8, 8, 1), NULL);

  tw_tensor_set_real (image, 0, 1);
  tw_tensor_set_real (image, 1, -1);
  return tw_attribution_compute (lowering, session, image, class_index, NULL);
}

/* The logit is the sum of the pixels: the positive one supports class 1, and the negative one class 0. */
static void
test_binary_grad_cam (void)
{
  for (int class_index = 0; class_index < 2; class_index++)
    {
      g_autoptr (TwAttribution) attribution = attribute_with_head (
          CONCAT (onnx_encode_node ("GlobalAveragePool", "maps", "mean", ""),
                  onnx_encode_node ("Flatten", "mean", "flat", ""), onnx_encode_node ("MatMul", "flat,w", "z", ""),
                  onnx_encode_node ("Sigmoid", "z", "y", "")),
          class_index);

      g_assert_cmpint (attribution->class_count, ==, 2);
      g_assert_cmpfloat_with_epsilon (tw_tensor_get_real (attribution->cam, 0), class_index, 1e-6);
      g_assert_cmpfloat_with_epsilon (tw_tensor_get_real (attribution->cam, 1), 1 - class_index, 1e-6);
    }
}

static void
test_grad_cam_declines_tokens (void)
{
  g_autoptr (TwAttribution) attribution = attribute_with_head (
      CONCAT (onnx_encode_node ("Reshape", "maps,heads", "q", ""), onnx_encode_node ("MatMul", "q,q", "scores", ""),
              onnx_encode_node ("Softmax", "scores", "weights", ""),
              onnx_encode_node ("MatMul", "weights,q", "mixed", ""), onnx_encode_node ("Flatten", "mixed", "y", "")),
      TW_PREDICTED_CLASS);

  g_assert_true (attribution->has_tokens);
  g_assert_null (attribution->cam);
  g_assert_true (tw_shape_equal (&attribution->saliency->shape, &TW_SHAPE (8, 8)));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add ("/attribution/against-differences", LeNet, NULL, set_up, test_against_finite_differences, tear_down);
  g_test_add ("/attribution/activation-statistics", LeNet, NULL, set_up, test_activation_statistics, tear_down);
  g_test_add_func ("/attribution/binary-grad-cam", test_binary_grad_cam);
  g_test_add_func ("/attribution/grad-cam-declines-tokens", test_grad_cam_declines_tokens);
  return g_test_run ();
}
