/* The trainer: its batches, its checkpoints and its errors. */
#include "engine/core/keyword-arguments.h"
#include "engine/lowering/variable-io.h"
#include "engine/training/checkpoint-replay.h"
#include "engine/training/evaluation.h"
#include "tests/support/expect.h"

#include <string.h>

static const TwTrainingSettings adam = { TW_LOSS_CROSS_ENTROPY, TW_OPTIMIZER_ADAM, 0.01, 16, 7 };

/* Each layer is its type followed by keyword text, and its input is the previous layer. */
static TwTrainer *
new_trainer (const char *const *layers, const TwTrainingSettings *settings, GError **error)
{
  g_autoptr (TwDocument) document = tw_document_new ("test");
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  TwId previous = 0;

  for (; *layers != NULL; layers++)
    {
      g_autofree char *type = g_strndup (*layers, strcspn (*layers, " "));
      g_autofree char *name = g_strdup_printf ("%s%u", type, previous);
      TwItem *item = tw_item_new (type, name);

      json_object_update_new (item->attrs, tw_keywords_parse (*layers + strlen (type), NULL));
      if (previous != 0)
        tw_item_set_input (item, 0, (TwEdge) { previous });
      previous = tw_document_add_item (document, item);
    }

  g_autoptr (TwLowering) lowering = tw_lower (document);
  return tw_trainer_new (lowering, digits, settings, NULL, &(TwSessionConfig) { .threads = 1 }, error);
}

static TwTrainer *
new_full_trainer (const TwTrainingSettings *settings)
{
  g_autoptr (GError) error = NULL;
  TwTrainer *trainer =
      new_trainer (TW_NAMES ("input", "convolution filters=2", "batch-norm", "dropout rate=0.5", "dense", "softmax"),
                   settings, &error);

  g_assert_no_error (error);
  return trainer;
}

static GHashTable *
train_steps (TwTrainer *trainer, int steps)
{
  g_autoptr (GError) error = NULL;
  TwStepResult result;

  for (int i = 0; i < steps; i++)
    {
      (void) tw_trainer_step (trainer, &result, &error);
      g_assert_no_error (error);
    }
  return tw_weights_collect (trainer->session);
}

static guint
count_changed (GHashTable *before, GHashTable *after)
{
  g_autofree gpointer *names = g_hash_table_get_keys_as_array (before, NULL);
  guint count = 0;

  for (gpointer *name = names; *name != NULL; name++)
    count += !tw_tensor_equal (g_hash_table_lookup (before, *name), g_hash_table_lookup (after, *name));
  return count;
}

static void
test_batch_sampler (void)
{
  g_auto (TwBatchSampler) sampler = { 50, 16, 1 };
  g_auto (TwBatchSampler) reseeded = { 50, 16, 2 };
  int64_t permutations[2][50];

  for (int step = 0; step < 8; step++)
    {
      const TwSampleIndices selection = tw_batch_sampler_get_indices (&sampler, step);

      g_assert_cmpint (selection.count, ==, step % 4 == 3 ? 2 : 16);
      memcpy (&permutations[step / 4][step % 4 * 16], selection.indices, selection.count * sizeof (int64_t));
    }
  for (int epoch = 0; epoch < 2; epoch++)
    {
      uint64_t seen = 0;

      for (int i = 0; i < 50; i++)
        seen |= UINT64_C (1) << permutations[epoch][i];
      g_assert_cmphex (seen, ==, (UINT64_C (1) << 50) - 1);
    }
  g_assert_cmpint (memcmp (permutations[0], permutations[1], sizeof permutations[0]), !=, 0);
  g_assert_cmpint (memcmp (permutations[0], tw_batch_sampler_get_indices (&sampler, 0).indices, 16 * sizeof (int64_t)),
                   ==, 0);
  g_assert_cmpint (memcmp (permutations[0], tw_batch_sampler_get_indices (&reseeded, 0).indices, 16 * sizeof (int64_t)),
                   !=, 0);
}

