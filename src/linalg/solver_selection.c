/* The user's setting, the sizes from which ScaLAPACK is faster, and the shape of its grid. */
#include "linalg/solver_selection.h"

#include <limits.h>
#include <math.h>

enum { DEFAULT_BLOCK_SIZE = 32, MAX_BLOCK_SIZE = 4096, LARGE_LOCAL_SIZE = 2000000 /* elements on a rank */ };

static weft_status check_solver(weft_solver solver, int block_size)
{
    if ((unsigned)solver > WEFT_SOLVER_SCALAPACK)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                         "solver is %d, expected WEFT_SOLVER_AUTO, WEFT_SOLVER_LAPACK or WEFT_SOLVER_SCALAPACK",
                         (int)solver);
    if (block_size < 0 || block_size > MAX_BLOCK_SIZE)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "block_size is %d, expected 0 to %d", block_size, MAX_BLOCK_SIZE);
    if (solver == WEFT_SOLVER_SCALAPACK && !weft_get_scalapack())
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, WEFT_NO_SCALAPACK);
    return WEFT_OK;
}

weft_status weft_world_set_solver(weft_world *world, weft_solver solver, int block_size)
{
    if (!world)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "weft_world_set_solver: world is NULL");
    weft_call call;
    weft_call_init(&call, &world->comm, __func__);
    weft_call_add_integer(&call, "solver", solver);
    weft_call_add_integer(&call, "block_size", block_size);
    WEFT_TRY(weft_agree(&call, check_solver(solver, block_size)));
    world->settings.solver = (int)solver;
    world->settings.solver_block_size = block_size;
    return WEFT_OK;
}

/* pdgesvd uses QR iteration, and needs several ranks to match the divide and conquer of dgesdd. */
enum { MIN_SVD_RANKS = 8, CHOLESKY_BLOCK_SIZE = 96 };

int weft_choose_solver_rank_count(const weft_cost_parameters *costs, const weft_factorization *f, int max_rank_count)
{
    const double min_cycles[WEFT_FACTORIZATION_KIND_COUNT] = {[WEFT_QR] = costs->min_parallel_work.qr,
                                                              [WEFT_SVD] = costs->min_parallel_work.svd,
                                                              [WEFT_EIGH] = costs->min_parallel_work.eigh,
                                                              [WEFT_CHOLESKY] = costs->min_parallel_work.cholesky,
                                                              [WEFT_SOLVE] = costs->min_parallel_work.solve};
    const double flops = (double)f->m * f->k * (f->n + 3.0 * f->rhs_count) * weft_type_get_fma_flops(f->type);
    const double order_ratio = cbrt(flops * costs->flop / min_cycles[f->kind]);
    const int rank_count = (int)fmin(max_rank_count, 2 * order_ratio * order_ratio);
    return rank_count >= (f->kind == WEFT_SVD ? MIN_SVD_RANKS : 2) ? rank_count : 1;
}

/* Panels are as wide as a block, even if the matrix is not. */
static int choose_block_size(const weft_factorization *f, int rank_count)
{
    if ((double)f->k * f->k / rank_count >= LARGE_LOCAL_SIZE)
        return f->kind == WEFT_CHOLESKY ? CHOLESKY_BLOCK_SIZE : DEFAULT_BLOCK_SIZE;
    return (int)weft_max(1, weft_min(DEFAULT_BLOCK_SIZE, f->k));
}

/* Minimizes a rank's local size plus communication volume. Each rank of the grid gets a block. */
static void choose_grid_shape(weft_block_cyclic_dimension *rows, weft_block_cyclic_dimension *columns, int rank_count)
{
    const int64_t block_size = rows->block_size;
    const int64_t row_blocks = weft_ceil_div(rows->extent, block_size),
                  column_blocks = weft_ceil_div(columns->extent, block_size);
    double min_cost = 0;
    for (int grid_rows = 1; grid_rows <= weft_min(rank_count, row_blocks); grid_rows++) {
        const int grid_columns = (int)weft_max(1, weft_min(rank_count / grid_rows, column_blocks));
        const double height = (double)rows->extent / grid_rows, width = (double)columns->extent / grid_columns;
        const double cost =
            height * width + (height + width) * (double)weft_min(rows->extent, columns->extent) / (2.0 * rank_count);
        if (grid_rows == 1 || cost < min_cost) {
            min_cost = cost;
            rows->grid_size = grid_rows;
            columns->grid_size = grid_columns;
        }
    }
}

