/* Intersects this rank's box with every local array, and every box with this rank's local array. */
#include "redist/comm_pattern.h"

#include "redist/replica_rule.h"

#include <stdlib.h>

/* This rank's side is the nest's source if is_outgoing, and else its destination. */
static weft_status measure_intersection(weft_comm_pattern *pattern, const weft_problem *box, bool is_outgoing,
                                        weft_intersection *intersection)
{
    weft_redist *redist = pattern->redist;
    weft_loop_nest nest;
    weft_bump_allocator scatter_size = {0};
    intersection->count =
        weft_intersection_build_nest(box, redist->operand, intersection->owner, WEFT_REGION_FULL, &scatter_size, &nest);
    if (intersection->count == 0)
        return WEFT_OK;
    redist->scatter_bytes = weft_max(redist->scatter_bytes, scatter_size.used);
    if (!weft_shape_is_nonsymmetric(&box->views[redist->operand].layout->shape)) {
        intersection->start = WEFT_NOT_CONTIGUOUS;
        WEFT_TRY(weft_count_packed_elements(&pattern->count_cache, box, redist->operand, intersection->owner,
                                            &intersection->count));
        if (intersection->count != WEFT_NOT_COUNTED)
            return WEFT_OK;
    }
    WEFT_TRY(weft_scatter_storage_reserve(&pattern->scatter_storage, scatter_size.used));
    intersection->count =
        weft_intersection_build_nest(box, redist->operand, intersection->owner, WEFT_REGION_FULL,
                                     &(weft_bump_allocator){.buffer = pattern->scatter_storage.buffer}, &nest);
    intersection->start = !weft_nest_is_contiguous(&nest, is_outgoing) ? WEFT_NOT_CONTIGUOUS
                          : is_outgoing                                ? nest.from
                                                                       : nest.to;
    return WEFT_OK;
}

/* Whether the worker's `box` differs from its box in other_round, in this operand's indices. */
static bool is_box_different(const weft_redist *redist, const weft_problem *box, int worker, int64_t other_round,
                             weft_problem *other)
{
    return !weft_restrict_problem(&redist->boxes, worker, other_round, other) ||
           !weft_problem_ranges_equal(box, other, box->views[redist->operand].indices);
}

/* An input panel is received in the first round that uses it; an output panel is sent after the last. */
static bool is_box_transferred(const weft_redist *redist, const weft_problem *box, int worker, int64_t round,
                               weft_problem *other)
{
    return is_box_different(redist, box, worker, redist->operand == WEFT_OUTPUT ? round + 1 : round - 1, other);
}

static bool is_accessed(const weft_redist *redist, int target, int worker)
{
    return weft_is_replica_accessed(redist->problem->views[redist->operand].layout, worker, target,
                                    redist->operand == WEFT_OUTPUT);
}

static bool has_node_reduction(const weft_redist *redist)
{
    return redist->operand == WEFT_OUTPUT && redist->node_of && weft_problem_get_summed(redist->problem) &&
           weft_layout_count_replicas(redist->problem->views[WEFT_OUTPUT].layout) == 1;
}

/* Numbers the owners that a box of the output intersects, nearly without gaps. The mode with most owners is
 * fastest, since the intersections at the ends of a mode may be small. */
static int get_reduce_index(const weft_problem *box, int owner)
{
    const weft_view *view = &box->views[WEFT_OUTPUT];
    const weft_grid *grid = &view->layout->grid;
    int64_t reduce_index = 0, span = 1;
    for (int mode = 0; mode < view->layout->shape.order; mode++) {
        const weft_chain *chain = &view->layout->chains[mode];
        if (chain->axis_count == 0 || view->index_of[mode] == WEFT_NO_INDEX)
            continue;
        const weft_index *index = &box->indices[view->index_of[mode]];
        const bool is_ranged = view->label_of[mode] == index->first_label + index->size - 1;
        const weft_range range = is_ranged ? index->range : (weft_range){0, 1, weft_range_get_last(index->range) + 1};
        const int64_t part_count = weft_chain_get_physical_size(chain, grid);
        const int64_t spacing = chain->block_length == 1 ? weft_gcd(range.step, part_count) : 1;
        const int64_t block_count =
            weft_range_get_last(range) / chain->block_length - range.first / chain->block_length + 1;
        const int64_t count = weft_min(block_count, part_count / spacing);
        const int64_t position = weft_chain_get_residue(chain, grid, owner) / spacing;
        reduce_index = count > span ? reduce_index * count + position : position * span + reduce_index;
        span *= count;
    }
    return (int)reduce_index;
}

