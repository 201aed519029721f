/* The rank count and the grid of a decomposition, on machines of any size. */
#include "linalg/solver_selection.h"

#include <criterion/criterion.h>
#include <limits.h>
#include <string.h>

static weft_factorization create_factorization(weft_factorization_kind kind, int m, int n, int rank_count)
{
    weft_factorization factorization = {kind, WEFT_F64, m, n, (int)weft_min(m, n), .computes_vectors = true};
    weft_factorization_distribute(&factorization, &weft_lapack, 0, rank_count, 0);
    return factorization;
}

static void expect_grid(weft_factorization factorization, int rows, int columns)
{
    const int grid_rows = factorization.a.dimensions[WEFT_ROWS].grid_size,
              grid_columns = factorization.a.dimensions[WEFT_COLUMNS].grid_size;
    cr_assert(grid_rows == rows && grid_columns == columns, "the grid is %dx%d, expected %dx%d", grid_rows,
              grid_columns, rows, columns);
}

Test(solver_selection, grid_matches_the_aspect_ratio_of_the_matrix)
{
    expect_grid(create_factorization(WEFT_EIGH, 20000, 20000, 1024), 32, 32);
    expect_grid(create_factorization(WEFT_EIGH, 20000, 20000, 997), 31, 32);
    expect_grid(create_factorization(WEFT_QR, 1000000, 100, 64), 64, 1);
    expect_grid(create_factorization(WEFT_QR, 100, 1000000, 64), 1, 64);
    expect_grid(create_factorization(WEFT_QR, 64, 96, 1024), 2, 3);
}

Test(solver_selection, rank_count_grows_with_the_flop_count)
{
    const weft_factorization small = create_factorization(WEFT_SOLVE, 100, 100, 1),
                             medium = create_factorization(WEFT_SOLVE, 2000, 2000, 1),
                             large = create_factorization(WEFT_SOLVE, 20000, 20000, 1),
                             svd = create_factorization(WEFT_SVD, 20000, 20000, 1);
    cr_assert_eq(weft_choose_solver_rank_count(&weft_default_costs, &small, 1024), 1);
    cr_assert(weft_choose_solver_rank_count(&weft_default_costs, &medium, 1024) > 8 &&
              weft_choose_solver_rank_count(&weft_default_costs, &medium, 1024) < 100);
    cr_assert_eq(weft_choose_solver_rank_count(&weft_default_costs, &large, 1024), 1024);
    cr_assert_eq(weft_choose_solver_rank_count(&weft_default_costs, &svd, 2), 1);
}

Test(solver_selection, workspace_size_above_32_bits_does_not_overflow)
{
    cr_assert_gt(create_factorization(WEFT_SVD, 24000, 24000, 1).work_sizes.element_count, INT_MAX);
    cr_assert_eq(create_factorization(WEFT_SVD, INT_MAX, INT_MAX, 1).work_sizes.element_count, WEFT_SATURATED_SIZE);
}

static void expect_int32_check(weft_factorization factorization, const weft_routines *routines,
                               const char *expected_error)
{
    cr_assert_eq(weft_factorization_check_int32(&factorization, routines),
                 expected_error ? WEFT_ERROR_UNSUPPORTED : WEFT_OK);
    cr_assert(!expected_error || strstr(weft_last_error(), expected_error), "%s", weft_last_error());
}

Test(solver_selection, only_sizes_that_overflow_int32_are_rejected)
{
    expect_int32_check(create_factorization(WEFT_SVD, 23000, 23000, 1), &weft_lapack, NULL);
    expect_int32_check(create_factorization(WEFT_SVD, 24000, 24000, 1), &weft_lapack, "32-bit sizes of LAPACK");
    expect_int32_check(create_factorization(WEFT_CHOLESKY, 46000, 46000, 1), &weft_lapack, NULL);
    expect_int32_check(create_factorization(WEFT_CHOLESKY, 46400, 46400, 1), &weft_lapack, "32-bit sizes of LAPACK");
    expect_int32_check(create_factorization(WEFT_SVD, 200000000, 2, 1), &weft_lapack, NULL);
    expect_int32_check(create_factorization(WEFT_QR, 2, 200000000, 1), &weft_lapack, NULL);
}

Test(solver_selection, svd_that_would_abort_in_pdgemr2d_is_rejected)
{
    const weft_routines scalapack = {.name = "ScaLAPACK"};
    expect_int32_check(create_factorization(WEFT_SVD, 1000000, 500, 2), &scalapack, NULL);
    expect_int32_check(create_factorization(WEFT_SVD, 1000000, 600, 2), &scalapack, "use more ranks");
    expect_int32_check(create_factorization(WEFT_QR, 1000000, 600, 2), &scalapack, NULL);
    expect_int32_check(create_factorization(WEFT_SVD, 100000000, 2, 64), &scalapack, "fewer than 100000000 rows");
}
