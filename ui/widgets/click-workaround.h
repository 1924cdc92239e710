/* Prevents GTK from dropping clicks while a window is busy. */
#pragma once

#include <gtk/gtk.h>

void tw_window_install_click_workaround (GtkWindow *window);
