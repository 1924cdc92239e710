/* Gradient accumulation. */
#include "engine/training/accumulator.h"

#include "engine/graph/backprop.h"
#include "engine/graph/variables.h"

struct TwAccumulator
{
  TwOutput fraction, weighted_loss;

  /* Of TwOutput: for the loss and then each gradient, the placeholder of the previous sum, and the new sum. */
  GArray *previous_sums, *sums;
};

static TwOutput
build_sum (TwAccumulator *accumulator, TwBuilder *builder, TwOutput term)
{
  if (builder->error != NULL)
    return TW_NO_OUTPUT;

  const TwOutput zeros = tw_build (builder, "ZerosLike", TW_INPUTS (term));
  const TwOutput previous =
      tw_build_named (builder, "accumulate/previous", "PlaceholderWithDefault", TW_INPUTS (zeros),
                      json_pack ("{so}", "shape", tw_json_from_shape (&tw_output_get_info (term)->shape)));
  const TwOutput sum = tw_build_named (builder, "accumulate/sum", "Add", TW_INPUTS (previous, term), NULL);

  g_array_append_val (accumulator->previous_sums, previous);
  g_array_append_val (accumulator->sums, sum);
  return sum;
}

TwAccumulator *
tw_accumulator_new (TwBuilder *builder, TwOutput loss)
{
  TwAccumulator *accumulator = g_new0 (TwAccumulator, 1);

  accumulator->previous_sums = g_array_new (FALSE, FALSE, sizeof (TwOutput));
  accumulator->sums = g_array_new (FALSE, FALSE, sizeof (TwOutput));
  accumulator->fraction =
      tw_build_named (builder, "accumulate/fraction", "Placeholder", TW_NO_INPUTS,
                      json_pack ("{ss s[]}", "dtype", tw_dtype_name (tw_output_get_info (loss)->dtype), "shape"));
  accumulator->weighted_loss =
      tw_build_named (builder, "accumulate/loss", "Mul", TW_INPUTS (loss, accumulator->fraction), NULL);
  build_sum (accumulator, builder, accumulator->weighted_loss);
  return accumulator;
}

void
tw_accumulator_free (TwAccumulator *accumulator)
{
  g_array_unref (accumulator->previous_sums);
  g_array_unref (accumulator->sums);
  g_free (accumulator);
}

TwOutput
tw_accumulator_get_loss (const TwAccumulator *accumulator)
{
  return accumulator->sums->len > 0 ? g_array_index (accumulator->sums, TwOutput, 0) : TW_NO_OUTPUT;
}

TwOutput
tw_accumulator_build_optimizer (TwAccumulator *accumulator, TwBuilder *builder, const TwOptimizerSettings *settings,
                                GArray **updates)
{
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (builder->graph, true);
  const int count = (int) variables->len;
  g_autofree TwOutput *weights = g_new (TwOutput, count);
  g_autofree TwOutput *gradients = g_new0 (TwOutput, count);

  for (int i = 0; i < count; i++)
    weights[i] = tw_node_output (variables->pdata[i], 0);
  tw_build_gradients (builder, accumulator->weighted_loss, (TwInputs) { count, weights }, gradients);

  *updates = g_array_new (FALSE, FALSE, sizeof (TwVariableUpdate));
  builder->phase = TW_PHASE_UPDATE;
  for (int i = 0; i < count; i++)
    {
      TwVariableUpdate update = { weights[i].node };

      builder->origin = update.variable;
      if (gradients[i].node != NULL)
        update.gradient = build_sum (accumulator, builder, gradients[i]);
      g_array_append_val (*updates, update);
    }
  builder->phase = TW_PHASE_FORWARD;
  builder->origin = NULL;
  return tw_build_updates (builder, settings, (TwVariableUpdate *) (*updates)->data, count);
}

bool
tw_accumulator_add_feeds (const TwAccumulator *accumulator, TwRunSpec *run_spec, double fraction, const GPtrArray *sums,
                          GError **error)
{
  g_autoptr (TwTensor) scalar =
      tw_tensor_new_scalar (tw_output_get_info (accumulator->fraction)->dtype, fraction, error);

  if (scalar == NULL)
    return false;
  tw_run_spec_add_feed (run_spec, accumulator->fraction, scalar);
  for (guint i = 0; i < sums->len; i++)
    tw_run_spec_add_feed (run_spec, g_array_index (accumulator->previous_sums, TwOutput, i), sums->pdata[i]);
  return true;
}

GPtrArray *
tw_accumulator_run (const TwAccumulator *accumulator, TwSession *session, const TwRunSpec *run_spec, TwOutput output,
                    TwTensor **value, GError **error)
{
  const guint sum_count = accumulator->sums->len;
  g_autoptr (GArray) fetches = g_array_copy (accumulator->sums);
  g_autofree TwTensor **results = g_new0 (TwTensor *, sum_count + 1);
  TwRequest request = tw_run_spec_get_request (run_spec);

  g_array_append_val (fetches, output);
  request.fetches = (TwInputs) { (int) fetches->len, (TwOutput *) fetches->data };
  if (!tw_session_run_request (session, &request, results, error))
    return NULL;

  GPtrArray *sums = g_ptr_array_new_full (sum_count, (GDestroyNotify) tw_tensor_unref);
  for (guint i = 0; i < sum_count; i++)
    g_ptr_array_add (sums, results[i]);
  *value = results[sum_count];
  return sums;
}
