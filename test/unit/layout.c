/* Chains, layouts and the default layout, on up to thousands of ranks. */
#include "harness/check.h"
#include "mapping/default_layout.h"
#include "mapping/notation.h"
#include "reference/generate.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static weft_shape create_shape(const reference_tensor *reference)
{
    weft_shape shape;
    cr_assert_eq(weft_shape_init(&shape, reference->order, reference->extents, reference->symmetry), WEFT_OK, "%s",
                 weft_last_error());
    return shape;
}

static weft_layout parse_layout(const reference_tensor *reference, const char *mapping)
{
    const weft_shape shape = create_shape(reference);
    weft_layout layout;
    cr_assert_eq(weft_layout_parse(&layout, &shape, 1 << 30, mapping), WEFT_OK, "%s", weft_last_error());
    return layout;
}

static weft_layout create_default_layout(const reference_tensor *reference, int rank_count)
{
    const weft_shape shape = create_shape(reference);
    weft_layout layout;
    cr_assert(weft_layout_distribute(&layout, &shape, rank_count), "%s on %d ranks", reference->symmetry, rank_count);
    return layout;
}

static reference_tensor create_reference_shape(const char *spec)
{
    return reference_create_shape(WEFT_F64, spec,
                                  EXTENTS(['a' ... 'f'] = 11, ['i' ... 'l'] = 5, ['u'] = 1, ['x'] = 97));
}

static const char *const specs[] = {"",
                                    "u",
                                    "z",
                                    "x",
                                    "xa",
                                    "aui",
                                    "iajb",
                                    "(ab)",
                                    "[ab]",
                                    "i[ab]",
                                    "(abc)",
                                    "[abc]i",
                                    "[ab](ij)",
                                    "[ijkl]",
                                    "(ijkl)a",
                                    "[uu]a",
                                    "(ai|bj)",
                                    "[ia|jb]",
                                    "((ij)|(kl))",
                                    "u([ab]|[cd])i",
                                    "[(ijk)|(ijk)]",
                                    "([ij]k|[ij]k)",
                                    "(i[jk]|i[jk])",
                                    "(ui|uj)"};

static int locate_key(const weft_layout *layout, int64_t key, int64_t indices[], int64_t *address)
{
    for (int mode = 0; mode < layout->shape.order; key /= layout->shape.extents[mode++])
        indices[mode] = key % layout->shape.extents[mode];
    return weft_layout_locate(layout, indices, address);
}

/* By the definition of a chain, with no help from the library's arithmetic. */
static int compute_owner(const weft_layout *layout, const int64_t *indices)
{
    int coordinates[WEFT_MAX_AXES] = {0}, rank = 0;
    for (int mode = 0; mode < layout->shape.order; mode++) {
        const weft_chain *chain = &layout->chains[mode];
        int64_t remaining_index = indices[mode] / chain->block_length;
        for (int link = 0; link < chain->axis_count; remaining_index /= layout->grid.sizes[chain->axes[link++]])
            coordinates[chain->axes[link]] = (int)(remaining_index % layout->grid.sizes[chain->axes[link]]);
    }
    for (int axis = layout->grid.axis_count - 1; axis >= 0; axis--)
        rank = rank * layout->grid.sizes[axis] + coordinates[axis];
    return rank;
}

