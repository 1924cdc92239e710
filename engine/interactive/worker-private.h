/* The command queue under worker.h. */
#pragma once

#include "engine/interactive/session-controller.h"
#include "engine/interactive/worker.h"

/* Runs on the worker thread. */
typedef void (*TwWorkerCommandFunc) (TwSessionController *controller, gpointer arguments);

typedef struct
{
  TwWorkerCommandFunc execute; /* may be NULL */
  gpointer arguments;
  GDestroyNotify free_arguments; /* may be NULL */
  uint64_t serial;               /* of the snapshots that follow it */
  bool forces_snapshot;
  bool exits_thread;
} TwWorkerCommand;

void tw_worker_push_command (TwWorker *worker, TwWorkerCommand command);

/* Pushes a command with the next serial. */
void tw_worker_enqueue (TwWorker *worker, TwWorkerCommandFunc execute, gpointer arguments,
                        GDestroyNotify free_arguments);

/* Call after enqueuing the command that opens a document. Drops the undelivered events of the previous one. */
void tw_worker_discard_events (TwWorker *worker);
