/* The tables that name ops agree with the op registry, and the op lists in docs/ agree with those tables. */
#include "engine/graph/op.h"
#include "engine/interop/mapping/elementwise-map.h"
#include "engine/interop/onnx/ops/op-def.h"
#ifdef HAVE_OPENCL
#include "engine/devices/opencl/kernel-tables.h"
#endif

/* The paragraphs and tables under a second-level heading of docs/file_name. */
[[nodiscard]] static GStrv
read_section_blocks (const char *file_name, const char *heading)
{
  g_autofree char *path = g_test_build_filename (G_TEST_DIST, "..", "docs", file_name, NULL);
  g_autofree char *marker = g_strdup_printf ("\n## %s\n\n", heading);
  g_autofree char *text = NULL;
  g_autoptr (GError) error = NULL;

  g_file_get_contents (path, &text, NULL, &error);
  g_assert_no_error (error);

  const char *const start = strstr (text, marker);
  g_assert_nonnull (start);

  g_auto (GStrv) sections = g_strsplit (start + strlen (marker), "\n## ", 2);
  return g_strsplit (sections[0], "\n\n", -1);
}

[[nodiscard]] static GHashTable *
create_name_set (void)
{
  return g_hash_table_new (g_str_hash, g_str_equal);
}

/* Adds the text of each Markdown code span in block to names. */
static void
add_code_spans (GHashTable *names, const char *block)
{
  g_auto (GStrv) parts = g_strsplit (block, "`", -1);
  const guint part_count = g_strv_length (parts);

  for (guint i = 1; i < part_count; i += 2)
    g_hash_table_add (names, (gpointer) g_intern_string (parts[i]));
}

static void
expect_subset (GHashTable *subset, GHashTable *superset, const char *failure_message)
{
  g_autoptr (GList) names = g_hash_table_get_keys (subset);

  for (const GList *name = names; name != NULL; name = name->next)
    if (!g_hash_table_contains (superset, name->data))
      g_test_fail_printf ("%s: %s", failure_message, (const char *) name->data);
}

static void
test_onnx_documentation (void)
{
  g_auto (GStrv) blocks = read_section_blocks ("onnx-import.md", "What runs");
  g_autoptr (GHashTable) documented = create_name_set ();
  g_autoptr (GHashTable) implemented = create_name_set ();

  add_code_spans (documented, blocks[0]);
  for (const TwOnnxOp *op = tw_onnx_list_ops (); op->name != NULL; op++)
    g_assert_true (g_hash_table_add (implemented, (gpointer) op->name));

  /* These are item types of the importer, not ONNX ops. */
  g_assert_true (g_hash_table_remove (implemented, "Input"));
  g_assert_true (g_hash_table_remove (implemented, "Missing"));
  g_assert_true (g_hash_table_remove (implemented, "MissingSource"));
  expect_subset (implemented, documented, "docs/onnx-import.md omits an imported op");
  expect_subset (documented, implemented, "docs/onnx-import.md lists an op that is not imported");
}

static void
test_gpu_documentation (void)
{
#ifdef HAVE_OPENCL
  g_auto (GStrv) blocks = read_section_blocks ("devices.md", "What a GPU can do");
  g_autoptr (GHashTable) documented = create_name_set ();
  g_autoptr (GHashTable) implemented = create_name_set ();
  int table_count = 0;

  for (char **block = blocks; *block != NULL; block++)
    {
      if (**block != '|')
        continue;
      add_code_spans (documented, *block);
      if (table_count++ > 0)
        continue;

      /* The first table implies the gradient ops of its entries. */
      for (const TwOp *const *op = tw_ops_list (); *op != NULL; op++)
        if ((*op)->gradient_of != NULL && g_hash_table_contains (documented, (*op)->gradient_of))
          g_hash_table_add (documented, (gpointer) (*op)->name);
    }
  for (const TwGpuKernel *const *family = tw_gpu_kernel_tables; *family != NULL; family++)
    for (const TwGpuKernel *kernel = *family; kernel->op != NULL; kernel++)
      g_hash_table_add (implemented, (gpointer) kernel->op);
  expect_subset (implemented, documented, "docs/devices.md omits an op with a GPU kernel");
  expect_subset (documented, implemented, "docs/devices.md lists an op without a GPU kernel");
#else
  g_test_skip ("Built without OpenCL, so there are no GPU kernel tables");
#endif
}

static void
test_elementwise_map (void)
{
  for (const TwElementwiseMapping *mapping = tw_elementwise_map; mapping->op != NULL; mapping++)
    {
      const TwOp *const op = tw_op_find (mapping->op);
      const bool is_unary = mapping->kind == TW_MAPPING_ACTIVATION || mapping->kind == TW_MAPPING_UNARY;

      g_assert_nonnull (op);
      g_assert_cmpstr (op->name, ==, mapping->op);
      g_assert_cmpint (op->rule_kind, ==, TW_RULE_ELEMENTWISE);
      g_assert_cmpint (tw_op_count_ports (op), ==, is_unary ? 1 : 2);
      g_assert_true (tw_elementwise_map_find_by_op (mapping->op) == mapping);
      if (mapping->onnx != NULL)
        g_assert_true (tw_elementwise_map_find_by_onnx (mapping->onnx) == mapping);
      else
        g_assert_null (mapping->torch);
    }
}

static void
test_op_descriptors (void)
{
  for (const TwOp *const *entry = tw_ops_list (); *entry != NULL; entry++)
    {
      const TwOp *const op = *entry;
      const bool is_named_as_gradient = g_regex_match_simple ("Grad(V[0-9])?$|Backprop", op->name, 0, 0);

      if (is_named_as_gradient != (op->gradient_of != NULL))
        g_test_fail_printf ("%s: gradient_of must be set for gradient ops, and only for them", op->name);
      if ((op->rule != NULL) != (op->rule_kind != TW_RULE_NONE))
        g_test_fail_printf ("%s: rule and rule_kind must be set together", op->name);
      if ((op->category == TW_CATEGORY_OPTIMIZER) != tw_op_has_trait (op, TW_TRAIT_OPTIMIZER_UPDATE))
        g_test_fail_printf ("%s: TW_CATEGORY_OPTIMIZER and TW_TRAIT_OPTIMIZER_UPDATE must be set together", op->name);
      if (op->gradient_of != NULL)
        {
          const TwOp *const forward_op = tw_op_get_forward_op (op);

          g_assert_nonnull (forward_op);
          g_assert_cmpstr (forward_op->name, ==, op->gradient_of);
          g_assert_nonnull (forward_op->gradient);
        }
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/op-tables/descriptors", test_op_descriptors);
  g_test_add_func ("/op-tables/elementwise-map", test_elementwise_map);
  g_test_add_func ("/op-tables/onnx-documentation", test_onnx_documentation);
  g_test_add_func ("/op-tables/gpu-documentation", test_gpu_documentation);
  return g_test_run ();
}
