/* Sessions, which run a graph and store its variables and queues, and queue runner threads. */
#pragma once

#include <gio/gio.h>
#include <tensorwalk/graph.h>

G_BEGIN_DECLS

/* Reference-counted and thread-safe. */
typedef struct TwSession TwSession;

/* Overrides the value of any tensor of the graph, for one run. */
typedef struct
{
  TwOutput output;
  const TwTensor *value;
} TwFeed;

typedef struct
{
  int count;
  const TwFeed *feeds;
} TwFeeds;

/* TW_FEEDS ({ x, images }, { y, labels }) */
#define TW_FEEDS(...)                                                                                                  \
  ((TwFeeds) { sizeof ((TwFeed[]) { __VA_ARGS__ }) / sizeof (TwFeed), (const TwFeed[]) { __VA_ARGS__ } })
#define TW_NO_FEEDS ((TwFeeds) { 0, NULL })
#define TW_FETCHES(...) TW_INPUTS (__VA_ARGS__)

/* The names of this machine's devices, "/cpu:0" first. Free with g_strfreev(). */
TW_API char **tw_list_devices (void);

/* A NULL graph means the default graph. options is keyword text, or NULL:
 *
 *   timeout_ms=0                  the timeout of each run; 0 for none
 *   threads=0                     per kernel; 0 for one per core
 *   device="/cpu:0"               the default for nodes without a device
 *   allow_soft_placement=false    a node whose device is unavailable runs on the default device
 *   log_device_placement=false    prints each node's device with g_printerr(), for each new set of fetches and feeds
 *   seed=0                        for random ops without a seed attribute
 *   single_caller=false           only one thread, plus queue runners, uses the session: see tw_session_run() */
TW_API TwSession *tw_session_new (TwGraph *graph, const char *options, GError **error);
/* A session for the graph in a model file, or in the example of this name, with its stored variables loaded. */
TW_API TwSession *tw_session_open_model (const char *path, const char *options, GError **error);
TW_API TwSession *tw_session_ref (TwSession *session);
TW_API void tw_session_unref (TwSession *session);

/* Borrowed. */
TW_API TwGraph *tw_session_get_graph (const TwSession *session);

/* Cancels the runs in progress, and rejects new ones. */
TW_API void tw_session_close (TwSession *session);

/* Runs the nodes that fetches depend on, each once. If results is not NULL, it receives one reference per fetch, or
 * NULL for an effect or on failure.
 *
 * A run blocks on a full or empty queue. It fails instead if the graph has no node that could unblock it or, with
 * single_caller, if every queue runner is also blocked. */
TW_API bool tw_session_run (TwSession *session, TwInputs fetches, TwFeeds feeds, TwTensor **results, GError **error);
/* Another thread can cancel this run through cancellable, which may be NULL. */
TW_API bool tw_session_run_cancellable (TwSession *session, TwInputs fetches, TwFeeds feeds, TwTensor **results,
                                        GCancellable *cancellable, GError **error);

/* Makes the session, and its graph, the thread's defaults. */
TW_API TwScope *tw_with_session (TwSession *session);
/* Borrowed, or NULL. */
TW_API TwSession *tw_get_default_session (void);
/* Run in the default session. tw_eval() returns a new reference to the value; tw_run() only runs the effect. */
TW_API TwTensor *tw_eval (TwOutput tensor, TwFeeds feeds, GError **error);
TW_API bool tw_run (TwOutput effect, TwFeeds feeds, GError **error);

/* A coordinator owns queue runner threads. Any thread may request a stop or query it; one thread starts the runners,
 * joins them and frees the coordinator. */
typedef struct TwCoordinator TwCoordinator;

TW_API TwCoordinator *tw_coordinator_new (TwSession *session);
/* Stops and joins the threads first. */
TW_API void tw_coordinator_free (TwCoordinator *coordinator);

/* Starts one thread per enqueue op, which runs it repeatedly. A thread exits on TW_ERROR_OUT_OF_RANGE, and the last
 * one closes the queue. Any other error stops the coordinator. */
TW_API bool tw_coordinator_start_runner (TwCoordinator *coordinator, TwOutput queue, TwInputs enqueues, GError **error);
/* Cancels the runners and closes their queues. reason may be NULL; TW_ERROR_OUT_OF_RANGE is treated as NULL. */
TW_API void tw_coordinator_request_stop (TwCoordinator *coordinator, const GError *reason);
TW_API bool tw_coordinator_should_stop (const TwCoordinator *coordinator);
/* Waits for the threads to exit. error receives the reason of the first stop request. */
TW_API bool tw_coordinator_join (TwCoordinator *coordinator, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwSession, tw_session_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwCoordinator, tw_coordinator_free)

G_END_DECLS
