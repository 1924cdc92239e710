/* The figure for a dense layer or any other sum, mean, product or extremum: the largest terms, and an aggregate of
 * the rest. */
#include "engine/document/name-scope.h"
#include "ui/render/explanation/figure-private.h"
#include "ui/render/heatmap.h"

#include <math.h>

constexpr int MAX_EXPANDED_TERMS = 4; /* the next limit applies if all factors are integers */
constexpr int MAX_EXPANDED_INTEGER_TERMS = 9;
constexpr int TOP_TERM_COUNT = 2;
constexpr int MAX_COLUMNS = 16;
constexpr int COLUMN_WIDTH = 58;
constexpr int LABELS_WIDTH = 96;
constexpr int CHIP_HEIGHT = 19;
constexpr int INDEX_HEIGHT = 12;

static bool
is_sum (const TwValueTrace *trace)
{
  return trace->explanation.combine == TW_COMBINE_SUM || trace->explanation.combine == TW_COMBINE_MEAN;
}

static bool
can_expand_terms (const TwValueTrace *trace)
{
  const guint count = trace->explanation.terms->len;
  bool are_integers = count <= MAX_EXPANDED_INTEGER_TERMS;

  for (guint i = 0; are_integers && i < count; i++)
    for (int k = 0; k < tw_trace_get_term (trace, i)->n_factors; k++)
      are_integers &= fmod (tw_trace_get_term (trace, i)->factors[k].value, 1) == 0;
  return count <= MAX_EXPANDED_TERMS || are_integers;
}

static void
write_term (TwDerivation *derivation, guint index, bool is_first)
{
  const TwValueTrace *const trace = derivation->trace;
  const TwTerm *const term = tw_trace_get_term (trace, index);
  const bool is_product = trace->explanation.combine == TW_COMBINE_PRODUCT;
  const bool has_weight = term->weight != 1 || term->n_factors == 0;
  const bool is_single_factor = !is_product && term->n_factors + has_weight == 1;

  if (!is_first)
    tw_derivation_append (derivation, is_sum (trace) ? " + " : is_product ? " × " : ", ", NULL);
  if (has_weight)
    tw_derivation_append (derivation, "{0}",
                          TW_SPANS (tw_text_span_parenthesize (
                              derivation, tw_text_span_from_number (derivation, term->weight, TW_SIGNIFICANT_DIGITS))));
  for (int k = 0; k < term->n_factors; k++)
    {
      const TwTextSpan factor = tw_text_span_from_operand (
          derivation, tw_trace_get_input (trace, term->factors[k].input, term->factors[k].index),
          TW_SIGNIFICANT_DIGITS);

      tw_derivation_append (derivation, k > 0 || has_weight ? "×{0}" : "{0}",
                            TW_SPANS (is_single_factor && (is_first || !is_sum (trace))
                                          ? factor
                                          : tw_text_span_parenthesize (derivation, factor)));
    }
}

/* Returns the sum of the terms that are not in ranked. */
static double
sum_remaining_terms (const TwValueTrace *trace, const guint *ranked, int n_ranked)
{
  double sum = 0;

  for (guint i = 0; i < trace->explanation.terms->len; i++)
    {
      bool is_ranked = false;

      for (int k = 0; k < n_ranked; k++)
        is_ranked |= ranked[k] == i;
      sum += is_ranked ? 0 : tw_term_evaluate (tw_trace_get_term (trace, i));
    }
  return sum;
}

static void
write_largest_terms (TwDerivation *derivation)
{
  const TwValueTrace *const trace = derivation->trace;
  guint ranked[TOP_TERM_COUNT];
  int count = tw_trace_rank_terms (trace, ranked, TOP_TERM_COUNT);

  while (is_sum (trace) && count > 1 && tw_term_evaluate (tw_trace_get_term (trace, ranked[count - 1])) == 0)
    count--;
  for (int i = 0; i < count; i++)
    write_term (derivation, ranked[i], i == 0);

  const TwTextSpan remaining_count = tw_text_span_from_count (derivation, trace->explanation.terms->len - count);
  if (is_sum (trace))
    /* Translators: The last term of a sum. {0} is what the remaining {1} terms add up to. */
    tw_derivation_append_addend (
        derivation, _ ("{0} (the other {1})"),
        TW_SPANS (
            tw_text_span_from_number (derivation, sum_remaining_terms (trace, ranked, count), TW_SIGNIFICANT_DIGITS),
            remaining_count));
  else
    {
      tw_derivation_append (derivation, trace->explanation.combine == TW_COMBINE_PRODUCT ? " × " : ", ", NULL);
      /* Translators: Stands for the remaining factors of a product, or operands of a function. */
      tw_derivation_append (derivation, _ ("{0} more"), TW_SPANS (remaining_count));
    }
}

