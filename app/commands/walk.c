/* tensorwalk walk: steps through one pass, or one training step, and writes a PDF with a page for each step. */
#include "app/commands/dataset-option.h"
#include "app/commands/feed-option.h"
#include "app/commands/preprocessing-options.h"
#include "app/commands/registry.h"
#include "engine/core/string-utils.h"
#include "engine/graph/variables.h"
#include "engine/interactive/worker.h"
#include "engine/lowering/network.h"
#include "ui/render/slides.h"

static char *output_path;
static char *scope_name;
static char *data_path;
static gboolean is_training;

/* Results received from the worker. */
typedef struct
{
  TwSnapshot *snapshot; /* the latest */
  GError *error;        /* the first */
} WorkerOutput;

static void
clear_worker_output (WorkerOutput *output)
{
  g_clear_pointer (&output->snapshot, tw_snapshot_unref);
  g_clear_error (&output->error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WorkerOutput, clear_worker_output)

static void
on_snapshot (const TwSnapshot *snapshot, gpointer data)
{
  WorkerOutput *const output = data;

  g_clear_pointer (&output->snapshot, tw_snapshot_unref);
  output->snapshot = tw_snapshot_ref (snapshot);
}

static void
on_error (const GError *error, gpointer data)
{
  WorkerOutput *const output = data;

  if (output->error == NULL)
    output->error = g_error_copy (error);
}

static void
on_run_recorded (GObject *, GAsyncResult *result, gpointer snapshots)
{
  *(GPtrArray **) snapshots = tw_worker_record_run_finish (result);
}

static bool
start_pass (TwWorker *worker, const TwLowering *lowering, const char *image_path, GError **error)
{
  const TwOutput input = lowering->signature.input;
  const bool accepts_image = input.node != NULL && tw_lowering_get_owner (lowering, input.node)->item->feed == NULL;
  g_autoptr (TwTensor) image = NULL;

  if (image_path != NULL && !accepts_image)
    return tw_fail (error, TW_ERROR_FAILED_PRECONDITION, _ ("This model has no image input."));
  if (accepts_image && (image = tw_feed_load_image (lowering, image_path, error)) == NULL)
    return false;

  g_autoptr (TwRunSpec) run_spec = tw_run_spec_new_for_document (lowering, image, error);
  if (run_spec == NULL)
    return false;
  tw_worker_start_run (worker, run_spec, 0, false);
  return true;
}

static void
start_training_step (TwWorker *worker, const TwDataset *dataset)
{
  g_autoptr (TwRunSpec) empty_run_spec = tw_run_spec_new ();
  const TwRestoreRequest request = { .run_spec = empty_run_spec, .dataset = dataset, .replays_step = true };

  tw_worker_restore_state_async (worker, &request, NULL, NULL);
}

/* Takes ownership of cause, which may be NULL. Returns whether it is NULL. */
static bool
propagate_error (GError *cause, GError **error)
{
  if (cause != NULL)
    g_propagate_error (error, cause);
  return cause == NULL;
}

static bool
check_run (const TwSnapshot *snapshot, GError **error)
{
  if (snapshot->status == TW_RUN_BLOCKED)
    return tw_fail (error, TW_ERROR_FAILED_PRECONDITION,
                    _ ("%s is blocked on a queue that no op in this run enqueues to or dequeues from."),
                    tw_snapshot_get_next_node (snapshot)->name);
  return propagate_error (snapshot->error != NULL ? g_error_copy (snapshot->error) : NULL, error);
}

/* Returns one snapshot per page, and sets *diagram to the diagram of the scope that they show. */
static GPtrArray *
record_pages (const TwModel *model, const TwLowering *lowering, const TwDataset *dataset, const char *image_path,
              const TwOptions *options, TwDiagram **diagram, GError **error)
{
  g_auto (WorkerOutput) output = {};
  g_autoptr (TwWorker) worker =
      tw_worker_new (&options->session, &(TwWorkerListener) { on_snapshot, on_error, .user_data = &output });
  GPtrArray *snapshots = NULL;

  tw_worker_open_document (worker, lowering, model->variables, NULL);
  if (g_hash_table_size (model->variables) == 0)
    tw_worker_initialize_variables (worker);
  if (is_training)
    start_training_step (worker, dataset);
  else if (!start_pass (worker, lowering, image_path, error))
    return NULL;
  tw_worker_flush (worker);
  if (!propagate_error (g_steal_pointer (&output.error), error))
    return NULL;

  *diagram = tw_diagram_new (lowering, lowering->document, scope_name != NULL ? scope_name : "");
  if (scope_name != NULL && (*diagram)->nodes->len == 0)
    {
      tw_fail (error, TW_ERROR_NOT_FOUND, _ ("The model has no layer or group called %s."), scope_name);
      return NULL;
    }

  g_autoptr (GArray) page_positions =
      check_run (output.snapshot, error) ? tw_pass_list_page_positions (*diagram, output.snapshot, error) : NULL;
  if (page_positions == NULL)
    return NULL;
  tw_worker_record_run_async (worker, page_positions, on_run_recorded, &snapshots);
  while (snapshots == NULL)
    g_main_context_iteration (NULL, TRUE);
  return snapshots;
}

static bool
run_walk (const char *const *arguments, const TwOptions *options, GError **error)
{
  if (output_path == NULL || !tw_path_has_extension (output_path, ".pdf"))
    return tw_fail_usage (error, _ ("Missing required option --out FILE.pdf (the output file)."));
  if (is_training && arguments[1] != NULL)
    return tw_fail_usage (error,
                          _ ("A training step takes its batch from the dataset, so it accepts no image argument."));

  g_autoptr (TwModel) model = tw_command_open_network (arguments[0], error);
  g_autoptr (TwDataset) dataset =
      model != NULL && is_training ? tw_command_open_dataset (data_path, model->document, arguments[0], error) : NULL;
  if (model == NULL || (is_training && (dataset == NULL || !tw_command_run_calibration (model, dataset, error))))
    return false;

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  if (!tw_lowering_check (lowering, error))
    return false;

  g_autoptr (TwDiagram) diagram = NULL;
  g_autoptr (GPtrArray) snapshots = record_pages (model, lowering, dataset, arguments[1], options, &diagram, error);
  tw_worker_wait_for_all ();
  if (snapshots == NULL || !check_run (snapshots->pdata[snapshots->len - 1], error)
      || !tw_export_pass (output_path, diagram, snapshots, error))
    return false;
  if (options->json)
    tw_print_json (json_pack ("{so si}", "file", tw_json_from_text (output_path), "pages", (int) snapshots->len));
  if (is_training)
    tw_command_report_label_column (dataset);

  g_autoptr (GPtrArray) variables = tw_graph_list_variables (lowering->graph, false);
  tw_command_report_random_weights (variables, model);
  return true;
}

static const GOptionEntry walk_options[] = {
  { "out", 0, 0, G_OPTION_ARG_FILENAME, &output_path, N_ ("The PDF to write"), N_ ("FILE") },
  { "inside", 0, 0, G_OPTION_ARG_FILENAME, &scope_name, N_ ("Step through the nodes in this layer or group"),
    N_ ("NAME") },
  { "training", 0, 0, G_OPTION_ARG_NONE, &is_training,
    N_ ("Walk the next training step: forward, backward and update") },
  { "data", 0, 0, G_OPTION_ARG_FILENAME, &data_path,
    N_ ("A dataset’s file, directory or name (default: the model’s own, or else the bundled digits)"), N_ ("PATH") },
  TW_DATASET_OPTIONS,
  TW_IMAGE_OPTIONS,
  G_OPTION_ENTRY_NULL,
};

const TwCommand tw_command_walk = {
  .name = "walk",
  .synopsis = N_ ("MODEL [IMAGE] --out FILE.pdf"),
  .summary = N_ ("Write a pass as a PDF, with a page for each step"),
  .min_arguments = 1,
  .max_arguments = 2,
  .options = walk_options,
  .run = run_walk,
};
