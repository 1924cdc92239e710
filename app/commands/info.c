/* tensorwalk info: a model's nodes, shapes, parameter count and problems. */
#include "app/commands/preprocessing-options.h"
#include "app/commands/registry.h"
#include "engine/debugger/unknown-keys.h"
#include "engine/lowering/cost.h"
#include "engine/lowering/layer.h"

static json_t *
node_to_json (const TwNode *node)
{
  const TwValueInfo *const first_output = node->n_outputs > 0 ? &node->outputs[0] : NULL;
  json_t *inputs = json_array ();

  for (int i = 0; i < node->n_inputs; i++)
    {
      g_autofree char *name = tw_output_name (node->inputs[i]);

      json_array_append_new (inputs, tw_json_from_text (name));
    }
  for (int i = 0; i < node->n_controls; i++)
    json_array_append_new (inputs, json_sprintf ("^%s", node->controls[i]->name));
  return json_pack ("{so ss so ss? so?}", "name", tw_json_from_text (node->name), "op", node->op->name, "inputs",
                    inputs, "dtype", first_output != NULL ? tw_dtype_name (first_output->dtype) : NULL, "shape",
                    first_output != NULL ? tw_json_from_shape (&first_output->shape) : NULL);
}

/* Lists the sources of item's data edges, followed by its control dependencies as "^name". */
static GPtrArray *
list_input_names (const TwDocument *document, const TwItem *item, bool always_show_output_index)
{
  GPtrArray *names = g_ptr_array_new_null_terminated (1, g_free, TRUE);

  for (guint i = 0; i < item->inputs->len; i++)
    {
      const TwEdge edge = tw_item_get_input (item, (int) i);
      const TwItem *const source = tw_document_get_item (document, edge.source);

      if (source != NULL)
        g_ptr_array_add (names, edge.output > 0 || always_show_output_index
                                    ? g_strdup_printf ("%s:%d", source->name, edge.output)
                                    : g_strdup (source->name));
    }
  for (guint i = 0; i < item->controls->len; i++)
    {
      const TwItem *const control_source = tw_document_get_item (document, g_array_index (item->controls, TwId, i));

      if (control_source != NULL)
        g_ptr_array_add (names, g_strconcat ("^", control_source->name, NULL));
    }
  return names;
}

static json_t *
unbuilt_item_to_json (const TwDocument *document, const TwItem *item)
{
  const TwItemType type = tw_item_type_find (item->type);
  g_autoptr (GPtrArray) sources = list_input_names (document, item, true);
  json_t *inputs = json_array ();

  for (guint i = 0; i < sources->len; i++)
    json_array_append_new (inputs, tw_json_from_text (sources->pdata[i]));
  return json_pack ("{so so so sn sn}", "name", tw_json_from_text (item->name), "op",
                    tw_json_from_text (type.layer != NULL ? type.layer->title : item->type), "inputs", inputs, "dtype",
                    "shape");
}

static void
append_unknown_keys (json_t *problems, const TwDocument *document)
{
  g_autoptr (GArray) unknown_keys = tw_document_list_unknown_keys (document);

  for (guint i = 0; i < unknown_keys->len; i++)
    {
      const TwUnknownKey *const unknown = &g_array_index (unknown_keys, TwUnknownKey, i);

      json_array_append_new (
          problems,
          json_pack ("{so so so}", "node", tw_json_from_text (unknown->node_name != NULL ? unknown->node_name : ""),
                     "message", tw_json_from_text (unknown->message), "key", tw_json_from_text (unknown->key)));
    }
}

static void
print_json (const TwLowering *lowering)
{
  json_t *nodes = json_array ();
  json_t *problems = json_array ();
  int next_node_id = 0;

  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);

      next_node_id = lowered->first_node + lowered->n_nodes;
      for (int id = lowered->first_node; lowered->cause == NULL && id < next_node_id; id++)
        json_array_append_new (nodes, node_to_json (tw_graph_get_node (lowering->graph, id)));
      if (lowered->cause != NULL)
        json_array_append_new (nodes, unbuilt_item_to_json (lowering->document, lowered->item));
      if (lowered->error != NULL)
        json_array_append_new (problems,
                               json_pack ("{so so so*}", "node", tw_json_from_text (lowered->item->name), "message",
                                          tw_json_from_text (lowered->error->message), "aside",
                                          lowered->item->visibility == TW_VISIBILITY_HIDDEN ? json_true () : NULL));
    }
  append_unknown_keys (problems, lowering->document);
  for (; next_node_id < tw_graph_count_nodes (lowering->graph); next_node_id++) /* "init" belongs to no item */
    json_array_append_new (nodes, node_to_json (tw_graph_get_node (lowering->graph, next_node_id)));
  tw_print_json (json_pack ("{so so sI so}", "title", tw_json_from_text (lowering->document->title), "nodes", nodes,
                            "parameters", (json_int_t) tw_lowering_count_cost (lowering, "").parameter_count,
                            "problems", problems));
}

