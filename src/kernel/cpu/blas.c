/* Computes a tile's product with the BLAS. */
#include "kernel/cpu/blas.h"

#include <limits.h>
#include <pthread.h>

/* Declared here because vendors differ in the name and directory of the CBLAS header. */
enum { CblasColMajor = 102, CblasNoTrans = 111, CblasTrans = 112 };

void cblas_sgemm(int layout, int transa, int transb, int m, int n, int k, float alpha, const void *a, int lda,
                 const void *b, int ldb, float beta, void *c, int ldc);
void cblas_dgemm(int layout, int transa, int transb, int m, int n, int k, double alpha, const void *a, int lda,
                 const void *b, int ldb, double beta, void *c, int ldc);
void cblas_cgemm(int layout, int transa, int transb, int m, int n, int k, const void *alpha, const void *a, int lda,
                 const void *b, int ldb, const void *beta, void *c, int ldc);
void cblas_zgemm(int layout, int transa, int transb, int m, int n, int k, const void *alpha, const void *a, int lda,
                 const void *b, int ldb, const void *beta, void *c, int ldc);

static pthread_mutex_t blas_mutex = PTHREAD_MUTEX_INITIALIZER;

/* BLAS requires a valid leading dimension even for a single column. */
static int get_leading_dimension(int64_t stride, int64_t rows, int64_t columns)
{
    if (columns == 1)
        return (int)rows;
    return stride >= rows && stride <= INT_MAX ? (int)stride : 0;
}

bool weft_blas_multiply(weft_type type, const weft_gemm_tile *gemm, const weft_axpby *axpby, const void *a,
                        const void *b, void *c)
{
    const weft_gemm_entry last = gemm->m_vectors[gemm->m_vector_count - 1];
    const int m = (int)(last.c_offset + last.count), n = (int)gemm->column_count, k = (int)gemm->k_length;
    const int lda = get_leading_dimension(gemm->a_stride, m, k), ldb = get_leading_dimension(gemm->b_stride, n, k);
    const int ldc = get_leading_dimension(gemm->columns[n > 1].c_offset, m, n);
    if (lda == 0 || ldb == 0 || ldc == 0)
        return false;
    const double alpha[2] = {axpby->alpha.real, axpby->alpha.imag};
    const double beta[2] = {axpby->beta.real, axpby->beta.imag};
    const float alpha32[2] = {(float)alpha[0], (float)alpha[1]}, beta32[2] = {(float)beta[0], (float)beta[1]};
    const bool needs_lock = !weft_blas_is_thread_safe();
    if (needs_lock)
        pthread_mutex_lock(&blas_mutex);
    switch (type) {
    case WEFT_F32:
        cblas_sgemm(CblasColMajor, CblasNoTrans, CblasTrans, m, n, k, alpha32[0], a, lda, b, ldb, beta32[0], c, ldc);
        break;
    case WEFT_F64:
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, m, n, k, alpha[0], a, lda, b, ldb, beta[0], c, ldc);
        break;
    case WEFT_C64:
        cblas_cgemm(CblasColMajor, CblasNoTrans, CblasTrans, m, n, k, alpha32, a, lda, b, ldb, beta32, c, ldc);
        break;
    case WEFT_C128:
        cblas_zgemm(CblasColMajor, CblasNoTrans, CblasTrans, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
        break;
    }
    if (needs_lock)
        pthread_mutex_unlock(&blas_mutex);
    return true;
}
