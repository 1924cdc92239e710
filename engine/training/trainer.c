/* Builds a trainer's nodes and session. trainer-step.c runs its steps. */
#include "engine/training/trainer.h"

#include "engine/core/tensor-elements.h"
#include "engine/datasets/split.h"
#include "engine/graph/backprop.h"
#include "engine/graph/variables.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/variable-io.h"
#include "engine/training/data-parallel.h"
#include "engine/training/process-group.h"

/* Far from overflow, however long training continues from there. */
#define MAX_STORED_STEP (INT64_C (1) << 60)

/* Increments global_step after all updates of the step, including those that layers registered. */
static void
build_train_op (TwTrainer *trainer, TwBuilder *builder, TwOutput optimizer)
{
  g_autoptr (GPtrArray) dependencies = g_ptr_array_copy (trainer->task->lowering->updates, NULL, NULL);

  builder->phase = TW_PHASE_UPDATE;
  builder->controls = NULL;
  trainer->global_step = tw_build_variable (
      builder, &(TwVariableSpec) { "global_step", TW_INT64, TW_SHAPE_SCALAR, .initializer = tw_initialize_filled });

  const TwOutput one = tw_build_scalar (builder, "global_step/one", TW_INT64, 1);
  g_ptr_array_add (dependencies, (gpointer) optimizer.node);
  builder->controls = dependencies;
  trainer->train_op =
      tw_build_named (builder, "global_step/AssignAdd", "AssignAdd", TW_INPUTS (trainer->global_step, one), NULL);
  trainer->train_op.index = TW_EFFECT;
  builder->controls = NULL;
}

static TwOutput
build_optimizer (TwTrainer *trainer, TwBuilder *builder)
{
  trainer->learning_rate_input = tw_build_named (builder, "learning_rate", "Placeholder", TW_NO_INPUTS,
                                                 json_pack ("{ss s[]}", "dtype", "float32", "shape"));
  trainer->gradients = builder->gradients = tw_gradient_table_new ();

  const TwOptimizerSettings settings =
      tw_optimizer_get_default_settings (trainer->optimizer, trainer->learning_rate_input);
  const TwOutput step =
      trainer->accumulator != NULL
          ? tw_accumulator_build_optimizer (trainer->accumulator, builder, &settings, &trainer->updates)
          : tw_build_optimizer (builder, trainer->task->loss, NULL, &settings, &trainer->updates);
  for (guint i = trainer->updates->len; i-- > 0;)
    if (g_array_index (trainer->updates, TwVariableUpdate, i).update == NULL)
      g_array_remove_index (trainer->updates, i);
  return step;
}

/* The layer's learning rate is a constant, which can be fed like any other tensor. */
static TwOutput
adopt_optimizer (TwTrainer *trainer, const TwLoweredItem *layer)
{
  const TwLowering *const lowering = trainer->task->lowering;

  trainer->optimizer = tw_optimizer_layer_get_kind (layer->item);
  trainer->gradients = g_hash_table_ref (lowering->gradients);
  trainer->updates = g_array_new (FALSE, FALSE, sizeof (TwVariableUpdate));
  for (int id = layer->first_node; id < layer->first_node + layer->n_nodes; id++)
    {
      const TwNode *const node = tw_graph_get_node (lowering->graph, id);

      if (trainer->learning_rate_input.node == NULL && tw_node_is (node, "Const"))
        trainer->learning_rate_input = tw_node_output (node, 0);
      if (tw_node_is_update (node))
        g_array_append_vals (
            trainer->updates,
            &(TwVariableUpdate) {
                node->origin, tw_gradient_table_find (lowering->gradients, tw_node_output (node->origin, 0)), node },
            1);
    }
  g_assert (trainer->learning_rate_input.node != NULL);
  trainer->learning_rate = tw_tensor_get_real (tw_output_get_info (trainer->learning_rate_input)->value, 0);
  return layer->result;
}

