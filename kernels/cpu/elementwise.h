/* The elementwise float32 kernels that dominate training time. NaN propagates. */
#pragma once

#include <stdint.h>

/* A loop computes y[i] from a[i] and b[i]. A unary loop ignores b. y may alias a or b. */
typedef struct
{
  const float *a;
  const float *b;
  float *y;
  int64_t count;
  float parameter; /* such as a leaky ReLU's slope */
} TwElementwiseArgs;

typedef void (*TwFloatLoop) (TwElementwiseArgs positions);

typedef struct
{
  TwFloatLoop run;
  float parameter;
} TwElementwiseKernel;

/* An operand with fewer values than the result repeats cyclically: a scalar, or a row broadcast to every row. */
typedef struct
{
  const float *values;
  int64_t count;
} TwBroadcastOperand;

/* At least one operand has count values, and the other's count divides count. */
void tw_cpu_elementwise (TwElementwiseKernel kernel, TwBroadcastOperand a, TwBroadcastOperand b, float *y,
                         int64_t count, int threads);

void tw_cpu_add (TwElementwiseArgs args);
void tw_cpu_subtract (TwElementwiseArgs args);
void tw_cpu_multiply (TwElementwiseArgs args);
void tw_cpu_divide (TwElementwiseArgs args);
void tw_cpu_squared_difference (TwElementwiseArgs args);
void tw_cpu_maximum (TwElementwiseArgs args);
void tw_cpu_minimum (TwElementwiseArgs args);
