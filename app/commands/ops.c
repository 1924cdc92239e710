/* tensorwalk ops: lists the layers and ops, or prints the help for one. All content comes from the registry. */
#include "app/commands/registry.h"
#include "engine/core/keyword-arguments.h"
#include "engine/core/string-utils.h"
#include "engine/core/tensor-literal.h"
#include "engine/debugger/op-example-run.h"
#include "engine/lowering/layer.h"

static json_t *
names_to_json (const char *const *names)
{
  json_t *list = json_array ();

  for (; names != NULL && *names != NULL; names++)
    json_array_append_new (list, json_string (*names));
  return list;
}

/* Empty for a layer's port, whose dtypes are determined by the layer's ops. */
static char *
describe_port_types (const TwItemType *type, const TwPort *port)
{
  return tw_type_set_to_string (port->types != 0 || type->op == NULL ? port->types : type->op->types);
}

static const char *const *
get_output_names (const TwItemType *type)
{
  static const char *const default_names[] = { "output", NULL };

  return type->op != NULL && type->op->outputs != NULL ? type->op->outputs : default_names;
}

static json_t *
type_to_json (const char *name)
{
  const TwItemType type = tw_item_type_find (name);
  json_t *inputs = json_array ();
  json_t *attrs = json_array ();

  for (const TwPort *port = type.inputs; port != NULL && port->name != NULL; port++)
    {
      g_autofree char *text = describe_port_types (&type, port);
      g_auto (GStrv) types = g_strsplit (text, ", ", -1);

      json_array_append_new (inputs, json_pack ("{ss so sb}", "name", port->name, "types",
                                                names_to_json ((const char *const *) types), "list",
                                                port->flags & TW_PORT_LIST));
    }
  for (const TwAttrSpec *spec = type.attrs; spec != NULL && spec->name != NULL; spec++)
    json_array_append_new (
        attrs, json_pack ("{ss ss so* so*}", "name", spec->name, "title", _ (spec->title), "default",
                          spec->default_value != NULL ? tw_keywords_parse_value (spec->default_value) : NULL, "choices",
                          spec->choices != NULL ? names_to_json (spec->choices) : NULL));
  return json_pack ("{ss ss ss ss ss* so so so so}", "name", type.op != NULL ? type.op->name : name, "title",
                    type.title, "category", type.op != NULL ? tw_category_get_title (type.op->category) : _ ("Layers"),
                    "summary", type.summary, "formula", type.op != NULL ? type.op->formula : NULL, "aliases",
                    names_to_json (type.op != NULL ? type.op->aliases : NULL), "inputs", inputs, "outputs",
                    names_to_json (get_output_names (&type)), "attributes", attrs);
}

/* Returns the layer names, then the op names. The array is NULL-terminated and borrows the strings. */
static GPtrArray *
list_types (void)
{
  GPtrArray *names = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  for (const TwLayer *const *layer = tw_layers_list (); *layer != NULL; layer++)
    g_ptr_array_add (names, (gpointer) (*layer)->name);
  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    g_ptr_array_add (names, (gpointer) (*op)->name);
  return names;
}

static void
print_list (const GPtrArray *names)
{
  g_autoptr (TwTextTable) table = tw_text_table_new ("lll");
  const char *previous_category = "";

  for (guint i = 0; i < names->len; i++)
    {
      const TwItemType type = tw_item_type_find (names->pdata[i]);
      const char *const category = type.op != NULL ? tw_category_get_title (type.op->category) : _ ("Layers");

      tw_text_table_add (table, "%s", g_str_equal (category, previous_category) ? "" : category);
      tw_text_table_add (table, "%s", (const char *) names->pdata[i]);
      tw_text_table_add (table, "%s", type.title);
      previous_category = category;
    }
  tw_text_table_print (table, 0);
  g_print ("\n%s\n", _ ("“tensorwalk ops NAME” explains one of them."));
}

static void
print_ports (const TwItemType *type)
{
  g_autoptr (TwTextTable) table = tw_text_table_new ("ll");
  g_autofree char *outputs = tw_join_names (get_output_names (type));

  for (const TwPort *port = type->inputs; port != NULL && port->name != NULL; port++)
    {
      g_autofree char *types = describe_port_types (type, port);

      tw_text_table_add (table, "%s%s", port->name, port->flags & TW_PORT_LIST ? "…" : "");
      tw_text_table_add (table, "%s", types);
    }
  if (type->inputs != NULL && type->inputs->name != NULL)
    g_print ("\n%s\n", _ ("Inputs"));
  tw_text_table_print (table, 2);
  if (outputs[0] != '\0')
    g_print ("\n%s\n  %s\n", _ ("Outputs"), outputs);
}

