/* The public collectives: validate, plan, agree, run. */
#include "world/collectives.h"

#include <inttypes.h>
#include <stdlib.h>
#include <weft/coll.h>

/* Far above any machine's memory; keeps all counts in range. */
#define MAX_BUFFER_BYTES (INT64_C(1) << 44)

void weft_world_record_algorithms(const weft_world *world, weft_collective collective,
                                  const weft_algorithm_usage *usage)
{
    if (!world->profile)
        return;
    char names[WEFT_MESSAGE_SIZE];
    weft_string_buffer text = weft_string_init(names, sizeof names);
    weft_usage_print(usage, &text);
    if (text.length > 0)
        weft_profile_add_algorithm(world->profile, weft_collective_names[collective], names);
}

static void record_selection(const weft_world *world, const weft_coll_selection *selection)
{
    weft_algorithm_usage usage = {0};
    weft_usage_add(&usage, selection);
    weft_world_record_algorithms(world, selection->collective, &usage);
}

void weft_world_run_collective(weft_world *world, weft_request *request, const weft_collective_plan *plan,
                               weft_type type, weft_bindings bindings)
{
    bindings.add_kernels = weft_get_kernels(world->settings.isa, weft_type_is_double(type) ? WEFT_F64 : WEFT_F32);
    weft_request_start(request, &world->comm, &plan->schedule, bindings);
    weft_request_wait(request);
    record_selection(world, &plan->selection);
}

typedef struct {
    bool is_ready;
    weft_collective_task task;
    weft_collective_plan plan;
    weft_request request;
} cached_plan;

typedef struct {
    cached_plan last; /* of a public call, since programs repeat those */
    cached_plan scalar_sum;
    char *scalar_scratch;
} weft_collectives;

static weft_status update_cached_plan(weft_world *world, cached_plan *cached, weft_collective_task task)
{
    if (cached->is_ready && cached->task.collective == task.collective && cached->task.bytes == task.bytes &&
        cached->task.element_size == task.element_size && cached->task.root == task.root)
        return WEFT_OK;
    WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_PLAN);
    cached->is_ready = false;
    cached->task = task;
    WEFT_TRY(weft_collective_plan_build(&cached->plan, &world->settings.coll_config, world->comm.size, world->comm.rank,
                                        task));
    WEFT_TRY(weft_request_reserve(&cached->request, &cached->plan.schedule));
    cached->is_ready = true;
    return WEFT_OK;
}

static void finalize_cached_plan(cached_plan *cached)
{
    weft_schedule_finalize(&cached->plan.schedule);
    weft_request_finalize(&cached->request);
}

static void finalize_collectives(void *state)
{
    weft_collectives *collectives = state;
    finalize_cached_plan(&collectives->last);
    finalize_cached_plan(&collectives->scalar_sum);
    free(collectives->scalar_scratch);
}

static const weft_extension_key key = {finalize_collectives};

weft_status weft_collectives_init(weft_world *world)
{
    weft_collectives *collectives = weft_world_add_extension(world, &key, sizeof *collectives);
    if (!collectives)
        return WEFT_ERROR_MEMORY;
    const int64_t size = sizeof(weft_scalar);
    WEFT_TRY(update_cached_plan(world, &collectives->scalar_sum,
                                (weft_collective_task){WEFT_ALLREDUCE, size, .element_size = size}));
    collectives->scalar_scratch = weft_allocate(collectives->scalar_sum.plan.scratch_bytes, 1);
    return collectives->scalar_scratch ? WEFT_OK : WEFT_ERROR_MEMORY;
}

weft_scalar weft_world_allreduce_scalar(weft_world *world, weft_scalar value)
{
    weft_collectives *collectives = weft_world_get_extension(world, &key);
    cached_plan *sum = &collectives->scalar_sum;
    const weft_bindings bindings = {
        .buffers = {[WEFT_RESULT_BUFFER] = &value, [WEFT_SCRATCH_BUFFER] = collectives->scalar_scratch}};
    weft_world_run_collective(world, &sum->request, &sum->plan, WEFT_C128, bindings);
    return value;
}

