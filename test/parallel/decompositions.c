/* Decompositions in any build, with LAPACK or the automatically selected solver. */
#include "harness/check_error.h"
#include "harness/command.h"
#include "harness/conditioning.h"
#include "harness/factors.h"
#include "harness/parallel.h"
#include "reference/conversion.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>

static void check_lapack(MPI_Comm comm, weft_world *world)
{
    static uint64_t seed;
    MPI_Bcast(&seed, 1, MPI_UINT64_T, 0, comm);
    check_random_matrices(comm, world, WEFT_SOLVER_LAPACK, seed += 8, 8);
}

PARALLEL_TEST(decompositions, factors_satisfy_their_definitions, 1, 2, 3, 4)
{
    run_in_every_configuration(comm, check_lapack);
}

PARALLEL_TEST(decompositions, inputs_may_reside_on_a_device, 1, 2)
{
    run_on_test_device(comm, check_lapack);
}

PARALLEL_TEST(decompositions, large_tall_wide_and_scaled_matrices_work, 2)
{
    weft_world *world = create_world(comm, NULL);
    for (int n = 136; n <= 138; n++)
        check_matrices(comm, world, n == 137 ? WEFT_C64 : WEFT_C128, n, n, 1);
    check_matrices(comm, world, WEFT_F64, 40, 2500, 1);
    check_matrices(comm, world, WEFT_F32, 200, 33, 1);
    check_matrices(comm, world, WEFT_C64, 5, 700, 1);
    check_matrices(comm, world, WEFT_F64, 1, 2, 1);
    check_matrices(comm, world, WEFT_F64, 9, 7, 1e200);
    check_matrices(comm, world, WEFT_C128, 9, 7, 1e-200);
    weft_world_destroy(world);
}

PARALLEL_TEST(decompositions, numerical_errors_are_reported, 1, 3)
{
    run_in_every_configuration(comm, check_numerical_errors);
}

PARALLEL_TEST(decompositions, badly_scaled_systems_are_solved_and_singular_ones_rejected, 1, 2)
{
    run_in_every_configuration(comm, check_badly_scaled_systems);
}

PARALLEL_TEST(decompositions, the_upper_triangle_must_be_zero_or_hermitian, 1, 2)
{
    run_in_every_configuration(comm, check_upper_triangles);
}

static weft_tensor *create_matrix(weft_world *world, int64_t m, int64_t n, const char *symmetry, const double *elements)
{
    weft_tensor *a;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){m, n}, symmetry, &a));
    CHECK_OK(weft_tensor_put_box(a, NULL, elements, NULL));
    return a;
}

static void expect_elements(weft_tensor *tensor, int count, const double *expected)
{
    weft_tensor_info info;
    double actual[8];
    CHECK_OK(weft_tensor_get_info(tensor, &info));
    CHECK_THAT(info.size == count, "size is %d, expected %d", (int)info.size, count);
    CHECK_OK(weft_tensor_read_all(tensor, actual));
    for (int i = 0; i < count; i++)
        CHECK_THAT(fabs(actual[i] - expected[i]) < 1e-13, "element %d is %.17g, expected %g", i, actual[i],
                   expected[i]);
    weft_tensor_destroy(tensor);
}

PARALLEL_TEST(decompositions, a_solution_that_overflows_is_an_error, 1, 2)
{
    weft_world *world = create_world(comm, "");
    const weft_tensor *a = create_matrix(world, 2, 2, NULL, (double[]){1e-100, 0, 0, 1e-100});
    const weft_tensor *b = create_matrix(world, 2, 1, NULL, (double[]){1e250, 1e250});
    weft_tensor *x;
    CHECK(weft_solve(a, "ij", b, "ik", &x, "jk") == WEFT_ERROR_NUMERICAL && !x);
    weft_world_destroy(world);
}

/* Its singular values are 4, 3, 2 and 1, whose squares add up to 30. */
static const double PERMUTED_DIAGONAL[16] = {0, 2, 0, 0, 0, 0, 0, -4, 1, 0, 0, 0, 0, 0, 3, 0};

