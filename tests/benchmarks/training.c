/* Benchmarks training throughput in images/s, at batch size 64 on the bundled digits, for four examples or the
 * models in argv. */
#include "engine/interop/model-import.h"
#include "engine/training/trainer.h"
#include "tests/benchmarks/figures.h"
#include "tests/support/traced-run.h"

constexpr int ROUNDS = 5;
constexpr int ROUND_MICROSECONDS = 400000;

static double
time_round (TwTrainer *trainer)
{
  const int64_t start = g_get_monotonic_time ();
  int64_t images = 0;

  for (TwStepResult result; g_get_monotonic_time () - start < ROUND_MICROSECONDS; images += result.count)
    g_assert_true (tw_trainer_step (trainer, &result, NULL));
  return (double) images * G_USEC_PER_SEC / (double) (g_get_monotonic_time () - start);
}

static void
measure_throughput (const char *name, const TwDataset *digits)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwModel) model = tw_model_open (name, &error);
  TwTrainingSettings settings;
  double speeds[ROUNDS];

  g_assert_no_error (error);
  g_assert_true (
      tw_training_settings_from_json (json_object_get (model->document->settings, "training"), &settings, NULL));
  settings.batch_size = 64;

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwTrainer) trainer = tw_trainer_new (lowering, digits, &settings, NULL, NULL, &error);
  g_assert_no_error (error);
  for (int i = 0; i < ROUNDS; i++)
    speeds[i] = time_round (trainer);
  g_print ("%s: %.0f images/s\n", name, compute_median (speeds, ROUNDS));
}

int
main (int argc, char **argv)
{
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);

  for (const char *const *name = argc > 1 ? (const char *const *) argv + 1
                                          : TW_NAMES ("toolbox", "lenet", "deep-mnist", "small-vgg");
       *name != NULL; name++)
    measure_throughput (*name, digits);
  return 0;
}
