/* Resolving a signature: selecting the output among the sinks of the graph, and determining its kind. */
#include "engine/lowering/signature.h"

#include "engine/core/string-utils.h"
#include "engine/lowering/folded-inputs.h"
#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/layer.h"

#include <string.h>

const char *const tw_output_kind_names[] = { "logits", "probabilities", "values", NULL };

/* Limits the recursion of is_probability_output(), whose cost is exponential in the depth. */
constexpr int MAX_AVERAGING_DEPTH = 6;

/* The tensor that output only renames, reshapes or converts. */
static TwOutput
skip_layout_ops (TwOutput output)
{
  while (tw_node_has_trait (output.node, TW_TRAIT_LAYOUT_ONLY))
    output = output.node->inputs[0];
  return output;
}

/* Whether output is a Softmax or a Sigmoid, one of them written out, or the average of several, as in an ensemble. */
static bool
is_probability_output (TwOutput output, int depth)
{
  const TwNode *const node = skip_layout_ops (output).node;
  const char *const operand_op = node->n_inputs > 0 ? skip_layout_ops (node->inputs[0]).node->op->name : "";
  int probability_count = 0;

  if (tw_node_has_trait (node, TW_TRAIT_PROBABILITIES)
      || (tw_node_is (node, "Exp") && g_str_equal (operand_op, "LogSoftmax"))
      || (tw_node_is (node, "RealDiv") && g_str_equal (operand_op, "Exp")))
    return true;
  if (depth == MAX_AVERAGING_DEPTH || !tw_node_has_trait (node, TW_TRAIT_AVERAGING))
    return false;
  for (int i = 0; i < node->n_inputs; i++)
    {
      const TwTensor *const constant = tw_output_get_info (node->inputs[i])->value;

      if (constant != NULL && (constant->size == 1 || !tw_dtype_in (constant->dtype, TW_FLOATS)))
        continue;
      if (i > MAX_AVERAGING_DEPTH || !is_probability_output (node->inputs[i], depth + 1))
        return false;
      probability_count++;
    }
  return probability_count > 0;
}

static TwOutput
find_logits (TwOutput output)
{
  TwOutput source = skip_layout_ops (output);

  if (tw_node_is (source.node, "Log") || tw_node_is (source.node, "Exp"))
    source = skip_layout_ops (source.node->inputs[0]);
  return tw_node_has_trait (source.node, TW_TRAIT_SOFTMAX | TW_TRAIT_PROBABILITIES) ? source.node->inputs[0] : output;
}

/* The length of the bias of the dense layer that computes logits, for an output whose rank only a run determines. */
static int64_t
infer_unit_count (TwOutput logits)
{
  const TwNode *const node = skip_layout_ops (logits).node;

  for (int i = 0; i < node->n_inputs && tw_node_has_trait (node, TW_TRAIT_ADDITION); i++)
    if (tw_output_get_info (node->inputs[i])->shape.rank == 1)
      return MAX (tw_output_get_info (node->inputs[i])->shape.dims[0], 0);
  return 0;
}

/* The number of values for each sample, if they form a vector, and otherwise 0. */
static int64_t
count_scores (const TwSignature *signature, TwOutput output)
{
  const TwShape *const shape = &tw_output_get_info (output)->shape;
  const int64_t batch_size = signature->input_shape.rank > 0 ? signature->input_shape.dims[0] : TW_UNKNOWN;
  int64_t count = 1;

  if (shape->rank == TW_UNKNOWN)
    return infer_unit_count (find_logits (output));

  /* Squeeze removes the batch axis of a batch of one. */
  const bool has_batch_axis = shape->rank > 1 || (shape->rank == 1 && shape->dims[0] == batch_size);
  if (shape->rank > 1 && shape->dims[0] > 1 && batch_size == 1)
    return 0; /* a row for each detection or token */
  for (int axis = has_batch_axis ? 1 : 0; axis < shape->rank; axis++)
    {
      if (shape->dims[axis] != 1 && (count > 1 || shape->dims[axis] < 1))
        return 0;
      count *= shape->dims[axis];
    }
  return count;
}

