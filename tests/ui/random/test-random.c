/* Monkey test of the main window. Without options it is short and synchronous (--synchronous).
 *
 * test-random [--seed N] [--seconds N | --moves N] [--synchronous] */
#include "engine/core/memory.h"
#include "tests/ui/random/monkey.h"

constexpr int DEFAULT_STEP_COUNT = 250;
constexpr int MAX_WINDOWS = 3;
constexpr int MEMORY_BUDGET = 256 << 20;

static int seed = 1;
static int seconds;
static int step_count;
static gboolean is_synchronous;

void
log_step (const Monkey *monkey, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_test_message ("seed %u, step %u: %s", monkey->seed, monkey->step_index, text);
}

static void
close_window (Monkey *monkey)
{
  log_step (monkey, "destroy the window without confirmation");
  gtk_window_destroy (GTK_WINDOW (monkey->window));
}

static const struct
{
  guint weight;
  void (*run) (Monkey *monkey);
  bool is_edit;             /* editing is disabled during a presentation */
  bool is_nondeterministic; /* skipped in synchronous mode */
} step_kinds[] = {
  { 40, select_nodes },
  { 20, add_node, .is_edit = true },
  { 12, connect_nodes, .is_edit = true },
  { 20, change_attribute, .is_edit = true },
  { 6, rename_node, .is_edit = true },
  { 30, pin_element },
  { 40, activate_edit_action },
  { 24, activate_session_action },
  { 30, activate_training_action },
  { 24, activate_view_action },
  { 40, activate_debug_action },
  { 24, activate_lesson_action },
  { 16, activate_file_action, .is_nondeterministic = true },
  { 24, undo_or_redo },
  { 40, step_session },
  { 12, rewind_training },
  { 8, change_training_setting },
  { 20, switch_pane },
  { 50, activate_random_widget, .is_nondeterministic = true },
  { 20, send_random_pointer_events, .is_nondeterministic = true },
  { 12, open_document },
  { 4, check_history, .is_edit = true },
  { 4, check_saving },
  { 1, close_window },
};

static void
run_random_step (Monkey *monkey)
{
  guint total_weight = 0;
  size_t kind = 0;

  if (respond_to_chooser (monkey) || interact_with_modal_dialog (monkey))
    return;
  for (size_t i = 0; i < G_N_ELEMENTS (step_kinds); i++)
    total_weight += step_kinds[i].weight;
  for (guint remaining_weight = get_random_index (monkey, total_weight); remaining_weight >= step_kinds[kind].weight;
       kind++)
    remaining_weight -= step_kinds[kind].weight;
  if (!(step_kinds[kind].is_edit && tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (monkey->workspace)))
      && !(step_kinds[kind].is_nondeterministic && monkey->is_synchronous))
    step_kinds[kind].run (monkey);
}

/* Most recently used first. */
static GPtrArray *
list_windows (void)
{
  GPtrArray *windows = g_ptr_array_new ();

  for (const GList *link = gtk_application_get_windows (GTK_APPLICATION (g_application_get_default ())); link != NULL;
       link = link->next)
    if (TW_IS_MAIN_WINDOW (link->data))
      g_ptr_array_add (windows, link->data);
  return windows;
}

static TwMainWindow *
pick_window (const Monkey *monkey)
{
  g_autoptr (GPtrArray) windows = list_windows ();
  TwMainWindow *window = NULL;

  if (windows->len > MAX_WINDOWS)
    gtk_window_destroy (g_ptr_array_steal_index (windows, windows->len - 1));
  if (windows->len == 0)
    window = tw_main_window_new (GTK_APPLICATION (g_application_get_default ()), &(TwSessionConfig) { .threads = 1 });
  else
    window = windows->pdata[has_chance_one_in (monkey, 20) ? get_random_index (monkey, windows->len) : 0];
  if (windows->len == 0 || window != windows->pdata[0])
    gtk_window_present (GTK_WINDOW (window));
  g_action_map_remove_action (G_ACTION_MAP (window), "about"); /* it contains links */
  return window;
}

