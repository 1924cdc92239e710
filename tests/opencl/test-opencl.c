/* Tests for GPU placement, the resulting copies, and GPU training. */
#include "engine/graph/variables.h"
#include "engine/model/model.h"
#include "engine/training/trainer.h"
#include "tests/opencl/spy.h"
#include "tests/opencl/suites.h"
#include "tests/support/documents.h"

static const TwSessionConfig on_gpu = { "/gpu:0" };

/* Formats each step as "op device", without the device name's punctuation: "Const gpu0, Copy cpu0". */
static char *
describe_plan (TwSession *session, TwOutput output, GError **error)
{
  const TwPlan *const plan = tw_session_get_plan (session, &(TwRequest) { TW_INPUTS (output) }, error);
  GString *text = g_string_new (NULL);

  for (int i = 0; plan != NULL && i < plan->n_steps; i++)
    g_string_append_printf (text, "%s%s %.3s%d", i > 0 ? ", " : "", plan->steps[i].node->op->name,
                            plan->steps[i].device->name + 1, plan->steps[i].device->index);
  return g_string_free (text, FALSE);
}

static void
expect_plan (TwSession *session, TwOutput output, const char *expected)
{
  g_autoptr (GError) error = NULL;
  g_autofree char *text = describe_plan (session, output, &error);

  g_assert_no_error (error);
  g_assert_cmpstr (text, ==, expected);
}

static TwOutput
build_on (TwBuilder *builder, const char *device, const char *op, TwInputs inputs)
{
  builder->device = device;

  const TwOutput output = tw_build (builder, op, inputs);
  builder->device = NULL;
  return output;
}

static void
test_default_device (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  g_autoptr (TwSession) session = tw_session_new_with_config (graph, &on_gpu, NULL);
  const TwOutput floor = tw_build (&builder, "Floor", TW_INPUTS (build_constant (&builder, "[1.5, -2.5]")));
  const TwOutput sum = tw_build (&builder, "Add", TW_INPUTS (floor, tw_build (&builder, "Square", TW_INPUTS (floor))));
  const TwOutput integer_result = tw_build (&builder, "Neg", TW_INPUTS (build_constant (&builder, "7")));
  const TwOutput explicit_cpu = build_on (&builder, "/cpu:0", "Neg", TW_INPUTS (build_constant (&builder, "7.0")));

  /* Both consumers of Floor share one copy. */
  expect_plan (session, sum, "Const gpu0, Copy cpu0, Floor cpu0, Copy gpu0, Square gpu0, Add gpu0, Copy cpu0");
  expect_fetch (session, sum, "[2, 6]");
  expect_plan (session, integer_result, "Const cpu0, Neg cpu0");
  expect_plan (session, explicit_cpu, "Const gpu0, Copy cpu0, Neg cpu0");
}

static void
test_hard_and_soft (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  g_autoptr (GError) error = NULL;
  g_autoptr (TwSession) hard = open_session (&builder);
  g_autoptr (TwSession) soft = tw_session_new_with_config (graph, &(TwSessionConfig) { .soft_placement = true }, NULL);
  const TwOutput square = build_on (&builder, "/device:GPU:0", "Square", TW_INPUTS (build_constant (&builder, "1.5")));
  const TwOutput floor = build_on (&builder, "/gpu:0", "Floor", TW_INPUTS (square));
  const TwOutput second = build_on (&builder, "/gpu:1", "Neg", TW_INPUTS (square));

  g_free (describe_plan (hard, floor, &error));
  g_assert_cmpstr (tw_error_get_node (error), ==, "Floor");
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "/gpu:0, which has no kernel for Floor (float32)");
  expect_plan (soft, floor, "Const cpu0, Copy gpu0, Square gpu0, Copy cpu0, Floor cpu0");
  expect_fetch (soft, floor, "2");
  expect_plan (hard, second, "Const cpu0, Copy gpu0, Square gpu0, Copy gpu1, Neg gpu1, Copy cpu0");
  expect_fetch (hard, second, "-2.25");
}

static void
test_variables (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph, .device = "/gpu:0" };
  g_autoptr (TwSession) session = open_session (&builder);
  const TwOutput v = tw_build_variable (
      &builder, &(TwVariableSpec) { "v", TW_FLOAT32, TW_SHAPE (2), true, tw_initialize_filled, &(double) { 1 } });
  const TwOutput step = build_constant (&builder, "[1.0, 2]");
  const TwOutput add = build_on (&builder, NULL, "AssignAdd", TW_INPUTS (v, step));
  const TwOutput on_cpu = build_on (&builder, "/cpu:0", "AssignAdd", TW_INPUTS (v, step));
  const TwOutput effect = tw_node_output (add.node, TW_EFFECT);

  /* An update is placed on its variable's device, and needs no transfer after the first run. */
  expect_plan (session, effect, "Variable gpu0, Const gpu0, AssignAdd gpu0");
  fetch_output (session, tw_build_global_initializer (&builder));
  fetch_output (session, effect);
  spy_pop_transfer_counts ();
  fetch_output (session, effect);

  const TransferCounts transfers = spy_pop_transfer_counts ();
  g_assert_cmpint (transfers.reads + transfers.writes, ==, 0);

  g_autoptr (TwTensor) earlier = fetch_output (session, v);
  expect_fetch (session, on_cpu, "[4, 7]");
  expect_fetch (session, add, "[5, 9]");
  expect_tensor (earlier, "[3, 5]");

  g_autoptr (TwRun) run = tw_run_new (session, &(TwRequest) { TW_INPUTS (add) }, TW_RUN_TRACED, NULL);
  g_assert_true (tw_run_finish (run, NULL, NULL));
  expect_tensor (tw_run_get_record (run, 2)->context.in[0].value, "[5, 9]");
  expect_tensor (tw_run_get_record (run, 2)->context.out[0].value, "[6, 11]");
  tw_run_rewind (run, 0);
  expect_fetch (session, v, "[5, 9]");
}

