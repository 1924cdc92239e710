/* A thread-safe OpenBLAS wrapper, with a fallback for unsupported sizes. */
#include "kernels/cpu/blas.h"

#include <cblas.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

static pthread_once_t configured = PTHREAD_ONCE_INIT;

/* The serial build of OpenBLAS shares its buffers without a lock, so calls to that build are serialized. */
static pthread_mutex_t blas_lock = PTHREAD_MUTEX_INITIALIZER;
static bool needs_lock;

static void
configure_blas (void)
{
  openblas_set_num_threads (1);
  needs_lock = openblas_get_parallel () == OPENBLAS_SEQUENTIAL;
}

/* OpenBLAS uses int sizes. For a zero stride, it prints an error and leaves the result unchanged. */
static bool
is_supported_by_blas (const TwGemmShape *gemm, const TwGemmOperands *operands)
{
  const int64_t sizes[] = { gemm->rows,         gemm->inner,        gemm->columns,
                            operands->a_stride, operands->b_stride, operands->c_stride };

  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
    if (sizes[i] < 1 || sizes[i] > INT_MAX)
      return false;
  return true;
}

static void
multiply_naive (const TwGemmShape *gemm, const TwGemmOperands *operands)
{
  for (int64_t row = 0; row < gemm->rows; row++)
    for (int64_t column = 0; column < gemm->columns; column++)
      {
        float *element = &operands->c[row * operands->c_stride + column];
        double sum = operands->accumulate ? *element : 0;

        for (int64_t k = 0; k < gemm->inner; k++)
          sum += operands->a[gemm->transpose_a ? k * operands->a_stride + row : row * operands->a_stride + k]
                 * operands->b[gemm->transpose_b ? column * operands->b_stride + k : k * operands->b_stride + column];
        *element = (float) sum;
      }
}

void
tw_blas_multiply (TwGemmShape gemm, TwGemmOperands operands)
{
  if (!is_supported_by_blas (&gemm, &operands))
    {
      multiply_naive (&gemm, &operands);
      return;
    }

  pthread_once (&configured, configure_blas);
  if (needs_lock)
    pthread_mutex_lock (&blas_lock);
  cblas_sgemm (CblasRowMajor, gemm.transpose_a ? CblasTrans : CblasNoTrans,
               gemm.transpose_b ? CblasTrans : CblasNoTrans, (blasint) gemm.rows, (blasint) gemm.columns,
               (blasint) gemm.inner, 1, operands.a, (blasint) operands.a_stride, operands.b,
               (blasint) operands.b_stride, operands.accumulate ? 1 : 0, operands.c, (blasint) operands.c_stride);
  if (needs_lock)
    pthread_mutex_unlock (&blas_lock);
}

bool
tw_blas_is_cpu_misdetected (void)
{
#ifdef __x86_64__
  return strcmp (openblas_get_corename (), "Prescott") == 0 && __builtin_cpu_supports ("avx2")
         && __builtin_cpu_supports ("fma");
#else
  return false;
#endif
}
