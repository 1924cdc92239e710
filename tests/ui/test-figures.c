/* Headless tests of the figures in the lower panes. With TW_FIGURES=DIR the explanation figures are also saved to
 * DIR. */
#include "engine/core/tensor-elements.h"
#include "engine/graph/op-example.h"
#include "tests/support/documents.h"
#include "tests/support/traced-run.h"
#include "ui/render/explanation/figure.h"
#include "ui/render/metrics-chart.h"
#include "ui/render/weights-heatmap.h"

#include <math.h>

/* The figure's allocation in a 1280×720 window. */
static const TwRect pane = { 0, 0, 792, 173 };

static void
save_figure (TwExplanationFigure *figure, bool dark)
{
  static int count;
  g_autofree char *path = g_strdup_printf ("%s/%s-%03d-%s.png", g_getenv ("TW_FIGURES"), dark ? "dark" : "light",
                                           count++ / 2, figure->trace->computed.element.output.node->op->name);
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_RGB24, (int) pane.width, (int) pane.height);
  const TwPainter painter = { cairo_create (image), tw_theme_get (dark) };

  tw_paint_box (&painter, pane, 0, painter.theme->page);
  tw_paint_figure (&painter, figure, pane);
  g_assert_cmpint (cairo_surface_write_to_png (image, path), ==, CAIRO_STATUS_SUCCESS);
  cairo_destroy (painter.cr);
  cairo_surface_destroy (image);
}

static void
expect_figure_within (TwExplanationFigure *figure, TwRect area)
{
  cairo_surface_t *recording = cairo_recording_surface_create (CAIRO_CONTENT_COLOR_ALPHA, NULL);
  const TwPainter painter = { cairo_create (recording), tw_theme_get (false) };
  TwRect ink;

  tw_paint_figure (&painter, figure, area);
  g_assert_cmpint (cairo_status (painter.cr), ==, CAIRO_STATUS_SUCCESS);
  cairo_recording_surface_ink_extents (recording, &ink.x, &ink.y, &ink.width, &ink.height);
  g_assert_cmpfloat (ink.height, >, area.height / 3);
  g_assert_true (tw_rect_contains (area, (TwPoint) { ink.x, ink.y }));
  g_assert_true (tw_rect_contains (area, (TwPoint) { ink.x + ink.width - 1, ink.y + ink.height - 1 }));
  cairo_destroy (painter.cr);
  cairo_surface_destroy (recording);
}

static double
sum_slices (const TwExplanationFigure *figure)
{
  double sum = figure->trace->bias.tensor != NULL ? tw_element_value_get (figure->trace->bias) : 0;

  for (int64_t i = 0; i < figure->n_slices; i++)
    {
      const TwPatchPair slice = tw_trace_get_slice (figure->trace, i);

      sum += tw_patch_pair_sum (&slice);
    }
  return sum;
}

/* Asserts that the figure stays inside the pane and that its derivation matches the glob pattern. */
static void
expect_figure (const TwSnapshot *snapshot, TwElementRef element, const char *pattern)
{
  g_autoptr (TwExplanationFigure) figure = tw_figure_new (snapshot, element);
  g_autofree char *derivation = tw_derivation_to_string (&figure->derivation);

  g_test_message ("%s", derivation);
  if (g_getenv ("TW_FIGURES") != NULL)
    for (int dark = 0; dark <= 1; dark++)
      save_figure (figure, dark);
  g_assert_true (g_pattern_match_simple (pattern, derivation));
  g_assert_null (strchr (derivation, '{'));
  expect_figure_within (figure, pane);
  if (figure->n_slices > 0)
    g_assert_cmpfloat_with_epsilon (sum_slices (figure), tw_element_value_get (figure->trace->subject), 1e-4);
}

static void
expect_figure_by_name (const TwSnapshot *snapshot, const char *name, int64_t index, const char *pattern)
{
  expect_figure (snapshot, find_element_by_name (snapshot->lowering, name, index), pattern);
}

