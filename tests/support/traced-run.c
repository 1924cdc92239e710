/* Completed, traced runs of full models. */
#include "tests/support/traced-run.h"

#include "engine/core/tensor-elements.h"
#include "engine/datasets/dataset.h"
#include "engine/interop/model-import.h"
#include "engine/lowering/network.h"
#include "tests/support/documents.h"

#include <math.h>

TwModel *
open_model (const char *name)
{
  g_autoptr (GError) error = NULL;
  TwModel *model = tw_model_open (
      g_str_has_suffix (name, ".json") ? g_test_get_filename (G_TEST_DIST, "data", name, NULL) : name, &error);

  g_assert_no_error (error);
  return model;
}

static TwTensor *
make_image (TwShape shape)
{
  g_autoptr (TwDataset) digits = tw_dataset_new_digits (NULL);
  g_autoptr (TwTensor) digit = tw_samples_get_image (&digits->test, 0);

  shape.dims[0] = 1;

  TwTensor *image = tw_tensor_new (TW_FLOAT32, shape, NULL);
  for (int64_t i = 0; i < image->size; i++)
    tw_tensor_set_real (image, i,
                        image->size == digit->size ? tw_tensor_get_real (digit, i) / 255 : fabs (sin ((double) i / 7)));
  return image;
}

TwSnapshot *
run_traced (const TwModel *model)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  const TwOutput input = lowering->signature.input;
  const TwNode *const init = tw_graph_find_node (lowering->graph, "init");
  g_autoptr (TwTensor) image = input.node != NULL ? make_image (tw_output_get_info (input)->shape) : NULL;
  g_autoptr (TwRunSpec) run_spec = tw_run_spec_new_for_document (lowering, image, NULL);
  g_autoptr (TwSession) session = tw_weights_open_session (lowering, model->variables, &(TwSessionConfig) {}, NULL);

  (void) tw_lowering_check (lowering, &error);
  g_assert_no_error (error);
  if (init != NULL && g_hash_table_size (model->variables) == 0)
    g_assert_null (fetch_output (session, tw_node_output (init, TW_EFFECT)));

  TwSnapshot *snapshot = tw_snapshot_new_finished (lowering, session, run_spec, &error);
  g_assert_no_error (error);
  return snapshot;
}

TwElementRef
find_element_by_name (const TwLowering *lowering, const char *name, int64_t index)
{
  TwElementRef element = { .index = index };

  if (tw_lowering_find_output (lowering, name, &element.output, NULL))
    return element;
  for (int id = tw_graph_count_nodes (lowering->graph) - 1; id >= 0; id--)
    {
      element.output = tw_node_output (tw_graph_get_node (lowering->graph, id), 0);

      g_autofree char *found =
          element.output.node->n_outputs > 0 ? tw_explain_format_name (lowering, element.output) : NULL;
      if (g_strcmp0 (found, name) == 0)
        return element;
    }
  g_error ("No tensor is called %s", name);
}
