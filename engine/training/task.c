/* Binds a network to a dataset. */
#include "engine/training/task.h"

#include "engine/core/tensor-elements.h"
#include "engine/datasets/class-mapping.h"
#include "engine/lowering/layer.h"
#include "engine/lowering/network.h"

#include "kernels/cpu/thread-pool.h"

static const TwLoweredItem *
find_layer (const TwLowering *lowering, TwPaletteSection section)
{
  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);
      const TwLayer *const layer = tw_item_type_find (lowered->item->type).layer;

      if (layer != NULL && layer->section == section && lowered->cause == NULL)
        return lowered;
    }
  return NULL;
}

const TwLoweredItem *
tw_task_find_optimizer (const TwLowering *lowering)
{
  return find_layer (lowering, TW_SECTION_OPTIMIZERS);
}

/* The loss that the graph's optimizer layer minimizes, or else its first loss layer, or else TW_NO_OUTPUT. */
static TwOutput
find_user_defined_loss (const TwLowering *lowering)
{
  const TwLoweredItem *const optimizer = tw_task_find_optimizer (lowering);
  const TwLoweredItem *const loss = find_layer (lowering, TW_SECTION_LOSSES);

  if (optimizer == NULL)
    return loss != NULL ? loss->result : TW_NO_OUTPUT;

  const TwEdge edge = tw_item_get_input (optimizer->item, 0);
  return tw_lowered_item_get_output (tw_lowering_get_item (lowering, edge.source), edge.output);
}

static bool
has_feed (const TwLowering *lowering, const TwNode *node)
{
  const TwLoweredItem *const owner = tw_lowering_get_owner (lowering, node);

  return owner != NULL && owner->item->feed != NULL;
}

TwOptimizerKind
tw_optimizer_layer_get_kind (const TwItem *layer)
{
  if (g_str_equal (layer->type, "momentum"))
    return json_is_true (json_object_get (layer->attrs, "nesterov")) ? TW_OPTIMIZER_NESTEROV : TW_OPTIMIZER_MOMENTUM;
  return g_str_equal (layer->type, "adam") ? TW_OPTIMIZER_ADAM : TW_OPTIMIZER_SGD;
}

bool
tw_task_has_fixed_feeds (const TwLowering *lowering)
{
  const TwOutput input = lowering->signature.input;

  return find_user_defined_loss (lowering).node != NULL && (input.node == NULL || has_feed (lowering, input.node));
}

/* The placeholder without a feed, other than the input, that the user-defined loss depends on. */
static TwOutput
find_user_defined_labels (const TwTask *task)
{
  g_autoptr (GPtrArray) nodes = tw_graph_list_ancestors (TW_INPUTS (task->loss), TW_INPUTS (task->input), false);

  for (guint i = 0; i < nodes->len; i++)
    if (tw_node_is (nodes->pdata[i], "Placeholder") && !has_feed (task->lowering, nodes->pdata[i]))
      return tw_node_output (nodes->pdata[i], 0);
  return TW_NO_OUTPUT;
}

static bool
prepare_dataset (TwTask *task, const TwDataset *dataset, GError **error)
{
  task->class_count = task->kind == TW_TASK_CLASSIFY ? task->lowering->signature.class_count : dataset->class_count;
  task->original_dataset = task->kind == TW_TASK_CLASSIFY
                               ? tw_dataset_match_classes (dataset, task->lowering->document, task->class_count, error)
                               : tw_dataset_ref (dataset);
  if (task->original_dataset == NULL)
    return false;
  task->dataset = tw_dataset_resize (task->original_dataset, &task->preprocessing,
                                     &task->lowering->signature.input_shape, &task->adjustments, error);
  if (task->dataset == NULL)
    tw_error_set_node (error, task->input.node->name);
  return task->dataset != NULL;
}

static bool
check_classes (const TwTask *task, const TwDataset *dataset, GError **error)
{
  const TwSignature *const signature = &task->lowering->signature;
  const TwShape *const output = &tw_output_get_info (task->output)->shape;
  const char *const name = tw_lowering_get_owner (task->lowering, task->output.node)->item->name;

  if (signature->class_count == 0 && output->rank == 2)
    return tw_signature_check_classifier (signature, error);
  if (signature->class_count == 0)
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
             _ ("%s has shape %s, not one score per class. End the network with a Dense layer of %d units."), name,
             tw_shape_format (output).text, dataset->class_count);
  else if (signature->class_count < tw_dataset_count_present_classes (dataset))
    tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
             _ ("%s has %d classes, but %s has scores for only %lld. Give the last layer %d units."), dataset->title,
             dataset->class_count, name, (long long) signature->class_count, dataset->class_count);
  else
    return true;
  tw_error_set_node (error, name);
  return false;
}

