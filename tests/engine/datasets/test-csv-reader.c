/* The CSV reader, on the dialects that real programs write. */
#include "engine/datasets/auto-network.h"
#include "engine/datasets/column-order.h"
#include "engine/datasets/dataset-transforms.h"
#include "tests/support/expect.h"
#include "tests/support/labeled-images.h"
#include "tests/support/scratch.h"

#include <string.h>

static const char *
write_table (const char *name, const char *text)
{
  g_autoptr (GBytes) uncompressed = g_bytes_new (text, strlen (text));
  g_autoptr (GBytes) stored =
      g_str_has_suffix (name, ".gz") ? compress_gzip (uncompressed) : g_bytes_ref (uncompressed);

  return write_temp_file (name, stored);
}

static TwDataset *
open_path (const char *path)
{
  g_autoptr (GError) error = NULL;
  TwDataset *dataset = tw_dataset_open (path, &error);

  g_assert_no_error (error);
  return dataset;
}

static void
expect_open_error (const char *path, const char *message)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (tw_dataset_open (path, &error));
  expect_error (&error, TW_ERROR_INVALID_ARGUMENT, message);
}

static void
test_dialects (void)
{
  static const char *const dialects[] = {
    "a,b,kind\n1.5,-2,sea lion\n300,0.25,cat\n7,8,cat\n",
    "1.5,-2,sea lion\n300,0.25,cat\n7,8,cat",
    "sea lion\t1.5\t-2\rcat\t300\t0.25\rcat\t7\t8\r",
    "\ufeffAnimals, weighed;;\r\n\r\nA;B;LABEL\r\n1,5;-2;sea lion\r\n;;\r\n300;0,25;cat\r\n7;8;cat\r\n;;\r\n",
    "sep=,\nExported,2024\n\"a, in m\",\"b\nin kg\",c\n\"1.5\",\" -2 \",\"sea lion\"\n3e2,.25,cat \n+7,8.0, cat\n",
    ",a,class,b,\n0,1.5,sea\u00a0lion,\u22122,\n1,３００,cat,0.25,\n2,7,cat,8,\n",
    ",ID,a,b,kind\n,x1,1.5,-2,sea lion\n,x2,300,0.25,cat\n,x3,7,8,cat\n",
    "Pixel10,label,pixel2\n-2,sea lion,1.5\n0.25,cat,300\n8,cat,7\n",
    "id,a,b,label\n-,cm,kg,-\n1,1.5,-2,sea lion\n2,300,0.25,cat\n3,7,8,cat\n",
    "name,a,b,label,remarks\nAnn,1.5,-2,sea lion,checked\nBo,300,0.25,cat\nCy,7,8,cat,again\n",
    ",,Target\na,b,kind\n1.5,-2,sea lion\n300,0.25,cat\n7,8,cat\n",
    "\"a\"\t\"b\"\t\"kind\"\n\"1\"\t1.5\t-2\t\"sea lion\"\n\"2\"\t300\t0.25\t\"cat\"\n\"3\"\t7\t8\t\"cat\"\n",
    "Animals, weighed\n1.5,-2,sea lion\n300,0.25,cat\n7,8,cat\n",
    "0,1,label\n1.5,-2,sea lion\n300,0.25,cat\n7,8,cat\n",
  };

  for (size_t i = 0; i < G_N_ELEMENTS (dialects); i++)
    {
      g_autoptr (TwDataset) dataset = open_path (write_table (i % 2 == 0 ? "t.CSV" : "t.tsv.gz", dialects[i]));

      g_assert_true (tw_dataset_is_table (dataset));
      expect_tensor (dataset->train.images, "[[[[1.5], [-2]]], [[[300], [0.25]]], [[[7], [8]]]]");
      expect_tensor (dataset->train.labels, "[1, 0, 0]");
      g_assert_cmpstrv (dataset->class_names, ((const char *[]) { "cat", "sea lion", NULL }));
    }
}