static void
collect_updated_variables (TwTrainer *trainer)
{
  g_autoptr (GPtrArray) nodes = tw_graph_list_ancestors (TW_INPUTS (trainer->train_op), TW_NO_INPUTS, true);

  for (guint i = 0; i < nodes->len; i++)
    {
      const TwNode *const node = nodes->pdata[i];

      for (int input = 0; (node->op->flags & TW_OP_CHANGES_STATE) && input < node->n_inputs; input++)
        if (tw_op_get_input_port (node->op, input, node->n_inputs)->flags & TW_PORT_HANDLE)
          g_ptr_array_add (trainer->updated_variables, (gpointer) tw_output_get_info (node->inputs[input])->resource);
    }
}

static bool
needs_accumulation (const TwTrainer *trainer)
{
  const TwBatchLimit limit = trainer->batch_limit;

  return limit.fixed_size > 1 || (limit.is_single_sample && trainer->sampler.batch_size > 1);
}

/* The test of an imported network needs its weights before the nodes of the step, and so the trainer's session, exist.
 */
static bool
detect_batch_limit (TwTrainer *trainer, GHashTable *stored, const TwSessionConfig *config, GError **error)
{
  const TwLowering *const lowering = trainer->task->lowering;
  g_autoptr (TwSession) session = NULL;

  if (tw_document_is_import (lowering->document))
    {
      g_autoptr (GPtrArray) variables = tw_graph_list_variables (lowering->graph, false);

      session = tw_weights_open_session (lowering, stored, config, error);
      if (session == NULL || !tw_weights_initialize (session, variables, error))
        return false;
    }
  trainer->batch_limit = tw_batch_limit_detect (trainer->task, session);
  if (!trainer->batch_limit.is_single_sample || !needs_accumulation (trainer))
    return true;
  if (tw_process_group_get ()->world_size > 1)
    return tw_fail (
        error, TW_ERROR_INVALID_ARGUMENT,
        _ ("This network computes one sample at a time, so a batch cannot be split over ranks. Train in one "
           "process, or export it with a dynamic batch size."));
  return tw_task_find_optimizer (lowering) == NULL
         || tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                     _ ("This network computes one sample at a time, and its optimizer layer cannot accumulate "
                        "gradients. Remove that layer, or set the batch size to 1."));
}

/* A run defers state changes until no other step remains, so the loss is checked before any weight is updated. */
static bool
build_step (TwTrainer *trainer, GError **error)
{
  const TwTask *const task = trainer->task;
  const TwLoweredItem *const layer = tw_task_find_optimizer (task->lowering);
  g_auto (TwBuilder) builder = { .graph = task->lowering->graph, .origin = task->loss.node };

  if (layer == NULL && needs_accumulation (trainer))
    trainer->accumulator = tw_accumulator_new (&builder, task->loss);

  const TwOutput loss = trainer->accumulator != NULL ? tw_accumulator_get_loss (trainer->accumulator) : task->loss;
  builder.phase = layer != NULL ? TW_PHASE_UPDATE : TW_PHASE_FORWARD; /* it runs after a layer's gradients */
  trainer->checked_loss = tw_build (&builder, "CheckNumerics", TW_INPUTS (loss));
  builder.phase = TW_PHASE_FORWARD;
  builder.origin = NULL;
  build_train_op (trainer, &builder,
                  layer != NULL ? adopt_optimizer (trainer, layer) : build_optimizer (trainer, &builder));
  if (!tw_builder_finish (&builder, error)
      || (tw_process_group_get ()->world_size > 1
          && (trainer->data_parallel = tw_data_parallel_new (task, trainer->checked_loss, trainer->train_op, error))
                 == NULL))
    return false;
  for (int id = 0; id < tw_graph_count_nodes (builder.graph); id++)
    if (tw_graph_get_node (builder.graph, id)->op->flags & TW_OP_RANDOM)
      g_ptr_array_add (trainer->random_nodes, (gpointer) tw_graph_get_node (builder.graph, id));
  collect_updated_variables (trainer);
  return true;
}

static int64_t
read_step (const TwTrainer *trainer, TwSession *session)
{
  g_autoptr (TwTensor) step = tw_session_get_variable (session, trainer->global_step.node);

  return tw_tensor_get_integer (step, 0);
}

