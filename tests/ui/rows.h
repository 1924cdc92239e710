/* Window test helpers for the rows of the Properties pane. */
#pragma once

#include "tests/ui/driver.h"
#include "ui/properties/property-row.h"

/* Returns NULL if no row with this title is visible. */
TwPropertyRow *find_row (GtkWidget *root, const char *title);

/* Replaces a row's text, and then presses last_key unless that is NULL. */
TwPropertyRow *type_into_row (Driver *driver, const char *title, const char *text, const char *last_key);
