/* The registry sweep: invariants of every op, checked on the op's example. */
#include "engine/core/tensor-elements.h"
#include "engine/graph/backprop.h"
#include "engine/graph/explanation.h"
#include "engine/graph/op-example.h"
#include "engine/runtime/executor.h"
#include "tests/support/graph-runner.h"

#include <math.h>

constexpr int VARIATION_COUNT = 12;
constexpr int RANDOM_ELEMENT_COUNT = 16;

/* Runs the node, traced, in a new session. Returns NULL for a placeholder, which cannot run. */
static TwRecord *
record_node_run (const TwNode *node, bool reference_only, const TwFeed *feeds, int n_feeds)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwSession) session =
      tw_session_new_with_config (node->graph, &(TwSessionConfig) { .reference_only = reference_only }, NULL);
  const TwRequest request = { TW_INPUTS (tw_node_output (node, TW_EFFECT)), n_feeds, feeds };

  if (tw_node_is (node, "Placeholder"))
    return NULL;

  g_autoptr (TwRun) run = tw_run_new (session, &request, TW_RUN_TRACED, &error);
  g_assert_no_error (error);
  const TwRunStatus status = tw_run_advance (run, G_MAXINT, &error);
  g_assert_no_error (error);
  g_assert_cmpint (status, ==, TW_RUN_DONE);
  return tw_record_ref (tw_run_get_record (run, tw_run_count_steps (run) - 1));
}

static const TwNode *
build_example (const TwOp *op, TwGraph *graph, TwDType float_type)
{
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwNode *const node = tw_build_example (&builder, op, float_type);

  g_assert_no_error (builder.error);
  return node;
}

static void
expect_same_outputs (const TwRecord *record, const TwRecord *expected)
{
  for (int i = 0; i < expected->context.n_out; i++)
    if (expected->context.out[i].value != NULL)
      expect_close (record->context.out[i].value, expected->context.out[i].value, 1e-5);
}

static void
check_description (const TwOp *op)
{
  g_assert_true (op->title != NULL && op->formula != NULL && op->compute != NULL && op->explain != NULL);
  g_assert_true (g_str_has_suffix (op->summary, "."));
  for (const TwAttrSpec *spec = op->attrs; spec != NULL && spec->name != NULL; spec++)
    g_assert_nonnull (spec->title);
}

static void
check_inferred_shapes (const TwRecord *record)
{
  const TwNode *const node = record->context.node;
  const bool has_dynamic_shape = node->op->flags & (TW_OP_CHANGES_STATE | TW_OP_ACCEPTS_DEAD_INPUTS);

  for (int i = 0; i < node->n_outputs; i++)
    {
      const TwTensor *const value = record->context.out[i].value;

      if (value == NULL)
        continue;
      g_assert_cmpint (value->dtype, ==, node->outputs[i].dtype);
      g_assert_true (tw_shape_merge (&value->shape, &node->outputs[i].shape, NULL));
      g_assert_true (has_dynamic_shape || tw_shape_equal (&value->shape, &node->outputs[i].shape));
    }
}

/* With placeholder inputs of partially known shape, the same op must build and produce the same values. */
static void
check_partial_shapes (const TwRecord *expected, bool rank_is_known)
{
  const TwNode *const node = expected->context.node;
  g_auto (TwBuilder) builder = { .graph = node->graph };
  g_autofree TwOutput *inputs = g_new (TwOutput, node->n_inputs);
  g_autofree TwFeed *feeds = g_new (TwFeed, node->n_inputs);

  if (node->op->flags & (TW_OP_READS_STATE | TW_OP_CHANGES_STATE | TW_OP_RANDOM))
    return;
  for (int i = 0; i < node->n_inputs; i++)
    {
      const TwTensor *const value = expected->context.in[i].value;
      const TwShape shape = tw_shape_from_rank (rank_is_known ? value->shape.rank : TW_UNKNOWN);
      json_t *attrs =
          json_pack ("{ss so}", "dtype", tw_dtype_name (value->dtype), "shape", tw_json_from_shape (&shape));

      inputs[i] = tw_build_named (&builder, NULL, "Placeholder", TW_NO_INPUTS, attrs);
      feeds[i] = (TwFeed) { inputs[i], value };
    }

  const TwNode *const partial_node =
      tw_build_like (&builder, node->op->name, (TwInputs) { node->n_inputs, inputs }, node).node;
  g_assert_no_error (builder.error);
  g_autoptr (TwRecord) record = record_node_run (partial_node, true, feeds, node->n_inputs);
  expect_same_outputs (record, expected);
  for (int i = 0; i < node->n_outputs; i++)
    g_assert_true (tw_shape_merge (&partial_node->outputs[i].shape, &node->outputs[i].shape, NULL));
}

