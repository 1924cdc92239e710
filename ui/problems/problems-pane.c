/* The Problems pane. It lists, in order: the run's error or blocked state, lowering errors, incompatible feeds, and
 * unknown keys of graph.json. */
#include "ui/problems/problems-pane.h"

#include "engine/debugger/unknown-keys.h"
#include "engine/graph/variables.h"
#include "ui/model/feed-validation.h"
#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-property.h"

/* An imported graph can have thousands of problems. */
constexpr int MAX_ROWS = 100;

typedef struct
{
  const char *label;
  const char *action;
} QuickFix;

static const QuickFix initialize_fix = { N_ ("Initialize Variables"), "win.initialize" };
static const QuickFix edit_feed_fix = { N_ ("Type a Feed"), "win.edit-feed" };
static const QuickFix load_feed_fix = { N_ ("Feed from a File…"), "win.load-feed" };
static const QuickFix new_session_fix = { N_ ("New Session"), "win.reset-session" };
static const QuickFix start_runners_fix = { N_ ("Start the Queue Runners"), "win.queue-runners" };
static const QuickFix cancel_run_fix = { N_ ("Cancel the Run"), "win.cancel-run" };

typedef struct
{
  char *path; /* of the offending node, or NULL */
  char *message;
  const QuickFix *quick_fix; /* may be NULL */
  bool is_blocked;
  bool is_unknown_key;
} Problem;

struct _TwProblemsPane
{
  AdwBin parent;

  TwWorkspace *workspace;
  GArray *problems;    /* of Problem, one for each row */
  Problem run_problem; /* message is NULL if the run has no problem */

  GtkListBox *list;
};

G_DEFINE_FINAL_TYPE (TwProblemsPane, tw_problems_pane, ADW_TYPE_BIN)

static void
problem_clear (gpointer data)
{
  Problem *problem = data;

  g_free (problem->path);
  g_free (problem->message);
  *problem = (Problem) {};
}

static bool
problems_equal (const Problem *a, const Problem *b)
{
  return g_strcmp0 (a->path, b->path) == 0 && g_strcmp0 (a->message, b->message) == 0 && a->quick_fix == b->quick_fix;
}

static char *
get_path (const TwSnapshot *snapshot, const TwNode *node)
{
  const TwLoweredItem *const owner = node != NULL ? tw_lowering_get_owner (snapshot->lowering, node) : NULL;

  return owner != NULL ? g_strdup (owner->item->name) : NULL;
}

static Problem
describe_blocked_node (const TwSnapshot *snapshot, const TwNode *node)
{
  const bool is_enqueue = tw_node_has_trait (node, TW_TRAIT_ENQUEUE);
  const bool can_start_runners = !is_enqueue && snapshot->lowering->runners->len > 0 && snapshot->n_runners == 0;
  char *message =
      is_enqueue ? g_strdup_printf (_ ("%s is blocked because its queue is full. Select a dequeue and run only that."),
                                    node->name)
                 : g_strdup_printf (_ ("%s is waiting for its queue. Select an enqueue and run only that, or "
                                       "let a queue runner fill it."),
                                    node->name);

  return (Problem) { get_path (snapshot, node), message, can_start_runners ? &start_runners_fix : &cancel_run_fix,
                     true };
}

static Problem
describe_run (const TwSnapshot *snapshot)
{
  const TwNode *const next = tw_snapshot_get_next_node (snapshot);

  if (snapshot->closed)
    return (Problem) { NULL, g_strdup (_ ("The session is closed. Open a new one to run again.")), &new_session_fix,
                       true };
  if (snapshot->status == TW_RUN_BLOCKED && next != NULL)
    return describe_blocked_node (snapshot, next);
  if (snapshot->status != TW_RUN_FAILED || snapshot->error == NULL)
    return (Problem) {};

  const char *const error_node_name = tw_error_get_node (snapshot->error);
  const TwNode *const node =
      error_node_name != NULL ? tw_graph_find_node (snapshot->lowering->graph, error_node_name) : next;
  Problem problem = { get_path (snapshot, node), g_utf8_make_valid (snapshot->error->message, -1) };
  if (node != NULL && tw_node_is (node, "Placeholder"))
    problem.quick_fix = &edit_feed_fix;
  else if (node != NULL && g_error_matches (snapshot->error, TW_ERROR, TW_ERROR_FAILED_PRECONDITION)
           && tw_node_is (node, "Variable") && tw_variable_get_initializer (node) != NULL)
    problem.quick_fix = &initialize_fix;
  return problem;
}

