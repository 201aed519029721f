/* Builds indexed patterns whose offset lists both ends of a message know. */
#ifndef WEFT_REDIST_INDEXED_H
#define WEFT_REDIST_INDEXED_H

#include "coll/schedule/schedule.h"
#include "redist/indexed_copy.h"

/* Double buffering, for sending and for receiving. */
enum { WEFT_CHUNK_BUFFER_COUNT = 4 };

typedef struct {
    int rank, rank_count;
    int64_t element_size;

    /* The elements that this rank sends to `peer`, or receives from it. `peer` may be this rank. */
    weft_indexed_array (*get_array)(const void *context, int peer, bool is_send);
    const void *context;

    /* WEFT_CHUNK_BUFFER_COUNT buffers of chunk_size elements. If chunk_size is 0, there is one contiguous
     * array for each direction, which is sent or received in place. */
    char *chunk_buffers;
    int64_t chunk_size;
} weft_indexed_exchange;

typedef struct {
    weft_indexed_array from, to;
    bool is_pack;
} weft_indexed_step;

typedef struct {
    weft_schedule schedule; /* a callback's argument indexes `copies` */
    void *buffers[WEFT_MAX_BUFFERS];
    weft_indexed_step *copies;
    int copy_count, copy_capacity;
} weft_indexed_pattern;

/* A failure is recorded in schedule.status. */
void weft_indexed_pattern_init(weft_indexed_pattern *pattern, const weft_indexed_exchange *exchange);

void weft_indexed_pattern_finalize(weft_indexed_pattern *pattern);

#endif
