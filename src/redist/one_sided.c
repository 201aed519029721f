/* A target receives the lists one at a time into one buffer, so memory is bounded for any distribution. */
#include "redist/one_sided.h"

#include "base/element.h"

typedef int message_function(weft_schedule *schedule, int peer, weft_buffer_offset address, int64_t bytes);

static int64_t get_bytes(const weft_one_sided_pattern *pattern, int buffer, int64_t entries, int64_t values)
{
    if (buffer == WEFT_ORIGIN_LIST || buffer == WEFT_TARGET_LIST)
        return entries * (int64_t)(pattern->has_runs ? sizeof(weft_run_entry) : sizeof(int64_t));
    return pattern->is_origin_shared ? 0 : values * weft_type_get_size(pattern->type);
}

void weft_one_sided_allocate(weft_one_sided_pattern *pattern, weft_bump_allocator *allocator, int64_t capacity,
                             int64_t origin_capacity)
{
    const int64_t table_bytes = pattern->rank_count * (int64_t)sizeof(weft_list_size);
    for (int buffer = 0; buffer < WEFT_MAX_BUFFERS; buffer++)
        pattern->buffers[buffer] = weft_bump_allocate(
            allocator, get_bytes(pattern, buffer, capacity, buffer == WEFT_ORIGIN_VALUES ? origin_capacity : capacity));
    pattern->starts = weft_bump_allocate(allocator, table_bytes);
    pattern->sent = weft_bump_allocate(allocator, table_bytes);
    pattern->received = weft_bump_allocate(allocator, table_bytes);
}

static void add_origin_messages(weft_one_sided_pattern *pattern, message_function *add_message, int buffer)
{
    for (int distance = 1; distance < pattern->rank_count; distance++) {
        const int target = (pattern->rank + distance) % pattern->rank_count;
        const weft_list_size start = pattern->starts[target], size = pattern->sent[target];
        if (size.entries > 0)
            add_message(&pattern->schedule, target,
                        (weft_buffer_offset){buffer, get_bytes(pattern, buffer, start.entries, start.values)},
                        get_bytes(pattern, buffer, size.entries, size.values));
    }
}

static int add_target_message(weft_one_sided_pattern *pattern, message_function *add_message, int buffer, int origin,
                              int dependency)
{
    const weft_list_size size = origin == pattern->rank ? (weft_list_size){0} : pattern->received[origin];
    const int step = add_message(&pattern->schedule, origin, (weft_buffer_offset){buffer, 0},
                                 get_bytes(pattern, buffer, size.entries, size.values));
    weft_schedule_depend_on(&pattern->schedule, dependency);
    return step;
}

void weft_one_sided_build_schedule(weft_one_sided_pattern *pattern)
{
    const bool is_write = pattern->mode != WEFT_GET;
    weft_schedule *schedule = &pattern->schedule;
    weft_schedule_clear(schedule);
    add_origin_messages(pattern, weft_schedule_send, WEFT_ORIGIN_LIST);
    if (is_write)
        add_origin_messages(pattern, weft_schedule_send, WEFT_ORIGIN_VALUES);
    for (int index = 0, last_step = WEFT_NO_STEP; index < pattern->rank_count; index++) {
        const int origin = weft_one_sided_get_origin(pattern, index);
        if (pattern->received[origin].entries == 0)
            continue;
        const int list_step = add_target_message(pattern, weft_schedule_receive, WEFT_TARGET_LIST, origin, last_step);
        const int values_step =
            is_write ? add_target_message(pattern, weft_schedule_receive, WEFT_TARGET_VALUES, origin, last_step)
                     : WEFT_NO_STEP;
        last_step = weft_schedule_callback(schedule, index);
        weft_schedule_depend_on(schedule, list_step);
        weft_schedule_depend_on(schedule, values_step);
        if (!is_write)
            last_step = add_target_message(pattern, weft_schedule_send, WEFT_TARGET_VALUES, origin, last_step);
    }
    if (!is_write)
        add_origin_messages(pattern, weft_schedule_receive, WEFT_ORIGIN_VALUES);
}

void weft_one_sided_build_max_schedule(weft_one_sided_pattern *pattern)
{
    for (int peer = 0; peer < pattern->rank_count; peer++) {
        pattern->starts[peer] = (weft_list_size){0};
        pattern->sent[peer] = pattern->received[peer] = (weft_list_size){1, 1};
    }
    weft_one_sided_build_schedule(pattern);
}
