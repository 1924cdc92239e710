/* Reverse-mode automatic differentiation as graph construction. Gradients are ordinary nodes, each tagged with its
 * forward node, so they are run, stepped through, drawn and explained like any other node. */
#pragma once

#include "engine/graph/builder.h"

/* Builds the gradient of sum(y) with respect to each of xs, and stores one output per x in gradients: TW_NO_OUTPUT
 * where y does not depend on x. Errors are stored in builder. */
void tw_build_gradients (TwBuilder *builder, TwOutput y, TwInputs xs, TwOutput *gradients);

/* If TwBuilder.gradients is set to such a table, it records the gradient of every intermediate tensor, not only of
 * xs. */
[[nodiscard]] GHashTable *tw_gradient_table_new (void);
/* Returns TW_NO_OUTPUT if tensor has no gradient. */
TwOutput tw_gradient_table_find (GHashTable *table, TwOutput tensor);

/* The context of an op's gradient function. */
struct TwBackprop
{
  TwBuilder *builder;
  const TwNode *node; /* the forward node */

  /* private */
  GHashTable *partial_gradients;
  GHashTable *requires_gradient;
};

/* The forward node's inputs and outputs. */
TwOutput tw_backprop_get_input (const TwBackprop *backprop, int input);
TwOutput tw_backprop_get_output (const TwBackprop *backprop, int output);

/* Returns dL/dy for the output at index output, or zeros if it has no gradient. */
TwOutput tw_backprop_get_output_gradient (TwBackprop *backprop, int output);
bool tw_backprop_has_output_gradient (const TwBackprop *backprop, int output);

/* Whether the input at index input needs a gradient. Check this before building an expensive one. */
bool tw_backprop_needs_gradient (const TwBackprop *backprop, int input);

/* Accumulates gradient as dL/dx for the input at index input. */
void tw_backprop_accumulate (TwBackprop *backprop, int input, TwOutput gradient);
/* Like tw_backprop_accumulate(), for a broadcast input: gradient is first summed to the input's shape. */
void tw_backprop_accumulate_unbroadcast (TwBackprop *backprop, int input, TwOutput gradient);

/* Shorthands for the formulas. */
#define tw_backprop_build(backprop, op, ...) tw_build ((backprop)->builder, op, TW_INPUTS (__VA_ARGS__))
/* A scalar of the type of the forward node's first output. */
TwOutput tw_backprop_build_scalar (TwBackprop *backprop, double value);

/* For TwOp.gradient: propagates no gradient, as for Floor or StopGradient. */
void tw_stop_gradient (TwBackprop *backprop);
/* For TwOp.gradient: propagates the output gradient unchanged to input 0. */
void tw_identity_gradient (TwBackprop *backprop);
