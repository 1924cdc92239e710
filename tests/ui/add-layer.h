/* Window test helpers that add nodes through the search popover. Both return once the node exists and has run. */
#pragma once

#include "tests/ui/driver.h"

/* Selects the first result for query in a search popover that is open or opening. */
void select_search_result (Driver *driver, const char *query);
void add_by_keyboard (Driver *driver, const char *query);
