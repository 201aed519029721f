/* A broadcast uses the root's color at each level, outermost first, so the data enters each unit once. An
 * algorithm specifies only the transfers: each send depends on the receives of its bytes. */
#include "coll/schedule/broadcast.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_IN_FLIGHT = 8,     /* segments to or from one peer */
    MAX_SEGMENTS = 1 << 14 /* keeps the schedule of a long message short */
};

/* The most recent transfers to or from one peer, for flow control. */
typedef struct {
    int peer;
    int64_t count;
    int steps[MAX_IN_FLIGHT];
} flow_window;

typedef struct {
    weft_schedule *schedule;
    weft_broadcast broadcast;
    int start_step;     /* on the root */
    int *receive_steps; /* sorted by offset */
    int receive_count, receive_capacity;
    flow_window incoming, outgoing;

    /* The current level. `rank` is relative to `root`. */
    weft_level_group group;
    int root, rank, size;
    int64_t segment_bytes;
} broadcast_builder;

typedef struct {
    int64_t first, end;
} byte_range;

static weft_buffer_offset get_address(const broadcast_builder *builder, int64_t offset)
{
    return weft_offset_add(builder->broadcast.address, offset);
}

static int count_receives_before(const broadcast_builder *builder, int64_t offset)
{
    int low = 0;
    for (int high = builder->receive_count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (builder->schedule->steps[builder->receive_steps[middle]].address.offset <
            get_address(builder, offset).offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void record_receive(broadcast_builder *builder, int step, int64_t offset)
{
    builder->receive_steps = weft_schedule_grow_array(builder->schedule, builder->receive_steps, builder->receive_count,
                                                      &builder->receive_capacity, sizeof step);
    if (builder->schedule->status != WEFT_OK)
        return;
    const int index = count_receives_before(builder, offset);
    memmove(builder->receive_steps + index + 1, builder->receive_steps + index,
            (size_t)(builder->receive_count++ - index) * sizeof step);
    builder->receive_steps[index] = step;
}

static void depend_on_range(const broadcast_builder *builder, byte_range range)
{
    weft_schedule_depend_on(builder->schedule, builder->start_step);
    if (!builder->receive_steps)
        return;
    const int end = count_receives_before(builder, range.end);
    for (int a = (int)weft_max(0, count_receives_before(builder, range.first + 1) - 1); a < end; a++)
        weft_schedule_depend_on(builder->schedule, builder->receive_steps[a]);
}

static void limit_in_flight(const broadcast_builder *builder, flow_window *window, int peer, int step)
{
    if (window->peer != peer)
        *window = (flow_window){.peer = peer};
    int *oldest_step = &window->steps[window->count % MAX_IN_FLIGHT];
    if (window->count++ >= MAX_IN_FLIGHT)
        weft_schedule_depend_on(builder->schedule, *oldest_step);
    *oldest_step = step;
}

static int get_world_rank(const broadcast_builder *builder, int group_rank)
{
    return weft_level_group_get_world_rank(&builder->group, builder->root - builder->size + group_rank);
}

static void add_receives(broadcast_builder *builder, int group_rank, byte_range range, weft_step_kind kind)
{
    const int peer = get_world_rank(builder, group_rank);
    for (int64_t first = range.first, length; first < range.end; first += length) {
        length = weft_min(builder->segment_bytes, range.end - first);
        const int step =
            weft_schedule_add(builder->schedule, (weft_step){kind, peer, get_address(builder, first), .bytes = length});
        limit_in_flight(builder, &builder->incoming, peer, step);
        record_receive(builder, step, first);
    }
}

/* group_rank == builder->rank publishes to all others through the channel. */
static void add_sends(broadcast_builder *builder, int group_rank, byte_range range)
{
    weft_step step = {WEFT_STEP_SEND, .peer = get_world_rank(builder, group_rank)};
    if (group_rank == builder->rank) {
        step.kind = WEFT_STEP_PUBLISH;
        step.readers = weft_schedule_add_group_readers(builder->schedule, &builder->group);
    }
    for (int64_t first = range.first; first < range.end; first += step.bytes) {
        step.address = get_address(builder, first);
        step.bytes = weft_min(builder->segment_bytes, range.end - first);
        limit_in_flight(builder, &builder->outgoing, step.peer, weft_schedule_add(builder->schedule, step));
        depend_on_range(builder, (byte_range){first, first + step.bytes});
    }
}

static byte_range get_parts(const broadcast_builder *builder, int count, int64_t first, int64_t end)
{
    return (byte_range){weft_get_part_start(builder->broadcast.bytes, count, first),
                        weft_get_part_start(builder->broadcast.bytes, count, weft_min(end, count))};
}

static int get_tree_parent(weft_algorithm algorithm, int64_t fanout, int group_rank)
{
    if (algorithm == WEFT_LINEAR)
        return 0;
    if (algorithm == WEFT_CHAIN || algorithm == WEFT_PIPELINE)
        return (int)weft_max(0, group_rank - (algorithm == WEFT_CHAIN ? fanout : 1));
    if (algorithm == WEFT_BINARY)
        return (group_rank - 1) / 2;
    /* k-nomial tree: drops the leading digit, so earlier children have larger subtrees. */
    const int64_t radix = algorithm == WEFT_KNOMIAL ? weft_max(fanout, 2) : 2;
    int64_t power = 1;
    while (power * radix <= group_rank)
        power *= radix;
    return (int)(group_rank % power);
}

static void build_tree(broadcast_builder *builder, weft_algorithm algorithm, int64_t fanout)
{
    const byte_range all = {0, builder->broadcast.bytes};
    if (builder->rank > 0)
        add_receives(builder, get_tree_parent(algorithm, fanout, builder->rank), all, WEFT_STEP_RECEIVE);
    for (int group_rank = builder->rank + 1; group_rank < builder->size; group_rank++)
        if (get_tree_parent(algorithm, fanout, group_rank) == builder->rank)
            add_sends(builder, group_rank, all);
}

static byte_range get_half(const broadcast_builder *builder, int group_rank)
{
    return get_parts(builder, 2, group_rank % 2, group_rank % 2 + 1);
}

static int get_split_parent(int group_rank)
{
    const int index = (group_rank - 1) / 2;
    return index == 0 ? 0 : (index - 1) / 2 * 2 + 2 - group_rank % 2;
}

/* Odd and even ranks each send one half down a binary tree, and then exchange halves in pairs. */
static void build_split_binary(broadcast_builder *builder)
{
    if (builder->rank > 0)
        add_receives(builder, get_split_parent(builder->rank), get_half(builder, builder->rank), WEFT_STEP_RECEIVE);
    for (int group_rank = builder->rank + 1; group_rank < builder->size; group_rank++)
        if (get_split_parent(group_rank) == builder->rank)
            add_sends(builder, group_rank, get_half(builder, group_rank));
    /* The root is the peer of an unpaired last rank. */
    const int peer =
        weft_level_group_wrap_rank(&builder->group, builder->rank % 2 ? builder->rank + 1 : builder->rank - 1);
    if (builder->rank > 0)
        add_receives(builder, peer, get_half(builder, peer), WEFT_STEP_RECEIVE);
    if (peer > 0 && (builder->rank > 0 || builder->size % 2 == 0))
        add_sends(builder, peer, get_half(builder, builder->rank));
}

/* The number of parts, starting at its own, that a rank receives in the scatter. */
static int count_scattered_parts(const broadcast_builder *builder, int group_rank)
{
    return group_rank == 0 ? builder->size : group_rank & -group_rank;
}

static bool lacks_part(const broadcast_builder *builder, int group_rank, int part)
{
    return part < group_rank || part - group_rank >= count_scattered_parts(builder, group_rank);
}

/* Van de Geijn's algorithm: a binomial scatter, then a ring allgather that skips parts already held. */
static void build_scatter_allgather(broadcast_builder *builder)
{
    const int rank = builder->rank, count = builder->size, part_count = count_scattered_parts(builder, rank);
    if (rank > 0)
        add_receives(builder, rank - part_count, get_parts(builder, count, rank, (int64_t)rank + part_count),
                     WEFT_STEP_RECEIVE);
    for (int step = 1 << 30; step > 0; step /= 2)
        if (step < part_count && step < count - rank)
            add_sends(builder, rank + step, get_parts(builder, count, rank + step, rank + 2 * (int64_t)step));
    for (int round = 0; round < count - 1; round++) {
        const int sent_part = weft_level_group_wrap_rank(&builder->group, rank - round),
                  received_part = weft_level_group_wrap_rank(&builder->group, sent_part - 1);
        if (rank + 1 < count && lacks_part(builder, rank + 1, sent_part))
            add_sends(builder, rank + 1, get_parts(builder, count, sent_part, sent_part + 1));
        if (lacks_part(builder, rank, received_part))
            add_receives(builder, rank - 1, get_parts(builder, count, received_part, received_part + 1),
                         WEFT_STEP_RECEIVE);
    }
}

static void build_level(broadcast_builder *builder, weft_algorithm algorithm, int64_t fanout)
{
    const byte_range all = {0, builder->broadcast.bytes};
    if (algorithm == WEFT_SHARED && builder->rank == 0)
        add_sends(builder, 0, all);
    else if (algorithm == WEFT_SHARED)
        add_receives(builder, 0, all, WEFT_STEP_FETCH);
    else if (algorithm == WEFT_SPLIT_BINARY)
        build_split_binary(builder);
    else if (algorithm == WEFT_SCATTER_ALLGATHER)
        build_scatter_allgather(builder);
    else
        build_tree(builder, algorithm, fanout);
}

int weft_broadcast_build(weft_schedule *schedule, const weft_hierarchy *hierarchy, const weft_coll_selection *selection,
                         weft_broadcast broadcast)
{
    const bool is_root = broadcast.root == hierarchy->rank;
    broadcast_builder builder = {schedule, broadcast,
                                 .start_step = is_root ? weft_schedule_join(schedule) : WEFT_NO_STEP};
    int64_t color = weft_hierarchy_get_first_color(hierarchy, hierarchy->levels.count,
                                                   weft_hierarchy_find_member(hierarchy, broadcast.root));
    for (int level = hierarchy->levels.count - 1; level >= 0; level--) {
        const int digit = (int)(color % hierarchy->widths[level]);
        color /= hierarchy->widths[level];
        builder.group = weft_get_level_group(hierarchy, level, color);
        if (builder.group.size == 1 || !weft_hierarchy_has_color(hierarchy, level, color))
            continue;
        builder.size = builder.group.size;
        builder.root = weft_level_group_get_digit_owner(&builder.group, digit);
        builder.rank = weft_level_group_wrap_rank(&builder.group, builder.group.rank - builder.root);
        builder.segment_bytes = weft_max(selection->segments[level], weft_ceil_div(broadcast.bytes, MAX_SEGMENTS));
        build_level(&builder, selection->algorithms[level], selection->fanout);
    }
    int boundary_step = builder.receive_count == 1 ? builder.receive_steps[0] : builder.start_step;
    if (builder.receive_count > 1) {
        boundary_step = weft_schedule_join(schedule);
        depend_on_range(&builder, (byte_range){0, broadcast.bytes});
    }
    free(builder.receive_steps);
    return boundary_step;
}
