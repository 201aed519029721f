/* Interchange with ScaLAPACK's matrices, and decompositions by it. */
#include "../../examples/scalapack.h"
#include "base/element.h"
#include "harness/check_error.h"
#include "harness/command.h"
#include "harness/conditioning.h"
#include "harness/factors.h"
#include "harness/parallel.h"
#include "harness/resource_limits.h"
#include "reference/conversion.h"
#include "reference/generate.h"

#include <math.h>
#include <stdlib.h>

enum { CONTEXT = 1, M, N, MB, NB, RSRC, CSRC, LLD, DESCRIPTOR_SIZE };
enum { MAX_RANKS = 8, SENTINEL = 77 };

/* A caller's ScaLAPACK matrix. Two-element arrays are indexed by dimension: rows, then columns. */
typedef struct {
    int descriptor[DESCRIPTOR_SIZE];
    int grid_shape[2], grid_coordinates[2], local_extents[2], first_index[2];
    void *data;
} block_cyclic_matrix;

/* Creates a BLACS grid on a random subset of the ranks, in random order. */
static void generate_grid(MPI_Comm comm, rng_state *d, block_cyclic_matrix *external)
{
    int ranks[MAX_RANKS];
    for (int rank = 0; rank < get_rank_count(comm); rank++)
        ranks[rank] = rank;
    random_shuffle(d, ranks, get_rank_count(comm));
    const int rows = random_int(d, 1, get_rank_count(comm)),
              columns = random_bool(d, 70) ? get_rank_count(comm) / rows : 1;
    const int handle = external->descriptor[CONTEXT] = Csys2blacs_handle(comm);
    if (random_bool(d, 50))
        Cblacs_gridmap(&external->descriptor[CONTEXT], ranks, rows, rows, columns);
    else
        Cblacs_gridinit(&external->descriptor[CONTEXT], random_bool(d, 50) ? "R" : "C", rows, columns);
    Cfree_blacs_system_handle(handle);
    Cblacs_gridinfo(external->descriptor[CONTEXT], &external->grid_shape[0], &external->grid_shape[1],
                    &external->grid_coordinates[0], &external->grid_coordinates[1]);
    external->grid_shape[0] = rows;
    external->grid_shape[1] = columns;
}

static block_cyclic_matrix generate_external_matrix(MPI_Comm comm, rng_state *d, weft_type type, const int64_t *extents)
{
    block_cyclic_matrix external = {.descriptor = {1}};
    generate_grid(comm, d, &external);
    for (int dimension = 0; dimension < 2; dimension++) {
        int *entries = external.descriptor + dimension;
        external.first_index[dimension] = random_bool(d, 50) ? 1 : random_int(d, 1, 9);
        entries[M] = (int)extents[dimension] + external.first_index[dimension] - 1 + random_int(d, 0, 3);
        entries[MB] = random_bool(d, 80) ? random_int(d, 1, 7) : random_int(d, 8, 300);
        entries[RSRC] = random_int(d, 0, external.grid_shape[dimension] - 1);
        external.local_extents[dimension] =
            external.grid_coordinates[0] < 0 ? 0
                                             : numroc_(&entries[M], &entries[MB], &external.grid_coordinates[dimension],
                                                       &entries[RSRC], &external.grid_shape[dimension]);
    }
    external.descriptor[LLD] = (int)weft_max(1, external.local_extents[0]) + (get_rank(comm) + random_int(d, 0, 2)) % 3;
    const int64_t size = (int64_t)external.descriptor[LLD] * external.local_extents[1];
    external.data = checked_calloc(size, (size_t)weft_type_get_size(type));
    for (int64_t index = 0; index < size; index++)
        set_element(type, external.data, index, SENTINEL);
    return external;
}

static void finalize_external_matrix(block_cyclic_matrix *external)
{
    if (external->grid_coordinates[0] >= 0)
        Cblacs_gridexit(external->descriptor[CONTEXT]);
    free(external->data);
}

/* The index within the submatrix according to indxl2g_, or -1 if outside it. */
static int64_t get_submatrix_index(const block_cyclic_matrix *external, int dimension, int position, int64_t extent)
{
    const int *entries = external->descriptor + dimension;
    const int index = indxl2g_(&(int){position + 1}, &entries[MB], &external->grid_coordinates[dimension],
                               &entries[RSRC], &external->grid_shape[dimension]) -
                      external->first_index[dimension];
    return position < external->local_extents[dimension] && index >= 0 && index < extent ? index : -1;
}

