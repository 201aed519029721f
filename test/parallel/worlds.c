/* Worlds, their options, and their interaction with the calling program. */
#include "harness/command.h"
#include "harness/parallel.h"
#include "reference/conversion.h"
#include "reference/problem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void multiply_matrices(MPI_Comm comm, weft_world *world, int64_t extent)
{
    const problem p = parse_problem("ik,kj->ij", EXTENTS(['i' ... 'k'] = extent));
    check_problem(comm, world, &p);
}

PARALLEL_TEST(worlds, several_work_at_once_on_overlapping_communicators, 2, 3, 6)
{
    const int rank = get_rank(comm);
    MPI_Comm comms[] = {comm, comm, MPI_COMM_SELF, MPI_COMM_NULL, MPI_COMM_NULL};
    enum { COMM_COUNT = sizeof comms / sizeof *comms, HALVES = COMM_COUNT - 2, REVERSED };
    MPI_Comm_split(comm, rank % 2, rank, &comms[HALVES]);
    MPI_Comm_split(comm, 0, -rank, &comms[REVERSED]);
    weft_world *worlds[COMM_COUNT];
    weft_tensor *tensors[COMM_COUNT];
    reference_tensor m = reference_create_random(WEFT_F64, "ij", EXTENTS(['i' ... 'j'] = 30), 1);
    for (int i = 0; i < COMM_COUNT; i++) {
        worlds[i] = create_world(comms[i], i % 2 ? "replicate_below=0" : "replicate_below=0 shared_memory=off");
        tensors[i] = create_tensor_from_reference(comms[i], worlds[i], &m, NULL);
        CHECK(get_world_info(worlds[i]).rank == get_rank(comms[i]) &&
              get_world_info(worlds[i]).ranks == get_rank_count(comms[i]));
    }
    for (int oldest = 0; oldest < COMM_COUNT; oldest++) {
        for (int i = oldest; i < COMM_COUNT; i++)
            multiply_matrices(comms[i], worlds[i], 10 + get_rank_count(comms[i]) + i);
        expect_tensor_equals(comms[oldest], tensors[oldest], &m, "a tensor after operations in other worlds");
        weft_world_destroy(worlds[oldest]);
    }
    reference_destroy(&m);
    MPI_Comm_free(&comms[HALVES]);
    MPI_Comm_free(&comms[REVERSED]);
}

PARALLEL_TEST(worlds, the_callers_communicator_sees_no_traffic_and_may_be_freed, 3)
{
    MPI_Comm user_comm;
    MPI_Comm_dup(comm, &user_comm);
    weft_world *world = create_world(user_comm, "replicate_below=0 shared_memory=off");
    MPI_Request wildcard_request;
    int message, is_received;
    MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, user_comm, &wildcard_request);
    multiply_matrices(comm, world, 20);
    MPI_Test(&wildcard_request, &is_received, MPI_STATUS_IGNORE);
    CHECK(!is_received);
    MPI_Cancel(&wildcard_request);
    MPI_Wait(&wildcard_request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&user_comm);
    multiply_matrices(comm, world, 21);
    weft_world_destroy(world);
}

/* MPICH has 2048 communicators, and sanitizers do not detect their leaks. The test reserves most of them, so
 * that leaking one per world exhausts the rest. */
PARALLEL_TEST(worlds, do_not_leak_communicators, 2)
{
    enum { RESERVED_COUNT = 2000, WORLD_COUNT = 60 };
    static MPI_Comm reserved[RESERVED_COUNT];
    for (int i = 0; i < RESERVED_COUNT; i++)
        MPI_Comm_dup(comm, &reserved[i]);
    for (int i = 0; i < WORLD_COUNT; i++) {
        weft_world *world;
        CHECK(weft_world_create(comm, "no_such_key=1", &world) == WEFT_ERROR_ARGUMENT);
        world = create_world(comm, i % 2 ? "replicate_below=0" : "replicate_below=0 shared_memory=off");
        multiply_matrices(comm, world, 4);
        weft_world_destroy(world);
    }
    for (int i = 0; i < RESERVED_COUNT; i++)
        MPI_Comm_free(&reserved[i]);
}

