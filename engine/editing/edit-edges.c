/* Editing data edges and control edges. */
#include "engine/editing/edit-helpers.h"

/* The middle of a longer cycle is elided in the error message. */
constexpr int MAX_CYCLE_NAMES = 12;

/* Breadth-first search: maps each item that "from" depends on to its successor on a shortest path to "from". */
static GHashTable *
find_shortest_paths_to (const TwDocument *document, TwId from)
{
  GHashTable *next = g_hash_table_new (NULL, NULL);
  g_autoptr (GArray) queue = g_array_new (FALSE, FALSE, sizeof (TwId));

  g_hash_table_insert (next, GUINT_TO_POINTER (from), NULL);
  g_array_append_val (queue, from);
  for (guint head = 0; head < queue->len; head++)
    {
      const TwItem *const item = tw_document_get_item (document, g_array_index (queue, TwId, head));

      for (int i = 0; item != NULL && i < tw_item_count_sources (item); i++)
        {
          const TwId source = tw_item_get_source (item, i);

          if (g_hash_table_contains (next, GUINT_TO_POINTER (source)))
            continue;
          g_hash_table_insert (next, GUINT_TO_POINTER (source), GUINT_TO_POINTER (item->id));
          g_array_append_val (queue, source);
        }
    }
  return next;
}

/* Fails if an edge from "from" to "to" would create a cycle. */
static bool
require_no_cycle (const TwDocument *document, TwId from, TwId to, GError **error)
{
  g_autoptr (GHashTable) next = find_shortest_paths_to (document, from);
  g_autoptr (GString) cycle = g_string_new (NULL);
  int name_count = 0;

  if (!g_hash_table_contains (next, GUINT_TO_POINTER (to)))
    return true;
  for (TwId id = to; id != 0; id = GPOINTER_TO_UINT (g_hash_table_lookup (next, GUINT_TO_POINTER (id))))
    if (++name_count < MAX_CYCLE_NAMES || id == from)
      g_string_append_printf (cycle, "%s → ", tw_document_get_item (document, id)->name);
    else if (name_count == MAX_CYCLE_NAMES)
      g_string_append (cycle, "… → ");
  g_string_append (cycle, tw_document_get_item (document, to)->name);
  return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                  _ ("That edge would create a cycle: %s. The graph must be acyclic."), cycle->str);
}

static bool
is_list_input (const TwItem *item, int input)
{
  const TwPort *const port = tw_item_get_port (item, input);

  return port != NULL && (port->flags & TW_PORT_LIST);
}

static int
count_ports (const TwItem *item)
{
  return tw_op_count_ports (&(TwOp) { .inputs = tw_item_get_ports (item) });
}

/* The index after the list port's last input, or 0 if there is no list port. */
static int
find_end_of_list (const TwItem *item)
{
  int end = tw_item_count_inputs (item);

  while (end > 0 && !is_list_input (item, end - 1))
    end--;
  return end;
}

static int
find_free_input (const TwItem *item)
{
  int input = 0;

  while (input < tw_item_count_inputs (item) && tw_item_get_input (item, input).source != 0)
    input++;
  return input;
}

/* Drops trailing unconnected inputs, unless their count determines the length of a preceding list port. */
static void
trim_inputs (TwItem *item)
{
  if (find_end_of_list (item) > 0 && (int) item->inputs->len > count_ports (item))
    return;
  while (item->inputs->len > 0 && tw_item_get_input (item, (int) item->inputs->len - 1).source == 0)
    g_array_set_size (item->inputs, item->inputs->len - 1);
}

bool
tw_draft_connect (TwDocument *draft, TwEdge from, TwId to, int input, GError **error)
{
  const TwItem *const source = tw_require_item (draft, from.source, error);
  const TwItem *const target = source != NULL ? tw_require_item (draft, to, error) : NULL;

  if (target == NULL)
    return false;
  if (!tw_item_has_output (source) || from.output < 0 || from.output > G_MAXINT16)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("%s has no output to connect. A control edge can make %s wait for it."), source->name,
                    target->name);

  const int input_count = tw_item_count_inputs (target);
  const int end_of_list = find_end_of_list (target);
  if (input == TW_FIRST_FREE_INPUT)
    input = find_free_input (target);
  if (input < 0 || input > input_count || (input == input_count && end_of_list == 0))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has no unconnected input."), target->name);
  if (!require_no_cycle (draft, from.source, to, error))
    return false;

  TwItem *const item = tw_document_edit_item (draft, to);
  g_array_set_size (item->inputs, input_count);
  if (input < input_count)
    g_array_index (item->inputs, TwEdge, input) = from;
  else if (tw_item_get_input (item, end_of_list - 1).source == 0)
    g_array_index (item->inputs, TwEdge, end_of_list - 1) = from;
  else
    g_array_insert_val (item->inputs, end_of_list, from);
  trim_inputs (item);
  return true;
}

