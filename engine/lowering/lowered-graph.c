/* Lifetime of a TwLowering, and lookup of items and tensors in it. */
#include "engine/graph/builder.h"
#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/lower.h"

#include <string.h>

TwLowering *
tw_lowering_ref (const TwLowering *lowering)
{
  return g_atomic_rc_box_acquire ((TwLowering *) lowering);
}

static void
lowering_clear (TwLowering *lowering)
{
  g_clear_error (&lowering->signature.error);
  g_ptr_array_unref (lowering->owners);
  g_hash_table_unref (lowering->by_id);
  g_hash_table_unref (lowering->layers);
  g_hash_table_unref (lowering->frozen);
  g_hash_table_unref (lowering->gradients);
  g_array_unref (lowering->runners);
  g_ptr_array_unref (lowering->updates);
  g_ptr_array_unref (lowering->training_flags);
  g_ptr_array_unref (lowering->weights);
  g_ptr_array_unref (lowering->items);
  tw_graph_unref (lowering->graph);
  tw_document_unref (lowering->document);
}

void
tw_lowering_unref (TwLowering *lowering)
{
  g_atomic_rc_box_release_full (lowering, (GDestroyNotify) lowering_clear);
}

const TwLoweredItem *
tw_lowering_get_item (const TwLowering *lowering, TwId id)
{
  return g_hash_table_lookup (lowering->by_id, GUINT_TO_POINTER (id));
}

const TwLoweredItem *
tw_lowering_get_owner (const TwLowering *lowering, const TwNode *node)
{
  return node->id < (int) lowering->owners->len ? lowering->owners->pdata[node->id] : NULL;
}

TwOutput
tw_lowered_item_get_output (const TwLoweredItem *lowered, int output)
{
  if (lowered->imported_tensors != NULL)
    return output < lowered->n_outputs ? g_array_index (lowered->imported_tensors, TwImportedTensor, output).output
                                       : TW_NO_OUTPUT;
  return output == 0 ? lowered->result : tw_node_output (lowered->result.node, output);
}

/* A constant that was folded into an item's ops gets a node on demand. */
static bool
find_imported_output (const TwLowering *lowering, const TwImportedTensor *tensor, TwOutput *output, GError **error)
{
  g_auto (TwBuilder) builder = { .graph = lowering->graph };

  *output = tensor->constant != NULL ? tw_build_constant (&builder, NULL, tensor->constant) : tensor->output;
  return tw_builder_finish (&builder, error);
}

bool
tw_lowering_find_output (const TwLowering *lowering, const char *name, TwOutput *output, GError **error)
{
  const TwImportedTensor *const tensor = tw_lowering_find_imported_tensor (lowering, name);

  if (tensor != NULL)
    return find_imported_output (lowering, tensor, output, error);

  const char *const colon = strrchr (name, ':');
  const TwItem *item = tw_document_find_producer (lowering->document, name);
  guint64 index = 0;

  if (item == NULL)
    item = tw_document_find_item (lowering->document, name);
  if (item == NULL && colon != NULL && g_ascii_string_to_unsigned (colon + 1, 10, 0, G_MAXINT, &index, NULL))
    {
      g_autofree char *item_name = g_strndup (name, colon - name);

      item = tw_document_find_item (lowering->document, item_name);
    }

  const TwLoweredItem *const lowered = item != NULL ? tw_lowering_get_item (lowering, item->id) : NULL;
  if (lowered != NULL && lowered->cause != NULL)
    {
      g_propagate_error (error, g_error_copy (lowered->cause->error));
      return false;
    }
  if (lowered != NULL && lowered->result.node != NULL && (index == 0 || (int) index < lowered->n_outputs))
    {
      *output = tw_lowered_item_get_output (lowered, (int) index);
      return true;
    }
  if (!tw_graph_find_output (lowering->graph, name, output, error))
    return false;
  if (output->index == TW_EFFECT && output->node->n_outputs > 0)
    output->index = 0;
  return true;
}

bool
tw_lowering_check (const TwLowering *lowering, GError **error)
{
  for (guint i = 0; i < lowering->items->len; i++)
    if (tw_lowering_get_nth_item (lowering, i)->error != NULL
        && tw_lowering_get_nth_item (lowering, i)->item->visibility != TW_VISIBILITY_HIDDEN)
      {
        g_propagate_error (error, g_error_copy (tw_lowering_get_nth_item (lowering, i)->error));
        return false;
      }
  return true;
}
