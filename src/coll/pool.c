/* Allocates collectively, so that the shared arena has the same state on every rank. */
#include "coll/pool.h"

#include "system/process_limits.h"

#include <inttypes.h>
#include <string.h>

/* Long enough that faulting pages in again, at about 1 GB/s, costs a loop little. */
static const double DECAY_PERIOD_SECONDS = 10;

/* Of the address space, shared segments leave this much to the program, MPI and BLAS. */
static const int64_t RESERVED_ADDRESS_BYTES = INT64_C(1) << 30;

static int64_t get_local_bytes(const weft_comm *comm, weft_pool_request request)
{
    return comm->rank < request.rank_count ? request.bytes : 0;
}

static int64_t get_total_bytes(weft_pool_request request)
{
    return weft_saturating_multiply(request.bytes, request.rank_count);
}

/* Rejects a request that would not fit even on an idle host. */
static weft_status check_host(const weft_pool *pool, const weft_comm *comm, weft_pool_request request)
{
    const int64_t average = weft_saturating_add(pool->budget.used, get_total_bytes(request) / comm->size);
    const int64_t available = comm->host.memory / comm->host.comm_ranks;
    if (average <= available)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_MEMORY, "needs %s per rank in total, but the machine has only %s per rank",
                     weft_format_bytes(average).text, weft_format_bytes(available).text);
}

static weft_status reserve_budget(weft_pool *pool, const weft_comm *comm, weft_pool_request request)
{
    WEFT_TRY(weft_arena_prepare(&pool->private_arena));
    WEFT_TRY(weft_arena_prepare(&pool->shared_arena));
    weft_memory_budget budget = pool->budget;
    WEFT_TRY(weft_budget_reserve(&budget, weft_saturating_add(get_local_bytes(comm, request), request.metadata_bytes)));
    WEFT_TRY(check_host(pool, comm, request));
    pool->budget = budget;
    pool->metadata_bytes += request.metadata_bytes;
    return WEFT_OK;
}

/* Every rank maps all of a shared segment. Under RLIMIT_AS, that must leave address space for the rest of
 * memory_limit. Under RLIMIT_FSIZE, a shared workspace must remain possible. */
static bool can_share(const weft_pool *pool, weft_pool_request request)
{
    const weft_arena *arena = &pool->shared_arena;
    if (request.requires_sharing || weft_arena_fits(arena, get_total_bytes(request)))
        return true;
    const int64_t bytes = weft_arena_get_segment_size(arena, get_total_bytes(request));
    const int64_t available_bytes = pool->budget.limit - pool->budget.used;
    return weft_max(bytes, weft_arena_get_default_segment_size(arena)) <= weft_get_file_size_limit() &&
           weft_saturating_add(weft_saturating_add(bytes, available_bytes), RESERVED_ADDRESS_BYTES) <=
               weft_get_available_address_space();
}

static int64_t get_idle_bytes(const weft_pool *pool, const weft_comm *comm)
{
    return pool->private_arena.free_bytes + pool->shared_arena.free_bytes / comm->size;
}

/* Metadata grows on the heap, while retained segments keep their pages. The budget includes `request`. */
static bool has_excess_idle_bytes(const weft_pool *pool, const weft_comm *comm, weft_pool_request request)
{
    const int64_t tolerance = weft_arena_get_default_segment_size(&pool->private_arena) +
                              weft_arena_get_default_segment_size(&pool->shared_arena);
    return get_idle_bytes(pool, comm) - request.bytes - tolerance > pool->budget.limit - pool->budget.used;
}

/* Collective; before the pool grows. Small free ranges stay resident unless they exceed the limit. */
static void trim_arenas(weft_pool *pool, weft_comm *comm)
{
    weft_arena_trim(&pool->private_arena, weft_arena_get_default_segment_size(&pool->private_arena));
    weft_arena_trim(&pool->shared_arena, weft_arena_get_default_segment_size(&pool->shared_arena));
    if (!weft_comm_allreduce_and(comm, get_idle_bytes(pool, comm) <= pool->budget.limit - pool->budget.used)) {
        weft_arena_trim(&pool->private_arena, 2 * weft_get_page_size());
        weft_arena_trim(&pool->shared_arena, 2 * weft_get_page_size());
    }
}

/* Collective. */
static bool try_allocate_shared(weft_pool *pool, weft_comm *comm, weft_pool_request request, weft_region *region)
{
    if (!weft_arena_fits(&pool->shared_arena, get_total_bytes(request))) {
        weft_segment segment;
        if (!weft_comm_share_segment(comm, weft_arena_get_segment_size(&pool->shared_arena, get_total_bytes(request)),
                                     &segment))
            return false;
        if (!weft_comm_allreduce_and(
                comm, comm->rank >= request.rank_count ||
                          weft_host_commit_pages(&comm->host, &segment, comm->rank, request.rank_count) == WEFT_OK)) {
            weft_segment_unmap(&segment);
            weft_comm_barrier(comm); /* the memory is free only once all have unmapped it */
            return false;
        }
        weft_arena_add_segment(&pool->shared_arena, segment);
    }
    region->allocation = weft_arena_allocate(&pool->shared_arena, get_total_bytes(request));
    region->shared = weft_allocation_get_address(region->allocation);
    if (comm->rank < request.rank_count)
        region->local = region->shared + comm->rank * request.bytes;
    return true;
}

