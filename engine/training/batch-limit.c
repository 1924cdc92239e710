/* Which batch sizes a network computes correctly. */
#include "engine/training/batch-limit.h"

#include "engine/core/tensor-elements.h"
#include "engine/graph/variables.h"
#include "engine/lowering/folded-inputs.h"

#include "kernels/random.h"

#include <math.h>
#include <string.h>

/* Not 2, which is the size of many other axes and could broadcast with one by accident. */
constexpr int64_t PROBE_BATCH_SIZE = 3;
/* Kernels round differently for different batch sizes. Relative to the largest output. */
constexpr double ROUNDING_TOLERANCE = 1e-3;

/* The values of TwTask.batch_dependence. */
enum
{
  DEPENDENCE_UNKNOWN,
  DEPENDENCE_ABSENT,
  DEPENDENCE_PRESENT,
};

int64_t
tw_batch_limit_count_samples (TwBatchLimit limit, int64_t remaining_count)
{
  if (limit.is_single_sample)
    return 1;
  if (limit.fixed_size == 0)
    return remaining_count;

  int64_t count = MIN (remaining_count, limit.fixed_size);
  while (limit.fixed_size % count != 0)
    count--;
  return count;
}

static TwTensor *
repeat_rows (const TwTensor *tensor, int64_t first, int64_t count, int64_t row_count, GError **error)
{
  const int64_t row_size = tensor->size / tensor->shape.dims[0];
  TwShape shape = tensor->shape;

  shape.dims[0] = row_count;
  if (row_count == count)
    return tw_tensor_new_view (tensor, first * row_size, shape);

  TwTensor *rows = tw_tensor_new (tensor->dtype, shape, error);
  for (int64_t row = 0; rows != NULL && row < row_count; row += count)
    tw_tensor_copy_elements (rows, row * row_size, tensor, first * row_size, count * row_size);
  return rows;
}

bool
tw_batch_slice (const TwBatch *batch, int64_t first, int64_t count, TwBatchLimit limit, TwBatch *slice, GError **error)
{
  const int64_t row_count = MAX (limit.fixed_size, count);

  slice->images = repeat_rows (batch->images, first, count, row_count, error);
  slice->labels = slice->images != NULL ? repeat_rows (batch->labels, first, count, row_count, error) : NULL;
  return slice->labels != NULL;
}

/* The input's batch axis may be symbolic although a constant further on fixes the output's. */
static int64_t
get_fixed_size (const TwTask *task)
{
  const TwShape *const input = &tw_output_get_info (task->input)->shape;
  const TwShape *const output = &tw_output_get_info (task->output)->shape;
  const int64_t score_count = task->lowering->signature.score_count;

  if (input->rank > 0 && input->dims[0] > 0)
    return input->dims[0];
  return score_count > 0 && tw_shape_is_known (output) ? tw_shape_size (output) / score_count : 0;
}

/* A TensorFlow graph whose batch normalization is always in training mode needs its batches: that of a single sample
 * would be normalized to a constant. */
static bool
uses_batch_statistics (const TwTask *task)
{
  g_autoptr (GPtrArray) nodes = tw_graph_list_ancestors (TW_INPUTS (task->output), TW_INPUTS (task->input), false);

  for (guint i = 0; i < nodes->len; i++)
    {
      const TwNode *const node = nodes->pdata[i];

      if (tw_op_has_trait (tw_op_get_forward_op (node->op), TW_TRAIT_BATCH_NORM)
              ? tw_attr_bool (node->attrs, "is_training")
              : strstr (node->name, "moments/") != NULL)
        return true;
    }
  return false;
}

static bool
is_all_zero (const TwTensor *tensor)
{
  for (int64_t i = 0; i < tensor->size; i++)
    if (tw_tensor_get_real (tensor, i) != 0)
      return false;
  return true;
}

/* Weights that start at zero, such as a new head or a residual branch's scale, would hide the upstream nodes until
 * training has changed them. */
static void
perturb_zero_weights (TwSession *session)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (tw_session_get_graph (session), true);

  for (guint i = 0; i < variables->len; i++)
    {
      const TwNode *const variable = variables->pdata[i];
      g_autoptr (TwTensor) value = tw_session_get_variable (session, variable);
      TwRandom random = tw_random_init (0, variable->name, 0);

      if (value == NULL || !is_all_zero (value) || !tw_tensor_make_writable (&value, NULL))
        continue;
      for (int64_t k = 0; k < value->size; k++)
        tw_tensor_set_real (value, k, 0.01 * tw_random_next_double (&random));
      tw_session_set_variable (session, variable, value);
    }
}

