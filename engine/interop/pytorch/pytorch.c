/* Structure of a generated PyTorch program: a module with its members and forward(), and weight loading. */
#include "engine/interop/pytorch/pytorch.h"

#include <string.h>

/* Most of these are existing attributes of nn.Module. */
static const char reserved_words[] =
    "torch nn F load_file self Network same_padding average_inside depth_to_space space_to_depth T_destination add_module "
    "apply bfloat16 buffers call_super_init children compile cpu cuda double dump_patches eval extra_repr forward "
    "get_buffer get_extra_state get_parameter get_submodule half ipu load_state_dict modules mtia named_buffers "
    "named_children named_modules named_parameters parameters register_backward_hook register_buffer "
    "register_forward_hook register_forward_pre_hook register_full_backward_hook register_full_backward_pre_hook "
    "register_load_state_dict_post_hook register_load_state_dict_pre_hook register_module register_parameter "
    "register_state_dict_post_hook register_state_dict_pre_hook set_extra_state set_submodule share_memory state_dict "
    "to to_empty train training type xpu zero_grad";

static const char prologue[] = "\"\"\"A network for PyTorch, exported from Tensorwalk.\n"
                               "\n"
                               "Feature maps are channels-first: (batch, channels, height, width).\n"
                               "load_model() builds the network and loads its weights from the same directory.\n"
                               "\"\"\"\n"
                               "\n"
                               "from pathlib import Path\n"
                               "\n"
                               "import torch\n"
                               "%s"
                               "from safetensors.torch import load_file\n"
                               "from torch import nn\n"
                               "\n";

static const char epilogue[] = "\n"
                               "\n"
                               "def load_model() -> Network:\n"
                               "    model = Network()\n"
                               "    model.load_state_dict(load_file(WEIGHTS))\n"
                               "    return model.eval()\n"
                               "\n"
                               "\n"
                               "if __name__ == \"__main__\":\n"
                               "    print(load_model())\n";

/* A trainable value becomes a parameter, and any other constant a buffer. */
static const char *
add_member (TwTorchWriter *torch, const TwOnnxIrValue *operand)
{
  TwPythonWriter *const python = &torch->python;
  const TwTensor *const value = operand->value;
  const char *const name = tw_python_writer_reserve_identifier (python, operand->name);
  const char *const type = value->dtype != TW_FLOAT32
                               ? tw_python_writer_format (python, ", dtype=torch.%s", tw_dtype_name (value->dtype))
                               : "";
  const char *const zeros = tw_python_writer_format (
      python, "torch.zeros(%s%s)", tw_python_writer_format_tuple (python, value->shape.rank, value->shape.dims), type);

  if (operand->is_trainable && tw_dtype_in (value->dtype, TW_FLOATS))
    g_string_append_printf (torch->members, "        self.%s = nn.Parameter(%s)\n", name, zeros);
  else
    g_string_append_printf (torch->members, "        self.register_buffer(%s, %s)\n",
                            tw_python_writer_format_string (python, name), zeros);
  g_hash_table_insert (python->weights, g_strdup (name), tw_tensor_ref (value));
  return tw_python_writer_format (python, "self.%s", name);
}

static const char *
get_operand_expression (TwTorchWriter *torch, const TwOnnxIrValue *operand, bool needs_tensor)
{
  if (!needs_tensor && operand->value != NULL && operand->value->shape.rank == 0 && !operand->is_variable)
    return tw_python_writer_format_element (&torch->python, operand->value, 0);
  if (operand->value != NULL && !g_hash_table_contains (torch->values, operand))
    g_hash_table_insert (torch->values, (gpointer) operand, (gpointer) add_member (torch, operand));
  return g_hash_table_lookup (torch->values, operand);
}

const TwOnnxIrValue *
tw_torch_writer_get_operand (const TwTorchWriter *torch, int input)
{
  return input < (int) torch->ir_node->inputs->len ? torch->ir_node->inputs->pdata[input] : NULL;
}

const char *
tw_torch_writer_get_expression (TwTorchWriter *torch, int input)
{
  return get_operand_expression (torch, tw_torch_writer_get_operand (torch, input), false);
}

const char *
tw_torch_writer_get_tensor_expression (TwTorchWriter *torch, int input)
{
  return get_operand_expression (torch, tw_torch_writer_get_operand (torch, input), true);
}

const TwTensor *
tw_torch_writer_require_constant (TwTorchWriter *torch, int input)
{
  const TwTensor *const value = tw_torch_writer_get_operand (torch, input)->value;

  /* The graph node's inputs are numbered differently, so this searches for the one to name in the error. */
  for (int i = 1; value == NULL && i < torch->node->n_inputs; i++)
    if (!tw_output_equal (torch->node->inputs[i], torch->ir_node->layer->input))
      (void) tw_require_constant (&torch->python.error, torch->node, i, torch->python.target);
  if (value == NULL)
    tw_torch_writer_set_dynamic_shape_error (torch);
  return value;
}

const char *
tw_torch_writer_call_module (TwTorchWriter *torch, const char *module, const char *input)
{
  g_string_append_printf (torch->members, "        self.%s = nn.%s\n", torch->identifier, module);
  return tw_python_writer_format (&torch->python, "self.%s(%s)", torch->identifier,
                                  input != NULL ? input : tw_torch_writer_get_tensor_expression (torch, 0));
}

