/* Portable kernels in single precision. */
typedef float real;
#define REAL_BYTES 4
#define KERNELS weft_portable_float
#include "kernel/cpu/kernels.h"
