/* The "workspace" property of the widgets that show a workspace. A template binds it to the template widget's. */
#pragma once

#include "ui/model/workspace.h"

#include <gtk/gtk.h>

typedef void (*TwChangeFunc) (GtkWidget *widget, TwChange change);

/* Call in the class_init() of a final widget without other properties. offset is the struct offset of its
 * TwWorkspace * field. The property can be set once, and holds a reference until finalization. on_changed, which may
 * be NULL, is then called with TW_CHANGE_EVERYTHING, and later with each change. It always runs after the on_changed
 * callbacks of the bound children. */
void tw_widget_class_install_workspace_property (GtkWidgetClass *widget_class, gssize offset, TwChangeFunc on_changed);
