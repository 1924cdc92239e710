/* The actions of the Feature Maps pane. */
#pragma once

#include "ui/widgets/action-table.h"

extern const TwAction tw_feature_map_actions[];

/* Save the contents of the Feature Maps pane as a .npy file or an image, and show the result in a message. */
void tw_save_shown_values (GtkWidget *window, const char *path);
void tw_save_shown_values_in_native_layout (GtkWidget *window, const char *path);
void tw_save_shown_saliency (GtkWidget *window, const char *path);
void tw_save_shown_feature_maps (GtkWidget *window, const char *path);
