/* Schedules each round's intersections: receives, sends with the largest source first, then local copies. A
 * source with several peers is broadcast to them. */
#include "redist/structured.h"

#include "coll/schedule/broadcast.h"
#include "redist/comm_pattern.h"

#include <stdlib.h>

static int compare_integers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_sources(const void *left, const void *right)
{
    const weft_intersection *a = left, *b = right;
    return a->source != b->source ? compare_integers(a->source, b->source) : compare_integers(a->distance, b->distance);
}

static int compare_sent_counts(const void *left, const void *right)
{
    const weft_intersection *a = left, *b = right;
    return a->total_sent_count != b->total_sent_count ? compare_integers(b->total_sent_count, a->total_sent_count)
                                                      : compare_sources(a, b);
}

/* The ranks of a reduce_group send to each other, so they share one order: their node, then cyclically. */
static int get_reduction_order(const weft_comm_pattern *pattern, const weft_intersection *intersection)
{
    const int ranks = pattern->redist->boxes.ranks;
    const bool is_reduced = weft_pattern_get_reduce_root(pattern, intersection) != WEFT_NO_REDUCE_ROOT;
    return (intersection->peer - pattern->reduce_group[0] + ranks) % ranks - (is_reduced ? 0 : ranks);
}

/* Sources of equal size are ordered by the distance to their nearest peer, which avoids hot spots. */
static void sort_outgoing(weft_comm_pattern *pattern)
{
    const weft_redist *redist = pattern->redist;
    weft_intersection *intersections = pattern->outgoing;
    int count = 0;
    for (int p = 0; p < pattern->outgoing_count; p++) {
        intersections[p].distance = (intersections[p].peer - redist->rank + redist->boxes.ranks) % redist->boxes.ranks;
        if (intersections[p].distance > 0)
            intersections[count++] = intersections[p];
    }
    pattern->outgoing_count = count;
    if (pattern->reduce_group_size > 1) {
        for (int p = 0; p < count; p++)
            intersections[p].source = get_reduction_order(pattern, &intersections[p]);
        qsort(intersections, (size_t)count, sizeof *intersections, compare_sources);
        return;
    }
    qsort(intersections, (size_t)count, sizeof *intersections, compare_sources);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && intersections[end].source == intersections[first].source)
            end++;
        for (int p = first; p < end; p++) {
            intersections[p].total_sent_count = intersections[p].count * (end - first);
            intersections[p].source = intersections[first].distance;
        }
    }
    qsort(intersections, (size_t)count, sizeof *intersections, compare_sent_counts);
}

static int add_copy(weft_round *round, weft_copy_step copy)
{
    round->copies[round->copy_count] = copy;
    return round->copy_count++;
}

/* The address of an intersection that needs no packing. */
static weft_buffer_offset get_unpacked_address(const weft_redist *redist, const weft_intersection *intersection,
                                               bool is_local_array)
{
    const int64_t origin =
        is_local_array ? intersection->owner * redist->problem->views[redist->operand].layout->local_size : 0;
    return (weft_buffer_offset){is_local_array ? WEFT_LOCAL_BUFFER : WEFT_PANEL_BUFFER,
                                (intersection->start - origin) * weft_type_get_size(redist->problem->type)};
}

static bool is_staged(const weft_redist *redist, const weft_intersection *intersection)
{
    return redist->always_packs || intersection->start == WEFT_NOT_CONTIGUOUS;
}

static bool is_received_in_place(const weft_redist *redist, const weft_intersection *intersection)
{
    return redist->operand != WEFT_OUTPUT && !is_staged(redist, intersection);
}

static weft_buffer_offset allocate_message(weft_bump_allocator *allocator, int buffer_index, int64_t bytes)
{
    const weft_buffer_offset address = {buffer_index, allocator->used};
    weft_bump_allocate(allocator, bytes);
    return address;
}

typedef struct {
    weft_redist *redist;
    const weft_coll_config *coll_config;
    weft_comm_pattern pattern;
    int *group; /* one entry per rank */
    weft_round *round;
    weft_bump_allocator receive_buffer; /* of this round */
} round_builder;

