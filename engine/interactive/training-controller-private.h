/* Shared by training-controller.c, which manages the trainer's variables, and training-loop.c, which runs its steps. */
#pragma once

#include "engine/interactive/error-queue.h"
#include "engine/interactive/periodic-evaluator.h"
#include "engine/interactive/training-controller.h"
#include "engine/training/checkpoint-replay.h"
#include "engine/training/summary-writer.h"

/* The training step that is replayed as the traced run. */
typedef struct
{
  int64_t step;
  double learning_rate;
  int position;
  bool forward_only;
  bool has_started;
  TwTensor *labels;
} TwStepReplay;

struct TwTrainingController
{
  const TwSessionConfig *config;
  TwVariableStore *store;
  TwRunScheduler *scheduler;
  GQueue *errors;

  /* The remaining fields belong to one lowering. */
  TwTrainer *trainer;
  TwCheckpointReplay *checkpoint_replay;
  GHashTable *published_variables; /* the values last loaded into the store's session */
  bool variables_dirty;            /* the trainer's differ from those */
  TwPeriodicEvaluator evaluator;
  bool has_evaluation_failed;
  TwDiagnosis diagnosis;
  char *log_directory;
  TwSummaryWriter *log_writer; /* of the current metrics series, from its first new step */

  TwTrainingMode mode;
  double learning_rate;
  int64_t target_step; /* to which the trainer is moved back or forward */
  TwStepReplay replay;

  int64_t start_step, end_step, epoch_count; /* of the requested range of training */
  int64_t resume_step, resume_time;          /* when it was last started or resumed */
  int64_t refresh_time;                      /* of the traced run */
  double steps_per_second;
};

/* Loads the trainer's variables into the store's session, if they are dirty. */
void tw_training_controller_publish_variables (TwTrainingController *controller);

/* After a device failure, the trainer's variables may be lost or partly updated. Reverts them to the published ones,
 * which are in host memory, and appends that to the message of error. */
void tw_training_controller_revert_variables (TwTrainingController *controller, GError *error);
