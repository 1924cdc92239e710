/* Serializes graphs as a TensorFlow GraphDef. Most of the code reconstructs the attributes that are implied by input
 * types. */
#include "engine/interop/tensorflow/graphdef-writer.h"

#include "engine/core/keyword-arguments.h"
#include "engine/core/tensor-elements.h"
#include "engine/graph/op-context.h"
#include "engine/interop/tensorflow/graphdef-values.h"
#include "engine/io/protobuf.h"

#include <string.h>

/* The version of TensorFlow 1.15's graphs. */
constexpr int PRODUCER = 134;
constexpr int MAX_STRUCTURE_CONSTANT_ELEMENTS = 256;
/* An upper bound for any op, including the type attributes and _output_shapes. */
constexpr int MAX_ATTRS = 16;

enum
{
  OUTPUT = -1, /* instead of an input index */
  LAST_INPUT = -2,
};

/* The attributes that name an input's type. An op that is not here has only T, the type that its inputs share. */
static const struct
{
  const char *ops;
  struct
  {
    const char *name;
    int input;
  } types[3];
} type_attrs[] = {
  { " Placeholder Variable FIFOQueueV2 RandomShuffleQueueV2 PriorityQueueV2 QueueSizeV2 QueueCloseV2 QueueIsClosedV2"
    " QueueEnqueueV2 QueueEnqueueManyV2 QueueDequeueV2 QueueDequeueManyV2 QueueDequeueUpToV2 Assert IdentityN NoOp"
    " LogicalAnd LogicalOr LogicalNot ConcatOffset Missing " },
  { " Const PlaceholderWithDefault ", { { "dtype", OUTPUT } } },
  { " IsVariableInitialized ", { { "dtype", 0 } } },
  { " Cast ", { { "SrcT", 0 } } },
  { " Range ", { { "Tidx", 0 } } },
  { " All Any ", { { "Tidx", 1 } } },
  { " RandomUniform RandomStandardNormal TruncatedNormal ", { { "T", 0 } } },
  { " InTopKV2 ", { { "T", 1 } } },
  { " DynamicStitch ", { { "T", OUTPUT } } },
  { " Complex Real Imag ComplexAbs RandomUniformInt ", { { "T", 0 }, { "Tout", OUTPUT } } },
  { " Sum Mean Max Min Prod ArgMax ArgMin Cumsum ConcatV2 BroadcastTo ReverseV2 LinSpace ",
    { { "T", 0 }, { "Tidx", LAST_INPUT } } },
  { " FusedBatchNormV3 FusedBatchNormGradV3 ", { { "T", 0 }, { "U", LAST_INPUT } } },
  { " Pad PadV2 MirrorPad MirrorPadGrad ", { { "T", 0 }, { "Tpaddings", 1 } } },
  { " Slice StridedSlice StridedSliceGrad ", { { "T", OUTPUT }, { "Index", 1 } } },
  { " Fill ", { { "T", 1 }, { "index_type", 0 } } },
  { " OneHot ", { { "T", 2 }, { "TI", 0 } } },
  { " Tile ", { { "T", 0 }, { "Tmultiples", 1 } } },
  { " Reshape ", { { "T", 0 }, { "Tshape", 1 } } },
  { " ExpandDims ", { { "T", 0 }, { "Tdim", 1 } } },
  { " Transpose ", { { "T", 0 }, { "Tperm", 1 } } },
  { " SplitV ", { { "T", 0 }, { "Tlen", 1 } } },
  { " TopKV2 ", { { "T", 0 }, { "Tk", 1 } } },
  { " ScatterNd ", { { "T", 1 }, { "Tindices", 0 } } },
  { " SparseSoftmaxCrossEntropyWithLogits ", { { "T", 0 }, { "Tlabels", 1 } } },
  { " Gather GatherNd ", { { "Tparams", 0 }, { "Tindices", 1 } } },
  { " GatherV2 ", { { "Tparams", 0 }, { "Tindices", 1 }, { "Taxis", 2 } } },
  { " UnsortedSegmentSum ", { { "T", 0 }, { "Tindices", 1 }, { "Tnumsegments", 2 } } },
  { " SpaceToBatchND ", { { "T", 0 }, { "Tblock_shape", 1 }, { "Tpaddings", 2 } } },
  { " BatchToSpaceND ", { { "T", 0 }, { "Tblock_shape", 1 }, { "Tcrops", 2 } } },
};

/* A node that is being written. */
typedef struct
{
  GPtrArray *pool;
  const TwNode *node;
  Tf__NodeDef *proto;
} NodeWriter;

