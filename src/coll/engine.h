/* Executes schedules without blocking, as libNBC does. Ready steps start in schedule order. Any number of
 * requests may be active. Two ranks must start the requests in which they communicate in the same order; a
 * rank with no steps need not start. Requests are polled in FIFO order, or LIFO if comm->is_lifo. */
#ifndef WEFT_COLL_ENGINE_H
#define WEFT_COLL_ENGINE_H

#include "coll/comm.h"
#include "coll/schedule/schedule.h"
#include "kernel/table.h"

typedef struct {
    void *buffers[WEFT_MAX_BUFFERS];
    void (*callback)(void *context, int64_t argument); /* must not call the engine */
    void *context;
    const weft_kernels *add_kernels; /* of the real numbers that steps add */
} weft_bindings;

/* Execution state for one schedule at a time. Zero-initialized, it is idle. It must not move while active. */
typedef struct weft_request {
    weft_comm *comm;
    const weft_schedule *schedule;
    weft_bindings bindings;
    struct weft_request *next;
    int remaining_step_count, first_ready, request_count, channel_step_count;

    void *storage;
    int64_t step_capacity, request_capacity;
    int *pending;       /* per step: open dependencies; once started, outstanding messages or fragments */
    int *tags;          /* per step: the MPI tag, or the ticket or sequence number of its next fragment */
    int *channel_steps; /* started, and not completed */
    weft_bitset *ready;
    MPI_Request *mpi_requests;
    MPI_Status *statuses;
    int *request_steps, *completed;
} weft_request;

/* Local. Grows an idle request's capacity to fit `schedule`. Fails if building the schedule did. */
weft_status weft_request_reserve(weft_request *request, const weft_schedule *schedule);

/* Starts an idle request and executes every ready step. From here on nothing allocates or fails. */
void weft_request_start(weft_request *request, weft_comm *comm, const weft_schedule *schedule, weft_bindings bindings);

/* Advances every active request without blocking. Returns whether any data was transferred. */
bool weft_engine_poll(weft_comm *comm);

static inline bool weft_request_is_idle(const weft_request *request)
{
    return request->remaining_step_count == 0;
}

/* Polls until `request` is idle. */
void weft_request_wait(weft_request *request);

void weft_request_finalize(weft_request *request);

#endif
