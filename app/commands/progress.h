/* A progress bar on standard error. These functions do nothing unless it is a terminal. */
#pragma once

/* May be called at every step: redraws are throttled to a few per second. */
void tw_progress_show (const char *label, double fraction);
/* Shows label immediately, for work of unknown duration. */
void tw_progress_show_indeterminate (const char *label);
/* Call this before printing anything else. */
void tw_progress_hide (void);
