/* A menu button that selects the default device, and shows the progress of kernel compilation. */
#pragma once

#include <gtk/gtk.h>

#define TW_TYPE_DEVICE_CHOOSER (tw_device_chooser_get_type ())
G_DECLARE_FINAL_TYPE (TwDeviceChooser, tw_device_chooser, TW, DEVICE_CHOOSER, GtkBox)
