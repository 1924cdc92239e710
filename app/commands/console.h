/* Console output. Results go to standard output, through g_print() or as JSON; diagnostics go to standard error. The
 * encoding is always UTF-8, and the decimal separator is always a point. */
#pragma once

#include "engine/core/json.h"

/* Makes g_print() and g_printerr() pass UTF-8 through instead of replacing it with question marks, and escape
 * control characters. */
void tw_print_init (void);
/* While muted, g_print() and g_printerr() write nothing. */
void tw_print_set_muted (bool muted);
/* Erases the current line of standard error, which must be a terminal. */
void tw_print_erase_line (void);
/* Flushes standard output. Returns false on a write error, such as a full disk. */
[[nodiscard]] bool tw_print_finish (GError **error);

/* Prints object as one line of JSON. Takes ownership of the reference. */
void tw_print_json (json_t *object);

/* Prints a warning or error as one line on standard error, prefixed with the program name. */
void tw_print_notice (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* A text table whose columns are aligned by display width, including East Asian wide characters. */
typedef struct TwTextTable TwTextTable;

/* alignment has one letter per column: l (left) or r (right). The string is borrowed. */
[[nodiscard]] TwTextTable *tw_text_table_new (const char *alignment);
void tw_text_table_free (TwTextTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwTextTable, tw_text_table_free)

/* Adds the next cell, row by row. */
void tw_text_table_add (TwTextTable *table, const char *format, ...) G_GNUC_PRINTF (2, 3);
/* Free with g_free(). */
char *tw_text_table_to_string (const TwTextTable *table, int indent);
void tw_text_table_print (const TwTextTable *table, int indent);
