/* A primary local array reaches its replicas by memcpy in shared memory, else by a binomial tree. */
#include "tensor/replicas.h"

#include "redist/replica_rule.h"

#include <stdlib.h>
#include <string.h>

bool weft_tensor_is_addressable(const weft_tensor *tensor, bool is_write)
{
    const int rank_count = tensor->world->comm.size;
    return tensor->dense->shared_base || rank_count == 1 ||
           (!is_write && weft_layout_is_fully_replicated(&tensor->dense->layout, rank_count));
}

static int64_t get_local_bytes(const weft_tensor *tensor)
{
    return tensor->dense->layout.local_size * weft_type_get_size(tensor->type);
}

void weft_tensor_visit_replicas(const weft_tensor *tensor, bool is_write, void (*visit)(void *context, char *base),
                                void *context)
{
    const weft_dense_storage *dense = tensor->dense;
    if (!dense->shared_base)
        visit(context, dense->local_array);
    for (int target = 0; dense->shared_base && weft_layout_has_rank(&dense->layout, target); target++)
        if (weft_layout_get_primary(&dense->layout, target) == 0 &&
            weft_is_replica_accessed(&dense->layout, tensor->world->comm.rank, target, is_write))
            visit(context, (char *)dense->shared_base + target * get_local_bytes(tensor));
}

/* Among the ranks that hold this rank's local array, in rank order, number n receives from n with its highest
 * bit cleared. */
static void build_broadcast(weft_schedule *schedule, const weft_tensor *tensor)
{
    const weft_layout *layout = &tensor->dense->layout;
    const int rank = tensor->world->comm.rank, primary = weft_layout_get_primary(layout, rank);
    int replica_index = 0;
    for (int peer = primary; peer < rank; peer++)
        replica_index += weft_layout_get_primary(layout, peer) == primary;
    int receive_step = WEFT_NO_STEP, peer_index = 0;
    for (int peer = primary; weft_layout_has_rank(layout, peer); peer++) {
        if (weft_layout_get_primary(layout, peer) != primary)
            continue;
        const int distance = abs(peer_index - replica_index);
        const bool is_edge = (distance & (distance - 1)) == 0 && distance > weft_min(peer_index, replica_index);
        peer_index++;
        if (is_edge && peer < rank) {
            receive_step = weft_schedule_receive(schedule, peer, (weft_buffer_offset){0}, get_local_bytes(tensor));
        } else if (is_edge) {
            weft_schedule_send(schedule, peer, (weft_buffer_offset){0}, get_local_bytes(tensor));
            weft_schedule_depend_on(schedule, receive_step);
        }
    }
}

/* Finalizes `pattern`. Calls `update`, unless it is NULL, between the agreement and the messages. */
static weft_status run_pattern(weft_call *call, weft_status local_status, const weft_tensor *tensor,
                               weft_access_mode access, weft_indexed_pattern *pattern, void (*update)(void *context),
                               void *context)
{
    weft_request request = {0};
    weft_executor executor = weft_tensor_make_executor(tensor, &request);
    if (local_status == WEFT_OK)
        local_status = weft_request_reserve(&request, &pattern->schedule);
    const weft_status status = weft_acquire_host_data(call, local_status, tensor, access);
    if (status == WEFT_OK && update)
        update(context);
    if (status == WEFT_OK && pattern->schedule.step_count > 0)
        weft_executor_run_indexed(&executor, pattern);
    weft_request_finalize(&request);
    weft_indexed_pattern_finalize(pattern);
    return status;
}

weft_status weft_tensor_run_exchange(weft_call *call, const weft_tensor *tensor, weft_access_mode access,
                                     const weft_indexed_exchange *exchange)
{
    weft_indexed_pattern pattern;
    weft_indexed_pattern_init(&pattern, exchange);
    return run_pattern(call, WEFT_OK, tensor, access, &pattern, NULL, NULL);
}

weft_status weft_tensor_update_locally(weft_call *call, weft_status local_status, weft_tensor *tensor,
                                       weft_access_mode access, void (*update)(void *context), void *context)
{
    weft_comm *comm = &tensor->world->comm;
    const weft_dense_storage *dense = tensor->dense;
    const int64_t bytes = get_local_bytes(tensor);
    const bool has_replicas = weft_layout_count_replicas(&dense->layout) > 1 && bytes > 0;
    weft_indexed_pattern pattern = {.buffers = {dense->local_array}};
    if (local_status == WEFT_OK && has_replicas && !dense->shared_base && dense->local_array)
        build_broadcast(&pattern.schedule, tensor);
    WEFT_TRY(run_pattern(call, local_status, tensor, access, &pattern, update, context));
    if (!has_replicas || !dense->shared_base)
        return WEFT_OK;
    WEFT_PROFILE_REGION(tensor->world->profile, WEFT_PROFILE_WAIT);
    const int primary = weft_layout_get_primary(&dense->layout, comm->rank);
    weft_comm_barrier(comm);
    if (dense->local_array && primary != comm->rank)
        memcpy(dense->local_array, (char *)dense->shared_base + primary * bytes, (size_t)bytes);
    return WEFT_OK;
}
