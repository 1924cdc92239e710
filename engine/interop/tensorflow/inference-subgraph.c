/* Finds the inference subgraph of a TensorFlow graph, in several passes over its items in lowering order. */
#include "engine/interop/tensorflow/inference-subgraph.h"

#include "engine/document/name-scope.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/network.h"
#include "engine/lowering/unsupported-op.h"

#include <string.h>

typedef struct
{
  bool is_used;
  bool is_training;         /* is or depends on a training or saver node */
  bool reaches_layer;       /* its value flows into a convolution or a matrix multiplication */
  bool depends_on_input;    /* its value depends on what is fed */
  bool is_output_candidate; /* the network's deepest item, or a descendant of it */
  bool is_retained;
  int layer_count, depth; /* on the longest path to it from an input */
} ItemFlags;

typedef struct
{
  const TwLowering *lowering;
  TwDocument *draft;
  ItemFlags *flags; /* by id */
  bool has_variables;
} SubgraphAnalysis;

static const TwItem *
get_item (const SubgraphAnalysis *analysis, guint index)
{
  return tw_lowering_get_nth_item (analysis->lowering, index)->item;
}

static bool
contains_keyword (const char *name, const char *const *keywords)
{
  g_autofree char *lower = g_ascii_strdown (name, -1);

  while (*keywords != NULL && strstr (lower, *keywords) == NULL)
    keywords++;
  return *keywords != NULL;
}

static bool
is_placeholder (const TwItem *item)
{
  return g_str_has_prefix (item->type, "Placeholder");
}

/* The output of an in-graph input pipeline: the images first, then their labels. */
static bool
is_batch_source (const TwItem *item)
{
  return g_str_has_prefix (item->type, "IteratorGetNext") || g_str_has_prefix (item->type, "QueueDequeue");
}

static bool
is_layer (const TwItem *item)
{
  return contains_keyword (item->type, TW_NAMES ("conv2d", "conv3d", "matmul"));
}

static bool
is_for_training (const TwItem *item)
{
  return contains_keyword (item->type,
                           TW_NAMES ("apply", "assign", "crossentropy", "l2loss", "summary", "savev2", "restorev2"))
         || contains_keyword (item->name, TW_NAMES ("gradients/", "gradients_", "cross_entropy_", "logistic_loss"));
}

/* Dropout divides by the keep probability. If that is a placeholder p, or 1 − p, returns it, and sets
 * inference_value to the p that drops nothing. */
static const TwItem *
find_dropout_input (const TwDocument *document, const TwItem *division, double *inference_value)
{
  const TwItem *item = division;

  *inference_value = 1;
  for (int depth = 0; depth < 3; depth++)
    {
      item = tw_document_get_item (document, tw_document_trace_source (document, tw_item_get_input (item, 1)).source);
      if (item == NULL || !g_str_equal (item->type, "Sub"))
        break;
      *inference_value = 1 - *inference_value;
    }
  return item != NULL && is_placeholder (item) ? item : NULL;
}

/* Returns NULL unless the name and type denote a training flag or a dropout parameter. */
static json_t *
guess_feed_by_name (const TwLoweredItem *lowered)
{
  const char *const name = tw_path_get_leaf (lowered->item->name);
  const TwValueInfo *const info = lowered->n_outputs > 0 ? tw_output_get_info (lowered->result) : NULL;

  if (info == NULL || info->shape.rank > 0)
    return NULL;
  if (info->dtype == TW_BOOL)
    return json_boolean (contains_keyword (name, TW_NAMES ("test", "tst", "infer", "eval")));
  if (!tw_dtype_in (info->dtype, TW_FLOATS))
    return NULL;
  if (contains_keyword (name, TW_NAMES ("keep")))
    return json_real (1);
  return g_str_equal (name, "rate") || contains_keyword (name, TW_NAMES ("drop")) ? json_real (0) : NULL;
}

/* A placeholder's use takes precedence over its name, and is visited later. */
static void
assign_inference_feeds (const SubgraphAnalysis *analysis)
{
  for (guint i = 0; i < analysis->lowering->items->len; i++)
    {
      const TwItem *const item = get_item (analysis, i);
      const bool is_dropout_scaling =
          g_str_equal (item->type, "RealDiv") && contains_keyword (item->name, TW_NAMES ("dropout"));
      double value = 0;
      const TwItem *const input = is_dropout_scaling && !is_for_training (item)
                                      ? find_dropout_input (analysis->lowering->document, item, &value)
                                      : NULL;

      if (is_placeholder (item))
        tw_document_edit_item (analysis->draft, item->id)->feed =
            guess_feed_by_name (tw_lowering_get_nth_item (analysis->lowering, i));
      else if (input != NULL)
        {
          TwItem *const fed = tw_document_edit_item (analysis->draft, input->id);

          json_decref (fed->feed);
          fed->feed = json_real (value);
        }
    }
}

/* 0.5 is the usual dropout in tutorials, and is the same as a rate and as a keep probability. A training flag is not
 * toggled if batch norm may depend on it, because the nodes that update the moving statistics are hidden. */
