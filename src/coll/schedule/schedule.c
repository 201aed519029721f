/* Builds schedules. */
#include "coll/schedule/schedule.h"

#include <limits.h>
#include <stdlib.h>

void *weft_schedule_grow_array(weft_schedule *schedule, void *items, int count, int *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    void *grown = count < INT_MAX / 4 ? reallocarray(items, 2 * (size_t)count + 8, size) : NULL;
    if (!grown) {
        schedule->status = WEFT_FAIL(WEFT_ERROR_MEMORY, "the system has no memory for a schedule");
        return items;
    }
    *capacity = 2 * count + 8;
    return grown;
}

int weft_schedule_add(weft_schedule *schedule, weft_step step)
{
    if (step.kind == WEFT_STEP_SEND || step.kind == WEFT_STEP_PUBLISH)
        schedule->bytes_sent += step.bytes * (step.kind == WEFT_STEP_SEND ? 1 : step.readers.count);
    if (step.kind == WEFT_STEP_RECEIVE || step.kind == WEFT_STEP_FETCH)
        schedule->bytes_received += step.bytes;
    schedule->steps = weft_schedule_grow_array(schedule, schedule->steps, schedule->step_count,
                                               &schedule->step_capacity, sizeof step);
    if (schedule->status != WEFT_OK)
        return WEFT_NO_STEP;
    step.first_edge = -1;
    schedule->steps[schedule->step_count] = step;
    return schedule->step_count++;
}

int weft_schedule_send(weft_schedule *schedule, int peer, weft_buffer_offset address, int64_t bytes)
{
    return weft_schedule_add(schedule, (weft_step){WEFT_STEP_SEND, peer, address, .bytes = bytes});
}

int weft_schedule_receive(weft_schedule *schedule, int peer, weft_buffer_offset address, int64_t bytes)
{
    return weft_schedule_add(schedule, (weft_step){WEFT_STEP_RECEIVE, peer, address, .bytes = bytes});
}

int weft_schedule_copy(weft_schedule *schedule, weft_buffer_offset from, weft_buffer_offset to, int64_t bytes,
                       bool adds)
{
    return weft_schedule_add(schedule, (weft_step){WEFT_STEP_COPY, .address = to, bytes, .from = from, .adds = adds});
}

int weft_schedule_callback(weft_schedule *schedule, int64_t argument)
{
    return weft_schedule_add(schedule, (weft_step){WEFT_STEP_CALLBACK, .argument = argument});
}

int weft_schedule_join(weft_schedule *schedule)
{
    return weft_schedule_add(schedule, (weft_step){.kind = WEFT_STEP_JOIN});
}

weft_readers weft_schedule_add_reader(weft_schedule *schedule, int rank)
{
    schedule->readers = weft_schedule_grow_array(schedule, schedule->readers, schedule->reader_count,
                                                 &schedule->reader_capacity, sizeof rank);
    if (schedule->status != WEFT_OK)
        return (weft_readers){0};
    schedule->readers[schedule->reader_count] = rank;
    return (weft_readers){schedule->reader_count++, 1};
}

weft_readers weft_schedule_add_group_readers(weft_schedule *schedule, const weft_level_group *group)
{
    const weft_readers readers = {schedule->reader_count, group->size - 1};
    for (int distance = 1; distance < group->size; distance++)
        weft_schedule_add_reader(schedule, weft_level_group_get_world_rank(group, group->rank + distance));
    return readers;
}

void weft_schedule_add_dependency(weft_schedule *schedule, int predecessor, int successor)
{
    if (predecessor == WEFT_NO_STEP)
        return;
    schedule->edges = weft_schedule_grow_array(schedule, schedule->edges, schedule->edge_count,
                                               &schedule->edge_capacity, sizeof *schedule->edges);
    if (schedule->status != WEFT_OK)
        return;
    schedule->edges[schedule->edge_count] = (weft_dependency_edge){successor, schedule->steps[predecessor].first_edge};
    schedule->steps[predecessor].first_edge = schedule->edge_count++;
    schedule->steps[successor].dependency_count++;
}

void weft_schedule_depend_on(weft_schedule *schedule, int predecessor)
{
    weft_schedule_add_dependency(schedule, predecessor, schedule->step_count - 1);
}

int64_t weft_schedule_get_metadata_bytes(const weft_schedule *schedule)
{
    return (int64_t)((size_t)schedule->step_capacity * sizeof *schedule->steps +
                     (size_t)schedule->edge_capacity * sizeof *schedule->edges +
                     (size_t)schedule->reader_capacity * sizeof *schedule->readers);
}

void weft_schedule_clear(weft_schedule *schedule)
{
    schedule->step_count = schedule->edge_count = schedule->reader_count = 0;
    schedule->bytes_sent = schedule->bytes_received = 0;
    schedule->status = WEFT_OK;
}

void weft_schedule_finalize(weft_schedule *schedule)
{
    free(schedule->steps);
    free(schedule->edges);
    free(schedule->readers);
    *schedule = (weft_schedule){0};
}
