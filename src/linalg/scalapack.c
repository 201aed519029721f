/* Decompositions on a process grid, by ScaLAPACK. Trailing size_t arguments are Fortran string lengths. */
#include "linalg/routines.h"

#include <string.h>

int Csys2blacs_handle(MPI_Comm comm);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
void Cblacs_gridexit(int context);

typedef const int *int_argument;
typedef const char *char_argument;

void pb_topget_(int_argument context, char_argument operation, char_argument scope, char *topology, size_t, size_t,
                size_t);
void pb_topset_(int_argument context, char_argument operation, char_argument scope, char_argument topology, size_t,
                size_t, size_t);

/* A, IA, JA and DESCA of a full matrix, as parameters and as arguments. */
#define MATRIX void *, int_argument, int_argument, int_argument
#define ARGUMENTS(matrix) f->matrix.data, &ONE, &ONE, make_descriptor(f, &f->matrix).entries

WEFT_FORTRAN(geqrf, (int_argument m, int_argument n, MATRIX, void *tau, void *work, int_argument lwork, int *info),
             psgeqrf_, pdgeqrf_, pcgeqrf_, pzgeqrf_);
WEFT_FORTRAN(ungqr,
             (int_argument m, int_argument n, int_argument k, MATRIX, void *tau, void *work, int_argument lwork,
              int *info),
             psorgqr_, pdorgqr_, pcungqr_, pzungqr_);
WEFT_FORTRAN(real_gesvd,
             (char_argument jobu, char_argument jobvt, int_argument m, int_argument n, MATRIX, void *s, MATRIX, MATRIX,
              void *work, int_argument lwork, int *info, size_t, size_t),
             psgesvd_, pdgesvd_);
WEFT_FORTRAN(complex_gesvd,
             (char_argument jobu, char_argument jobvt, int_argument m, int_argument n, MATRIX, void *s, MATRIX, MATRIX,
              void *work, int_argument lwork, void *rwork, int *info, size_t, size_t),
             pcgesvd_, pzgesvd_);
WEFT_FORTRAN(syevd,
             (char_argument job, char_argument uplo, int_argument n, MATRIX, void *w, MATRIX, void *work,
              int_argument lwork, int *iwork, int_argument liwork, int *info, size_t, size_t),
             pssyevd_, pdsyevd_);
WEFT_FORTRAN(heevd,
             (char_argument job, char_argument uplo, int_argument n, MATRIX, void *w, MATRIX, void *work,
              int_argument lwork, void *rwork, int_argument lrwork, int *iwork, int_argument liwork, int *info, size_t,
              size_t),
             pcheevd_, pzheevd_);
WEFT_FORTRAN(potrf, (char_argument uplo, int_argument n, MATRIX, int *info, size_t), pspotrf_, pdpotrf_, pcpotrf_,
             pzpotrf_);
WEFT_FORTRAN(gesv, (int_argument n, int_argument nrhs, MATRIX, int *ipiv, MATRIX, int *info), psgesv_, pdgesv_, pcgesv_,
             pzgesv_);
WEFT_FORTRAN(getrs,
             (char_argument trans, int_argument n, int_argument nrhs, MATRIX, int *ipiv, MATRIX, int *info, size_t),
             psgetrs_, pdgetrs_, pcgetrs_, pzgetrs_);
WEFT_FORTRAN(gemm,
             (char_argument transa, char_argument transb, int_argument m, int_argument n, int_argument k,
              const void *alpha, MATRIX, MATRIX, const void *beta, MATRIX, size_t, size_t),
             psgemm_, pdgemm_, pcgemm_, pzgemm_);

static const int ONE = 1;

typedef struct {
    int entries[WEFT_DESCRIPTOR_SIZE];
} descriptor;

static descriptor make_descriptor(const weft_factorization *f, const weft_matrix *matrix)
{
    const weft_block_cyclic_dimension *rows = &matrix->dimensions[WEFT_ROWS],
                                      *columns = &matrix->dimensions[WEFT_COLUMNS];
    return (descriptor){{WEFT_DENSE_DESCRIPTOR, f->context, rows->extent, columns->extent, rows->block_size,
                         columns->block_size, rows->source, columns->source, matrix->leading_dimension}};
}

