/* A scoped mutex lock. The engine uses POSIX mutexes because ThreadSanitizer does not intercept GMutex. */
#pragma once

#include <glib.h>
#include <pthread.h>

typedef pthread_mutex_t TwLocker;

/* g_autoptr (TwLocker) locker = tw_locker_new (&mutex); */
static inline TwLocker *
tw_locker_new (pthread_mutex_t *mutex)
{
  pthread_mutex_lock (mutex);
  return mutex;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwLocker, pthread_mutex_unlock)