static void
test_numeric_labels (void)
{
  g_autoptr (TwDataset) first = open_path (write_table ("t.csv", "10,0.5,1\n-1,0.25,2\n2.0,0,3\n10,1,4\n"));
  g_autoptr (TwDataset) last = open_path (write_table ("t.csv", "x,y,z\n0.5,1,0\n0.25,2,1\n0,3,1\n"));
  g_autoptr (TwDataset) named = open_path (write_table ("t.csv", "y,a,b\n0,1,1\n1,1,0\n1,0,1\n"));

  g_assert_cmpstrv (first->class_names, ((const char *[]) { "-1", "2", "10", NULL }));
  expect_tensor (first->train.labels, "[2, 0, 1, 2]");
  g_assert_nonnull (strstr (first->warning, "“1”"));
  expect_tensor (last->train.labels, "[0, 1, 1]");
  expect_tensor (named->train.labels, "[0, 1, 1]");
  g_assert_null (named->warning);
}

static void
test_numbered_columns (void)
{
  static const char *const dialects[] = {
    "0,1,2,3\n0.5,1,2,0\n0.25,2,3,1\n0,3,4,1\n",
    ",0,1,2,3\n0,0.5,1,2,0\n1,0.25,2,3,1\n2,0,3,4,1\n",
  };

  for (size_t i = 0; i < G_N_ELEMENTS (dialects); i++)
    {
      g_autoptr (TwDataset) dataset = open_path (write_table ("t.csv", dialects[i]));

      expect_tensor (dataset->train.images, "[[[[0.5], [1], [2]]], [[[0.25], [2], [3]]], [[[0], [3], [4]]]]");
      expect_tensor (dataset->train.labels, "[0, 1, 1]");
    }
}

static void
test_similar_labels (void)
{
  static const char *const similar_labels[] = { "OAK", "oak.", "ｏａｋ", "o ak" };

  for (size_t i = 0; i < G_N_ELEMENTS (similar_labels); i++)
    {
      g_autofree char *text = g_strdup_printf ("a,label\n1,oak\n2,elm\n3,%s\n", similar_labels[i]);
      g_autoptr (TwDataset) dataset = open_path (write_table ("t.csv", text));

      g_assert_cmpint (dataset->class_count, ==, 3);
      g_assert_true (strstr (dataset->warning, similar_labels[i]) != NULL
                     && strstr (dataset->warning, "“oak”") != NULL);
    }
}

static void
test_text_columns_are_reported (void)
{
  g_autoptr (TwDataset) dataset = open_path (write_table ("t.csv", "a,colour,label\n1,red,0\n2,blue,1\n"));

  expect_tensor (dataset->train.images, "[[[[1]]], [[[2]]]]");
  g_assert_cmpuint (dataset->skipped->len, ==, 1);
  g_assert_cmpstr (g_array_index (dataset->skipped, TwSkippedEntry, 0).name, ==, "colour");
}

static void
test_columns_are_reordered (void)
{
  g_autoptr (TwDataset) first = open_path (write_table ("t.csv", "a,b,c,label\n1,2,3,x\n4,5,6,y\n"));
  g_autoptr (TwDataset) reordered = open_path (write_table ("t.csv", "label,C,a,b\nx,3,1,2\ny,6,4,5\n"));
  g_autoptr (TwDataset) other = open_path (write_table ("t.csv", "label,d,a,b\nx,3,1,2\ny,6,4,5\n"));
  g_autoptr (TwDocument) network = tw_auto_network_new (first, NULL);

  tw_dataset_reorder_columns (reordered, network);
  tw_dataset_reorder_columns (other, network);
  g_assert_true (tw_tensor_equal (reordered->train.images, first->train.images));
  g_assert_cmpstrv (reordered->column_names, first->column_names);
  expect_tensor (other->train.images, "[[[[3], [1], [2]]], [[[6], [4], [5]]]]");
  g_assert_null (reordered->warning);
  g_assert_nonnull (strstr (other->warning, "“d” maps to “a”"));
}

