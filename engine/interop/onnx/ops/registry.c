/* The registry of ONNX ops, and the TwLayer for each. */
#include "engine/core/keyword-arguments.h"
#include "engine/interop/onnx/ops/lowering-context.h"

static const TwOnnxOp *const families[] = {
  tw_onnx_ops_elementwise, tw_onnx_ops_nn,     tw_onnx_ops_reduction,
  tw_onnx_ops_resize,      tw_onnx_ops_shape,  tw_onnx_ops_slice,
  tw_onnx_ops_source,      tw_onnx_ops_window, NULL,
};

typedef struct
{
  TwLayer layer;
  const TwOnnxOp *op;
  GOnce ports[1 << TW_ONNX_MAX_PORTS]; /* indexed by the bit mask of inputs that are edges */
} RegisteredOp;

static gpointer
collect_ops (gpointer)
{
  GArray *ops = g_array_new (TRUE, TRUE, sizeof (TwOnnxOp));
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);

  for (const TwOnnxOp *const *family = families; *family != NULL; family++)
    for (const TwOnnxOp *op = *family; op->name != NULL; op++)
      {
        g_hash_table_add (names, (gpointer) op->name);
        g_array_append_vals (ops, op, 1);
      }
  for (const TwElementwiseMapping *mapping = tw_elementwise_map; mapping->op != NULL; mapping++)
    if (mapping->onnx != NULL && !g_hash_table_contains (names, mapping->onnx))
      {
        const TwOnnxOp op = tw_onnx_make_elementwise_op (mapping);

        g_array_append_val (ops, op);
      }
  return g_array_free (ops, FALSE);
}

const TwOnnxOp *
tw_onnx_list_ops (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, collect_ops, NULL);
}

static TwAttrKind
infer_attr_kind (const char *name, const json_t *default_value)
{
  if (g_str_equal (name, "shape"))
    return TW_ATTR_SHAPE;
  if (json_is_real (default_value))
    return TW_ATTR_FLOAT;
  if (json_is_string (default_value))
    return TW_ATTR_STRING;
  if (json_is_array (default_value))
    return TW_ATTR_INTS;
  return json_is_object (default_value) ? TW_ATTR_TENSOR : TW_ATTR_INT;
}

/* An attribute's title is its name, as in ONNX's documentation. */
static const TwAttrSpec *
make_attrs (const TwOnnxOp *op)
{
  static const TwAttrSpec trainable = { "trainable", TW_ATTR_BOOL, N_ ("Trainable"), "false" };
  g_autoptr (json_t) defaults = tw_keywords_parse (op->attrs != NULL ? op->attrs : "", NULL);
  GArray *specs = g_array_new (TRUE, FALSE, sizeof (TwAttrSpec));
  const char *name = NULL;
  json_t *default_value = NULL;

  if (op->weights[0] != NULL || op->weights[1] != NULL)
    g_array_append_val (specs, trainable);
  json_object_foreach (defaults, name, default_value)
    {
      const char *const interned_name = g_intern_string (name);
      const TwAttrSpec spec = { interned_name, infer_attr_kind (name, default_value), interned_name,
                                json_is_null (default_value) ? NULL : tw_json_dump (default_value, 0),
                                .optional = true };

      g_array_append_val (specs, spec);
    }
  return (const TwAttrSpec *) g_array_free (specs, FALSE);
}

static RegisteredOp *
make_entry (const TwOnnxOp *op)
{
  static const TwPort ports[] = { { "input", .flags = TW_PORT_LIST }, {} };
  RegisteredOp *entry = g_new0 (RegisteredOp, 1);

  entry->op = op;
  entry->layer = (TwLayer) {
    .name = g_strconcat (TW_ONNX_PREFIX, op->name, NULL),
    .stem = op->name,
    .title = op->name,
    .summary = op->summary != NULL ? op->summary : tw_op_find (op->base_op)->summary,
    .section = TW_SECTION_NONE,
    .inputs = op->inputs[0] != NULL ? ports : NULL,
    .attrs = make_attrs (op),
    .is_imported = true,
    .expand = tw_onnx_expand,
    .describe = op->describe,
    .get_ports = tw_onnx_find_ports,
  };
  return entry;
}

static gpointer
make_entries (gpointer)
{
  GHashTable *entries = g_hash_table_new (g_str_hash, g_str_equal);

  for (const TwOnnxOp *op = tw_onnx_list_ops (); op->name != NULL; op++)
    {
      RegisteredOp *entry = make_entry (op);

      g_hash_table_insert (entries, (gpointer) entry->layer.name, entry);
    }
  return entries;
}

static RegisteredOp *
find_entry (const char *type)
{
  static GOnce once = G_ONCE_INIT;

  return g_str_has_prefix (type, TW_ONNX_PREFIX) ? g_hash_table_lookup (g_once (&once, make_entries, NULL), type)
                                                 : NULL;
}

const TwLayer *
tw_onnx_find_layer (const char *type)
{
  const RegisteredOp *const entry = find_entry (type);

  return entry != NULL ? &entry->layer : NULL;
}

const TwOnnxOp *
tw_onnx_find_op (const char *type)
{
  const RegisteredOp *const entry = find_entry (type);

  return entry != NULL ? entry->op : NULL;
}

typedef struct
{
  const TwOnnxOp *op;
  unsigned int connected; /* a bit for each input */
} PortMask;

static gpointer
make_ports (gpointer data)
{
  const PortMask *const mask = data;
  TwPort *ports = g_new0 (TwPort, TW_ONNX_MAX_PORTS + 1);
  int count = 0;

  for (int input = 0; input < TW_ONNX_MAX_PORTS; input++)
    if (mask->connected >> input & 1)
      ports[count++].name = mask->op->inputs[input];
  return ports;
}

const TwPort *
tw_onnx_find_ports (const TwItem *item)
{
  RegisteredOp *const entry = find_entry (item->type);
  const json_t *const operands = json_object_get (item->attrs, "operands");
  PortMask mask = { entry != NULL ? entry->op : NULL };

  if (entry == NULL || tw_onnx_is_variadic (entry->op))
    return NULL;
  for (size_t input = 0; input < json_array_size (operands); input++)
    {
      const json_t *const operand = json_array_get (operands, input);

      if (input >= TW_ONNX_MAX_PORTS || entry->op->inputs[input] == NULL)
        return NULL; /* a later opset has added an input */
      mask.connected |= (unsigned int) (json_is_object (operand) && json_object_size (operand) == 0) << input;
    }
  return mask.connected != 0 ? g_once (&entry->ports[mask.connected], make_ports, &mask) : NULL;
}

TwDataLayout
tw_onnx_get_weights_layout (const TwOnnxOp *op, int input, int rank)
{
  return op->layout_constraint == TW_ONNX_LAYOUT_FEATURE_MAPS && input == 1 && rank == 4 ? TW_DATA_LAYOUT_HWIO
                                                                                         : TW_DATA_LAYOUT_NATIVE;
}

const char *
tw_onnx_get_type_name (int64_t type)
{
  static const char *const names[] = {
    "UNDEFINED", "float32", "uint8",   "int8",    "UINT16", "int16",  "int32",     "int64",
    "STRING",    "bool",    "float32", "float64", "UINT32", "UINT64", "complex64", "complex128",
    "BFLOAT16",  "FLOAT8",  "FLOAT8",  "FLOAT8",  "FLOAT8", "UINT4",  "INT4",
  };

  return names[type > 0 && type < (int64_t) G_N_ELEMENTS (names) ? type : 0];
}
