/* Contraction paths: their flops, symmetry, memory use and cache. */
#include "plan/einsum/contraction_path.h"
#include "harness/rng.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const weft_memory_model ONE_RANK = {sizeof(double), 1, 0};
static int64_t extents[WEFT_LABEL_VALUES];
static weft_shape shapes[WEFT_MAX_INPUTS + 1];
static weft_einsum_expression expression;
static weft_order *path;

static void reset_fixture(void)
{
    free(expression.operands);
    weft_order_destroy(path);
    expression.operands = NULL;
    path = NULL;
}

TestSuite(contraction_path, .fini = reset_fixture);

static void set_extents(const char *labels, int64_t extent)
{
    for (; *labels; labels++)
        extents[(unsigned char)*labels] = extent;
}

/* A spec with brackets is also the symmetry. */
static void init_expression(int count, const char *const *specs)
{
    reset_fixture();
    cr_assert_eq(weft_einsum_init(&expression, count), WEFT_OK);
    for (int operand = 0; operand <= count; operand++) {
        int64_t operand_extents[WEFT_MAX_ORDER];
        int mode_count = 0;
        for (const char *next = specs[operand]; *next; next++)
            if (!strchr("()[]", *next)) {
                operand_extents[mode_count] = extents[(unsigned char)*next];
                expression.operands[operand].labels[mode_count++] = *next;
            }
        const char *symmetry = strpbrk(specs[operand], "([") ? specs[operand] : NULL;
        cr_assert_eq(weft_shape_init(&shapes[operand], mode_count, operand_extents, symmetry), WEFT_OK);
        expression.operands[operand].shape = &shapes[operand];
    }
    cr_assert_eq(weft_einsum_check(&expression), WEFT_OK);
}

#define INIT_EXPRESSION(...)                                                                                           \
    init_expression(WEFT_COUNT_OF(((const char *[]){__VA_ARGS__})) - 1, (const char *[]){__VA_ARGS__})

static weft_status find_path(int64_t memory_limit)
{
    weft_order_destroy(path);
    return weft_find_contraction_path(&expression, ONE_RANK, memory_limit, &path);
}

static double get_volume(weft_bitset letters)
{
    double size = 1;
    WEFT_FOR_EACH (letter, letters)
        size *= (double)extents['a' + letter];
    return size;
}

/* Exhaustive search over all pairwise contractions. operands[count] is the output. */
static double find_min_flops(int count, const weft_bitset *operands)
{
    double min_flops = count > 1 ? INFINITY : 0;
    for (int one = 0; one < count; one++)
        for (int other = one + 1; other < count; other++) {
            weft_bitset remaining[8] = {0}, needed = 0;
            int remaining_count = 1;
            for (int t = 0; t <= count; t++)
                if (t != one && t != other)
                    needed |= remaining[remaining_count++] = operands[t];
            const weft_bitset looped = operands[one] | operands[other];
            remaining[0] = looped & needed;
            min_flops = fmin(min_flops, get_volume(looped) * (remaining[0] == looped ? 1 : 2) +
                                            find_min_flops(count - 1, remaining));
        }
    return min_flops;
}

Test(contraction_path, minimizes_flops)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        rng_state rng = rng_init(seed, 0);
        const int count = random_int(&rng, 2, 6);
        weft_bitset operands[7] = {0};
        char specs[7][16] = {""};
        for (int letter = 0; letter < 10; letter++) {
            extents['a' + letter] = random_int(&rng, 2, 9);
            int operand_order[] = {0, 1, 2, 3, 4, 5, 6};
            random_shuffle(&rng, operand_order, count + 1);
            for (int h = random_bool(&rng, 25) ? 2 : 1; h >= 0; h--) {
                operands[operand_order[h]] |= weft_bitset_single(letter);
                *strchrnul(specs[operand_order[h]], '\0') = (char)('a' + letter);
            }
        }
        init_expression(count, (const char *[]){specs[0], specs[1], specs[2], specs[3], specs[4], specs[5], specs[6]});
        cr_assert_eq(find_path(WEFT_SATURATED_SIZE), WEFT_OK);
        cr_assert_eq(path->flops, find_min_flops(count, operands), "seed %d", (int)seed);
    }
}

