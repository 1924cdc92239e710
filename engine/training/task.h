/* A task binds a network to a dataset: the placeholders for images and labels, and the output and loss tensors.
 * Training and evaluation both start from one. It is immutable, so any thread may read it. */
#pragma once

#include "engine/datasets/augmentation.h"
#include "engine/datasets/dataset-transforms.h"
#include "engine/graph/loss.h"
#include "engine/graph/optimizer.h"
#include "engine/lowering/lower.h"
#include "engine/lowering/run-spec.h"
#include "engine/training/batch-sampler.h"

typedef enum
{
  TW_TASK_CLASSIFY,
  TW_TASK_RECONSTRUCTION, /* an autoencoder: the target is the input */
  TW_TASK_FIXED_FEEDS,    /* the graph has its own loss, and every step feeds the document's fixed values: there is no
                             dataset */
} TwTaskKind;

typedef struct
{
  TwTaskKind kind;
  TwLowering *lowering;
  TwDataset *original_dataset; /* the samples before resizing, labeled with the network's output indices */
  TwDataset *dataset;          /* the same samples, resized to the input */
  TwPreprocessing preprocessing;
  TwPreprocessingFlags adjustments; /* the adjustments that resizing applied */
  TwOutput input, output;
  TwOutput labels, loss; /* only a classification task has labels */
  int64_t class_count;   /* the network's, which is at least the dataset's */

  atomic_int batch_dependence; /* private: the cache of tw_batch_limit_detect() */
} TwTask;

/* Validates the network, resizes dataset to its input and, unless it has a loss or an optimizer layer, adds "labels"
 * and the nodes under "loss" to the lowering's graph. */
[[nodiscard]] TwTask *tw_task_new (const TwLowering *lowering, const TwDataset *dataset, TwLossKind loss,
                                   GError **error);
/* Only the signature checks of tw_task_new(), which are fast and have no side effects. */
[[nodiscard]] bool tw_task_check (const TwLowering *lowering, const TwDataset *dataset, GError **error);
TwTask *tw_task_ref (const TwTask *task);
void tw_task_unref (TwTask *task);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwTask, tw_task_unref)

/* The first optimizer layer, or NULL. */
const TwLoweredItem *tw_task_find_optimizer (const TwLowering *lowering);
TwOptimizerKind tw_optimizer_layer_get_kind (const TwItem *layer);
/* Whether the task would be of the kind TW_TASK_FIXED_FEEDS. */
bool tw_task_has_fixed_feeds (const TwLowering *lowering);

/* The values to feed to a task's input and labels. */
typedef struct
{
  TwTensor *images, *labels;
} TwBatch;

/* samples is a split of the task's dataset. batch must be cleared even after a failure. */
[[nodiscard]] bool tw_batch_init (TwBatch *batch, const TwTask *task, const TwSamples *samples,
                                  TwSampleIndices selection, int thread_count, GError **error);
void tw_batch_clear (TwBatch *batch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TwBatch, tw_batch_clear)

/* Returns a run spec without fetches that feeds batch and the document's values for other placeholders. A task
 * without a dataset ignores batch. */
[[nodiscard]] TwRunSpec *tw_task_create_run_spec (const TwTask *task, const TwBatch *batch, GError **error);
