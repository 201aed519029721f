/* Reduce-scatter, allgather and allreduce. An allgather is a reduce-scatter in reverse, so each pattern is
 * written once, as the outgoing and incoming ranges of the reduce-scatter's rounds. */
#include "coll/schedule/level_collective.h"

void weft_level_add_send(const weft_level_collective *coll, int group_rank, weft_buffer_offset from, int64_t bytes)
{
    const int peer = weft_level_group_get_world_rank(&coll->group, group_rank);
    weft_step step = {coll->algorithm == WEFT_SHARED ? WEFT_STEP_PUBLISH : WEFT_STEP_SEND, peer, from, .bytes = bytes};
    if (step.kind == WEFT_STEP_PUBLISH && bytes > 0)
        step.readers = weft_schedule_add_reader(coll->sequence.schedule, peer);
    weft_sequence_add(&coll->sequence, step);
}

void weft_level_add_receive(const weft_level_collective *coll, int group_rank, weft_buffer_offset to, int64_t bytes)
{
    const int peer = weft_level_group_get_world_rank(&coll->group, group_rank);
    const weft_step_kind kind = coll->algorithm == WEFT_SHARED ? WEFT_STEP_FETCH : WEFT_STEP_RECEIVE;
    weft_sequence_add(&coll->sequence, (weft_step){kind, peer, to, .bytes = bytes});
}

typedef struct {
    weft_buffer_offset address;
    int64_t bytes;
} byte_range;

static byte_range get_parts(const weft_level_collective *coll, int first, int end)
{
    return (byte_range){weft_offset_add(coll->data, coll->offsets[first]), coll->offsets[end] - coll->offsets[first]};
}

static byte_range get_part(const weft_level_collective *coll, int group_rank)
{
    group_rank = weft_level_group_wrap_rank(&coll->group, group_rank);
    const byte_range range = get_parts(coll, group_rank, group_rank + 1);
    return coll->prefix_bytes == 0
               ? range
               : (byte_range){group_rank == coll->group.rank ? coll->sum : range.address, coll->prefix_bytes};
}

/* Additions execute in the order of these calls, regardless of when their data arrives. */
static void add_accumulation(const weft_level_collective *coll, int group_rank, byte_range sum, int *last_addition)
{
    const weft_step_sequence *sequence = &coll->sequence;
    const int peer = weft_level_group_get_world_rank(&coll->group, group_rank);
    if (sum.bytes == 0)
        return;
    int addition;
    if (coll->algorithm == WEFT_SHARED) {
        addition =
            weft_sequence_add(sequence, (weft_step){WEFT_STEP_FETCH, peer, sum.address, sum.bytes, .adds = true});
    } else {
        const weft_buffer_offset summand = weft_sequence_allocate_scratch(sequence, sum.bytes);
        const int receive_step =
            weft_sequence_add(sequence, (weft_step){WEFT_STEP_RECEIVE, peer, summand, .bytes = sum.bytes});
        addition = weft_sequence_copy(sequence, summand, sum.address, sum.bytes, true);
        weft_schedule_depend_on(sequence->schedule, receive_step);
    }
    weft_schedule_depend_on(sequence->schedule, *last_addition);
    *last_addition = addition;
}

typedef struct {
    const weft_level_collective *coll;
    bool is_allgather;
    int last_addition;
} round_state;

static void add_outgoing(const round_state *state, int group_rank, byte_range range)
{
    (state->is_allgather ? weft_level_add_receive : weft_level_add_send)(state->coll, group_rank, range.address,
                                                                         range.bytes);
}

static void add_incoming(round_state *state, int group_rank, byte_range range)
{
    if (!state->is_allgather)
        add_accumulation(state->coll, group_rank, range, &state->last_addition);
    else if (state->coll->algorithm != WEFT_SHARED) /* else it was published once for all readers */
        weft_level_add_send(state->coll, group_rank, range.address, range.bytes);
}

static void add_ring_round(round_state *state, int round)
{
    const int rank = state->coll->group.rank;
    add_outgoing(state, rank + 1, get_part(state->coll, rank - round - 1));
    add_incoming(state, rank - 1, get_part(state->coll, rank - round - 2));
}

static void add_direct_round(round_state *state, int round)
{
    const weft_level_group *group = &state->coll->group;
    const int peer_count = weft_level_count_concurrent_peers(state->coll);
    for (int distance = round * peer_count + 1; distance <= (round + 1) * peer_count && distance < group->size;
         distance++) {
        add_outgoing(state, group->rank + distance, get_part(state->coll, group->rank + distance));
        add_incoming(state, group->rank - distance, get_part(state->coll, group->rank));
    }
}

/* Recursive halving. If the range has an odd length, its last rank receives from two. */
static void add_halving_round(round_state *state, int round)
{
    const int rank = state->coll->group.rank;
    int first = 0, end = state->coll->group.size, middle = end - end / 2;
    for (; round > 0; round--) {
        *(rank < middle ? &end : &first) = middle;
        middle = end - (end - first) / 2;
    }
    const int distance = middle - first;
    const byte_range lower = get_parts(state->coll, first, middle), upper = get_parts(state->coll, middle, end);
    if (middle == end)
        return;
    if (rank < middle) {
        add_outgoing(state, (int)weft_min(rank + distance, end - 1), upper);
        if (rank + distance < end)
            add_incoming(state, rank + distance, lower);
    } else {
        add_outgoing(state, rank - distance, lower);
        add_incoming(state, rank - distance, upper);
        if (rank == end - 1 && (end - first) % 2 == 1)
            add_incoming(state, middle - 1, upper);
    }
}

