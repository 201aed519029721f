/* One scenario for each family of public calls. */
#include "fault_injection/scenario.h"
#include "reference/conversion.h"

#include <stdio.h>
#include <weft/coll.h>
#include <weft/io.h>
#include <weft/linalg.h>
#include <weft/planning.h>

#ifdef WITH_SCALAPACK
#include "../../examples/scalapack.h"
#endif

enum { N = 6 };

static const int64_t extents[] = {N, N, N, N};

/* Creates fixture->world on first use. */
static weft_tensor *create_random_tensor(scenario_fixture *fixture, weft_type type, int order, const int64_t *sizes,
                                         const char *symmetry)
{
    fixture->world = fixture->world ? fixture->world : create_world(MPI_COMM_WORLD, fixture->options);
    weft_tensor *tensor;
    CHECK_OK(weft_tensor_create(fixture->world, type, order, sizes, symmetry, &tensor));
    CHECK_OK(weft_tensor_fill_random(tensor, (uint64_t)order + (symmetry != NULL)));
    return tensor;
}

static weft_tensor *create_random_f64(scenario_fixture *fixture, int order, const char *symmetry)
{
    return create_random_tensor(fixture, WEFT_F64, order, extents, symmetry);
}

static weft_status destroy_world(scenario_fixture *fixture)
{
    weft_world_destroy(fixture->world);
    fixture->world = NULL;
    return WEFT_OK;
}

static void run_worlds(scenario_fixture *fixture)
{
    temp_file_write(MPI_COMM_WORLD, &fixture->file, "memory_limit = 1G\n");
    setenv("WEFT_CONFIG", fixture->file.path, true);
    RETRY_UNTIL_OK(weft_world_create(MPI_COMM_WORLD, fixture->options, &fixture->world));
    unsetenv("WEFT_CONFIG");
    weft_tensor *a = create_random_f64(fixture, 2, NULL), *b = create_random_f64(fixture, 2, NULL);
    CHECK_OK(weft_sum(1, a, "ij", 1, b, "ji"));
    RETRY_UNTIL_OK(destroy_world(fixture));
}

static void run_tensors(scenario_fixture *fixture)
{
    fixture->world = create_world(MPI_COMM_WORLD, fixture->options);
    weft_tensor *a, *b, *c;
    RETRY_UNTIL_OK(weft_tensor_create(fixture->world, WEFT_F64, 4, extents, "[ab](ij)", &a));
    RETRY_UNTIL_OK(weft_tensor_create(fixture->world, WEFT_C64, 4, extents, "(ai|bj)", &b));
    RETRY_UNTIL_OK(weft_tensor_fill_random(a, 1));
    RETRY_UNTIL_OK(weft_tensor_scale(a, 2));
    RETRY_UNTIL_OK(weft_tensor_create_like(b, &c));
    RETRY_UNTIL_OK(weft_tensor_clone(a, &c));
    RETRY_UNTIL_OK(weft_tensor_set_mapping(a, "1: -, -, -, -"));
    RETRY_UNTIL_OK(weft_tensor_copy(c, b));
    RETRY_UNTIL_OK(weft_tensor_copy(b, c));
    weft_tensor *matrix = create_random_tensor(fixture, WEFT_F64, 2, (int64_t[]){N * N / 2, 2}, NULL),
                *square = create_random_f64(fixture, 2, NULL);
    RETRY_UNTIL_OK(weft_tensor_reshape(matrix, square));
    weft_block block;
    RETRY_UNTIL_OK(weft_tensor_borrow(square, &block));
    RETRY_UNTIL_OK(weft_tensor_return(square));
}