static weft_status add_intersection(weft_comm_pattern *pattern, const weft_problem *box, bool is_outgoing,
                                    weft_intersection intersection)
{
    WEFT_TRY(measure_intersection(pattern, box, is_outgoing, &intersection));
    if (intersection.count > 0 && has_node_reduction(pattern->redist))
        intersection.reduce_index = get_reduce_index(box, intersection.owner);
    if (intersection.count > 0 && is_outgoing)
        pattern->outgoing[pattern->outgoing_count++] = intersection;
    else if (intersection.count > 0)
        pattern->incoming[pattern->incoming_count++] = intersection;
    return WEFT_OK;
}

static weft_bounds get_bounds(const weft_index *index)
{
    return (weft_bounds){index->range.first, index->range.first + (index->range.count - 1) * index->range.step + 1};
}

static bool is_contiguous_mode(const weft_view *view, int mode)
{
    return view->index_of[mode] != WEFT_NO_INDEX && weft_view_covers_mode(view, mode) &&
           weft_layout_is_block_distributed(view->layout, mode);
}

/* Fills candidate_ranks with a superset of the ranks that store part of `box`, and returns the count. */
static int find_candidate_ranks(const weft_comm_pattern *pattern, const weft_problem *box)
{
    const weft_view *view = &box->views[pattern->redist->operand];
    const weft_layout *layout = view->layout;
    weft_bounds bounds[WEFT_MAX_ORDER];
    for (int mode = 0; mode < layout->shape.order; mode++)
        bounds[mode] =
            is_contiguous_mode(view, mode) ? get_bounds(&box->indices[view->index_of[mode]]) : WEFT_UNBOUNDED;
    return weft_grid_find_ranks(&layout->grid, layout->chains, bounds, layout->shape.order, true,
                                pattern->candidate_ranks);
}

/* The same for the workers that intersect `box` or, if that is NULL, this rank's local array. */
static int find_candidate_workers(const weft_comm_pattern *pattern, const weft_problem *box)
{
    const weft_redist *redist = pattern->redist;
    const weft_view *view = &redist->problem->views[redist->operand];
    if (!redist->boxes.find_candidates) {
        for (int rank = 0; rank < redist->boxes.ranks; rank++)
            pattern->candidate_ranks[rank] = rank;
        return redist->boxes.ranks;
    }
    weft_bounds bounds[WEFT_MAX_INDICES];
    for (int i = 0; i < redist->problem->index_count; i++)
        bounds[i] = box && weft_bitset_test(view->indices, i) ? get_bounds(&box->indices[i]) : WEFT_UNBOUNDED;
    for (int mode = 0; !box && mode < view->layout->shape.order; mode++)
        if (is_contiguous_mode(view, mode)) {
            const weft_chain *chain = &view->layout->chains[mode];
            const int64_t start =
                weft_chain_get_residue(chain, &view->layout->grid, redist->rank) * chain->block_length;
            bounds[view->index_of[mode]] = (weft_bounds){start, start + chain->block_length};
        }
    return redist->boxes.find_candidates(redist->boxes.context, bounds, pattern->candidate_ranks);
}