const char *
tw_torch_writer_set_unsupported_error (TwTorchWriter *torch, const char *form)
{
  tw_set_unsupported_op_error (&torch->python.error, torch->node, form, torch->python.target);
  return NULL;
}

const char *
tw_torch_writer_set_dynamic_shape_error (TwTorchWriter *torch)
{
  tw_set_dynamic_shape_error (&torch->python.error, torch->node, torch->python.target);
  return NULL;
}

static TwTorchRule
find_rule (const char *op)
{
  const TwTorchRule *const tables[] = { tw_torch_writer_layers, tw_torch_writer_ops };

  for (size_t i = 0; i < G_N_ELEMENTS (tables); i++)
    for (const TwTorchRule *rule = tables[i]; rule->op != NULL; rule++)
      if (g_str_equal (rule->op, op))
        return *rule;
  return tw_torch_writer_find_elementwise_rule (op);
}

static void
write_ir_node (TwTorchWriter *torch, const TwOnnxIrNode *ir_node)
{
  TwPythonWriter *const python = &torch->python;
  const TwTorchRule rule = find_rule (ir_node->op);

  torch->ir_node = ir_node;
  torch->node = ir_node->layer != NULL ? ir_node->layer->node : NULL; /* only an output's Transpose has no layer */
  torch->identifier = tw_python_writer_reserve_identifier (python, ir_node->name);
  torch->comment = NULL;
  if (g_str_equal (ir_node->op, "Shape") && tw_node_is (torch->node, "Shape"))
    tw_torch_writer_set_dynamic_shape_error (torch);

  const char *const expression =
      rule.op != NULL ? rule.write (torch, rule.text) : tw_torch_writer_set_unsupported_error (torch, NULL);
  if (expression == NULL)
    return;

  const char *const value = tw_python_writer_assign (python, torch->identifier, false, expression, torch->comment);
  for (guint i = 0; i < ir_node->outputs->len; i++)
    g_hash_table_insert (
        torch->values, ir_node->outputs->pdata[i],
        (gpointer) (g_str_equal (ir_node->op, "Split") ? tw_python_writer_format (python, "%s[%u]", value, i) : value));
}

static const char *
write_parameters (TwTorchWriter *torch, const GPtrArray *inputs)
{
  g_autoptr (GString) text = g_string_new ("self");

  for (guint i = 0; i < inputs->len; i++)
    {
      const char *const name =
          tw_python_writer_reserve_identifier (&torch->python, ((const TwOnnxIrValue *) inputs->pdata[i])->name);

      g_string_append_printf (text, ", %s: torch.Tensor", name);
      g_hash_table_insert (torch->values, inputs->pdata[i], (gpointer) name);
    }
  return tw_python_writer_format (&torch->python, "%s", text->str);
}

static GString *
write_program (TwTorchWriter *torch, const GPtrArray *outputs, const char *parameters, const char *weights_file)
{
  TwPythonWriter *const python = &torch->python;
  g_autoptr (GString) return_statement = g_string_new ("return ");
  g_autoptr (GString) body = g_string_new (NULL);
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < outputs->len; i++)
    g_string_append_printf (return_statement, "%s%s", i > 0 ? ", " : "",
                            get_operand_expression (torch, outputs->pdata[i], true));
  tw_python_writer_write_preamble (python, body, weights_file);
  g_string_append_printf (body,
                          "\n\nclass Network(nn.Module):\n"
                          "    def __init__(self) -> None:\n"
                          "        super().__init__()\n"
                          "%s\n"
                          "    def forward(%s) -> %s:\n",
                          torch->members->str, parameters,
                          outputs->len > 1 ? "tuple[torch.Tensor, ...]" : "torch.Tensor");
  tw_python_writer_write_body (python, body, "        ", return_statement->str);
  g_string_append_printf (text, prologue, strstr (body->str, "F.") != NULL ? "import torch.nn.functional as F\n" : "");
  g_string_append (text, body->str);
  g_string_append (text, epilogue);
  return text;
}

bool
tw_pytorch_write (const TwFrozenGraph *frozen, const char *weights_file, TwPythonModule *module, GError **error)
{
  g_autoptr (TwOnnxIr) ir = tw_onnx_ir_new (frozen, "PyTorch", error);
  g_autoptr (GHashTable) values = g_hash_table_new (NULL, NULL);
  g_autoptr (GString) members = g_string_new (NULL);
  TwTorchWriter torch = { .values = values, .members = members };

  if (ir == NULL)
    return false;
  tw_python_writer_init (&torch.python, frozen, ir->target, reserved_words);

  const char *const parameters = write_parameters (&torch, ir->inputs);
  for (guint i = 0; i < ir->nodes->len && torch.python.error == NULL; i++)
    write_ir_node (&torch, ir->nodes->pdata[i]);

  GString *text =
      torch.python.error == NULL ? write_program (&torch, ir->outputs, parameters, weights_file) : g_string_new (NULL);
  const bool ok = tw_python_writer_finish (&torch.python, text, module, error);
  tw_python_writer_clear (&torch.python);
  return ok;
}