static int32_t
get_data_type (TwDType dtype)
{
  for (int32_t number = 1; !g_str_equal (tw_graphdef_get_type_name (number), "unknown"); number++)
    if (g_str_equal (tw_graphdef_get_type_name (number), tw_dtype_name (dtype)))
      return number;
  return 0;
}

static ProtobufCBinaryData
text_as_bytes (const char *text)
{
  return (ProtobufCBinaryData) { strlen (text), (uint8_t *) text };
}

static Tf__Shape *
write_shape (GPtrArray *pool, TwShape shape)
{
  Tf__Shape *const proto = tw_pool_new_message (pool, &tf__shape__descriptor);

  proto->has_unknown_rank = proto->unknown_rank = shape.rank == TW_UNKNOWN;
  proto->n_dim = MAX (shape.rank, 0);
  proto->dim = tw_pool_new (pool, Tf__Shape__Dim *, proto->n_dim);
  for (int axis = 0; axis < shape.rank; axis++)
    {
      proto->dim[axis] = tw_pool_new_message (pool, &tf__shape__dim__descriptor);
      proto->dim[axis]->has_size = true;
      proto->dim[axis]->size = shape.dims[axis];
    }
  return proto;
}

static Tf__Tensor *
write_tensor (GPtrArray *pool, const TwTensor *tensor, bool with_values)
{
  Tf__Tensor *const proto = tw_pool_new_message (pool, &tf__tensor__descriptor);

  proto->has_dtype = true;
  proto->dtype = get_data_type (tensor->dtype);
  proto->tensor_shape = write_shape (pool, tensor->shape);
  proto->has_tensor_content = with_values && tensor->dtype != TW_STRING && tensor->size > 0;
  proto->tensor_content = (ProtobufCBinaryData) { tw_tensor_bytes (tensor), tensor->data };
  proto->n_string_val = with_values && tensor->dtype == TW_STRING ? tensor->size : 0;
  proto->string_val = tw_pool_new (pool, ProtobufCBinaryData, proto->n_string_val);
  for (size_t i = 0; i < proto->n_string_val; i++)
    proto->string_val[i] = text_as_bytes (tw_tensor_get_string (tensor, (int64_t) i));
  return proto;
}

static Tf__AttrValue *
add_attr (const NodeWriter *writer, const char *name, Tf__AttrValue__ValueCase kind)
{
  Tf__NodeDef__Attr *const attr = tw_pool_new_message (writer->pool, &tf__node_def__attr__descriptor);

  g_assert (writer->proto->n_attr < MAX_ATTRS);
  writer->proto->attr[writer->proto->n_attr++] = attr;
  attr->key = (char *) name;
  attr->value = tw_pool_new_message (writer->pool, &tf__attr_value__descriptor);
  attr->value->value_case = kind;
  if (kind == TF__ATTR_VALUE__VALUE_LIST)
    attr->value->list = tw_pool_new_message (writer->pool, &tf__attr_value__list__descriptor);
  return attr->value;
}

static void
add_list_attr (const NodeWriter *writer, const TwAttrSpec *spec)
{
  const json_t *const attrs = writer->node->attrs;
  const int length = tw_attr_length (attrs, spec->name);
  Tf__AttrValue__List *const list = add_attr (writer, spec->name, TF__ATTR_VALUE__VALUE_LIST)->list;

  list->i = tw_pool_new (writer->pool, int64_t, length);
  list->type = tw_pool_new (writer->pool, int32_t, length);
  list->shape = tw_pool_new (writer->pool, Tf__Shape *, length);
  for (int i = 0; i < length; i++)
    if (spec->kind == TW_ATTR_INTS)
      list->i[list->n_i++] = tw_attr_int_at (attrs, spec->name, i);
    else if (spec->kind == TW_ATTR_DTYPES)
      list->type[list->n_type++] = get_data_type (tw_attr_dtype_at (attrs, spec->name, i));
    else
      list->shape[list->n_shape++] = write_shape (writer->pool, tw_attr_shape_at (attrs, spec->name, i));
}

