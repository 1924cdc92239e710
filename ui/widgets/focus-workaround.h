/* Keyboard focus workarounds for GTK 4.8. */
#pragma once

/* The action of a widget that applies typed text only on Enter. The window activates it on the focused widget before
 * a run, train or save shortcut. */
#define TW_ACTION_COMMIT_INPUT "typing.finish"

/* Avoids two focus states that GTK 4.8 mishandles. Call once per process. */
void tw_focus_install_workarounds (void);