static void run_elements(scenario_fixture *fixture)
{
    weft_tensor *a = create_random_f64(fixture, 3, "a(bc)");
    int64_t keys[4 * N];
    for (int k = 0; k < 4 * N; k++)
        keys[k] = (7 * k + fixture->rank) % (N * N * N);
    const weft_selection box[] = {weft_at(fixture->rank % N), weft_between(0, 2), weft_between(2, N)};
    RETRY_UNTIL_OK(weft_tensor_read_all(a, fixture->buffer));
    RETRY_UNTIL_OK(weft_tensor_write(a, 4 * N, keys, fixture->buffer));
    RETRY_UNTIL_OK(weft_tensor_accumulate(a, 4 * N, keys, fixture->buffer));
    RETRY_UNTIL_OK(weft_tensor_read(a, 4 * N, keys, fixture->buffer));
    RETRY_UNTIL_OK(weft_tensor_put_box(a, box, fixture->buffer, NULL));
    RETRY_UNTIL_OK(weft_tensor_get_box(a, NULL, fixture->buffer, NULL));
    RETRY_UNTIL_OK(weft_tensor_read_all(a, fixture->rank == 0 ? fixture->buffer : NULL));
}

static void run_other_worlds(scenario_fixture *fixture)
{
    weft_tensor *a = create_random_f64(fixture, 2, NULL), *other = NULL;
    if (fixture->rank == fixture->rank_count - 1) {
        fixture->other_world = create_world(MPI_COMM_SELF, fixture->options);
        CHECK_OK(weft_tensor_create(fixture->other_world, WEFT_F64, 2, extents, NULL, &other));
    }
    RETRY_UNTIL_OK(weft_tensor_copy_to_world(a, other));
    RETRY_UNTIL_OK(weft_tensor_add_from_world(2, other, 3, a));
}

static void run_products(scenario_fixture *fixture)
{
    weft_tensor *a = create_random_f64(fixture, 4, "[ab]ij"), *b = create_random_f64(fixture, 2, NULL),
                *c = create_random_f64(fixture, 4, "[ab][ij]"), *scalar = create_random_f64(fixture, 0, NULL);
    RETRY_UNTIL_OK(weft_sum(2, a, "ajbi", 0.5, c, "abij"));
    RETRY_UNTIL_OK(weft_contract(2, a, "abik", b, "kj", 0.5, c, "abij"));
    RETRY_UNTIL_OK(weft_contract(2, a, "abij", c, "abij", 0.5, scalar, ""));
    RETRY_UNTIL_OK(weft_contract(2, b, "ik", b, "kj", 0.5, b, "ij"));
    const weft_expression product = {{2, 0}, 2, {{a, .labels = "abik"}, {b, .labels = "jk"}},
                                     {1, 0}, c, .output_labels = "abij"};
    weft_plan *plan;
    RETRY_UNTIL_OK(weft_plan_create(&product, &plan));
    CHECK_OK(weft_tensor_set_mapping(b, "1: -, -"));
    RETRY_UNTIL_OK(weft_plan_execute(plan, product.alpha, (const weft_tensor *[]){a, b}, product.beta, c));
}

static void run_slices(scenario_fixture *fixture)
{
    weft_tensor *a = create_random_f64(fixture, 2, NULL), *b = create_random_f64(fixture, 2, "(ij)");
    const weft_selection low[] = {weft_between(0, 3), weft_all()}, high[] = {weft_between(2, 5), weft_all()},
                         listed[] = {weft_among(3, (int64_t[]){5, 0, 2}), weft_all()};
    RETRY_UNTIL_OK(weft_slice(2, a, listed, 1, b, low));
    RETRY_UNTIL_OK(weft_slice(2, a, low, 1, b, high));
    RETRY_UNTIL_OK(weft_assign_slice(2, a, high, b, low));
    RETRY_UNTIL_OK(weft_slice(2, a, low, 0.5, a, high));
}

static void run_einsums(scenario_fixture *fixture)
{
    const weft_tensor *a = create_random_f64(fixture, 2, NULL), *b = create_random_f64(fixture, 3, NULL);
    weft_tensor *c = create_random_f64(fixture, 2, NULL);
    RETRY_UNTIL_OK(weft_einsum("ij,jkl,kl,im->im", 2, 4, (const weft_tensor *[]){a, b, a, c}, 0.5, c));
}

