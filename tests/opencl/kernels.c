/* Every OpenCL kernel against the reference kernel, on random shapes. */
#include "engine/core/tensor-elements.h"
#include "engine/devices/opencl/kernel-tables.h"
#include "engine/graph/variables.h"
#include "engine/runtime/executor.h"
#include "tests/opencl/suites.h"
#include "tests/support/graph-runner.h"

#include <math.h>

constexpr int CASES_PER_OP = 24;

typedef struct
{
  TwBuilder builder;
  GRand *rng;
  const TwOp *op;
  int case_index;
} TestCase;

static int
random_in_range (const TestCase *test_case, int minimum, int maximum)
{
  return g_rand_int_range (test_case->rng, minimum, maximum + 1);
}

/* Some cases have an empty axis, or one longer than a work group. */
static TwShape
random_shape (const TestCase *test_case, int min_rank, int max_rank)
{
  TwShape shape = tw_shape_from_rank (random_in_range (test_case, min_rank, max_rank));

  for (int axis = 0; axis < shape.rank; axis++)
    shape.dims[axis] = random_in_range (test_case, 1, 5);
  if (shape.rank > 0 && test_case->case_index % 4 == 0)
    shape.dims[random_in_range (test_case, 0, shape.rank - 1)] =
        test_case->case_index % 8 == 0 ? random_in_range (test_case, 260, 400) : 0;
  return shape;
}

/* Returns a shape that broadcasts to shape. */
static TwShape
random_broadcastable_shape (const TestCase *test_case, TwShape shape)
{
  TwShape smaller = tw_shape_from_rank (
      random_in_range (test_case, 0, 2) > 0 ? shape.rank : random_in_range (test_case, 0, shape.rank));

  for (int axis_from_end = 1; axis_from_end <= smaller.rank; axis_from_end++)
    smaller.dims[smaller.rank - axis_from_end] =
        random_in_range (test_case, 0, 2) > 0 ? shape.dims[shape.rank - axis_from_end] : 1;
  return smaller;
}

static TwOutput
build_random_values (TestCase *test_case, TwDType dtype, TwShape shape, double minimum, double maximum)
{
  g_autoptr (TwTensor) tensor = tw_tensor_new (dtype, shape, NULL);

  for (int64_t i = 0; i < tensor->size; i++)
    tw_tensor_set_real (tensor, i,
                        dtype == TW_FLOAT32 ? g_rand_double_range (test_case->rng, minimum, maximum)
                                            : random_in_range (test_case, (int) minimum, (int) maximum));
  return tw_build_constant (&test_case->builder, NULL, tensor);
}

static TwOutput
build_random_floats (TestCase *test_case, TwShape shape)
{
  return build_random_values (test_case, TW_FLOAT32, shape, -2, 2);
}

/* Includes ties, breakpoints of piecewise formulas, and non-finite values. */
static TwOutput
build_special_floats (TestCase *test_case, TwShape shape)
{
  static const double special_values[] = { 0, 0, 1, 1, 6, 7.5, 30, -30, NAN, INFINITY, -INFINITY };
  const TwOutput output = build_random_floats (test_case, shape);
  TwTensor *const tensor = tw_output_get_info (output)->value;

  for (int64_t i = 0; i < tensor->size; i++)
    if (random_in_range (test_case, 0, 3) == 0)
      tw_tensor_set_real (tensor, i, special_values[random_in_range (test_case, 0, G_N_ELEMENTS (special_values) - 1)]);
  return output;
}

static TwOutput
build_shape_vector (TestCase *test_case, TwShape shape)
{
  return tw_build_int_vector (&test_case->builder, NULL, shape.rank, shape.dims);
}

static bool
op_name_contains (const TestCase *test_case, const char *substring)
{
  return strstr (test_case->op->name, substring) != NULL;
}

/* Only the node under test is assigned to the GPU. */
static TwOutput
build_on_gpu (TestCase *test_case, TwInputs inputs, const char *keywords)
{
  test_case->builder.device = "/gpu:0";
  return tw_build_with (&test_case->builder, test_case->op->name, inputs, "%s", keywords);
}

