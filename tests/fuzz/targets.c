/* The fuzz targets, and what is checked around each run. */
#include "tests/fuzz/targets.h"

#include "engine/core/memory.h"
#include "engine/datasets/class-names.h"
#include "engine/datasets/preprocessing.h"
#include "engine/evidence/evidence.h"
#include "engine/interop/model-import.h"
#include "engine/io/file.h"
#include "engine/io/npy.h"
#include "engine/model/weight-file.h"
#include "tests/support/scratch.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

constexpr int MEMORY_BUDGET = 1 << 20;
/* CPU time, so that a busy machine cannot trigger it. Nearly all runs take a few milliseconds. */
constexpr int HANG_TIMEOUT_SECONDS = 20;

void
check_text (const char *text)
{
  g_assert_true (text == NULL || g_utf8_validate (text, -1, NULL));
}

bool
check_result (bool succeeded, GError **error)
{
  g_assert_true (succeeded == (*error == NULL));
  check_text (*error != NULL ? (*error)->message : NULL);
  g_clear_error (error);
  return succeeded;
}

static void
open_model (const char *path)
{
  GError *error = NULL;
  g_autoptr (TwModel) model = tw_model_open (path, &error);

  if (check_result (model != NULL, &error))
    use_model (model);
}

static void
open_dataset (const char *path)
{
  GError *error = NULL;
  g_autoptr (TwDataset) dataset = tw_dataset_open (path, &error);

  if (check_result (dataset != NULL, &error))
    use_dataset (dataset);
}

/* Loads the weights at path into the example whose variable names the seeds use. */
static void
open_weights (const char *path)
{
  GError *error = NULL;
  g_autoptr (TwModel) model = tw_model_open_example ("by-hand", NULL);

  if (check_result (tw_model_load_weights (model, path, true, &error), &error))
    use_model (model);
}

static void
open_arrays (const char *path)
{
  if (g_str_has_prefix (strrchr (path, '/'), "/weights"))
    open_weights (path);
  else
    open_dataset (path);
}

static void
open_class_names (const char *path)
{
  GError *error = NULL;
  g_autoptr (json_t) class_table = tw_class_names_read (path, &error);

  if (!check_result (class_table != NULL, &error))
    return;

  const size_t class_count = tw_class_names_get_count (class_table);
  const json_t *const ids = json_object_get (class_table, "class_ids");
  g_assert_cmpuint (class_count, >, 0);
  g_assert_true (ids == NULL || json_array_size (ids) == class_count);
  for (size_t i = 0; i < class_count; i++)
    g_assert_true (json_is_string (json_array_get (json_object_get (class_table, "classes"), i)));
}

static void
open_model_with_evidence (const char *path)
{
  GError *error = NULL;
  g_autoptr (TwModel) model = tw_model_open (path, &error);
  TwPreprocessing preprocessing;

  if (!check_result (model != NULL, &error) || model->is_native)
    return;
  tw_model_apply_evidence (model, path, TW_EVIDENCE_ALL, &(TwSessionConfig) { .threads = 1 });
  g_assert_true (
      tw_preprocessing_from_json (json_object_get (model->document->settings, "preprocessing"), &preprocessing, NULL));
  for (guint i = 0; i < model->warnings->len; i++)
    check_text (model->warnings->pdata[i]);
}

const Target targets[] = {
  { "document", add_document_seeds, open_model },
  { "lesson", add_lesson_seeds, open_lesson },
  { "metrics", add_metrics_seeds, open_metrics },
  { "onnx", add_onnx_seeds, open_model },
  { "graphdef", add_graphdef_seeds, open_model },
  { "text-proto", add_text_seeds, open_model },
  { "checkpoint", add_checkpoint_seeds, open_model },
  { "safetensors", add_safetensors_seeds, open_weights },
  { "npy", add_npy_seeds, open_arrays },
  { "idx", add_idx_seeds, open_dataset },
  { "cifar", add_cifar_seeds, open_dataset },
  { "table", add_table_seeds, open_dataset },
  { "class-names", add_class_name_seeds, open_class_names },
  { "evidence", add_evidence_seeds, open_model_with_evidence },
  {},
};

const Target *
target_find (const char *name)
{
  for (const Target *target = targets; target->name != NULL; target++)
    if (g_strcmp0 (target->name, name) == 0)
      return target;
  g_printerr ("There is no fuzz target called “%s”.\n", name != NULL ? name : "");
  exit (2);
}

static void
on_hang_timeout (int number)
{
  abort ();
}

static void
set_hang_timeout (int seconds)
{
  signal (SIGPROF, on_hang_timeout);
  setitimer (ITIMER_PROF, &(struct itimerval) { .it_value = { seconds } }, NULL);
}

void
target_run (const Target *target, const GPtrArray *parts)
{
  if (parts->len == 0)
    return;

  const char *const first = ((const Part *) parts->pdata[0])->name;
  g_autofree char *directory = g_dir_make_tmp ("tensorwalk-fuzz-XXXXXX", NULL);
  g_autofree char *path = g_strdup_printf ("%s/%.*s", directory, (int) strcspn (first, "/"), first);
  const size_t used = tw_memory_get_used ();

  g_assert_nonnull (directory);
  g_log_set_always_fatal (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  tw_memory_set_budget (MEMORY_BUDGET);
  parts_write (parts, directory);
  set_hang_timeout (HANG_TIMEOUT_SECONDS);
  target->open (path);
  set_hang_timeout (0);
  remove_tree (directory);
  g_assert_cmpuint (tw_memory_get_used (), ==, used);
}

GPtrArray *
add_seed (GPtrArray *seeds, const char *name, GString *bytes)
{
  GPtrArray *parts = parts_add (parts_new (), name, bytes);

  g_ptr_array_add (seeds, parts);
  return parts;
}
