/* The weights and other folded inputs of an imported graph's ops. */
#include "engine/lowering/folded-inputs.h"

#include "engine/lowering/imported-tensor.h"

/* A document may contain a cycle of Identity ops. */
constexpr int MAX_IDENTITIES = 64;

bool
tw_document_is_import (const TwDocument *document)
{
  for (guint i = 0; i < document->items->len; i++)
    if (tw_document_get_nth_item (document, i)->visibility != TW_VISIBILITY_VISIBLE
        || tw_item_has_imported_tensor (tw_document_get_nth_item (document, i)))
      return true;
  return false;
}

static bool
is_identity (const TwItem *item)
{
  return tw_op_has_trait (tw_op_find (item->type), TW_TRAIT_IDENTITY);
}

/* Whether item may lie between a stored parameter and the op that uses it. */
static bool
is_weight_rearrangement (const TwItem *item)
{
  return tw_op_has_trait (tw_op_find (item->type), TW_TRAIT_IDENTITY | TW_TRAIT_RESHAPE)
         || g_str_equal (item->type, "Transpose");
}

static TwEdge
skip_items (const TwDocument *document, TwEdge edge, bool (*is_skipped) (const TwItem *item))
{
  for (int skipped_count = 0; skipped_count < MAX_IDENTITIES; skipped_count++)
    {
      const TwItem *const item = tw_document_get_item (document, edge.source);

      if (item == NULL || !is_skipped (item))
        break;
      edge = tw_item_get_input (item, 0);
    }
  return edge;
}

TwEdge
tw_document_trace_source (const TwDocument *document, TwEdge edge)
{
  return skip_items (document, edge, is_identity);
}

typedef struct
{
  int first, count;
} InputRange;

/* An op's weights directly follow its data input. Those of batch norm are followed by statistics, which are not
 * trained. In TensorFlow's unfused batch norm, the scale is an input of "mul" and the offset of "sub". */
static InputRange
locate_weights (const TwItem *item)
{
  const TwOp *const op = tw_op_find (item->type);

  if (tw_op_has_trait (op, TW_TRAIT_BATCH_NORM))
    return (InputRange) { 1, 2 };
  if (g_str_has_suffix (item->name, "batchnorm/sub"))
    return (InputRange) { 0, 1 };

  const bool is_layer = item->visibility == TW_VISIBILITY_VISIBLE && tw_op_has_trait (op, TW_TRAIT_HAS_WEIGHTS);
  return (InputRange) { 1, is_layer || g_str_has_suffix (item->name, "batchnorm/mul") };
}

int
tw_lowering_find_weights (const TwLowering *lowering, const TwItem *item, const TwLoweredItem *weights[TW_MAX_WEIGHTS])
{
  const InputRange inputs = locate_weights (item);
  int count = 0;

  for (int input = inputs.first; input < inputs.first + inputs.count; input++)
    {
      const TwEdge edge = skip_items (lowering->document, tw_item_get_input (item, input), is_weight_rearrangement);
      const TwLoweredItem *const source = tw_lowering_get_item (lowering, edge.source);
      const TwValueInfo *const info =
          source != NULL && source->n_outputs > 0 ? tw_output_get_info (source->result) : NULL;

      if (info != NULL && tw_dtype_in (info->dtype, TW_FLOATS)
          && (g_str_equal (source->item->type, "Variable")
              || (g_str_equal (source->item->type, "Const") && info->value != NULL && info->shape.rank > 0)))
        weights[count++] = source;
    }
  return count;
}

/* Iterates in reverse, so that an item's consumers have their owners before it is visited, and the first consumer
 * wins. A data edge has priority over a control edge. */
GHashTable *
tw_lowering_find_fold_owners (const TwLowering *lowering)
{
  GHashTable *owners = g_hash_table_new (NULL, NULL);

  for (guint i = lowering->items->len; i > 0; i--)
    {
      const TwItem *const item = tw_lowering_get_nth_item (lowering, i - 1)->item;
      const TwItem *const owner = g_hash_table_contains (owners, item) ? g_hash_table_lookup (owners, item) : item;

      for (int j = 0; item->visibility != TW_VISIBILITY_HIDDEN && j < tw_item_count_sources (item); j++)
        {
          const TwItem *const source = tw_document_get_item (lowering->document, tw_item_get_source (item, j));

          if (source != NULL && source->visibility == TW_VISIBILITY_FOLDED && source != owner
              && (j < (int) item->inputs->len || !g_hash_table_contains (owners, source)))
            g_hash_table_insert (owners, (gpointer) source, (gpointer) owner);
        }
    }
  return owners;
}
