/* Builds the derivation of a value trace: lines of arithmetic with the actual values. */
#include "ui/render/explanation/derivation.h"

#include "ui/render/heatmap.h"

#include <math.h>
#include <string.h>

#define MINUS "−"
constexpr int MAX_STRING_LENGTH = 24;

void
tw_derivation_init (TwDerivation *derivation, const TwValueTrace *trace)
{
  *derivation = (TwDerivation) { .trace = trace,
                                 .lines = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref),
                                 .strings = g_string_chunk_new (1024) };

  g_autofree char *numeric_error = tw_trace_find_numeric_error (trace, &derivation->source_operand);
  const TwOp *const op = trace->computed.element.output.node->op;
  derivation->numeric_error = numeric_error != NULL ? tw_derivation_printf (derivation, "%s", numeric_error) : NULL;
  derivation->title = _ (op->title);
  derivation->description = _ (op->summary);
}

void
tw_derivation_clear (TwDerivation *derivation)
{
  g_ptr_array_unref (derivation->lines);
  g_string_chunk_free (derivation->strings);
}

char *
tw_derivation_to_string (const TwDerivation *derivation)
{
  GString *text = g_string_new ("");

  for (guint i = 0; i < derivation->lines->len; i++)
    {
      const GArray *const line = derivation->lines->pdata[i];

      g_string_append (text, i > 0 ? "\n" : "");
      for (guint k = 0; k < line->len; k++)
        g_string_append (text, g_array_index (line, TwTextSpan, k).text);
    }
  return g_string_free (text, FALSE);
}

const char *
tw_derivation_printf (TwDerivation *derivation, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  return g_string_chunk_insert_const (derivation->strings, text);
}

const char *
tw_derivation_format_name (TwDerivation *derivation, TwOutput output)
{
  g_autofree char *name = tw_explain_format_name (derivation->trace->snapshot->lowering, output);

  return tw_derivation_printf (derivation, "%s", name);
}

const char *
tw_derivation_format_element (TwDerivation *derivation, TwElementValue operand)
{
  g_autofree char *element_name = tw_format_index (tw_derivation_format_name (derivation, operand.element.output),
                                                   &operand.tensor->shape, operand.element.index);

  return tw_derivation_printf (derivation, "%s", element_name);
}

/* Unlike heatmap labels, these numbers keep their significant digits at any magnitude, so that users can check the
 * arithmetic. */
TwTextSpan
tw_text_span_from_number (TwDerivation *derivation, double value, int digits)
{
  const double magnitude = fabs (value);

  if (!isfinite (value))
    return (TwTextSpan) { tw_derivation_printf (derivation, "%s", tw_format_number (value, digits).text) };
  if (magnitude >= pow (10, digits - 1) && magnitude < 1e9)
    return (TwTextSpan) { tw_derivation_printf (derivation, "%s%.0f", value < 0 ? MINUS : "", magnitude) };
  return (TwTextSpan) { tw_derivation_printf (derivation, "%s%.*g", value < 0 ? MINUS : "", digits, magnitude) };
}

TwTextSpan
tw_text_span_from_count (TwDerivation *derivation, int64_t count)
{
  return (TwTextSpan) { tw_derivation_printf (derivation, "%s", tw_format_count (count).text) };
}

TwTextSpan
tw_text_span_from_operand (TwDerivation *derivation, TwElementValue operand, int digits)
{
  if (tw_dtype_in (operand.tensor->dtype, TW_FLOATS))
    return (TwTextSpan) { tw_text_span_from_number (derivation, tw_element_value_get (operand), digits).text, operand };

  g_autofree char *text = tw_format_element (operand.tensor, operand.element.index, digits);
  if (operand.tensor->dtype != TW_STRING)
    return (TwTextSpan) {
      tw_derivation_printf (derivation, "%s%s", text[0] == '-' ? MINUS : "", text + (text[0] == '-')), operand
    };

  g_autofree char *valid_text = g_utf8_make_valid (text, -1);
  const long length = g_utf8_strlen (valid_text, -1);
  g_autofree char *prefix = g_utf8_substring (valid_text, 0, MIN (length, MAX_STRING_LENGTH));
  return (TwTextSpan) { tw_derivation_printf (derivation, "“%s%s”", prefix, length > MAX_STRING_LENGTH ? "…" : ""),
                        operand };
}

TwTextSpan
tw_text_span_parenthesize (TwDerivation *derivation, TwTextSpan span)
{
  if (g_str_has_prefix (span.text, MINUS))
    span.text = tw_derivation_printf (derivation, "(%s)", span.text);
  return span;
}

void
tw_derivation_start_line (TwDerivation *derivation)
{
  g_ptr_array_add (derivation->lines, g_array_new (FALSE, FALSE, sizeof (TwTextSpan)));
}

void
tw_derivation_append (TwDerivation *derivation, const char *text, const TwTextSpan *spans)
{
  GArray *const line = derivation->lines->pdata[derivation->lines->len - 1];
  int span_count = 0;

  while (spans != NULL && spans[span_count].text != NULL)
    span_count++;
  while (*text != '\0')
    if (text[0] == '{' && text[1] >= '0' && text[1] < '0' + span_count && text[2] == '}')
      {
        g_array_append_vals (line, &spans[text[1] - '0'], 1);
        text += 3;
      }
    else
      {
        const size_t length = 1 + strcspn (text + 1, "{");
        const TwTextSpan literal_span = { g_string_chunk_insert_len (derivation->strings, text, (gssize) length) };

        g_array_append_val (line, literal_span);
        text += length;
      }
}

void
tw_derivation_append_addend (TwDerivation *derivation, const char *term, const TwTextSpan *spans)
{
  const bool is_negative = g_str_has_prefix (spans[0].text, MINUS);
  TwTextSpan magnitude = spans[0];

  magnitude.text += is_negative ? strlen (MINUS) : 0;
  tw_derivation_append (derivation, is_negative ? " − " : " + ", NULL);
  tw_derivation_append (derivation, term, TW_SPANS (magnitude, spans[1]));
}

void
tw_derivation_start_result (TwDerivation *derivation)
{
  tw_derivation_start_line (derivation);
  tw_derivation_append (derivation,
                        "{0} = ", TW_SPANS ({ tw_derivation_format_element (derivation, derivation->trace->subject) }));
}

TwTextSpan
tw_text_span_from_result (TwDerivation *derivation, int digits)
{
  return (TwTextSpan) { tw_text_span_from_operand (derivation, derivation->trace->subject, digits).text,
                        .is_result = true };
}

void
tw_derivation_end_result (TwDerivation *derivation, int digits)
{
  tw_derivation_append (derivation, " = {0}", TW_SPANS (tw_text_span_from_result (derivation, digits)));
}
