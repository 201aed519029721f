/* Chooses the method. Long runs of a local array are read or written in place, without messages. */
#include "io/transfer.h"

#include "base/element.h"
#include "io/run_iterator.h"
#include "tensor/acquire.h"

/* A shorter run would cost more as a request to the file system than as a copy. */
enum { LONG_RUN_BYTES = 256 << 10, MAX_REQUEST_SIZE = 1 << 24 };
enum { DEFAULT_CHUNK_BYTES = 4 << 20, CHUNKS_PER_WORKSPACE = 32, MIN_CHUNK_SIZE = 4096 };

/* The workspace for a packed tensor is up to this many times the chunk size. */
enum { PACKED_WORKSPACE_FACTOR = 16 };

static weft_status transfer_in_place(const weft_transfer *transfer)
{
    const weft_tensor *tensor = transfer->tensor;
    const int rank = tensor->world->comm.rank;
    weft_run_iterator runs;
    weft_run_iterator_init(&runs, &tensor->dense->layout, rank, !transfer->file->is_output);
    while (runs.run.count > 0) {
        const weft_file_run run = weft_run_iterator_next(&runs, runs.run.file_stride == 1 ? MAX_REQUEST_SIZE : 1);
        WEFT_TRY(
            weft_transfer_do_io(transfer, run.file_offset, run.count,
                                (char *)tensor->dense->local_array + run.offset * weft_type_get_size(tensor->type)));
    }
    return WEFT_OK;
}

/* Collective. Small enough to give each rank chunks_per_rank chunks, and to fit the available memory. */
static int64_t choose_chunk_size(const weft_tensor *tensor, int64_t file_size, int64_t chunks_per_rank)
{
    weft_world *world = tensor->world;
    int64_t available_bytes = weft_world_get_available_bytes(world);
    weft_comm_allreduce_min(&world->comm, &available_bytes, 1);
    const int64_t panel_size = world->settings.panel_size;
    const int64_t bytes = weft_min(panel_size > 0 ? weft_min(panel_size, MAX_REQUEST_SIZE) : DEFAULT_CHUNK_BYTES,
                                   available_bytes / CHUNKS_PER_WORKSPACE);
    const int64_t balanced_size =
        weft_max(weft_ceil_div(file_size, chunks_per_rank * world->comm.size), MIN_CHUNK_SIZE);
    return weft_max(1, weft_min(bytes / weft_type_get_size(tensor->type), weft_min(balanced_size, file_size)));
}

weft_status weft_transfer_run(const weft_transfer *transfer)
{
    const weft_tensor *tensor = transfer->tensor;
    const weft_shape *shape = tensor->shape;
    const bool is_dense = weft_shape_is_nonsymmetric(shape), is_packed = transfer->order == WEFT_FILE_PACKED;
    const int64_t size = is_packed ? weft_shape_get_unique_size(shape) : weft_shape_get_full_size(shape);
    WEFT_TRY(weft_acquire_host_data(transfer->call, WEFT_OK, tensor,
                                    transfer->file->is_output ? WEFT_READ_ONLY : WEFT_READ_WRITE));
    if (size == 0)
        return WEFT_OK;
    const bool has_storage_order =
        is_packed || (is_dense && (transfer->order == WEFT_FILE_FIRST_FASTEST || shape->order <= 1));
    if (has_storage_order &&
        weft_estimate_file_run_length(&tensor->dense->layout) >= LONG_RUN_BYTES / weft_type_get_size(tensor->type))
        return weft_agree(transfer->call, transfer_in_place(transfer));
    if (is_packed && !is_dense)
        return weft_transfer_packed(transfer, choose_chunk_size(tensor, size, PACKED_WORKSPACE_FACTOR));
    return weft_transfer_tiles(transfer, choose_chunk_size(tensor, size, 1));
}