static weft_status intersect_local_box(weft_comm_pattern *pattern, int64_t round)
{
    weft_redist *redist = pattern->redist;
    const weft_layout *layout = redist->problem->views[redist->operand].layout;
    const bool is_output = redist->operand == WEFT_OUTPUT;
    weft_problem box = *redist->problem, other = box;
    if (!weft_restrict_problem(&redist->boxes, redist->rank, round, &box))
        return WEFT_OK;
    for (const int *target = pattern->candidate_ranks, *end = target + find_candidate_ranks(pattern, &box);
         target < end; target++) {
        const int owner = weft_layout_get_primary(layout, *target);
        if (is_accessed(redist, *target, redist->rank))
            WEFT_TRY(add_intersection(pattern, &box, is_output,
                                      (weft_intersection){*target, redist->rank, owner, .source = owner}));
    }
    int *count = is_output ? &pattern->outgoing_count : &pattern->incoming_count;
    const weft_intersection *intersections = is_output ? pattern->outgoing : pattern->incoming;
    weft_view panel;
    const int64_t size = weft_view_make_panel(&box, redist->operand, &panel);
    int64_t covered_size = 0;
    for (int p = 0; p < *count; p++)
        covered_size += intersections[p].count;

    weft_round *result = &redist->rounds[round];
    result->in_place = *count == 1 && intersections[0].peer == redist->rank;
    result->starts_panel = is_box_different(redist, &box, redist->rank, round - 1, &other);
    result->has_gaps = covered_size < size;
    redist->panel_count += result->starts_panel && !result->in_place;
    result->panel = weft_max(0, redist->panel_count - 1);
    if (!result->in_place)
        redist->panel_bytes = weft_max(redist->panel_bytes, size * weft_type_get_size(box.type));
    if (result->in_place || !is_box_transferred(redist, &box, redist->rank, round, &other))
        *count = 0;
    return WEFT_OK;
}

static uint64_t hash_ranges(const weft_problem *box, weft_bitset indices)
{
    uint64_t hash = 0;
    WEFT_FOR_EACH (i, indices)
        hash = weft_hash_bytes(hash, &box->indices[i].range, sizeof(weft_range));
    return hash;
}

static int compare_box_hashes(const void *left, const void *right)
{
    const weft_intersection *a = left, *b = right;
    return a->box_hash == b->box_hash ? a->worker - b->worker : a->box_hash < b->box_hash ? -1 : 1;
}

/* The source of an intersection with this rank's local array is the first worker with the same box. */
static void find_sources(const weft_redist *redist, int64_t round, weft_intersection *intersections, int count)
{
    weft_problem box = *redist->problem, other = box;
    weft_intersection *const end = intersections + count;
    qsort(intersections, (size_t)count, sizeof *intersections, compare_box_hashes);
    for (weft_intersection *intersection = intersections, *first = intersection; intersection < end; intersection++) {
        first = intersection->box_hash == first->box_hash ? first : intersection;
        const weft_intersection *match = first;
        while (match < intersection && !(weft_restrict_problem(&redist->boxes, intersection->worker, round, &box) &&
                                         weft_restrict_problem(&redist->boxes, match->worker, round, &other) &&
                                         weft_problem_ranges_equal(&box, &other, box.views[redist->operand].indices)))
            match++;
        intersection->source = match->worker;
    }
}

int weft_pattern_get_reduce_root(const weft_comm_pattern *pattern, const weft_intersection *intersection)
{
    const weft_redist *redist = pattern->redist;
    if (pattern->reduce_group_size < 2 || redist->node_of[intersection->peer] == redist->node_of[redist->rank])
        return WEFT_NO_REDUCE_ROOT;
    return pattern->reduce_group[intersection->reduce_index % pattern->reduce_group_size];
}

static int compare_workers(const void *left, const void *right)
{
    return ((const weft_intersection *)left)->worker - ((const weft_intersection *)right)->worker;
}

static int compare_sources_and_workers(const void *left, const void *right)
{
    const weft_intersection *a = left, *b = right;
    return a->source != b->source ? a->source - b->source : compare_workers(a, b);
}

/* Of the identical intersections from another node, whose ranks are consecutive, only the root's is sent. */
static void keep_reduce_roots(weft_comm_pattern *pattern, int64_t round)
{
    const weft_redist *redist = pattern->redist;
    const int *node_of = redist->node_of, count = pattern->incoming_count;
    weft_intersection *intersections = pattern->incoming;
    find_sources(redist, round, intersections, count);
    qsort(intersections, (size_t)count, sizeof *intersections, compare_sources_and_workers);
    int kept_count = 0;
    for (int first = 0, end = 1; first < count; first = end++) {
        const int node = node_of[intersections[first].worker];
        while (end < count && node != node_of[redist->rank] && node_of[intersections[end].worker] == node &&
               intersections[end].source == intersections[first].source)
            end++;
        intersections[kept_count++] = intersections[first + intersections[first].reduce_index % (end - first)];
    }
    pattern->incoming_count = kept_count;
    qsort(intersections, (size_t)kept_count, sizeof *intersections, compare_workers);
}