/* In asynchronous mode the monkey rarely waits. In synchronous mode it still runs some steps while the worker has a
 * backlog. */
static void
run_iteration (Monkey *monkey)
{
  tw_memory_set_budget (MIN (tw_memory_get_budget (), MEMORY_BUDGET)); /* overrides the value set in Preferences */
  if (monkey->is_synchronous || has_chance_one_in (monkey, 25))
    pause_worker (monkey);
  if (tw_editor_get_document (tw_workspace_get_editor (monkey->workspace))->items->len == 0
      && has_chance_one_in (monkey, 3))
    open_document (monkey);
  else
    run_random_step (monkey);
  if (!is_closed (monkey->workspace))
    check_view (monkey);

  if (monkey->is_synchronous ? !has_chance_one_in (monkey, 3) : has_chance_one_in (monkey, 12))
    wait_for_worker (monkey);
  else if (!monkey->is_synchronous && has_chance_one_in (monkey, 3))
    resume_worker (monkey);
  if (!monkey->is_synchronous && !has_chance_one_in (monkey, 3))
    run_main_loop_for (has_chance_one_in (monkey, 30) ? 300 : get_random_index (monkey, 8));
}

static void
test_monkey (void)
{
  const int64_t deadline = g_get_monotonic_time () + seconds * G_TIME_SPAN_SECOND;
  Monkey monkey = { seed, is_synchronous };

  /* GTK 4.8 leaks a GTask when it reads an empty clipboard. */
  gdk_clipboard_set_text (gdk_display_get_clipboard (gdk_display_get_default ()), "no nodes");
  for (; seconds > 0 ? g_get_monotonic_time () < deadline : monkey.step_index < (guint) step_count; monkey.step_index++)
    {
      /* Each step has its own RNG, so a step that diverges barely affects the later ones. */
      g_autoptr (GRand) rng = g_rand_new_with_seed_array ((const guint32[]) { monkey.seed, monkey.step_index }, 2);

      monkey.rng = rng;
      monkey.window = g_object_ref (pick_window (&monkey));
      monkey.workspace = g_object_ref (tw_main_window_get_workspace (monkey.window));
      track_window (&monkey);
      run_iteration (&monkey);
      g_clear_object (&monkey.workspace);
      g_clear_object (&monkey.window);
    }

  g_autoptr (GPtrArray) windows = list_windows ();
  log_step (&monkey, "close all windows");
  cancel_chooser ();
  for (guint i = 0; i < windows->len; i++)
    gtk_window_destroy (windows->pdata[i]);
  resume_worker (&monkey);
  check_all_is_freed ();
}

int
main (int argc, char **argv)
{
  const GOptionEntry options[] = {
    { "seed", 0, 0, G_OPTION_ARG_INT, &seed, "Random seed", "N" },
    { "seconds", 0, 0, G_OPTION_ARG_INT, &seconds, "Run for N seconds", "N" },
    { "moves", 0, 0, G_OPTION_ARG_INT, &step_count, "Run N steps", "N" },
    { "synchronous", 0, 0, G_OPTION_ARG_NONE, &is_synchronous, "Run synchronously, so that the run is reproducible",
      NULL },
    { NULL },
  };
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_autoptr (GError) error = NULL;

  g_option_context_add_main_entries (context, options, NULL);
  g_option_context_set_ignore_unknown_options (context, TRUE); /* the options of g_test_init() */
  g_option_context_parse (context, &argc, &argv, &error);
  g_assert_no_error (error);
  if (seconds == 0 && step_count == 0)
    {
      step_count = DEFAULT_STEP_COUNT;
      is_synchronous = TRUE;
    }
  driver_init (&argc, &argv);
  set_delivery_expected (false); /* a random click may hit no window */
  g_test_add_func ("/random/monkey", test_monkey);
  return g_test_run ();
}