static void
test_worked_example (void)
{
  g_autoptr (TwModel) model = open_model ("paper.json");
  g_autoptr (TwSnapshot) snapshot = run_traced (model);

  expect_figure_by_name (snapshot, "conv", 1, "conv[0, 0, 1, 0] = 2×1 + 0×0 + 1×(−1) + 3×2 − 1 = 6");
  expect_figure_by_name (snapshot, "relu", 3, "relu[0, 1, 0, 0] = max(−1, 0) = 0");
  expect_figure_by_name (snapshot, "y", 0, "y[0, 0, 0, 0] = max(2, 6, 0, 0, 0, 2, 0, 2, 2) = 6");
  expect_figure_by_name (snapshot, "d(relu)", 1, "d(relu)[0, 0, 1, 0] = all of 2, as the maximum = 2");
  expect_figure_by_name (snapshot, "d(relu)", 0, "d(relu)[0, 0, 0, 0] = none of 2, as the maximum is 6 = 0");
  expect_figure_by_name (snapshot, "d(conv)", 1, "d(conv)[0, 0, 1, 0] = 2 (upstream gradient) × 1 (derivative) = 2");
  expect_figure_by_name (snapshot, "d(conv)", 3, "d(conv)[0, 1, 0, 0] = 0 (upstream gradient) × 0 (derivative) = 0");
  expect_figure_by_name (snapshot, "d(K)", 3, "d(K)[1, 1, 0, 0] = 3×2 + 0 (the other 8) = 6");
  expect_figure_by_name (snapshot, "K", 3, "K[1, 1, 0, 0] = 2, which this run changes to 1.94");

  g_autoptr (TwValueTrace) weight = tw_trace_new (snapshot, find_element_by_name (snapshot->lowering, "K", 3));
  expect_figure (snapshot, tw_trace_find_update (weight).element,
                 "step = 0.01 (learning rate) × 6 (gradient) = 0.06\n"
                 "K[1, 1, 0, 0] = 2 (previous) − 0.06 (step) = 1.94");
}

static void
expect_representative_figure (const TwSnapshot *snapshot, const char *name, const char *pattern)
{
  const TwTensor *const value =
      tw_explain_find_value (snapshot, find_element_by_name (snapshot->lowering, name, 0).output);

  expect_figure_by_name (snapshot, name, tw_trace_select_default_element (value, 0, value->size), pattern);
}

static void
test_lenet (void)
{
  g_autoptr (TwModel) model = open_model ("lenet");
  const TwId target = add_item (&model->document, "Const", "value=[[0.0,0,1,0,0,0,0,0,0,0]]", 0);
  const TwId loss =
      add_item (&model->document, "cross-entropy", "", get_item_id (model->document, "classifier/dense3"));
  TwDocument *edited = tw_document_copy (model->document);

  tw_item_set_input (tw_document_edit_item (edited, loss), 1, (TwEdge) { target });
  apply_edit (&model->document, edited);

  const TwId train = add_item (&model->document, "gradient-descent", "", loss);
  edited = tw_document_copy (model->document);
  tw_document_edit_item (edited, train)->fetched = true;
  tw_document_edit_item (edited, get_item_id (edited, "output"))->fetched = true;
  apply_edit (&model->document, edited);

  g_autoptr (TwSnapshot) snapshot = run_traced (model);
  expect_representative_figure (snapshot, "input", "input[*] = 1");
  expect_figure_by_name (snapshot, "conv1", (27 * 28 + 10) * 6L,
                         "conv1[0, 27, 10, 0] = * (the sum of 15 products) * (the bias) = *");
  expect_representative_figure (snapshot, "conv2", "* (the sum of 150 products from 6 channels) *");
  expect_representative_figure (snapshot, "relu1", "* = max(*, 0) = *");
  expect_representative_figure (snapshot, "pool1", "* = max(*, *, *, *) = *");
  expect_figure_by_name (snapshot, "classifier/flatten", 123, "classifier/flatten[0, 123] = pool2[0, 1, 2, 11] = *");
  expect_representative_figure (snapshot, "classifier/dense1", "* (the sum of 400 products) * (the bias) = *");
  expect_representative_figure (snapshot, "output", "output[0, 7] = exp(*");
  expect_representative_figure (snapshot, "d(classifier/dense2/kernel)", "* = *×* = *");
  expect_figure_by_name (snapshot, "d(classifier/dense3)", 2,
                         "* = (*e-07 (probability) − 1 (label)) × 1 (sample weight) = −1");
  expect_representative_figure (snapshot, "d(pool1)", "*(the sum of *");
  expect_representative_figure (snapshot, "d(relu1)", "*as the maximum*");
  expect_representative_figure (snapshot, "d(conv1)", "*× 1 (derivative)*");
  expect_representative_figure (snapshot, "d(conv1/kernel)", "*(the other *");

  g_autoptr (TwExplanationFigure) figure =
      tw_figure_new (snapshot, find_element_by_name (snapshot->lowering, "conv2", 0));
  expect_figure_within (figure, (TwRect) { 0, 0, 420, 124 });
  expect_figure_within (figure, (TwRect) { 0, 0, 1900, 700 });
}