static void
add_row (TwTextTable *table, const TwLowering *lowering, const TwLoweredItem *lowered)
{
  const bool has_value = lowered->result.node != NULL && lowered->result.index != TW_EFFECT;
  const TwValueInfo *const info = has_value ? tw_output_get_info (lowered->result) : NULL;
  const long long parameter_count = tw_lowered_item_count_cost (lowering, lowered).parameter_count;
  const bool is_layer = tw_item_type_find (lowered->item->type).layer != NULL;
  g_autofree char *kind = is_layer ? tw_item_describe (lowered->item) : g_strdup (lowered->item->type);
  g_autoptr (GPtrArray) sources = list_input_names (lowering->document, lowered->item, false);
  g_autofree char *inputs = g_strjoinv (", ", (char **) sources->pdata);

  tw_text_table_add (table, "%s", lowered->item->name);
  tw_text_table_add (table, "%s", kind);
  tw_text_table_add (table, "%s", has_value ? tw_dtype_name (info->dtype) : "");
  tw_text_table_add (table, "%s",
                     has_value                ? tw_shape_format (&info->shape).text
                     : lowered->cause != NULL ? _ ("not built")
                                              : "");
  if (parameter_count > 0)
    tw_text_table_add (table, "%lld", parameter_count);
  else
    tw_text_table_add (table, "%s", "");
  tw_text_table_add (table, "%s", inputs);
}

static void
print_text (const TwModel *model, const TwLowering *lowering)
{
  const char *const headings[] = { _ ("Name"), _ ("Kind"), _ ("Type"), _ ("Shape"), _ ("Parameters"), _ ("Inputs") };
  const long long parameter_count = tw_lowering_count_cost (lowering, "").parameter_count;
  g_autoptr (TwTextTable) table = tw_text_table_new ("llllrl");

  for (size_t i = 0; i < G_N_ELEMENTS (headings); i++)
    tw_text_table_add (table, "%s", headings[i]);
  for (guint i = 0; i < lowering->items->len; i++)
    add_row (table, lowering, tw_lowering_get_nth_item (lowering, i));

  g_print ("%s\n\n", model->document->title);
  tw_text_table_print (table, 0);
  g_print ("\n");
  if (g_hash_table_size (model->variables) > 0)
    g_print (_ ("Parameters: %lld, with stored values\n"), parameter_count);
  else
    g_print (_ ("Parameters: %lld\n"), parameter_count);
  for (guint i = 0; i < lowering->items->len; i++)
    if (tw_lowering_get_nth_item (lowering, i)->error != NULL
        && tw_lowering_get_nth_item (lowering, i)->item->visibility != TW_VISIBILITY_HIDDEN)
      g_print (_ ("Problem: %s\n"), tw_lowering_get_nth_item (lowering, i)->error->message);

  g_autoptr (GArray) unknown_keys = tw_document_list_unknown_keys (model->document);
  for (guint i = 0; i < unknown_keys->len; i++)
    g_print (_ ("Problem: %s\n"), g_array_index (unknown_keys, TwUnknownKey, i).message);
}

static bool
show_info (const char *const *arguments, const TwOptions *options, GError **error)
{
  g_autoptr (TwModel) model = tw_command_open_model (arguments[0], error);

  if (model == NULL || !tw_image_options_apply (model, arguments[0], TW_EVIDENCE_NONE, error))
    return false;

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  if (options->json)
    print_json (lowering);
  else
    print_text (model, lowering);
  return true;
}

static const GOptionEntry info_options[] = {
  TW_IMAGE_OPTIONS,
  G_OPTION_ENTRY_NULL,
};

const TwCommand tw_command_info = {
  .name = "info",
  .synopsis = N_ ("MODEL"),
  .summary = N_ ("Show a model’s nodes, shapes, parameter count and problems"),
  .min_arguments = 1,
  .max_arguments = 1,
  .options = info_options,
  .run = show_info,
};
