/* Converts the ONNX IR to protobuf messages. Each tensor gets a unique name; graph inputs and outputs have priority. */
#include "engine/interop/onnx/export/model-proto-writer.h"

#include "engine/core/name-set.h"
#include "engine/interop/onnx/onnx.pb-c.h"
#include "engine/io/protobuf.h"
#include "engine/model/model.h"

/* The IR version that corresponds to TW_ONNX_WRITTEN_OPSET. */
constexpr int IR_VERSION = 8;

enum
{
  ATTRIBUTE_FLOAT = 1,
  ATTRIBUTE_INT = 2,
  ATTRIBUTE_STRING = 3,
  ATTRIBUTE_INTS = 7,
};

typedef struct
{
  GPtrArray *pool;
  TwNameSet *tensor_names, *node_names;
  GHashTable *value_names; /* a TwOnnxIrValue → its name in the file */
  GPtrArray *nodes, *initializers;
} WriterContext;

static void
add_initializer (const WriterContext *context, const char *name, const TwTensor *value)
{
  Onnx__Tensor *const tensor = tw_pool_new_message (context->pool, &onnx__tensor__descriptor);

  tensor->name = (char *) name;
  tensor->n_dims = value->shape.rank;
  tensor->dims = (int64_t *) value->shape.dims;
  tensor->has_data_type = tensor->has_raw_data = true;
  tensor->data_type = tw_onnx_get_data_type (value->dtype);
  tensor->raw_data = (ProtobufCBinaryData) { tw_tensor_bytes (value), value->data };
  g_ptr_array_add (context->initializers, tensor);
}

/* A constant is added as an initializer on first use. */
static char *
get_value_name (const WriterContext *context, const TwOnnxIrValue *operand)
{
  const char *name = operand != NULL ? g_hash_table_lookup (context->value_names, operand) : "";

  if (name == NULL)
    {
      name = tw_name_set_add_unique (context->tensor_names, operand->name);
      g_hash_table_insert (context->value_names, (gpointer) operand, (gpointer) name);
      if (operand->value != NULL)
        add_initializer (context, name, operand->value);
    }
  return (char *) name;
}

static Onnx__Attribute *
write_attribute (GPtrArray *pool, const char *name, const json_t *value)
{
  Onnx__Attribute *const attribute = tw_pool_new_message (pool, &onnx__attribute__descriptor);

  attribute->name = (char *) name;
  attribute->has_type = true;
  attribute->has_f = json_is_real (value);
  attribute->f = (float) json_real_value (value);
  attribute->has_i = json_is_integer (value);
  attribute->i = json_integer_value (value);
  attribute->s = (char *) json_string_value (value);
  attribute->ints = tw_pool_new (pool, int64_t, json_array_size (value));
  for (size_t i = 0; i < json_array_size (value); i++)
    attribute->ints[attribute->n_ints++] = json_integer_value (json_array_get (value, i));
  if (json_is_number (value))
    attribute->type = json_is_real (value) ? ATTRIBUTE_FLOAT : ATTRIBUTE_INT;
  else
    attribute->type = json_is_string (value) ? ATTRIBUTE_STRING : ATTRIBUTE_INTS;
  return attribute;
}

static Onnx__Node *
add_node (const WriterContext *context, const char *op, const char *name, guint n_inputs, guint n_outputs)
{
  Onnx__Node *const node = tw_pool_new_message (context->pool, &onnx__node__descriptor);

  node->op_type = (char *) op;
  node->name = (char *) tw_name_set_add_unique (context->node_names, name);
  node->n_input = n_inputs;
  node->input = tw_pool_new (context->pool, char *, n_inputs);
  node->n_output = n_outputs;
  node->output = tw_pool_new (context->pool, char *, n_outputs);
  g_ptr_array_add (context->nodes, node);
  return node;
}

static void
add_ir_node (const WriterContext *context, const TwOnnxIrNode *ir_node)
{
  Onnx__Node *const node = add_node (context, ir_node->op, ir_node->name, ir_node->inputs->len, ir_node->outputs->len);
  const char *name = NULL;
  json_t *value = NULL;

  while (ir_node->inputs->pdata[node->n_input - 1] == NULL)
    node->n_input--;
  for (size_t i = 0; i < node->n_input; i++)
    node->input[i] = get_value_name (context, ir_node->inputs->pdata[i]);
  for (size_t i = 0; i < node->n_output; i++)
    node->output[i] = get_value_name (context, ir_node->outputs->pdata[i]);
  node->attribute = tw_pool_new (context->pool, Onnx__Attribute *, json_object_size (ir_node->attrs));
  json_object_foreach (ir_node->attrs, name, value)
    node->attribute[node->n_attribute++] = write_attribute (context->pool, name, value);
}

static Onnx__ValueInfo__Shape *
write_shape (GPtrArray *pool, const TwShape *shape)
{
  Onnx__ValueInfo__Shape *const proto = tw_pool_new_message (pool, &onnx__value_info__shape__descriptor);

  proto->dim = tw_pool_new (pool, Onnx__ValueInfo__Dim *, shape->rank);
  for (int axis = 0; axis < shape->rank; axis++)
    {
      Onnx__ValueInfo__Dim *const dim = tw_pool_new_message (pool, &onnx__value_info__dim__descriptor);

      dim->has_dim_value = shape->dims[axis] != TW_UNKNOWN;
      dim->dim_value = shape->dims[axis];
      proto->dim[proto->n_dim++] = dim;
    }
  return proto;
}

