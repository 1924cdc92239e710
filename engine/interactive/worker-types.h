/* The arguments, results and events of worker.h. */
#pragma once

#include "engine/interactive/step-location.h"
#include "engine/io/file-identity.h"
#include "engine/training/metrics-history.h"

/* As a training step index: the step that the current weights would take next. */
constexpr int64_t TW_NEXT_STEP = -1;

/* The capacity of the weight history. Pushing another entry drops the last. */
constexpr int TW_MAX_WEIGHT_HISTORY = 5;

/* Identifies one state of all variables of the open document. Each training step creates a new version. */
typedef guint TwVariableVersion;

/* Randomly initialized variables, and those that a TwRestoreRequest has produced. */
constexpr TwVariableVersion TW_VERSION_REPRODUCIBLE = 0;
/* The variables that were passed to tw_worker_open_document(). */
constexpr TwVariableVersion TW_VERSION_INITIAL = 1;

typedef struct
{
  TwVariableVersion current;
  TwVariableVersion history[TW_MAX_WEIGHT_HISTORY]; /* of the entries of the weight history */
  int history_length;
} TwVariableVersions;

typedef enum
{
  TW_VARIABLE_SET_CURRENT,
  TW_VARIABLE_SET_SAVED, /* see TwRestoreRequest.saves_variables */
} TwVariableSet;

/* Applying the metrics events in order to a TwMetricsHistory keeps it equal to the worker's. */
typedef enum
{
  TW_WORKER_EVENT_METRICS_ADDED,
  TW_WORKER_EVENT_METRICS_REPLACED,
  TW_WORKER_EVENT_CHECKPOINT_PUSHED, /* an edit ended a diverged training; the weight history has its last checkpoint */
} TwWorkerEventKind;

typedef struct
{
  TwWorkerEventKind kind;
  TwTrainingEvent training_event; /* METRICS_ADDED */
  bool is_restoring;              /* METRICS_ADDED: it was caused by a TwRestoreRequest */
  TwMetricsHistory *metrics;      /* METRICS_REPLACED */
} TwWorkerEvent;

typedef struct
{
  const TwDataset *dataset; /* the same for all commands on one lowering; NULL if the graph needs none */
  double learning_rate;
  const char *log_directory; /* for TensorBoard, with a numbered subdirectory for each metrics series; or NULL */
} TwTrainingOptions;

/* Reproduces a stored session state. The fields take effect in this order. */
typedef struct
{
  /* Opens a new session for another revision of the same document. NULL keeps the session, and ignores this group. */
  const TwLowering *lowering;
  bool saves_variables;  /* first makes the current variables and metrics the saved set */
  GHashTable *variables; /* NULL for those of the saved set */
  GHashTable *queues;    /* name → TwQueueView */

  /* Steps that are already in the current series of metrics, which may be NULL, are not recorded again. */
  const TwMetricsHistory *metrics;
  bool replaces_metrics; /* with metrics, or with an empty history */

  const TwRunSpec *run_spec; /* the new traced run */
  const TwDataset *dataset;  /* prepares training; NULL skips that, and the next two */
  int64_t training_step_count;
  bool replays_step;              /* if training_step_count is 0: the next training step becomes the traced run */
  const TwStepLocation *location; /* if training_step_count is 0: where the traced run goes; NULL for its start */
} TwRestoreRequest;

/* The parts of a TwRestoreRequest that no longer match the graph. The other parts have been applied. */
typedef struct
{
  GError *variables_error;    /* names a variable of another type or shape; or NULL */
  GPtrArray *rejected_queues; /* names */
  char *missing_path;         /* location->before, if the run has no such step and goes to its end instead; or NULL */
} TwRestoreResult;

void tw_restore_result_free (TwRestoreResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwRestoreResult, tw_restore_result_free)

typedef struct
{
  const TwNode *queue;
  TwQueueView *view;
} TwQueueContents;

/* The session's state before the first step of the traced run. */
typedef struct
{
  TwLowering *lowering;
  GHashTable *variables;
  GArray *queues; /* of TwQueueContents, in graph order */
} TwSessionState;

void tw_session_state_free (TwSessionState *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwSessionState, tw_session_state_free)

typedef struct
{
  TwFileStamp stamp;         /* of the file that was written */
  TwVariableVersion version; /* of the variables that were passed to the writer */
} TwSaveResult;