static int compare_addresses(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* Returns an error message, or NULL. `addresses` has one entry for every key. */
static const char *find_address_error(const weft_layout *layout, const reference_tensor *reference, int64_t *addresses)
{
    int64_t count = 0, indices[WEFT_MAX_ORDER];
    for (int64_t key = 0; key < reference->size; key++) {
        int64_t canonical, address, canonical_address;
        const int sign = reference_get_canonical_key(reference, key, &canonical);
        if (locate_key(layout, key, indices, &address) != sign)
            return "a wrong sign";
        if (sign == 0)
            continue;
        if (address < 0 || address / layout->local_size != compute_owner(layout, indices))
            return "an element outside its owner's local array";
        locate_key(layout, canonical, indices, &canonical_address);
        if (address != canonical_address)
            return "two addresses for one element";
        if (key == canonical)
            addresses[count++] = address;
    }
    qsort(addresses, (size_t)count, sizeof *addresses, compare_addresses);
    for (int64_t i = 1; i < count; i++)
        if (addresses[i] == addresses[i - 1])
            return "one address for two elements";
    return count == weft_shape_get_unique_size(&layout->shape) ? NULL : "a wrong number of elements";
}

static void expect_valid_addresses(const weft_layout *layout, const reference_tensor *reference)
{
    int64_t *addresses = checked_calloc(reference->size, sizeof *addresses);
    const char *error = find_address_error(layout, reference, addresses);
    free(addresses);
    char mapping[WEFT_MAPPING_SIZE];
    weft_string_buffer text = weft_string_init(mapping, sizeof mapping);
    weft_layout_print(layout, &text);
    cr_assert_null(error, "%s in \"%s\" mapped as \"%s\"", error, reference->symmetry, mapping);
}

static const int rank_counts[] = {1, 2, 3, 4, 6, 7, 8, 12, 30, 64, 97, 360, 1024, 2310, 4096, 4099};

/* Calls `check` on random mappings of each spec on each number of ranks. */
static void check_random_layouts(void (*check)(const weft_layout *layout, const reference_tensor *reference))
{
    rng_state rng = rng_init(1, 0);
    for (int s = 0; s < WEFT_COUNT_OF(specs); s++)
        for (int iteration = 0; iteration < 5 * WEFT_COUNT_OF(rank_counts); iteration++) {
            const reference_tensor reference = create_reference_shape(specs[s]);
            char mapping[MAPPING_SIZE];
            generate_mapping(&rng, &reference, rank_counts[iteration % WEFT_COUNT_OF(rank_counts)], mapping);
            const weft_layout layout = parse_layout(&reference, mapping);
            check(&layout, &reference);
        }
}

Test(layout, addresses_are_unique_and_inside_the_owners_local_array)
{
    check_random_layouts(expect_valid_addresses);
}

static void expect_equal_replica_sets(const weft_layout *layout, const reference_tensor *reference)
{
    const int rank_count = weft_grid_get_size(&layout->grid), replicas = weft_layout_count_replicas(layout);
    int *replica_counts = checked_calloc(rank_count, sizeof *replica_counts);
    bool is_valid = true;
    for (int rank = 0; rank < rank_count; rank++) {
        const int primary = weft_layout_get_primary(layout, rank);
        is_valid &= primary <= rank && weft_layout_get_primary(layout, rank + rank_count) == primary;
        replica_counts[primary]++;
    }
    for (int rank = 0; rank < rank_count; rank++)
        is_valid &= replica_counts[rank] == (weft_layout_get_primary(layout, rank) == rank ? replicas : 0);
    free(replica_counts);
    cr_assert(is_valid, "\"%s\" on %d ranks", reference->symmetry, rank_count);
}

Test(layout, replica_counts_are_equal_and_the_lowest_rank_is_primary)
{
    check_random_layouts(expect_equal_replica_sets);
}

static void expect_normal_form(const weft_layout *layout, const reference_tensor *reference)
{
    weft_layout normalized = *layout;
    cr_assert(weft_layout_normalize(&normalized) && weft_layout_equal(&normalized, layout), "\"%s\"",
              reference->symmetry);
    for (int mode = 0; mode < reference->order; mode++)
        cr_assert_eq(weft_chain_get_phase(&layout->chains[mode], &layout->grid),
                     weft_chain_get_phase(&layout->chains[reference_get_leading_mode(reference, mode)], &layout->grid));
}

Test(layout, normalization_equalizes_group_phases_and_is_idempotent)
{
    check_random_layouts(expect_normal_form);
}

Test(layout, group_phase_is_the_least_common_multiple)
{
    static const struct {
        const char *mapping;
        int64_t phase;
    } groups[] = {{"2x3x3: p0, p1, p2", 6}, {"2x2x2: p0*p1*p2, -, -", 8},  {"4x6: p0, v2, p1", 12},
                  {"2x3: v2, -, p1*p0", 6}, {"181x191: p0, p1, -", 34571}, {"1: -, -, -", 1}};
    const reference_tensor reference = create_reference_shape("[abc]");
    for (int i = 0; i < WEFT_COUNT_OF(groups); i++) {
        const weft_layout layout = parse_layout(&reference, groups[i].mapping);
        for (int mode = 0; mode < reference.order; mode++)
            cr_assert_eq(weft_chain_get_phase(&layout.chains[mode], &layout.grid), groups[i].phase, "%s",
                         groups[i].mapping);
    }
}

Test(layout, equal_layouts_compare_equal_and_others_do_not)
{
    static const struct {
        const char *first, *second;
        bool is_equal;
    } pairs[] = {{"2: p0*v1, -, -", "2: p0, v1, -", true},  {"1x2x1: p1*p2, p0, -", "2: p0, -, -", true},
                 {"2x3: p0*p1, -, -", "6: p0, -, -", true}, {"2x3x5: p2, -, -", "6x5: p1, -, -", true},
                 {"2: -, p0, -", "2: -, p0, v2", true},     {"2: p0/97, -, -", "2: p0/500, -, -", true},
                 {"1: p0/4, -, -", "1: -, -, -", true},     {"2x3: p1*p0, -, -", "6: p0, -, -", false},
                 {"2: -, p0, -", "2: -, -, p0", false},     {"2: p0/2, -, -", "2: p0, -, -", false},
                 {"2: -, -, -", "1: -, -, -", false},       {"2x2: p0, -, -", "2x2: p1, -, -", false}};
    const reference_tensor reference = create_reference_shape("x(ab)");
    for (int i = 0; i < WEFT_COUNT_OF(pairs); i++) {
        const weft_layout first = parse_layout(&reference, pairs[i].first),
                          second = parse_layout(&reference, pairs[i].second);
        cr_assert_eq(weft_layout_equal(&first, &second), pairs[i].is_equal, "%s and %s", pairs[i].first,
                     pairs[i].second);
    }
}

Test(layout, addresses_exceed_32_bits)
{
    const reference_tensor reference =
        reference_create_shape(WEFT_F64, "(ab)i", EXTENTS(['a' ... 'b'] = 100000, ['i'] = 6));
    const weft_layout layout = parse_layout(&reference, "2: -, -, p0/3");
    cr_assert_eq(layout.local_size, INT64_C(3) * 100000 * 100001 / 2);
    int64_t indices[3], address;
    locate_key(&layout, reference.size - 1, indices, &address);
    cr_assert_eq(address, 2 * layout.local_size - 1);
}

Test(chain, residue_and_rank_conversions_are_inverses)
{
    const weft_grid grid = {4, {2, 3, 5, 7}};
    const weft_chain chain = {.block_length = 1, .virtual_size = 4, .axis_count = 3, .axes = {3, 0, 2}};
    cr_assert_eq(weft_chain_get_phase(&chain, &grid), 7 * 2 * 5 * 4);
    cr_assert_eq(weft_chain_get_rank(&chain, &grid, 1 + 7 * (1 + 2 * 4)), 30 + 1 + 4 * 6);
    for (int residue = 0; residue < weft_chain_get_physical_size(&chain, &grid); residue++) {
        const int unused_axis_offset = 2 * weft_grid_get_stride(&grid, 1);
        const int rank = weft_chain_get_rank(&chain, &grid, residue) + unused_axis_offset;
        cr_assert_eq(weft_chain_get_residue(&chain, &grid, rank), residue);
    }
}

Test(default_layout, works_on_primes_and_on_more_ranks_than_elements)
{
    for (int s = 0; s < WEFT_COUNT_OF(specs); s++)
        for (int r = 0; r < WEFT_COUNT_OF(rank_counts); r++) {
            const reference_tensor reference = create_reference_shape(specs[s]);
            const weft_layout layout = create_default_layout(&reference, rank_counts[r]);
            cr_assert_leq(weft_grid_get_size(&layout.grid), rank_counts[r]);
            cr_assert_eq(weft_layout_count_replicas(&layout), 1);
            expect_valid_addresses(&layout, &reference);
        }
}

Test(default_layout, local_size_never_exceeds_the_replicated_size)
{
    for (int s = 0; s < WEFT_COUNT_OF(specs); s++)
        for (int r = 0; r < WEFT_COUNT_OF(rank_counts); r++) {
            const reference_tensor reference = create_reference_shape(specs[s]);
            const weft_layout layout = create_default_layout(&reference, rank_counts[r]);
            weft_layout replicated;
            cr_assert(weft_layout_replicate(&replicated, &layout.shape, 1));
            cr_expect_leq(layout.local_size, replicated.local_size, "\"%s\" on %d ranks: %ld elements a rank", specs[s],
                          rank_counts[r], layout.local_size);
        }
}

static void expect_padding_at_most(const reference_tensor *reference, int rank_count, double max_ratio)
{
    const weft_layout layout = create_default_layout(reference, rank_count);
    const double padding = (double)layout.local_size * rank_count / (double)weft_shape_get_unique_size(&layout.shape);
    cr_expect_leq(padding, max_ratio, "\"%s\" on %d ranks takes %.3f times its unique elements", reference->symmetry,
                  rank_count, padding);
}

Test(default_layout, packed_tensor_has_little_padding)
{
    const reference_tensor reference = reference_create_shape(WEFT_F64, "[ab][ef]", EXTENTS(['a' ... 'f'] = 110));
    for (int rank_count = 1; rank_count <= 8; rank_count++)
        expect_padding_at_most(&reference, rank_count, 1.15);
}

Test(default_layout, pair_symmetries_store_a_half_and_an_eighth_of_the_dense_size)
{
    const label_extents *extents = EXTENTS(['a' ... 'z'] = 100);
    const reference_tensor pairs = reference_create_shape(WEFT_F64, "(ai|bj)", extents),
                           integrals = reference_create_shape(WEFT_F64, "((pq)|(rs))", extents);
    for (int rank_count = 1; rank_count <= 5; rank_count++) {
        cr_expect_leq(create_default_layout(&pairs, rank_count).local_size * rank_count, 0.55e8, "on %d ranks",
                      rank_count);
        cr_expect_leq(create_default_layout(&integrals, rank_count).local_size * rank_count, 0.15e8, "on %d ranks",
                      rank_count);
    }
}

Test(default_layout, is_balanced_on_thousands_of_ranks_for_any_factorization)
{
    const label_extents *extents = EXTENTS(['a' ... 'f'] = 1000, ['i' ... 'j'] = 500, ['x' ... 'y'] = 100003);
    static const char *const large_specs[] = {"xy", "abij", "[ab][ij]", "(abc)i"};
    static const int large_counts[] = {2, 6, 7, 48, 64, 97, 360, 1024, 2160, 2310, 4096, 4097, 4099, 100003};
    for (int s = 0; s < WEFT_COUNT_OF(large_specs); s++)
        for (int r = 0; r < WEFT_COUNT_OF(large_counts); r++) {
            const reference_tensor reference = reference_create_shape(WEFT_F64, large_specs[s], extents);
            expect_padding_at_most(&reference, large_counts[r], 1.2);
        }
}

Test(default_layout, replication_gives_every_rank_exactly_the_unique_elements)
{
    const reference_tensor reference = create_reference_shape("[ab]i(jk)");
    const weft_shape shape = create_shape(&reference);
    weft_layout layout;
    cr_assert(weft_layout_replicate(&layout, &shape, 4099));
    cr_assert(weft_layout_is_fully_replicated(&layout, 4099));
    cr_assert_eq(layout.local_size, 55 * 5 * 15);
}
