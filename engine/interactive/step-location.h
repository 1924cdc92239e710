/* Positions in a traced run. A position is the number of steps that have been executed. */
#pragma once

#include "engine/debugger/snapshot.h"

/* The position after the last step, whatever the step count. */
constexpr int TW_POSITION_END = G_MAXINT;

/* A position that stays valid when the plan changes. It is immediately before a step of the given phase whose node is
 * under the path `before`: the first such step after `skip` others. */
typedef struct
{
  const char *before; /* NULL for the end of the run */
  TwPhase phase;
  int skip;
} TwStepLocation;

/* Returns the position in the snapshot's run, TW_POSITION_END, or -1 if the run has no such step. */
[[nodiscard]] int tw_step_location_find_position (const TwStepLocation *location, const TwSnapshot *snapshot);

/* The location of the snapshot's position. Its path is borrowed from the snapshot. */
[[nodiscard]] TwStepLocation tw_step_location_from_snapshot (const TwSnapshot *snapshot);
