/* Verifies the captions of the bundled lessons against engine results. */
#include "tests/ui/captions.h"
#include "tests/support/expect.h"

#include "engine/explain/value-trace.h"
#include "engine/lowering/cost.h"
#include "engine/lowering/network.h"

#include <math.h>
#include <string.h>

/* Skips digits that end a name, as in C1, float32 and /cpu:0. */
static GPtrArray *
find_numbers (const char *text)
{
  g_autoptr (GRegex) regex =
      g_regex_new ("[A-Za-z_]+:?[0-9]+(*SKIP)(*FAIL)|[−-]?[0-9]+(?:,[0-9]{3}(?![0-9]))*(?:\\.[0-9]+)?%?", 0, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  GPtrArray *numbers = g_ptr_array_new_with_free_func (g_free);

  for (g_regex_match (regex, text, 0, &match); g_match_info_matches (match); g_match_info_next (match, NULL))
    {
      g_autofree char *found = g_match_info_fetch (match, 0);
      GString *normalized = g_string_new (found);

      g_string_replace (normalized, "−", "-", 0);
      g_string_replace (normalized, ",", "", 0);
      g_ptr_array_add (numbers, g_string_free (normalized, FALSE));
    }
  return numbers;
}

bool
has_same_numbers (const char *caption, const char *translation)
{
  g_autoptr (GPtrArray) caption_numbers = find_numbers (caption);
  g_autoptr (GPtrArray) translation_numbers = find_numbers (translation);
  guint index = 0;

  for (guint i = 0; i < caption_numbers->len; i++)
    {
      if (!g_ptr_array_find_with_equal_func (translation_numbers, caption_numbers->pdata[i], g_str_equal, &index))
        return false;
      g_ptr_array_remove_index (translation_numbers, index);
    }
  return translation_numbers->len == 0;
}

/* tokens are a kind, then an optional node name and arguments. */
typedef struct
{
  const TwWorkspace *workspace;
  const TwSnapshot *snapshot;
  char **tokens;
  int token_count;
} Query;

static bool
has_kind (const Query *query, const char *kind)
{
  return g_str_equal (query->tokens[0], kind);
}

static int64_t
get_integer_token (const Query *query, int token_index)
{
  return token_index < query->token_count ? g_ascii_strtoll (query->tokens[token_index], NULL, 10) : 0;
}

static TwOutput
get_output (const Query *query)
{
  TwOutput output = TW_NO_OUTPUT;

  g_assert_true (tw_lowering_find_output (query->snapshot->lowering, query->tokens[1], &output, NULL));
  return output;
}

static const TwTensor *
get_tensor (const Query *query)
{
  const TwOutput output = get_output (query);

  if (has_kind (query, "variable"))
    return tw_snapshot_get_variable (query->snapshot, output.node);
  if (has_kind (query, "gradient"))
    return tw_snapshot_get_value (query->snapshot, tw_snapshot_find_gradient (query->snapshot, output));
  return tw_node_is (output.node, "Const") ? output.node->outputs[0].value
                                           : tw_explain_find_value (query->snapshot, output);
}

/* The third token has the coordinates, such as 0,7,14,2. */
static double
get_element (const Query *query)
{
  const TwTensor *const tensor = get_tensor (query);
  g_auto (GStrv) tokens = g_strsplit (query->token_count > 2 ? query->tokens[2] : "", ",", -1);
  int64_t coordinates[TW_MAX_RANK] = {};

  g_assert_nonnull (tensor);
  for (int axis = 0; tokens[axis] != NULL; axis++)
    coordinates[axis] = g_ascii_strtoll (tokens[axis], NULL, 10);
  return tw_tensor_get_real (tensor, tw_shape_ravel (&tensor->shape, coordinates));
}

static double
get_extremum (const Query *query)
{
  const TwTensor *const tensor = get_tensor (query);
  double extremum = NAN;

  for (int64_t i = 0; i < tensor->size; i++)
    extremum = (has_kind (query, "max") ? fmax : fmin) (extremum, tw_tensor_get_real (tensor, i));
  return extremum;
}

static double
get_attr (const Query *query)
{
  const TwItem *const item = tw_document_find_item (query->snapshot->lowering->document, query->tokens[1]);
  const json_t *const attr = json_object_get (item->attrs, query->tokens[2]);

  return json_number_value (json_is_array (attr) ? json_array_get (attr, get_integer_token (query, 3)) : attr);
}

/* The last evaluation of the current training run, or of the run whose index the query gives. */
static double
get_accuracy (const Query *query)
{
  const GPtrArray *const runs = tw_session_proxy_get_metrics (tw_workspace_get_session_proxy (query->workspace))->runs;
  const TwMetricsSeries *const run = runs->pdata[query->token_count > 2 ? get_integer_token (query, 1) : runs->len - 1];
  const TwEvaluationPoint *const test = &g_array_index (run->evaluations, TwEvaluationPoint, run->evaluations->len - 1);

  g_assert_cmpint (test->step, ==, tw_metrics_series_get_end (run));
  return test->values[TW_METRIC_ACCURACY];
}

static double
get_label (const Query *query)
{
  return tw_samples_get_label (
      &tw_dataset_loader_get_dataset (tw_workspace_get_dataset_loader (query->workspace))->test,
      tw_input_sample_get_index (tw_workspace_get_input_sample (query->workspace)));
}

static double
get_predicted_class (const Query *query)
{
  const TwOutput output = query->snapshot->lowering->signature.output;

  return (double) find_argmax (tw_snapshot_get_value (query->snapshot, output));
}

/* For the pinned element, which must belong to the named tensor. */
static double
get_term_count (const Query *query)
{
  g_autoptr (TwValueTrace) trace =
      tw_trace_new (query->snapshot, tw_view_state_get_pinned_element (tw_workspace_get_view_state (query->workspace)));

  g_assert_true (tw_output_equal (
      tw_view_state_get_pinned_element (tw_workspace_get_view_state (query->workspace)).output, get_output (query)));
  return trace->explanation.terms->len;
}

static double
get_receptive_field_size (const Query *query)
{
  const TwIndexBox *const region = tw_receptive_field_get (
      tw_view_state_get_receptive_field (tw_workspace_get_view_state (query->workspace)), get_output (query));

  return (double) (region->last[get_integer_token (query, 2)] - region->first[get_integer_token (query, 2)] + 1);
}

static double
evaluate_number (const Query *query)
{
  const TwTrainingSettings settings =
      tw_training_proxy_get_settings (tw_workspace_get_training_proxy (query->workspace));
  static const struct
  {
    const char *kind;
    double (*get) (const Query *query);
  } getters[] = {
    { "value", get_element },
    { "variable", get_element },
    { "gradient", get_element },
    { "max", get_extremum },
    { "min", get_extremum },
    { "attr", get_attr },
    { "accuracy", get_accuracy },
    { "label", get_label },
    { "answer", get_predicted_class },
    { "terms", get_term_count },
    { "field", get_receptive_field_size },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (getters); i++)
    if (has_kind (query, getters[i].kind))
      return getters[i].get (query);
  if (has_kind (query, "size"))
    return (double) get_tensor (query)->shape.dims[get_integer_token (query, 2)];
  if (has_kind (query, "cells"))
    return (double) get_tensor (query)->size;
  if (has_kind (query, "queued"))
    return (double) tw_snapshot_get_queue (query->snapshot, get_output (query).node)->size;
  if (has_kind (query, "parameters"))
    return (double) tw_lowering_count_cost (query->snapshot->lowering, query->token_count > 1 ? query->tokens[1] : "")
        .parameter_count;
  if (has_kind (query, "ops"))
    return query->snapshot->position;
  if (has_kind (query, "steps"))
    return (double) query->snapshot->training.step;
  if (has_kind (query, "batch"))
    return (double) settings.batch_size;
  g_assert_true (has_kind (query, "rate"));
  return settings.learning_rate;
}

static bool
is_within_tolerance (const Query *query, const char *number, double actual)
{
  const char *const last = query->tokens[query->token_count - 1];
  const char *const point = strchr (number, '.');
  const double unit = g_str_has_suffix (number, "%") ? 0.01 : 1;
  const double rounding = 0.5 * unit * pow (10, point != NULL ? -(double) strspn (point + 1, "0123456789") : 0);
  const double tolerance = g_str_has_prefix (last, "±") ? g_ascii_strtod (last + strlen ("±"), NULL) : rounding;

  return fabs (g_ascii_strtod (number, NULL) * unit - actual) <= tolerance;
}

static bool
evaluate_claim (const Query *query)
{
  const TwSnapshot *const snapshot = query->snapshot;

  if (has_kind (query, "empty"))
    return tw_snapshot_get_value (snapshot, get_output (query)) == NULL;
  if (has_kind (query, "fails"))
    return snapshot->status == TW_RUN_FAILED && g_strcmp0 (tw_error_get_node (snapshot->error), query->tokens[1]) == 0;
  if (has_kind (query, "waits"))
    return snapshot->status == TW_RUN_BLOCKED && tw_snapshot_get_next_node (snapshot) == get_output (query).node;
  if (has_kind (query, "holds"))
    return tw_snapshot_get_queue (snapshot, get_output (query).node)->size == get_integer_token (query, 2);
  if (has_kind (query, "type"))
    return g_str_equal (tw_dtype_name (get_tensor (query)->dtype), query->tokens[2]);
  if (has_kind (query, "right"))
    return get_predicted_class (query) == get_label (query);
  if (has_kind (query, "nan"))
    return isnan (get_element (query));
  g_assert_true (has_kind (query, "infinite"));
  return isinf (get_element (query));
}

char *
check_caption (const TwWorkspace *workspace, const char *caption, const json_t *queries)
{
  const json_t *const sources = json_object_get (queries, "numbers");
  const json_t *const claims = json_object_get (queries, "also");
  g_autoptr (GPtrArray) numbers = find_numbers (caption);

  if (numbers->len != json_array_size (sources))
    return g_strdup_printf ("the caption has %u numbers, but there are %zu queries", numbers->len,
                            json_array_size (sources));
  for (size_t i = 0; i < numbers->len + json_array_size (claims); i++)
    {
      const bool is_number = i < numbers->len;
      const char *const text =
          json_string_value (is_number ? json_array_get (sources, i) : json_array_get (claims, i - numbers->len));
      g_auto (GStrv) tokens = g_strsplit (text, " ", -1);
      const Query query = { workspace, tw_session_proxy_get_snapshot (tw_workspace_get_session_proxy (workspace)),
                            tokens, (int) g_strv_length (tokens) };

      if (is_number && !is_within_tolerance (&query, numbers->pdata[i], evaluate_number (&query)))
        return g_strdup_printf ("the caption has %s, but “%s” is %g", (char *) numbers->pdata[i], text,
                                evaluate_number (&query));
      if (!is_number && !evaluate_claim (&query))
        return g_strdup_printf ("“%s” is false", text);
    }
  return NULL;
}
