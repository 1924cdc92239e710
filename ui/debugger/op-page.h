/* The help page of one op: its formula, its example computed live, its last run, and the source of its kernel. */
#pragma once

#include "ui/model/workspace.h"

#include <gtk/gtk.h>

#define TW_TYPE_OP_PAGE (tw_op_page_get_type ())
G_DECLARE_FINAL_TYPE (TwOpPage, tw_op_page, TW, OP_PAGE, GtkBox)

/* The page shows the last run of the node called node_name or, if that is NULL, of any node with this op. */
void tw_op_page_show (TwOpPage *self, const TwOp *op, const char *node_name);