static void expect_external_values(const block_cyclic_matrix *external, const reference_tensor *matrix,
                                   const int64_t *extents)
{
    for (int column = 0; column < external->local_extents[1]; column++)
        for (int row = 0; row < external->descriptor[LLD]; row++) {
            const int64_t i = get_submatrix_index(external, 0, row, extents[0]),
                          j = get_submatrix_index(external, 1, column, extents[1]);
            const double complex expected = i < 0 || j < 0 ? SENTINEL : matrix->values[i + j * extents[0]];
            CHECK_THAT(get_element(matrix->type, external->data, row + (int64_t)column * external->descriptor[LLD]) ==
                           expected,
                       "local row %d, column %d is wrong", row, column);
        }
}

static void check_round_trip(MPI_Comm comm, weft_world *world, uint64_t seed)
{
    static const char *const specs[] = {"", "a", "ab", "ab", "abc", "abcd", "(ab)c", "a[bc]d", "(ab|cd)"};
    set_check_context("seed %llu on %d ranks", (unsigned long long)seed, get_rank_count(comm));
    rng_state d = rng_init(seed, 0);
    const char *spec = RANDOM_CHOICE(&d, specs);
    const bool is_long = strlen(spec) == 2 && random_bool(&d, 30);
    label_extents extents = {{0}};
    for (int label = 'a'; label <= 'd'; label++)
        extents.by_label[label] = strpbrk(spec, "([") ? 4 : random_bool(&d, 3) ? 0 : random_int(&d, 1, 7);
    extents.by_label[random_int(&d, 'a', 'b')] += is_long ? 2500 : 0;
    reference_tensor original = reference_create_random((weft_type)random_int(&d, 0, 3), spec, &extents, seed);

    int modes[4] = {0, 1, 2, 3};
    random_shuffle(&d, modes, original.order);
    char ordered[5] = "", rows[5] = "";
    for (int i = 0; i < original.order; i++)
        ordered[i] = original.labels[modes[i]];
    const char *columns = ordered + strlen(memcpy(rows, ordered, (size_t)random_int(&d, 0, original.order)));
    reference_tensor matrix = reference_create(original.type, ordered, &extents);
    reference_accumulate(1, &original, 1, 0, &matrix);
    const int64_t sizes[] = {reference_create_shape(WEFT_F32, rows, &extents).size,
                             reference_create_shape(WEFT_F32, columns, &extents).size};

    block_cyclic_matrix external = generate_external_matrix(comm, &d, original.type, sizes);
    const int *descriptor = external.grid_coordinates[0] < 0 && seed % 2 ? NULL : external.descriptor;
    char mappings[2][MAPPING_SIZE] = {""};
    for (int i = 0; i < 2; i++)
        if (random_bool(&d, 70))
            generate_mapping(&d, &original, get_rank_count(comm), mappings[i]);
    weft_tensor *source = create_tensor_from_reference(comm, world, &original, mappings[0]),
                *target = create_zero_tensor(world, &original, mappings[1]);
    CHECK_OK(weft_tensor_to_scalapack(source, original.labels, rows, columns, external.data, external.first_index[0],
                                      external.first_index[1], descriptor));
    expect_external_values(&external, &matrix, sizes);
    CHECK_OK(weft_sum(2, source, original.labels, 0, target, original.labels));
    CHECK_OK(weft_tensor_from_scalapack(target, original.labels, rows, columns, external.data, external.first_index[0],
                                        external.first_index[1], descriptor));
    expect_tensor_equals(comm, target, &original, "the tensor after the round trip");
    finalize_external_matrix(&external);
    weft_tensor_destroy(source);
    weft_tensor_destroy(target);
    reference_destroy(&original);
    reference_destroy(&matrix);
}

static uint64_t reserve_seeds(MPI_Comm comm, int count)
{
    static uint64_t seed;
    MPI_Bcast(&seed, 1, MPI_UINT64_T, 0, comm);
    return (seed += (uint64_t)count) - (uint64_t)count;
}

static void check_round_trips(MPI_Comm comm, weft_world *world)
{
    enum { ROUND_TRIP_COUNT = 25 };
    for (uint64_t seed = reserve_seeds(comm, ROUND_TRIP_COUNT), end = seed + ROUND_TRIP_COUNT; seed < end; seed++)
        check_round_trip(comm, world, seed);
}

PARALLEL_TEST(scalapack, any_matricization_round_trips_through_any_matrix, 1, 2, 3, 4, 6)
{
    run_in_every_configuration(comm, check_round_trips);
}

