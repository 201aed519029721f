/* Chooses the two innermost loops of a copy. */
#include "kernel/copy.h"

#include <stdlib.h>
#include <string.h>

enum {
    NO_LOOP = -1,
    MIN_INNER_COUNT = 8 /* shorter loops are fused, to amortize the loop overhead */
};

static int64_t get_sort_stride(const weft_copy_plan *copy, const weft_loop *loop)
{
    const int64_t stride = copy->follows_source ? loop->from_stride : loop->to_stride;
    return llabs(stride != 0 ? stride : loop->from_stride + loop->to_stride);
}

static weft_loop remove_outer_loop(weft_copy_plan *copy, int l)
{
    const weft_loop loop = copy->outer[l];
    memmove(&copy->outer[l], &copy->outer[l + 1], (size_t)(--copy->outer_count - l) * sizeof loop);
    return loop;
}

/* Replaces a scatter vector with constant strides and one weight by a strided loop. */
static weft_loop try_make_strided(weft_copy_plan *copy, weft_loop loop)
{
    const weft_scatter_entry *entries = loop.entries;
    if (!entries)
        return loop;
    const weft_scatter_entry *second = &entries[loop.count > 1];
    const int64_t from_stride = second->from - entries->from, to_stride = second->to - entries->to;
    for (const weft_scatter_entry *entry = entries + 1; entry < entries + loop.count; entry++)
        if (entry->from - entry[-1].from != from_stride || entry->to - entry[-1].to != to_stride ||
            entry->weight != entries->weight || from_stride < 0 || to_stride < 0)
            return loop;
    copy->start.from += entries->from;
    copy->start.to += entries->to;
    copy->start.weight *= entries->weight;
    return weft_make_strided_loop(loop.count, from_stride, to_stride);
}

static void sort_and_merge_loops(weft_copy_plan *copy, const weft_loop_nest *nest)
{
    weft_loop *loops = copy->outer;
    copy->outer_count = 0;
    for (int l = 0; l < nest->loop_count; l++) {
        const weft_loop loop = try_make_strided(copy, nest->loops[l]);
        if (loop.count == 1)
            continue;
        int position = copy->outer_count++;
        for (; position > 0 && get_sort_stride(copy, &loops[position - 1]) > get_sort_stride(copy, &loop); position--)
            loops[position] = loops[position - 1];
        loops[position] = loop;
    }
    for (int l = copy->outer_count - 1; l > 0; l--) {
        weft_loop *inner = &loops[l - 1];
        if (!inner->entries && !loops[l].entries && loops[l].from_stride == inner->from_stride * inner->count &&
            loops[l].to_stride == inner->to_stride * inner->count)
            *inner = weft_make_strided_loop(inner->count * remove_outer_loop(copy, l).count, inner->from_stride,
                                            inner->to_stride);
    }
}

static double get_mean_run_length(const weft_loop *loop, bool is_source)
{
    return (double)loop->count / (double)weft_max(1, is_source ? loop->from_runs : loop->to_runs);
}

static int find_contiguous_loop(const weft_copy_plan *copy, bool is_source)
{
    int best_loop = NO_LOOP;
    double max_run_length = 1.5;
    for (int l = 0; l < copy->outer_count; l++)
        if (get_mean_run_length(&copy->outer[l], is_source) > max_run_length) {
            max_run_length = get_mean_run_length(&copy->outer[l], is_source);
            best_loop = l;
        }
    return best_loop;
}

/* Splits off an inner loop of iteration_count iterations, which must divide loop->count. */
static weft_loop split_loop(weft_loop *loop, int64_t iteration_count)
{
    const weft_loop inner_loop = weft_make_strided_loop(iteration_count, loop->from_stride, loop->to_stride);
    *loop = weft_make_strided_loop(loop->count / iteration_count, loop->from_stride * iteration_count,
                                   loop->to_stride * iteration_count);
    return inner_loop;
}

