/* Agreement: all ranks obtain one status for a call, before any of them acts on it. */
#ifndef WEFT_COLL_AGREE_H
#define WEFT_COLL_AGREE_H

#include "coll/comm.h"

enum { WEFT_MAX_ARGUMENTS = 24 };

typedef struct {
    const char *name;
    enum {
        WEFT_ARGUMENT_INTEGER,
        WEFT_ARGUMENT_ARRAY,
        WEFT_ARGUMENT_STRING,
        WEFT_ARGUMENT_SCALAR,
        WEFT_ARGUMENT_SERIAL
    } kind;
    union {
        int64_t integer;
        const char *text;
        weft_scalar scalar;
        struct {
            const int64_t *values;
            int count;
        } array;
    };
    uint64_t hash;
} weft_argument;

typedef struct {
    weft_comm *comm;
    const char *name;
    uint64_t name_hash, hash;
    bool any_flag;                 /* a rank may set this before an agreement; afterwards it tells whether any did */
    bool may_use_devices;          /* so the tensors that it creates or writes must be acquired before access */
    const char *borrowed_argument; /* the name of a borrowed tensor argument, which fails the agreement */
    int argument_count;
    weft_argument arguments[WEFT_MAX_ARGUMENTS];
} weft_call;

void weft_call_init(weft_call *call, weft_comm *comm, const char *name);

/* Local. Each adds an argument that must match on all ranks. Pointers may be NULL, and are not copied. */
void weft_call_add_integer(weft_call *call, const char *name, int64_t value);
void weft_call_add_integers(weft_call *call, const char *name, int count, const int64_t *values);
void weft_call_add_string(weft_call *call, const char *name, const char *text);
void weft_call_add_scalar(weft_call *call, const char *name, weft_scalar value);

/* Objects are numbered from 1 in order of creation; 0 represents NULL. */
void weft_call_add_serial(weft_call *call, const char *name, int64_t serial);

/* The implementation of weft_agree. */
weft_status weft_call_reduce_status(weft_call *call, weft_status local_status);

/* Returns on every rank the status and message of the lowest rank that failed, or else of the first argument
 * that differs, prefixed with the call's name. A mismatch of the calls takes precedence. Also a barrier. */
static inline weft_status weft_agree(weft_call *call, weft_status local_status)
{
    /* Explicit, so that static analysis sees that a failure never turns into success. */
    const weft_status global_status = weft_call_reduce_status(call, local_status);
    return global_status != WEFT_OK ? global_status : local_status;
}

/* Agrees only on a failure, which then matches the next agreement of the ranks that succeeded. */
static inline weft_status weft_agree_on_failure(weft_call *call, weft_status local_status)
{
    return local_status == WEFT_OK ? WEFT_OK : weft_agree(call, local_status);
}

#endif
