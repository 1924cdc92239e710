/* The "workspace" property of widgets. */
#include "ui/widgets/workspace-property.h"

enum
{
  PROP_WORKSPACE = 1,
};

/* Attached to the GParamSpec of each class. */
typedef struct
{
  gssize offset;
  TwChangeFunc on_changed;
} PropertyInfo;

static GQuark
get_info_quark (void)
{
  return g_quark_from_static_string ("tw-workspace-property");
}

static TwWorkspace **
get_field (GObject *widget, GParamSpec *pspec)
{
  const PropertyInfo *const info = g_param_spec_get_qdata (pspec, get_info_quark ());

  return G_STRUCT_MEMBER_P (widget, info->offset);
}

/* Runs after the bindings to the children, so that they are connected, and therefore updated, before their parent. */
static void
connect_workspace (GObject *widget, GParamSpec *pspec, gpointer)
{
  const PropertyInfo *const info = g_param_spec_get_qdata (pspec, get_info_quark ());

  if (info->on_changed == NULL)
    return;
  g_signal_connect_object (*get_field (widget, pspec), "changed", G_CALLBACK (info->on_changed), widget,
                           G_CONNECT_SWAPPED);
  info->on_changed (GTK_WIDGET (widget), TW_CHANGE_EVERYTHING);
}

static void
set_property (GObject *widget, guint, const GValue *value, GParamSpec *pspec)
{
  TwWorkspace **const field = get_field (widget, pspec);
  TwWorkspace *const workspace = g_value_get_object (value);

  if (workspace == *field)
    return;
  g_return_if_fail (*field == NULL);
  *field = workspace;
  g_object_set_qdata_full (widget, get_info_quark (), g_object_ref (workspace), g_object_unref);
  g_signal_connect_after (widget, "notify::workspace", G_CALLBACK (connect_workspace), NULL);
  g_object_notify_by_pspec (widget, pspec);
}

static void
get_property (GObject *widget, guint, GValue *value, GParamSpec *pspec)
{
  g_value_set_object (value, *get_field (widget, pspec));
}

void
tw_widget_class_install_workspace_property (GtkWidgetClass *widget_class, gssize offset, TwChangeFunc on_changed)
{
  GObjectClass *const object_class = G_OBJECT_CLASS (widget_class);
  const PropertyInfo info = { offset, on_changed };
  GParamSpec *pspec = g_param_spec_object ("workspace", NULL, NULL, TW_TYPE_WORKSPACE, TW_PARAM_READWRITE);

  g_param_spec_set_qdata_full (pspec, get_info_quark (), g_memdup2 (&info, sizeof info), g_free);
  object_class->get_property = get_property;
  object_class->set_property = set_property;
  g_object_class_install_property (object_class, PROP_WORKSPACE, pspec);
}
