/* Integrates the debugger and value overrides into a main window: actions, menus and break handling. */
#pragma once

#include "ui/widgets/action-table.h"
#include "ui/widgets/workspace-window.h"

/* Appends the debugger's submenus to section of the main menu. */
void tw_debug_attach (GtkWindow *window, GMenu *section);

/* The rest is private to this directory. */

extern const TwAction tw_debug_actions[];

extern const TwAction tw_override_actions[];

/* override-actions.c: adds the actions that take a parameter. */
void tw_override_add_parameterized_actions (GtkWindow *window);

/* break-handler.c: reports each break, pins the first offending element and shows its explanation. */
void tw_break_handler_attach (GtkWindow *window);
