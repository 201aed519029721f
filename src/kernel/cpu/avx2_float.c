/* AVX2 kernels in single precision. */
typedef float real;
#define REAL_BYTES 4
#define VECTOR_AVX2
#define KERNELS weft_avx2_float
#include "kernel/cpu/kernels.h"