static void
test_settings (void)
{
  g_autoptr (json_t) sgd = tw_keywords_parse ("optimizer=sgd future=1", NULL);
  g_autoptr (json_t) invalid_json = tw_keywords_parse ("loss=hinge", NULL);
  g_autoptr (GError) error = NULL;
  TwTrainingSettings settings;

  g_assert_true (tw_training_settings_from_json (NULL, &settings, NULL));
  g_assert_true (settings.loss == TW_LOSS_CROSS_ENTROPY && settings.optimizer == TW_OPTIMIZER_ADAM);
  g_assert_true (settings.learning_rate == 0.001 && settings.batch_size == 64 && settings.seed == 0);
  g_assert_true (tw_training_settings_from_json (sgd, &settings, NULL));
  g_assert_true (settings.optimizer == TW_OPTIMIZER_SGD && settings.learning_rate == 0.1);
  g_assert_false (tw_training_settings_from_json (invalid_json, &settings, &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, "squared-error");
}

/* Rewinding, evaluating and tracing a step in a session copy do not change the result of training. */
static void
test_replay (void)
{
  g_autoptr (TwTrainer) trainer = new_full_trainer (&adam);
  g_autoptr (GHashTable) early = train_steps (trainer, 3);
  g_autoptr (GHashTable) late = train_steps (trainer, 4);
  g_auto (TwEvaluation) evaluation = {};

  g_assert_cmpuint (count_changed (early, late), ==, g_hash_table_size (early)); /* the moving averages too */
  g_assert_true (tw_weights_load (trainer->session, early, NULL));
  g_assert_cmpint (tw_trainer_get_step (trainer), ==, 3);
  g_assert_true (tw_evaluate (trainer->task, trainer->session, NULL, NULL, &evaluation, NULL));

  g_autoptr (TwTensor) labels = NULL;
  g_autoptr (TwRunSpec) run_spec = tw_trainer_create_step_run_spec (trainer, &labels, NULL);
  g_autoptr (TwSession) copy = tw_trainer_copy_session (trainer);
  const TwRequest request = tw_run_spec_get_request (run_spec);
  g_autoptr (TwRun) traced_run = tw_run_new (copy, &request, TW_RUN_TRACED, NULL);
  g_assert_true (tw_run_finish (traced_run, NULL, NULL));
  g_assert_cmpint (tw_trainer_get_step (trainer), ==, 3);

  g_autoptr (GHashTable) replayed = train_steps (trainer, 4);
  g_assert_cmpuint (count_changed (late, replayed), ==, 0);
}

static void
seek_to_step (TwCheckpointReplay *replay, int64_t step)
{
  while (tw_trainer_get_step (replay->trainer) != step)
    g_assert_true (tw_checkpoint_replay_seek_toward (replay, step, NULL));
}

/* The budget allows three checkpoints, so some are evicted. The learning rate changes at every step. */
static void
test_rewinding (void)
{
  g_autoptr (TwTrainer) trainer = new_full_trainer (&adam);
  g_autoptr (GPtrArray) states = g_ptr_array_new_with_free_func ((GDestroyNotify) g_hash_table_unref);
  g_autoptr (TwCheckpointReplay) replay = tw_checkpoint_replay_new (trainer, 500000);
  TwStepResult result;

  g_ptr_array_add (states, tw_weights_collect (trainer->session));
  for (int step = 0; step < 70; step++)
    {
      g_assert_true (tw_checkpoint_replay_step (replay, 0.01 / (step + 1), &result, NULL));
      g_ptr_array_add (states, tw_weights_collect (trainer->session));
      g_assert_cmpuint (replay->checkpoints->len, ==, MIN (1 + (step + 1) / 16, 3));
    }
  g_assert_cmpint (replay->interval, ==, 32); /* the interval has doubled */
  for (const int *step = (const int[]) { 49, 3, 70, 32, 0, 9, -1 }; *step >= 0; step++)
    {
      seek_to_step (replay, *step);

      g_autoptr (GHashTable) state = tw_weights_collect (trainer->session);
      g_assert_cmpuint (count_changed (states->pdata[*step], state), ==, 0);
    }

  /* Another rate from step 9 on makes a branch, which is then the one that is replayed. */
  g_assert_true (tw_checkpoint_replay_step (replay, 0.5, &result, NULL));
  g_assert_cmpint (replay->end_step, ==, 10);

  g_autoptr (GHashTable) branch = tw_weights_collect (trainer->session);
  seek_to_step (replay, 2);
  seek_to_step (replay, 10);

  g_autoptr (GHashTable) replayed = tw_weights_collect (trainer->session);
  g_assert_cmpuint (count_changed (states->pdata[10], branch), >, 0);
  g_assert_cmpuint (count_changed (branch, replayed), ==, 0);
}

static void
test_an_autoencoder_learns_its_input (void)
{
  const TwTrainingSettings settings = { TW_LOSS_SQUARED_ERROR, TW_OPTIMIZER_ADAM, 0.05, 4 };
  g_autoptr (TwTrainer) trainer = new_trainer (TW_NAMES ("input", "convolution filters=1 size=1"), &settings, NULL);
  g_autoptr (GHashTable) learned = train_steps (trainer, 150);

  g_assert_cmpint (trainer->task->kind, ==, TW_TASK_RECONSTRUCTION);
  g_assert_cmpfloat_with_epsilon (tw_tensor_get_real (g_hash_table_lookup (learned, "convolution1/kernel"), 0), 1,
                                  0.02);
}

static void
test_rate_can_change (void)
{
  TwTrainingSettings sgd = adam;
  sgd.optimizer = TW_OPTIMIZER_SGD;

  g_autoptr (TwTrainer) trainer = new_trainer (TW_NAMES ("input", "dense"), &sgd, NULL);
  g_autoptr (GHashTable) before = train_steps (trainer, 1);
  trainer->learning_rate = 0;
  g_autoptr (GHashTable) after = train_steps (trainer, 1);
  g_assert_cmpuint (count_changed (before, after), ==, 1); /* only the step count */
}

static void
test_divergence_preserves_variables (void)
{
  g_autoptr (TwTrainer) trainer = new_full_trainer (&adam);
  g_autoptr (TwTensor) nan_bias = parse_tensor_literal ("[\"NaN\", 0]", TW_FLOAT32);
  const TwNode *const bias = tw_graph_find_node (trainer->task->lowering->graph, "convolution1/bias");
  g_autoptr (GError) error = NULL;
  TwStepResult result;

  g_assert_true (tw_session_set_variable (trainer->session, bias, nan_bias));
  g_autoptr (GHashTable) before = train_steps (trainer, 0);
  g_assert_false (tw_trainer_step (trainer, &result, &error));
  expect_error (&error, TW_ERROR_OUT_OF_RANGE, "at step 1 ");
  g_autoptr (GHashTable) after = train_steps (trainer, 0);
  g_assert_cmpuint (count_changed (before, after), ==, 0);
}

static void
expect_trainer_error (const char *const *layers, TwErrorCode code, const char *message)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (new_trainer (layers, &adam, &error));
  expect_error (&error, code, message);
}