static void add_inputs(const weft_fiber *fiber, void *context)
{
    (void)context;
    for (int64_t k = 0; k < fiber->count; k++)
        ((double *)fiber->values)[k] += ((const double *)fiber->inputs)[k];
}

static void run_reductions(scenario_fixture *fixture)
{
    weft_tensor *a = create_random_f64(fixture, 3, "(ab)c"), *b = create_random_f64(fixture, 3, "a(bc)");
    weft_scalar *scalar = (weft_scalar *)fixture->buffer;
    static const double terms[N] = {1, 2, 3, 4, 5, 6};
    RETRY_UNTIL_OK(weft_tensor_combine(a, b, add_inputs, NULL));
    RETRY_UNTIL_OK(weft_tensor_divide(a, 1, (const double *[]){terms, terms, NULL}));
    RETRY_UNTIL_OK(weft_tensor_dot(a, b, scalar));
    RETRY_UNTIL_OK(weft_tensor_sum(a, scalar));
    RETRY_UNTIL_OK(weft_tensor_norm(a, WEFT_NORM_2, fixture->buffer));
    RETRY_UNTIL_OK(weft_tensor_max(b, fixture->buffer));
}

static void run_strategies(scenario_fixture *fixture)
{
    weft_tensor *a = create_random_f64(fixture, 2, NULL), *b = create_random_f64(fixture, 2, NULL);
    RETRY_UNTIL_OK(weft_contract(2, a, "ik", a, "kj", 0.5, b, "ij"));
    RETRY_UNTIL_OK(weft_strategies_export(fixture->world, fixture->file.path));
    RETRY_UNTIL_OK(weft_strategies_import(fixture->world, fixture->file.path));
    RETRY_UNTIL_OK(weft_contract(2, a, "ik", a, "kj", 0.5, b, "ij"));
}

static void run_collectives(scenario_fixture *fixture)
{
    enum { COUNT = 100, BYTES = COUNT * sizeof(double) };
    fixture->world = create_world(MPI_COMM_WORLD, fixture->options);
    double *first = fixture->buffer, *second = fixture->buffer + BUFFER_LENGTH / 2;
    for (int n = 0; n < COUNT; n++)
        first[n] = n + fixture->rank;
    RETRY_UNTIL_OK(weft_allgather(fixture->world, first, second, BYTES));
    RETRY_UNTIL_OK(weft_alltoall(fixture->world, second, first, BYTES));
    RETRY_UNTIL_OK(weft_reduce_scatter(fixture->world, first, second, COUNT, WEFT_F64));
    RETRY_UNTIL_OK(weft_bcast(fixture->world, second, BYTES, fixture->rank_count - 1));
    RETRY_UNTIL_OK(weft_allreduce(fixture->world, first, COUNT, WEFT_F64));
}

static void run_files(scenario_fixture *fixture)
{
    const weft_tensor *packed = create_random_f64(fixture, 3, "[ab]c"),
                      *written[] = {packed, create_random_f64(fixture, 2, NULL)};
    const char *path = fixture->file.path, *names[] = {"packed", "dense"};
    weft_tensor *loaded[2];
    RETRY_UNTIL_OK(weft_npy_write(packed, path, WEFT_NPY_C_ORDER));
    RETRY_UNTIL_OK(weft_npy_read(fixture->world, path, &loaded[0]));
    if (weft_checkpoint_write(fixture->world, path, 0, names, written) == WEFT_ERROR_UNSUPPORTED)
        return;
    RETRY_UNTIL_OK(weft_checkpoint_write(fixture->world, path, 2, names, written));
    RETRY_UNTIL_OK(weft_checkpoint_read(fixture->world, path, 2, names, loaded));
}

