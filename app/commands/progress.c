/* A progress bar on standard error. */
#include "app/commands/progress.h"

#include "app/commands/console.h"

#include <unistd.h>

constexpr int BAR_WIDTH = 30;
#define REDRAW_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)

static bool is_visible;
static int64_t next_redraw_time;

void
tw_progress_show (const char *label, double fraction)
{
  if (g_get_monotonic_time () < next_redraw_time)
    return;
  next_redraw_time = g_get_monotonic_time () + REDRAW_INTERVAL;
  if (!isatty (STDERR_FILENO))
    return;

  g_autoptr (GString) bar = g_string_new (NULL);
  for (int column = 0; column < BAR_WIDTH; column++)
    g_string_append (bar, column < (int) (fraction * BAR_WIDTH) ? "█" : "░");
  tw_print_erase_line ();
  g_printerr ("%s %3d%%  %s", bar->str, (int) (fraction * 100), label);
  is_visible = true;
}

void
tw_progress_show_indeterminate (const char *label)
{
  if (!isatty (STDERR_FILENO))
    return;
  tw_print_erase_line ();
  g_printerr ("%s", label);
  is_visible = true;
}

void
tw_progress_hide (void)
{
  if (is_visible)
    tw_print_erase_line ();
  is_visible = false;
}