void
tw_draft_disconnect (TwDocument *draft, TwId id, int input)
{
  TwItem *const item = tw_document_edit_item (draft, id);

  if (is_list_input (item, input) && (int) item->inputs->len > count_ports (item))
    g_array_remove_index (item->inputs, input);
  else
    g_array_index (item->inputs, TwEdge, input) = (TwEdge) {};
  trim_inputs (item);
}

bool
tw_draft_insert (TwDocument *draft, TwId id, TwId before, int input, GError **error)
{
  const TwItem *const target = tw_require_item (draft, before, error);

  if (target == NULL)
    return false;

  const TwEdge edge = input >= 0 ? tw_item_get_input (target, input) : (TwEdge) {};
  return (edge.source == 0 || tw_draft_connect (draft, edge, id, 0, error))
         && tw_draft_connect (draft, (TwEdge) { id, 0 }, before, input, error);
}

static int
find_control (const TwItem *item, TwId source_id)
{
  for (guint i = 0; i < item->controls->len; i++)
    if (g_array_index (item->controls, TwId, i) == source_id)
      return (int) i;
  return -1;
}

bool
tw_draft_add_control (TwDocument *draft, TwId source_id, TwId target_id, GError **error)
{
  const TwItem *const source = tw_require_item (draft, source_id, error);
  const TwItem *const target = source != NULL ? tw_require_item (draft, target_id, error) : NULL;

  if (target == NULL)
    return false;
  if (tw_item_is_note (source) || tw_item_is_note (target))
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("A note never runs, so it takes no control edge."));
  if (find_control (target, source_id) >= 0)
    return tw_fail (error, TW_ERROR_ALREADY_EXISTS, _ ("%s already has a control dependency on %s."), target->name,
                    source->name);
  if (!require_no_cycle (draft, source_id, target_id, error))
    return false;
  g_array_append_val (tw_document_edit_item (draft, target_id)->controls, source_id);
  return true;
}

void
tw_draft_remove_control (TwDocument *draft, TwId source_id, TwId target_id)
{
  TwItem *const item = tw_document_edit_item (draft, target_id);

  g_array_remove_index (item->controls, find_control (item, source_id));
}

TwDocument *
tw_edit_connect (const TwDocument *document, TwEdge from, TwId to, int input, GError **error)
{
  g_autoptr (TwDocument) draft = tw_document_copy (document);

  return tw_draft_connect (draft, from, to, input, error) ? g_steal_pointer (&draft) : NULL;
}

TwDocument *
tw_edit_disconnect (const TwDocument *document, TwId id, int input, GError **error)
{
  const TwItem *const item = tw_require_item (document, id, error);

  if (item == NULL)
    return NULL;
  if (input < 0 || tw_item_get_input (item, input).source == 0)
    {
      tw_fail (error, TW_ERROR_NOT_FOUND, _ ("No edge is connected to that input of %s."), item->name);
      return NULL;
    }

  TwDocument *draft = tw_document_copy (document);
  tw_draft_disconnect (draft, id, input);
  return draft;
}

TwDocument *
tw_edit_insert (const TwDocument *document, TwId id, TwId before, int input, GError **error)
{
  g_autoptr (TwDocument) draft = tw_document_copy (document);

  return tw_draft_insert (draft, id, before, input, error) ? g_steal_pointer (&draft) : NULL;
}

TwDocument *
tw_edit_add_control (const TwDocument *document, TwId source_id, TwId target_id, GError **error)
{
  g_autoptr (TwDocument) draft = tw_document_copy (document);

  return tw_draft_add_control (draft, source_id, target_id, error) ? g_steal_pointer (&draft) : NULL;
}

TwDocument *
tw_edit_remove_control (const TwDocument *document, TwId source_id, TwId target_id, GError **error)
{
  const TwItem *const item = tw_require_item (document, target_id, error);

  if (item == NULL)
    return NULL;
  if (find_control (item, source_id) < 0)
    {
      tw_fail (error, TW_ERROR_NOT_FOUND, _ ("%s has no such control edge."), item->name);
      return NULL;
    }

  TwDocument *draft = tw_document_copy (document);
  tw_draft_remove_control (draft, source_id, target_id);
  return draft;
}
