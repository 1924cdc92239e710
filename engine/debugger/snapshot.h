/* The state of a session and its traced run at one moment, with everything needed to display or render them. It is
 * reference-counted and immutable, and holds a reference to everything it points to. */
#pragma once

#include "engine/debugger/debug-run.h"
#include "engine/lowering/lower.h"
#include "engine/lowering/run-spec.h"
#include "engine/resources/queue.h"
#include "engine/runtime/executor.h"
#include "engine/training/diagnosis.h"

typedef enum
{
  TW_TRAINING_PAUSED,
  TW_TRAINING_RUNNING,   /* the traced run is a separate pass, with the latest weights */
  TW_TRAINING_REPLAYING, /* the traced run is a replay of one training step */
} TwTrainingMode;

/* The training progress. All zeros until this revision is first trained or a training step is traced. */
typedef struct
{
  TwTask *task;
  TwTrainingMode mode;
  int64_t step; /* updates applied to the weights; during a replay, those before the replayed step */
  int64_t steps_per_epoch;
  int64_t start_step, end_step; /* of the current training interval */
  double steps_per_second;
  double mean_batch_size;
  TwTensor *labels;        /* of the replayed batch, or NULL */
  TwEvaluation evaluation; /* the latest, if its count is not 0 */
  int64_t evaluated_step;
  int64_t first_step;    /* the earliest step that can be restored */
  TwDiagnosis diagnosis; /* of the end of the current metrics series, regardless of step */
} TwTrainingState;

/* How a step is presented to the user. */
typedef struct
{
  TwPhase phase;
  const TwNode
      *node; /* a forward node: the step's node, the one whose gradient it computes, or the variable that it updates */
  const TwDevice *device;
} TwStepInfo;

typedef struct
{
  TwLowering *lowering;
  bool closed; /* whether the session is closed */

  /* The traced run. If there is none, n_steps is 0 and run_spec is NULL. */
  TwRunSpec *run_spec;
  int n_steps;
  bool uses_gpu;
  int position;
  const TwNode **steps;
  TwStepInfo *step_infos;
  TwRecord **records; /* of the steps before position */
  TwRunStatus status;
  GError *error; /* why it failed or was canceled */

  /* Set by the worker. */
  uint64_t serial;           /* the number of commands that the worker had executed */
  bool is_busy;              /* the run was still advancing */
  int n_waiting;             /* other runs that are blocked on a queue */
  int n_runners;             /* active queue runners */
  TwDebugState *debug_state; /* of the debugger; NULL if there is no worker */
  TwTrainingState training;

  /* private */
  GHashTable *positions;
  GHashTable *variables;
  GHashTable *queues;
  GHashTable *gradients;      /* see tw_gradient_table_find() */
  GHashTable *last_gradients; /* variable → TwTensor, from the last training step */
} TwSnapshot;

/* run_spec and run may both be NULL. */
[[nodiscard]] TwSnapshot *tw_snapshot_new (const TwLowering *lowering, TwSession *session, const TwRunSpec *run_spec,
                                           const TwRun *run);
TwSnapshot *tw_snapshot_ref (const TwSnapshot *snapshot);
void tw_snapshot_unref (TwSnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwSnapshot, tw_snapshot_unref)

/* For callers without a worker: executes run_spec to completion on this thread, as a traced run. */
[[nodiscard]] TwSnapshot *tw_snapshot_new_finished (const TwLowering *lowering, TwSession *session,
                                                    const TwRunSpec *run_spec, GError **error);

/* The following return borrowed values, or NULL if there is none. */

/* The fed or computed value. */
const TwTensor *tw_snapshot_get_value (const TwSnapshot *snapshot, TwOutput output);
const TwRecord *tw_snapshot_get_record (const TwSnapshot *snapshot, const TwNode *node);
const TwTensor *tw_snapshot_get_variable (const TwSnapshot *snapshot, const TwNode *variable);
const TwQueueView *tw_snapshot_get_queue (const TwSnapshot *snapshot, const TwNode *queue);

/* The output with the gradient of the loss with respect to output, or TW_NO_OUTPUT. */
TwOutput tw_snapshot_find_gradient (const TwSnapshot *snapshot, TwOutput output);
/* From the traced run if it has computed the gradient, and otherwise from the last training step. */
const TwTensor *tw_snapshot_get_variable_gradient (const TwSnapshot *snapshot, const TwNode *variable);

/* The phase of the last completed step. */
static inline TwPhase
tw_snapshot_get_phase (const TwSnapshot *snapshot)
{
  return snapshot->position > 0 ? snapshot->step_infos[snapshot->position - 1].phase : TW_PHASE_FORWARD;
}

/* The index of the node's step in the run, or -1 if the run does not execute it. */
int tw_snapshot_find_step (const TwSnapshot *snapshot, const TwNode *node);

/* The node of the step at position, or NULL at the end of the run. */
static inline const TwNode *
tw_snapshot_get_next_node (const TwSnapshot *snapshot)
{
  return snapshot->position < snapshot->n_steps ? snapshot->steps[snapshot->position] : NULL;
}
