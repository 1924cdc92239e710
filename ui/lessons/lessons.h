/* Integrates lessons into a main window: their menu, the list of bundled lessons, and the presentation keys. */
#pragma once

#include "ui/widgets/workspace-window.h"

/* Appends the submenu to section, and makes the lesson list the popover of button. */
void tw_lessons_attach (GtkWindow *window, GMenu *section, GtkMenuButton *button);

/* A new reference to one of the menus in menus.ui. */
GMenuModel *tw_lessons_load_menu (const char *name);

/* Presents the bundled lesson with this 1-based number, after confirming unsaved changes. */
void tw_lessons_play (GtkWindow *window, int number);
/* Returns the number of the bundled lesson after the current one, or 0. */
int tw_lessons_get_next (const TwWorkspace *workspace);