static bool
open_session (TwTrainer *trainer, GHashTable *stored, const TwSessionConfig *config, GError **error)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (trainer->task->lowering->graph, false);
  TwSessionConfig seeded = config != NULL ? *config : (TwSessionConfig) {};

  seeded.seed = trainer->sampler.seed;

  g_autoptr (TwSession) session = tw_weights_open_session (trainer->task->lowering, stored, &seeded, error);
  if (session == NULL || !tw_weights_initialize (session, variables, error) || !tw_session_read_back (session, error))
    return false;
  if (read_step (trainer, session) < 0 || read_step (trainer, session) > MAX_STORED_STEP)
    return tw_fail (error, TW_ERROR_DATA_LOSS, _ ("The stored %s is not a valid step count."),
                    trainer->global_step.node->name);

  g_clear_pointer (&trainer->session, tw_session_unref);
  trainer->session = g_steal_pointer (&session);
  g_ptr_array_set_size (trainer->last_gradients, 0);
  return true;
}

bool
tw_trainer_restart (TwTrainer *trainer, GHashTable *stored, GError **error)
{
  return open_session (trainer, stored, tw_session_get_config (trainer->session), error);
}

bool
tw_trainer_restart_with_config (TwTrainer *trainer, GHashTable *stored, const TwSessionConfig *config, GError **error)
{
  return open_session (trainer, stored, config, error);
}

TwTrainer *
tw_trainer_new (const TwLowering *lowering, const TwDataset *dataset, const TwTrainingSettings *settings,
                GHashTable *stored, const TwSessionConfig *config, GError **error)
{
  const bool has_fixed_feeds = tw_task_has_fixed_feeds (lowering);
  g_autoptr (TwDataset) split = has_fixed_feeds ? NULL : tw_dataset_split (dataset, lowering->document, error);

  if (split == NULL && !has_fixed_feeds)
    return NULL;

  g_autoptr (TwTrainer) trainer = g_new (TwTrainer, 1);
  *trainer = (TwTrainer) {
    .task = tw_task_new (lowering, split, settings->loss, error),
    .sampler = { has_fixed_feeds ? 1 : split->train.count, settings->batch_size, settings->seed },
    .optimizer = settings->optimizer,
    .learning_rate = settings->learning_rate,
    .last_gradients = g_ptr_array_new_with_free_func ((GDestroyNotify) tw_tensor_unref),
    .random_nodes = g_ptr_array_new (),
    .updated_variables = g_ptr_array_new (),
  };
  if (trainer->task == NULL || !detect_batch_limit (trainer, stored, config, error) || !build_step (trainer, error)
      || !open_session (trainer, stored, config, error))
    return NULL;
  if (!has_fixed_feeds)
    trainer->prefetcher = tw_batch_prefetcher_new (trainer->task, &trainer->sampler, settings->augmentation);
  return g_steal_pointer (&trainer);
}

void
tw_trainer_free (TwTrainer *trainer)
{
  g_clear_pointer (&trainer->data_parallel, tw_data_parallel_free);
  g_clear_pointer (&trainer->accumulator, tw_accumulator_free);
  g_clear_pointer (&trainer->prefetcher, tw_batch_prefetcher_free);
  g_ptr_array_unref (trainer->random_nodes);
  g_ptr_array_unref (trainer->updated_variables);
  g_ptr_array_unref (trainer->last_gradients);
  g_clear_pointer (&trainer->gradients, g_hash_table_unref);
  g_clear_pointer (&trainer->updates, g_array_unref);
  tw_batch_sampler_clear (&trainer->sampler);
  g_clear_pointer (&trainer->session, tw_session_unref);
  g_clear_pointer (&trainer->task, tw_task_unref);
  g_free (trainer);
}

int64_t
tw_trainer_get_step (const TwTrainer *trainer)
{
  return read_step (trainer, trainer->session);
}

const TwTensor *
tw_trainer_get_last_gradient (const TwTrainer *trainer, guint update)
{
  return update < trainer->last_gradients->len ? tw_tensor_read_back (trainer->last_gradients->pdata[update], NULL)
                                               : NULL;
}
