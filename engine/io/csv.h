/* Row-by-row CSV parsing. The caller interprets the cells. */
#pragma once

#include "engine/core/error.h"

typedef struct
{
  int64_t line;             /* the row's first line, 1-based */
  int cell_count;           /* up to the last non-empty cell, so at least 1 */
  const char *const *cells; /* without the quotes and spaces around them; borrowed for the call */
} TwCsvRow;

/* Returning false stops parsing, with or without an error. */
typedef bool (*TwCsvFunc) (const TwCsvRow *row, void *data, GError **error);

/* Returns the text of path, which may be gzipped, without its byte order mark. It must be UTF-8. */
[[nodiscard]] GBytes *tw_csv_read (const char *path, GError **error);

/* Calls func for each row that is not empty. False if there was an error. */
[[nodiscard]] bool tw_csv_foreach_row (GBytes *text, char separator, TwCsvFunc func, void *data, GError **error);

/* Appends text as one quoted field. Text that a spreadsheet would evaluate as a formula gets a leading apostrophe. */
void tw_csv_append_text (GString *csv, const char *text);