static void
check_explanation (const TwOpContext *context, int output, int64_t index)
{
  const double value = tw_tensor_get_real (context->out[output].value, index);
  g_auto (TwExplanation) explanation = {};

  tw_explain (context, output, index, &explanation);
  if (output > 0 && explanation.combine == TW_COMBINE_NONE)
    return; /* such as Merge's value_index */
  if (isnan (value))
    g_assert_true (explanation.combine != TW_COMBINE_NONE && isnan (tw_explanation_evaluate (&explanation)));
  else
    g_assert_cmpfloat_with_epsilon (tw_explanation_evaluate (&explanation), value, 1e-5 * (1 + fabs (value)));
}

static void
check_explanations (const TwRecord *record)
{
  const TwOpContext *const context = &record->context;

  for (int output = 0; output < context->n_out && context->node->op->explain != tw_explain_nothing; output++)
    for (int64_t i = 0; context->out[output].value != NULL && i < context->out[output].value->size; i++)
      check_explanation (context, output, i);
}

static json_t *
vary_number (GRand *rng, const json_t *number)
{
  if (json_is_real (number))
    return json_real (json_real_value (number) * g_rand_double_range (rng, 0.5, 1));
  return json_integer (json_integer_value (number)
                       + (g_rand_int_range (rng, 0, 4) == 0 ? g_rand_int_range (rng, -1, 3) : 0));
}

/* Many of these variations are invalid, which the op must detect. */
static json_t *
vary_attrs (GRand *rng, const TwNode *node)
{
  json_t *attrs = json_deep_copy (node->attrs);

  for (const TwAttrSpec *spec = node->op->attrs; spec != NULL && spec->name != NULL; spec++)
    {
      json_t *const value = json_object_get (attrs, spec->name);

      if (json_is_boolean (value))
        json_object_set_new (attrs, spec->name, json_boolean (g_rand_boolean (rng)));
      else if (json_is_number (value))
        json_object_set_new (attrs, spec->name, vary_number (rng, value));
      else if (spec->kind == TW_ATTR_CHOICE && g_rand_int_range (rng, 0, 3) == 0)
        json_object_set_new (
            attrs, spec->name,
            json_string (spec->choices[g_rand_int_range (rng, 0, (int) g_strv_length ((char **) spec->choices))]));
      for (size_t i = 0; spec->kind == TW_ATTR_INTS && i < json_array_size (value); i++)
        json_array_set_new (value, i, vary_number (rng, json_array_get (value, i)));
    }
  return attrs;
}

/* Floats retain their sign, so they remain in the function's domain. */
static TwOutput
vary_input (GRand *rng, TwBuilder *builder, TwOutput input)
{
  if (!tw_node_is (input.node, "Const") || tw_output_get_info (input)->dtype != TW_FLOAT32)
    return input;

  g_autoptr (TwTensor) value = tw_tensor_ref (tw_output_get_info (input)->value);
  (void) tw_tensor_make_writable (&value, NULL);
  for (int64_t i = 0; i < value->size; i++)
    tw_tensor_set_real (value, i, tw_tensor_get_real (value, i) * g_rand_double_range (rng, 0.3, 1.7));
  return tw_build_constant (builder, NULL, value);
}

static void
check_random_elements (GRand *rng, const TwOpContext *context)
{
  for (int output = 0; output < context->n_out && context->node->op->explain != tw_explain_nothing; output++)
    for (int i = 0;
         context->out[output].value != NULL && i < MIN (context->out[output].value->size, RANDOM_ELEMENT_COUNT); i++)
      check_explanation (context, output, g_rand_int_range (rng, 0, (int) context->out[output].value->size));
}

