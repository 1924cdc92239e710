/* Benchmarks one run of a three-node graph, and of ResNet-18 on a 224×224 image. The network is built with random
 * weights unless argv[1] names a model file. */
#include "engine/core/keyword-arguments.h"
#include "engine/interop/model-import.h"
#include "engine/lowering/network.h"
#include "engine/runtime/executor.h"
#include "tests/benchmarks/figures.h"
#include "tests/support/documents.h"
#include "tests/support/traced-run.h"

constexpr int ROUNDS = 31;

static double
time_runs (TwSession *session, const TwRequest *request, TwRunMode mode, int runs)
{
  double microseconds[ROUNDS];

  for (int round = 0; round < ROUNDS; round++)
    {
      const int64_t start = g_get_monotonic_time ();

      for (int i = 0; i < runs; i++)
        {
          g_autoptr (TwRun) run = tw_run_new (session, request, mode, NULL);
          TwTensor *result = NULL;

          g_assert_true (run != NULL && tw_run_finish (run, &result, NULL));
          tw_tensor_unref (result);
        }
      microseconds[round] = (double) (g_get_monotonic_time () - start) / runs;
    }
  return compute_median (microseconds, ROUNDS);
}

static void
measure_three_nodes (void)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput x = tw_build_with (&builder, "Placeholder", TW_NO_INPUTS, "dtype=float32");
  const TwOutput sum = tw_build (&builder, "Add", TW_INPUTS (x, build_constant (&builder, "4.0")));
  g_autoptr (TwSession) session = open_session (&builder);
  g_autoptr (TwTensor) value = parse_tensor_literal ("3", TW_FLOAT32);
  const TwRequest request = { TW_INPUTS (sum), 1, &(TwFeed) { x, value } };

  g_print ("three nodes: %.2f microseconds\n", time_runs (session, &request, TW_RUN_NORMAL, 5000));
}

/* An input ID of 0 means no input. */
static TwId
append_item (TwDocument *document, const char *type, const char *keywords, TwId first, TwId second)
{
  g_autofree char *name = g_strdup_printf ("layer%u", document->items->len);
  TwItem *item = tw_item_new (type, name);

  json_object_update_new (item->attrs, tw_keywords_parse (keywords, NULL));
  if (first != 0)
    tw_item_set_input (item, 0, (TwEdge) { first });
  if (second != 0)
    tw_item_set_input (item, 1, (TwEdge) { second });
  return tw_document_add_item (document, item);
}

static TwId
add_convolution (TwDocument *document, TwId input_id, int filters, int size, int stride)
{
  g_autofree char *keywords = g_strdup_printf ("filters=%d size=%d stride=%d padding=SAME", filters, size, stride);

  return append_item (document, "convolution", keywords, input_id, 0);
}

/* With its batch normalization folded into the convolutions, as exporters do. */
static TwModel *
build_resnet (void)
{
  g_autoptr (TwDocument) document = tw_document_new ("ResNet-18");
  TwId last = append_item (document, "input", "height=224 width=224 channels=3", 0, 0);

  last = append_item (document, "activation", "", add_convolution (document, last, 64, 7, 2), 0);
  last = append_item (document, "max-pool", "size=3 stride=2 padding=SAME", last, 0);
  for (int block = 0; block < 8; block++)
    {
      const int filters = 64 << block / 2;
      const int stride = block > 0 && block % 2 == 0 ? 2 : 1;
      const TwId inner =
          append_item (document, "activation", "", add_convolution (document, last, filters, 3, stride), 0);
      const TwId outer = add_convolution (document, inner, filters, 3, 1);
      const TwId shortcut = stride > 1 ? add_convolution (document, last, filters, 1, stride) : last;

      last = append_item (document, "activation", "", append_item (document, "add", "", outer, shortcut), 0);
    }
  append_item (document, "dense", "units=1000", append_item (document, "global-pool", "", last, 0), 0);
  return tw_model_new (document);
}

static void
measure_image (const TwModel *model)
{
  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  g_autoptr (TwSession) session = tw_weights_open_session (lowering, model->variables, NULL, NULL);
  g_autoptr (TwTensor) image = tw_tensor_new (TW_FLOAT32, TW_SHAPE (1, 224, 224, 3), NULL);
  const TwRequest request = { TW_INPUTS (lowering->signature.output), 1,
                              &(TwFeed) { lowering->signature.input, image } };

  for (int64_t i = 0; i < image->size; i++)
    ((float *) image->data)[i] = (float) g_random_double ();
  g_print ("one image: %.1f ms\n", time_runs (session, &request, TW_RUN_NORMAL, 1) / 1000);
  g_print ("one image, traced: %.1f ms\n", time_runs (session, &request, TW_RUN_TRACED, 1) / 1000);
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TwModel) model = argc > 1 ? tw_model_open (argv[1], &error) : build_resnet ();

  g_assert_no_error (error);
  measure_three_nodes ();
  measure_image (model);
  return 0;
}
