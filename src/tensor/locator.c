/* Extracts the indices of a batch of keys, a group at a time, and looks up their address terms. */
#include "tensor/locator.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH_SIZE = 256, MAX_TABLE_LENGTH = 1 << 17 };

weft_divisor weft_make_divisor(int64_t divisor)
{
    const int shift = divisor > 1 ? 64 - __builtin_clzll((uint64_t)divisor - 1) : 0;
    __extension__ const unsigned __int128 scaled = (unsigned __int128)1 << (63 + shift);
    return (weft_divisor){(uint64_t)(scaled / (uint64_t)weft_max(divisor, 1)) + 1, shift};
}

/* Whether index i of a group adds i * stride to the address. */
static bool is_linear_group(const weft_layout *layout, int g, int64_t stride)
{
    const int mode = layout->shape.groups[g].first_mode;
    const weft_chain *chain = &layout->chains[mode];
    if (layout->shape.groups[g].size > 1 || layout->strides[g] != stride)
        return false;
    return chain->axis_count == 0 ||
           (chain->axis_count == 1 && weft_layout_is_block_distributed(layout, mode) &&
            weft_grid_get_stride(&layout->grid, chain->axes[0]) * layout->local_size == chain->block_length * stride);
}

void weft_locator_init(weft_locator *locator, const weft_layout *layout, int64_t key_count)
{
    const weft_shape *shape = &layout->shape;
    *locator = (weft_locator){.layout = layout, .linear_size = 1};
    if (layout->local_size == 0)
        key_count = 0;
    else
        while (locator->linear_group_count < shape->group_count &&
               is_linear_group(layout, locator->linear_group_count, locator->linear_size))
            locator->linear_size *= shape->extents[locator->linear_group_count++];
    locator->linear_divisor = weft_make_divisor(locator->linear_size);

    for (int mode = locator->linear_group_count; mode < shape->order; mode++) {
        const int64_t extent = shape->extents[mode];
        locator->divisors[mode] = weft_make_divisor(extent);
        if (extent >= weft_min(key_count, MAX_TABLE_LENGTH))
            continue;
        locator->terms[mode] = weft_allocate(extent, sizeof(int64_t));
        for (int64_t index = 0; locator->terms[mode] && index < extent; index++)
            locator->terms[mode][index] = weft_layout_get_address_term(layout, mode, index);
    }
}

static int64_t get_address_term(const weft_locator *locator, int mode, int64_t index)
{
    return locator->terms[mode] ? locator->terms[mode][index]
                                : weft_layout_get_address_term(locator->layout, mode, index);
}

static int64_t extract_index(int64_t *key, int64_t extent, weft_divisor divisor)
{
    const int64_t quotient = weft_divide(*key, divisor), index = *key - quotient * extent;
    *key = quotient;
    return index;
}

/* Always inlined, so that the common sizes get specialized loops. */
static inline __attribute__((always_inline)) void add_group_terms(const weft_locator *locator, weft_group group,
                                                                  int size, int64_t count, int64_t *restrict quotients,
                                                                  int64_t *restrict addresses, int8_t *restrict signs)
{
    const int64_t extent = locator->layout->shape.extents[group.first_mode];
    const weft_divisor divisor = locator->divisors[group.first_mode];
    for (int64_t k = 0; k < count; k++) {
        int64_t tuple[WEFT_MAX_ORDER];
        for (int i = 0; i < size; i++)
            tuple[i] = extract_index(&quotients[k], extent, divisor);
        if (size > 1)
            signs[k] = (int8_t)(signs[k] * weft_tuple_sort(tuple, size, group.antisymmetric));
        for (int i = 0; i < size; i++)
            addresses[k] += get_address_term(locator, group.first_mode + i, tuple[i]);
    }
}

static void add_pair_terms(const weft_locator *locator, weft_group group, int64_t count, int64_t *quotients,
                           int64_t *addresses, int8_t *signs)
{
    int64_t indices[WEFT_MAX_ORDER] = {0};
    for (int64_t k = 0; k < count; k++) {
        for (int mode = group.first_mode; mode < group.first_mode + group.size; mode++)
            indices[mode] = extract_index(&quotients[k], locator->layout->shape.extents[mode], locator->divisors[mode]);
        signs[k] = (int8_t)(signs[k] * weft_group_sort(group, indices));
        addresses[k] += weft_layout_get_coupling_term(locator->layout, indices);
        for (int mode = group.first_mode; mode < group.first_mode + group.size; mode++)
            addresses[k] += get_address_term(locator, mode, indices[mode]);
    }
}

static void locate_batch(const weft_locator *locator, int64_t count, const int64_t *keys, int64_t *addresses,
                         int8_t *signs)
{
    const weft_shape *shape = &locator->layout->shape;
    int64_t quotients[BATCH_SIZE];
    for (int64_t k = 0; k < count; k++) {
        quotients[k] = keys[k];
        addresses[k] = extract_index(&quotients[k], locator->linear_size, locator->linear_divisor);
    }
    for (int g = locator->linear_group_count; g < shape->group_count; g++) {
        const weft_group group = shape->groups[g];
        if (group.size == 1)
            add_group_terms(locator, group, 1, count, quotients, addresses, signs);
        else if (weft_group_is_pair(group))
            add_pair_terms(locator, group, count, quotients, addresses, signs);
        else if (group.size == 2)
            add_group_terms(locator, group, 2, count, quotients, addresses, signs);
        else
            add_group_terms(locator, group, group.size, count, quotients, addresses, signs);
    }
}

void weft_locate_keys(const weft_locator *locator, int64_t count, const int64_t *keys, int64_t *addresses,
                      int8_t *signs)
{
    /* A tensor that has keys but stores nothing is all forced zeros. */
    const bool has_storage = locator->layout->local_size > 0;
    memset(signs, has_storage, (size_t)count);
    for (int64_t first = 0; has_storage && first < count; first += BATCH_SIZE)
        locate_batch(locator, weft_min(BATCH_SIZE, count - first), keys + first, addresses + first, signs + first);
}

void weft_locator_finalize(weft_locator *locator)
{
    for (int mode = 0; mode < locator->layout->shape.order; mode++)
        free(locator->terms[mode]);
}
