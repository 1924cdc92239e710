/* Constructors of the Properties pane's rows. Rows added to a box are empty until tw_property_rows_refresh(). */
#pragma once

#include "ui/properties/property-row.h"

/* attr-rows.c: adds a row for each attribute of target's item. */
void tw_add_attr_rows (GtkBox *box, TwPropertyTarget target);
/* Adds read-only rows for the attributes of a graph node. */
void tw_add_read_only_attr_rows (GtkBox *box, const TwNode *node);
/* Whether the row's attribute has any effect, given the item's other attributes. */
bool tw_attr_row_is_applicable (const TwPropertyRow *row);

/* tensor-rows.c: adds text, grid and shape rows for an attribute's tensor or, if target.spec is NULL, the item's
 * feed. Returns the text row. */
TwPropertyRow *tw_add_tensor_rows (GtkBox *box, TwPropertyTarget target, const char *title, TwRowLayout layout);

/* item-rows.c */
void tw_add_device_rows (GtkBox *box, TwPropertyTarget target);
void tw_add_fetch_row (GtkBox *box, TwPropertyTarget target);
void tw_add_training_feed_row (GtkBox *box, TwPropertyTarget target);
/* Edits the name of target's item or, without an item, of the selected group. */
[[nodiscard]] TwPropertyRow *tw_name_row_new (TwPropertyTarget target);
[[nodiscard]] TwPropertyRow *tw_title_row_new (TwPropertyTarget target);
