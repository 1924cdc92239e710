/* Executes one step of a run.
 *
 * A step gathers its inputs from the run's slots, infers its outputs from the runtime shapes, and calls a kernel. A
 * variable is read when its consumer runs. A step with an input from the untaken branch of a Switch is skipped. A
 * GPU kernel is only enqueued; synchronization happens when a value is read back. */
#include "engine/runtime/step.h"

bool
tw_step_read_variable (TwRun *run, TwValueInfo *info, GError **error)
{
  tw_store_lock (run->store);
  const TwTensor *const value = tw_store_peek (run->store, info->resource, error);
  if (value != NULL)
    tw_value_info_set (info, value);
  tw_store_unlock (run->store);
  info->is_ref = false;
  return value != NULL;
}

TwOpContext
tw_step_make_context (TwRun *run, int index, TwValueInfo *inputs, GError **error)
{
  const TwStep *const step = &run->plan->steps[index];
  const TwSessionConfig *const config = tw_session_get_config (run->session);

  for (int i = 0; i < step->node->n_inputs; i++)
    tw_value_info_copy (&inputs[i], &run->infos[step->inputs[i]]);
  return (TwOpContext) {
    .node = step->node,
    .attrs = step->node->attrs,
    .dtype = step->dtype,
    .n_in = step->node->n_inputs,
    .in = inputs,
    .n_out = step->node->n_outputs,
    .out = &run->infos[step->first_output],
    .error = error,
    .running = true,
    .threads = config->threads,
    .store = run->store,
    .seed = config->seed,
    .waiter = &run->steps[index].waiter,
  };
}

static TwPortFlags
get_port_flags (const TwOpContext *context, int input)
{
  return tw_op_get_input_port (context->node->op, input, context->n_in)->flags;
}

/* Performs the transfer of a copy step. Other steps need one only when the plan could not know the memory: another
 * run moved a variable, or the debugger overrode a value. */
static bool
transfer_input (const TwStep *step, int input, TwValueInfo *info, GError **error)
{
  const TwDevice *const device = tw_device_assignment_get_input_device (
      (TwDeviceAssignment) { step->device, step->gpu_kernel }, step->node, input);

  return device == NULL || tw_tensor_move (&info->value, device->memory, error);
}

bool
tw_step_read_inputs (TwRun *run, int index, TwValueInfo *inputs, const TwOpContext *context)
{
  const TwStep *const step = &run->plan->steps[index];

  for (int i = 0; i < context->n_in; i++)
    {
      TwValueInfo *const info = &inputs[i];

      if (info->is_ref && !info->dead && !(get_port_flags (context, i) & (TW_PORT_HANDLE | TW_PORT_UNREAD))
          && !tw_step_read_variable (run, info, context->error))
        return false;
      if (info->value != NULL && info->value->memory != step->device->memory
          && !transfer_input (step, i, info, context->error))
        return false;
    }
  return true;
}

bool
tw_step_is_dead (const TwRun *run, int index)
{
  const TwStep *const step = &run->plan->steps[index];
  int dead_inputs = 0;

  for (int i = 0; i < step->node->n_inputs; i++)
    dead_inputs += run->infos[step->inputs[i]].dead;
  if (step->node->op->flags & TW_OP_ACCEPTS_DEAD_INPUTS)
    return dead_inputs == step->node->n_inputs;
  for (int i = 0; i < step->n_controls; i++)
    dead_inputs += run->steps[step->controls[i]].dead;
  return dead_inputs > 0;
}

/* An op that modifies a variable receives the old value only in a traced run: the extra reference forces a copy. */
static void
expose_old_values (TwRun *run, const TwOpContext *context)
{
  for (int i = 0; i < context->n_in; i++)
    if (get_port_flags (context, i) & TW_PORT_HANDLE)
      {
        const TwTensor *const old = tw_store_get (run->store, context->in[i].resource)->value;

        tw_tensor_replace (&g_array_index (run->inputs, TwValueInfo, i).value, run->mode == TW_RUN_TRACED ? old : NULL);
      }
}

