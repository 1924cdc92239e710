/* A fuzz input is a few files, called parts. Each is encoded as a line "NAME SIZE" followed by its bytes.
 *
 * A checksum would reject nearly every mutation, so a part can be inside a wrapper, which is rebuilt for each run.
 * The extension of the directory in its name selects the wrapper:
 *   a.twalk/NAME, a.npz/NAME   a member of a zip archive
 *   a.tar/NAME                 a member of a tar archive
 *   a.gz/plain                 the contents of a gzip file
 *   a.index/block              a checkpoint's index: its single block, followed by the compression type byte
 *   a.index/entries            the same from a protocol buffer, with the checksums of a.data-00000-of-00001 added */
#pragma once

#include <glib.h>

typedef struct
{
  char *name;
  GString *bytes;
} Part;

/* A list of Part. */
GPtrArray *parts_new (void);
/* Takes ownership of bytes, and returns parts. */
GPtrArray *parts_add (GPtrArray *parts, const char *name, GString *bytes);
/* NULL if there is none. */
const GString *parts_find (const GPtrArray *parts, const char *name);

/* Parsing stops before the first part that is truncated, or whose name could escape a directory. */
GPtrArray *parts_parse (const char *input, size_t size);
GString *parts_serialize (const GPtrArray *parts);

/* Writes the files into directory (wrappers.c). */
void parts_write (const GPtrArray *parts, const char *directory);
/* Returns the bytes of the wrapper called name, or NULL if name has no wrapper extension. */
GString *parts_wrap (const GPtrArray *parts, const char *name);

/* Takes ownership of bytes. */
GString *string_from_bytes (GBytes *bytes);