static bool
resolve_signature (TwTask *task, GError **error)
{
  const TwSignature *const signature = &task->lowering->signature;

  task->input = signature->input;
  task->output = signature->output;
  if (task->input.node == NULL || task->output.node == NULL || signature->error != NULL)
    return tw_signature_check_classifier (signature, error);

  if (task->loss.node != NULL)
    task->labels = find_user_defined_labels (task);
  if (task->loss.node != NULL
          ? task->labels.node == NULL
          : signature->class_count == 0
                && tw_shape_merge (&signature->input_shape, &tw_output_get_info (task->output)->shape, NULL))
    task->kind = TW_TASK_RECONSTRUCTION;
  return true;
}

/* The output as tw_build_loss() takes it: one row for each sample, which for cross-entropy is logits or their Softmax
 * or Sigmoid. */
static TwOutput
build_loss_input (const TwSignature *signature, TwBuilder *builder, TwLossKind kind)
{
  const TwDType dtype = tw_output_get_info (signature->output)->dtype;
  TwOutput scores = signature->output;

  if (tw_output_get_info (scores)->shape.rank != 2
      || tw_output_get_info (scores)->shape.dims[1] != signature->score_count)
    scores = tw_build (builder, "Reshape",
                       TW_INPUTS (scores, tw_build_int_vector (builder, "shape", 2,
                                                               (const int64_t[]) { -1, signature->score_count })));
  if (kind != TW_LOSS_CROSS_ENTROPY || signature->output_kind != TW_OUTPUT_PROBABILITIES
      || (builder->error != NULL || tw_loss_can_recover_logits (scores)))
    return scores;

  /* log p is a logit for softmax, and log p − log (1 − p) is one for the sigmoid. */
  const TwOutput epsilon = tw_build_scalar (builder, "epsilon", dtype, 1e-7);
  const TwOutput log_p = tw_build (builder, "Log", TW_INPUTS (tw_build (builder, "Add", TW_INPUTS (scores, epsilon))));
  if (!tw_signature_is_binary (signature))
    return log_p;

  const TwOutput complement = tw_build (builder, "Sub", TW_INPUTS (tw_build_scalar (builder, "one", dtype, 1), scores));
  const TwOutput log_q =
      tw_build (builder, "Log", TW_INPUTS (tw_build (builder, "Add", TW_INPUTS (complement, epsilon))));
  return tw_build (builder, "Sub", TW_INPUTS (log_p, log_q));
}

static bool
build_loss (TwTask *task, TwLossKind kind, GError **error)
{
  g_auto (TwBuilder) builder = { .graph = task->lowering->graph };

  if (task->kind == TW_TASK_RECONSTRUCTION && !tw_node_is (task->output.node, "Sigmoid"))
    kind = TW_LOSS_SQUARED_ERROR; /* cross-entropy needs probabilities */
  if (task->kind == TW_TASK_CLASSIFY)
    task->labels = tw_build_named (&builder, "labels", "Placeholder", TW_NO_INPUTS,
                                   json_pack ("{ss s[i]}", "dtype", "int32", "shape", TW_UNKNOWN));
  g_free (tw_builder_enter_scope (&builder, "loss"));
  task->loss =
      task->kind == TW_TASK_CLASSIFY
          ? tw_build_loss (&builder, kind, build_loss_input (&task->lowering->signature, &builder, kind), task->labels)
          : tw_build_loss (&builder, kind, task->output, task->input);
  return tw_builder_finish (&builder, error);
}

/* Determines the task's kind, input and output, without adding nodes. */
static bool
analyze_task (TwTask *task, const TwDataset *dataset, GError **error)
{
  if (!tw_lowering_check (task->lowering, error))
    return false;
  task->loss = find_user_defined_loss (task->lowering);
  if (tw_task_has_fixed_feeds (task->lowering))
    task->kind = TW_TASK_FIXED_FEEDS;
  else if (!resolve_signature (task, error))
    return false;
  return task->kind != TW_TASK_CLASSIFY || check_classes (task, dataset, error);
}

bool
tw_task_check (const TwLowering *lowering, const TwDataset *dataset, GError **error)
{
  return analyze_task (&(TwTask) { .lowering = (TwLowering *) lowering }, dataset, error);
}

TwTask *
tw_task_new (const TwLowering *lowering, const TwDataset *dataset, TwLossKind loss, GError **error)
{
  const json_t *const preprocessing = json_object_get (lowering->document->settings, "preprocessing");
  g_autoptr (TwTask) task = g_atomic_rc_box_new0 (TwTask);

  task->lowering = tw_lowering_ref (lowering);
  if (!analyze_task (task, dataset, error))
    return NULL;
  if (task->kind != TW_TASK_FIXED_FEEDS
      && (!tw_preprocessing_from_json (preprocessing, &task->preprocessing, error)
          || !prepare_dataset (task, dataset, error) || (task->loss.node == NULL && !build_loss (task, loss, error))))
    return NULL;
  return g_steal_pointer (&task);
}

TwTask *
tw_task_ref (const TwTask *task)
{
  return g_atomic_rc_box_acquire ((TwTask *) task);
}

