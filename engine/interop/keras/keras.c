/* Structure of a generated Keras program: inputs, one statement per layer, and weight loading. */
#include "engine/interop/keras/keras.h"

#include <string.h>

static const char reserved_words[] = "keras layers ops np load_file weights build_model depth_to_space space_to_depth "
                                     "local_response";

/* Keras generates op names from these, and rejects a layer with the same name. */
static const char op_names[] =
    " abs absolute add argmax argmin broadcast_to cast ceil clip concatenate cos divide divide_no_nan equal erf exp expand_dims expm1"
    " floor floor_divide get_item greater greater_equal isnan less less_equal log log1p log_softmax logical_and logical_not"
    " logical_or matmul max maximum mean min minimum mod multiply negative not_equal pad power prod reciprocal repeat"
    " reshape round rsqrt sign sin split sqrt square squeeze stack subtract sum swapaxes take tan tile transpose"
    " true_divide unstack where zeros_like ones_like ";

static const char prologue[] = "\"\"\"A network for Keras 3, exported from Tensorwalk.\n"
                               "\n"
                               "Feature maps are channels-last: (batch, height, width, channels).\n"
                               "load_model() builds the network and loads its weights from the same directory.\n"
                               "\"\"\"\n"
                               "\n"
                               "from pathlib import Path\n"
                               "\n"
                               "import keras\n"
                               "%s"
                               "from keras import layers%s\n"
                               "from safetensors.numpy import load_file\n"
                               "\n";

static const char epilogue[] = "\n"
                               "\n"
                               "def load_model() -> keras.Model:\n"
                               "    weights = load_file(WEIGHTS)\n"
                               "    model = build_model(%s)\n"
                               "    for layer in model.layers:\n"
                               "        for variable in layer.weights:\n"
                               "            variable.assign(weights[f\"{layer.name}/{variable.name}\"])\n"
                               "    return model\n"
                               "\n"
                               "\n"
                               "if __name__ == \"__main__\":\n"
                               "    load_model().summary()\n";

const char *
tw_keras_writer_get_expression (TwKerasWriter *keras, TwOutput output)
{
  TwPythonWriter *const python = &keras->python;
  const TwTensor *const value = tw_output_get_constant (output);
  const char *expression = g_hash_table_lookup (keras->values, tw_output_get_info (output));

  if (expression != NULL)
    return expression;
  if (value == NULL)
    {
      tw_set_unsupported_op_error (&python->error, output.node,
                                   tw_python_writer_format (python, "%s:%d", output.node->op->name, output.index),
                                   python->target);
      return "";
    }
  if (value->shape.rank == 0)
    return tw_python_writer_format_element (python, value, 0);

  const char *const key = tw_python_writer_reserve_identifier (python, output.node->name);
  expression = tw_python_writer_format (python, "weights[%s]", tw_python_writer_format_string (python, key));
  g_hash_table_insert (python->weights, g_strdup (key), tw_tensor_ref (value));
  g_hash_table_insert (keras->values, (gpointer) tw_output_get_info (output), (gpointer) expression);
  keras->reads_constants = true;
  return expression;
}

const char *
tw_keras_writer_call_layer (TwKerasWriter *keras, const char *kind, const char *arguments, const char *input)
{
  const char *const trimmed = arguments + (arguments[0] == ',' ? strlen (", ") : 0);

  return tw_python_writer_format (&keras->python, "layers.%s(%s%sname=\"%s\")(%s)", kind, trimmed,
                                  trimmed[0] != '\0' ? ", " : "", keras->layer_name,
                                  input != NULL ? input : tw_keras_writer_get_expression (keras, keras->layer->input));
}

const char *
tw_keras_writer_set_unsupported_error (TwKerasWriter *keras, const char *form)
{
  tw_set_unsupported_op_error (&keras->python.error, keras->layer->node, form, keras->python.target);
  return NULL;
}

const char *
tw_keras_writer_set_dynamic_shape_error (TwKerasWriter *keras)
{
  tw_set_dynamic_shape_error (&keras->python.error, keras->layer->node, keras->python.target);
  return NULL;
}