static void
assign_training_feeds (const SubgraphAnalysis *analysis)
{
  bool has_batch_norm = false;

  for (guint i = 0; i < analysis->lowering->items->len; i++)
    has_batch_norm |=
        contains_keyword (get_item (analysis, i)->type, TW_NAMES ("batchnorm"))
        || contains_keyword (get_item (analysis, i)->name, TW_NAMES ("batchnorm", "batch_norm", "moments"));
  for (guint i = 0; i < analysis->lowering->items->len; i++)
    {
      const TwId id = get_item (analysis, i)->id;
      const json_t *const feed = tw_document_get_item (analysis->draft, id)->feed;

      if (json_is_real (feed) || (json_is_boolean (feed) && !has_batch_norm))
        json_object_set_new (tw_document_edit_item (analysis->draft, id)->attrs, TW_TRAINING_FEED,
                             json_is_real (feed) ? json_real (0.5) : json_boolean (json_is_false (feed)));
    }
}

/* A shapeless placeholder that directly feeds a convolution gets an image shape with the filter's input channels. */
static void
shape_image_input (const SubgraphAnalysis *analysis, const TwItem *item)
{
  const TwLoweredItem *const lowered = tw_lowering_get_item (analysis->lowering, item->id);
  const TwNode *const node = lowered->result.node;

  if (node == NULL || !tw_node_is (node, "Conv2D") || !tw_attr_is (node->attrs, "data_format", "NHWC")
      || !tw_node_is (node->inputs[0].node, "Placeholder")
      || tw_output_get_info (node->inputs[0])->shape.rank != TW_UNKNOWN
      || tw_output_get_info (node->inputs[1])->shape.rank != 4)
    return;

  const int64_t channels = tw_output_get_info (node->inputs[1])->shape.dims[2];
  if (channels == 1 || channels == 3)
    json_object_set_new (tw_document_edit_item (analysis->draft, tw_item_get_input (item, 0).source)->attrs, "shape",
                         tw_json_from_shape (&TW_SHAPE (TW_UNKNOWN, TW_UNKNOWN, TW_UNKNOWN, channels)));
}

static void
propagate_flags_backward (const SubgraphAnalysis *analysis, const TwItem *item)
{
  const bool reaches_layer = !is_for_training (item) && (is_layer (item) || analysis->flags[item->id].reaches_layer);

  for (int i = 0; i < (int) item->inputs->len; i++)
    {
      ItemFlags *const source = &analysis->flags[tw_item_get_input (item, i).source];

      source->is_used = true;
      source->reaches_layer |= reaches_layer;
    }
}

/* In a trainable graph, an input that reaches no layer is a label or a learning rate. */
static void
propagate_flags_forward (const SubgraphAnalysis *analysis, const TwItem *item)
{
  ItemFlags *const flags = &analysis->flags[item->id];
  const bool is_shape_op = g_strv_contains (TW_NAMES ("Shape", "ShapeN", "Size", "Rank"), item->type);

  flags->depends_on_input = is_placeholder (item) || is_batch_source (item) || tw_item_is_unsupported (item);
  flags->is_training = is_for_training (item)
                       || (analysis->has_variables && g_str_equal (item->type, "Placeholder") && !flags->reaches_layer
                           && tw_document_get_item (analysis->draft, item->id)->feed == NULL);
  for (int i = 0; i < (int) item->inputs->len && !is_batch_source (item); i++)
    {
      const TwEdge edge = tw_item_get_input (item, i);
      const ItemFlags *const source = &analysis->flags[edge.source];

      flags->is_training |= source->is_training
                            || (edge.output > 0 && !flags->reaches_layer && !is_layer (item)
                                && is_batch_source (tw_document_get_item (analysis->draft, edge.source)));
      if (is_shape_op || !source->depends_on_input)
        continue;
      flags->depends_on_input = true;
      flags->layer_count = MAX (flags->layer_count, source->layer_count + is_layer (item));
      flags->depth = MAX (flags->depth, source->depth + 1);
    }
}

/* The loss consumes a network's last item, so items with consumers are candidates too. */
static ItemFlags *
find_deepest_item (const SubgraphAnalysis *analysis)
{
  ItemFlags *deepest = NULL;

  for (guint i = 0; i < analysis->lowering->items->len; i++)
    {
      const TwItem *const item = get_item (analysis, i);
      ItemFlags *const flags = &analysis->flags[item->id];
      const bool can_be_output = is_layer (item)
                                 || g_strv_contains (TW_NAMES ("Add", "BiasAdd", "DepthToSpace", "LogSoftmax", "Relu",
                                                               "Sigmoid", "Softmax", "Squeeze", "Tanh"),
                                                     item->type);

      if (can_be_output && !flags->is_training && flags->layer_count > 0
          && (deepest == NULL || flags->layer_count > deepest->layer_count
              || (flags->layer_count == deepest->layer_count && flags->depth >= deepest->depth)))
        deepest = flags;
    }
  return deepest;
}