static bool
is_mostly_zeros (const TwValueTrace *trace)
{
  guint zero_count = 0;

  for (guint i = 0; i < trace->explanation.terms->len; i++)
    zero_count += tw_term_evaluate (tw_trace_get_term (trace, i)) == 0;
  return zero_count > MAX_EXPANDED_TERMS;
}

void
tw_figure_write_terms (TwDerivation *derivation)
{
  const TwValueTrace *const trace = derivation->trace;
  const TwExplanation *const explanation = &trace->explanation;
  const TwCombineOp combine = explanation->combine;
  const bool is_extremum = combine == TW_COMBINE_MAX || combine == TW_COMBINE_MIN;

  tw_derivation_start_result (derivation);
  if (is_extremum || combine == TW_COMBINE_MEAN)
    tw_derivation_append (derivation, !is_extremum ? "(" : combine == TW_COMBINE_MAX ? "max(" : "min(", NULL);
  if (explanation->terms->len == 0)
    tw_derivation_append (derivation, _ ("no terms at all"), NULL);
  else if (!can_expand_terms (trace) || (trace->context->node->phase == TW_PHASE_BACKWARD && is_mostly_zeros (trace)))
    write_largest_terms (derivation);
  else
    for (guint i = 0; i < explanation->terms->len; i++)
      write_term (derivation, i, i == 0);
  if (is_extremum)
    tw_derivation_append (derivation, ")", NULL);
  if (combine == TW_COMBINE_MEAN)
    tw_derivation_append (
        derivation, ") / {0}",
        TW_SPANS (tw_text_span_from_count (derivation, explanation->divisor != 0 ? (int64_t) explanation->divisor
                                                                                 : explanation->terms->len)));
  if (trace->bias.tensor != NULL)
    tw_derivation_append_addend (derivation, "{0}",
                                 TW_SPANS (tw_text_span_from_operand (derivation, trace->bias, TW_SIGNIFICANT_DIGITS)));

  tw_derivation_end_result (derivation, TW_SIGNIFICANT_DIGITS);
}

void
tw_figure_write_products (TwDerivation *derivation, int64_t channel_count)
{
  const TwValueTrace *const trace = derivation->trace;
  const TwTextSpan sum =
      tw_text_span_from_number (derivation, tw_element_value_get (trace->computed), TW_SIGNIFICANT_DIGITS);
  const TwTextSpan count = tw_text_span_from_count (derivation, trace->explanation.terms->len);

  if (can_expand_terms (trace))
    {
      tw_figure_write_terms (derivation);
      return;
    }
  tw_derivation_start_result (derivation);
  tw_derivation_append (derivation,
                        channel_count > 1 ? _ ("{0} (the sum of {1} products from {2} channels)")
                                          : _ ("{0} (the sum of {1} products)"),
                        TW_SPANS (sum, count, tw_text_span_from_count (derivation, channel_count)));
  if (trace->bias.tensor != NULL)
    tw_derivation_append_addend (derivation, _ ("{0} (the bias)"),
                                 TW_SPANS (tw_text_span_from_operand (derivation, trace->bias, TW_SIGNIFICANT_DIGITS)));
  tw_derivation_end_result (derivation, TW_SIGNIFICANT_DIGITS);
}

/* One bar, with the factors that it is the product of above it. */
typedef struct
{
  double value;
  TwElementValue factors[TW_MAX_FACTORS];
  const char *label; /* instead of the last factor's index */
} Column;

typedef struct
{
  Column columns[MAX_COLUMNS + 2];
  int column_count, n_factors;
  double min, max;
  double max_abs[TW_MAX_FACTORS];
} Chart;

