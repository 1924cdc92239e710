/* Training, one step at a time. One thread drives a trainer.
 *
 * All training state is in the session's variables: the weights, the optimizer's state and "global_step". The batch
 * and the random numbers of a step are determined by the seed and that counter. So a table from tw_weights_collect()
 * is a checkpoint, and resuming after tw_weights_load() reproduces the original run bit for bit. */
#pragma once

#include "engine/runtime/executor.h"
#include "engine/training/accumulator.h"
#include "engine/training/batch-limit.h"
#include "engine/training/batch-prefetcher.h"
#include "engine/training/hyperparameters.h"

typedef struct TwDataParallel TwDataParallel;

typedef struct
{
  TwTask *task;
  TwSession *session;
  TwBatchSampler sampler;
  TwOptimizerKind optimizer;
  double learning_rate;  /* may be changed between steps */
  GArray *updates;       /* of TwVariableUpdate: the gradient and the update of each variable that is trained */
  GHashTable *gradients; /* of every intermediate tensor: see tw_gradient_table_find() */
  bool has_diverged;     /* the last step failed because of divergence */
  TwBatchLimit batch_limit;
  TwAccumulator *accumulator; /* NULL unless batch_limit makes a step take several runs */

  /* private */
  TwOutput learning_rate_input, checked_loss, global_step, train_op;
  GPtrArray *last_gradients; /* of TwTensor, which may be on a GPU: for each of updates; empty before the first step */
  GPtrArray *random_nodes;
  GPtrArray *updated_variables; /* the variables that a step changes */
  TwBatchPrefetcher *prefetcher;
  TwDataParallel *data_parallel; /* NULL unless there are several ranks */
} TwTrainer;

/* Adds the loss, gradient and update nodes to the lowering's graph. An existing loss or optimizer layer takes
 * precedence over settings. Give each trainer its own lowering, because a second set of nodes would get other names.
 * Variables are loaded from stored, which may be NULL, and otherwise initialized. config may be NULL, and its seed
 * is replaced by that of settings. A dataset without a test split is split as in split.h. */
[[nodiscard]] TwTrainer *tw_trainer_new (const TwLowering *lowering, const TwDataset *dataset,
                                         const TwTrainingSettings *settings, GHashTable *stored,
                                         const TwSessionConfig *config, GError **error);
void tw_trainer_free (TwTrainer *trainer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwTrainer, tw_trainer_free)

/* Restarts in a new session. Variables are loaded from stored, which may be NULL, and otherwise initialized. */
[[nodiscard]] bool tw_trainer_restart (TwTrainer *trainer, GHashTable *stored, GError **error);

/* The same with another session config, such as another device. */
[[nodiscard]] bool tw_trainer_restart_with_config (TwTrainer *trainer, GHashTable *stored,
                                                   const TwSessionConfig *config, GError **error);

/* Returns a session with the same variables, in which the next step gives the same result as in the trainer's
 * session. Running it does not affect training. */
[[nodiscard]] TwSession *tw_trainer_copy_session (const TwTrainer *trainer);

/* The number of completed steps, which is also the index of the next one. */
int64_t tw_trainer_get_step (const TwTrainer *trainer);

/* The gradient that the update at this index received in the last step. Borrowed. NULL before the first step, or if
 * it was lost with its GPU. */
const TwTensor *tw_trainer_get_last_gradient (const TwTrainer *trainer, guint update);

typedef struct
{
  int64_t count;       /* of samples in the batch */
  double loss;         /* their mean loss, before the update */
  double accuracy;     /* on them; NaN unless the task classifies */
  int64_t local_count; /* how many of them this rank computed */
} TwStepResult;

/* Executes the next step. A non-finite loss is a TW_ERROR_OUT_OF_RANGE that names the node where it originated. That
 * error, and exhaustion of host memory, leave all variables unchanged. With several ranks this is collective: see
 * data-parallel.h. */
[[nodiscard]] bool tw_trainer_step (TwTrainer *trainer, TwStepResult *result, GError **error);

/* Fails with TW_ERROR_OUT_OF_RANGE if a trained variable, or the loss of the next batch, is not finite. Changes
 * nothing. On success the variables are in host memory. */
[[nodiscard]] bool tw_trainer_check_weights (TwTrainer *trainer, GError **error);

/* The first trained variable whose entry in values, a table from tw_weights_collect(), is not finite, or NULL. */
const TwNode *tw_trainer_find_non_finite_variable (const TwTrainer *trainer, GHashTable *values);

/* Returns the next step as a run spec, for stepping through forward, backward and update in a copy of the session.
 * *labels receives the classes of its batch, or NULL if it has none. With an accumulator, this computes all
 * micro-batches but the last, and the run spec and the labels are those of the last. */
[[nodiscard]] TwRunSpec *tw_trainer_create_step_run_spec (TwTrainer *trainer, TwTensor **labels, GError **error);
