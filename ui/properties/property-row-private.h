/* Private interface between the source files of TwPropertyRow. */
#pragma once

#include "ui/properties/property-row.h"

/* property-row.c */

void tw_control_set_text (GtkWidget *control, const char *text);
/* Applies the text in the undo step of this row's last edit. */
void tw_property_row_apply_merging_undo (TwPropertyRow *self);
/* Validates the text after a pause in typing. */
void tw_property_row_schedule_validation (TwPropertyRow *self);
/* Discards the typed text. Returns false if there was none. */
bool tw_property_row_revert (TwPropertyRow *self);

/* property-row-events.c */

void tw_property_row_connect_signals (TwPropertyRow *self);
