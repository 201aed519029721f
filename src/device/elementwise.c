/* An address has one term for each group, so a local array is a nest of one loop for each group. A loop that
 * exceeds the capacity of a scatter vector is split over several launches. */
#include "device/elementwise.h"

#include "device/dispatch.h"
#include "mapping/element_iterator.h"

#include <math.h>

typedef struct {
    weft_layout layout; /* of the group alone */
    weft_element_iterator iterator;
    int64_t slab, consumed; /* of the iterator's current run */
    bool has_run;
    weft_scatter_entry *entries;
    int64_t capacity;
    weft_loop loop;
    int64_t from, to;
} group_loop;

static int64_t get_capacity(const weft_device *device, const weft_layout *layout, int g)
{
    const int64_t end = g + 1 < layout->shape.group_count ? layout->strides[g + 1] : layout->local_size;
    return weft_min(end / layout->strides[g], weft_device_get_max_entries(device->budget.limit));
}

static group_loop *allocate_loops(const weft_device *device, const weft_layout *layout, weft_bump_allocator *allocator)
{
    group_loop *loops = weft_bump_allocate(allocator, layout->shape.group_count * (int64_t)sizeof *loops);
    for (int g = 0; g < layout->shape.group_count && layout->local_size > 0; g++) {
        const int64_t capacity = get_capacity(device, layout, g);
        weft_scatter_entry *entries = weft_bump_allocate(allocator, capacity * (int64_t)sizeof *entries);
        if (loops)
            loops[g] = (group_loop){.entries = entries, .capacity = capacity};
    }
    return loops;
}

int64_t weft_elementwise_get_workspace_size(const weft_device *device, const weft_layout *layout)
{
    weft_bump_allocator allocator = {0};
    allocate_loops(device, layout, &allocator);
    return allocator.used;
}

static void reset_loop(const weft_elementwise_op *op, int g, group_loop *state)
{
    weft_group group = op->layout->shape.groups[g];
    weft_shape shape = {group.size, 1, .groups = {group}};
    shape.groups[0].first_mode = 0;
    for (int position = 0; position < group.size; position++)
        shape.extents[position] = op->layout->shape.extents[group.first_mode + position];
    weft_layout_init(&state->layout, &shape);
    state->layout.grid = op->layout->grid;
    for (int position = 0; position < group.size; position++)
        state->layout.chains[position] = op->layout->chains[group.first_mode + position];
    weft_layout_normalize(&state->layout);
    state->slab = 1;
    state->consumed = 0;
    if (op->kind == WEFT_LAUNCH_REDUCE)
        state->slab = weft_iterator_init_slabs(&state->iterator, &state->layout, op->rank);
    else
        weft_iterator_init(&state->iterator, &state->layout, op->rank);
    state->has_run = weft_iterator_next(&state->iterator);
}

/* The entry of element k of the current run. */
static weft_scatter_entry make_entry(const weft_elementwise_op *op, int g, const group_loop *state, int64_t k)
{
    const weft_shape *shape = &op->layout->shape;
    const weft_group group = shape->groups[g];
    weft_scatter_entry entry = {.to = (state->iterator.offset + k) * op->layout->strides[g],
                                .weight = op->kind != WEFT_LAUNCH_DIVIDE};
    int64_t tuple[WEFT_MAX_ORDER], key_stride = 1;
    for (int mode = 0; mode < group.first_mode + group.size; key_stride *= shape->extents[mode++]) {
        const int position = mode - group.first_mode;
        if (position < 0)
            continue;
        tuple[position] =
            state->iterator.indices[position] + (position == state->iterator.mode ? k * state->iterator.step : 0);
        if (op->kind == WEFT_LAUNCH_RANDOM)
            entry.from += tuple[position] * key_stride;
        if (op->kind == WEFT_LAUNCH_DIVIDE && op->terms[mode])
            entry.weight += op->terms[mode][tuple[position]];
    }
    if (op->kind == WEFT_LAUNCH_REDUCE && !weft_group_is_strict(group))
        entry.weight = weft_group_count_orderings(state->layout.shape.groups[0], tuple);
    return entry;
}

