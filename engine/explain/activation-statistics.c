/* Per-channel activation statistics of a tensor. */
#include "engine/explain/activation-statistics.h"

#include "engine/explain/receptive-field.h"
#include "engine/lowering/cost.h"
#include "engine/lowering/network.h"

#include <math.h>
#include <string.h>

constexpr int MAX_SAMPLES = 1000;
constexpr int MIN_SAMPLES = 16;
constexpr double MULTIPLY_ADD_BUDGET = 2e11;

static TwActivationStatistics *
statistics_new (const TwTensor *value)
{
  TwActivationStatistics *statistics = g_new0 (TwActivationStatistics, 1);

  statistics->n_channels = value->shape.rank > 0 ? tw_shape_dim (&value->shape, -1) : 1;
  statistics->channels = g_new0 (TwChannelStatistics, statistics->n_channels);
  return statistics;
}

static void
insert_top_activation (TwChannelStatistics *channel, TwTopActivation patch)
{
  int rank = channel->n_patches;

  while (rank > 0 && channel->patches[rank - 1].value < patch.value)
    rank--;
  if (rank == TW_MAX_PATCHES)
    return;
  if (channel->n_patches == TW_MAX_PATCHES)
    tw_tensor_unref (channel->patches[--channel->n_patches].image);
  memmove (&channel->patches[rank + 1], &channel->patches[rank],
           (channel->n_patches++ - rank) * sizeof (TwTopActivation));
  patch.image = patch.image != NULL ? tw_tensor_ref (patch.image) : NULL;
  channel->patches[rank] = patch;
}

static void
add_sample (TwActivationStatistics *statistics, const TwTensor *value, TwTensor *image)
{
  for (int64_t c = 0; c < statistics->n_channels && value->size > 0; c++)
    {
      TwChannelStatistics *const channel = &statistics->channels[c];
      TwTopActivation best = { statistics->n_samples, .image = image };
      double sum = 0;

      for (int64_t i = c; i < value->size; i += statistics->n_channels)
        {
          const double element = tw_tensor_get_real (value, i);

          sum += element > 0 && isfinite (element) ? element : 0;
          if (element > best.value)
            best = (TwTopActivation) { best.sample, i, element, image };
        }

      const double mean = sum * (double) statistics->n_channels / (double) value->size;
      channel->mean_activation += (mean - channel->mean_activation) / (double) (statistics->n_samples + 1);
      if (best.value > 0)
        insert_top_activation (channel, best);
    }
  statistics->n_samples++;
}

TwActivationStatistics *
tw_activation_statistics_new_for_value (const TwTensor *value)
{
  TwActivationStatistics *statistics = statistics_new (value);

  add_sample (statistics, value, NULL);
  return statistics;
}

/* A flat input whose size is a square is viewed as a square image. */
static TwTensor *
view_as_image (const TwTensor *fed)
{
  const int64_t side = (int64_t) sqrt ((double) fed->size);

  if (fed->shape.rank == 4)
    return tw_tensor_ref (fed);
  return tw_tensor_new_view (fed, 0,
                             side * side == fed->size ? TW_SHAPE (1, side, side, 1) : TW_SHAPE (1, 1, fed->size, 1));
}

/* A receptive field depends only on shapes, so the snapshot of any one sample serves for all. */
static void
locate_patch (TwTopActivation *patch, const TwSnapshot *snapshot, TwOutput input, TwOutput output)
{
  g_autoptr (TwReceptiveField) field = tw_receptive_field_new (snapshot, (TwElementRef) { output, patch->index });
  const TwIndexBox *const region = field != NULL ? tw_receptive_field_get (field, input) : NULL;

  g_assert (patch->image != NULL);
  patch->rows = patch->image->shape.dims[1];
  patch->columns = patch->image->shape.dims[2];
  if (region == NULL || !tw_shape_equal (&region->shape, &patch->image->shape))
    return;
  patch->top = region->first[1];
  patch->left = region->first[2];
  patch->rows = region->last[1] - patch->top + 1;
  patch->columns = region->last[2] - patch->left + 1;
}

static bool
locate_patches (TwActivationStatistics *statistics, const TwLowering *lowering, TwSession *session,
                const TwRunSpec *run_spec, GError **error)
{
  g_autoptr (TwSnapshot) snapshot = tw_snapshot_new_finished (lowering, session, run_spec, error);

  for (int64_t c = 0; snapshot != NULL && c < statistics->n_channels; c++)
    for (int i = 0; i < statistics->channels[c].n_patches; i++)
      locate_patch (&statistics->channels[c].patches[i], snapshot, lowering->signature.input,
                    g_array_index (run_spec->fetches, TwOutput, 0));
  return snapshot != NULL;
}

TwActivationStatistics *
tw_activation_statistics_compute (const TwLowering *lowering, TwSession *session, TwOutput output,
                                  const TwSamples *samples, const TwPreprocessing *preprocessing,
                                  GCancellable *cancellable, GError **error)
{
  const double budget_sample_count = MULTIPLY_ADD_BUDGET / MAX (tw_lowering_count_cost (lowering, "").multiply_adds, 1);
  const int64_t sample_count = MIN (samples->count, (int64_t) CLAMP (budget_sample_count, MIN_SAMPLES, MAX_SAMPLES));
  g_autoptr (TwRunSpec) run_spec = tw_run_spec_new ();
  g_autoptr (TwActivationStatistics) statistics = NULL;

  g_assert (lowering->signature.input.node != NULL && tw_dtype_in (tw_output_get_info (output)->dtype, TW_REALS));
  tw_run_spec_add_fetch (run_spec, output);
  for (int64_t i = 0; i < sample_count; i++)
    {
      g_autoptr (TwTensor) sample = tw_samples_get_image (samples, i);
      g_autoptr (TwTensor) fed =
          tw_preprocessing_apply (preprocessing, sample, &lowering->signature.input_shape, NULL, error);
      g_autoptr (TwTensor) value = NULL;

      if (fed == NULL || g_cancellable_set_error_if_cancelled (cancellable, error)
          || !tw_run_spec_add_input_feed (run_spec, &lowering->signature, fed, error))
        return NULL;

      const TwRequest request = tw_run_spec_get_request (run_spec);
      if (!tw_session_run_request (session, &request, &value, error))
        return NULL;

      g_autoptr (TwTensor) image = view_as_image (fed);
      statistics = statistics != NULL ? statistics : statistics_new (value);
      add_sample (statistics, value, image);
    }
  return statistics != NULL && locate_patches (statistics, lowering, session, run_spec, error)
             ? g_steal_pointer (&statistics)
             : NULL;
}

void
tw_activation_statistics_free (TwActivationStatistics *statistics)
{
  for (int64_t c = 0; c < statistics->n_channels; c++)
    for (int i = 0; i < statistics->channels[c].n_patches; i++)
      tw_tensor_unref (statistics->channels[c].patches[i].image);
  g_free (statistics->channels);
  g_free (statistics);
}
