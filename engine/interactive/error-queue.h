/* The queue of GError that the worker delivers to its listener. Private to this directory. */
#pragma once

#include <glib.h>

/* Takes ownership of error, which may be NULL. */
static inline void
tw_error_queue_push (GQueue *errors, GError *error)
{
  if (error != NULL)
    g_queue_push_tail (errors, error);
}