static void
print_attrs (const TwAttrSpec *specs)
{
  g_autoptr (TwTextTable) table = tw_text_table_new ("llll");

  if (specs == NULL || specs->name == NULL)
    return;
  for (const TwAttrSpec *spec = specs; spec->name != NULL; spec++)
    {
      g_autofree char *choices = spec->choices != NULL ? g_strjoinv (" | ", (char **) spec->choices) : g_strdup ("");

      tw_text_table_add (table, "%s", spec->name);
      tw_text_table_add (table, "%s", _ (spec->title));
      if (spec->default_value != NULL)
        tw_text_table_add (table, _ ("default: %s"), spec->default_value);
      else
        tw_text_table_add (table, "%s", spec->optional ? _ ("optional") : _ ("required"));
      tw_text_table_add (table, "%s", choices);
    }
  g_print ("\n%s\n", _ ("Attributes"));
  tw_text_table_print (table, 2);
}

/* Appends one example value to list, or prints it if list is NULL. */
static void
show_value (json_t *list, const char *marker, const char *name, const TwTensor *value)
{
  if (value == NULL) /* a queue, a variable passed by reference, or a dead branch */
    return;
  if (list != NULL)
    {
      json_t *json = json_pack ("{ss}", "name", name);

      json_object_update_new (json, tw_tensor_to_json (value));
      json_array_append_new (list, json);
      return;
    }

  g_autofree char *text = tw_op_example_run_format (value);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  g_autofree char *indented = g_strjoinv ("\n      ", lines);
  g_print ("  %s %s  %s %s%s%s\n", marker, name, tw_dtype_name (value->dtype), tw_shape_format (&value->shape).text,
           lines[1] != NULL ? "\n      " : "  ", indented);
}

static void
show_call (const TwOpContext *context, json_t *help)
{
  const TwOp *const op = context->node->op;
  json_t *inputs = help != NULL ? json_array () : NULL;
  json_t *outputs = help != NULL ? json_array () : NULL;
  g_autofree char *attrs = tw_json_dump (context->attrs, 0);

  if (help != NULL)
    json_object_set_new (help, "example",
                         json_pack ("{sO so so}", "attributes", context->attrs, "inputs", inputs, "outputs", outputs));
  else
    g_print ("\n%s\n", _ ("Example"));
  if (help == NULL && json_object_size (context->attrs) > 0)
    g_print ("    %s\n", attrs);
  for (int i = 0; i < context->n_in; i++)
    show_value (inputs, " ", tw_op_get_input_port (op, i, context->n_in)->name, context->in[i].value);
  for (int i = 0; i < context->n_out; i++)
    show_value (outputs, "→", tw_op_get_output_name (op, i), context->out[i].value);
}

/* Runs the op's example and adds it to help, or prints it if help is NULL. */
static bool
show_example (const TwOp *op, const TwSessionConfig *config, json_t *help, GError **error)
{
  g_autoptr (TwOpExampleRun) example_run = tw_op_example_run_new (op, config, error);

  if (example_run != NULL && example_run->record != NULL)
    show_call (&example_run->record->context, help);
  return example_run != NULL;
}

static bool
show_type_help (const char *name, const TwOptions *options, GError **error)
{
  const TwItemType type = tw_item_type_find (name);
  g_autoptr (json_t) help = options->json ? type_to_json (name) : NULL;

  if (help == NULL)
    {
      g_print ("%s: %s\n\n%s\n", type.op != NULL ? type.op->name : name, type.title, type.summary);
      if (type.op != NULL)
        g_print ("\n  %s\n", _ (type.op->formula));
      print_ports (&type);
      print_attrs (type.attrs);
    }
  if (type.op != NULL && !show_example (type.op, &options->session, help, error))
    return false;
  if (help != NULL)
    tw_print_json (g_steal_pointer (&help));
  return true;
}

static bool
show_help_by_name (const char *name, const char *const *names, const TwOptions *options, GError **error)
{
  const char *const suggestion = tw_find_nearest_name (name, names);

  if (tw_op_find (name) != NULL || tw_layer_find (name) != NULL)
    return show_type_help (name, options, error);
  if (suggestion == NULL)
    return tw_fail (error, TW_ERROR_NOT_FOUND, _ ("Unknown op “%s”. “tensorwalk ops” lists them."), name);
  if (g_ascii_strcasecmp (suggestion, name) == 0)
    return show_type_help (suggestion, options, error);
  return tw_fail (error, TW_ERROR_NOT_FOUND, _ ("Unknown op “%s”. Did you mean “%s”?"), name, suggestion);
}

static bool
show_ops (const char *const *arguments, const TwOptions *options, GError **error)
{
  g_autoptr (GPtrArray) names = list_types ();

  if (arguments[0] != NULL)
    return show_help_by_name (arguments[0], (const char *const *) names->pdata, options, error);
  if (!options->json)
    {
      print_list (names);
      return true;
    }

  json_t *ops = json_array ();
  json_t *layers = json_array ();
  for (guint i = 0; i < names->len; i++)
    json_array_append_new (tw_layer_find (names->pdata[i]) != NULL ? layers : ops, type_to_json (names->pdata[i]));
  tw_print_json (json_pack ("{so so}", "ops", ops, "layers", layers));
  return true;
}

const TwCommand tw_command_ops = {
  .name = "ops",
  .synopsis = N_ ("[NAME]"),
  .summary = N_ ("List the layers and ops, or explain one with an example"),
  .max_arguments = 1,
  .run = show_ops,
};
