/* The only module that calls OpenBLAS. The first GEMM limits the library to one thread, process-wide. */
#pragma once

#include "kernels/gemm-shape.h"

/* The operands of c = a · b. A stride is the distance between the stored rows, so each may be part of a wider matrix.
 */
typedef struct
{
  const float *a;
  int64_t a_stride;
  const float *b;
  int64_t b_stride;
  float *c;
  int64_t c_stride;
  bool accumulate; /* add to c instead of overwriting it */
} TwGemmOperands;

/* Runs on the calling thread, and is thread-safe. Dimensions may be zero or exceed 32 bits. */
void tw_blas_multiply (TwGemmShape gemm, TwGemmOperands operands);

/* OpenBLAS before 0.3.25 detects recent Intel CPUs as a Pentium 4, and is then several times slower. Detection
 * happens at load time, so the fix is to re-execute with OPENBLAS_CORETYPE=Haswell. */
bool tw_blas_is_cpu_misdetected (void);
