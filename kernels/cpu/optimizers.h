/* One step of each optimizer on float32 weights, in place. */
#pragma once

#include <stdint.h>

typedef struct
{
  int64_t count;
  float *weights;
  const float *gradient;
  float learning_rate; /* for Adam, includes the bias correction */

  /* Momentum and Adam. For momentum, these are the velocity and the momentum coefficient. */
  float *first_moment;
  float beta1;
  bool nesterov;

  /* Adam. */
  float *second_moment;
  float beta2;
  float epsilon;
} TwOptimizerArgs;

void tw_cpu_gradient_descent (const TwOptimizerArgs *update, int threads);
void tw_cpu_momentum (const TwOptimizerArgs *update, int threads);
void tw_cpu_adam (const TwOptimizerArgs *update, int threads);