/* On the TensorFlow backend, layer names must be ASCII. A non-ASCII name is retained as the Python variable name. */
static void
set_layer_name (TwKerasWriter *keras, const char *name)
{
  TwPythonWriter *const python = &keras->python;
  const char *const identifier = tw_python_writer_reserve_identifier (python, name);
  const char *const underscore = strrchr (identifier, '_');
  const bool is_numbered = underscore != NULL && underscore[strspn (underscore, "_0123456789")] == '\0';
  const int stem_length = is_numbered ? (int) (underscore - identifier) : (int) strlen (identifier);

  keras->identifier = keras->layer_name = identifier;
  if (!g_str_is_ascii (identifier))
    keras->layer_name = tw_python_writer_reserve_identifier (python, "layer");
  else if (strstr (op_names, tw_python_writer_format (python, " %.*s ", stem_length, identifier)) != NULL)
    keras->layer_name =
        tw_python_writer_reserve_identifier (python, tw_python_writer_format (python, "%s_layer", identifier));
}

static void
write_input (TwKerasWriter *keras, const TwSignatureTensor *tensor)
{
  TwPythonWriter *const python = &keras->python;
  const TwValueInfo *const info = tw_output_get_info (tensor->output);
  g_autoptr (GString) text = g_string_new ("keras.Input(shape=(");

  if (info->shape.rank < 1)
    tw_set_unsupported_op_error (
        &python->error, tensor->output.node,
        tw_python_writer_format (python, "Placeholder(shape=%s)", tw_shape_format (&info->shape).text), python->target);
  set_layer_name (keras, tensor->name);
  for (int axis = 1; axis < info->shape.rank; axis++)
    g_string_append_printf (text, "%s%s", axis > 1 ? ", " : "",
                            info->shape.dims[axis] == TW_UNKNOWN
                                ? "None"
                                : tw_python_writer_format (python, "%lld", (long long) info->shape.dims[axis]));
  g_string_append (text, info->shape.rank == 2 ? ",)" : ")");
  if (info->shape.dims[0] != TW_UNKNOWN)
    g_string_append_printf (text, ", batch_size=%lld", (long long) info->shape.dims[0]);
  if (info->dtype != TW_FLOAT32)
    g_string_append_printf (text, ", dtype=\"%s\"", tw_dtype_name (info->dtype));

  const char *const input = tw_python_writer_format (python, "%s, name=\"%s\")", text->str, keras->layer_name);
  g_hash_table_insert (keras->values, (gpointer) info,
                       (gpointer) tw_python_writer_assign (python, keras->identifier, true, input, NULL));
}

static TwKerasRule
find_rule (const TwNode *node)
{
  const TwKerasRule *const tables[] = { tw_keras_writer_layers, tw_keras_writer_ops };

  for (size_t i = 0; i < G_N_ELEMENTS (tables); i++)
    for (const TwKerasRule *rule = tables[i]; rule->op != NULL; rule++)
      if (tw_node_is (node, rule->op))
        return *rule;
  return tw_keras_writer_find_elementwise_rule (node->op->name);
}

static void
write_layer (TwKerasWriter *keras, const TwFrozenLayer *layer)
{
  TwPythonWriter *const python = &keras->python;
  const TwKerasRule rule = find_rule (layer->node);
  const bool returns_list = g_strv_contains (TW_NAMES ("Split", "SplitV", "Unpack"), layer->node->op->name);

  keras->layer = layer;
  set_layer_name (keras, layer->name);
  if (tw_node_is (layer->node, "Shape"))
    tw_keras_writer_set_dynamic_shape_error (keras);

  const char *const expression = rule.op != NULL ? rule.write (keras, layer->node, rule.text)
                                                 : tw_keras_writer_set_unsupported_error (keras, NULL);
  if (expression == NULL)
    return;

  const char *const value =
      tw_python_writer_assign (python, keras->identifier, !g_str_is_ascii (keras->identifier), expression, NULL);
  for (int i = 0; i < (returns_list ? layer->last->n_outputs : 1); i++)
    g_hash_table_insert (keras->values, &layer->last->outputs[i],
                         (gpointer) (returns_list ? tw_python_writer_format (python, "%s[%d]", value, i) : value));
}