static void
test_incompatible_networks (void)
{
  expect_trainer_error (TW_NAMES ("input", "dense units=9"), TW_ERROR_INVALID_ARGUMENT, "10 classes");
  expect_trainer_error (TW_NAMES ("input", "convolution"), TW_ERROR_INVALID_ARGUMENT, "one score per class");
  expect_trainer_error (TW_NAMES ("input", "flatten"), TW_ERROR_INVALID_ARGUMENT, "nothing to train");
  expect_trainer_error (TW_NAMES ("Const value=1"), TW_ERROR_INVALID_ARGUMENT, "is not a classifier");
  expect_trainer_error (TW_NAMES ("input", "dense", "Teleport"), TW_ERROR_UNIMPLEMENTED, "Teleport");
}

static void
test_flat_input (void)
{
  g_autoptr (TwTrainer) flat = new_trainer (TW_NAMES ("Placeholder shape=[-1,784]", "dense"), &adam, NULL);
  g_autoptr (TwTrainer) square = new_trainer (TW_NAMES ("input", "dense"), &adam, NULL);
  g_autoptr (GHashTable) from_flat = train_steps (flat, 2);
  g_autoptr (GHashTable) from_square = train_steps (square, 2);

  g_assert_cmpuint (count_changed (from_flat, from_square), ==, 0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/trainer/batch-sampler", test_batch_sampler);
  g_test_add_func ("/trainer/settings", test_settings);
  g_test_add_func ("/trainer/replay", test_replay);
  g_test_add_func ("/trainer/rate-can-change", test_rate_can_change);
  g_test_add_func ("/trainer/rewinding", test_rewinding);
  g_test_add_func ("/trainer/an-autoencoder-learns-its-input", test_an_autoencoder_learns_its_input);
  g_test_add_func ("/trainer/divergence-preserves-variables", test_divergence_preserves_variables);
  g_test_add_func ("/trainer/incompatible-networks", test_incompatible_networks);
  g_test_add_func ("/trainer/flat-input", test_flat_input);
  return g_test_run ();
}
