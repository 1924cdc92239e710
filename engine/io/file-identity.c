/* Which file a path names, and whether that file has changed. */
#include "engine/io/file-identity.h"

#include <glib/gstdio.h>

/* Linux's limit. A cycle of links ends here, and opening the result fails with ELOOP. */
constexpr int MAX_LINK_COUNT = 40;
constexpr int64_t NANOSECONDS_PER_SECOND = 1000000000;

TwFileStamp
tw_file_get_stamp (const char *path)
{
  GStatBuf status;

  if (g_stat (path, &status) != 0 || !S_ISREG (status.st_mode))
    return (TwFileStamp) {};

  /* Unsigned, because a modification time after the year 2262 overflows. */
  const uint64_t time = (uint64_t) status.st_mtim.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t) status.st_mtim.tv_nsec;
  return (TwFileStamp) { status.st_ino, status.st_size, (int64_t) time };
}

bool
tw_file_stamp_equal (TwFileStamp a, TwFileStamp b)
{
  return a.inode == b.inode && a.size == b.size && a.modification_time_ns == b.modification_time_ns;
}

bool
tw_file_is_same (const char *path, const char *other_path)
{
  GStatBuf status;
  GStatBuf other_status;

  return g_stat (path, &status) == 0 && g_stat (other_path, &other_status) == 0 && status.st_dev == other_status.st_dev
         && status.st_ino == other_status.st_ino;
}

char *
tw_file_resolve_links (const char *path)
{
  char *resolved = g_strdup (path);

  for (int i = 0; i < MAX_LINK_COUNT; i++)
    {
      g_autofree char *target = g_file_read_link (resolved, NULL);

      if (target == NULL)
        break;

      g_autofree char *directory = g_path_get_dirname (resolved);
      g_free (resolved);
      resolved = g_path_is_absolute (target) ? g_strdup (target) : g_build_filename (directory, target, NULL);
    }
  return resolved;
}
