/* Adapting an imported network to the user's images and to a dynamic batch size. */
#include "engine/editing/edit-helpers.h"
#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/network.h"

static const TwShape *
get_edge_shape (const TwLowering *lowering, TwEdge edge)
{
  static const TwShape unknown = { TW_UNKNOWN };
  const TwLoweredItem *const source = tw_lowering_get_item (lowering, edge.source);

  return source != NULL && edge.output < source->n_outputs
             ? &tw_output_get_info (tw_lowered_item_get_output (source, edge.output))->shape
             : &unknown;
}

static TwShape
replace_batch_dim (const TwShape *shape, int64_t size)
{
  TwShape changed = *shape;

  changed.dims[0] = size;
  return changed;
}

/* Whether a Reshape outputs batch_size samples, each computed from one input sample. */
static bool
preserves_batch_dim (const TwLowering *lowering, const TwItem *item, int64_t batch_size)
{
  const TwShape *const input_shape = get_edge_shape (lowering, tw_item_get_input (item, 0));
  const TwShape *const output_shape = get_edge_shape (lowering, (TwEdge) { item->id });
  const TwShape input_sample = replace_batch_dim (input_shape, 1);
  const TwShape output_sample = replace_batch_dim (output_shape, 1);

  return item->visibility == TW_VISIBILITY_VISIBLE && input_shape->rank > 1 && output_shape->rank > 1
         && output_shape->dims[0] == batch_size
         && (input_shape->dims[0] == batch_size || input_shape->dims[0] == TW_UNKNOWN)
         && tw_shape_size (&output_sample) > 0 && tw_shape_size (&input_sample) == tw_shape_size (&output_sample);
}

/* The old shape constant is retained, since another Reshape may use it too. */
static void
replace_shape_input (TwDocument *draft, const TwItem *reshape, json_t *sizes)
{
  TwItem *const old = tw_document_edit_item (draft, tw_item_get_input (reshape, 1).source);
  g_autofree char *name = g_strconcat (reshape->name, "_sizes", NULL);
  TwItem *const constant = tw_item_new ("Const", name);

  json_object_set_new (constant->attrs, "value", sizes);
  constant->visibility = TW_VISIBILITY_FOLDED;
  old->visibility = TW_VISIBILITY_HIDDEN;

  const TwId id = tw_document_add_item (draft, constant);
  tw_item_set_input (tw_document_edit_item (draft, reshape->id), 1, (TwEdge) { id });
}

/* Sets the batch dimension of the target shape to −1, so that it is inferred. */
static void
make_reshape_dynamic (TwDocument *draft, const TwLowering *lowering, const TwItem *item)
{
  const GArray *const tensors = tw_lowering_get_item (lowering, item->id)->imported_tensors;
  const TwDataLayout layout =
      tensors != NULL ? g_array_index (tensors, TwImportedTensor, 0).layout : TW_DATA_LAYOUT_NATIVE;
  const TwShape internal_shape = replace_batch_dim (get_edge_shape (lowering, (TwEdge) { item->id }), TW_UNKNOWN);
  const TwShape shape = tw_data_layout_shape_to_file (layout, &internal_shape);
  const TwItem *const sizes = tw_document_get_item (lowering->document, tw_item_get_input (item, 1).source);
  g_autoptr (json_t) operands = json_deep_copy (json_object_get (item->attrs, "operands"));
  json_t *const inline_value = json_object_get (json_array_get (operands, 1), "value");

  if (inline_value != NULL)
    {
      json_object_set_new (inline_value, "values", tw_json_from_shape (&shape));
      json_object_set (tw_document_edit_item (draft, item->id)->attrs, "operands", operands);
    }
  else if (sizes != NULL && g_str_equal (sizes->type, "Const"))
    replace_shape_input (draft, item, tw_json_from_shape (&shape));
}

/* The fourth operand of Resize is the size of every axis, including the batch axis. Our Resize leaves an axis of
 * size −1 unchanged. */
static void
make_resize_dynamic (TwDocument *draft, const TwLowering *lowering, const TwItem *item, int64_t batch_size)
{
  const TwShape *const input = get_edge_shape (lowering, tw_item_get_input (item, 0));
  g_autoptr (json_t) operands = json_deep_copy (json_object_get (item->attrs, "operands"));
  json_t *const sizes = json_object_get (json_object_get (json_array_get (operands, 3), "value"), "values");
  const bool has_axes = json_is_object (json_array_get (operands, 4));

  if (has_axes || input->rank < 2 || (input->dims[0] != batch_size && input->dims[0] != TW_UNKNOWN)
      || json_integer_value (json_array_get (sizes, 0)) != batch_size)
    return;
  json_array_set_new (sizes, 0, json_integer (-1));
  json_object_set (tw_document_edit_item (draft, item->id)->attrs, "operands", operands);
}