/* Runs a batch of size samples, which are all the one at other_index except for the last, and returns the last one's
 * output. NULL if the run fails, or does not give an equal part of its output to each sample. */
static TwTensor *
compute_last_output (const TwTask *task, TwSession *session, const TwSamples *samples, int64_t size,
                     int64_t other_index, int64_t last_index)
{
  g_autofree int64_t *indices = g_new (int64_t, size);
  g_auto (TwBatch) batch = {};

  for (int64_t i = 0; i < size; i++)
    indices[i] = i < size - 1 ? other_index : last_index;
  if (!tw_batch_init (&batch, task, samples, (TwSampleIndices) { size, indices }, 1, NULL))
    return NULL;

  g_autoptr (TwRunSpec) run_spec = tw_task_create_run_spec (task, &batch, NULL);
  g_autoptr (TwTensor) output = NULL;
  if (run_spec == NULL)
    return NULL;
  tw_run_spec_add_fetch (run_spec, task->output);

  const TwRequest request = tw_run_spec_get_request (run_spec);
  if (!tw_session_run_request (session, &request, &output, NULL)
      || (size > 1 && (output->shape.rank == 0 || output->shape.dims[0] != size)))
    return NULL;

  const int64_t row_size = output->size / size;
  return tw_tensor_new_view (output, (size - 1) * row_size, TW_SHAPE (row_size));
}

static bool
are_close (const TwTensor *actual, const TwTensor *expected)
{
  double max_magnitude = 0;
  double max_difference = 0;

  if (actual->size != expected->size)
    return false;
  for (int64_t i = 0; i < expected->size; i++)
    {
      max_magnitude = fmax (max_magnitude, fabs (tw_tensor_get_real (expected, i)));
      max_difference = fmax (max_difference, fabs (tw_tensor_get_real (actual, i) - tw_tensor_get_real (expected, i)));
    }
  return max_difference <= ROUNDING_TOLERANCE * max_magnitude;
}

/* Batches of one size round alike, so changing the other samples must not change a single bit, however weak the signal
 * that reaches the output. A run alone then reveals a dependence on the batch's size. */
static bool
depends_on_batch (const TwTask *task, TwSession *original, int64_t fixed_size)
{
  const TwDataset *const dataset = task->dataset;
  const TwSamples *const samples = dataset->train.count > dataset->test.count ? &dataset->train : &dataset->test;
  const int64_t last = samples->count - 1;
  const int64_t size = fixed_size > 0 ? fixed_size : PROBE_BATCH_SIZE;
  g_autoptr (TwSession) session =
      tw_session_new_with_config (task->lowering->graph, tw_session_get_config (original), NULL);

  tw_session_share_variables (session, original);
  perturb_zero_weights (session);

  g_autoptr (TwTensor) single_output = compute_last_output (task, session, samples, MAX (fixed_size, 1), last, last);
  if (single_output == NULL) /* The fault is not the batch's, and the real run will report it. */
    return false;

  g_autoptr (TwTensor) first = compute_last_output (task, session, samples, size, 0, last);
  g_autoptr (TwTensor) second =
      first != NULL ? compute_last_output (task, session, samples, size, last / 2, last) : NULL;
  return second == NULL || !tw_tensor_equal (first, second) || !are_close (first, single_output);
}

TwBatchLimit
tw_batch_limit_detect (const TwTask *task, TwSession *session)
{
  if (task->kind == TW_TASK_FIXED_FEEDS)
    return (TwBatchLimit) {};

  const int64_t fixed_size = get_fixed_size (task);
  atomic_int *const dependence = &((TwTask *) task)->batch_dependence;
  if (*dependence == DEPENDENCE_UNKNOWN)
    {
      /* In a graph that the user has built, an op across the batch is deliberate. */
      const bool needs_test =
          fixed_size != 1 && tw_document_is_import (task->lowering->document) && !uses_batch_statistics (task);

      *dependence = needs_test && depends_on_batch (task, session, fixed_size) ? DEPENDENCE_PRESENT : DEPENDENCE_ABSENT;
    }
  return (TwBatchLimit) { fixed_size, fixed_size == 1 || *dependence == DEPENDENCE_PRESENT };
}
