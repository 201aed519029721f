/* Decompositions on one rank, by LAPACK. Trailing size_t arguments are Fortran string lengths. */
#include "linalg/routines.h"

#include <string.h>

typedef const int *int_argument;
typedef const char *char_argument;

WEFT_FORTRAN(geqr2, (int_argument m, int_argument n, void *a, int_argument lda, void *tau, void *work, int *info),
             sgeqr2_, dgeqr2_, cgeqr2_, zgeqr2_);
WEFT_FORTRAN(ung2r,
             (int_argument m, int_argument n, int_argument k, void *a, int_argument lda, void *tau, void *work,
              int *info),
             sorg2r_, dorg2r_, cung2r_, zung2r_);
WEFT_FORTRAN(geqrt,
             (int_argument m, int_argument n, int_argument nb, void *a, int_argument lda, void *t, int_argument ldt,
              void *work, int *info),
             sgeqrt_, dgeqrt_, cgeqrt_, zgeqrt_);
WEFT_FORTRAN(gemqrt,
             (char_argument side, char_argument trans, int_argument m, int_argument n, int_argument k, int_argument nb,
              void *v, int_argument ldv, void *t, int_argument ldt, void *c, int_argument ldc, void *work, int *info,
              size_t, size_t),
             sgemqrt_, dgemqrt_, cgemqrt_, zgemqrt_);
WEFT_FORTRAN(real_gesdd,
             (char_argument job, int_argument m, int_argument n, void *a, int_argument lda, void *s, void *u,
              int_argument ldu, void *vh, int_argument ldvh, void *work, int_argument lwork, int *iwork, int *info,
              size_t),
             sgesdd_, dgesdd_);
WEFT_FORTRAN(complex_gesdd,
             (char_argument job, int_argument m, int_argument n, void *a, int_argument lda, void *s, void *u,
              int_argument ldu, void *vh, int_argument ldvh, void *work, int_argument lwork, void *rwork, int *iwork,
              int *info, size_t),
             cgesdd_, zgesdd_);
WEFT_FORTRAN(real_gesvd,
             (char_argument jobu, char_argument jobvt, int_argument m, int_argument n, void *a, int_argument lda,
              void *s, void *u, int_argument ldu, void *vh, int_argument ldvh, void *work, int_argument lwork,
              int *info, size_t, size_t),
             sgesvd_, dgesvd_);
WEFT_FORTRAN(complex_gesvd,
             (char_argument jobu, char_argument jobvt, int_argument m, int_argument n, void *a, int_argument lda,
              void *s, void *u, int_argument ldu, void *vh, int_argument ldvh, void *work, int_argument lwork,
              void *rwork, int *info, size_t, size_t),
             cgesvd_, zgesvd_);
WEFT_FORTRAN(syevd,
             (char_argument job, char_argument uplo, int_argument n, void *a, int_argument lda, void *w, void *work,
              int_argument lwork, int *iwork, int_argument liwork, int *info, size_t, size_t),
             ssyevd_, dsyevd_);
WEFT_FORTRAN(heevd,
             (char_argument job, char_argument uplo, int_argument n, void *a, int_argument lda, void *w, void *work,
              int_argument lwork, void *rwork, int_argument lrwork, int *iwork, int_argument liwork, int *info, size_t,
              size_t),
             cheevd_, zheevd_);
WEFT_FORTRAN(potrf, (char_argument uplo, int_argument n, void *a, int_argument lda, int *info, size_t), spotrf_,
             dpotrf_, cpotrf_, zpotrf_);
WEFT_FORTRAN(gesv,
             (int_argument n, int_argument nrhs, void *a, int_argument lda, int *ipiv, void *b, int_argument ldb,
              int *info),
             sgesv_, dgesv_, cgesv_, zgesv_);
WEFT_FORTRAN(getrs,
             (char_argument trans, int_argument n, int_argument nrhs, void *a, int_argument lda, int *ipiv, void *b,
              int_argument ldb, int *info, size_t),
             sgetrs_, dgetrs_, cgetrs_, zgetrs_);
WEFT_FORTRAN(gemm,
             (char_argument transa, char_argument transb, int_argument m, int_argument n, int_argument k,
              const void *alpha, void *a, int_argument lda, void *b, int_argument ldb, const void *beta, void *c,
              int_argument ldc, size_t, size_t),
             sgemm_, dgemm_, cgemm_, zgemm_);