static void
task_clear (TwTask *task)
{
  tw_dataset_unref (task->original_dataset);
  tw_dataset_unref (task->dataset);
  tw_lowering_unref (task->lowering);
}

void
tw_task_unref (TwTask *task)
{
  g_atomic_rc_box_release_full (task, (GDestroyNotify) task_clear);
}

typedef struct
{
  const TwTask *task;
  const TwSamples *samples;
  TwSampleIndices selection;
  const TwBatch *batch;
} BatchFillJob;

static void
fill_batch_range (const void *data, TwWorkRange range)
{
  const BatchFillJob *const job = data;
  const TwTensor *const images = job->samples->images;
  const int64_t *const indices = job->selection.indices;
  const int64_t size = tw_shape_size (&job->task->dataset->shape);

  if (images->dtype == TW_UINT8)
    tw_preprocessing_fill_batch (&job->task->preprocessing, images, indices + range.first, range.end - range.first,
                                 (float *) job->batch->images->data + range.first * size);
  for (int64_t i = range.first; i < range.end; i++)
    {
      if (images->dtype != TW_UINT8)
        tw_tensor_copy_elements (job->batch->images, i * size, images, indices[i] * size, size);
      ((int32_t *) job->batch->labels->data)[i] = tw_samples_get_label (job->samples, indices[i]);
    }
}

/* Each thread fills the range that it later convolves, so that the data is in its cache. */
bool
tw_batch_init (TwBatch *batch, const TwTask *task, const TwSamples *samples, TwSampleIndices selection,
               int thread_count, GError **error)
{
  const TwShape shape =
      tw_preprocessing_get_batch_shape (&task->lowering->signature.input_shape, &task->dataset->shape, selection.count);

  batch->images = tw_tensor_new (TW_FLOAT32, shape, error);
  batch->labels = batch->images != NULL ? tw_tensor_new (TW_INT32, TW_SHAPE (selection.count), error) : NULL;
  if (batch->labels == NULL)
    return false;
  tw_cpu_parallel_for (tw_cpu_count_ranges (thread_count, selection.count, tw_shape_size (&task->dataset->shape)),
                       selection.count, fill_batch_range, &(BatchFillJob) { task, samples, selection, batch });
  return true;
}

/* A user-defined placeholder may take class indices of another dtype, or one-hot rows. */
static TwTensor *
convert_labels (const TwTask *task, const TwTensor *labels, GError **error)
{
  const TwValueInfo *const info = tw_output_get_info (task->labels);
  const bool is_one_hot = info->shape.rank == 2 || tw_dtype_in (info->dtype, TW_FLOATS);

  if (info->dtype == TW_INT32 && !is_one_hot)
    return tw_tensor_ref (labels);

  if (is_one_hot && tw_signature_is_binary (&task->lowering->signature))
    {
      g_autoptr (TwTensor) column =
          tw_tensor_new_view (labels, 0, info->shape.rank == 1 ? labels->shape : TW_SHAPE (labels->size, 1));

      return tw_tensor_cast (column, info->dtype, error);
    }

  TwTensor *converted =
      tw_tensor_new_zeros (info->dtype, is_one_hot ? TW_SHAPE (labels->size, task->class_count) : labels->shape, error);
  for (int64_t i = 0; converted != NULL && i < labels->size; i++)
    {
      const int64_t label = tw_tensor_get_integer (labels, i);

      tw_tensor_set_real (converted, is_one_hot ? i * task->class_count + label : i, is_one_hot ? 1 : (double) label);
    }
  return converted;
}

TwRunSpec *
tw_task_create_run_spec (const TwTask *task, const TwBatch *batch, GError **error)
{
  g_autoptr (TwRunSpec) run_spec = tw_run_spec_new_for_document (task->lowering, NULL, error);

  if (run_spec == NULL)
    return NULL;
  g_array_set_size (run_spec->fetches, 0);
  /* A feed that overrides an intermediate tensor would block the gradients, so it is removed. */
  for (guint i = run_spec->feeds->len; i-- > 0;)
    if (!tw_node_has_trait (g_array_index (run_spec->feeds, TwFeed, i).output.node, TW_TRAIT_PLACEHOLDER))
      g_array_remove_index (run_spec->feeds, i);
  if (task->kind != TW_TASK_FIXED_FEEDS
      && !tw_run_spec_add_input_feed (run_spec, &task->lowering->signature, batch->images, error))
    return NULL;
  if (task->kind == TW_TASK_CLASSIFY)
    {
      g_autoptr (TwTensor) labels = convert_labels (task, batch->labels, error);

      if (labels == NULL)
        return NULL;
      tw_run_spec_add_feed (run_spec, task->labels, labels);
    }
  return g_steal_pointer (&run_spec);
}

void
tw_batch_clear (TwBatch *batch)
{
  g_clear_pointer (&batch->images, tw_tensor_unref);
  g_clear_pointer (&batch->labels, tw_tensor_unref);
}
