/* A transfer is one producer step and its consumer steps, and runs at a random time after all have started.
 * Until then its source must not change, and its destinations are poisoned. */
#include "harness/simulator.h"

#include "harness/check.h"

#include <stdlib.h>
#include <string.h>

enum { NONE = -1 };

typedef struct {
    int rank, pending_dependencies;
    int producer, next_consumer; /* a transfer's consumers form a linked list, headed by its producer */
    int pending_participants;    /* of a producer: steps not yet started, and an earlier publication */
    int next_publication;
    bool has_started;
    uint64_t payload_hash; /* of the source, when the step started */
} step_node;

typedef struct {
    const simulated_rank *ranks;
    int *first_nodes; /* each rank's first node */
    step_node *nodes;
    int *events, event_count; /* steps and transfers that are ready */
    int completed_count;
    const char *error;
} simulation;

static const weft_step *get_step(const simulation *state, int node_index)
{
    return &state->ranks[state->nodes[node_index].rank]
                .schedule->steps[node_index - state->first_nodes[state->nodes[node_index].rank]];
}

static bool is_consumer(const weft_step *step)
{
    return step->kind == WEFT_STEP_RECEIVE || step->kind == WEFT_STEP_FETCH;
}

static bool is_producer(const weft_step *step)
{
    return step->kind == WEFT_STEP_SEND || step->kind == WEFT_STEP_PUBLISH;
}

static char *get_address(simulation *state, int node_index, weft_buffer_offset location)
{
    const simulated_rank *rank = &state->ranks[state->nodes[node_index].rank];
    if (!rank->buffers[0])
        return NULL;
    if (location.offset >= 0 && location.offset + get_step(state, node_index)->bytes <= rank->sizes[location.buffer])
        return rank->buffers[location.buffer] + location.offset;
    state->error = "a step accesses memory outside its buffer";
    return NULL;
}

typedef struct {
    int64_t channel;
    int step_node;
} endpoint;

static int compare_endpoints(const void *one, const void *other)
{
    const endpoint *a = one, *b = other;
    return a->channel != b->channel ? (a->channel > b->channel) - (a->channel < b->channel)
                                    : a->step_node - b->step_node;
}

static int64_t get_channel(int from, int to, bool uses_shared_memory)
{
    return ((int64_t)from << 32) + 2 * (int64_t)to + uses_shared_memory;
}

/* Returns the endpoint count. `endpoints` may be NULL. */
static int list_endpoints(const simulation *state, int node_count, bool lists_consumers, endpoint *endpoints)
{
    int count = 0;
    for (int node_index = 0; node_index < node_count; node_index++) {
        const weft_step *step = get_step(state, node_index);
        const int rank = state->nodes[node_index].rank;
        const bool publishes = step->kind == WEFT_STEP_PUBLISH;
        const int *peers = publishes ? state->ranks[rank].schedule->readers + step->readers.first : &step->peer;
        if (lists_consumers ? !is_consumer(step) : !is_producer(step))
            continue;
        for (int p = 0; p < (publishes ? step->readers.count : 1); p++, count++)
            if (endpoints)
                endpoints[count] =
                    (endpoint){lists_consumers ? get_channel(peers[p], rank, step->kind == WEFT_STEP_FETCH)
                                               : get_channel(rank, peers[p], publishes),
                               node_index};
    }
    if (endpoints)
        qsort(endpoints, (size_t)count, sizeof *endpoints, compare_endpoints);
    return count;
}

static void match_endpoints(simulation *state, int node_count)
{
    const int count = list_endpoints(state, node_count, true, NULL);
    if (count != list_endpoints(state, node_count, false, NULL)) {
        state->error = "the send count differs from the receive count";
        return;
    }
    endpoint *producers = checked_calloc(2 * (int64_t)count, sizeof *producers), *consumers = producers + count;
    list_endpoints(state, node_count, false, producers);
    list_endpoints(state, node_count, true, consumers);
    for (int i = 0; i < count; i++) {
        step_node *producer = &state->nodes[producers[i].step_node], *consumer = &state->nodes[consumers[i].step_node];
        if (producers[i].channel != consumers[i].channel ||
            get_step(state, producers[i].step_node)->bytes != get_step(state, consumers[i].step_node)->bytes)
            state->error = "a send has no matching receive of the same size";
        consumer->producer = producers[i].step_node;
        consumer->next_consumer = producer->next_consumer;
        producer->next_consumer = consumers[i].step_node;
        producer->pending_participants++;
    }
    free(producers);
}

