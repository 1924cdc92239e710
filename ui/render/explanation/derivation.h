/* The derivation of a value trace: lines of arithmetic with the actual values, and a short description. A line
 * consists of spans, so that a number can link to its source element. */
#pragma once

#include "engine/explain/value-trace.h"

typedef struct
{
  const char *text;
  TwElementValue operand; /* unset for text, operators and intermediate results */
  bool is_result;
} TwTextSpan;

typedef struct
{
  const TwValueTrace *trace;
  const char *title;
  const char *description;
  GPtrArray *lines; /* each a GArray of TwTextSpan; the last line ends with the element's value */

  const char *numeric_error; /* see tw_trace_find_numeric_error() */
  TwElementValue source_operand;

  GStringChunk *strings;
} TwDerivation;

/* Initializes a derivation without lines. trace must outlive it. */
void tw_derivation_init (TwDerivation *derivation, const TwValueTrace *trace);
void tw_derivation_clear (TwDerivation *derivation);

/* The lines as plain text. Free with g_free(). */
char *tw_derivation_to_string (const TwDerivation *derivation);

/* Builder functions. The strings that they return are owned by the derivation. */

const char *tw_derivation_printf (TwDerivation *derivation, const char *format, ...) G_GNUC_PRINTF (2, 3);
const char *tw_derivation_format_name (TwDerivation *derivation, TwOutput output);
/* "conv1[0, 24, 11, 4]" */
const char *tw_derivation_format_element (TwDerivation *derivation, TwElementValue operand);

TwTextSpan tw_text_span_from_number (TwDerivation *derivation, double value, int digits);
TwTextSpan tw_text_span_from_count (TwDerivation *derivation, int64_t count);
TwTextSpan tw_text_span_from_operand (TwDerivation *derivation, TwElementValue operand, int digits);
/* The value of the explained element. */
TwTextSpan tw_text_span_from_result (TwDerivation *derivation, int digits);
/* Parenthesizes span if it is negative. */
TwTextSpan tw_text_span_parenthesize (TwDerivation *derivation, TwTextSpan span);

constexpr int TW_SIGNIFICANT_DIGITS = 4;
#define TW_SPANS(...) ((const TwTextSpan[]) { __VA_ARGS__, {} })

void tw_derivation_start_line (TwDerivation *derivation);
/* Appends text to the last line, replacing {0} to {9} with the corresponding spans. spans may be NULL. */
void tw_derivation_append (TwDerivation *derivation, const char *text, const TwTextSpan *spans);
/* Appends " + term", or " − term" if span {0} is negative. term may use one more span, {1}. */
void tw_derivation_append_addend (TwDerivation *derivation, const char *term, const TwTextSpan *spans);

/* The start and the end of the last line: "conv1[0, 0, 1, 0] = " and " = 6". */
void tw_derivation_start_result (TwDerivation *derivation);
void tw_derivation_end_result (TwDerivation *derivation, int digits);
