/* The Properties pane: the settings of the active node, or of the document while nothing is selected. */
#pragma once

#include <gtk/gtk.h>

#define TW_TYPE_PROPERTIES_PANE (tw_properties_pane_get_type ())
G_DECLARE_FINAL_TYPE (TwPropertiesPane, tw_properties_pane, TW, PROPERTIES_PANE, GtkBox)

/* Does nothing if the active node cannot be fed. */
void tw_properties_pane_focus_feed (TwPropertiesPane *self);
