/* Reads a process's memory usage from /proc. */
#pragma once

#include <glib.h>
#include <malloc.h>
#include <string.h>

/* Reads the field key of /proc/PROCESS/status, such as "VmHWM:" for the peak. process is a PID or "self". */
static inline double
read_megabytes (const char *process, const char *key)
{
  g_autofree char *path = g_strdup_printf ("/proc/%s/status", process);
  g_autofree char *status = NULL;

  g_assert_true (g_file_get_contents (path, &status, NULL, NULL));
  return g_ascii_strtod (strstr (status, key) + strlen (key), NULL) * 1024 / 1e6;
}

/* Excludes freed memory that malloc has not yet returned to the OS. */
static inline double
measure_resident_megabytes (void)
{
  malloc_trim (0);
  return read_megabytes ("self", "VmRSS:");
}

static inline void
reset_peak_memory (void)
{
  g_assert_true (g_file_set_contents_full ("/proc/self/clear_refs", "5", 1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}
