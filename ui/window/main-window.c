/* The main window. Its layout is in main-window.ui, and its behavior in the action tables of actions.h. */
#include "ui/canvas/breadcrumb-bar.h"
#include "ui/debugger/debug.h"
#include "ui/debugger/override-bar.h"
#include "ui/explanation/explanation-pane.h"
#include "ui/feature-maps/actions.h"
#include "ui/feature-maps/feature-map-page.h"
#include "ui/feature-maps/input-pane.h"
#include "ui/files/autosave.h"
#include "ui/files/recent.h"
#include "ui/files/reload.h"
#include "ui/files/save.h"
#include "ui/lessons/lessons.h"
#include "ui/model/workspace.h"
#include "ui/palette/palette.h"
#include "ui/preferences/window-state.h"
#include "ui/problems/problems-pane.h"
#include "ui/properties/prediction-pane.h"
#include "ui/properties/tensor-info-pane.h"
#include "ui/stepping/step-bar.h"
#include "ui/training/batch-pane.h"
#include "ui/training/gradients-pane.h"
#include "ui/training/training-pane.h"
#include "ui/training/weights-pane.h"
#include "ui/ui-resources.h"
#include "ui/widgets/action-table.h"
#include "ui/widgets/click-workaround.h"
#include "ui/widgets/focus-workaround.h"
#include "ui/widgets/tooltip-workaround.h"
#include "ui/widgets/workspace-property.h"
#include "ui/window/main-window-private.h"

G_DEFINE_FINAL_TYPE_WITH_CODE (TwMainWindow, tw_main_window, ADW_TYPE_APPLICATION_WINDOW,
                               G_IMPLEMENT_INTERFACE (TW_TYPE_WORKSPACE_WINDOW, tw_main_window_init_interface))

static void
update_title (TwMainWindow *self)
{
  const TwEditor *const editor = tw_workspace_get_editor (self->workspace);
  g_autofree char *name = tw_editor_get_name (editor);
  g_autofree char *title =
      g_strconcat (tw_editor_is_modified (tw_workspace_get_editor (self->workspace)) ? "• " : "", name, NULL);
  g_autofree char *cost_text = tw_format_cost (tw_lowering_count_cost (tw_editor_get_lowering (editor), ""), " · ");
  g_autofree char *subtitle = g_strconcat (
      cost_text, " · ", tw_session_proxy_get_device (tw_workspace_get_session_proxy (self->workspace))->name, NULL);

  gtk_window_set_title (GTK_WINDOW (self), title);
  adw_window_title_set_title (self->title, title);
  adw_window_title_set_subtitle (self->title, subtitle);
}

static void
update_history_tooltips (TwMainWindow *self)
{
  const char *const undo =
      tw_history_get_undo_label (tw_editor_get_history (tw_workspace_get_editor (self->workspace)));
  const char *const redo =
      tw_history_get_redo_label (tw_editor_get_history (tw_workspace_get_editor (self->workspace)));
  g_autofree char *undo_tooltip = undo != NULL ? g_strdup_printf (_ ("Undo “%s”"), undo) : NULL;
  g_autofree char *redo_tooltip = redo != NULL ? g_strdup_printf (_ ("Redo “%s”"), redo) : NULL;

  gtk_widget_set_tooltip_text (self->undo_button, undo_tooltip);
  gtk_widget_set_tooltip_text (self->redo_button, redo_tooltip);
}

static void
on_changed (TwMainWindow *self, TwChange change)
{
  const bool is_training =
      tw_session_proxy_get_training_mode (tw_workspace_get_session_proxy (self->workspace)) == TW_TRAINING_RUNNING;

  if (change & TW_CHANGE_TRAINING)
    adw_button_content_set_icon_name (self->train_content,
                                      is_training ? "media-playback-pause-symbolic" : "media-playback-start-symbolic");
  if (change & (TW_CHANGE_FILE | TW_CHANGE_DEVICE))
    {
      update_title (self);
      update_history_tooltips (self);
    }
}

static void
destroy_window (GtkWindow *window, gpointer)
{
  gtk_window_destroy (window);
}

static void
save_state (TwMainWindow *self)
{
  tw_window_state_save (GTK_WINDOW (self), self->paned, self->panes);
}

