/* Shapes, and the arithmetic of packed tuples. */
#include "mapping/shape.h"

#include <criterion/criterion.h>
#include <string.h>

static const int64_t extents_of_five[] = {5, 5, 5, 5, 5, 5};

static weft_shape create_shape(int order, const int64_t *extents, const char *symmetry)
{
    weft_shape shape;
    cr_assert_eq(weft_shape_init(&shape, order, extents, symmetry), WEFT_OK, "%s", weft_last_error());
    return shape;
}

Test(shape, counts_and_prints_its_unique_elements)
{
    static const struct {
        int order;
        const char *symmetry, *printed;
        int unique_size;
    } shapes[] = {{0, "", "none", 1},
                  {2, NULL, "5x5", 25},
                  {4, "[ab][ab]", "[5x5]x[5x5]", 100},
                  {4, "p(qrs)", "5x(5x5x5)", 175},
                  {5, "[abcde]", "[5x5x5x5x5]", 1},
                  {6, "[abcdef]", "[5x5x5x5x5x5]", 0}};
    for (int i = 0; i < WEFT_COUNT_OF(shapes); i++) {
        const weft_shape shape = create_shape(shapes[i].order, extents_of_five, shapes[i].symmetry);
        char printed[64];
        weft_string_buffer text = weft_string_init(printed, sizeof printed);
        weft_string_append(&text, "%s", weft_format_shape(&shape).text);
        cr_assert_str_eq(printed, shapes[i].printed);
        cr_assert_eq(weft_shape_get_unique_size(&shape), shapes[i].unique_size);
    }
}

Test(shape, letters_and_groups_of_one_make_no_difference)
{
    const weft_shape dense = create_shape(2, extents_of_five, NULL),
                     explicit_groups = create_shape(2, extents_of_five, "[a](a)");
    const weft_shape symmetric = create_shape(2, extents_of_five, "(ab)"),
                     antisymmetric = create_shape(2, extents_of_five, "[ab]");
    cr_assert(weft_shape_equal(&dense, &explicit_groups) && weft_shape_is_nonsymmetric(&explicit_groups));
    cr_assert(!weft_shape_equal(&dense, &symmetric) && !weft_shape_equal(&symmetric, &antisymmetric));
}

Test(shape, invalid_symmetry_reports_the_character_position)
{
    static const char *const invalid_cases[][2] = {
        {"a[bc", "'[' at character 2 is never closed"},
        {"ab)c", "')' at character 3 closes no group"},
        {"[ab)c", "')' at character 4"},
        {"((ab)c)", "'(' at character 2 opens a group inside"},
        {"[]abc", "character 1 opens an empty group"},
        {"a b", "' ' at character 2"},
        {"", "0 letters, but the order is 3"},
        {"a[bcd]", "4 letters, but the order is 3"},
        {"a|bc", "'|' at character 2 is outside brackets"},
        {"(ab|c)", "'|' at character 4 separates bundles of different lengths, 2 and 1"},
        {"(|ab)c", "'(' at character 1 starts an empty bundle"},
        {"(a|b|c)", "'|' at character 5 starts a third bundle"},
        {"((a|b)|c)", "'(' at character 2 must be closed before the next '|'"},
        {"((pq|(rs))", "'(' at character 2 must be closed before the next '|'"},
        {"((pq)|(rs)", "'(' at character 1 is never closed"},
        {"(a|b]c", "']' at character 5"},
        {"(a|bc", "'(' at character 1 is never closed"},
        {"(a |b)c", "' ' at character 3"},
        {"(ab|cd)", "4 letters, but the order is 3"}};
    weft_shape shape;
    for (int i = 0; i < WEFT_COUNT_OF(invalid_cases); i++) {
        cr_assert_eq(weft_shape_init(&shape, 3, extents_of_five, invalid_cases[i][0]), WEFT_ERROR_ARGUMENT);
        cr_assert(strstr(weft_last_error(), invalid_cases[i][1]), "%s", weft_last_error());
    }
    char long_symmetry[1000] = "";
    memset(long_symmetry, 'a', sizeof long_symmetry - 1);
    cr_assert_eq(weft_shape_init(&shape, 3, extents_of_five, long_symmetry), WEFT_ERROR_ARGUMENT);
}

