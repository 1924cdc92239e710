/* tensorwalk predict: the most probable classes of each image. */
#include "app/commands/preprocessing-options.h"
#include "app/commands/progress.h"
#include "app/commands/registry.h"
#include "engine/core/string-utils.h"
#include "engine/datasets/image-files.h"
#include "engine/io/csv.h"
#include "engine/io/file.h"
#include "engine/io/image.h"
#include "engine/lowering/variable-io.h"
#include "engine/training/predictor.h"

static int top_count = 5;
static char *csv_path;

typedef struct
{
  const TwLowering *lowering;
  TwSession *session;
  TwPreprocessing preprocessing;
  bool prints_json;
  GString *csv; /* NULL without --out */
} PredictionJob;

static GPtrArray *
list_images (const char *const *arguments, GError **error)
{
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);

  for (; *arguments != NULL; arguments++)
    {
      const guint previous_count = paths->len;

      if (g_file_test (*arguments, G_FILE_TEST_IS_DIR))
        tw_image_files_list (*arguments, paths);
      else
        g_ptr_array_add (paths, g_strdup (*arguments));
      if (paths->len == previous_count)
        {
          tw_fail (error, TW_ERROR_NOT_FOUND, _ ("The directory contains no image files."));
          tw_error_prefix_path (error, *arguments);
          return NULL;
        }
    }
  return g_steal_pointer (&paths);
}

static void
append_csv_header (GString *csv, int64_t prediction_count)
{
  g_string_append (csv, "file,index,label,probability");
  for (long long rank = 2; rank <= prediction_count; rank++)
    g_string_append_printf (csv, ",index_%lld,label_%lld,probability_%lld", rank, rank, rank);
  g_string_append (csv, "\r\n");
}

static void
append_csv_row (GString *csv, const json_t *result)
{
  const json_t *const predictions = json_object_get (result, "predictions");

  tw_csv_append_text (csv, tw_attr_string (result, "file"));
  for (size_t i = 0; i < json_array_size (predictions); i++)
    {
      const json_t *const prediction = json_array_get (predictions, i);
      char probability[G_ASCII_DTOSTR_BUF_SIZE];

      g_string_append_printf (csv, ",%lld,", (long long) tw_attr_int (prediction, "index"));
      tw_csv_append_text (csv, tw_attr_string (prediction, "label"));
      g_string_append_printf (
          csv, ",%s",
          g_ascii_formatd (probability, sizeof probability, "%.6g", tw_attr_float (prediction, "probability")));
    }
  g_string_append (csv, "\r\n");
}

static void
print_text (const json_t *result)
{
  const json_t *const predictions = json_object_get (result, "predictions");
  g_autoptr (TwTextTable) table = tw_text_table_new ("rl");

  for (size_t i = 0; i < json_array_size (predictions); i++)
    {
      tw_text_table_add (table, "%5.1f%%", 100 * tw_attr_float (json_array_get (predictions, i), "probability"));
      tw_text_table_add (table, "%s", tw_attr_string (json_array_get (predictions, i), "label"));
    }
  g_print ("%s\n", tw_attr_string (result, "file"));
  tw_text_table_print (table, 2);
}

static bool
predict_image (const PredictionJob *job, const char *path, const TwTensor *image, GError **error)
{
  g_autoptr (TwTensor) scores =
      tw_predictor_compute_scores (job->lowering, job->session, &job->preprocessing, image, error);

  if (scores == NULL)
    return false;

  g_autoptr (GArray) top = tw_prediction_list_top (&job->lowering->signature, scores, 0, top_count);
  json_t *predictions = json_array ();
  for (guint i = 0; i < top->len; i++)
    json_array_append_new (predictions,
                           tw_prediction_to_json (g_array_index (top, TwPrediction, i), job->lowering->document));

  g_autoptr (json_t) result = json_pack ("{so so so}", "file", tw_json_from_text (path), "predictions", predictions,
                                         "preprocessing", tw_preprocessing_describe_json (&job->preprocessing));
  if (job->csv != NULL)
    append_csv_row (job->csv, result);
  if (job->prints_json)
    tw_print_json (json_incref (result));
  else if (job->csv == NULL)
    print_text (result);
  return true;
}