static int64_t get_bytes(const round_builder *builder, const weft_intersection *intersection)
{
    return intersection->count * weft_type_get_size(builder->redist->problem->type);
}

/* Returns the end of the outgoing intersections that share the source of `first`. */
static weft_intersection *find_source_end(const weft_comm_pattern *pattern, weft_intersection *first)
{
    weft_intersection *end = first;
    while (end < pattern->outgoing + pattern->outgoing_count && end->source == first->source)
        end++;
    return end;
}

/* Only the first outgoing intersection of each source gets an address. */
static void assign_addresses(round_builder *builder)
{
    weft_redist *redist = builder->redist;
    const weft_comm_pattern *pattern = &builder->pattern;
    weft_bump_allocator send_buffer = {0};
    builder->receive_buffer = (weft_bump_allocator){0};
    for (weft_intersection *intersection = pattern->incoming;
         intersection < pattern->incoming + pattern->incoming_count; intersection++) {
        intersection->step = WEFT_NO_STEP;
        if (intersection->peer != redist->rank)
            intersection->address =
                is_received_in_place(redist, intersection)
                    ? get_unpacked_address(redist, intersection, false)
                    : allocate_message(&builder->receive_buffer, WEFT_RECEIVE_BUFFER, get_bytes(builder, intersection));
    }
    for (weft_intersection *intersection = pattern->outgoing;
         intersection < pattern->outgoing + pattern->outgoing_count;
         intersection = find_source_end(pattern, intersection)) {
        intersection->step = WEFT_NO_STEP;
        intersection->address =
            !is_staged(redist, intersection)
                ? get_unpacked_address(redist, intersection, redist->operand != WEFT_OUTPUT)
                : allocate_message(&send_buffer, WEFT_SEND_BUFFER, get_bytes(builder, intersection));
    }
    redist->send_bytes = weft_max(redist->send_bytes, send_buffer.used);
}

/* builder->group lists the receivers. A single receiver gets a point-to-point message later. */
static weft_status add_broadcast(round_builder *builder, weft_intersection *intersection, int root, int receiver_count)
{
    if (receiver_count < 2)
        return WEFT_OK;
    int position = receiver_count; /* an ascending group needs no sorting */
    for (; position > 0 && builder->group[position - 1] > root; position--)
        builder->group[position] = builder->group[position - 1];
    builder->group[position] = root;
    weft_hierarchy hierarchy;
    const weft_status status = weft_hierarchy_init(&hierarchy, &builder->coll_config->levels, builder->group,
                                                   receiver_count + 1, builder->redist->rank);
    if (status == WEFT_OK) {
        const weft_coll_selection selection = weft_select_algorithms(builder->coll_config, &hierarchy, WEFT_BCAST,
                                                                     get_bytes(builder, intersection), false);
        weft_usage_add(&builder->redist->broadcasts, &selection);
        intersection->step =
            weft_broadcast_build(&builder->round->schedule, &hierarchy, &selection,
                                 (weft_broadcast){root, intersection->address, get_bytes(builder, intersection)});
    }
    weft_hierarchy_finalize(&hierarchy);
    return status;
}

static weft_status add_incoming_broadcast(round_builder *builder, weft_intersection *intersection)
{
    int receiver_count = 0;
    for (int t = 0; t < builder->pattern.bcast_group_size; t++)
        if (builder->pattern.bcast_group[t] != intersection->peer)
            builder->group[receiver_count++] = builder->pattern.bcast_group[t];
    return add_broadcast(builder, intersection, intersection->peer, receiver_count);
}

static weft_status add_outgoing_broadcast(round_builder *builder, weft_intersection *first,
                                          const weft_intersection *end)
{
    for (const weft_intersection *intersection = first; intersection < end; intersection++)
        builder->group[intersection - first] = intersection->peer;
    return add_broadcast(builder, first, builder->redist->rank, (int)(end - first));
}