/* Two 8×8 images with no header, which are black except for their second pixel. */
static TwDataset *
open_images (const char *first_value, const char *second_value, bool label_is_first)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (int row = 0; row < 2; row++)
    {
      g_string_append_printf (text, "%s0,%s",
                              !label_is_first ? ""
                              : row == 0      ? "7,"
                                              : "3,",
                              row == 0 ? first_value : second_value);
      for (int i = 2; i < 64; i++)
        g_string_append (text, ",0");
      g_string_append (text, label_is_first ? "\n" : row == 0 ? ",7\n" : ",3\n");
    }
  return open_path (write_table ("t.csv", text->str));
}

static void
test_pixels_become_bytes_only_without_loss (void)
{
  static const struct
  {
    const char *first_value, *second_value;
    TwDType dtype;
    double value;
  } cases[] = {
    { "51", "255", TW_UINT8, 51 },   { "0.2", "0.003922", TW_UINT8, 51 }, { "0.25", "1", TW_FLOAT32, 0.25 },
    { "51", "256", TW_FLOAT32, 51 }, { "-1", "1", TW_FLOAT32, -1 },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (TwDataset) dataset = open_images (cases[i].first_value, cases[i].second_value, i % 2 == 0);

      g_assert_true (
          tw_shape_equal (&dataset->shape, cases[i].dtype == TW_UINT8 ? &TW_SHAPE (8, 8, 1) : &TW_SHAPE (1, 64, 1)));
      g_assert_cmpint (dataset->dtype, ==, cases[i].dtype);
      g_assert_cmpfloat (tw_tensor_get_real (dataset->train.images, 1), ==, cases[i].value);
      expect_tensor (dataset->train.labels, "[1, 0]");

      g_autoptr (TwDataset) resized =
          tw_dataset_resize (dataset, &TW_PREPROCESSING_DEFAULT, &TW_SHAPE (-1, 8, 8, 1), NULL, NULL);
      g_assert_true (tw_shape_equal (&resized->shape, &TW_SHAPE (8, 8, 1)));
      g_assert_cmpfloat (tw_tensor_get_real (resized->train.images, 1), ==, cases[i].value);
    }
}