static int count_rounds(const weft_level_collective *coll)
{
    if (coll->algorithm != WEFT_HALVING_DOUBLING)
        return (int)weft_ceil_div(coll->group.size - 1, weft_level_count_concurrent_peers(coll));
    int count = 0;
    while ((int64_t)1 << count < coll->group.size)
        count++;
    return count;
}

/* Each round reuses the scratch of the previous one. */
static void add_rounds(weft_level_collective *coll, bool is_allgather)
{
    void (*const add_round)(round_state *, int) = coll->algorithm == WEFT_RING               ? add_ring_round
                                                  : coll->algorithm == WEFT_HALVING_DOUBLING ? add_halving_round
                                                                                             : add_direct_round;
    weft_bump_allocator *scratch = coll->sequence.scratch;
    const int64_t start = scratch->used;
    for (int count = count_rounds(coll), round = 0; round < count; round++) {
        const int64_t peak_bytes = scratch->used;
        scratch->used = start;
        add_round(&(round_state){coll, is_allgather, WEFT_NO_STEP}, is_allgather ? count - 1 - round : round);
        weft_sequence_join(&coll->sequence);
        scratch->used = weft_max(scratch->used, peak_bytes);
    }
}

void weft_level_build_reduce_scatter(weft_level_collective *coll)
{
    add_rounds(coll, false);
}

void weft_level_build_allgather(weft_level_collective *coll)
{
    const byte_range local_part = get_part(coll, coll->group.rank);
    if (coll->algorithm == WEFT_SHARED && coll->group.size > 1)
        weft_sequence_add(
            &coll->sequence,
            (weft_step){WEFT_STEP_PUBLISH, .address = local_part.address, local_part.bytes,
                        .readers = weft_schedule_add_group_readers(coll->sequence.schedule, &coll->group)});
    add_rounds(coll, true);
}

/* Both add the upper rank's summand to the lower rank's, so that even a NaN has the same bits. */
static void add_pairwise_sum(weft_level_collective *coll, int peer, byte_range data, weft_buffer_offset scratch)
{
    const bool is_lower = coll->group.rank < peer;
    weft_level_add_receive(coll, peer, scratch, data.bytes);
    weft_level_add_send(coll, peer, data.address, data.bytes);
    weft_sequence_join(&coll->sequence);
    weft_sequence_copy(&coll->sequence, is_lower ? scratch : data.address, is_lower ? data.address : scratch,
                       data.bytes, true);
    weft_sequence_join(&coll->sequence);
    weft_sequence_copy(&coll->sequence, scratch, data.address, is_lower ? 0 : data.bytes, false);
    weft_sequence_join(&coll->sequence);
}

/* Ranks beyond the largest power of two send their data to a rank below it, and receive the result. */
static void build_recursive_doubling(weft_level_collective *coll, byte_range data)
{
    const int rank = coll->group.rank, count = coll->group.size;
    int power = 1;
    while (power <= count / 2)
        power *= 2;
    if (rank >= power) {
        weft_level_add_send(coll, rank - power, data.address, data.bytes);
        weft_sequence_join(&coll->sequence);
        weft_level_add_receive(coll, rank - power, data.address, data.bytes);
        return;
    }
    if (rank < count - power)
        add_accumulation(coll, rank + power, data, &(int){WEFT_NO_STEP});
    weft_sequence_join(&coll->sequence);
    const weft_buffer_offset scratch = weft_sequence_allocate_scratch(&coll->sequence, data.bytes);
    for (int distance = 1; distance < power; distance *= 2)
        add_pairwise_sum(coll, rank ^ distance, data, scratch);
    if (rank < count - power)
        weft_level_add_send(coll, rank + power, data.address, data.bytes);
}

/* Half of a double binary tree: reduce and broadcast in heap order. Inner nodes are leaves when mirrored. */
static void build_binary_tree(weft_level_collective coll, byte_range half, bool is_mirrored)
{
    const int count = coll.group.size, sign = is_mirrored ? -1 : 1, origin = is_mirrored ? count - 1 : 0;
    const int rank = sign * (coll.group.rank - origin), parent = origin + sign * ((rank - 1) / 2);
    const int64_t first_child = 2 * (int64_t)rank + 1, end = weft_min(first_child + 2, count);
    int last_addition = WEFT_NO_STEP;
    coll.sequence = weft_sequence_fork(&coll.sequence);
    for (int64_t child = first_child; child < end; child++)
        add_accumulation(&coll, origin + sign * (int)child, half, &last_addition);
    weft_sequence_join(&coll.sequence);
    if (rank > 0) {
        weft_level_add_send(&coll, parent, half.address, half.bytes);
        weft_sequence_join(&coll.sequence);
        weft_level_add_receive(&coll, parent, half.address, half.bytes);
        weft_sequence_join(&coll.sequence);
    }
    for (int64_t child = first_child; child < end; child++)
        weft_level_add_send(&coll, origin + sign * (int)child, half.address, half.bytes);
}

void weft_level_build_allreduce(weft_level_collective *coll, int64_t element_size)
{
    const byte_range data = get_parts(coll, 0, coll->group.size);
    const int64_t half = data.bytes / element_size / 2 * element_size;
    if (coll->algorithm == WEFT_RECURSIVE_DOUBLING) {
        build_recursive_doubling(coll, data);
    } else if (coll->algorithm == WEFT_DOUBLE_BINARY_TREE) {
        build_binary_tree(*coll, (byte_range){data.address, half}, false);
        build_binary_tree(*coll, (byte_range){weft_offset_add(data.address, half), data.bytes - half}, true);
    } else {
        weft_level_build_reduce_scatter(coll);
        weft_level_build_allgather(coll);
    }
}