static bool
name_contains_any (const TwLoweredItem *lowered, const char *const *keywords)
{
  const char *const path = tw_item_get_value_name (lowered->item);
  g_autofree char *name = g_ascii_strdown (strrchr (path, '/') != NULL ? strrchr (path, '/') : path, -1);

  for (; *keywords != NULL; keywords++)
    if (strstr (name, *keywords) != NULL)
      return true;
  return false;
}

/* An embedding is named as one, or is divided by its norm. */
static bool
is_embedding (const TwLoweredItem *lowered)
{
  const TwNode *const last = skip_layout_ops (lowered->result).node;

  return (tw_node_is (last, "RealDiv") && tw_output_get_info (last->inputs[1])->value == NULL)
         || name_contains_any (lowered, TW_NAMES ("embed", "feat", "hidden", "latent", "pooler", "box"));
}

static TwOutputKind
infer_output_kind (const TwSignature *signature, const TwLoweredItem *lowered)
{
  const TwShape *const shape = &tw_output_get_info (lowered->result)->shape;
  const int64_t score_count = count_scores (signature, lowered->result);

  /* An autoencoder's flat output has the shape of its input. */
  if (score_count == 0
      || (signature->input_kind == TW_INPUT_IMAGE && shape->rank == signature->input_shape.rank
          && tw_shape_merge (shape, &signature->input_shape, NULL)))
    return TW_OUTPUT_VALUES;
  if (is_probability_output (lowered->result, 0))
    return TW_OUTPUT_PROBABILITIES;
  return is_embedding (lowered) ? TW_OUTPUT_VALUES : TW_OUTPUT_LOGITS;
}

/* An ungrouped layer has items that compute the initial values of its variables. */
static bool
is_initializer (const TwItem *item)
{
  return item->role == TW_ROLE_INITIALIZER || strstr (item->name, "/Initializer/") != NULL;
}

/* In a hand-built graph a tensor of rank 0 or 1 is a loss or a statistic. In an import it is a squeezed output. */
static bool
can_be_output (const TwLoweredItem *lowered, bool is_import)
{
  const TwNode *const node = lowered->result.node;

  if (node == NULL || lowered->result.index == TW_EFFECT || lowered->item->visibility != TW_VISIBILITY_VISIBLE
      || is_initializer (lowered->item))
    return false;

  const TwValueInfo *const info = tw_output_get_info (lowered->result);
  const TwLayer *const layer = tw_item_type_find (lowered->item->type).layer;
  const bool is_loss_layer = layer != NULL && layer->section == TW_SECTION_LOSSES;
  const bool is_reduction =
      tw_node_has_trait (node, TW_TRAIT_STATISTIC) || (info->shape.rank == 0 && tw_node_is (node, "Mean"));
  return tw_dtype_in (info->dtype, TW_FLOATS) && node->n_inputs > 0 && node->generation == 0
         && node->phase == TW_PHASE_FORWARD && info->resource == NULL && info->value == NULL
         && (info->shape.rank >= 2 || (is_import && !is_reduction && !is_loss_layer));
}

/* Items are in topological order, so one reverse pass marks everything that a candidate depends on. */
GPtrArray *
tw_signature_list_output_candidates (const TwLowering *lowering)
{
  const bool is_import = tw_document_is_import (lowering->document);
  g_autoptr (GHashTable) upstream = g_hash_table_new (NULL, NULL);
  GPtrArray *candidates = g_ptr_array_new ();

  for (guint i = lowering->items->len; i-- > 0;)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);

      if (!g_hash_table_contains (upstream, GUINT_TO_POINTER (lowered->item->id)))
        {
          if (!can_be_output (lowered, is_import))
            continue;
          g_ptr_array_add (candidates, (gpointer) lowered);
        }
      for (guint input = 0; input < lowered->item->inputs->len; input++)
        g_hash_table_add (upstream, GUINT_TO_POINTER (tw_item_get_source (lowered->item, (int) input)));
    }
  for (guint i = 0; i < candidates->len / 2; i++)
    {
      void *const first = candidates->pdata[i];

      candidates->pdata[i] = candidates->pdata[candidates->len - 1 - i];
      candidates->pdata[candidates->len - 1 - i] = first;
    }
  return candidates;
}