/* An upper bound on all ranks, even for a submatrix that starts inside a block. */
static int64_t get_max_local_extent(const weft_block_cyclic_dimension *distribution)
{
    return (weft_ceil_div(distribution->extent, (int64_t)distribution->block_size * distribution->grid_size) + 1) *
           distribution->block_size;
}

static weft_lapack_workspace_size get_workspace_size(const weft_factorization *f)
{
    const weft_block_cyclic_dimension *dimensions = f->a.dimensions;
    const int64_t m = f->m, n = f->n, k = f->k, block_size = dimensions[WEFT_ROWS].block_size;
    const int64_t rows = get_max_local_extent(&dimensions[WEFT_ROWS]),
                  columns = get_max_local_extent(&dimensions[WEFT_COLUMNS]);
    const int64_t rank_count = (int64_t)dimensions[WEFT_ROWS].grid_size * dimensions[WEFT_COLUMNS].grid_size;
    const int64_t panels = weft_saturating_multiply(rows + columns + 2 * block_size, block_size + 1);
    switch (f->kind) {
    case WEFT_QR:
        return (weft_lapack_workspace_size){.element_count = panels};
    case WEFT_SVD: {
        /* pdgesvd holds a second copy of U and Vh, in a 1D distribution. */
        const int64_t vectors = weft_saturating_multiply(f->computes_vectors ? k : 0,
                                                         weft_ceil_div(m, rank_count) + weft_ceil_div(n, rank_count));
        const int64_t vector_size = 10 * weft_max(m, n) + 1;
        return (weft_lapack_workspace_size){
            weft_saturating_add(weft_saturating_add(vectors, vector_size), weft_saturating_multiply(2, panels)),
            vector_size, 0};
    }
    case WEFT_EIGH: {
        /* The documented LWORK of pdsyevd omits the panels of pdormtr and pdlasrt, whose errors it ignores. */
        const bool is_complex = weft_type_is_complex(f->type);
        const int64_t merge_size = weft_saturating_add(
            weft_saturating_multiply(weft_saturating_multiply(rows, columns), is_complex ? 3 : 2), 12 * n + 1);
        const int64_t reals = weft_saturating_add(merge_size, panels),
                      integers = 7 * n + 8 * rank_count + 2 * block_size + 3;
        return is_complex ? (weft_lapack_workspace_size){weft_saturating_add(n, panels), reals, integers}
                          : (weft_lapack_workspace_size){reals, 0, integers};
    }
    default:
        return (weft_lapack_workspace_size){.integer_count = rows + block_size};
    }
}

/* The PBLAS broadcast and combine topologies are global state, which some routines leave changed. Ranks that
 * were in different grids then disagree, and hang: here, or later in the caller's code. */
static void exchange_topologies(weft_factorization *f)
{
    for (int t = 0; t < WEFT_COUNT_OF(f->topologies); t++) {
        const char_argument operation = &"BC"[t / 3], scope = &"RCA"[t % 3];
        const char requested = f->topologies[t];
        pb_topget_(&f->context, operation, scope, &f->topologies[t], 1, 1, 1);
        pb_topset_(&f->context, operation, scope, &requested, 1, 1, 1);
    }
}

/* A grid uses four communicators, and one more during creation. pdgesvd creates two more grids. */
enum { COMMUNICATOR_COUNT = 3 * 4 + 1 };

/* A grid lasts for one call, since the caller's Cblacs_exit would destroy a cached one. Ranks outside it do
 * not call the BLACS, which leak memory for each grid on a rank that has never been in one. */
static weft_status init_grid(weft_factorization *f, weft_call *call)
{
    WEFT_TRY(weft_agree(call, weft_comm_check_free_contexts(call->comm, COMMUNICATOR_COUNT)));
    MPI_Comm grid_comm;
    MPI_Comm_split(call->comm->mpi, weft_matrix_is_in_grid(&f->a) ? 0 : MPI_UNDEFINED, 0, &grid_comm);
    if (grid_comm == MPI_COMM_NULL)
        return WEFT_OK;
    const int handle = f->context = Csys2blacs_handle(grid_comm);
    Cblacs_gridinit(&f->context, "Column-major", f->a.dimensions[WEFT_ROWS].grid_size,
                    f->a.dimensions[WEFT_COLUMNS].grid_size);
    Cfree_blacs_system_handle(handle);
    MPI_Comm_free(&grid_comm);
    memset(f->topologies, ' ', sizeof f->topologies);
    exchange_topologies(f);
    return WEFT_OK;
}

