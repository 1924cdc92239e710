/* Lists the problems of the document and its run, with quick fixes. It is a page of a GtkStack and sets that page's
 * title. */
#pragma once

#include <adwaita.h>

#define TW_TYPE_PROBLEMS_PANE (tw_problems_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwProblemsPane, tw_problems_pane, TW, PROBLEMS_PANE, AdwBin)
