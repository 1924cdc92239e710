/* Activation functions and their gradients in float32. A gradient has its operands in the order of its op's inputs. */
#pragma once

#include "kernels/cpu/elementwise.h"

void tw_cpu_relu (TwElementwiseArgs args);
void tw_cpu_relu_gradient (TwElementwiseArgs args);
void tw_cpu_relu6 (TwElementwiseArgs args);
void tw_cpu_relu6_gradient (TwElementwiseArgs args);
void tw_cpu_leaky_relu (TwElementwiseArgs args);
void tw_cpu_leaky_relu_gradient (TwElementwiseArgs args);
void tw_cpu_elu (TwElementwiseArgs args);
void tw_cpu_elu_gradient (TwElementwiseArgs args);
void tw_cpu_sigmoid (TwElementwiseArgs args);
void tw_cpu_sigmoid_gradient (TwElementwiseArgs args);
void tw_cpu_tanh (TwElementwiseArgs args);
void tw_cpu_tanh_gradient (TwElementwiseArgs args);
