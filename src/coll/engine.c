/* The progress engine. A message's tag is its sequence number for its pair of ranks and direction, so
 * matching depends neither on the order in which steps become ready nor on other requests. */
#include "coll/engine.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { BITSET_SIZE = 64 };

static int64_t count_bitsets(int64_t steps)
{
    return weft_ceil_div(steps, BITSET_SIZE);
}

static int64_t partition_storage(weft_request *request)
{
    const int64_t steps = request->step_capacity, requests = request->request_capacity;
    weft_bump_allocator allocator = {.buffer = request->storage};
    request->pending = weft_bump_allocate(&allocator, steps * (int64_t)sizeof(int));
    request->tags = weft_bump_allocate(&allocator, steps * (int64_t)sizeof(int));
    request->channel_steps = weft_bump_allocate(&allocator, steps * (int64_t)sizeof(int));
    request->ready = weft_bump_allocate(&allocator, count_bitsets(steps) * (int64_t)sizeof(weft_bitset));
    request->mpi_requests = weft_bump_allocate(&allocator, requests * (int64_t)sizeof(MPI_Request));
    request->statuses = weft_bump_allocate(&allocator, requests * (int64_t)sizeof(MPI_Status));
    request->request_steps = weft_bump_allocate(&allocator, requests * (int64_t)sizeof(int));
    request->completed = weft_bump_allocate(&allocator, requests * (int64_t)sizeof(int));
    return allocator.used;
}

static bool is_message(const weft_step *step)
{
    return step->kind == WEFT_STEP_SEND || step->kind == WEFT_STEP_RECEIVE;
}

static int64_t count_fragments(const weft_step *step)
{
    return weft_ceil_div(step->bytes, WEFT_SLOT_BYTES);
}

weft_status weft_request_reserve(weft_request *request, const weft_schedule *schedule)
{
    WEFT_TRY(schedule->status);
    int64_t message_count = 0;
    for (int s = 0; s < schedule->step_count; s++)
        if (is_message(&schedule->steps[s]))
            message_count += weft_ceil_div(schedule->steps[s].bytes, WEFT_MAX_MESSAGE);
    if (schedule->step_count <= request->step_capacity && message_count <= request->request_capacity)
        return WEFT_OK;

    weft_request grown = {.step_capacity = weft_max(schedule->step_count, request->step_capacity),
                          .request_capacity = weft_max(message_count, request->request_capacity)};
    grown.storage = weft_allocate(partition_storage(&grown), 1);
    if (!grown.storage)
        return WEFT_ERROR_MEMORY;
    partition_storage(&grown);
    weft_request_finalize(request);
    *request = grown;
    return WEFT_OK;
}

static void mark_ready(weft_request *request, int step)
{
    request->ready[step / BITSET_SIZE] |= weft_bitset_single(step % BITSET_SIZE);
    request->first_ready = (int)weft_min(request->first_ready, step / BITSET_SIZE);
}

static int pop_ready_step(weft_request *request)
{
    for (; request->first_ready < count_bitsets(request->schedule->step_count); request->first_ready++) {
        weft_bitset *set = &request->ready[request->first_ready];
        if (*set) {
            const int bit = __builtin_ctzll(*set);
            *set &= *set - 1;
            return request->first_ready * BITSET_SIZE + bit;
        }
    }
    return WEFT_NO_STEP;
}

static void complete_step(weft_request *request, int step)
{
    const weft_dependency_edge *edges = request->schedule->edges;
    for (int edge = request->schedule->steps[step].first_edge; edge >= 0; edge = edges[edge].next)
        if (--request->pending[edges[edge].step] == 0)
            mark_ready(request, edges[edge].step);
    request->remaining_step_count--;
}

static char *get_address(const weft_request *request, weft_buffer_offset location)
{
    return (char *)request->bindings.buffers[location.buffer] + location.offset;
}

