/* The allocator of tensors and workspace, which enforces memory_limit. */
#ifndef WEFT_COLL_POOL_H
#define WEFT_COLL_POOL_H

#include "base/memory.h"
#include "coll/agree.h"
#include "system/arena.h"

/* This many bytes past the end of any region can be read. */
enum { WEFT_READABLE_MARGIN = 256 };

/* Zero-initialized, with budget.limit set, it is an empty pool. */
typedef struct {
    weft_memory_budget budget;
    int64_t metadata_bytes; /* the part of budget.used that is on the heap */
    weft_arena private_arena, shared_arena;
    double decay_time; /* in MPI_Wtime seconds; 0 before the first reservation */
} weft_pool;

/* `bytes` on each of the first rank_count ranks. In a shared request, `bytes` is the same on all. */
typedef struct {
    int rank_count;
    int64_t bytes;
    bool shared;
    bool is_uninitialized;  /* the caller zeroes the memory if needed */
    bool requires_sharing;  /* private memory would be of no use to the caller */
    int64_t metadata_bytes; /* reserved on every rank for the region's lifetime */
} weft_pool_request;

/* All zeros is an empty region. */
typedef struct {
    char *local;   /* this rank's part, or NULL if it has none */
    int64_t bytes; /* of `local` */
    char *shared;  /* all ranks' parts, contiguous; NULL if they are private */
    weft_allocation allocation;
    int64_t metadata_bytes;
} weft_region;

/* Collective; ends in an agreement. The memory is zeroed. It is private on all ranks if any cannot share. */
weft_status weft_pool_reserve(weft_pool *pool, weft_call *call, weft_pool_request request, weft_region *region);

/* Local. Leaves the region empty. Until all ranks have released the same shared regions, reserving fails. */
void weft_pool_release(weft_pool *pool, weft_region *region);

/* Local. Counts heap memory against the limit. */
weft_status weft_pool_reserve_metadata(weft_pool *pool, int64_t bytes);
void weft_pool_release_metadata(weft_pool *pool, int64_t bytes);

/* Local. Whether this rank requests a decay. */
bool weft_pool_is_decay_due(const weft_pool *pool);

/* Collective. If any rank requests it, returns memory unused in the last period to the system. */
void weft_pool_decay(weft_pool *pool, weft_comm *comm);

void weft_pool_finalize(weft_pool *pool);

#endif
