/* tensorwalk explain: prints the terms from which one tensor element was computed. */
#include "app/commands/feed-option.h"
#include "app/commands/preprocessing-options.h"
#include "app/commands/registry.h"
#include "engine/core/tensor-literal.h"
#include "engine/graph/variables.h"
#include "engine/lowering/imported-tensor.h"
#include "engine/lowering/variable-io.h"
#include "ui/render/explanation/figure.h"

/* Limits text output only. JSON output lists all terms. */
constexpr int MAX_LISTED_TERMS = 10;

static char **feeds;

/* Parses an index such as "0,24,11,4", with optional brackets and spaces. */
static bool
parse_element_index (const char *text, TwShape *element_index, GError **error)
{
  g_autofree char *unbracketed = g_strdelimit (g_strdup (text != NULL ? text : ""), "[]()", ' ');
  g_auto (GStrv) tokens = g_strsplit (g_strstrip (unbracketed), ",", -1);

  element_index->rank = (int) g_strv_length (tokens);
  for (int axis = 0; axis < element_index->rank; axis++)
    {
      gint64 coordinate = 0;

      if (axis >= TW_MAX_RANK
          || !g_ascii_string_to_signed (g_strstrip (tokens[axis]), 10, 0, G_MAXINT64, &coordinate, NULL))
        return tw_fail_usage (
            error, _ ("An element index is one zero-based integer per axis, such as 0,24,11,4, not “%s”."), text);
      element_index->dims[axis] = coordinate;
    }
  return true;
}

/* element_index uses the axis order that the model file defines for the tensor called name. */
static bool
check_element_index (const TwShape *element_index, const char *name, const TwTensor *value, TwDataLayout layout,
                     GError **error)
{
  if (value == NULL)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("%s has no value in this run, so it has no elements to explain."), name);

  const TwShape shape = tw_data_layout_shape_to_file (layout, &value->shape);
  if (element_index->rank != shape.rank)
    return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                    _ ("%s has the shape %s. Specify one index per axis, including the batch axis."), name,
                    tw_shape_format (&shape).text);
  for (int axis = 0; axis < element_index->rank; axis++)
    if (element_index->dims[axis] >= shape.dims[axis])
      return tw_fail (error, TW_ERROR_INVALID_ARGUMENT,
                      _ ("%s has shape %s, so index %lld is out of range for axis %d. Indices start at 0."), name,
                      tw_shape_format (&shape).text, (long long) element_index->dims[axis], axis);
  return true;
}

static json_t *
operand_to_json (TwElementValue operand)
{
  g_autofree char *name = g_strdup_printf ("%s:%d", operand.element.output.node->name, operand.element.output.index);
  json_t *index = json_array ();
  int64_t coordinates[TW_MAX_RANK];

  tw_shape_unravel (&operand.tensor->shape, operand.element.index, coordinates);
  for (int axis = 0; axis < operand.tensor->shape.rank; axis++)
    json_array_append_new (index, json_integer (coordinates[axis]));
  return json_pack ("{so so so}", "tensor", tw_json_from_text (name), "index", index, "value",
                    tw_tensor_element_to_json (operand.tensor, operand.element.index));
}

static json_t *
terms_to_json (const TwValueTrace *trace)
{
  json_t *terms = json_array ();

  for (guint i = 0; i < trace->explanation.terms->len; i++)
    {
      const TwTerm *const term = tw_trace_get_term (trace, i);
      json_t *factors = json_array ();

      for (int k = 0; k < term->n_factors; k++)
        json_array_append_new (
            factors, operand_to_json (tw_trace_get_input (trace, term->factors[k].input, term->factors[k].index)));
      json_array_append_new (terms, json_pack ("{so so*}", "factors", factors, "weight",
                                               term->weight != 1 ? tw_json_from_real (term->weight) : NULL));
    }
  if (trace->bias.tensor != NULL)
    json_array_append_new (terms, json_pack ("{s[o]}", "factors", operand_to_json (trace->bias)));
  return terms;
}

static void
print_json (const TwExplanationFigure *figure)
{
  const TwValueTrace *const trace = figure->trace;
  const TwExplanation *const explanation = &trace->explanation;
  const TwOp *const op = trace->computed.element.output.node->op;
  json_t *object = operand_to_json (trace->subject);

  json_object_set_new (object, "op", json_string (op->name));
  json_object_set_new (object, "combine", json_string (tw_combine_op_to_string (explanation->combine)));
  if (explanation->combine == TW_COMBINE_MEAN)
    json_object_set_new (
        object, "divisor",
        tw_json_from_real (explanation->divisor != 0 ? explanation->divisor : explanation->terms->len));
  if (explanation->combine == TW_COMBINE_FUNCTION)
    json_object_set_new (object, "formula", json_string (op->formula));
  if (figure->derivation.numeric_error != NULL)
    json_object_set_new (object, "trouble", tw_json_from_text (figure->derivation.numeric_error));
  json_object_set_new (object, "terms", terms_to_json (trace));
  tw_print_json (object);
}

