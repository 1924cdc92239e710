/* The shared implementation of elementwise ops, which compute each element from the corresponding input elements
 * after broadcasting. Such an op is defined by a TwElementwise rule: one scalar function per supported dtype class,
 * and one for its gradient. */
#pragma once

#include "engine/core/tensor-elements.h"
#include "engine/ops/families.h"
#include "kernels/cpu/elementwise.h"

constexpr int TW_MAX_OPERANDS = 3;

/* Iterates over a shape in row-major order, and tracks the corresponding element of an operand that broadcasts to
 * it. */
typedef struct
{
  int64_t element; /* flat index into the operand */

  /* private */
  const TwShape *shape;
  int64_t coordinates[TW_MAX_RANK];
  int64_t strides[TW_MAX_RANK];
} TwBroadcastIterator;

TwBroadcastIterator tw_broadcast_iterator_begin (const TwShape *operand_shape, const TwShape *shape);
void tw_broadcast_iterator_advance (TwBroadcastIterator *iterator);

/* The values needed to build the gradient of one input. tw_backprop_build() accepts this as well as a TwBackprop. */
typedef struct
{
  TwBuilder *builder;
  const TwNode *node;
  int input;
  TwOutput x;     /* that input */
  TwOutput other; /* the other one, if there are two */
  TwOutput y;
  TwOutput dy;
} TwPartialDerivativeContext;

TwOutput tw_partial_build_scalar (const TwPartialDerivativeContext *p, double value);
/* dy where the condition holds, and zero elsewhere. */
TwOutput tw_partial_build_masked_dy (const TwPartialDerivativeContext *p, TwOutput condition);

/* For ops such as Sigmoid, whose gradient is the single op SigmoidGrad. That op's port names determine its inputs. */
TwOutput tw_partial_build_grad_op (const TwPartialDerivativeContext *p);

typedef struct
{
  /* x contains one element of each input, then the value of the parameter attribute, if any. */
  double (*real) (const double *x);
  int64_t (*integer) (const int64_t *x); /* bool too */
  TwComplex (*complex_number) (const TwComplex *x);
  void (*string) (const char *a, const char *b, TwTensor *result, int64_t index);
  double (*real_float32) (const double *x); /* replaces real for float32, if intermediate rounding changes the result */
  const char *parameter;                    /* the name of a float attribute, such as LeakyRelu's alpha */

  bool returns_bool;
  bool is_monotonic;   /* non-decreasing, so it commutes with a max pool */
  TwCombineOp combine; /* if the op is a simple sum, product, maximum or minimum */

  /* Fails the call if these integers have no result, as in a division by zero. */
  bool (*check_integers) (const TwOpContext *context, const int64_t *x);

  /* For tw_elementwise_gradient(): dy times the derivative with respect to one input, in the shape of y. */
  TwOutput (*partial) (const TwPartialDerivativeContext *p);

  TwFloatLoop float32; /* optimized; a unary op receives its input as both operands */
} TwElementwise;

bool tw_elementwise_infer (TwOpContext *context);
bool tw_elementwise_compute (TwOpContext *context);
void tw_elementwise_gradient (TwBackprop *backprop);
void tw_elementwise_explain (const TwOpContext *context, int output, int64_t index, TwExplanation *explanation);
extern const TwKernel tw_elementwise_kernels[];

/* The node's optimized kernel. Its function is NULL unless the node is an elementwise float32 op that has one. */
TwElementwiseKernel tw_elementwise_get_kernel (const TwNode *node);

/* The inverse of broadcasting, with a binary elementwise op such as "Add": each element of values is accumulated
 * into the corresponding element of totals, which is viewed with the given shape. */
void tw_elementwise_reduce (const char *op, const TwTensor *values, TwTensor *totals, const TwShape *shape);

/* Whether broadcasting operand_shape to shape only repeats the entire operand. Both must be fully known. */
bool tw_shape_is_suffix_broadcast (const TwShape *operand_shape, const TwShape *shape);

/* TwOp field initializers. The arguments of the first two initialize the rule. */
#define TW_ELEMENTWISE(...)                                                                                            \
  .infer = tw_elementwise_infer, .compute = tw_elementwise_compute, .kernels = tw_elementwise_kernels,                 \
  .explain = tw_elementwise_explain, .rule_kind = TW_RULE_ELEMENTWISE,                                                 \
  .rule = (&(const TwElementwise) { __VA_ARGS__ })
#define TW_DIFFERENTIABLE(...) .gradient = tw_elementwise_gradient, TW_ELEMENTWISE (__VA_ARGS__)

#define TW_X_TO_Y(accepted) .inputs = TW_PORTS ({ "x" }), .types = (accepted), .outputs = TW_NAMES ("y")
#define TW_XY_TO_Z(accepted) .inputs = TW_PORTS ({ "x" }, { "y" }), .types = (accepted), .outputs = TW_NAMES ("z")
#define TW_Y_DY_TO_Z .inputs = TW_PORTS ({ "y" }, { "dy" }), .types = TW_FLOATS, .outputs = TW_NAMES ("z")
