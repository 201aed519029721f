/* Splits the full tensor into tiles that are a few long runs of the file. In each round, each rank transfers
 * one tile by a box copy, through a buffer in file order. */
#include "base/element.h"
#include "io/transfer.h"
#include "ops/box_copy.h"

/* A transposition needs this many elements that are consecutive in the tensor, to use whole cache lines. */
enum { MIN_TRANSPOSE_RUN = 32 };

typedef struct {
    const weft_transfer *transfer;
    int order;
    const int64_t *extents;
    int modes[WEFT_MAX_ORDER];                                /* the file's fastest first */
    int64_t lengths[WEFT_MAX_ORDER], strides[WEFT_MAX_ORDER]; /* of each mode: in a tile, and in the file */
    int64_t tile_size, tile_count;
    weft_box_copy copy;
} tile_transfer;

static void choose_lengths(tile_transfer *tiles, int64_t chunk_size)
{
    const int order = tiles->order;
    const int64_t *extents = tiles->extents;
    const bool transposes = tiles->transfer->order == WEFT_FILE_LAST_FASTEST;
    const int64_t min_run_length = transposes ? weft_min(MIN_TRANSPOSE_RUN, chunk_size) : 1;
    tiles->tile_size = tiles->tile_count = 1;
    for (int mode = 0; mode < order; mode++) {
        tiles->modes[mode] = transposes ? order - 1 - mode : mode;
        tiles->lengths[mode] = weft_min(extents[mode], min_run_length / tiles->tile_size);
        tiles->tile_size *= tiles->lengths[mode];
    }
    int64_t stride = 1;
    for (const int *mode = tiles->modes; mode < tiles->modes + order; mode++) {
        const int64_t outer_size = tiles->tile_size / tiles->lengths[*mode];
        tiles->lengths[*mode] = weft_min(extents[*mode], chunk_size / outer_size);
        tiles->tile_size = outer_size * tiles->lengths[*mode];
        tiles->tile_count *= weft_ceil_div(extents[*mode], tiles->lengths[*mode]);
        tiles->strides[*mode] = stride;
        stride *= extents[*mode];
    }
}

/* Tiles are numbered first mode fastest, so that a rank's tiles are near its default local array. */
static void select_tile(tile_transfer *tiles, int64_t tile, char *buffer)
{
    weft_box_copy *copy = &tiles->copy;
    for (int mode = 0; mode < tiles->order; mode++) {
        const int64_t extent = tiles->extents[mode], length = tiles->lengths[mode];
        const int64_t part_count = weft_ceil_div(extent, length), low = tile % part_count * length;
        const int64_t count = weft_min(length, extent - low);
        copy->box[mode] = (weft_index_set){count, low, low + count, .step = 1};
        tile /= part_count;
    }
    int64_t stride = 1;
    for (const int *mode = tiles->modes; mode < tiles->modes + tiles->order; mode++) {
        copy->strides[*mode] = stride;
        stride *= copy->box[*mode].count;
    }
    copy->array = buffer;
}

/* Reads or writes the part of the tile that the file's `depth` fastest modes span. */
static weft_status transfer_tile(const tile_transfer *tiles, int depth, int64_t file_offset, char *elements)
{
    if (depth == 0)
        return weft_transfer_do_io(tiles->transfer, file_offset, 1, elements);
    const int mode = tiles->modes[depth - 1];
    const weft_index_set index_set = tiles->copy.box[mode];
    const int64_t stride = tiles->copy.strides[mode];
    if (stride == tiles->strides[mode])
        return weft_transfer_do_io(tiles->transfer, file_offset + index_set.low * stride, index_set.count * stride,
                                   elements);
    for (int64_t k = 0; k < index_set.count; k++)
        WEFT_TRY(transfer_tile(tiles, depth - 1, file_offset + (index_set.low + k) * tiles->strides[mode],
                               elements + k * stride * weft_type_get_size(tiles->copy.tensor->type)));
    return WEFT_OK;
}

static weft_status run_rounds(tile_transfer *tiles, char *buffer)
{
    weft_call *call = tiles->transfer->call;
    const weft_comm *comm = call->comm;
    const int64_t first = weft_get_part_start(tiles->tile_count, comm->size, comm->rank),
                  end = weft_get_part_start(tiles->tile_count, comm->size, comm->rank + 1);
    weft_status local_status = WEFT_OK;
    for (int64_t tile = first; tile < first + weft_ceil_div(tiles->tile_count, comm->size); tile++) {
        select_tile(tiles, tile, tile < end ? buffer : NULL);
        if (tile < end && tiles->copy.mode == WEFT_PUT)
            local_status = transfer_tile(tiles, tiles->order, 0, buffer);
        WEFT_TRY(weft_copy_boxes(&tiles->copy, call, local_status));
        if (tile < end && tiles->copy.mode == WEFT_GET)
            local_status = transfer_tile(tiles, tiles->order, 0, buffer);
    }
    return weft_agree(call, local_status);
}

weft_status weft_transfer_tiles(const weft_transfer *transfer, int64_t chunk_size)
{
    const weft_tensor *tensor = transfer->tensor;
    weft_world *world = tensor->world;
    tile_transfer tiles = {transfer, tensor->shape->order, tensor->shape->extents,
                           .copy = {tensor, transfer->file->is_output ? WEFT_GET : WEFT_PUT}};
    choose_lengths(&tiles, chunk_size);
    /* The box copy uses the workspace, so the buffer is a separate region. */
    const weft_pool_request request = {world->comm.size, tiles.tile_size * weft_type_get_size(tensor->type),
                                       .is_uninitialized = true};
    if (!weft_comm_allreduce_and(&world->comm, request.bytes <= world->pool.budget.limit - world->pool.budget.used))
        weft_world_release_workspace(world);
    weft_region buffer;
    WEFT_TRY(weft_pool_reserve(&world->pool, transfer->call, request, &buffer));
    const weft_status global_status = run_rounds(&tiles, buffer.local);
    weft_pool_release(&world->pool, &buffer);
    return global_status;
}
