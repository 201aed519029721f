/* Schedules on real ranks. */
#include "coll/engine.h"

#include "harness/parallel.h"
#include "world/world.h"

#include <stdlib.h>

enum { SEND_BUFFER, RECEIVE_BUFFER };
enum { MAX_RANKS = 7, PART_COUNT = 2, SLOT_LENGTH = 5000, REQUEST_COUNT = 5 };

/* Each rank sends two parts of unequal length to every rank. The first is sent only after the peer's second
 * has arrived. */
typedef struct {
    int rank, seed;
    int64_t buffers[2][MAX_RANKS * PART_COUNT][SLOT_LENGTH];
    int unpacked_count;
} exchange_state;

static int64_t get_payload(const exchange_state *state, int64_t source, int64_t destination, int64_t part)
{
    return ((state->seed * (int64_t)MAX_RANKS + source) * MAX_RANKS + destination) * PART_COUNT + part;
}

static int64_t get_message_length(int64_t slot)
{
    return slot % PART_COUNT ? 3 : SLOT_LENGTH;
}

static void pack_or_unpack(void *context, int64_t argument)
{
    exchange_state *state = context;
    const int64_t slot = argument < 0 ? ~argument : argument, peer = slot / PART_COUNT;
    for (int64_t i = 0; i < get_message_length(slot); i++)
        if (argument < 0)
            state->buffers[SEND_BUFFER][slot][i] = get_payload(state, state->rank, peer, slot % PART_COUNT);
        else
            CHECK(state->buffers[RECEIVE_BUFFER][slot][i] == get_payload(state, peer, state->rank, slot % PART_COUNT));
    CHECK(argument < 0 || slot == state->unpacked_count++);
}

static weft_buffer_offset get_slot_offset(int buffer, int slot)
{
    return (weft_buffer_offset){buffer, (int64_t)slot * SLOT_LENGTH * 8};
}

static void build_exchange(weft_schedule *schedule, int size)
{
    int receives[MAX_RANKS * PART_COUNT] = {0}, packs[MAX_RANKS * PART_COUNT] = {0};
    for (int slot = 0; slot < size * PART_COUNT; slot++)
        receives[slot] = weft_schedule_receive(schedule, slot / PART_COUNT, get_slot_offset(RECEIVE_BUFFER, slot),
                                               get_message_length(slot) * 8);
    for (int slot = size * PART_COUNT - 1; slot >= 0; slot--)
        packs[slot] = weft_schedule_callback(schedule, ~slot);
    for (int slot = 0; slot < size * PART_COUNT; slot++) {
        weft_schedule_send(schedule, slot / PART_COUNT, get_slot_offset(SEND_BUFFER, slot),
                           get_message_length(slot) * 8);
        weft_schedule_depend_on(schedule, packs[slot]);
        if (slot % PART_COUNT == 0)
            weft_schedule_depend_on(schedule, receives[slot + 1]);
    }
    for (int slot = 0, previous = WEFT_NO_STEP; slot < size * PART_COUNT; slot++) {
        const int unpack = weft_schedule_callback(schedule, slot);
        weft_schedule_depend_on(schedule, receives[slot]);
        weft_schedule_depend_on(schedule, previous);
        previous = unpack;
    }
}

PARALLEL_TEST(engine, concurrent_requests_keep_their_messages_and_order, 1, 2, 3, 7)
{
    weft_world *world;
    CHECK_OK(weft_world_create(comm, NULL, &world));
    const int rank = get_rank(comm), size = get_rank_count(comm);
    weft_schedule schedule = {0};
    build_exchange(&schedule, size);
    exchange_state *exchanges = checked_calloc(REQUEST_COUNT, sizeof *exchanges);
    weft_request requests[REQUEST_COUNT] = {0};
    world->comm.last_tag = 3 * REQUEST_COUNT; /* so that tags wrap around */
    for (int repeat = 0; repeat < 3; repeat++) {
        for (int r = 0; r < REQUEST_COUNT; r++) {
            exchange_state *state = &exchanges[r];
            state->rank = rank;
            state->seed = repeat * REQUEST_COUNT + r;
            state->unpacked_count = 0;
            CHECK_OK(weft_request_reserve(&requests[r], &schedule));
            weft_request_start(&requests[r], &world->comm, &schedule,
                               (weft_bindings){{state->buffers[SEND_BUFFER], state->buffers[RECEIVE_BUFFER]},
                                               pack_or_unpack,
                                               .context = state});
        }
        /* Each rank waits for a different request first, which deadlocks unless all requests progress. */
        for (int r = 0; r < REQUEST_COUNT; r++) {
            weft_request_wait(&requests[(rank + r) % REQUEST_COUNT]);
            CHECK(exchanges[(rank + r) % REQUEST_COUNT].unpacked_count == size * PART_COUNT);
        }
    }
    CHECK(world->comm.bytes_sent == (int64_t)3 * REQUEST_COUNT * size * (SLOT_LENGTH + 3) * 8);
    CHECK(world->comm.bytes_received == world->comm.bytes_sent && !world->comm.active_requests);
    for (int r = 0; r < REQUEST_COUNT; r++)
        weft_request_finalize(&requests[r]);
    weft_schedule_finalize(&schedule);
    free(exchanges);
    weft_world_destroy(world);
}