/* A public call's arguments. Those that work in place have no source. */
typedef struct {
    weft_collective collective;
    const char *name, *result_name, *source_name;
    void *result;
    const void *source;
    int64_t count;
    weft_type type;
    int root;
} coll_args;

static bool is_reduction(const coll_args *args)
{
    return args->collective == WEFT_ALLREDUCE || args->collective == WEFT_REDUCE_SCATTER;
}

static int64_t get_element_size(const coll_args *args)
{
    return is_reduction(args) ? weft_type_get_size(args->type) : 1;
}

static weft_status check_buffers(const coll_args *args, int rank_count)
{
    const int64_t block_bytes = weft_saturating_multiply(args->count, get_element_size(args)),
                  total_bytes = weft_saturating_multiply(block_bytes, rank_count);
    const int64_t result_bytes =
                      args->source_name && args->collective != WEFT_REDUCE_SCATTER ? total_bytes : block_bytes,
                  source_bytes = !args->source_name                   ? 0
                                 : args->collective == WEFT_ALLGATHER ? block_bytes
                                                                      : total_bytes;
    if (weft_max(result_bytes, source_bytes) > MAX_BUFFER_BYTES)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is %" PRId64 ", but a buffer has at most %" PRId64 " bytes",
                         is_reduction(args) ? "count" : "bytes", args->count, MAX_BUFFER_BYTES);
    if (result_bytes > 0 && !args->result)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is NULL", args->result_name);
    if (source_bytes > 0 && !args->source)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is NULL", args->source_name);
    if (args->result == MPI_IN_PLACE || args->source == MPI_IN_PLACE)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "MPI_IN_PLACE is not a valid buffer");
    const uintptr_t result = (uintptr_t)args->result, source = (uintptr_t)args->source;
    if (source_bytes > 0 && source < result + (uintptr_t)result_bytes && result < source + (uintptr_t)source_bytes)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s and %s overlap", args->source_name, args->result_name);
    return WEFT_OK;
}

static weft_status check_arguments(const coll_args *args, int rank_count)
{
    if (args->root < 0 || args->root >= rank_count)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "root is %d, but the world's ranks are 0 to %d", args->root,
                         rank_count - 1);
    if ((unsigned)args->type >= WEFT_TYPE_COUNT)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "type is %d, and not WEFT_F32, WEFT_F64, WEFT_C64 or WEFT_C128",
                         (int)args->type);
    if (args->count < 0)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is %" PRId64 ", and not 0 or more",
                         is_reduction(args) ? "count" : "bytes", args->count);
    return check_buffers(args, rank_count);
}

/* MPI counts are ints. A single buffer can be split into several calls, but per-rank blocks cannot. */
static bool fits_int_counts(const coll_args *args, int rank_count)
{
    return !args->source_name || args->count * get_element_size(args) <= WEFT_MAX_MESSAGE / rank_count;
}

static void call_mpi_collective(MPI_Comm comm, const coll_args *args)
{
    MPI_Datatype datatype = !is_reduction(args) ? MPI_BYTE : weft_type_is_double(args->type) ? MPI_DOUBLE : MPI_FLOAT;
    const int64_t bytes = args->count * get_element_size(args),
                  unit_size = get_element_size(args) / weft_type_get_component_count(args->type);
    for (int64_t offset = 0; offset < bytes; offset += WEFT_MAX_MESSAGE) {
        const int count = (int)(weft_min(bytes - offset, WEFT_MAX_MESSAGE) / unit_size);
        char *result = (char *)args->result + offset;
        if (args->collective == WEFT_BCAST)
            MPI_Bcast(result, count, datatype, args->root, comm);
        else if (args->collective == WEFT_ALLREDUCE)
            MPI_Allreduce(MPI_IN_PLACE, result, count, datatype, MPI_SUM, comm);
        else if (args->collective == WEFT_REDUCE_SCATTER)
            MPI_Reduce_scatter_block(args->source, result, count, datatype, MPI_SUM, comm);
        else if (args->collective == WEFT_ALLGATHER)
            MPI_Allgather(args->source, count, datatype, result, count, datatype, comm);
        else
            MPI_Alltoall(args->source, count, datatype, result, count, datatype, comm);
    }
}

