/* Reading and writing the elements of a session's queues outside a run. Private to this directory. */
#pragma once

#include "engine/interactive/worker-types.h"

/* A new array of TwQueueContents, with at most max_elements elements in each view. */
[[nodiscard]] GArray *tw_queue_contents_collect (TwSession *session, int max_elements);

/* Enqueues the elements of queues (name → TwQueueView). Appends to rejected_names the name of each queue that the graph
 * does not have, or whose component types or shapes differ. */
void tw_queue_contents_load (TwSession *session, GHashTable *queues, GPtrArray *rejected_names);

/* Copies each queue whose item has the same op and attributes in both lowerings. */
void tw_queue_contents_copy (const TwLowering *source_lowering, TwSession *source, const TwLowering *target_lowering,
                             TwSession *target);
