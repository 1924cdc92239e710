/* The menus that the debugger and the Feature Maps pane share. */
#pragma once

#include <gio/gio.h>

/* Returns a new reference to the menu of debug-menus.ui with this id. */
GMenuModel *tw_debug_load_menu (const char *name);
