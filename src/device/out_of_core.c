/* A chunk is contiguous in the panel, and fits a staging slot. */
#include "device/out_of_core.h"

#include "device/staging.h"

#include <string.h>

void weft_tile_transfer_init(weft_tile_transfer *transfer)
{
    const weft_problem *problem = transfer->address_map->problem;
    const weft_operand_layout *layout = &transfer->plan->layouts[transfer->operand];
    int64_t lengths[WEFT_MAX_INDICES],
        slot_capacity = weft_get_slot_bytes(transfer->device) / weft_type_get_size(problem->type);
    for (int i = 0; i < problem->index_count; i++)
        lengths[i] = transfer->tile[i].count;
    weft_device_plan_get_strides(transfer->plan, transfer->operand, lengths, transfer->strides);
    for (transfer->full_index_count = 0; transfer->full_index_count < layout->count &&
                                         lengths[layout->order[transfer->full_index_count]] <= slot_capacity;
         transfer->full_index_count++)
        slot_capacity /= lengths[layout->order[transfer->full_index_count]];
    transfer->length = slot_capacity;
    transfer->chunk_count = 1;
    transfer->completed_count = 0;
    for (int position = transfer->full_index_count; position < layout->count; position++)
        transfer->chunk_count *=
            weft_ceil_div(lengths[layout->order[position]], position == transfer->full_index_count ? slot_capacity : 1);
}

/* Returns the chunk's offset in the panel, in bytes. */
static int64_t get_chunk_box(const weft_tile_transfer *transfer, int64_t chunk, weft_interval *box, int64_t *bytes)
{
    const weft_operand_layout *layout = &transfer->plan->layouts[transfer->operand];
    const int64_t element_size = weft_type_get_size(transfer->address_map->problem->type);
    int64_t offset = 0;
    memcpy(box, transfer->tile, sizeof transfer->tile);
    *bytes = element_size;
    for (int position = 0; position < layout->count; position++) {
        const int i = layout->order[position];
        const int64_t length = position < transfer->full_index_count    ? box[i].count
                               : position == transfer->full_index_count ? transfer->length
                                                                        : 1;
        const int64_t part_count = weft_ceil_div(box[i].count, length), start = chunk % part_count * length;
        chunk /= part_count;
        box[i] = (weft_interval){box[i].start + start, weft_min(length, box[i].count - start)};
        offset += start * transfer->strides[i];
        *bytes *= box[i].count;
    }
    return offset * element_size;
}

static int64_t locate_chunk(const void *transfer, int64_t chunk, int64_t *bytes)
{
    weft_interval box[WEFT_MAX_INDICES];
    return get_chunk_box(transfer, chunk, box, bytes);
}

static void copy_chunk(const void *context, int64_t chunk, char *slot)
{
    const weft_tile_transfer *transfer = context;
    const weft_problem *problem = transfer->address_map->problem;
    const bool is_output = transfer->operand == WEFT_OUTPUT;
    weft_interval box[WEFT_MAX_INDICES];
    int64_t bytes;
    get_chunk_box(transfer, chunk, box, &bytes);
    weft_axpby axpby = transfer->axpby;
    WEFT_FOR_EACH (region, weft_get_regions(transfer->address_map->region_group)) {
        weft_loop_nest nest;
        weft_nest_init(&nest);
        *(is_output ? &nest.to : &nest.from) = -transfer->stored.origin;
        bool has_zeros = weft_address_map_build_nest(
            transfer->address_map, box, ~(weft_bitset)0,
            (weft_dense_buffer){transfer->strides, is_output, WEFT_ANY_OWNER, .region = (weft_triangle_region)region},
            &nest);
        has_zeros |=
            region != WEFT_REGION_FULL && weft_shape_has_antisymmetry(&transfer->address_map->view->layout->shape);
        if (!is_output && region <= WEFT_REGION_UPPER &&
            (has_zeros || weft_problem_get_private(problem, transfer->operand))) {
            memset(slot, 0, (size_t)bytes);
            axpby.beta = weft_scalar_from_real(1);
        }
        if (weft_nest_get_size(&nest) > 0)
            weft_copy_in_threads(transfer->device, problem->type, &nest, axpby,
                                 is_output ? slot : transfer->stored.data, is_output ? transfer->stored.data : slot);
    }
}

void weft_tile_transfer_advance(weft_tile_transfer *transfer, int64_t chunk_count)
{
    const int64_t first = transfer->completed_count;
    transfer->completed_count += weft_min(chunk_count, transfer->chunk_count - first);
    const bool is_output = transfer->operand == WEFT_OUTPUT;
    const weft_staged_transfer staged_transfer = {is_output ? WEFT_DOWNLOAD_STREAM : WEFT_UPLOAD_STREAM,
                                                  transfer->panel, transfer, locate_chunk, copy_chunk};
    if (first < transfer->completed_count)
        (is_output ? weft_stage_to_host : weft_stage_to_device)(transfer->device, &staged_transfer, first,
                                                                transfer->completed_count);
}