static void
add_column (Chart *chart, Column column)
{
  chart->columns[chart->column_count++] = column;
  chart->min = isfinite (column.value) ? MIN (chart->min, column.value) : chart->min;
  chart->max = isfinite (column.value) ? MAX (chart->max, column.value) : chart->max;
  for (int k = 0; k < TW_MAX_FACTORS; k++)
    if (column.factors[k].tensor != NULL)
      {
        const double magnitude = fabs (tw_element_value_get (column.factors[k]));

        chart->n_factors = MAX (chart->n_factors, k + 1);
        chart->max_abs[k] = isfinite (magnitude) ? MAX (chart->max_abs[k], magnitude) : chart->max_abs[k];
      }
}

static void
fill_chart (Chart *chart, TwExplanationFigure *figure, int capacity)
{
  const TwValueTrace *const trace = figure->trace;
  const int n_terms = (int) trace->explanation.terms->len;
  guint ranked[MAX_COLUMNS];

  capacity -= trace->bias.tensor != NULL;
  const int count =
      tw_trace_rank_terms (trace, ranked, MIN (MAX_COLUMNS, capacity - (n_terms > capacity && is_sum (trace))));
  for (int i = 0; i < count; i++)
    {
      const TwTerm *const term = tw_trace_get_term (trace, ranked[i]);
      Column column = { tw_term_evaluate (term) };

      for (int k = 0; k < term->n_factors; k++)
        column.factors[k] = tw_trace_get_input (trace, term->factors[k].input, term->factors[k].index);
      add_column (chart, column);
    }
  if (count < n_terms && is_sum (trace))
    add_column (chart, (Column) { sum_remaining_terms (trace, ranked, count),
                                  .label = tw_derivation_printf (&figure->derivation, _ ("other %s"),
                                                                 tw_format_count (n_terms - count).text) });
  if (trace->bias.tensor != NULL)
    add_column (chart, (Column) { tw_element_value_get (trace->bias), { [1] = trace->bias }, _ ("bias") });
}

static const char *
describe_index (TwExplanationFigure *figure, TwElementValue operand)
{
  g_autofree char *index = tw_format_index ("", &operand.tensor->shape, operand.element.index);

  return tw_derivation_printf (&figure->derivation, "%s", index);
}

static void
paint_bar (TwExplanationFigure *figure, const Chart *chart, double value, TwRect rect)
{
  const TwTheme *const theme = figure->painter->theme;
  const TwColorScale scale = tw_color_scale_from_range (
      tw_figure_select_colormap (figure, figure->trace->subject.element.output), chart->min, chart->max);
  const double unit = chart->max > chart->min ? (rect.height - 15) / (chart->max - chart->min) : 0;
  const double zero = round (rect.y + chart->max * unit);
  const double length = isfinite (value) ? value * unit : 0;

  tw_paint_box (figure->painter, (TwRect) { rect.x, zero, rect.width, 1 }, 0, theme->edge);
  tw_paint_box (
      figure->painter,
      (TwRect) { rect.x + rect.width * 0.2, zero - MAX (length, 0) + (length < 0), rect.width * 0.6, fabs (length) }, 0,
      theme->colormaps[scale.colormap][value < 0 ? 1 : TW_COLORMAP_STOPS - 2]);
  tw_figure_paint_label (figure, tw_text_span_from_number (&figure->derivation, value, 3).text,
                         (TwRect) { rect.x + 1, rect.y + rect.height - 13, rect.width - 2, 13 },
                         (TwTextStyle) { 11.5, theme->text, TW_ALIGN_CENTER });
}

static void
paint_column (TwExplanationFigure *figure, const Chart *chart, const Column *column, TwRect rect)
{
  const TwTextStyle label_style = { 9.5, figure->painter->theme->dim_text, TW_ALIGN_CENTER };

  for (int k = 0; k < chart->n_factors; k++)
    {
      const TwElementValue factor = column->factors[k];
      const TwRect chip = { rect.x + 3, rect.y + INDEX_HEIGHT, rect.width - 6, CHIP_HEIGHT };
      const char *const label = k == chart->n_factors - 1 ? column->label : NULL;

      if (factor.tensor != NULL)
        {
          const TwColormap colormap = tw_figure_select_colormap (figure, factor.element.output);
          const TwColorScale scale = tw_color_scale_from_range (colormap, 0, chart->max_abs[k]);

          tw_figure_paint_label (figure, label != NULL ? label : describe_index (figure, factor),
                                 (TwRect) { rect.x + 1, rect.y, rect.width - 2, INDEX_HEIGHT - 1 }, label_style);
          tw_figure_paint_chip (
              figure, chip, tw_text_span_from_operand (&figure->derivation, factor, 3),
              tw_color_scale_get_color (&scale, figure->painter->theme, tw_element_value_get (factor)));
        }
      else if (label != NULL)
        tw_figure_paint_label (figure, label, chip, (TwTextStyle) { 11.5, label_style.color, TW_ALIGN_CENTER });
      rect.y += INDEX_HEIGHT + CHIP_HEIGHT + 2;
      rect.height -= INDEX_HEIGHT + CHIP_HEIGHT + 2;
    }
  paint_bar (figure, chart, column->value, (TwRect) { rect.x, rect.y + 3, rect.width, rect.height - 3 });
}