/* Runs a variation of the op's example and its gradients, and explains every step. Returns false if the op rejects
 * the variation. */
static bool
check_variation (GRand *rng, const TwOp *op)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  const TwNode *const example = build_example (op, graph, TW_FLOAT32);
  g_autoptr (GPtrArray) controls = g_ptr_array_new ();
  g_auto (TwBuilder) builder = { .graph = graph, .controls = controls };
  g_autofree TwOutput *inputs = g_new (TwOutput, example->n_inputs);
  g_autofree TwOutput *fetches = g_new (TwOutput, example->n_inputs + 1);
  int fetch_count = 1;

  for (int i = 0; i < example->n_controls; i++)
    g_ptr_array_add (controls, (gpointer) example->controls[i]);
  for (int i = 0; i < example->n_inputs; i++)
    inputs[i] = vary_input (rng, &builder, example->inputs[i]);

  const TwOutput y =
      tw_build_named (&builder, NULL, op->name, (TwInputs) { example->n_inputs, inputs }, vary_attrs (rng, example));
  if (builder.error != NULL)
    return false;
  fetches[0] = tw_node_output (y.node, TW_EFFECT);
  for (int i = 0; op->gradient != NULL && i < example->n_inputs; i++)
    {
      g_auto (TwBuilder) backward = { .graph = graph };

      tw_build_gradients (&backward, y, TW_INPUTS (inputs[i]), &fetches[fetch_count]);
      if (backward.error == NULL && fetches[fetch_count].node != NULL)
        fetches[fetch_count++].index = TW_EFFECT;
    }

  g_autoptr (TwSession) session = open_session (&builder);
  g_autoptr (TwRun) run = tw_run_new (session, &(TwRequest) { { fetch_count, fetches } }, TW_RUN_TRACED, NULL);
  if (run == NULL || tw_run_advance (run, G_MAXINT, NULL) != TW_RUN_DONE)
    return false;
  for (int step_index = 0; step_index < tw_run_count_steps (run); step_index++)
    check_random_elements (rng, &tw_run_get_record (run, step_index)->context);
  return true;
}

static void
check_variations (const TwOp *op)
{
  g_autoptr (GRand) rng = g_rand_new_with_seed (g_str_hash (op->example));
  int accepted_count = 0;

  for (int attempt = 0; attempt < 100 * VARIATION_COUNT && accepted_count < VARIATION_COUNT; attempt++)
    accepted_count += check_variation (rng, op);
  g_assert_cmpint (accepted_count, ==, VARIATION_COUNT);
}

static TwTensor *
fetch_with_feed (TwSession *session, TwOutput fetched, TwFeed feed)
{
  g_autoptr (GError) error = NULL;
  TwTensor *value = NULL;

  (void) tw_session_run_request (session, &(TwRequest) { TW_INPUTS (fetched), 1, &feed }, &value, &error);
  g_assert_no_error (error);
  return value;
}

/* The sum of y × weights, with element index of x perturbed by delta. */
static double
compute_weighted_sum (TwSession *session, TwOutput y, const TwTensor *weights, TwOutput x, int64_t index, double delta)
{
  g_autoptr (TwTensor) perturbed = fetch_output (session, x);
  double sum = 0;

  (void) tw_tensor_make_writable (&perturbed, NULL);
  tw_tensor_set_real (perturbed, index, tw_tensor_get_real (perturbed, index) + delta);

  g_autoptr (TwTensor) value = fetch_with_feed (session, y, (TwFeed) { x, perturbed });
  for (int64_t i = 0; i < value->size; i++)
    sum += tw_tensor_get_real (value, i) * tw_tensor_get_real (weights, i);
  return sum;
}