/* Ordered by root. That is a global order, since no receiver is in two broadcasts of one root. */
static weft_status add_broadcasts(round_builder *builder)
{
    const weft_comm_pattern *pattern = &builder->pattern;
    weft_intersection *intersection = pattern->incoming, *end = intersection + pattern->incoming_count;
    for (; intersection < end && intersection->peer < builder->redist->rank; intersection++)
        WEFT_TRY(add_incoming_broadcast(builder, intersection));
    for (weft_intersection *sent = pattern->outgoing; sent < pattern->outgoing + pattern->outgoing_count;
         sent = find_source_end(pattern, sent))
        WEFT_TRY(add_outgoing_broadcast(builder, sent, find_source_end(pattern, sent)));
    for (; intersection < end; intersection++)
        if (intersection->peer != builder->redist->rank)
            WEFT_TRY(add_incoming_broadcast(builder, intersection));
    return WEFT_OK;
}

static void add_receives(round_builder *builder)
{
    const weft_comm_pattern *pattern = &builder->pattern;
    for (weft_intersection *intersection = pattern->incoming;
         intersection < pattern->incoming + pattern->incoming_count; intersection++)
        if (intersection->peer != builder->redist->rank && intersection->step == WEFT_NO_STEP)
            intersection->step = weft_schedule_receive(&builder->round->schedule, intersection->peer,
                                                       intersection->address, get_bytes(builder, intersection));
}

/* Adds the reduce_group's intersections to this rank's, in rank order. Returns the last step. */
static int add_node_reduction(round_builder *builder, const weft_intersection *intersection, int pack_step)
{
    weft_schedule *schedule = &builder->round->schedule;
    const int64_t bytes = get_bytes(builder, intersection);
    int last_step = pack_step;
    for (int p = 0; p < builder->pattern.reduce_group_size; p++) {
        if (builder->pattern.reduce_group[p] == builder->redist->rank)
            continue;
        const weft_buffer_offset address = allocate_message(&builder->receive_buffer, WEFT_RECEIVE_BUFFER, bytes);
        const int receive_step = weft_schedule_receive(schedule, builder->pattern.reduce_group[p], address, bytes);
        const int add_step = weft_schedule_copy(schedule, address, intersection->address, bytes, true);
        weft_schedule_depend_on(schedule, receive_step);
        weft_schedule_depend_on(schedule, last_step);
        last_step = add_step;
    }
    return last_step;
}

static void add_sends(round_builder *builder)
{
    const weft_comm_pattern *pattern = &builder->pattern;
    weft_schedule *schedule = &builder->round->schedule;
    for (weft_intersection *intersection = pattern->outgoing;
         intersection < pattern->outgoing + pattern->outgoing_count;
         intersection = find_source_end(pattern, intersection)) {
        const weft_copy_step pack = {WEFT_PACK, intersection->worker, intersection->owner,
                                     intersection->address.offset};
        const int pack_step = is_staged(builder->redist, intersection)
                                  ? weft_schedule_callback(schedule, add_copy(builder->round, pack))
                                  : WEFT_NO_STEP;
        const int root = weft_pattern_get_reduce_root(pattern, intersection);
        const bool is_root = root == builder->redist->rank;
        const int ready_step = is_root ? add_node_reduction(builder, intersection, pack_step) : pack_step;
        const int peer = is_root || root == WEFT_NO_REDUCE_ROOT ? intersection->peer : root;
        if (intersection->step == WEFT_NO_STEP)
            intersection->step =
                weft_schedule_send(schedule, peer, intersection->address, get_bytes(builder, intersection));
        weft_schedule_add_dependency(schedule, ready_step, intersection->step);
    }
}

static void add_unpacks(round_builder *builder)
{
    const weft_redist *redist = builder->redist;
    const weft_comm_pattern *pattern = &builder->pattern;
    for (const weft_intersection *intersection = pattern->incoming;
         intersection < pattern->incoming + pattern->incoming_count; intersection++) {
        const bool is_local = intersection->peer == redist->rank;
        if (!is_local && is_received_in_place(redist, intersection))
            continue;
        const int copy_index =
            add_copy(builder->round, (weft_copy_step){is_local ? WEFT_LOCAL_COPY : WEFT_UNPACK, intersection->worker,
                                                      intersection->owner, intersection->address.offset});
        if (redist->operand != WEFT_OUTPUT) {
            weft_schedule_callback(&builder->round->schedule, copy_index);
            weft_schedule_depend_on(&builder->round->schedule, intersection->step);
        }
    }
}

