/* Shows the run as a row of segments, one per top-level node. Clicking or dragging seeks to that position. */
#pragma once

#include "ui/model/workspace.h"
#include "ui/widgets/painter-widget.h"

#include <gtk/gtk.h>

#define TW_TYPE_TIMELINE (tw_timeline_get_type ())
G_DECLARE_FINAL_TYPE (TwTimeline, tw_timeline, TW, TIMELINE, GtkWidget)

/* Returns the heading above a phase's segments. Free with g_free(). */
char *tw_timeline_describe_phase (TwTimeline *self, TwPhase phase);
