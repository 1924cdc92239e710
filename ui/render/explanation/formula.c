/* The generic figure: the operands on their maps, and the op's formula with the actual values. A copy uses the same
 * figure with one operand, and a source value with none. */
#include "ui/render/explanation/figure-private.h"

#include <math.h>
#include <string.h>

constexpr int MAX_PANELS = 5;
constexpr int MAX_OPERANDS = 6;

static const char *
get_port_name (const TwValueTrace *trace, guint term)
{
  const TwOpContext *const context = trace->context;

  return tw_trace_get_term (trace, term)->n_factors == 0
             ? ""
             : tw_op_get_input_port (context->node->op, tw_trace_get_term (trace, term)->factors[0].input,
                                     context->n_in)
                   ->name;
}

static TwTextSpan
get_term_span (TwDerivation *derivation, guint term)
{
  const TwTerm *const trace_term = tw_trace_get_term (derivation->trace, term);
  const TwElementValue operand = tw_trace_get_operand (derivation->trace, term);

  if (operand.tensor != NULL && trace_term->weight == 1)
    return tw_text_span_from_operand (derivation, operand, TW_SIGNIFICANT_DIGITS);
  return (TwTextSpan) {
    tw_text_span_from_number (derivation, tw_term_evaluate (trace_term), TW_SIGNIFICANT_DIGITS).text, operand
  };
}

