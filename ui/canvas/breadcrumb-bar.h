/* Breadcrumb buttons for the path from the root scope to the scope in view. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_BREADCRUMB_BAR (tw_breadcrumb_bar_get_type ())
G_DECLARE_FINAL_TYPE (TwBreadcrumbBar, tw_breadcrumb_bar, TW, BREADCRUMB_BAR, GtkBox)