static const char *
format_signature (TwKerasWriter *keras, const GArray *signature)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < signature->len; i++)
    g_string_append_printf (
        text, "%s%s", i > 0 ? ", " : "",
        tw_keras_writer_get_expression (keras, g_array_index (signature, TwSignatureTensor, i).output));
  return tw_python_writer_format (&keras->python, signature->len == 1 ? "%s" : "[%s]", text->str);
}

/* Keras layers compute in float32 for any input dtype, and a Keras model's outputs must depend on its inputs. */
static void
check_graph (TwPythonWriter *python)
{
  const TwFrozenGraph *const frozen = python->frozen;

  for (guint i = 0; i < frozen->nodes->len; i++)
    {
      const TwNode *const node = frozen->nodes->pdata[i];

      if (!tw_dtype_in (node->outputs[0].dtype, TW_TYPE_SET (TW_FLOAT32) | TW_INTEGERS | TW_BOOLS))
        tw_set_unsupported_op_error (
            &python->error, node,
            tw_python_writer_format (python, "%s(%s)", node->op->name, tw_dtype_name (node->outputs[0].dtype)),
            python->target);
    }
  for (guint i = 0; i < frozen->outputs->len; i++)
    {
      const TwSignatureTensor *const tensor = &g_array_index (frozen->outputs, TwSignatureTensor, i);

      if (python->error == NULL && tw_output_get_constant (tensor->output) != NULL)
        {
          tw_fail (&python->error, TW_ERROR_UNIMPLEMENTED,
                   _ ("%s depends on no input, so it cannot be an output of a Keras model."), tensor->name);
          tw_error_set_node (&python->error, tensor->output.node->name);
        }
    }
}

static GString *
write_program (TwKerasWriter *keras, const char *weights_file)
{
  TwPythonWriter *const python = &keras->python;
  const TwFrozenGraph *const frozen = python->frozen;
  const char *const inputs = format_signature (keras, frozen->inputs);
  const char *const return_statement =
      tw_python_writer_format (python, "return keras.Model(%s, %s)", inputs, format_signature (keras, frozen->outputs));
  g_autoptr (GString) body = g_string_new (NULL);
  GString *text = g_string_new (NULL);

  tw_python_writer_write_body (python, body, "    ", return_statement);
  g_string_append_printf (text, prologue, keras->reads_constants ? "import numpy as np\n" : "",
                          strstr (body->str, "ops.") != NULL || strstr (body->str, "Lambda") != NULL ? ", ops" : "");
  tw_python_writer_write_preamble (python, text, weights_file);
  g_string_append_printf (text, "\n\ndef build_model(%s) -> keras.Model:\n%s",
                          keras->reads_constants ? "weights: dict[str, np.ndarray]" : "", body->str);
  g_string_append_printf (text, epilogue, keras->reads_constants ? "weights" : "");
  return text;
}

bool
tw_keras_writer_write (const TwFrozenGraph *frozen, const char *weights_file, TwPythonModule *module, GError **error)
{
  g_autoptr (GArray) layers = tw_frozen_list_layers (frozen);
  g_autoptr (GHashTable) values = g_hash_table_new (NULL, NULL);
  TwKerasWriter keras = { .values = values };

  tw_python_writer_init (&keras.python, frozen, "Keras", reserved_words);
  check_graph (&keras.python);
  for (guint i = 0; i < frozen->inputs->len; i++)
    write_input (&keras, &g_array_index (frozen->inputs, TwSignatureTensor, i));
  for (guint i = 0; i < layers->len && keras.python.error == NULL; i++)
    write_layer (&keras, &g_array_index (layers, TwFrozenLayer, i));

  GString *text = keras.python.error == NULL ? write_program (&keras, weights_file) : g_string_new (NULL);
  const bool ok = tw_python_writer_finish (&keras.python, text, module, error);
  tw_python_writer_clear (&keras.python);
  return ok;
}
