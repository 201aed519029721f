/* All-to-all within one level group. A message is all the data of one group rank for another. */
#include "coll/schedule/level_collective.h"

#include <stdlib.h>

typedef struct {
    weft_level_collective *coll;
    weft_buffer_offset result;
    int64_t block_bytes;
} alltoall_state;

static int64_t count_destinations(const weft_level_collective *coll, int group_rank)
{
    group_rank = weft_level_group_wrap_rank(&coll->group, group_rank);
    return coll->offsets[group_rank + 1] - coll->offsets[group_rank];
}

/* The bytes that a group rank has for one destination. */
static int64_t get_row_bytes(const alltoall_state *state, int group_rank)
{
    const weft_level_group *group = &state->coll->group;
    group_rank = weft_level_group_wrap_rank(group, group_rank);
    return (weft_level_group_count_ranks_before(group, group_rank + 1) -
            weft_level_group_count_ranks_before(group, group_rank)) *
           state->block_bytes;
}

static int64_t get_message_bytes(const alltoall_state *state, int from, int to)
{
    return get_row_bytes(state, from) * count_destinations(state->coll, to);
}

static weft_buffer_offset get_outgoing_message(const alltoall_state *state, int to)
{
    const weft_level_collective *coll = state->coll;
    const int64_t first_destination = coll->offsets[weft_level_group_wrap_rank(&coll->group, to)] - coll->offsets[0];
    return weft_offset_add(coll->data, first_destination * get_row_bytes(state, coll->group.rank));
}

static weft_buffer_offset get_result_row(const alltoall_state *state, int from, int64_t destination)
{
    const weft_level_group *group = &state->coll->group;
    const int64_t block = destination * weft_level_group_count_ranks_before(group, group->size) +
                          weft_level_group_count_ranks_before(group, weft_level_group_wrap_rank(group, from));
    return weft_offset_add(state->result, block * state->block_bytes);
}

static void add_unpack(const alltoall_state *state, int from, weft_buffer_offset message)
{
    const int64_t bytes = get_row_bytes(state, from);
    for (int64_t row = 0; row < count_destinations(state->coll, state->coll->group.rank); row++)
        weft_sequence_copy(&state->coll->sequence, weft_offset_add(message, row * bytes),
                           get_result_row(state, from, row), bytes, false);
}

/* Both algorithms leave the message from rank - distance at messages[distance], possibly in the result. */
static void build_direct(const alltoall_state *state, weft_buffer_offset *messages, bool arrives_in_place)
{
    weft_level_collective *coll = state->coll;
    const int rank = coll->group.rank;
    for (int distance = 1; distance < coll->group.size; distance++) {
        const int64_t bytes = get_message_bytes(state, rank - distance, rank);
        const weft_buffer_offset outgoing = messages[distance];
        messages[distance] = arrives_in_place ? get_result_row(state, rank - distance, 0)
                                              : weft_sequence_allocate_scratch(&coll->sequence, bytes);
        weft_level_add_receive(coll, rank - distance, messages[distance], bytes);
        weft_level_add_send(coll, rank + distance, outgoing, get_message_bytes(state, rank, rank + distance));
        if (distance % weft_level_count_concurrent_peers(coll) == 0)
            weft_sequence_join(&coll->sequence);
    }
}

/* Of the message with total `distance` that is on this rank after the hops below `hop`. */
static int64_t get_in_transit_bytes(const alltoall_state *state, int distance, int64_t hop)
{
    const int from = state->coll->group.rank - (int)(distance % hop);
    return get_message_bytes(state, from, from + distance);
}

/* Bruck's algorithm: a message makes one hop per bit of its distance, packed with all others that do. */
static void build_bruck(const alltoall_state *state, weft_buffer_offset *messages)
{
    weft_level_collective *coll = state->coll;
    const int rank = coll->group.rank, count = coll->group.size;
    for (int64_t hop = 1; hop < count; hop *= 2) {
        int64_t send_bytes = 0, receive_bytes = 0;
        for (int distance = 1; distance < count; distance++) {
            send_bytes += distance & hop ? get_in_transit_bytes(state, distance, hop) : 0;
            receive_bytes += distance & hop ? get_in_transit_bytes(state, distance, 2 * hop) : 0;
        }
        const weft_buffer_offset outgoing = weft_sequence_allocate_scratch(&coll->sequence, send_bytes),
                                 incoming = weft_sequence_allocate_scratch(&coll->sequence, receive_bytes);
        send_bytes = receive_bytes = 0;
        for (int distance = 1; distance < count; distance++) {
            if (!(distance & hop))
                continue;
            const int64_t bytes = get_in_transit_bytes(state, distance, hop);
            weft_sequence_copy(&coll->sequence, messages[distance], weft_offset_add(outgoing, send_bytes), bytes,
                               false);
            messages[distance] = weft_offset_add(incoming, receive_bytes);
            send_bytes += bytes;
            receive_bytes += get_in_transit_bytes(state, distance, 2 * hop);
        }
        weft_sequence_join(&coll->sequence);
        weft_level_add_receive(coll, rank - (int)hop, incoming, receive_bytes);
        weft_level_add_send(coll, rank + (int)hop, outgoing, send_bytes);
        weft_sequence_join(&coll->sequence);
    }
}

void weft_level_build_alltoall(weft_level_collective *coll, weft_buffer_offset result, int64_t block_bytes)
{
    const alltoall_state state = {coll, result, block_bytes};
    const int rank = coll->group.rank, count = coll->group.size;
    weft_buffer_offset *messages = weft_allocate(count, sizeof *messages);
    if (!messages) {
        coll->sequence.schedule->status = WEFT_ERROR_MEMORY;
        return;
    }
    for (int distance = 0; distance < count; distance++)
        messages[distance] = get_outgoing_message(&state, rank + distance);
    const bool is_bruck = coll->algorithm == WEFT_HALVING_DOUBLING;
    const bool arrives_in_place = !is_bruck && count_destinations(coll, rank) == 1;
    if (is_bruck)
        build_bruck(&state, messages);
    else
        build_direct(&state, messages, arrives_in_place);
    weft_sequence_join(&coll->sequence);
    for (int distance = 0; distance < (arrives_in_place ? 1 : count); distance++)
        add_unpack(&state, rank - distance, messages[distance]);
    free(messages);
}
