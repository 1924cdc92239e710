/* The window for selecting the dataset and its preprocessing. */
#include "ui/datasets/dataset-window.h"

#include "ui/datasets/dataset-list.h"
#include "ui/datasets/dataset-summary.h"
#include "ui/datasets/preprocessing-page.h"
#include "ui/widgets/click-workaround.h"
#include "ui/widgets/workspace-property.h"

constexpr int PROGRESS_INTERVAL_MS = 100;
#define WINDOW_KEY "tw-data-window"

struct _TwDatasetWindow
{
  AdwWindow parent;

  TwWorkspace *workspace;
  guint progress_source_id; /* nonzero while a task is running */

  AdwViewStack *pages;
  GtkWidget *task_bar, *error_bar;
  GtkLabel *task_label, *error_label;
  GtkProgressBar *progress;
  GtkDropDown *label_columns;
};

G_DEFINE_FINAL_TYPE (TwDatasetWindow, tw_dataset_window, ADW_TYPE_WINDOW)

static gboolean
update_progress (gpointer data)
{
  TwDatasetWindow *const self = data;
  double fraction = 0;

  if (!tw_dataset_loader_is_loading (tw_workspace_get_dataset_loader (self->workspace)))
    return G_SOURCE_CONTINUE;

  g_autofree char *text =
      tw_dataset_loader_describe_progress (tw_workspace_get_dataset_loader (self->workspace), &fraction);
  gtk_label_set_text (self->task_label, text);
  if (fraction < 0)
    gtk_progress_bar_pulse (self->progress);
  else
    gtk_progress_bar_set_fraction (self->progress, fraction);
  return G_SOURCE_CONTINUE;
}

static void
show_label_candidates (TwDatasetWindow *self, const GPtrArray *candidates)
{
  g_autoptr (GtkStringList) names = gtk_string_list_new (NULL);

  for (guint i = 0; candidates != NULL && i < candidates->len; i++)
    gtk_string_list_append (names, candidates->pdata[i]);
  gtk_drop_down_set_model (self->label_columns, G_LIST_MODEL (names));
  gtk_widget_set_visible (GTK_WIDGET (self->label_columns), candidates != NULL);
}

static void
on_choose_label (TwDatasetWindow *self)
{
  tw_dataset_loader_choose_label_column (tw_workspace_get_dataset_loader (self->workspace),
                                         gtk_drop_down_get_selected (self->label_columns));
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwDatasetWindow *const self = TW_DATASET_WINDOW (widget);
  const TwDatasetLoader *const data = tw_workspace_get_dataset_loader (self->workspace);

  if (!(change & TW_CHANGE_DATA_TASK))
    return;
  gtk_widget_set_visible (self->task_bar, tw_dataset_loader_is_loading (data));
  gtk_widget_set_visible (self->error_bar, tw_dataset_loader_get_error_message (data) != NULL);
  gtk_label_set_text (self->error_label, tw_dataset_loader_get_error_message (data) != NULL
                                             ? tw_dataset_loader_get_error_message (data)
                                             : "");
  show_label_candidates (self, tw_dataset_loader_get_label_candidates (data));
  if (tw_dataset_loader_get_error_message (data) != NULL
      && !gtk_widget_get_visible (widget)) /* the window was closed while the task ran */
    tw_workspace_show_message (self->workspace, "%s", tw_dataset_loader_get_error_message (data));
  g_clear_handle_id (&self->progress_source_id, g_source_remove);
  if (tw_dataset_loader_is_loading (data))
    self->progress_source_id = g_timeout_add (PROGRESS_INTERVAL_MS, update_progress, self);
  update_progress (self);
}

static void
on_cancel (TwDatasetWindow *self)
{
  tw_dataset_loader_cancel (tw_workspace_get_dataset_loader (self->workspace));
}

static gboolean
on_drop (TwDatasetWindow *self, const GValue *value)
{
  const char *const path = g_file_peek_path (g_value_get_object (value));

  if (path == NULL)
    {
      tw_workspace_show_message (self->workspace,
                                 _ ("That is not a file on this computer. Save it first, and then drop the file."));
      return FALSE;
    }
  adw_view_stack_set_visible_child_name (self->pages, "data");
  tw_dataset_loader_choose_source (tw_workspace_get_dataset_loader (self->workspace), path, false);
  return TRUE;
}

static gboolean
on_undo (GtkWidget *widget, GVariant *arguments, gpointer data)
{
  tw_editor_undo (tw_workspace_get_editor (TW_DATASET_WINDOW (widget)->workspace));
  return TRUE;
}

static gboolean
on_redo (GtkWidget *widget, GVariant *arguments, gpointer data)
{
  tw_editor_redo (tw_workspace_get_editor (TW_DATASET_WINDOW (widget)->workspace));
  return TRUE;
}

TwDatasetWindow *
tw_dataset_window_show (GtkWindow *parent, TwWorkspace *workspace, const char *page)
{
  TwDatasetWindow *self = g_object_get_data (G_OBJECT (parent), WINDOW_KEY);

  if (self == NULL)
    {
      self = g_object_new (TW_TYPE_DATASET_WINDOW, "transient-for", parent, "workspace", workspace, NULL);
      g_object_set_data (G_OBJECT (parent), WINDOW_KEY, self);
    }
  adw_view_stack_set_visible_child_name (self->pages, page);
  gtk_window_present (GTK_WINDOW (self));
  return self;
}

static void
tw_dataset_window_dispose (GObject *object)
{
  TwDatasetWindow *const self = TW_DATASET_WINDOW (object);

  g_clear_handle_id (&self->progress_source_id, g_source_remove);
  G_OBJECT_CLASS (tw_dataset_window_parent_class)->dispose (object);
}

static void
tw_dataset_window_class_init (TwDatasetWindowClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->dispose = tw_dataset_window_dispose;
  g_type_ensure (TW_TYPE_DATASET_SUMMARY);
  g_type_ensure (TW_TYPE_PREPROCESSING_PAGE);
  g_type_ensure (TW_TYPE_DATASET_LIST);

  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("datasets/dataset-window.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwDatasetWindow, pages);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetWindow, task_bar);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetWindow, task_label);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetWindow, progress);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetWindow, error_bar);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetWindow, error_label);
  gtk_widget_class_bind_template_child (widget_class, TwDatasetWindow, label_columns);
  gtk_widget_class_bind_template_callback (widget_class, on_choose_label);
  gtk_widget_class_bind_template_callback (widget_class, on_cancel);

  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_Escape, 0, "window.close", NULL);
  gtk_widget_class_add_binding_action (widget_class, GDK_KEY_w, GDK_CONTROL_MASK, "window.close", NULL);
  gtk_widget_class_add_binding (widget_class, GDK_KEY_z, GDK_CONTROL_MASK, on_undo, NULL);
  gtk_widget_class_add_binding (widget_class, GDK_KEY_z, GDK_CONTROL_MASK | GDK_SHIFT_MASK, on_redo, NULL);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwDatasetWindow, workspace), on_changed);
}

static void
tw_dataset_window_init (TwDatasetWindow *self)
{
  GtkDropTarget *drop = gtk_drop_target_new (G_TYPE_FILE, GDK_ACTION_COPY);

  gtk_widget_init_template (GTK_WIDGET (self));
  tw_window_install_click_workaround (GTK_WINDOW (self));
  g_signal_connect_swapped (drop, "drop", G_CALLBACK (on_drop), self);
  gtk_widget_add_controller (GTK_WIDGET (self), GTK_EVENT_CONTROLLER (drop));
}
