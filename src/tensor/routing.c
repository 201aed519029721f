/* In each round, a rank sorts some of its keys by owner, and passes their offsets to the executor. */
#include "tensor/routing.h"

#include "redist/replica_rule.h"
#include "tensor/replicas.h"

#include <string.h>

enum { KEYS_PER_PEER = 1 << 10, MIN_ROUND_SIZE = 1 << 14, MAX_ROUND_SIZE = 1 << 19, MIN_RESIDUAL_COUNT = 16 };

typedef struct {
    const weft_keyed_access *access;
    const weft_layout *layout;
    weft_comm *comm;
    int64_t round_size;

    /* With rounds alone, a low rank's late write could replace a high rank's early one. So ranks write in
     * ascending batches: of one rank, or of WEFT_PRIORITY_COUNT if has_priorities. These are user ranks. */
    int first_rank, last_rank, batch_size;
    bool has_priorities;

    bool is_compensated; /* single-precision sums may be longer than WEFT_MAX_CHAIN_LENGTH */
    int *owner_of;       /* for each peer: the primary rank of its local array, or the grid size if not accessed */
    int *starts, *ends;  /* of each owner's part of the list */
    weft_one_sided_pattern pattern;
} key_router;

static int64_t assign_workspace(key_router *router, char *workspace)
{
    const int64_t key_count = router->round_size, table_bytes = (router->comm->size + 1) * (int64_t)sizeof(int);
    weft_one_sided_pattern *pattern = &router->pattern;
    weft_bump_allocator allocator = {.buffer = workspace};
    weft_one_sided_allocate(pattern, &allocator, key_count, key_count);
    pattern->positions = weft_bump_allocate(&allocator, key_count * (int64_t)sizeof(int64_t));
    pattern->signs = weft_bump_allocate(&allocator, key_count);
    router->owner_of = weft_bump_allocate(&allocator, table_bytes);
    router->starts = weft_bump_allocate(&allocator, table_bytes);
    router->ends = weft_bump_allocate(&allocator, table_bytes);
    if (router->has_priorities)
        pattern->priorities = weft_bump_allocate(&allocator, router->layout->local_size);
    if (router->is_compensated) {
        const int64_t max_capacity = weft_max(MIN_RESIDUAL_COUNT, weft_min(key_count, MIN_ROUND_SIZE));
        pattern->residuals.capacity = INT64_C(1) << (63 - __builtin_clzll((uint64_t)max_capacity));
        pattern->residuals.slots =
            weft_bump_allocate(&allocator, pattern->residuals.capacity * (int64_t)sizeof(weft_residual));
    }
    return allocator.used;
}

/* Collective. Chooses the same rounds and batches on every rank. Returns whether any rank has a key. */
static bool choose_rounds(key_router *router)
{
    enum { MINUS_MAX_KEY_COUNT, FIRST_RANK, MINUS_LAST_RANK, AVAILABLE_BYTES, VALUE_COUNT };
    const weft_keyed_access *access = router->access;
    const int rank = router->comm->user_rank, size = router->comm->size;
    int64_t minima[VALUE_COUNT] = {-access->count, access->count > 0 ? rank : size, access->count > 0 ? -rank : 0,
                                   weft_world_get_available_bytes(access->tensor->world)};
    weft_comm_allreduce_min(router->comm, minima, VALUE_COUNT);
    const int64_t max_key_count = -minima[MINUS_MAX_KEY_COUNT],
                  max_total = weft_saturating_multiply(max_key_count, size);
    router->first_rank = router->pattern.first_priority = (int)minima[FIRST_RANK];
    router->last_rank = (int)-minima[MINUS_LAST_RANK];
    router->is_compensated =
        access->mode == WEFT_ADD && !weft_type_is_double(access->tensor->type) && max_total > WEFT_MAX_CHAIN_LENGTH;
    router->round_size =
        weft_min(max_key_count, weft_max(MIN_ROUND_SIZE, weft_min((int64_t)size * KEYS_PER_PEER, MAX_ROUND_SIZE)));
    while (router->round_size > 1 && assign_workspace(router, NULL) > minima[AVAILABLE_BYTES])
        router->round_size /= 2;

    router->batch_size = size;
    if (access->mode == WEFT_PUT && max_key_count > router->round_size && router->first_rank < router->last_rank) {
        /* Clearing a cache line of priorities costs about as much as sending one key. */
        const int64_t bytes = weft_round_up(router->layout->local_size, WEFT_CACHE_LINE);
        router->has_priorities =
            bytes / WEFT_CACHE_LINE < max_total && bytes <= minima[AVAILABLE_BYTES] - assign_workspace(router, NULL);
        router->batch_size = router->has_priorities ? WEFT_PRIORITY_COUNT : 1;
    }
    return max_key_count > 0;
}

