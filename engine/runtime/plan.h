/* An execution plan: the graph pruned to the fetches, assigned to devices and scheduled, with copy steps inserted
 * between devices. A plan is immutable, so runs on any threads can share it. Tensors are numbered slots, which a run
 * fills. */
#pragma once

#include "engine/runtime/placement.h"

typedef struct TwFusion TwFusion;

typedef struct
{
  const TwNode *node;
  const TwDevice *device;
  const TwGpuKernel *gpu_kernel; /* NULL on the CPU, and for a copy */
  TwDType dtype;                 /* T */
  int *inputs;                   /* the slot of each input */
  int first_output;              /* its outputs have consecutive slots */
  int n_controls;
  int *controls;    /* the steps that its control edges come from */
  TwFusion *fusion; /* the fusion that contains this step, or NULL */
} TwStep;

typedef struct
{
  int n_steps;
  TwStep *steps;
  int n_slots;        /* the feeds come first, in their order */
  int *reader_counts; /* for each slot, how many steps and fetches use it */
  int *writers;       /* for each slot, the step that fills it; -1 for a feed */
  int n_fetches;
  int *fetches;                    /* the slot of each fetch; -1 for an effect */
  int device_resident_fetch_count; /* this many trailing fetches stay in device memory */
  GSList *gpus; /* the TwDevices other than the CPU that it uses; with none, every tensor is in the host's memory */
} TwPlan;

[[nodiscard]] TwPlan *tw_plan_new (TwInputs fetches, int device_resident_fetch_count, TwInputs feeds,
                                   const TwPlacement *placement, GError **error);
void tw_plan_free (TwPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TwPlan, tw_plan_free)