/* Broadcasts come first at both ends of every pair, so that sends and receives match. */
static weft_status build_round(round_builder *builder, int64_t round_index)
{
    weft_round *round = builder->round = &builder->redist->rounds[round_index];
    WEFT_TRY(weft_pattern_build_round(&builder->pattern, round_index));
    sort_outgoing(&builder->pattern);
    const int copy_count = builder->pattern.outgoing_count + builder->pattern.incoming_count;
    round->copies = weft_allocate(copy_count, sizeof *round->copies);
    if (!round->copies)
        return WEFT_ERROR_MEMORY;
    assign_addresses(builder);
    WEFT_TRY(add_broadcasts(builder));
    add_receives(builder);
    add_sends(builder);
    round->first_addition = round->copy_count;
    add_unpacks(builder);
    builder->redist->receive_bytes = weft_max(builder->redist->receive_bytes, builder->receive_buffer.used);
    builder->redist->metadata_bytes += (int64_t)(sizeof *round + (size_t)copy_count * sizeof *round->copies) +
                                       weft_schedule_get_metadata_bytes(&round->schedule);
    return round->schedule.status;
}

/* Near memory_limit, the schedules of many small rounds can be far larger than their panels. */
static weft_status build_rounds(round_builder *builder, weft_status (*check_memory)(int64_t bytes))
{
    enum { UNCHECKED_BYTES = 1 << 20 };
    const weft_redist *redist = builder->redist;
    for (int64_t round = 0, checked_bytes = 0; round < redist->boxes.rounds; round++) {
        if (check_memory && redist->metadata_bytes - checked_bytes > UNCHECKED_BYTES) {
            WEFT_TRY(check_memory(UNCHECKED_BYTES));
            checked_bytes = redist->metadata_bytes;
        }
        WEFT_TRY(build_round(builder, round));
    }
    return WEFT_OK;
}

weft_status weft_redist_init(weft_redist *redist, const weft_problem *problem, int operand, weft_box_distribution boxes,
                             weft_redist_options options)
{
    const weft_coll_config *coll_config = options.coll_config;
    const int *node_of = coll_config->levels.count > 1 ? coll_config->levels.domain_of[0] : NULL;
    *redist = (weft_redist){problem,
                            boxes,
                            operand,
                            options.rank,
                            node_of,
                            options.always_packs,
                            .rounds = weft_allocate(boxes.rounds, sizeof *redist->rounds)};
    weft_intersection *intersections = weft_allocate(2 * (int64_t)boxes.ranks, sizeof *intersections);
    int *ranks = weft_allocate(4 * (int64_t)boxes.ranks, sizeof *ranks);
    weft_status status = WEFT_ERROR_MEMORY;
    if (redist->rounds && intersections && ranks) {
        round_builder builder = {redist,
                                 coll_config,
                                 {redist, intersections, intersections + boxes.ranks,
                                  .candidate_ranks = ranks + 2 * (ptrdiff_t)boxes.ranks, .bcast_group = ranks,
                                  .reduce_group = ranks + 3 * (ptrdiff_t)boxes.ranks},
                                 .group = ranks + boxes.ranks};
        status = build_rounds(&builder, options.check_memory);
        weft_pattern_finalize(&builder.pattern);
    }
    free(intersections);
    free(ranks);
    return status;
}

void weft_redist_finalize(weft_redist *redist)
{
    for (int64_t round = 0; redist->rounds && round < redist->boxes.rounds; round++) {
        weft_schedule_finalize(&redist->rounds[round].schedule);
        free(redist->rounds[round].copies);
    }
    free(redist->rounds);
    redist->rounds = NULL;
}