static TwOutput
make_elementwise (TestCase *test_case)
{
  const TwShape shape = random_shape (test_case, 0, 5);
  const int count = tw_op_count_ports (test_case->op);
  TwOutput inputs[3];

  for (int i = 0; i < count; i++)
    {
      const TwShape input_shape = count > 1 ? random_broadcastable_shape (test_case, shape) : shape;

      inputs[i] = i == 0 && (op_name_contains (test_case, "Select") || op_name_contains (test_case, "Cast"))
                      ? build_random_values (test_case, TW_BOOL, input_shape, 0, 1)
                      : build_special_floats (test_case, input_shape);
    }
  return build_on_gpu (test_case, (TwInputs) { count, inputs },
                       op_name_contains (test_case, "Cast") ? "DstT=float32" : "");
}

static TwOutput
make_shaped (TestCase *test_case)
{
  const TwShape shape = random_shape (
      test_case, op_name_contains (test_case, "Bias") || op_name_contains (test_case, "Softmax") ? 1 : 0, 4);
  const TwOutput x = build_random_floats (test_case, shape);

  if (op_name_contains (test_case, "AddN"))
    return build_on_gpu (
        test_case,
        (TwInputs) { random_in_range (test_case, 1, 3), (TwOutput[]) { x, build_random_floats (test_case, shape),
                                                                       build_random_floats (test_case, shape) } },
        "");
  if (op_name_contains (test_case, "Fill"))
    return build_on_gpu (
        test_case, TW_INPUTS (build_shape_vector (test_case, shape), build_random_floats (test_case, TW_SHAPE_SCALAR)),
        "");
  if (op_name_contains (test_case, "Random"))
    return build_on_gpu (test_case, TW_INPUTS (build_shape_vector (test_case, shape)),
                         test_case->case_index % 2 == 0 ? "" : "seed=5 seed2=9");
  if (op_name_contains (test_case, "Unbroadcast"))
    return build_on_gpu (
        test_case, TW_INPUTS (x, build_random_floats (test_case, random_broadcastable_shape (test_case, shape))), "");
  if (g_str_equal (test_case->op->name, "BiasAdd"))
    return build_on_gpu (test_case,
                         TW_INPUTS (x, build_random_floats (test_case, TW_SHAPE (tw_shape_dim (&shape, -1)))), "");
  return build_on_gpu (test_case, TW_INPUTS (x), "");
}

static TwOutput
make_with_axes (TestCase *test_case)
{
  const TwShape shape = random_shape (test_case, 1, 4);
  const TwOutput x = build_random_floats (test_case, shape);
  const char *const keywords = test_case->case_index % 3 == 0 ? "keep_dims=true" : "";
  TwShape axes = tw_shape_from_rank (shape.rank);

  for (int i = 0; i < shape.rank; i++)
    {
      const int other = random_in_range (test_case, 0, i);

      axes.dims[i] = axes.dims[other];
      axes.dims[other] = i;
    }
  if (op_name_contains (test_case, "Transpose"))
    return build_on_gpu (test_case, TW_INPUTS (x, build_shape_vector (test_case, axes)), "");
  axes.dims[0] -= random_in_range (test_case, 0, 1) ? shape.rank : 0;
  axes.rank = random_in_range (test_case, 0, shape.rank);

  const TwOutput axes_input = build_shape_vector (test_case, axes);
  if (!op_name_contains (test_case, "Grad"))
    return build_on_gpu (test_case, TW_INPUTS (x, axes_input), keywords);
  return build_on_gpu (
      test_case,
      TW_INPUTS (tw_build_with (&test_case->builder, "Sum", TW_INPUTS (x, axes_input), "%s", keywords), x, axes_input),
      keywords);
}

