/* The BLAS functions that the tool and the benchmarks call. Vendors differ in the names of their headers. */
#ifndef WEFT_TOOL_BLAS_H
#define WEFT_TOOL_BLAS_H

enum { CblasColMajor = 102, CblasNoTrans = 111 };

void cblas_sgemm(int layout, int transpose_a, int transpose_b, int m, int n, int k, float alpha, const float *a,
                 int lda, const float *b, int ldb, float beta, float *c, int ldc);
void cblas_dgemm(int layout, int transpose_a, int transpose_b, int m, int n, int k, double alpha, const double *a,
                 int lda, const double *b, int ldb, double beta, double *c, int ldc);
void cblas_daxpy(int n, double alpha, const double *x, int x_stride, double *y, int y_stride);

/* NULL with another BLAS, which takes its thread count from the environment. */
__attribute__((weak, visibility("default"))) const char *openblas_get_corename(void);
__attribute__((weak, visibility("default"))) int openblas_get_num_threads(void);
__attribute__((weak, visibility("default"))) void openblas_set_num_threads(int thread_count);

/* Returns the previous count. */
static inline int exchange_openblas_thread_count(int thread_count)
{
    if (!openblas_get_num_threads)
        return thread_count;
    const int previous = openblas_get_num_threads();
    openblas_set_num_threads(thread_count);
    return previous;
}

#endif
