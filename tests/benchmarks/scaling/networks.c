/* Generates networks of any size. Their tensors are tiny, so that per-node overhead dominates. */
#include "engine/core/keyword-arguments.h"
#include "tests/benchmarks/scaling/scaling.h"

/* Appends number to name unless it is 0. */
static TwItem *
append_item (TwDocument *document, const char *type, const char *name, int number, const char *keywords,
             const TwItem *input)
{
  g_autofree char *numbered = number > 0 ? g_strdup_printf ("%s%d", name, number) : g_strdup (name);
  TwItem *item = tw_item_new (type, numbered);

  json_object_update_new (item->attrs, tw_keywords_parse (keywords, NULL));
  if (input != NULL)
    tw_item_set_input (item, 0, (TwEdge) { input->id });
  tw_document_add_item (document, item);
  return item;
}

static TwModel *
end_network (TwDocument *document, const TwItem *last)
{
  last = append_item (document, "flatten", "flatten", 0, "", last);
  last = append_item (document, "dense", "scores", 0, "units=10", last);
  append_item (document, "softmax", "output", 0, "", last);
  return tw_model_new (document);
}

static const TwItem *
begin_network (TwDocument *document)
{
  return append_item (document, "max-pool", "pool", 0, "size=7", append_item (document, "input", "input", 0, "", NULL));
}

TwModel *
make_deep_network (int item_count)
{
  g_autoptr (TwDocument) document = tw_document_new ("Deep");
  const TwItem *last = begin_network (document);

  for (int block = 1; block <= item_count / 4; block++)
    {
      g_autofree char *nested_name = g_strdup_printf ("block%d/tanh", block);
      const TwItem *branch = append_item (document, "convolution", "conv", block, "filters=1, size=1", last);

      branch = append_item (document, "Tanh", nested_name, 0, "", branch);

      TwItem *const sum = append_item (document, "add", "add", block, "", branch);
      tw_item_set_input (sum, 1, (TwEdge) { last->id });
      last = append_item (document, "Tanh", "tanh", block, "", sum);
    }
  return end_network (document, last);
}

TwModel *
make_wide_network (int item_count)
{
  g_autoptr (TwDocument) document = tw_document_new ("Wide");
  const TwItem *const pool = begin_network (document);
  TwItem *const sum = append_item (document, "AddN", "sum", 0, "", NULL);

  for (int branch = 1; branch <= item_count / 4; branch++)
    {
      TwItem *const placeholder = append_item (document, "Placeholder", "fed", branch, "shape=[]", NULL);
      TwItem *const scaled = append_item (document, "Mul", "scaled", branch, "", pool);
      TwItem *const weighted = append_item (document, "Mul", "weighted", branch, "", scaled);

      placeholder->feed = json_real (1.0 / item_count);
      tw_item_set_input (scaled, 1, (TwEdge) { placeholder->id });
      tw_item_set_input (weighted, 1,
                         (TwEdge) { append_item (document, "variable", "w", branch, "value=0.5", NULL)->id });
      tw_item_set_input (sum, branch - 1, (TwEdge) { weighted->id });
    }
  return end_network (document, sum);
}

TwModel *
make_small_network (int channels)
{
  g_autoptr (TwDocument) document = tw_document_new ("Small");
  g_autofree char *keywords = g_strdup_printf ("filters=%d, size=5", channels);
  const TwItem *const conv =
      append_item (document, "convolution", "conv", 0, keywords, append_item (document, "input", "input", 0, "", NULL));

  return end_network (document, append_item (document, "max-pool", "pool", 0, "size=8", conv));
}