/* The parts of a long message share a tag, and MPI keeps them in order. */
static void post_messages(weft_request *request, int step_index)
{
    const weft_step *step = &request->schedule->steps[step_index];
    for (int64_t offset = 0; offset < step->bytes; offset += WEFT_MAX_MESSAGE) {
        char *start = get_address(request, step->address) + offset;
        const int bytes = (int)weft_min(step->bytes - offset, WEFT_MAX_MESSAGE);
        MPI_Request *mpi_request = &request->mpi_requests[request->request_count];
        if (step->kind == WEFT_STEP_SEND)
            MPI_Isend(start, bytes, MPI_BYTE, step->peer, request->tags[step_index], request->comm->mpi, mpi_request);
        else
            MPI_Irecv(start, bytes, MPI_BYTE, step->peer, request->tags[step_index], request->comm->mpi, mpi_request);
        request->request_steps[request->request_count++] = step_index;
        request->pending[step_index]++;
    }
}

/* Completes the steps whose messages have all completed. Returns whether any message did. */
static bool test_messages(weft_request *request)
{
    int count = 0;
    if (request->request_count > 0)
        MPI_Testsome(request->request_count, request->mpi_requests, &count, request->completed, request->statuses);
    if (count == 0)
        return false;
    int active_count = 0;
    for (int r = 0; r < request->request_count; r++) {
        const int step = request->request_steps[r];
        if (request->mpi_requests[r] != MPI_REQUEST_NULL) {
            request->mpi_requests[active_count] = request->mpi_requests[r];
            request->request_steps[active_count++] = step;
        } else if (--request->pending[step] == 0) {
            complete_step(request, step);
        }
    }
    request->request_count = active_count;
    return true;
}

static void copy_or_add(const weft_request *request, bool adds, const void *from, void *to, int64_t bytes)
{
    if (!adds) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
    weft_loop_nest nest;
    weft_nest_init(&nest);
    weft_nest_append(&nest, weft_make_strided_loop(bytes / request->bindings.add_kernels->element_size, 1, 1));
    weft_nest_copy(&nest, request->bindings.add_kernels, WEFT_ACCUMULATE, from, to);
}

/* Transfers the step's next fragment through the shared-memory channel, if possible. */
static bool try_move_fragment(weft_request *request, int step_index)
{
    const weft_step *step = &request->schedule->steps[step_index];
    weft_shm_channel *channel = &request->comm->channel;
    const int64_t offset = (count_fragments(step) - request->pending[step_index]) * WEFT_SLOT_BYTES,
                  bytes = weft_min(step->bytes - offset, WEFT_SLOT_BYTES);
    char *buffer = get_address(request, step->address) + offset;
    const uint32_t tag = (uint32_t)request->tags[step_index];
    if (step->kind == WEFT_STEP_PUBLISH) {
        if (!weft_channel_try_write(channel, tag, buffer, bytes, request->schedule->readers + step->readers.first,
                                    step->readers.count))
            return false;
    } else {
        const void *fragment = weft_channel_peek(channel, step->peer, tag);
        if (!fragment)
            return false;
        copy_or_add(request, step->adds, fragment, buffer, bytes);
        weft_channel_release_slot(channel, step->peer, tag);
    }
    request->tags[step_index] = (int)(tag + 1);
    request->pending[step_index]--;
    return true;
}

/* One fragment per step, so that reads and writes interleave. Returns whether any was transferred. */
static bool poll_channel(weft_request *request)
{
    bool has_progress = false;
    int active_count = 0;
    for (int i = 0; i < request->channel_step_count; i++) {
        const int step = request->channel_steps[i];
        has_progress |= try_move_fragment(request, step);
        if (request->pending[step] > 0)
            request->channel_steps[active_count++] = step;
        else
            complete_step(request, step);
    }
    request->channel_step_count = active_count;
    return has_progress;
}

