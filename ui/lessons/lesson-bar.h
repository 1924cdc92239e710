/* The bar at the top of a lesson, with the caption of the current scene. Hidden for other documents. */
#pragma once

#include "ui/model/workspace.h"

#include <gtk/gtk.h>

#define TW_TYPE_LESSON_BAR (tw_lesson_bar_get_type ())
G_DECLARE_FINAL_TYPE (TwLessonBar, tw_lesson_bar, TW, LESSON_BAR, GtkBox)

void tw_lesson_bar_focus_caption (TwLessonBar *self);
