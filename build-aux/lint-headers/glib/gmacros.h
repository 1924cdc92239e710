/* clang-tidy finds this before GLib's header of the same name; no build does.
 *
 * GLib defines five inline functions for each type that g_autoptr() knows, which makes thousands in a file that uses
 * GTK. Every check walks through them all, and what it finds there is not ours and is dropped. Declaring the one
 * function that we use halves the time. The analyzer loses nothing, because it does not follow cleanups. */
#pragma once

#include_next <glib/gmacros.h>

#undef _GLIB_DEFINE_AUTOPTR_CLEANUP_FUNCS
#define _GLIB_DEFINE_AUTOPTR_CLEANUP_FUNCS(Type, Parent, cleanup)                                                      \
  typedef Type *Type##_autoptr;                                                                                        \
  void glib_autoptr_cleanup_##Type (void *);
