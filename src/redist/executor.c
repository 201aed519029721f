/* Every pattern is a schedule whose callback steps are local copies. */
#include "redist/executor.h"

#include <string.h>

static void start_schedule(weft_executor *executor, const void *pattern, const weft_schedule *schedule,
                           void (*copy)(void *executor, int64_t index))
{
    executor->pattern = pattern;
    executor->bindings.callback = copy;
    executor->bindings.context = executor;
    weft_request_start(executor->request, executor->comm, schedule, executor->bindings);
}

static void copy_region(const weft_executor *executor, weft_copy_step step, weft_loop_nest *nest)
{
    const weft_redist *redist = executor->pattern;
    void *const *buffers = executor->bindings.buffers;
    const bool is_output = redist->operand == WEFT_OUTPUT;
    *(is_output ? &nest->to : &nest->from) -= step.owner * redist->problem->views[redist->operand].layout->local_size;
    const char *from = buffers[is_output ? WEFT_PANEL_BUFFER : WEFT_LOCAL_BUFFER];
    char *to = buffers[is_output ? WEFT_LOCAL_BUFFER : WEFT_PANEL_BUFFER];
    if (step.kind == WEFT_PACK) {
        weft_nest_convert_to_pack(nest);
        to = (char *)buffers[WEFT_SEND_BUFFER] + step.offset;
    } else if (step.kind == WEFT_UNPACK) {
        weft_nest_convert_to_unpack(nest);
        from = (char *)buffers[WEFT_RECEIVE_BUFFER] + step.offset;
    }
    const bool adds = is_output && step.kind != WEFT_PACK && !redist->overwrites;
    weft_nest_copy(nest, executor->kernels, adds ? WEFT_ACCUMULATE : WEFT_ASSIGN, from, to);
}

/* A message holds the triangle regions of an intersection consecutively. */
static void copy_intersection(void *context, int64_t index)
{
    const weft_executor *executor = context;
    const weft_redist *redist = executor->pattern;
    weft_copy_step step = redist->rounds[executor->round].copies[index];
    WEFT_PROFILE_REGION(executor->profile, step.kind == WEFT_PACK ? WEFT_PROFILE_PACK : WEFT_PROFILE_UNPACK);
    weft_problem box = *redist->problem;
    weft_restrict_problem(&redist->boxes, step.worker, executor->round, &box);
    WEFT_FOR_EACH (region, weft_get_regions(weft_view_get_region_group(&box.views[redist->operand]))) {
        weft_loop_nest nest;
        const int64_t count =
            weft_intersection_build_nest(&box, redist->operand, step.owner, (weft_triangle_region)region,
                                         &(weft_bump_allocator){.buffer = executor->scatter_vectors}, &nest);
        if (count > 0)
            copy_region(executor, step, &nest);
        step.offset += count * weft_type_get_size(box.type);
    }
    if (step.kind == WEFT_PACK && executor->device)
        weft_device_synchronize(executor->device, NULL, NULL);
}

static void poll_engine(void *comm)
{
    weft_engine_poll(comm);
}

void weft_executor_start_round(weft_executor *executor, const weft_redist *redist, int64_t round)
{
    weft_device *device = executor->device;
    if (device) { /* it may still be reading the previous messages, or writing the panel */
        WEFT_PROFILE_REGION(executor->profile, WEFT_PROFILE_COMPUTE);
        weft_device_synchronize(device, poll_engine, executor->comm);
    }
    WEFT_PROFILE_REGION(executor->profile, WEFT_PROFILE_PACK);
    const weft_round *planned = &redist->rounds[round];
    void *panel = executor->bindings.buffers[WEFT_PANEL_BUFFER];
    if (redist->operand != WEFT_OUTPUT && planned->starts_panel && !planned->in_place && planned->has_gaps) {
        if (device)
            device->backend->zero_async(device->context, panel, redist->panel_bytes);
        else
            memset(panel, 0, (size_t)redist->panel_bytes);
    }
    executor->round = round;
    start_schedule(executor, redist, &planned->schedule, copy_intersection);
}

void weft_executor_finish_round(weft_executor *executor)
{
    const weft_redist *redist = executor->pattern;
    const weft_round *planned = &redist->rounds[executor->round];
    WEFT_PROFILE_REGION(executor->profile, WEFT_PROFILE_WAIT);
    weft_request_wait(executor->request);
    if (redist->operand == WEFT_OUTPUT)
        for (int index = planned->first_addition; index < planned->copy_count; index++)
            copy_intersection(executor, index);
}

static void copy_indexed(void *context, int64_t index)
{
    const weft_executor *executor = context;
    const weft_indexed_step *step = &((const weft_indexed_pattern *)executor->pattern)->copies[index];
    WEFT_PROFILE_REGION(executor->profile, step->is_pack ? WEFT_PROFILE_PACK : WEFT_PROFILE_UNPACK);
    weft_copy_indexed(executor->kernels, &step->from, &step->to);
}

