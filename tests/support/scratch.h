/* Temporary files for tests. Each test gets a separate directory, which is removed afterward.
 * (G_TEST_OPTION_ISOLATE_DIRS would do the same, but it leaks and hides the MIME database from gdk-pixbuf.) */
#pragma once

#include <glib.h>

/* Returns the path of name in the test's directory; "" is the directory itself. Creates parent directories. The
 * string is interned. */
const char *get_temp_path (const char *name);

/* Writes a file there and returns its path. */
const char *write_temp_file (const char *name, GBytes *bytes);

/* Removes a file, or a directory recursively. */
void remove_tree (const char *path);

/* The bytes of a string literal, including embedded NULs but not the terminator. */
#define BYTES_OF(literal) g_bytes_new_static ((literal), sizeof (literal) - 1)

GBytes *compress_gzip (GBytes *bytes);

/* Returns the entries of a test subdirectory, including hidden ones, sorted and separated by spaces. */
char *list_temp_directory (const char *name);

/* Drops CAP_DAC_OVERRIDE, so that file permissions apply even to root. Existing threads are unaffected, so call this
 * first. Subprocesses inherit the restriction. */
void enforce_file_permissions (void);
