/* Rewrites NCHW nodes as NHWC ops between two Transposes. */
#include "engine/interop/tensorflow/nchw-to-nhwc.h"

#include "engine/document/name-scope.h"

static const int to_channels_last[] = { 0, 2, 3, 1 };
static const int to_channels_first[] = { 0, 3, 1, 2 };

/* Considers only ops whose first input and first output are feature maps. */
static bool
has_channels_first (const TwItem *item)
{
  return g_strcmp0 (json_string_value (json_object_get (item->attrs, "data_format")), "NCHW") == 0
         && item->inputs->len > 0
         && g_strv_contains (
             TW_NAMES ("AvgPool", "BiasAdd", "Conv2D", "DepthwiseConv2dNative", "FusedBatchNormV3", "MaxPool"),
             item->type);
}

/* For an attribute that has one number for each of the four axes, or two. */
static void
permute_list_attr (json_t *attrs, const char *name)
{
  const json_t *const list = json_object_get (attrs, name);
  const size_t entries_per_axis = json_array_size (list) / 4;

  if (entries_per_axis == 0 || json_array_size (list) % 4 != 0)
    return;

  json_t *permuted = json_array ();
  for (size_t i = 0; i < 4 * entries_per_axis; i++)
    json_array_append (permuted, json_array_get (list, to_channels_last[i / entries_per_axis] * entries_per_axis
                                                           + i % entries_per_axis));
  json_object_set_new (attrs, name, permuted);
}

static TwItem *
add_child_item (TwDocument *draft, const TwItem *parent, const char *type, const char *leaf)
{
  g_autofree char *name = tw_path_join (parent->name, leaf);
  TwItem *const child = tw_item_new (type, name);

  child->device = g_strdup (parent->device);
  tw_document_add_item (draft, child);
  return child;
}

static void
connect_transpose (TwDocument *draft, TwItem *item, TwEdge source, const int axes[4])
{
  TwItem *const permutation = add_child_item (draft, item, "Const", "perm");

  json_object_set_new (permutation->attrs, "value", json_pack ("[iiii]", axes[0], axes[1], axes[2], axes[3]));
  g_array_set_size (item->inputs, 0);
  tw_item_set_input (item, 0, source);
  tw_item_set_input (item, 1, (TwEdge) { permutation->id });
}

/* Returns the id of the NHWC item. */
static TwId
convert_item (TwDocument *draft, TwItem *item)
{
  TwItem *const to_nhwc = add_child_item (draft, item, "Transpose", "to_nhwc");
  TwItem *const inner = add_child_item (draft, item, item->type, "nhwc");

  connect_transpose (draft, to_nhwc, tw_item_get_input (item, 0), to_channels_last);
  g_array_append_vals (inner->inputs, item->inputs->data, item->inputs->len);
  g_array_append_vals (inner->controls, item->controls->data, item->controls->len);
  tw_item_set_input (inner, 0, (TwEdge) { to_nhwc->id });
  json_object_update (inner->attrs, item->attrs);
  json_object_del (inner->attrs, "data_format");
  for (const char *const *name = TW_NAMES ("ksize", "strides", "dilations", "explicit_paddings"); *name != NULL; name++)
    permute_list_attr (inner->attrs, *name);

  g_free (item->type);
  item->type = g_strdup ("Transpose");
  json_object_clear (item->attrs);
  connect_transpose (draft, item, (TwEdge) { inner->id }, to_channels_first);
  return inner->id;
}

void
tw_graphdef_convert_nchw_to_nhwc (TwDocument *draft)
{
  const guint count = draft->items->len;
  g_autofree TwId *inner = g_new0 (TwId, draft->next_id + 1);
  const TwId first_new_id = draft->next_id;

  for (guint i = 0; i < count; i++)
    if (has_channels_first (tw_document_get_nth_item (draft, i)))
      inner[tw_document_get_nth_item (draft, i)->id] = convert_item (draft, draft->items->pdata[i]);

  /* Batch norm's other outputs are statistics, which need no transpose. */
  for (guint i = 0; i < draft->items->len; i++)
    for (guint input = 0; input < tw_document_get_nth_item (draft, i)->inputs->len; input++)
      {
        TwEdge *const edge = &g_array_index (tw_document_get_nth_item (draft, i)->inputs, TwEdge, input);

        if (edge->output > 0 && edge->source < first_new_id && inner[edge->source] != 0)
          edge->source = inner[edge->source];
      }
}