/* A run that reaches an unsupported op or an invalid feed fails with the same message, so the duplicate is removed. */
static void
add_problem (GArray *problems, const char *path, const char *message, const QuickFix *quick_fix)
{
  const Problem problem = { g_strdup (path), g_utf8_make_valid (message, -1), quick_fix };

  if (problems->len > 0 && g_str_equal (g_array_index (problems, Problem, 0).message, problem.message)
      && g_strcmp0 (g_array_index (problems, Problem, 0).path, path) == 0)
    g_array_remove_index (problems, 0);
  g_array_append_val (problems, problem);
}

static GArray *
list_problems (const TwProblemsPane *self)
{
  const TwLowering *const lowering = tw_editor_get_lowering (tw_workspace_get_editor (self->workspace));
  GArray *problems = g_array_new (FALSE, FALSE, sizeof (Problem));

  g_array_set_clear_func (problems, problem_clear);
  if (self->run_problem.message != NULL)
    {
      add_problem (problems, self->run_problem.path, self->run_problem.message, self->run_problem.quick_fix);
      g_array_index (problems, Problem, 0).is_blocked = self->run_problem.is_blocked;
    }
  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);
      const bool has_stub = lowered->result.node != NULL;
      const bool is_fed_instead = has_stub && lowered->item->feed != NULL;
      g_autoptr (GError) feed_error = NULL;

      if (lowered->error != NULL && lowered->item->visibility != TW_VISIBILITY_HIDDEN && !is_fed_instead)
        add_problem (problems, lowered->item->name, lowered->error->message, has_stub ? &load_feed_fix : NULL);
      else if (!tw_feed_check (lowering, lowered->item, &feed_error))
        add_problem (problems, lowered->item->name, feed_error->message, &edit_feed_fix);
    }

  g_autoptr (GArray) unknown_keys =
      tw_document_list_unknown_keys (tw_editor_get_document (tw_workspace_get_editor (self->workspace)));
  for (guint i = 0; i < unknown_keys->len; i++)
    {
      const TwUnknownKey *const unknown = &g_array_index (unknown_keys, TwUnknownKey, i);
      const Problem problem = { g_strdup (unknown->node_name), g_strdup (unknown->message), .is_unknown_key = true };

      g_array_append_val (problems, problem);
    }
  return problems;
}

static const Problem *
get_row_problem (TwProblemsPane *self, GtkWidget *descendant)
{
  GtkWidget *const row = gtk_widget_get_ancestor (descendant, GTK_TYPE_LIST_BOX_ROW);

  return &g_array_index (self->problems, Problem, gtk_list_box_row_get_index (GTK_LIST_BOX_ROW (row)));
}

static void
on_row_activated (TwProblemsPane *self, GtkWidget *row)
{
  if (get_row_problem (self, row)->path != NULL)
    tw_view_state_reveal_node (tw_workspace_get_view_state (self->workspace), get_row_problem (self, row)->path);
}

static void
on_quick_fix_clicked (TwProblemsPane *self, GtkWidget *button)
{
  const QuickFix *const quick_fix = get_row_problem (self, button)->quick_fix;

  on_row_activated (self, button);
  gtk_widget_activate_action (GTK_WIDGET (self), quick_fix->action, NULL);
}

static GtkWidget *
create_label (const char *text, const char *style)
{
  return g_object_new (GTK_TYPE_LABEL, "label", text, "xalign", 0.0F, "wrap", TRUE, "wrap-mode", PANGO_WRAP_WORD_CHAR,
                       "max-width-chars", 1, "hexpand", TRUE, "css-classes", TW_NAMES (style), NULL);
}

