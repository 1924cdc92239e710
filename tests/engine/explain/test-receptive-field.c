/* Receptive fields, compared with an exhaustive traversal of every term of every element. */
#include "engine/explain/receptive-field.h"
#include "engine/graph/explanation.h"
#include "tests/support/documents.h"
#include "tests/support/traced-run.h"

static TwId
add_binary_item (TwDocument **document, const char *type, TwId first, TwId second)
{
  const TwId id = add_item (document, type, "", first);
  TwDocument *edited = tw_document_copy (*document);

  tw_item_set_input (tw_document_edit_item (edited, id), 1, (TwEdge) { second });
  apply_edit (document, edited);
  return id;
}

/* Marks the input elements that the marked output elements depend on. */
static void
mark_inputs (GHashTable *marks, const TwOpContext *context)
{
  for (int output = 0; output < context->n_out; output++)
    {
      const bool *const marked = g_hash_table_lookup (marks, &context->node->outputs[output]);

      for (int64_t element = 0; marked != NULL && element < context->out[output].value->size; element++)
        {
          g_auto (TwExplanation) explanation = {};

          if (!marked[element])
            continue;
          tw_explain (context, output, element, &explanation);
          for (guint i = 0; i < explanation.terms->len; i++)
            for (int k = 0; k < g_array_index (explanation.terms, TwTerm, i).n_factors; k++)
              {
                const TwFactor factor = g_array_index (explanation.terms, TwTerm, i).factors[k];
                const TwValueInfo *const info = tw_output_get_info (context->node->inputs[factor.input]);

                if (!g_hash_table_contains (marks, info))
                  g_hash_table_insert (marks, (gpointer) info, g_new0 (bool, context->in[factor.input].value->size));
                ((bool *) g_hash_table_lookup (marks, info))[factor.index] = true;
              }
        }
    }
}

static void
expect_bounds (const TwIndexBox *region, const bool *marked)
{
  for (int axis = 0; axis < region->shape.rank; axis++)
    {
      int64_t first = INT64_MAX;
      int64_t last = -1;

      for (int64_t element = 0; element < tw_shape_size (&region->shape); element++)
        if (marked[element])
          {
            int64_t coordinates[TW_MAX_RANK];

            tw_shape_unravel (&region->shape, element, coordinates);
            first = MIN (first, coordinates[axis]);
            last = MAX (last, coordinates[axis]);
          }
      g_assert_cmpint (region->first[axis], ==, first);
      g_assert_cmpint (region->last[axis], ==, last);
    }
}

static void
expect_field (const TwSnapshot *snapshot, TwElementRef element)
{
  g_autoptr (TwReceptiveField) field = tw_receptive_field_new (snapshot, element);
  g_autoptr (GHashTable) marks = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  bool *start = g_new0 (bool, tw_snapshot_get_value (snapshot, element.output)->size);

  start[element.index] = true;
  g_hash_table_insert (marks, (gpointer) tw_output_get_info (element.output), start);
  for (int position = snapshot->position - 1; position >= 0; position--)
    mark_inputs (marks, &snapshot->records[position]->context);
  g_hash_table_remove (marks, tw_output_get_info (element.output));
  g_assert_cmpuint (g_hash_table_size (marks), >, 3);

  for (int id = 0; id < tw_graph_count_nodes (snapshot->lowering->graph); id++)
    {
      const TwNode *const node = tw_graph_get_node (snapshot->lowering->graph, id);

      for (int output = 0; output < node->n_outputs; output++)
        {
          const bool *const marked = g_hash_table_lookup (marks, &node->outputs[output]);
          const TwIndexBox *const region = tw_receptive_field_get (field, tw_node_output (node, output));

          g_assert_true ((marked == NULL) == (region == NULL));
          if (region != NULL && marked != NULL)
            expect_bounds (region, marked);
        }
    }
}

static void
test_strides_padding_and_branches (void)
{
  g_autoptr (TwDocument) document = tw_document_new ("");
  const TwId input = add_item (&document, "input", "height=37 width=30 channels=3", 0);
  const TwId stem = add_item (&document, "convolution", "filters=12 size=3 stride=2 padding=SAME", input);
  const TwId padded =
      add_binary_item (&document, "Pad", stem, add_item (&document, "Const", "value=[[0,0],[2,2],[1,3],[0,0]]", 0));
  const TwId wide = add_item (&document, "convolution", "filters=12 size=5 padding=VALID", padded);
  const TwId sum = add_binary_item (&document, "Add", add_item (&document, "batch-norm", "", wide), stem);
  const TwId pool = add_item (&document, "max-pool", "size=3 stride=2 padding=SAME", sum);
  const TwId last = add_item (&document, "convolution", "filters=2 size=3 padding=SAME", pool);
  g_autoptr (TwModel) model = tw_model_new (document);
  g_autoptr (TwSnapshot) snapshot = run_traced (model);
  const TwOutput end = tw_lowering_get_item (snapshot->lowering, last)->result;
  const int64_t size = tw_snapshot_get_value (snapshot, end)->size;

  for (int64_t index = 0; index < size; index += size / 5 - 1)
    expect_field (snapshot, (TwElementRef) { end, index });
  expect_field (snapshot, (TwElementRef) { end, size - 1 });
}

static void
test_through_dense_layers (void)
{
  g_autoptr (TwModel) model = open_model ("lenet");
  g_autoptr (TwSnapshot) snapshot = run_traced (model);

  expect_field (snapshot, find_element_by_name (snapshot->lowering, "classifier/flatten", 123));
  expect_field (snapshot, find_element_by_name (snapshot->lowering, "output", 7));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/field/strides-padding-and-branches", test_strides_padding_and_branches);
  g_test_add_func ("/field/through-dense-layers", test_through_dense_layers);
  return g_test_run ();
}
