/* Error reporting: an extended GError that also stores the name of the failing node. */
#pragma once

#include "tensorwalk/values.h"

#include <glib/gi18n-lib.h>

/* Sets *error and returns false, so that a check reads "return tw_fail (...)". */
bool tw_fail (GError **error, TwErrorCode code, const char *format, ...) G_GNUC_PRINTF (3, 4);

/* Sets the name of the failing node, unless it is already set. Does nothing if there is no error. */
void tw_error_set_node (GError **error, const char *node);
