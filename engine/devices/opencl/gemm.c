/* Matrix multiplication with CLBlast. The library is large, so it is loaded on first use. */
#include "engine/devices/opencl/gpu.h"

#include <clblast_c.h>
#include <dlfcn.h>
#include <math.h>

#define LIBRARY "libclblast.so.1"

typedef __typeof__ (CLBlastSgemm) *Gemm;

static Gemm gemm;

static void
load_library (void)
{
  void *const library = dlopen (LIBRARY, RTLD_NOW | RTLD_LOCAL);

  gemm = library != NULL ? (Gemm) dlsym (library, "CLBlastSgemm") : NULL;
}

static CLBlastTranspose
to_clblast_transpose (bool is_transposed)
{
  return is_transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
}

/* CLBlast has separate kernels for each transposition and for large matrices, and compiles them on first use. */
static gpointer
get_variant_key (TwGemmShape shape)
{
  const int magnitude = (int) log10 ((double) shape.rows * (double) shape.inner * (double) shape.columns);

  return GINT_TO_POINTER (4 * MAX (magnitude, 6) + 2 * shape.transpose_a + shape.transpose_b);
}

bool
tw_gpu_compute_gemm (const TwDevice *device, TwGemmShape shape, TwGpuMatrixView a, TwGpuMatrixView b,
                     TwGpuMatrixView result, bool accumulate, GError **error)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  TwGpu *const gpu = tw_gpu_from_device (device);

  pthread_once (&once, load_library);
  if (gemm == NULL)
    return tw_fail (error, TW_ERROR_NOT_FOUND, _ ("%s needs CLBlast to multiply matrices, but %s is not installed."),
                    device->name, LIBRARY);

  g_autoptr (TwLocker) locker = tw_locker_new (&gpu->lock);
  if (!tw_gpu_ensure_queue (gpu, error))
    return false;

  const bool is_first = g_hash_table_add (gpu->gemm_variants, get_variant_key (shape));
  if (is_first)
    tw_device_notify_compiling (device, gpu->n_compiled++);

  cl_int status = gemm (CLBlastLayoutRowMajor, to_clblast_transpose (shape.transpose_a),
                        to_clblast_transpose (shape.transpose_b), shape.rows, shape.columns, shape.inner, 1,
                        a.tensor->buffer, a.offset, a.row_stride, b.tensor->buffer, b.offset, b.row_stride,
                        accumulate ? 1 : 0, result.tensor->buffer, result.offset, result.row_stride, &gpu->queue, NULL);
  if (is_first)
    {
      status = status == CL_SUCCESS ? clFinish (gpu->queue) : status;
      tw_device_notify_compiling (device, -1);
    }
  return tw_gpu_check_status (gpu, status, error);
}
