/* Real memory exhaustion and injected failures must end in an error status, not in a signal. */
#include "harness/command.h"
#include "harness/parallel.h"
#include "reference/conversion.h"
#include "system/cgroup.h"
#include "world/world.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20, EXTENT = 1024, MAX_WORLDS = 900 };

static weft_status create_matrix(weft_world *world, weft_tensor **matrix)
{
    return weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){EXTENT, EXTENT}, NULL, matrix);
}

static void expect_out_of_memory(weft_status status)
{
    CHECK_THAT(status == WEFT_ERROR_MEMORY && strstr(weft_last_error(), " available"), "got: %s", weft_last_error());
}

/* The safety margin is proportional to host.memory, so inflating it on one rank leaves no memory available. */
PARALLEL_TEST(out_of_memory, on_one_rank_fails_collectively_and_leaves_the_world_usable, 1, 3)
{
    for (int shared = 0; shared < 2; shared++) {
        weft_world *world = create_world(comm, shared ? "shared_memory=on" : "shared_memory=off");
        const int64_t memory = world->comm.host.memory;
        weft_tensor *matrix;
        if (get_rank(comm) == get_rank_count(comm) - 1)
            world->comm.host.memory *= 32;
        expect_out_of_memory(create_matrix(world, &matrix));
        CHECK(world->pool.budget.used == 0);
        world->comm.host.memory = memory;
        CHECK_OK(create_matrix(world, &matrix));
        weft_world_destroy(world);
    }
}

/* Returns the total bytes of the matrices created. */
static int64_t fill_with_matrices(weft_world *world)
{
    weft_tensor *a, *b, *c, *filler;
    CHECK_OK(create_matrix(world, &a));
    CHECK_OK(create_matrix(world, &b));
    CHECK_OK(create_matrix(world, &c));
    MPI_Barrier(MPI_COMM_WORLD);
    int64_t count = 3;
    weft_status status;
    while ((status = create_matrix(world, &filler)) == WEFT_OK)
        count++;
    expect_out_of_memory(status);
    status = weft_contract(1, a, "ik", b, "kj", 0, c, "ij");
    CHECK(status == WEFT_OK || status == WEFT_ERROR_MEMORY);
    MPI_Barrier(MPI_COMM_WORLD);
    return count * EXTENT * EXTENT * (int64_t)sizeof(double);
}

/* Without memory for its panels, the transposition retries with smaller panels and more rounds. */
static void transpose_when_full(MPI_Comm comm, int64_t limit)
{
    weft_world *world = create_world(comm, "memory_limit=1T shared_memory=off");
    const int64_t extent = (int64_t)sqrt((double)limit / 5 / sizeof(double));
    weft_tensor *a, *b, *filler;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){extent, extent}, NULL, &a));
    CHECK_OK(weft_tensor_create_like(a, &b));
    while (create_matrix(world, &filler) == WEFT_OK)
        continue;
    const weft_status status = weft_sum(1, a, "ij", 0, b, "ji");
    if (status != WEFT_OK)
        expect_out_of_memory(status);
    weft_world_destroy(world);
}

/* The application allocates a third of the memory, which memory_limit does not count. */
SCENARIO(out_of_memory, confined, 4)
{
    const int64_t limit = weft_cgroup_read_self().memory;
    CHECK_THAT(limit <= 1024 * MIB, "this would fill the machine; run it under test/confine");
    const size_t application_bytes = (size_t)(limit / 3 / get_rank_count(comm));
    char *volatile application_memory = memset(checked_calloc((int64_t)application_bytes, 1), 1, application_bytes);
    for (int variant = 0; variant < 3; variant++) {
        weft_world *world = create_world(variant == 2 ? MPI_COMM_SELF : comm,
                                         variant == 1 ? "memory_limit=1T shared_memory=off" : "memory_limit=1T");
        int64_t bytes = fill_with_matrices(world);
        if (variant == 2)
            MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_INT64_T, MPI_SUM, comm);
        CHECK_THAT(bytes > limit / 3, "only %ld of %ld bytes could be used", bytes, limit);
        weft_world_destroy(world);
        MPI_Barrier(comm);
    }
    transpose_when_full(comm, limit);
    MPI_Barrier(comm);
    weft_world *worlds[MAX_WORLDS];
    int count = 0;
    weft_status status;
    while ((status = weft_world_create(comm, NULL, &worlds[count])) == WEFT_OK)
        CHECK(++count < MAX_WORLDS);
    expect_out_of_memory(status);
    while (count > 0)
        weft_world_destroy(worlds[--count]);
    free(application_memory);
}

Test(out_of_memory, neither_a_cgroup_limit_nor_a_small_dev_shm_kills_a_rank)
{
    if (!getenv("WEFT_TEST_CONFINED"))
        cr_skip_test("it needs root, and runs if WEFT_TEST_CONFINED is set");
    expect_success(run_command("\"$srcdir/test/confine\" 768M 32M test/launch 4 test/parallel-tests "
                               "--scenario out_of_memory/confined"));
}

static void run_fault_injection(int ranks, const char *options, const char *scenarios)
{
    expect_success(run_command("test/launch %d test/fault-injection -t 2 '%s' %s", ranks, options, scenarios));
}

Test(fault_injection, a_failed_request_preserves_state_in_shared_memory)
{
    run_fault_injection(2, "replicate_below=0", "worlds tensors elements other_worlds products reductions");
}

Test(fault_injection, a_failed_request_preserves_state_with_messages)
{
    run_fault_injection(2, "replicate_below=0 shared_memory=off",
                        "elements products slices einsums strategies files lapack scalapack");
}

Test(fault_injection, a_failed_request_preserves_state_across_nodes)
{
    run_fault_injection(3, "ranks_per_node=2 alltoall=halving-doubling trace=/dev/null", "worlds collectives tensors");
}

Test(fault_injection, a_failed_request_preserves_state_with_a_device)
{
    run_fault_injection(2, "replicate_below=0 device=cuda device_plugin=test/.libs/device.so",
                        "worlds other_worlds strategies");
}

Test(fault_injection, a_failed_request_preserves_state_in_a_search_and_a_dry_run)
{
    run_fault_injection(1, "search=2", "strategies");
    run_fault_injection(1, "ranks_per_node=4", "dry_runs");
}
