/* GEMM for matrices that fit in the cache. OpenBLAS first packs both operands, which at these sizes takes half as
 * long as the multiplication. */
#pragma once

#include "kernels/cpu/blas.h"

bool tw_small_gemm_supports (const TwGemmShape *gemm, const TwGemmOperands *operands);

/* As tw_blas_multiply(). */
void tw_small_gemm_multiply (TwGemmShape gemm, TwGemmOperands operands);