PARALLEL_TEST(decompositions, truncation_keeps_the_minimum_number_of_singular_values, 2)
{
    static const struct {
        weft_truncation truncation;
        int kept_count, discarded_squares;
    } cases[] = {{{0}, 4, 0},
                 {{.max_rank = 9}, 4, 0},
                 {{.max_rank = 2}, 2, 5},
                 {{.tolerance = 0.9 / 30}, 4, 0},
                 {{.tolerance = 4.9 / 30}, 3, 1},
                 {{.tolerance = 5.1 / 30}, 2, 5},
                 {{.max_rank = 3, .tolerance = 5.1 / 30}, 2, 5},
                 {{.max_rank = 2, .tolerance = 1.1 / 30}, 2, 5},
                 {{.tolerance = 2}, 1, 14}};
    weft_world *world = create_world(comm, NULL);
    weft_tensor *a = create_matrix(world, 4, 4, NULL, PERMUTED_DIAGONAL), *s;
    for (int i = 0; i < WEFT_COUNT_OF(cases); i++) {
        set_check_context("case %d", i);
        double discarded;
        CHECK_OK(weft_svd(a, "ij", NULL, "ik", &s, NULL, "kj", &cases[i].truncation, &discarded));
        expect_elements(s, cases[i].kept_count, (double[]){4, 3, 2, 1});
        CHECK(fabs(discarded - cases[i].discarded_squares / 30.0) < 1e-15);
    }
    weft_world_destroy(world);
}

static bool gesdd_fails;

typedef void gesdd(const char *, int *, int *, double *, int *, double *, double *, int *, double *, int *, double *,
                   int *, int *, int *, size_t);

/* Interposes LAPACK's dgesdd_. */
void dgesdd_(const char *job, int *m, int *n, double *a, int *lda, double *s, double *u, int *ldu, double *vh,
             int *ldvh, double *work, int *lwork, int *iwork, int *info, size_t job_size)
{
    ((gesdd *)dlsym(RTLD_NEXT, "dgesdd_"))(job, m, n, a, lda, s, u, ldu, vh, ldvh, work, lwork, iwork, info, job_size);
    if (gesdd_fails) {
        *info = 1;
        *s = *u = *vh = NAN;
    }
}

PARALLEL_TEST(decompositions, a_nonconvergent_svd_uses_the_fallback_driver, 2)
{
    weft_world *world = create_world(comm, NULL);
    gesdd_fails = true;
    check_matrices(comm, world, WEFT_F64, 30, 20, 1);
    gesdd_fails = false;
    weft_world_destroy(world);
}

static void check_known_matrices(MPI_Comm comm, weft_world *world)
{
    weft_tensor *packed = create_matrix(world, 2, 2, "(ij)", (double[]){4, 2, 2, 1 + 9}), *x;
    CHECK_OK(weft_cholesky(packed, "ij", &x, "ik"));
    expect_elements(x, 4, (double[]){2, 1, 0, 3});
    CHECK_OK(weft_solve(packed, "ij", create_matrix(world, 2, 2, "[ij]", (double[]){0, 36, -36, 0}), "ir", &x, "jr"));
    expect_elements(x, 4, (double[]){-2, 4, -10, 2});
    CHECK_OK(weft_eigh(create_matrix(world, 2, 2, NULL, (double[]){2, 1, 0, 2}), "ij", &x, NULL, "ik"));
    expect_elements(x, 2, (double[]){1, 3});

    weft_tensor *b = create_matrix(world, 3, 1, NULL, (double[]){1, 0, 0});
    weft_tensor *singular = create_matrix(world, 3, 3, NULL, (double[]){.1, .2, .3, .4, .5, .6, .7, .8, .9});
    CHECK_ERROR(NUMERICAL, weft_solve(singular, "ij", b, "ir", &x, "jr"), "A is singular");
    CHECK_OK(
        weft_solve(create_matrix(world, 3, 3, NULL, (double[9]){1, [4] = 1e-6, [8] = 1e-13}), "ij", b, "ir", &x, "jr"));
    expect_elements(x, 3, (double[]){1, 0, 0});
}