/* A frozen graph is pruned to its outputs, so all its sinks are outputs. Other graphs may contain a second copy of
 * the network. */
static bool
infer_outputs (const SubgraphAnalysis *analysis)
{
  ItemFlags *const deepest = find_deepest_item (analysis);

  if (deepest == NULL)
    return false;
  deepest->is_output_candidate = deepest->is_retained = true;
  for (guint i = 0; i < analysis->lowering->items->len; i++)
    {
      const TwItem *const item = get_item (analysis, i);
      ItemFlags *const flags = &analysis->flags[item->id];

      for (int input = 0; input < (int) item->inputs->len; input++)
        flags->is_output_candidate |= analysis->flags[tw_item_get_input (item, input).source].is_output_candidate;
      flags->is_retained |= !flags->is_used && !flags->is_training && flags->layer_count > 0
                            && tw_item_has_output (item) && (flags->is_output_candidate || !analysis->has_variables);
    }
  return true;
}

static void
assign_visibility (const SubgraphAnalysis *analysis)
{
  for (guint i = analysis->lowering->items->len; i > 0; i--)
    {
      const TwItem *const item = get_item (analysis, i - 1);
      const ItemFlags *const flags = &analysis->flags[item->id];
      const bool hides_pipeline = g_str_has_prefix (item->type, "IteratorGetNext")
                                  || tw_item_is_pipeline_end (tw_lowering_get_nth_item (analysis->lowering, i - 1));

      for (int j = 0; flags->is_retained && !hides_pipeline && j < tw_item_count_sources (item); j++)
        analysis->flags[tw_item_get_source (item, j)].is_retained = true;
      if (!flags->is_retained || !flags->depends_on_input)
        tw_document_edit_item (analysis->draft, item->id)->visibility =
            flags->is_retained ? TW_VISIBILITY_FOLDED : TW_VISIBILITY_HIDDEN;
    }
}

static void
mark_non_trainable (const SubgraphAnalysis *analysis, TwId id)
{
  const TwItem *const item = tw_document_get_item (analysis->draft, id);

  if (item != NULL && g_str_equal (item->type, "Variable"))
    json_object_set_new (tw_document_edit_item (analysis->draft, id)->attrs, "trainable", json_false ());
}

static bool
is_statistic (const TwItem *item)
{
  return contains_keyword (item->name, TW_NAMES ("moving_mean", "moving_variance", "exponentialmovingaverage"))
         || (contains_keyword (item->name, TW_NAMES ("normalization"))
             && g_strv_contains (TW_NAMES ("mean", "variance"), tw_path_get_leaf (item->name)));
}

/* An optimizer op's first input is the weights. Its other variables are slots. */
static void
select_trainable (const SubgraphAnalysis *analysis, GHashTable *trainable)
{
  const TwDocument *const document = analysis->lowering->document;

  for (guint i = 0; i < document->items->len; i++)
    {
      const TwItem *const item = tw_document_get_nth_item (document, i);

      for (int input = 1; strstr (item->type, "Apply") != NULL && input < (int) item->inputs->len; input++)
        mark_non_trainable (analysis, tw_document_trace_source (document, tw_item_get_input (item, input)).source);
      if (!g_str_equal (item->type, "Variable"))
        continue;
      if (tw_document_get_item (analysis->draft, item->id)->visibility == TW_VISIBILITY_HIDDEN
          || (tw_attr_is_set (item->attrs, "dtype") && !tw_dtype_in (tw_attr_dtype (item->attrs, "dtype"), TW_FLOATS))
          || (trainable != NULL ? !g_hash_table_contains (trainable, item->name) : is_statistic (item)))
        mark_non_trainable (analysis, item->id);
    }
}

TwDocument *
tw_inference_subgraph_annotate (const TwDocument *document, const GPtrArray *outputs, GHashTable *trainable)
{
  g_autoptr (TwLowering) lowering = tw_lower (document);
  g_autofree ItemFlags *flags = g_new0 (ItemFlags, document->next_id);
  SubgraphAnalysis analysis = { lowering, tw_document_copy (document), flags };
  const guint count = lowering->items->len;

  assign_inference_feeds (&analysis);
  assign_training_feeds (&analysis);
  for (guint i = count; i > 0; i--)
    {
      analysis.has_variables |= g_str_equal (get_item (&analysis, i - 1)->type, "Variable");
      propagate_flags_backward (&analysis, get_item (&analysis, i - 1));
      shape_image_input (&analysis, get_item (&analysis, i - 1));
    }
  for (guint i = 0; i < count; i++)
    propagate_flags_forward (&analysis, get_item (&analysis, i));
  for (guint i = 0; i < outputs->len; i++)
    flags[((const TwItem *) outputs->pdata[i])->id].is_retained = true;
  if (outputs->len > 0 || infer_outputs (&analysis))
    assign_visibility (&analysis);
  select_trainable (&analysis, trainable);
  return analysis.draft;
}
