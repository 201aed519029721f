/* Validates a rank's box and array, for a get, a put or an accumulate. */
#include "base/element.h"
#include "ops/box_copy.h"
#include "tensor/acquire.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static weft_status set_strides(weft_box_copy *copy, weft_bitset fixed_modes, const int64_t *strides)
{
    int64_t span = 1;
    const int order = copy->tensor->shape->order;
    for (int mode = 0, stride_index = 0; mode < order; mode++) {
        const int64_t stride = strides && !weft_bitset_test(fixed_modes, mode) ? strides[stride_index++] : span;
        if (stride == 0 && copy->mode == WEFT_GET && copy->box[mode].count > 1)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                             "strides[%d] is 0, so %" PRId64 " elements would be written to one address",
                             stride_index - 1, copy->box[mode].count);
        copy->strides[mode] = copy->box[mode].count > 1 ? stride : span;
        span = weft_saturating_add(
            span, weft_saturating_multiply(llabs(weft_max(stride, -WEFT_SATURATED_SIZE)), copy->box[mode].count - 1));
    }
    if (weft_saturating_multiply(span, weft_type_get_size(copy->tensor->type)) == WEFT_SATURATED_SIZE)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "with these strides, the array's size in bytes overflows 63 bits");
    return WEFT_OK;
}

/* Searches the array along `modes` from *offset, which becomes the offset of a nonzero element. */
static bool has_nonzero(const weft_box_copy *copy, weft_bitset modes, int64_t *offset)
{
    if (modes == 0)
        return !weft_element_is_zero(copy->tensor->type, copy->array, *offset);
    const int mode = 63 - __builtin_clzll(modes);
    const int64_t start = *offset;
    for (int64_t position = 0; position < copy->box[mode].count; position++) {
        *offset = start + position * copy->strides[mode];
        if (has_nonzero(copy, modes & ~weft_bitset_single(mode), offset))
            return true;
    }
    return false;
}

static weft_status check_diagonal(const weft_box_copy *copy, int first_mode, int second_mode)
{
    const weft_bitset other_modes = weft_bitset_first_n(copy->tensor->shape->order) & ~weft_bitset_single(first_mode) &
                                    ~weft_bitset_single(second_mode);
    for (int64_t position = 0; position < copy->box[first_mode].count; position++) {
        const int64_t index = weft_index_set_get(&copy->box[first_mode], position),
                      paired_position = weft_index_set_find(&copy->box[second_mode], index);
        int64_t offset = position * copy->strides[first_mode] + paired_position * copy->strides[second_mode];
        if (paired_position != WEFT_NOT_IN_SET && has_nonzero(copy, other_modes, &offset))
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                             "array[%" PRId64 "] is not zero, but antisymmetry forces zero where modes %d and %d "
                             "both have index %" PRId64,
                             offset, first_mode, second_mode, index);
    }
    return WEFT_OK;
}

/* Recurses over a pair symmetry's modes up to `mode`, given the indices of the later ones. */
static weft_status check_equal_bundles(const weft_box_copy *copy, weft_group pair, int mode, int64_t *indices,
                                       int64_t offset)
{
    if (mode >= pair.first_mode) {
        for (int64_t position = 0; position < copy->box[mode].count; position++) {
            indices[mode] = weft_index_set_get(&copy->box[mode], position);
            WEFT_TRY(check_equal_bundles(copy, pair, mode - 1, indices, offset + position * copy->strides[mode]));
        }
        return WEFT_OK;
    }
    int64_t sorted[WEFT_MAX_ORDER];
    memcpy(&sorted[pair.first_mode], &indices[pair.first_mode], pair.size * sizeof *sorted);
    const weft_bitset other_modes = weft_bitset_first_n(copy->tensor->shape->order) & ~weft_group_get_modes(pair);
    if (weft_group_sort(pair, sorted) != 0 || !has_nonzero(copy, other_modes, &offset))
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                     "array[%" PRId64 "] is not zero, but antisymmetry forces zero where the two bundles of "
                     "modes %d to %d have the same indices",
                     offset, pair.first_mode, weft_group_get_last_mode(pair));
}

static weft_status check_forced_zeros(const weft_box_copy *copy)
{
    const weft_layout *layout = &copy->tensor->dense->layout;
    for (int mode = 0; mode < layout->shape.order; mode++) {
        const weft_group group = weft_layout_get_group(layout, mode), inner = weft_group_get_subgroup(group, mode);
        for (int earlier = inner.first_mode; inner.antisymmetric && earlier < mode; earlier++)
            WEFT_TRY(check_diagonal(copy, earlier, mode));
        if (weft_group_is_pair(group) && group.antisymmetric && mode == weft_group_get_last_mode(group))
            WEFT_TRY(check_equal_bundles(copy, group, mode, (int64_t[WEFT_MAX_ORDER]){0}, 0));
    }
    return WEFT_OK;
}

static weft_status init_copy(weft_box_copy *copy, const weft_selection *box, const int64_t *strides)
{
    const weft_shape *shape = copy->tensor->shape;
    if (!copy->array)
        return WEFT_OK;
    WEFT_TRY(weft_box_init(copy->box, shape, box, "box"));
    for (int mode = 0; mode < shape->order; mode++) {
        if (box && box[mode].kind == WEFT_SELECT_LIST)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "box[%d] is a list, expected a range or an index", mode);
        if (copy->box[mode].count == 0)
            copy->array = NULL;
    }
    if (!copy->array)
        return WEFT_OK;
    WEFT_TRY(set_strides(copy, weft_get_fixed_modes(box, shape->order), strides));
    return copy->mode == WEFT_GET ? WEFT_OK : check_forced_zeros(copy);
}

static weft_status copy_box(const weft_tensor *tensor, weft_transfer_mode mode, const weft_selection *box,
                            const void *array, const int64_t *strides)
{
    static const char *const names[] = {"weft_tensor_get_box", "weft_tensor_put_box", "weft_tensor_accumulate_box"};
    weft_call call;
    WEFT_TRY(weft_call_init_with_dense(&call, tensor, names[mode]));
    WEFT_PROFILE_OPERATION(tensor->world->profile, call.name);
    weft_box_copy copy = {tensor, mode, .array = weft_cast_away_const(array)};
    const weft_status status = init_copy(&copy, box, strides);
    if (tensor->dense->coherence)
        WEFT_TRY(weft_acquire_host_data(&call, status, tensor, mode == WEFT_GET ? WEFT_READ_ONLY : WEFT_READ_WRITE));
    return weft_copy_boxes(&copy, &call, status);
}

weft_status weft_tensor_get_box(const weft_tensor *tensor, const weft_selection *box, void *array,
                                const int64_t *strides)
{
    return copy_box(tensor, WEFT_GET, box, array, strides);
}

weft_status weft_tensor_put_box(weft_tensor *tensor, const weft_selection *box, const void *array,
                                const int64_t *strides)
{
    return copy_box(tensor, WEFT_PUT, box, array, strides);
}

weft_status weft_tensor_accumulate_box(weft_tensor *tensor, const weft_selection *box, const void *array,
                                       const int64_t *strides)
{
    return copy_box(tensor, WEFT_ADD, box, array, strides);
}
