/* A pairwise exchange, pipelined in chunks: one chunk is packed or unpacked while another is in flight. */
#include "redist/indexed.h"

#include <stdlib.h>

enum { PREFERRED_CHUNK_ROWS = 2048 };

/* The state of one direction. */
typedef struct {
    weft_indexed_pattern *pattern;
    const weft_indexed_exchange *exchange;
    bool is_send; /* also the number of this direction's buffer */
    int chunk_count;
    int last_steps[2]; /* that use each of the two chunk buffers */
} pipeline;

static int add_copy(weft_indexed_pattern *pattern, weft_indexed_step copy)
{
    pattern->copies = weft_schedule_grow_array(&pattern->schedule, pattern->copies, pattern->copy_count,
                                               &pattern->copy_capacity, sizeof copy);
    if (pattern->schedule.status != WEFT_OK)
        return WEFT_NO_STEP;
    pattern->copies[pattern->copy_count] = copy;
    return weft_schedule_callback(&pattern->schedule, pattern->copy_count++);
}

static int add_message(const pipeline *direction, int peer, int64_t offset, weft_indexed_array array)
{
    return (direction->is_send ? weft_schedule_send : weft_schedule_receive)(
        &direction->pattern->schedule, peer, (weft_buffer_offset){direction->is_send, offset},
        array.counts[WEFT_ROWS] * array.counts[WEFT_COLUMNS] * direction->exchange->element_size);
}

static void add_chunk(pipeline *direction, int peer, weft_indexed_array chunk)
{
    weft_indexed_pattern *pattern = direction->pattern;
    const weft_indexed_exchange *exchange = direction->exchange;
    const bool is_send = direction->is_send;
    const int slot = direction->chunk_count++ % 2;
    const int64_t offset = (2 * is_send + slot) * exchange->chunk_size * exchange->element_size;
    const weft_indexed_array packed = {exchange->chunk_buffers + offset,
                                       .counts = {chunk.counts[WEFT_ROWS], chunk.counts[WEFT_COLUMNS]}};
    const int first_step = is_send ? add_copy(pattern, (weft_indexed_step){chunk, packed, true})
                                   : add_message(direction, peer, offset, packed);
    weft_schedule_depend_on(&pattern->schedule, direction->last_steps[slot]);
    direction->last_steps[slot] = is_send ? add_message(direction, peer, offset, packed)
                                          : add_copy(pattern, (weft_indexed_step){packed, chunk, false});
    weft_schedule_depend_on(&pattern->schedule, first_step);
}

static void add_peer(pipeline *direction, int peer)
{
    const weft_indexed_exchange *exchange = direction->exchange;
    const weft_indexed_array array = exchange->get_array(exchange->context, peer, direction->is_send);
    const int64_t rows = array.counts[WEFT_ROWS], columns = array.counts[WEFT_COLUMNS];
    const int64_t chunk_size = exchange->chunk_size;
    if (rows == 0 || columns == 0)
        return;
    direction->pattern->buffers[direction->is_send] = chunk_size > 0 ? exchange->chunk_buffers : array.data;
    if (chunk_size == 0) {
        add_message(direction, peer, 0, array);
        return;
    }
    const int64_t height = weft_min(rows, weft_min(chunk_size, weft_max(PREFERRED_CHUNK_ROWS, chunk_size / columns)));
    const int64_t width = chunk_size / height;
    for (int64_t column = 0; column < columns; column += width)
        for (int64_t row = 0; row < rows; row += height)
            add_chunk(direction, peer,
                      (weft_indexed_array){array.data,
                                           {weft_min(height, rows - row), weft_min(width, columns - column)},
                                           {array.offsets[WEFT_ROWS] + row, array.offsets[WEFT_COLUMNS] + column}});
}

/* Peers are ordered by distance, so the nearest unfinished pair can always progress: there is no deadlock. */
void weft_indexed_pattern_init(weft_indexed_pattern *pattern, const weft_indexed_exchange *exchange)
{
    const int rank = exchange->rank, rank_count = exchange->rank_count;
    pipeline receives = {pattern, exchange, false, 0, {WEFT_NO_STEP, WEFT_NO_STEP}}, sends = receives;
    sends.is_send = true;
    *pattern = (weft_indexed_pattern){0};
    for (int distance = 1; distance < rank_count; distance++) {
        add_peer(&receives, (rank + rank_count - distance) % rank_count);
        add_peer(&sends, (rank + distance) % rank_count);
    }
    add_copy(pattern, (weft_indexed_step){exchange->get_array(exchange->context, rank, true),
                                          exchange->get_array(exchange->context, rank, false), false});
}

void weft_indexed_pattern_finalize(weft_indexed_pattern *pattern)
{
    weft_schedule_finalize(&pattern->schedule);
    free(pattern->copies);
}
