/* Pauses, resumes and waits for the worker in the monkey test. */
#include "engine/interactive/worker-private.h"
#include "tests/ui/random/monkey.h"

constexpr int SYNCHRONOUS_TRAINING_STEPS = 3;

static TwWorkspace *paused_workspace;
static GAsyncQueue *resume_queue;

static void
wait_for_resume (TwSessionController *controller, gpointer queue)
{
  g_async_queue_pop (queue);
}

/* A synchronous monkey waits for training to end, so training is limited to a few steps. */
static void
limit_training_steps (TwSessionController *controller, gpointer is_synchronous)
{
  g_autoptr (TwSnapshot) snapshot = tw_session_controller_take_snapshot (controller);

  if (is_synchronous != NULL && snapshot->training.mode == TW_TRAINING_RUNNING)
    tw_training_controller_run_steps (controller->training, SYNCHRONOUS_TRAINING_STEPS);
}

/* The command does not increment the serial, so the workspace still appears idle. */
void
pause_worker (Monkey *monkey)
{
  if (paused_workspace == monkey->workspace)
    return;
  resume_worker (monkey);
  paused_workspace = g_object_ref (monkey->workspace);
  resume_queue = g_async_queue_new ();
  tw_worker_push_command (
      tw_session_proxy_get_worker (tw_workspace_get_session_proxy (paused_workspace)),
      (TwWorkerCommand) {
          wait_for_resume, g_async_queue_ref (resume_queue), (GDestroyNotify) g_async_queue_unref,
          tw_worker_get_serial (tw_session_proxy_get_worker (tw_workspace_get_session_proxy (paused_workspace))) });
}

void
resume_worker (Monkey *monkey)
{
  if (paused_workspace == NULL)
    return;
  if (!is_closed (paused_workspace))
    tw_worker_enqueue (tw_session_proxy_get_worker (tw_workspace_get_session_proxy (paused_workspace)),
                       limit_training_steps, GINT_TO_POINTER (monkey->is_synchronous), NULL);
  g_async_queue_push (resume_queue, GINT_TO_POINTER (1));
  g_clear_pointer (&resume_queue, g_async_queue_unref);
  g_clear_object (&paused_workspace);
}

static bool
is_idle (const Monkey *monkey)
{
  const TwWorkspace *const workspace = monkey->workspace;

  if (is_closed (workspace))
    return true;
  return tw_session_proxy_is_settled (tw_workspace_get_session_proxy (workspace))
         && tw_lesson_player_get_pending_capture_count (tw_workspace_get_lesson_player (workspace)) == 0
         && !(monkey->is_synchronous
              && (tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (workspace)) == TW_TRAINING_RUNNING
                  || tw_lesson_player_is_restoring (tw_workspace_get_lesson_player (workspace))
                  || tw_feature_map_options_is_analyzing (tw_workspace_get_feature_map_options (workspace))
                  || tw_dataset_loader_is_loading (tw_workspace_get_dataset_loader (workspace))));
}

/* Also a liveness check: no command sequence may leave the window waiting forever. */
void
wait_for_worker (Monkey *monkey)
{
  resume_worker (monkey);
  WAIT_FOR (is_idle (monkey));
  if (monkey->is_synchronous && !is_closed (monkey->workspace))
    wait_until_idle (&(Driver) { monkey->window, monkey->workspace });
}
