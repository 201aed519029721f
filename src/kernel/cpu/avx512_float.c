/* AVX-512 kernels in single precision. */
typedef float real;
#define REAL_BYTES 4
#define VECTOR_AVX512
#define KERNELS weft_avx512_float
#include "kernel/cpu/kernels.h"