static void
test_underflow (void)
{
  g_autoptr (TwModel) model = open_model ("underflow.json");
  g_autoptr (TwSnapshot) snapshot = run_traced (model);

  expect_figure_by_name (snapshot, "log", 1, "log[1] = ln 0 = −∞");
  expect_figure_by_name (snapshot, "shares", 1, "shares[1] = exp(0 − 200) / * = 1.384e-87 / 1 = 0");
}

static void
expect_example (const TwOp *op, const char *pattern)
{
  g_autoptr (TwDocument) document = tw_document_new ("");
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_auto (TwBuilder) builder = { .graph = lowering->graph };
  const TwNode *const node = tw_build_example (&builder, op, TW_FLOAT32);
  g_autoptr (TwSession) session = open_session (&builder);
  g_autoptr (TwRunSpec) run_spec = tw_run_spec_new ();

  tw_run_spec_add_fetch (run_spec, tw_node_output (node, TW_EFFECT));

  g_autoptr (TwSnapshot) snapshot = tw_snapshot_new_finished (lowering, session, run_spec, NULL);
  g_assert_nonnull (snapshot);
  for (int output = 0; output < node->n_outputs; output++)
    {
      const TwTensor *const value = tw_explain_find_value (snapshot, tw_node_output (node, output));

      if (value != NULL && value->size > 0)
        expect_figure (snapshot, (TwElementRef) { { node, output }, value->size - 1 }, output == 0 ? pattern : "* = *");
    }
}

/* The expected values are derived from the ops' examples. */
static void
test_formulas (void)
{
  expect_example (tw_op_find ("ApplyAdam"), "first moment m = 0.9 × 0.1 + 0.1 × (−2) (gradient) = −0.11\n"
                                            "second moment v = 0.999 × 0.001 + 0.001 × (−2)² = 0.004999\n"
                                            "corrected learning rate = 0.1 × √(1 − 0.998) / (1 − 0.81) = 0.02354\n"
                                            "step = 0.02354 × (−0.11) / (√0.004999 + 1e-08) = −0.03662\n"
                                            "var[1] = 2 (previous) − (−0.03662) (step) = 2.03662");
  expect_example (tw_op_find ("ApplyMomentum"), "velocity = 0.9 × 1 (previous) + (−2) (gradient) = −1.1\n"
                                                "step = 0.1 (learning rate) × (−1.1) = −0.11\n* = 2.11");
}

static void
test_every_op (void)
{
  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    if (!g_str_equal ((*op)->name, "Placeholder"))
      expect_example (*op, "* = *");
}

static TwPainter
create_image_painter (void)
{
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_RGB24, (int) pane.width, (int) pane.height);
  const TwPainter painter = { cairo_create (image), tw_theme_get (false) };

  cairo_surface_destroy (image);
  tw_paint_box (&painter, pane, 0, painter.theme->page);
  return painter;
}

static int
count_pixels (const TwPainter *painter, TwRect rect, TwColor color)
{
  cairo_surface_t *const image = cairo_get_target (painter->cr);
  int count = 0;

  cairo_surface_flush (image);

  const uint32_t *const pixels = (const uint32_t *) cairo_image_surface_get_data (image);
  for (int y = (int) rect.y; y < (int) (rect.y + rect.height); y++)
    for (int x = (int) rect.x; x < (int) (rect.x + rect.width); x++)
      count += (pixels[y * (int) pane.width + x] & 0xffffff) == color;
  return count;
}