static void
print_terms (TwExplanationFigure *figure)
{
  const TwValueTrace *const trace = figure->trace;
  const guint term_count = trace->explanation.terms->len;
  g_autoptr (TwTextTable) table = tw_text_table_new ("lrllr");
  guint ranked[MAX_LISTED_TERMS];
  const int listed_count = tw_trace_rank_terms (trace, ranked, MAX_LISTED_TERMS);
  const bool is_ranked = term_count > MAX_LISTED_TERMS && trace->explanation.combine != TW_COMBINE_FUNCTION;

  for (int i = 0; i < listed_count + (trace->bias.tensor != NULL); i++)
    for (int k = 0; k < TW_MAX_FACTORS; k++)
      {
        const TwTerm *const term =
            i < listed_count ? tw_trace_get_term (trace, is_ranked ? ranked[i] : (guint) i) : NULL;
        TwElementValue factor = term == NULL && k == 0 ? trace->bias : (TwElementValue) {};

        if (term != NULL && k < term->n_factors)
          factor = tw_trace_get_input (trace, term->factors[k].input, term->factors[k].index);
        if (k > 0)
          tw_text_table_add (table, "%s", factor.tensor != NULL ? "×" : "");
        tw_text_table_add (table, "%s",
                           factor.tensor != NULL ? tw_derivation_format_element (&figure->derivation, factor) : "");
        tw_text_table_add (
            table, "%s", factor.tensor != NULL ? tw_text_span_from_operand (&figure->derivation, factor, 6).text : "");
      }
  tw_text_table_print (table, 2);
  if (term_count > MAX_LISTED_TERMS)
    g_print (_ ("These are %d of its %u terms. --json lists them all.\n"), MAX_LISTED_TERMS, term_count);
}

static void
print_text (TwExplanationFigure *figure)
{
  g_autofree char *lines = tw_derivation_to_string (&figure->derivation);

  g_print ("%s\n%s\n", lines, figure->derivation.description);
  if (figure->derivation.numeric_error != NULL)
    g_print ("%s\n", figure->derivation.numeric_error);
  print_terms (figure);
}

static TwRunSpec *
create_run_spec (const TwLowering *lowering, TwOutput output, GError **error)
{
  g_autoptr (GArray) parsed_feeds = tw_feeds_parse (lowering, (const char *const *) feeds, error);
  TwRunSpec *run_spec = parsed_feeds != NULL ? tw_run_spec_new () : NULL;

  for (guint i = 0; run_spec != NULL && i < parsed_feeds->len; i++)
    tw_run_spec_add_feed (run_spec, g_array_index (parsed_feeds, TwFeed, i).output,
                          g_array_index (parsed_feeds, TwFeed, i).value);
  if (run_spec != NULL)
    tw_run_spec_add_fetch (run_spec, output);
  return run_spec;
}

/* The command performs a single run, so user-defined variables are initialized here. */
static TwSession *
open_session (const TwLowering *lowering, const TwModel *model, const TwOptions *options, GError **error)
{
  g_autoptr (TwSession) session = tw_weights_open_session (lowering, model->variables, &options->session, error);
  g_autoptr (GPtrArray) variables = tw_graph_list_variables (lowering->graph, false);

  for (guint i = variables->len; i-- > 0;)
    if (tw_variable_get_initializer (variables->pdata[i]) == NULL)
      g_ptr_array_remove_index (variables, i);
  return session != NULL && tw_weights_initialize (session, variables, error) ? g_steal_pointer (&session) : NULL;
}

static bool
run_explain (const char *const *arguments, const TwOptions *options, GError **error)
{
  TwShape element_index = {};
  TwOutput output;

  if (!parse_element_index (arguments[2], &element_index, error))
    return false;
  for (char **feed = feeds; feed != NULL && *feed != NULL; feed++)
    if (!tw_feed_check_syntax (*feed, error))
      return false;

  const bool has_image_feed = tw_feeds_include_image ((const char *const *) feeds);
  g_autoptr (TwModel) model = tw_command_open_model (arguments[0], error);
  if (model == NULL
      || !tw_image_options_apply (model, arguments[0], has_image_feed ? TW_EVIDENCE_ALL : TW_EVIDENCE_NONE, error))
    return false;

  g_autoptr (TwLowering) lowering = tw_lower (model->document);
  if (!tw_lowering_find_output (lowering, arguments[1], &output, error))
    return false;

  g_autoptr (TwRunSpec) run_spec = create_run_spec (lowering, output, error);
  g_autoptr (TwSession) session = run_spec != NULL ? open_session (lowering, model, options, error) : NULL;
  g_autoptr (TwSnapshot) snapshot =
      session != NULL ? tw_snapshot_new_finished (lowering, session, run_spec, error) : NULL;
  const TwTensor *const value = snapshot != NULL ? tw_explain_find_value (snapshot, output) : NULL;
  const TwDataLayout layout = tw_lowering_get_data_layout (lowering, arguments[1]);
  if (snapshot == NULL || !check_element_index (&element_index, arguments[1], value, layout, error))
    return false;
  element_index = tw_data_layout_shape_to_internal (layout, &element_index);

  g_autoptr (GPtrArray) ancestors = tw_graph_list_ancestors (TW_INPUTS (output), TW_NO_INPUTS, false);
  tw_command_report_random_weights (ancestors, model);

  g_autoptr (TwExplanationFigure) figure =
      tw_figure_new (snapshot, (TwElementRef) { output, tw_shape_ravel (&value->shape, element_index.dims) });
  if (options->json)
    print_json (figure);
  else
    print_text (figure);
  return true;
}

static const GOptionEntry explain_options[] = {
  { "feed", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &feeds, N_ ("Feed a tensor: a JSON literal, or @FILE"),
    N_ ("NAME=VALUE") },
  TW_IMAGE_OPTIONS,
  G_OPTION_ENTRY_NULL,
};

const TwCommand tw_command_explain = {
  .name = "explain",
  .synopsis = N_ ("MODEL TENSOR I,J,…"),
  .summary = N_ ("Show how one element of a tensor was computed"),
  .min_arguments = 2,
  .max_arguments = 3,
  .options = explain_options,
  .run = run_explain,
};
