/* Making an imported network trainable. */
#include "engine/editing/edit-helpers.h"
#include "engine/graph/variables.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/layer.h"

static TwId
add_initializer_item (TwDocument *draft, const TwItem *variable, const char *type, const char *leaf)
{
  g_autofree char *name = tw_path_join (variable->name, leaf);
  TwItem *const item = tw_item_new (type, name);

  item->visibility = TW_VISIBILITY_HIDDEN;
  return tw_document_add_item (draft, item);
}

/* The variable inherits the constant's name and edges, and is initialized with its value. */
static void
make_variable (TwDocument *draft, const TwItem *constant, const TwTensor *value)
{
  const TwId initial_value = add_initializer_item (draft, constant, "Const", "initial_value");
  TwItem *const assign = tw_document_edit_item (draft, add_initializer_item (draft, constant, "Assign", "Assign"));
  TwItem *const variable = tw_document_edit_item (draft, constant->id);

  tw_item_set_constant (tw_document_edit_item (draft, initial_value), value);
  tw_item_set_input (assign, 0, (TwEdge) { constant->id });
  tw_item_set_input (assign, 1, (TwEdge) { initial_value });
  assign->role = TW_ROLE_INITIALIZER;

  g_free (variable->type);
  variable->type = g_strdup ("Variable");
  variable->role = TW_ROLE_WEIGHTS;
  g_clear_pointer (&variable->constant, tw_tensor_unref);
  json_decref (variable->attrs);
  variable->attrs =
      json_pack ("{ss so}", "dtype", tw_dtype_name (value->dtype), "shape", tw_json_from_shape (&value->shape));
}

static void
set_op_trainable (TwDocument *draft, const TwLowering *lowering, const TwItem *item, bool trainable)
{
  const TwLoweredItem *weights[TW_MAX_WEIGHTS];

  for (int i = tw_lowering_find_weights (lowering, item, weights); i-- > 0;)
    {
      const TwId id = weights[i]->item->id;

      if (g_str_equal (tw_document_get_item (draft, id)->type, "Variable"))
        json_object_set_new (tw_document_edit_item (draft, id)->attrs, "trainable", json_boolean (trainable));
      else if (trainable)
        make_variable (draft, weights[i]->item, tw_output_get_info (weights[i]->result)->value);
    }
}

TwDocument *
tw_edit_set_trainable (const TwDocument *document, const char *const *paths, bool trainable)
{
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_autoptr (GPtrArray) items = tw_paths_list_items (document, paths);
  TwDocument *draft = tw_document_copy (document);

  for (guint i = 0; i < items->len; i++)
    {
      const TwItem *const item = items->pdata[i];
      const TwLayer *const layer = tw_layer_find (item->type);

      if (layer != NULL && layer->is_imported && tw_attrs_find (layer->attrs, "trainable") != NULL)
        json_object_set_new (tw_document_edit_item (draft, item->id)->attrs, "trainable", json_boolean (trainable));
      set_op_trainable (draft, lowering, item, trainable);
    }
  if (trainable)
    tw_draft_make_batch_dynamic (draft, lowering);
  return draft;
}

TwDocument *
tw_edit_prepare_training (const TwDocument *document)
{
  g_autoptr (TwLowering) lowering = tw_lower (document);

  if (!tw_document_is_import (document))
    return tw_document_ref (document);
  if (tw_graph_count_parameters (lowering->graph) == 0)
    return tw_edit_set_trainable (document, TW_NAMES (""), true);

  TwDocument *draft = tw_document_copy (document);
  tw_draft_make_batch_dynamic (draft, lowering);
  return draft;
}