/* Paints a variable of a 10-unit dense layer on a Placeholder, and asserts that every weight can be hit-tested. */
static TwWeightsHeatmap
paint_dense (const char *input, const char *name, TwRect area)
{
  g_autoptr (TwDocument) document = tw_document_new ("");

  add_item (&document, "dense", "units=10", add_item (&document, "Placeholder", input, 0));

  g_autoptr (TwLowering) lowering = tw_lower (document);
  const TwNode *const variable = tw_graph_find_node (lowering->graph, name);
  g_autoptr (TwTensor) value = tw_tensor_new (TW_FLOAT32, variable->outputs[0].shape, NULL);
  const TwPainter painter = create_image_painter ();
  const TwColorScale scale = tw_color_scale_from_range (TW_COLORMAP_WEIGHTS, -1, 1);
  TwWeightsHeatmap heatmap = {};

  for (int64_t i = 0; i < value->size; i++)
    tw_tensor_set_real (value, i, sin ((double) i));
  tw_weights_heatmap_set_value (&heatmap, variable, value);
  tw_paint_weights_heatmap (&painter, &heatmap, area, "", &scale, "");
  cairo_destroy (painter.cr);
  for (int64_t i = 0; i < value->size; i++)
    {
      TwGridPosition position;

      g_assert_true (tw_tensor_grid_find_position (&heatmap.heatmap->grid, i, &position));

      const TwPoint center =
          tw_rect_get_center (tw_tiling_get_element_rect (&heatmap.tiling, &heatmap.heatmap->grid, position));
      g_assert_true (tw_rect_contains (area, center));
      g_assert_cmpint (tw_weights_heatmap_pick (&heatmap, center), ==, i);
      if (heatmap.n_units > 0)
        g_assert_true (tw_rect_contains (tw_tiling_get_group_rect (&heatmap.tiling, i % 10), center));
    }
  return heatmap;
}

static void
test_dense_kernel_by_unit (void)
{
  const TwRect area = { 0, 0, 400, pane.height };
  TwWeightsHeatmap from_feature_maps = paint_dense ("shape=[-1,12,6,16]", "dense1/kernel", area);
  TwWeightsHeatmap from_vector = paint_dense ("shape=[-1,2303]", "dense1/kernel", area);

  /* The weight from row 2, column 3 of channel 5 to unit 7. */
  const TwRect tile = tw_tiling_get_tile_rect (&from_feature_maps.tiling, 5 * 10 + 7);
  const TwPoint point = { tile.x + tile.width * 3.5 / 6, tile.y + tile.height * 2.5 / 12 };
  g_assert_cmpint (tw_weights_heatmap_pick (&from_feature_maps, point), ==, ((2 * 6 + 3) * 16 + 5) * 10 + 7);
  g_assert_cmpint (from_feature_maps.n_units, ==, 10);
  g_assert_cmpint (from_vector.tiling.count, ==, 10);
  g_assert_cmpfloat (tw_tiling_get_bounds (&from_feature_maps.tiling).height, >, area.height / 2);
  g_assert_cmpfloat (tw_tiling_get_bounds (&from_vector.tiling).height, >, area.height / 2);
  tw_weights_heatmap_clear (&from_feature_maps);
  tw_weights_heatmap_clear (&from_vector);
}

/* In a quarter of the pane, as during an update. */
static void
test_bias_cells_fit_their_text (void)
{
  TwWeightsHeatmap heatmap = paint_dense ("shape=[-1,4]", "dense1/bias", (TwRect) { 0, 0, 130, pane.height });
  const TwRect element = tw_tiling_get_element_rect (&heatmap.tiling, &heatmap.heatmap->grid, (TwGridPosition) {});

  g_assert_cmpfloat (element.width, >, tw_measure_text ("−5.7e-05", (TwTextStyle) { 11 }).x);
  g_assert_cmpfloat (element.height, >, 18);
  tw_weights_heatmap_clear (&heatmap);
}

