/* The bar along the bottom of the window. */
#include "ui/stepping/step-bar.h"

#include "ui/stepping/device-chooser.h"
#include "ui/stepping/timeline.h"
#include "ui/widgets/workspace-property.h"

struct _TwStepBar
{
  GtkBox parent;

  TwWorkspace *workspace;
  GtkLabel *status;
  GtkWidget *cancel_button, *initialize_button, *runners_button, *reset_button;
};

G_DEFINE_FINAL_TYPE (TwStepBar, tw_step_bar, GTK_TYPE_BOX)

static char *
format_status (const TwSnapshot *snapshot)
{
  const TwNode *const next = tw_snapshot_get_next_node (snapshot);
  const TwNode *const last = next != NULL && snapshot->position > 0 ? snapshot->steps[snapshot->position - 1] : NULL;

  if (snapshot->closed)
    return g_strdup (_ ("The session is closed"));
  if (snapshot->status == TW_RUN_CANCELLED)
    return g_strdup (_ ("Canceled"));
  if (snapshot->status == TW_RUN_FAILED)
    return next != NULL ? g_strdup_printf (_ ("Failed at %s"), next->name) : g_strdup (_ ("Failed"));
  if (snapshot->status == TW_RUN_BLOCKED && next != NULL)
    return g_strdup_printf (_ ("%s is waiting"), next->name);
  if (last != NULL && tw_node_is_copy (last) && !snapshot->is_busy)
    return g_strdup_printf (_ ("Copied %s to %s"), last->inputs[0].node->name, last->device);
  if (snapshot->training.mode != TW_TRAINING_PAUSED)
    return g_strdup_printf (_ ("Training step %s"), tw_format_count (snapshot->training.step + 1).text);
  if (snapshot->n_steps == 0)
    return g_strdup (_ ("Nothing to run"));
  return g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "%d of %d op", "%d of %d ops", snapshot->n_steps),
                          snapshot->position, snapshot->n_steps);
}

static bool
is_action_enabled (GtkWidget *widget, const char *action)
{
  return g_action_group_get_action_enabled (G_ACTION_GROUP (gtk_widget_get_root (widget)), action);
}

/* The session buttons are visible only for graphs that need them. */
static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwStepBar *const self = TW_STEP_BAR (widget);
  const TwSnapshot *const snapshot = tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (self->workspace));

  if (!(change & TW_CHANGE_VALUES) || snapshot == NULL)
    return;

  g_autofree char *status = format_status (snapshot);
  gtk_label_set_text (self->status, status);
  gtk_widget_set_tooltip_text (GTK_WIDGET (self->status), snapshot->error != NULL ? snapshot->error->message : status);
  gtk_widget_set_visible (self->cancel_button, is_action_enabled (widget, "cancel-run"));
  gtk_widget_set_visible (self->initialize_button, !snapshot->closed && is_action_enabled (widget, "initialize"));
  gtk_widget_set_visible (self->runners_button, !snapshot->closed && is_action_enabled (widget, "queue-runners"));
  gtk_widget_set_visible (self->reset_button, snapshot->closed);
}

static void
tw_step_bar_class_init (TwStepBarClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  g_type_ensure (TW_TYPE_DEVICE_CHOOSER);
  g_type_ensure (TW_TYPE_TIMELINE);
  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("stepping/step-bar.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwStepBar, status);
  gtk_widget_class_bind_template_child (widget_class, TwStepBar, cancel_button);
  gtk_widget_class_bind_template_child (widget_class, TwStepBar, initialize_button);
  gtk_widget_class_bind_template_child (widget_class, TwStepBar, runners_button);
  gtk_widget_class_bind_template_child (widget_class, TwStepBar, reset_button);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwStepBar, workspace), on_changed);
}

static void
tw_step_bar_init (TwStepBar *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}