/* An unreadable image does not stop the others, but it fails the command once their results are written. */
static bool
predict_images (const PredictionJob *job, const GPtrArray *paths, GError **error)
{
  guint failure_count = 0;

  for (guint i = 0; i < paths->len; i++)
    {
      g_autoptr (GError) read_error = NULL;
      g_autoptr (TwTensor) image = tw_image_read (paths->pdata[i], paths->len > 1 ? &read_error : error);

      if (image != NULL ? !predict_image (job, paths->pdata[i], image, error) : read_error == NULL)
        return false;
      if (read_error != NULL)
        {
          tw_progress_hide ();
          tw_print_notice ("%s", read_error->message);
          failure_count++;
        }
      if (job->csv != NULL && !job->prints_json)
        tw_progress_show (_ ("Predicting"), (double) (i + 1) / paths->len);
    }
  tw_progress_hide ();

  g_autoptr (GBytes) csv =
      job->csv != NULL && failure_count < paths->len ? g_bytes_new (job->csv->str, job->csv->len) : NULL;
  return (csv == NULL || tw_file_write (csv_path, csv, error))
         && (failure_count == 0
             || tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                         _ ("%u of %u images could not be read, and have no prediction."), failure_count, paths->len));
}

static bool
run_predict (const char *const *arguments, const TwOptions *options, GError **error)
{
  if (top_count < 1)
    return tw_fail_usage (error, _ ("--top must be at least 1, but is %d."), top_count);
  if (csv_path != NULL && !tw_path_has_extension (csv_path, ".csv"))
    return tw_fail_usage (error, _ ("--out expects a file with the extension .csv."));
  if (csv_path != NULL && !tw_file_check_writable (csv_path, error))
    return false;

  g_autoptr (GPtrArray) paths = list_images (arguments + 1, error);
  g_autoptr (TwModel) model = paths != NULL ? tw_command_open_network (arguments[0], error) : NULL;
  if (model == NULL)
    return false;

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (GString) csv = csv_path != NULL ? g_string_new (NULL) : NULL;
  PredictionJob job = { .lowering = lowering, .prints_json = options->json, .csv = csv };
  if (!tw_lowering_check (lowering, error) || !tw_signature_check_classifier (&lowering->signature, error)
      || !tw_preprocessing_from_json (json_object_get (model->document->settings, "preprocessing"), &job.preprocessing,
                                      error))
    return false;
  if (lowering->signature.input_kind != TW_INPUT_IMAGE)
    return tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("This model has no image input."));

  g_autoptr (TwSession) session = job.session =
      tw_weights_open_session (lowering, model->variables, &options->session, error);
  if (session == NULL)
    return false;

  g_autofree char *description = tw_preprocessing_describe (&job.preprocessing);
  if (!options->json)
    g_print ("%s\n", description);
  tw_command_report_random_weights (lowering->weights, model);
  if (csv != NULL)
    append_csv_header (csv, MIN (top_count, lowering->signature.class_count));
  return predict_images (&job, paths, error);
}

static const GOptionEntry predict_options[] = {
  { "top", 0, 0, G_OPTION_ARG_INT, &top_count, N_ ("The number of classes for each image (default: 5)"), "K" },
  { "out", 0, 0, G_OPTION_ARG_FILENAME, &csv_path, N_ ("Write a table with one row for each image"), N_ ("FILE.csv") },
  TW_IMAGE_OPTIONS,
  G_OPTION_ENTRY_NULL,
};

const TwCommand tw_command_predict = {
  .name = "predict",
  .synopsis = N_ ("MODEL PATH…"),
  .summary = N_ ("List the most probable classes of images, or of all images in directories"),
  .min_arguments = 2,
  .max_arguments = G_MAXINT,
  .options = predict_options,
  .run = run_predict,
};
