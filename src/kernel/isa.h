/* The instruction sets that the CPU kernels are built for. */
#ifndef WEFT_KERNEL_ISA_H
#define WEFT_KERNEL_ISA_H

/* A processor that runs one of these runs all that come before it. */
typedef enum { WEFT_PORTABLE, WEFT_AVX2, WEFT_AVX512, WEFT_ISA_COUNT } weft_isa;

/* The widest that this processor runs. */
weft_isa weft_isa_detect(void);

const char *weft_isa_get_name(weft_isa isa);

/* The name of the loaded BLAS; for OpenBLAS, its configuration string. */
const char *weft_blas_get_description(void);

#endif