Test(contraction_path, sums_a_private_label_first_and_broadcasts_last)
{
    set_extents("ijkl", 100);
    INIT_EXPRESSION("ij", "kl", "");
    cr_assert(find_path(WEFT_SATURATED_SIZE) == WEFT_OK && path->flops == 2e4 + 1);
    INIT_EXPRESSION("ik", "kj", "ijl");
    cr_assert(find_path(WEFT_SATURATED_SIZE) == WEFT_OK && path->flops == 2e6 + 1e6);
    cr_assert(find_path(1000) == WEFT_OK && path->step_count == 1 && path->flops == 2e8);
}

Test(contraction_path, intermediates_keep_the_remaining_symmetry)
{
    static const char *const cases[][5] = {
        {"[ab]k", "kl", "abl", "", "[ab]l"},    {"[abc]", "cl", "abl", "", "[ab]l"},
        {"[ab]k", "[ab]k", "abl", "l", "(ab)"}, {"[ab]k", "(ab)k", "abl", "l", "[ab]"},
        {"(ab)k", "ak", "abl", "l", "ab"},      {"(ab)ak", "k", "abl", "l", "ab"},
    };
    set_extents("abc", 30);
    set_extents("k", 50);
    for (int c = 0; c < WEFT_COUNT_OF(cases); c++) {
        set_extents("l", *cases[c][3] ? 1000 : 2);
        init_expression(3, cases[c]);
        cr_assert_eq(find_path(WEFT_SATURATED_SIZE), WEFT_OK);
        cr_expect_str_eq(path->steps[0].symmetry, cases[c][4], "case %d: %s", c, path->steps[0].symmetry);
    }
}

Test(contraction_path, counts_the_flops_that_symmetry_saves)
{
    set_extents("abef", 10);
    set_extents("ij", 4);
    INIT_EXPRESSION("[ab][ef]", "[ef][ij]", "[ab][ij]");
    cr_assert(find_path(WEFT_SATURATED_SIZE) == WEFT_OK && path->flops == 2 * 45 * 45 * 6);
}

Test(contraction_path, trades_flops_for_memory_or_reports_the_required_bytes)
{
    set_extents("i", 30);
    set_extents("jl", 4);
    set_extents("k", 20);
    INIT_EXPRESSION("ij", "jk", "ikl", "l");
    cr_assert(find_path(WEFT_SATURATED_SIZE) == WEFT_OK && path->intermediate_bytes == 8 * 30 * 20);
    const double unconstrained_flops = path->flops;
    cr_assert(find_path(8 * 30 * 20 - 1) == WEFT_OK && path->flops > unconstrained_flops);
    cr_assert_eq(path->intermediate_bytes, 8 * 4 * 4 * 20);
    cr_assert_eq(find_path(2559), WEFT_ERROR_MEMORY);
    cr_assert(strstr(weft_last_error(), "(2560 > 2559 bytes)"), "%s", weft_last_error());
}

Test(contraction_path, heuristic_trades_flops_for_memory)
{
    set_extents("i", 300);
    set_extents("jl", 4);
    set_extents("k", 200);
    INIT_EXPRESSION("ij", "jk", "ikl", "l", "l", "l", "l", "l", "l", "l", "l", "l", "l", "l", "l");
    cr_assert(find_path(WEFT_SATURATED_SIZE) == WEFT_OK && path->intermediate_bytes >= 8 * 300 * 200);
    const double unconstrained_flops = path->flops;
    cr_assert(find_path(100000) == WEFT_OK && path->intermediate_bytes <= 100000 && path->flops > unconstrained_flops);
    cr_assert_eq(find_path(10000), WEFT_ERROR_MEMORY);
}