static void
paint_row_labels (TwExplanationFigure *figure, const Chart *chart, TwRect rect)
{
  const TwTextStyle style = { 11.5, figure->painter->theme->dim_text, TW_ALIGN_END };

  for (int k = 0; k < chart->n_factors && chart->columns[0].factors[k].tensor != NULL; k++)
    {
      const char *name = tw_derivation_format_name (&figure->derivation, chart->columns[0].factors[k].element.output);

      if (tw_measure_text (name, style).x > rect.width && !g_str_has_suffix (name, ")"))
        name = tw_path_get_leaf (name);
      tw_figure_paint_label (
          figure, k > 0 ? tw_derivation_printf (&figure->derivation, "× %s", name) : name,
          (TwRect) { rect.x, rect.y + INDEX_HEIGHT + k * (INDEX_HEIGHT + CHIP_HEIGHT + 2), rect.width, CHIP_HEIGHT },
          style);
    }
  tw_figure_paint_label (figure, chart->n_factors > 1 ? _ ("= product") : _ ("term"),
                         (TwRect) { rect.x, rect.y + rect.height - 13, rect.width, 13 }, style);
}

/* As in Add, where the input maps are more informative than two bars. */
static bool
has_one_term_for_each_input (const TwValueTrace *trace)
{
  const guint count = trace->explanation.terms->len;

  return count == 0
         || (count == (guint) trace->context->n_in && count > 1 && tw_trace_get_term (trace, 0)->n_factors == 1
             && tw_trace_get_term (trace, 1)->n_factors == 1 && tw_trace_get_term (trace, 1)->factors[0].input == 1);
}

static void
paint_terms (TwExplanationFigure *figure, TwRect area)
{
  Chart chart = {};

  if (has_one_term_for_each_input (figure->trace))
    {
      tw_figure_formula.paint (figure, area);
      return;
    }
  area = tw_figure_paint_description (figure, area);
  fill_chart (&chart, figure, (int) ((area.width - LABELS_WIDTH) / COLUMN_WIDTH));

  const double width = floor (MIN (1.4 * COLUMN_WIDTH, (area.width - LABELS_WIDTH) / chart.column_count));
  const double left = round (area.x + (area.width - LABELS_WIDTH - width * chart.column_count) / 2);
  paint_row_labels (figure, &chart, (TwRect) { left, area.y, LABELS_WIDTH - 4, area.height });
  for (int i = 0; i < chart.column_count; i++)
    paint_column (figure, &chart, &chart.columns[i],
                  (TwRect) { left + LABELS_WIDTH + i * width, area.y, width, area.height });
}

static void
write_sum (TwDerivation *derivation)
{
  const TwNode *const node = derivation->trace->context->node;

  if (derivation->trace->bias.tensor != NULL && tw_node_is (node, "MatMul"))
    {
      derivation->title = _ ("Dense");
      derivation->description =
          _ ("Each input is multiplied by a weight of its own, and the products are added up with the "
             "bias. The largest products come first.");
    }
  else if (node->phase == TW_PHASE_BACKWARD && node->op->count_multiply_adds != NULL)
    {
      derivation->title = _ ("Gradient of a Sum of Products");
      derivation->description = _ ("In the forward pass, this element was a factor in some products. Each contributes "
                                   "its upstream gradient times the other factor, and these are summed.");
    }
  if (node->op->count_multiply_adds != NULL)
    tw_figure_write_products (derivation, 1);
  else
    tw_figure_write_terms (derivation);
}

const TwFigureVTable tw_figure_terms = { write_sum, paint_terms };
