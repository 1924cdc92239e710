/* The Preferences window. */
#pragma once

#include <adwaita.h>

void tw_preferences_present (GtkWindow *parent);
