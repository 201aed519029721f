/* Two-phase I/O for packed tensors. A window slides over the file, and each rank reads or writes one chunk of
 * it. The chunks are the targets of a one-sided pattern, whose origins list the runs of their local arrays. */
#include "io/run_iterator.h"
#include "io/transfer.h"
#include "tensor/replicas.h"

#include <string.h>

/* One list has at most chunk_size runs, and this many times chunk_size elements. */
enum { CHUNKS_PER_LIST = 2 };

typedef struct {
    const weft_transfer *transfer;
    int64_t chunk_size;
    weft_run_iterator runs;
    weft_one_sided_pattern pattern;
} packed_transfer;

static int64_t assign_workspace(packed_transfer *packed, void *workspace)
{
    weft_one_sided_pattern *pattern = &packed->pattern;
    weft_bump_allocator allocator = {.buffer = workspace};
    pattern->target = weft_bump_allocate(&allocator, packed->chunk_size * weft_type_get_size(pattern->type));
    weft_one_sided_allocate(pattern, &allocator, packed->chunk_size, CHUNKS_PER_LIST * packed->chunk_size);
    return allocator.used;
}

/* Returns whether this rank has more runs in the window than fit in one list. */
static bool list_runs(packed_transfer *packed, int64_t window_start)
{
    weft_one_sided_pattern *pattern = &packed->pattern;
    const int64_t chunk_size = packed->chunk_size, window_end = window_start + pattern->rank_count * chunk_size;
    const int64_t base =
        pattern->is_origin_shared ? pattern->rank * packed->transfer->tensor->dense->layout.local_size : 0;
    const weft_file_run *next = &packed->runs.run;
    weft_run_entry *list = pattern->buffers[WEFT_ORIGIN_LIST];
    memset(pattern->sent, 0, (size_t)pattern->rank_count * sizeof *pattern->sent);
    pattern->count = 0;
    for (int64_t value_count = 0; next->count > 0 && next->file_offset < window_end;) {
        const int64_t available = CHUNKS_PER_LIST * chunk_size - value_count;
        if (available == 0 || pattern->count == chunk_size)
            return true;
        const int64_t target = (next->file_offset - window_start) / chunk_size,
                      offset = (next->file_offset - window_start) % chunk_size;
        const weft_file_run run = weft_run_iterator_next(
            &packed->runs, weft_min(available, weft_ceil_div(chunk_size - offset, next->file_stride)));
        if (pattern->sent[target].entries++ == 0)
            pattern->starts[target] = (weft_list_size){(int)pattern->count, (int)value_count};
        pattern->sent[target].values += (int)run.count;
        list[pattern->count++] = (weft_run_entry){base + run.offset, (int32_t)offset, (int32_t)run.count,
                                                  run.count > 1 ? (int32_t)run.file_stride : 1};
        value_count += run.count;
    }
    return false;
}

static weft_status transfer_windows(packed_transfer *packed, weft_request *request)
{
    const weft_transfer *transfer = packed->transfer;
    weft_one_sided_pattern *pattern = &packed->pattern;
    weft_executor executor = weft_tensor_make_executor(transfer->tensor, request);
    const int64_t size = weft_shape_get_unique_size(transfer->tensor->shape);
    weft_one_sided_build_max_schedule(pattern);
    WEFT_TRY(weft_agree(transfer->call, weft_request_reserve(request, &pattern->schedule)));
    weft_status local_status = WEFT_OK;
    for (int64_t start = 0; start < size; start += pattern->rank_count * packed->chunk_size) {
        const int64_t first = start + pattern->rank * packed->chunk_size;
        const int64_t count = weft_min(packed->chunk_size, size - first);
        if (count > 0 && pattern->mode == WEFT_GET)
            local_status = weft_transfer_do_io(transfer, first, count, pattern->target);
        do {
            transfer->call->any_flag = list_runs(packed, start);
            WEFT_TRY(weft_agree(transfer->call, local_status));
            weft_executor_run_one_sided(&executor, pattern);
        } while (transfer->call->any_flag);
        if (count > 0 && pattern->mode == WEFT_PUT)
            local_status = weft_transfer_do_io(transfer, first, count, pattern->target);
    }
    return weft_agree(transfer->call, local_status);
}

weft_status weft_transfer_packed(const weft_transfer *transfer, int64_t chunk_size)
{
    const weft_tensor *tensor = transfer->tensor;
    const weft_dense_storage *dense = tensor->dense;
    weft_world *world = tensor->world;
    packed_transfer packed = {transfer, chunk_size,
                              .pattern = {world->comm.rank, world->comm.size, tensor->type,
                                          transfer->file->is_output ? WEFT_PUT : WEFT_GET,
                                          dense->shared_base ? dense->shared_base : dense->local_array,
                                          .has_runs = true, .is_origin_shared = dense->shared_base != NULL}};
    WEFT_TRY(weft_world_agree(world, transfer->call, WEFT_OK,
                              (weft_workspace_size){.private_bytes = assign_workspace(&packed, NULL)}));
    assign_workspace(&packed, world->workspace.local);
    weft_run_iterator_init(&packed.runs, &dense->layout, world->comm.rank, !transfer->file->is_output);
    weft_request request = {0};
    const weft_status status = transfer_windows(&packed, &request);
    weft_request_finalize(&request);
    weft_schedule_finalize(&packed.pattern.schedule);
    return status;
}
