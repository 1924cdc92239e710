/* The softmax and cross-entropy figures: each class's logit, its exponential and its probability. */
#include "ui/render/explanation/figure-private.h"

#include <math.h>

constexpr int MAX_COLUMNS = 10;
constexpr int LABELS_WIDTH = 84;
constexpr int ROW_HEIGHT = 19;

enum
{
  LOGITS,
  LABELS,
};

/* One sample's logits. Subtracting max_logit changes no probability, and prevents the exponentials from overflowing. */
typedef struct
{
  const TwValueTrace *trace;
  int64_t first_index, class_count;
  int64_t target_class; /* the class of the explained element; for a loss, the class with the largest label */
  double max_logit, exp_sum;
  bool is_loss;
} SoftmaxRow;

static TwElementValue
get_logit (const SoftmaxRow *softmax, int64_t class)
{
  return tw_trace_get_input (softmax->trace, LOGITS, softmax->first_index + class);
}

static double
get_shifted_exp (const SoftmaxRow *softmax, int64_t class)
{
  return exp (tw_tensor_get_real (softmax->trace->context->in[LOGITS].value, softmax->first_index + class)
              - softmax->max_logit);
}

static bool
is_sparse (const TwValueTrace *trace)
{
  return tw_node_is (trace->context->node, "SparseSoftmaxCrossEntropyWithLogits");
}

static TwElementValue
find_label (const SoftmaxRow *softmax, int64_t class)
{
  return tw_trace_get_input (softmax->trace, LABELS,
                             is_sparse (softmax->trace) ? softmax->first_index / softmax->class_count
                                                        : softmax->first_index + class);
}

static double
get_label_value (const SoftmaxRow *softmax, int64_t class)
{
  const double label = tw_element_value_get (find_label (softmax, class));

  return is_sparse (softmax->trace) ? label == (double) class : label;
}

static SoftmaxRow
read_softmax_row (const TwValueTrace *trace)
{
  const TwTensor *const logits = trace->context->in[LOGITS].value;
  const TwElementRef element = trace->computed.element;
  SoftmaxRow softmax = { trace, .class_count = tw_shape_dim (&logits->shape, -1), .max_logit = -INFINITY,
                         .is_loss = trace->context->n_in > 1 && element.output.index == 0 };

  softmax.target_class = softmax.is_loss ? 0 : element.index % softmax.class_count;
  softmax.first_index = softmax.is_loss ? element.index * softmax.class_count : element.index - softmax.target_class;
  for (int64_t class = 0; class < softmax.class_count; class++)
    {
      softmax.max_logit = MAX (softmax.max_logit, tw_tensor_get_real (logits, softmax.first_index + class));
      if (softmax.is_loss && get_label_value (&softmax, class) > get_label_value (&softmax, softmax.target_class))
        softmax.target_class = class;
    }
  for (int64_t class = 0; class < softmax.class_count; class++)
    softmax.exp_sum += get_shifted_exp (&softmax, class);
  return softmax;
}

static TwTextSpan
get_label_span (TwDerivation *derivation, const SoftmaxRow *softmax)
{
  return (TwTextSpan) {
    tw_text_span_from_number (derivation, get_label_value (softmax, softmax->target_class), TW_SIGNIFICANT_DIGITS).text,
    find_label (softmax, softmax->target_class)
  };
}

static void
write_loss (TwDerivation *derivation, const SoftmaxRow *softmax, const TwTextSpan *spans)
{
  const double label = get_label_value (softmax, softmax->target_class);
  const double target_loss = label
                             * (log (softmax->exp_sum) + softmax->max_logit
                                - tw_element_value_get (get_logit (softmax, softmax->target_class)));
  bool is_one_hot = label == 1;

  for (int64_t class = 0; class < softmax->class_count; class++)
    is_one_hot &= class == softmax->target_class || get_label_value (softmax, class) == 0;
  derivation->description =
      _ ("The loss is small when the true class has a high probability, and grows without limit as "
         "that probability nears 0.");
  if (is_one_hot)
    tw_derivation_append (derivation, "−ln(exp({0} − {1}) / {2}) = −ln {3}", spans);
  else
    {
      tw_derivation_append (
          derivation, "−{0} × ln {1}",
          TW_SPANS (tw_text_span_from_operand (derivation, find_label (softmax, softmax->target_class),
                                               TW_SIGNIFICANT_DIGITS),
                    spans[3]));
      tw_derivation_append_addend (
          derivation, _ ("{0} (the other {1})"),
          TW_SPANS (tw_text_span_from_number (derivation, tw_element_value_get (softmax->trace->computed) - target_loss,
                                              TW_SIGNIFICANT_DIGITS),
                    tw_text_span_from_count (derivation, softmax->class_count - 1)));
    }
}