Test(shape, pair_symmetries_store_each_pair_of_bundles_once)
{
    static const struct {
        const char *symmetry, *printed;
        int64_t extents[4], unique_size;
    } shapes[] = {{"(ai|bj)", "(5x3|5x3)", {5, 3, 5, 3}, 15 * 16 / 2},
                  {"[ai|bj]", "[5x3|5x3]", {5, 3, 5, 3}, 15 * 14 / 2},
                  {"((pq)|(rs))", "((5x5)|(5x5))", {5, 5, 5, 5}, 15 * 16 / 2},
                  {"([ab]|[cd])", "([5x5]|[5x5])", {5, 5, 5, 5}, 10 * 11 / 2},
                  {"i[a|(b)]j", "3x[5x5]x2", {3, 5, 5, 2}, 3 * 10 * 2}};
    for (int i = 0; i < WEFT_COUNT_OF(shapes); i++) {
        const weft_shape shape = create_shape(4, shapes[i].extents, shapes[i].symmetry);
        char printed[64];
        weft_string_buffer text = weft_string_init(printed, sizeof printed);
        weft_string_append(&text, "%s", weft_format_shape(&shape).text);
        cr_assert_str_eq(printed, shapes[i].printed);
        cr_assert_eq(weft_shape_get_unique_size(&shape), shapes[i].unique_size, "%s", printed);
    }
}

Test(shape, symmetry_too_long_for_tensor_info_is_rejected)
{
    int64_t ones[WEFT_MAX_ORDER];
    for (int mode = 0; mode < WEFT_MAX_ORDER; mode++)
        ones[mode] = 1;
    char symmetry[4 * WEFT_MAX_ORDER];
    weft_string_buffer text = weft_string_init(symmetry, sizeof symmetry);
    for (int group = 0; group < 11; group++)
        weft_string_append(&text, "((ab)|(cd))");
    weft_string_append(&text, "abcdefg");
    cr_assert_eq(text.length, WEFT_SYMMETRY_SIZE - 1);
    weft_shape shape = create_shape(51, ones, symmetry);
    weft_string_append(&text, "h");
    cr_assert_eq(weft_shape_init(&shape, 52, ones, symmetry), WEFT_ERROR_ARGUMENT);
    cr_assert(strstr(weft_last_error(), "more than 128 characters"), "%s", weft_last_error());
}

Test(shape, every_key_fits_in_63_bits)
{
    int64_t extents[WEFT_MAX_ORDER];
    for (int mode = 0; mode < WEFT_MAX_ORDER; mode++)
        extents[mode] = 2;
    weft_shape shape = create_shape(62, extents, NULL);
    cr_assert_eq(weft_shape_get_full_size(&shape), INT64_C(1) << 62);
    cr_assert_eq(weft_shape_init(&shape, 63, extents, NULL), WEFT_ERROR_ARGUMENT);
    extents[63] = 0;
    shape = create_shape(64, extents, NULL);
    cr_assert_eq(weft_shape_get_unique_size(&shape), 0);
}

Test(tuple, sorting_gives_the_sign_of_the_permutation)
{
    static const struct {
        int64_t tuple[4];
        int sign;
    } tuples[] = {{{0, 1, 2, 3}, 1}, {{1, 0, 2, 3}, -1}, {{1, 2, 0, 3}, 1}, {{3, 0, 1, 2}, -1},
                  {{3, 2, 1, 0}, 1}, {{2, 2, 1, 0}, 0},  {{1, 3, 0, 1}, 0}};
    for (int i = 0; i < WEFT_COUNT_OF(tuples); i++)
        for (int antisymmetric = 0; antisymmetric < 2; antisymmetric++) {
            int64_t t[4];
            memcpy(t, tuples[i].tuple, sizeof t);
            cr_assert_eq(weft_tuple_sort(t, 4, antisymmetric), antisymmetric ? tuples[i].sign : 1);
            cr_assert(t[0] <= t[1] && t[1] <= t[2] && t[2] <= t[3]);
        }
}

Test(tuple, multiplicities_of_ascending_tuples_sum_to_the_full_size)
{
    enum { EXTENT = 6 };
    double orderings = 0;
    int64_t t[4], count = 0;
    for (t[3] = 0; t[3] < EXTENT; t[3]++)
        for (t[2] = 0; t[2] <= t[3]; t[2]++)
            for (t[1] = 0; t[1] <= t[2]; t[1]++)
                for (t[0] = 0; t[0] <= t[1]; t[0]++, count++)
                    orderings += weft_tuple_count_orderings(t, 4);
    cr_assert_eq(count, weft_count_tuples(EXTENT, 4, false));
    cr_assert_eq(orderings, EXTENT * EXTENT * EXTENT * EXTENT);
}
