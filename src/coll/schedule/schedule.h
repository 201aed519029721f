/* One rank's part of a communication, as a DAG of sends, receives and local steps. A rank's n-th send to a
 * peer matches that peer's n-th receive from it; likewise publish and fetch, which use the shared-memory
 * channel. The channel is bounded and serves publications in order, so all ranks must add them in one order
 * that would also be valid sequentially. */
#ifndef WEFT_COLL_SCHEDULE_SCHEDULE_H
#define WEFT_COLL_SCHEDULE_SCHEDULE_H

#include "coll/schedule/hierarchy.h"

enum { WEFT_MAX_BUFFERS = 4, WEFT_NO_STEP = -1 };

/* Buffers are numbered here, and bound to memory when a request starts. */
typedef struct {
    int buffer;
    int64_t offset;
} weft_buffer_offset;

static inline weft_buffer_offset weft_offset_add(weft_buffer_offset address, int64_t bytes)
{
    return (weft_buffer_offset){address.buffer, address.offset + bytes};
}

/* A range of weft_schedule.readers. */
typedef struct {
    int first, count;
} weft_readers;

typedef enum {
    WEFT_STEP_SEND,
    WEFT_STEP_RECEIVE,
    WEFT_STEP_PUBLISH,
    WEFT_STEP_FETCH,
    WEFT_STEP_COPY,
    WEFT_STEP_CALLBACK,
    WEFT_STEP_JOIN /* has only dependencies */
} weft_step_kind;

typedef struct {
    weft_step_kind kind;
    int peer;
    weft_buffer_offset address;
    int64_t bytes;
    union {
        int64_t argument;        /* of a callback */
        weft_buffer_offset from; /* of a copy */
        weft_readers readers;    /* of a publication */
    };
    bool adds;            /* a fetch or copy accumulates into `address` */
    int dependency_count; /* steps that must complete before this one starts */
    int first_edge;       /* head of the list of its successors, or negative */
} weft_step;

typedef struct {
    int step, next;
} weft_dependency_edge;

/* All zeros is an empty schedule. */
typedef struct {
    weft_step *steps;
    weft_dependency_edge *edges;
    int *readers;
    int step_count, step_capacity, edge_count, edge_capacity, reader_count, reader_capacity;
    int64_t bytes_sent, bytes_received;
    weft_status status; /* sticky allocation failure, so that a builder checks once */
} weft_schedule;

/* Each adds a step and returns its index. A transfer of 0 bytes sends no message. */
int weft_schedule_add(weft_schedule *schedule, weft_step step);
int weft_schedule_send(weft_schedule *schedule, int peer, weft_buffer_offset address, int64_t bytes);
int weft_schedule_receive(weft_schedule *schedule, int peer, weft_buffer_offset address, int64_t bytes);
int weft_schedule_copy(weft_schedule *schedule, weft_buffer_offset from, weft_buffer_offset to, int64_t bytes,
                       bool adds);
int weft_schedule_callback(weft_schedule *schedule, int64_t argument);
int weft_schedule_join(weft_schedule *schedule);

/* Readers for publications: one rank, or all other ranks of a level group. */
weft_readers weft_schedule_add_reader(weft_schedule *schedule, int rank);
weft_readers weft_schedule_add_group_readers(weft_schedule *schedule, const weft_level_group *group);

/* Makes the last added step depend on `predecessor`. WEFT_NO_STEP is ignored. */
void weft_schedule_depend_on(weft_schedule *schedule, int predecessor);

/* The same for any two steps. */
void weft_schedule_add_dependency(weft_schedule *schedule, int predecessor, int successor);

/* Grows a builder's array to hold one more item, or sets schedule->status. */
void *weft_schedule_grow_array(weft_schedule *schedule, void *items, int count, int *capacity, size_t size);

int64_t weft_schedule_get_metadata_bytes(const weft_schedule *schedule);

/* Removes the steps and keeps the capacity. */
void weft_schedule_clear(weft_schedule *schedule);

void weft_schedule_finalize(weft_schedule *schedule);

#endif
