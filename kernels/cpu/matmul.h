/* The matrix product c = a · b in float32, on OpenBLAS. */
#pragma once

#include "kernels/gemm-shape.h"

void tw_cpu_matmul (const TwGemmShape *gemm, const float *a, const float *b, float *c, int threads);
