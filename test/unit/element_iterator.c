/* The element iterator and the locator, each against weft_layout_locate on random layouts. */
#include "mapping/element_iterator.h"

#include "tensor/locator.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { SEED_COUNT = 3000 };

static int random_below(uint64_t *state, int bound)
{
    return (int)(weft_mix_bits(++*state) % (uint64_t)bound);
}

static weft_group generate_group(uint64_t *state, int first, int size)
{
    weft_group group = weft_make_simple_group(first, size, size > 1 && random_below(state, 2));
    if (size == 4 && random_below(state, 4)) {
        group.bundle_size = 2;
        group.continuation_mask = random_below(state, 2) ? 2 : 0;
        group.antisymmetric_mask = group.continuation_mask && random_below(state, 2) ? 3 : 0;
    }
    return group;
}

static void generate_layout(weft_layout *layout, int seed)
{
    uint64_t state = (uint64_t)seed << 32;
    weft_shape shape = {0};
    for (const int order = random_below(&state, 5); shape.order < order;) {
        const int remaining_modes = order - shape.order;
        const int size = random_below(&state, 2)   ? 1
                         : random_below(&state, 2) ? remaining_modes
                                                   : 1 + random_below(&state, remaining_modes),
                  extent = random_below(&state, 8);
        shape.groups[shape.group_count++] = generate_group(&state, shape.order, size);
        for (int i = 0; i < size; i++)
            shape.extents[shape.order++] = extent;
    }
    weft_layout_init(layout, &shape);
    for (int axes = random_below(&state, 4); axes > 0; axes--) {
        weft_chain replicating = WEFT_UNMAPPED;
        const int mode = random_below(&state, shape.order + 1), size = 2 + random_below(&state, 2);
        weft_chain_append_axis(mode < shape.order ? &layout->chains[mode] : &replicating, &layout->grid, size);
    }
    for (int g = 0; g < shape.group_count; g++) {
        weft_chain *chain = &layout->chains[shape.groups[g].first_mode];
        chain->virtual_size = random_below(&state, 4) ? 1 : 2;
        chain->block_length = shape.groups[g].size == 1 ? 1 + random_below(&state, 4) : 1;
    }
    cr_assert(weft_layout_normalize(layout));
}

/* Counts a run's elements in `visits`, by address. Returns whether all are at the iterator's offsets. */
static bool visit_run(const weft_element_iterator *iterator, int rank, int *visits)
{
    const weft_layout *layout = iterator->layout;
    bool is_correct = iterator->count > 0;
    for (int64_t i = 0, address; is_correct && i < iterator->count; i++) {
        int64_t indices[WEFT_MAX_ORDER], sorted[WEFT_MAX_ORDER];
        memcpy(indices, iterator->indices, sizeof indices);
        indices[iterator->mode] += i * iterator->step;
        memcpy(sorted, indices, sizeof sorted);
        for (int mode = 0; mode < layout->shape.order; mode++)
            is_correct &= indices[mode] < layout->shape.extents[mode];
        is_correct = is_correct && weft_layout_locate(layout, sorted, &address) == 1 &&
                     memcmp(sorted, indices, sizeof sorted) == 0 &&
                     address == weft_layout_get_primary(layout, rank) * layout->local_size + iterator->offset + i;
        if (is_correct)
            visits[address]++;
    }
    return is_correct;
}

Test(iterator, visits_each_stored_element_once_on_each_replica)
{
    for (int seed = 0; seed < SEED_COUNT; seed++) {
        weft_layout layout;
        generate_layout(&layout, seed);
        const int rank_count = weft_grid_get_size(&layout.grid);
        int *visits = calloc((size_t)(rank_count * layout.local_size + 1), sizeof *visits);
        bool is_correct = true;
        weft_element_iterator iterator;
        for (int rank = 0; rank <= rank_count; rank++)
            for (weft_iterator_init(&iterator, &layout, rank); weft_iterator_next(&iterator);)
                is_correct &= visit_run(&iterator, rank, visits);
        int64_t visited = 0;
        for (int64_t address = 0; address < rank_count * layout.local_size; address++) {
            visited += visits[address] > 0;
            is_correct &= visits[address] == 0 || visits[address] == weft_layout_count_replicas(&layout);
        }
        free(visits);
        cr_assert(is_correct && visited == weft_shape_get_unique_size(&layout.shape), "seed %d", seed);
    }
}

Test(iterator, leading_extent_of_one_does_not_shorten_runs)
{
    weft_shape shape;
    weft_layout layout;
    cr_assert_eq(weft_shape_init(&shape, 3, (int64_t[]){1, 1, 50}, NULL), WEFT_OK);
    weft_layout_init(&layout, &shape);
    cr_assert(weft_layout_normalize(&layout));
    weft_element_iterator iterator;
    weft_iterator_init(&iterator, &layout, 0);
    cr_assert(weft_iterator_next(&iterator) && iterator.mode == 2 && iterator.count == 50);
    cr_assert(!weft_iterator_next(&iterator) && !weft_iterator_next(&iterator));
}

Test(locator, finds_every_key_with_tables_and_without)
{
    for (int seed = 0; seed < SEED_COUNT; seed++) {
        weft_layout layout;
        weft_locator locator;
        generate_layout(&layout, seed);
        weft_locator_init(&locator, &layout, seed % 2 ? 1 : 1000);
        bool is_correct = true;
        for (int64_t key = 0; key < weft_shape_get_full_size(&layout.shape); key++) {
            int64_t indices[WEFT_MAX_ORDER], remaining_key = key, expected, address;
            int8_t sign;
            for (int mode = 0; mode < layout.shape.order; remaining_key /= layout.shape.extents[mode++])
                indices[mode] = remaining_key % layout.shape.extents[mode];
            weft_locate_keys(&locator, 1, &key, &address, &sign);
            is_correct &= sign == weft_layout_locate(&layout, indices, &expected) && (!sign || address == expected);
        }
        weft_locator_finalize(&locator);
        cr_assert(is_correct, "seed %d", seed);
    }
}

Test(locator, reciprocal_division_is_exact_near_multiples_up_to_63_bits)
{
    for (int bits = 0; bits < 63; bits++)
        for (int64_t divisor = weft_max(1, ((int64_t)1 << bits) - 3); divisor < ((int64_t)1 << bits) + 4; divisor++) {
            const int64_t max_multiple = INT64_MAX / divisor * divisor;
            const int64_t dividends[] = {0, divisor - 1, divisor, max_multiple - 1, max_multiple, INT64_MAX};
            for (int i = 0; i < WEFT_COUNT_OF(dividends); i++)
                cr_assert_eq(weft_divide(dividends[i], weft_make_divisor(divisor)), dividends[i] / divisor);
        }
}