static void
add_declared_attr (const NodeWriter *writer, const TwAttrSpec *spec)
{
  const json_t *const attrs = writer->node->attrs;
  const char *const name = spec->name;

  switch (spec->kind)
    {
    case TW_ATTR_INT:
      add_attr (writer, name, TF__ATTR_VALUE__VALUE_I)->i = tw_attr_int (attrs, name);
      break;
    case TW_ATTR_FLOAT:
      add_attr (writer, name, TF__ATTR_VALUE__VALUE_F)->f = (float) tw_attr_float (attrs, name);
      break;
    case TW_ATTR_BOOL:
      add_attr (writer, name, TF__ATTR_VALUE__VALUE_B)->b = tw_attr_bool (attrs, name);
      break;
    case TW_ATTR_STRING:
    case TW_ATTR_CHOICE:
      add_attr (writer, name, TF__ATTR_VALUE__VALUE_S)->s = text_as_bytes (tw_attr_string (attrs, name));
      break;
    case TW_ATTR_DTYPE:
      add_attr (writer, name, TF__ATTR_VALUE__VALUE_TYPE)->type = get_data_type (tw_attr_dtype (attrs, name));
      break;
    case TW_ATTR_SHAPE:
      add_attr (writer, name, TF__ATTR_VALUE__VALUE_SHAPE)->shape =
          write_shape (writer->pool, tw_attr_shape (attrs, name));
      break;
    default:
      add_list_attr (writer, spec);
    }
}

/* TensorFlow rejects unknown attributes, and older versions define fewer. */
static bool
can_omit_attr (const TwNode *node, const TwAttrSpec *spec)
{
  const char *const *const omitted_if_default = TW_NAMES ("batch_dims", "ceil_mode", "count_include_pad",
                                                          "explicit_paddings", "exponential_avg_factor", "index_type");

  if (!tw_attr_is_set (node->attrs, spec->name) || tw_node_is (node, "Const") || g_str_equal (spec->name, "trainable"))
    return true;
  if (!g_strv_contains (omitted_if_default, spec->name))
    return false;

  g_autoptr (json_t) default_value = tw_keywords_parse_value (spec->default_value);
  return json_equal (default_value, json_object_get (node->attrs, spec->name));
}

static void
add_type_attrs (const NodeWriter *writer)
{
  const TwNode *const node = writer->node;
  g_autofree char *word = g_strconcat (" ", node->op->name, " ", NULL);
  size_t row = 0;

  while (row < G_N_ELEMENTS (type_attrs) && strstr (type_attrs[row].ops, word) == NULL)
    row++;
  if (row == G_N_ELEMENTS (type_attrs))
    add_attr (writer, "T", TF__ATTR_VALUE__VALUE_TYPE)->type = get_data_type (tw_node_get_dtype (node));
  for (int i = 0; row < G_N_ELEMENTS (type_attrs) && i < 3 && type_attrs[row].types[i].name != NULL; i++)
    {
      const int input = type_attrs[row].types[i].input;
      const TwOutput typed =
          input == OUTPUT ? tw_node_output (node, 0) : node->inputs[input == LAST_INPUT ? node->n_inputs - 1 : input];

      add_attr (writer, type_attrs[row].types[i].name, TF__ATTR_VALUE__VALUE_TYPE)->type =
          get_data_type (tw_output_get_info (typed)->dtype);
    }
}

/* A tensor list has its length as N or, if the types may differ, a list of types. */
static void
add_variadic_attrs (const NodeWriter *writer)
{
  const TwNode *const node = writer->node;
  const bool dequeues = tw_node_has_trait (node, TW_TRAIT_DEQUEUE);
  const bool enqueues = tw_node_has_trait (node, TW_TRAIT_ENQUEUE);
  const int fixed_input_count = tw_op_count_ports (node->op) - 1;
  const int count = dequeues ? node->n_outputs : node->n_inputs - fixed_input_count;

  if (dequeues || enqueues || tw_node_is (node, "Assert") || tw_node_is (node, "IdentityN"))
    {
      const char *const name = dequeues ? "component_types" : enqueues ? "Tcomponents" : "T";
      Tf__AttrValue__List *const list = add_attr (writer, name, TF__ATTR_VALUE__VALUE_LIST)->list;

      list->type = tw_pool_new (writer->pool, int32_t, count);
      for (int i = 0; i < count; i++)
        list->type[list->n_type++] = get_data_type (
            tw_output_get_info (dequeues ? tw_node_output (node, i) : node->inputs[fixed_input_count + i])->dtype);
    }
  else if (tw_op_has_list_port (node->op))
    add_attr (writer, "N", TF__ATTR_VALUE__VALUE_I)->i = tw_node_is (node, "DynamicStitch") ? count / 2 : count;
}