static TwOutput
make_with_labels (TestCase *test_case)
{
  const TwDType dtype = test_case->case_index % 3 == 0 ? TW_INT64 : TW_INT32;
  const TwShape shape = TW_SHAPE (random_shape (test_case, 1, 1).dims[0], random_in_range (test_case, 1, 12));

  if (op_name_contains (test_case, "OneHot"))
    {
      const TwShape labels = random_shape (test_case, 0, 3);
      g_autofree char *axis = g_strdup_printf ("axis=%d", random_in_range (test_case, -1, labels.rank));

      return build_on_gpu (test_case,
                           TW_INPUTS (build_random_values (test_case, dtype, labels, -1, 5),
                                      build_random_values (test_case, TW_INT32, TW_SHAPE_SCALAR, 1, 5),
                                      build_random_floats (test_case, TW_SHAPE_SCALAR),
                                      build_random_floats (test_case, TW_SHAPE_SCALAR)),
                           axis);
    }
  return build_on_gpu (
      test_case,
      TW_INPUTS (build_random_values (test_case, TW_FLOAT32, shape, -100, 100),
                 op_name_contains (test_case, "Sparse")
                     ? build_random_values (test_case, dtype, TW_SHAPE (shape.dims[0]), 0, (double) shape.dims[1] - 1)
                     : build_random_values (test_case, TW_FLOAT32, shape, 0, 1)),
      "");
}

static TwOutput
make_matmul (TestCase *test_case)
{
  const TwShape n = random_shape (test_case, 3, 3);
  const bool transpose_a = random_in_range (test_case, 0, 1);
  const bool transpose_b = random_in_range (test_case, 0, 1);
  g_autofree char *keywords =
      g_strdup_printf ("transpose_a=%s transpose_b=%s", transpose_a ? "true" : "false", transpose_b ? "true" : "false");

  return build_on_gpu (
      test_case,
      TW_INPUTS (build_random_floats (test_case, TW_SHAPE (n.dims[transpose_a], n.dims[!transpose_a])),
                 build_random_floats (test_case, TW_SHAPE (n.dims[1 + transpose_b], n.dims[2 - transpose_b]))),
      keywords);
}

/* For windows of at least 2×2 and at most 5×5, gaps included. */
static GString *
random_window (const TestCase *test_case, bool with_dilation)
{
  GString *keywords = g_string_new (NULL);

  g_string_append_printf (keywords, "strides=[1,%d,%d,1] ", random_in_range (test_case, 1, 3),
                          random_in_range (test_case, 1, 3));
  if (with_dilation)
    g_string_append_printf (keywords, "dilations=[1,%d,%d,1] ", random_in_range (test_case, 1, 2),
                            random_in_range (test_case, 1, 2));
  if (test_case->case_index % 3 == 0)
    g_string_append_printf (keywords, "padding=EXPLICIT explicit_paddings=[0,0,%d,%d,%d,%d,0,0]",
                            random_in_range (test_case, 0, 1), random_in_range (test_case, 0, 1),
                            random_in_range (test_case, 0, 1), random_in_range (test_case, 0, 1));
  else
    g_string_append (keywords, test_case->case_index % 3 == 1 ? "padding=SAME" : "padding=VALID");
  return keywords;
}

static TwShape
random_images (const TestCase *test_case, int channels)
{
  return TW_SHAPE (test_case->case_index == 1 ? 0 : random_in_range (test_case, 1, 3),
                   random_in_range (test_case, 5, 9), random_in_range (test_case, 5, 9), channels);
}

static TwOutput
make_convolution (TestCase *test_case)
{
  const int groups = random_in_range (test_case, 1, 3);
  const int depth = random_in_range (test_case, 1, 3);
  const TwShape images = random_images (test_case, groups * depth);
  const TwShape weights = TW_SHAPE (random_in_range (test_case, 1, 3), random_in_range (test_case, 1, 3), depth,
                                    groups * random_in_range (test_case, 1, 3));
  const TwOutput x = build_random_floats (test_case, images);
  const TwOutput filter = build_random_floats (test_case, weights);
  g_autoptr (GString) window = random_window (test_case, true);
  const TwOutput y = tw_build_with (&test_case->builder, "Conv2D", TW_INPUTS (x, filter), "%s", window->str);

  if (op_name_contains (test_case, "Input"))
    return build_on_gpu (test_case, TW_INPUTS (build_shape_vector (test_case, images), filter, y), window->str);
  return build_on_gpu (test_case,
                       op_name_contains (test_case, "Filter")
                           ? TW_INPUTS (x, build_shape_vector (test_case, weights), y)
                           : TW_INPUTS (x, filter),
                       window->str);
}

