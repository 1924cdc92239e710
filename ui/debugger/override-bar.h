/* The canvas overlay shown while values are overridden. It lists and removes the overrides, and switches between
 * before, after and difference. */
#pragma once

#include "ui/model/workspace.h"

#include <gtk/gtk.h>

#define TW_TYPE_OVERRIDE_BAR (tw_override_bar_get_type ())
G_DECLARE_FINAL_TYPE (TwOverrideBar, tw_override_bar, TW, OVERRIDE_BAR, GtkBox)
