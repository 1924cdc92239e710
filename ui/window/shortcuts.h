/* The Keyboard Shortcuts window. */
#pragma once

#include <adwaita.h>

/* Adds a row for each item of menu whose action has a shortcut in window, grouped by submenu. */
void tw_shortcuts_present (GtkWindow *window, GMenuModel *menu);