/* Compares the gradient with central differences. Returns false if no gradient flows to x. */
static bool
check_gradient (TwOutput y, TwOutput x)
{
  const double delta = 1e-6;
  g_auto (TwBuilder) builder = { .graph = y.node->graph };
  const int first_new_id = tw_graph_count_nodes (builder.graph);
  TwOutput gradient;

  tw_build_gradients (&builder, y, TW_INPUTS (x), &gradient);
  g_autoptr (TwSession) session = open_session (&builder);
  if (gradient.node == NULL)
    return false;

  /* Backpropagation starts from ones. Feeding distinct weights instead distinguishes the elements of y. */
  const TwOutput initial_gradient = tw_node_output (tw_graph_get_node (builder.graph, first_new_id), 0);
  g_autoptr (TwTensor) weights = fetch_output (session, initial_gradient);
  for (int64_t i = 0; i < weights->size; i++)
    tw_tensor_set_real (weights, i, sin (1 + 2.5 * (double) i));

  g_autoptr (TwTensor) analytic = fetch_with_feed (session, gradient, (TwFeed) { initial_gradient, weights });
  g_autoptr (TwTensor) numeric = tw_tensor_new (TW_FLOAT64, tw_output_get_info (x)->shape, NULL);
  for (int64_t i = 0; i < numeric->size; i++)
    {
      const double difference = compute_weighted_sum (session, y, weights, x, i, delta)
                                - compute_weighted_sum (session, y, weights, x, i, -delta);

      tw_tensor_set_real (numeric, i, difference / (2 * delta));
    }
  expect_close (analytic, numeric, 1e-5);
  return true;
}

static void
check_gradients (const TwOp *op)
{
  const bool needs_no_gradient =
      op->category == TW_CATEGORY_GRADIENT || (op->flags & (TW_OP_CHANGES_STATE | TW_OP_RANDOM));
  g_autoptr (TwGraph) graph = tw_graph_new ();
  const TwNode *const node = build_example (op, graph, TW_FLOAT64);
  g_autoptr (TwRecord) record = record_node_run (node, true, NULL, 0);
  int pair_count = 0;
  int gradient_count = 0;

  if (op->gradient == tw_stop_gradient || (op->gradient == NULL && needs_no_gradient))
    return;
  for (int input = 0; input < node->n_inputs; input++)
    for (int output = 0; output < node->n_outputs; output++)
      {
        /* Unless the output count is variable, outputs after the first are auxiliary, such as batch norm's mean. */
        const bool is_result = (output == 0 || op->count_outputs != NULL) && !record->context.out[output].dead;

        if (is_result && node->outputs[output].dtype == TW_FLOAT64 && record->context.in[input].dtype == TW_FLOAT64)
          {
            pair_count++;
            gradient_count += check_gradient (tw_node_output (node, output), node->inputs[input]);
          }
      }
  g_assert_true (pair_count == 0 ? op->gradient == NULL : gradient_count > 0);
}

static void
test_op (gconstpointer data)
{
  const TwOp *const op = data;
  g_autoptr (TwGraph) graph = tw_graph_new ();
  const TwNode *const node = build_example (op, graph, TW_FLOAT32);
  g_autoptr (TwRecord) reference = record_node_run (node, true, NULL, 0);
  g_autoptr (TwRecord) optimized = record_node_run (node, false, NULL, 0);

  check_description (op);
  if (reference == NULL)
    return;
  check_inferred_shapes (reference);
  check_partial_shapes (reference, true);
  check_partial_shapes (reference, false);
  expect_same_outputs (optimized, reference);
  check_explanations (optimized);
  if (op->explain != tw_explain_nothing)
    check_variations (op);
  check_gradients (op);
}

#define STRIDED_DILATED "strides=[1,2,1,1] dilations=[1,1,2,1] padding=EXPLICIT explicit_paddings=[0,0,1,2,0,1,0,0]"
#define OVERLAPPING "ksize=[1,3,2,1] strides=[1,2,1,1] padding=SAME"
#define NORMALIZED "x=<2,2,3,2> scale=<2> offset=<2> mean=<2> variance=[0.5,2] "

