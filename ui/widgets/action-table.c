/* Creates GActions and shortcuts from TwAction tables. */
#include "ui/widgets/action-table.h"

#include "ui/widgets/focus-workaround.h"

typedef struct
{
  const TwAction *action;
  GtkWindow *window;
  TwWorkspace *workspace;
  bool edits_document;
} Binding;

#define BINDING_KEY "tw-binding"

static void
on_activate (GSimpleAction *simple_action, GVariant *parameter, const Binding *binding)
{
  const TwAction *const action = binding->action;

  if (action->activate != NULL)
    action->activate (binding->workspace);
  else if (action->activate_with_window != NULL)
    action->activate_with_window (binding->window, binding->workspace);
  else if (action->activate_with_detail != NULL)
    action->activate_with_detail (binding->window, action->detail);
  else
    action->set_checked (binding->workspace, !action->is_checked (binding->workspace));
}

static bool
is_enabled (const Binding *binding)
{
  if (binding->edits_document && tw_lesson_player_is_presenting (tw_workspace_get_lesson_player (binding->workspace)))
    return false;
  return binding->action->is_enabled == NULL || binding->action->is_enabled (binding->workspace);
}

static void
on_changed (GSimpleAction *simple_action, TwChange change)
{
  const Binding *const binding = g_object_get_data (G_OBJECT (simple_action), BINDING_KEY);

  if (change != TW_CHANGE_ELEMENT)
    g_simple_action_set_enabled (simple_action, is_enabled (binding));
  if (binding->action->is_checked != NULL)
    g_simple_action_set_state (simple_action, g_variant_new_boolean (binding->action->is_checked (binding->workspace)));
}

/* An entry with no text to act on propagates these keys, which would then select or cut the nodes. */
static gboolean
block_text_shortcuts (GtkRoot *window, guint keyval, guint keycode, GdkModifierType modifiers)
{
  GtkWidget *const focus = gtk_root_get_focus (window);
  const guint lowercase_keyval = gdk_keyval_to_lower (keyval);

  return (GTK_IS_EDITABLE (focus) || GTK_IS_TEXT_VIEW (focus))
         && (modifiers & (GDK_CONTROL_MASK | GDK_SHIFT_MASK)) == GDK_CONTROL_MASK
         && (lowercase_keyval == GDK_KEY_a || lowercase_keyval == GDK_KEY_c || lowercase_keyval == GDK_KEY_x
             || lowercase_keyval == GDK_KEY_v);
}

static bool
is_function_key (guint keyval)
{
  return keyval >= GDK_KEY_F1 && keyval <= GDK_KEY_F12;
}

/* The run, train and save shortcuts must apply typed text, even if Enter has not been pressed. */
static gboolean
commit_pending_input (GtkRoot *window, guint keyval, guint keycode, GdkModifierType modifiers)
{
  GtkWidget *const focus = gtk_root_get_focus (window);
  const guint lowercase_keyval = gdk_keyval_to_lower (keyval);
  const bool is_command =
      (modifiers & (GDK_CONTROL_MASK | GDK_ALT_MASK))
      && (lowercase_keyval == GDK_KEY_s || lowercase_keyval == GDK_KEY_t || keyval == GDK_KEY_Return);

  if (focus != NULL && (is_command || is_function_key (keyval)))
    gtk_widget_activate_action (focus, TW_ACTION_COMMIT_INPUT, NULL);
  return FALSE;
}

/* Function keys are handled in the capture phase, because GtkPaned would consume F6 and F8. All other keys are
 * handled in the bubble phase, unless an entry has consumed them. */
static void
add_shortcut (GtkWidget *window, const char *accelerator, const char *action)
{
  GtkShortcutTrigger *trigger = gtk_shortcut_trigger_parse_string (accelerator);
  const bool uses_capture_phase = is_function_key (gtk_keyval_trigger_get_keyval (GTK_KEYVAL_TRIGGER (trigger)));
  const GtkPropagationPhase phase = uses_capture_phase ? GTK_PHASE_CAPTURE : GTK_PHASE_BUBBLE;
  const char *const name = uses_capture_phase ? "tw-function-keys" : "tw-other-keys";
  GtkEventController *shortcuts = g_object_get_data (G_OBJECT (window), name);

  if (shortcuts == NULL)
    {
      GtkEventController *key_controller = gtk_event_controller_key_new ();

      shortcuts = gtk_shortcut_controller_new ();
      gtk_event_controller_set_propagation_phase (shortcuts, phase);
      gtk_widget_add_controller (window, shortcuts);
      g_object_set_data (G_OBJECT (window), name, shortcuts);
      gtk_event_controller_set_propagation_phase (key_controller, phase);
      g_signal_connect_swapped (key_controller, "key-pressed",
                                G_CALLBACK (uses_capture_phase ? commit_pending_input : block_text_shortcuts), window);
      gtk_widget_add_controller (window, key_controller); /* added last, so it runs first */
    }
  gtk_shortcut_controller_add_shortcut (GTK_SHORTCUT_CONTROLLER (shortcuts),
                                        gtk_shortcut_new (trigger, gtk_named_action_new (action)));
}

static GAction *
create_action (GtkWindow *window, TwWorkspace *workspace, const TwAction *action, bool edits_document)
{
  if (action->property != NULL)
    return G_ACTION (g_property_action_new (action->name, action->get_object (workspace), action->property));

  GSimpleAction *simple_action = g_simple_action_new_stateful (
      action->name, NULL, action->is_checked != NULL ? g_variant_new_boolean (FALSE) : NULL);
  Binding *binding = g_memdup2 (&(Binding) { action, window, workspace, edits_document }, sizeof (Binding));

  g_object_set_data_full (G_OBJECT (simple_action), BINDING_KEY, binding, g_free);
  g_signal_connect (simple_action, "activate", G_CALLBACK (on_activate), binding);
  g_signal_connect_object (workspace, "changed", G_CALLBACK (on_changed), simple_action, G_CONNECT_SWAPPED);
  on_changed (simple_action, TW_CHANGE_EVERYTHING);
  return G_ACTION (simple_action);
}

void
tw_actions_install (GtkApplicationWindow *window, TwWorkspace *workspace, const TwAction *actions)
{
  const bool edits_document = actions == tw_edit_actions || actions == tw_search_actions || actions == tw_scene_actions;

  for (const TwAction *action = actions; action->name != NULL; action++)
    {
      g_autoptr (GAction) created = create_action (GTK_WINDOW (window), workspace, action, edits_document);
      g_autofree char *detailed_name = g_strconcat ("win.", action->name, NULL);

      g_action_map_add_action (G_ACTION_MAP (window), created);

      /* One shortcut per alternative. The first is added last, because menus show the last one added. */
      g_auto (GStrv) accelerators = g_strsplit (action->accelerators != NULL ? action->accelerators : "", "|", -1);
      for (guint i = g_strv_length (accelerators); i-- > 0;)
        add_shortcut (GTK_WIDGET (window), accelerators[i], detailed_name);
    }
}
