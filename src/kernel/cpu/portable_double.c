/* Portable kernels in double precision. */
typedef double real;
#define REAL_BYTES 8
#define KERNELS weft_portable_double
#include "kernel/cpu/kernels.h"