/* Builds one scatter vector for `loop` and as many iterations of outer loop l as fit. */
static bool fuse_outer_loop(weft_copy_plan *copy, weft_loop *loop, int l)
{
    if (l >= copy->outer_count)
        return false;
    const int64_t iteration_count = weft_get_fused_count(loop->count, copy->outer[l].count);
    const bool fuses_all = iteration_count == copy->outer[l].count;
    if (iteration_count == 1 || (!fuses_all && copy->outer[l].entries))
        return false;
    const weft_loop slower = fuses_all ? remove_outer_loop(copy, l) : split_loop(&copy->outer[l], iteration_count);
    weft_scatter_entry *entries = copy->fused[loop == &copy->middle];
    for (int64_t s = slower.count - 1; s >= 0; s--) { /* backwards, since the loop may be in `entries` */
        const weft_scatter_entry outer = weft_loop_get_entry(&slower, s);
        for (int64_t f = 0; f < loop->count; f++) {
            const weft_scatter_entry inner = weft_loop_get_entry(loop, f);
            entries[s * loop->count + f] = (weft_scatter_entry){
                .from = inner.from + outer.from, .to = inner.to + outer.to, .weight = inner.weight * outer.weight};
        }
    }
    *loop = weft_make_scatter_loop(entries, loop->count * slower.count);
    return true;
}

/* Fuses `loop` with the outer loop that continues its contiguous run on one side. */
static bool extend_run(weft_copy_plan *copy, weft_loop *loop, bool is_source)
{
    for (int l = 0; l < copy->outer_count && loop->count < WEFT_MIN_VECTOR_LOOP; l++) {
        const weft_loop *next = &copy->outer[l];
        if (!next->entries && (is_source ? next->from_stride : next->to_stride) == loop->count)
            return fuse_outer_loop(copy, loop, l);
    }
    return false;
}

static void choose_transposition(weft_copy_plan *copy, int source_loop, int destination_loop)
{
    copy->inner = remove_outer_loop(copy, source_loop);
    copy->middle = remove_outer_loop(copy, destination_loop - (destination_loop > source_loop));
    for (bool has_grown = true; has_grown;) {
        const bool source_first = copy->inner.count <= copy->middle.count;
        has_grown = extend_run(copy, source_first ? &copy->inner : &copy->middle, source_first) ||
                    extend_run(copy, source_first ? &copy->middle : &copy->inner, !source_first);
    }
}

static void choose_line_copy(weft_copy_plan *copy, int source_loop)
{
    const weft_loop unit_loop = weft_make_strided_loop(1, 1, 1);
    copy->inner = copy->outer_count > 0 ? remove_outer_loop(copy, source_loop) : unit_loop;
    const bool is_vectorized =
        get_mean_run_length(&copy->inner, true) >= 4 && get_mean_run_length(&copy->inner, false) >= 4;
    while (!is_vectorized && copy->inner.count < MIN_INNER_COUNT && fuse_outer_loop(copy, &copy->inner, 0))
        continue;
    copy->middle = copy->outer_count > 0 ? remove_outer_loop(copy, 0) : unit_loop;
    while (copy->middle.count < WEFT_MIN_VECTOR_LOOP && fuse_outer_loop(copy, &copy->middle, 0))
        continue;
}

/* Whether a loop sums a long run into one element, or repeats one element over a long run. */
static bool is_reduction_or_broadcast(const weft_loop *loop)
{
    return !loop->entries && loop->from_stride + loop->to_stride == 1 && loop->count >= WEFT_MIN_VECTOR_LOOP;
}

void weft_copy_plan_init(weft_copy_plan *copy, const weft_loop_nest *nest, bool follows_source, bool prefetches)
{
    copy->prefetches = prefetches;
    copy->follows_source = follows_source;
    copy->transposes = false;
    copy->start = (weft_scatter_entry){.weight = 1};
    sort_and_merge_loops(copy, nest);
    const int source_loop = find_contiguous_loop(copy, true), destination_loop = find_contiguous_loop(copy, false);
    if (source_loop != NO_LOOP &&
        (source_loop == destination_loop || is_reduction_or_broadcast(&copy->outer[source_loop]))) {
        choose_line_copy(copy, source_loop);
    } else if (destination_loop != NO_LOOP && is_reduction_or_broadcast(&copy->outer[destination_loop])) {
        choose_line_copy(copy, destination_loop);
    } else if (source_loop != NO_LOOP && destination_loop != NO_LOOP) {
        copy->transposes = true;
        choose_transposition(copy, source_loop, destination_loop);
    } else {
        choose_line_copy(copy, 0);
    }
}
