/* A session runs a graph and stores its state. Thread-safe. */
#pragma once

#include "engine/resources/resource-store.h"
#include "engine/runtime/plan.h"
#include "tensorwalk/session.h"

/* Zero-initialize for the defaults. */
typedef struct
{
  const char *device;  /* preferred for nodes without a device; NULL for the CPU */
  bool soft_placement; /* if a node's device is absent or has no kernel, fall back instead of failing */
  int threads;         /* per kernel; 0 for one per core */
  int64_t timeout_ms;  /* for each run; 0 for none */
  uint64_t seed;       /* for random ops without a seed attribute */
  bool reference_only; /* disables optimized kernels */
  bool single_caller;  /* no other thread uses the session, so it is a deadlock when all active runs are blocked */
  bool log_placement;  /* print the devices of each new plan */
} TwSessionConfig;

typedef struct
{
  TwInputs fetches;
  int n_feeds;
  const TwFeed *feeds;
  int device_resident_fetch_count; /* this many trailing fetches may stay on a GPU: see tw_tensor_read_back() */
} TwRequest;

/* config may be NULL. */
[[nodiscard]] TwSession *tw_session_new_with_config (TwGraph *graph, const TwSessionConfig *config, GError **error);
bool tw_session_is_closed (const TwSession *session);

/* Runs to the end, waiting for queues if it must. results, which may be NULL, gets a reference for each fetch, and NULL
 * for an effect. */
[[nodiscard]] bool tw_session_run_request (TwSession *session, const TwRequest *request, TwTensor **results,
                                           GError **error);

/* Copies the variables that are on a GPU to the host. After that, and until they change, getting them cannot fail. */
[[nodiscard]] bool tw_session_read_back (TwSession *session, GError **error);
bool tw_session_has_variable (TwSession *session, const TwNode *variable);
/* A new reference to a variable's value in the host's memory. NULL if it has none yet, or if it cannot be read back. */
TwTensor *tw_session_get_variable (TwSession *session, const TwNode *variable);
/* Sets it without a run, as loading a file does. False, and nothing set, if the type or shape is not the variable's. */
bool tw_session_set_variable (TwSession *session, const TwNode *variable, const TwTensor *value);
/* Shares the variable values of original with session, a new session of the same graph, in any memory. They are
 * copied on write. */
void tw_session_share_variables (TwSession *session, TwSession *original);

TwStore *tw_session_get_store (const TwSession *session);
/* With its defaults filled in. */
const TwSessionConfig *tw_session_get_config (const TwSession *session);

/* Attaches the object that the graph was built from, for the session's lifetime. Set it once, before sharing the
 * session. */
void tw_session_set_source (TwSession *session, void *source, GDestroyNotify destroy);
const void *tw_session_get_source (const TwSession *session);

/* Validates request, and returns its cached or newly built plan. The session owns the plan. */
[[nodiscard]] const TwPlan *tw_session_get_plan (TwSession *session, const TwRequest *request, GError **error);