static void
set_batch_dim_name (const Onnx__ValueInfo__Shape *shape)
{
  if (shape != NULL && shape->n_dim > 0 && !shape->dim[0]->has_dim_value)
    shape->dim[0]->dim_param = (char *) "batch";
}

/* An input's or output's name is assigned to its operand, unless that is a constant or already named. */
static Onnx__ValueInfo **
write_signature (const WriterContext *context, const GArray *signature, const GPtrArray *operands)
{
  Onnx__ValueInfo **const proto = tw_pool_new (context->pool, Onnx__ValueInfo *, signature->len);

  for (guint i = 0; i < signature->len; i++)
    {
      const TwSignatureTensor *const tensor = &g_array_index (signature, TwSignatureTensor, i);
      const TwValueInfo *const info = tw_output_get_info (tensor->output);
      const TwOnnxIrValue *const operand = operands->pdata[i];
      Onnx__ValueInfo__TensorType *const type =
          tw_pool_new_message (context->pool, &onnx__value_info__tensor_type__descriptor);

      type->has_elem_type = true;
      type->elem_type = tw_onnx_get_data_type (info->dtype);
      type->shape = info->shape.rank != TW_UNKNOWN ? write_shape (context->pool, &info->shape) : NULL;
      proto[i] = tw_pool_new_message (context->pool, &onnx__value_info__descriptor);
      proto[i]->name = (char *) tw_name_set_add_unique (context->tensor_names, tensor->name);
      proto[i]->type = tw_pool_new_message (context->pool, &onnx__value_info__type__descriptor);
      proto[i]->type->tensor_type = type;
      if (operand->value == NULL && !g_hash_table_contains (context->value_names, operand))
        g_hash_table_insert (context->value_names, (gpointer) operand, proto[i]->name);
    }
  return proto;
}

static void
write_graph (const WriterContext *context, const TwOnnxIr *ir, Onnx__Graph *graph)
{
  const TwFrozenGraph *const frozen = ir->frozen;
  const char *const title = frozen->lowering->document->title;

  graph->name = (char *) (title != NULL && title[0] != '\0' ? title : "network");
  graph->n_input = frozen->inputs->len;
  graph->input = write_signature (context, frozen->inputs, ir->inputs);
  if (graph->n_input == 1)
    set_batch_dim_name (graph->input[0]->type->tensor_type->shape);
  graph->n_output = frozen->outputs->len;
  graph->output = write_signature (context, frozen->outputs, ir->outputs);
  for (guint i = 0; i < ir->nodes->len; i++)
    add_ir_node (context, ir->nodes->pdata[i]);
  for (size_t i = 0; i < graph->n_output; i++)
    {
      char *const source = get_value_name (context, ir->outputs->pdata[i]);
      char *const name = graph->output[i]->name;

      if (source != name)
        {
          const Onnx__Node *const copy = add_node (context, "Identity", name, 1, 1);

          copy->input[0] = source;
          copy->output[0] = name;
        }
    }
  graph->n_node = context->nodes->len;
  graph->node = (Onnx__Node **) context->nodes->pdata;
  graph->n_initializer = context->initializers->len;
  graph->initializer = (Onnx__Tensor **) context->initializers->pdata;
}

GBytes *
tw_onnx_file_write (const TwOnnxIr *ir, const char *settings, GError **error)
{
  g_autoptr (GPtrArray) pool = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (TwNameSet) tensor_names = tw_name_set_new (TW_NAMES_CASE_SENSITIVE);
  g_autoptr (TwNameSet) node_names = tw_name_set_new (TW_NAMES_CASE_SENSITIVE);
  g_autoptr (GHashTable) value_names = g_hash_table_new (NULL, NULL);
  g_autoptr (GPtrArray) nodes = g_ptr_array_new ();
  g_autoptr (GPtrArray) initializers = g_ptr_array_new ();
  Onnx__Model__Opset opset = ONNX__MODEL__OPSET__INIT;
  Onnx__Model__Opset *opsets[] = { &opset };
  Onnx__Tensor__Entry property = ONNX__TENSOR__ENTRY__INIT;
  Onnx__Tensor__Entry *properties[] = { &property };
  Onnx__Graph graph = ONNX__GRAPH__INIT;
  Onnx__Model model = ONNX__MODEL__INIT;

  write_graph (&(WriterContext) { pool, tensor_names, node_names, value_names, nodes, initializers }, ir, &graph);
  opset.has_version = model.has_ir_version = true;
  opset.version = TW_ONNX_WRITTEN_OPSET;
  model.ir_version = IR_VERSION;
  model.producer_name = (char *) "Tensorwalk";
  model.n_opset_import = 1;
  model.opset_import = opsets;
  property.key = (char *) TW_SETTINGS_METADATA_KEY;
  property.value = (char *) settings;
  model.n_metadata_props = G_N_ELEMENTS (properties);
  model.metadata_props = properties;
  model.graph = &graph;
  return tw_protobuf_pack (&model.base, error);
}
