/* Monkey test steps that activate actions. They come from the window's action tables, so new actions are covered
 * automatically. */
#include "ui/feature-maps/actions.h"
#include "engine/core/keyword-arguments.h"
#include "tests/ui/random/monkey.h"
#include "ui/debugger/debug.h"

static bool
is_allowed (const Monkey *monkey, const char *name)
{
  /* These finish on a thread that the monkey cannot wait for. */
  return !(monkey->is_synchronous && g_strv_contains (TW_NAMES ("paste", "next-lesson", "queue-runners"), name))
         && !is_closed (monkey->workspace) && g_action_group_get_action_enabled (G_ACTION_GROUP (monkey->window), name);
}

static void
activate_action (Monkey *monkey, const char *name)
{
  if (!is_allowed (monkey, name))
    return;
  log_step (monkey, "%s", name);
  g_action_group_activate_action (G_ACTION_GROUP (monkey->window), name, NULL);
}

static void
activate_random_action (Monkey *monkey, const TwAction *actions)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();

  for (const TwAction *action = actions; action->name != NULL; action++)
    if (is_allowed (monkey, action->name))
      g_ptr_array_add (names, (gpointer) action->name);
  if (names->len > 0)
    activate_action (monkey, names->pdata[get_random_index (monkey, names->len)]);
}

void
activate_edit_action (Monkey *monkey)
{
  activate_random_action (monkey, has_chance_one_in (monkey, 12) ? tw_search_actions : tw_edit_actions);
}

void
activate_session_action (Monkey *monkey)
{
  activate_random_action (monkey, tw_session_actions);
}

void
activate_training_action (Monkey *monkey)
{
  activate_random_action (monkey, tw_training_actions);
}

void
activate_view_action (Monkey *monkey)
{
  if (has_chance_one_in (monkey, 2))
    activate_action (monkey, pick_random_string (monkey, TW_NAMES ("enter", "go-up")));
  else
    activate_random_action (monkey, tw_view_actions);
}

void
activate_debug_action (Monkey *monkey)
{
  const TwAction *const action_tables[] = { tw_debug_actions, tw_feature_map_actions, tw_override_actions };

  if (has_chance_one_in (monkey, 8))
    activate_action (monkey, "mute");
  else
    activate_random_action (monkey, action_tables[get_random_index (monkey, G_N_ELEMENTS (action_tables))]);
}

void
activate_lesson_action (Monkey *monkey)
{
  if (has_chance_one_in (monkey, 2))
    activate_action (monkey, pick_random_string (monkey, TW_NAMES ("next-scene", "next-scene", "previous-scene")));
  else if (tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (monkey->workspace))
           && has_chance_one_in (monkey, 2))
    activate_action (monkey, "present");
  else
    activate_random_action (monkey, has_chance_one_in (monkey, 2) ? tw_lesson_actions : tw_scene_actions);
}

void
activate_file_action (Monkey *monkey)
{
  activate_random_action (monkey, tw_file_actions);
}

static void
repeat_action (Monkey *monkey, const char *name)
{
  for (guint repeat_count = 1 + get_random_index (monkey, 4); repeat_count > 0; repeat_count--)
    activate_action (monkey, name);
}

void
undo_or_redo (Monkey *monkey)
{
  repeat_action (monkey, pick_random_string (monkey, TW_NAMES ("undo", "undo", "undo", "redo")));
}

void
step_session (Monkey *monkey)
{
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (monkey->workspace));

  if (snapshot == NULL || snapshot->n_steps == 0 || !has_chance_one_in (monkey, 4))
    {
      repeat_action (
          monkey, pick_random_string (monkey, TW_NAMES ("step", "step", "step-into", "step-back", "run", "restart")));
      return;
    }

  const int position = (int) get_random_index (monkey, snapshot->n_steps + 1);
  log_step (monkey, "drag the timeline to %d", position);
  tw_session_proxy_seek (tw_workspace_get_session_proxy (monkey->workspace), position);
}

void
rewind_training (Monkey *monkey)
{
  const TwMetricsSeries *const run = tw_metrics_history_get_current (
      tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (monkey->workspace)));

  if (run == NULL || tw_metrics_series_get_end (run) == run->first_step)
    {
      activate_action (monkey, "train");
      return;
    }

  const int64_t step = run->first_step + get_random_index (monkey, tw_metrics_series_get_end (run) - run->first_step);
  log_step (monkey, "rewind to step %" G_GINT64_FORMAT, step);
  tw_training_proxy_rewind (tw_workspace_get_training_proxy (monkey->workspace), step);
}

void
change_training_setting (Monkey *monkey)
{
  static const char *const settings[][2] = {
    { "rate", "0.01" },      { "rate", "1000" },          { "rate", "1e30" }, { "rate", "-1" }, { "optimizer", "sgd" },
    { "optimizer", "adam" }, { "optimizer", "momentum" }, { "batch", "1" },   { "batch", "7" }, { "batch", "0" },
  };
  const char *const *const setting = settings[get_random_index (monkey, G_N_ELEMENTS (settings))];

  log_step (monkey, "train with %s %s", setting[0], setting[1]);
  tw_training_proxy_set_setting (tw_workspace_get_training_proxy (monkey->workspace), setting[0],
                                 tw_keywords_parse_value (setting[1]));
}

void
switch_pane (Monkey *monkey)
{
  const char *const pane =
      pick_random_string (monkey, TW_NAMES ("maps", "why", "weights", "gradients", "training", "problems"));

  log_step (monkey, "show the pane %s", pane);
  tw_main_window_show_pane (monkey->window, pane);
}
