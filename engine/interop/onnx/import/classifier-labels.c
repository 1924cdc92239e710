/* ZipMap and the label lookup of ONNX-ML classifiers. */
#include "engine/interop/onnx/import/classifier-labels.h"

#define ML_DOMAIN "ai.onnx.ml"

bool
tw_onnx_is_zip_map (const Onnx__Node *node)
{
  return g_str_equal (node->domain, ML_DOMAIN) && g_str_equal (node->op_type, "ZipMap") && node->n_input == 1
         && node->n_output == 1;
}

bool
tw_onnx_import_zip_map (TwOnnxImport *import, const Onnx__Node *node, GError **error)
{
  g_autoptr (json_t) names = json_array ();
  Onnx__Node identity = *node;
  char op_type[] = "Identity";
  char domain[] = "";

  for (size_t i = 0; i < node->n_attribute; i++)
    {
      const Onnx__Attribute *const labels = node->attribute[i];

      for (size_t k = 0; k < labels->n_strings; k++)
        json_array_append_new (names, tw_json_from_text (labels->strings[k]));
      for (size_t k = 0; k < labels->n_ints; k++)
        json_array_append_new (names, json_sprintf ("%" G_GINT64_FORMAT, labels->ints[k]));
    }
  if (json_array_size (names) > 0)
    json_object_set (import->document->settings, "classes", names);
  identity.op_type = op_type;
  identity.domain = domain;
  identity.n_attribute = 0;
  return tw_onnx_import_node (import, &identity, error);
}

static bool
is_label_lookup (const TwItem *item)
{
  const char *const op = json_string_value (json_object_get (item->attrs, "op"));

  return op != NULL && g_str_has_prefix (item->type, TW_ONNX_PREFIX "Missing")
         && g_strv_contains (TW_NAMES (ML_DOMAIN ".ArrayFeatureExtractor", ML_DOMAIN ".LabelEncoder"), op);
}

static const TwItem *
get_source (const TwDocument *document, const TwItem *item, int input)
{
  return tw_document_get_item (document, tw_item_get_source (item, input));
}

static void
hide_item (TwDocument *draft, const TwItem *item)
{
  TwItem *const edited = tw_document_edit_item (draft, item->id);

  edited->visibility = TW_VISIBILITY_HIDDEN;
  edited->fetched = false;
}

/* A lookup reads an ArgMax and a table of labels. The nodes after it only reshape or convert the label. */
void
tw_onnx_hide_label_lookup (TwDocument *draft)
{
  for (guint i = 0; i < draft->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (draft, i);
      const int input_count = (int) item->inputs->len;
      const TwItem *const last_source = input_count > 0 ? get_source (draft, item, input_count - 1) : NULL;

      if (last_source == NULL)
        continue;
      if (is_label_lookup (item) && g_str_equal (last_source->type, TW_ONNX_PREFIX "ArgMax"))
        {
          if (input_count == 2 && get_source (draft, item, 0)->inputs->len == 0)
            hide_item (draft, get_source (draft, item, 0));
          hide_item (draft, item);
        }
      else if (input_count == 1 && last_source->visibility == TW_VISIBILITY_HIDDEN)
        hide_item (draft, item);
    }
}