static void run_decompositions(scenario_fixture *fixture, weft_solver solver)
{
    weft_tensor *a = create_random_f64(fixture, 2, NULL), *positive_definite = create_random_f64(fixture, 2, "(ij)"),
                *one = create_random_f64(fixture, 0, NULL), *x, *y, *z;
    CHECK_OK(weft_tensor_write(one, 1, (int64_t[]){0}, (double[]){1}));
    CHECK_OK(weft_sum(2 * N, one, "", 1, positive_definite, "ii"));
    RETRY_UNTIL_OK(weft_world_set_solver(fixture->world, solver, 2));
    RETRY_UNTIL_OK(weft_qr(a, "ij", &x, "ik", &y, "kj"));
    RETRY_UNTIL_OK(
        weft_svd(a, "ij", &x, "ik", &y, &z, "kj", &(weft_truncation){3, 0, WEFT_ABSORB_BOTH}, fixture->buffer));
    RETRY_UNTIL_OK(weft_eigh(positive_definite, "ij", &x, &y, "ik"));
    RETRY_UNTIL_OK(weft_cholesky(positive_definite, "ij", &x, "ik"));
    RETRY_UNTIL_OK(weft_solve(positive_definite, "ij", a, "ir", &x, "jr"));
}

static void run_lapack(scenario_fixture *fixture)
{
    run_decompositions(fixture, WEFT_SOLVER_LAPACK);
}

/* Without ScaLAPACK, this repeats the LAPACK scenario. */
static void run_scalapack(scenario_fixture *fixture)
{
#ifndef WITH_SCALAPACK
    run_lapack(fixture);
#else
    run_decompositions(fixture, WEFT_SOLVER_SCALAPACK);
    weft_tensor *a = create_random_f64(fixture, 2, NULL), *b = create_random_f64(fixture, 2, "(ij)");
    const int handle = Csys2blacs_handle(MPI_COMM_WORLD);
    int descriptor[] = {1, handle, N, N, 2, 2, 0, 0, N};
    Cblacs_gridinit(&descriptor[1], "R", 1, fixture->rank_count);
    RETRY_UNTIL_OK(weft_tensor_to_scalapack(a, "ij", "i", "j", fixture->buffer, 1, 1, descriptor));
    RETRY_UNTIL_OK(weft_tensor_from_scalapack(b, "ij", "j", "i", fixture->buffer, 1, 1, descriptor));
    Cblacs_gridexit(descriptor[1]);
    Cfree_blacs_system_handle(handle);
#endif
}

/* Dry runs are not collective, so this scenario needs one rank. */
static void run_dry_runs(scenario_fixture *fixture)
{
    enum { CHAIN_LENGTH = 20 };
    static const char letters[] = "abcdefghijklmnopqrstu";
    const int64_t sizes[] = {200, 200};
    char labels[CHAIN_LENGTH][3] = {0};
    weft_dry_operand chain[CHAIN_LENGTH];
    for (int operand_index = 0; operand_index < CHAIN_LENGTH; operand_index++) {
        snprintf(labels[operand_index], sizeof labels[operand_index], "%.2s", letters + operand_index);
        chain[operand_index] = (weft_dry_operand){labels[operand_index], .extents = sizes};
    }
    weft_forecast *forecast;
    RETRY_UNTIL_OK(weft_dry_run(
        &(weft_dry_job){WEFT_F64, 2, chain, {"ac", .extents = sizes}, 12, .options = fixture->options}, &forecast));
    fixture->buffer[0] = (double)forecast->peak_bytes;
    fixture->buffer[1] = (double)forecast->max_bytes_received;
    weft_forecast_destroy(forecast);
    weft_order *order;
    RETRY_UNTIL_OK(weft_dry_order(
        &(weft_dry_job){WEFT_F64, CHAIN_LENGTH, chain, {"au", .extents = sizes}, 12, .options = fixture->options},
        &order));
    weft_order_destroy(order);
}

const fault_scenario fault_scenarios[] = {
    {"worlds", run_worlds},
    {"tensors", run_tensors},
    {"elements", run_elements},
    {"other_worlds", run_other_worlds},
    {"products", run_products},
    {"slices", run_slices},
    {"einsums", run_einsums},
    {"reductions", run_reductions},
    {"strategies", run_strategies},
    {"collectives", run_collectives},
    {"files", run_files},
    {"lapack", run_lapack},
    {"scalapack", run_scalapack},
    {"dry_runs", run_dry_runs},
    {0},
};
