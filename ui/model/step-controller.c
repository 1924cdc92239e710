/* The step commands. */
#include "ui/model/step-controller.h"

#include "engine/document/name-scope.h"
#include "engine/lowering/network.h"
#include "ui/render/slides.h"

struct _TwStepController
{
  GObject parent;

  TwEditor *editor;
  TwSessionProxy *session;
  TwViewState *view;
  TwTrainingProxy *training;
};

G_DEFINE_FINAL_TYPE (TwStepController, tw_step_controller, G_TYPE_OBJECT)

static const TwDiagramNode *
find_node_at (const TwStepController *self, const TwSnapshot *snapshot, int position)
{
  return tw_diagram_find_by_step (tw_view_state_get_diagram (self->view), snapshot, position);
}

/* Leaves scopes until the step at position is in the diagram. Never leaves the network's main scope, outside which one
 * Step would run the whole network. */
static const TwDiagramNode *
ascend_to_step (TwStepController *self, const TwSnapshot *snapshot, int position)
{
  g_autofree char *main_scope = tw_network_find_main_scope (tw_editor_get_document (self->editor));

  while (find_node_at (self, snapshot, position) == NULL
         && !tw_path_contains (tw_view_state_get_diagram (self->view)->scope, main_scope))
    tw_view_state_leave_scope (self->view);
  return find_node_at (self, snapshot, position);
}

/* The position after the steps that belong to the same node as this one. */
static int
find_node_end (TwStepController *self, const TwSnapshot *snapshot, int position)
{
  int end = position;

  ascend_to_step (self, snapshot, position);
  while (end < snapshot->n_steps
         && tw_steps_are_grouped (tw_view_state_get_diagram (self->view), snapshot, position, end))
    end++;
  return end;
}

/* If the run has finished, starts a new one. */
static void
step_forward (TwStepController *self, bool into)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self->session);

  if (snapshot == NULL || snapshot->n_steps == 0)
    {
      tw_step_controller_start_run (self, 0);
      return;
    }

  const bool is_finished = tw_session_proxy_get_position (self->session) == snapshot->n_steps;
  int position = is_finished ? 0 : tw_session_proxy_get_position (self->session);
  const TwDiagramNode *const diagram_node = ascend_to_step (self, snapshot, position);

  if (into && diagram_node != NULL && diagram_node->can_open)
    tw_view_state_enter_scope (self->view, diagram_node->path);
  else
    position = find_node_end (self, snapshot, position);

  if (is_finished)
    tw_step_controller_start_run (self, position);
  else
    tw_session_proxy_seek (self->session, position == snapshot->n_steps ? TW_POSITION_END : position);
  tw_session_proxy_set_follows_run (self->session, true);
}

void
tw_step_controller_step (TwStepController *self)
{
  step_forward (self, false);
}

void
tw_step_controller_step_into (TwStepController *self)
{
  step_forward (self, true);
}

void
tw_step_controller_step_back (TwStepController *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self->session);
  int position = tw_session_proxy_get_position (self->session);

  if (position == 0)
    return;

  const int last = position - 1;
  ascend_to_step (self, snapshot, last);
  while (position > 0 && tw_steps_are_grouped (tw_view_state_get_diagram (self->view), snapshot, last, position - 1))
    position--;
  tw_session_proxy_seek (self->session, position);
}

void
tw_step_controller_run (TwStepController *self)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (self->session);

  if (snapshot == NULL || snapshot->error != NULL || tw_session_proxy_get_position (self->session) == snapshot->n_steps)
    tw_step_controller_start_run (self, TW_POSITION_END);
  else
    tw_session_proxy_seek (self->session, TW_POSITION_END);
}

void
tw_step_controller_start_run (TwStepController *self, int position)
{
  tw_session_proxy_set_follows_run (self->session, position != TW_POSITION_END);
  if (tw_training_proxy_get_mode (self->training) == TW_TRAINING_REPLAYING)
    tw_training_proxy_replay_next_step (self->training, position);
  else
    tw_session_proxy_start_run (self->session, position);
}

static void
tw_step_controller_finalize (GObject *object)
{
  TwStepController *const self = TW_STEP_CONTROLLER (object);

  g_object_unref (self->training);
  g_object_unref (self->view);
  g_object_unref (self->session);
  g_object_unref (self->editor);
  G_OBJECT_CLASS (tw_step_controller_parent_class)->finalize (object);
}

static void
tw_step_controller_class_init (TwStepControllerClass *klass)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (klass);

  object_class->finalize = tw_step_controller_finalize;
}

static void
tw_step_controller_init (TwStepController *self)
{
}

TwStepController *
tw_step_controller_new (TwEditor *editor, TwSessionProxy *session, TwViewState *view, TwTrainingProxy *training)
{
  TwStepController *self = g_object_new (TW_TYPE_STEP_CONTROLLER, NULL);

  self->editor = g_object_ref (editor);
  self->session = g_object_ref (session);
  self->view = g_object_ref (view);
  self->training = g_object_ref (training);
  return self;
}
