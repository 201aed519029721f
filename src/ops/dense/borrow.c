/* Direct access to a rank's local array. */
#include "base/element.h"
#include "ops/checks.h"
#include "tensor/replicas.h"

#include <inttypes.h>
#include <string.h>

/* The global index at a local position; it may exceed the extent. */
static int64_t get_global_index(const weft_tensor *tensor, int mode, int64_t position)
{
    const weft_layout *layout = &tensor->dense->layout;
    const weft_chain *chain = &layout->chains[mode];
    const int64_t global_block = position / chain->block_length * weft_chain_get_physical_size(chain, &layout->grid) +
                                 weft_chain_get_residue(chain, &layout->grid, tensor->world->comm.rank);
    return global_block * chain->block_length + position % chain->block_length;
}

static int64_t count_positions(const weft_tensor *tensor, int mode)
{
    const weft_layout *layout = &tensor->dense->layout;
    if (layout->local_size == 0 || !weft_layout_has_rank(layout, tensor->world->comm.rank))
        return 0;
    const weft_chain *chain = &layout->chains[mode];
    const int64_t period = chain->block_length * weft_chain_get_physical_size(chain, &layout->grid);
    const int64_t remaining = weft_max(0, layout->shape.extents[mode] - get_global_index(tensor, mode, 0));
    return remaining / period * chain->block_length + weft_min(remaining % period, chain->block_length);
}

static bool is_dense_tensor(const weft_tensor *tensor, const char *name)
{
    if (weft_check_not_null(tensor, "tensor") == WEFT_OK && weft_check_dense(tensor) == WEFT_OK)
        return true;
    weft_set_error("%s: %s", name, weft_last_error());
    return false;
}

static bool has_position(const weft_tensor *tensor, int mode, int64_t position, const char *name)
{
    if (!is_dense_tensor(tensor, name))
        return false;
    if (mode < 0 || mode >= tensor->shape->order)
        weft_set_error("%s: there is no mode %d in a tensor of order %d", name, mode, tensor->shape->order);
    else if (position < 0 || position >= count_positions(tensor, mode))
        weft_set_error("%s: there is no position %" PRId64 " among the %" PRId64 " of mode %d on this rank", name,
                       position, count_positions(tensor, mode), mode);
    else
        return true;
    return false;
}

int64_t weft_tensor_local_index(const weft_tensor *tensor, int mode, int64_t position)
{
    return has_position(tensor, mode, position, "weft_tensor_local_index") ? get_global_index(tensor, mode, position)
                                                                           : -1;
}

int64_t weft_tensor_local_offset(const weft_tensor *tensor, int mode, int64_t position)
{
    if (!has_position(tensor, mode, position, "weft_tensor_local_offset"))
        return -1;
    if (weft_bitset_test(tensor->dense->layout.coupled_modes, mode)) {
        weft_set_error("weft_tensor_local_offset: mode %d has no offset of its own; use weft_tensor_local_element",
                       mode);
        return -1;
    }
    return weft_layout_get_address_term(&tensor->dense->layout, mode, get_global_index(tensor, mode, position)) %
           tensor->dense->layout.local_size;
}

int64_t weft_tensor_local_element(const weft_tensor *tensor, const int64_t *positions)
{
    static const char name[] = "weft_tensor_local_element";
    if (!is_dense_tensor(tensor, name))
        return -1;
    if (!positions && tensor->shape->order > 0) {
        weft_set_error("%s: positions is NULL", name);
        return -1;
    }
    if (!weft_layout_has_rank(&tensor->dense->layout, tensor->world->comm.rank)) {
        weft_set_error("%s: this rank holds no part of the tensor", name);
        return -1;
    }
    int64_t indices[WEFT_MAX_ORDER], sorted[WEFT_MAX_ORDER], address;
    const int order = tensor->shape->order;
    for (int mode = 0; mode < order; mode++) {
        if (!has_position(tensor, mode, positions[mode], name))
            return -1;
        sorted[mode] = indices[mode] = get_global_index(tensor, mode, positions[mode]);
    }
    if (weft_layout_locate(&tensor->dense->layout, sorted, &address) != 0 &&
        memcmp(sorted, indices, (size_t)order * sizeof *sorted) == 0)
        return address % tensor->dense->layout.local_size;
    weft_set_error("%s: no element is stored under these indices", name);
    return -1;
}

weft_status weft_tensor_borrow(weft_tensor *tensor, weft_block *block)
{
    weft_call call;
    WEFT_TRY(weft_call_init_with_dense(&call, tensor, "weft_tensor_borrow"));
    WEFT_PROFILE_OPERATION(tensor->world->profile, call.name);
    WEFT_TRY(weft_acquire_host_data(&call, weft_check_not_null(block, "block"), tensor, WEFT_READ_WRITE));
    const weft_layout *layout = &tensor->dense->layout;
    const int rank = tensor->world->comm.rank;
    tensor->is_borrowed = true;
    *block = (weft_block){layout->local_size > 0 ? tensor->dense->local_array : NULL,
                          .primary = weft_layout_get_primary(layout, rank) == rank};
    for (int mode = 0; mode < layout->shape.order; mode++) {
        const int g = layout->group_of[mode];
        block->counts[mode] = count_positions(tensor, mode);
        block->strides[mode] = layout->shape.groups[g].size == 1 ? layout->strides[g] : 0;
        if (block->counts[mode] == 0)
            block->data = NULL;
    }
    return WEFT_OK;
}

weft_status weft_tensor_return(weft_tensor *tensor)
{
    weft_call call;
    WEFT_TRY(weft_call_init_with_dense(&call, tensor, "weft_tensor_return"));
    WEFT_PROFILE_OPERATION(tensor->world->profile, call.name);
    call.borrowed_argument = NULL;
    const weft_status status =
        tensor->is_borrowed ? WEFT_OK : WEFT_FAIL(WEFT_ERROR_ARGUMENT, "the tensor is not borrowed");
    WEFT_TRY(weft_tensor_update_locally(&call, status, tensor, WEFT_READ_WRITE, NULL, NULL));
    tensor->is_borrowed = false;
    return WEFT_OK;
}