/* Configurations that the deliberately simple examples do not cover. <2,3> is a float tensor of that shape. */
static const char *const variants[][2] = {
  { "AvgPool", "value=<2,5,4,3> " OVERLAPPING },
  { "AvgPool", "value=<2,5,4,3> count_include_pad=true " OVERLAPPING },
  { "AvgPoolGrad", "orig_input_shape=[2,5,4,3] grad=<2,3,4,3> " OVERLAPPING },
  { "BatchMatMulV2", "x=<2,1,4,3> y=<3,2,4> adj_x=true adj_y=true" },
  { "Conv2D", "input=<2,5,4,4> filter=<3,2,2,6> " STRIDED_DILATED },
  { "Conv2DBackpropFilter", "input=<2,5,4,4> filter_sizes=[3,2,2,6] out_backprop=<2,3,3,6> " STRIDED_DILATED },
  { "Conv2DBackpropInput", "input_sizes=[2,5,4,4] filter=<3,2,2,6> out_backprop=<2,3,3,6> " STRIDED_DILATED },
  { "DepthwiseConv2dNative", "input=<2,5,4,3> filter=<3,2,3,2> " STRIDED_DILATED },
  { "DepthwiseConv2dNativeBackpropInput",
    "input_sizes=[2,5,4,3] filter=<3,2,3,2> out_backprop=<2,3,3,6> " STRIDED_DILATED },
  { "FusedBatchNormGrad", "y_backprop=<2,2,3,2> x=<2,2,3,2> scale=<2> reserve_space_1=<2> reserve_space_2=[0.5,2] "
                          "is_training=false" },
  { "FusedBatchNormV3", NORMALIZED "exponential_avg_factor=0.25" },
  { "FusedBatchNormV3", NORMALIZED "is_training=false" },
  { "LRN", "input=<2,1,2,7> depth_radius=2 alpha=0.1 beta=0.75" },
  { "MatMul", "a=<2,3> b=<4,3> transpose_b=true" },
  { "MatMul", "a=<3,2> b=<3,4> transpose_a=true" },
  { "MatMul", "a=<3,2> b=<4,3> transpose_a=true transpose_b=true" },
  { "MaxPool", "input=<2,5,4,3> " OVERLAPPING },
  { "MaxPoolGrad", "orig_input=<2,5,4,3> orig_output=<2,3,4,3> grad=<2,3,4,3> " OVERLAPPING },
  { "ResizeBilinear", "images=<2,3,5,2> size=[7,2] half_pixel_centers=true" },
  { "ResizeBilinearGrad", "grads=<2,7,2,2> original_image=<2,3,5,2> align_corners=true" },
  { "ResizeNearestNeighbor", "images=<2,3,5,2> size=[7,2] align_corners=true" },
  { "Softmax", "logits=<2,3,4>" },
};

/* The values differ from one another, so that no maximum is tied. */
static gboolean
expand_tensor_literal (const GMatchInfo *match, GString *text, gpointer)
{
  g_autofree char *sizes = g_match_info_fetch (match, 1);
  g_auto (GStrv) dims = g_strsplit (sizes, ",", -1);
  int64_t count = 1;

  for (int axis = 0; dims[axis] != NULL; axis++)
    count *= g_ascii_strtoll (dims[axis], NULL, 10);
  g_string_append_printf (text, "float32[%s]:[", sizes);
  for (int64_t i = 0; i < count; i++)
    g_string_append_printf (text, "%de-2%c", (int) ((i * 157 + count) % 401) - 200, i + 1 < count ? ',' : ']');
  return FALSE;
}

static void
test_variant (gconstpointer data)
{
  const char *const *const variant = data;
  g_autoptr (GRegex) shape = g_regex_new ("<([0-9,]+)>", 0, 0, NULL);
  g_autofree char *example = g_regex_replace_eval (shape, variant[1], -1, 0, 0, expand_tensor_literal, NULL, NULL);
  TwOp op = *tw_op_find (variant[0]);

  op.example = example;
  test_op (&op);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    {
      g_autofree char *path = g_strconcat ("/sweep/", (*op)->name, NULL);

      g_test_add_data_func (path, *op, test_op);
    }
  for (size_t i = 0; i < G_N_ELEMENTS (variants); i++)
    {
      g_autofree char *path = g_strdup_printf ("/variant/%zu-%s", i, variants[i][0]);

      g_test_add_data_func (path, variants[i], test_variant);
    }
  return g_test_run ();
}