PARALLEL_TEST(decompositions, known_matrices_give_known_results, 1, 3)
{
    run_in_every_configuration(comm, check_known_matrices);
}

PARALLEL_TEST(decompositions, invalid_arguments_are_reported, 2)
{
    weft_world *world = create_world(comm, NULL);
    weft_tensor *a = create_matrix(world, 4, 4, NULL, PERMUTED_DIAGONAL),
                *wide = create_matrix(world, 2, 8, NULL, PERMUTED_DIAGONAL), *x, *y, *single;
    const bool is_faulty_rank = get_rank(comm) == 1;
    CHECK_ERROR(ARGUMENT, weft_qr(a, is_faulty_rank ? "ijk" : "ij", &x, "ik", &y, "kj"),
                "its tensor has order 2 (on rank 1)");
    CHECK_ERROR(ARGUMENT, weft_qr(a, "ii", &x, "ik", &y, "ki"), "repeats 'i'");
    CHECK_ERROR(ARGUMENT, weft_qr(a, "ij", &x, "ij", &y, "kj"), "must have one label, the bond");
    CHECK_ERROR(ARGUMENT, weft_qr(a, "ij", &x, "ik", &y, "lj"), "must be the rows \"k\" and the columns \"j\"");
    CHECK_ERROR(ARGUMENT, weft_qr(a, "ij", &x, "ik", NULL, NULL), "r_labels is NULL");
    CHECK_ERROR(DISAGREEMENT, weft_qr(a, "ij", &x, is_faulty_rank ? "ki" : "ik", &y, "kj"), "q_labels");
    CHECK_ERROR(DISAGREEMENT, weft_qr(a, "ij", is_faulty_rank ? NULL : &x, "ik", &y, "kj"), "the requested results");
    CHECK_ERROR(ARGUMENT, weft_qr(NULL, "ij", &x, "ik", &y, "kj"), "weft_qr: A is NULL");

    const weft_truncation truncations[] = {
        {.max_rank = -1}, {.tolerance = NAN}, {.absorb = 4}, {.max_rank = is_faulty_rank}};
    CHECK_ERROR(ARGUMENT, weft_svd(a, "ij", &x, "ik", NULL, &y, "kj", &truncations[0], NULL), "max_rank is -1");
    CHECK_ERROR(ARGUMENT, weft_svd(a, "ij", &x, "ik", NULL, &y, "kj", &truncations[1], NULL), "tolerance is nan");
    CHECK_ERROR(ARGUMENT, weft_svd(a, "ij", &x, "ik", NULL, &y, "kj", &truncations[2], NULL), "absorb is 4");
    CHECK_ERROR(DISAGREEMENT, weft_svd(a, "ij", &x, "ik", NULL, &y, "kj", &truncations[3], NULL), "max_rank");

    CHECK_ERROR(ARGUMENT, weft_eigh(wide, "ij", &x, &y, "ik"), "'i' has extent 2, but its column label 'j' has 8");
    CHECK_ERROR(ARGUMENT, weft_cholesky(a, "ij", &x, "ijk"), "do not pair up");
    CHECK_ERROR(ARGUMENT, weft_solve(wide, "ij", wide, "ir", &x, "jr"), "2 rows \"i\", but 8 columns \"j\"");
    CHECK_ERROR(ARGUMENT, weft_solve(a, "ij", wide, "ir", &x, "jr"), "extent 4 in A, but 2 in B");
    CHECK_ERROR(ARGUMENT, weft_solve(a, "ij", a, "ir", &x, "ir"), "x_labels is \"ir\"");
    CHECK_ERROR(ARGUMENT, weft_solve(is_faulty_rank ? NULL : a, "ij", a, "ir", &x, "jr"), "A is NULL");
    CHECK_OK(weft_tensor_create(world, WEFT_F32, 1, (int64_t[]){4}, NULL, &single));
    CHECK_ERROR(ARGUMENT, weft_solve(a, "ij", single, "i", &x, "j"), "B has type f32");
    CHECK_ERROR(UNSUPPORTED, weft_qr(create_matrix(world, INT64_C(1) << 40, 0, NULL, NULL), "ij", &x, "ik", &y, "kj"),
                "allow at most");
    CHECK_ERROR(ARGUMENT, weft_world_set_solver(world, 3, 0), "solver is 3");
    CHECK_ERROR(ARGUMENT, weft_world_set_solver(world, WEFT_SOLVER_AUTO, -1), "block_size is -1");

    CHECK_OK(weft_svd(a, "ij", NULL, "ik", &x, NULL, "kj", NULL, NULL));
    expect_elements(x, 4, (double[]){4, 3, 2, 1});
    weft_world_destroy(world);
}

