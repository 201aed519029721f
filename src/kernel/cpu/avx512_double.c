/* AVX-512 kernels in double precision. */
typedef double real;
#define REAL_BYTES 8
#define VECTOR_AVX512
#define KERNELS weft_avx512_double
#include "kernel/cpu/kernels.h"