static weft_status allocate_private(weft_pool *pool, const weft_host *host, weft_region *region)
{
    if (!weft_arena_fits(&pool->private_arena, region->bytes)) {
        weft_segment segment;
        if (!weft_segment_map(&segment, weft_arena_get_segment_size(&pool->private_arena, region->bytes)))
            return WEFT_FAIL(WEFT_ERROR_MEMORY, "the system has no memory for %s",
                             weft_format_bytes(region->bytes).text);
        const weft_status status = weft_host_commit_pages(host, &segment, 0, 1);
        if (status != WEFT_OK) {
            weft_segment_unmap(&segment);
            return status;
        }
        weft_arena_add_segment(&pool->private_arena, segment);
    }
    region->allocation = weft_arena_allocate(&pool->private_arena, region->bytes);
    region->local = weft_allocation_get_address(region->allocation);
    return WEFT_OK;
}

bool weft_pool_is_decay_due(const weft_pool *pool)
{
    return pool->decay_time != 0 && MPI_Wtime() > pool->decay_time;
}

/* All ranks must have released the same regions, and have finished with them. */
static void decay_arenas(weft_pool *pool)
{
    weft_arena_decay(&pool->private_arena);
    weft_arena_decay(&pool->shared_arena);
    pool->decay_time = MPI_Wtime() + DECAY_PERIOD_SECONDS;
}

void weft_pool_decay(weft_pool *pool, weft_comm *comm)
{
    enum { NONE_DUE, MIN_FINGERPRINT, NOT_MAX_FINGERPRINT, VALUE_COUNT };
    const int64_t fingerprint = (int64_t)pool->shared_arena.fingerprint;
    int64_t minima[VALUE_COUNT] = {!weft_pool_is_decay_due(pool), fingerprint, ~fingerprint};
    weft_comm_allreduce_min(comm, minima, VALUE_COUNT);
    if (!minima[NONE_DUE] && minima[MIN_FINGERPRINT] == ~minima[NOT_MAX_FINGERPRINT])
        decay_arenas(pool);
}

/* Collective, but the status is local. Allocates only if the request fits the budget of every rank. */
static weft_status allocate_region(weft_pool *pool, weft_comm *comm, weft_pool_request request, weft_region *region)
{
    const weft_status budget_status = reserve_budget(pool, comm, request);
    if (budget_status == WEFT_OK)
        *region = (weft_region){.bytes = get_local_bytes(comm, request), .metadata_bytes = request.metadata_bytes};

    enum { OVER_LIMIT, NEEDS_TRIM, WITHIN_LIMIT };
    enum { BUDGET, CAN_SHARE, FITS_PRIVATE, NONE_DUE, MIN_FINGERPRINT, NOT_MAX_FINGERPRINT, VALUE_COUNT };
    const int64_t fingerprint = (int64_t)pool->shared_arena.fingerprint;
    int64_t minima[VALUE_COUNT] = {
        [BUDGET] = budget_status != WEFT_OK                     ? OVER_LIMIT
                   : has_excess_idle_bytes(pool, comm, request) ? NEEDS_TRIM
                                                                : WITHIN_LIMIT,
        [CAN_SHARE] = request.shared && can_share(pool, request),
        [FITS_PRIVATE] = comm->rank >= request.rank_count || weft_arena_fits(&pool->private_arena, request.bytes),
        [NONE_DUE] = pool->decay_time != 0 && !weft_pool_is_decay_due(pool),
        [MIN_FINGERPRINT] = fingerprint,
        [NOT_MAX_FINGERPRINT] = ~fingerprint,
    };
    weft_comm_allreduce_min(comm, minima, VALUE_COUNT);
    if (minima[BUDGET] == OVER_LIMIT)
        return budget_status;
    if (minima[MIN_FINGERPRINT] != ~minima[NOT_MAX_FINGERPRINT])
        return WEFT_FAIL(WEFT_ERROR_DISAGREEMENT, "ranks disagree on which tensors have been destroyed");

    if (!minima[NONE_DUE])
        decay_arenas(pool);
    const bool fits =
        minima[CAN_SHARE] ? weft_arena_fits(&pool->shared_arena, get_total_bytes(request)) : minima[FITS_PRIVATE];
    if (!fits || minima[BUDGET] == NEEDS_TRIM)
        trim_arenas(pool, comm);
    if (minima[CAN_SHARE] && try_allocate_shared(pool, comm, request, region))
        return WEFT_OK;
    return comm->rank < request.rank_count ? allocate_private(pool, &comm->host, region) : WEFT_OK;
}

weft_status weft_pool_reserve(weft_pool *pool, weft_call *call, weft_pool_request request, weft_region *region)
{
    *region = (weft_region){0};
    request.shared = request.shared && call->comm->shares_memory;
    weft_status status = allocate_region(pool, call->comm, request, region);
    if (region->local && !request.is_uninitialized)
        memset(region->local, 0, (size_t)region->bytes);
    status = weft_agree(call, status);
    if (status != WEFT_OK)
        weft_pool_release(pool, region);
    return status;
}

void weft_pool_release(weft_pool *pool, weft_region *region)
{
    if (region->allocation.slab)
        weft_arena_free(region->shared ? &pool->shared_arena : &pool->private_arena, region->allocation);
    weft_budget_release(&pool->budget, region->bytes);
    weft_pool_release_metadata(pool, region->metadata_bytes);
    *region = (weft_region){0};
}

weft_status weft_pool_reserve_metadata(weft_pool *pool, int64_t bytes)
{
    WEFT_TRY(weft_budget_reserve(&pool->budget, bytes));
    pool->metadata_bytes += bytes;
    return WEFT_OK;
}

void weft_pool_release_metadata(weft_pool *pool, int64_t bytes)
{
    weft_budget_release(&pool->budget, bytes);
    pool->metadata_bytes -= bytes;
}

void weft_pool_finalize(weft_pool *pool)
{
    weft_arena_finalize(&pool->private_arena);
    weft_arena_finalize(&pool->shared_arena);
}