static void
test_errors (void)
{
  static const char *const cases[][2] = {
    { "a,b,label\n1,2,x\n\n1,y\n1,2,x\n", "Line 4 ends at column 2, but the table has 3" },
    { "1,x\n1,2,x\n3,4,y\n", "Line 1 ends at column 2" },
    { "1,2,x\r\n1,2,x\r\n1,2,3,y\r\n", "Line 3 ends at column 4" },
    { "\"a\nb\",c,label\n1,2,x\n1,NaN,y\n", "Line 4 has “NaN” in column “c”" },
    { "a,b,label\n1,2,x\n1,,y\n", "Line 3 has nothing in column “b”" },
    { "a,b,label\n1,2,x\n1,1e39,y\n", "Line 3 has “1e39”" },
    { "a,label\n1,0.5\n", "Line 2 has “0.5”" },
    { "a,label\n1,x\n2,#N/A\n", "missing label" },
    { "a,label\n1,0\n2,NA\n3,1\n4,NA\n", "Line 5 has no label" },
    { "a,label\n1,0\n2,l\n3,1\n", "Line 3 has text for its label" },
    { "a,label\n1,x\n2,y\n3,Total\n", "“Total”" },
    { "id,a,label\n1,1,x\n2,2,y\nTotal,3,\n", "Line 4 is named “Total”" },
    { "a,b,label\n1,5 kg,x\n2,7 kg,y\n", "Line 2 has “5 kg”" },
    { "name,label\nAnn,0\nBo,1\n", "at least one of numbers" },
    { "0,5,1\n1,6,1\n1,7,0\n", "several columns could be the label: “1”, “3”" },
    { "0.5,1.5\n0.25,2.5\n", "no column is clearly the label" },
    { "sex,a,kind\nm,1,x\nf,2,y\n", "“sex”, “kind”" },
    { "a;label\n1,234;x\n12;y\n", "Line 2 has a number like 1,234" },
    { "a;label\n1.5;x\n2,5;y\n", "line 3 has one with a comma" },
    { "a,label\n1,x\n2,\"y\n3,x\n", "Line 3 has a misplaced or unterminated quotation mark" },
    { "a,label\n1,x\n2,\xc3\xa8\xc3\n", "Line 3 is not UTF-8" },
    { "a,b,label\n", "no rows of numbers" },
    { "<html>1,2</html>", "web page" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    expect_open_error (write_table ("t.csv", cases[i][0]), cases[i][1]);
}

static void
test_training_and_test_tables (void)
{
  write_table ("pets_train.csv", "id,a,b,label\n1,1,2,dog\n2,3,4,cat\n");
  write_table (".~lock.pets_test.csv", "me");
  write_table ("Pets-Test.tsv", "label\tA\tB\ndog\t5\t6\n");

  g_autoptr (TwDataset) dataset = open_path (get_temp_path (""));
  g_assert_true (dataset->has_test_split);
  expect_tensor (dataset->test.images, "[[[[5], [6]]]]");
  expect_tensor (dataset->test.labels, "[1]");
  g_assert_cmpstr (g_array_index (dataset->skipped, TwSkippedEntry, 0).name, ==, "id");

  write_table ("Pets-Test.tsv", "label\tb\ta\ndog\t6\t5\n");

  g_autoptr (TwDataset) reordered = open_path (get_temp_path (""));
  expect_tensor (reordered->test.images, "[[[[5], [6]]]]");

  write_table ("Pets-Test.tsv", "label\tb\tb\ndog\t6\t5\n");
  expect_open_error (get_temp_path (""), "Pets-Test.tsv: Its columns are not those");
}

static void
expect_label_column (const char *path, TwDatasetOptions options, const char *expected)
{
  g_autoptr (TwDataset) dataset = tw_dataset_open_full (path, &options, NULL, NULL);

  g_assert_cmpstr (dataset != NULL ? dataset->label_column : NULL, ==, expected);
}

static void
test_label_column (void)
{
  const char *const path = write_passenger_table ("ship.csv");
  const char *const headerless = write_table ("plain.csv", "0,5,1\n1,6,1\n1,7,0\n");

  expect_label_column (path, (TwDatasetOptions) {}, NULL);
  expect_label_column (path, (TwDatasetOptions) { .label_column = "survived" }, "Survived");
  expect_label_column (path, (TwDatasetOptions) { .label_column = "2" }, "Pclass");
  expect_label_column (path, (TwDatasetOptions) { .saved_label_column = "Pclass" }, "Pclass");
  /* A document of the first release was trained with the text column. */
  expect_label_column (path, (TwDatasetOptions) { .is_saved_source = true }, "Sex");
  expect_label_column (headerless, (TwDatasetOptions) { .saved_label_column = "3", .is_saved_source = true }, "3");
  expect_label_column (headerless, (TwDatasetOptions) { .saved_label_column = "3" }, NULL);

  write_passenger_table ("parts/train.csv");
  write_passenger_table ("parts/test.csv");
  expect_label_column (get_temp_path ("parts"), (TwDatasetOptions) { .label_column = "Survived" }, "Survived");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/table/dialects", test_dialects);
  g_test_add_func ("/table/numeric-labels", test_numeric_labels);
  g_test_add_func ("/table/text-columns-are-reported", test_text_columns_are_reported);
  g_test_add_func ("/table/columns-are-reordered", test_columns_are_reordered);
  g_test_add_func ("/table/pixels-become-bytes-only-without-loss", test_pixels_become_bytes_only_without_loss);
  g_test_add_func ("/table/errors", test_errors);
  g_test_add_func ("/table/training-and-test-tables", test_training_and_test_tables);
  g_test_add_func ("/table/numbered-columns", test_numbered_columns);
  g_test_add_func ("/table/similar-labels", test_similar_labels);
  g_test_add_func ("/table/label-column", test_label_column);
  return g_test_run ();
}
