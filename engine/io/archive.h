/* In-memory zip, tar and gzip. Extracted data counts against the memory budget. Here and in the other readers, name
 * is the file name for error messages. */
#pragma once

#include "engine/io/file.h"

/* A table from names to GBytes that owns both. */
[[nodiscard]] GHashTable *tw_member_table_new (void);

/* Returns the files of a zip archive as a member table. */
[[nodiscard]] GHashTable *tw_zip_parse (GBytes *zip, const char *name, GError **error);
/* Returns the files of a tar archive, which may be gzipped. */
[[nodiscard]] GHashTable *tw_tar_parse (GBytes *tar, const char *name, GError **error);

/* The output is deterministic: members are sorted by name and have no timestamps. A ".." path component is written
 * as "%2E%2E". */
[[nodiscard]] GBytes *tw_zip_serialize (GHashTable *members, GError **error);

/* Writes the same archive without compression, directly to a file: see tw_file_write_streamed(). members maps each name
 * to a GPtrArray of GBytes, whose concatenation is the member's contents. */
[[nodiscard]] bool tw_zip_write_uncompressed (const char *path, GHashTable *members, GCancellable *cancellable,
                                              GError **error);

/* Returns the decompressed bytes, or a new reference to bytes if it is not gzipped. */
[[nodiscard]] GBytes *tw_gunzip (GBytes *bytes, const char *name, GError **error);
