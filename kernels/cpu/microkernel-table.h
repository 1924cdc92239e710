/* Definitions shared by the microkernels for different instruction sets. */
#pragma once

#include "kernels/cpu/gemm-microkernels.h"

/* Limited by the allowed overrun of a.rows. */
constexpr int TW_MAX_MICROKERNEL_ROWS = 8;

/* AddressSanitizer checks every access of a tile already; UBSan's checks of the same pointers would only multiply the
 * time to compile and run. Clang rejects no_sanitize on a function that has target_clones. */
#ifdef __SANITIZE_ADDRESS__
#define TW_TILE_UNCHECKED __attribute__ ((no_sanitize ("alignment", "null", "pointer-overflow", "object-size")))
#else
#define TW_TILE_UNCHECKED
#endif

typedef struct
{
  int rows;
  int registers; /* in a row */
  void (*multiply) (const TwDenseGemmArgs *gemm, int64_t row, int64_t column);
} TwMicrokernel;

typedef struct
{
  int vectors;             /* per register; they must be adjacent in b */
  TwMicrokernel shapes[6]; /* the first is one register wide, and the last is empty */
} TwMicrokernelTable;

/* Returns the AVX-512 microkernels, or NULL if the CPU does not support them. */
const TwMicrokernelTable *tw_microkernel_table_get_avx512 (void);

/* An optimization barrier, so that the compiler keeps pointer in a register instead of recomputing it. */
TW_INLINE const float *
tw_pin_to_register (const float *pointer)
{
  __asm__ ("" : "+r"(pointer));
  return pointer;
}