static bool
call_gpu_kernel (const TwStep *step, TwOpContext *context)
{
  const bool needs_output_buffers =
      step->gpu_kernel->functions != NULL && !(context->node->op->flags & TW_OP_CHANGES_STATE);

  for (int i = 0; needs_output_buffers && i < context->n_out; i++)
    {
      TwValueInfo *const info = &context->out[i];

      tw_tensor_unref (info->value);
      info->value = tw_tensor_new_on_device (step->device->memory, info->dtype, info->shape, context->error);
      if (info->value == NULL)
        return false;
    }
  return step->gpu_kernel->compute (context, step->device, step->gpu_kernel->functions);
}

/* kernel is for the CPU. */
static bool
call_kernel (const TwStep *step, TwOpContext *context, const TwKernel *kernel)
{
  if (step->gpu_kernel != NULL && step->gpu_kernel->compute != NULL)
    return call_gpu_kernel (step, context);
  return tw_op_context_compute (context, kernel);
}

/* Requires the store's lock. A step that blocks may have made partial progress. */
static bool
compute_stateful (TwRun *run, const TwStep *step, TwOpContext *context, const TwKernel *kernel)
{
  const int64_t progress = context->waiter->progress;
  const uint64_t version = tw_store_get_version (run->store);

  expose_old_values (run, context);
  const bool ok = call_kernel (step, context, kernel);
  if (!context->blocked)
    tw_store_remove_waiter (run->store, context->waiter);
  if (ok ? context->node->op->flags & TW_OP_CHANGES_STATE : context->waiter->progress != progress)
    tw_store_notify_changed (run->store);
  run->made_progress |= tw_store_get_version (run->store) != version;
  return ok;
}

static bool
compute_step (TwRun *run, const TwStep *step, TwOpContext *context, const TwKernel *kernel)
{
  const TwOpFlags flags = context->node->op->flags;
  const bool uses_store = (flags & (TW_OP_READS_STATE | TW_OP_CHANGES_STATE)) != 0;

  if (!uses_store && !(flags & TW_OP_RANDOM))
    return call_kernel (step, context, kernel);

  tw_store_lock (run->store);
  const int64_t progress = context->waiter->progress;
  const guint undo_length = run->undo_log != NULL ? tw_undo_log_save (run->undo_log, run->position, context) : 0;
  if (flags & TW_OP_RANDOM)
    context->invocation = tw_store_get (run->store, context->node)->invocations++;
  const bool ok = !uses_store || compute_stateful (run, step, context, kernel);
  /* Rewinding past an attempt that changed nothing must not undo later changes by other runs. */
  if (run->undo_log != NULL && context->blocked && context->waiter->progress == progress)
    tw_undo_log_truncate (run->undo_log, undo_length);
  tw_store_unlock (run->store);
  return uses_store ? ok : call_kernel (step, context, kernel);
}

void
tw_step_clear_outputs (TwRun *run, const TwStep *step)
{
  for (int i = 0; i < step->node->n_outputs; i++)
    tw_value_info_clear (&run->infos[step->first_output + i]);
}

/* Releases the values with no remaining readers. Variables are read from the store, so their slots need no value. */
void
tw_step_finish (TwRun *run, int index)
{
  const TwStep *const step = &run->plan->steps[index];

  run->steps[index].done = true;
  for (int i = 0; i < step->node->n_inputs; i++)
    if (--run->remaining_readers[step->inputs[i]] == 0)
      tw_tensor_replace (&run->infos[step->inputs[i]].value, NULL);
  for (int slot = step->first_output; slot < step->first_output + step->node->n_outputs; slot++)
    if (run->remaining_readers[slot] == 0 || run->infos[slot].is_ref)
      tw_tensor_replace (&run->infos[slot].value, NULL);
}

/* An overridden variable becomes an ordinary value for this run, so the session's variable is unchanged. */
static bool
override_outputs (const TwRun *run, TwOpContext *context, bool *is_overridden)
{
  for (int i = 0; run->hooks.override_output != NULL && i < context->n_out; i++)
    {
      const TwTensor *const computed = tw_tensor_peek (context->out[i].value);

      if (computed == NULL)
        continue;

      g_autoptr (TwTensor) value = tw_tensor_ref (computed);
      if (!run->hooks.override_output (tw_node_output (context->node, i), &value, run->hooks.data, context->error))
        return false;
      if (value == computed)
        continue;
      tw_value_info_set (&context->out[i], value);
      context->out[i].is_ref = false;
      *is_overridden = true;
    }
  return true;
}