/* Aligns columns to cache lines, and avoids strides that cause set conflicts. */
static int choose_leading_dimension(int64_t rows, weft_type type)
{
    const int64_t line = WEFT_CACHE_LINE / weft_type_get_size(type), lines = weft_ceil_div(rows, line);
    return (int)weft_min(INT_MAX, rows <= line ? weft_max(1, rows) : (lines + (lines % 8 == 0)) * line);
}

static weft_matrix make_matrix(const weft_factorization *f, int rows, int columns)
{
    weft_matrix matrix = f->a;
    matrix.dimensions[WEFT_ROWS].extent = rows;
    matrix.dimensions[WEFT_COLUMNS].extent = columns;
    matrix.leading_dimension =
        choose_leading_dimension(weft_block_cyclic_get_local_extent(&matrix.dimensions[WEFT_ROWS]), f->type);
    return matrix;
}

void weft_factorization_distribute(weft_factorization *f, const weft_routines *routines, int block_size, int rank_count,
                                   int rank)
{
    block_size = block_size > 0 ? block_size : choose_block_size(f, rank_count);
    f->a = (weft_matrix){.dimensions = {{f->m, block_size, .grid_size = 1},
                                        {(int)weft_max(f->n, f->rhs_count), block_size, .grid_size = 1}}};
    /* A rank without a row of U or a column of Vh would take another path in pdgesvd, and diverge. */
    if (f->kind == WEFT_SVD)
        rank_count = (int)weft_min(rank_count, weft_max(f->m, f->n));
    if (rank_count > 1)
        choose_grid_shape(&f->a.dimensions[WEFT_ROWS], &f->a.dimensions[WEFT_COLUMNS], rank_count);
    for (int dimension = 0; dimension < WEFT_MATRIX_DIMENSIONS; dimension++)
        f->a.dimensions[dimension].coordinate = weft_matrix_get_coordinate(&f->a, dimension, rank);
    f->a = make_matrix(f, f->m, f->n);
    const bool has_singular_vectors = f->kind == WEFT_SVD && f->computes_vectors;
    const bool has_left =
        has_singular_vectors || ((f->kind == WEFT_QR || f->kind == WEFT_EIGH) && !routines->is_in_place[f->kind]);
    f->left = make_matrix(f, f->m, has_left ? f->k : f->rhs_count);
    f->right = make_matrix(f, f->k, has_singular_vectors || f->kind == WEFT_QR ? f->n : 0);
    f->work_sizes = routines->get_workspace_size(f);
}

/* pdgesvd calls pdgemr2d, which aborts for a local array of this size, or for this extent. */
#define GEMR2D_BYTES (INT64_C(1) << 31)
enum { GEMR2D_EXTENT = 100000000 };

weft_status weft_factorization_check_int32(const weft_factorization *f, const weft_routines *routines)
{
    const int64_t max_local_size =
        weft_max(weft_matrix_get_local_size(&f->a),
                 weft_max(weft_matrix_get_local_size(&f->left), weft_matrix_get_local_size(&f->right)));
    const int64_t max_work_size =
        weft_max(f->work_sizes.element_count, weft_max(f->work_sizes.real_count, f->work_sizes.integer_count));
    const bool redistributes = f->kind == WEFT_SVD && routines != &weft_lapack && f->computes_vectors;
    if (redistributes && weft_max(f->m, f->n) >= GEMR2D_EXTENT)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                         "A is %d by %d, but ScaLAPACK's SVD takes fewer than %d rows and columns", f->m, f->n,
                         GEMR2D_EXTENT);
    if (weft_max(max_local_size, max_work_size) <= INT_MAX &&
        (!redistributes || max_local_size * weft_type_get_size(f->type) < GEMR2D_BYTES))
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "the local array of a %d by %d matrix exceeds the 32-bit sizes of %s%s",
                     f->m, f->n, routines->name, routines == &weft_lapack ? "" : "; use more ranks");
}
