/* The numbers and tokens that mutations insert. The tokens come from the registries, so a new op is fuzzed too. */
#include "engine/core/keyword-arguments.h"
#include "engine/interop/onnx/ops/op-def.h"
#include "tests/fuzz/mutate.h"

/* Tokens that only the importers use. Each line is one category. */
static const char *const importer_tokens[] = {
  "DT_FLOAT DT_DOUBLE DT_INT32 DT_INT64 DT_UINT8 DT_BOOL DT_STRING DT_COMPLEX64 DT_HALF DT_RESOURCE DT_FLOAT_REF",
  "float_val double_val int_val int64_val bool_val string_val scomplex_val dcomplex_val tensor_content half_val",
  "node node_def attr input dim size list shape tensor type func s i f b unknown_rank device ret control_ret",
  "VariableV2 VarHandleOp ReadVariableOp AssignVariableOp RestoreV2 IdentityN If StatelessIf PartitionedCall",
  "PartitionedCall StatefulPartitionedCall IteratorGetNext Identity Placeholder Const",
  "NHWC NCHW",
  "NOTSET SAME_UPPER SAME_LOWER VALID",
  "constant reflect edge wrap nearest linear cubic DCR CRD",
  "half_pixel pytorch_half_pixel half_pixel_symmetric align_corners asymmetric tf_half_pixel_for_nn",
  "round_prefer_floor round_prefer_ceil floor ceil stretch not_larger not_smaller",
  "weights initializer switch update folded aside",
  "BOOL U8 I8 U16 I16 F16 BF16 U32 I32 F32 U64 I64 F64",
  "b1 u1 i1 u2 i2 f2 u4 i4 f4 u8 i8 f8 c8 c16 U3 S3 O",
  "True False",
  "label class y id index pixel1 pixel10 total nan 1,5 1,234 标签 ７",
};

static void
add_category (GPtrArray *categories, const char *const *tokens)
{
  GPtrArray *category = g_ptr_array_new ();

  for (; *tokens != NULL; tokens++)
    g_ptr_array_add (category, (gpointer) g_intern_string (*tokens));
  g_ptr_array_add (categories, category);
}

static void
add_attrs (GPtrArray *categories, GPtrArray *names, const TwAttrSpec *specs)
{
  for (; specs != NULL && specs->name != NULL; specs++)
    {
      g_ptr_array_add (names, (gpointer) specs->name);
      if (specs->choices != NULL)
        add_category (categories, specs->choices);
    }
}

static GPtrArray *
start_category (GPtrArray *categories)
{
  g_ptr_array_add (categories, g_ptr_array_new ());
  return categories->pdata[categories->len - 1];
}

static void
add_onnx (GPtrArray *categories)
{
  GPtrArray *const ops = start_category (categories);
  GPtrArray *const layers = start_category (categories);
  GPtrArray *const attrs = start_category (categories);

  for (const TwOnnxOp *op = tw_onnx_list_ops (); op->name != NULL; op++)
    {
      g_autofree char *type = g_strconcat (TW_ONNX_PREFIX, op->name, NULL);

      g_ptr_array_add (ops, (gpointer) op->name);
      g_ptr_array_add (layers, (gpointer) tw_onnx_find_layer (type)->name);
      add_attrs (categories, attrs, tw_onnx_find_layer (type)->attrs);
    }
}

/* Returns the categories, each an array of tokens. */
static gpointer
build_categories (gpointer)
{
  GPtrArray *categories = g_ptr_array_new ();
  GPtrArray *const ops = start_category (categories);
  GPtrArray *const layers = start_category (categories);
  GPtrArray *const attrs = start_category (categories);
  GPtrArray *const types = start_category (categories);

  for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
    {
      g_ptr_array_add (ops, (gpointer) (*op)->name);
      for (const char *const *alias = (*op)->aliases; alias != NULL && *alias != NULL; alias++)
        g_ptr_array_add (ops, (gpointer) *alias);
      add_attrs (categories, attrs, (*op)->attrs);
    }
  for (const TwLayer *const *layer = tw_layers_list (); *layer != NULL; layer++)
    {
      g_ptr_array_add (layers, (gpointer) (*layer)->name);
      add_attrs (categories, attrs, (*layer)->attrs);
    }
  for (TwDType dtype = TW_FLOAT32; dtype <= TW_RESOURCE; dtype++)
    g_ptr_array_add (types, (gpointer) tw_dtype_name (dtype));
  add_onnx (categories);
  for (size_t i = 0; i < G_N_ELEMENTS (importer_tokens); i++)
    {
      g_auto (GStrv) tokens = g_strsplit (importer_tokens[i], " ", -1);

      add_category (categories, (const char *const *) tokens);
    }
  return categories;
}

static const GPtrArray *
get_categories (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, build_categories, NULL);
}

const char *
random_similar_token (Mutator *mutator, const char *old)
{
  const GPtrArray *const categories = get_categories ();
  const guint first = random_index (mutator, categories->len);

  for (guint i = 0; i < categories->len; i++)
    {
      GPtrArray *const category = categories->pdata[(first + i) % categories->len];

      if (g_ptr_array_find_with_equal_func (category, old, g_str_equal, NULL))
        return category->pdata[random_index (mutator, category->len)];
    }
  return NULL;
}

const char *
random_token (Mutator *mutator)
{
  const GPtrArray *const category = get_categories ()->pdata[random_index (mutator, get_categories ()->len)];

  return category->pdata[random_index (mutator, category->len)];
}

int64_t
random_integer (Mutator *mutator, int64_t old)
{
  static const int64_t boundary_values[] = {
    0,         0,         -1,        255,       4097,      1000000,       INT32_MAX,
    INT32_MIN, 1LL << 30, 1LL << 32, 1LL << 62, INT64_MAX, INT64_MIN + 1, INT64_MIN
  };

  switch (random_index (mutator, 8))
    {
    case 0:
      return (int64_t) ((uint64_t) old + (random_one_in (mutator, 2) ? 1 : -1));
    case 1:
      return (int64_t) (UINT64_C (1) << random_index (mutator, 64));
    case 2:
    case 3:
    case 4:
      return boundary_values[random_index (mutator, G_N_ELEMENTS (boundary_values))];
    default:
      return (int64_t) random_index (mutator, 13) - 3;
    }
}

double
random_real (Mutator *mutator)
{
  static const double boundary_values[] = { 0, -0.0, 1, -1, 0.5, 2, 1e-40, 1e-8, 3e9, -3e9, 1e19, 3e38, 1e308, -1e308 };

  return boundary_values[random_index (mutator, G_N_ELEMENTS (boundary_values))];
}
