/* Workarounds for two tooltip positioning bugs of GTK 4.8. */
#pragma once

/* Call once per process. */
void tw_tooltips_install_workarounds (void);
