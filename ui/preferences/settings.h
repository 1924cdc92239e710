/* Persistent settings (GSettings). The keys are in the schema in data/desktop/. Main thread only. */
#pragma once

#include <gio/gio.h>

/* Call once, before the first window. directory contains the compiled schema. */
[[nodiscard]] bool tw_settings_open (const char *directory, GError **error);
GSettings *tw_settings_get (void);

/* Binds the color scheme to the "style" key. Call after the application has started. */
void tw_settings_bind_style (void);
/* Binds the memory limit to the "memory" key. With preserve_current_limit, the current limit stays until the key
 * changes. */
void tw_settings_bind_memory_limit (bool preserve_current_limit);
