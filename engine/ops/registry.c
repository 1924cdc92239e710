/* The registry: every family's table in one list. */
#include "engine/ops/families.h"

/* clang-format off */
static const TwOp *const families[] = {
  tw_ops_activation,
  tw_ops_arithmetic,
  tw_ops_batch_norm,
  tw_ops_bias,
  tw_ops_control_flow,
  tw_ops_cast,
  tw_ops_convolution,
  tw_ops_gather_scatter_nd,
  tw_ops_division,
  tw_ops_fill,
  tw_ops_unary_math,
  tw_ops_gather,
  tw_ops_concat,
  tw_ops_lrn,
  tw_ops_logic,
  tw_ops_matmul,
  tw_ops_pad,
  tw_ops_l2_loss,
  tw_ops_pooling,
  tw_ops_queue,
  tw_ops_random,
  tw_ops_reduction,
  tw_ops_tile,
  tw_ops_resize,
  tw_ops_argmax_cumsum,
  tw_ops_selection,
  tw_ops_shape,
  tw_ops_slice,
  tw_ops_softmax,
  tw_ops_constant_identity,
  tw_ops_space_batch,
  tw_ops_split,
  tw_ops_top_k,
  tw_ops_transpose,
  tw_ops_optimizer_apply,
  tw_ops_variable,
};
/* clang-format on */

typedef struct
{
  GPtrArray *ops;
  GHashTable *by_name;
} Registry;

static void
add_name (Registry *registry, const char *name, const TwOp *op)
{
  if (!g_hash_table_insert (registry->by_name, (gpointer) name, (gpointer) op))
    g_error ("duplicate op name: %s", name);
}

static gpointer
make_registry (gpointer)
{
  static Registry registry;

  registry.ops = g_ptr_array_new_null_terminated (0, NULL, TRUE);
  registry.by_name = g_hash_table_new (g_str_hash, g_str_equal);
  for (TwCategory category = 0; category < TW_N_CATEGORIES; category++)
    for (size_t i = 0; i < G_N_ELEMENTS (families); i++)
      for (const TwOp *op = families[i]; op->name != NULL; op++)
        if (op->category == category)
          {
            g_ptr_array_add (registry.ops, (gpointer) op);
            add_name (&registry, op->name, op);
            for (const char *const *alias = op->aliases; alias != NULL && *alias != NULL; alias++)
              add_name (&registry, *alias, op);
          }
  return &registry;
}

static const Registry *
get_registry (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, make_registry, NULL);
}

const TwOp *const *
tw_ops_list (void)
{
  return (const TwOp *const *) get_registry ()->ops->pdata;
}

const TwOp *
tw_op_find (const char *name)
{
  return g_hash_table_lookup (get_registry ()->by_name, name);
}