/* Formulas use textbook symbols where TensorFlow's ports have longer names. */
static bool
matches_port (const char *identifier, const char *port)
{
  static const char *const aliases[][2] = {
    { "x", "features" },
    { "x", "input" },
    { "y", "outputs" },
    { "dy", "gradients" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (aliases); i++)
    if (g_str_equal (identifier, aliases[i][0]) && g_str_equal (port, aliases[i][1]))
      return true;
  return g_str_equal (identifier, port);
}

/* Returns the right-hand side of the op's formula, with placeholders such as {0} for its operands and the values of
 * its float attributes. Returns NULL unless every operand occurs in it. */
static const char *
substitute_operands (TwDerivation *derivation)
{
  const TwValueTrace *const trace = derivation->trace;
  const guint count = trace->explanation.terms->len;
  const char *text = strstr (trace->context->node->op->formula, " = ");
  g_autoptr (GString) format = g_string_new ("");
  guint used_mask = 0;

  if (text == NULL || count != (guint) trace->context->n_in || count > MAX_OPERANDS || strpbrk (text, "[") != NULL)
    return NULL;
  for (text += 3; *text != '\0';)
    {
      const size_t length = MAX (1, strspn (text, "abcdefghijklmnopqrstuvwxyz_"));
      g_autofree char *identifier = g_strndup (text, length);
      const json_t *const attr = json_object_get (trace->context->attrs, identifier);
      guint term = 0;

      while (term < count && !matches_port (identifier, get_port_name (trace, term)))
        term++;
      if (term < count)
        g_string_append_printf (format, "{%u}", term);
      else
        g_string_append (format,
                         json_is_real (attr)
                             ? tw_text_span_from_number (derivation, json_real_value (attr), TW_SIGNIFICANT_DIGITS).text
                             : identifier);
      used_mask |= term < count ? 1U << term : 0;
      text += length;
    }
  return used_mask == (1U << count) - 1 ? tw_derivation_printf (derivation, "%s", format->str) : NULL;
}

/* The operands are scale, offset and x, and then either the mean and variance or the rest of x's channel. */
static void
write_batch_norm (TwDerivation *derivation)
{
  const TwValueTrace *const trace = derivation->trace;
  const guint count = trace->explanation.terms->len;
  TwTextSpan statistics[2];

  if (tw_attr_bool (trace->context->attrs, "is_training"))
    {
      const int64_t channel = tw_trace_get_term (trace, 0)->factors[0].index;

      for (int i = 0; i < 2; i++)
        statistics[i] =
            tw_text_span_from_operand (derivation,
                                       (TwElementValue) { { tw_node_output (trace->context->node, 3 + i), channel },
                                                          trace->context->out[3 + i].value },
                                       TW_SIGNIFICANT_DIGITS);
    }
  else
    for (guint i = 0; i < 2; i++)
      statistics[i] = get_term_span (derivation, count - 2 + i);
  tw_derivation_append (
      derivation, "({0} − {1}) / √({2} + {3}) × {4}",
      TW_SPANS (get_term_span (derivation, 2), tw_text_span_parenthesize (derivation, statistics[0]), statistics[1],
                tw_text_span_from_number (derivation, tw_attr_float (trace->context->attrs, "epsilon"),
                                          TW_SIGNIFICANT_DIGITS),
                tw_text_span_parenthesize (derivation, get_term_span (derivation, 0))));
  tw_derivation_append_addend (derivation, "{0}", TW_SPANS (get_term_span (derivation, 1)));
}

static bool
is_batch_norm (const TwValueTrace *trace)
{
  return trace->context != NULL && tw_node_has_trait (trace->context->node, TW_TRAIT_BATCH_NORM)
         && trace->computed.element.output.index == 0;
}

/* The fallback for an op whose formula cannot be substituted: Pow(2, 3). */
static void
write_call (TwDerivation *derivation)
{
  const guint count = derivation->trace->explanation.terms->len;

  tw_derivation_append (derivation, "{0}(", TW_SPANS ({ derivation->trace->context->node->op->name }));
  for (guint i = 0; i < MIN (count, MAX_OPERANDS); i++)
    tw_derivation_append (derivation, i > 0 ? ", {0}" : "{0}", TW_SPANS (get_term_span (derivation, i)));
  if (count > MAX_OPERANDS)
    {
      tw_derivation_append (derivation, ", ", NULL);
      tw_derivation_append (derivation, _ ("{0} more"),
                            TW_SPANS (tw_text_span_from_count (derivation, count - MAX_OPERANDS)));
    }
  tw_derivation_append (derivation, ")", NULL);
}

static void
write_formula (TwDerivation *derivation)
{
  const TwValueTrace *const trace = derivation->trace;
  const char *const format = substitute_operands (derivation);
  TwTextSpan spans[MAX_OPERANDS + 1] = { { NULL } };

  derivation->description =
      tw_derivation_printf (derivation, "%s\n%s", _ (trace->context->node->op->formula), derivation->description);
  tw_derivation_start_result (derivation);
  for (guint i = 0; format != NULL && i < trace->explanation.terms->len; i++)
    {
      const bool is_parenthesized = strstr (format, tw_derivation_printf (derivation, "({%u},", i)) != NULL
                                    || strstr (format, tw_derivation_printf (derivation, "({%u})", i)) != NULL;

      spans[i] = is_parenthesized ? get_term_span (derivation, i)
                                  : tw_text_span_parenthesize (derivation, get_term_span (derivation, i));
    }
  if (is_batch_norm (trace))
    write_batch_norm (derivation);
  else if (format != NULL)
    tw_derivation_append (derivation,
                          strstr (format, " if ") != NULL ? tw_derivation_printf (derivation, "[%s]", format) : format,
                          spans);
  else
    write_call (derivation);
  tw_derivation_end_result (derivation, TW_SIGNIFICANT_DIGITS);
}

/* One operand from each input, in the order of the ports. */
static int
list_operands (const TwValueTrace *trace, guint *terms)
{
  int count = 0;

  for (int input = 0; trace->context != NULL && input < trace->context->n_in && count < MAX_PANELS; input++)
    for (guint i = 0; i < trace->explanation.terms->len; i++)
      if (tw_trace_get_term (trace, i)->n_factors > 0 && tw_trace_get_term (trace, i)->factors[0].input == input)
        {
          terms[count++] = i;
          break;
        }
  return count;
}

static void
paint_formula (TwExplanationFigure *figure, TwRect area)
{
  const double height = area.height - TW_CAPTION_HEIGHT;
  guint terms[MAX_PANELS];
  const int count = list_operands (figure->trace, terms);
  TwPatch patches[MAX_PANELS];
  double widths[MAX_PANELS + 1];
  TwRect panels[MAX_PANELS + 1];

  for (int i = 0; i < count; i++)
    {
      const TwElementValue operand = tw_trace_get_operand (figure->trace, terms[i]);
      const bool is_scalar_panel = count > 2 && operand.tensor->shape.rank < 2;

      patches[i] =
          is_scalar_panel ? (TwPatch) { operand, { 0, 1, 1, 1 }, { 0, 1, 1, 1 } } : tw_figure_locate_element (operand);
      widths[i] = is_scalar_panel ? 56 : tw_figure_measure_map (&patches[i], height);
    }
  widths[count] = tw_figure_measure_subject (figure, height);
  tw_figure_layout_panels (tw_figure_paint_description (figure, area), widths, count + 1, panels);
  for (int i = 0; i < count; i++)
    tw_figure_paint_map (figure, panels[i], &patches[i],
                         is_batch_norm (figure->trace) ? get_port_name (figure->trace, terms[i]) : NULL);
  tw_figure_paint_subject (figure, panels[count]);
  if (count > 0)
    tw_figure_paint_operator (figure, panels[count], "→");
}

const TwFigureVTable tw_figure_formula = { write_formula, paint_formula };

static void
write_copy (TwDerivation *derivation)
{
  const TwElementValue source = tw_trace_get_operand (derivation->trace, 0);
  const TwNode *const node = derivation->trace->context->node;

  tw_derivation_start_result (derivation);
  if (source.tensor == NULL)
    tw_derivation_append (derivation, _ ("a fill value that comes from no input"), NULL);
  else
    tw_derivation_append (derivation, "{0}", TW_SPANS ({ tw_derivation_format_element (derivation, source), source }));
  tw_derivation_end_result (derivation, TW_SIGNIFICANT_DIGITS);

  if (tw_node_has_trait (node, TW_TRAIT_ROUTING))
    {
      derivation->title = _ ("Pass-Through");
      derivation->description =
          _ ("In this run the value goes through unchanged. Dropout, for one, acts only in training.");
    }
  else if (source.tensor != NULL)
    derivation->description = tw_derivation_printf (derivation, "%s\n%s", derivation->description,
                                                    _ ("Nothing is computed: the value is copied."));
}

const TwFigureVTable tw_figure_copy = { write_copy, paint_formula };

static const char *
describe_source (const TwValueTrace *trace)
{
  const TwOutput output = trace->computed.element.output;
  const TwOp *const op = output.node->op;

  if (trace->is_overridden)
    return _ ("This value is overridden. Switch to Before to see how it is really made.");
  if (trace->snapshot->run_spec != NULL && tw_run_spec_get_feed (trace->snapshot->run_spec, output) != NULL)
    return trace->subject.tensor->shape.rank == 4 && output.node->n_inputs == 0
               ? _ ("This is a pixel of the input. It was fed in from outside, so the trace ends here.")
               : _ ("This value was fed in from outside, so the trace ends here.");
  if (tw_node_is (output.node, "Variable"))
    return _ ("A variable keeps its values from run to run. A weight is randomly initialized, and training changes "
              "it a little at each step.");
  if (tw_node_is (output.node, "Const"))
    return _ ("This is a constant of the graph, so the trace ends here.");
  if (op->flags & TW_OP_RANDOM)
    return _ ("This number was drawn at random, so the trace ends here.");
  if (output.node->phase == TW_PHASE_BACKWARD && tw_node_is (output.node, "OnesLike"))
    return _ ("Backpropagation starts here: the derivative of the loss with respect to itself is 1.");
  return _ (op->summary);
}

static void
write_source (TwDerivation *derivation)
{
  const TwElementValue change = tw_trace_find_update (derivation->trace);
  const TwTextSpan element_name = { tw_derivation_format_element (derivation, derivation->trace->subject) };
  const TwTextSpan value = tw_text_span_from_result (derivation, TW_SIGNIFICANT_DIGITS);

  derivation->description = describe_source (derivation->trace);
  tw_derivation_start_line (derivation);
  if (change.tensor != NULL)
    tw_derivation_append (
        derivation, _ ("{0} = {1}, which this run changes to {2}"),
        TW_SPANS (element_name, value, tw_text_span_from_operand (derivation, change, TW_SIGNIFICANT_DIGITS)));
  else
    tw_derivation_append (derivation, "{0} = {1}", TW_SPANS (element_name, value));
}

const TwFigureVTable tw_figure_source = { write_source, paint_formula };