/* The last run needs no scatter vector if its elements have no individual weights. */
static bool try_strided_loop(const weft_elementwise_op *op, int g, group_loop *state)
{
    const weft_group group = op->layout->shape.groups[g];
    const bool is_unweighted =
        group.size == 1 ? op->kind != WEFT_LAUNCH_DIVIDE || !op->terms[group.first_mode] : state->slab > 1;
    weft_element_iterator lookahead = state->iterator;
    if (!is_unweighted || state->consumed > 0 || weft_iterator_next(&lookahead))
        return false;
    const weft_scatter_entry first = make_entry(op, g, state, 0), second = make_entry(op, g, state, 1);
    state->from = first.from;
    state->to = first.to;
    state->loop =
        weft_make_strided_loop(state->iterator.count * state->slab, second.from - first.from, second.to - first.to);
    state->has_run = false;
    return true;
}

/* Builds the next part of the loop, if there is one. */
static bool advance_loop(const weft_elementwise_op *op, int g, group_loop *state)
{
    if (!state->has_run)
        return false;
    if (try_strided_loop(op, g, state))
        return true;
    int64_t count = 0;
    for (; state->has_run && count < state->capacity; count++) {
        state->entries[count] = make_entry(op, g, state, state->consumed);
        if (++state->consumed == state->iterator.count) {
            state->consumed = 0;
            state->has_run = weft_iterator_next(&state->iterator);
        }
    }
    state->from = state->to = 0;
    state->loop = weft_make_scatter_loop(state->entries, count);
    return true;
}

static void launch_nest(weft_device *device, const weft_elementwise_op *op, const group_loop *loops)
{
    weft_loop_nest nest;
    weft_nest_init(&nest);
    for (const group_loop *state = loops; state < loops + op->layout->shape.group_count; state++) {
        nest.from += state->from;
        nest.to += state->to;
        weft_nest_append(&nest, state->loop);
    }
    weft_device_nest device_nest;
    weft_upload_nest(device, &nest, &device_nest);
    weft_launch launch = {
        op->kind,
        weft_make_kernel_arguments(op->type, weft_scalar_from_real(op->shift), weft_scalar_from_real(0)),
        {nest.from, 0, nest.to},
        op->counter,
        .reduction = op->reduction};
    char **operands = launch.arguments.operands;
    operands[0] = op->x;
    operands[1] = op->y;
    operands[WEFT_OUTPUT] = op->kind == WEFT_LAUNCH_REDUCE ? device->buffers[WEFT_DEVICE_TOTALS].data : op->x;
    weft_dispatch_launch(device, &launch, &device_nest.loops);
}

static void launch_all(weft_device *device, const weft_elementwise_op *op, char *workspace)
{
    const int count = op->layout->shape.group_count;
    if (op->layout->local_size == 0 || !weft_layout_has_rank(op->layout, op->rank))
        return;
    group_loop *loops = allocate_loops(device, op->layout, &(weft_bump_allocator){.buffer = workspace});
    int reset_count = count;
    do {
        for (int g = 0; g < reset_count; g++) {
            reset_loop(op, g, &loops[g]);
            if (!advance_loop(op, g, &loops[g]))
                return;
        }
        launch_nest(device, op, loops);
        for (reset_count = 0; reset_count < count && !advance_loop(op, reset_count, &loops[reset_count]);)
            reset_count++;
    } while (reset_count < count);
}

weft_scalar weft_elementwise_run(weft_device *device, const weft_elementwise_op *op, char *workspace)
{
    weft_scalar total = weft_scalar_from_real(op->reduction.is_max ? -INFINITY : 0);
    weft_scalar *totals = (void *)device->buffers[WEFT_DEVICE_TOTALS].data;
    const int thread_block_count = op->kind == WEFT_LAUNCH_REDUCE ? WEFT_REDUCE_THREAD_BLOCKS : 0;
    for (int thread_block = 0; thread_block < thread_block_count; thread_block++)
        totals[thread_block] = total;
    launch_all(device, op, workspace);
    weft_device_synchronize(device, NULL, NULL);
    for (int thread_block = 0; thread_block < thread_block_count; thread_block++)
        total = weft_reduction_combine(op->reduction.is_max, total, totals[thread_block], 1);
    return total;
}