static weft_status intersect_local_array(weft_comm_pattern *pattern, int64_t round)
{
    const weft_redist *redist = pattern->redist;
    const weft_layout *layout = redist->problem->views[redist->operand].layout;
    const bool is_output = redist->operand == WEFT_OUTPUT;
    weft_problem box = *redist->problem, other = box;
    for (int candidate = 0, count = find_candidate_workers(pattern, NULL); candidate < count; candidate++) {
        const int worker = pattern->candidate_ranks[candidate];
        const bool is_skipped = worker == redist->rank && (!is_output || redist->rounds[round].in_place);
        if (is_skipped || !is_accessed(redist, redist->rank, worker) ||
            !weft_restrict_problem(&redist->boxes, worker, round, &box) ||
            !is_box_transferred(redist, &box, worker, round, &other))
            continue;
        WEFT_TRY(
            add_intersection(pattern, &box, !is_output,
                             (weft_intersection){worker, worker, weft_layout_get_primary(layout, redist->rank),
                                                 .box_hash = hash_ranges(&box, box.views[redist->operand].indices)}));
    }
    if (!is_output)
        find_sources(redist, round, pattern->outgoing, pattern->outgoing_count);
    else if (has_node_reduction(redist))
        keep_reduce_roots(pattern, round);
    return WEFT_OK;
}

static void find_replicas(weft_comm_pattern *pattern)
{
    const weft_redist *redist = pattern->redist;
    const weft_layout *layout = redist->problem->views[redist->operand].layout;
    weft_bounds bounds[WEFT_MAX_ORDER];
    for (int mode = 0; mode < layout->shape.order; mode++) {
        const weft_chain *chain = &layout->chains[mode];
        bounds[mode].low = weft_chain_get_residue(chain, &layout->grid, redist->rank) * chain->block_length;
        bounds[mode].high = bounds[mode].low + 1;
    }
    pattern->bcast_group_size =
        weft_grid_find_ranks(&layout->grid, layout->chains, bounds, layout->shape.order, true, pattern->bcast_group);
}

/* Lists the ranks that transfer the same box as this one, and returns their count. */
static int find_equal_boxes(weft_comm_pattern *pattern, int64_t round, bool is_node_only, int *ranks)
{
    const weft_redist *redist = pattern->redist;
    weft_problem local_box = *redist->problem, box = local_box, other = local_box;
    int count = 0;
    weft_restrict_problem(&redist->boxes, redist->rank, round, &local_box);
    for (const int *rank = pattern->candidate_ranks, *end = rank + find_candidate_workers(pattern, &local_box);
         rank < end; rank++)
        if ((!is_node_only || redist->node_of[*rank] == redist->node_of[redist->rank]) &&
            is_accessed(redist, *rank, redist->rank) && weft_restrict_problem(&redist->boxes, *rank, round, &box) &&
            weft_problem_ranges_equal(&local_box, &box, local_box.views[redist->operand].indices) &&
            is_box_transferred(redist, &box, *rank, round, &other))
            ranks[count++] = *rank;
    return count;
}

weft_status weft_pattern_build_round(weft_comm_pattern *pattern, int64_t round)
{
    const weft_redist *redist = pattern->redist;
    pattern->outgoing_count = pattern->incoming_count = pattern->bcast_group_size = pattern->reduce_group_size = 0;
    WEFT_TRY(intersect_local_box(pattern, round));
    if (weft_layout_has_rank(redist->problem->views[redist->operand].layout, redist->rank))
        WEFT_TRY(intersect_local_array(pattern, round));
    if (pattern->incoming_count > 0 && redist->operand == WEFT_OUTPUT)
        find_replicas(pattern);
    else if (pattern->incoming_count > 0)
        pattern->bcast_group_size = find_equal_boxes(pattern, round, false, pattern->bcast_group);
    if (pattern->outgoing_count > 0 && has_node_reduction(redist))
        pattern->reduce_group_size = find_equal_boxes(pattern, round, true, pattern->reduce_group);
    return WEFT_OK;
}

void weft_pattern_finalize(weft_comm_pattern *pattern)
{
    free(pattern->scatter_storage.buffer);
    weft_packed_count_cache_destroy(pattern->count_cache);
}
