/* Plan construction: pruning, scheduling, device placement, copy insertion and slot numbering. */
#include "engine/runtime/plan.h"

#include "engine/graph/op-context.h"
#include "engine/runtime/fusion.h"

static bool
changes_state (const TwNode *node)
{
  return (node->op->flags & TW_OP_CHANGES_STATE) != 0;
}

/* Creation order, except that a state-changing op runs only when nothing else can. A loss fetched with a training
 * step, and every gradient, therefore reads the old weights. TensorFlow leaves this order unspecified. */
static int
compare_schedule_order (gconstpointer a, gconstpointer b)
{
  const TwNode *const x = *(const TwNode *const *) a;
  const TwNode *const y = *(const TwNode *const *) b;

  if (x->generation != y->generation)
    return x->generation - y->generation;
  if (changes_state (x) != changes_state (y))
    return changes_state (x) ? 1 : -1;
  return x->id - y->id;
}

/* A plan under construction. The tables store index + 1, so that NULL means absent. */
typedef struct
{
  TwPlan *plan;
  GHashTable *slots;             /* by the graph's TwValueInfo */
  GHashTable *steps;             /* by TwNode */
  GHashTable *copies;            /* the slot of a copy, by make_copy_key() */
  const TwDevice **slot_devices; /* for each slot, the device whose memory contains its value */
} PlanBuilder;

static int
lookup_index (GHashTable *table, gconstpointer key)
{
  return GPOINTER_TO_INT (g_hash_table_lookup (table, key)) - 1;
}

static void
insert_index (GHashTable *table, gconstpointer key, int value)
{
  if (!g_hash_table_contains (table, key)) /* a feed overrides the node's output */
    g_hash_table_insert (table, (gpointer) key, GINT_TO_POINTER (value + 1));
}

static int
add_slot (PlanBuilder *builder, int writer, const TwDevice *device)
{
  builder->plan->writers[builder->plan->n_slots] = writer;
  builder->slot_devices[builder->plan->n_slots] = device;
  return builder->plan->n_slots++;
}

/* Takes ownership of inputs. The step inherits the control edges of control_source, which may be NULL. */
static TwStep *
add_step (PlanBuilder *builder, const TwNode *node, TwDeviceAssignment assignment, int *inputs,
          const TwNode *control_source)
{
  TwPlan *const plan = builder->plan;
  TwStep *const step = &plan->steps[plan->n_steps++];
  const int n_controls = control_source != NULL ? control_source->n_controls : 0;

  *step = (TwStep) {
    .node = node,
    .device = assignment.device,
    .gpu_kernel = assignment.kernel,
    .dtype = tw_node_get_dtype (node),
    .first_output = plan->n_slots,
    .controls = g_new (int, n_controls),
  };
  step->inputs = inputs;
  for (int i = 0; i < node->n_inputs; i++)
    plan->reader_counts[inputs[i]]++;
  for (int i = 0; i < n_controls; i++)
    if (g_hash_table_contains (builder->steps, control_source->controls[i]))
      step->controls[step->n_controls++] = lookup_index (builder->steps, control_source->controls[i]);
  for (int i = 0; i < node->n_outputs; i++)
    add_slot (builder, plan->n_steps - 1, tw_device_assignment_get_output_device (assignment, node, i));
  return step;
}

static gconstpointer
make_copy_key (const PlanBuilder *builder, int slot, const TwDevice *device)
{
  const int gpu = g_slist_index (builder->plan->gpus, device) + 1;

  return GINT_TO_POINTER (slot * ((int) g_slist_length (builder->plan->gpus) + 1) + gpu);
}

/* Returns the slot with tensor in the memory of device (any if NULL), adding a copy step if needed. Later consumers
 * share the copy, except for a variable, which each consumer must read when it runs. */
static int
ensure_slot_on_device (PlanBuilder *builder, TwOutput tensor, const TwDevice *device, const TwNode *consumer)
{
  const int slot = lookup_index (builder->slots, tw_output_get_info (tensor));
  const bool is_variable = tw_output_get_info (tensor)->is_ref;

  if (device == NULL || builder->slot_devices[slot] == device)
    return slot;
  if (g_hash_table_contains (builder->copies, make_copy_key (builder, slot, device)))
    return lookup_index (builder->copies, make_copy_key (builder, slot, device));

  const TwStep *const copy =
      add_step (builder, tw_copy_node_get (tensor, device, consumer), (TwDeviceAssignment) { device },
                g_memdup2 (&slot, sizeof slot), is_variable ? consumer : NULL);
  if (!is_variable)
    insert_index (builder->copies, make_copy_key (builder, slot, device), copy->first_output);
  return copy->first_output;
}

static void
add_node (PlanBuilder *builder, const TwNode *node, TwDeviceAssignment assignment)
{
  int *inputs = g_new (int, node->n_inputs);

  for (int i = 0; i < node->n_inputs; i++)
    inputs[i] = ensure_slot_on_device (builder, node->inputs[i],
                                       tw_device_assignment_get_input_device (assignment, node, i), node);

  const TwStep *const step = add_step (builder, node, assignment, inputs, node);
  for (int i = 0; i < node->n_outputs; i++)
    insert_index (builder->slots, &node->outputs[i], step->first_output + i);
  insert_index (builder->steps, node, builder->plan->n_steps - 1);
}

/* A layer starts with its variables and constants. Its other inputs are copied before those, so that the layer's
 * steps stay contiguous. */
