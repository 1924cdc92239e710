/* Executes the steps of a fusion with one kernel. */
#include "engine/runtime/fusion.h"
#include "engine/runtime/step.h"

/* The maximum input count of any op in a fused block. */
constexpr int MAX_INPUTS = 3;

typedef struct
{
  TwFusedConvolution block;
  TwOpContext contexts[TW_N_FUSED_ROLES];
  TwValueInfo inputs[TW_N_FUSED_ROLES][MAX_INPUTS];
} FusedCall;

typedef enum
{
  FUSION_DONE,
  FUSION_UNSUPPORTED, /* on an untaken branch, or other kernels are better for this shape */
  FUSION_FAILED,
} FusionResult;

static FusionResult
fail_with_node (const TwOpContext *context, GError **error)
{
  tw_error_set_node (error, context->node->name);
  return FUSION_FAILED;
}

/* Each step's shape inference writes to the run's slots, which the next step reads. */
static FusionResult
compute_fused (TwRun *run, const TwFusion *fusion, FusedCall *fused_call, GError **error)
{
  const TwOpContext *last = NULL;

  for (int member = 0; member < TW_N_FUSED_ROLES; member++)
    {
      TwOpContext *const context = &fused_call->contexts[member];

      if (fusion->steps[member] < 0)
        continue;
      if (tw_step_is_dead (run, fusion->steps[member]))
        return FUSION_UNSUPPORTED;
      *context = tw_step_make_context (run, fusion->steps[member], fused_call->inputs[member], error);
      fused_call->block.contexts[member] = last = context;
      if (!tw_step_read_inputs (run, fusion->steps[member], fused_call->inputs[member], context)
          || !tw_op_context_infer (context))
        return fail_with_node (context, error);
    }
  if (last == NULL || !tw_fused_convolution_is_supported (&fused_call->block))
    return FUSION_UNSUPPORTED;
  return tw_fused_convolution_compute (&fused_call->block, error) ? FUSION_DONE : fail_with_node (last, error);
}

TwRunStatus
tw_step_try_execute_fused (TwRun *run, const TwFusion *fusion, GError **error)
{
  FusedCall fused_call = { .block.saved_kind = fusion->saved_activation_kind };
  const FusionResult result = compute_fused (run, fusion, &fused_call, error);
  TwRunStatus status = result == FUSION_FAILED ? TW_RUN_FAILED : TW_RUN_PAUSED;

  for (int member = 0; member < TW_N_FUSED_ROLES; member++)
    for (int i = 0; i < fused_call.contexts[member].n_in; i++)
      tw_value_info_clear (&fused_call.inputs[member][i]);
  for (int member = 0; member < TW_N_FUSED_ROLES && status == TW_RUN_PAUSED; member++)
    if (fusion->steps[member] >= 0 && result == FUSION_DONE)
      tw_step_finish (run, fusion->steps[member]);
    else if (fusion->steps[member] >= 0)
      status = tw_step_try_execute (run, fusion->steps[member], error);
  return status;
}
