/* PDF handouts: the traced run with one page per step, and a lesson with one page per scene. */
#pragma once

#include "ui/widgets/workspace-window.h"

/* Both show a save dialog. */
void tw_lessons_export_pass (GtkWindow *window);
void tw_lessons_export_lesson (GtkWindow *window);

/* Both are asynchronous and show a message when done. The second plays the lesson in window, then returns to the
 * current scene. */
void tw_lessons_write_pass (GtkWindow *window, const char *path);
void tw_lessons_write_lesson (GtkWindow *window, const char *path);