static gboolean
on_close_request (TwMainWindow *self)
{
  if (!tw_session_proxy_has_unsaved_work (tw_workspace_get_session_proxy (self->workspace)))
    return FALSE;
  tw_files_confirm_unsaved_changes (GTK_WINDOW (self), tw_continuation_new ((TwContinuation) { destroy_window }));
  return TRUE;
}

static void
on_style_changed (TwMainWindow *self)
{
  if (self->workspace != NULL)
    tw_workspace_emit_change (self->workspace, TW_CHANGE_VALUES);
}

static void
set_up_appearance (TwMainWindow *self)
{
  tw_window_state_restore (GTK_WINDOW (self), self->paned, self->panes);
  g_signal_connect (self, "unmap", G_CALLBACK (save_state), NULL);
  g_signal_connect_object (adw_style_manager_get_default (), "notify::dark", G_CALLBACK (on_style_changed), self,
                           G_CONNECT_SWAPPED);
}

static void
set_up_files (TwMainWindow *self)
{
  g_autoptr (GtkWindowGroup) group = gtk_window_group_new (); /* its modal dialogs must not block other windows */

  gtk_window_group_add_window (group, GTK_WINDOW (self));
  g_signal_connect (self, "close-request", G_CALLBACK (on_close_request), NULL);
  tw_recent_install (GTK_WINDOW (self), self->recent_menu);
  tw_autosave_install (GTK_WINDOW (self));
  tw_reload_install (GTK_WINDOW (self));
}

TwMainWindow *
tw_main_window_new (GtkApplication *application, const TwSessionConfig *config)
{
  TwMainWindow *self = g_object_new (TW_TYPE_MAIN_WINDOW, "application", application, NULL);
  const TwAction *const action_tables[] = { tw_edit_actions,     tw_file_actions, tw_search_actions, tw_session_actions,
                                            tw_training_actions, tw_view_actions, tw_lesson_actions, tw_scene_actions };

  self->config = *config;
  g_autoptr (TwWorkspace) workspace = tw_workspace_new (config);
  g_object_set (self, "workspace", workspace, NULL);
  for (size_t i = 0; i < G_N_ELEMENTS (action_tables); i++)
    tw_actions_install (GTK_APPLICATION_WINDOW (self), self->workspace, action_tables[i]);
  g_signal_connect_object (self->workspace, "changed", G_CALLBACK (on_changed), self, G_CONNECT_SWAPPED);
  tw_main_window_init_toasts (self);
  tw_main_window_init_dnd (self);

  /* The template is initialized only now, because its widgets need the workspace. */
  gtk_widget_init_template (GTK_WIDGET (self));
  tw_actions_install (GTK_APPLICATION_WINDOW (self), self->workspace, tw_feature_map_actions);
  tw_debug_attach (GTK_WINDOW (self), self->submenus);
  tw_lessons_attach (GTK_WINDOW (self), self->submenus, self->lessons_button);
  set_up_files (self);
  set_up_appearance (self);
  tw_main_window_init_presentation (self);
  on_changed (self, TW_CHANGE_EVERYTHING);
  gtk_window_set_focus (GTK_WINDOW (self), GTK_WIDGET (self->canvas));

  /* After a submenu, GTK 4.8 leaves the focus inside the hidden menu, where key events are lost. */
  g_signal_connect_object (gtk_menu_button_get_popover (self->menu_button), "closed",
                           G_CALLBACK (gtk_widget_grab_focus), self->canvas, G_CONNECT_SWAPPED);
  return self;
}

TwMainWindow *
tw_main_window_open_another (TwMainWindow *self)
{
  TwMainWindow *other = tw_main_window_new (gtk_window_get_application (GTK_WINDOW (self)), &self->config);

  gtk_window_present (GTK_WINDOW (other));
  return other;
}

const TwSessionConfig *
tw_main_window_get_config (TwMainWindow *self)
{
  return &self->config;
}

GMenuModel *
tw_main_window_get_menu (TwMainWindow *self)
{
  return G_MENU_MODEL (self->main_menu);
}

TwWorkspace *
tw_main_window_get_workspace (TwMainWindow *self)
{
  return self->workspace;
}