static void
make_input_dynamic (TwDocument *draft, const TwItem *item)
{
  TwShape shape;

  if (!tw_json_to_shape (json_object_get (item->attrs, "shape"), &shape) || shape.rank < 2)
    return;
  shape.dims[0] = TW_UNKNOWN;
  json_object_set_new (tw_document_edit_item (draft, item->id)->attrs, "shape", tw_json_from_shape (&shape));
}

/* Exporters hard-code the batch size of their example input in the input and in every Reshape and Resize. */
static void
make_batch_dynamic (TwDocument *draft, const TwLowering *lowering)
{
  const TwOutput input = lowering->signature.input;
  const int64_t batch_size = input.node != NULL ? tw_output_get_info (input)->shape.dims[0] : TW_UNKNOWN;

  if (input.node == NULL || !tw_node_is (input.node, "Placeholder"))
    return;
  if (batch_size != TW_UNKNOWN)
    make_input_dynamic (draft, tw_lowering_get_owner (lowering, input.node)->item);
  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwItem *const item = tw_lowering_get_nth_item (lowering, i)->item;

      if (g_strv_contains (TW_NAMES ("Reshape", TW_ONNX_PREFIX "Reshape"), item->type)
          && preserves_batch_dim (lowering, item, MAX (batch_size, 1)))
        make_reshape_dynamic (draft, lowering, item);
      else if (g_str_equal (item->type, TW_ONNX_PREFIX "Resize"))
        make_resize_dynamic (draft, lowering, item, MAX (batch_size, 1));
    }
}

/* Some graphs hard-code the batch size elsewhere too. If shape inference reveals that, the draft is left unchanged.
 * If only the values do, engine/training/batch-limit.h detects it. */
void
tw_draft_make_batch_dynamic (TwDocument *draft, const TwLowering *lowering)
{
  g_autoptr (TwDocument) candidate = tw_document_copy (lowering->document);

  make_batch_dynamic (candidate, lowering);

  g_autoptr (TwLowering) candidate_lowering = tw_lower (candidate);
  const TwOutput output = candidate_lowering->signature.output;
  const bool has_new_error = !tw_lowering_check (candidate_lowering, NULL) && tw_lowering_check (lowering, NULL);
  if (!has_new_error && output.node != NULL && tw_output_get_info (output)->shape.dims[0] == TW_UNKNOWN)
    make_batch_dynamic (draft, lowering);
}

/* The other outputs of pipeline_end are labels, which only hidden items use. */
static void
replace_with_placeholder (TwDocument *draft, const TwLoweredItem *pipeline_end)
{
  TwItem *const item = tw_document_edit_item (draft, pipeline_end->item->id);

  g_free (item->type);
  item->type = g_strdup ("Placeholder");
  json_decref (item->attrs);
  item->attrs = json_pack ("{ss so}", "dtype", "float32", "shape",
                           tw_json_from_shape (&tw_output_get_info (pipeline_end->result)->shape));
  g_array_set_size (item->inputs, 0);
  g_array_set_size (item->controls, 0);
}

/* A fully convolutional network ends in one 1×1 feature map per class. */
static void
flatten_logits (TwDocument *draft, const TwLowering *lowering)
{
  const TwOutput output = lowering->signature.output;
  const TwShape *const shape = output.node != NULL ? &tw_output_get_info (output)->shape : NULL;

  if (shape == NULL || shape->rank != 4 || shape->dims[1] != 1 || shape->dims[2] != 1 || shape->dims[3] < 2)
    return;

  const TwItem *const last = tw_lowering_get_owner (lowering, output.node)->item;
  g_autoptr (GHashTable) names = tw_names_new (draft, "");
  g_autofree char *name = tw_names_reserve_unique (names, "scores");
  TwItem *const item = tw_item_new ("flatten", name);

  tw_item_set_input (item, 0, (TwEdge) { last->id });
  item->fetched = last->fetched;
  tw_document_add_item (draft, item);
}

static TwDocument *
replace_pipeline (const TwDocument *document)
{
  g_autoptr (TwLowering) lowering = tw_lower (document);
  TwDocument *draft = tw_document_copy (document);

  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);

      if (lowered->item->visibility == TW_VISIBILITY_VISIBLE && tw_item_is_pipeline_end (lowered))
        replace_with_placeholder (draft, lowered);
    }
  return draft;
}

TwDocument *
tw_edit_adapt_to_images (const TwDocument *document)
{
  g_autoptr (TwDocument) fed = replace_pipeline (document);
  g_autoptr (TwLowering) lowering = tw_lower (fed);
  const TwOutput input = lowering->signature.input;
  TwDocument *draft = tw_document_copy (fed);

  if (input.node != NULL && tw_output_get_info (input)->shape.dims[0] > 1)
    tw_draft_make_batch_dynamic (draft, lowering);
  if (input.node != NULL)
    flatten_logits (draft, lowering);
  return draft;
}