static void
add_output_shapes (const NodeWriter *writer)
{
  Tf__AttrValue__List *const list = add_attr (writer, "_output_shapes", TF__ATTR_VALUE__VALUE_LIST)->list;

  list->shape = tw_pool_new (writer->pool, Tf__Shape *, writer->node->n_outputs);
  for (int i = 0; i < writer->node->n_outputs; i++)
    list->shape[list->n_shape++] = write_shape (writer->pool, writer->node->outputs[i].shape);
}

static void
add_edges (const NodeWriter *writer)
{
  const TwNode *const node = writer->node;
  Tf__NodeDef *const proto = writer->proto;

  proto->input = tw_pool_new (writer->pool, char *, node->n_inputs + node->n_controls);
  for (int i = 0; i < node->n_inputs; i++)
    proto->input[proto->n_input++] = node->inputs[i].index == 0
                                         ? node->inputs[i].node->name
                                         : tw_pool_add (writer->pool, tw_output_name (node->inputs[i]));
  for (int i = 0; i < node->n_controls; i++)
    proto->input[proto->n_input++] = tw_pool_add (writer->pool, g_strconcat ("^", node->controls[i]->name, NULL));
}

/* Some Tensorwalk ops correspond to several TensorFlow ops. */
static const char *
get_tensorflow_op_name (const TwNode *node)
{
  if (tw_node_is (node, "Variable"))
    return "VariableV2";
  if (tw_node_is (node, "RealDiv") && tw_dtype_in (node->outputs[0].dtype, TW_INTEGERS))
    return "Div";
  return tw_node_is (node, "Missing") ? tw_attr_string (node->attrs, "op") : node->op->name;
}

static Tf__NodeDef *
write_node (GPtrArray *pool, const TwNode *node, bool is_structure_only)
{
  const NodeWriter writer = { pool, node, tw_pool_new_message (pool, &tf__node_def__descriptor) };
  Tf__NodeDef *const proto = writer.proto;

  proto->name = node->name;
  proto->op = (char *) get_tensorflow_op_name (node);
  proto->device = node->device;
  proto->attr = tw_pool_new (pool, Tf__NodeDef__Attr *, MAX_ATTRS);
  add_edges (&writer);
  add_type_attrs (&writer);
  add_variadic_attrs (&writer);
  for (const TwAttrSpec *spec = node->op->attrs; spec != NULL && spec->name != NULL; spec++)
    if (!can_omit_attr (node, spec))
      add_declared_attr (&writer, spec);
  if (tw_node_is (node, "Const"))
    add_attr (&writer, "value", TF__ATTR_VALUE__VALUE_TENSOR)->tensor =
        write_tensor (pool, node->outputs[0].value,
                      !is_structure_only || node->outputs[0].value->size <= MAX_STRUCTURE_CONSTANT_ELEMENTS);
  if (is_structure_only)
    add_output_shapes (&writer);
  return proto;
}

static GBytes *
write_graph (const GPtrArray *nodes, bool is_structure_only, const char *settings, GError **error)
{
  g_autoptr (GPtrArray) pool = g_ptr_array_new_with_free_func (g_free);
  Tf__GraphDef__Versions versions = TF__GRAPH_DEF__VERSIONS__INIT;
  Tf__GraphDef graph = TF__GRAPH_DEF__INIT;

  versions.has_producer = true;
  versions.producer = PRODUCER;
  graph.versions = &versions;
  graph.node = tw_pool_new (pool, Tf__NodeDef *, nodes->len);
  for (guint i = 0; i < nodes->len; i++)
    graph.node[graph.n_node++] = write_node (pool, nodes->pdata[i], is_structure_only);
  for (guint i = 0; settings != NULL && i < nodes->len; i++)
    if (tw_node_is (nodes->pdata[i], "Placeholder"))
      {
        const NodeWriter writer = { pool, nodes->pdata[i], graph.node[i] };

        add_attr (&writer, TW_GRAPHDEF_SETTINGS_ATTR, TF__ATTR_VALUE__VALUE_S)->s = text_as_bytes (settings);
        break;
      }
  return tw_protobuf_pack (&graph.base, error);
}

GBytes *
tw_graphdef_write_nodes (const GPtrArray *nodes, const char *settings, GError **error)
{
  return write_graph (nodes, false, settings, error);
}

GBytes *
tw_graphdef_write_structure (TwGraph *graph, GError **error)
{
  g_autoptr (GPtrArray) nodes = g_ptr_array_new ();
  const int count = tw_graph_count_nodes (graph);

  for (int id = 0; id < count; id++)
    g_ptr_array_add (nodes, (gpointer) tw_graph_get_node (graph, id));
  return write_graph (nodes, true, NULL, error);
}