static bool
is_number_drawn (double number, double width)
{
  g_autoptr (TwTensor) value = tw_tensor_new (TW_FLOAT64, TW_SHAPE (1), NULL);
  const TwTensorGrid grid = tw_tensor_grid_from_shape (&value->shape, TW_LAYOUT_SAMPLES, 0);
  const TwColorScale scale = tw_color_scale_from_range (TW_COLORMAP_WEIGHTS, -1, 1);
  const TwRect element = { 0, 0, width, 24 };
  const TwRect inside = tw_rect_inflate (element, -2);
  const TwPainter painter = create_image_painter ();

  tw_tensor_set_real (value, 0, number);

  g_autoptr (TwHeatmap) heatmap = tw_heatmap_new (value, &grid);
  tw_paint_heatmap (&painter, heatmap, &(TwTiling) { 1, 1, element }, &scale, false);

  const int background_pixels =
      count_pixels (&painter, inside, tw_color_scale_get_color (&scale, painter.theme, number));
  cairo_destroy (painter.cr);
  return background_pixels < inside.width * inside.height;
}

static void
test_numbers_are_never_truncated (void)
{
  g_assert_true (is_number_drawn (0.5, 24));
  g_assert_false (is_number_drawn (-6e-105, 24));
  g_assert_true (is_number_drawn (-6e-105, 70));
}

/* Adds ten steps with accuracy, then an evaluation with test_accuracy. */
static void
add_run (TwMetricsHistory *metrics, TwOptimizerKind optimizer, double accuracy, double test_accuracy)
{
  tw_metrics_history_add_event (metrics,
                                &(TwTrainingEvent) { .kind = TW_TRAINING_EVENT_BEGIN, .optimizer = optimizer });
  for (int64_t step = 0; step < 10; step++)
    tw_metrics_history_add_event (
        metrics, &(TwTrainingEvent) { .kind = TW_TRAINING_EVENT_STEP, .step = step, .loss = 1, .accuracy = accuracy });
  tw_metrics_history_add_event (
      metrics,
      &(TwTrainingEvent) { .kind = TW_TRAINING_EVENT_EVALUATION, .step = 10, .loss = 1, .accuracy = test_accuracy });
}

static void
test_optimizers_side_by_side (void)
{
  TwMetricsHistory *metrics = tw_metrics_history_new ();
  const TwPainter painter = create_image_painter ();

  add_run (metrics, TW_OPTIMIZER_ADAM, 0.1, 0.2);
  add_run (metrics, TW_OPTIMIZER_ADAM, 0.7, 0.9);
  add_run (metrics, TW_OPTIMIZER_SGD, 0.5, 0.5);

  const TwChart chart = tw_chart_fit (metrics, TW_METRIC_ACCURACY, 20, pane);
  const TwRect top = { 0, 0, pane.width, chart.plot.height * 0.2 };
  const TwRect bottom = { 0, chart.plot.height * 0.6, pane.width, chart.plot.height * 0.4 };
  tw_paint_chart (&painter, &chart, metrics);
  g_assert_cmpint (count_pixels (&painter, top, painter.theme->error), >, 0);     /* the retained run's evaluation */
  g_assert_cmpint (count_pixels (&painter, bottom, painter.theme->error), ==, 0); /* the discarded run */
  cairo_destroy (painter.cr);
  tw_metrics_history_free (metrics);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/figures/worked-example", test_worked_example);
  g_test_add_func ("/figures/lenet", test_lenet);
  g_test_add_func ("/figures/underflow", test_underflow);
  g_test_add_func ("/figures/formulas", test_formulas);
  g_test_add_func ("/figures/every-op", test_every_op);
  g_test_add_func ("/figures/dense-kernel-by-unit", test_dense_kernel_by_unit);
  g_test_add_func ("/figures/bias-cells-fit-their-text", test_bias_cells_fit_their_text);
  g_test_add_func ("/figures/numbers-are-never-truncated", test_numbers_are_never_truncated);
  g_test_add_func ("/figures/optimizers-side-by-side", test_optimizers_side_by_side);
  return g_test_run ();
}