static void
write_softmax (TwDerivation *derivation)
{
  const TwValueTrace *const trace = derivation->trace;
  const SoftmaxRow softmax = read_softmax_row (trace);

  if (softmax.class_count == 0)
    {
      tw_figure_formula.write (derivation);
      return;
    }

  const TwTextSpan *const spans = TW_SPANS (
      tw_text_span_from_operand (derivation, get_logit (&softmax, softmax.target_class), TW_SIGNIFICANT_DIGITS),
      tw_text_span_parenthesize (derivation,
                                 tw_text_span_from_number (derivation, softmax.max_logit, TW_SIGNIFICANT_DIGITS)),
      tw_text_span_from_number (derivation, softmax.exp_sum, TW_SIGNIFICANT_DIGITS + 2),
      tw_text_span_from_number (derivation, get_shifted_exp (&softmax, softmax.target_class) / softmax.exp_sum,
                                TW_SIGNIFICANT_DIGITS),
      tw_text_span_from_number (derivation, get_shifted_exp (&softmax, softmax.target_class), TW_SIGNIFICANT_DIGITS));
  tw_derivation_start_result (derivation);
  if (softmax.is_loss)
    write_loss (derivation, &softmax, spans);
  else if (trace->context->n_in > 1)
    {
      derivation->description =
          _ ("The gradient of the loss with respect to a logit is that class’s probability minus its label.");
      tw_derivation_append (derivation, _ ("{0} (probability) − {1} (label)"),
                            TW_SPANS (spans[3], get_label_span (derivation, &softmax)));
    }
  else if (tw_node_is (trace->context->node, "LogSoftmax"))
    tw_derivation_append (derivation, "{0} − {1} − ln {2}", spans);
  else
    {
      derivation->description = _ ("exp makes every logit positive, and dividing by their sum gives each class a "
                                   "probability. Subtracting the largest logit first changes no probability, and "
                                   "prevents overflow.");
      tw_derivation_append (derivation, _ ("exp({0} − {1}) / the sum over all classes = {4} / {2}"), spans);
    }
  tw_derivation_end_result (derivation, TW_SIGNIFICANT_DIGITS);
}

/* Selects all classes in order if they fit. Otherwise selects target_class, followed by those with the largest
 * logits. */
static int
select_classes (const SoftmaxRow *softmax, int64_t *classes)
{
  const int count = (int) MIN (softmax->class_count, MAX_COLUMNS);

  for (int i = 0; i < count; i++)
    classes[i] = softmax->class_count <= MAX_COLUMNS ? i : i == 0 ? softmax->target_class : -1;
  for (int64_t class = 0; softmax->class_count > MAX_COLUMNS && class < softmax->class_count; class++)
    for (int i = count - 1; class != softmax->target_class && i > 0; i--)
      {
        if (classes[i] >= 0 && !(get_shifted_exp (softmax, class) > get_shifted_exp (softmax, classes[i])))
          break;
        if (i + 1 < count)
          classes[i + 1] = classes[i];
        classes[i] = class;
      }
  return count;
}

static TwRect
get_row_rect (TwRect column, int row)
{
  return (TwRect) { column.x + 2, column.y + row * ROW_HEIGHT, column.width - 4, ROW_HEIGHT - 1 };
}

static TwRect
get_last_row_rect (TwRect column)
{
  return (TwRect) { column.x + 2, column.y + column.height - 15, column.width - 4, 14 };
}

static TwNumberText
format_probability (double value, bool is_target)
{
  return value < 0.0005 && !is_target ? (TwNumberText) { "≈ 0" } : tw_format_number (value, 3);
}

static void
paint_class (TwExplanationFigure *figure, const SoftmaxRow *softmax, int64_t class, TwRect column,
             const TwColorScale *scale)
{
  const TwTheme *const theme = figure->painter->theme;
  const TwElementValue logit = get_logit (softmax, class);
  const double probability = get_shifted_exp (softmax, class) / softmax->exp_sum;
  const double max_length = column.height - 3 * ROW_HEIGHT - 17;
  const double length = isfinite (probability) ? MAX (1, probability * max_length) : 0;
  const TwTextStyle style = { 11, theme->text, TW_ALIGN_CENTER };
  g_autofree char *name = tw_document_get_class_name (figure->trace->snapshot->lowering->document, class);

  if (class == softmax->target_class)
    tw_paint_outline (figure->painter, column, 5, theme->pin, 1.5);
  tw_figure_paint_label (figure, name, get_row_rect (column, 0),
                         (TwTextStyle) { 11.5, theme->text, TW_ALIGN_CENTER, true });
  tw_figure_paint_chip (figure, get_row_rect (column, 1), tw_text_span_from_operand (&figure->derivation, logit, 3),
                        tw_color_scale_get_color (scale, theme, tw_element_value_get (logit)));
  tw_figure_paint_label (figure,
                         format_probability (get_shifted_exp (softmax, class), class == softmax->target_class).text,
                         get_row_rect (column, 2), style);
  tw_paint_box (
      figure->painter,
      (TwRect) { column.x + column.width * 0.2, get_last_row_rect (column).y - 1 - length, column.width * 0.6, length },
      0, theme->accent);
  tw_figure_paint_label (figure, format_probability (probability, class == softmax->target_class).text,
                         get_last_row_rect (column), style);
}