static void
test_wrong_label (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph, .device = "/gpu:0" };
  g_autoptr (TwSession) session = open_session (&builder);
  g_autoptr (GError) error = NULL;
  const TwOutput loss =
      tw_build (&builder, "SparseSoftmaxCrossEntropyWithLogits",
                TW_INPUTS (build_constant (&builder, "[[1.0, 2]]"), build_constant (&builder, "[2]")));

  (void) tw_session_run_request (session, &(TwRequest) { TW_INPUTS (loss) }, NULL, &error);
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "got the label 2");
}

/* With assigns_layers, each layer is explicitly assigned to the GPU. */
static TwTrainer *
new_trainer (const char *example, int batch, const TwSessionConfig *config, bool assigns_layers)
{
  g_autoptr (TwDocument) document = open_example (example);
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  g_autoptr (GError) error = NULL;
  TwTrainingSettings settings;

  for (guint i = 0; assigns_layers && i < document->items->len; i++)
    apply_edit (&document,
                tw_edit_set_device (document, ((const TwItem *) document->items->pdata[i])->id, "/gpu:0", NULL));
  g_assert_true (tw_training_settings_from_json (json_object_get (document->settings, "training"), &settings, NULL));
  settings.batch_size = batch;

  g_autoptr (TwLowering) lowering = tw_lower (document);
  TwTrainer *trainer = tw_trainer_new (lowering, digits, &settings, NULL, config, &error);
  g_assert_no_error (error);
  return trainer;
}

static double
run_training_step (TwTrainer *trainer)
{
  g_autoptr (GError) error = NULL;
  TwStepResult result;

  (void) tw_trainer_step (trainer, &result, &error);
  g_assert_no_error (error);
  return result.loss;
}

static void
test_copies_of_a_training_step (void)
{
  g_autoptr (TwTrainer) trainer = new_trainer ("lenet", 64, &on_gpu, false);
  g_autoptr (TwTensor) labels = NULL;
  g_autoptr (TwRunSpec) run_spec = tw_trainer_create_step_run_spec (trainer, &labels, NULL);
  const TwRequest request = tw_run_spec_get_request (run_spec);
  const TwPlan *const plan = tw_session_get_plan (trainer->session, &request, NULL);
  g_autoptr (GString) copies = g_string_new (NULL);

  for (int i = 0; i < plan->n_steps; i++)
    if (tw_node_is_copy (plan->steps[i].node))
      g_string_append_printf (copies, "%s to %s; ", plan->steps[i].node->inputs[0].node->name,
                              plan->steps[i].device->name);
  g_assert_cmpstr (
      copies->str, ==,
      "input to /gpu:0; labels to /gpu:0; loss/Mean to /cpu:0; learning_rate to /gpu:0; output to /cpu:0; ");

  /* After the first step has uploaded the constants, these are the only OpenCL transfers. */
  run_training_step (trainer);
  spy_pop_transfer_counts ();
  run_training_step (trainer);

  const TransferCounts transfers = spy_pop_transfer_counts ();
  g_assert_cmpint (transfers.writes, ==, 3);
  g_assert_cmpuint (transfers.bytes_written, ==, sizeof (float) * (64 * 28 * 28 + 64 + 1));
  g_assert_cmpint (transfers.reads, ==, 2);
  g_assert_cmpuint (transfers.bytes_read, ==, sizeof (float) * (1 + 64 * 10));
}

/* The second loss depends on every gradient and update and, with dropout, on identical random numbers. */
static void
test_training (gconstpointer example)
{
  g_autoptr (TwTrainer) cpu = new_trainer (example, 2, NULL, false);
  g_autoptr (TwTrainer) gpu = new_trainer (example, 2, &on_gpu, true);

  for (int step = 0; step < 2; step++)
    {
      const double expected = run_training_step (cpu);

      spy_pop_transfer_counts ();

      const double actual = run_training_step (gpu);
      g_assert_cmpfloat_with_epsilon (actual, expected, 1e-3 * expected);
    }

  const TransferCounts transfers = spy_pop_transfer_counts ();
  g_assert_cmpint (transfers.writes, ==, 3);
  g_assert_cmpint (transfers.reads, ==, 2);
  expect_close (tw_trainer_get_last_gradient (gpu, 0), tw_trainer_get_last_gradient (cpu, 0), 1e-2);
}

/* The leak checker cannot distinguish these buffers from the driver's, so this test runs last. */
static void
test_no_buffer_leak (void)
{
  g_assert_cmpuint (tw_gpu_from_device (get_gpu (0))->used_bytes, ==, 0);
  g_assert_cmpuint (tw_gpu_from_device (get_gpu (1))->used_bytes, ==, 0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_kernel_tests ();
  g_test_add_func ("/placement/default-device", test_default_device);
  g_test_add_func ("/placement/hard-and-soft", test_hard_and_soft);
  g_test_add_func ("/placement/variables", test_variables);
  g_test_add_func ("/placement/wrong-label", test_wrong_label);
  g_test_add_func ("/training/copies", test_copies_of_a_training_step);
  g_test_add_data_func ("/training/lenet", "lenet", test_training);
  g_test_add_data_func ("/training/toolbox", "toolbox", test_training);
  g_test_add_data_func ("/training/deep-mnist", "deep-mnist", test_training);
  g_test_add_data_func ("/training/small-vgg", "small-vgg", test_training);
  add_failure_tests ();
  g_test_add_func ("/end/no-buffer-leak", test_no_buffer_leak);
  return g_test_run ();
}
