/* Which file a path names, and whether that file has changed. Any thread may call these. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* One version of a regular file. All fields are zero if the path names none. */
typedef struct
{
  uint64_t inode;
  int64_t size;
  int64_t modification_time_ns;
} TwFileStamp;

/* Follows symbolic links. */
[[nodiscard]] TwFileStamp tw_file_get_stamp (const char *path);
[[nodiscard]] bool tw_file_stamp_equal (TwFileStamp a, TwFileStamp b);

/* Whether both paths name one existing file, through any symbolic or hard links. */
[[nodiscard]] bool tw_file_is_same (const char *path, const char *other_path);

/* The end of the chain of symbolic links that starts at path, which need not exist. Free with g_free(). */
[[nodiscard]] char *tw_file_resolve_links (const char *path);
