/* CSV schema inference: the separator, the first data line and the role of each column. */
#pragma once

#include "engine/datasets/dataset.h"
#include "engine/io/csv.h"

typedef enum
{
  TW_COLUMN_FEATURE,
  TW_COLUMN_LABEL,
  TW_COLUMN_EMPTY,
  TW_COLUMN_IDENTIFIER, /* row numbers or row names */
  TW_COLUMN_TEXT,       /* free text, in a table whose label is another column */
} TwColumnRole;

typedef struct
{
  char separator;
  int64_t first_line; /* of the samples; titles and the header precede it */
  int column_count;
  char **header; /* a name for each column, or NULL */
  TwColumnRole *roles;
  int label_column;       /* the index of the only TW_COLUMN_LABEL column */
  bool is_label_inferred; /* inferred from its numeric values alone */
} TwCsvSchema;

/* schema must be cleared even after a failure. */
[[nodiscard]] bool tw_csv_schema_init (TwCsvSchema *schema, GBytes *text, const TwDatasetOptions *options,
                                       GError **error);
void tw_csv_schema_clear (TwCsvSchema *schema);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwCsvSchema, tw_csv_schema_clear)

int tw_csv_schema_count_features (const TwCsvSchema *schema);

/* The column's name, or else its number from 1. Free with g_free(). */
char *tw_csv_schema_format_column_name (const TwCsvSchema *schema, int column);

/* Parses a finite decimal number with a decimal point or comma. */
bool tw_csv_parse_number (const char *cell, double *value);
