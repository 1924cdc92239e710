/* Diagnosis of failed training, and recovery by rewinding to the first bad step. */
#include "engine/interop/model-import.h"
#include "engine/model/model.h"
#include "engine/training/diagnosis.h"
#include "tests/support/scratch.h"

#define BUDGET ((size_t) 1 << 24)

typedef struct
{
  TwTrainer *trainer;
  TwCheckpointReplay *replay;
  double learning_rate; /* at which this model trains stably */
} Training;

static void
training_clear (Training *training)
{
  tw_checkpoint_replay_free (training->replay);
  tw_trainer_free (training->trainer);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Training, training_clear)

/* Uses a small batch size to keep the tests fast. */
static Training
start_training (const char *example, TwOptimizerKind optimizer, bool is_trained)
{
  g_autoptr (TwModel) model = tw_model_open (example, NULL);
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  TwTrainingSettings settings;

  g_assert_true (
      tw_training_settings_from_json (json_object_get (model->document->settings, "training"), &settings, NULL));
  if (settings.optimizer != optimizer)
    settings.learning_rate = tw_optimizer_get_default_learning_rate (optimizer);
  settings.optimizer = optimizer;
  settings.batch_size = MIN (settings.batch_size, 16);

  TwTrainer *trainer = tw_trainer_new (lowering, digits, &settings, is_trained ? model->variables : NULL,
                                       &(TwSessionConfig) { .threads = 1 }, NULL);
  g_assert_nonnull (trainer);
  return (Training) { trainer, tw_checkpoint_replay_new (trainer, BUDGET), settings.learning_rate };
}

/* Returns the node at which the loss overflowed, or NULL. */
static const TwNode *
run_steps (const Training *training, double learning_rate, int steps)
{
  g_autoptr (GError) error = NULL;
  TwStepResult result;

  for (int i = 0; i < steps; i++)
    if (!tw_checkpoint_replay_step (training->replay, learning_rate, &result, &error))
      {
        g_assert_true (training->trainer->has_diverged);
        return tw_graph_find_node (training->trainer->task->lowering->graph, tw_error_get_node (error));
      }
  return NULL;
}

static TwDiagnosis
train_and_diagnose (const Training *training, double learning_rate, int steps)
{
  const TwNode *const overflow = run_steps (training, learning_rate, steps);
  g_auto (TwEvaluation) evaluation = {};

  if (overflow != NULL)
    return tw_diagnosis_compute_for_overflow (training->replay, overflow);
  g_assert_true (tw_evaluate (training->trainer->task, training->trainer->session, NULL, NULL, &evaluation, NULL));
  return tw_diagnosis_compute (training->replay, &evaluation, NULL);
}

static double
evaluate_at_step (const Training *training, int64_t step)
{
  g_auto (TwEvaluation) evaluation = {};

  while (tw_trainer_get_step (training->trainer) != step)
    g_assert_true (tw_checkpoint_replay_seek_toward (training->replay, step, NULL));
  g_assert_true (tw_evaluate (training->trainer->task, training->trainer->session, NULL, NULL, &evaluation, NULL));
  return evaluation.accuracy;
}

static void
expect_recoverable (const char *example, TwOptimizerKind optimizer, int steps)
{
  g_auto (Training) training = start_training (example, optimizer, true);

  g_assert_null (run_steps (&training, training.learning_rate / 2, 5));

  const TwDiagnosis diagnosis = train_and_diagnose (&training, 1000, steps);
  g_test_message ("%s, %s: failure kind %d at %s, from step %d, loss %g to %g", example, tw_optimizer_names[optimizer],
                  diagnosis.failure, diagnosis.node != NULL ? diagnosis.node->name : "no node",
                  (int) diagnosis.first_bad_step, diagnosis.loss_before, diagnosis.loss_after);
  g_assert_cmpint (diagnosis.failure, !=, TW_FAILURE_NONE);
  g_assert_cmpfloat (diagnosis.learning_rate, ==, 1000);
  g_assert_cmpfloat (diagnosis.suggested_learning_rate, ==, training.learning_rate / 2);
  g_assert_cmpint (diagnosis.first_bad_step, >=, 5);
  g_assert_cmpfloat (evaluate_at_step (&training, diagnosis.first_bad_step), >, 0.9);
}

