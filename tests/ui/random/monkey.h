/* Monkey test: random input to the main window; see docs/robustness.md. Each step is logged before it runs, so a
 * failure is preceded by its seed and the last steps. */
#pragma once

#include "tests/ui/driver.h"

typedef struct
{
  guint32 seed;
  bool is_synchronous; /* waits for the worker and skips timing-dependent steps, so that a run is reproducible */

  /* These fields describe the current step. It holds references to window and workspace, even if it closes them. */
  guint step_index;
  GRand *rng;
  TwMainWindow *window;
  TwWorkspace *workspace;
} Monkey;

static inline guint
get_random_index (const Monkey *monkey, size_t count)
{
  return g_rand_int_range (monkey->rng, 0, (int) count);
}

static inline bool
has_chance_one_in (const Monkey *monkey, size_t count)
{
  return get_random_index (monkey, count) == 0;
}

/* strings is NULL-terminated. */
static inline const char *
pick_random_string (const Monkey *monkey, const char *const *strings)
{
  return strings[get_random_index (monkey, g_strv_length ((char **) strings))];
}

static inline bool
is_closed (const TwWorkspace *workspace)
{
  return g_cancellable_is_cancelled (tw_workspace_get_cancellable (workspace));
}

void log_step (const Monkey *monkey, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* nodes.c: canvas operations. */
void select_nodes (Monkey *monkey);
void add_node (Monkey *monkey);
void connect_nodes (Monkey *monkey);
void change_attribute (Monkey *monkey);
void rename_node (Monkey *monkey);
void pin_element (Monkey *monkey);
/* Returns plausible user input, which is valid for some fields and invalid for others. */
const char *pick_random_text (const Monkey *monkey);

/* actions.c: menu actions and shortcuts. */
void activate_edit_action (Monkey *monkey);
void activate_session_action (Monkey *monkey);
void activate_training_action (Monkey *monkey);
void activate_view_action (Monkey *monkey);
void activate_debug_action (Monkey *monkey);
void activate_lesson_action (Monkey *monkey);
void activate_file_action (Monkey *monkey);
void undo_or_redo (Monkey *monkey);
void step_session (Monkey *monkey);
void rewind_training (Monkey *monkey);
void change_training_setting (Monkey *monkey);
void switch_pane (Monkey *monkey);

/* widgets.c: arbitrary visible widgets. */
void activate_random_widget (Monkey *monkey);
void send_random_pointer_events (Monkey *monkey);
/* Returns false if no modal dialog is open. */
bool interact_with_modal_dialog (Monkey *monkey);

/* files.c */
void open_document (Monkey *monkey);
/* Returns false if no file dialog is pending. */
bool respond_to_chooser (Monkey *monkey);
void cancel_chooser (void);

/* worker.c. While the worker is paused, commands queue up as they would behind a long-running step. */
void pause_worker (Monkey *monkey);
void resume_worker (Monkey *monkey);
/* Also resumes the worker. */
void wait_for_worker (Monkey *monkey);

/* checks.c */
void track_window (Monkey *monkey);
void check_view (const Monkey *monkey);
void check_history (Monkey *monkey);
void check_saving (Monkey *monkey);
/* Call after all windows are closed. */
void check_all_is_freed (void);