static void
paint_logits (TwExplanationFigure *figure, TwRect area, const TwValueTrace *trace)
{
  const SoftmaxRow softmax = read_softmax_row (trace);
  const TwTextStyle style = { 11.5, figure->painter->theme->dim_text, TW_ALIGN_END };
  int64_t classes[MAX_COLUMNS];
  const int count = select_classes (&softmax, classes);
  double max_abs = 0;

  area = tw_figure_paint_description (figure, area);
  for (int i = 0; i < count; i++)
    if (isfinite (tw_element_value_get (get_logit (&softmax, classes[i]))))
      max_abs = MAX (max_abs, fabs (tw_element_value_get (get_logit (&softmax, classes[i]))));

  const TwColorScale scale = tw_color_scale_from_range (TW_COLORMAP_ACTIVATIONS, 0, max_abs);
  const double width = floor (MIN (80, (area.width - LABELS_WIDTH) / MAX (count, 1)));
  const TwRect labels = { round (area.x + (area.width - LABELS_WIDTH - count * width) / 2), area.y, LABELS_WIDTH - 3,
                          area.height };
  tw_figure_paint_label (figure, _ ("class"), get_row_rect (labels, 0), style);
  tw_figure_paint_label (figure, _ ("logit z"), get_row_rect (labels, 1), style);
  tw_figure_paint_label (figure, "exp(z − max)", get_row_rect (labels, 2), style);
  tw_figure_paint_label (figure, _ ("probability"), get_last_row_rect (labels), style);
  for (int i = 0; i < count; i++)
    paint_class (figure, &softmax, classes[i],
                 (TwRect) { labels.x + LABELS_WIDTH + i * width, area.y, width, area.height }, &scale);
}

static void
paint_softmax (TwExplanationFigure *figure, TwRect area)
{
  paint_logits (figure, area, figure->trace);
}

const TwFigureVTable tw_figure_softmax = { write_softmax, paint_softmax };

/* Traces the cross-entropy's second output, probability minus label. Returns NULL if the user has supplied that
 * value. */
static TwValueTrace *
trace_backprop_output (const TwValueTrace *trace)
{
  g_autoptr (TwValueTrace) backprop_trace =
      tw_trace_new (trace->snapshot, (TwElementRef) { trace->context->node->inputs[1], trace->computed.element.index });

  return backprop_trace != NULL && backprop_trace->kind == TW_TRACE_SOFTMAX ? g_steal_pointer (&backprop_trace) : NULL;
}

static void
write_logit_gradient (TwDerivation *derivation)
{
  g_autoptr (TwValueTrace) backprop_trace = trace_backprop_output (derivation->trace);

  if (backprop_trace == NULL)
    {
      tw_figure_formula.write (derivation);
      return;
    }

  const SoftmaxRow softmax = read_softmax_row (backprop_trace);
  const TwElementValue output_gradient =
      tw_trace_get_input (derivation->trace, 0, softmax.first_index / softmax.class_count);
  derivation->title = _ ("Cross-Entropy Gradient");
  derivation->description =
      _ ("The gradient for a logit is its class’s probability minus its label, which is 1 for the "
         "true class. In the mean over a batch, each sample has an equal weight.");
  tw_derivation_start_result (derivation);
  tw_derivation_append (
      derivation, _ ("({0} (probability) − {1} (label)) × {2} (sample weight)"),
      TW_SPANS (
          tw_text_span_from_number (derivation, get_shifted_exp (&softmax, softmax.target_class) / softmax.exp_sum,
                                    TW_SIGNIFICANT_DIGITS + 2),
          get_label_span (derivation, &softmax),
          tw_text_span_parenthesize (derivation,
                                     tw_text_span_from_operand (derivation, output_gradient, TW_SIGNIFICANT_DIGITS))));
  tw_derivation_end_result (derivation, TW_SIGNIFICANT_DIGITS);
}

static void
paint_logit_gradient (TwExplanationFigure *figure, TwRect area)
{
  g_autoptr (TwValueTrace) backprop_trace = trace_backprop_output (figure->trace);

  if (backprop_trace != NULL)
    paint_logits (figure, area, backprop_trace);
  else
    tw_figure_formula.paint (figure, area);
}

const TwFigureVTable tw_figure_logit_gradient = { write_logit_gradient, paint_logit_gradient };