/* An upper bound on NB in LAPACK's blocked routines. */
enum { MAX_PANEL_WIDTH = 64 };

enum { NARROW_PANEL_WIDTH = 8, WIDE_PANEL_WIDTH = 32 };
enum { MIN_BLOCKED_SIZE = 56 * 56, MIN_WIDE_SIZE = 256 * 256 }; /* elements */

static bool is_unblocked(const weft_factorization *f)
{
    return (int64_t)f->m * f->n < MIN_BLOCKED_SIZE;
}

static int get_qr_panel_width(const weft_factorization *f)
{
    return (int)weft_min(f->k, (int64_t)f->m * f->n < MIN_WIDE_SIZE ? NARROW_PANEL_WIDTH : WIDE_PANEL_WIDTH);
}

/* The documented minimum, plus the panels that the blocked algorithms need. An SVD first reduces a matrix to
 * a square one if the aspect ratio is at least 2. */
static weft_lapack_workspace_size get_workspace_size(const weft_factorization *f)
{
    const int64_t m = f->m, n = f->n, k = f->k, square = f->computes_vectors ? k * k : 0;
    const int64_t max_extent = weft_max(m, n), reduced = weft_min(max_extent, 2 * k);
    const int64_t panels = (reduced + k + MAX_PANEL_WIDTH + 1) * MAX_PANEL_WIDTH + max_extent;
    const bool is_complex = weft_type_is_complex(f->type);
    switch (f->kind) {
    case WEFT_QR:
        return (weft_lapack_workspace_size){.element_count = (k + n) * get_qr_panel_width(f)};
    case WEFT_SVD:
        if (!is_complex)
            return (weft_lapack_workspace_size){
                weft_saturating_add(weft_saturating_multiply(4, square), 7 * k + panels), 0, 8 * k};
        return (weft_lapack_workspace_size){
            square + 3 * k + panels,
            weft_saturating_multiply(k, f->computes_vectors ? weft_max(5 * k + 7, 2 * reduced + 2 * k + 1) : 7), 8 * k};
    case WEFT_EIGH:
        if (!is_complex)
            return (weft_lapack_workspace_size){weft_saturating_add(2 * square, 6 * n + panels), 0, 5 * n + 3};
        return (weft_lapack_workspace_size){square + 2 * n + panels, weft_saturating_add(2 * square, 5 * n + 1),
                                            5 * n + 3};
    default:
        return (weft_lapack_workspace_size){.integer_count = n};
    }
}

/* WORK starts with the k columns of T, the triangular factors of the block reflectors. */
static void *get_work_column(const weft_factorization *f, int64_t columns)
{
    return (char *)f->work + columns * get_qr_panel_width(f) * weft_type_get_size(f->type);
}

/* geqrt factors panels recursively and keeps T, whereas geqrf and orgqr use unblocked panels. */
static int factor_qr(weft_factorization *f)
{
    const int panel = get_qr_panel_width(f);
    int info;
    if (is_unblocked(f))
        geqr2[f->type](&f->m, &f->n, f->a.data, &f->a.leading_dimension, f->values, f->work, &info);
    else
        geqrt[f->type](&f->m, &f->n, &panel, f->a.data, &f->a.leading_dimension, f->work, &panel,
                       get_work_column(f, f->k), &info);
    return info;
}

/* Applied from last to first, each block reflector changes only a trailing submatrix of the identity. */
static int form_q(weft_factorization *f)
{
    const weft_matrix *q = &f->left;
    const int panel = get_qr_panel_width(f);
    const size_t bytes = (size_t)((int64_t)q->leading_dimension * f->k * weft_type_get_size(f->type));
    int info = 0;
    if (is_unblocked(f)) {
        ung2r[f->type](&f->m, &f->k, &f->k, memcpy(q->data, f->a.data, bytes), &q->leading_dimension, f->values,
                       f->work, &info);
        return info;
    }
    memset(q->data, 0, bytes);
    for (int column = 0; column < f->k; column++)
        weft_store_real(f->type, weft_matrix_get_address(q, f->type, column, column), 0, 1);
    for (int first = (f->k - 1) / panel * panel; first >= 0 && info == 0; first -= panel) {
        const int rows = f->m - first, columns = f->k - first, width = (int)weft_min(panel, columns);
        gemqrt[f->type]("L", "N", &rows, &columns, &width, &width,
                        weft_matrix_get_address(&f->a, f->type, first, first), &f->a.leading_dimension,
                        get_work_column(f, first), &panel, weft_matrix_get_address(q, f->type, first, first),
                        &q->leading_dimension, get_work_column(f, f->k), &info, 1, 1);
    }
    return info;
}

