/* String utilities for file extensions and name lists. */
#pragma once

/* Whether path ends with extension, such as ".pdf", ignoring case. */
bool tw_path_has_extension (const char *path, const char *extension);

/* Joins the NULL-terminated names with the locale's list separator. Free with g_free(). */
char *tw_join_names (const char *const *names);

/* The element of names, which ends with NULL, within an edit distance of 2 from word. NULL if there is none. */
[[nodiscard]] const char *tw_find_nearest_name (const char *word, const char *const *names);
