/* Parses the rows of one CSV table into feature values and labels. */
#pragma once

#include "engine/datasets/csv-schema.h"
#include "engine/datasets/dataset.h"

typedef struct
{
  TwCsvSchema schema;
  GArray *columns; /* of int: the feature columns, in the order of a sample's elements */
  TwDatasetOptions options;
  const TwProgressMonitor *monitor;
  GRegex *missing_value_regex;
  TwTensor *values;                          /* float32, with a row for each line of the file */
  GPtrArray *labels;                         /* of the rows read so far */
  int64_t text_label_count, text_label_line; /* the number of non-numeric labels, and the line of the last one */
  int64_t missing_label_count;               /* how many of those are R's or Weka's missing-value marker */
  int64_t last_line;

  /* The first line with each decimal separator, or 0. "1,234" is ambiguous. */
  int64_t decimal_point_line, decimal_comma_line, ambiguous_line;
} TwCsvData;

/* table must be zeroed except for options and monitor, and must be cleared even after a failure. training is NULL
 * unless this is the test table. */
[[nodiscard]] bool tw_csv_data_read (TwCsvData *table, const TwCsvData *training, const char *path, GError **error);
void tw_csv_data_clear (TwCsvData *table);

/* The names of the feature columns, or NULL if there is no header. Free with g_strfreev(). */
char **tw_csv_data_list_column_names (const TwCsvData *table);