static weft_status plan_and_agree(weft_world *world, const coll_args *args, cached_plan *cached)
{
    weft_call call;
    weft_call_init(&call, &world->comm, args->name);
    const bool is_typed = is_reduction(args);
    weft_call_add_integer(&call, is_typed ? "count" : "bytes", args->count);
    weft_call_add_integer(&call, is_typed ? "type" : "root", is_typed ? (int)args->type : args->root);
    WEFT_TRY(weft_agree_on_failure(&call, check_arguments(args, world->comm.size)));
    const weft_collective_task task = {args->collective, args->count * get_element_size(args), get_element_size(args),
                                       world->comm.topology.machine_rank_of[args->root],
                                       fits_int_counts(args, world->comm.size)};
    WEFT_TRY(weft_agree_on_failure(&call, update_cached_plan(world, cached, task)));
    return weft_world_agree(world, &call, WEFT_OK, (weft_workspace_size){cached->plan.scratch_bytes, 0});
}

static weft_status execute_call(weft_world *world, const coll_args *args)
{
    if (!world)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: world is NULL", args->name);
    WEFT_PROFILE_OPERATION(world->profile, args->name);
    cached_plan *last = &((weft_collectives *)weft_world_get_extension(world, &key))->last;
    WEFT_TRY(plan_and_agree(world, args, last));
    WEFT_PROFILE_REGION(world->profile, is_reduction(args) ? WEFT_PROFILE_REDUCE : WEFT_PROFILE_WAIT);
    if (last->plan.selection.uses_mpi) {
        call_mpi_collective(world->comm.user_mpi, args);
        record_selection(world, &last->plan.selection);
        return WEFT_OK;
    }
    const union {
        const void *constant;
        void *writable; /* no step writes to the source */
    } source = {args->source};
    weft_world_run_collective(world, &last->request, &last->plan, args->type,
                              (weft_bindings){.buffers = {[WEFT_RESULT_BUFFER] = args->result,
                                                          [WEFT_SOURCE_BUFFER] = source.writable,
                                                          [WEFT_SCRATCH_BUFFER] = world->workspace.local}});
    return WEFT_OK;
}

weft_status weft_bcast(weft_world *world, void *buffer, int64_t bytes, int root)
{
    return execute_call(world,
                        &(coll_args){WEFT_BCAST, __func__, "buffer", .result = buffer, .count = bytes, .root = root});
}

weft_status weft_allreduce(weft_world *world, void *elements, int64_t count, weft_type type)
{
    return execute_call(
        world, &(coll_args){WEFT_ALLREDUCE, __func__, "elements", .result = elements, .count = count, .type = type});
}

weft_status weft_reduce_scatter(weft_world *world, const void *blocks, void *sum, int64_t count, weft_type type)
{
    return execute_call(world,
                        &(coll_args){WEFT_REDUCE_SCATTER, __func__, "sum", "blocks", sum, blocks, count, .type = type});
}

weft_status weft_allgather(weft_world *world, const void *block, void *blocks, int64_t bytes)
{
    return execute_call(world,
                        &(coll_args){WEFT_ALLGATHER, __func__, "blocks", "block", blocks, block, .count = bytes});
}

weft_status weft_alltoall(weft_world *world, const void *sent_blocks, void *received_blocks, int64_t bytes)
{
    return execute_call(world, &(coll_args){WEFT_ALLTOALL, __func__, "received_blocks", "sent_blocks", received_blocks,
                                            sent_blocks, .count = bytes});
}
