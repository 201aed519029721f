/* Topology discovery and collective error agreement. */
#include "base/element.h"
#include "harness/parallel.h"
#include "world/world.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void run_on_both_paths(MPI_Comm comm, void (*body)(weft_comm *))
{
    for (int shared = 0; shared < 2; shared++) {
        weft_world *world;
        CHECK_OK(weft_world_create(comm, shared ? "shared_memory=on" : "shared_memory=off", &world));
        CHECK(world->comm.shares_memory == shared);
        body(&world->comm);
        weft_world_destroy(world);
    }
}

PARALLEL_TEST(comm, only_a_world_of_one_node_shares_memory, 1, 3, 7)
{
    weft_world *world;
    CHECK_OK(weft_world_create(comm, "ranks_per_node=3", &world));
    CHECK(world->comm.topology.unit_counts[WEFT_UNIT_NODE] == (get_rank_count(comm) + 2) / 3);
    CHECK(world->comm.shares_memory == (get_rank_count(comm) <= 3));
    for (int rank = 0; rank < get_rank_count(comm); rank++)
        CHECK(world->comm.topology.unit_of[WEFT_UNIT_NODE][rank] == rank / 3);
    weft_world_destroy(world);
}

static void repeat_allreduce(weft_comm *comm)
{
    for (int64_t iteration = 0; iteration < 2000; iteration++) {
        int64_t values[WEFT_MAX_ALLREDUCE_COUNT];
        for (int i = 0; i < WEFT_MAX_ALLREDUCE_COUNT; i++)
            values[i] = (comm->rank + iteration + i) % comm->size - iteration * i;
        weft_comm_allreduce_min(comm, values, WEFT_MAX_ALLREDUCE_COUNT);
        for (int i = 0; i < WEFT_MAX_ALLREDUCE_COUNT; i++)
            CHECK(values[i] == -iteration * i);
    }
}

PARALLEL_TEST(comm, consecutive_allreduces_do_not_interfere, 1, 2, 3, 7)
{
    run_on_both_paths(comm, repeat_allreduce);
}

PARALLEL_TEST(comm, a_waiting_rank_progresses_the_callers_messages, 2)
{
    enum { BYTES = 1 << 22 };
    char *message = checked_calloc(BYTES, 1);
    weft_world *world;
    CHECK_OK(weft_world_create(comm, NULL, &world));
    MPI_Request request = MPI_REQUEST_NULL;
    message[BYTES - 1] = (char)get_rank(comm);
    if (get_rank(comm) == 0)
        MPI_Irecv(message, BYTES, MPI_BYTE, 1, 0, comm, &request);
    weft_comm_barrier(&world->comm);
    if (get_rank(comm) == 1)
        MPI_Ssend(message, BYTES, MPI_BYTE, 0, 0, comm);
    weft_comm_barrier(&world->comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(message[BYTES - 1] == 1);
    weft_world_destroy(world);
    free(message);
}

static void expect_message(const char *expected)
{
    CHECK_THAT(strcmp(weft_last_error(), expected) == 0, "got: %s", weft_last_error());
}

/* Ranks 2 and above differ in one argument at a time. */
static void check_mismatches(weft_comm *comm)
{
    static const char *const differences[] = {
        "the call: f on rank 0, but g",     "order: 2 on rank 0, but -3",     "extents: {4, 5} on rank 0, but {4}",
        "labels: \"\" on rank 0, but NULL", "alpha: 0 on rank 0, but 0.5-1i", "a: #7 on rank 0, but NULL",
    };
    for (int case_index = 0; case_index <= WEFT_COUNT_OF(differences); case_index++) {
        const int mismatch_index = comm->rank >= 2 ? case_index : -1;
        weft_call call;
        weft_call_init(&call, comm, mismatch_index == 0 ? "g" : "f");
        weft_call_add_integer(&call, "order", mismatch_index == 1 ? -3 : 2);
        weft_call_add_integers(&call, "extents", mismatch_index == 2 ? 1 : 2, (int64_t[]){4, 5});
        weft_call_add_string(&call, "labels", mismatch_index == 3 ? NULL : "");
        weft_call_add_scalar(&call, "alpha",
                             mismatch_index == 4 ? (weft_scalar){0.5, -1}
                                                 : weft_scalar_from_real(comm->rank ? -0.0 : 0));
        weft_call_add_serial(&call, "a", mismatch_index == 5 ? 0 : 7);
        const weft_status status = weft_agree(&call, WEFT_OK);
        CHECK(status == (case_index < WEFT_COUNT_OF(differences) ? WEFT_ERROR_DISAGREEMENT : WEFT_OK));
        if (status == WEFT_OK)
            break;
        char expected[WEFT_MESSAGE_SIZE];
        snprintf(expected, sizeof expected, "f: ranks disagree on %s on rank 2", differences[case_index]);
        expect_message(expected);
    }
}

PARALLEL_TEST(agree, a_disagreement_names_the_argument_and_two_values, 3, 7)
{
    run_on_both_paths(comm, check_mismatches);
}

static void fail_on_some_ranks(weft_comm *comm)
{
    weft_call call;
    weft_call_init(&call, comm, "f");
    call.any_flag = comm->rank == 1;
    CHECK_OK(weft_agree(&call, WEFT_OK));
    CHECK(call.any_flag);

    weft_status local_status = WEFT_OK;
    if (comm->rank > 0)
        local_status = WEFT_FAIL(comm->rank == 1 ? WEFT_ERROR_FILE : WEFT_ERROR_MEMORY, "fault %d", comm->rank);
    CHECK(weft_agree(&call, local_status) == WEFT_ERROR_FILE);
    expect_message("f: fault 1 (on rank 1)");
    CHECK(weft_agree(&call, WEFT_FAIL(WEFT_ERROR_ARGUMENT, "fault %d", comm->rank)) == WEFT_ERROR_ARGUMENT);
    expect_message("f: fault 0");
}

PARALLEL_TEST(agree, all_ranks_return_the_error_of_the_lowest_rank, 2, 3)
{
    run_on_both_paths(comm, fail_on_some_ranks);
}