/* The sanitizers report a leak if it does not. */
PARALLEL_TEST(worlds, destroy_the_tensors_and_plans_left_in_them, 1, 2)
{
    weft_world *world = create_world(comm, "replicate_below=0");
    const reference_tensor shape = reference_create_shape(WEFT_F32, "ij", EXTENTS(['i' ... 'j'] = 10));
    weft_tensor *tensor = create_zero_tensor(world, &shape, NULL);
    weft_plan *plan;
    CHECK_OK(weft_plan_create(
        &(weft_expression){
            .input_count = 1, .inputs = {{tensor, .labels = "ij"}}, .output = tensor, .output_labels = "ji"},
        &plan));
    const char *description = weft_plan_describe(plan);
    CHECK(*description && !strchr(description, '\n'));
    weft_plan_destroy(NULL);
    weft_tensor_destroy(NULL);
    weft_world_destroy(NULL);
    weft_world_destroy(world);
}

static weft_world_info get_info_for_options(MPI_Comm comm, const char *options)
{
    weft_world *world = create_world(comm, options);
    weft_world_info info = get_world_info(world);
    info.version = info.kernels = info.blas = NULL;
    weft_world_destroy(world);
    return info;
}

PARALLEL_TEST(worlds, the_argument_overrides_rank_0s_environment_which_overrides_its_file, 1, 3)
{
    char path[] = "test/options-XXXXXX";
    if (get_rank(comm) == 0) {
        FILE *file = fdopen(mkstemp(path), "w");
        CHECK(file);
        fputs("memory_limit=100M\ncache_size=32K\nshared_memory=off\n", file);
        fclose(file);
    }
    setenv("WEFT_CONFIG", path, 1);
    setenv("WEFT_OPTIONS", get_rank(comm) == 0 ? "memory_limit=200M cache_size=64K" : "nonsense", 1);
    const weft_world_info info = get_info_for_options(comm, "memory_limit=300M");
    unsetenv("WEFT_CONFIG");
    unsetenv("WEFT_OPTIONS");
    unlink(path);
    CHECK(info.memory_limit == 300 << 20);
    CHECK(info.cache_size == 64 << 10);
    CHECK(!info.shared_memory);
}

PARALLEL_TEST(worlds, options_override_the_detected_machine, 2, 7)
{
    const weft_world_info defaults = get_info_for_options(comm, NULL);
    CHECK(defaults.nodes == 1 && defaults.shared_memory && defaults.memory_limit > 0);
    CHECK(defaults.threads == 1 || (long)defaults.threads * defaults.ranks <= sysconf(_SC_NPROCESSORS_ONLN));
    CHECK(get_info_for_options(comm, "ranks_per_node=1").nodes == get_rank_count(comm));
    CHECK(get_info_for_options(comm, "ranks_per_node=2").nodes == (get_rank_count(comm) + 1) / 2);
}

PARALLEL_TEST(worlds, replicate_below_selects_the_replicated_tensors, 4)
{
    weft_world *world = create_world(comm, "replicate_below=100K shared_memory=off");
    const reference_tensor small = reference_create_shape(WEFT_F64, "ij", EXTENTS(['i' ... 'j'] = 100));
    const reference_tensor large = reference_create_shape(WEFT_C128, "ij", EXTENTS(['i' ... 'j'] = 100));
    CHECK(strcmp(weft_tensor_get_mapping(create_zero_tensor(world, &small, NULL)), "4: -, -") == 0);
    const int64_t replicated_bytes = get_world_info(world).tensor_bytes;
    CHECK(replicated_bytes >= 80000);
    create_zero_tensor(world, &large, NULL);
    CHECK(get_world_info(world).tensor_bytes - replicated_bytes < 45000);
    weft_world_destroy(world);
}

SCENARIO(worlds, one_product, 2)
{
    weft_world *world = create_world(comm, "replicate_below=0 shared_memory=off");
    weft_tensor *matrix;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){9, 9}, NULL, &matrix));
    CHECK_OK(weft_contract(1, matrix, "ik", matrix, "kj", 0, matrix, "ij"));
    weft_world_destroy(world);
}

Test(worlds, fit_a_stack_of_256_kib)
{
#if !defined __OPTIMIZE__ || defined __SANITIZE_ADDRESS__
    cr_skip_test("this build has larger frames");
#endif
    expect_success(
        run_command("test/launch 2 sh -c 'ulimit -s 256; exec test/parallel-tests --scenario worlds/one_product'"));
}
