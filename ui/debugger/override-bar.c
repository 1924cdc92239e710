/* The canvas overlay shown while values are overridden. */
#include "ui/debugger/override-bar.h"

#include "ui/widgets/painter-widget.h"
#include "ui/widgets/workspace-property.h"

constexpr int MAX_LABEL_LENGTH = 70;

struct _TwOverrideBar
{
  GtkBox parent;

  TwWorkspace *workspace;
  GtkMenuButton *list_button;
  GMenu *list;
};

G_DEFINE_FINAL_TYPE (TwOverrideBar, tw_override_bar, GTK_TYPE_BOX)

static void
append_override (GMenu *menu, const TwOverride *override, guint index)
{
  g_autofree char *full_text = g_strdup_printf (_ ("Remove %s: %s"), override->node, override->label);
  g_autofree char *truncated_text =
      g_utf8_substring (full_text, 0, MIN (g_utf8_strlen (full_text, -1), MAX_LABEL_LENGTH));
  g_autoptr (GString) label = g_string_new (truncated_text);

  g_string_replace (label, "_", "__", 0); /* a single underscore would mark a mnemonic */

  g_autoptr (GMenuItem) item = g_menu_item_new (label->str, NULL);
  g_menu_item_set_action_and_target (item, "win.remove-override", "u", index);
  g_menu_append_item (menu, item);
}

static void
on_changed (GtkWidget *widget, TwChange change)
{
  TwOverrideBar *const self = TW_OVERRIDE_BAR (widget);
  const TwDebugConfig *const debug_config = tw_debugger_get_config (tw_workspace_get_debugger (self->workspace));
  const guint count = debug_config->overrides->len;

  if (!(change & TW_CHANGE_PROBES))
    return;

  g_autofree char *label = g_strdup_printf (g_dngettext (GETTEXT_PACKAGE, "%u Override", "%u Overrides", count), count);
  gtk_widget_set_visible (widget, count > 0);
  gtk_menu_button_set_label (self->list_button, label);
  g_menu_remove_all (self->list);
  for (guint i = 0; i < count; i++)
    append_override (self->list, tw_debug_config_get_override (debug_config, i), i);
}

static void
tw_override_bar_class_init (TwOverrideBarClass *klass)
{
  GtkWidgetClass *const widget_class = GTK_WIDGET_CLASS (klass);

  gtk_widget_class_set_template_from_resource (widget_class, TW_UI_RESOURCE ("debugger/override-bar.ui"));
  gtk_widget_class_bind_template_child (widget_class, TwOverrideBar, list_button);
  gtk_widget_class_bind_template_child (widget_class, TwOverrideBar, list);
  tw_widget_class_install_workspace_property (widget_class, G_STRUCT_OFFSET (TwOverrideBar, workspace), on_changed);
}

static void
tw_override_bar_init (TwOverrideBar *self)
{
  gtk_widget_init_template (GTK_WIDGET (self));
}