static TwOutput
make_pool (TestCase *test_case)
{
  const bool is_max = op_name_contains (test_case, "Max");
  const TwShape images = random_images (test_case, random_in_range (test_case, 1, 4));
  const TwOutput x = is_max ? build_special_floats (test_case, images) : build_random_floats (test_case, images);
  g_autoptr (GString) window = random_window (test_case, is_max);

  g_string_append_printf (window, " ksize=[1,%d,%d,1]", random_in_range (test_case, 2, 3),
                          random_in_range (test_case, 2, 3));
  if (test_case->case_index % 3 != 1 && random_in_range (test_case, 0, 1))
    g_string_append (window, " ceil_mode=true");
  if (!is_max && random_in_range (test_case, 0, 1))
    g_string_append (window, " count_include_pad=true");
  if (!op_name_contains (test_case, "Grad"))
    return build_on_gpu (test_case, TW_INPUTS (x), window->str);

  const TwOutput y =
      tw_build_with (&test_case->builder, is_max ? "MaxPool" : "AvgPool", TW_INPUTS (x), "%s", window->str);
  g_assert_no_error (test_case->builder.error);

  const TwOutput dy = build_random_floats (test_case, tw_output_get_info (y)->shape);
  return build_on_gpu (
      test_case, is_max ? TW_INPUTS (x, y, dy) : TW_INPUTS (build_shape_vector (test_case, images), dy), window->str);
}

static TwOutput
make_variable_update (TestCase *test_case)
{
  const TwShape shape = random_shape (test_case, 0, 3);
  TwOutput inputs[10];
  int count = 0;

  for (const TwPort *port = test_case->op->inputs; port->name != NULL; port++)
    if (port->flags & TW_PORT_HANDLE)
      {
        const TwOutput first = build_random_values (test_case, TW_FLOAT32, shape, 0.1, 1);

        inputs[count++] = tw_build_variable (
            &test_case->builder, &(TwVariableSpec) { port->name, TW_FLOAT32, shape, true, tw_initialize_from, &first });
      }
    else if (g_strv_contains (TW_NAMES ("grad", "delta", "value"), port->name))
      inputs[count++] = build_random_floats (test_case, shape);
    else
      inputs[count++] = build_random_values (test_case, TW_FLOAT32, TW_SHAPE_SCALAR, 0.1, 0.9);
  return build_on_gpu (test_case, (TwInputs) { count, inputs },
                       count > 3 && test_case->case_index % 2 == 0 ? "use_nesterov=true" : "");
}

static TwOutput
make_node (TestCase *test_case)
{
  static const struct
  {
    const char *names;
    TwOutput (*make) (TestCase *test_case);
  } makers[] = {
    { "^(Apply|Assign)", make_variable_update },
    { "Pool", make_pool },
    { "^Conv", make_convolution },
    { "^MatMul", make_matmul },
    { "OneHot|CrossEntropy", make_with_labels },
    { "^(Sum|Mean|Transpose)", make_with_axes },
    { "AddN|Fill|Random|Unbroadcast|Bias|Softmax", make_shaped },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (makers); i++)
    if (g_regex_match_simple (makers[i].names, test_case->op->name, 0, 0))
      return makers[i].make (test_case);
  return make_elementwise (test_case);
}

/* Returns the record of node, from a traced run after variable initialization. */
static TwRecord *
run_node (TwSession *session, const TwNode *node, TwOutput initializer)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwRun) run =
      tw_run_new (session, &(TwRequest) { TW_INPUTS (tw_node_output (node, TW_EFFECT)) }, TW_RUN_TRACED, &error);

  g_assert_no_error (error);
  g_assert_null (fetch_output (session, initializer));
  (void) tw_run_finish (run, NULL, &error);
  g_assert_no_error (error);
  return tw_record_ref (tw_run_get_record (run, tw_run_count_steps (run) - 1));
}

/* The same seed builds the same graph with and without on_gpu; without it, no node is assigned a device. */
static TwSession *
run_test_case (const TwOp *op, int case_index, bool on_gpu, TwRecord **record)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_autoptr (GRand) rng = g_rand_new_with_seed (g_str_hash (op->name) + case_index);
  TestCase test_case = { { .graph = graph }, rng, op, case_index };
  TwNode *const node = (TwNode *) make_node (&test_case).node;
  const TwOutput initializer = tw_build_global_initializer (&test_case.builder);
  TwSession *session =
      tw_session_new_with_config (graph, &(TwSessionConfig) { .reference_only = true, .seed = 3 }, NULL);

  g_assert_no_error (test_case.builder.error);
  tw_builder_clear (&test_case.builder);
  if (!on_gpu)
    g_clear_pointer (&node->device, g_free);
  *record = run_node (session, node, initializer);
  return session;
}