static void init_nodes(simulation *state, int rank)
{
    const weft_schedule *schedule = state->ranks[rank].schedule;
    for (int i = 0, publication = NONE; i < schedule->step_count; i++) {
        const int node_index = state->first_nodes[rank] + i;
        state->nodes[node_index] =
            (step_node){rank, schedule->steps[i].dependency_count, node_index, NONE, 1, .next_publication = NONE};
        if (state->nodes[node_index].pending_dependencies == 0)
            state->events[state->event_count++] = node_index;
        if (schedule->steps[i].kind != WEFT_STEP_PUBLISH)
            continue;
        if (publication != NONE) {
            state->nodes[publication].next_publication = node_index;
            state->nodes[node_index].pending_participants++;
        }
        publication = node_index;
    }
}

static void complete_step(simulation *state, int node_index)
{
    const int rank = state->nodes[node_index].rank;
    const weft_dependency_edge *edges = state->ranks[rank].schedule->edges;
    for (int w = get_step(state, node_index)->first_edge; w >= 0; w = edges[w].next)
        if (--state->nodes[state->first_nodes[rank] + edges[w].step].pending_dependencies == 0)
            state->events[state->event_count++] = state->first_nodes[rank] + edges[w].step;
    state->completed_count++;
}

static void write_payload(simulation *state, int node_index, const char *from)
{
    const weft_step *step = get_step(state, node_index);
    char *to = get_address(state, node_index, step->address);
    if (to && from && !step->adds)
        memcpy(to, from, (size_t)step->bytes);
    for (int64_t i = 0; to && from && step->adds && i < step->bytes / 8; i++)
        ((uint64_t *)to)[i] += ((const uint64_t *)from)[i];
    complete_step(state, node_index);
}

static void signal_participant(simulation *state, int producer)
{
    if (producer != NONE && --state->nodes[producer].pending_participants == 0)
        state->events[state->event_count++] = producer;
}

static void start_step(simulation *state, int node_index)
{
    const weft_step *step = get_step(state, node_index);
    state->nodes[node_index].has_started = true;
    if (!is_producer(step) && !is_consumer(step)) {
        write_payload(state, node_index,
                      step->kind == WEFT_STEP_COPY ? get_address(state, node_index, step->from) : NULL);
        return;
    }
    char *address = get_address(state, node_index, step->address);
    if (address && is_producer(step))
        state->nodes[node_index].payload_hash = weft_hash_bytes(0, address, (size_t)step->bytes);
    else if (address && !step->adds)
        memset(address, '?', (size_t)step->bytes);
    signal_participant(state, state->nodes[node_index].producer);
}

static void run_transfer(simulation *state, int node_index)
{
    const char *from = get_address(state, node_index, get_step(state, node_index)->address);
    if (from &&
        state->nodes[node_index].payload_hash != weft_hash_bytes(0, from, (size_t)get_step(state, node_index)->bytes))
        state->error = "bytes change while they are being sent";
    for (int consumer = state->nodes[node_index].next_consumer; consumer != NONE;
         consumer = state->nodes[consumer].next_consumer)
        write_payload(state, consumer, from);
    complete_step(state, node_index);
    signal_participant(state, state->nodes[node_index].next_publication);
}

const char *simulate_schedules(const simulated_rank *ranks, int rank_count, rng_state *rng)
{
    simulation state = {ranks, .first_nodes = checked_calloc(rank_count + 1, sizeof *state.first_nodes)};
    for (int rank = 0; rank < rank_count; rank++)
        state.first_nodes[rank + 1] = state.first_nodes[rank] + ranks[rank].schedule->step_count;
    const int node_count = state.first_nodes[rank_count];
    state.nodes = checked_calloc(node_count, sizeof *state.nodes);
    state.events = checked_calloc(node_count, sizeof *state.events);
    for (int rank = 0; rank < rank_count; rank++)
        init_nodes(&state, rank);
    match_endpoints(&state, node_count);

    /* A bias toward the latest event lets some ranks and chunks run far ahead of others. */
    for (const int lifo_percent = random_int(rng, 0, 95); state.event_count > 0 && !state.error;) {
        int *event = &state.events[random_bool(rng, lifo_percent) ? state.event_count - 1
                                                                  : random_int(rng, 0, state.event_count - 1)];
        const int node_index = *event;
        *event = state.events[--state.event_count];
        (state.nodes[node_index].has_started ? run_transfer : start_step)(&state, node_index);
    }
    free(state.first_nodes);
    free(state.nodes);
    free(state.events);
    return state.error ? state.error : state.completed_count < node_count ? "the ranks deadlock" : NULL;
}

int64_t count_cross_domain_bytes(const weft_schedule *schedule, int rank, const int *domain_of)
{
    int64_t bytes = 0;
    for (const weft_step *step = schedule->steps; step < schedule->steps + schedule->step_count; step++)
        if (is_consumer(step) && domain_of[step->peer] != domain_of[rank])
            bytes += step->bytes;
    return bytes;
}
