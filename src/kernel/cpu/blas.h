/* The interface to the BLAS: a tile's product, thread counts and the integer size. */
#ifndef WEFT_KERNEL_CPU_BLAS_H
#define WEFT_KERNEL_CPU_BLAS_H

#include "base/status.h"
#include "kernel/table.h"

/* The product's rows must be consecutive in C, and its columns evenly spaced. Returns false, having done
 * nothing, if its sizes are beyond the BLAS interface. Any number of threads may call it at once. */
bool weft_blas_multiply(weft_type type, const weft_gemm_tile *gemm, const weft_axpby *axpby, const void *a,
                        const void *b, void *c);

/* Some BLAS libraries follow OpenMP's thread count. */
typedef struct {
    int blas, openmp;
} weft_blas_threads;

/* Sets both counts, and returns the previous ones. */
weft_blas_threads weft_blas_exchange_threads(weft_blas_threads counts);

/* Whether the loaded BLAS is known to allow concurrent calls. A serial OpenBLAS does not. */
bool weft_blas_is_thread_safe(void);

/* Fails if the loaded BLAS or LAPACK has 64-bit integers. */
weft_status weft_blas_check_integer_size(void);

#endif
