/* Viewing a document as a network: feature maps, default fetches and the main scope. */
#include "engine/lowering/network.h"

#include "engine/document/name-scope.h"
#include "engine/lowering/folded-inputs.h"

#include <string.h>

/* An input and an output, which lie outside the scope of a model. */
constexpr int BOUNDARY_ITEM_COUNT = 2;

static bool
is_batch_of_floats (TwOutput output)
{
  return output.node != NULL && output.index != TW_EFFECT && tw_dtype_in (tw_output_get_info (output)->dtype, TW_FLOATS)
         && tw_output_get_info (output)->shape.rank >= 2 && output.node->n_inputs > 0 && output.node->generation == 0
         && output.node->phase == TW_PHASE_FORWARD && tw_output_get_info (output)->resource == NULL;
}

bool
tw_output_has_feature_maps (TwOutput output)
{
  return is_batch_of_floats (output) && tw_output_get_info (output)->shape.rank == 4;
}

static bool
is_side_effect_free (const TwLoweredItem *lowered)
{
  const TwOutput output = lowered->result;

  return output.node != NULL && lowered->item->visibility != TW_VISIBILITY_HIDDEN && output.index != TW_EFFECT
         && output.node->generation == 0 && !(output.node->op->flags & TW_OP_CHANGES_STATE)
         && tw_output_get_info (output)->dtype != TW_RESOURCE;
}

/* An Identity that is only a control dependency marks a branch of a Switch, and is dead when that branch is not
 * taken. */
static void
mark_sources_used (const TwDocument *document, const TwItem *item, GHashTable *used)
{
  for (int i = 0; i < tw_item_count_sources (item); i++)
    {
      const TwItem *const source = tw_document_get_item (document, tw_item_get_source (item, i));

      if (source != NULL && (i < (int) item->inputs->len || g_str_equal (source->type, "Identity")))
        g_hash_table_add (used, GUINT_TO_POINTER (source->id));
    }
}

GArray *
tw_network_list_fetches (const TwLowering *lowering)
{
  GArray *fetches = g_array_new (FALSE, FALSE, sizeof (TwOutput));
  g_autoptr (GHashTable) used = g_hash_table_new (NULL, NULL);
  bool has_explicit_fetches = false;

  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);

      has_explicit_fetches = has_explicit_fetches || lowered->item->fetched;
      if (is_side_effect_free (lowered))
        mark_sources_used (lowering->document, lowered->item, used);
    }
  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);

      if (lowered->result.node == NULL)
        continue;
      if (has_explicit_fetches
              ? lowered->item->fetched
              : is_side_effect_free (lowered) && !g_hash_table_contains (used, GUINT_TO_POINTER (lowered->item->id)))
        g_array_append_val (fetches, lowered->result);
    }
  return fetches;
}

/* The child group of scope that contains nine tenths of the visible items, or NULL. Such a group would contain the
 * middle item, so only that item's group is tested. */
static char *
find_main_group (const GPtrArray *names, const char *scope)
{
  const char *const middle = names->pdata[names->len / 2];
  const char *const end = strchr (middle + (scope[0] != '\0' ? strlen (scope) + 1 : 0), '/');
  g_autofree char *group = end != NULL ? g_strndup (middle, end - middle) : NULL;
  guint outside_count = 0;

  for (guint i = 0; group != NULL && i < names->len; i++)
    outside_count += !tw_path_contains (group, names->pdata[i]);
  return outside_count <= MAX (names->len / 10, BOUNDARY_ITEM_COUNT) ? g_steal_pointer (&group) : NULL;
}

char *
tw_network_find_main_scope (const TwDocument *document)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  char *scope = g_strdup ("");

  for (guint i = 0; i < document->items->len; i++)
    if (tw_document_get_nth_item (document, i)->visibility == TW_VISIBILITY_VISIBLE)
      g_ptr_array_add (names, tw_document_get_nth_item (document, i)->name);
  if (names->len <= 2 * BOUNDARY_ITEM_COUNT || !tw_document_is_import (document))
    return scope;
  for (char *group = find_main_group (names, scope); group != NULL; group = find_main_group (names, scope))
    {
      g_free (scope);
      scope = group;
    }
  return scope;
}