Test(contraction_path, contracts_a_shuffled_ladder_of_100_tensors_rung_by_rung)
{
    enum { RUNGS = 50, COUNT = 2 * RUNGS, BOND = 16, FIRST_LABEL = 100 };
    static char specs[COUNT + 1][4];
    const char *pointers[COUNT + 1] = {[COUNT] = ""};
    int permutation[COUNT];
    for (int t = 0; t < COUNT; t++) {
        const int rung = FIRST_LABEL + 3 * (t / 2), right = rung + 1 + t % 2;
        extents[rung] = 2;
        extents[right] = BOND;
        char *next = specs[permutation[t] = t];
        *next++ = (char)rung;
        if (t >= 2)
            *next++ = (char)(right - 3);
        if (t < COUNT - 2)
            *next = (char)right;
    }
    rng_state rng = rng_init(1, 0);
    random_shuffle(&rng, permutation, COUNT);
    for (int t = 0; t < COUNT; t++)
        pointers[t] = specs[permutation[t]];
    init_expression(COUNT, pointers);
    cr_assert_eq(find_path(WEFT_SATURATED_SIZE), WEFT_OK);
    cr_assert_leq(path->flops, COUNT * 2.0 * 2 * BOND * BOND * BOND, "%g", path->flops);
}

enum { CACHED_PATH_COUNT = 64 };

Test(contraction_path, cache_key_includes_symmetry_extents_and_memory_limit)
{
    static weft_lru_cache cache;
    const weft_order *first, *actual;
    set_extents("abc", 9);
    INIT_EXPRESSION("(ab)", "ab", "bc", "c");
    cr_assert_eq(weft_path_cache_find(&cache, &expression, ONE_RANK, WEFT_SATURATED_SIZE, &first), WEFT_OK);
    cr_assert(weft_path_cache_find(&cache, &expression, ONE_RANK, 1000, &actual) == WEFT_OK && actual != first);
    INIT_EXPRESSION("[ab]", "ab", "bc", "c");
    cr_assert(weft_path_cache_find(&cache, &expression, ONE_RANK, WEFT_SATURATED_SIZE, &actual) == WEFT_OK &&
              actual != first);
    for (int other = 0; other < 2 * CACHED_PATH_COUNT; other++) {
        set_extents("c", 10 + other);
        INIT_EXPRESSION("(ab)", "ab", "bc", "c");
        cr_assert(weft_path_cache_find(&cache, &expression, ONE_RANK, WEFT_SATURATED_SIZE, &actual) == WEFT_OK);
        cr_assert_eq(actual->flops, 2 * 81 + 2 * 9 * (10 + other));
        set_extents("c", 9);
        INIT_EXPRESSION("(ab)", "ab", "bc", "c");
        cr_assert(weft_path_cache_find(&cache, &expression, ONE_RANK, WEFT_SATURATED_SIZE, &actual) == WEFT_OK &&
                  actual == first);
    }
    weft_lru_shrink(&cache, 0);
}

Test(contraction_path, cache_evicts_long_paths_by_byte_size)
{
    static weft_lru_cache cache;
    const weft_order *actual;
    for (int i = 0; i < CACHED_PATH_COUNT; i++) {
        set_extents("a", 2 + i);
        INIT_EXPRESSION("a", "a", "a", "a", "a", "a", "a", "a", "a", "a", "a", "a", "a", "a", "a", "a", "a", "a", "a",
                        "a", "a");
        cr_assert_eq(weft_path_cache_find(&cache, &expression, ONE_RANK, WEFT_SATURATED_SIZE, &actual), WEFT_OK);
    }
    cr_assert(cache.count > 10 && cache.count < CACHED_PATH_COUNT);
    const weft_order *newest;
    cr_assert(weft_path_cache_find(&cache, &expression, ONE_RANK, WEFT_SATURATED_SIZE, &newest) == WEFT_OK &&
              newest == actual);
    weft_lru_shrink(&cache, 0);
}