/* MPI progresses only inside its calls, so messages are tested before any local work. */
static void start_step(weft_request *request, int step_index)
{
    const weft_step *step = &request->schedule->steps[step_index];
    switch (step->kind) {
    case WEFT_STEP_SEND:
    case WEFT_STEP_RECEIVE:
        post_messages(request, step_index);
        break;
    case WEFT_STEP_PUBLISH:
    case WEFT_STEP_FETCH:
        request->pending[step_index] = (int)count_fragments(step);
        if (step->bytes > 0)
            request->channel_steps[request->channel_step_count++] = step_index;
        break;
    case WEFT_STEP_COPY:
        test_messages(request);
        copy_or_add(request, step->adds, get_address(request, step->from), get_address(request, step->address),
                    step->bytes);
        break;
    case WEFT_STEP_CALLBACK:
        test_messages(request);
        request->bindings.callback(request->bindings.context, step->argument);
        break;
    case WEFT_STEP_JOIN:
        break;
    }
    if (request->pending[step_index] == 0)
        complete_step(request, step_index);
}

/* Returns whether any data was transferred. */
static bool advance_request(weft_request *request)
{
    for (bool has_progress = false;; has_progress = true) {
        for (int step; (step = pop_ready_step(request)) != WEFT_NO_STEP;)
            start_step(request, step);
        const bool has_channel_progress = poll_channel(request);
        if (!test_messages(request) && !has_channel_progress)
            return has_progress;
    }
}

bool weft_engine_poll(weft_comm *comm)
{
    bool has_progress = false;
    for (weft_request **link = &comm->active_requests; *link;) {
        weft_request *request = *link;
        has_progress |= advance_request(request);
        if (weft_request_is_idle(request))
            *link = request->next;
        else
            link = &request->next;
    }
    return has_progress;
}

static int assign_tag(weft_comm *comm, const weft_step *step)
{
    if (step->kind == WEFT_STEP_PUBLISH)
        return (int)weft_channel_reserve_tickets(&comm->channel, count_fragments(step));
    if (step->kind == WEFT_STEP_FETCH)
        return (int)weft_channel_post_receives(&comm->channel, step->peer, count_fragments(step));
    weft_tags *tags = &comm->next_tags[step->peer];
    int *tag = step->kind == WEFT_STEP_SEND ? &tags->send : &tags->receive;
    *tag = *tag < comm->last_tag ? *tag + 1 : 0;
    return *tag;
}

void weft_request_start(weft_request *request, weft_comm *comm, const weft_schedule *schedule, weft_bindings bindings)
{
    request->comm = comm;
    request->schedule = schedule;
    request->bindings = bindings;
    request->remaining_step_count = schedule->step_count;
    request->first_ready = 0;
    for (int s = 0; s < schedule->step_count; s++) {
        const weft_step *step = &schedule->steps[s];
        if (step->kind != WEFT_STEP_COPY && step->bytes > 0)
            request->tags[s] = assign_tag(comm, step);
        if (step->kind == WEFT_STEP_SEND && !weft_comm_is_on_node(comm, step->peer))
            comm->internode_bytes += step->bytes;
        request->pending[s] = step->dependency_count;
        if (step->dependency_count == 0)
            mark_ready(request, s);
    }
    comm->bytes_sent += schedule->bytes_sent;
    comm->bytes_received += schedule->bytes_received;

    weft_request **link = &comm->active_requests;
    while (*link && !comm->is_lifo)
        link = &(*link)->next;
    request->next = *link;
    *link = request;
    weft_engine_poll(comm);
}

void weft_request_wait(weft_request *request)
{
    for (int64_t iteration = 0; !weft_request_is_idle(request); iteration++)
        if (weft_engine_poll(request->comm))
            iteration = 0;
        else
            weft_comm_backoff(request->comm, iteration);
}

void weft_request_finalize(weft_request *request)
{
    free(request->storage);
    *request = (weft_request){0};
}
