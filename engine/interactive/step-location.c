/* Conversion between positions and step locations. */
#include "engine/interactive/step-location.h"

#include "engine/document/name-scope.h"

/* Copies between devices never match, so that a location is the same on every device. */
static bool
matches_step (const TwStepLocation *location, const TwSnapshot *snapshot, int step)
{
  const TwStepInfo subject = snapshot->step_infos[step];

  return !tw_node_is_copy (snapshot->steps[step]) && subject.phase == location->phase
         && tw_path_contains (location->before, subject.node->name);
}

int
tw_step_location_find_position (const TwStepLocation *location, const TwSnapshot *snapshot)
{
  int match_count = 0;

  if (location->before == NULL || snapshot->n_steps == 0)
    return TW_POSITION_END;
  for (int step = 0; step < snapshot->n_steps; step++)
    if (matches_step (location, snapshot, step) && match_count++ == location->skip)
      return step;
  return -1;
}

/* A failed or blocked run maps to the end: running it again stops at the same step. */
TwStepLocation
tw_step_location_from_snapshot (const TwSnapshot *snapshot)
{
  int next_step = snapshot->position;

  while (next_step < snapshot->n_steps && tw_node_is_copy (snapshot->steps[next_step]))
    next_step++;
  if (next_step == snapshot->n_steps || snapshot->status == TW_RUN_FAILED || snapshot->status == TW_RUN_BLOCKED)
    return (TwStepLocation) {};

  const TwStepInfo subject = snapshot->step_infos[next_step];
  TwStepLocation location = { .before = snapshot->position > 0 ? subject.node->name : "", .phase = subject.phase };
  for (int step = 0; step < snapshot->position; step++)
    location.skip += matches_step (&location, snapshot, step);
  return location;
}