static GtkWidget *
create_row (TwProblemsPane *self, const Problem *problem)
{
  GtkWidget *row_box = gtk_box_new (GTK_ORIENTATION_HORIZONTAL, 12);
  GtkWidget *text_box = gtk_box_new (GTK_ORIENTATION_VERTICAL, 2);
  GtkWidget *icon =
      gtk_image_new_from_icon_name (problem->is_blocked ? "media-playback-pause-symbolic" : "dialog-warning-symbolic");
  const char *const heading_without_node = problem->is_unknown_key ? _ ("Document") : _ ("Session");

  gtk_widget_add_css_class (icon, problem->is_blocked || problem->is_unknown_key ? "warning" : "error");
  gtk_box_append (GTK_BOX (text_box),
                  create_label (problem->path != NULL ? problem->path : heading_without_node, "heading"));
  gtk_box_append (GTK_BOX (text_box), create_label (problem->message, "body"));
  gtk_box_append (GTK_BOX (row_box), icon);
  gtk_box_append (GTK_BOX (row_box), text_box);
  if (problem->quick_fix != NULL)
    {
      GtkWidget *button =
          g_object_new (GTK_TYPE_BUTTON, "label", _ (problem->quick_fix->label), "valign", GTK_ALIGN_CENTER, NULL);

      g_signal_connect_swapped (button, "clicked", G_CALLBACK (on_quick_fix_clicked), self);
      gtk_box_append (GTK_BOX (row_box), button);
    }

  GtkWidget *row = g_object_new (GTK_TYPE_LIST_BOX_ROW, "child", row_box, "activatable", problem->path != NULL, NULL);
  tw_widget_set_accessible_name (row, problem->message);
  return row;
}

static void
show_problems (TwProblemsPane *self)
{
  const guint count = self->problems->len;
  GtkWidget *const stack = gtk_widget_get_parent (GTK_WIDGET (self));
  g_autofree char *title = count > 0 ? g_strdup_printf (_ ("Problems (%u)"), count) : g_strdup (_ ("Problems"));

  gtk_stack_page_set_title (gtk_stack_get_page (GTK_STACK (stack), GTK_WIDGET (self)), title);
  while (gtk_list_box_get_row_at_index (self->list, 0) != NULL)
    gtk_list_box_remove (self->list, GTK_WIDGET (gtk_list_box_get_row_at_index (self->list, 0)));
  for (guint i = 0; i < MIN (count, MAX_ROWS); i++)
    gtk_list_box_append (self->list, create_row (self, &g_array_index (self->problems, Problem, i)));
  if (count > MAX_ROWS)
    {
      g_autofree char *text = g_strdup_printf (_ ("These are the first %d. “tensorwalk info” lists all."), MAX_ROWS);

      gtk_list_box_append (self->list, g_object_new (GTK_TYPE_LIST_BOX_ROW, "child", create_label (text, "dim-label"),
                                                     "activatable", FALSE, NULL));
    }
}

/* The rows are rebuilt only if the problems differ, so that a row is not destroyed during a click. */
static void
update_problems (TwProblemsPane *self)
{
  g_autoptr (GArray) old_problems = self->problems;

  self->problems = list_problems (self);
  bool is_same = old_problems->len == self->problems->len;
  for (guint i = 0; is_same && i < old_problems->len; i++)
    is_same = problems_equal (&g_array_index (old_problems, Problem, i), &g_array_index (self->problems, Problem, i));
  if (!is_same)
    show_problems (self);
}

/* run_problem stays until the next run is idle, so that the count does not flicker with each edit. */
static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwProblemsPane *const self = TW_PROBLEMS_PANE (widget);
  bool needs_update = (change & TW_CHANGE_GRAPH) != 0;

  if (change & TW_CHANGE_OPENED)
    problem_clear (&self->run_problem);
  if ((change & TW_CHANGE_VALUES) && tw_session_proxy_is_settled (tw_workspace_get_session_proxy (self->workspace)))
    {
      const Problem run_problem =
          describe_run (tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace)));

      needs_update = needs_update || !problems_equal (&run_problem, &self->run_problem);
      problem_clear (&self->run_problem);
      self->run_problem = run_problem;
    }
  if (needs_update)
    update_problems (self);
}

static void
tw_problems_pane_finalize (GObject *object)
{
  TwProblemsPane *const self = TW_PROBLEMS_PANE (object);

  g_array_unref (self->problems);
  problem_clear (&self->run_problem);
  G_OBJECT_CLASS (tw_problems_pane_parent_class)->finalize (object);
}

static void
tw_problems_pane_class_init (TwProblemsPaneClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = tw_problems_pane_finalize;
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("problems/problems-pane.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwProblemsPane, list);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwProblemsPane, workspace), on_changed);
}

static void
tw_problems_pane_init (TwProblemsPane *self)
{
  self->problems = g_array_new (FALSE, FALSE, sizeof (Problem));
  gtk_widget_init_template (GTK_WIDGET (self));
  g_signal_connect_swapped (self->list, "row-activated", G_CALLBACK (on_row_activated), self);
}
