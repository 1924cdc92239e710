/* Finds the step that first produced a NaN, an infinity or a value above the threshold. */
#include "engine/debugger/numeric-checks.h"

#include <float.h>
#include <math.h>

/* The real and imaginary parts of a complex number are checked separately. */
static TwBreakEvent
find_offending_elements (const TwTensor *tensor, TwBreakReason reason, double limit)
{
  const bool is_single_precision = tensor->dtype == TW_FLOAT32 || tensor->dtype == TW_COMPLEX64;
  const int component_count = tw_dtype_in (tensor->dtype, TW_COMPLEXES) ? 2 : tw_dtype_in (tensor->dtype, TW_FLOATS);
  TwBreakEvent event = {};
  int64_t last_index = -1;

  for (int64_t i = 0; i < tensor->size * component_count; i++)
    {
      const double value = is_single_precision ? ((const float *) tensor->data)[i] : ((const double *) tensor->data)[i];

      if ((reason == TW_BREAK_NAN ? !isnan (value) : !(fabs (value) > limit)) || i / component_count == last_index)
        continue;
      last_index = i / component_count;
      if (event.count++ == 0)
        event = (TwBreakEvent) { reason, .index = last_index, .count = 1 };
    }
  return event;
}

static TwBreakEvent
check_break_condition (const TwDebugConfig *debug_config, const TwTensor *tensor, TwBreakReason reason)
{
  const bool is_enabled =
      reason == TW_BREAK_THRESHOLD ? debug_config->threshold > 0 : debug_config->breaks_on_non_finite;

  if (tensor == NULL || !is_enabled)
    return (TwBreakEvent) {};
  return find_offending_elements (tensor, reason, reason == TW_BREAK_THRESHOLD ? debug_config->threshold : DBL_MAX);
}

static bool
has_offending_input (const TwDebugConfig *debug_config, const TwOpContext *context, TwBreakReason reason)
{
  for (int i = 0; i < context->n_in; i++)
    if (check_break_condition (debug_config, context->in[i].value, reason).count > 0)
      return true;
  return false;
}

TwBreakEvent
tw_numeric_check_record (const TwDebugConfig *debug_config, const TwRecord *record)
{
  const TwOpContext *const context = &record->context;

  for (TwBreakReason reason = TW_BREAK_NAN; reason <= TW_BREAK_THRESHOLD; reason++)
    for (int i = 0; i < context->n_out; i++)
      {
        TwBreakEvent event = check_break_condition (debug_config, context->out[i].value, reason);

        /* An infinite constant is intentional: it expresses a mask or an open bound. */
        const bool is_intentional =
            reason == TW_BREAK_INFINITY && tw_node_is (context->node, "Const") && !record->is_overridden;
        if (event.count == 0 || is_intentional || has_offending_input (debug_config, context, reason))
          continue;
        event.output = tw_node_output (context->node, i);
        return event;
      }
  return (TwBreakEvent) {};
}

TwBreakEvent
tw_numeric_check_feed (const TwDebugConfig *debug_config, TwOutput output, const TwTensor *value)
{
  TwBreakEvent event = {};

  for (TwBreakReason reason = TW_BREAK_NAN; reason <= TW_BREAK_THRESHOLD && event.count == 0; reason++)
    event = check_break_condition (debug_config, value, reason);
  event.output = output;
  return event;
}