static void
hoist_input_copies (PlanBuilder *builder, const GPtrArray *nodes, const TwDeviceAssignment *assignments, guint first)
{
  const TwNode *const *const node_array = (const TwNode *const *) nodes->pdata;
  guint next = first;

  if (first > 0 && node_array[first - 1]->n_inputs == 0)
    return;
  while (next < nodes->len && node_array[next]->n_inputs == 0)
    next++;
  for (int i = 0;
       next < nodes->len && node_array[next]->phase == node_array[first]->phase && i < node_array[next]->n_inputs; i++)
    {
      const TwValueInfo *const info = tw_output_get_info (node_array[next]->inputs[i]);

      if (!info->is_ref && g_hash_table_contains (builder->slots, info))
        ensure_slot_on_device (builder, node_array[next]->inputs[i],
                               tw_device_assignment_get_input_device (assignments[next], node_array[next], i),
                               node_array[next]);
    }
}

static void
add_fetches (PlanBuilder *builder, TwInputs fetches)
{
  TwPlan *const plan = builder->plan;

  for (int i = 0; i < fetches.count; i++)
    {
      const TwDevice *const device =
          i < fetches.count - plan->device_resident_fetch_count ? tw_device_get_cpu () : NULL;

      plan->fetches[i] = fetches.outputs[i].index == TW_EFFECT
                             ? -1
                             : ensure_slot_on_device (builder, fetches.outputs[i], device, NULL);
      if (plan->fetches[i] >= 0)
        plan->reader_counts[plan->fetches[i]]++;
    }
}

/* The variable or queue that the node changes, or NULL. */
static const TwNode *
find_modified_resource (const TwNode *node)
{
  return changes_state (node) && node->n_inputs > 0 ? tw_output_get_info (node->inputs[0])->resource : NULL;
}

static bool
assign_devices (TwPlan *plan, const GPtrArray *nodes, const TwPlacement *placement, TwDeviceAssignment *assignments,
                GError **error)
{
  g_autoptr (GHashTable) variable_devices = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < nodes->len; i++)
    {
      const TwNode *const node = nodes->pdata[i];

      assignments[i] = tw_placement_assign_device (
          node, placement, g_hash_table_lookup (variable_devices, find_modified_resource (node)), error);
      if (assignments[i].device == NULL)
        return false;
      if (node->n_outputs > 0 && node->outputs[0].resource == node)
        g_hash_table_insert (variable_devices, (gpointer) node, (gpointer) assignments[i].device);
      if (assignments[i].device->kind != TW_DEVICE_CPU && g_slist_find (plan->gpus, assignments[i].device) == NULL)
        plan->gpus = g_slist_prepend (plan->gpus, (gpointer) assignments[i].device);
    }
  return true;
}

/* With a GPU, every input and fetch may need a copy. Returns the slot capacity. */
static int
allocate_plan_arrays (TwPlan *plan, const GPtrArray *nodes, int n_feeds)
{
  int n_slots = n_feeds;
  int n_uses = plan->n_fetches;

  for (guint i = 0; i < nodes->len; i++)
    {
      n_slots += ((const TwNode *) nodes->pdata[i])->n_outputs;
      n_uses += ((const TwNode *) nodes->pdata[i])->n_inputs;
    }

  const int n_copies = plan->gpus != NULL ? n_uses : 0;
  plan->steps = g_new (TwStep, nodes->len + n_copies);
  plan->reader_counts = g_new0 (int, n_slots + n_copies);
  plan->writers = g_new (int, n_slots + n_copies);
  plan->fetches = g_new (int, plan->n_fetches);
  return n_slots + n_copies;
}

TwPlan *
tw_plan_new (TwInputs fetches, int device_resident_fetch_count, TwInputs feeds, const TwPlacement *placement,
             GError **error)
{
  g_autoptr (GPtrArray) nodes = tw_graph_list_ancestors (fetches, feeds, true);
  g_autofree TwDeviceAssignment *assignments = g_new (TwDeviceAssignment, nodes->len);
  g_autoptr (TwPlan) plan = g_new0 (TwPlan, 1);

  plan->n_fetches = fetches.count;
  plan->device_resident_fetch_count = device_resident_fetch_count;
  g_ptr_array_sort (nodes, compare_schedule_order);
  if (!assign_devices (plan, nodes, placement, assignments, error))
    return NULL;

  const int n_slots = allocate_plan_arrays (plan, nodes, feeds.count);
  g_autofree const TwDevice **slot_devices = g_new (const TwDevice *, n_slots);
  g_autoptr (GHashTable) slots = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) steps = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) copies = g_hash_table_new (NULL, NULL);
  PlanBuilder builder = { plan, slots, steps, copies, slot_devices };

  for (int i = 0; i < feeds.count; i++)
    insert_index (slots, tw_output_get_info (feeds.outputs[i]), add_slot (&builder, -1, tw_device_get_cpu ()));
  for (guint i = 0; i < nodes->len; i++)
    {
      if (plan->gpus != NULL)
        hoist_input_copies (&builder, nodes, assignments, i);
      add_node (&builder, nodes->pdata[i], assignments[i]);
    }
  add_fetches (&builder, fetches);
  tw_plan_fuse (plan);
  return g_steal_pointer (&plan);
}

void
tw_plan_free (TwPlan *plan)
{
  for (int i = 0; i < plan->n_steps; i++)
    {
      if (plan->steps[i].fusion != NULL && plan->steps[i].fusion->last == i)
        g_free (plan->steps[i].fusion);
      g_free (plan->steps[i].inputs);
      g_free (plan->steps[i].controls);
    }
  g_free (plan->steps);
  g_free (plan->reader_counts);
  g_free (plan->writers);
  g_free (plan->fetches);
  g_slist_free (plan->gpus);
  g_free (plan);
}