static void
test_excessive_learning_rate (gconstpointer optimizer)
{
  expect_recoverable ("lenet", GPOINTER_TO_INT (optimizer), 25);
  expect_recoverable ("toolbox", GPOINTER_TO_INT (optimizer), 300);
}

static void
test_diagnosis_names_node (void)
{
  g_auto (Training) lenet = start_training ("lenet", TW_OPTIMIZER_ADAM, true);
  g_auto (Training) toolbox = start_training ("toolbox", TW_OPTIMIZER_SGD, false);
  const TwDiagnosis dead = train_and_diagnose (&lenet, 1000, 25);
  const TwDiagnosis saturated = train_and_diagnose (&toolbox, 1000, 25);

  g_assert_cmpint (dead.failure, ==, TW_FAILURE_DEAD);
  g_assert_cmpstr (dead.node->op->name, ==, "Relu");
  g_assert_cmpint (dead.first_bad_step, ==, 0);
  g_assert_cmpfloat (dead.loss_after, >, 1e6);
  g_assert_cmpfloat (dead.suggested_learning_rate, ==, 0.001);
  g_assert_cmpint (saturated.failure, ==, TW_FAILURE_SATURATED);
  g_assert_cmpstr (saturated.node->op->name, ==, "Sigmoid");
  g_assert_cmpint (saturated.first_bad_step, ==, 0);
}

/* From scratch the sigmoids stay at chance accuracy for a while, which is not a failure until it has lasted two
 * epochs. */
static void
test_slow_start_is_not_a_failure (void)
{
  g_auto (Training) toolbox = start_training ("toolbox", TW_OPTIMIZER_SGD, false);

  g_assert_cmpint (train_and_diagnose (&toolbox, toolbox.learning_rate, 100).failure, ==, TW_FAILURE_NONE);
  g_assert_cmpfloat (evaluate_at_step (&toolbox, 100), <, 0.19);
}

/* A single Dense layer has no activation that could die, so it keeps classifying digits while its loss diverges. */
static void
test_overshooting_above_chance (void)
{
  g_autoptr (GBytes) json =
      BYTES_OF ("{\"format\": \"tensorwalk\", \"version\": 1, \"nodes\": ["
                "{\"name\": \"input\", \"type\": \"input\"},"
                "{\"name\": \"scores\", \"type\": \"dense\", \"attrs\": {\"units\": 10}, \"inputs\": [\"input\"]}]}");
  g_auto (Training) linear = start_training (write_temp_file ("linear.json", json), TW_OPTIMIZER_SGD, false);
  const TwDiagnosis diagnosis = train_and_diagnose (&linear, 1000, 50);

  g_assert_cmpfloat (evaluate_at_step (&linear, 50), >, 0.3);
  g_assert_cmpint (diagnosis.failure, ==, TW_FAILURE_DIVERGED);
  g_assert_cmpint (diagnosis.first_bad_step, ==, 0);
  g_assert_cmpfloat (diagnosis.learning_rate, ==, 1000);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  for (int kind = 0; tw_optimizer_names[kind] != NULL; kind++)
    {
      g_autofree char *path = g_strconcat ("/diagnosis/a-rate-of-1000/", tw_optimizer_names[kind], NULL);

      g_test_add_data_func (path, GINT_TO_POINTER (kind), test_excessive_learning_rate);
    }
  g_test_add_func ("/diagnosis/the-node-is-named", test_diagnosis_names_node);
  g_test_add_func ("/diagnosis/slow-start-is-not-a-failure", test_slow_start_is_not_a_failure);
  g_test_add_func ("/diagnosis/overshooting-above-chance", test_overshooting_above_chance);
  return g_test_run ();
}
