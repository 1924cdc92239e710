/* Reference kernels for matrix multiplication, c = a · b. */
#pragma once

#include "kernels/gemm-shape.h"

void tw_reference_matmul (const TwGemmShape *gemm, const double *a, const double *b, double *c);
/* Wraps around on overflow. */
void tw_reference_matmul_integer (const TwGemmShape *gemm, const int64_t *a, const int64_t *b, int64_t *c);
/* An operand that is transposed is also conjugated if adjoint is set. */
void tw_reference_matmul_complex (const TwGemmShape *gemm, bool adjoint, const double _Complex *a,
                                  const double _Complex *b, double _Complex *c);