/* Ranks how likely a candidate is to be the class scores, with one bit per criterion, most significant first. */
static int
rank_candidate (const TwSignature *signature, const TwDocument *document, const TwLoweredItem *lowered)
{
  const TwOutputKind kind = infer_output_kind (signature, lowered);
  const int64_t name_count = (int64_t) json_array_size (json_object_get (document->settings, "classes"));
  const bool criteria[] = {
    true,
    lowered->item->fetched, /* an import marks the outputs that its file declares */
    name_count == MAX (count_scores (signature, lowered->result), 2),
    !name_contains_any (lowered, TW_NAMES ("aux")),
    name_contains_any (lowered, TW_NAMES ("logit", "prob", "score", "pred", "class")),
    kind == TW_OUTPUT_PROBABILITIES || !tw_output_equal (find_logits (lowered->result), lowered->result),
    g_str_equal (tw_item_get_value_name (lowered->item), "output"),
  };
  int rank = 0;

  for (size_t i = 0; kind != TW_OUTPUT_VALUES && i < G_N_ELEMENTS (criteria); i++)
    rank = 2 * rank + criteria[i];
  return rank;
}

static void
report_ambiguity (TwSignature *signature, const GPtrArray *best)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_null_terminated (best->len, NULL, TRUE);

  for (guint i = 0; i < best->len; i++)
    g_ptr_array_add (names, (gpointer) tw_item_get_value_name (((const TwLoweredItem *) best->pdata[i])->item));

  g_autofree char *joined_names = tw_join_names ((const char *const *) names->pdata);
  tw_fail (
      &signature->error, TW_ERROR_FAILED_PRECONDITION,
      _ ("Several outputs of the model can be its class scores: %s. Choose one with --output, or under Model Output in the window."),
      joined_names);
}

/* In a hand-built graph, the layer named "output" is the output, and of equal candidates the newest one is. */
static const TwLoweredItem *
infer_output (TwSignature *signature, const TwLowering *lowering)
{
  const bool is_import = tw_document_is_import (lowering->document);
  const TwItem *const named = tw_document_find_item (lowering->document, "output");

  if (named != NULL && !tw_item_has_imported_tensor (named)
      && can_be_output (tw_lowering_get_item (lowering, named->id), is_import))
    return tw_lowering_get_item (lowering, named->id);

  g_autoptr (GPtrArray) candidates = tw_signature_list_output_candidates (lowering);
  g_autoptr (GPtrArray) best = g_ptr_array_new ();
  int best_rank = 0;
  for (guint i = 0; i < candidates->len; i++)
    {
      const TwLoweredItem *const candidate = candidates->pdata[i];
      const int rank = rank_candidate (signature, lowering->document, candidate);
      const TwLoweredItem *const previous = best->len > 0 ? best->pdata[best->len - 1] : NULL;

      /* Two names for one tensor are no ambiguity. */
      if (rank > best_rank
          || (rank == best_rank && previous != NULL
              && tw_output_equal (skip_layout_ops (find_logits (previous->result)),
                                  skip_layout_ops (find_logits (candidate->result)))))
        g_ptr_array_set_size (best, rank > best_rank ? 0 : (int) best->len - 1);
      if (rank >= best_rank)
        g_ptr_array_add (best, (gpointer) candidate);
      best_rank = MAX (best_rank, rank);
    }
  if (is_import && best_rank > 0 && best->len > 1)
    report_ambiguity (signature, best);
  return best->len > 0 ? best->pdata[best->len - 1] : NULL;
}