PARALLEL_TEST(scalapack, tensors_may_reside_on_a_device, 1, 2)
{
    run_on_test_device(comm, check_round_trips);
}

static void fill_with_keys(const weft_fiber *fiber, void *rows)
{
    for (int64_t k = 0; k < fiber->count; k++)
        ((float *)fiber->values)[k] =
            (float)(weft_fiber_index(fiber, 0, k) + weft_fiber_index(fiber, 1, k) * *(const int *)rows);
}

/* These sizes use non-temporal stores: long unaligned runs, and short runs of full cache lines. */
PARALLEL_TEST(scalapack, large_matrices_round_trip, 2)
{
    enum { BLOCK_LENGTH = 16 };
    weft_world *world = create_world(comm, NULL);
    for (int grid_rows = 1; grid_rows <= 2; grid_rows++) {
        int m = grid_rows == 1 ? 2051 : 32800, n = 9000000 / m,
            descriptor[] = {1, Csys2blacs_handle(comm), m, n, BLOCK_LENGTH, BLOCK_LENGTH, 0, 0, m};
        Cblacs_gridinit(&descriptor[CONTEXT], "R", grid_rows, 2 / grid_rows);
        float *a = checked_calloc((int64_t)m * n, sizeof *a);
        weft_tensor *source, *target;
        CHECK_OK(weft_tensor_create(world, WEFT_F32, 2, (int64_t[]){m, n}, NULL, &source));
        CHECK_OK(weft_tensor_create_like(source, &target));
        CHECK_OK(weft_tensor_fill(source, fill_with_keys, &m));
        CHECK_OK(weft_tensor_to_scalapack(source, "ij", "i", "j", a, 1, 1, descriptor));
        CHECK(a[m + 5] == (float)(m + 5 + get_rank(comm) * BLOCK_LENGTH * (grid_rows == 1 ? m : 1)));
        CHECK_OK(weft_tensor_from_scalapack(target, "ij", "i", "j", a, 1, 1, descriptor));
        double difference;
        CHECK_OK(weft_sum(-1, source, "ij", 1, target, "ij"));
        CHECK_OK(weft_tensor_norm(target, WEFT_NORM_MAX, &difference));
        CHECK(difference == 0);
        Cblacs_gridexit(descriptor[CONTEXT]);
        free(a);
    }
    weft_world_destroy(world);
}

static void check_scalapack(MPI_Comm comm, weft_world *world)
{
    check_random_matrices(comm, world, WEFT_SOLVER_SCALAPACK, reserve_seeds(comm, 4), 4);
}

PARALLEL_TEST(scalapack, factors_satisfy_their_definitions, 1, 2, 3, 4, 6)
{
    run_in_every_configuration(comm, check_scalapack);
}

SCENARIO(scalapack, renumbered, 4)
{
    for (int uses_defaults = 0; uses_defaults < 2; uses_defaults++) {
        weft_world *world = create_world(comm, uses_defaults ? NULL : "replicate_below=0");
        CHECK(get_world_info(world).machine_rank == get_rank(comm) / 2 + get_rank(comm) % 2 * 2);
        check_round_trips(comm, world);
        check_scalapack(comm, world);
        weft_world_destroy(world);
    }
}

#ifdef MPICH_VERSION
Test(scalapack, the_callers_rank_order_may_differ_from_machine_order)
{
    expect_success(
        run_command("MPIR_CVAR_NUM_CLIQUES=2 test/launch 4 test/parallel-tests --scenario scalapack/renumbered"));
}
#endif

PARALLEL_TEST(scalapack, edge_case_sizes_and_scales_work, 2, 4)
{
    weft_world *world = create_world(comm, NULL);
    CHECK_OK(weft_world_set_solver(world, WEFT_SOLVER_SCALAPACK, 64));
    for (int n = 136; n <= 138; n++)
        check_matrices(comm, world, n == 137 ? WEFT_C64 : WEFT_C128, n, n, 1);
    check_matrices(comm, world, WEFT_F64, 20, 300, 1); /* pdsyevd underestimates its workspace below one block */
    check_matrices(comm, world, WEFT_F32, 65, 3, 1);
    CHECK_OK(weft_world_set_solver(world, WEFT_SOLVER_SCALAPACK, 2));
    check_matrices(comm, world, WEFT_F64, 1, 5, 1);
    check_matrices(comm, world, WEFT_F64, 5, 1, 1);
    check_matrices(comm, world, WEFT_F64, 19, 17, 1e200);
    check_matrices(comm, world, WEFT_C128, 19, 17, 1e-200);
    check_matrices(comm, world, WEFT_F32, 19, 17, 1e15);
    check_numerical_errors(comm, world);
    CHECK_OK(weft_world_set_solver(world, WEFT_SOLVER_SCALAPACK, 1));
    check_matrices(comm, world, WEFT_F64, 3, 3, 1); /* more ranks than rows */
    weft_world_destroy(world);
}