static void finalize_grid(weft_factorization *f)
{
    if (!weft_matrix_is_in_grid(&f->a))
        return;
    exchange_topologies(f);
    Cblacs_gridexit(f->context);
}

static int factor_qr(weft_factorization *f)
{
    int info;
    geqrf[f->type](&f->m, &f->n, ARGUMENTS(a), f->values, f->work, &(int){(int)f->work_sizes.element_count}, &info);
    return info;
}

static int form_q(weft_factorization *f)
{
    int info;
    ungqr[f->type](&f->m, &f->k, &f->k, ARGUMENTS(a), f->values, f->work, &(int){(int)f->work_sizes.element_count},
                   &info);
    return info;
}

static int factor_svd(weft_factorization *f)
{
    const int precision = weft_type_is_double(f->type), length = (int)f->work_sizes.element_count;
    const char_argument job = f->computes_vectors ? "V" : "N";
    int info;
    if (weft_type_is_complex(f->type))
        complex_gesvd[precision](job, job, &f->m, &f->n, ARGUMENTS(a), f->values, ARGUMENTS(left), ARGUMENTS(right),
                                 f->work, &length, f->real_work, &info, 1, 1);
    else
        real_gesvd[precision](job, job, &f->m, &f->n, ARGUMENTS(a), f->values, ARGUMENTS(left), ARGUMENTS(right),
                              f->work, &length, &info, 1, 1);
    return info;
}

static int factor_eigh(weft_factorization *f)
{
    const int precision = weft_type_is_double(f->type), length = (int)f->work_sizes.element_count,
              reals = (int)f->work_sizes.real_count, integers = (int)f->work_sizes.integer_count;
    int info;
    if (weft_type_is_complex(f->type))
        heevd[precision]("V", "L", &f->n, ARGUMENTS(a), f->values, ARGUMENTS(left), f->work, &length, f->real_work,
                         &reals, f->integer_work, &integers, &info, 1, 1);
    else
        syevd[precision]("V", "L", &f->n, ARGUMENTS(a), f->values, ARGUMENTS(left), f->work, &length, f->integer_work,
                         &integers, &info, 1, 1);
    return info;
}

static int factor_cholesky(weft_factorization *f)
{
    int info;
    potrf[f->type]("L", &f->n, ARGUMENTS(a), &info, 1);
    return info;
}

static int solve_lu(weft_factorization *f)
{
    int info;
    gesv[f->type](&f->n, &f->rhs_count, ARGUMENTS(a), f->integer_work, ARGUMENTS(left), &info);
    return info;
}

static int apply_inverse(weft_factorization *f)
{
    int info;
    getrs[f->type]("N", &f->n, &f->rhs_count, ARGUMENTS(a), f->integer_work, ARGUMENTS(left), &info, 1);
    return info;
}

static int subtract_product(weft_factorization *f)
{
    gemm[f->type]("N", "N", &f->n, &f->rhs_count, &f->n, weft_get_unit_scalar(f->type, -1), ARGUMENTS(operands[0]),
                  ARGUMENTS(operands[1]), weft_get_unit_scalar(f->type, 1), ARGUMENTS(left), 1, 1);
    return 0;
}

const weft_routines *weft_get_scalapack(void)
{
    static const weft_routines routines = {
        .name = "ScaLAPACK",
        .is_in_place[WEFT_QR] = true,
        .hides_nonconvergence = true,
        .get_workspace_size = get_workspace_size,
        .init_grid = init_grid,
        .finalize_grid = finalize_grid,
        .factor = {factor_qr, factor_svd, factor_eigh, factor_cholesky, solve_lu},
        .form_q = form_q,
        .apply_inverse = apply_inverse,
        .subtract_product = subtract_product,
    };
    return &routines;
}

weft_status weft_blacs_get_grid(int context, weft_block_cyclic_dimension dimensions[WEFT_MATRIX_DIMENSIONS])
{
    Cblacs_gridinfo(context, &dimensions[WEFT_ROWS].grid_size, &dimensions[WEFT_COLUMNS].grid_size,
                    &dimensions[WEFT_ROWS].coordinate, &dimensions[WEFT_COLUMNS].coordinate);
    return WEFT_OK;
}