static int factor_svd(weft_factorization *f)
{
    const int precision = weft_type_is_double(f->type), lwork = (int)f->work_sizes.element_count;
    const char_argument job = f->computes_vectors ? "S" : "N";
    int info;
    if (weft_type_is_complex(f->type))
        complex_gesdd[precision](job, &f->m, &f->n, f->a.data, &f->a.leading_dimension, f->values, f->left.data,
                                 &f->left.leading_dimension, f->right.data, &f->right.leading_dimension, f->work,
                                 &lwork, f->real_work, f->integer_work, &info, 1);
    else
        real_gesdd[precision](job, &f->m, &f->n, f->a.data, &f->a.leading_dimension, f->values, f->left.data,
                              &f->left.leading_dimension, f->right.data, &f->right.leading_dimension, f->work, &lwork,
                              f->integer_work, &info, 1);
    return info;
}

static int factor_svd_by_qr_iteration(weft_factorization *f)
{
    const int precision = weft_type_is_double(f->type), lwork = (int)f->work_sizes.element_count;
    const char_argument job = f->computes_vectors ? "S" : "N";
    int info;
    if (weft_type_is_complex(f->type))
        complex_gesvd[precision](job, job, &f->m, &f->n, f->a.data, &f->a.leading_dimension, f->values, f->left.data,
                                 &f->left.leading_dimension, f->right.data, &f->right.leading_dimension, f->work,
                                 &lwork, f->real_work, &info, 1, 1);
    else
        real_gesvd[precision](job, job, &f->m, &f->n, f->a.data, &f->a.leading_dimension, f->values, f->left.data,
                              &f->left.leading_dimension, f->right.data, &f->right.leading_dimension, f->work, &lwork,
                              &info, 1, 1);
    return info;
}

static int factor_eigh(weft_factorization *f)
{
    const int precision = weft_type_is_double(f->type), lwork = (int)f->work_sizes.element_count,
              lrwork = (int)f->work_sizes.real_count, liwork = (int)f->work_sizes.integer_count;
    const char_argument job = f->computes_vectors ? "V" : "N";
    int info;
    if (weft_type_is_complex(f->type))
        heevd[precision](job, "L", &f->n, f->a.data, &f->a.leading_dimension, f->values, f->work, &lwork, f->real_work,
                         &lrwork, f->integer_work, &liwork, &info, 1, 1);
    else
        syevd[precision](job, "L", &f->n, f->a.data, &f->a.leading_dimension, f->values, f->work, &lwork,
                         f->integer_work, &liwork, &info, 1, 1);
    return info;
}

static int factor_cholesky(weft_factorization *f)
{
    int info;
    potrf[f->type]("L", &f->n, f->a.data, &f->a.leading_dimension, &info, 1);
    return info;
}

static int solve_lu(weft_factorization *f)
{
    int info;
    gesv[f->type](&f->n, &f->rhs_count, f->a.data, &f->a.leading_dimension, f->integer_work, f->left.data,
                  &f->left.leading_dimension, &info);
    return info;
}

static int apply_inverse(weft_factorization *f)
{
    int info;
    getrs[f->type]("N", &f->n, &f->rhs_count, f->a.data, &f->a.leading_dimension, f->integer_work, f->left.data,
                   &f->left.leading_dimension, &info, 1);
    return info;
}

static int subtract_product(weft_factorization *f)
{
    const weft_matrix *a = &f->operands[0], *b = &f->operands[1];
    gemm[f->type]("N", "N", &f->n, &f->rhs_count, &f->n, weft_get_unit_scalar(f->type, -1), a->data,
                  &a->leading_dimension, b->data, &b->leading_dimension, weft_get_unit_scalar(f->type, 1), f->left.data,
                  &f->left.leading_dimension, 1, 1);
    return 0;
}

const weft_routines weft_lapack = {
    .name = "LAPACK",
    .is_in_place[WEFT_EIGH] = true,
    .get_workspace_size = get_workspace_size,
    .factor = {factor_qr, factor_svd, factor_eigh, factor_cholesky, solve_lu},
    .form_q = form_q,
    .fallback_svd = factor_svd_by_qr_iteration,
    .apply_inverse = apply_inverse,
    .subtract_product = subtract_product,
};
