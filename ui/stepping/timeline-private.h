/* Functions that only tests call. */
#pragma once

#include "ui/stepping/timeline.h"

/* Returns the first segment of the node called name, in widget coordinates, or an empty rectangle if there is none. */
TwRect tw_timeline_find_segment (TwTimeline *self, const char *name);