static void record_step(void *context, int64_t argument)
{
    *(uint64_t *)context = *(uint64_t *)context * 10 + (uint64_t)argument;
}

PARALLEL_TEST(engine, a_step_that_becomes_ready_runs_before_later_steps, 1)
{
    weft_world *world;
    CHECK_OK(weft_world_create(comm, NULL, &world));
    weft_schedule schedule = {0};
    const int first = weft_schedule_callback(&schedule, 1);
    const int empty = weft_schedule_send(&schedule, 0, (weft_buffer_offset){0}, 0);
    weft_schedule_depend_on(&schedule, first);
    weft_schedule_callback(&schedule, 2);
    weft_schedule_depend_on(&schedule, empty);
    weft_schedule_callback(&schedule, 3);

    uint64_t order = 0;
    weft_request request = {0};
    CHECK_OK(weft_request_reserve(&request, &schedule));
    weft_request_start(&request, &world->comm, &schedule, (weft_bindings){.callback = record_step, .context = &order});
    CHECK(weft_request_is_idle(&request) && order == 123);
    weft_request_finalize(&request);
    weft_schedule_finalize(&schedule);
    weft_world_destroy(world);
}

/* Two requests are pending, and their messages arrive together. */
static uint64_t get_completion_order(MPI_Comm comm, const char *options)
{
    weft_world *world;
    CHECK_OK(weft_world_create(comm, options, &world));
    weft_schedule schedules[2] = {0};
    weft_request requests[2] = {0};
    uint64_t order = 0;
    char bytes[2];
    for (int r = 0; r < 2; r++) {
        const int receive_step = weft_schedule_receive(&schedules[r], 0, (weft_buffer_offset){0, r}, 1);
        weft_schedule_callback(&schedules[r], r + 1);
        weft_schedule_depend_on(&schedules[r], receive_step);
        CHECK_OK(weft_request_reserve(&requests[r], &schedules[r]));
        weft_request_start(&requests[r], &world->comm, &schedules[r],
                           (weft_bindings){{bytes}, record_step, .context = &order});
    }
    for (int r = 0; r < 2; r++)
        MPI_Ssend("x", 1, MPI_BYTE, 0, requests[r].tags[0], world->comm.mpi);
    for (int r = 0; r < 2; r++)
        weft_request_wait(&requests[r]);
    for (int r = 0; r < 2; r++) {
        weft_request_finalize(&requests[r]);
        weft_schedule_finalize(&schedules[r]);
    }
    weft_world_destroy(world);
    return order;
}

PARALLEL_TEST(engine, pending_requests_progress_in_queue_order, 1)
{
    CHECK(get_completion_order(comm, "queue=fifo") == 12);
    CHECK(get_completion_order(comm, "queue=lifo") == 21);
}

PARALLEL_TEST(engine, a_transfer_above_the_maximum_message_size_arrives_intact, 2)
{
    const int64_t bytes = WEFT_MAX_MESSAGE + 100, probes[] = {0, WEFT_MAX_MESSAGE - 1, WEFT_MAX_MESSAGE, bytes - 1};
    const bool is_sender = get_rank(comm) == 0;
    weft_world *world;
    weft_segment memory;
    CHECK_OK(weft_world_create(comm, NULL, &world));
    CHECK(weft_segment_map(&memory, bytes));
    for (int i = 0; is_sender && i < WEFT_COUNT_OF(probes); i++)
        memory.start[probes[i]] = (char)(i + 1);

    weft_schedule schedule = {0};
    weft_request request = {0};
    (is_sender ? weft_schedule_send : weft_schedule_receive)(&schedule, is_sender, (weft_buffer_offset){0}, bytes);
    CHECK_OK(weft_request_reserve(&request, &schedule));
    weft_request_start(&request, &world->comm, &schedule, (weft_bindings){.buffers = {memory.start}});
    weft_request_wait(&request);
    for (int i = 0; i < WEFT_COUNT_OF(probes); i++)
        CHECK(memory.start[probes[i]] == i + 1);
    weft_request_finalize(&request);
    weft_schedule_finalize(&schedule);
    weft_segment_unmap(&memory);
    weft_world_destroy(world);
}
