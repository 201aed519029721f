/* AVX2 kernels in double precision. */
typedef double real;
#define REAL_BYTES 8
#define VECTOR_AVX2
#define KERNELS weft_avx2_double
#include "kernel/cpu/kernels.h"