static const TwLoweredItem *
find_selected_output (TwSignature *signature, const TwLowering *lowering, const char *name)
{
  const TwItem *item = tw_document_find_producer (lowering->document, name);

  if (item == NULL)
    item = tw_document_find_item (lowering->document, name);
  if (item != NULL && can_be_output (tw_lowering_get_item (lowering, item->id), true))
    return tw_lowering_get_item (lowering, item->id);
  tw_fail (
      &signature->error, TW_ERROR_NOT_FOUND,
      _ ("The model has no floating-point output named “%s”. Choose another with --output, or under Model Output in the window."),
      name);
  return NULL;
}

static void
apply_selected_kind (TwSignature *signature, const char *name)
{
  for (int kind = 0; tw_output_kind_names[kind] != NULL; kind++)
    if (g_ascii_strcasecmp (name, tw_output_kind_names[kind]) == 0)
      {
        signature->output_kind = (TwOutputKind) kind;
        return;
      }

  g_autofree char *joined_names = tw_join_names (tw_output_kind_names);
  tw_fail (&signature->error, TW_ERROR_INVALID_ARGUMENT, _ ("Invalid output kind “%s”: expected one of %s."), name,
           joined_names);
}

TwSignature
tw_signature_resolve (const TwLowering *lowering)
{
  const json_t *const setting = json_object_get (lowering->document->settings, TW_SIGNATURE_KEY);
  const char *const output_name = json_string_value (json_object_get (setting, "output"));
  const char *const kind_name = json_string_value (json_object_get (setting, "output_kind"));
  TwSignature signature = { .output = TW_NO_OUTPUT, .output_kind = TW_OUTPUT_VALUES, .logits = TW_NO_OUTPUT };

  tw_signature_resolve_input (&signature, lowering);

  const TwLoweredItem *const output = output_name != NULL ? find_selected_output (&signature, lowering, output_name)
                                                          : infer_output (&signature, lowering);
  if (output == NULL)
    return signature;
  signature.output = output->result;
  signature.logits = find_logits (output->result);
  signature.output_kind = infer_output_kind (&signature, output);
  if (signature.error == NULL && kind_name != NULL)
    apply_selected_kind (&signature, kind_name);
  if (signature.error == NULL && signature.output_kind != TW_OUTPUT_VALUES)
    signature.score_count = count_scores (&signature, signature.output);
  if (signature.score_count == 0)
    signature.output_kind = TW_OUTPUT_VALUES;
  signature.class_count = tw_signature_is_binary (&signature) ? 2 : signature.score_count;
  return signature;
}

TwDocument *
tw_edit_set_signature (const TwDocument *document, const char *key, const char *value)
{
  TwDocument *draft = tw_document_copy (document);
  json_t *setting = json_object ();

  json_object_update (setting, json_object_get (document->settings, TW_SIGNATURE_KEY));
  if (value != NULL)
    json_object_set_new (setting, key, tw_json_from_text (value));
  else
    json_object_del (setting, key);
  json_object_set_new (draft->settings, TW_SIGNATURE_KEY, setting);
  if (json_object_size (setting) == 0)
    json_object_del (draft->settings, TW_SIGNATURE_KEY);
  return draft;
}

bool
tw_signature_check_classifier (const TwSignature *signature, GError **error)
{
  if (signature->error != NULL)
    {
      g_propagate_error (error, g_error_copy (signature->error));
      return false;
    }
  if (signature->input.node == NULL || signature->output.node == NULL)
    return tw_fail (
        error, TW_ERROR_INVALID_ARGUMENT,
        _ ("This graph is not a classifier. A classifier needs an Input, and layers that end in one score per "
           "class."));
  if (signature->class_count > 0)
    return true;
  if (count_scores (signature, signature->output) > 0)
    return tw_fail (
        error, TW_ERROR_INVALID_ARGUMENT,
        _ ("The output %s holds an embedding or other values, not class scores. If they are logits, say so with --output-kind logits, or under Model Output in the window."),
        signature->output.node->name);
  return tw_fail (error, TW_ERROR_INVALID_ARGUMENT, _ ("%s has shape %s, not one score per class."),
                  signature->output.node->name, tw_shape_format (&tw_output_get_info (signature->output)->shape).text);
}