static void
test_kernel (gconstpointer data)
{
  const TwGpuKernel *const kernel = data;
  const TwOp *const op = tw_op_find (kernel->op);

  for (int case_index = 0; case_index < CASES_PER_OP; case_index++)
    {
      g_autoptr (TwRecord) actual = NULL;
      g_autoptr (TwRecord) reference = NULL;
      g_autoptr (TwSession) gpu = run_test_case (op, case_index, true, &actual);
      g_autoptr (TwSession) cpu = run_test_case (op, case_index, false, &reference);

      g_assert_cmpstr (actual->kernel, ==, kernel->functions);
      g_assert_cmpstr (reference->kernel, ==, "reference");
      for (int i = 0; i < reference->context.n_out; i++)
        expect_close (actual->context.out[i].value, reference->context.out[i].value,
                      op->flags & TW_OP_RANDOM ? 0 : 1e-4);
      for (int i = 0; op->inputs[i].flags & TW_PORT_HANDLE; i++)
        {
          g_autoptr (TwTensor) updated = tw_session_get_variable (gpu, actual->context.in[i].resource);
          g_autoptr (TwTensor) expected = tw_session_get_variable (cpu, reference->context.in[i].resource);

          expect_close (updated, expected, 1e-4);
        }
    }
}

/* Eleven images, whose patches need two im2col chunks, in all three passes. */
static void
test_large_convolution (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_autoptr (GRand) rng = g_rand_new_with_seed (1);
  TestCase test_case = { { .graph = graph }, rng };
  const TwShape images = TW_SHAPE (11, 64, 64, 1);
  const TwShape weights = TW_SHAPE (20, 20, 1, 1);
  const TwOutput x = build_random_floats (&test_case, images);
  const TwOutput filter = build_random_floats (&test_case, weights);
  const TwOutput dy = build_random_floats (&test_case, images);
  const char *const ops[] = { "Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter" };
  const TwInputs inputs[] = { TW_INPUTS (x, filter), TW_INPUTS (build_shape_vector (&test_case, images), filter, dy),
                              TW_INPUTS (x, build_shape_vector (&test_case, weights), dy) };
  g_autoptr (TwSession) cpu = open_session (&test_case.builder);
  g_autoptr (TwSession) gpu = tw_session_new_with_config (graph, &(TwSessionConfig) { "/gpu:0" }, NULL);

  for (size_t pass = 0; pass < G_N_ELEMENTS (ops); pass++)
    {
      const TwOutput result =
          tw_build_with (&test_case.builder, ops[pass], inputs[pass], "strides=[1,1,1,1] padding=SAME");
      g_autoptr (TwTensor) actual = fetch_output (gpu, result);
      g_autoptr (TwTensor) reference = fetch_output (cpu, result);

      expect_close (actual, reference, 5e-3);
    }
}

/* A misspelled name would silently leave its op on the CPU. */
static void
test_names (void)
{
  for (const TwGpuKernel *const *family = tw_gpu_kernel_tables; *family != NULL; family++)
    for (const TwGpuKernel *kernel = *family; kernel->op != NULL; kernel++)
      g_assert_cmpstr (tw_op_find (kernel->op)->name, ==, kernel->op);
}

void
add_kernel_tests (void)
{
  g_test_add_func ("/kernels/names", test_names);
  for (const TwGpuKernel *const *family = tw_gpu_kernel_tables; *family != NULL; family++)
    for (const TwGpuKernel *kernel = *family; kernel->op != NULL; kernel++)
      if (kernel->functions != NULL)
        {
          g_autofree char *path = g_strconcat ("/kernels/", kernel->op, NULL);

          g_test_add_data_func (path, kernel, test_kernel);
        }
  g_test_add_func ("/kernels/large-convolution", test_large_convolution);
}