static void check_numerical_inputs(MPI_Comm comm, weft_world *world)
{
    CHECK_OK(weft_world_set_solver(world, WEFT_SOLVER_SCALAPACK, 2));
    check_badly_scaled_systems(comm, world);
    check_upper_triangles(comm, world);
}

PARALLEL_TEST(scalapack, badly_scaled_and_non_hermitian_inputs_are_classified, 1, 2, 4)
{
    weft_world *world = create_world(comm, NULL);
    check_numerical_inputs(comm, world);
    weft_world_destroy(world);
}

PARALLEL_TEST(scalapack, is_selected_when_the_matrix_does_not_fit_on_one_rank, 4)
{
    weft_world *world = create_world(comm, "memory_limit=800K");
    weft_tensor *a, *u, *s;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){150, 150}, NULL, &a));
    CHECK_OK(weft_tensor_fill_random(a, 1));
    CHECK_OK(weft_svd(a, "ij", &u, "ik", &s, NULL, "kj", NULL, NULL));
    double norms[2];
    CHECK_OK(weft_tensor_norm(a, WEFT_NORM_2, &norms[0]));
    CHECK_OK(weft_tensor_norm(s, WEFT_NORM_2, &norms[1]));
    CHECK(fabs(norms[0] - norms[1]) < 1e-10);
    CHECK_OK(weft_world_set_solver(world, WEFT_SOLVER_LAPACK, 0));
    CHECK_ERROR(MEMORY, weft_svd(a, "ij", &u, "ik", &s, NULL, "kj", NULL, NULL), "memory_limit");
    weft_world_destroy(world);
}

void pb_topget_(const int *context, const char *operation, const char *scope, char *topology);
void pb_topset_(const int *context, const char *operation, const char *scope, const char *topology);

/* pzgesvd changes the broadcast topology, and hangs if the ranks' topologies differ. */
PARALLEL_TEST(scalapack, the_callers_broadcast_topologies_neither_matter_nor_change, 4)
{
    weft_world *world = create_world(comm, NULL);
    const char *expected = get_rank(comm) == 0 ? "S" : " ";
    pb_topset_(&(int){0}, "Broadcast", "Columnwise", expected);
    CHECK_OK(weft_world_set_solver(world, WEFT_SOLVER_SCALAPACK, 2));
    check_matrices(comm, world, WEFT_C128, 8, 8, 1);
    char actual;
    pb_topget_(&(int){0}, "Broadcast", "Columnwise", &actual);
    CHECK(actual == *expected);
    weft_world_destroy(world);
}

static const struct {
    int entry, value;
    weft_status status;
    const char *substring;
} descriptor_errors[] = {
    {0, 501, WEFT_ERROR_ARGUMENT, "DTYPE is 501"},
    {CONTEXT, 99, WEFT_ERROR_ARGUMENT, "0 of the world's ranks, and not 1, at row 1 and column 0 of the 2x1 grid"},
    {M, -1, WEFT_ERROR_ARGUMENT, "M is -1"},
    {N, 3, WEFT_ERROR_ARGUMENT, "4 columns, which from ja = 1 exceed the descriptor's N = 3"},
    {MB, 0, WEFT_ERROR_ARGUMENT, "MB is 0"},
    {NB, 3, WEFT_ERROR_DISAGREEMENT, "NB: 2 on rank 0, but 3 on rank 1"},
    {RSRC, 2, WEFT_ERROR_ARGUMENT, "RSRC is 2, but must be at most 1"},
    {CSRC, -1, WEFT_ERROR_ARGUMENT, "CSRC is -1"},
    {LLD, 1, WEFT_ERROR_ARGUMENT, "LLD is 1, but must be at least 2 (on rank 1)"},
};