void weft_executor_run_indexed(weft_executor *executor, const weft_indexed_pattern *pattern)
{
    WEFT_PROFILE_REGION(executor->profile, WEFT_PROFILE_WAIT);
    memcpy(executor->bindings.buffers, pattern->buffers, sizeof pattern->buffers);
    start_schedule(executor, pattern, &pattern->schedule, copy_indexed);
    weft_request_wait(executor->request);
}

/* Copies runs between `values` and this rank's target or origin array. A shared origin replaces `values`. */
static void copy_runs(const weft_one_sided_pattern *pattern, bool is_target, const weft_run_entry *runs,
                      int64_t run_count, char *values)
{
    const int64_t size = weft_type_get_size(pattern->type);
    const bool writes_array = is_target == (pattern->mode == WEFT_PUT);
    for (const weft_run_entry *run = runs; run < runs + run_count; run++) {
        char *origin = pattern->is_origin_shared || !is_target ? pattern->origin + run->origin_offset * size : NULL;
        char *array = is_target ? pattern->target + run->target_offset * size : origin;
        const int64_t stride = is_target ? run->stride : 1, length = stride == 1 ? run->count : 1;
        values = pattern->is_origin_shared ? origin : values;
        for (int64_t k = 0; k < run->count; k += length, values += length * size, array += stride * size)
            memcpy(writes_array ? array : values, writes_array ? values : array, (size_t)(length * size));
    }
}

/* Returns the sign 0 for elements with a higher priority, else 1. Reuses pattern->signs, after packing. */
static const int8_t *update_priorities(const weft_one_sided_pattern *pattern, int index, int64_t count,
                                       const int64_t *offsets)
{
    const uint8_t priority = (uint8_t)((index - pattern->first_priority) % WEFT_PRIORITY_COUNT);
    uint8_t *priorities = pattern->priorities;
    int8_t *signs = pattern->signs;
    for (int64_t k = 0; k < count; k++) {
        const uint8_t previous = priorities[offsets[k]];
        signs[k] = (int8_t)(previous <= priority);
        priorities[offsets[k]] = previous <= priority ? priority : previous;
    }
    return signs;
}

/* This rank's list to itself is applied directly from the origin buffers. */
static void apply_list(void *context, int64_t index)
{
    weft_one_sided_pattern *pattern = context;
    const int origin = weft_one_sided_get_origin(pattern, (int)index);
    const bool is_local = origin == pattern->rank;
    const weft_list_size start = is_local ? pattern->starts[origin] : (weft_list_size){0};
    const int64_t count = pattern->received[origin].entries;
    const void *list = pattern->buffers[is_local ? WEFT_ORIGIN_LIST : WEFT_TARGET_LIST];
    const int64_t *offsets = (const int64_t *)list + start.entries;
    char *values = (char *)pattern->buffers[is_local ? WEFT_ORIGIN_VALUES : WEFT_TARGET_VALUES] +
                   (pattern->is_origin_shared ? 0 : start.values * weft_type_get_size(pattern->type));
    if (pattern->has_runs)
        copy_runs(pattern, true, (const weft_run_entry *)list + start.entries, count, values);
    else if (pattern->mode == WEFT_GET)
        weft_gather_elements(pattern->type, count, offsets, NULL, values, pattern->target);
    else if (pattern->mode == WEFT_ADD)
        weft_add_elements(pattern->type, count, offsets, pattern->target, values, &pattern->residuals);
    else
        weft_scatter_elements(pattern->type, count, offsets,
                              pattern->priorities ? update_priorities(pattern, (int)index, count, offsets) : NULL,
                              pattern->target, values);
}

/* Packs the origin's values for a write, or unpacks them after a read. */
static void copy_origin(const weft_one_sided_pattern *pattern)
{
    char *values = pattern->buffers[WEFT_ORIGIN_VALUES];
    if (pattern->is_origin_shared)
        return;
    if (pattern->has_runs)
        copy_runs(pattern, false, pattern->buffers[WEFT_ORIGIN_LIST], pattern->count, values);
    else if (pattern->mode == WEFT_GET)
        weft_gather_elements(pattern->type, pattern->count, pattern->positions, pattern->signs, pattern->origin,
                             values);
    else
        weft_scatter_elements(pattern->type, pattern->count, pattern->positions, pattern->signs, values,
                              pattern->origin);
}

void weft_executor_run_one_sided(weft_executor *executor, weft_one_sided_pattern *pattern)
{
    weft_bindings bindings = {.callback = apply_list, .context = pattern};
    memcpy(bindings.buffers, pattern->buffers, sizeof pattern->buffers);
    if (pattern->mode != WEFT_GET)
        copy_origin(pattern);
    weft_comm_alltoall(executor->comm, pattern->sent, pattern->received, sizeof *pattern->sent);
    weft_one_sided_build_schedule(pattern);
    weft_request_start(executor->request, executor->comm, &pattern->schedule, bindings);
    weft_request_wait(executor->request);
    if (pattern->mode == WEFT_GET)
        copy_origin(pattern);
}