PARALLEL_TEST(decompositions, thin_matrices_need_workspace_linear_in_their_size, 1, 2)
{
    weft_world *world = create_world(comm, NULL);
    enum { LONG_EXTENT = 20000, SHORT_EXTENT = 3, MAX_COPIES = 5 };
    rng_state d = rng_init(1, 0);
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        const matrix_case c = {
            comm,
            world,
            WEFT_C128,
            *EXTENTS(['a'] = is_wide ? SHORT_EXTENT : LONG_EXTENT, ['c'] = is_wide ? LONG_EXTENT : SHORT_EXTENT),
            "a",
            "c",
            1,
            &d,
            RANDOM};
        check_qr(&c);
        check_svd(&c);
    }
    CHECK(get_world_info(world).workspace_peak < MAX_COPIES * LONG_EXTENT * SHORT_EXTENT * 16 + (1 << 20));
    weft_world_destroy(world);
}

/* Under each memory_limit, weft_qr either succeeds or fails without leaking. */
static void check_memory_limits(MPI_Comm comm, const char *other_options)
{
    int success_count = 0, failure_count = 0;
    for (int kibibytes = 40; kibibytes < 300; kibibytes += 12) {
        char options[64];
        snprintf(options, sizeof options, "%s memory_limit=%dK", other_options, kibibytes);
        weft_world *world = create_world(comm, options);
        CHECK_OK(weft_world_set_solver(world, WEFT_SOLVER_LAPACK, 0));
        weft_tensor *a, *q, *r;
        CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){60, 60}, NULL, &a));
        CHECK_OK(weft_tensor_fill_random(a, 1));
        const int64_t bytes = get_world_info(world).tensor_bytes;
        const weft_status status = weft_qr(a, "ij", &q, "ik", &r, "kj");
        if (status == WEFT_OK) {
            double norm;
            CHECK_OK(weft_tensor_norm(q, WEFT_NORM_2, &norm));
            CHECK(fabs(norm * norm - 60) < 1e-10);
            success_count++;
        } else {
            check_error(comm, status, WEFT_ERROR_MEMORY, "memory_limit");
            CHECK(!q && !r && get_world_info(world).tensor_bytes == bytes);
            failure_count++;
        }
        CHECK(get_world_info(world).peak_bytes <= kibibytes << 10);
        weft_world_destroy(world);
    }
    CHECK(success_count > 0 && failure_count > 0);
}

PARALLEL_TEST(decompositions, an_out_of_memory_error_preserves_state, 2)
{
    check_memory_limits(comm, "");
    check_memory_limits(comm, "replicate_below=0");
}

Test(examples, the_higher_order_svd_is_correct)
{
    expect_exit_status(run_command("test/launch 3 examples/hosvd"), 0, "correct");
}

Test(examples, the_heisenberg_chain_is_correct)
{
    expect_exit_status(run_command("test/launch 2 examples/heisenberg"), 0, "correct");
}