TwCanvas *
tw_main_window_get_canvas (TwMainWindow *self)
{
  return self->canvas;
}

void
tw_main_window_focus_feed (TwMainWindow *self)
{
  tw_lesson_player_set_presenting (tw_workspace_get_lesson_player (self->workspace), false);
  tw_properties_pane_focus_feed (self->properties);
}

void
tw_main_window_show_pane (TwMainWindow *self, const char *name)
{
  gtk_stack_set_visible_child_name (self->panes, name);
  gtk_widget_set_visible (self->bottom_panel, TRUE);
}

const char *
tw_main_window_get_pane (TwMainWindow *self)
{
  return gtk_stack_get_visible_child_name (self->panes);
}

GtkWidget *
tw_main_window_get_pane_widget (TwMainWindow *self)
{
  return gtk_stack_get_visible_child (self->panes);
}

void
tw_main_window_focus_caption (TwMainWindow *self)
{
  tw_lesson_bar_focus_caption (self->lesson_bar);
}

void
tw_main_window_show_lessons (TwMainWindow *self)
{
  tw_lesson_player_set_presenting (tw_workspace_get_lesson_player (self->workspace), false);
  gtk_menu_button_popup (self->lessons_button);
}

static void
tw_main_window_dispose (GObject *object)
{
  TwMainWindow *const self = TW_MAIN_WINDOW (object);

  if (self->workspace != NULL)
    g_object_run_dispose (G_OBJECT (self->workspace));
  self->workspace = NULL; /* the property releases its reference at finalization */
  g_clear_weak_pointer (&self->toast);
  G_OBJECT_CLASS (tw_main_window_parent_class)->dispose (object);
}

static void
load_style (void)
{
  g_autoptr (GtkCssProvider) style = gtk_css_provider_new ();

  ui_get_resource (); /* the reference makes the linker pull the GResource from the static library */
  gtk_css_provider_load_from_resource (style, TW_UI_RESOURCE ("style.css"));
  gtk_style_context_add_provider_for_display (gdk_display_get_default (), GTK_STYLE_PROVIDER (style),
                                              GTK_STYLE_PROVIDER_PRIORITY_APPLICATION);
  tw_painter_use_desktop_font ();
}

static void
tw_main_window_class_init (TwMainWindowClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  G_OBJECT_CLASS (klass)->dispose = tw_main_window_dispose;
  load_style ();
  tw_focus_install_workarounds ();
  tw_tooltips_install_workarounds ();
  g_type_ensure (TW_TYPE_BATCH_PANE);
  g_type_ensure (TW_TYPE_CANVAS);
  g_type_ensure (TW_TYPE_GRADIENTS_PANE);
  g_type_ensure (TW_TYPE_INPUT_PANE);
  g_type_ensure (TW_TYPE_LESSON_BAR);
  g_type_ensure (TW_TYPE_BREADCRUMB_BAR);
  g_type_ensure (TW_TYPE_FEATURE_MAP_PAGE);
  g_type_ensure (TW_TYPE_TENSOR_INFO_PANE);
  g_type_ensure (TW_TYPE_PREDICTION_PANE);
  g_type_ensure (TW_TYPE_OVERRIDE_BAR);
  g_type_ensure (TW_TYPE_PALETTE_PANE);
  g_type_ensure (TW_TYPE_PROBLEMS_PANE);
  g_type_ensure (TW_TYPE_PROPERTIES_PANE);
  g_type_ensure (TW_TYPE_STEP_BAR);
  g_type_ensure (TW_TYPE_TRAINING_PANE);
  g_type_ensure (TW_TYPE_WEIGHTS_PANE);
  g_type_ensure (TW_TYPE_EXPLANATION_PANE);

  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("window/main-window.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, toasts);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, title);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, main_menu);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, menu_button);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, recent_menu);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, submenus);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, undo_button);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, redo_button);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, train_content);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, canvas);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, properties);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, paned);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, panes);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, lessons_button);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, lesson_bar);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, header);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, sidebar);
  gtk_widget_class_bind_template_child (widget_class, TwMainWindow, bottom_panel);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwMainWindow, workspace), NULL);
}

static void
tw_main_window_init (TwMainWindow *self)
{
  tw_window_install_click_workaround (GTK_WINDOW (self));
}
