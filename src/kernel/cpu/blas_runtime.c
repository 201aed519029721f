/* Queries and configures whichever BLAS the process has loaded, which may not be the one of the build. */
#include "kernel/cpu/blas.h"

#include "kernel/isa.h"

#include <stdint.h>

/* Each of these is NULL unless its library is loaded. m4/weft_blas.m4 lists them for static libraries. */
#define WEAK __attribute__((weak, visibility("default")))
WEAK const char *openblas_get_config(void);
WEAK int openblas_get_parallel(void);
WEAK int openblas_get_num_threads(void);
WEAK void openblas_set_num_threads(int thread_count);
WEAK int flexiblas_get_num_threads(void);
WEAK void flexiblas_set_num_threads(int thread_count);
WEAK int64_t bli_thread_get_num_threads(void);
WEAK void bli_thread_set_num_threads(int64_t thread_count);
WEAK int MKL_Set_Num_Threads_Local(int thread_count);
WEAK int omp_get_max_threads(void);
WEAK void omp_set_num_threads(int thread_count);

double ddot_(const int *n, const double *x, const int *x_stride, const double *y, const int *y_stride);
void dgeqr2_(const int *m, const int *n, double *a, const int *lda, double *tau, double *work, int *info);

const char *weft_blas_get_description(void)
{
    if (MKL_Set_Num_Threads_Local)
        return "MKL";
    if (flexiblas_get_num_threads)
        return "FlexiBLAS";
    if (bli_thread_get_num_threads)
        return "BLIS";
    return openblas_get_config ? openblas_get_config() : "generic CBLAS";
}

bool weft_blas_is_thread_safe(void)
{
    if (openblas_get_parallel)
        return openblas_get_parallel() != 0;
    return MKL_Set_Num_Threads_Local || bli_thread_get_num_threads;
}

/* Returns the previous setting. */
static int exchange_blas_thread_count(int thread_count)
{
    int previous = thread_count;
    if (MKL_Set_Num_Threads_Local)
        return MKL_Set_Num_Threads_Local(thread_count);
    if (flexiblas_get_num_threads) {
        previous = flexiblas_get_num_threads();
        flexiblas_set_num_threads(thread_count);
    } else if (bli_thread_get_num_threads) {
        /* -1 stands for one thread or for per-loop counts, which setting a total would erase. */
        previous = (int)bli_thread_get_num_threads();
        if (previous > 0)
            bli_thread_set_num_threads(thread_count);
    } else if (openblas_get_num_threads) {
        previous = openblas_get_num_threads();
        if (previous != thread_count)
            openblas_set_num_threads(thread_count);
    }
    return previous;
}

/* OpenMP's count is set last, since OpenBLAS's OpenMP build overwrites it in openblas_set_num_threads. */
weft_blas_threads weft_blas_exchange_threads(weft_blas_threads counts)
{
    weft_blas_threads previous = {.openmp = omp_get_max_threads ? omp_get_max_threads() : 1};
    previous.blas = exchange_blas_thread_count(counts.blas);
    if (omp_set_num_threads)
        omp_set_num_threads(counts.openmp);
    return previous;
}

/* Every integer argument is two words, so that both calls are valid for either width. With 64-bit integers
 * ddot reads a negative length and returns 0, and dgeqr2 clears the second word of INFO. */
weft_status weft_blas_check_integer_size(void)
{
    const int zero[2] = {0, 0}, one[2] = {1, 0}, length[2] = {1, -1};
    int info[2] = {-1, -1};
    double element = 1;
    const bool has_64_bit_blas = ddot_(length, &element, zero, &element, zero) != 1;
    dgeqr2_(zero, zero, &element, one, &element, &element, info);
    if (!has_64_bit_blas && info[1] == -1)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                     "the %s symbols of this program resolve to a library with 64-bit integers (ILP64), but Weft "
                     "passes 32-bit integers; link a 32-bit-integer library in its place, or use an ILP64 one "
                     "with suffixed symbols",
                     has_64_bit_blas ? "BLAS" : "LAPACK");
}