/* A stable counting sort, so that a rank's writes to an element keep their order. */
static void list_keys(key_router *router, int64_t first, int64_t count)
{
    const weft_keyed_access *access = router->access;
    weft_one_sided_pattern *pattern = &router->pattern;
    const int grid_size = weft_grid_get_size(&router->layout->grid);
    const int64_t local_size = router->layout->local_size;
    const weft_divisor divisor = weft_make_divisor(local_size);
    int64_t *positions = pattern->positions, *offsets = pattern->buffers[WEFT_ORIGIN_LIST];
    const int8_t *signs = pattern->signs;
    int *starts = router->starts, *ends = router->ends;

    pattern->count = count;
    if (count > 0) {
        pattern->origin = access->values + first * weft_type_get_size(pattern->type);
        weft_locate_keys(&access->locator, count, access->keys + first, positions, pattern->signs);
    }
    memset(starts, 0, (size_t)(grid_size + 1) * sizeof *starts);
    for (int64_t k = 0; k < count; k++) /* `positions` holds addresses so far */
        if (signs[k] != 0)
            starts[weft_divide(positions[k], divisor) + 1]++;
    for (int owner = 0; owner < grid_size; owner++)
        starts[owner + 1] += starts[owner];
    memcpy(ends, starts, (size_t)(grid_size + 1) * sizeof *ends);
    for (int64_t k = 0; k < count; k++) {
        if (signs[k] == 0)
            continue;
        const int64_t owner = weft_divide(positions[k], divisor), offset = positions[k] - owner * local_size;
        positions[k] = ends[owner]++;
        offsets[positions[k]] = offset;
    }
    for (int peer = 0; peer < pattern->rank_count; peer++) {
        const int start = starts[router->owner_of[peer]], size = ends[router->owner_of[peer]] - start;
        pattern->starts[peer] = (weft_list_size){start, start};
        pattern->sent[peer] = (weft_list_size){size, size};
    }
}

static void run_batches(key_router *router, weft_executor executor)
{
    const weft_layout *layout = router->layout;
    weft_one_sided_pattern *pattern = &router->pattern;
    for (int peer = 0; peer < pattern->rank_count; peer++)
        router->owner_of[peer] =
            weft_layout_has_rank(layout, peer) &&
                    weft_is_replica_accessed(layout, pattern->rank, peer, pattern->mode != WEFT_GET)
                ? weft_layout_get_primary(layout, peer)
                : weft_grid_get_size(&layout->grid);
    if (router->is_compensated)
        memset(pattern->residuals.slots, 0, (size_t)pattern->residuals.capacity * sizeof(weft_residual));
    for (int first_rank = router->first_rank; first_rank <= router->last_rank; first_rank += router->batch_size) {
        const int batch_rank = router->comm->user_rank - first_rank;
        const int64_t count = batch_rank >= 0 && batch_rank < router->batch_size ? router->access->count : 0;
        if (router->has_priorities)
            memset(pattern->priorities, 0, (size_t)layout->local_size);
        for (int64_t first = 0; !weft_comm_allreduce_and(router->comm, first >= count); first += router->round_size) {
            list_keys(router, first, weft_max(0, weft_min(router->round_size, count - first)));
            weft_executor_run_one_sided(&executor, pattern);
        }
    }
}

weft_status weft_route_keys(const weft_keyed_access *access, weft_call *call)
{
    const weft_tensor *tensor = access->tensor;
    weft_world *world = tensor->world;
    weft_comm *comm = &world->comm;
    key_router router = {access, &tensor->dense->layout, comm,
                         .pattern = {comm->rank, comm->size, tensor->type, access->mode,
                                     .target = tensor->dense->local_array,
                                     access->mode == WEFT_GET ? NULL : comm->topology.machine_rank_of}};
    if (!choose_rounds(&router))
        return WEFT_OK;
    WEFT_TRY(weft_world_agree(world, call, WEFT_OK,
                              (weft_workspace_size){.private_bytes = assign_workspace(&router, NULL)}));
    assign_workspace(&router, world->workspace.local);
    weft_one_sided_build_max_schedule(&router.pattern);
    weft_request request = {0};
    const weft_status status = weft_agree(call, weft_request_reserve(&request, &router.pattern.schedule));
    if (status == WEFT_OK)
        run_batches(&router, weft_tensor_make_executor(tensor, &request));
    weft_request_finalize(&request);
    weft_schedule_finalize(&router.pattern.schedule);
    return status;
}