static void check_invalid_descriptors(MPI_Comm comm, const char *options)
{
    weft_world *world = create_world(comm, options);
    reference_tensor original = reference_create_random(WEFT_F64, "ij", EXTENTS(['i' ... 'j'] = 4), 1);
    weft_tensor *t = create_tensor_from_reference(comm, world, &original, NULL);
    int valid[DESCRIPTOR_SIZE] = {1, Csys2blacs_handle(comm), 4, 4, 2, 2, 0, 0, 2};
    Cblacs_gridinit(&(int){valid[CONTEXT]}, "R", 3, 1); /* otherwise BLACS leaks on the rank outside the next grid */
    Cblacs_gridinit(&valid[CONTEXT], "R", 2, 1);
    double a[8] = {0};
    const bool is_faulty_rank = get_rank(comm) == 1;
    for (int i = 0; i < WEFT_COUNT_OF(descriptor_errors); i++) {
        int invalid[DESCRIPTOR_SIZE];
        memcpy(invalid, valid, sizeof invalid);
        invalid[descriptor_errors[i].entry] = descriptor_errors[i].value;
        check_error(comm, weft_tensor_from_scalapack(t, "ij", "i", "j", a, 1, 1, is_faulty_rank ? invalid : valid),
                    descriptor_errors[i].status, descriptor_errors[i].substring);
        check_error(comm, weft_tensor_to_scalapack(t, "ij", "i", "j", a, 1, 1, is_faulty_rank ? invalid : valid),
                    descriptor_errors[i].status, descriptor_errors[i].substring);
    }
    CHECK_ERROR(ARGUMENT, weft_tensor_from_scalapack(t, "ij", "i", "j", a, 0, 1, valid),
                "ia is 0, expected at least 1");
    CHECK_ERROR(ARGUMENT, weft_tensor_from_scalapack(t, "ij", "i", "j", is_faulty_rank ? NULL : a, 1, 1, valid),
                "a is NULL");
    CHECK_ERROR(ARGUMENT, weft_tensor_from_scalapack(t, "ij", "i", "j", a, 1, 1, NULL), "on no rank");
    CHECK_ERROR(ARGUMENT, weft_tensor_from_scalapack(t, "ij", "i", "i", a, 1, 1, valid), "must be the rows");
    CHECK_ERROR(DISAGREEMENT, weft_tensor_from_scalapack(t, is_faulty_rank ? "ji" : "ij", "i", "j", a, 1, 1, valid),
                "labels");
    expect_tensor_equals(comm, t, &original, "the tensor after the errors");
    for (int i = 0; i < WEFT_COUNT_OF(a); i++)
        CHECK(a[i] == 0);

    /* The caller's grid outlives a decomposition, and the world outlives the caller's BLACS. */
    CHECK_OK(weft_world_set_solver(world, WEFT_SOLVER_SCALAPACK, 2));
    check_matrices(comm, world, WEFT_F64, 8, 8, 1);
    CHECK_OK(weft_tensor_to_scalapack(t, "ij", "i", "j", a, 1, 1, valid));
    CHECK(get_rank(comm) == 2 || a[0] == creal(original.values[2 * get_rank(comm)]));
    Cblacs_exit(1);
    check_matrices(comm, world, WEFT_F64, 8, 8, 1);
    reference_destroy(&original);
    weft_world_destroy(world);
}

PARALLEL_TEST(scalapack, an_invalid_descriptor_is_reported_and_preserves_state, 3)
{
    check_invalid_descriptors(comm, NULL);
    check_invalid_descriptors(comm, "replicate_below=0");
}

static weft_status compute_singular_vectors(void *matrix)
{
    weft_tensor *u, *vh;
    return weft_svd(matrix, "ij", &u, "ik", NULL, &vh, "kj", NULL, NULL);
}

PARALLEL_TEST(scalapack, inputs_that_would_abort_it_are_rejected, 2)
{
    weft_world *world = create_world(comm, NULL);
    weft_tensor *small, *tall;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){9, 9}, NULL, &small));
    CHECK_OK(weft_tensor_fill_random(small, 1));
    CHECK_OK(weft_world_set_solver(world, WEFT_SOLVER_SCALAPACK, 2));
    check_communicator_exhaustion(comm, compute_singular_vectors, small);
    CHECK_OK(weft_tensor_create(world, WEFT_F32, 2, (int64_t[]){1 << 20, 2}, NULL, &tall));
    CHECK_OK(weft_world_set_solver(world, WEFT_SOLVER_SCALAPACK, 4096));
    CHECK_ERROR(UNSUPPORTED, compute_singular_vectors(tall), "32-bit sizes of ScaLAPACK");
    weft_world_destroy(world);
}

Test(examples, the_scalapack_program_is_correct)
{
    expect_exit_status(run_command("test/launch 5 examples/scalapack"), 0, "correct");
}
