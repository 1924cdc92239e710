/* The training loop of tensorwalk train, with per-epoch reporting. */
#include "app/commands/train-loop.h"

#include "app/commands/mpi-launch.h"
#include "app/commands/progress.h"

#include <math.h>
#include <signal.h>

static volatile sig_atomic_t interrupted;

/* Metrics accumulated since the last report. */
typedef struct
{
  int64_t image_count;
  int64_t local_image_count; /* processed by this rank */
  double loss_sum;           /* summed over the images */
  int64_t start_time;
} EpochMetrics;

static void
handle_interrupt (int signal_number)
{
  interrupted = true;
}

static void
install_signal_handlers (void)
{
  const struct sigaction action = { .sa_handler = handle_interrupt, .sa_flags = SA_RESTART };
  struct sigaction inherited;

  sigaction (SIGINT, &action, NULL);
  sigaction (SIGTERM, &action, NULL);
  /* nohup ignores SIGHUP so that training continues after the terminal closes. */
  if (sigaction (SIGHUP, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
    sigaction (SIGHUP, &action, NULL);
}

/* A logging error, such as a full disk, does not abort training. The command fails after training instead. */
static void
disable_logging (TwTrainLoop *loop)
{
  tw_progress_hide ();
  tw_print_notice (_ ("%s Training continues without logging."), loop->log_error->message);
  g_clear_pointer (&loop->summary_writer, tw_summary_writer_free);
}

static void
poll_checkpointer (const TwTrainLoop *loop)
{
  if (loop->checkpointer != NULL)
    tw_checkpointer_poll (loop->checkpointer);
}

static bool
show_test_progress (double fraction, void *loop)
{
  poll_checkpointer (loop);
  tw_progress_show (_ ("Testing"), fraction);
  return !interrupted;
}

static json_t *
real_or_null (double value)
{
  return isfinite (value) ? json_real (value) : json_null ();
}

/* A collective operation. Returns NULL without MPI. */
static json_t *
list_images_by_rank (const EpochMetrics *metrics)
{
  const TwProcessGroup *const process_group = tw_process_group_get ();

  if (!process_group->is_joined)
    return NULL;

  g_autofree double *images = g_new0 (double, process_group->world_size);
  json_t *list = json_array ();
  images[process_group->rank] = (double) metrics->local_image_count;
  tw_process_group_all_reduce (TW_FLOAT64, images, process_group->world_size);
  for (int rank = 0; rank < process_group->world_size; rank++)
    json_array_append_new (list, json_integer ((json_int_t) images[rank]));
  return list;
}

static bool
report_epoch (TwTrainLoop *loop, const EpochMetrics *metrics, GError **error)
{
  const TwTrainer *const trainer = loop->trainer;
  const double images_per_second =
      (double) metrics->image_count * G_USEC_PER_SEC / (double) MAX (g_get_monotonic_time () - metrics->start_time, 1);
  const double loss = metrics->loss_sum / (double) metrics->image_count;
  const long long step = tw_trainer_get_step (trainer);
  const long long epoch = (step - 1) / tw_batch_sampler_get_steps_per_epoch (&trainer->sampler) + 1;
  g_autoptr (json_t) images_by_rank = list_images_by_rank (metrics);
  g_auto (TwEvaluation) evaluation = { .loss = NAN, .accuracy = NAN };

  if (tw_process_group_get ()->rank > 0)
    return true;
  if (trainer->task->kind != TW_TASK_FIXED_FEEDS
      && !tw_evaluate (trainer->task, trainer->session, show_test_progress, loop, &evaluation, error))
    return false;
  if (loop->summary_writer != NULL && evaluation.count > 0
      && !tw_summary_writer_add_evaluation (loop->summary_writer, step, &evaluation, &loop->log_error))
    disable_logging (loop);
  tw_progress_hide ();

  const TwTask *const task = trainer->task;
  const TwPreprocessing *const preprocessing =
      task->kind != TW_TASK_FIXED_FEEDS && !tw_dataset_is_table (task->dataset) ? &task->preprocessing : NULL;
  if (preprocessing != NULL && !loop->json && !loop->has_reported)
    {
      g_autofree char *description = tw_preprocessing_describe (preprocessing);

      g_print ("%s\n", description);
    }
  loop->has_reported = true;
  if (loop->json)
    tw_print_json (json_pack ("{sI sI sf so so sf sO* so*}", "epoch", epoch, "step", step, "loss", loss,
                              "test_accuracy", real_or_null (evaluation.accuracy), "test_loss",
                              real_or_null (evaluation.loss), "images_per_second", images_per_second, "images_by_rank",
                              images_by_rank, "preprocessing",
                              preprocessing != NULL ? tw_preprocessing_describe_json (preprocessing) : NULL));
  else if (trainer->task->kind == TW_TASK_FIXED_FEEDS)
    g_print (_ ("Step %lld: loss %.4g\n"), step, loss);
  else if (trainer->task->kind == TW_TASK_RECONSTRUCTION)
    g_print (_ ("Epoch %lld, step %lld: loss %.4f, test loss %.4f, %.0f images/s\n"), epoch, step, loss,
             evaluation.loss, images_per_second);
  else
    g_print (_ ("Epoch %lld, step %lld: loss %.4f, test accuracy %.2f%%, %.0f images/s\n"), epoch, step, loss,
             100 * evaluation.accuracy, images_per_second);
  return true;
}

static bool
run_step (TwTrainLoop *loop, EpochMetrics *metrics, GError **error)
{
  TwStepResult result;

  if (interrupted)
    tw_fail (error, TW_ERROR_CANCELLED, _ ("Training was interrupted."));
  if (!tw_process_group_sync_error (error))
    return false;
  if (!tw_trainer_step (loop->trainer, &result, error))
    {
      /* All ranks detect a divergence. After any other failure, the other ranks may be blocked on this rank's
       * gradients. */
      if (tw_process_group_get ()->world_size > 1 && !loop->trainer->has_diverged)
        tw_command_abort_ranks (*error);
      return false;
    }
  if (loop->summary_writer != NULL && !tw_summary_writer_add_step (loop->summary_writer, &result, &loop->log_error))
    disable_logging (loop);
  metrics->image_count += result.count;
  metrics->local_image_count += result.local_count;
  metrics->loss_sum += result.loss * (double) result.count;
  return true;
}

bool
tw_train_loop_run (TwTrainLoop *loop, GError **error)
{
  const int64_t steps_per_epoch = tw_batch_sampler_get_steps_per_epoch (&loop->trainer->sampler);
  EpochMetrics metrics = { .start_time = g_get_monotonic_time () };

  install_signal_handlers ();
  for (int64_t completed_steps = 1; completed_steps <= loop->step_count; completed_steps++)
    {
      poll_checkpointer (loop);
      if (!run_step (loop, &metrics, error))
        return false;
      tw_progress_show (C_ ("progress", "Training"), (double) completed_steps / (double) loop->step_count);

      if (completed_steps < loop->step_count && tw_trainer_get_step (loop->trainer) % steps_per_epoch != 0)
        continue;

      const bool needs_backup = loop->checkpointer != NULL && tw_process_group_get ()->world_size == 1;
      const bool ok = report_epoch (loop, &metrics, error)
                      && (!needs_backup || tw_checkpointer_update_backup (loop->checkpointer, error));
      if (!tw_process_group_sync_error (error) || !ok)
        return false;
      metrics = (EpochMetrics) { .start_time = g_get_monotonic_time () };
    }
  return true;
}