/* Tracing a GPU step reads back its inputs and outputs. The run continues with the device copies. */
static bool
read_back_values (const TwValueInfo *infos, int count, GError **error)
{
  for (int i = 0; i < count; i++)
    if (infos[i].value != NULL && tw_tensor_read_back (infos[i].value, error) == NULL)
      return false;
  return true;
}

static const char *
get_kernel_name (const TwStep *step, const TwKernel *kernel)
{
  if (step->gpu_kernel != NULL && step->gpu_kernel->functions != NULL)
    return step->gpu_kernel->functions;
  return kernel != NULL ? kernel->name : "reference";
}

/* A node without inputs reuses its build-time inference. Most training steps are variables and constants. */
static bool
infer_outputs (TwOpContext *context)
{
  if (context->n_in > 0)
    return tw_op_context_infer (context);
  for (int i = 0; i < context->n_out; i++)
    tw_value_info_copy (&context->out[i], &context->node->outputs[i]);
  return true;
}

/* Fills the outputs of context, and stores the kernel name, duration and override flag in record. */
static bool
produce_outputs (TwRun *run, const TwStep *step, TwOpContext *context, TwRecord *record)
{
  const TwRecord *const cached_record =
      run->hooks.find_cached_record != NULL ? run->hooks.find_cached_record (context, run->hooks.data) : NULL;

  if (cached_record != NULL)
    {
      for (int i = 0; i < context->n_out; i++)
        tw_value_info_copy (&context->out[i], &cached_record->context.out[i]);
      record->kernel = cached_record->kernel;
      record->microseconds = cached_record->microseconds;
      return override_outputs (run, context, &record->is_overridden);
    }

  const int64_t start = run->mode == TW_RUN_TRACED ? g_get_monotonic_time () : 0;
  if (!infer_outputs (context))
    return false;

  const bool uses_optimized_kernels =
      step->device->kind == TW_DEVICE_CPU && !tw_session_get_config (run->session)->reference_only;
  const TwKernel *const kernel = uses_optimized_kernels ? tw_op_context_select_kernel (context) : NULL;
  if (!compute_step (run, step, context, kernel))
    return false;
  if (run->mode != TW_RUN_TRACED)
    return true;
  if (!read_back_values (context->in, context->n_in, context->error)
      || !read_back_values (context->out, context->n_out, context->error))
    return false;
  record->kernel = get_kernel_name (step, kernel);
  record->microseconds = g_get_monotonic_time () - start;
  return override_outputs (run, context, &record->is_overridden);
}

TwRunStatus
tw_step_try_execute (TwRun *run, int index, GError **error)
{
  const TwStep *const step = &run->plan->steps[index];
  TwStepState *const state = &run->steps[index];
  TwValueInfo *const inputs = (TwValueInfo *) g_array_set_size (run->inputs, step->node->n_inputs)->data;
  TwOpContext context = tw_step_make_context (run, index, inputs, error);
  TwRecord record = {};

  state->dead = tw_step_is_dead (run, index);
  for (int i = 0; state->dead && i < context.n_out; i++)
    context.out[i].dead = true;
  state->done =
      state->dead
      || (tw_step_read_inputs (run, index, inputs, &context) && produce_outputs (run, step, &context, &record));

  if (!state->done)
    tw_step_clear_outputs (run, step);
  else if (run->mode != TW_RUN_TRACED)
    tw_step_finish (run, index);
  else
    {
      state->record = tw_record_new (&context, step->device, record.kernel, record.microseconds);
      state->record->is_overridden = record.is_overridden;
    }
  g_array_set_size (run->inputs, 0);
  tw_error_set_node (error, step->node->name);
  if (state->done)
    return TW_RUN_PAUSED;
  return context.blocked ? TW_RUN_BLOCKED : TW_RUN_FAILED;
}
