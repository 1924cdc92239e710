/* A banner that diagnoses diverged, dead or stalled training. Its buttons rewind to the first bad step, and retry
 * from there at a lower learning rate. */
#pragma once

#include "ui/model/workspace.h"

#include <gtk/gtk.h>

#define TW_TYPE_DIAGNOSIS_BANNER (tw_diagnosis_banner_get_type ())
G_DECLARE_FINAL_TYPE (TwDiagnosisBanner, tw_diagnosis_banner, TW, DIAGNOSIS_BANNER, GtkBox)
