/* The actions that open a search. */
#include "ui/canvas/search-popover.h"
#include "ui/widgets/action-table.h"
#include "ui/window/main-window.h"

static void
add_node (GtkWindow *window, TwWorkspace *workspace)
{
  tw_canvas_show_add_search_at_pointer (tw_main_window_get_canvas (TW_MAIN_WINDOW (window)));
}

static void
find_node (GtkWindow *window, TwWorkspace *workspace)
{
  tw_canvas_show_node_search (tw_main_window_get_canvas (TW_MAIN_WINDOW (window)));
}

const TwAction tw_search_actions[] = {
  { "add-node", "<Shift>a", .activate_with_window = add_node },
  { "find", "<Control>f", .activate_with_window = find_node },
  {},
};
